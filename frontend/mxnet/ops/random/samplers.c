/* The classic samplers. Each distribution comes in three forms: its parameters are attributes, and
 * its shape is one too or is an input's; or its parameters are inputs. */
#include "frontend/mxnet/ops/random/random.h"

static aotc_status expect_float_draws(aotc_lowering *l, aotc_dtype dtype)
{
    AOTC_REQUIRE(l, aotc_dtype_is_float(dtype),
                 "its draws would be %s, but must be float16, float32 or float64",
                 aotc_dtype_name(dtype));
    return AOTC_OK;
}

/* The row's first attributes are the parameters. */
static aotc_status draw_by_attributes(aotc_lowering *l, const aotc_shape *shape, aotc_dtype dtype)
{
    AOTC_TRY(expect_float_draws(l, dtype));
    aotc_distribution distribution = (aotc_distribution)l->op->variant;
    aotc_sampler s = aotc_begin_sampler(aotc_ops_of(l), shape);
    aotc_expr parameters[AOTC_MOST_PARAMETERS];
    for (int i = 0; i < aotc_parameter_count(distribution); i++)
        AOTC_TRY(aotc_read_parameter(l, s.b, l->op->attrs[i].name, &parameters[i]));
    return aotc_set_output(l, 0, aotc_add_draws(&s, distribution, parameters, dtype));
}

static aotc_status lower_random(aotc_lowering *l)
{
    AOTC_TRY(aotc_expect_listed_shape(l));
    return draw_by_attributes(l, &l->inferred_shape, aotc_drawn_dtype(l));
}

static aotc_status lower_random_like(aotc_lowering *l)
{
    aotc_shape shape = aotc_input_shape(l, 0);
    return draw_by_attributes(l, &shape, aotc_input_dtype(l, 0));
}

static aotc_status lower_sample(aotc_lowering *l)
{
    aotc_dtype dtype = aotc_drawn_dtype(l);
    AOTC_TRY(expect_float_draws(l, dtype));
    aotc_shape shape = aotc_input_shape(l, 0);
    for (int i = 1; i < l->input_count; i++)
        AOTC_TRY(aotc_expect_shape(l, i, &shape));
    int rank = shape.rank;
    AOTC_TRY(aotc_append_listed(l, &shape, aotc_attr_ints(l->attrs, "shape")));
    aotc_sampler s = aotc_begin_sampler(aotc_ops_of(l), &shape);
    aotc_index at = s.at;
    at.rank = rank;
    aotc_expr parameters[AOTC_MOST_PARAMETERS];
    for (int i = 0; i < l->input_count; i++)
        parameters[i] = aotc_load_double(l, s.b, i, &at);
    aotc_distribution distribution = (aotc_distribution)l->op->variant;
    return aotc_set_output(l, 0, aotc_add_draws(&s, distribution, parameters, dtype));
}

static aotc_status lower_random_integers(aotc_lowering *l)
{
    AOTC_TRY(aotc_expect_listed_shape(l));
    int64_t low = aotc_attr_int(l->attrs, "low"), high = aotc_attr_int(l->attrs, "high"), count;
    AOTC_REQUIRE(l, low < high && aotc_checked_add(high, -low, &count),
                 "high must be above low, by less than 2^63");
    aotc_dtype dtype =
        aotc_attr_is_set(l->attrs, "dtype") ? aotc_attr_dtype(l->attrs, "dtype") : AOTC_INT32;
    AOTC_REQUIRE(l, dtype == AOTC_INT32 || dtype == AOTC_INT64, "dtype is %s; give int32 or int64",
                 aotc_dtype_name(dtype));
    aotc_sampler s = aotc_begin_sampler(aotc_ops_of(l), &l->inferred_shape);
    aotc_expr x = aotc_add(aotc_draw_below(&s, aotc_int(s.b, count)), aotc_int(s.b, low));
    return aotc_set_output(l, 0, aotc_add_compute(s.b, dtype, x));
}

#define SHAPE_AND_DTYPE INTS_ATTR("shape", "None"), DTYPE_ATTR("dtype", "None")
#define SAMPLERS(word, other_names, distribution, input_names, ...)                                \
    {.name = "_random_" word,                                                                      \
     .aliases = "random_" word other_names,                                                        \
     .inputs = "",                                                                                 \
     .attrs = ATTRS(__VA_ARGS__, SHAPE_AND_DTYPE, IGNORED_ATTR("ctx")),                            \
     .takes_open = true,                                                                           \
     .lower = lower_random,                                                                        \
     .check = aotc_check_parameters,                                                               \
     .infer = aotc_infer_listed_shape,                                                             \
     .variant = (distribution)},                                                                   \
        {.name = "_random_" word "_like",                                                          \
         .inputs = "data",                                                                         \
         .attrs = ATTRS(__VA_ARGS__),                                                              \
         .takes_open = true,                                                                       \
         .lower = lower_random_like,                                                               \
         .check = aotc_check_parameters,                                                           \
         .infer = aotc_infer_same_shape,                                                           \
         .variant = (distribution)},                                                               \
    {                                                                                              \
        .name = "_sample_" word, .aliases = "sample_" word, .inputs = (input_names),               \
        .attrs = ATTRS(SHAPE_AND_DTYPE), .takes_open = true, .lower = lower_sample,                \
        .variant = (distribution)                                                                  \
    }

const aotc_operator aotc_sampler_operators[] = {
    SAMPLERS("uniform", " uniform", AOTC_UNIFORM, "low high", FLOAT_ATTR("low", "0"),
             FLOAT_ATTR("high", "1")),
    SAMPLERS("normal", " normal", AOTC_NORMAL, "mu sigma", FLOAT_ATTR("loc", "0"),
             FLOAT_ATTR("scale", "1")),
    SAMPLERS("gamma", "", AOTC_GAMMA, "alpha beta", FLOAT_ATTR("alpha", "1"),
             FLOAT_ATTR("beta", "1")),
    SAMPLERS("exponential", "", AOTC_EXPONENTIAL_OF_RATE, "lam", FLOAT_ATTR("lam", "1")),
    SAMPLERS("poisson", "", AOTC_POISSON, "lam", FLOAT_ATTR("lam", "1")),
    SAMPLERS("negative_binomial", "", AOTC_NEGATIVE_BINOMIAL, "k p", INT_ATTR("k", "1"),
             FLOAT_ATTR("p", "1")),
    SAMPLERS("generalized_negative_binomial", "", AOTC_GENERALIZED_NEGATIVE_BINOMIAL, "mu alpha",
             FLOAT_ATTR("mu", "1"), FLOAT_ATTR("alpha", "1")),
    {
        .name = "_random_randint",
        .aliases = "_npi_random_randint random_randint",
        .inputs = "",
        .attrs = ATTRS(INT_ATTR("low", AOTC_REQUIRED), INT_ATTR("high", AOTC_REQUIRED),
                       SHAPE_AND_DTYPE, IGNORED_ATTR("ctx")),
        .takes_open = true,
        .lower = lower_random_integers,
        .infer = aotc_infer_listed_shape,
    },
    {0},
};

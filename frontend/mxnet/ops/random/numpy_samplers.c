/* NumPy mode's samplers. Each parameter is an attribute or, where that is None, the next input. */
#include "frontend/mxnet/ops/random/random.h"
#include "ir/routine_nodes.h"

enum {
    SIZE_COMES_FIRST = -2 /* MXNet 2 starts a size with this for what 1.9.1 calls _npi_normal_n */
};

static aotc_status broadcast_with(aotc_lowering *l, aotc_shape *shape, const aotc_shape *other)
{
    aotc_shape first = *shape;
    AOTC_REQUIRE(l, aotc_broadcast_shapes(l->graph, &first, other, shape),
                 "the shapes %s and %s do not fit", AOTC_SHAPE_TEXT(&first),
                 AOTC_SHAPE_TEXT(other));
    return AOTC_OK;
}

static aotc_status find_shape(aotc_lowering *l, bool size_comes_first, aotc_shape *out_shape)
{
    aotc_shape of_parameters = {0};
    for (int i = 0; i < l->input_count; i++) {
        aotc_shape shape = aotc_input_shape(l, i);
        AOTC_TRY(broadcast_with(l, &of_parameters, &shape));
    }
    aotc_ints size = aotc_attr_ints(l->attrs, "size");
    if (size.count > 0 && size.items[0] == SIZE_COMES_FIRST) {
        size = (aotc_ints){size.count - 1, size.items + 1};
        size_comes_first = true;
    }
    *out_shape = (aotc_shape){0};
    AOTC_TRY(aotc_append_listed(l, out_shape, size));
    if (size_comes_first || size.count == 0)
        return aotc_append_shape(l, out_shape, &of_parameters);
    AOTC_TRY(broadcast_with(l, &of_parameters, out_shape));
    AOTC_REQUIRE(l,
                 aotc_require_same_shape(l->graph, &of_parameters, out_shape,
                                         "its parameters must fit its size"),
                 "its parameters do not broadcast to its size, %s", AOTC_SHAPE_TEXT(out_shape));
    return AOTC_OK;
}

/* As in MXNet, a parameter outside its range fails the run. */
static aotc_value_id add_checked(aotc_lowering *l, aotc_value_id parameter, const char *name,
                                 aotc_parameter_range range)
{
    if (!range.text)
        return parameter;
    aotc_shape shape = aotc_ops_shape(aotc_ops_of(l), parameter);
    aotc_builder *b = aotc_begin(l, &shape);
    aotc_index at = aotc_output_index(b);
    aotc_expr x = aotc_cast(aotc_load(b, parameter, &at), AOTC_TYPE_F64);
    aotc_expr is_low = range.low > 0 ? aotc_le_k(x, 0) : aotc_lt_k(x, range.low);
    aotc_value_id faults =
        aotc_add_compute(b, AOTC_BOOL, aotc_or(is_low, aotc_gt_k(x, range.high)));
    const char *message = aotc_arena_format(l->scratch, "%s must be %s", name, range.text);
    if (message)
        return aotc_add_guard(l->graph, parameter, faults, message);
    aotc_graph_fail(l->graph, AOTC_ERR_MEMORY, "out of memory");
    return parameter;
}

static aotc_dtype dtype_of(const aotc_lowering *l)
{
    for (const aotc_attr_spec *attr = l->op->attrs; attr->name; attr++) {
        if (attr->kind == AOTC_ATTR_DTYPE)
            return aotc_drawn_dtype(l);
    }
    return AOTC_FLOAT32;
}

static aotc_status draw(aotc_lowering *l, aotc_distribution distribution,
                        const aotc_attr_spec *specs, bool size_comes_first)
{
    aotc_shape shape;
    AOTC_TRY(find_shape(l, size_comes_first, &shape));
    aotc_sampler s = aotc_begin_sampler(aotc_ops_of(l), &shape);
    aotc_expr parameters[AOTC_MOST_PARAMETERS];
    int inputs = 0;
    for (int i = 0; i < aotc_parameter_count(distribution); i++) {
        const char *name = specs[i].name;
        if (aotc_attr_is_set(l->attrs, name) || inputs == l->input_count) {
            AOTC_TRY(aotc_read_parameter(l, s.b, name, &parameters[i]));
            continue;
        }
        aotc_value_id tensor =
            add_checked(l, aotc_input(l, inputs++), name, aotc_range_of_parameter(distribution, i));
        parameters[i] =
            aotc_cast(aotc_load_spread(aotc_ops_of(l), s.b, tensor, &s.at), AOTC_TYPE_F64);
    }
    AOTC_TRY(aotc_expect_input_count(l, inputs));
    return aotc_set_output(l, 0, aotc_add_draws(&s, distribution, parameters, dtype_of(l)));
}

/* The row's first attributes are the parameters. */
static aotc_status lower_sampler(aotc_lowering *l)
{
    return draw(l, (aotc_distribution)l->op->variant, l->op->attrs, false);
}

static aotc_status lower_sampler_n(aotc_lowering *l)
{
    return draw(l, (aotc_distribution)l->op->variant, l->op->attrs, true);
}

static aotc_status lower_bernoulli(aotc_lowering *l)
{
    if (aotc_attr_bool(l->attrs, "is_logit"))
        return draw(l, AOTC_BERNOULLI_OF_LOGIT, l->op->attrs + 1, false);
    return draw(l, AOTC_BERNOULLI, l->op->attrs, false);
}

#define PARAMETER(name) FLOAT_ATTR(name, "None")
#define DTYPE DTYPE_ATTR("dtype", "None")
#define PLACE_AND_SCALE PARAMETER("loc"), PARAMETER("scale")
#define SAMPLER(word, function, distribution, ...)                                                 \
    {                                                                                              \
        .name = "_npi_" word, .inputs = "input1? input2?",                                         \
        .attrs = ATTRS(__VA_ARGS__, INTS_ATTR("size", "None"), IGNORED_ATTR("ctx")),               \
        .takes_open = true, .lower = (function), .check = aotc_check_parameters,                   \
        .variant = (distribution)                                                                  \
    }

const aotc_operator aotc_numpy_sampler_operators[] = {
    SAMPLER("uniform", lower_sampler, AOTC_UNIFORM, PARAMETER("low"), PARAMETER("high"), DTYPE),
    SAMPLER("uniform_n", lower_sampler_n, AOTC_UNIFORM, PARAMETER("low"), PARAMETER("high"), DTYPE),
    SAMPLER("normal", lower_sampler, AOTC_NORMAL, PLACE_AND_SCALE, DTYPE),
    SAMPLER("normal_n", lower_sampler_n, AOTC_NORMAL, PLACE_AND_SCALE, DTYPE),
    SAMPLER("gamma", lower_sampler, AOTC_GAMMA, PARAMETER("shape"), PARAMETER("scale"), DTYPE),
    SAMPLER("exponential", lower_sampler, AOTC_EXPONENTIAL_OF_SCALE, PARAMETER("scale")),
    SAMPLER("gumbel", lower_sampler, AOTC_GUMBEL, PLACE_AND_SCALE),
    SAMPLER("logistic", lower_sampler, AOTC_LOGISTIC, PLACE_AND_SCALE),
    SAMPLER("laplace", lower_sampler, AOTC_LAPLACE, PLACE_AND_SCALE, DTYPE),
    SAMPLER("pareto", lower_sampler, AOTC_PARETO, PARAMETER("a")),
    SAMPLER("powerd", lower_sampler, AOTC_POWER, PARAMETER("a")),
    SAMPLER("rayleigh", lower_sampler, AOTC_RAYLEIGH, PARAMETER("scale")),
    SAMPLER("weibull", lower_sampler, AOTC_WEIBULL, PARAMETER("a")),
    SAMPLER("bernoulli", lower_bernoulli, AOTC_BERNOULLI, PARAMETER("prob"), PARAMETER("logit"),
            BOOL_ATTR("is_logit", AOTC_REQUIRED), DTYPE),
    {0},
};

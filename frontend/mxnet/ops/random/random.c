#include "frontend/mxnet/ops/random/random.h"

#include <float.h>
#include <math.h>

#define ANY                                                                                        \
    {                                                                                              \
        -INFINITY, INFINITY, NULL                                                                  \
    }
#define NOT_NEGATIVE                                                                               \
    {                                                                                              \
        0, INFINITY, "at least 0"                                                                  \
    }
#define POSITIVE                                                                                   \
    {                                                                                              \
        DBL_TRUE_MIN, INFINITY, "above 0"                                                          \
    }
#define PROBABILITY                                                                                \
    {                                                                                              \
        0, 1, "from 0 to 1"                                                                        \
    }

typedef aotc_expr drawer(aotc_sampler *s, const aotc_expr *p);

static aotc_expr logarithm(aotc_expr x)
{
    return aotc_unary(AOTC_OP_LOG, x);
}

static aotc_expr complement(aotc_expr x)
{
    return aotc_sub(aotc_like(x, 1), x);
}

static aotc_expr place_and_scale(aotc_expr x, const aotc_expr *p)
{
    return aotc_add(p[0], aotc_mul(x, p[1]));
}

static aotc_expr normal(aotc_sampler *s, const aotc_expr *p)
{
    return place_and_scale(aotc_draw_normal(s), p);
}

static aotc_expr scaled_gamma(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_mul(aotc_draw_gamma(s, p[0]), p[1]);
}

static aotc_expr exponential_of_rate(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_div(aotc_draw_exponential(s), p[0]);
}

static aotc_expr exponential_of_scale(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_mul(aotc_draw_exponential(s), p[0]);
}

static aotc_expr poisson(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_draw_poisson(s, p[0]);
}

static aotc_expr negative_binomial(aotc_sampler *s, const aotc_expr *p)
{
    aotc_expr odds = aotc_div(complement(p[1]), p[1]);
    return aotc_draw_poisson(s, aotc_mul(aotc_draw_gamma(s, p[0]), odds));
}

static aotc_expr generalized_negative_binomial(aotc_sampler *s, const aotc_expr *p)
{
    aotc_expr mean = p[0], dispersion = p[1], one = aotc_like(mean, 1);
    aotc_expr is_plain = aotc_eq_k(dispersion, 0);
    aotc_expr shape = aotc_select(is_plain, one, aotc_div(one, dispersion));
    aotc_expr mixed = aotc_mul(aotc_draw_gamma(s, shape), aotc_mul(dispersion, mean));
    return aotc_draw_poisson(s, aotc_select(is_plain, mean, mixed));
}

static aotc_expr bernoulli(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_lt(aotc_draw_uniform(s), p[0]);
}

static aotc_expr bernoulli_of_logit(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_lt(aotc_draw_uniform(s), aotc_sigmoid(p[0]));
}

static aotc_expr gumbel(aotc_sampler *s, const aotc_expr *p)
{
    return place_and_scale(aotc_neg(logarithm(aotc_draw_exponential(s))), p);
}

static aotc_expr logistic(aotc_sampler *s, const aotc_expr *p)
{
    aotc_expr u = aotc_draw_uniform(s);
    return place_and_scale(logarithm(aotc_div(u, complement(u))), p);
}

static aotc_expr laplace(aotc_sampler *s, const aotc_expr *p)
{
    aotc_expr above = aotc_draw_exponential(s);
    return place_and_scale(aotc_sub(above, aotc_draw_exponential(s)), p);
}

static aotc_expr pareto(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_unary(AOTC_OP_EXPM1, exponential_of_rate(s, p));
}

static aotc_expr power(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_unary(AOTC_OP_EXP, aotc_neg(exponential_of_rate(s, p)));
}

static aotc_expr rayleigh(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_mul(aotc_unary(AOTC_OP_SQRT, aotc_mul_k(aotc_draw_exponential(s), 2)), p[0]);
}

static aotc_expr weibull(aotc_sampler *s, const aotc_expr *p)
{
    return aotc_binary(AOTC_OP_POW, aotc_draw_exponential(s), aotc_div(aotc_like(p[0], 1), p[0]));
}

static const struct {
    drawer *draw; /* the uniform has none, since it also depends on the dtype */
    int parameter_count;
    aotc_parameter_range ranges[AOTC_MOST_PARAMETERS];
} distributions[] = {
    [AOTC_UNIFORM] = {NULL, 2, {ANY, ANY}},
    [AOTC_NORMAL] = {normal, 2, {ANY, NOT_NEGATIVE}},
    [AOTC_GAMMA] = {scaled_gamma, 2, {POSITIVE, POSITIVE}},
    [AOTC_EXPONENTIAL_OF_RATE] = {exponential_of_rate, 1, {POSITIVE}},
    [AOTC_POISSON] = {poisson, 1, {NOT_NEGATIVE}},
    [AOTC_NEGATIVE_BINOMIAL] = {negative_binomial, 2, {NOT_NEGATIVE, PROBABILITY}},
    [AOTC_GENERALIZED_NEGATIVE_BINOMIAL] = {generalized_negative_binomial,
                                            2,
                                            {NOT_NEGATIVE, NOT_NEGATIVE}},
    [AOTC_EXPONENTIAL_OF_SCALE] = {exponential_of_scale, 1, {NOT_NEGATIVE}},
    [AOTC_BERNOULLI] = {bernoulli, 1, {PROBABILITY}},
    [AOTC_BERNOULLI_OF_LOGIT] = {bernoulli_of_logit, 1, {ANY}},
    [AOTC_GUMBEL] = {gumbel, 2, {ANY, NOT_NEGATIVE}},
    [AOTC_LOGISTIC] = {logistic, 2, {ANY, NOT_NEGATIVE}},
    [AOTC_LAPLACE] = {laplace, 2, {ANY, NOT_NEGATIVE}},
    [AOTC_PARETO] = {pareto, 1, {POSITIVE}},
    [AOTC_POWER] = {power, 1, {POSITIVE}},
    [AOTC_RAYLEIGH] = {rayleigh, 1, {NOT_NEGATIVE}},
    [AOTC_WEIBULL] = {weibull, 1, {POSITIVE}},
};

int aotc_parameter_count(aotc_distribution distribution)
{
    return distributions[distribution].parameter_count;
}

aotc_parameter_range aotc_range_of_parameter(aotc_distribution distribution, int parameter)
{
    return distributions[distribution].ranges[parameter];
}

aotc_status aotc_check_parameters(const aotc_attrs *attrs, aotc_diag *diag)
{
    const aotc_operator *op = aotc_attrs_operator(attrs);
    aotc_distribution distribution = (aotc_distribution)op->variant;
    for (int i = 0; i < aotc_parameter_count(distribution); i++) {
        const char *name = op->attrs[i].name;
        aotc_parameter_range range = aotc_range_of_parameter(distribution, i);
        if (!range.text || !aotc_attr_is_set(attrs, name))
            continue;
        double value = aotc_attr_single(attrs, name);
        if (!(value >= range.low && value <= range.high))
            return aotc_fail(diag, AOTC_ERR_MODEL, "%s is %s, but must be %s", name,
                             aotc_attr_text(attrs, name), range.text);
    }
    return AOTC_OK;
}

aotc_status aotc_read_parameter(aotc_lowering *l, aotc_builder *b, const char *name,
                                aotc_expr *out_value)
{
    AOTC_REQUIRE(l, aotc_attr_is_set(l->attrs, name), "it needs %s, as an attribute or an input",
                 name);
    *out_value = aotc_constant(b, AOTC_TYPE_F64, aotc_attr_single(l->attrs, name));
    return AOTC_OK;
}

aotc_value_id aotc_add_draws(aotc_sampler *s, aotc_distribution distribution,
                             const aotc_expr *parameters, aotc_dtype dtype)
{
    aotc_expr x = distribution == AOTC_UNIFORM
                      ? aotc_draw_between(s, parameters[0], parameters[1], dtype)
                      : distributions[distribution].draw(s, parameters);
    return aotc_add_compute(s->b, dtype, x);
}

aotc_dtype aotc_drawn_dtype(const aotc_lowering *l)
{
    return aotc_attr_is_set(l->attrs, "dtype") ? aotc_attr_dtype(l->attrs, "dtype") : AOTC_FLOAT32;
}

aotc_status aotc_append_shape(aotc_lowering *l, aotc_shape *shape, const aotc_shape *more)
{
    if (shape->rank + more->rank > AOTC_MAX_RANK)
        return aotc_unsupported(l, "the draws would have more than %d axes", AOTC_MAX_RANK);
    for (int i = 0; i < more->rank; i++)
        aotc_append_axis(shape, aotc_axis(more, i));
    AOTC_REQUIRE(l, aotc_shape_valid(shape), "it would make over 2^40 draws, of shape %s",
                 AOTC_SHAPE_TEXT(shape));
    return AOTC_OK;
}

aotc_status aotc_append_listed(aotc_lowering *l, aotc_shape *shape, aotc_ints dims)
{
    aotc_shape listed;
    AOTC_TRY(aotc_make_shape(l, dims, &listed));
    return aotc_append_shape(l, shape, &listed);
}

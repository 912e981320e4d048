/* What MXNet's samplers share: the distributions, under the names of their parameters. */
#ifndef AOTC_FRONTEND_MXNET_OPS_RANDOM_RANDOM_H
#define AOTC_FRONTEND_MXNET_OPS_RANDOM_RANDOM_H

#include "frontend/mxnet/ops/common.h"
#include "ir/ops/random.h"

extern const aotc_operator aotc_sampler_operators[];
extern const aotc_operator aotc_numpy_sampler_operators[];
extern const aotc_operator aotc_choice_operators[];
extern const aotc_operator aotc_density_operators[];

/* The `variant` of a sampler's row. */
typedef enum aotc_distribution {
    AOTC_UNIFORM,
    AOTC_NORMAL,
    AOTC_GAMMA,
    AOTC_EXPONENTIAL_OF_RATE,
    AOTC_POISSON,
    AOTC_NEGATIVE_BINOMIAL,
    AOTC_GENERALIZED_NEGATIVE_BINOMIAL,
    AOTC_EXPONENTIAL_OF_SCALE,
    AOTC_BERNOULLI,
    AOTC_BERNOULLI_OF_LOGIT,
    AOTC_GUMBEL,
    AOTC_LOGISTIC,
    AOTC_LAPLACE,
    AOTC_PARETO,
    AOTC_POWER,
    AOTC_RAYLEIGH,
    AOTC_WEIBULL
} aotc_distribution;

enum {
    AOTC_MOST_PARAMETERS = 2
};

typedef struct aotc_parameter_range {
    double low, high;
    const char *text; /* "at least 0"; NULL for any number */
} aotc_parameter_range;

int aotc_parameter_count(aotc_distribution distribution);
aotc_parameter_range aotc_range_of_parameter(aotc_distribution distribution, int parameter);
/* The `check` of a row whose variant is a distribution, and whose first attributes are its
 * parameters. */
aotc_status aotc_check_parameters(const aotc_attrs *attrs, aotc_diag *diag);
/* Gives the attribute as an F64. */
aotc_status aotc_read_parameter(aotc_lowering *l, aotc_builder *b, const char *name,
                                aotc_expr *out_value);
/* Ends the sampler's builder. The parameters are F64. */
aotc_value_id aotc_add_draws(aotc_sampler *s, aotc_distribution distribution,
                             const aotc_expr *parameters, aotc_dtype dtype);

/* The `dtype` attribute, which is float32 if it is None. */
aotc_dtype aotc_drawn_dtype(const aotc_lowering *l);
/* Appends the axes that an attribute lists, or those of a shape. */
aotc_status aotc_append_listed(aotc_lowering *l, aotc_shape *shape, aotc_ints dims);
aotc_status aotc_append_shape(aotc_lowering *l, aotc_shape *shape, const aotc_shape *more);

/* An element of an input, as an F64. */
static inline aotc_expr aotc_load_double(const aotc_lowering *l, aotc_builder *b, int input,
                                         const aotc_index *at)
{
    return aotc_cast(aotc_load(b, aotc_input(l, input), at), AOTC_TYPE_F64);
}

#endif

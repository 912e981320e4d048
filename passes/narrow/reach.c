#include "passes/narrow/reach.h"

#include <math.h>

#define GREATEST_HALF 65504.0
#define LEAST_NORMAL_HALF 0x1p-14
/* The least whose square overflows float16. Both 16-bit types hold the whole numbers up to it. */
#define ORDINARY 256.0
#define NORMALISED 16.0
/* Exponentials stop at e to this power, so that their quotients stay finite. */
#define GREATEST_EXPONENT 32.0

static double farthest(aotc_reach reach)
{
    return fmax(reach.above, reach.below);
}

static aotc_reach either_way(double distance, aotc_origin origin)
{
    return (aotc_reach){.above = distance, .below = distance, .origin = origin};
}

static aotc_reach negated(aotc_reach reach)
{
    return (aotc_reach){.above = reach.below, .below = reach.above, .origin = reach.origin};
}

aotc_reach aotc_ordinary_reach(aotc_origin origin)
{
    return either_way(ORDINARY, origin);
}

aotc_reach aotc_join_reaches(aotc_reach a, aotc_reach b)
{
    return (aotc_reach){.above = fmax(a.above, b.above),
                        .below = fmax(a.below, b.below),
                        .origin = a.origin > b.origin ? a.origin : b.origin};
}

bool aotc_reach_fits_float16(aotc_reach reach)
{
    return farthest(reach) <= GREATEST_HALF;
}

bool aotc_reach_is_normalised(aotc_reach reach)
{
    return farthest(reach) <= NORMALISED;
}

static aotc_reach extremes_of(const aotc_tensor *constant)
{
    aotc_reach reach = {.origin = AOTC_FROM_CONSTANTS};
    for (int64_t i = aotc_shape_size(&constant->shape); i-- > 0;) {
        double element = constant->dtype == AOTC_FLOAT32
                             ? ((const float *)constant->data)[i]
                             : aotc_element_as_double(constant->dtype, constant->data, i);
        reach.above = element > reach.above ? element : reach.above;
        reach.below = -element > reach.below ? -element : reach.below;
    }
    return reach;
}

/* A trained scale is large where what it multiplies is small, so it counts as 1. */
aotc_reach aotc_constant_reach(const aotc_tensor *constant)
{
    aotc_reach reach = extremes_of(constant);
    bool is_trained = aotc_shape_size(&constant->shape) > 1 && aotc_reach_fits_float16(reach);
    return is_trained ? either_way(1, AOTC_FROM_CONSTANTS) : reach;
}

bool aotc_weights_fit(const aotc_tensor *weights, aotc_dtype dtype)
{
    double greatest = farthest(extremes_of(weights));
    if (dtype == AOTC_BFLOAT16)
        return isfinite(aotc_bfloat16_to_float(aotc_float_to_bfloat16((float)greatest)));
    return greatest <= GREATEST_HALF && (greatest == 0 || greatest >= LEAST_NORMAL_HALF);
}

static aotc_reach whole_reach(const aotc_term *term, const aotc_reach *of)
{
    if (aotc_op_has(term->op, AOTC_OP_IS_COMPARISON) &&
        aotc_join_reaches(of[term->args[0]], of[term->args[1]]).origin == AOTC_FROM_PRODUCTS)
        return (aotc_reach){.above = 1, .origin = AOTC_FROM_PRODUCTS};
    if (term->type == AOTC_TYPE_FLAG)
        return (aotc_reach){.above = 1};
    aotc_reach bounds = {.above = fmax((double)term->high, 0),
                         .below = fmax(-(double)term->low, 0)};
    bool is_small = farthest(bounds) <= ORDINARY;
    return is_small || term->op == AOTC_OP_CONST ? bounds : aotc_ordinary_reach(AOTC_FROM_DATA);
}

/* Data that multiplies a layer's result is a mask or a weight. */
static aotc_reach multiplied(aotc_reach a, aotc_reach b)
{
    aotc_reach both = aotc_join_reaches(a, b);
    bool has_data = a.origin == AOTC_FROM_DATA || b.origin == AOTC_FROM_DATA;
    if (has_data && both.origin == AOTC_FROM_PRODUCTS)
        return either_way(farthest(both), both.origin);
    double distance = farthest(a) * farthest(b);
    return either_way(isnan(distance) ? 0 : distance, both.origin);
}

static aotc_reach divided(aotc_reach a, aotc_reach b)
{
    double distance = farthest(a) / farthest(b);
    return either_way(isnan(distance) ? INFINITY : distance, aotc_join_reaches(a, b).origin);
}

static aotc_reach greater_of(aotc_reach a, aotc_reach b)
{
    aotc_reach both = aotc_join_reaches(a, b);
    both.below = fmin(a.below, b.below);
    return both;
}

/* Of two formulas that a layer's result chooses between, as in ELU, each is taken where it is tame.
 */
static aotc_reach chosen(aotc_reach flag, aotc_reach a, aotc_reach b)
{
    bool are_formulas = flag.origin == AOTC_FROM_PRODUCTS && a.origin == AOTC_FROM_PRODUCTS &&
                        b.origin == AOTC_FROM_PRODUCTS;
    if (are_formulas && aotc_reach_fits_float16(a) != aotc_reach_fits_float16(b))
        return aotc_reach_fits_float16(a) ? a : b;
    return aotc_join_reaches(a, b);
}

/* The greatest passes over padding and masks, which lie far below. */
static aotc_reach greatest_of(aotc_reach items)
{
    items.below = fmin(items.below, ORDINARY);
    return items;
}

static aotc_reach math_reach(const aotc_term *terms, const aotc_term *term, aotc_reach a)
{
    switch (term->op) {
    case AOTC_OP_FLOOR:
    case AOTC_OP_CEIL:
    case AOTC_OP_TRUNC:
    case AOTC_OP_RINT:
    case AOTC_OP_FMOD: return a;
    case AOTC_OP_SQRT:
    case AOTC_OP_CBRT: return either_way(sqrt(farthest(a)), a.origin);
    case AOTC_OP_POW: {
        const aotc_term *power = &terms[term->args[1]];
        return either_way(pow(farthest(a), power->op == AOTC_OP_CONST ? power->real : 2), a.origin);
    }
    case AOTC_OP_LOG:
    case AOTC_OP_LOG1P:
    case AOTC_OP_ASINH:
    case AOTC_OP_ACOSH: return either_way(GREATEST_EXPONENT, a.origin);
    case AOTC_OP_TANH:
    case AOTC_OP_ERF:
    case AOTC_OP_SIN:
    case AOTC_OP_COS:
    case AOTC_OP_ASIN:
    case AOTC_OP_ACOS:
    case AOTC_OP_ATAN: return either_way(1, a.origin);
    case AOTC_OP_EXP:
    case AOTC_OP_EXPM1: return either_way(exp(fmin(a.above, GREATEST_EXPONENT)), a.origin);
    default: return either_way(exp(GREATEST_EXPONENT), a.origin);
    }
}

/* Like terms are as likely to cancel as to add up, so a sum of two reaches as far as either. */
static aotc_reach float_reach(const aotc_body *body, const aotc_term *term, const aotc_reach *of)
{
    aotc_reach args[3] = {{0}};
    for (int i = 0; i < 3 && term->args[i] != AOTC_NONE; i++)
        args[i] = of[term->args[i]];
    switch (term->op) {
    case AOTC_OP_CONST:
        return (aotc_reach){.above = fmax(term->real, 0), .below = fmax(-term->real, 0)};
    case AOTC_OP_ADD: return aotc_join_reaches(args[0], args[1]);
    case AOTC_OP_SUB: return aotc_join_reaches(args[0], negated(args[1]));
    case AOTC_OP_MUL: return multiplied(args[0], args[1]);
    case AOTC_OP_DIV: return divided(args[0], args[1]);
    case AOTC_OP_MAX: return greater_of(args[0], args[1]);
    case AOTC_OP_MIN: return negated(greater_of(negated(args[0]), negated(args[1])));
    case AOTC_OP_ABS: return (aotc_reach){.above = farthest(args[0]), .origin = args[0].origin};
    case AOTC_OP_SELECT: return chosen(args[0], args[1], args[2]);
    case AOTC_OP_GREATEST: return greatest_of(args[0]);
    case AOTC_OP_LEAST: return negated(greatest_of(negated(args[0])));
    case AOTC_OP_PROD: return either_way(INFINITY, args[0].origin);
    case AOTC_OP_SUM: {
        double count = (double)body->extents[body->terms[term->args[1]].integer];
        return either_way(farthest(args[0]) * fmax(count, 1), args[0].origin);
    }
    default: return aotc_op_is_math(term->op) ? math_reach(body->terms, term, args[0]) : args[0];
    }
}

aotc_reach aotc_body_reach(const aotc_body *body, const aotc_reach *inputs, aotc_reach product,
                           aotc_reach *terms)
{
    for (uint32_t t = 0; t < body->term_count; t++) {
        const aotc_term *term = &body->terms[t];
        if (!aotc_type_is_float(term->type))
            terms[t] = whole_reach(term, terms);
        else if (term->op == AOTC_OP_LOAD)
            terms[t] = inputs[term->integer];
        else
            terms[t] = term->op == AOTC_OP_PRODUCT ? product : float_reach(body, term, terms);
    }
    return body->term_count > 0 ? terms[body->term_count - 1] : product;
}

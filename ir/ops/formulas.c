#include "ir/ops/formulas.h"

#include <math.h>

#define INT32_LIMIT 0x1p31

aotc_expr aotc_to_real(aotc_expr x)
{
    return aotc_type_is_float(aotc_expr_type(x)) ? x : aotc_cast(x, AOTC_TYPE_F64);
}

aotc_expr aotc_to_index(aotc_expr x)
{
    return aotc_cast(x, AOTC_TYPE_INT);
}

aotc_expr aotc_is_true(aotc_expr x)
{
    return aotc_cast(x, AOTC_TYPE_FLAG);
}

aotc_expr aotc_relu(aotc_expr x)
{
    return aotc_max(aotc_like(x, 0), x);
}

/* MIN and MAX let a NaN through on the right only. */
static aotc_expr extreme(aotc_op op, aotc_expr a, aotc_expr b)
{
    aotc_expr result = aotc_binary(op, a, b);
    return aotc_type_is_float(aotc_expr_type(a)) ? aotc_select(aotc_eq(a, a), result, a) : result;
}

aotc_expr aotc_maximum(aotc_expr a, aotc_expr b)
{
    return extreme(AOTC_OP_MAX, a, b);
}

aotc_expr aotc_minimum(aotc_expr a, aotc_expr b)
{
    return extreme(AOTC_OP_MIN, a, b);
}

aotc_expr aotc_quotient(aotc_expr a, aotc_expr b)
{
    aotc_expr quotient = aotc_div(a, b);
    if (aotc_type_is_float(aotc_expr_type(a)))
        return quotient;
    aotc_expr rounded_down = aotc_and(aotc_lt_k(quotient, 0), aotc_is_true(aotc_mod(a, b)));
    return aotc_select(rounded_down, aotc_add_k(quotient, 1), quotient);
}

aotc_expr aotc_sigmoid(aotc_expr x)
{
    aotc_expr decay = aotc_unary(AOTC_OP_EXP, aotc_neg(aotc_to_real(x)));
    return aotc_div(aotc_like(decay, 1), aotc_add_k(decay, 1));
}

aotc_expr aotc_softrelu(aotc_expr x)
{
    x = aotc_to_real(x);
    return aotc_select(aotc_gt_k(x, 20), x, aotc_unary(AOTC_OP_LOG1P, aotc_unary(AOTC_OP_EXP, x)));
}

aotc_expr aotc_softsign(aotc_expr x)
{
    x = aotc_to_real(x);
    return aotc_div(x, aotc_add_k(aotc_unary(AOTC_OP_ABS, x), 1));
}

aotc_expr aotc_round(aotc_expr x)
{
    x = aotc_to_real(x);
    aotc_expr whole = aotc_unary(AOTC_OP_TRUNC, x);
    aotc_expr away = aotc_select(aotc_lt_k(x, 0), aotc_sub_k(whole, 1), aotc_add_k(whole, 1));
    aotc_expr fraction = aotc_unary(AOTC_OP_ABS, aotc_sub(x, whole));
    return aotc_select(aotc_ge_k(fraction, 0.5), away, whole);
}

/* pow(x, 0.5), which differs from sqrt(x) at -0 and at minus infinity. */
static aotc_expr half_power(aotc_expr x)
{
    aotc_expr root = aotc_unary(AOTC_OP_ABS, aotc_unary(AOTC_OP_SQRT, x));
    return aotc_select(aotc_eq_k(x, -INFINITY), aotc_like(x, INFINITY), root);
}

aotc_expr aotc_power_k(aotc_expr x, double exponent)
{
    const double most_factors = 8; /* each adds half a unit in the last place to the error */
    x = aotc_to_real(x);
    aotc_expr one = aotc_like(x, 1);
    if (exponent == 0)
        return one;
    if (fabs(exponent) == 0.5)
        return exponent > 0 ? half_power(x) : aotc_div(one, half_power(x));
    if (exponent != trunc(exponent) || fabs(exponent) > most_factors)
        return aotc_binary(AOTC_OP_POW, x, aotc_like(x, exponent));
    aotc_expr factor = exponent > 0 ? x : aotc_div(one, x);
    aotc_expr product = factor;
    for (int i = 1; i < (int)fabs(exponent); i++)
        product = aotc_mul(product, factor);
    return product;
}

aotc_expr aotc_to_float(aotc_expr x)
{
    return aotc_type_is_float(aotc_expr_type(x)) ? x : aotc_cast(x, AOTC_TYPE_F32);
}

aotc_expr aotc_to_element(aotc_expr x, aotc_dtype dtype)
{
    bool through_int32 = dtype == AOTC_INT32 || dtype == AOTC_INT8 || dtype == AOTC_UINT8;
    if (through_int32 && aotc_type_is_float(aotc_expr_type(x))) {
        aotc_expr fits = aotc_lt_k(aotc_unary(AOTC_OP_ABS, x), INT32_LIMIT);
        x = aotc_select(fits, x, aotc_like(x, -INT32_LIMIT));
    }
    return aotc_cast(dtype == AOTC_BOOL ? aotc_is_true(x) : x, aotc_type_of(dtype));
}

double aotc_element_value(aotc_dtype dtype, double value)
{
    switch ((int)dtype) {
    case AOTC_FLOAT64: return value;
    case AOTC_FLOAT32: return (float)value;
    case AOTC_FLOAT16: return aotc_half_to_float(aotc_float_to_half((float)value));
    case AOTC_BFLOAT16: return aotc_bfloat16_to_float(aotc_float_to_bfloat16((float)value));
    case AOTC_INT64: return (double)aotc_truncate(value);
    case AOTC_BOOL: return value != 0;
    default: break;
    }
    int32_t whole = fabs(value) < INT32_LIMIT ? (int32_t)value : INT32_MIN;
    if (dtype == AOTC_INT32)
        return whole;
    return dtype == AOTC_INT8 ? (int8_t)whole : (uint8_t)whole;
}

aotc_expr aotc_element_constant(aotc_builder *b, aotc_dtype dtype, double value)
{
    return aotc_constant(b, aotc_type_of(dtype), aotc_element_value(dtype, value));
}

aotc_expr aotc_blend(aotc_expr first, aotc_expr second, aotc_expr share)
{
    share = aotc_cast(share, aotc_expr_type(first));
    return aotc_add(aotc_mul(aotc_sub(aotc_like(share, 1), share), first), aotc_mul(share, second));
}

aotc_expr aotc_modulo(aotc_expr a, aotc_expr b)
{
    a = aotc_to_real(a);
    b = aotc_to_real(b);
    aotc_expr rest = aotc_binary(AOTC_OP_FMOD, a, b);
    aotc_expr crossed = aotc_or(aotc_and(aotc_lt_k(rest, 0), aotc_gt_k(b, 0)),
                                aotc_and(aotc_gt_k(rest, 0), aotc_lt_k(b, 0)));
    return aotc_select(aotc_eq_k(b, 0), aotc_like(b, 0),
                       aotc_select(crossed, aotc_add(rest, b), rest));
}

static aotc_expr euclidean_length(aotc_expr a, aotc_expr b)
{
    return aotc_unary(AOTC_OP_SQRT, aotc_add(aotc_mul(a, a), aotc_mul(b, b)));
}

/* No square overflows: those of float32 are taken in float64, and those of float64 are scaled. */
aotc_expr aotc_hypot(aotc_expr a, aotc_expr b)
{
    a = aotc_unary(AOTC_OP_ABS, aotc_to_float(a));
    b = aotc_unary(AOTC_OP_ABS, aotc_to_float(b));
    aotc_expr length;
    if (aotc_expr_type(a) == AOTC_TYPE_F32) {
        length = euclidean_length(aotc_cast(a, AOTC_TYPE_F64), aotc_cast(b, AOTC_TYPE_F64));
        length = aotc_cast(length, AOTC_TYPE_F32);
    } else {
        aotc_expr longer = aotc_max(a, b);
        aotc_expr small =
            aotc_select(aotc_lt_k(longer, 0x1p-500), aotc_like(a, 0x1p-600), aotc_like(a, 1));
        aotc_expr unit = aotc_select(aotc_gt_k(longer, 0x1p500), aotc_like(a, 0x1p600), small);
        length = aotc_mul(euclidean_length(aotc_div(a, unit), aotc_div(b, unit)), unit);
    }
    aotc_expr infinite = aotc_or(aotc_eq_k(a, INFINITY), aotc_eq_k(b, INFINITY));
    return aotc_select(infinite, aotc_like(a, INFINITY), length);
}

aotc_expr aotc_not_equal(aotc_expr a, aotc_expr b)
{
    return aotc_not(aotc_eq(a, b));
}

aotc_expr aotc_greater(aotc_expr a, aotc_expr b)
{
    return aotc_lt(b, a);
}

aotc_expr aotc_greater_equal(aotc_expr a, aotc_expr b)
{
    return aotc_le(b, a);
}

aotc_expr aotc_logical_and(aotc_expr a, aotc_expr b)
{
    return aotc_and(aotc_is_true(a), aotc_is_true(b));
}

aotc_expr aotc_logical_or(aotc_expr a, aotc_expr b)
{
    return aotc_or(aotc_is_true(a), aotc_is_true(b));
}

aotc_expr aotc_logical_xor(aotc_expr a, aotc_expr b)
{
    return aotc_and(aotc_logical_or(a, b), aotc_not(aotc_logical_and(a, b)));
}

aotc_expr aotc_reciprocal(aotc_expr x)
{
    x = aotc_to_float(x);
    return aotc_div(aotc_like(x, 1), x);
}

aotc_expr aotc_square(aotc_expr x)
{
    x = aotc_to_float(x);
    return aotc_mul(x, x);
}

aotc_expr aotc_sign(aotc_expr x)
{
    aotc_expr positive = aotc_select(aotc_gt_k(x, 0), aotc_like(x, 1), aotc_like(x, 0));
    return aotc_select(aotc_lt_k(x, 0), aotc_like(x, -1), positive);
}

aotc_expr aotc_logical_not(aotc_expr x)
{
    return aotc_eq_k(x, 0);
}

aotc_expr aotc_logarithm(aotc_expr x, double base)
{
    aotc_expr wide = aotc_cast(x, AOTC_TYPE_F64);
    aotc_expr result = aotc_div_k(aotc_unary(AOTC_OP_LOG, wide), log(base));
    if (aotc_expr_type(x) == AOTC_TYPE_F32)
        return result;
    aotc_expr whole = aotc_round(result);
    aotc_expr power = aotc_binary(AOTC_OP_POW, aotc_like(wide, base), whole);
    return aotc_select(aotc_eq(power, wide), whole, result);
}

/* Winitzki's closed form, good to 0.2%, for 0 <= y < 1. */
static aotc_expr estimate_inverse_erf(aotc_expr y)
{
    const double fit = 0.147;
    aotc_expr tail = aotc_unary(AOTC_OP_LOG1P, aotc_neg(aotc_square(y)));
    aotc_expr middle = aotc_add_k(aotc_mul_k(tail, 0.5), 2 / (M_PI * fit));
    aotc_expr root = aotc_unary(AOTC_OP_SQRT, aotc_sub(aotc_square(middle), aotc_div_k(tail, fit)));
    return aotc_unary(AOTC_OP_SQRT, aotc_relu(aotc_sub(root, middle)));
}

aotc_expr aotc_inverse_erf(aotc_expr x)
{
    const int halley_steps = 2; /* each triples the correct digits */
    x = aotc_cast(x, AOTC_TYPE_F64);
    aotc_expr y = aotc_unary(AOTC_OP_ABS, x);
    aotc_expr root = estimate_inverse_erf(y);
    for (int i = 0; i < halley_steps; i++) {
        aotc_expr slope =
            aotc_mul_k(aotc_unary(AOTC_OP_EXP, aotc_neg(aotc_square(root))), M_2_SQRTPI);
        aotc_expr excess = aotc_sub(aotc_unary(AOTC_OP_ERF, root), y);
        root = aotc_sub(root, aotc_div(excess, aotc_add(slope, aotc_mul(root, excess))));
    }
    aotc_expr beyond = aotc_select(aotc_eq_k(y, 1), aotc_like(y, INFINITY), aotc_like(y, NAN));
    root = aotc_select(aotc_lt_k(y, 1), root, beyond);
    return aotc_select(aotc_lt_k(x, 0), aotc_neg(root), root);
}

aotc_expr aotc_elu(aotc_expr x, double slope)
{
    return aotc_select(aotc_gt_k(x, 0), x, aotc_mul_k(aotc_unary(AOTC_OP_EXPM1, x), slope));
}

aotc_expr aotc_gelu(aotc_expr x)
{
    aotc_expr error = aotc_unary(AOTC_OP_ERF, aotc_mul_k(x, M_SQRT1_2));
    return aotc_mul(aotc_mul_k(x, 0.5), aotc_add_k(error, 1));
}

aotc_expr aotc_tanh_gelu(aotc_expr x)
{
    const double cubic_share = 0.044715;
    aotc_expr inner = aotc_add(x, aotc_mul_k(aotc_power_k(x, 3), cubic_share));
    return aotc_mul(aotc_mul_k(x, 0.5), aotc_add_k(aotc_tanh(aotc_mul_k(inner, sqrt(M_2_PI))), 1));
}

aotc_expr aotc_log_sigmoid(aotc_expr x)
{
    return aotc_neg(aotc_softrelu(aotc_neg(x)));
}

aotc_expr aotc_mish(aotc_expr x)
{
    return aotc_mul(x, aotc_tanh(aotc_softrelu(x)));
}

/* Veltkamp's splitting, in float64, keeps the first 8 bits. Denormals are whole steps of 2^-133. */
aotc_expr aotc_round_to_bfloat16(aotc_expr x)
{
    const double splitter = 0x1p45 + 1, least_normal = 0x1p-126, denormal_rounder = 0x1.8p-81;
    x = aotc_cast(x, AOTC_TYPE_F64);
    aotc_expr size = aotc_unary(AOTC_OP_ABS, x), spread = aotc_mul_k(x, splitter);
    aotc_expr rounded = aotc_select(aotc_lt_k(size, least_normal),
                                    aotc_sub_k(aotc_add_k(x, denormal_rounder), denormal_rounder),
                                    aotc_sub(spread, aotc_sub(spread, x)));
    /* False for 0, infinity and NaN. As a comparison it also tells the passes of a jump. */
    return aotc_select(aotc_lt(size, aotc_unary(AOTC_OP_ABS, spread)), rounded, x);
}

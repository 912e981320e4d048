#include "base/dtype.h"

#include <math.h>
#include <string.h>

enum {
    BFLOAT16_DROPPED_BITS = 16,
    BFLOAT16_QUIET_BIT = 0x40
};

static const struct {
    char name[sizeof "bfloat16"];
    size_t size;
} dtypes[AOTC_VALUE_DTYPE_COUNT] = {
    [AOTC_FLOAT32] = {"float32", 4},   [AOTC_FLOAT64] = {"float64", 8},
    [AOTC_FLOAT16] = {"float16", 2},   [AOTC_UINT8] = {"uint8", 1},
    [AOTC_INT32] = {"int32", 4},       [AOTC_INT8] = {"int8", 1},
    [AOTC_INT64] = {"int64", 8},       [AOTC_BOOL] = {"bool", 1},
    [AOTC_BFLOAT16] = {"bfloat16", 2},
};

size_t aotc_dtype_size(aotc_dtype dtype)
{
    return dtypes[dtype].size;
}

const char *aotc_dtype_name(aotc_dtype dtype)
{
    return dtypes[dtype].name;
}

bool aotc_dtype_from_name(const char *name, aotc_dtype *out_dtype)
{
    for (int i = 0; i < AOTC_DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) == 0) {
            *out_dtype = (aotc_dtype)i;
            return true;
        }
    }
    return false;
}

bool aotc_dtype_is_float(aotc_dtype dtype)
{
    return dtype == AOTC_FLOAT32 || dtype == AOTC_FLOAT64 || aotc_dtype_is_narrow_float(dtype);
}

bool aotc_dtype_is_narrow_float(aotc_dtype dtype)
{
    return dtype == AOTC_FLOAT16 || dtype == AOTC_BFLOAT16;
}

float aotc_half_to_float(uint16_t half)
{
    int exponent = half >> 10 & 31;
    int fraction = half & 1023;
    float magnitude;
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexpf((float)fraction, -24);
    else
        magnitude = ldexpf((float)(fraction + 1024), exponent - 25);
    return half & 0x8000 ? -magnitude : magnitude;
}

uint16_t aotc_float_to_half(float value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    float magnitude = fabsf(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7E00);
    if (magnitude >= 65520.0F)
        return (uint16_t)(sign | 0x7C00);
    int exponent = magnitude < 0x1p-14F ? -14 : ilogbf(magnitude);
    /* A fraction that rounds up to 2048 carries into the exponent by itself. */
    int fraction = (int)nearbyintf(ldexpf(magnitude, 10 - exponent));
    return (uint16_t)(sign | (((exponent + 14) << 10) + fraction));
}

float aotc_bfloat16_to_float(uint16_t bits)
{
    uint32_t wide = (uint32_t)bits << BFLOAT16_DROPPED_BITS;
    float value;
    memcpy(&value, &wide, sizeof value);
    return value;
}

uint16_t aotc_float_to_bfloat16(float value)
{
    const uint32_t unit = 1U << BFLOAT16_DROPPED_BITS;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return (uint16_t)(bits >> BFLOAT16_DROPPED_BITS | BFLOAT16_QUIET_BIT);
    return (uint16_t)((bits + unit / 2 - !(bits & unit)) >> BFLOAT16_DROPPED_BITS);
}

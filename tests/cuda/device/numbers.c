/* The conversions that a GPU has instructions for. */
#include <math.h>
#include <string.h>

#include "../host/half.h"
#include "hooks.h"

float half_to_float(unsigned short bits)
{
    return half_value(bits);
}

unsigned short float_to_half(float value)
{
    int sign = signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (isnan(value))
        return 0x7FFF;
    if (size >= 65520)
        return (unsigned short)(sign | 0x7C00);
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    return (unsigned short)(sign | (((exponent + 14) << 10) + lrintf(ldexpf(size, 10 - exponent))));
}

unsigned short float_to_bfloat16(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7FFF : (unsigned short)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* Ties go away from zero. */
uint32_t round_to_tensor_float32(uint32_t bits)
{
    bool is_finite = (bits & 0x7FFFFFFF) < 0x7F800000;
    return (is_finite ? bits + 0x1000 : bits) & ~0x1FFFU;
}

#ifndef AOTC_TESTS_CUDA_HALF_H
#define AOTC_TESTS_CUDA_HALF_H

#include <math.h>

static inline float half_value(unsigned short bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)
                                : ldexpf((float)fraction, -24);
    return bits & 0x8000 ? -size : size;
}

#endif

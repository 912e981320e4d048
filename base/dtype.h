/* Facts about element types. */
#ifndef AOTC_BASE_DTYPE_H
#define AOTC_BASE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "aotc/types.h"
#include "base/linkage.h"

enum {
    AOTC_DTYPE_COUNT = AOTC_BOOL + 1,              /* those of ports, tables and files */
    AOTC_VALUE_DTYPE_COUNT = AOTC_DTYPE_COUNT + 1, /* those of the IR's values */
    AOTC_MAX_RANK = 12
};

/* Only values between a plan's steps have this type, so the public enum does not list it. */
#define AOTC_BFLOAT16 ((aotc_dtype)AOTC_DTYPE_COUNT)

AOTC_INTERNAL size_t aotc_dtype_size(aotc_dtype dtype);
/* NumPy's and MXNet's spelling, such as "float32". */
AOTC_INTERNAL const char *aotc_dtype_name(aotc_dtype dtype);
/* Finds only the public types. */
AOTC_INTERNAL bool aotc_dtype_from_name(const char *name, aotc_dtype *out_dtype);
AOTC_INTERNAL bool aotc_dtype_is_float(aotc_dtype dtype);
/* float16 or bfloat16. */
AOTC_INTERNAL bool aotc_dtype_is_narrow_float(aotc_dtype dtype);

AOTC_INTERNAL float aotc_half_to_float(uint16_t half);
AOTC_INTERNAL float aotc_bfloat16_to_float(uint16_t bits);
/* Both round to nearest, ties to even. */
AOTC_INTERNAL uint16_t aotc_float_to_half(float value);
AOTC_INTERNAL uint16_t aotc_float_to_bfloat16(float value);

#endif

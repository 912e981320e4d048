#include "base/dtype.h"

#include <string.h>

static const struct {
    char name[8];
    size_t size;
} dtypes[AOTC_DTYPE_COUNT] = {
    [AOTC_FLOAT32] = {"float32", 4}, [AOTC_FLOAT64] = {"float64", 8},
    [AOTC_FLOAT16] = {"float16", 2}, [AOTC_UINT8] = {"uint8", 1},
    [AOTC_INT32] = {"int32", 4},     [AOTC_INT8] = {"int8", 1},
    [AOTC_INT64] = {"int64", 8},     [AOTC_BOOL] = {"bool", 1},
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
    return dtype == AOTC_FLOAT32 || dtype == AOTC_FLOAT64 || dtype == AOTC_FLOAT16;
}

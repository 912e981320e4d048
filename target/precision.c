#include "target/precision.h"

static const struct {
    const char *name;
    aotc_dtype dtype;
} precisions[AOTC_PRECISION_COUNT] = {
    [AOTC_PRECISION_FLOAT32] = {"float32", AOTC_FLOAT32},
    [AOTC_PRECISION_TF32] = {"tf32", AOTC_FLOAT32},
    [AOTC_PRECISION_FLOAT16] = {"float16", AOTC_FLOAT16},
    [AOTC_PRECISION_BFLOAT16] = {"bfloat16", AOTC_BFLOAT16},
};

const char *aotc_precision_name(aotc_precision precision)
{
    return precisions[precision].name;
}

aotc_dtype aotc_precision_dtype(aotc_precision precision)
{
    return precisions[precision].dtype;
}

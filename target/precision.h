/* How finely products are worked out, and how a GPU stores what flows between them. */
#ifndef AOTC_TARGET_PRECISION_H
#define AOTC_TARGET_PRECISION_H

#include "base/dtype.h"

/* Sums are float32 in all. In all but the first, float32 factors may be rounded to TF32. */
typedef enum aotc_precision {
    AOTC_PRECISION_FLOAT32,
    AOTC_PRECISION_TF32,
    AOTC_PRECISION_FLOAT16,
    AOTC_PRECISION_BFLOAT16,
    AOTC_PRECISION_COUNT
} aotc_precision;

/* As --precision spells it. */
const char *aotc_precision_name(aotc_precision precision);
/* The type of the tensors between layers. */
aotc_dtype aotc_precision_dtype(aotc_precision precision);

#endif

#include "target/gpu.h"

/* Estimates: the rates are a third to two thirds of NVIDIA's peaks. */
const aotc_gpu aotc_nominal_gpu = {
    .launch_nanoseconds = 3000,
    .event_nanoseconds = 2000,
    .branching_nanoseconds = 15000,
    .product_flops = {[AOTC_PRECISION_FLOAT32] = 35000,
                      [AOTC_PRECISION_TF32] = 170000,
                      [AOTC_PRECISION_FLOAT16] = 330000,
                      [AOTC_PRECISION_BFLOAT16] = 330000},
    .other_flops = 15000,
    .bytes = 2200,
};

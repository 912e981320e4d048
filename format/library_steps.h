/* What the flags of a library step say of its operands. */
#ifndef AOTC_FORMAT_LIBRARY_STEPS_H
#define AOTC_FORMAT_LIBRARY_STEPS_H

#include "base/dtype.h"
#include "format/packing.h"

enum {
    AOTC_STEP_EPILOGUE_FLAGS = AOTC_STEP_BIAS | AOTC_STEP_RESIDUAL | AOTC_STEP_RELU,
    AOTC_STEP_FORM_FLAGS =
        AOTC_STEP_FLOAT16 | AOTC_STEP_BFLOAT16 | AOTC_STEP_WIDE_RESULT | AOTC_STEP_CHANNELS_FIRST
};

/* Of the source and the weights. */
static inline aotc_dtype aotc_factor_dtype(uint32_t flags)
{
    if (flags & AOTC_STEP_FLOAT16)
        return AOTC_FLOAT16;
    return flags & AOTC_STEP_BFLOAT16 ? AOTC_BFLOAT16 : AOTC_FLOAT32;
}

/* Of what the library writes, and of its bias and residual. */
static inline aotc_dtype aotc_result_dtype(uint32_t flags)
{
    return flags & AOTC_STEP_WIDE_RESULT ? AOTC_FLOAT32 : aotc_factor_dtype(flags);
}

/* How a convolution's filters lie in a CUDA plan: with their channels where the image has them. */
static inline aotc_plan_packing aotc_cuda_filter_packing(const aotc_plan_call *call, uint32_t flags)
{
    const int rank = aotc_call_weight_rank(call), channel_axis = 2;
    if (flags & AOTC_STEP_CHANNELS_FIRST)
        return aotc_packing_plain(rank, call->weight_dims);
    aotc_plan_packing packing = {.elements = 1};
    aotc_packing_add_outer_axis(&packing, call->weight_dims, channel_axis);
    for (int axis = rank; axis-- > 0;) {
        if (axis != channel_axis)
            aotc_packing_add_outer_axis(&packing, call->weight_dims, axis);
    }
    return packing;
}

#endif

/* What the files that give the routines their launches share. */
#ifndef AOTC_CODEGEN_CUDA_ROUTINES_PARTS_H
#define AOTC_CODEGEN_CUDA_ROUTINES_PARTS_H

#include "codegen/cuda/module.h"

typedef aotc_status aotc_cuda_add_launches(aotc_cuda_module *module, aotc_plan_step *step,
                                           aotc_cuda_kernel kernel, aotc_diag *diag);

aotc_cuda_add_launches aotc_cuda_add_argsort;
aotc_cuda_add_launches aotc_cuda_add_guard;
aotc_cuda_add_launches aotc_cuda_add_suppress;

static inline aotc_extent aotc_cuda_axis_of(const aotc_graph *graph, aotc_value_id value, int axis)
{
    return aotc_axis(&graph->values.items[value].tensor.shape, axis);
}

/* `blocks` at the sizes where `count` exceeds `bound`, and 0 at the others. */
static inline aotc_extent aotc_cuda_blocks_beyond(aotc_extent blocks, aotc_extent count,
                                                  int64_t bound)
{
    return aotc_extent_mul(blocks, aotc_extent_min(aotc_extent_div(count, bound + 1), 1));
}

#endif

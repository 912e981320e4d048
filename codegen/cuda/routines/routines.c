#include "codegen/cuda/routines/routines.h"

#include "codegen/cuda/nest_kernel.h"
#include "codegen/cuda/routines/parts.h"

enum {
    /* Positions are 32-bit integers, with room to count past a row's end. */
    LONGEST_ROW = 1 << 29,
    /* A plan lists the launches for the most boxes that there can be. */
    MOST_OPEN_BOXES = 1 << 18
};

bool aotc_cuda_has_routine(const aotc_graph *graph, const aotc_node *node)
{
    uint32_t kind = node->routine.kind;
    if (kind != AOTC_ROUTINE_ARGSORT && kind != AOTC_ROUTINE_SUPPRESS)
        return kind == AOTC_ROUTINE_SCATTER;
    aotc_extent length = aotc_cuda_axis_of(graph, node->inputs[0], 1);
    bool has_open_boxes = kind == AOTC_ROUTINE_SUPPRESS && aotc_extent_is_open(length);
    return aotc_extent_high(length) <= (has_open_boxes ? MOST_OPEN_BOXES : LONGEST_ROW);
}

aotc_status aotc_cuda_make_routine(aotc_cuda_module *module, aotc_plan_step *step,
                                   aotc_cuda_kernel kernel, aotc_diag *diag)
{
    uint32_t kind = kernel.site->node->routine.kind;
    step->kind = AOTC_STEP_KERNEL;
    step->label = aotc_image_string(module->image, aotc_routine_name(kind));
    switch (kind) {
    case AOTC_ROUTINE_ARGSORT: return aotc_cuda_add_argsort(module, step, kernel, diag);
    case AOTC_ROUTINE_SUPPRESS: return aotc_cuda_add_suppress(module, step, kernel, diag);
    case AOTC_ROUTINE_GUARD: return aotc_cuda_add_guard(module, step, kernel, diag);
    default: return aotc_cuda_add_launch(module, step, kernel, aotc_cuda_print_scatter, NULL, diag);
    }
}

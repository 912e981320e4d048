/* Where a graph's values lie in a plan, as the operands of its steps. */
#ifndef AOTC_CODEGEN_PLAN_FRAME_H
#define AOTC_CODEGEN_PLAN_FRAME_H

#include "codegen/plan/extent_records.h"
#include "passes/schedule/schedule.h"

/* One graph, as it lies within those around it. */
typedef struct aotc_frame {
    aotc_graph *graph;
    const aotc_placement *placement;
    aotc_extent arena_start;
    uint32_t first_buffer;
    uint32_t stream;
    const aotc_open_operand *inputs; /* by port; NULL for the outermost graph */
    aotc_value_id passed_round;      /* the round's number, if kernels get it by value; else 0 */
} aotc_frame;

/* Naming a constant stores it among the weights. */
aotc_open_operand aotc_operand_of(aotc_image *image, const aotc_frame *f, aotc_value_id value);

#endif

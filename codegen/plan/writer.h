/* From an optimised, scheduled and placed graph to the bytes of a plan. */
#ifndef AOTC_CODEGEN_PLAN_WRITER_H
#define AOTC_CODEGEN_PLAN_WRITER_H

#include "codegen/plan/back_end.h"
#include "passes/schedule/schedule.h"

/* Once step `step` has run, a value of the unoptimised graph can be read from one of the step's
 * operands: as runs of bytes that, joined, hold it with its axes in `order`. */
typedef struct aotc_checkpoint {
    uint32_t step, operand; /* numbers in the plan's sections */
    aotc_value_id source;
    uint8_t order[AOTC_MAX_RANK];
    aotc_dtype dtype; /* in the plan, which may be narrower than the source's */
} aotc_checkpoint;

typedef struct aotc_compiled {
    void *bytes; /* aligned for aotc_plan_load_memory() */
    size_t size;
    /* These two are in the graph's arena. */
    AOTC_LIST(aotc_checkpoint) checkpoints;
    AOTC_LIST(uint64_t) weight_starts; /* of each block in the section of weights */
} aotc_compiled;

typedef struct aotc_plan_source {
    aotc_graph *graph;
    const aotc_schedule *schedule;
    const aotc_placement *placement;
    aotc_back_end *back_end;
    size_t imported_values; /* how many the graph had before it was optimised */
} aotc_plan_source;

/* Fills the back end's image, and all of `out_compiled` but its bytes. */
aotc_status aotc_write_plan(const aotc_plan_source *source, aotc_compiled *out_compiled,
                            aotc_diag *diag);

#endif

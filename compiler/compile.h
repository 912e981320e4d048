/* From the frontend's graph to the bytes of a plan. */
#ifndef AOTC_COMPILER_COMPILE_H
#define AOTC_COMPILER_COMPILE_H

#include <stdio.h>

#include "ir/graph.h"

/* Zero means the default throughout. */
typedef struct aotc_compile_options {
    const char *cpu;        /* an LLVM processor name, or "native" */
    int vector_lanes;       /* float32 lanes of a vector register; by default the processor's */
    uint32_t streams;       /* at most; by default as many as are estimated to gain */
    bool unoptimised;       /* -O0 */
    const char *dump_after; /* a pass's name, "import" or "all" */
    FILE *dump;
} aotc_compile_options;

/* Once step `step` has run, a value of the unoptimised graph can be read from one of the step's
 * operands: as runs of bytes that, joined, hold it with its axes in `order`. */
typedef struct aotc_checkpoint {
    uint32_t step, operand; /* numbers in the plan's sections */
    aotc_value_id source;
    uint8_t order[AOTC_MAX_RANK];
} aotc_checkpoint;

typedef struct aotc_compiled {
    void *bytes; /* aligned for aotc_plan_load_memory() */
    size_t size;
    AOTC_LIST(aotc_checkpoint) checkpoints; /* in the graph's arena */
} aotc_compiled;

/* Optimises `graph` in place, so it no longer serves as a reference. Value numbers keep their
 * meaning, and importing a model twice numbers its values alike. free() the result's bytes. */
aotc_status aotc_compile(aotc_graph *graph, const aotc_compile_options *options,
                         aotc_compiled *out_compiled, aotc_diag *diag);

/* The name of each pass in order, then NULL. */
const char *aotc_pass_name(size_t index);

#endif

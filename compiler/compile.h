/* From the frontend's graph to the bytes of a plan. */
#ifndef AOTC_COMPILER_COMPILE_H
#define AOTC_COMPILER_COMPILE_H

#include <stdio.h>

#include "aotc/runtime.h"
#include "codegen/cuda/back_end.h"
#include "codegen/plan/note_records.h"
#include "codegen/plan/product_policy.h"
#include "codegen/plan/writer.h"
#include "compiler/stages.h"
#include "passes/narrow/narrow.h"
#include "passes/passes.h"
#include "target/target.h"

/* Is shown a plan once it is whole and checked. `view` may be NULL. */
typedef struct aotc_plan_viewer {
    aotc_status (*view)(void *context, const aotc_plan *plan, aotc_diag *diag);
    void *context;
} aotc_plan_viewer;

/* Zero means the default throughout. */
typedef struct aotc_compile_options {
    const char *cpu;  /* an LLVM processor name, or "native" */
    int vector_lanes; /* float32 lanes of a vector register; by default the processor's */
    uint32_t streams; /* at most; by default as many as are estimated to gain */
    bool unoptimised; /* -O0 */
    bool standalone;
    const char *triple;
    aotc_product_choice products;
    aotc_product_advisor advisor;
    aotc_narrowing narrowing;
    const char *dump_after; /* a pass's name, "import" or "all" */
    FILE *dump;
    bool for_cuda; /* `cpu` and `vector_lanes` then do not count */
    aotc_precision precision;
    aotc_cuda_options cuda;
    bool independent_rows; /* the caller has shown this, and the program is to say so */
    aotc_notes notes;
    bool has_outline;
    aotc_output_file *file; /* takes the plan, in place of the result's bytes */
    aotc_stop stop;
    aotc_stage_listener stages;
    aotc_plan_viewer viewer;
} aotc_compile_options;

/* The processor or GPU that `options` name. */
aotc_status aotc_compile_target(const aotc_compile_options *options, aotc_target *out_target,
                                aotc_diag *diag);

/* Optimises `graph` in place, so it no longer serves as a reference. Value numbers keep their
 * meaning, and importing a model twice numbers its values alike. free() the result's bytes. */
aotc_status aotc_compile(aotc_graph *graph, const aotc_compile_options *options,
                         aotc_compiled *out_compiled, aotc_diag *diag);

/* The one that it was compiled with. */
aotc_precision aotc_precision_of(const aotc_plan_program *program);

/* Loads a plan that the compiler has just made, without reading its weights for their checksum. */
aotc_status aotc_load_own_plan(const aotc_plan_bytes *made, aotc_plan **out_plan, aotc_diag *diag);

#endif

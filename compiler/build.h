/* From a model to a plan with a program for each shape set and each processor. */
#ifndef AOTC_COMPILER_BUILD_H
#define AOTC_COMPILER_BUILD_H

#include "compiler/compile.h"
#include "compiler/narrow/calibrate.h"
#include "compiler/notes.h"
#include "frontend/model.h"

/* One of those programs. */
typedef struct aotc_program_request {
    const aotc_model *model;
    const aotc_import_options *import;
    const aotc_compile_options *compile;
    bool runs_here; /* this machine has its instructions, or it is for a GPU */
    uint32_t shape_set;
    size_t count;                  /* of all the programs */
    const aotc_compiled *compiled; /* once it is: a plan of this program alone */
} aotc_program_request;

/* `call` may be NULL. */
typedef struct aotc_program_hook {
    aotc_status (*call)(void *context, const aotc_program_request *program, aotc_diag *diag);
    void *context;
} aotc_program_hook;

typedef struct aotc_build_request {
    const aotc_model *model;
    aotc_import_options import; /* as compiler/shape_sets.h reads it, with the batch sizes */
    const int64_t *batches;
    size_t batch_count;
    aotc_compile_options compile;         /* `cpu` may list several names, with commas */
    aotc_calibration_request calibration; /* for the first shape set and processor; all follow it */
    aotc_annotations annotations;
    aotc_input_specs
        calibration_shapes; /* if any, and the model takes them: in place of that set's */
    aotc_stage_listener stages;
    aotc_plan_viewer viewer;
    aotc_program_hook before, after; /* each program is compiled */
    const char
        *destination; /* a file that takes the plan, in place of the result; not with `after` */
} aotc_build_request;

/* free() the result's bytes. It has no checkpoints. */
aotc_status aotc_build_plan(const aotc_build_request *request, aotc_compiled *out_plan,
                            aotc_diag *diag);

#endif

/* A plan with one instance, whose inputs and outputs are set, as `run` and `bench` need it. */
#ifndef AOTC_CLI_RUN_LOADED_PLAN_H
#define AOTC_CLI_RUN_LOADED_PLAN_H

#include "cli/arguments.h"

typedef struct aotc_loaded_plan {
    aotc_plan *plan;
    bool is_shared; /* the plan is another's to release */
    aotc_feeds feeds;
    size_t first_set; /* the first to try for made-up inputs */
    aotc_instance *instance;
    size_t output_count; /* with the states, which come last */
    const char **output_names;
    aotc_tensor *outputs;
} aotc_loaded_plan;

typedef enum aotc_missing_inputs {
    AOTC_MISSING_INPUTS_FAIL, /* but a state stays blank */
    AOTC_MISSING_INPUTS_MADE_UP
} aotc_missing_inputs;

/* An input of --shape gets made-up values, whatever `missing` says. */
aotc_status aotc_loaded_plan_open(const char *path, const aotc_arguments *arguments,
                                  aotc_missing_inputs missing, aotc_arena *arena,
                                  aotc_loaded_plan *out_loaded, aotc_diag *diag);
/* Another instance of that plan, whose other inputs are made up. Close it before `first`. */
aotc_status aotc_loaded_plan_share(const aotc_loaded_plan *first, const aotc_arguments *arguments,
                                   aotc_arena *arena, aotc_loaded_plan *out_loaded,
                                   aotc_diag *diag);
/* The same for the caller's plan. Made-up inputs have the shapes of that set, if the files fit it.
 */
aotc_status aotc_loaded_plan_borrow(aotc_plan *plan, size_t set, const char *path,
                                    const aotc_arguments *arguments, aotc_arena *arena,
                                    aotc_loaded_plan *out_loaded, aotc_diag *diag);
/* After a run: gives `outputs` their true shapes, where those depend on the data, and the states.
 */
aotc_status aotc_loaded_plan_take_results(aotc_loaded_plan *loaded, aotc_arena *arena,
                                          aotc_diag *diag);
/* Also after a failure to open. Passes on `status`, or if that is AOTC_OK any failure to release.
 */
aotc_status aotc_loaded_plan_close(aotc_loaded_plan *loaded, aotc_status status, aotc_diag *diag);

#endif

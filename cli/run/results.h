/* What `run` and `interpret` do with their outputs: write the file of -o, or else print the best.
 */
#ifndef AOTC_CLI_RUN_RESULTS_H
#define AOTC_CLI_RUN_RESULTS_H

#include "cli/arguments.h"

typedef struct aotc_results {
    size_t count;
    const char *const *names;
    const aotc_tensor *tensors;
    const aotc_plan *plan; /* for its labels; may be NULL */
} aotc_results;

/* An aotc_command's check_usage. */
aotc_status aotc_check_results_usage(const aotc_arguments *arguments, aotc_diag *diag);
/* Whether the file can hold that many outputs, which is best known before running. */
aotc_status aotc_check_result_count(const aotc_arguments *arguments, size_t count, aotc_diag *diag);
aotc_status aotc_deliver_results(const aotc_arguments *arguments, const aotc_results *results,
                                 aotc_arena *arena, aotc_diag *diag);

#endif

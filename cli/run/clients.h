/* Times a plan under clients that each run an instance of it, one run after another. */
#ifndef AOTC_CLI_RUN_CLIENTS_H
#define AOTC_CLI_RUN_CLIENTS_H

#include "cli/run/loaded_plan.h"

typedef struct aotc_timings {
    double first_run_ms;
    AOTC_LIST(double) runs_ms; /* of all clients, ascending */
    double runs_per_second;
    uint64_t peak_bytes; /* resident in this process once all are warm; 0 if Linux does not say */
} aotc_timings;

/* The first client has `loaded`, and the others get instances like its. Each warms up, and then
 * runs at least three times. */
aotc_status aotc_time_clients(const aotc_loaded_plan *loaded, const aotc_arguments *arguments,
                              double budget_ms, aotc_arena *arena, aotc_timings *out_timings,
                              aotc_diag *diag);

#endif

/* `aotc bench --steps`: where a plan's time goes. */
#ifndef AOTC_CLI_RUN_BENCH_STEPS_H
#define AOTC_CLI_RUN_BENCH_STEPS_H

#include <stdio.h>

#include "aotc/profiler.h"

/* From a recording of `runs` runs, prints what each step takes of one run, by its median time, and
 * the sums for each kind of work. */
aotc_status aotc_bench_steps(aotc_profiler *profiler, size_t runs, FILE *out, aotc_diag *diag);
/* Those times as numbers, where all the runs were of one program. */
aotc_status aotc_add_step_times(aotc_profiler *profiler, size_t runs, double *ms_by_step,
                                aotc_diag *diag);

#endif

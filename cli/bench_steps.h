/* `aotc bench --steps`: where a plan's time goes. */
#ifndef AOTC_CLI_BENCH_STEPS_H
#define AOTC_CLI_BENCH_STEPS_H

#include <stdio.h>

#include "aotc/runtime.h"

/* Runs an instance of `plan`, whose inputs and outputs are set, one step at a time. Prints the
 * median time of each step over `runs` runs, and the sums for each kind of work. */
aotc_status aotc_bench_steps(const aotc_plan *plan, aotc_instance *instance, size_t runs, FILE *out,
                             aotc_diag *diag);

#endif

/* fail_each_call PLAN DATA COUNT [profiled]
 *
 * Creates, runs and closes an instance COUNT + 1 times. In round N the simulated GPU fails its Nth
 * call. Prints a line for each round: the first status that was not AOTC_OK, and its message. */
#include <stdio.h>
#include <stdlib.h>

#include "aotc/profiler.h"
#include "trial.h"

static aotc_status live(const trial *t, aotc_profiler *profiler, aotc_diag *diag)
{
    aotc_instance *instance;
    aotc_diag later;
    aotc_status status = aotc_instance_create(t->plan, NULL, &instance, diag);
    if (status != AOTC_OK) {
        if (instance)
            trial_fail("an instance is returned with a failure");
        return status;
    }
    trial_require(aotc_instance_set_profiler(instance, profiler, diag), diag);
    trial_require(trial_bind(t, instance, NULL, diag), diag);
    size_t graphs;
    status = aotc_instance_graph_count(instance, &graphs, diag);
    if (status == AOTC_OK)
        status = aotc_instance_run(instance, diag);
    if (status != AOTC_OK)
        trial_require(aotc_instance_run(instance, &later), &later);
    trial_compare(t, "after a failed call");
    if (status == AOTC_OK)
        return aotc_instance_close(instance, diag);
    trial_require(aotc_instance_close(instance, &later), &later);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        trial_fail("usage: fail_each_call PLAN DATA COUNT [profiled]");
    trial t = trial_open(argv[1], argv[2]);
    aotc_diag diag;
    aotc_profiler *profiler = NULL;
    if (argc == 5) {
        trial_require(aotc_profiler_create(0, &profiler, &diag), &diag);
        trial_require(aotc_profiler_start(profiler, &diag), &diag);
    }
    for (long round = 0; round <= strtol(argv[3], NULL, 10); round++) {
        char number[32];
        snprintf(number, sizeof number, "%ld", round);
        setenv("AOTC_MOCK_FAIL", number, 1);
        aotc_status status = live(&t, profiler, &diag);
        printf("%d %s\n", status, status == AOTC_OK ? "" : diag.message);
    }
    aotc_profiler_release(profiler);
    trial_close(&t);
    return 0;
}

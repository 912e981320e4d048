/* profile_plan PLAN DATA TRACE
 *
 * Runs with the profiler stopped, recording and paused, and enqueues once while it records. */
#include "aotc/profiler.h"
#include "trial.h"

static void run(const trial *t, aotc_instance *instance, bool enqueues, const char *how)
{
    aotc_diag diag;
    trial_require(trial_bind(t, instance, NULL, &diag), &diag);
    trial_require(enqueues ? aotc_instance_enqueue(instance, NULL, &diag)
                           : aotc_instance_run(instance, &diag),
                  &diag);
    trial_compare(t, how);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        trial_fail("usage: profile_plan PLAN DATA TRACE");
    trial t = trial_open(argv[1], argv[2]);
    aotc_diag diag;
    aotc_instance *instance;
    aotc_profiler *profiler;
    trial_require(aotc_instance_create(t.plan, NULL, &instance, &diag), &diag);
    trial_require(aotc_profiler_create(0, &profiler, &diag), &diag);
    trial_require(aotc_instance_set_profiler(instance, profiler, &diag), &diag);
    run(&t, instance, false, "before profiling");
    trial_require(aotc_profiler_start(profiler, &diag), &diag);
    run(&t, instance, false, "profiled");
    run(&t, instance, true, "enqueued and profiled");
    trial_require(aotc_profiler_pause(profiler, &diag), &diag);
    run(&t, instance, false, "after profiling");
    trial_require(aotc_instance_close(instance, &diag), &diag);
    trial_require(aotc_profiler_dump(profiler, argv[3], &diag), &diag);
    aotc_profiler_release(profiler);
    trial_close(&t);
    return 0;
}

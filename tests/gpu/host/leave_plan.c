/* leave_plan PLAN DATA closed|open|running
 *
 * Returns from main() after closing its instance, with it open, or while a thread runs it. */
#include <pthread.h>
#include <string.h>

#include "tests/cuda/host/trial.h"

/* Until the process ends, or the driver does just before it. */
static void *keep_running(void *instance)
{
    while (aotc_instance_run(instance, NULL) == AOTC_OK)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        trial_fail("usage: leave_plan PLAN DATA closed|open|running");
    trial t = trial_open(argv[1], argv[2]);
    aotc_instance *instance;
    aotc_diag diag;
    trial_require(aotc_instance_create(t.plan, NULL, &instance, &diag), &diag);
    trial_require(trial_bind(&t, instance, NULL, &diag), &diag);
    trial_require(aotc_instance_run(instance, &diag), &diag);
    trial_compare(&t, "before leaving");
    pthread_t thread;
    if (strcmp(argv[3], "running") == 0 && pthread_create(&thread, NULL, keep_running, instance))
        trial_fail("cannot start a thread");
    if (strcmp(argv[3], "closed") == 0) {
        trial_require(aotc_instance_close(instance, &diag), &diag);
        trial_close(&t);
    }
    return 0;
}

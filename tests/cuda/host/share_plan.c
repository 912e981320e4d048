/* share_plan PLAN DATA: several threads make, run and close instances of one plan at once, and a
 * forked child is refused. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/host/trial.h"

enum {
    THREADS = 4,
    RUNS = 3
};

static aotc_instance *run_new_instance(const trial *t)
{
    aotc_instance *instance;
    aotc_diag diag;
    trial_require(aotc_instance_create(t->plan, NULL, &instance, &diag), &diag);
    for (int run = 0; run < RUNS; run++) {
        trial_require(trial_bind(t, instance, NULL, &diag), &diag);
        trial_require(aotc_instance_run(instance, &diag), &diag);
        trial_compare(t, "beside other instances");
    }
    trial_require(aotc_instance_graph_count(instance, &(size_t){0}, &diag), &diag);
    return instance;
}

/* Closing the first must not spoil a capture in another thread. */
static void *serve(void *own_trial)
{
    aotc_diag diag;
    trial_require(aotc_instance_close(run_new_instance(own_trial), &diag), &diag);
    return run_new_instance(own_trial);
}

static void check_a_child(aotc_instance *instance)
{
    pid_t child = fork();
    if (child == 0) {
        aotc_diag diag;
        bool refused = aotc_instance_run(instance, &diag) == AOTC_ERR_UNSUPPORTED &&
                       strstr(diag.message, "fork");
        _exit(refused && aotc_instance_close(instance, NULL) == AOTC_OK ? 0 : 1);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        trial_fail("a forked child was not refused, or could not close its instance");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        trial_fail("usage: share_plan PLAN DATA");
    /* Each thread has buffers of its own, and the first trial's plan. */
    trial trials[THREADS], views[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        views[i] = trials[i] = trial_open(argv[1], argv[2]);
    /* It never runs, so only its creation can see to it that the weights have arrived. */
    aotc_instance_options options = {.size = sizeof options, .flags = AOTC_INSTANCE_NO_GRAPH};
    aotc_instance *idle;
    aotc_diag diag;
    trial_require(aotc_instance_create(trials[0].plan, &options, &idle, &diag), &diag);
    for (int i = 0; i < THREADS; i++) {
        views[i].plan = trials[0].plan;
        if (pthread_create(&threads[i], NULL, serve, &views[i]) != 0)
            trial_fail("cannot start a thread");
    }
    void *instances[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], &instances[i]);
    check_a_child(instances[0]);
    trial_require(aotc_instance_close(idle, &diag), &diag);
    for (int i = 0; i < THREADS; i++) {
        trial_require(aotc_instance_run(instances[i], &diag), &diag);
        trial_require(aotc_instance_close(instances[i], &diag), &diag);
    }
    /* The last took the weights off the device, so this one puts them back. */
    trial_require(aotc_instance_close(run_new_instance(&trials[0]), &diag), &diag);
    for (int i = 0; i < THREADS; i++)
        trial_close(&trials[i]);
    return 0;
}

/* profiler_cost PLAN [THREADS]
 *
 * What a profiler costs. One instance runs on zeros, by turns without a profiler, with one that is
 * stopped and with one that is recording, so that whatever else happens slows all three alike. */
#include <stdio.h>
#include <stdlib.h>

#include "aotc/profiler.h"
#include "base/clock.h"

enum {
    WITHOUT,
    STOPPED,
    RECORDING,
    MODES,
    ROUNDS = 5001
};

static void require(aotc_status status, const aotc_diag *diag)
{
    if (status != AOTC_OK) {
        fprintf(stderr, "profiler_cost: %s\n", diag->message);
        exit(1);
    }
}

/* The buffers last until the process ends. */
static void set_buffers(const aotc_plan *plan, aotc_instance *instance)
{
    aotc_diag diag;
    for (size_t i = 0; i < aotc_plan_input_count(plan); i++) {
        const aotc_signature *input = aotc_plan_input(plan, i);
        require(aotc_instance_set_input(instance, i, aotc_signature_dtype(input),
                                        aotc_signature_rank(input), aotc_signature_shape(input),
                                        calloc(aotc_signature_bytes(input) + 1, 1), &diag),
                &diag);
    }
    for (size_t i = 0; i < aotc_plan_output_count(plan); i++) {
        size_t bytes = aotc_signature_bytes(aotc_plan_output(plan, i));
        require(aotc_instance_set_output(instance, i, malloc(bytes + 1), bytes, &diag), &diag);
    }
}

static int64_t time_run(aotc_instance *instance, aotc_profiler *profiler, int mode)
{
    aotc_diag diag;
    require(aotc_instance_set_profiler(instance, mode == WITHOUT ? NULL : profiler, &diag), &diag);
    if (mode == RECORDING)
        require(aotc_profiler_start(profiler, &diag), &diag);
    /* The first run takes the cost of the change. */
    require(aotc_instance_run(instance, &diag), &diag);
    int64_t start = aotc_nanoseconds();
    require(aotc_instance_run(instance, &diag), &diag);
    int64_t taken = aotc_nanoseconds() - start;
    if (mode == RECORDING)
        require(aotc_profiler_stop(profiler, &diag), &diag);
    return taken;
}

static int shortest_first(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: profiler_cost PLAN [THREADS]\n", stderr);
        return 2;
    }
    aotc_diag diag;
    aotc_plan *plan;
    aotc_instance *instance;
    aotc_profiler *profiler;
    aotc_instance_options options = {sizeof options};
    options.threads = argc == 3 ? (uint32_t)strtoul(argv[2], NULL, 10) : 1;
    require(aotc_plan_load(argv[1], &plan, &diag), &diag);
    require(aotc_instance_create(plan, &options, &instance, &diag), &diag);
    require(aotc_profiler_create(0, &profiler, &diag), &diag);
    set_buffers(plan, instance);
    int64_t times[MODES][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < MODES; turn++) {
            int mode = round % 2 ? turn : MODES - 1 - turn;
            times[mode][round] = time_run(instance, profiler, mode);
        }
    }
    static const char *const names[] = {"no profiler", "stopped", "recording"};
    for (int mode = 0; mode < MODES; mode++) {
        qsort(times[mode], ROUNDS, sizeof(int64_t), shortest_first);
        int64_t median = times[mode][ROUNDS / 2], plain = times[WITHOUT][ROUNDS / 2];
        printf("%-12s %10.3f us %+7.2f%%\n", names[mode], (double)median / 1e3,
               100 * (double)(median - plain) / (double)plain);
    }
    return 0;
}

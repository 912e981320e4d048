/* aotc bench */
#include <stdlib.h>

#include "base/clock.h"
#include "cli/bench_steps.h"
#include "cli/command.h"
#include "cli/loaded_plan.h"
#include "cli/report.h"

enum {
    DEFAULT_SECONDS = 2,
    FEWEST_RUNS = 3,
    MOST_RUNS = 1000000
};

typedef struct timings {
    double load_ms, first_run_ms;
    AOTC_LIST(double) runs_ms; /* ascending */
} timings;

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static aotc_status time_run(aotc_instance *instance, double *out_ms, aotc_diag *diag)
{
    double start = aotc_milliseconds();
    aotc_status status = aotc_instance_run(instance, diag);
    *out_ms = aotc_milliseconds() - start;
    return status;
}

static aotc_status measure(aotc_instance *instance, double budget_ms, aotc_arena *arena,
                           timings *times, aotc_diag *diag)
{
    AOTC_TRY(time_run(instance, &times->first_run_ms, diag));
    for (double warm = aotc_milliseconds() + budget_ms / 10 - times->first_run_ms;
         aotc_milliseconds() < warm;)
        AOTC_TRY(aotc_instance_run(instance, diag));
    double end = aotc_milliseconds() + budget_ms;
    while (times->runs_ms.count < (aotc_milliseconds() < end ? MOST_RUNS : FEWEST_RUNS)) {
        double ms = 0;
        AOTC_TRY(time_run(instance, &ms, diag));
        if (!aotc_list_push(arena, &times->runs_ms, ms))
            return aotc_out_of_memory(diag);
    }
    qsort(times->runs_ms.items, times->runs_ms.count, sizeof(double), compare_doubles);
    return AOTC_OK;
}

static double percentile(const timings *times, size_t percent)
{
    return times->runs_ms.items[((times->runs_ms.count - 1) * percent + 50) / 100];
}

static aotc_status report(const timings *times, bool as_json, aotc_diag *diag)
{
    if (as_json) {
        json_t *document =
            json_pack("{sf sf sf sf sI sf sf}", "median_ms", percentile(times, 50), "min_ms",
                      percentile(times, 0), "p10_ms", percentile(times, 10), "p90_ms",
                      percentile(times, 90), "runs", (json_int_t)times->runs_ms.count, "load_ms",
                      times->load_ms, "first_run_ms", times->first_run_ms);
        return aotc_print_json(stdout, document, diag);
    }
    printf("median     %10.4f ms over %zu runs\n", percentile(times, 50), times->runs_ms.count);
    printf("fastest    %10.4f ms\n", percentile(times, 0));
    printf("10%% to 90%% %10.4f to %.4f ms\n", percentile(times, 10), percentile(times, 90));
    printf("loading    %10.4f ms\n", times->load_ms);
    printf("first run  %10.4f ms\n", times->first_run_ms);
    return AOTC_OK;
}

static aotc_status bench(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                         aotc_diag *diag)
{
    double budget_ms = 1e3 * (arguments->seconds > 0 ? arguments->seconds : DEFAULT_SECONDS);
    double start = aotc_milliseconds();
    aotc_loaded_plan loaded;
    aotc_status status =
        aotc_loaded_plan_open(path, arguments, AOTC_MISSING_INPUTS_MADE_UP, arena, &loaded, diag);
    timings times = {.load_ms = aotc_milliseconds() - start};
    if (status == AOTC_OK)
        status = measure(loaded.instance, budget_ms, arena, &times, diag);
    if (status == AOTC_OK)
        status = report(&times, arguments->given & AOTC_FLAG_JSON, diag);
    if (status == AOTC_OK && (arguments->given & AOTC_FLAG_STEPS)) {
        putchar('\n');
        status = aotc_bench_steps(loaded.plan, loaded.instance, times.runs_ms.count, stdout, diag);
    }
    return aotc_loaded_plan_close(&loaded, status, diag);
}

const aotc_command aotc_bench_command = {
    .name = "bench",
    .operand = "PLAN",
    .usage = "[flags]",
    .summary = "time a plan",
    .details = "Warms a plan up, runs it again and again, and prints how long a run takes. An\n"
               "input without --input gets made-up values.",
    .flags = AOTC_FLAG_INPUT | AOTC_INSTANCE_FLAGS | AOTC_FLAG_SECONDS | AOTC_FLAG_STEPS |
             AOTC_FLAG_JSON,
    .run = bench,
};

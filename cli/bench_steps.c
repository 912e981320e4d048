#include "cli/bench_steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/inspect_plan_parts.h"
#include "cli/report.h"
#include "runtime/observer.h"

enum {
    MOST_RUNS = 1000, /* bounds the samples that are kept */
    LAYERS_IN_A_ROW = 2
};

typedef struct stopwatch {
    double *samples; /* milliseconds, by step and then by run */
    size_t runs, run;
    double last;
} stopwatch;

/* A step, or all the steps that have one label. */
typedef struct time_row {
    const char *label;
    uint32_t step, count;
    double milliseconds, flops;
} time_row;

static aotc_status note_time(void *context, uint32_t step, void *const *operands)
{
    (void)operands;
    stopwatch *watch = context;
    double now = aotc_milliseconds();
    watch->samples[step * watch->runs + watch->run] = now - watch->last;
    watch->last = now;
    return AOTC_OK;
}

static aotc_status take_samples(aotc_instance *instance, stopwatch *watch, aotc_diag *diag)
{
    /* The first run only warms up: the second overwrites its samples. */
    for (size_t run = 0; run <= watch->runs; run++) {
        watch->run = run > 0 ? run - 1 : 0;
        watch->last = aotc_milliseconds();
        AOTC_TRY(aotc_instance_run_observed(instance, note_time, watch, diag));
    }
    return AOTC_OK;
}

static int compare_samples(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const time_row *)left)->label, ((const time_row *)right)->label);
}

static int slowest_first(const void *left, const void *right)
{
    return compare_samples(&((const time_row *)right)->milliseconds,
                           &((const time_row *)left)->milliseconds);
}

static size_t list_steps(const aotc_plan *plan, const stopwatch *watch, time_row *rows)
{
    size_t count = 0;
    for (uint32_t i = 0; i < plan->program->steps.count;
         i += 1 + aotc_step_nested_count(&plan->steps[i])) {
        double *samples = watch->samples + i * watch->runs;
        qsort(samples, watch->runs, sizeof *samples, compare_samples);
        rows[count++] = (time_row){aotc_plan_string(plan, plan->steps[i].label), i, 1,
                                   samples[watch->runs / 2], (double)plan->steps[i].flops};
    }
    return count;
}

static void add_row(time_row *sum, const time_row *row)
{
    sum->count += row->count;
    sum->milliseconds += row->milliseconds;
    sum->flops += row->flops;
}

static size_t sum_by_label(time_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, compare_labels);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && compare_labels(&rows[kept - 1], &rows[i]) == 0)
            add_row(&rows[kept - 1], &rows[i]);
        else
            rows[kept++] = rows[i];
    }
    qsort(rows, kept, sizeof *rows, slowest_first);
    return kept;
}

static void print_figures(FILE *out, uint32_t number, const time_row *row, const time_row *total)
{
    bool timed = row->milliseconds > 0;
    fprintf(out, "%6" PRIu32 " %10.4f %6.1f%% %8.1f  ", number, row->milliseconds,
            timed ? 100 * row->milliseconds / total->milliseconds : 0,
            timed ? row->flops / row->milliseconds / 1e6 : 0);
}

static void print_tables(const aotc_plan *plan, time_row *rows, size_t count, FILE *out)
{
    time_row total = {.label = "all"};
    int width = aotc_widen_column(0, "work");
    for (size_t i = 0; i < count; i++) {
        add_row(&total, &rows[i]);
        width = aotc_widen_column(width, rows[i].label);
    }
    fprintf(out, "  step         ms   share  GFLOP/s  kind       tasks  %-*s  layers\n", width,
            "work");
    for (size_t i = 0; i < count; i++) {
        const aotc_plan_step *step = &plan->steps[rows[i].step];
        print_figures(out, rows[i].step, &rows[i], &total);
        fprintf(out, "%-7s %8" PRIu64 "  ", aotc_step_kind_name(step->kind), step->count);
        aotc_print_text(out, rows[i].label, width + 2);
        aotc_write_layers(out, plan, step, LAYERS_IN_A_ROW, aotc_write_plain);
        fputc('\n', out);
    }
    fputs("\n steps         ms   share  GFLOP/s  work\n", out);
    count = sum_by_label(rows, count);
    rows[count++] = total;
    for (size_t i = 0; i < count; i++) {
        print_figures(out, rows[i].count, &rows[i], &total);
        aotc_write_plain(out, rows[i].label);
        fputc('\n', out);
    }
}

aotc_status aotc_bench_steps(const aotc_plan *plan, aotc_instance *instance, size_t runs, FILE *out,
                             aotc_diag *diag)
{
    if (plan->cuda)
        return aotc_fail(
            diag, AOTC_ERR_UNSUPPORTED,
            "--steps times only plans for the CPU; use NVIDIA's profiler for this one");
    size_t row_count = (size_t)plan->program->steps.count + 1;
    stopwatch watch = {.runs = runs < 1 ? 1 : runs < MOST_RUNS ? runs : MOST_RUNS};
    watch.samples = calloc(row_count * watch.runs, sizeof *watch.samples);
    time_row *rows = calloc(row_count, sizeof *rows);
    aotc_status status =
        watch.samples && rows ? take_samples(instance, &watch, diag) : aotc_out_of_memory(diag);
    if (status == AOTC_OK)
        print_tables(plan, rows, list_steps(plan, &watch, rows), out);
    free(rows);
    free(watch.samples);
    return status;
}

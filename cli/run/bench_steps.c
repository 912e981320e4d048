#include "cli/run/bench_steps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/inspect/plan_parts.h"
#include "cli/report.h"
#include "runtime/profiler/profiler.h"

enum {
    NOMINAL_THREADS = 16
};

/* A step, or all the steps that have one label. The figures are for one run. */
typedef struct time_row {
    const char *label;
    const aotc_subject *step;
    uint32_t count;
    double milliseconds, flops;
    double
        spread_milliseconds; /* on NOMINAL_THREADS, if tasks were equal and nothing else counted */
} time_row;

/* By subject, and then by duration. */
static int compare_events(const void *left, const void *right)
{
    const aotc_event *a = left, *b = right;
    if (a->subject != b->subject)
        return a->subject < b->subject ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static int compare_steps(const void *left, const void *right)
{
    uint32_t a = ((const time_row *)left)->step->number,
             b = ((const time_row *)right)->step->number;
    return (a > b) - (a < b);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const time_row *)left)->label, ((const time_row *)right)->label);
}

static int slowest_first(const void *left, const void *right)
{
    double a = ((const time_row *)left)->milliseconds, b = ((const time_row *)right)->milliseconds;
    return (a < b) - (a > b);
}

/* Leaves only the steps' own events, in the order of their subjects. */
static void sort_samples(aotc_recording *recording)
{
    size_t kept = 0;
    for (size_t i = 0; i < recording->event_count; i++) {
        if (recording->events[i].kind == AOTC_EVENT_STEP)
            recording->events[kept++] = recording->events[i];
    }
    recording->event_count = kept;
    qsort(recording->events, kept, sizeof *recording->events, compare_events);
}

/* Of a step's work, what the thread with the most tasks does. */
static double busiest_share(const aotc_subject *step)
{
    bool is_spread = step->step_kind == AOTC_STEP_KERNEL || step->step_kind == AOTC_STEP_LIBRARY;
    uint64_t tasks = is_spread && step->tasks > 0 ? step->tasks : 1;
    uint64_t most = (tasks + NOMINAL_THREADS - 1) / NOMINAL_THREADS;
    return (double)most / (double)tasks;
}

static size_t list_steps(aotc_recording *recording, size_t runs, time_row *rows)
{
    sort_samples(recording);
    const aotc_event *next = recording->events, *end = next + recording->event_count;
    size_t count = 0;
    for (const aotc_subject *step = NULL; (step = aotc_next_subject(recording, step));) {
        if (step->kind != AOTC_SUBJECT_STEP || step->tally.count == 0)
            continue;
        const aotc_event *first = next;
        while (next != end && aotc_subject_at(recording, next->subject) == step)
            next++;
        /* The mean stands in where every sample was dropped. */
        int64_t typical =
            next != first ? first[(next - first) / 2].value : step->tally.total / step->tally.count;
        double repeats = (double)step->tally.count / (double)runs;
        double milliseconds = repeats * (double)typical / 1e6;
        rows[count++] = (time_row){.label = aotc_text_of(step, AOTC_TEXT_LABEL),
                                   .step = step,
                                   .count = 1,
                                   .milliseconds = milliseconds,
                                   .spread_milliseconds = milliseconds * busiest_share(step),
                                   .flops = repeats * (double)step->flops};
    }
    qsort(rows, count, sizeof *rows, compare_steps);
    return count;
}

static void add_row(time_row *sum, const time_row *row)
{
    sum->count += row->count;
    sum->milliseconds += row->milliseconds;
    sum->spread_milliseconds += row->spread_milliseconds;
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

static void print_speed_up(FILE *out, const time_row *row)
{
    fprintf(out, "%5.1f  ",
            row->milliseconds > 0 ? row->milliseconds / row->spread_milliseconds : 1);
}

static void print_tables(time_row *rows, size_t count, FILE *out)
{
    time_row total = {.label = "all"};
    int width = aotc_widen_column(0, "work");
    for (size_t i = 0; i < count; i++) {
        add_row(&total, &rows[i]);
        width = aotc_widen_column(width, rows[i].label);
    }
    fprintf(out, "  step         ms   share  GFLOP/s  kind       tasks  on 16  %-*s  layers\n",
            width, "work");
    for (size_t i = 0; i < count; i++) {
        const aotc_subject *step = rows[i].step;
        print_figures(out, step->number, &rows[i], &total);
        fprintf(out, "%-7s %8" PRIu64 "  ", aotc_step_kind_name(step->step_kind), step->tasks);
        print_speed_up(out, &rows[i]);
        aotc_print_text(out, rows[i].label, width + 2);
        aotc_write_row_name(out, aotc_text_of(step, AOTC_TEXT_NAME));
        fputc('\n', out);
    }
    fputs("\n steps         ms   share  GFLOP/s  on 16  work\n", out);
    count = sum_by_label(rows, count);
    rows[count++] = total;
    for (size_t i = 0; i < count; i++) {
        print_figures(out, rows[i].count, &rows[i], &total);
        print_speed_up(out, &rows[i]);
        aotc_write_plain(out, rows[i].label);
        fputc('\n', out);
    }
}

/* Either prints the tables, or fills `out_ms`. */
static aotc_status take_steps(aotc_profiler *profiler, size_t runs, FILE *out, double *out_ms,
                              aotc_diag *diag)
{
    aotc_recording recording;
    AOTC_TRY(aotc_profiler_snapshot(profiler, &recording, diag));
    time_row *rows = calloc(recording.subject_count + 1, sizeof *rows);
    aotc_status status = rows ? AOTC_OK : aotc_out_of_memory(diag);
    size_t count = rows ? list_steps(&recording, runs, rows) : 0;
    if (rows && out)
        print_tables(rows, count, out);
    for (size_t i = 0; out_ms && i < count; i++)
        out_ms[rows[i].step->number] += rows[i].milliseconds;
    free(rows);
    free(recording.events);
    return status;
}

aotc_status aotc_bench_steps(aotc_profiler *profiler, size_t runs, FILE *out, aotc_diag *diag)
{
    return take_steps(profiler, runs, out, NULL, diag);
}

aotc_status aotc_add_step_times(aotc_profiler *profiler, size_t runs, double *ms_by_step,
                                aotc_diag *diag)
{
    return take_steps(profiler, runs, NULL, ms_by_step, diag);
}

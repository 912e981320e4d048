/* aotc bench */
#include "base/clock.h"
#include "cli/command.h"
#include "cli/inspect/plan_parts.h"
#include "cli/report.h"
#include "cli/run/bench_steps.h"
#include "cli/run/clients.h"
#include "cli/run/profile.h"
#include "runtime/host/processors.h"
#include "runtime/instance.h"
#include "runtime/profiler/profiler.h"

enum {
    DEFAULT_SECONDS = 2,
    MOST_TRACED_RUNS = 100, /* which keeps a trace small enough to open */
    MOST_SAMPLED_RUNS = 1000
};

typedef struct figures {
    aotc_timings times;
    double load_ms;
    uint32_t clients, threads; /* the threads are each client's */
    uint64_t plan_bytes, arena_bytes;
} figures;

static double percentile(const figures *f, size_t percent)
{
    return f->times.runs_ms.items[((f->times.runs_ms.count - 1) * percent + 50) / 100];
}

/* `profiler` may be NULL. */
static aotc_status report_json(const figures *f, aotc_profiler *profiler, FILE *out,
                               aotc_diag *diag)
{
    char *tables = NULL;
    if (profiler)
        AOTC_TRY(aotc_profiler_report(profiler, AOTC_REPORT_JSON, &tables, diag));
    json_t *peak =
        f->times.peak_bytes ? json_integer((json_int_t)f->times.peak_bytes) : json_null();
    json_t *document = json_pack(
        "{sf sf sf sf sf sI sf sI sI sf sf so sI sI}", "median_ms", percentile(f, 50), "min_ms",
        percentile(f, 0), "p10_ms", percentile(f, 10), "p90_ms", percentile(f, 90), "p99_ms",
        percentile(f, 99), "runs", (json_int_t)f->times.runs_ms.count, "runs_per_second",
        f->times.runs_per_second, "clients", (json_int_t)f->clients, "threads",
        (json_int_t)f->threads, "load_ms", f->load_ms, "first_run_ms", f->times.first_run_ms,
        "peak_bytes", peak, "plan_bytes", (json_int_t)f->plan_bytes, "arena_bytes",
        (json_int_t)f->arena_bytes);
    if (tables && json_object_set_new(document, "profile", json_loads(tables, 0, NULL)) != 0) {
        json_decref(document);
        document = NULL;
    }
    aotc_profiler_free_report(tables);
    return aotc_print_json(out, document, diag);
}

static void report_times(const figures *f, FILE *out)
{
    fprintf(out, "median     %10.4f ms over %zu runs\n", percentile(f, 50), f->times.runs_ms.count);
    fprintf(out, "fastest    %10.4f ms\n", percentile(f, 0));
    fprintf(out, "10%% to 90%% %10.4f to %.4f ms\n", percentile(f, 10), percentile(f, 90));
    fprintf(out, "p99        %10.4f ms\n", percentile(f, 99));
    fprintf(out, "throughput %10.1f runs a second, from %u client%s of %u thread%s\n",
            f->times.runs_per_second, (unsigned)f->clients, f->clients == 1 ? "" : "s",
            (unsigned)f->threads, f->threads == 1 ? "" : "s");
    fprintf(out, "loading    %10.4f ms\n", f->load_ms);
    fprintf(out, "first run  %10.4f ms\n", f->times.first_run_ms);
    fputs("memory     ", out);
    if (f->times.peak_bytes > 0) {
        aotc_write_bytes(out, f->times.peak_bytes);
        fputs(" at the peak; ", out);
    }
    fputs("the plan has ", out);
    aotc_write_bytes(out, f->plan_bytes);
    fputs(", and each client's arena ", out);
    aotc_write_bytes(out, f->arena_bytes);
    fputc('\n', out);
}

/* Profiled runs come after the timed ones, whose figures they would otherwise change. */
static aotc_status profile_and_report(aotc_instance *instance, const figures *f,
                                      const aotc_arguments *arguments, aotc_profiler **out_profiler,
                                      aotc_diag *diag)
{
    bool by_step = arguments->steps;
    size_t most = arguments->profile ? MOST_TRACED_RUNS : MOST_SAMPLED_RUNS;
    size_t runs = f->times.runs_ms.count < most ? f->times.runs_ms.count : most;
    if (arguments->profile || by_step)
        AOTC_TRY(aotc_profile_runs(instance, runs, out_profiler, diag));
    if (arguments->profile)
        AOTC_TRY(aotc_profiler_dump(*out_profiler, arguments->profile, diag));
    FILE *out = aotc_profile_console(arguments);
    if (arguments->json)
        return report_json(f, *out_profiler, out, diag);
    report_times(f, out);
    if (by_step) {
        fputc('\n', out);
        AOTC_TRY(aotc_bench_steps(*out_profiler, runs, out, diag));
    }
    if (!arguments->profile)
        return AOTC_OK;
    fputc('\n', out);
    return aotc_profiler_write(*out_profiler, AOTC_REPORT_TABLES, out, diag);
}

/* Clients share the processors, unless --threads says what each has. */
static aotc_arguments with_clients(const aotc_arguments *given)
{
    aotc_arguments arguments = *given;
    arguments.clients = given->clients > 0 ? given->clients : 1;
    if (arguments.clients > 1 && given->instance.threads == 0) {
        uint32_t share = aotc_processor_count() / arguments.clients;
        arguments.instance.threads = share > 0 ? share : 1;
    }
    return arguments;
}

static aotc_status bench(const char *path, const aotc_arguments *given, aotc_arena *arena,
                         aotc_diag *diag)
{
    aotc_arguments arguments = with_clients(given);
    AOTC_TRY(aotc_profile_check_path(path, &arguments, diag));
    double budget_ms = 1e3 * (arguments.seconds > 0 ? arguments.seconds : DEFAULT_SECONDS);
    double start = aotc_milliseconds();
    aotc_loaded_plan loaded;
    aotc_status status =
        aotc_loaded_plan_open(path, &arguments, AOTC_MISSING_INPUTS_MADE_UP, arena, &loaded, diag);
    figures f = {.load_ms = aotc_milliseconds() - start, .clients = arguments.clients};
    if (status == AOTC_OK)
        status = aotc_time_clients(&loaded, &arguments, budget_ms, arena, &f.times, diag);
    aotc_profiler *profiler = NULL;
    if (status == AOTC_OK) {
        f.threads = loaded.instance->threads > 0 ? loaded.instance->threads : 1;
        f.plan_bytes = loaded.plan->size;
        f.arena_bytes = loaded.instance->program->record->arena_bytes;
        status = profile_and_report(loaded.instance, &f, &arguments, &profiler, diag);
    }
    aotc_profiler_release(profiler);
    return aotc_loaded_plan_close(&loaded, status, diag);
}

const aotc_command aotc_bench_command = {
    .name = "bench",
    .operand = "PLAN",
    .usage = "[flags]",
    .summary = "time a plan",
    .details = "Warms a plan up, runs it again and again, and prints how long a run takes, the\n"
               "throughput and the memory. An input without --input gets made-up values, at the\n"
               "size of its --shape if it has one. Every run starts from the same state.",
    .flags = "--input --shape --clients --profile --seconds --steps --json " AOTC_INSTANCE_FLAGS,
    .run = bench,
};

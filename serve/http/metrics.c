#include "serve/http/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <microhttpd.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/utf8.h"
#include "serve/formats/ports.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

static const double latency_bounds[AOTC_LATENCY_BUCKETS] = {
    0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
    0.1,     0.25,   0.5,   1,      2.5,   5,    10,    INFINITY,
};

static const struct {
    const char *name, *help;
    size_t member;
    double unit;
} model_counters[] = {
    {"aotc_runs_total", "Runs that succeeded. A batch is one.", offsetof(aotc_served_model, runs),
     1},
    {"aotc_run_seconds_total", "The time that those took.",
     offsetof(aotc_served_model, run_nanoseconds), 1e-9},
    {"aotc_batched_requests_total", "Requests that shared a run.",
     offsetof(aotc_served_model, batched_requests), 1},
    {"aotc_reloads_total", "Plans that replaced the one before.",
     offsetof(aotc_served_model, reloads), 1},
    {"aotc_failed_reloads_total", "Plans that were turned down.",
     offsetof(aotc_served_model, failed_reloads), 1},
};

void aotc_count_request(aotc_request_counts *counts, unsigned code, double seconds)
{
    counts->by_code[code]++;
    if (code != MHD_HTTP_OK)
        return;
    size_t bucket = 0;
    while (seconds > latency_bounds[bucket])
        bucket++;
    counts->by_latency[bucket]++;
    counts->seconds += seconds;
}

static void introduce(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_label(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=\"", name);
    for (size_t left = strlen(value), length = 0; left > 0; left -= length, value += length) {
        uint32_t code = 0;
        length = aotc_utf8_read((const unsigned char *)value, left, &code);
        if (length == 0)
            fputs(REPLACEMENT_CHARACTER, out);
        else if (code == '\n' || code == '"' || code == '\\')
            fprintf(out, "\\%c", code == '\n' ? 'n' : *value);
        else
            fwrite(value, 1, length, out);
        length += length == 0;
    }
    fputc('"', out);
}

/* The caller may add labels, and closes the brace. */
static void open_sample(FILE *out, const char *name, const aotc_served_model *model)
{
    fprintf(out, "%s{", name);
    write_label(out, "model", model->name);
}

static void close_sample(FILE *out, double value)
{
    fprintf(out, "} %s\n", aotc_format_double(value).text);
}

static void write_requests(FILE *out, const aotc_service *service)
{
    const char *name = "aotc_requests_total";
    introduce(out, name, "counter", "Inference requests that were answered, by HTTP status.");
    for (size_t i = 0; i < service->models.count; i++) {
        for (unsigned code = 0; code < AOTC_HTTP_CODE_END; code++) {
            uint64_t count = service->counts[i].by_code[code];
            if (count == 0 && code != MHD_HTTP_OK)
                continue;
            open_sample(out, name, &service->models.items[i]);
            fprintf(out, ",code=\"%u\"", code);
            close_sample(out, (double)count);
        }
    }
}

static void write_latencies(FILE *out, const aotc_service *service)
{
    introduce(out, "aotc_request_seconds", "histogram",
              "From the headers of a request that succeeded until its answer was ready.");
    for (size_t i = 0; i < service->models.count; i++) {
        const aotc_served_model *model = &service->models.items[i];
        uint64_t count = 0;
        for (size_t bucket = 0; bucket < AOTC_LATENCY_BUCKETS; bucket++) {
            double bound = latency_bounds[bucket];
            count += service->counts[i].by_latency[bucket];
            open_sample(out, "aotc_request_seconds_bucket", model);
            fprintf(out, ",le=\"%s\"", isinf(bound) ? "+Inf" : aotc_format_double(bound).text);
            close_sample(out, (double)count);
        }
        open_sample(out, "aotc_request_seconds_sum", model);
        close_sample(out, service->counts[i].seconds);
        open_sample(out, "aotc_request_seconds_count", model);
        close_sample(out, (double)count);
    }
}

static void write_models(FILE *out, aotc_served_models *models)
{
    introduce(out, "aotc_model_info", "gauge", "The version that is being served.");
    for (size_t i = 0; i < models->count; i++) {
        aotc_revision *revision = aotc_served_model_hold(&models->items[i]);
        open_sample(out, "aotc_model_info", &models->items[i]);
        write_label(out, ",version", aotc_served_version(revision->plan));
        close_sample(out, 1);
        aotc_revision_release(revision);
    }
    for (size_t c = 0; c < AOTC_COUNT(model_counters); c++) {
        introduce(out, model_counters[c].name, "counter", model_counters[c].help);
        for (size_t i = 0; i < models->count; i++) {
            atomic_ullong *count = (void *)((char *)&models->items[i] + model_counters[c].member);
            open_sample(out, model_counters[c].name, &models->items[i]);
            close_sample(out, (double)*count * model_counters[c].unit);
        }
    }
}

static void write_single(FILE *out, const char *name, const char *type, double value,
                         const char *help)
{
    introduce(out, name, type, help);
    fprintf(out, "%s %s\n", name, aotc_format_double(value).text);
}

static void write_process(FILE *out)
{
    write_single(out, "process_cpu_seconds_total", "counter",
                 (double)aotc_clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID) / 1e9,
                 "Processor time, in the program and in the system.");
    aotc_arena arena = {0};
    aotc_bytes file;
    if (aotc_read_file("/proc/self/statm", &arena, &file, NULL) == AOTC_OK) {
        const char *second_field = strchrnul(file.data, ' ');
        double pages = 0;
        if (aotc_parse_double(&second_field, &pages))
            write_single(out, "process_resident_memory_bytes", "gauge",
                         pages * (double)sysconf(_SC_PAGESIZE), "Memory in use.");
    }
    aotc_arena_release(&arena);
}

void aotc_write_metrics(FILE *out, aotc_service *service)
{
    write_requests(out, service);
    write_latencies(out, service);
    write_models(out, &service->models);
    write_single(out, "aotc_queue_length", "gauge", (double)aotc_queue_length(service->queue),
                 "Requests that wait for a run.");
    write_single(out, "aotc_connections", "gauge", (double)service->clients.count,
                 "Open connections.");
    write_single(out, "aotc_held_bytes", "gauge", (double)service->held_bytes,
                 "The bodies and answers of the requests in progress.");
    write_single(out, "aotc_timeouts_total", "counter", (double)service->clients.timeouts,
                 "Clients that were too slow to send a request or to take its answer.");
    write_process(out);
}

#include "cli/serve/arguments.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/concurrency.h"
#include "base/number.h"

#define ALL_FLAGS "serve"
#define PORT_VARIABLE "SAGEMAKER_BIND_TO_PORT"
#define MOST_BYTES ((int64_t)1 << 40)

enum {
    MOST_WORKERS = 1024,
    MOST_COUNT = 1000000,
    BITS_PER_UNIT = 10
};

static aotc_status take_from_zero(aotc_flag_value value)
{
    int64_t number = 0;
    if (!aotc_parse_int(&value.text, &number) || *value.text || number < 0 || number > UINT16_MAX)
        return aotc_flag_refuse(value, "expected a whole number from 0 to %d", UINT16_MAX);
    *(uint32_t *)value.field = (uint32_t)number;
    return AOTC_OK;
}

static aotc_status take_threads(aotc_flag_value value)
{
    return aotc_flag_take_count(value, AOTC_MAX_THREADS);
}

static aotc_status take_workers(aotc_flag_value value)
{
    return aotc_flag_take_count(value, MOST_WORKERS);
}

static aotc_status take_count(aotc_flag_value value)
{
    return aotc_flag_take_count(value, MOST_COUNT);
}

static aotc_status take_pixels(aotc_flag_value value)
{
    return aotc_flag_take_count(value, INT32_MAX);
}

static aotc_status take_size(aotc_flag_value value)
{
    static const char units[] = "KMG";
    int64_t size = 0;
    bool is_number = aotc_parse_int(&value.text, &size);
    const char *unit = *value.text ? strchr(units, *value.text) : NULL;
    int shift = unit ? (int)(unit - units + 1) * BITS_PER_UNIT : 0;
    if (!is_number || value.text[unit != NULL] || size < 1 || size > MOST_BYTES >> shift)
        return aotc_flag_refuse(value, "expected a size such as 5000, 64K, 8M or 1G, up to 1024G");
    *(uint64_t *)value.field = (uint64_t)size << shift;
    return AOTC_OK;
}

static aotc_status take_plugin(aotc_flag_value value)
{
    aotc_serve_arguments *arguments = value.field;
    return aotc_flag_push(value, &arguments->plugins, value.text);
}

#define FIELD(member) .group = ALL_FLAGS, .field = offsetof(aotc_serve_arguments, member)

static const aotc_flag rows[] = {
    {"--port", "N", "the port, or 0 for any (default: 8080)", FIELD(options.port),
     .take = take_from_zero},
    {"--host", "ADDRESS", "where to listen (default: 127.0.0.1)", FIELD(options.host)},
    {"--workers", "N", "requests at once (default: one a processor)", FIELD(options.workers),
     .take = take_workers},
    {"--threads", "N", "threads of a run (default: as the load allows)",
     FIELD(options.instance.threads), .take = take_threads},
    {"--max-batch", "N", "rows of a batch (default: as the plan allows)", FIELD(options.most_batch),
     .take = take_count},
    {"--queue", "N", "requests that may wait (default: 256)", FIELD(options.limits.queue),
     .take = take_count},
    {"--max-connections", "N", "open connections (default: 1000)",
     FIELD(options.limits.connections), .take = take_count},
    {"--timeout", "S", "seconds to send a request (default: 30)", FIELD(options.limits.seconds),
     .take = aotc_flag_take_seconds},
    {"--max-body", "BYTES", "a request's size (default: 64M)", FIELD(options.limits.body_bytes),
     .take = take_size},
    {"--max-pixels", "N", "an image's size (default: 64000000)", FIELD(options.limits.pixels),
     .take = take_pixels},
    {"--max-output", "BYTES", "the size of a run's outputs (default: 256M)",
     FIELD(options.limits.output_bytes), .take = take_size},
    {"--arena-limit", "BYTES", "a run's working memory (default: 1G or more)",
     FIELD(options.instance.arena_limit), .take = take_size},
    {"--device", "N", "the GPU for CUDA plans (default: 0)", FIELD(options.instance.device),
     .take = take_from_zero},
    {"--plugin", "FILE", "a library of custom operators", .group = ALL_FLAGS, .take = take_plugin,
     .repeats = true},
    {"--help", NULL, "print this help", FIELD(help)},
    {"-h", NULL, NULL, FIELD(help)},
    {"--version", NULL, NULL, FIELD(version)},
};

static aotc_status take_port_variable(aotc_serve_options *options, aotc_diag *diag)
{
    aotc_flag_value value = {.text = getenv(PORT_VARIABLE), .field = &options->port, .diag = diag};
    aotc_status status = value.text && *value.text ? take_from_zero(value) : AOTC_OK;
    return status == AOTC_OK ? status : aotc_annotate(diag, status, PORT_VARIABLE);
}

aotc_status aotc_serve_arguments_read(const char *const *words, aotc_arena *arena,
                                      aotc_serve_arguments *out_arguments, aotc_diag *diag)
{
    *out_arguments = (aotc_serve_arguments){.options = aotc_serve_defaults()};
    aotc_serve_options *options = &out_arguments->options;
    AOTC_TRY(take_port_variable(options, diag));
    aotc_flag_table table = {.rows = rows, .count = AOTC_COUNT(rows), .fields = out_arguments};
    aotc_flag_reader reader = {
        .tables = &table, .table_count = 1, .accepted = ALL_FLAGS, .arena = arena};
    aotc_flag_line line;
    AOTC_TRY(aotc_read_flags(&reader, words, &line, diag));
    options->paths = line.operands.items;
    options->path_count = line.operands.count;
    /* SageMaker starts a container with this word after its entry point. */
    const char *last = options->path_count > 0 ? options->paths[options->path_count - 1] : "";
    if (strcmp(last, "serve") == 0 && (options->path_count > 1 || access(last, F_OK) != 0))
        options->path_count--;
    if (options->path_count == 0 && !out_arguments->version)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "PLAN is missing");
    return AOTC_OK;
}

void aotc_serve_print_help(FILE *out)
{
    fputs(AOTC_SERVE_USAGE
          "\n"
          "Answers HTTP requests with each plan, or each *.plan in a folder, under its\n"
          "file's name. It speaks the Open Inference Protocol of KServe and Triton (/v2),\n"
          "SageMaker's /ping and /invocations, and Model Server's /predictions/NAME:\n"
          "\n"
          "    curl -T cat.jpg localhost:8080/predictions/resnet\n"
          "\n"
          "A plan is reloaded when its file changes. On SIGTERM, the requests in progress\n"
          "are answered first. /metrics is for Prometheus.\n"
          "\n"
          "flags:\n",
          out);
    for (size_t i = 0; i < AOTC_COUNT(rows); i++) {
        if (rows[i].help)
            aotc_flag_explain(&rows[i], out);
    }
}

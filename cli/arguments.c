#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/concurrency.h"
#include "base/words.h"
#include "compiler/input_flags.h"

enum {
    MAX_CLIENTS = 1024,
    MAX_TOP = 100000
};

/* At most one of this group may be given. */
#define REPORT_FLAGS "report"
#define HELP_FLAGS "--help -h"

static aotc_status take_dump_ir(aotc_flag_value value)
{
    aotc_compile_options *compile = value.field;
    compile->dump_after = value.text;
    compile->dump = stdout;
    bool known = strcmp(value.text, "all") == 0 || strcmp(value.text, "import") == 0;
    for (size_t i = 0; !known && aotc_pass_name(i); i++)
        known = strcmp(value.text, aotc_pass_name(i)) == 0;
    if (known)
        return AOTC_OK;
    aotc_diag_set(value.diag, "there is no such pass; choose from all, import");
    for (size_t i = 0; aotc_pass_name(i); i++)
        aotc_diag_append(value.diag, ", %s", aotc_pass_name(i));
    return AOTC_ERR_ARGUMENT;
}

static aotc_status take_threads(aotc_flag_value value)
{
    return aotc_flag_take_count(value, AOTC_MAX_THREADS);
}

static aotc_status take_engine(aotc_flag_value value)
{
    uint32_t *engine = value.field;
    if (strcmp(value.text, "serial") == 0)
        *engine = AOTC_ENGINE_SERIAL;
    else if (strcmp(value.text, "streams") == 0)
        *engine = AOTC_ENGINE_STREAMS;
    else
        return aotc_flag_refuse(value, "expected serial or streams");
    return AOTC_OK;
}

static aotc_status take_no_graph(aotc_flag_value value)
{
    *(uint32_t *)value.field |= AOTC_INSTANCE_NO_GRAPH;
    return AOTC_OK;
}

static bool parse_unsigned(const char *text, uint64_t *out_number)
{
    char *end;
    errno = 0;
    *out_number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

static aotc_status take_arena_limit(aotc_flag_value value)
{
    uint64_t *limit = value.field;
    if (!parse_unsigned(value.text, limit) || *limit == 0)
        return aotc_flag_refuse(value, "expected a number of bytes, over 0");
    return AOTC_OK;
}

static aotc_status take_seed(aotc_flag_value value)
{
    aotc_seeding seeding = {.has_seed = true};
    if (!parse_unsigned(value.text, &seeding.seed))
        return aotc_flag_refuse(value, "expected a whole number from 0 to 2^64 - 1");
    *(aotc_seeding *)value.field = seeding;
    return AOTC_OK;
}

static aotc_status take_program(aotc_flag_value value)
{
    return aotc_flag_take_count(value, AOTC_PLAN_MAX_PROGRAMS);
}

static aotc_status take_clients(aotc_flag_value value)
{
    return aotc_flag_take_count(value, MAX_CLIENTS);
}

static aotc_status take_top(aotc_flag_value value)
{
    return aotc_flag_take_count(value, MAX_TOP);
}

/* An .npz file names its own arrays. Its path may have an equals sign. */
static aotc_status take_input(aotc_flag_value value)
{
    aotc_named_files *inputs = value.field;
    if (aotc_ends_with(value.text, ".npz") &&
        (!strchr(value.text, '=') || access(value.text, F_OK) == 0))
        return aotc_flag_push(value, inputs, (aotc_named_file){.path = value.text});
    return aotc_take_named_file(value);
}

#define FIELD(member) .field = offsetof(aotc_arguments, member)

/* The help lists these, then the compiler's, then the others. */
static const aotc_flag file_rows[] = {
    {"-o", "FILE", "where to write the result", FIELD(options.destination)},
    {"--input", "[NAME=]FILE", "a .npy, JPEG or PNG file, or an .npz of all", FIELD(options.inputs),
     .take = take_input, .repeats = true},
    {"--expect", "FILE.npz", "the outputs that a plan should give", FIELD(expected)},
};

static const aotc_flag other_rows[] = {
    {"--dump-ir", "PASS", "print the IR after a pass, 'import' or 'all'", FIELD(options.compile),
     .take = take_dump_ir},
    {"--threads", "N", "threads to use (default: one for each processor)", FIELD(instance.threads),
     .take = take_threads},
    {"--engine", "serial|streams", "one step at a time, or streams side by side",
     FIELD(instance.engine), .take = take_engine},
    {"--no-graph", NULL, "run a CUDA plan without a CUDA graph", FIELD(instance.flags),
     .take = take_no_graph},
    {"--arena-limit", "BYTES", "refuse sizes that need a larger arena", FIELD(instance.arena_limit),
     .take = take_arena_limit},
    {"--seed", "N", "repeatable draws, for a model that samples", FIELD(seeding),
     .take = take_seed},
    {"--profile", "FILE", "write a Chrome trace, and print times by layer", FIELD(profile)},
    {"--name", "PREFIX", "what the model's C names start with", FIELD(name)},
    {"--map-weights", NULL, "load the weights from the plan, not link them", FIELD(map_weights)},
    {"--seconds", "S", "how long to measure (default: 2)", FIELD(seconds),
     .take = aotc_flag_take_seconds},
    {"--clients", "N", "how many run the plan at once (default: 1)", FIELD(clients),
     .take = take_clients},
    {"--top", "N", "how many scores to print (default: 5)", FIELD(top), .take = take_top},
    {"--json", NULL, "print JSON", FIELD(json), .group = REPORT_FLAGS},
    {"--format", "mxnet|onnx", "whose operators to list (default: mxnet)", FIELD(format)},
    {"--markdown", NULL, "print a Markdown page, with attributes", FIELD(markdown),
     .group = REPORT_FLAGS},
    {"--html", "FILE", "write a page that draws a plan", FIELD(options.destination),
     .group = REPORT_FLAGS},
    {"--no-timing", NULL, "do not run the plan for the page's times", FIELD(no_timing)},
    {"--program", "N", "which of a plan's programs to show (default: 1)", FIELD(program),
     .take = take_program},
    {"--dot", NULL, "print a plan's steps as a Graphviz graph", FIELD(dot), .group = REPORT_FLAGS},
    {"--steps", NULL, "also print the time of each step", FIELD(steps), .group = REPORT_FLAGS},
    {"--help", NULL, "print this help", FIELD(help)},
    {"-h", FIELD(help)},
};

typedef struct all_tables {
    aotc_flag_table items[3];
} all_tables;

static all_tables tables_for(aotc_arguments *arguments)
{
    return (all_tables){{
        {.rows = file_rows, .count = AOTC_COUNT(file_rows), .fields = arguments},
        aotc_options_table(&arguments->options),
        {.rows = other_rows, .count = AOTC_COUNT(other_rows), .fields = arguments},
    }};
}

static aotc_status check_single_report(const aotc_flag_line *line, aotc_diag *diag)
{
    const aotc_flag *first = NULL;
    for (size_t i = 0; i < line->flags.count; i++) {
        const aotc_flag *flag = line->flags.items[i];
        if (!aotc_flag_is_in(flag, REPORT_FLAGS))
            continue;
        if (first)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "choose either %s or %s", first->spelling,
                             flag->spelling);
        first = flag;
    }
    return AOTC_OK;
}

aotc_status aotc_arguments_read(const char *const *words, const char *accepted, aotc_arena *arena,
                                aotc_arguments *out_arguments, aotc_diag *diag)
{
    *out_arguments = (aotc_arguments){.instance.size = sizeof(aotc_instance_options)};
    all_tables tables = tables_for(out_arguments);
    aotc_flag_reader reader = {.tables = tables.items,
                               .table_count = AOTC_COUNT(tables.items),
                               .accepted = aotc_arena_format(arena, "%s " HELP_FLAGS, accepted),
                               .arena = arena};
    if (!reader.accepted)
        return aotc_out_of_memory(diag);
    AOTC_TRY(aotc_read_flags(&reader, words, &out_arguments->line, diag));
    AOTC_TRY(check_single_report(&out_arguments->line, diag));
    return aotc_options_check(&out_arguments->options, &out_arguments->line, diag);
}

void aotc_arguments_explain(const char *accepted, FILE *out)
{
    aotc_arguments unused = {0};
    all_tables tables = tables_for(&unused);
    for (size_t t = 0; t < AOTC_COUNT(tables.items); t++) {
        for (size_t i = 0; i < tables.items[t].count; i++) {
            const aotc_flag *flag = &tables.items[t].rows[i];
            if (aotc_flag_is_in(flag, accepted) || aotc_flag_is_in(flag, "--help"))
                aotc_flag_explain(flag, out);
        }
    }
}

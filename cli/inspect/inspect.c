/* aotc inspect */
#include <sys/stat.h>

#include "base/output_file.h"
#include "base/words.h"
#include "cli/command.h"
#include "cli/inspect/model.h"
#include "cli/inspect/plan.h"
#include "cli/inspect/plan_page.h"
#include "io/bundle.h"
#include "io/sniff.h"
#include "runtime/plan/plan.h"

#define TIMING_FLAGS "--input --shape --threads --seconds --plugin"

typedef enum file_kind {
    KIND_MODEL,
    KIND_PARAMS,
    KIND_PLAN
} file_kind;

/* Reading from a pipe would lose the bytes, so only a regular file is looked into. */
static size_t peek(const char *path, void *start, size_t size)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return 0;
    size = fread(start, 1, size, file);
    fclose(file);
    return size;
}

/* An .npz file and a zipped model may both have any name. */
static bool holds_only_arrays(const char *path)
{
    aotc_arena arena = {0};
    aotc_bytes bytes;
    aotc_bundle zip;
    bool only_arrays = aotc_read_file(path, &arena, &bytes, NULL) == AOTC_OK &&
                       aotc_bundle_open_archive(path, bytes, &arena, &zip, NULL) == AOTC_OK;
    for (size_t i = 0; only_arrays && i < zip.members.count; i++)
        only_arrays = aotc_ends_with(zip.members.items[i].name, ".npy");
    aotc_arena_release(&arena);
    return only_arrays;
}

/* The name counts where the content is damaged, so that the right reader explains it. */
static file_kind kind_of(const char *path)
{
    char start[8];
    aotc_bytes bytes = {start, peek(path, start, sizeof start)};
    if (aotc_sniff(bytes) == AOTC_CONTENT_PLAN)
        return KIND_PLAN;
    bool is_named_params = aotc_ends_with(path, ".params") || aotc_ends_with(path, ".npz");
    if (aotc_sniff(bytes) == AOTC_CONTENT_ZIP)
        return is_named_params || holds_only_arrays(path) ? KIND_PARAMS : KIND_MODEL;
    if (aotc_params_recognize(bytes))
        return KIND_PARAMS;
    if (aotc_ends_with(path, ".plan"))
        return KIND_PLAN;
    return is_named_params ? KIND_PARAMS : KIND_MODEL;
}

static aotc_status write_page(const aotc_program *program, const char *title,
                              const aotc_arguments *arguments, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_options *options = &arguments->options;
    for (size_t i = 0; i < options->plugins.count; i++)
        AOTC_TRY(aotc_output_file_spare(options->destination, options->plugins.items[i], diag));
    aotc_plan_page page = {
        .program = program, .title = title, .timing = {"The plan was not timed"}};
    if (!arguments->no_timing)
        AOTC_TRY(aotc_time_page(&page, arguments, arena, diag));
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(options->destination, arena, &file, diag));
    aotc_status status = aotc_write_page(&page, file.stream, diag);
    return aotc_output_file_finish(&file, status, diag);
}

static aotc_status show_program(const aotc_plan *plan, const char *path,
                                const aotc_arguments *arguments, aotc_arena *arena, aotc_diag *diag)
{
    uint32_t count = plan->program_count;
    if (arguments->program > count)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no program %u: %s has %u",
                         (unsigned)arguments->program, path, (unsigned)count);
    const aotc_program *program =
        arguments->program ? &plan->programs[arguments->program - 1] : aotc_program_for_here(plan);
    if (arguments->options.destination)
        return write_page(program, path, arguments, arena, diag);
    aotc_plan_view view = arguments->json  ? AOTC_VIEW_JSON
                          : arguments->dot ? AOTC_VIEW_DOT
                                           : AOTC_VIEW_TEXT;
    return aotc_inspect_plan(program, view, path, stdout, diag);
}

static aotc_status inspect_plan(const char *path, const aotc_arguments *arguments,
                                aotc_arena *arena, aotc_diag *diag)
{
    aotc_plan *plan = NULL;
    AOTC_TRY(aotc_plan_load(path, &plan, diag));
    aotc_status status = show_program(plan, path, arguments, arena, diag);
    aotc_plan_release(plan);
    return status;
}

static aotc_status inspect(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                           aotc_diag *diag)
{
    file_kind kind = kind_of(path);
    if (kind != KIND_MODEL && arguments->options.params)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s is no graph, so --params does not apply",
                         path);
    if (kind == KIND_PLAN)
        return inspect_plan(path, arguments, arena, diag);
    if (arguments->options.destination || arguments->dot || arguments->program)
        return aotc_fail(
            diag, AOTC_ERR_ARGUMENT,
            "%s is not a plan, which --html, --dot and --program are for; compile it first", path);
    bool as_json = arguments->json;
    return kind == KIND_PARAMS
               ? aotc_inspect_params(path, as_json, arena, diag)
               : aotc_inspect_model(path, arguments->options.params, as_json, arena, diag);
}

static aotc_status check_usage(const aotc_arguments *arguments, aotc_diag *diag)
{
    for (size_t i = 0; i < arguments->line.flags.count; i++) {
        const aotc_flag *flag = arguments->line.flags.items[i];
        if (!arguments->options.destination && aotc_flag_is_in(flag, TIMING_FLAGS " --no-timing"))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s needs --html", flag->spelling);
        if (arguments->no_timing && aotc_flag_is_in(flag, TIMING_FLAGS))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "choose either %s or --no-timing",
                             flag->spelling);
    }
    return AOTC_OK;
}

const aotc_command aotc_inspect_command = {
    .name = "inspect",
    .operand = "MODEL|FILE.params|PLAN",
    .usage = "[flags]",
    .summary = "describe a model, a parameter file or a plan",
    .details = "For a model: its inputs, outputs and operators, even without weights or\n"
               "shapes, or with operators that do not compile. For a parameter file: its\n"
               "tensors. For a plan: its inputs, outputs, kernels, streams and memory.\n"
               "--html runs the plan, as `aotc bench` does, to draw its graph with times.",
    .flags = "--params --json --html --dot --program --no-timing " TIMING_FLAGS,
    .check_usage = check_usage,
    .run = inspect,
};

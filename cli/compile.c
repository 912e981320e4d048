/* aotc MODEL -o MODEL.plan */
#include <stdlib.h>

#include "base/text_stream.h"
#include "cli/command.h"
#include "cli/inspect/plan_parts.h"
#include "cli/progress.h"
#include "compiler/driver.h"
#include "runtime/plan/plan.h"

enum {
    INPUTS_IN_A_LINE = 4
};

static void write_inputs(const aotc_plan *plan, FILE *out)
{
    size_t count = aotc_plan_input_count(plan);
    fputs(count > 0 ? "; it takes " : "; it takes no inputs", out);
    for (size_t i = 0; i < count && i < INPUTS_IN_A_LINE; i++) {
        fputs(i > 0 ? ", " : "", out);
        aotc_write_plain(out, aotc_plan_input(plan, i)->name);
        fputc(' ', out);
        aotc_write_type(out, aotc_plan_input(plan, i), aotc_write_plain);
    }
    if (count > INPUTS_IN_A_LINE)
        fprintf(out, " and %zu more", count - INPUTS_IN_A_LINE);
    if (plan->set_count > 1)
        fprintf(out, ", in the first of %u shape sets", (unsigned)plan->set_count);
}

/* The file may be a pipe, so this is the only sight of the plan. */
static aotc_status summarize(void *context, const aotc_plan *plan, aotc_diag *diag)
{
    aotc_text_stream *summary = context;
    uint64_t arena_bytes = 0;
    bool is_open = false;
    for (const aotc_program *p = plan->programs; p < plan->programs + plan->program_count; p++) {
        arena_bytes = p->record->arena_bytes > arena_bytes ? p->record->arena_bytes : arena_bytes;
        is_open |= aotc_program_is_open(p);
    }
    aotc_write_bytes(summary->stream, plan->size);
    fputs(", with an arena of ", summary->stream);
    aotc_write_bytes(summary->stream, arena_bytes);
    fputs(is_open ? " at the typical size" : "", summary->stream);
    write_inputs(plan, summary->stream);
    return aotc_text_stream_flush(summary, diag);
}

static aotc_status compile(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                           aotc_diag *diag)
{
    (void)arena;
    aotc_text_stream summary;
    AOTC_TRY(aotc_text_stream_open(&summary, diag));
    aotc_options options = arguments->options;
    options.viewer = (aotc_plan_viewer){.view = summarize, .context = &summary};
    aotc_progress progress;
    aotc_progress_begin(&progress, &options);
    aotc_compiled plan;
    aotc_status status =
        aotc_compile_source((aotc_model_source){.path = path}, &options, &plan, diag);
    aotc_progress_end(&progress);
    free(plan.bytes);
    /* Standard output may be taking the plan, or the IR. */
    if (status == AOTC_OK) {
        fputs("aotc: wrote ", stderr);
        aotc_write_plain(stderr, options.destination);
        fprintf(stderr, ": %s\n", summary.bytes);
    }
    aotc_text_stream_close(&summary);
    return status;
}

const aotc_command aotc_compile_command = {
    .name = "compile",
    .operand = "MODEL",
    .usage = "-o MODEL.plan [flags]",
    .summary = "compile a model into a plan",
    .details = "Compiles a model into a plan, which `aotc run` or the C runtime runs.\n"
               "MODEL is an ONNX file, an MXNet symbol file, or a folder or model.tar.gz that\n"
               "holds a symbol file.",
    .flags = "-o " AOTC_COMPILE_FLAGS,
    .needs_destination = true,
    .run = compile,
};

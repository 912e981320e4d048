/* aotc MODEL.json -o MODEL.plan */
#include <stdlib.h>

#include "base/output_file.h"
#include "cli/command.h"
#include "cli/compiling.h"

static aotc_status compile(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                           aotc_diag *diag)
{
    aotc_model *model = NULL;
    AOTC_TRY(aotc_command_open_model(path, arguments, &model, diag));
    aotc_import_options options = aotc_command_import_options(arguments);
    aotc_compiled plan = {0};
    aotc_status status = aotc_command_compile(model, &options, arguments, (aotc_program_hook){0},
                                              arena, &plan, diag);
    if (status == AOTC_OK)
        status = aotc_output_file_write(arguments->destination, (aotc_bytes){plan.bytes, plan.size},
                                        arena, diag);
    free(plan.bytes);
    aotc_model_close(model);
    return status;
}

const aotc_command aotc_compile_command = {
    .name = "compile",
    .operand = "MODEL.json",
    .usage = "-o MODEL.plan [flags]",
    .summary = "compile a model into a plan",
    .details = "Compiles an MXNet model into a plan, which `aotc run` or the C runtime runs.\n"
               "MODEL.json is a symbol file, or a folder or model.tar.gz that holds one.",
    .flags = AOTC_FLAG_DESTINATION | AOTC_COMPILE_FLAGS,
    .run = compile,
};

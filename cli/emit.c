/* aotc emit */
#include "emit/emit.h"
#include "cli/command.h"

static aotc_status emit(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                        aotc_diag *diag)
{
    aotc_emit_options options = {.plan_path = path,
                                 .folder = arguments->options.destination,
                                 .name = arguments->name,
                                 .map_weights = arguments->map_weights};
    return aotc_emit(&options, arena, diag);
}

const aotc_command aotc_emit_command = {
    .name = "emit",
    .operand = "PLAN",
    .usage = "-o FOLDER [flags]",
    .summary = "write a plan as C and object code, to link into a program",
    .details = "Writes a folder that builds with only a C compiler: the runtime, the kernels as\n"
               "an object file, a typed header, an example, a Makefile and a CMakeLists.txt.\n"
               "The default name is that of the plan's file.",
    .flags = "-o --name --map-weights",
    .needs_destination = true,
    .run = emit,
};

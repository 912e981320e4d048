/* Compiling a model as the flags say, tuning included. */
#ifndef AOTC_CLI_COMPILING_H
#define AOTC_CLI_COMPILING_H

#include "cli/flags.h"
#include "compiler/build.h"

/* `review` is shown each program once it is compiled. free() the plan's bytes. */
aotc_status aotc_command_compile(const aotc_model *model, const aotc_import_options *import,
                                 const aotc_arguments *arguments, aotc_program_hook review,
                                 aotc_arena *arena, aotc_compiled *out_plan, aotc_diag *diag);

#endif

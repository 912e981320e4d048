/* The commands, and what they share. */
#ifndef AOTC_CLI_COMMAND_H
#define AOTC_CLI_COMMAND_H

#include "cli/arguments.h"

typedef struct aotc_command {
    const char *name;
    const char *operand; /* as in the usage line; NULL for a command without one */
    const char *usage;   /* what follows the operand there */
    const char *summary;
    const char *details;
    const char *flags; /* as in cli/arguments.h. */
    bool needs_destination;
    /* For flags that do not go together; may be NULL. AOTC_ERR_ARGUMENT is wrong usage. */
    aotc_status (*check_usage)(const aotc_arguments *arguments, aotc_diag *diag);
    /* `arena` lasts until the program ends. Any failure is exit status 1. */
    aotc_status (*run)(const char *operand, const aotc_arguments *arguments, aotc_arena *arena,
                       aotc_diag *diag);
    /* For a command that is a program of its own, and has only this, a name and a summary. It gets
     * the words after its name, and returns only if that cannot start. */
    aotc_status (*hand_over)(const char *const *words, aotc_arena *arena, aotc_diag *diag);
} aotc_command;

extern const aotc_command aotc_compile_command, aotc_run_command, aotc_interpret_command,
    aotc_verify_command, aotc_inspect_command, aotc_bench_command, aotc_emit_command,
    aotc_serve_command, aotc_ops_command;

#endif

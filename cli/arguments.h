/* A command line, read: the compiler's options, and those that only commands have. */
#ifndef AOTC_CLI_ARGUMENTS_H
#define AOTC_CLI_ARGUMENTS_H

#include "aotc/runtime.h"
#include "compiler/options.h"
#include "runtime/seed.h"

/* Selections of flags: groups and spellings, with spaces between. */
#define AOTC_COMPILE_FLAGS AOTC_COMPILER_FLAGS " --dump-ir"
#define AOTC_INSTANCE_FLAGS "--threads --engine --no-graph --arena-limit --seed --plugin"

/* What the line does not give is zero. */
typedef struct aotc_arguments {
    aotc_flag_line line;
    aotc_options options; /* -o and --html set their destination */
    aotc_instance_options instance;
    aotc_seeding seeding;
    const char *profile, *name, *expected, *format;
    double seconds;
    uint32_t program; /* from 1 */
    uint32_t clients, top;
    bool no_timing, map_weights, json, markdown, dot, steps, help;
} aotc_arguments;

/* `words` ends with NULL. Wrong usage is AOTC_ERR_ARGUMENT. --help is always accepted. */
aotc_status aotc_arguments_read(const char *const *words, const char *accepted, aotc_arena *arena,
                                aotc_arguments *out_arguments, aotc_diag *diag);
void aotc_arguments_explain(const char *accepted, FILE *out);

#endif

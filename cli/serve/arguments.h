/* The command line of aotc-serve, read. */
#ifndef AOTC_CLI_SERVE_ARGUMENTS_H
#define AOTC_CLI_SERVE_ARGUMENTS_H

#include "compiler/flags.h"
#include "serve/options.h"

#define AOTC_SERVE_USAGE "usage: aotc serve PLAN... [flags]\n"

typedef struct aotc_serve_arguments {
    aotc_serve_options options;
    AOTC_LIST(const char *) plugins;
    bool help, version;
} aotc_serve_arguments;

/* `words` ends with NULL. Wrong usage is AOTC_ERR_ARGUMENT. */
aotc_status aotc_serve_arguments_read(const char *const *words, aotc_arena *arena,
                                      aotc_serve_arguments *out_arguments, aotc_diag *diag);
void aotc_serve_print_help(FILE *out);

#endif

/* The flags of all commands. One table says how each is spelt, read and explained. */
#ifndef AOTC_CLI_FLAGS_H
#define AOTC_CLI_FLAGS_H

#include "aotc/runtime.h"
#include "compiler/compile.h"
#include "frontend/model.h"

typedef enum aotc_flag {
    AOTC_FLAG_DESTINATION = 1 << 0,
    AOTC_FLAG_INPUT = 1 << 1,
    AOTC_FLAG_PARAMS = 1 << 2,
    AOTC_FLAG_SHAPE = 1 << 3,
    AOTC_FLAG_OUTPUT = 1 << 4,
    AOTC_FLAG_TARGET = 1 << 5,
    AOTC_FLAG_CPU = 1 << 6,
    AOTC_FLAG_STREAMS = 1 << 7,
    AOTC_FLAG_UNOPTIMISED = 1 << 8,
    AOTC_FLAG_VECTOR_LANES = 1 << 9,
    AOTC_FLAG_DUMP_IR = 1 << 10,
    AOTC_FLAG_THREADS = 1 << 11,
    AOTC_FLAG_ENGINE = 1 << 12,
    AOTC_FLAG_SECONDS = 1 << 13,
    AOTC_FLAG_JSON = 1 << 14,
    AOTC_FLAG_MARKDOWN = 1 << 15,
    AOTC_FLAG_HTML = 1 << 16,
    AOTC_FLAG_DOT = 1 << 17,
    AOTC_FLAG_STEPS = 1 << 18,
    AOTC_FLAG_HELP = 1 << 19,
    AOTC_FLAG_NO_WINOGRAD = 1 << 20,
    AOTC_FLAG_PREFER_LIBRARY = 1 << 21,
    AOTC_FLAG_ARCH = 1 << 22,
    AOTC_FLAG_TF32 = 1 << 23,
    AOTC_FLAG_NO_GRAPH = 1 << 24,
    AOTC_FLAG_TUNE = 1 << 25,
    AOTC_FLAG_TUNING = 1 << 26,

    AOTC_CPU_FLAGS = AOTC_FLAG_CPU | AOTC_FLAG_VECTOR_LANES | AOTC_FLAG_NO_WINOGRAD |
                     AOTC_FLAG_PREFER_LIBRARY | AOTC_FLAG_TUNE | AOTC_FLAG_TUNING,
    AOTC_CUDA_FLAGS = AOTC_FLAG_ARCH | AOTC_FLAG_TF32,
    AOTC_COMPILE_FLAGS = AOTC_FLAG_PARAMS | AOTC_FLAG_SHAPE | AOTC_FLAG_OUTPUT | AOTC_FLAG_TARGET |
                         AOTC_FLAG_STREAMS | AOTC_FLAG_UNOPTIMISED | AOTC_FLAG_DUMP_IR |
                         AOTC_CPU_FLAGS | AOTC_CUDA_FLAGS,
    AOTC_INSTANCE_FLAGS = AOTC_FLAG_THREADS | AOTC_FLAG_ENGINE | AOTC_FLAG_NO_GRAPH,
    /* At most one of these may be given. */
    AOTC_REPORT_FLAGS =
        AOTC_FLAG_JSON | AOTC_FLAG_MARKDOWN | AOTC_FLAG_HTML | AOTC_FLAG_DOT | AOTC_FLAG_STEPS
} aotc_flag;

typedef struct aotc_named_file {
    const char *name, *path;
} aotc_named_file;

/* A command line, read. What it does not give is zero. */
typedef struct aotc_arguments {
    unsigned given; /* aotc_flag bits: all there is to know of a flag without a value */
    AOTC_LIST(const char *) operands;
    const char *destination; /* of -o or --html */
    const char *params, *tuning;
    AOTC_LIST(aotc_named_file) inputs;
    AOTC_LIST(aotc_input_spec) shapes;
    AOTC_LIST(const char *) outputs;
    aotc_compile_options compile;
    aotc_instance_options instance;
    double seconds;
} aotc_arguments;

/* `words` ends with NULL, and `accepted` holds aotc_flag bits. Wrong usage is AOTC_ERR_ARGUMENT. */
aotc_status aotc_flags_parse(char *const *words, unsigned accepted, aotc_arena *arena,
                             aotc_arguments *out_arguments, aotc_diag *diag);
void aotc_flags_explain(unsigned accepted, FILE *out);

/* NULL where no --input has this name. */
const aotc_named_file *aotc_find_input(const aotc_arguments *arguments, const char *name);

#endif

/* The processor that code is generated for. */
#ifndef AOTC_CODEGEN_TARGET_H
#define AOTC_CODEGEN_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

#define AOTC_TRIPLE "x86_64-unknown-linux-gnu"

enum {
    AOTC_LINE_FLOATS = 16 /* in a cache line */
};

typedef struct aotc_target {
    const char *level;    /* the LLVM processor whose instructions are used */
    const char *features; /* what a host needs for them, as runtime/cpu.h spells it */
    char name[64];        /* the LLVM processor that they are scheduled for */
    bool is_host, has_fma;
    int lanes;     /* float32 lanes in a vector */
    int registers; /* how many such vectors fit in registers */
    int64_t l2_bytes;
} aotc_target;

/* `cpu` may be NULL or "native", and `lanes` 0 for the processor's own. */
aotc_status aotc_target_resolve(const char *cpu, int lanes, aotc_target *out_target,
                                aotc_diag *diag);

#endif

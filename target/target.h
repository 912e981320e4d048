/* The processor or GPU that code is generated for. */
#ifndef AOTC_TARGET_TARGET_H
#define AOTC_TARGET_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "target/core.h"
#include "target/precision.h"

#define AOTC_X86_64_TRIPLE "x86_64-unknown-linux-gnu"
#define AOTC_AARCH64_TRIPLE "aarch64-unknown-linux-gnu"
/* This machine's. */
#ifdef __aarch64__
#define AOTC_TRIPLE AOTC_AARCH64_TRIPLE
#else
#define AOTC_TRIPLE AOTC_X86_64_TRIPLE
#endif

enum {
    AOTC_LINE_FLOATS = 16 /* in a cache line */
};

typedef struct aotc_target {
    const char *triple;
    const char *level;    /* the LLVM processor whose instructions are used */
    const char *features; /* what a host needs for them, as runtime/host/cpu.h spells it */
    char name[64];        /* the LLVM processor that they are scheduled for */
    int rank;             /* of its level, which has the instructions of all lower ones */
    bool is_gpu, is_host, is_aarch64, has_fma, converts_float16;
    bool multiplies_by_lane; /* a multiply-add can take one lane of a register as its factor */
    bool standalone;         /* no step may call a library */
    int lanes;               /* float32 lanes in a vector */
    int integer_lanes;       /* int32 lanes in the processor's own vectors */
    int registers;           /* how many such vectors fit in registers */
    aotc_core core;
    aotc_precision precision; /* on a processor, float32 or bfloat16 */
    /* The extension for that, which `features` then has too. NULL where it is only imitated. */
    const char *bfloat16_feature;
    bool prefers_library; /* a GPU's products all go to cuDNN and cuBLASLt */
} aotc_target;

/* Zero means the default throughout. */
typedef struct aotc_target_request {
    const char *triple;  /* by default this machine's */
    const char *cpu;     /* by default "native", or the oldest of another architecture */
    int lanes;           /* by default the processor's */
    bool standalone;     /* which a plan for AArch64 always is */
    bool wants_bfloat16; /* which it gets if the processor has it */
} aotc_target_request;

aotc_status aotc_target_resolve(const aotc_target_request *request, aotc_target *out_target,
                                aotc_diag *diag);
aotc_target aotc_gpu_target(void);

#endif

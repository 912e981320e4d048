/* A graph, compiled for CUDA and loaded. */
#ifndef AOTC_TESTS_CODEGEN_CUDA_CUDA_PLAN_H
#define AOTC_TESTS_CODEGEN_CUDA_CUDA_PLAN_H

#include "compiler/compile.h"
#include "runtime/plan/plan.h"
#include "tests/ir/graph_text.h"

enum {
    TURING = 75 /* the architecture whose kernels take paths of their own */
};

typedef struct cuda_plan {
    aotc_arena arena;
    aotc_compiled compiled;
    aotc_plan *plan;
    const char *ptx, *source; /* empty for a plan without kernels */
} cuda_plan;

/* Points the runtime at the simulated GPU, or skips the test where that has not been built. */
aotc_compile_options simulated_gpu_options(void);

/* Zero `p` first. The options default to the simulated GPU's architecture. Skips the test where
 * there is no NVRTC. */
void cuda_plan_compile(cuda_plan *p, aotc_graph *graph, aotc_compile_options options);
void cuda_plan_from_text(cuda_plan *p, const char *text);
void cuda_plan_release(cuda_plan *p);

/* Each step's label, with commas. */
const char *cuda_plan_labels(cuda_plan *p);
int count_occurrences(const char *text, const char *words);

#endif

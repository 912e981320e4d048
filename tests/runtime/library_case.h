/* One convolution or matrix product as a plan, with small whole numbers so that sums are exact. */
#ifndef AOTC_TESTS_RUNTIME_LIBRARY_CASE_H
#define AOTC_TESTS_RUNTIME_LIBRARY_CASE_H

#include "tests/runtime/draft.h"

typedef struct library_options {
    uint32_t slices;        /* each is the call, on the next source; 0 means 1 */
    bool variable_weights;  /* an input, laid out as the call's packing says */
    bool preferred_packing; /* stored as the library wants them */
    bool epilogue;          /* adds one */
} library_options;

typedef struct library_case {
    struct draft *draft;
    aotc_plan *plan;
    float *source, *weights, *expected;
    size_t result_count;
    bool variable_weights;
} library_case;

/* 3x3 with padding of one, from `channels` to `filters` on a square. */
aotc_plan_call library_conv(int64_t groups, int64_t channels, int64_t filters, int64_t side);
/* An empty packing in `call` stands for row-major. */
library_case library_case_create(aotc_plan_call call, library_options options);
void library_case_destroy(library_case *c);
/* Whether a run gives the expected result. Any thread may ask. */
bool library_case_holds(const library_case *c, aotc_instance *instance);

/* Asks an OpenMP for five threads, runs a plan, and fails if it started any or lost the setting. */
void library_check_openmp(int (*get_threads)(void), void (*set_threads)(int));

#endif

/* A plan, its inputs, and the outputs that it should give. */
#ifndef AOTC_TESTS_CUDA_TRIAL_H
#define AOTC_TESTS_CUDA_TRIAL_H

#include <stdbool.h>

#include "aotc/runtime.h"

typedef struct trial_port {
    const aotc_signature *signature;
    size_t bytes;
    void *given;    /* an input, or an expected output */
    void *result;   /* room for an output */
    double allowed; /* the largest error in a finite element */
} trial_port;

typedef struct trial {
    aotc_plan *plan;
    size_t input_count, port_count;
    trial_port *ports; /* inputs first */
} trial;

/* Prints the message and ends the program with status 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void trial_fail(const char *format, ...);
void trial_require(aotc_status status, const aotc_diag *diag);
void *trial_zeroed(size_t bytes);

/* The data file holds, for each input and then each output, `allowed` and the elements. */
trial trial_open(const char *plan_path, const char *data_path);
void trial_close(trial *t);

/* `buffers` has one for each port; NULL stands for the trial's own. Spoils the earlier results. */
aotc_status trial_bind(const trial *t, aotc_instance *instance, void *const *buffers,
                       aotc_diag *diag);
/* Fails, saying `how` the plan was run, unless the results are the expected ones. */
void trial_compare(const trial *t, const char *how);

#endif

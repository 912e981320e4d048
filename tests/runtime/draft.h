/* Plans that tests assemble themselves. Their kernels jump to C functions in the test's own
 * process, so sanitizers see what those touch. */
#ifndef AOTC_TESTS_RUNTIME_DRAFT_H
#define AOTC_TESTS_RUNTIME_DRAFT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "aotc/runtime.h"
#include "format/plan.h"

enum {
    DRAFT_PORTS = 4, /* tensors 0 to 3 may be inputs, and 4 to 7 outputs */
    DRAFT_RECORDS = 1024,
    DRAFT_WEIGHT_BYTES = 1 << 20
};

typedef struct draft {
    aotc_plan_program program;
    char strings[4 * DRAFT_RECORDS];
    uint32_t numbers[DRAFT_RECORDS];
    aotc_plan_tensor tensors[DRAFT_RECORDS];
    aotc_plan_step steps[DRAFT_RECORDS];
    aotc_plan_operand operands[4 * DRAFT_RECORDS];
    aotc_plan_layer layers[DRAFT_RECORDS];
    uint64_t kernels[DRAFT_RECORDS];
    unsigned char code[16 * DRAFT_RECORDS];
    aotc_plan_call calls[DRAFT_RECORDS];
    aotc_plan_slice slices[DRAFT_RECORDS];
    aotc_routine routines[DRAFT_RECORDS];
    unsigned char weights[DRAFT_WEIGHT_BYTES];
    aotc_plan_module modules[4];
    aotc_plan_launch launches[4];
    uint32_t features[4];
    aotc_plan_symbol symbols[4];
    aotc_plan_extent extents[16];
    aotc_plan_guard guards[4];
    aotc_plan_patch patches[16];
    int64_t arguments[4];
    aotc_plan_axis axes[4];
    aotc_plan_state states[1];
    aotc_plan_note notes[2];
    aotc_plan_vertex outline[4];
    uint32_t counts[AOTC_SECTION_COUNT];

    unsigned char *bytes; /* what draft_seal() last made */
    size_t size;
} draft;

draft *draft_create(void);
/* After the plans that were loaded from it. */
void draft_destroy(draft *d);

uint32_t draft_string(draft *d, const char *text);
uint32_t draft_kernel(draft *d, aotc_kernel *function);
/* Tensors here are vectors. Each of these gives an operand that covers all of one. */
aotc_plan_operand draft_input(draft *d, const char *name, aotc_dtype dtype, int64_t length);
aotc_plan_operand draft_output(draft *d, const char *name, aotc_dtype dtype, int64_t length);
aotc_plan_operand draft_weights(draft *d, const void *data, size_t bytes);
aotc_plan_operand draft_buffer(draft *d, size_t bytes);
aotc_plan_operand draft_written(aotc_plan_operand operand);

aotc_plan_step *draft_add_step(draft *d, aotc_step_kind kind, uint64_t count,
                               const aotc_plan_operand *operands, size_t operand_count);
#define DRAFT_STEP(d, kind, count, ...)                                                            \
    draft_add_step(d, kind, count, (aotc_plan_operand[]){__VA_ARGS__},                             \
                   sizeof((aotc_plan_operand[]){__VA_ARGS__}) / sizeof(aotc_plan_operand))
/* A step's waits must be added together. */
void draft_wait(draft *d, aotc_plan_step *step, aotc_plan_step *earlier);
/* Adds a step of the layer "check" that copies `data`, or fails with "bad" if `fault` is true. */
aotc_plan_step *draft_guard(draft *d, aotc_plan_operand data, aotc_plan_operand fault,
                            aotc_plan_operand result);

/* Writes `bytes` and `size`. */
void draft_seal(draft *d);
/* Seals and loads. This and what follows fail the test unless they succeed. */
aotc_plan *draft_load(draft *d);
aotc_instance *draft_instance(const aotc_plan *plan, uint32_t threads, aotc_engine engine);
/* `buffers` holds the inputs, then the outputs. */
void draft_bind(const aotc_plan *plan, aotc_instance *instance, void *const *buffers);
/* Binds, runs and destroys a new instance. */
void draft_run(const aotc_plan *plan, uint32_t threads, aotc_engine engine, void *const *buffers);

void draft_assert_ok(aotc_status status, const aotc_diag *diag);
void draft_assert_says(const aotc_diag *diag, const char *words);

/* A number from /proc/self/status, such as "Threads:" or "VmSize:". */
long draft_process_status(const char *key);

#endif

/* Compares a compiled plan with the interpreter, wherever a step leaves one of the model's tensors.
 */
#ifndef AOTC_COMPILER_VERIFY_H
#define AOTC_COMPILER_VERIFY_H

#include "compiler/compile.h"

/* The error allowed, as a fraction of a tensor's largest finite magnitude. */
#define AOTC_VERIFY_TOLERANCE 1e-4

typedef struct aotc_layer_error {
    const aotc_layer *layer;
    double error; /* the largest of its tensors', measured as the tolerance is */
} aotc_layer_error;

typedef struct aotc_verification {
    AOTC_LIST(aotc_layer_error) layers; /* those that were compared, in order */
    size_t tensor_count;                /* the outputs included */
    double error;                       /* the largest of all */
} aotc_verification;

/* `reference` is a second import of the model that `compiled` came from. `inputs` has a buffer for
 * each of its inputs, or NULL for seeded random values. The interpreter goes on from the plan's
 * values, so errors do not add up, and steps such as argmax see the same inputs in both.
 * The first difference is AOTC_ERR_MISMATCH, and the message names its layer. */
aotc_status aotc_verify(const aotc_graph *reference, const aotc_compiled *compiled,
                        const void *const *inputs, aotc_arena *arena, aotc_verification *out_result,
                        aotc_diag *diag);

#endif

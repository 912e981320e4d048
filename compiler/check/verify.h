/* Compares a compiled plan with the interpreter: wherever a step leaves one of the model's tensors,
 * and end to end. */
#ifndef AOTC_COMPILER_CHECK_VERIFY_H
#define AOTC_COMPILER_CHECK_VERIFY_H

#include "compiler/check/closeness.h"
#include "compiler/compile.h"

typedef struct aotc_layer_error {
    const aotc_layer *layer;
    double error; /* the largest of its tensors', as aotc_compare() measures it */
} aotc_layer_error;

typedef struct aotc_verification {
    AOTC_LIST(aotc_layer_error) layers;    /* those that were compared, in order */
    size_t tensor_count;                   /* the outputs included */
    double error, tolerance;               /* the largest of any step, and what is allowed */
    double output_error, output_tolerance; /* end to end */
    AOTC_LIST(const aotc_layer *) ties;    /* where a near-tie fell the other way in the plan */
    AOTC_LIST(const char *) nan_outputs;   /* those that hold nothing but NaN */
    const void *const *inputs;             /* as they were used, random ones too */
    /* Against the model as given: see compiler/check/narrowing.h. 0 where that was not checked. */
    double narrowing_error, narrowing_tolerance;
} aotc_verification;

/* `reference` is a second import of the model that `compiled` came from, specialised to one size
 * if it is open. `inputs` has a buffer for
 * each of its inputs, or NULL for seeded random values. One run of the interpreter goes on from the
 * plan's rounded values, so errors do not add up, and steps such as argmax see the same inputs in
 * both. Another gives the outputs: see compiler/check/end_to_end.h.
 * The first difference is AOTC_ERR_MISMATCH, and the message names its layer. */
aotc_status aotc_verify(const aotc_graph *reference, const aotc_compiled *compiled,
                        const void *const *inputs, aotc_arena *arena, aotc_verification *out_result,
                        aotc_diag *diag);

#endif

/* Whether two tensors differ by more than rounding. Each element is judged by itself. */
#ifndef AOTC_COMPILER_CHECK_CLOSENESS_H
#define AOTC_COMPILER_CHECK_CLOSENESS_H

#include "base/status.h"
#include "ir/tensor.h"
#include "target/precision.h"

/* The errors allowed, as fractions of an element's scale: in one step, and through a whole model,
 * where they add up. An element's scale is the largest of its own magnitude, that of its terms, and
 * the typical one of its tensor. */
typedef struct aotc_tolerances {
    double step, model;
} aotc_tolerances;

/* `has_float16` says that the model itself has such tensors. */
aotc_tolerances aotc_tolerances_of(aotc_precision precision, bool has_float16);

typedef struct aotc_comparison {
    aotc_tensor wanted; /* with its data */
    const void *found;
    const double *magnitudes; /* as aotc_measure_magnitudes() gives them, or NULL */
    const char *wanted_by;    /* for messages, as in "the interpreter" */
} aotc_comparison;

/* Integers must be equal, and NaN and infinities matched. `*out_error` is the largest error. The
 * message of AOTC_ERR_MISMATCH describes that element, and is to be prefixed with what differs. */
aotc_status aotc_compare(const aotc_comparison *comparison, double tolerance, double *out_error,
                         aotc_diag *diag);

/* Sets the message to "at (0, 1) of (2, 2) the plan has 1.5 and the interpreter 1". */
void aotc_describe_element(const aotc_comparison *comparison, int64_t at, aotc_diag *diag);

/* False for an empty tensor. */
bool aotc_is_all_nan(const aotc_tensor *tensor);

#endif

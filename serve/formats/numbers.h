/* Reads arrays from text, straight into the type that a plan takes. */
#ifndef AOTC_SERVE_FORMATS_NUMBERS_H
#define AOTC_SERVE_FORMATS_NUMBERS_H

#include "base/file.h"
#include "ir/tensor.h"

/* Without a byte-order mark, and the spaces and line ends around it. */
aotc_bytes aotc_trim_text(aotc_bytes text);

/* In both, floats round, but not to an infinity, and other types must hold their numbers exactly.
 * NaN and Infinity are numbers, and true and false are 1 and 0. */

/* A number, or JSON's arrays of them within arrays. */
aotc_status aotc_read_nested_numbers(aotc_bytes text, aotc_dtype dtype, aotc_arena *arena,
                                     aotc_tensor *out_tensor, aotc_diag *diag);
/* A matrix. */
aotc_status aotc_read_csv(aotc_bytes text, aotc_dtype dtype, aotc_arena *arena,
                          aotc_tensor *out_tensor, aotc_diag *diag);

#endif

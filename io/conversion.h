/* Giving a user's array the type that a model takes. */
#ifndef AOTC_IO_CONVERSION_H
#define AOTC_IO_CONVERSION_H

#include "base/arena.h"
#include "ir/tensor.h"

/* Floats round to another float type. Any other conversion that would change an element is
 * refused. Copies into `arena` only if the type differs. `out_tensor` may be `tensor`. */
aotc_status aotc_tensor_convert(const aotc_tensor *tensor, aotc_dtype dtype, aotc_arena *arena,
                                aotc_tensor *out_tensor, aotc_diag *diag);

#endif

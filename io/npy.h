/* Arrays from users' .npy files. A file of another kind is named for what it is. */
#ifndef AOTC_IO_NPY_H
#define AOTC_IO_NPY_H

#include "io/conversion.h"
#include "io/npy_format.h"

/* As aotc_npy_decode(). */
aotc_status aotc_npy_parse(aotc_bytes bytes, aotc_arena *arena, aotc_tensor *out_tensor,
                           const char **out_type_name, aotc_diag *diag);

#endif

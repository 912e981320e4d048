/* NumPy's formats: .npy in, .npy and .npz out. Needs only libc, so that run_plan can use it. */
#ifndef AOTC_IO_NPY_FORMAT_H
#define AOTC_IO_NPY_FORMAT_H

#include <stdio.h>

#include "base/file.h"
#include "ir/tensor.h"

bool aotc_is_npy(aotc_bytes bytes);
/* Gives a row-major tensor in this machine's byte order, which may point into `bytes`. A type that
 * aotc_dtype lacks is widened. `out_type_name` may be NULL. */
aotc_status aotc_npy_decode(aotc_bytes bytes, aotc_arena *arena, aotc_tensor *out_tensor,
                            const char **out_type_name, aotc_diag *diag);
/* Takes the header's text from the start of `*bytes`, and moves past it. */
aotc_status aotc_npy_take_header(aotc_bytes *bytes, aotc_bytes *out_header, aotc_diag *diag);

/* The caller checks `out` for errors. */
void aotc_npy_write(FILE *out, const aotc_tensor *tensor);
/* Writes one member for each tensor, named by aotc_npz_member_name() of io/zip_writer.h.
 * Equal tensors give equal bytes. `out` stays open, and need not be seekable. */
aotc_status aotc_npz_write(FILE *out, const char *const *names, const aotc_tensor *tensors,
                           size_t count, aotc_diag *diag);

#endif

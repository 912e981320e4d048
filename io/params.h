/* Parameter files: MXNet's list format in every version, .npz, a lone .npy, and the .npz in
 * which SciPy saves one csr matrix. */
#ifndef AOTC_IO_PARAMS_H
#define AOTC_IO_PARAMS_H

#include "base/file.h"
#include "io/digest.h"
#include "ir/tensor.h"

#define AOTC_MOST_DENSIFIED_BYTES ((size_t)1 << 32)

/* Numbered as in MXNet's files. */
typedef enum aotc_storage {
    AOTC_STORAGE_DENSE,
    AOTC_STORAGE_ROW_SPARSE,
    AOTC_STORAGE_CSR
} aotc_storage;

typedef struct aotc_param {
    const char *key;       /* as stored; empty in a file without names */
    const char *name;      /* the key without "arg:" or "aux:" */
    const char *type_name; /* as stored; a type that aotc_dtype lacks is widened in `values` */
    aotc_shape shape;      /* of the whole tensor; rank -1 for a placeholder that holds nothing */
    aotc_storage storage;
    /* Dense: every element. row_sparse: the stored rows. csr: the stored elements. */
    aotc_tensor values;
    /* Checked against the shape. row_sparse: each stored row's number. csr: each stored element's
     * column, and where each row starts, with one more for the end. NULL if nothing is stored. */
    const int64_t *indices, *row_starts;
    /* For values that are read when they are needed: their type in the file, and their place. */
    const struct aotc_stored_type *file_type;
    uint64_t file_offset;
} aotc_param;

typedef AOTC_LIST(aotc_param) aotc_params; /* in the file's order */

/* Whether a file that starts with these bytes is a parameter file. Eight bytes are enough. */
bool aotc_params_recognize(aotc_bytes start);
/* The tensors point into `bytes` where they can, else into `arena`. */
aotc_status aotc_params_parse(aotc_bytes bytes, aotc_arena *arena, aotc_params *out_params,
                              aotc_diag *diag);
/* The same from a file, which messages name. */
aotc_status aotc_params_read(const char *path, aotc_arena *arena, aotc_params *out_params,
                             aotc_diag *diag);

typedef struct aotc_param_file aotc_param_file;

/* As aotc_params_read(), but a plain file in MXNet's list format stays open as `*out_file`, and
 * values stay in it until they are loaded. Otherwise that is NULL, and all is read and added to
 * `digest`. */
aotc_status aotc_params_open(const char *path, aotc_arena *arena, aotc_digest *digest,
                             aotc_params *out_params, aotc_param_file **out_file, aotc_diag *diag);
/* Reads the values into that arena, unless they are there. Fails if the file has changed. */
aotc_status aotc_param_load(const aotc_param_file *file, aotc_param *param, aotc_diag *diag);
aotc_status aotc_param_file_digest(const aotc_param_file *file, aotc_digest *digest,
                                   aotc_diag *diag);
/* Accepts NULL. What was loaded stays. */
void aotc_param_file_close(const aotc_param_file *file);

/* "dense", "row_sparse" or "csr". */
const char *aotc_storage_name(aotc_storage storage);
/* How many rows a row_sparse parameter stores, or how many elements a csr one. */
int64_t aotc_param_stored_count(const aotc_param *param);
/* Every element. Only a sparse parameter takes memory from `arena`. */
aotc_status aotc_param_dense(const aotc_param *param, aotc_arena *arena, aotc_tensor *out_tensor,
                             aotc_diag *diag);

#endif

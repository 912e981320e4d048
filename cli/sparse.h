/* --mutable and --csr, and the input files that hold sparse arrays. */
#ifndef AOTC_CLI_SPARSE_H
#define AOTC_CLI_SPARSE_H

#include "cli/flags.h"

/* Each adds one flag's value to the list. */
aotc_status aotc_read_mutable_flag(const char *text, aotc_arena *arena, aotc_named_counts *list,
                                   aotc_diag *diag);
aotc_status aotc_read_csr_flag(const char *text, aotc_arena *arena, aotc_named_counts *list,
                               aotc_diag *diag);

/* A .npy file, or a .npz or .params file that holds one sparse array. Messages name the file. */
aotc_status aotc_read_input_file(const char *path, aotc_arena *arena, aotc_param *out_array,
                                 aotc_diag *diag);

/* Whether `--input name=FILE` feeds the port: it has that name, or is a part of that csr input. */
bool aotc_input_feeds(const char *name, const char *port);
/* How much of the port's name to give --input: for a part of a csr input, that input's name. */
int aotc_feed_name_length(const char *port, const aotc_shape *shape);
/* The --input that feeds the port, or NULL. */
const aotc_named_file *aotc_find_feed(const aotc_arguments *arguments, const char *port);
/* Whether the array of `--input name=FILE` has the shape that the port calls for. */
bool aotc_input_fits(const aotc_param *array, const char *name, const char *port,
                     const aotc_shape *shape);
/* `*tensor` comes with the port's type and shape, and gets the array or the port's part of it, in
 * that type. A csr input's data and indices are padded to the port's shape; all else has its own.
 */
aotc_status aotc_take_input(const aotc_param *array, const char *name, const char *port,
                            aotc_arena *arena, aotc_tensor *tensor, aotc_diag *diag);

/* For made-up inputs, where random numbers would not do: if the port is a csr input's row starts,
 * gives it rows of one length that fill `capacity`, the length of the port before it. */
aotc_status aotc_make_up_row_starts(const char *port, int64_t capacity, aotc_arena *arena,
                                    aotc_tensor *tensor, aotc_diag *diag);

#endif

/* The files that hold the values of a model's inputs, and the way from them to its ports. A file
 * feeds the port of its name, or the three ports of the csr input of that name. */
#ifndef AOTC_COMPILER_FEEDS_H
#define AOTC_COMPILER_FEEDS_H

#include "aotc/runtime.h"
#include "frontend/model.h"

typedef struct aotc_named_file {
    const char *name, *path; /* without a name, the file's arrays have theirs */
} aotc_named_file;

typedef AOTC_LIST(aotc_named_file) aotc_named_files;

typedef struct aotc_feed {
    const char *name, *path;
    aotc_param array;
} aotc_feed;

typedef AOTC_LIST(aotc_feed) aotc_feeds;

/* What says how an input takes a picture: a plan, or else the flags. Zeroed, none does. */
typedef struct aotc_pixel_source {
    const aotc_plan *plan;
    const char *const *flags; /* as --pixels spells them */
    size_t flag_count;
} aotc_pixel_source;

/* Each is a picture, a .npy file, or a .npz or .params file with one array or one of that name. */
aotc_status aotc_read_feeds(const aotc_named_files *files, aotc_pixel_source pixels,
                            aotc_arena *arena, aotc_feeds *out_feeds, aotc_diag *diag);

/* Whether a file of this name feeds the port. */
bool aotc_input_feeds(const char *name, const char *port);
/* How much of the port's name to give --input: for a part of a csr input, that input's name. */
int aotc_feed_name_length(const char *port, const aotc_shape *shape);
/* NULL where nothing feeds the port. */
const aotc_feed *aotc_find_feed(const aotc_feeds *feeds, const char *port);
/* Whether the array has the shape that the port calls for. */
bool aotc_feed_fits(const aotc_feed *feed, const char *port, const aotc_shape *shape);
/* An input of the array's shape and, if the model takes it, of its type. */
aotc_input_spec aotc_feed_spec(const aotc_feed *feed);

/* `*tensor` comes with the port's type and shape, and gets the array or the port's part of it, in
 * that type. A csr input's data and indices are padded to the port's shape; all else has its own.
 */
aotc_status aotc_feed_port(const aotc_feeds *feeds, const char *port, aotc_arena *arena,
                           aotc_tensor *tensor, aotc_diag *diag);

/* For made-up inputs, where random numbers would not do: if the port is a csr input's row starts,
 * gives it rows of one length that fill `capacity`, the length of the port before it. */
aotc_status aotc_make_up_row_starts(const char *port, int64_t capacity, aotc_arena *arena,
                                    aotc_tensor *tensor, aotc_diag *diag);

#endif

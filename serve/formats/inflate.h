/* Undoes a body's Content-Encoding. */
#ifndef AOTC_SERVE_FORMATS_INFLATE_H
#define AOTC_SERVE_FORMATS_INFLATE_H

#include <stdint.h>

#include "base/file.h"

/* `encoding` may be NULL. If there is something to undo, `*body` then lies in `*out_memory`, which
 * the caller frees even after a failure. */
aotc_status aotc_inflate_body(const char *encoding, uint64_t most_bytes, aotc_bytes *body,
                              void **out_memory, aotc_diag *diag);

#endif

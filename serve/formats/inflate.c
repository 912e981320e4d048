#include "serve/formats/inflate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/checked.h"

enum {
    GZIP_OR_ZLIB_HEADER = 32, /* added to the window's bits */
    FIRST_ROOM = 64 * 1024,
    MOST_AT_ONCE = 1 << 30 /* zlib counts in 32 bits */
};

typedef struct inflation {
    z_stream stream;
    const unsigned char *end; /* of the input */
    unsigned char *bytes;
    int64_t size, room;
    int64_t most_bytes;
} inflation;

/* One byte past the limit shows that it is passed. */
static aotc_status make_room(inflation *work, aotc_diag *diag)
{
    if (work->size == work->room) {
        work->room = aotc_min_i64(2 * work->room + FIRST_ROOM, work->most_bytes + 1);
        unsigned char *grown = realloc(work->bytes, (size_t)work->room);
        if (!grown)
            return aotc_out_of_memory(diag);
        work->bytes = grown;
    }
    work->stream.next_out = work->bytes + work->size;
    work->stream.avail_out = (uInt)aotc_min_i64(work->room - work->size, MOST_AT_ONCE);
    work->stream.avail_in = (uInt)aotc_min_i64(work->end - work->stream.next_in, MOST_AT_ONCE);
    return AOTC_OK;
}

static aotc_status inflate_all(inflation *work, aotc_diag *diag)
{
    for (;;) {
        AOTC_TRY(make_room(work, diag));
        int result = inflate(&work->stream, Z_NO_FLUSH);
        work->size = work->stream.next_out - work->bytes;
        if (work->size > work->most_bytes)
            return aotc_fail(diag, AOTC_ERR_LIMIT,
                             "the body inflates to over %" PRId64 " bytes, the limit of --max-body",
                             work->most_bytes);
        if (result == Z_STREAM_END && work->stream.next_in == work->end)
            return AOTC_OK;
        if (result == Z_STREAM_END) /* a gzip file may have several members */
            result = inflateReset(&work->stream);
        if (result == Z_MEM_ERROR)
            return aotc_out_of_memory(diag);
        if (result != Z_OK)
            return aotc_fail(diag, AOTC_ERR_FORMAT,
                             "the body does not inflate as its Content-Encoding says: %s",
                             work->stream.msg ? work->stream.msg : "it is cut short");
    }
}

aotc_status aotc_inflate_body(const char *encoding, uint64_t most_bytes, aotc_bytes *body,
                              void **out_memory, aotc_diag *diag)
{
    if (!encoding || !*encoding || strcasecmp(encoding, "identity") == 0)
        return AOTC_OK;
    if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "x-gzip") != 0 &&
        strcasecmp(encoding, "deflate") != 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "the Content-Encoding is '%s'; use gzip, deflate or none", encoding);
    inflation work = {.stream = {.next_in = body->data},
                      .end = (const unsigned char *)body->data + body->size,
                      .most_bytes = (int64_t)most_bytes};
    if (inflateInit2(&work.stream, MAX_WBITS + GZIP_OR_ZLIB_HEADER) != Z_OK)
        return aotc_out_of_memory(diag);
    aotc_status status = inflate_all(&work, diag);
    inflateEnd(&work.stream);
    *out_memory = work.bytes;
    *body = (aotc_bytes){work.bytes, (size_t)work.size};
    return status;
}

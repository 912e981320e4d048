#include "frontend/gzip.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    SINK_BYTES = 16384
};

static bool starts_gzip(const unsigned char *at, const unsigned char *end)
{
    return end - at >= 2 && at[0] == 0x1F && at[1] == 0x8B;
}

/* A file may be several streams, end to end, and padding may follow them. */
static aotc_status inflate_all(z_stream *stream, const unsigned char *end, size_t most_bytes,
                               aotc_diag *diag)
{
    unsigned char sink[SINK_BYTES];
    for (size_t total = 0; total <= most_bytes; total += sizeof sink - stream->avail_out) {
        size_t left = (size_t)(end - stream->next_in);
        stream->avail_in = left < UINT_MAX ? (unsigned)left : UINT_MAX;
        stream->next_out = sink;
        stream->avail_out = sizeof sink;
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_STREAM_END && !starts_gzip(stream->next_in, end))
            return AOTC_OK;
        if (result == Z_STREAM_END)
            result = inflateReset(stream);
        if (result == Z_MEM_ERROR)
            return aotc_out_of_memory(diag);
        if (result != Z_OK)
            return aotc_fail(diag, AOTC_ERR_FORMAT,
                             "the archive is damaged (%s). Download or copy it again",
                             stream->msg ? stream->msg : "it is truncated");
    }
    return aotc_fail(diag, AOTC_ERR_LIMIT, "the archive expands to over %zu bytes", most_bytes);
}

aotc_status aotc_check_gzip(aotc_bytes file, size_t most_bytes, aotc_diag *diag)
{
    z_stream stream = {.next_in = (const unsigned char *)file.data};
    const unsigned char *end = stream.next_in + file.size;
    if (!starts_gzip(stream.next_in, end))
        return AOTC_OK;
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return aotc_out_of_memory(diag);
    aotc_status status = inflate_all(&stream, end, most_bytes, diag);
    inflateEnd(&stream);
    return status;
}

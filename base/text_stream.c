#include "base/text_stream.h"

#include <stdlib.h>
#include <string.h>

static ssize_t append_text(void *cookie, const char *bytes, size_t size)
{
    aotc_text_stream *text = cookie;
    if (!text->failed && text->capacity - text->size <= size) {
        text->capacity = 2 * text->size + size + 1;
        char *grown = realloc(text->bytes, text->capacity);
        text->bytes = grown ? grown : text->bytes;
        text->failed = !grown;
    }
    if (text->failed)
        return (ssize_t)size;
    if (size > 0)
        memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    text->bytes[text->size] = '\0';
    return (ssize_t)size;
}

aotc_status aotc_text_stream_open(aotc_text_stream *out_text, aotc_diag *diag)
{
    *out_text = (aotc_text_stream){
        .stream = fopencookie(out_text, "w", (cookie_io_functions_t){.write = append_text})};
    return out_text->stream ? AOTC_OK : aotc_out_of_memory(diag);
}

aotc_status aotc_text_stream_flush(aotc_text_stream *text, aotc_diag *diag)
{
    fflush(text->stream);
    append_text(text, "", 0); /* an empty text has its NUL too */
    return text->failed ? aotc_out_of_memory(diag) : AOTC_OK;
}

void aotc_text_stream_close(aotc_text_stream *text)
{
    text->failed = true; /* what is still in the stream's buffer is of no use */
    if (text->stream)
        fclose(text->stream);
    free(text->bytes);
    *text = (aotc_text_stream){0};
}

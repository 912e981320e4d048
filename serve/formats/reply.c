#include "serve/formats/reply.h"

#include <microhttpd.h>

#include "io/array_text.h"

aotc_status aotc_reply_take(aotc_reply *reply, aotc_text_stream *text, aotc_diag *diag)
{
    aotc_status status = aotc_text_stream_flush(text, diag);
    if (status == AOTC_OK) {
        reply->code = MHD_HTTP_OK;
        reply->bytes = text->bytes;
        reply->size = text->size;
        text->bytes = NULL;
    }
    aotc_text_stream_close(text);
    return status;
}

aotc_reply aotc_error_reply(unsigned code, const char *message)
{
    aotc_reply reply = {.type = AOTC_JSON_TYPE};
    aotc_text_stream text;
    if (aotc_text_stream_open(&text, NULL) == AOTC_OK) {
        fputs("{\"error\":", text.stream);
        aotc_write_json_string(text.stream, message);
        fputs("}\n", text.stream);
        aotc_reply_take(&reply, &text, NULL);
    }
    reply.code = code;
    return reply;
}

static unsigned code_of(aotc_status status)
{
    switch (status) {
    case AOTC_ERR_ARGUMENT:
    case AOTC_ERR_FORMAT:
    case AOTC_ERR_MODEL: return MHD_HTTP_BAD_REQUEST;
    case AOTC_ERR_MISMATCH: return MHD_HTTP_NOT_ACCEPTABLE;
    case AOTC_ERR_LIMIT: return MHD_HTTP_CONTENT_TOO_LARGE;
    case AOTC_ERR_UNSUPPORTED: return MHD_HTTP_UNSUPPORTED_MEDIA_TYPE;
    case AOTC_ERR_MEMORY: return MHD_HTTP_SERVICE_UNAVAILABLE;
    default: return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

aotc_reply aotc_failure_reply(aotc_status status, const aotc_diag *diag)
{
    return aotc_error_reply(code_of(status), diag->message);
}

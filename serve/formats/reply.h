/* An answer, ready to be sent. */
#ifndef AOTC_SERVE_FORMATS_REPLY_H
#define AOTC_SERVE_FORMATS_REPLY_H

#include "base/text_stream.h"

#define AOTC_JSON_TYPE "application/json"

typedef struct aotc_reply {
    unsigned code;    /* HTTP's */
    const char *type; /* a literal */
    char *bytes;      /* from malloc(); NULL if memory ran out even for an error */
    size_t size;
    size_t json_size; /* if binary tensors follow the JSON, and else 0 */
} aotc_reply;

/* Closes `text`, and gives its bytes to `reply`, whose code is then 200. */
aotc_status aotc_reply_take(aotc_reply *reply, aotc_text_stream *text, aotc_diag *diag);

/* {"error": message}, as all three protocols' clients can read it. */
aotc_reply aotc_error_reply(unsigned code, const char *message);
/* The same, with the code that says whose fault `status` is. */
aotc_reply aotc_failure_reply(aotc_status status, const aotc_diag *diag);

#endif

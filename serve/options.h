/* What a server is told when it starts. docs/users/serving.md explains each setting. */
#ifndef AOTC_SERVE_OPTIONS_H
#define AOTC_SERVE_OPTIONS_H

#include "aotc/runtime.h"
#include "base/status.h"

#define AOTC_MEBIBYTE ((uint64_t)1 << 20)

typedef struct aotc_serve_limits {
    uint64_t body_bytes;   /* of a request, as it is sent and when it is inflated */
    uint64_t output_bytes; /* of all of a run's outputs */
    uint32_t pixels;       /* of an image */
    uint32_t queue;        /* requests that wait for a run */
    uint32_t connections;
    double seconds; /* for a client to send a request, and again to take the answer */
} aotc_serve_limits;

/* Hears of each plan that is loaded or turned down, and of the server's own failures. `text` may
 * hold any bytes. Threads: any of the server's may call it, several at once. */
typedef struct aotc_serve_log {
    void (*write)(void *context, const char *text);
    void *context;
} aotc_serve_log;

/* Start from aotc_serve_defaults(). All that it points to outlives the server. */
typedef struct aotc_serve_options {
    const char *const *paths; /* of plans, or of folders that hold some */
    size_t path_count;
    const char *host;
    uint32_t port; /* 0 has the system choose */
    /* Zero is the default in these three. */
    uint32_t workers;    /* how many runs may go on at once */
    uint32_t most_batch; /* rows */
    aotc_instance_options instance;
    aotc_serve_limits limits;
    aotc_serve_log log;
} aotc_serve_options;

aotc_serve_options aotc_serve_defaults(void);

void aotc_serve_say(const aotc_serve_options *options, const char *format, ...) AOTC_PRINTF(2, 3);

#endif

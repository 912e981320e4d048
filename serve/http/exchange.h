/* Takes a request from libmicrohttpd, hands it to the queue, and sends its answer. */
#ifndef AOTC_SERVE_HTTP_EXCHANGE_H
#define AOTC_SERVE_HTTP_EXCHANGE_H

#include <microhttpd.h>

#include "serve/http/service.h"

enum {
    /* Connections past the limit that are taken, to be told so. */
    AOTC_SURPLUS_CONNECTIONS = 64
};

/* A daemon without threads, which MHD_run() drives. NULL if it cannot start. */
struct MHD_Daemon *aotc_start_daemon(aotc_service *service, int listening_socket);

/* Has the daemon's next run send the answers that the workers have finished. */
void aotc_resume_finished(aotc_service *service);

#endif

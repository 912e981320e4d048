/* The socket that a server listens on. */
#ifndef AOTC_SERVE_HTTP_LISTENER_H
#define AOTC_SERVE_HTTP_LISTENER_H

#include <netdb.h>
#include <stdint.h>

#include "base/status.h"

typedef struct aotc_listener {
    int socket;                                              /* -1 once it is closed */
    char url[sizeof "http://[]:" + NI_MAXHOST + NI_MAXSERV]; /* with the port that it got */
} aotc_listener;

/* Takes the address, so that a clash is found before plans are loaded. Clients are refused until
 * aotc_listener_start(). */
aotc_status aotc_listener_bind(const char *host, uint32_t port, aotc_listener *out_listener,
                               aotc_diag *diag);
aotc_status aotc_listener_start(const aotc_listener *listener, aotc_diag *diag);
void aotc_listener_close(aotc_listener *listener);

#endif

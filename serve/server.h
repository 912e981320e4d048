/* Serves plans over HTTP, as docs/users/serving.md describes.
 *
 * The thread that calls aotc_server_run() does all the talking (http/). Workers read requests and
 * write answers (formats/), and run the plans (models/). One more thread reloads those. */
#ifndef AOTC_SERVE_SERVER_H
#define AOTC_SERVE_SERVER_H

#include "serve/options.h"

typedef struct aotc_server aotc_server;

/* Loads the plans, starts the threads and listens. Signals are left to the caller. */
aotc_status aotc_server_create(const aotc_serve_options *options, aotc_server **out,
                               aotc_diag *diag);
/* Accepts NULL. */
void aotc_server_destroy(aotc_server *server);

/* Such as "http://127.0.0.1:8080". */
const char *aotc_server_url(const aotc_server *server);

/* Returns when the server has drained. */
aotc_status aotc_server_run(aotc_server *server, aotc_diag *diag);

/* Any thread may call these two, and they return at once. */

/* Takes no more connections, and answers the requests of those that it has. */
void aotc_server_drain(aotc_server *server);
/* Loads every plan again, whether its file has changed or not. */
void aotc_server_reload(aotc_server *server);

#endif

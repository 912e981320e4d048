/* The open connections, and how long each may take. libmicrohttpd's own timeout starts again with
 * every byte, so it would never end a client that sends one now and then. */
#ifndef AOTC_SERVE_HTTP_CLIENTS_H
#define AOTC_SERVE_HTTP_CLIENTS_H

#include <sys/queue.h>

#include "serve/formats/reply.h"
#include "serve/options.h"

typedef enum aotc_client_phase {
    AOTC_CLIENT_NEW,
    AOTC_CLIENT_IDLE,        /* between requests */
    AOTC_CLIENT_SENDING,     /* a request, whose first line has come */
    AOTC_CLIENT_WAITING,     /* for a worker */
    AOTC_CLIENT_TAKING,      /* the answer */
    AOTC_CLIENT_INTERRUPTED, /* it has its answer, and may still be sending */
    AOTC_CLIENT_CUT_OFF
} aotc_client_phase;

typedef struct aotc_client {
    int socket;
    aotc_client_phase phase;
    int64_t since;   /* in nanoseconds */
    bool is_surplus; /* it came when there were too many */
    TAILQ_ENTRY(aotc_client) link;
} aotc_client;

typedef struct aotc_clients {
    TAILQ_HEAD(, aotc_client) all;
    size_t count;
    uint64_t timeouts;
    const aotc_serve_limits *limits;
    bool is_draining;
} aotc_clients;

void aotc_clients_start(aotc_clients *clients, const aotc_serve_limits *limits);
/* NULL, with the socket shut down, if memory runs out. */
aotc_client *aotc_clients_add(aotc_clients *clients, int socket);
/* Accepts NULL. */
void aotc_clients_remove(aotc_clients *clients, aotc_client *client);
/* Cuts off those whose time is over. */
void aotc_clients_sweep(aotc_clients *clients);

void aotc_client_enter(aotc_client *client, aotc_client_phase phase);
/* Answers in the middle of a body, which libmicrohttpd cannot. The connection stays open to take
 * the rest, since closing it then would destroy the answer. */
void aotc_client_interrupt(aotc_client *client, const aotc_reply *reply);

#endif

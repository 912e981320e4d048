#include "serve/http/clients.h"

#include <math.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Load balancers keep an idle connection for 60 s, and expect to be the ones that close it. */
#define IDLE_SECONDS 75.0
/* A client that has been silent for less than this may have a request on its way. */
#define GRACE_SECONDS 1.0

enum {
    HEAD_BYTES = 256
};

void aotc_clients_start(aotc_clients *clients, const aotc_serve_limits *limits)
{
    *clients = (aotc_clients){.limits = limits};
    TAILQ_INIT(&clients->all);
}

void aotc_client_enter(aotc_client *client, aotc_client_phase phase)
{
    if (client->phase == AOTC_CLIENT_CUT_OFF)
        return;
    client->phase = phase;
    client->since = aotc_nanoseconds();
}

void aotc_client_interrupt(aotc_client *client, const aotc_reply *reply)
{
    char head[HEAD_BYTES];
    snprintf(
        head, sizeof head,
        "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n",
        reply->code, MHD_get_reason_phrase_for(reply->code), reply->type, reply->size);
    struct iovec pieces[] = {{head, strlen(head)}, {reply->bytes, reply->size}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = AOTC_COUNT(pieces)};
    sendmsg(client->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    shutdown(client->socket, SHUT_WR);
    client->phase = AOTC_CLIENT_INTERRUPTED;
}

/* libmicrohttpd then finds the socket closed, and lets go of it. */
static void cut_off(aotc_client *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->phase = AOTC_CLIENT_CUT_OFF;
}

/* 1 if bytes have come that are not yet read, 0 if no more will, and else -1. */
static ssize_t peek(const aotc_client *client)
{
    char byte;
    return recv(client->socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
}

static bool has_no_request(const aotc_client *client)
{
    return client->phase == AOTC_CLIENT_NEW || client->phase == AOTC_CLIENT_IDLE;
}

static double seconds_in_phase(const aotc_client *client, int64_t now)
{
    return (double)(now - client->since) / 1e9;
}

/* Returns whether there was one that could go. */
static bool cut_off_the_idlest(aotc_clients *clients, int64_t now)
{
    aotc_client *idlest = NULL;
    for (aotc_client *client = TAILQ_FIRST(&clients->all); client;
         client = TAILQ_NEXT(client, link)) {
        if (has_no_request(client) && (!idlest || client->since < idlest->since))
            idlest = client;
    }
    if (!idlest || seconds_in_phase(idlest, now) < GRACE_SECONDS || peek(idlest) > 0)
        return false;
    cut_off(idlest);
    return true;
}

aotc_client *aotc_clients_add(aotc_clients *clients, int socket)
{
    aotc_client *client = malloc(sizeof *client);
    if (!client) {
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    *client = (aotc_client){.socket = socket, .since = aotc_nanoseconds()};
    client->is_surplus = clients->count >= clients->limits->connections &&
                         !cut_off_the_idlest(clients, client->since);
    TAILQ_INSERT_TAIL(&clients->all, client, link);
    clients->count++;
    return client;
}

void aotc_clients_remove(aotc_clients *clients, aotc_client *client)
{
    if (!client)
        return;
    TAILQ_REMOVE(&clients->all, client, link);
    clients->count--;
    free(client);
}

static double allowed_seconds(const aotc_clients *clients, const aotc_client *client)
{
    double seconds = clients->limits->seconds;
    if (client->phase == AOTC_CLIENT_WAITING || client->phase == AOTC_CLIENT_CUT_OFF)
        return INFINITY;
    if (client->is_surplus || (clients->is_draining && has_no_request(client)))
        return fmin(seconds, GRACE_SECONDS);
    return client->phase == AOTC_CLIENT_IDLE ? fmax(seconds, IDLE_SECONDS) : seconds;
}

static void time_out(aotc_clients *clients, aotc_client *client)
{
    /* A request that has just come is read first. */
    if (has_no_request(client) && peek(client) > 0)
        return;
    clients->timeouts +=
        client->phase == AOTC_CLIENT_SENDING || client->phase == AOTC_CLIENT_TAKING;
    if (client->phase == AOTC_CLIENT_SENDING) {
        aotc_diag why;
        aotc_diag_set(&why, "the request took over %g s to arrive, the limit of --timeout",
                      allowed_seconds(clients, client));
        aotc_reply reply = aotc_error_reply(MHD_HTTP_REQUEST_TIMEOUT, why.message);
        aotc_client_interrupt(client, &reply);
        free(reply.bytes);
    }
    cut_off(client);
}

void aotc_clients_sweep(aotc_clients *clients)
{
    int64_t now = aotc_nanoseconds();
    for (aotc_client *client = TAILQ_FIRST(&clients->all); client;
         client = TAILQ_NEXT(client, link)) {
        if (seconds_in_phase(client, now) > allowed_seconds(clients, client))
            time_out(clients, client);
        /* libmicrohttpd misses a hang-up that comes together with the last bytes. */
        else if (client->phase == AOTC_CLIENT_SENDING && peek(client) == 0)
            cut_off(client);
    }
}

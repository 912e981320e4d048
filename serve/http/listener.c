#include "serve/http/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Returns the system's error number. */
static int bind_to(const struct addrinfo *address, aotc_listener *listener)
{
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0)
        return errno;
    const int yes = 1;
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    if (setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(listener->socket, address->ai_addr, address->ai_addrlen) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) != 0) {
        int error = errno;
        aotc_listener_close(listener);
        return error;
    }
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->url, sizeof listener->url,
             address->ai_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return 0;
}

aotc_status aotc_listener_bind(const char *host, uint32_t port, aotc_listener *out_listener,
                               aotc_diag *diag)
{
    *out_listener = (aotc_listener){.socket = -1};
    char service[NI_MAXSERV];
    snprintf(service, sizeof service, "%" PRIu32, port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int error = getaddrinfo(host, service, &hints, &found);
    if (error != 0)
        return aotc_fail(diag, AOTC_ERR_IO, "cannot listen on '%s': %s", host, gai_strerror(error));
    for (const struct addrinfo *address = found; address; address = address->ai_next) {
        error = bind_to(address, out_listener);
        if (error == 0 || error == EADDRINUSE)
            break;
    }
    freeaddrinfo(found);
    if (error == 0)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_IO, "cannot listen on port %s of %s: %s%s", service, host,
                     strerror(error), error == EADDRINUSE ? "; choose another with --port" : "");
}

aotc_status aotc_listener_start(const aotc_listener *listener, aotc_diag *diag)
{
    if (listen(listener->socket, SOMAXCONN) == 0)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_IO, "cannot listen on %s: %s", listener->url, strerror(errno));
}

void aotc_listener_close(aotc_listener *listener)
{
    if (listener->socket >= 0)
        close(listener->socket);
    listener->socket = -1;
}

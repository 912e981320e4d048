#include "serve/server.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "serve/http/exchange.h"
#include "serve/http/listener.h"

enum {
    SWEEP_MILLISECONDS = 100,
    /* For all but the clients within the limit: the surplus, plans, libraries and the GPU. */
    RESERVED_FILES = AOTC_SURPLUS_CONNECTIONS + 128
};

struct aotc_server {
    aotc_service service;
    aotc_listener listener;
    struct MHD_Daemon *daemon;
    int doorbell;
    atomic_bool should_drain;
    double next_sweep; /* in milliseconds */
};

static void fit_connections_to_files(aotc_serve_options *options)
{
    struct rlimit files;
    uint32_t *connections = &options->limits.connections;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= *connections + RESERVED_FILES)
        return;
    *connections = files.rlim_cur > RESERVED_FILES ? (uint32_t)files.rlim_cur - RESERVED_FILES : 1;
    aotc_serve_say(options, "the limit on open files leaves room for %" PRIu32 " connections",
                   *connections);
}

static aotc_status equip(aotc_server *server, aotc_diag *diag)
{
    aotc_service *service = &server->service;
    aotc_serve_options *options = &service->options;
    fit_connections_to_files(options);
    aotc_clients_start(&service->clients, &options->limits);
    AOTC_TRY(aotc_listener_bind(options->host, options->port, &server->listener, diag));
    AOTC_TRY(aotc_served_models_open(&service->models, options, diag));
    service->counts = calloc(service->models.count, sizeof *service->counts);
    if (!service->counts)
        return aotc_out_of_memory(diag);
    server->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (server->doorbell < 0)
        return aotc_fail(diag, AOTC_ERR_IO, "cannot make an eventfd: %s", strerror(errno));
    AOTC_TRY(aotc_queue_create(options, server->doorbell, &service->queue, diag));
    AOTC_TRY(aotc_listener_start(&server->listener, diag));
    server->daemon = aotc_start_daemon(service, server->listener.socket);
    if (server->daemon)
        return AOTC_OK;
    server->listener.socket = -1; /* which libmicrohttpd may have closed */
    return aotc_fail(diag, AOTC_ERR_LIBRARY, "libmicrohttpd cannot start");
}

aotc_status aotc_server_create(const aotc_serve_options *options, aotc_server **out,
                               aotc_diag *diag)
{
    *out = NULL;
    aotc_server *server = malloc(sizeof *server);
    if (!server)
        return aotc_out_of_memory(diag);
    *server = (aotc_server){.service.options = *options, .listener.socket = -1, .doorbell = -1};
    aotc_status status = equip(server, diag);
    if (status == AOTC_OK)
        *out = server;
    else
        aotc_server_destroy(server);
    return status;
}

void aotc_server_destroy(aotc_server *server)
{
    if (!server)
        return;
    aotc_service *service = &server->service;
    if (server->daemon) {
        /* libmicrohttpd cannot stop while a connection is suspended. */
        aotc_queue_stop(service->queue);
        aotc_resume_finished(service);
        if (server->listener.socket >= 0)
            MHD_quiesce_daemon(server->daemon);
        MHD_stop_daemon(server->daemon);
    }
    aotc_listener_close(&server->listener);
    aotc_queue_destroy(service->queue);
    aotc_served_models_close(&service->models);
    free(service->counts);
    if (server->doorbell >= 0)
        close(server->doorbell);
    free(server);
}

const char *aotc_server_url(const aotc_server *server)
{
    return server->listener.url;
}

void aotc_server_drain(aotc_server *server)
{
    server->should_drain = true;
    eventfd_write(server->doorbell, 1);
}

void aotc_server_reload(aotc_server *server)
{
    aotc_served_models_reload(&server->service.models);
}

/* Those that the system has already connected are taken first, as closing would reset them. */
static void stop_listening(aotc_server *server)
{
    aotc_service *service = &server->service;
    service->clients.is_draining = true;
    struct pollfd backlog = {.fd = server->listener.socket, .events = POLLIN};
    for (int round = 0; round < SOMAXCONN && poll(&backlog, 1, 0) > 0; round++)
        MHD_run(server->daemon);
    MHD_quiesce_daemon(server->daemon);
    aotc_listener_close(&server->listener);
    aotc_serve_say(&service->options, "draining %zu connections", service->clients.count);
}

static void wait_for_events(const aotc_server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    if (MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES && milliseconds == 0)
        return;
    struct pollfd sources[] = {
        {.fd = server->doorbell, .events = POLLIN},
        {.fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
         .events = POLLIN},
    };
    poll(sources, AOTC_COUNT(sources), server->service.clients.count ? SWEEP_MILLISECONDS : -1);
    eventfd_t rings;
    if (sources[0].revents)
        eventfd_read(server->doorbell, &rings);
}

aotc_status aotc_server_run(aotc_server *server, aotc_diag *diag)
{
    aotc_clients *clients = &server->service.clients;
    for (;;) {
        aotc_resume_finished(&server->service);
        size_t before = clients->count;
        if (MHD_run(server->daemon) != MHD_YES)
            return aotc_fail(diag, AOTC_ERR_LIBRARY, "libmicrohttpd failed: %s", strerror(errno));
        if (server->should_drain && !clients->is_draining)
            stop_listening(server);
        if (clients->is_draining && clients->count == 0)
            return AOTC_OK;
        if (aotc_milliseconds() >= server->next_sweep) {
            aotc_clients_sweep(clients);
            server->next_sweep = aotc_milliseconds() + SWEEP_MILLISECONDS;
        }
        /* If it was full, only its next run has the daemon listen again. */
        if (clients->count >= before)
            wait_for_events(server);
    }
}

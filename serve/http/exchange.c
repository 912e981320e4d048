#include "serve/http/exchange.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/number.h"
#include "serve/formats/open_inference.h"
#include "serve/http/metrics.h"
#include "serve/http/routes.h"

#define RETRY_SECONDS "1"

enum {
    /* For a request's headers, and the piece of its body that one read takes. */
    CONNECTION_BYTES = 128 * 1024,
    HELD_BODIES = 16, /* of the largest size: the most memory for all bodies and answers */
    LONGEST_INTEGER = 24
};

typedef struct exchange {
    aotc_job job; /* first, so that a finished job leads here */
    aotc_service *service;
    struct MHD_Connection *connection;
    aotc_client *client;
    aotc_route route; /* once it has a reply, the body is only counted */
    int64_t began;
    char *buffer;
    size_t padding, capacity; /* of the buffer, before the body and for it */
    uint64_t received;
    uint64_t held; /* its share of the service's count */
} exchange;

static const char *header(const exchange *e, const char *name)
{
    return MHD_lookup_connection_value(e->connection, MHD_HEADER_KIND, name);
}

/* Zero if it is absent or no number. */
static uint64_t number_in_header(const exchange *e, const char *name)
{
    const char *text = header(e, name);
    int64_t number = 0;
    return text && aotc_parse_int(&text, &number) && number > 0 ? (uint64_t)number : 0;
}

static void hold(exchange *e, uint64_t bytes)
{
    e->service->held_bytes += bytes - e->held;
    e->held = bytes;
}

static void drop_body(exchange *e)
{
    free(e->buffer);
    e->buffer = NULL;
    hold(e, 0);
}

static void refuse(exchange *e, unsigned code, const char *format, ...) AOTC_PRINTF(3, 4);
static void refuse(exchange *e, unsigned code, const char *format, ...)
{
    aotc_diag why = {""};
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(&why, format, args);
    va_end(args);
    drop_body(e);
    free(e->route.reply.bytes);
    e->route.reply = aotc_error_reply(code, why.message);
}

static void count_answer(const exchange *e)
{
    aotc_service *service = e->service;
    if (e->route.model)
        aotc_count_request(&service->counts[e->route.model - service->models.items],
                           e->route.reply.code, (double)(aotc_nanoseconds() - e->began) / 1e9);
}

static bool add_headers(const exchange *e, struct MHD_Response *response)
{
    const aotc_reply *reply = &e->route.reply;
    char json_size[LONGEST_INTEGER];
    snprintf(json_size, sizeof json_size, "%zu", reply->json_size);
    bool is_last = e->service->clients.is_draining || e->client->is_surplus;
    const char *const headers[][2] = {
        {MHD_HTTP_HEADER_CONTENT_TYPE, reply->type},
        {MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff"},
        {AOTC_JSON_LENGTH_HEADER, reply->json_size ? json_size : NULL},
        {MHD_HTTP_HEADER_ALLOW, e->route.allowed},
        {MHD_HTTP_HEADER_RETRY_AFTER,
         reply->code == MHD_HTTP_SERVICE_UNAVAILABLE ? RETRY_SECONDS : NULL},
        {MHD_HTTP_HEADER_CONNECTION, is_last ? "close" : NULL},
    };
    for (size_t i = 0; i < AOTC_COUNT(headers); i++) {
        if (headers[i][1] && !MHD_add_response_header(response, headers[i][0], headers[i][1]))
            return false;
    }
    return true;
}

static enum MHD_Result send_reply(exchange *e)
{
    const aotc_reply *reply = &e->route.reply;
    count_answer(e);
    aotc_client_enter(e->client, AOTC_CLIENT_TAKING);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(reply->size, reply->bytes, free);
    if (!response)
        return MHD_NO;
    e->route.reply.bytes = NULL;
    bool is_queued =
        add_headers(e, response) && MHD_queue_response(e->connection, reply->code, response);
    MHD_destroy_response(response);
    return is_queued ? MHD_YES : MHD_NO;
}

static void interrupt(exchange *e)
{
    count_answer(e);
    aotc_client_interrupt(e->client, &e->route.reply);
}

static bool refuses_size(exchange *e, uint64_t bytes)
{
    uint64_t most = e->service->options.limits.body_bytes;
    if (bytes > most)
        refuse(e, MHD_HTTP_CONTENT_TOO_LARGE,
               "the body has over %" PRIu64 " bytes, the limit of --max-body", most);
    return bytes > most;
}

static enum MHD_Result begin(exchange *e, const char *method, const char *path)
{
    const aotc_serve_limits *limits = &e->service->options.limits;
    e->route = aotc_find_route(e->service, method, path, header(e, AOTC_TARGET_HEADER));
    if (e->client->is_surplus)
        refuse(e, MHD_HTTP_SERVICE_UNAVAILABLE,
               "the server has %" PRIu32 " connections, the limit of --max-connections",
               limits->connections);
    const char *framing = header(e, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    if (framing && strcasecmp(framing, "chunked") != 0) {
        refuse(e, MHD_HTTP_NOT_IMPLEMENTED, "the only Transfer-Encoding is chunked");
        return send_reply(e);
    }
    uint64_t length = number_in_header(e, MHD_HTTP_HEADER_CONTENT_LENGTH);
    bool is_too_large = refuses_size(e, length);
    /* A client that asked first has sent no body, and need not. */
    if (e->route.reply.code && header(e, MHD_HTTP_HEADER_EXPECT))
        return send_reply(e);
    if (is_too_large || (e->client->is_surplus && (length > 0 || framing)))
        interrupt(e);
    e->capacity = (size_t)length;
    /* Binary tensors are then aligned, and can be used where they lie. */
    e->padding = (size_t)(-number_in_header(e, AOTC_JSON_LENGTH_HEADER) % alignof(max_align_t));
    return MHD_YES;
}

static bool make_room(exchange *e, size_t bytes)
{
    if (e->buffer && bytes <= e->capacity)
        return true;
    size_t capacity = bytes <= e->capacity ? e->capacity : 2 * bytes;
    char *grown = realloc(e->buffer, e->padding + capacity + 1);
    if (!grown)
        return false;
    e->buffer = grown;
    e->capacity = capacity;
    return true;
}

static void receive(exchange *e, const char *piece, size_t size)
{
    size_t before = (size_t)e->received;
    e->received += size;
    if (refuses_size(e, e->received))
        interrupt(e);
    if (e->route.reply.code)
        return;
    uint64_t most_held = HELD_BODIES * aotc_max_i64((int64_t)e->service->options.limits.body_bytes,
                                                    (int64_t)AOTC_MEBIBYTE);
    if (e->service->held_bytes + size > most_held || !make_room(e, before + size)) {
        refuse(e, MHD_HTTP_SERVICE_UNAVAILABLE, "other requests have all the server's memory");
        return;
    }
    memcpy(e->buffer + e->padding + before, piece, size);
    hold(e, e->received);
}

static aotc_request request_of(const exchange *e)
{
    return (aotc_request){
        .api = e->route.api,
        .body = {e->buffer ? e->buffer + e->padding : "", (size_t)e->received},
        .content_type = header(e, MHD_HTTP_HEADER_CONTENT_TYPE),
        .content_encoding = header(e, MHD_HTTP_HEADER_CONTENT_ENCODING),
        .accept = header(e, MHD_HTTP_HEADER_ACCEPT),
        .json_length = header(e, AOTC_JSON_LENGTH_HEADER),
        .top = MHD_lookup_connection_value(e->connection, MHD_GET_ARGUMENT_KIND, "top"),
        .output = MHD_lookup_connection_value(e->connection, MHD_GET_ARGUMENT_KIND, "output"),
        .connection = e->connection,
    };
}

/* If the queue does not take it, it has a reply. */
static bool submit(exchange *e)
{
    aotc_service *service = e->service;
    aotc_served_model *model = e->route.model;
    aotc_revision *revision = aotc_served_model_hold(model);
    e->job = (aotc_job){.model = model,
                        .revision = revision,
                        .inference = {.request = request_of(e),
                                      .model_name = model->name,
                                      .plan = revision->plan,
                                      .limits = &service->options.limits}};
    if (aotc_route_takes_version(&e->route, revision->plan)) {
        if (aotc_queue_submit(service->queue, &e->job))
            return true;
        refuse(e, MHD_HTTP_SERVICE_UNAVAILABLE,
               "the server is busy: %" PRIu32 " requests wait, the limit of --queue",
               service->options.limits.queue);
    }
    aotc_revision_release(revision);
    return false;
}

static enum MHD_Result end_of_body(exchange *e)
{
    if (e->route.reply.code || !submit(e))
        return send_reply(e);
    /* Until it is resumed, the connection and its headers stay as they are. */
    MHD_suspend_connection(e->connection);
    aotc_client_enter(e->client, AOTC_CLIENT_WAITING);
    return MHD_YES;
}

void aotc_resume_finished(aotc_service *service)
{
    for (aotc_job *job; (job = aotc_queue_take_finished(service->queue));) {
        exchange *e = (exchange *)job;
        e->route.reply = job->reply;
        drop_body(e);
        hold(e, job->reply.size);
        MHD_resume_connection(e->connection);
    }
}

static aotc_client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* It is called for the headers, for each piece of the body, at its end, and after a resumption. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *size, void **kept)
{
    (void)version;
    aotc_client *client = client_of(connection);
    if (!client || client->phase == AOTC_CLIENT_CUT_OFF)
        return MHD_NO;
    exchange *e = *kept;
    if (!e) {
        *kept = e = malloc(sizeof *e);
        if (!e)
            return MHD_NO;
        *e = (exchange){.service = context,
                        .connection = connection,
                        .client = client,
                        .began = aotc_nanoseconds()};
        return begin(e, method, path);
    }
    bool has_answer = client->phase == AOTC_CLIENT_INTERRUPTED;
    if (*size == 0)
        return has_answer ? MHD_NO : end_of_body(e);
    if (!has_answer)
        receive(e, piece, *size);
    *size = 0;
    return MHD_YES;
}

static void *on_request_line(void *context, const char *uri, struct MHD_Connection *connection)
{
    (void)context, (void)uri;
    aotc_client *client = client_of(connection);
    if (client)
        aotc_client_enter(client, AOTC_CLIENT_SENDING);
    return NULL;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **kept,
                           enum MHD_RequestTerminationCode how)
{
    (void)context, (void)connection, (void)how;
    exchange *e = *kept;
    *kept = NULL;
    if (!e)
        return;
    aotc_client_enter(e->client, AOTC_CLIENT_IDLE);
    drop_body(e);
    free(e->route.reply.bytes);
    free(e);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **kept,
                          enum MHD_ConnectionNotificationCode what)
{
    aotc_service *service = context;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        aotc_clients_remove(&service->clients, *kept);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *kept = aotc_clients_add(&service->clients, socket);
}

struct MHD_Daemon *aotc_start_daemon(aotc_service *service, int listening_socket)
{
    unsigned connections = service->options.limits.connections + AOTC_SURPLUS_CONNECTIONS;
    /* clang-format off */
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                            on_request, service,
                            MHD_OPTION_LISTEN_SOCKET, listening_socket,
                            MHD_OPTION_CONNECTION_LIMIT, connections,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, service,
                            MHD_OPTION_URI_LOG_CALLBACK, on_request_line, service,
                            MHD_OPTION_NOTIFY_COMPLETED, on_request_end, service,
                            MHD_OPTION_END);
    /* clang-format on */
}

#include "serve/http/routes.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "io/array_text.h"
#include "serve/formats/open_inference.h"
#include "serve/formats/ports.h"
#include "serve/http/metrics.h"

#define READ "GET, HEAD"
#define SEND "POST, PUT"
#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum {
    SHOWN_CHARACTERS = 200
};

/* What a page is written from. */
typedef struct page {
    FILE *out;
    aotc_service *service;
    const char *name; /* of the model in the path, if there is one */
    const aotc_revision *revision;
    aotc_diag why; /* if the code is not 200 */
} page;

/* Returns HTTP's code. */
typedef unsigned page_writer(page *p);

static unsigned check_revision(page *p, const char *name, const aotc_revision *revision)
{
    if (!revision->is_failing)
        return MHD_HTTP_OK;
    aotc_diag_set(&p->why, "the GPU failed in the last run of '%s'", name);
    return MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned check_life(page *p)
{
    aotc_served_models *models = &p->service->models;
    unsigned code = MHD_HTTP_OK;
    for (size_t i = 0; code == MHD_HTTP_OK && i < models->count; i++) {
        aotc_revision *revision = aotc_served_model_hold(&models->items[i]);
        code = check_revision(p, models->items[i].name, revision);
        aotc_revision_release(revision);
    }
    return code;
}

static unsigned check_readiness(page *p)
{
    if (!p->service->clients.is_draining)
        return p->revision ? check_revision(p, p->name, p->revision) : check_life(p);
    aotc_diag_set(&p->why, "the server is shutting down");
    return MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned write_live(page *p)
{
    fputs("{\"live\":true}\n", p->out);
    return check_life(p);
}

static unsigned write_ready(page *p)
{
    fputs("{\"ready\":true}\n", p->out);
    return check_readiness(p);
}

static unsigned write_ping(page *p)
{
    fputs("{\"status\":\"Healthy\"}\n", p->out);
    return check_readiness(p);
}

static unsigned write_model_ready(page *p)
{
    fputs("{\"name\":", p->out);
    aotc_write_json_string(p->out, p->name);
    fputs(",\"ready\":true}\n", p->out);
    return check_readiness(p);
}

static unsigned write_server(page *p)
{
    fputs("{\"name\":\"aotc\",\"version\":\"" AOTC_VERSION
          "\",\"extensions\":[\"binary_tensor_data\",\"classification\"]}\n",
          p->out);
    return MHD_HTTP_OK;
}

static unsigned write_names(page *p)
{
    const aotc_served_models *models = &p->service->models;
    fputs("{\"models\":[", p->out);
    for (size_t i = 0; i < models->count; i++) {
        fputs(i ? "," : "", p->out);
        aotc_write_json_string(p->out, models->items[i].name);
    }
    fputs("]}\n", p->out);
    return MHD_HTTP_OK;
}

static unsigned write_index(page *p)
{
    aotc_served_models *models = &p->service->models;
    fputc('[', p->out);
    for (size_t i = 0; i < models->count; i++) {
        aotc_revision *revision = aotc_served_model_hold(&models->items[i]);
        fputs(i ? ",{\"name\":" : "{\"name\":", p->out);
        aotc_write_json_string(p->out, models->items[i].name);
        fputs(",\"version\":", p->out);
        aotc_write_json_string(p->out, aotc_served_version(revision->plan));
        fprintf(p->out, ",\"state\":\"%s\"}", revision->is_failing ? "UNAVAILABLE" : "READY");
        aotc_revision_release(revision);
    }
    fputs("]\n", p->out);
    return MHD_HTTP_OK;
}

static unsigned write_metadata(page *p)
{
    aotc_write_model_metadata(p->out, p->name, p->revision->plan);
    return MHD_HTTP_OK;
}

static unsigned write_config(page *p)
{
    aotc_write_model_config(p->out, p->name, p->revision->plan);
    return MHD_HTTP_OK;
}

static unsigned write_metrics(page *p)
{
    aotc_write_metrics(p->out, p->service);
    return MHD_HTTP_OK;
}

static unsigned refuse_loading(page *p)
{
    aotc_diag_set(&p->why, "no request loads or unloads a model. The server has those of its "
                           "command line, and reloads each when its file changes");
    return MHD_HTTP_FORBIDDEN;
}

/* In a pattern, N stands for a model's name, V for its version and _ for anything. A row without a
 * writer is an inference. */
static const struct row {
    const char *pattern, *methods;
    page_writer *write;
    aotc_api api;
    const char *type; /* if it is not JSON */
} rows[] = {
    {"/v2/models/N/infer", SEND, .api = AOTC_API_OPEN_INFERENCE},
    {"/v2/models/N/versions/V/infer", SEND, .api = AOTC_API_OPEN_INFERENCE},
    {"/invocations", SEND, .api = AOTC_API_SAGEMAKER},
    {"/predictions/N", SEND, .api = AOTC_API_MODEL_SERVER},
    {"/predictions/N/V", SEND, .api = AOTC_API_MODEL_SERVER},
    {"/ping", READ ", POST", write_ping},
    {"/metrics", READ, write_metrics, .type = METRICS_TYPE},
    {"/v2", READ, write_server},
    {"/v2/health/live", READ, write_live},
    {"/v2/health/ready", READ, write_ready},
    {"/v2/models", READ, write_names},
    {"/v2/models/N", READ, write_metadata},
    {"/v2/models/N/ready", READ, write_model_ready},
    {"/v2/models/N/config", READ, write_config},
    {"/v2/models/N/versions/V", READ, write_metadata},
    {"/v2/models/N/versions/V/ready", READ, write_model_ready},
    {"/v2/models/N/versions/V/config", READ, write_config},
    {"/v2/repository/index", "POST", write_index},
    {"/v2/repository/models/_/_", "POST", refuse_loading},
};

typedef struct captures {
    aotc_bytes name, version;
} captures;

static bool matches(const char *pattern, const char *path, captures *out_captures)
{
    *out_captures = (captures){0};
    for (; *pattern; pattern++) {
        bool is_wild = strchr("NV_", *pattern);
        aotc_bytes piece = {path, is_wild ? strcspn(path, "/") : *path == *pattern};
        if (piece.size == 0)
            return false;
        if (*pattern == 'N')
            out_captures->name = piece;
        else if (*pattern == 'V')
            out_captures->version = piece;
        path += piece.size;
    }
    return !*path || strcmp(path, "/") == 0;
}

static bool takes_method(const char *methods, const char *method)
{
    for (; *methods; methods += strspn(methods, ", ")) {
        size_t length = strcspn(methods, ",");
        if (strlen(method) == length && strncmp(methods, method, length) == 0)
            return true;
        methods += length;
    }
    return false;
}

static bool spells(aotc_bytes piece, const char *text)
{
    return piece.size == strlen(text) && memcmp(piece.data, text, piece.size) == 0;
}

static int shown_length(aotc_bytes piece)
{
    return piece.size < SHOWN_CHARACTERS ? (int)piece.size : SHOWN_CHARACTERS;
}

static aotc_route refusal(unsigned code, const aotc_diag *why)
{
    return (aotc_route){.reply = aotc_error_reply(code, why->message)};
}

static aotc_route find_model(aotc_served_models *models, aotc_bytes name)
{
    for (size_t i = 0; i < models->count; i++) {
        if (name.data ? spells(name, models->items[i].name) : models->count == 1)
            return (aotc_route){.model = &models->items[i]};
    }
    aotc_diag why;
    if (name.data)
        aotc_diag_set(&why, "there is no model '%.*s'; the server has ", shown_length(name),
                      (const char *)name.data);
    else
        aotc_diag_set(&why, "the header " AOTC_TARGET_HEADER " must name one of ");
    aotc_name_list names = {.diag = &why, .count = models->count};
    for (size_t i = 0; i < models->count; i++)
        aotc_name_list_add(&names, models->items[i].name);
    return refusal(name.data ? MHD_HTTP_NOT_FOUND : MHD_HTTP_BAD_REQUEST, &why);
}

bool aotc_route_takes_version(aotc_route *route, const aotc_plan *plan)
{
    if (route->version.size == 0 || spells(route->version, aotc_served_version(plan)))
        return true;
    aotc_diag why;
    aotc_diag_set(&why, "model '%s' has no version '%.*s'; it is at version '%s'",
                  route->model->name, shown_length(route->version),
                  (const char *)route->version.data, aotc_served_version(plan));
    route->reply = aotc_error_reply(MHD_HTTP_NOT_FOUND, why.message);
    return false;
}

static aotc_reply write_page(const struct row *row, page *p)
{
    aotc_text_stream text;
    aotc_status status = aotc_text_stream_open(&text, &p->why);
    if (status != AOTC_OK)
        return aotc_failure_reply(status, &p->why);
    p->out = text.stream;
    unsigned code = row->write(p);
    aotc_reply reply = {.type = row->type ? row->type : AOTC_JSON_TYPE};
    status = aotc_reply_take(&reply, &text, &p->why);
    if (status == AOTC_OK && code == MHD_HTTP_OK)
        return reply;
    free(reply.bytes);
    return status == AOTC_OK ? aotc_error_reply(code, p->why.message)
                             : aotc_failure_reply(status, &p->why);
}

static aotc_route follow(aotc_service *service, const struct row *row, captures named)
{
    if (row->write && !named.name.data)
        return (aotc_route){.reply = write_page(row, &(page){.service = service})};
    aotc_route route = find_model(&service->models, named.name);
    route.api = row->api;
    route.version = named.version;
    if (!route.model || !row->write)
        return route;
    aotc_revision *revision = aotc_served_model_hold(route.model);
    page p = {.service = service, .name = route.model->name, .revision = revision};
    if (aotc_route_takes_version(&route, revision->plan))
        route.reply = write_page(row, &p);
    aotc_revision_release(revision);
    return (aotc_route){.reply = route.reply};
}

aotc_route aotc_find_route(aotc_service *service, const char *method, const char *path,
                           const char *target)
{
    aotc_diag why;
    for (const struct row *row = rows; row < rows + AOTC_COUNT(rows); row++) {
        captures named;
        if (!matches(row->pattern, path, &named))
            continue;
        if (row->api == AOTC_API_SAGEMAKER && target)
            named.name = (aotc_bytes){target, strlen(target)};
        if (takes_method(row->methods, method))
            return follow(service, row, named);
        aotc_diag_set(&why, "this address takes %s, not %.*s", row->methods, SHOWN_CHARACTERS,
                      method);
        aotc_route route = refusal(MHD_HTTP_METHOD_NOT_ALLOWED, &why);
        route.allowed = row->methods;
        return route;
    }
    aotc_diag_set(&why,
                  "there is nothing at %.*s. Send inputs to /predictions/NAME, /invocations or "
                  "/v2/models/NAME/infer; /v2/models lists the names",
                  SHOWN_CHARACTERS, path);
    return refusal(MHD_HTTP_NOT_FOUND, &why);
}

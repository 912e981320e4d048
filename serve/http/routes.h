/* What each address means, and the answers that need no run. */
#ifndef AOTC_SERVE_HTTP_ROUTES_H
#define AOTC_SERVE_HTTP_ROUTES_H

#include "serve/http/service.h"

#define AOTC_TARGET_HEADER "X-Amzn-SageMaker-Target-Model"

/* Either an inference, or else a reply. */
typedef struct aotc_route {
    aotc_served_model *model; /* of an inference */
    aotc_api api;
    aotc_bytes version; /* as the path has it; empty for any */
    aotc_reply reply;
    const char *allowed; /* the methods that the path takes, if this one is wrong */
} aotc_route;

/* `path` outlives the route. `target` is the model that a header names, and may be NULL. */
aotc_route aotc_find_route(aotc_service *service, const char *method, const char *path,
                           const char *target);

/* Whether `plan` has the version that the route asks for. If not, the route gets its reply. */
bool aotc_route_takes_version(aotc_route *route, const aotc_plan *plan);

#endif

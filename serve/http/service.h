/* What requests are answered from. Only the thread that speaks HTTP uses it. */
#ifndef AOTC_SERVE_HTTP_SERVICE_H
#define AOTC_SERVE_HTTP_SERVICE_H

#include "serve/http/clients.h"
#include "serve/models/queue.h"

enum {
    AOTC_HTTP_CODE_END = 600,
    AOTC_LATENCY_BUCKETS = 16
};

/* One model's inference requests. */
typedef struct aotc_request_counts {
    uint64_t by_code[AOTC_HTTP_CODE_END];
    /* Of those that succeeded. */
    uint64_t by_latency[AOTC_LATENCY_BUCKETS];
    double seconds;
} aotc_request_counts;

typedef struct aotc_service {
    aotc_serve_options options;
    aotc_served_models models;
    aotc_request_counts *counts; /* by model */
    aotc_queue *queue;
    aotc_clients clients;
    uint64_t held_bytes; /* of bodies and of answers */
} aotc_service;

#endif

/* What a server counts, in Prometheus's text format. */
#ifndef AOTC_SERVE_HTTP_METRICS_H
#define AOTC_SERVE_HTTP_METRICS_H

#include "serve/http/service.h"

void aotc_count_request(aotc_request_counts *counts, unsigned code, double seconds);
void aotc_write_metrics(FILE *out, aotc_service *service);

#endif

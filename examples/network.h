/* A plan with one input and one float32 output, ready to run. */
#ifndef EXAMPLES_NETWORK_H
#define EXAMPLES_NETWORK_H

#include <stdbool.h>

#include <aotc/runtime.h>

typedef struct network {
    const char *path;
    aotc_plan *plan;
    aotc_instance *instance;
    float *output; /* of the last run */
    size_t output_count;
} network;

/* Both print why they fail. Close a network even if opening it failed. */
bool network_open(const char *path, network *out_network);
bool network_run(network *net, aotc_dtype dtype, size_t rank, const int64_t *shape,
                 const void *input);
void network_close(network *net);

#endif

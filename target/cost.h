/* The cost model. Its estimates steer choices, and never change a result. */
#ifndef AOTC_TARGET_COST_H
#define AOTC_TARGET_COST_H

#include "ir/graph.h"
#include "target/target.h"

enum {
    /* Tasks are counted for this many threads on any machine, so that a plan is the same on all. */
    AOTC_NOMINAL_THREADS = 16,
    /* Less than this is not worth waking another thread for. */
    AOTC_MIN_THREADED_CYCLES = 8000,
    AOTC_CYCLES_PER_NANOSECOND = 3
};

/* Floating-point operations, counting a multiply-add as two. Saturates. */
uint64_t aotc_node_flops(const aotc_graph *graph, const aotc_node *node);
/* The same at any size, taken to grow as a product's terms, a loop's rounds or the largest operand.
 */
aotc_extent aotc_open_flops(const aotc_graph *graph, const aotc_node *node);

typedef struct aotc_cost {
    double nanoseconds; /* on one thread, or on a whole GPU */
    double
        divisible; /* how many of them the runtime spreads over all its threads, or fill the GPU */
} aotc_cost;

/* A rough figure, for a node whose kernel has not been chosen. */
aotc_cost aotc_node_cost(const aotc_graph *graph, const aotc_node *node, const aotc_target *target);

/* The cycles for `arithmetic` on weights of this size, which are read `passes` times. In a whole
 * network the first pass finds them in main memory. */
double aotc_cycles_with_weights(double arithmetic, double bytes, int64_t passes,
                                const aotc_target *target);

#endif

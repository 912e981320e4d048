/* Makes a `fused` node of several others. */
#ifndef AOTC_PASSES_GATHER_H
#define AOTC_PASSES_GATHER_H

#include "ir/graph.h"

typedef struct aotc_gathering {
    aotc_node *const *members; /* in the graph's order */
    int member_count;
    const aotc_value_id *results;
    uint32_t result_count;
    aotc_value_id constant; /* one that goes inside instead of being an input, or 0 */
} aotc_gathering;

/* The node is not yet in the graph, and the members stay as they are. On false the graph has
 * failed. */
bool aotc_gather_nodes(aotc_graph *graph, aotc_arena *scratch, const aotc_gathering *g,
                       aotc_node *out_fused);

#endif

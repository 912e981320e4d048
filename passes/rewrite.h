/* What passes share for changing a graph. */
#ifndef AOTC_PASSES_REWRITE_H
#define AOTC_PASSES_REWRITE_H

#include "ir/graph.h"

/* Zeroed memory in `scratch`. On NULL the graph has failed. */
void *aotc_pass_allocate(aotc_graph *graph, aotc_arena *scratch, size_t count, size_t size);

/* Empties the graph of nodes and returns them, for a pass that adds them again with others
 * between. A value's `producer` is right again once its node is back. */
aotc_node_list aotc_take_nodes(aotc_graph *graph);

/* Closes the gaps left by nodes whose output_count has been set to 0. */
void aotc_remove_empty_nodes(aotc_graph *graph);

/* By value: how many node inputs and graph outputs it is. NULL if the graph has failed. */
uint32_t *aotc_count_uses(aotc_graph *graph, aotc_arena *scratch);
/* By value: the one node that reads it, or AOTC_NONE if it has other uses or none. NULL likewise.
 */
uint32_t *aotc_find_only_users(aotc_graph *graph, aotc_arena *scratch);

/* Nodes added from now on do work of the same layers as `node`. */
void aotc_work_for(aotc_graph *graph, const aotc_node *node);
/* Each merge copies the list, so a pass stops growing a node that stands for this many layers. */
enum {
    AOTC_MAX_MERGED_LAYERS = 256
};

/* Adds the layers of `from` to those of `into`. */
void aotc_merge_layers(aotc_graph *graph, aotc_node *into, const aotc_node *from);

/* Makes the node just added, which made `made`, make `value` instead. */
void aotc_rename_result(aotc_graph *graph, aotc_value_id made, aotc_value_id value);

/* A copy of a constant of floats, in another float type. */
aotc_value_id aotc_add_converted_constant(aotc_graph *graph, aotc_value_id value, aotc_dtype dtype);

/* Of an open value, only the example. */
static inline int64_t aotc_size_of(const aotc_graph *graph, aotc_value_id value)
{
    return aotc_shape_size(&graph->values.items[value].tensor.shape);
}

/* NULL for an input or a constant. */
static inline aotc_node *aotc_producer_of(const aotc_graph *graph, aotc_value_id value)
{
    uint32_t producer = graph->values.items[value].producer;
    return producer == AOTC_NONE ? NULL : &graph->nodes.items[producer];
}

#endif

#include "codegen/plan/guards.h"

static bool count_guards(const aotc_back_end *device, const aotc_graph *graph, size_t *count);

/* False if the node keeps guards from waiting. */
static bool count_in_node(const aotc_back_end *device, const aotc_graph *graph,
                          const aotc_node *node, size_t *count)
{
    size_t before = *count;
    switch (node->kind) {
    case AOTC_NODE_CUSTOM:
    case AOTC_NODE_BRANCH: return false;
    case AOTC_NODE_LOOP:
        return !node->loop.conditional && count_guards(device, node->subgraphs[0], count) &&
               *count - before <= 1;
    case AOTC_NODE_ROUTINE:
        if (!aotc_is_guard(node))
            return device->has_routine(graph, node);
        ++*count;
        return aotc_tensor_of(graph, node->inputs[2]).data;
    default: return true;
    }
}

static bool count_guards(const aotc_back_end *device, const aotc_graph *graph, size_t *count)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (!count_in_node(device, graph, &graph->nodes.items[i], count))
            return false;
    }
    return true;
}

bool aotc_guards_can_wait(const aotc_back_end *device, const aotc_graph *graph)
{
    return device->on_device && count_guards(device, graph, &(size_t){0});
}

/* Adds the copies without which a value would have to be in two places: each piece of a concat and
 * each output gets bytes that are its own. aotc_place_memory() relies on it. */
#include "ir/states.h"
#include "ir/views.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

static aotc_value_id add_copy(aotc_graph *graph, aotc_value_id value)
{
    aotc_value_id copy = aotc_add_copy(graph, value);
    graph->values.items[copy].source = AOTC_NONE;
    return copy;
}

/* Within a concat on another axis, a piece would no longer be evenly spaced runs. */
static bool can_be_made_in_place(const aotc_graph *graph, aotc_value_id piece, int axis)
{
    const aotc_node *producer = aotc_producer_of(graph, piece);
    if (!producer)
        return aotc_lies_in_cache(graph, piece);
    return (producer->kind == AOTC_NODE_COMPUTE || aotc_is_product(producer) ||
            (producer->kind == AOTC_NODE_FUSED && producer->output_count == 1) ||
            (producer->kind == AOTC_NODE_CONCAT && producer->axis == axis));
}

/* The value made by a node that `value` is, or is a view of the whole of. 0 if there is none. */
static aotc_value_id whole_buffer(const aotc_graph *graph, aotc_value_id value)
{
    aotc_extent size = aotc_shape_count(aotc_shape_of(graph, value));
    const aotc_node *producer;
    while ((producer = aotc_producer_of(graph, value)) && producer->kind == AOTC_NODE_VIEW)
        value = producer->inputs[0];
    return producer && aotc_extent_equal(aotc_shape_count(aotc_shape_of(graph, value)), size)
               ? value
               : 0;
}

void aotc_pass_separate(aotc_graph *graph, const aotc_pass_context *context)
{
    const uint32_t *uses = aotc_count_uses(graph, context->scratch);
    bool *claimed =
        aotc_pass_allocate(graph, context->scratch, graph->values.count, sizeof *claimed);
    if (!uses || !claimed)
        return;
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (size_t n = 0; n < nodes.count; n++) {
        aotc_node *node = &nodes.items[n];
        aotc_work_for(graph, node);
        for (uint32_t i = 0; node->kind == AOTC_NODE_CONCAT && i < node->input_count; i++) {
            if (uses[node->inputs[i]] > 1 ||
                !can_be_made_in_place(graph, node->inputs[i], node->axis))
                node->inputs[i] = add_copy(graph, node->inputs[i]);
        }
        aotc_add_node(graph, node);
    }
    for (size_t i = 0; i < graph->outputs.count && graph->status == AOTC_OK; i++) {
        aotc_value_id *output = &graph->outputs.items[i].value;
        aotc_value_id buffer = whole_buffer(graph, *output);
        /* A loop hands on each of its results separately. */
        if (!buffer || (claimed[buffer] && !graph->draws.has_rounds)) {
            const aotc_node *producer = aotc_producer_of(graph, *output);
            aotc_work_for(graph, producer ? producer : &(aotc_node){0});
            *output = add_copy(graph, *output);
        }
        claimed[buffer] = true;
    }
}

#include "passes/rewrite.h"

void *aotc_pass_allocate(aotc_graph *graph, aotc_arena *scratch, size_t count, size_t size)
{
    void *memory = aotc_arena_zeroed(scratch, count, size);
    if (!memory)
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    return memory;
}

aotc_node_list aotc_take_nodes(aotc_graph *graph)
{
    aotc_node_list nodes = graph->nodes;
    graph->nodes = (aotc_node_list){0};
    for (size_t i = 0; i < graph->values.count; i++)
        graph->values.items[i].producer = AOTC_NONE;
    return nodes;
}

void aotc_remove_empty_nodes(aotc_graph *graph)
{
    aotc_node_list nodes = aotc_take_nodes(graph);
    size_t kept = 0;
    for (size_t n = 0; n < nodes.count; n++) {
        const aotc_node *node = &nodes.items[n];
        for (uint32_t i = 0; i < node->output_count; i++)
            graph->values.items[node->outputs[i]].producer = (uint32_t)kept;
        if (node->output_count > 0)
            nodes.items[kept++] = *node;
    }
    nodes.count = kept;
    graph->nodes = nodes;
}

uint32_t *aotc_count_uses(aotc_graph *graph, aotc_arena *scratch)
{
    uint32_t *uses = aotc_pass_allocate(graph, scratch, graph->values.count, sizeof *uses);
    for (size_t n = 0; uses && n < graph->nodes.count; n++) {
        for (uint32_t i = 0; i < graph->nodes.items[n].input_count; i++)
            uses[graph->nodes.items[n].inputs[i]]++;
    }
    for (size_t i = 0; uses && i < graph->outputs.count; i++)
        uses[graph->outputs.items[i].value]++;
    return uses;
}

uint32_t *aotc_find_only_users(aotc_graph *graph, aotc_arena *scratch)
{
    const uint32_t *uses = aotc_count_uses(graph, scratch);
    uint32_t *only_user =
        aotc_pass_allocate(graph, scratch, graph->values.count, sizeof *only_user);
    if (!uses || !only_user)
        return NULL;
    for (size_t i = 0; i < graph->values.count; i++)
        only_user[i] = AOTC_NONE;
    for (uint32_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        for (uint32_t i = 0; i < node->input_count; i++)
            only_user[node->inputs[i]] = uses[node->inputs[i]] == 1 ? n : AOTC_NONE;
    }
    return only_user;
}

void aotc_work_for(aotc_graph *graph, const aotc_node *node)
{
    graph->current_layers = node->layers;
    graph->current_layer_count = node->layer_count;
}

void aotc_merge_layers(aotc_graph *graph, aotc_node *into, const aotc_node *from)
{
    const aotc_layer **merged = aotc_graph_allocate(
        graph, (size_t)into->layer_count + from->layer_count, sizeof(const aotc_layer *));
    if (!merged)
        return;
    uint32_t count = 0;
    for (uint32_t i = 0, j = 0; i < into->layer_count || j < from->layer_count;) {
        bool own_is_next =
            j == from->layer_count ||
            (i < into->layer_count && into->layers[i]->position < from->layers[j]->position);
        const aotc_layer *next = own_is_next ? into->layers[i++] : from->layers[j++];
        if (count == 0 || merged[count - 1] != next)
            merged[count++] = next;
    }
    into->layers = merged;
    into->layer_count = count;
}

void aotc_rename_result(aotc_graph *graph, aotc_value_id made, aotc_value_id value)
{
    if (graph->status != AOTC_OK)
        return;
    aotc_producer_of(graph, made)->outputs[0] = value;
    graph->values.items[value].producer = graph->values.items[made].producer;
    graph->values.items[made].producer = AOTC_NONE;
}

aotc_value_id aotc_add_converted_constant(aotc_graph *graph, aotc_value_id value, aotc_dtype dtype)
{
    aotc_tensor given = aotc_tensor_of(graph, value), made = {.dtype = dtype, .shape = given.shape};
    void *elements = aotc_graph_allocate(graph, aotc_tensor_bytes(&made), 1);
    for (int64_t i = aotc_shape_size(&given.shape); elements && i-- > 0;)
        aotc_element_set_double(dtype, elements, i,
                                aotc_element_as_double(given.dtype, given.data, i));
    made.data = elements;
    return aotc_add_constant(graph, &made);
}

#include "passes/gather.h"

#include "passes/rewrite.h"

/* The same values, outside the fused node and inside it. */
typedef struct twins {
    aotc_graph *graph, *inside;
    aotc_arena *scratch;
    AOTC_LIST(aotc_value_id) outer, inner, inputs;
    bool failed;
} twins;

static aotc_value_id pair(twins *t, aotc_value_id outer, aotc_value_id inner)
{
    t->failed |= !aotc_list_push(t->scratch, &t->outer, outer) ||
                 !aotc_list_push(t->scratch, &t->inner, inner);
    return inner;
}

static aotc_value_id inner_value(twins *t, aotc_value_id value)
{
    for (size_t i = 0; i < t->inner.count; i++) {
        if (t->outer.items[i] == value)
            return t->inner.items[i];
    }
    aotc_tensor tensor = aotc_tensor_of(t->graph, value);
    t->failed |= !aotc_list_push(t->graph->arena, &t->inputs, value);
    return pair(t, value, aotc_add_input(t->inside, "operand", tensor.dtype, &tensor.shape));
}

static void copy_member(twins *t, aotc_node node)
{
    aotc_value_id *inputs =
        aotc_pass_allocate(t->graph, t->scratch, node.input_count + 1, sizeof *inputs);
    if (!inputs)
        return;
    for (uint32_t i = 0; i < node.input_count; i++)
        inputs[i] = inner_value(t, node.inputs[i]);
    aotc_tensor tensor = aotc_tensor_of(t->graph, node.outputs[0]);
    aotc_value_id output =
        pair(t, node.outputs[0], aotc_add_value(t->inside, tensor.dtype, &tensor.shape));
    node.inputs = inputs;
    node.outputs = &output;
    aotc_add_node(t->inside, &node);
}

bool aotc_gather_nodes(aotc_graph *graph, aotc_arena *scratch, const aotc_gathering *g,
                       aotc_node *out_fused)
{
    twins t = {.graph = graph, .inside = aotc_graph_create(graph->arena), .scratch = scratch};
    *out_fused = (aotc_node){
        .kind = AOTC_NODE_FUSED,
        .outputs = aotc_arena_copy(graph->arena, g->results, g->result_count, sizeof *g->results),
        .output_count = g->result_count,
        .subgraphs = {t.inside}};
    if (t.inside && g->constant) {
        aotc_tensor constant = aotc_tensor_of(graph, g->constant);
        pair(&t, g->constant, aotc_add_constant(t.inside, &constant));
    }
    for (int m = 0; t.inside && m < g->member_count; m++) {
        copy_member(&t, *g->members[m]);
        aotc_merge_layers(graph, out_fused, g->members[m]);
    }
    for (uint32_t i = 0; t.inside && i < g->result_count; i++) {
        const char *name =
            i > 0 ? aotc_arena_format(graph->arena, "result%u", (unsigned)i) : "result";
        t.failed |= !name;
        if (name)
            aotc_add_output(t.inside, name, inner_value(&t, g->results[i]));
    }
    if (t.failed || !t.inside || !out_fused->outputs || t.inside->status != AOTC_OK)
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    out_fused->inputs = t.inputs.items;
    out_fused->input_count = (uint32_t)t.inputs.count;
    return graph->status == AOTC_OK;
}

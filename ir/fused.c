#include "ir/fused.h"

#include "ir/replay.h"

enum {
    /* Computes that each read the one before several times could otherwise take very long. */
    MAX_INLININGS = 256
};

static aotc_expr inline_load(void *context, aotc_builder *b, aotc_value_id value,
                             const aotc_index *at)
{
    aotc_inlining *in = context;
    aotc_dtype dtype = aotc_tensor_of(in->fused->subgraphs[0], value).dtype;
    return aotc_narrow(aotc_inline_value(in, b, value, at), dtype);
}

static aotc_expr inline_with_sum(aotc_inlining *in, const aotc_node *node, const aotc_index *at,
                                 aotc_expr sum)
{
    aotc_replay_hooks hooks = {.load = inline_load, .context = in, .product = &sum};
    return aotc_replay(sum.builder, node, at, &hooks);
}

aotc_expr aotc_inline_node(aotc_inlining *in, aotc_builder *b, const aotc_node *node,
                           const aotc_index *at)
{
    return inline_with_sum(in, node, at, aotc_product(b, AOTC_TYPE_F32));
}

static aotc_expr inline_product(aotc_inlining *in, aotc_builder *b, const aotc_node *matmul,
                                const aotc_index *at)
{
    const aotc_shape *shape = aotc_shape_of(in->fused->subgraphs[0], matmul->outputs[0]);
    aotc_cell cell = in->cell;
    aotc_expr wanted = aotc_flatten(b, at, shape);
    in->met_product = true;
    for (int gate = in->units > 0 ? (int)(shape->dims[1] / in->units) - 1 : 0;; gate--) {
        cell.column = aotc_add(in->cell.column, aotc_int(b, gate * in->units));
        aotc_index own = aotc_cell_index(cell, shape);
        bool is_wanted = aotc_flatten(b, &own, shape).term == wanted.term;
        if (is_wanted || gate == 0) {
            in->strays |= !is_wanted;
            return inline_with_sum(in, matmul, &own, aotc_product_number(b, gate));
        }
    }
}

aotc_expr aotc_inline_value(aotc_inlining *in, aotc_builder *b, aotc_value_id value,
                            const aotc_index *at)
{
    const aotc_graph *graph = in->fused->subgraphs[0];
    const aotc_shape *shape = aotc_shape_of(graph, value);
    uint32_t producer = graph->values.items[value].producer;
    const aotc_node *node = producer == AOTC_NONE ? NULL : &graph->nodes.items[producer];
    if (in->kept && (!node || node == in->kept))
        return aotc_load(b, value, at);
    if (!node) {
        size_t port = 0;
        while (graph->inputs.items[port].value != value)
            port++;
        return aotc_load_flat(in->fused->inputs[port], aotc_flatten(b, at, shape));
    }
    if (++in->count > MAX_INLININGS) {
        in->strays = true;
        return aotc_constant(b, aotc_type_of(aotc_tensor_of(graph, value).dtype), 0);
    }
    if (node->kind == AOTC_NODE_VIEW) {
        aotc_value_id whole = node->inputs[0];
        aotc_index same = aotc_unflatten(aotc_flatten(b, at, shape), aotc_shape_of(graph, whole));
        return aotc_inline_value(in, b, whole, &same);
    }
    return node->kind == AOTC_NODE_MATMUL ? inline_product(in, b, node, at)
                                          : aotc_inline_node(in, b, node, at);
}

bool aotc_is_gated_product(const aotc_node *node)
{
    if (node->kind != AOTC_NODE_FUSED)
        return false;
    const aotc_node *first = node->subgraphs[0]->nodes.items;
    return first->kind == AOTC_NODE_MATMUL &&
           aotc_tensor_of(node->subgraphs[0], first->inputs[1]).data;
}

aotc_shape aotc_gated_box(const aotc_node *fused)
{
    const aotc_graph *graph = fused->subgraphs[0];
    const aotc_shape *output = aotc_shape_of(graph, graph->outputs.items[0].value);
    return AOTC_SHAPE_OF(aotc_matrices_of(graph, graph->nodes.items).rows,
                         output->dims[output->rank - 1]);
}

bool aotc_gated_output(const aotc_node *fused, aotc_builder *b, uint32_t output,
                       aotc_expr *out_element)
{
    const aotc_graph *graph = fused->subgraphs[0];
    aotc_shape box = aotc_gated_box(fused);
    aotc_index own = aotc_output_index(b);
    aotc_inlining in = {
        .fused = fused, .cell = {.row = own.axes[0], .column = own.axes[1]}, .units = box.dims[1]};
    aotc_value_id value = graph->outputs.items[output].value;
    aotc_index at = aotc_unflatten(aotc_flatten(b, &own, &box), aotc_shape_of(graph, value));
    *out_element = aotc_cast(aotc_inline_value(&in, b, value, &at), AOTC_TYPE_F32);
    return !in.strays;
}

/* Gives the constant weights of float16 products the one form that later passes and the back end
 * know, float32. They are rounded back as they are packed, which is exact. A batch of matrices is
 * not packed, and stays as it is. */
#include "passes/passes.h"
#include "passes/rewrite.h"

void aotc_pass_widen_weights(aotc_graph *graph, const aotc_pass_context *context)
{
    aotc_value_id *widened =
        aotc_pass_allocate(graph, context->scratch, graph->values.count, sizeof *widened);
    for (size_t n = 0; widened && n < graph->nodes.count; n++) {
        aotc_node *node = &graph->nodes.items[n];
        if (!aotc_is_product(node))
            continue;
        aotc_value_id weights = node->inputs[1];
        aotc_tensor tensor = aotc_tensor_of(graph, weights);
        bool is_batch =
            node->kind == AOTC_NODE_MATMUL && tensor.shape.rank > 2 && tensor.shape.dims[0] != 1;
        if (tensor.dtype != AOTC_FLOAT16 || !tensor.data || is_batch)
            continue;
        if (!widened[weights])
            widened[weights] = aotc_add_converted_constant(graph, weights, AOTC_FLOAT32);
        node->inputs[1] = widened[weights];
    }
}

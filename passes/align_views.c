/* Turns each view that starts between two of a GPU's vectors back into a copy. All that a kernel or
 * a library reads is then aligned, since the pieces of a concat are only written. */
#include "format/plan.h"
#include "ir/builder.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

void aotc_pass_align_views(aotc_graph *graph, const aotc_pass_context *context)
{
    for (size_t n = 0; n < graph->nodes.count; n++) {
        aotc_node *node = &graph->nodes.items[n];
        if (node->kind != AOTC_NODE_VIEW)
            continue;
        aotc_tensor viewed = aotc_tensor_of(graph, node->inputs[0]);
        aotc_extent vectors,
            bytes = aotc_extent_mul(node->view_offset, (int64_t)aotc_dtype_size(viewed.dtype));
        if (aotc_extent_divides(AOTC_CUDA_OPERAND_ALIGNMENT, bytes, &vectors))
            continue;
        aotc_shape shape = aotc_tensor_of(graph, node->outputs[0]).shape;
        aotc_builder *b = aotc_builder_create(graph, context->scratch, &shape);
        aotc_index at = aotc_output_index(b);
        at = aotc_unflatten(
            aotc_add(aotc_flatten(b, &at, &shape), aotc_extent_expr(b, node->view_offset)),
            &viewed.shape);
        aotc_expr element = aotc_load(b, node->inputs[0], &at);
        node->kind = AOTC_NODE_COMPUTE;
        node->input_count = 0;
        node->view_offset = aotc_fixed(0);
        aotc_builder_finish(b, element, node);
    }
}

/* Stores in the target's 16-bit type the float32 values that flow from product to product. Only
 * types change, since a load widens and a store narrows, so it adds no step. Needs views made. */
#include "ir/builder.h"
#include "passes/narrow/flows.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

/* A factor is rounded by its product anyway, so it needs less of a reason than other values. */
static bool is_narrowed(unsigned roles, aotc_dtype dtype)
{
    if (roles & (AOTC_KEEPS_TYPE | AOTC_FEEDS_JUMP))
        return false;
    if (!(roles & AOTC_IS_FACTOR))
        return (roles & AOTC_FEEDS_FACTOR) && (roles & AOTC_IS_COMPUTED) &&
               !(roles & (AOTC_IS_DELICATE | AOTC_IS_DATA | AOTC_MAY_OVERFLOW));
    return (!(roles & AOTC_IS_DATA) || (roles & AOTC_IS_IMAGE)) &&
           (!(roles & AOTC_MAY_OVERFLOW) || dtype == AOTC_BFLOAT16);
}

/* A product without an epilogue has the type of its factors. */
static void convert_in_epilogue(aotc_graph *graph, aotc_node *node, aotc_arena *scratch)
{
    aotc_tensor result = aotc_tensor_of(graph, node->outputs[0]);
    if (node->body.term_count > 0 ||
        result.dtype == aotc_product_dtype(aotc_tensor_of(graph, node->inputs[0]).dtype))
        return;
    aotc_builder *b = aotc_builder_create(graph, scratch, &result.shape);
    aotc_builder_finish(b, aotc_product(b, AOTC_TYPE_F32), node);
}

static void convert_products(aotc_graph *graph, aotc_arena *scratch)
{
    for (size_t n = 0; n < graph->nodes.count && graph->status == AOTC_OK; n++) {
        aotc_node *node = &graph->nodes.items[n];
        if (aotc_is_product(node))
            convert_in_epilogue(graph, node, scratch);
        for (int i = 0; i < 2 && node->subgraphs[i]; i++) {
            convert_products(node->subgraphs[i], scratch);
            if (node->subgraphs[i]->status != AOTC_OK)
                aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
        }
    }
}

void aotc_pass_narrow_activations(aotc_graph *graph, const aotc_pass_context *context)
{
    aotc_dtype dtype = aotc_precision_dtype(context->target->precision);
    if (dtype == AOTC_FLOAT32)
        return;
    aotc_members members = aotc_trace_flows(graph, dtype, context->scratch);
    for (size_t i = 0; i < members.count; i++) {
        const aotc_member *member = &members.items[i];
        if (!is_narrowed(member->roles, dtype))
            continue;
        if (member->use)
            *member->use = aotc_add_converted_constant(member->graph, member->value, dtype);
        else
            member->graph->values.items[member->value].tensor.dtype = dtype;
    }
    convert_products(graph, context->scratch);
}

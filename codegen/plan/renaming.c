#include "codegen/plan/renaming.h"

static bool reads(const aotc_node *node, aotc_value_id value)
{
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == value)
            return true;
    }
    return false;
}

bool aotc_can_pass_round(const aotc_graph *body)
{
    for (const aotc_node *node = body->nodes.items; node < body->nodes.items + body->nodes.count;
         node++) {
        bool is_kernel = node->kind == AOTC_NODE_COMPUTE || node->kind == AOTC_NODE_FUSED ||
                         aotc_is_product(node);
        if (!is_kernel && reads(node, body->inputs.items[0].value))
            return false;
    }
    return true;
}

static bool is_used(const aotc_graph *graph, const aotc_node *maker, aotc_value_id value)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        if (graph->outputs.items[i].value == value)
            return true;
    }
    for (const aotc_node *node = maker; node < graph->nodes.items + graph->nodes.count; node++) {
        if (reads(node, value))
            return true;
    }
    return false;
}

/* Libraries keep the addresses that they were prepared with, and a guard's is the host's. */
static bool has_only_kernels(const aotc_image *image, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        const aotc_plan_step *step = &image->steps.items[i];
        if ((step->kind != AOTC_STEP_KERNEL && step->kind != AOTC_STEP_CLEAR) ||
            step->flags & AOTC_STEP_GUARD)
            return false;
    }
    return true;
}

/* Whether one of the `count` copies before this one has the same. */
static bool repeats_source(const aotc_image *image, const aotc_plan_step *copy, uint32_t count)
{
    const aotc_plan_operand *operands = image->operands.items;
    for (const aotc_plan_step *other = copy - count; other < copy; other++) {
        if (operands[other->operands.first].buffer == operands[copy->operands.first].buffer)
            return true;
    }
    return false;
}

static bool has_aligned_pieces(const aotc_graph *body, uint32_t output)
{
    aotc_tensor piece = aotc_tensor_of(body, body->outputs.items[output].value);
    int64_t in_unit = AOTC_CUDA_OPERAND_ALIGNMENT / (int64_t)aotc_dtype_size(piece.dtype);
    return aotc_extent_divides(in_unit, aotc_shape_count(&piece.shape), NULL);
}

void aotc_mark_renamings(aotc_image *image, uint32_t head, const aotc_graph *graph,
                         const aotc_node *loop)
{
    const aotc_graph *body = loop->subgraphs[0];
    if (loop->loop.conditional || image->failed)
        return;
    /* An empty result has no copy. */
    for (uint32_t i = 0; i < loop->output_count; i++) {
        if (aotc_shape_is_empty(aotc_shape_of(graph, loop->outputs[i])))
            return;
    }
    uint32_t first_copy = (uint32_t)image->steps.count - loop->output_count;
    if (!has_only_kernels(image, head + 1, first_copy))
        return;
    aotc_plan_step *steps = image->steps.items;
    uint32_t label = aotc_image_string(image, "renaming");
    steps[head].flags |= AOTC_STEP_RENAMES;
    for (uint32_t i = 0; i < loop->output_count; i++) {
        aotc_plan_step *copy = &steps[first_copy + i];
        if (i < loop->loop.carried_count) {
            copy->detail = head - loop->loop.carried_count + i;
            steps[copy->detail].flags = AOTC_STEP_RENAMES;
            steps[copy->detail].label = label;
            copy->flags = is_used(graph, loop, loop->outputs[i]) ? 0 : AOTC_STEP_ENDS_UNUSED;
        } else if (!has_aligned_pieces(body, i) ||
                   repeats_source(image, copy, i - loop->loop.carried_count)) {
            continue;
        }
        copy->flags |= AOTC_STEP_RENAMES;
        copy->label = label;
    }
}

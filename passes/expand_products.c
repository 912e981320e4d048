/* Writes as compute nodes the products that the tuned kernels do not take: other types than
 * float32, bytes and a GPU's float16, empty ones, and convolutions whose filters are not constants.
 * Needs channels first. */
#include "ir/builder.h"
#include "ir/ops/sliding.h"
#include "passes/passes.h"
#include "passes/rewrite.h"
#include "passes/tuned_products.h"

static aotc_expr conv_element(aotc_graph *graph, aotc_builder *b, const aotc_node *node)
{
    const aotc_conv *conv = &node->conv;
    aotc_shape image = aotc_tensor_of(graph, node->inputs[0]).shape;
    aotc_shape filters = aotc_tensor_of(graph, node->inputs[1]).shape;
    aotc_index at = aotc_output_index(b);
    aotc_index tap = {filters.rank, {at.axes[1]}};
    for (int i = 1; i < filters.rank; i++)
        tap.axes[i] = aotc_reduction_var(b, aotc_axis(&filters, i));

    aotc_extent group_filters = aotc_extent_div(aotc_axis(&filters, 0), conv->groups);
    aotc_expr group = aotc_div(at.axes[1], aotc_extent_expr(b, group_filters));
    at.axes[1] =
        aotc_add(aotc_mul(group, aotc_extent_expr(b, aotc_axis(&filters, 1))), tap.axes[1]);
    aotc_expr inside = aotc_constant(b, AOTC_TYPE_FLAG, 1);
    aotc_window window = aotc_conv_window(conv, &filters);
    for (int i = 2; i < image.rank; i++) {
        at.axes[i] = aotc_tap_position(&window, i - 2, at.axes[i], tap.axes[i]);
        inside = aotc_and(inside, aotc_within(at.axes[i], aotc_axis(&image, i)));
    }
    aotc_expr pixel = aotc_load(b, node->inputs[0], &at);
    aotc_expr sum = aotc_mul(aotc_select(inside, pixel, aotc_like(pixel, (double)conv->pad_value)),
                             aotc_load(b, node->inputs[1], &tap));
    for (int i = filters.rank; i-- > 1;)
        sum = aotc_reduce(AOTC_OP_SUM, tap.axes[i], sum);
    return sum;
}

static aotc_expr matmul_element(aotc_graph *graph, aotc_builder *b, const aotc_node *node)
{
    aotc_shape a = aotc_tensor_of(graph, node->inputs[0]).shape;
    int row = a.rank - 2, column = a.rank - 1;
    bool turn_a = node->matmul.transpose_a, turn_b = node->matmul.transpose_b;
    aotc_expr k = aotc_reduction_var(b, aotc_axis(&a, turn_a ? row : column));
    aotc_index at = aotc_output_index(b), in_a = at, in_b = at;
    in_a.axes[row] = turn_a ? k : at.axes[row];
    in_a.axes[column] = turn_a ? at.axes[row] : k;
    in_b.axes[row] = turn_b ? at.axes[column] : k;
    in_b.axes[column] = turn_b ? k : at.axes[column];
    aotc_expr term =
        aotc_mul(aotc_load(b, node->inputs[0], &in_a), aotc_load(b, node->inputs[1], &in_b));
    return aotc_reduce(AOTC_OP_SUM, k, term);
}

static bool is_small_depthwise(const aotc_conv *conv, const aotc_shape *filters)
{
    enum {
        MOST_TAPS = 7,
        MOST_REACH = 64
    };
    bool fits = filters->rank <= 4 && filters->dims[0] == conv->groups && filters->dims[1] == 1;
    for (int i = 0; i < filters->rank - 2; i++)
        fits &= filters->dims[2 + i] <= MOST_TAPS && conv->pad_before[i] <= MOST_REACH &&
                aotc_reach_of(filters->dims[2 + i], conv->dilation[i]) <= MOST_REACH;
    return fits;
}

/* Kernels take bytes by constant int8 weights, in one group or with one channel in each. */
static bool has_integer_kernel(const aotc_node *node, const aotc_tensor *weights)
{
    const aotc_shape *shape = &weights->shape;
    if (weights->dtype != AOTC_INT8 || !weights->data)
        return false;
    if (node->kind == AOTC_NODE_MATMUL)
        return !node->matmul.transpose_a && (shape->rank == 2 || shape->dims[0] == 1);
    return node->conv.groups == 1 || is_small_depthwise(&node->conv, shape);
}

bool aotc_product_is_tuned(const aotc_graph *graph, const aotc_node *node,
                           const aotc_target *target)
{
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    bool is_matmul = node->kind == AOTC_NODE_MATMUL;
    bool has_kernel = weights.dtype == AOTC_FLOAT32 ? weights.data || is_matmul
                      : target->is_gpu              ? weights.dtype == AOTC_FLOAT16 && is_matmul
                                                    : has_integer_kernel(node, &weights);
    return has_kernel && !aotc_shape_is_empty(aotc_shape_of(graph, node->inputs[0])) &&
           !aotc_shape_is_empty(&weights.shape);
}

void aotc_pass_expand_products(aotc_graph *graph, const aotc_pass_context *context)
{
    for (size_t n = 0; n < graph->nodes.count; n++) {
        aotc_node *node = &graph->nodes.items[n];
        if (!aotc_is_product(node) || aotc_product_is_tuned(graph, node, context->target))
            continue;
        aotc_shape shape = aotc_tensor_of(graph, node->outputs[0]).shape;
        aotc_builder *b = aotc_builder_create(graph, context->scratch, &shape);
        aotc_expr element = node->kind == AOTC_NODE_CONV ? conv_element(graph, b, node)
                                                         : matmul_element(graph, b, node);
        node->kind = AOTC_NODE_COMPUTE;
        node->input_count = 0;
        aotc_builder_finish(b, element, node);
    }
}

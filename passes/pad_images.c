/* Two passes that give a convolution over few channels an image that is already padded. Each row of
 * its filter is then one run of memory.
 *
 * That of a first layer rides on the copy that puts the channels last, so it goes before layouts.
 * Bytes are worth a copy of their own, which goes after the epilogues that make them are fused. */
#include "ir/builder.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    MAX_THIN_CHANNELS = 7,
    /* Measured on Zen 3: with more, finding a tap costs little beside its sums. */
    MAX_BYTE_CHANNELS = 64
};

static void pad_image(aotc_graph *graph, aotc_arena *scratch, aotc_node *node)
{
    aotc_conv *conv = &node->conv;
    aotc_tensor image = aotc_tensor_of(graph, node->inputs[0]);
    aotc_shape padded = image.shape;
    int first = conv->channels_last ? 1 : 2, spatial = padded.rank - 2;
    for (int i = 0; i < spatial; i++) {
        int64_t pads = conv->pad_before[i] + conv->pad_after[i];
        aotc_set_axis(&padded, first + i, aotc_extent_add(aotc_axis(&padded, first + i), pads));
    }
    if (aotc_shape_equal(&padded, &image.shape))
        return;
    aotc_builder *b = aotc_builder_create(graph, scratch, &padded);
    aotc_index at = aotc_output_index(b);
    aotc_expr inside = aotc_constant(b, AOTC_TYPE_FLAG, 1);
    for (int i = 0, axis = first; i < spatial; i++, axis++) {
        at.axes[axis] = aotc_sub(at.axes[axis], aotc_int(b, conv->pad_before[i]));
        inside = aotc_and(inside, aotc_within(at.axes[axis], aotc_axis(&image.shape, axis)));
        conv->pad_before[i] = conv->pad_after[i] = 0;
    }
    aotc_expr pixel = aotc_load(b, node->inputs[0], &at);
    aotc_work_for(graph, node);
    node->inputs[0] = aotc_add_compute(
        b, image.dtype, aotc_select(inside, pixel, aotc_like(pixel, (double)conv->pad_value)));
    graph->values.items[node->inputs[0]].source = AOTC_NONE;
}

typedef bool gain_test(const aotc_graph *graph, const aotc_node *conv);

static void pad_images(aotc_graph *graph, aotc_arena *scratch, gain_test *gains)
{
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (size_t n = 0; n < nodes.count; n++) {
        aotc_node *node = &nodes.items[n];
        if (node->kind == AOTC_NODE_CONV && node->conv.groups == 1 && gains(graph, node))
            pad_image(graph, scratch, node);
        aotc_add_node(graph, node);
    }
}

static bool is_thin(const aotc_graph *graph, const aotc_node *conv)
{
    return aotc_shape_of(graph, conv->inputs[1])->dims[1] <= MAX_THIN_CHANNELS;
}

static bool has_short_runs_of_bytes(const aotc_graph *graph, const aotc_node *conv)
{
    aotc_tensor filters = aotc_tensor_of(graph, conv->inputs[1]);
    int last = filters.shape.rank - 1;
    return filters.dtype == AOTC_INT8 && filters.shape.dims[1] <= MAX_BYTE_CHANNELS &&
           filters.shape.dims[last] > 1 && conv->conv.dilation[last - 2] == 1;
}

void aotc_pass_pad_thin_images(aotc_graph *graph, const aotc_pass_context *context)
{
    pad_images(graph, context->scratch, is_thin);
}

void aotc_pass_pad_byte_images(aotc_graph *graph, const aotc_pass_context *context)
{
    pad_images(graph, context->scratch, has_short_runs_of_bytes);
}

#include "codegen/cuda/product/layer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "ir/fused.h"
#include "ir/matrices.h"

static double most_of(aotc_extent extent)
{
    return (double)aotc_extent_high(extent);
}

static bool is_pointwise(const aotc_cuda_axis *axis)
{
    return axis->taps == 1 && axis->stride == 1 && axis->pad == 0 &&
           aotc_extent_equal(axis->size, axis->outputs);
}

/* Leading axes that are pointwise are more of the batch. False if an axis is too long, which
 * for an open one is checked again when it is bound. */
static bool describe_windows(const aotc_graph *graph, const aotc_node *node, aotc_cuda_layer *l)
{
    const aotc_conv *conv = &node->conv;
    const aotc_shape *image = aotc_shape_of(graph, node->inputs[0]);
    const aotc_shape *filters = aotc_shape_of(graph, node->inputs[1]);
    const aotc_shape *result = aotc_shape_of(graph, node->outputs[0]);
    int spatial = image->rank - 2;
    double reach = most_of(aotc_axis(image, 0)) * (double)l->channels;
    bool leads = true, fits = true;
    for (int i = 0; i < spatial; i++) {
        aotc_cuda_axis axis = {.size = aotc_axis(image, 1 + i),
                               .outputs = aotc_axis(result, 1 + i),
                               .taps = filters->dims[2 + i],
                               .stride = conv->stride[i],
                               .dilation = filters->dims[2 + i] > 1 ? conv->dilation[i] : 1,
                               .pad = conv->pad_before[i]};
        leads &= is_pointwise(&axis);
        if (!leads)
            l->axes[AOTC_MAX_SPATIAL - spatial + i] = axis;
        l->taps *= axis.taps;
        double padding = (double)axis.pad + (double)conv->pad_after[i];
        fits &= leads || fmax((double)axis.size.example + padding, (double)axis.stride) <
                             AOTC_CUDA_MAX_COUNT;
        reach *= fmax(most_of(axis.size) + padding, (double)axis.stride);
    }
    l->is_vast = reach > AOTC_CUDA_MAX_COUNT;
    return fits;
}

static bool has_one_matrix_of_constants(const aotc_graph *graph, const aotc_node *node)
{
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    if (!weights.data)
        return false;
    if (node->kind == AOTC_NODE_CONV)
        return node->conv.groups == 1 && node->conv.channels_last;
    return !node->matmul.transpose_a && (weights.shape.rank == 2 || weights.shape.dims[0] == 1);
}

const char *aotc_cuda_factor_type(aotc_precision factors)
{
    static const char *const types[AOTC_PRECISION_COUNT] = {[AOTC_PRECISION_FLOAT32] = "float",
                                                            [AOTC_PRECISION_TF32] =
                                                                "tensor_float32",
                                                            [AOTC_PRECISION_FLOAT16] = "float16",
                                                            [AOTC_PRECISION_BFLOAT16] = "bfloat16"};
    return types[factors];
}

aotc_precision aotc_cuda_factor_precision(aotc_dtype source, aotc_precision wanted)
{
    if (source == AOTC_FLOAT32)
        return wanted == AOTC_PRECISION_FLOAT32 ? wanted : AOTC_PRECISION_TF32;
    return source == AOTC_FLOAT16 ? AOTC_PRECISION_FLOAT16 : AOTC_PRECISION_BFLOAT16;
}

aotc_precision aotc_cuda_product_precision(const aotc_graph *graph, const aotc_node *node,
                                           aotc_precision wanted)
{
    return aotc_cuda_factor_precision(aotc_tensor_of(graph, node->inputs[0]).dtype,
                                      aotc_is_shallow_matmul(graph, node) ? AOTC_PRECISION_FLOAT32
                                                                          : wanted);
}

static int64_t count_epilogue_bytes(const aotc_graph *graph, const aotc_node *node)
{
    aotc_tensor result = aotc_tensor_of(graph, node->outputs[0]);
    size_t bytes = aotc_dtype_size(result.dtype);
    for (uint32_t i = 2; i < node->input_count; i++) {
        aotc_tensor input = aotc_tensor_of(graph, node->inputs[i]);
        if (aotc_shape_size(&input.shape) >= aotc_shape_size(&result.shape))
            bytes += aotc_dtype_size(input.dtype);
    }
    return (int64_t)bytes;
}

bool aotc_cuda_describe_layer(const aotc_graph *graph, const aotc_node *node,
                              aotc_precision precision, aotc_cuda_layer *out_layer)
{
    if (aotc_is_gated_product(node)) {
        const aotc_graph *inner = node->subgraphs[0];
        if (!aotc_cuda_describe_layer(inner, inner->nodes.items, precision, out_layer))
            return false;
        out_layer->units = aotc_gated_box(node).dims[1];
        out_layer->columns = AOTC_MAX_GATES * out_layer->units;
        return true;
    }
    if (!aotc_is_product(node) || !has_one_matrix_of_constants(graph, node))
        return false;
    aotc_tensor source = aotc_tensor_of(graph, node->inputs[0]);
    const aotc_shape *result = aotc_shape_of(graph, node->outputs[0]);
    aotc_cuda_layer l = {.factors = aotc_cuda_product_precision(graph, node, precision),
                         .rows = aotc_span_of(result, 0, result->rank - 1),
                         .columns = result->dims[result->rank - 1],
                         .channels = source.shape.dims[source.shape.rank - 1],
                         .taps = 1,
                         .factor_bytes = (int64_t)aotc_dtype_size(source.dtype),
                         .epilogue_bytes = count_epilogue_bytes(graph, node)};
    for (int i = 0; i < AOTC_MAX_SPATIAL; i++)
        l.axes[i] = (aotc_cuda_axis){
            .size = aotc_fixed(1), .outputs = aotc_fixed(1), .taps = 1, .stride = 1, .dilation = 1};
    l.is_vast = most_of(aotc_shape_count(&source.shape)) > AOTC_CUDA_MAX_COUNT;
    if (node->kind == AOTC_NODE_CONV && !describe_windows(graph, node, &l))
        return false;
    l.pitch = aotc_round_up(l.channels * l.taps * l.factor_bytes, AOTC_CUDA_CHUNK);
    *out_layer = l;
    return aotc_max_i64(l.rows.example, aotc_max_i64(l.columns, l.pitch)) <= AOTC_CUDA_MAX_COUNT;
}

void aotc_cuda_name_product(const aotc_graph *graph, const aotc_node *node, aotc_diag *text)
{
    bool is_conv = node->kind == AOTC_NODE_CONV;
    aotc_diag_append(text, is_conv ? "conv" : "matmul");
    const aotc_shape *filters = aotc_shape_of(graph, node->inputs[1]);
    for (int axis = 2; is_conv && axis < filters->rank; axis++)
        aotc_diag_append(text, "%c%" PRId64, axis > 2 ? 'x' : ' ', filters->dims[axis]);
}

/* Its fields are all as wide, since recipes are compared as bytes. */
typedef struct filters_recipe {
    const void *weights;
    int64_t dtype, factors;
    int64_t columns, channels, taps, pitch;
    int64_t column_stride, channel_stride;
    int64_t filters, units;
} filters_recipe;

/* As the GPU rounds the other factor, with ties away from zero. Nothing finite becomes infinite. */
static float round_to_tf32(float value)
{
    const uint32_t dropped = (1U << 13) - 1;
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + dropped / 2 + 1) & ~dropped;
    float rounded;
    memcpy(&rounded, &bits, sizeof rounded);
    return isfinite(value) && isfinite(rounded) ? rounded : value;
}

static aotc_status pack_filters(const void *recipe, void *to, aotc_diag *diag)
{
    (void)diag;
    const filters_recipe *r = recipe;
    aotc_dtype packed = aotc_precision_dtype((aotc_precision)r->factors);
    for (int64_t column = 0; column < r->columns; column++) {
        char *row = (char *)to + column * r->pitch;
        int64_t filter =
            r->units > 0 ? column % AOTC_MAX_GATES * r->units + column / AOTC_MAX_GATES : column;
        for (int64_t tap = 0, at = 0; filter < r->filters && tap < r->taps; tap++) {
            for (int64_t channel = 0; channel < r->channels; channel++, at++) {
                int64_t from = filter * r->column_stride + channel * r->channel_stride + tap;
                float weight =
                    r->dtype == AOTC_FLOAT32
                        ? ((const float *)r->weights)[from]
                        : (float)aotc_element_as_double((aotc_dtype)r->dtype, r->weights, from);
                if (packed != AOTC_FLOAT32)
                    aotc_element_set_double(packed, row, at, weight);
                else
                    ((float *)row)[at] =
                        r->factors == AOTC_PRECISION_TF32 ? round_to_tf32(weight) : weight;
            }
        }
    }
    return AOTC_OK;
}

aotc_plan_operand aotc_cuda_add_filters(aotc_image *image, const aotc_graph *graph,
                                        const aotc_node *node, const aotc_cuda_layer *layer)
{
    if (aotc_is_gated_product(node))
        return aotc_cuda_add_filters(image, node->subgraphs[0], node->subgraphs[0]->nodes.items,
                                     layer);
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    bool by_filter = node->kind == AOTC_NODE_CONV || node->matmul.transpose_b;
    int64_t filters = layer->units > 0 ? weights.shape.dims[!by_filter] : layer->columns;
    filters_recipe recipe = {.weights = weights.data,
                             .dtype = weights.dtype,
                             .factors = layer->factors,
                             .columns = layer->columns,
                             .channels = layer->channels,
                             .taps = layer->taps,
                             .pitch = layer->pitch,
                             .column_stride = by_filter ? layer->channels * layer->taps : 1,
                             .channel_stride = by_filter ? layer->taps : filters,
                             .filters = filters,
                             .units = layer->units};
    uint64_t bytes = (uint64_t)(layer->columns * layer->pitch);
    return aotc_weights_operand(
        aotc_image_weights(image, pack_filters, &recipe, sizeof recipe, bytes), bytes);
}

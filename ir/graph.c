#include "ir/graph.h"

#include <assert.h>
#include <stdio.h>

const aotc_node_traits *aotc_traits_of(aotc_node_kind kind)
{
    static const aotc_node_traits kinds[AOTC_NODE_KIND_COUNT] = {
        [AOTC_NODE_COMPUTE] = {"compute", .may_have_body = true},
        [AOTC_NODE_CONV] = {"conv", .may_have_body = true},
        [AOTC_NODE_MATMUL] = {"matmul", .may_have_body = true},
        [AOTC_NODE_FUSED] = {"fused", .any_outputs = true},
        [AOTC_NODE_CONCAT] = {"concat"},
        [AOTC_NODE_VIEW] = {"view"},
        [AOTC_NODE_ROUTINE] = {"routine", .any_outputs = true},
        [AOTC_NODE_CUSTOM] = {"custom", .any_outputs = true},
        [AOTC_NODE_LOOP] = {"loop", .any_outputs = true},
        [AOTC_NODE_BRANCH] = {"branch", .any_outputs = true},
    };
    return &kinds[kind];
}

aotc_graph *aotc_graph_create(aotc_arena *arena)
{
    aotc_graph *graph = aotc_arena_zeroed(arena, 1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->arena = arena;
    aotc_add_value(graph, AOTC_FLOAT32, &(aotc_shape){0});
    return graph->status == AOTC_OK ? graph : NULL;
}

void aotc_graph_fail(aotc_graph *graph, aotc_status status, const char *format, ...)
{
    if (graph->status != AOTC_OK)
        return;
    aotc_diag diag = {""};
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(&diag, format, args);
    va_end(args);
    graph->status = status;
    graph->failure = aotc_arena_string(graph->arena, diag.message);
}

aotc_status aotc_graph_status(const aotc_graph *graph, aotc_diag *diag)
{
    if (graph->extents && graph->extents->ran_out)
        return aotc_out_of_memory(diag);
    if (graph->status == AOTC_OK)
        return AOTC_OK;
    return aotc_fail(diag, graph->status, "%s", graph->failure ? graph->failure : "out of memory");
}

static bool allocated(aotc_graph *graph, bool success)
{
    if (!success)
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    return success;
}

void *aotc_graph_allocate(aotc_graph *graph, size_t count, size_t size)
{
    void *memory = aotc_arena_zeroed(graph->arena, count, size);
    allocated(graph, memory);
    return memory;
}

void aotc_graph_enter_layer(aotc_graph *graph, const aotc_layer *layer)
{
    graph->current_layers = aotc_graph_allocate(graph, 1, sizeof(const aotc_layer *));
    graph->current_layer_count = graph->current_layers ? 1 : 0;
    if (graph->current_layers)
        graph->current_layers[0] = layer;
}

aotc_value_id aotc_add_value(aotc_graph *graph, aotc_dtype dtype, const aotc_shape *shape)
{
    if (!aotc_shape_valid(shape)) {
        aotc_graph_fail(graph, AOTC_ERR_LIMIT,
                        "a tensor of shape %s has a negative extent, over %d axes or over 2^40 "
                        "elements",
                        AOTC_SHAPE_TEXT(shape), AOTC_MAX_RANK);
    }
    if (graph->status != AOTC_OK)
        return 0;
    aotc_value_id id = (aotc_value_id)graph->values.count;
    aotc_value value = {.tensor = {dtype, {shape->rank}}, .producer = AOTC_NONE, .source = id};
    for (int i = 0; i < shape->rank; i++) {
        const aotc_formula *formula = shape->formulas[i];
        if (formula && formula->example != shape->dims[i]) {
            aotc_graph_fail(graph, AOTC_ERR_INTERNAL,
                            "a number was written over open axis %d of %s", i,
                            AOTC_SHAPE_TEXT(shape));
            return 0;
        }
        value.tensor.shape.dims[i] = shape->dims[i];
        value.tensor.shape.formulas[i] = formula;
        graph->extents = formula ? formula->table : graph->extents;
    }
    for (int i = 0; i < AOTC_MAX_RANK; i++)
        value.source_order[i] = (uint8_t)i;
    return allocated(graph, aotc_list_push(graph->arena, &graph->values, value)) ? id : 0;
}

static void add_port(aotc_graph *graph, aotc_port_list *ports, const char *name,
                     aotc_value_id value)
{
    aotc_port port = {aotc_arena_string(graph->arena, name), value};
    allocated(graph, port.name && aotc_list_push(graph->arena, ports, port));
}

aotc_value_id aotc_add_input(aotc_graph *graph, const char *name, aotc_dtype dtype,
                             const aotc_shape *shape)
{
    aotc_value_id value = aotc_add_value(graph, dtype, shape);
    add_port(graph, &graph->inputs, name, value);
    return value;
}

void aotc_add_output(aotc_graph *graph, const char *name, aotc_value_id value)
{
    add_port(graph, &graph->outputs, name, value);
}

aotc_value_id aotc_add_constant(aotc_graph *graph, const aotc_tensor *tensor)
{
    aotc_tensor constant = *tensor;
    aotc_value_id value = aotc_add_value(graph, constant.dtype, &constant.shape);
    if (graph->status == AOTC_OK) {
        assert(constant.data);
        graph->values.items[value].tensor.data = constant.data;
    }
    return value;
}

void aotc_add_node(aotc_graph *graph, const aotc_node *node)
{
    if (graph->status != AOTC_OK)
        return;
    aotc_node copy = *node;
    copy.inputs = aotc_arena_copy(graph->arena, node->inputs, node->input_count, sizeof(uint32_t));
    copy.outputs =
        aotc_arena_copy(graph->arena, node->outputs, node->output_count, sizeof(uint32_t));
    if (copy.layer_count == 0) {
        copy.layers = graph->current_layers;
        copy.layer_count = graph->current_layer_count;
    }
    if (!allocated(graph, copy.inputs && copy.outputs &&
                              aotc_list_push(graph->arena, &graph->nodes, copy)))
        return;
    for (uint32_t i = 0; i < copy.output_count; i++)
        graph->values.items[copy.outputs[i]].producer = (uint32_t)graph->nodes.count - 1;
}

static aotc_value_id add_single(aotc_graph *graph, aotc_node node, const aotc_shape *shape)
{
    aotc_dtype dtype = aotc_tensor_of(graph, node.inputs[0]).dtype;
    if (aotc_is_product(&node))
        dtype = aotc_product_dtype(dtype);
    aotc_value_id output = aotc_add_value(graph, dtype, shape);
    node.outputs = &output;
    node.output_count = 1;
    aotc_add_node(graph, &node);
    return output;
}

aotc_window aotc_conv_window(const aotc_conv *conv, const aotc_shape *filters)
{
    aotc_window window = {.rank = filters->rank - 2};
    for (int i = 0; i < window.rank; i++) {
        window.kernel[i] = filters->dims[i + 2];
        window.stride[i] = conv->stride[i];
        window.dilation[i] = conv->dilation[i];
        window.pad_before[i] = conv->pad_before[i];
        window.pad_after[i] = conv->pad_after[i];
    }
    return window;
}

aotc_value_id aotc_add_conv(aotc_graph *graph, aotc_value_id image, aotc_value_id filters,
                            const aotc_conv *conv)
{
    if (graph->status != AOTC_OK)
        return 0;
    aotc_shape shape = aotc_tensor_of(graph, image).shape;
    aotc_shape taps = aotc_tensor_of(graph, filters).shape;
    aotc_window window = aotc_conv_window(conv, &taps);
    for (int i = 0, axis = conv->channels_last ? 1 : 2; i < window.rank; i++, axis++)
        aotc_set_axis(&shape, axis, aotc_window_places(&window, i, aotc_axis(&shape, axis)));
    aotc_set_axis(&shape, conv->channels_last ? shape.rank - 1 : 1, aotc_axis(&taps, 0));
    aotc_value_id inputs[] = {image, filters};
    aotc_node node = {.kind = AOTC_NODE_CONV, .inputs = inputs, .input_count = 2, .conv = *conv};
    return add_single(graph, node, &shape);
}

aotc_value_id aotc_add_matmul(aotc_graph *graph, aotc_value_id a, aotc_value_id b,
                              aotc_matmul matmul)
{
    if (graph->status != AOTC_OK)
        return 0;
    aotc_shape shape = aotc_tensor_of(graph, a).shape;
    aotc_shape right = aotc_tensor_of(graph, b).shape;
    int rows = shape.rank - 2;
    aotc_set_axis(&shape, rows, aotc_axis(&shape, rows + matmul.transpose_a));
    aotc_set_axis(&shape, rows + 1, aotc_axis(&right, rows + !matmul.transpose_b));
    aotc_value_id inputs[] = {a, b};
    aotc_node node = {
        .kind = AOTC_NODE_MATMUL, .inputs = inputs, .input_count = 2, .matmul = matmul};
    return add_single(graph, node, &shape);
}

aotc_value_id aotc_add_concat(aotc_graph *graph, const aotc_value_id *pieces, size_t count,
                              int axis)
{
    if (graph->status != AOTC_OK)
        return 0;
    if (count == 1)
        return pieces[0];
    aotc_shape shape = aotc_tensor_of(graph, pieces[0]).shape;
    for (size_t i = 1; i < count; i++) {
        aotc_extent more = aotc_axis(aotc_shape_of(graph, pieces[i]), axis);
        aotc_set_axis(&shape, axis, aotc_extent_add(aotc_axis(&shape, axis), more));
    }
    aotc_node node = {.kind = AOTC_NODE_CONCAT,
                      .inputs = (aotc_value_id *)pieces,
                      .input_count = (uint32_t)count,
                      .axis = axis};
    return add_single(graph, node, &shape);
}

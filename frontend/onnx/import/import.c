/* From a model to the IR: binds the inputs, lowers the nodes and names the outputs. */
#include "frontend/onnx/import/inputs.h"
#include "frontend/onnx/import/walk.h"
#include "frontend/open_shapes.h"
#include "frontend/pixels.h"

static aotc_value_id add_input(aotc_onnx_walk *walk, const aotc_import_options *options,
                               aotc_variable input)
{
    aotc_graph *graph = walk->known->graph;
    input.shape = aotc_open_shape(graph, options, &input.shape, &input.names, NULL);
    if (input.constant)
        return aotc_add_fixed_input(graph, input.constant, input.declared_dtype, &input.shape);
    if (!input.pixels)
        return aotc_add_input(graph, input.name, input.declared_dtype, &input.shape);
    aotc_onnx_enter_layer(walk, input.name, "pixels");
    aotc_value_id value =
        aotc_add_pixels(graph, options, &input, input.declared_dtype, walk->arena);
    if (graph->status == AOTC_OK &&
        !aotc_list_push(graph->arena, &graph->inputs,
                        (aotc_port){.name = input.name, .value = aotc_pixels_behind(graph, value)}))
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    return value;
}

static aotc_status bind_inputs(aotc_onnx_walk *walk, const aotc_import_options *options,
                               const aotc_variables *inputs)
{
    for (aotc_onnx_slot slot = 0; slot < walk->model->slot_count; slot++)
        walk->values[slot].id = AOTC_NONE;
    for (size_t i = 0; i < inputs->count; i++) {
        const aotc_variable *input = &inputs->items[i];
        if (input->role != AOTC_ROLE_INPUT)
            continue;
        walk->values[walk->model->graph.inputs.items[i].name.slot].id =
            add_input(walk, options, *input);
        aotc_status status = aotc_graph_status(walk->known->graph, walk->diag);
        if (status != AOTC_OK)
            return aotc_annotate(walk->diag, status, "input '%s'", input->name);
    }
    return AOTC_OK;
}

static aotc_status add_outputs(const aotc_onnx_walk *walk, const aotc_onnx_names *outputs)
{
    aotc_graph *graph = walk->known->graph;
    for (size_t i = 0; i < outputs->count; i++) {
        const char *name = outputs->items[i].text;
        aotc_onnx_value value = walk->values[outputs->items[i].slot];
        if (value.widened)
            return aotc_fail(walk->diag, AOTC_ERR_UNSUPPORTED,
                             "the output '%s' is %s, a type that aotc lacks", name,
                             value.widened->name);
        if (value.id == AOTC_NONE)
            return aotc_fail(walk->diag, AOTC_ERR_MODEL, "the output '%s' is an omitted input",
                             name);
        aotc_add_output(graph, name, value.id);
    }
    graph->current_layers = NULL;
    graph->current_layer_count = 0;
    return aotc_graph_status(graph, walk->diag);
}

static aotc_status import(const aotc_onnx_model *model, const aotc_import_options *options,
                          aotc_graph *graph, aotc_arena *scratch, aotc_diag *diag)
{
    aotc_onnx_request request;
    AOTC_TRY(aotc_onnx_read_request(model, options, scratch, &request, diag));
    AOTC_TRY(aotc_onnx_check_support(model, &request.needs, scratch, diag));
    AOTC_TRY(aotc_onnx_settle_inputs(model, options, scratch, &request, diag));
    aotc_onnx_known known = {.graph = graph, .arena = scratch};
    aotc_onnx_walk walk = {.model = model,
                           .diag = diag,
                           .values =
                               aotc_arena_zeroed(scratch, model->slot_count, sizeof *walk.values),
                           .known = &known,
                           .arena = scratch};
    if (!walk.values)
        return aotc_out_of_memory(diag);
    AOTC_TRY(bind_inputs(&walk, options, &request.inputs));
    AOTC_TRY(aotc_onnx_walk_graph(&walk, &request.needs));
    for (size_t i = 0; i < walk.last_guards.count; i++)
        aotc_extents_require(&walk.last_guards.items[i]);
    return add_outputs(&walk, &request.outputs);
}

aotc_status aotc_onnx_import(const aotc_model *common, const aotc_import_options *options,
                             aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    *out_graph = aotc_graph_create(arena);
    if (!*out_graph)
        return aotc_out_of_memory(diag);
    aotc_arena scratch = {0};
    aotc_status status = import(aotc_as_onnx(common), options, *out_graph, &scratch, diag);
    aotc_arena_release(&scratch);
    return status;
}

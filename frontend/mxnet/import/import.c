/* From a model to the IR: chooses outputs, binds variables, lowers, and explains a failure. */
#include "frontend/mxnet/model.h"
#include "frontend/mxnet/sparse/sparse.h"
#include "frontend/mxnet/walk.h"
#include "frontend/open_shapes.h"
#include "frontend/pixels.h"
#include "frontend/rearrangements.h"

enum {
    ADVISED_INPUTS = 40,
    TRIED_INPUTS = 4
};

typedef struct importer {
    const aotc_mxnet_model *model;
    const aotc_import_options *options;
    aotc_arena *scratch;
    aotc_entry_list chosen;
    const bool *needed;
    aotc_variables variables;
    aotc_dtype weight_dtype;
    bool widens; /* the graph computes in float32, and its file holds float16 */
} importer;

typedef struct attempt {
    aotc_typing typing;
    aotc_status status;
    aotc_graph *graph;
    size_t progress; /* nodes lowered */
    uint32_t failed_node;
    aotc_diag diag;
} attempt;

static bool is_declared(const aotc_variable *variable, aotc_dtype dtype)
{
    return variable->has_declared_dtype && variable->declared_dtype == dtype;
}

static bool can_be_widened(const aotc_variable *variable)
{
    return variable->role == AOTC_ROLE_WEIGHT && variable->stored->values.dtype == AOTC_FLOAT16 &&
           variable->table_capacity == 0 && !is_declared(variable, AOTC_FLOAT16);
}

static aotc_status bind_widened(aotc_walk *walk, const aotc_variable *weight)
{
    aotc_tensor tensor;
    AOTC_TRY(aotc_param_dense(weight->stored, walk->graph->arena, &tensor, walk->diag));
    aotc_symbol_node layer = walk->symbol->nodes.items[weight->node];
    layer.op_name = "Cast";
    aotc_enter_node(walk->graph, &layer);
    aotc_value_id narrow = aotc_add_constant(walk->graph, &tensor);
    return aotc_walk_bind(walk, weight->node, aotc_add_convert(walk->graph, narrow, AOTC_FLOAT32));
}

static aotc_status bind_variables(const importer *im, aotc_walk *walk, aotc_typing how)
{
    for (size_t i = 0; i < im->variables.count; i++) {
        aotc_variable opened = im->variables.items[i];
        const aotc_variable *variable = &opened;
        opened.shape = aotc_open_shape(walk->graph, im->options, &opened.shape, &opened.names,
                                       &opened.declared_shape);
        aotc_tensor tensor = {aotc_choose_input_dtype(variable, how, im->weight_dtype),
                              variable->shape};
        if (im->widens && can_be_widened(variable)) {
            AOTC_TRY(bind_widened(walk, variable));
        } else if (variable->role == AOTC_ROLE_WEIGHT) {
            AOTC_TRY(aotc_bind_weight(walk, variable));
        } else if (variable->constant) {
            walk->nodes[variable->node].constant = variable->constant;
            aotc_walk_leave_open(walk, variable->node, tensor.dtype, &tensor.shape);
        } else if (variable->pixels) {
            aotc_symbol_node layer = walk->symbol->nodes.items[variable->node];
            layer.op_name = "pixels";
            aotc_enter_node(walk->graph, &layer);
            aotc_value_id value =
                aotc_add_pixels(walk->graph, im->options, variable, tensor.dtype, walk->arena);
            AOTC_TRY(aotc_walk_bind(walk, variable->node, value));
        } else if (variable->csr_capacity > 0) {
            AOTC_TRY(aotc_bind_csr_input(walk, variable, tensor.dtype));
        } else if (variable->role == AOTC_ROLE_INPUT && aotc_shape_is_whole(&tensor.shape)) {
            AOTC_TRY(aotc_walk_bind(walk, variable->node,
                                    aotc_add_value(walk->graph, tensor.dtype, &tensor.shape)));
        } else if (variable->role == AOTC_ROLE_INPUT) {
            aotc_walk_leave_open(walk, variable->node, tensor.dtype, &tensor.shape);
        }
    }
    return AOTC_OK;
}

/* Numbers whose shape nothing settles stand as a list. */
static aotc_status settle_constants(const importer *im, aotc_walk *walk)
{
    for (size_t i = 0; i < im->variables.count; i++) {
        const aotc_variable *variable = &im->variables.items[i];
        if (!variable->constant || walk->nodes[variable->node].is_lowered)
            continue;
        aotc_shape list = AOTC_SHAPE(aotc_shape_size(&variable->constant->values.shape));
        aotc_infer_learn(walk, (aotc_entry){variable->node}, list);
        AOTC_TRY(aotc_walk_run(walk));
    }
    return AOTC_OK;
}

/* A variable of which nothing says that it is an input may be a lost weight, so inference only
 * suggests its shape. It may complete a declared shape. */
static bool lacks_flag(const importer *im, const aotc_walk *walk, const aotc_variable *variable)
{
    if (variable->role != AOTC_ROLE_INPUT || variable->given)
        return false;
    if (!walk->nodes[variable->node].is_lowered && walk->failed_node == AOTC_NONE &&
        walk->graph->status == AOTC_OK)
        return true;
    return !variable->constant &&
           (im->options->inputs_are_data ||
            (variable->shape.rank == AOTC_UNKNOWN && !im->options->infers_inputs));
}

static void advise_input(const importer *im, const aotc_walk *walk, const aotc_variable *input)
{
    const aotc_symbol_node *node = &walk->symbol->nodes.items[input->node];
    if (im->options->inputs_are_data) {
        aotc_advise_flag("--input", node->name, "FILE.npy", walk->diag);
        return;
    }
    aotc_shape shape = walk->shapes[node->first_entry];
    aotc_guess_input_shape(im->model, input->node, &shape);
    aotc_advise_flag("--shape", node->name, aotc_shape_flag_text(&shape).text, walk->diag);
}

static aotc_status check_inputs(const importer *im, const aotc_walk *walk)
{
    const aotc_variables *variables = &im->variables;
    size_t count = 0;
    for (size_t i = 0; i < variables->count; i++)
        count += lacks_flag(im, walk, &variables->items[i]);
    if (count == 0)
        return AOTC_OK;
    aotc_diag_set(walk->diag, "there is no stored value and no %s for ",
                  im->options->inputs_are_data ? "data" : "whole shape");
    aotc_name_list list = {walk->diag, count};
    for (size_t i = 0; i < variables->count; i++) {
        if (lacks_flag(im, walk, &variables->items[i]))
            aotc_name_list_add(&list, variables->items[i].name);
    }
    aotc_diag_append(walk->diag, ".\nAdd");
    for (size_t i = 0, listed = 0; i < variables->count && listed < ADVISED_INPUTS; i++) {
        if (lacks_flag(im, walk, &variables->items[i])) {
            advise_input(im, walk, &variables->items[i]);
            listed++;
        }
    }
    if (im->model->common.shapes_problem && !im->options->inputs_are_data)
        aotc_diag_append(walk->diag, "\nA shapes file was ignored: %s",
                         im->model->common.shapes_problem);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status add_inputs(const importer *im, const aotc_walk *walk)
{
    aotc_graph *graph = walk->graph;
    for (size_t i = 0; i < im->variables.count; i++) {
        const aotc_variable *variable = &im->variables.items[i];
        if (variable->csr_capacity > 0)
            AOTC_TRY(aotc_add_csr_ports(walk, variable));
        if (variable->role != AOTC_ROLE_INPUT || variable->csr_capacity > 0 || variable->constant)
            continue;
        aotc_port port = {aotc_arena_string(graph->arena, variable->name)};
        AOTC_TRY(aotc_walk_value(walk, (aotc_entry){variable->node}, &port.value));
        if (variable->pixels)
            port.value = aotc_pixels_behind(graph, port.value);
        if (!port.name || !aotc_list_push(graph->arena, &graph->inputs, port))
            return aotc_out_of_memory(walk->diag);
    }
    return AOTC_OK;
}

static aotc_status add_output(const aotc_walk *walk, aotc_entry entry, aotc_map *names)
{
    aotc_value_id value;
    aotc_status status = aotc_make_dense(walk, entry.node);
    if (status != AOTC_OK)
        return aotc_annotate(walk->diag, status, "an output");
    AOTC_TRY(aotc_walk_value(walk, entry, &value));
    const char *name = aotc_name_output(walk->symbol, entry, walk->nodes[entry.node].outputs.count,
                                        names, walk->arena);
    if (!name)
        return aotc_out_of_memory(walk->diag);
    aotc_add_output(walk->graph, name, value);
    return AOTC_OK;
}

static aotc_status add_outputs(const importer *im, const aotc_walk *walk)
{
    aotc_map names = {0};
    for (size_t i = 0; i < im->chosen.count; i++) {
        aotc_entry entry = im->chosen.items[i];
        if (entry.output != AOTC_ALL_OUTPUTS) {
            AOTC_TRY(add_output(walk, entry, &names));
            continue;
        }
        for (entry.output = 0; entry.output < walk->nodes[entry.node].outputs.count; entry.output++)
            AOTC_TRY(add_output(walk, entry, &names));
    }
    return aotc_graph_status(walk->graph, walk->diag);
}

static aotc_status build_graph(const importer *im, attempt *a, aotc_walk *walk, aotc_arena *scratch)
{
    AOTC_TRY(aotc_walk_begin(walk, &im->model->symbol, im->needed, a->graph, scratch, &a->diag));
    AOTC_TRY(bind_variables(im, walk, a->typing));
    aotc_status status = aotc_walk_run(walk);
    if (status == AOTC_OK)
        status = settle_constants(im, walk);
    AOTC_TRY(check_inputs(im, walk));
    a->failed_node = walk->failed_node;
    AOTC_TRY(status);
    AOTC_TRY(add_inputs(im, walk));
    AOTC_TRY(add_outputs(im, walk));
    a->graph->current_layers = NULL;
    a->graph->current_layer_count = 0;
    return AOTC_OK;
}

static void run_attempt(const importer *im, aotc_typing how, aotc_arena *arena, attempt *a)
{
    aotc_arena scratch = {0};
    aotc_walk walk = {0};
    *a = (attempt){.typing = how, .graph = aotc_graph_create(arena), .failed_node = AOTC_NONE};
    a->status = a->graph ? build_graph(im, a, &walk, &scratch) : aotc_out_of_memory(&a->diag);
    a->progress = walk.lowered_count;
    aotc_arena_release(&scratch);
}

static bool is_misfit(const attempt *a)
{
    return a->status == AOTC_ERR_MODEL && a->failed_node != AOTC_NONE;
}

static bool types_differ(const importer *im, aotc_typing a, aotc_typing b)
{
    for (size_t i = 0; i < im->variables.count; i++) {
        const aotc_variable *variable = &im->variables.items[i];
        if (variable->role == AOTC_ROLE_INPUT &&
            aotc_choose_input_dtype(variable, a, im->weight_dtype) !=
                aotc_choose_input_dtype(variable, b, im->weight_dtype))
            return true;
    }
    return false;
}

/* As MXNet does, where the caller or the graph says that the model computes in float32. */
static bool may_widen(const importer *im)
{
    bool has_float16 = false, says_float32 = false;
    for (size_t i = 0; i < im->variables.count; i++) {
        const aotc_variable *variable = &im->variables.items[i];
        const aotc_input_spec *given = variable->given;
        has_float16 |= can_be_widened(variable);
        if (given && given->dtype_choice != AOTC_DTYPE_FROM_MODEL)
            says_float32 |= given->dtype == AOTC_FLOAT32;
        else if (variable->role == AOTC_ROLE_INPUT || can_be_widened(variable))
            says_float32 |= is_declared(variable, AOTC_FLOAT32);
    }
    return has_float16 && says_float32;
}

static void try_widening(importer *im, aotc_arena *arena, attempt *best)
{
    attempt next;
    im->widens = true;
    run_attempt(im, AOTC_TYPING_AS_STATED, arena, &next);
    im->widens = next.status == AOTC_OK || next.progress > best->progress;
    if (im->widens)
        *best = next;
}

/* Only lowering shows which types a graph takes. Of failures, the latest says the most. */
static void try_typings(importer *im, aotc_arena *arena, attempt *best)
{
    run_attempt(im, AOTC_TYPING_AS_STATED, arena, best);
    if (is_misfit(best) && may_widen(im))
        try_widening(im, arena, best);
    for (aotc_typing how = AOTC_TYPING_FLOATS_AS_WEIGHTS; how <= AOTC_TYPING_ALL_AS_WEIGHTS;
         how++) {
        if (!is_misfit(best) || im->widens || !types_differ(im, how - 1, how))
            continue;
        attempt next;
        run_attempt(im, how, arena, &next);
        if (next.status == AOTC_OK || next.progress > best->progress)
            *best = next;
    }
}

/* Tries the usual mix-ups of axes on one input, and names one that gets past the failure. */
static bool advise_on_axes(const importer *im, aotc_variable *input, attempt *failure)
{
    aotc_variable given = *input;
    for (const aotc_rearrangement *change = aotc_rearrangements; change->finding; change++) {
        if (!aotc_rearrange(change, &input->shape, &input->names))
            continue;
        aotc_shape_text tried = aotc_named_shape_format(&input->shape, &input->names);
        aotc_arena arena = {0};
        attempt a;
        run_attempt(im, failure->typing, &arena, &a);
        *input = given;
        aotc_arena_release(&arena);
        if (a.status == AOTC_OK || a.progress > failure->progress) {
            aotc_diag_append(&failure->diag, "\nIt seems that the input '%s', %s, %s to %s",
                             input->name, AOTC_NAMED_SHAPE_TEXT(&given.shape, &given.names),
                             change->finding, tried.text);
            return true;
        }
    }
    return false;
}

static void advise_on_misfit(importer *im, attempt *failure)
{
    for (size_t i = 0, tried = 0; i < im->variables.count && tried < TRIED_INPUTS; i++) {
        aotc_variable *variable = &im->variables.items[i];
        if (variable->role != AOTC_ROLE_INPUT || !aotc_shape_is_whole(&variable->shape) ||
            variable->csr_capacity > 0)
            continue;
        if (variable->pixels)
            aotc_advise_on_pixels(variable, &failure->diag);
        else if (advise_on_axes(im, variable, failure))
            return;
        tried++;
    }
    const char *params = im->model->common.sources.params;
    aotc_diag_append(&failure->diag, "\nCheck the shapes and types of the inputs");
    if (params)
        aotc_diag_append(&failure->diag, ", and that %s belongs to this graph", params);
    aotc_advise_on_old_pooling(&im->model->symbol, failure->failed_node, im->scratch,
                               &failure->diag);
}

static aotc_status import(importer *im, aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    const aotc_mxnet_model *model = im->model;
    AOTC_TRY(aotc_choose_outputs(model, im->options, im->scratch, &im->chosen, diag));
    im->needed = aotc_symbol_needs(&model->symbol, &im->chosen, im->scratch);
    if (!im->needed)
        return aotc_out_of_memory(diag);
    AOTC_TRY(aotc_check_support(model, im->needed, im->scratch, diag));
    AOTC_TRY(
        aotc_classify_variables(model, im->options, im->needed, im->scratch, &im->variables, diag));
    AOTC_TRY(aotc_declare_pixels(im->options, &im->variables, im->scratch, diag));
    AOTC_TRY(aotc_check_weights(model, &im->variables, diag));
    AOTC_TRY(aotc_use_weights(model, &im->variables, diag));
    AOTC_TRY(aotc_mark_sparse_variables(im->options, &im->variables, diag));
    im->weight_dtype = aotc_prevailing_dtype(&im->variables);
    attempt result;
    try_typings(im, arena, &result);
    *out_graph = result.graph;
    /* Axes in the wrong order may put an open one where the channels belong. */
    bool refuses_open = result.status == AOTC_ERR_UNSUPPORTED && result.failed_node != AOTC_NONE &&
                        result.graph->extents;
    if (is_misfit(&result) || refuses_open)
        advise_on_misfit(im, &result);
    if (result.status != AOTC_OK)
        return aotc_fail(diag, result.status, "%s", result.diag.message);
    return AOTC_OK;
}

aotc_status aotc_mxnet_import(const aotc_model *common, const aotc_import_options *options,
                              aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    importer im = {.model = aotc_as_mxnet(common), .options = options, .scratch = &scratch};
    aotc_status status = import(&im, arena, out_graph, diag);
    aotc_arena_release(&scratch);
    return status;
}

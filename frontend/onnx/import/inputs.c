#include "frontend/onnx/import/inputs.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/words.h"
#include "frontend/advice.h"
#include "frontend/open_shapes.h"
#include "frontend/pixels.h"

enum {
    LONGEST_EXTENT_NAME = 40
};

typedef struct naming {
    aotc_arena *arena;
    aotc_map positions; /* in `names`, by what the file calls an axis */
    aotc_map taken;
    AOTC_LIST(const char *) names;
} naming;

static bool is_word_letter(char c)
{
    return (isascii(c) && isalnum(c)) || c == '_';
}

/* A word that flags can spell, and that no other extent has. NULL when memory runs out. */
static const char *coin_name(naming *n, const char *text)
{
    bool starts_well = is_word_letter(text[0]) && !isdigit(text[0]);
    char *word =
        aotc_arena_format(n->arena, "%s%.*s", starts_well ? "" : "_", LONGEST_EXTENT_NAME, text);
    for (char *c = word; c && *c; c++)
        *c = is_word_letter(*c) ? *c : '_';
    while (word) {
        uint32_t *uses = aotc_map_slot(&n->taken, n->arena, word, strlen(word));
        if (!uses)
            return NULL;
        if (*uses == AOTC_NONE) {
            *uses = 1;
            return word;
        }
        word = aotc_arena_format(n->arena, "%s_%" PRIu32, word, ++*uses);
    }
    return NULL;
}

/* Some exporters write one word for every open axis, which does not make them equal. */
static const char *name_axis(naming *n, const aotc_onnx_port *port, int axis)
{
    const char *given = port->axes[axis].name;
    if (!*given || aotc_has_word("? * -1 None none null unk unknown dynamic", given)) {
        const char *made =
            aotc_arena_format(n->arena, "%.*s_%d", LONGEST_EXTENT_NAME - 3, port->name.text, axis);
        return made ? coin_name(n, made) : NULL;
    }
    uint32_t *position = aotc_map_slot(&n->positions, n->arena, given, strlen(given));
    if (!position)
        return NULL;
    if (*position == AOTC_NONE) {
        if (!aotc_list_push(n->arena, &n->names, coin_name(n, given)))
            return NULL;
        *position = (uint32_t)n->names.count - 1;
    }
    return n->names.items[*position];
}

static aotc_variable declare(naming *n, const aotc_onnx_port *port, uint32_t position)
{
    aotc_variable input = {.node = position,
                           .name = port->name.text,
                           .shape.rank = port->rank,
                           .declared_shape.rank = port->rank,
                           .is_shape_binding = true,
                           .has_declared_dtype =
                               port->type && port->type->holding == AOTC_ONNX_NATIVE};
    if (input.has_declared_dtype)
        input.declared_dtype = port->type->dtype;
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t extent = input.declared_shape.dims[axis] = port->axes[axis].extent;
        input.shape.dims[axis] = extent < 0 ? 1 : extent;
        input.names.of[axis] = extent < 0 ? name_axis(n, port, axis) : NULL;
    }
    return input;
}

/* Inputs have the first slots of their graph. NULL for any other value. */
static aotc_variable *input_in(const aotc_onnx_request *r, aotc_onnx_slot slot)
{
    size_t position = (size_t)slot - r->needs.graph->first_slot;
    return position < r->inputs.count ? &r->inputs.items[position] : NULL;
}

static aotc_status find_input(const aotc_onnx_request *r, const char *name,
                              aotc_variable **out_input, aotc_diag *diag)
{
    *out_input = input_in(r, aotc_map_get(&r->needs.graph->slots, name, strlen(name)));
    if (*out_input) {
        (*out_input)->role = AOTC_ROLE_INPUT;
        return AOTC_OK;
    }
    aotc_refuse_unknown_input(&r->inputs, name, diag);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status take_options(const aotc_import_options *options, aotc_onnx_request *r,
                                aotc_diag *diag)
{
    aotc_variable *input;
    for (size_t i = 0; i < options->constants.count; i++) {
        AOTC_TRY(find_input(r, options->constants.items[i].name, &input, diag));
        input->constant = &options->constants.items[i];
    }
    for (size_t i = 0; i < options->input_count; i++) {
        const aotc_input_spec *spec = &options->inputs[i];
        AOTC_TRY(find_input(r, spec->name, &input, diag));
        if (input->given)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the input '%s' is given twice", spec->name);
        input->given = spec;
        input->shape = spec->shape;
        input->names = spec->names;
    }
    return AOTC_OK;
}

/* Callers hand a model all the inputs that it declares, so an idle one stays where it can. */
static bool stays_idle(const aotc_import_options *options, const aotc_variable *input)
{
    return options->output_count == 0 && !options->inputs_are_data && input->has_declared_dtype &&
           input->shape.rank >= 0;
}

aotc_status aotc_onnx_read_request(const aotc_onnx_model *model, const aotc_import_options *options,
                                   aotc_arena *arena, aotc_onnx_request *out_request,
                                   aotc_diag *diag)
{
    const aotc_onnx_graph *graph = &model->graph;
    aotc_onnx_request *r = out_request;
    *r = (aotc_onnx_request){0};
    AOTC_TRY(aotc_onnx_choose_outputs(model, options, arena, &r->outputs, diag));
    if (!aotc_onnx_find_needs(graph, &r->outputs, arena, &r->needs))
        return aotc_out_of_memory(diag);
    naming n = {.arena = arena};
    for (uint32_t i = 0; i < graph->inputs.count; i++) {
        const aotc_onnx_port *port = &graph->inputs.items[i];
        aotc_variable input = declare(&n, port, i);
        bool is_kept =
            aotc_onnx_is_needed(&r->needs, port->name.slot) || stays_idle(options, &input);
        input.role = is_kept ? AOTC_ROLE_INPUT : AOTC_ROLE_UNUSED;
        if (!aotc_list_push(arena, &r->inputs, input) || arena->ran_out)
            return aotc_out_of_memory(diag);
    }
    for (size_t i = 0; i < graph->initializers.count; i++) {
        aotc_variable *input = input_in(r, graph->initializers.items[i]->name.slot);
        if (input)
            input->role = AOTC_ROLE_WEIGHT;
    }
    return take_options(options, r, diag);
}

static aotc_status check_type(const aotc_onnx_port *port, const aotc_variable *input,
                              aotc_diag *diag)
{
    if (!port->type)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED, "the input '%s' is no dense tensor",
                         input->name);
    if (!input->has_declared_dtype)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED, "the input '%s' is %s, a type that aotc lacks",
                         input->name, port->type->name);
    const aotc_input_spec *given = input->given;
    if (given && given->dtype_choice == AOTC_DTYPE_EXACT && given->dtype != input->declared_dtype)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the model takes '%s' as %s, not as %s",
                         input->name, port->type->name, aotc_dtype_name(given->dtype));
    return AOTC_OK;
}

/* An exporter writes the sizes that it fixes into the nodes too, so no other would be right. */
static aotc_status check_given_shape(aotc_variable *input, aotc_diag *diag)
{
    const aotc_shape *declared = &input->declared_shape;
    bool fits = declared->rank < 0 || declared->rank == input->shape.rank;
    for (int axis = 0; fits && axis < declared->rank; axis++)
        fits = declared->dims[axis] < 0 ||
               (declared->dims[axis] == input->shape.dims[axis] && !input->names.of[axis]);
    if (fits)
        return AOTC_OK;
    aotc_diag_set(diag, "the input '%s' is given as %s, but the model takes (", input->name,
                  AOTC_NAMED_SHAPE_TEXT(&input->shape, &input->names));
    for (int axis = 0; axis < declared->rank; axis++)
        aotc_diag_append(diag, "%s%s", axis ? ", " : "",
                         declared->dims[axis] < 0 ? "any" : AOTC_EXTENT_TEXT(declared->dims[axis]));
    aotc_diag_append(diag, ")");
    if (input->pixels)
        aotc_advise_on_pixels(input, diag);
    return AOTC_ERR_ARGUMENT;
}

static bool lacks_flag(const aotc_import_options *options, const aotc_variable *input)
{
    return input->role == AOTC_ROLE_INPUT && !input->given && !input->constant &&
           (options->inputs_are_data || input->shape.rank < 0);
}

static aotc_status check_flags(const aotc_import_options *options, const aotc_variables *inputs,
                               aotc_diag *diag)
{
    bool as_data = options->inputs_are_data;
    aotc_status status = AOTC_OK;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!lacks_flag(options, &inputs->items[i]))
            continue;
        if (status == AOTC_OK)
            status = aotc_fail(diag, AOTC_ERR_ARGUMENT, "not every input has %s. Add",
                               as_data ? "data" : "a shape in the file");
        aotc_advise_flag(as_data ? "--input" : "--shape", inputs->items[i].name,
                         as_data ? "FILE.npy" : "1,...", diag);
    }
    return status;
}

aotc_status aotc_onnx_settle_inputs(const aotc_onnx_model *model,
                                    const aotc_import_options *options, aotc_arena *arena,
                                    aotc_onnx_request *request, aotc_diag *diag)
{
    if (options->csr_inputs.count > 0 || options->mutables.count > 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "--csr and --mutable do not apply to ONNX models");
    AOTC_TRY(aotc_declare_pixels(options, &request->inputs, arena, diag));
    for (size_t i = 0; i < request->inputs.count; i++) {
        aotc_variable *input = &request->inputs.items[i];
        if (input->role != AOTC_ROLE_INPUT)
            continue;
        AOTC_TRY(check_type(&model->graph.inputs.items[i], input, diag));
        if (input->given)
            AOTC_TRY(check_given_shape(input, diag));
        else if (input->constant && input->shape.rank < 0)
            input->shape = input->constant->values.shape;
    }
    return check_flags(options, &request->inputs, diag);
}

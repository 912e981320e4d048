#include "ir/verify.h"

#include <inttypes.h>

#include "base/checked.h"
#include "ir/custom.h"
#include "ir/tables.h"

#define REQUIRE(holds, ...)                                                                        \
    do {                                                                                           \
        if (!(holds))                                                                              \
            return aotc_fail(diag, AOTC_ERR_INTERNAL, __VA_ARGS__);                                \
    } while (0)

static const aotc_tensor *input_of(const aotc_graph *graph, const aotc_node *node, size_t i)
{
    return &graph->values.items[node->inputs[i]].tensor;
}

static const aotc_tensor *output_of(const aotc_graph *graph, const aotc_node *node, size_t i)
{
    return &graph->values.items[node->outputs[i]].tensor;
}

static const aotc_tensor *port_of(const aotc_graph *graph, const aotc_port_list *ports, size_t i)
{
    return &graph->values.items[ports->items[i].value].tensor;
}

static aotc_status require_type(const char *what, size_t number, const aotc_tensor *found,
                                const aotc_tensor *wanted, aotc_diag *diag)
{
    REQUIRE(found->dtype == wanted->dtype && aotc_shape_equal(&found->shape, &wanted->shape),
            "%s %zu is %s %s, not %s %s", what, number, aotc_dtype_name(found->dtype),
            AOTC_SHAPE_TEXT(&found->shape), aotc_dtype_name(wanted->dtype),
            AOTC_SHAPE_TEXT(&wanted->shape));
    return AOTC_OK;
}

static bool is_one_bool(const aotc_tensor *tensor)
{
    return tensor->dtype == AOTC_BOOL && aotc_extent_is(aotc_shape_count(&tensor->shape), 1);
}

static aotc_status check_operands(const aotc_body *body, uint32_t t, aotc_diag *diag)
{
    const aotc_term *term = &body->terms[t];
    for (int i = 0; i < 3; i++) {
        uint32_t arg = term->args[i];
        bool is_list = (term->op == AOTC_OP_LOAD && i == 0) || (term->op == AOTC_OP_AXIS && i == 1);
        if (i >= aotc_primitive_of(term->op)->arity || (is_list && arg == AOTC_NONE)) {
            REQUIRE(arg == AOTC_NONE, "it has too many operands");
            continue;
        }
        REQUIRE(arg < t, "operand %d is not an earlier term", i);
        REQUIRE((body->terms[arg].op == AOTC_OP_AXIS) == is_list,
                "operand %d confuses a value with a list of axes", i);
    }
    return AOTC_OK;
}

static bool types_fit(const aotc_body *body, const aotc_term *term)
{
    aotc_type type = term->type;
    aotc_type of[3];
    for (int i = 0; i < 3; i++)
        of[i] = term->args[i] == AOTC_NONE ? type : body->terms[term->args[i]].type;
    bool uniform = of[0] == type && of[1] == type;
    if (aotc_op_is_math(term->op))
        return uniform && aotc_type_is_float(type);
    if (aotc_op_is_reduction(term->op))
        return type != AOTC_TYPE_FLAG && of[0] == type && of[2] == AOTC_TYPE_INT;
    switch (term->op) {
    case AOTC_OP_CONST:
    case AOTC_OP_PRODUCT:
    case AOTC_OP_LOAD:
    case AOTC_OP_CAST: return true;
    case AOTC_OP_VAR:
    case AOTC_OP_EXTENT:
    case AOTC_OP_AXIS:
    case AOTC_OP_RANDOM:
    case AOTC_OP_MOD: return uniform && type == AOTC_TYPE_INT;
    case AOTC_OP_LT:
    case AOTC_OP_LE:
    case AOTC_OP_EQ: return type == AOTC_TYPE_FLAG && of[0] == of[1] && of[0] != AOTC_TYPE_FLAG;
    case AOTC_OP_AND:
    case AOTC_OP_OR:
    case AOTC_OP_NOT: return uniform && type == AOTC_TYPE_FLAG;
    case AOTC_OP_SELECT: return of[0] == AOTC_TYPE_FLAG && of[1] == type && of[2] == type;
    case AOTC_OP_NARROW:
        return uniform && term->integer >= 0 && term->integer < AOTC_VALUE_DTYPE_COUNT &&
               type == aotc_type_of((aotc_dtype)term->integer);
    default: return uniform && type != AOTC_TYPE_FLAG;
    }
}

/* An open index is checked at the examples, which say nothing where they are 0. */
static bool has_empty_example(const aotc_node *node, const aotc_tensor *loaded)
{
    bool is_empty = aotc_shape_is_open(&loaded->shape) && aotc_shape_size(&loaded->shape) == 0;
    for (uint32_t var = 0; node->body.formulas && var < node->body.var_count; var++)
        is_empty |= node->body.extents[var] == 0;
    return is_empty;
}

static aotc_status check_load(const aotc_graph *graph, const aotc_node *node, const aotc_term *load,
                              aotc_diag *diag)
{
    int64_t first = node->kind == AOTC_NODE_COMPUTE ? 0 : 2;
    REQUIRE(load->integer >= first && load->integer < node->input_count,
            "it may not read input %" PRId64, load->integer);
    const aotc_tensor *tensor = input_of(graph, node, (size_t)load->integer);
    REQUIRE(load->type == aotc_type_of(tensor->dtype), "it has the wrong type for an input of %s",
            aotc_dtype_name(tensor->dtype));
    const aotc_term *terms = node->body.terms;
    uint32_t list = load->args[0];
    for (int axis = 0; axis < tensor->shape.rank; axis++, list = terms[list].args[1]) {
        REQUIRE(list != AOTC_NONE, "it has too few axes for %s", AOTC_SHAPE_TEXT(&tensor->shape));
        const aotc_term *index = &terms[terms[list].args[0]];
        int64_t low = aotc_max_i64(index->low, aotc_term_least(index).example);
        int64_t high = aotc_min_i64(index->high, aotc_term_greatest(index).example);
        REQUIRE((low >= 0 && high < tensor->shape.dims[axis]) || has_empty_example(node, tensor),
                "it reads %" PRId64 " to %" PRId64 " on axis %d of %s", low, high, axis,
                AOTC_SHAPE_TEXT(&tensor->shape));
    }
    REQUIRE(list == AOTC_NONE, "it has too many axes for %s", AOTC_SHAPE_TEXT(&tensor->shape));
    return AOTC_OK;
}

static uint64_t axis_vars(int rank)
{
    return ((uint64_t)1 << rank) - 1;
}

static aotc_status check_variables(const aotc_body *body, const aotc_term *term, int rank,
                                   aotc_diag *diag)
{
    uint64_t vars = term->op == AOTC_OP_PRODUCT ? axis_vars(rank) : 0;
    for (int i = 0; i < 3; i++)
        vars |= term->args[i] == AOTC_NONE ? 0 : body->terms[term->args[i]].vars;
    if (term->op == AOTC_OP_VAR) {
        REQUIRE(term->integer >= 0 && term->integer < body->var_count,
                "there is no variable %" PRId64, term->integer);
        REQUIRE(term->low <= 0 && term->high >= body->extents[term->integer] - 1,
                "its bounds are narrower than its variable's extent");
        vars = (uint64_t)1 << term->integer;
    }
    if (aotc_op_is_reduction(term->op)) {
        const aotc_term *var = &body->terms[term->args[1]];
        REQUIRE(var->op == AOTC_OP_VAR && var->integer >= rank,
                "it does not go over a reduction's variable");
        REQUIRE(!(body->terms[term->args[2]].vars & var->vars), "its count uses its own variable");
        vars &= ~var->vars;
    }
    REQUIRE(term->vars == vars, "its variables are marked as %#" PRIx64 ", not %#" PRIx64,
            term->vars, vars);
    return AOTC_OK;
}

static aotc_status check_term(const aotc_graph *graph, const aotc_node *node, uint32_t t,
                              aotc_diag *diag)
{
    const aotc_term *term = &node->body.terms[t];
    AOTC_TRY(check_operands(&node->body, t, diag));
    REQUIRE((unsigned)term->type < AOTC_TYPE_COUNT && types_fit(&node->body, term),
            "its type and its operands' do not fit");
    AOTC_TRY(check_variables(&node->body, term, output_of(graph, node, 0)->shape.rank, diag));
    if (term->op == AOTC_OP_CONST && term->type == AOTC_TYPE_INT)
        REQUIRE(term->low <= term->integer && term->integer <= term->high, "it is out of bounds");
    if (term->op == AOTC_OP_PRODUCT) {
        REQUIRE(node->kind != AOTC_NODE_COMPUTE, "it is not in an epilogue");
        REQUIRE(term->type == aotc_type_of(input_of(graph, node, 0)->dtype),
                "it does not have the factors' type");
    }
    return term->op == AOTC_OP_LOAD ? check_load(graph, node, term, diag) : AOTC_OK;
}

static aotc_status check_body(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    const aotc_body *body = &node->body;
    const aotc_tensor *output = output_of(graph, node, 0);
    int rank = output->shape.rank;
    REQUIRE(body->term_count > 0, "it has no body");
    REQUIRE(body->var_count >= (uint32_t)rank && body->var_count <= AOTC_MAX_VARS,
            "its body has %" PRIu32 " variables for %d axes", body->var_count, rank);
    for (int i = 0; i < rank; i++) {
        REQUIRE(aotc_extent_equal(aotc_var_extent(body, i), aotc_axis(&output->shape, i)),
                "variable %d has extent %s, but the output is %s", i,
                AOTC_EXTENT_TEXT(aotc_var_extent(body, i)), AOTC_SHAPE_TEXT(&output->shape));
    }
    for (uint32_t t = 0; t < body->term_count; t++) {
        REQUIRE(body->terms[t].op < AOTC_OP_COUNT, "term %" PRIu32 " is no primitive", t);
        if (check_term(graph, node, t, diag) != AOTC_OK) {
            return aotc_annotate(diag, AOTC_ERR_INTERNAL, "term %" PRIu32 " (%s)", t,
                                 aotc_op_name(body->terms[t].op));
        }
    }
    const aotc_term *result = &body->terms[body->term_count - 1];
    REQUIRE(result->op != AOTC_OP_AXIS && result->type == aotc_type_of(output->dtype),
            "its result has the wrong type for an output of %s", aotc_dtype_name(output->dtype));
    REQUIRE(!(result->vars & ~axis_vars(rank)), "it uses a variable outside its reduction");
    return AOTC_OK;
}

static aotc_status convolved_shape(const aotc_conv *conv, const aotc_shape *filters,
                                   aotc_shape *shape, aotc_diag *diag)
{
    REQUIRE(shape->rank >= 3 && shape->rank <= 2 + AOTC_MAX_SPATIAL && filters->rank == shape->rank,
            "the image is %s and the filters are %s", AOTC_SHAPE_TEXT(shape),
            AOTC_SHAPE_TEXT(filters));
    int channel_axis = conv->channels_last ? shape->rank - 1 : 1;
    aotc_extent channels = aotc_axis(shape, channel_axis);
    REQUIRE(aotc_extent_divides(conv->groups, aotc_axis(filters, 0), NULL) &&
                aotc_extent_equal(channels, aotc_extent_mul(aotc_axis(filters, 1), conv->groups)),
            "%s channels in %" PRId64 " groups do not fit filters of %s",
            AOTC_EXTENT_TEXT(channels), conv->groups, AOTC_SHAPE_TEXT(filters));
    aotc_set_axis(shape, channel_axis, aotc_axis(filters, 0));
    aotc_window window = aotc_conv_window(conv, filters);
    for (int i = 0, axis = conv->channels_last ? 1 : 2; i < window.rank; i++, axis++) {
        aotc_extent extent = aotc_axis(shape, axis);
        REQUIRE(window.stride[i] > 0 && window.dilation[i] > 0 && window.kernel[i] > 0 &&
                    !aotc_extent_is_open(aotc_axis(filters, i + 2)) &&
                    aotc_window_slack(&window, i, extent).example >= 0,
                "the filters do not fit the image on spatial axis %d", i);
        aotc_set_axis(shape, axis, aotc_window_places(&window, i, extent));
    }
    return AOTC_OK;
}

static aotc_status multiplied_shape(aotc_matmul matmul, const aotc_shape *right, aotc_shape *shape,
                                    aotc_diag *diag)
{
    int rows = shape->rank - 2;
    REQUIRE(right->rank == shape->rank &&
                (rows == 0 ||
                 (rows == 1 && aotc_extent_equal(aotc_axis(shape, 0), aotc_axis(right, 0)))) &&
                aotc_extent_equal(aotc_axis(shape, rows + !matmul.transpose_a),
                                  aotc_axis(right, rows + matmul.transpose_b)),
            "it cannot multiply %s by %s", AOTC_SHAPE_TEXT(shape), AOTC_SHAPE_TEXT(right));
    aotc_set_axis(shape, rows, aotc_axis(shape, rows + matmul.transpose_a));
    aotc_set_axis(shape, rows + 1, aotc_axis(right, rows + !matmul.transpose_b));
    return AOTC_OK;
}

static aotc_status check_product(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    bool has_epilogue = node->body.term_count > 0;
    REQUIRE(has_epilogue ? node->input_count >= 2 : node->input_count == 2,
            "it has %" PRIu32 " inputs", node->input_count);
    aotc_tensor wanted = *input_of(graph, node, 0);
    const aotc_tensor *right = input_of(graph, node, 1);
    bool are_bytes = aotc_product_dtype(wanted.dtype) != wanted.dtype &&
                     aotc_product_dtype(right->dtype) != right->dtype;
    REQUIRE(node->kind != AOTC_NODE_CONV || node->conv.pad_value == 0 ||
                (are_bytes && node->conv.pad_value == (wanted.dtype == AOTC_INT8
                                                           ? (int8_t)node->conv.pad_value
                                                           : (uint8_t)node->conv.pad_value)),
            "it cannot pad %s with %" PRId64, aotc_dtype_name(wanted.dtype), node->conv.pad_value);
    bool rounds_weights =
        aotc_dtype_is_narrow_float(wanted.dtype) && right->dtype == AOTC_FLOAT32 && right->data;
    REQUIRE(are_bytes || rounds_weights || wanted.dtype == right->dtype, "it multiplies %s by %s",
            aotc_dtype_name(wanted.dtype), aotc_dtype_name(right->dtype));
    if (node->kind == AOTC_NODE_CONV)
        AOTC_TRY(convolved_shape(&node->conv, &right->shape, &wanted.shape, diag));
    else
        AOTC_TRY(multiplied_shape(node->matmul, &right->shape, &wanted.shape, diag));
    wanted.dtype =
        has_epilogue ? output_of(graph, node, 0)->dtype : aotc_product_dtype(wanted.dtype);
    AOTC_TRY(require_type("output", 0, output_of(graph, node, 0), &wanted, diag));
    return has_epilogue ? check_body(graph, node, diag) : AOTC_OK;
}

static aotc_status check_concat(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    const aotc_tensor *whole = output_of(graph, node, 0);
    REQUIRE(node->axis >= 0 && node->axis < whole->shape.rank, "%s has no axis %d",
            AOTC_SHAPE_TEXT(&whole->shape), node->axis);
    aotc_extent left = aotc_axis(&whole->shape, node->axis);
    for (uint32_t i = 0; i < node->input_count && left.example >= 0; i++) {
        aotc_tensor wanted = *whole;
        aotc_extent length = aotc_axis(&input_of(graph, node, i)->shape, node->axis);
        aotc_set_axis(&wanted.shape, node->axis, length);
        AOTC_TRY(require_type("piece", i, input_of(graph, node, i), &wanted, diag));
        left = aotc_extent_sub(left, length);
    }
    REQUIRE(aotc_extent_is(left, 0), "its pieces do not add up to %s",
            AOTC_SHAPE_TEXT(&whole->shape));
    return AOTC_OK;
}

static aotc_status check_view(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    REQUIRE(node->input_count == 1, "it has %" PRIu32 " inputs", node->input_count);
    const aotc_tensor *whole = input_of(graph, node, 0);
    const aotc_tensor *part = output_of(graph, node, 0);
    int64_t offset = node->view_offset.example;
    REQUIRE(whole->dtype == part->dtype && offset >= 0 &&
                offset <= aotc_shape_size(&whole->shape) - aotc_shape_size(&part->shape),
            "%s %s from element %s on is no part of %s %s", aotc_dtype_name(part->dtype),
            AOTC_SHAPE_TEXT(&part->shape), AOTC_EXTENT_TEXT(node->view_offset),
            aotc_dtype_name(whole->dtype), AOTC_SHAPE_TEXT(&whole->shape));
    return AOTC_OK;
}

static aotc_status check_routine(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    aotc_routine_operand operands[AOTC_MAX_ROUTINE_OPERANDS] = {0};
    size_t count = (size_t)node->input_count + node->output_count;
    REQUIRE(count <= AOTC_MAX_ROUTINE_OPERANDS, "it has %zu operands", count);
    for (size_t i = 0; i < count; i++) {
        const aotc_tensor *tensor = i < node->input_count
                                        ? input_of(graph, node, i)
                                        : output_of(graph, node, i - node->input_count);
        operands[i] = (aotc_routine_operand){tensor->dtype, tensor->shape.rank, tensor->shape.dims};
    }
    size_t scratch_bytes;
    return aotc_routine_check(&node->routine, operands, count, &scratch_bytes, diag);
}

static aotc_status check_custom(const aotc_node *node, aotc_diag *diag)
{
    REQUIRE(node->custom && node->custom->op.name && node->custom->op.name[0],
            "it names no operator");
    REQUIRE(node->output_count > 0 && node->output_count <= AOTC_CUSTOM_MAX_OUTPUTS,
            "it has %" PRIu32 " outputs", node->output_count);
    return AOTC_OK;
}

static aotc_status check_subgraph(const aotc_graph *subgraph, size_t input_count,
                                  size_t output_count, aotc_diag *diag)
{
    REQUIRE(subgraph, "it lacks a subgraph");
    AOTC_TRY(aotc_graph_verify(subgraph, diag));
    REQUIRE(subgraph->inputs.count == input_count && subgraph->outputs.count == output_count,
            "its subgraph has %zu inputs and %zu outputs, not %zu and %zu", subgraph->inputs.count,
            subgraph->outputs.count, input_count, output_count);
    return AOTC_OK;
}

static aotc_status check_loop(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    const aotc_graph *body = node->subgraphs[0];
    uint32_t carried = node->loop.carried_count;
    AOTC_TRY(check_subgraph(body, node->input_count + 1, node->output_count, diag));
    REQUIRE(node->loop.rounds.example >= 0, "it has %s rounds",
            AOTC_EXTENT_TEXT(node->loop.rounds));
    REQUIRE(carried <= node->input_count && carried <= node->output_count,
            "it has too few operands to carry %" PRIu32, carried);
    REQUIRE(!node->loop.conditional || (carried > 0 && is_one_bool(input_of(graph, node, 0))),
            "its first carried value is not one bool");
    for (uint32_t i = 0; i <= node->input_count; i++) {
        aotc_tensor wanted = i == 0 ? (aotc_tensor){AOTC_INT64} : *input_of(graph, node, i - 1);
        AOTC_TRY(require_type("inner input", i, port_of(body, &body->inputs, i), &wanted, diag));
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        const aotc_tensor *result = port_of(body, &body->outputs, i);
        aotc_tensor wanted = *result;
        if (i < carried) {
            AOTC_TRY(require_type("inner output", i, result, input_of(graph, node, i), diag));
        } else {
            REQUIRE(result->shape.rank < AOTC_MAX_RANK, "a stack has too many axes");
            wanted.shape = AOTC_SHAPE_OF(node->loop.rounds);
            for (int axis = 0; axis < result->shape.rank; axis++)
                aotc_append_axis(&wanted.shape, aotc_axis(&result->shape, axis));
        }
        AOTC_TRY(require_type("output", i, output_of(graph, node, i), &wanted, diag));
    }
    return AOTC_OK;
}

/* The subgraph takes the node's inputs from `first` on, and gives its outputs. */
static aotc_status check_call(const aotc_graph *graph, const aotc_node *node,
                              const aotc_graph *inner, uint32_t first, aotc_diag *diag)
{
    AOTC_TRY(check_subgraph(inner, node->input_count - first, node->output_count, diag));
    for (uint32_t i = 0; first + i < node->input_count; i++) {
        AOTC_TRY(require_type("inner input", i, port_of(inner, &inner->inputs, i),
                              input_of(graph, node, first + i), diag));
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        AOTC_TRY(require_type("inner output", i, port_of(inner, &inner->outputs, i),
                              output_of(graph, node, i), diag));
    }
    return AOTC_OK;
}

static aotc_status check_branch(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    REQUIRE(node->input_count > 0 && is_one_bool(input_of(graph, node, 0)),
            "its first input is not one bool");
    AOTC_TRY(check_call(graph, node, node->subgraphs[0], 1, diag));
    return check_call(graph, node, node->subgraphs[1], 1, diag);
}

static aotc_status check_fused(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    const aotc_graph *inner = node->subgraphs[0];
    AOTC_TRY(check_call(graph, node, inner, 0, diag));
    int products = 0;
    for (size_t n = 0; n < inner->nodes.count; n++) {
        aotc_node_kind kind = inner->nodes.items[n].kind;
        REQUIRE(kind == AOTC_NODE_MATMUL || kind == AOTC_NODE_COMPUTE || kind == AOTC_NODE_VIEW,
                "it holds a %s", aotc_traits_of(kind)->name);
        products += kind == AOTC_NODE_MATMUL;
    }
    REQUIRE(products == 1 || products == 2, "it holds %d products", products);
    return AOTC_OK;
}

static aotc_status check_kind(const aotc_graph *graph, const aotc_node *node, aotc_diag *diag)
{
    REQUIRE((unsigned)node->kind < AOTC_NODE_KIND_COUNT, "it is of no known kind");
    const aotc_node_traits *traits = aotc_traits_of(node->kind);
    REQUIRE(traits->may_have_body || node->body.term_count == 0, "it may not have a body");
    REQUIRE(traits->any_outputs || node->output_count == 1, "it has %" PRIu32 " outputs",
            node->output_count);
    switch (node->kind) {
    case AOTC_NODE_COMPUTE: return check_body(graph, node, diag);
    case AOTC_NODE_CONV:
    case AOTC_NODE_MATMUL: return check_product(graph, node, diag);
    case AOTC_NODE_FUSED: return check_fused(graph, node, diag);
    case AOTC_NODE_CONCAT: return check_concat(graph, node, diag);
    case AOTC_NODE_VIEW: return check_view(graph, node, diag);
    case AOTC_NODE_ROUTINE: return check_routine(graph, node, diag);
    case AOTC_NODE_CUSTOM: return check_custom(node, diag);
    case AOTC_NODE_LOOP: return check_loop(graph, node, diag);
    case AOTC_NODE_BRANCH: return check_branch(graph, node, diag);
    }
    return AOTC_OK;
}

/* Checks that a value is new and is made by `producer`, and marks it in `defined`. */
static aotc_status define(const aotc_graph *graph, aotc_value_id id, uint32_t producer,
                          bool *defined, aotc_diag *diag)
{
    REQUIRE(id < graph->values.count, "there is no value %" PRIu32, id);
    const aotc_value *value = &graph->values.items[id];
    REQUIRE(!defined[id], "value %" PRIu32 " is defined twice", id);
    REQUIRE(value->producer == producer, "value %" PRIu32 " names another producer", id);
    REQUIRE((int)value->tensor.dtype < AOTC_VALUE_DTYPE_COUNT &&
                aotc_shape_valid(&value->tensor.shape),
            "value %" PRIu32 " has an impossible type or shape", id);
    defined[id] = true;
    return AOTC_OK;
}

static aotc_status check_node(const aotc_graph *graph, uint32_t n, bool *defined, aotc_diag *diag)
{
    const aotc_node *node = &graph->nodes.items[n];
    for (uint32_t i = 0; i < node->input_count; i++) {
        REQUIRE(node->inputs[i] < graph->values.count && defined[node->inputs[i]],
                "input %" PRIu32 " is not made before it", i);
    }
    for (uint32_t i = 0; i < node->output_count; i++)
        AOTC_TRY(define(graph, node->outputs[i], n, defined, diag));
    return check_kind(graph, node, diag);
}

static aotc_status check_graph(const aotc_graph *graph, bool *defined, aotc_diag *diag)
{
    for (aotc_value_id id = 0; id < graph->values.count; id++) {
        if (graph->values.items[id].tensor.data || aotc_table_holding(graph, id, &(int){0}))
            AOTC_TRY(define(graph, id, AOTC_NONE, defined, diag));
    }
    if (graph->draws.key)
        AOTC_TRY(define(graph, graph->draws.key, AOTC_NONE, defined, diag));
    for (size_t i = 0; i < graph->inputs.count; i++)
        AOTC_TRY(define(graph, graph->inputs.items[i].value, AOTC_NONE, defined, diag));
    for (uint32_t n = 0; n < graph->nodes.count; n++) {
        if (check_node(graph, n, defined, diag) == AOTC_OK)
            continue;
        const aotc_node *node = &graph->nodes.items[n];
        if (node->layer_count == 0)
            return aotc_annotate(diag, AOTC_ERR_INTERNAL, "IR node %" PRIu32, n);
        const aotc_layer *layer = node->layers[node->layer_count - 1];
        return aotc_annotate(diag, AOTC_ERR_INTERNAL, "IR node %" PRIu32 " of '%s' (%s)", n,
                             layer->name, layer->operator_name);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const aotc_port *port = &graph->outputs.items[i];
        REQUIRE(port->value < graph->values.count && defined[port->value],
                "nothing makes output '%s'", port->name);
    }
    return AOTC_OK;
}

aotc_status aotc_graph_verify(const aotc_graph *graph, aotc_diag *diag)
{
    AOTC_TRY(aotc_graph_status(graph, diag));
    aotc_arena scratch = {0};
    bool *defined = aotc_arena_zeroed(&scratch, graph->values.count, sizeof *defined);
    aotc_status status = defined ? check_graph(graph, defined, diag) : aotc_out_of_memory(diag);
    aotc_arena_release(&scratch);
    return status;
}

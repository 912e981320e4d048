/* A frontend writes a float16 layer as a float32 product between conversions. This has the product
 * read and write the float16 values themselves, as tensor cores can. Needs constants folded. */
#include "ir/access.h"
#include "ir/views.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

typedef struct narrower {
    aotc_graph *graph;
    aotc_value_id *halves; /* by value: a float16 one with the same elements, or 0 */
    bool *ends_as_half;    /* by value: whether its own layer goes on to round it */
} narrower;

static aotc_dtype dtype_of(const narrower *n, aotc_value_id value)
{
    return aotc_tensor_of(n->graph, value).dtype;
}

static bool share_layer(const aotc_node *a, const aotc_node *b)
{
    return a->layer_count > 0 && b->layer_count > 0 &&
           a->layers[a->layer_count - 1] == b->layers[b->layer_count - 1];
}

static bool only_moves(const aotc_node *node)
{
    return node->kind == AOTC_NODE_COMPUTE && aotc_body_result(&node->body)->op == AOTC_OP_LOAD &&
           aotc_body_count(&node->body, AOTC_OP_LOAD) == 1;
}

/* A rounding also goes ahead of the moves before it. As a move itself it would be fused into its
 * readers, and what they read would be stored wide. */
static void find_roundings(const narrower *n, const uint32_t *only_users)
{
    const aotc_node *nodes = n->graph->nodes.items;
    for (size_t i = n->graph->nodes.count; i-- > 0;) {
        uint32_t user = nodes[i].output_count == 1 ? only_users[nodes[i].outputs[0]] : AOTC_NONE;
        if (user == AOTC_NONE || !share_layer(&nodes[i], &nodes[user]) ||
            (nodes[user].kind != AOTC_NODE_COMPUTE && nodes[user].kind != AOTC_NODE_CONCAT))
            continue;
        aotc_value_id value = nodes[i].outputs[0], next = nodes[user].outputs[0];
        bool is_next_half = dtype_of(n, next) == AOTC_FLOAT16;
        n->ends_as_half[value] = is_next_half || n->ends_as_half[next];
        if (is_next_half && only_moves(&nodes[user]) && nodes[i].kind == AOTC_NODE_COMPUTE &&
            dtype_of(n, value) == AOTC_FLOAT32)
            n->graph->values.items[value].tensor.dtype = AOTC_FLOAT16;
    }
}

/* A load widens anyway, so no wide copy need be stored for a compute. */
static void load_halves(const narrower *n, const aotc_node *compute)
{
    for (uint32_t i = 0; i < compute->input_count; i++) {
        if (n->halves[compute->inputs[i]])
            compute->inputs[i] = n->halves[compute->inputs[i]];
    }
}

/* Whether the term is an element of a float16 value, or the zero of a border. */
static bool moves_half(const narrower *n, const aotc_node *node, const aotc_term *term)
{
    if (term->op == AOTC_OP_LOAD)
        return dtype_of(n, node->inputs[term->integer]) == AOTC_FLOAT16;
    if (term->op != AOTC_OP_SELECT)
        return false;
    const aotc_term *inside = &node->body.terms[term->args[1]];
    const aotc_term *outside = &node->body.terms[term->args[2]];
    return outside->op == AOTC_OP_CONST && outside->real == 0 && moves_half(n, node, inside);
}

/* Adds the same move again in float16. Whichever of the two nothing reads is dropped. */
static void add_twin(const narrower *n, aotc_node move)
{
    aotc_value_id wide = move.outputs[0];
    aotc_shape shape = *aotc_shape_of(n->graph, wide);
    aotc_value_id twin = aotc_add_value(n->graph, AOTC_FLOAT16, &shape);
    move.outputs = &twin;
    bool is_copy = n->graph->status == AOTC_OK &&
                   aotc_is_plain_copy(n->graph, &move, &(aotc_extent){0}) &&
                   aotc_shape_equal(&shape, aotc_shape_of(n->graph, move.inputs[0]));
    if (!is_copy)
        aotc_add_node(n->graph, &move);
    n->halves[wide] = is_copy ? move.inputs[0] : twin;
}

static bool holds_halves(const aotc_tensor *constant)
{
    const float *elements = constant->data;
    for (int64_t i = aotc_shape_size(&constant->shape); i-- > 0;) {
        if (aotc_half_to_float(aotc_float_to_half(elements[i])) != elements[i])
            return false;
    }
    return true;
}

/* What the product can read in place of that factor, or 0. One matrix of constant weights stays
 * float32, for the back end to round as it packs them. */
static aotc_value_id narrow_factor(const narrower *n, const aotc_node *product, int which)
{
    aotc_value_id value = product->inputs[which];
    aotc_tensor factor = aotc_tensor_of(n->graph, value);
    if (!factor.data)
        return n->halves[value];
    if (!holds_halves(&factor))
        return 0;
    bool is_batch =
        product->kind == AOTC_NODE_MATMUL && factor.shape.rank > 2 && factor.shape.dims[0] != 1;
    return which == 1 && !is_batch ? value
                                   : aotc_add_converted_constant(n->graph, value, AOTC_FLOAT16);
}

static bool add_narrow_product(const narrower *n, aotc_node product)
{
    aotc_value_id wide = product.outputs[0], factors[2];
    if (!n->ends_as_half[wide] || dtype_of(n, wide) != AOTC_FLOAT32 ||
        product.body.term_count > 0 || !(factors[0] = narrow_factor(n, &product, 0)) ||
        !(factors[1] = narrow_factor(n, &product, 1)))
        return false;
    aotc_shape shape = *aotc_shape_of(n->graph, wide);
    aotc_value_id sums = aotc_add_value(n->graph, AOTC_FLOAT16, &shape);
    product.inputs = factors;
    product.outputs = &sums;
    aotc_add_node(n->graph, &product);
    aotc_work_for(n->graph, &product);
    aotc_rename_result(n->graph, aotc_add_convert(n->graph, sums, AOTC_FLOAT32), wide);
    return true;
}

void aotc_pass_keep_products_narrow(aotc_graph *graph, const aotc_pass_context *context)
{
    aotc_arena *scratch = context->scratch;
    size_t count = graph->values.count;
    narrower n = {.graph = graph,
                  .halves = aotc_pass_allocate(graph, scratch, count, sizeof *n.halves),
                  .ends_as_half = aotc_pass_allocate(graph, scratch, count, sizeof(bool))};
    const uint32_t *only_users = aotc_find_only_users(graph, scratch);
    if (!n.halves || !n.ends_as_half || !only_users)
        return;
    find_roundings(&n, only_users);
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (size_t i = 0; i < nodes.count && graph->status == AOTC_OK; i++) {
        const aotc_node *node = &nodes.items[i];
        if (aotc_is_product(node) && add_narrow_product(&n, *node))
            continue;
        if (node->kind == AOTC_NODE_COMPUTE)
            load_halves(&n, node);
        aotc_add_node(graph, node);
        if (node->kind == AOTC_NODE_COMPUTE && dtype_of(&n, node->outputs[0]) == AOTC_FLOAT32 &&
            moves_half(&n, node, aotc_body_result(&node->body)))
            add_twin(&n, *node);
    }
}

/* Makes one wider product of those that read the same input in the same way, such as attention's
 * Q, K and V or a detector's heads. Only results that are transposed anyway are merged, because
 * the others would lose their epilogues. On a GPU the wider product adds their biases, so that
 * attention can copy its factors as they are. Needs channels first, and constants folded. */
#include <string.h>

#include "base/checked.h"
#include "ir/access.h"
#include "ir/ops/elementwise.h"
#include "ir/views.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    MAX_STEPS_TO_MOVE = 4,
    /* Apart, each result could be used up before the next is made. So a large merged one is at
     * most this many times its first or last part. */
    MAX_GROWTH = 4,
    SMALL_RESULT = 1 << 20
};

typedef struct sibling {
    uint32_t next;        /* the node of the same family before this one, or AOTC_NONE */
    uint32_t first;       /* of its family */
    uint32_t last;        /* of the family that this node is the first of */
    int64_t first_filter; /* in the merged product */
    aotc_value_id merged;
    uint32_t joined;   /* how many came after this node, if it is the first */
    const float *bias; /* that the merged product is to add, or NULL */
    bool is_adder;     /* the node adds such a bias */
} sibling;

static bool is_moved_anyway(aotc_graph *graph, aotc_value_id value, const uint32_t *only_user)
{
    for (int step = 0; step < MAX_STEPS_TO_MOVE && only_user[value] != AOTC_NONE; step++) {
        const aotc_node *user = &graph->nodes.items[only_user[value]];
        if (user->kind != AOTC_NODE_COMPUTE || aotc_body_reduces(&user->body) ||
            aotc_size_of(graph, user->outputs[0]) != aotc_size_of(graph, value))
            return false;
        if (!aotc_reads_elementwise(graph, user, value))
            return aotc_body_result(&user->body)->op == AOTC_OP_LOAD;
        value = user->outputs[0];
    }
    return false;
}

/* Of the weights. */
static int filter_axis(const aotc_node *node)
{
    return node->kind == AOTC_NODE_MATMUL && !node->matmul.transpose_b;
}

/* Both an image's channels and a matrix's columns are axis 1. */
static int64_t count_filters(const aotc_graph *graph, const aotc_node *node)
{
    return aotc_shape_of(graph, node->outputs[0])->dims[1];
}

/* Those whose filters are rows of constant weights, or on a GPU columns too. Shared weights would
 * be copied for each of their readers. */
static bool can_join(const aotc_graph *graph, const aotc_node *node, const uint32_t *only_user,
                     bool is_gpu)
{
    if (!aotc_is_product(node) || node->body.term_count > 0 ||
        only_user[node->inputs[1]] == AOTC_NONE)
        return false;
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    if (!weights.data || (weights.dtype != AOTC_FLOAT32 && weights.dtype != AOTC_INT8) ||
        aotc_size_of(graph, node->inputs[1]) == 0)
        return false;
    return node->kind == AOTC_NODE_CONV
               ? node->conv.groups == 1 && !node->conv.channels_last
               : (node->matmul.transpose_b || is_gpu) && weights.shape.rank == 2;
}

static uint32_t *family_slot(const aotc_graph *graph, const aotc_node *node, aotc_map *families,
                             aotc_arena *scratch)
{
    aotc_shape filters = aotc_tensor_of(graph, node->inputs[1]).shape;
    bool is_conv = node->kind == AOTC_NODE_CONV;
    if (filter_axis(node) > 0)
        filters.dims[1] = filters.dims[0];
    aotc_key key = {0};
    if (!aotc_key_append(scratch, &key, node->inputs, sizeof *node->inputs) ||
        !aotc_key_append(scratch, &key, filters.dims + 1,
                         (size_t)(filters.rank - 1) * sizeof(int64_t)) ||
        !aotc_key_append(scratch, &key, &node->conv,
                         is_conv ? offsetof(aotc_conv, channels_last) : sizeof node->matmul))
        return NULL;
    return aotc_map_slot(families, scratch, key.items, key.count * sizeof *key.items);
}

static bool has_room(const aotc_graph *graph, const sibling *siblings, uint32_t first,
                     const aotc_node *node)
{
    uint32_t last = siblings[first].last;
    aotc_shape own = aotc_tensor_of(graph, node->outputs[0]).shape;
    int64_t filters =
        siblings[last].first_filter + own.dims[1] + count_filters(graph, &graph->nodes.items[last]);
    int64_t first_filters = count_filters(graph, &graph->nodes.items[first]);
    bool is_small =
        !aotc_shape_is_open(&own) && aotc_shape_size(&own) / own.dims[1] <= SMALL_RESULT / filters;
    return siblings[first].joined + 1 < AOTC_MAX_MERGED_LAYERS &&
           (is_small || filters <= MAX_GROWTH * aotc_max_i64(first_filters, own.dims[1]));
}

static void find_families(aotc_graph *graph, const aotc_pass_context *context, sibling *siblings)
{
    aotc_arena *scratch = context->scratch;
    const uint32_t *only_user = aotc_find_only_users(graph, scratch);
    aotc_map families = {0};
    for (uint32_t n = 0; only_user && n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        siblings[n] = (sibling){AOTC_NONE, n, n};
        if (!can_join(graph, node, only_user, context->target->is_gpu) ||
            !is_moved_anyway(graph, node->outputs[0], only_user))
            continue;
        uint32_t *first = family_slot(graph, node, &families, scratch);
        if (!first) {
            aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
            return;
        }
        if (*first == AOTC_NONE || !has_room(graph, siblings, *first, node)) {
            *first = n;
            continue;
        }
        uint32_t before = siblings[*first].last;
        int64_t filters = count_filters(graph, &graph->nodes.items[before]);
        siblings[n] = (sibling){before, *first, n, siblings[before].first_filter + filters};
        siblings[*first].last = n;
        siblings[*first].joined++;
    }
}

/* The constant, if the node adds one to each row of `value`. */
static const float *bias_added_by(const aotc_graph *graph, const aotc_node *node,
                                  aotc_value_id value, int64_t columns)
{
    const aotc_term *terms = node->body.terms, *sum = aotc_body_result(&node->body);
    aotc_tensor result = aotc_tensor_of(graph, node->outputs[0]);
    int last = result.shape.rank - 1;
    if (sum->op != AOTC_OP_ADD || result.dtype != AOTC_FLOAT32 || node->input_count != 2 ||
        terms[sum->args[0]].op != AOTC_OP_LOAD || terms[sum->args[1]].op != AOTC_OP_LOAD ||
        last < 0 || !aotc_extent_is(aotc_axis(&result.shape, last), columns))
        return NULL;
    const aotc_term *load = &terms[sum->args[node->inputs[terms[sum->args[0]].integer] == value]];
    aotc_tensor bias = aotc_tensor_of(graph, node->inputs[load->integer]);
    uint32_t axes[AOTC_MAX_RANK];
    int rank = aotc_load_axes(terms, load, axes);
    bool is_row = rank > 0 && terms[axes[rank - 1]].op == AOTC_OP_VAR &&
                  load->vars == (uint64_t)1 << last && aotc_shape_size(&bias.shape) == columns &&
                  bias.shape.dims[rank - 1] == columns;
    return is_row && bias.dtype == AOTC_FLOAT32 ? bias.data : NULL;
}

/* Looks past reshapes, whose values are no longer the model's once they have the bias. */
static bool take_bias(aotc_graph *graph, const uint32_t *only_user, sibling *siblings, uint32_t n,
                      aotc_value_id value)
{
    const aotc_node *user = &graph->nodes.items[only_user[value]];
    if (aotc_tensor_of(graph, value).dtype != AOTC_FLOAT32 ||
        !aotc_reads_elementwise(graph, user, value))
        return false;
    if (aotc_body_result(&user->body)->op == AOTC_OP_LOAD) {
        if (user->input_count > 1 || !take_bias(graph, only_user, siblings, n, user->outputs[0]))
            return false;
    } else {
        int64_t columns = count_filters(graph, &graph->nodes.items[n]);
        siblings[n].bias = bias_added_by(graph, user, value, columns);
        if (!siblings[n].bias)
            return false;
        siblings[only_user[value]].is_adder = true;
    }
    graph->values.items[value].source = AOTC_NONE;
    return true;
}

static void take_biases(aotc_graph *graph, aotc_arena *scratch, sibling *siblings)
{
    const uint32_t *only_user = aotc_find_only_users(graph, scratch);
    for (uint32_t n = 0; only_user && n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        if (node->kind == AOTC_NODE_MATMUL && siblings[siblings[n].first].joined > 0)
            take_bias(graph, only_user, siblings, n, node->outputs[0]);
    }
}

static aotc_value_id add_biases(aotc_ops ops, const aotc_node *nodes, const sibling *siblings,
                                uint32_t last, aotc_value_id merged)
{
    aotc_graph *graph = ops.graph;
    bool has_bias = false;
    for (uint32_t n = last; n != AOTC_NONE; n = siblings[n].next)
        has_bias |= siblings[n].bias != NULL;
    if (!has_bias || graph->status != AOTC_OK)
        return merged;
    int64_t columns = aotc_shape_of(graph, merged)->dims[1];
    float *joined = aotc_graph_allocate(graph, (size_t)columns, sizeof *joined);
    for (uint32_t n = last; joined && n != AOTC_NONE; n = siblings[n].next) {
        /* Adding a negative zero changes no number. */
        for (int64_t i = 0; i < count_filters(graph, &nodes[n]); i++)
            joined[siblings[n].first_filter + i] = siblings[n].bias ? siblings[n].bias[i] : -0.0F;
    }
    aotc_tensor bias = {.dtype = AOTC_FLOAT32, .shape = AOTC_SHAPE_OF(columns), .data = joined};
    return aotc_add_bias(ops, merged, aotc_add_constant(graph, &bias), 1);
}

static void add_in_place_of_adder(aotc_graph *graph, const aotc_node *adder)
{
    aotc_value_id biased = adder->inputs[aotc_tensor_of(graph, adder->inputs[0]).data != NULL];
    aotc_shape shape = *aotc_shape_of(graph, adder->outputs[0]);
    aotc_work_for(graph, adder);
    aotc_value_id copy = aotc_add_reshape(graph, biased, &shape);
    copy = copy == biased ? aotc_add_copy(graph, biased) : copy;
    if (graph->status == AOTC_OK)
        aotc_rename_result(graph, copy, adder->outputs[0]);
}

static aotc_value_id add_merged(aotc_graph *graph, const aotc_node *nodes, const sibling *siblings,
                                uint32_t last)
{
    aotc_node merged = nodes[last];
    aotc_tensor weights = aotc_tensor_of(graph, merged.inputs[1]);
    int axis = filter_axis(&merged);
    weights.shape.dims[axis] += siblings[last].first_filter;
    size_t runs = axis > 0 ? (size_t)weights.shape.dims[0] : 1;
    size_t pitch = aotc_tensor_bytes(&weights) / runs;
    size_t filter_bytes = pitch / (size_t)weights.shape.dims[axis];
    char *joined = aotc_graph_allocate(graph, aotc_tensor_bytes(&weights), 1);
    if (!joined)
        return 0;
    for (uint32_t n = last; n != AOTC_NONE; n = siblings[n].next) {
        aotc_tensor own = aotc_tensor_of(graph, nodes[n].inputs[1]);
        size_t start = (size_t)siblings[n].first_filter * filter_bytes;
        size_t bytes = aotc_tensor_bytes(&own) / runs;
        for (size_t run = 0; run < runs; run++)
            memcpy(joined + run * pitch + start, (const char *)own.data + run * bytes, bytes);
        aotc_merge_layers(graph, &merged, &nodes[n]);
    }
    weights.data = joined;
    aotc_work_for(graph, &merged);
    aotc_value_id filters = aotc_add_constant(graph, &weights);
    return merged.kind == AOTC_NODE_CONV
               ? aotc_add_conv(graph, merged.inputs[0], filters, &merged.conv)
               : aotc_add_matmul(graph, merged.inputs[0], filters, merged.matmul);
}

void aotc_pass_merge_siblings(aotc_graph *graph, const aotc_pass_context *context)
{
    sibling *siblings =
        aotc_pass_allocate(graph, context->scratch, graph->nodes.count, sizeof *siblings);
    if (!siblings)
        return;
    find_families(graph, context, siblings);
    if (context->target->is_gpu && graph->status == AOTC_OK)
        take_biases(graph, context->scratch, siblings);
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (uint32_t n = 0; n < nodes.count && graph->status == AOTC_OK; n++) {
        const aotc_node *node = &nodes.items[n];
        sibling *head = &siblings[siblings[n].first];
        if (siblings[n].is_adder) {
            add_in_place_of_adder(graph, node);
            continue;
        }
        if (head->last == siblings[n].first) {
            aotc_add_node(graph, node);
            continue;
        }
        if (siblings[n].first == n)
            head->merged =
                add_biases((aotc_ops){graph, context->scratch}, nodes.items, siblings, head->last,
                           add_merged(graph, nodes.items, siblings, head->last));
        int64_t filters = count_filters(graph, node);
        aotc_work_for(graph, node);
        if (graph->status == AOTC_OK)
            aotc_rename_result(
                graph, aotc_add_slice(graph, head->merged, 1, siblings[n].first_filter, filters),
                node->outputs[0]);
    }
}

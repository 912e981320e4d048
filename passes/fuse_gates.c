/* Gathers into one `fused` node a dense layer whose columns are a few gates, and the computes that
 * join each unit's gates. The cell of an LSTM or a GRU is then one kernel, with a result for each
 * state. Needs epilogues fused. */
#include "base/checked.h"
#include "ir/access.h"
#include "ir/fused.h"
#include "passes/gather.h"
#include "passes/passes.h"
#include "passes/precision.h"
#include "passes/rewrite.h"

enum {
    /* These bound the search, and the size of a kernel. */
    MAX_MEMBERS = 8,
    MAX_DISTANCE = 32,
    /* The kernel multiplies for all AOTC_MAX_GATES. With more multiplications than this, those for
     * gates that are missing would take longer than another launch. */
    MAX_PADDED_WORK = 1 << 27,
    MAX_EXTENT = 1 << 27 /* since the kernel counts in 32 bits */
};

typedef struct cell {
    aotc_graph *graph;
    aotc_node *members[MAX_MEMBERS]; /* the product is the first */
    int count;
    int64_t units;
} cell;

static bool is_dense_layer(const aotc_graph *graph, const aotc_node *node)
{
    if (node->kind != AOTC_NODE_MATMUL || node->output_count == 0 || node->matmul.transpose_a)
        return false;
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    return weights.data && weights.shape.rank == 2 && aotc_dtype_is_float(weights.dtype) &&
           !aotc_tensor_of(graph, node->inputs[0]).data;
}

static uint32_t count_reads(const aotc_node *node, aotc_value_id value)
{
    uint32_t reads = 0;
    for (uint32_t i = 0; node->output_count > 0 && i < node->input_count; i++)
        reads += node->inputs[i] == value;
    return reads;
}

static bool reads_members(const cell *c, const aotc_node *node)
{
    for (int m = 0; m < c->count; m++) {
        if (count_reads(node, c->members[m]->outputs[0]) > 0)
            return true;
    }
    return false;
}

/* The number of units, if the node has an element for each of them in each row. Else 0. */
static int64_t units_of(const cell *c, const aotc_node *node)
{
    aotc_tensor output = aotc_tensor_of(c->graph, node->outputs[0]);
    if (node->kind != AOTC_NODE_COMPUTE || aotc_body_reduces(&node->body) ||
        aotc_type_of(output.dtype) != AOTC_TYPE_F32 || output.shape.rank == 0)
        return 0;
    aotc_extent units = aotc_axis(&output.shape, output.shape.rank - 1);
    aotc_extent rows = aotc_matrices_of(c->graph, c->members[0]).rows;
    bool fits = !aotc_extent_is_open(units) &&
                aotc_extent_equal(aotc_shape_count(&output.shape), aotc_extent_mul(rows, units));
    return fits ? units.example : 0;
}

static bool can_join(const cell *c, const aotc_node *node)
{
    int64_t units = units_of(c, node);
    if (units == 0 || (c->units > 0 && units != c->units) || c->count == MAX_MEMBERS ||
        count_reads(node, c->members[0]->inputs[1]) > 0)
        return false;
    for (int m = 0; m < c->count; m++) {
        aotc_value_id value = c->members[m]->outputs[0];
        if (count_reads(node, value) > 0 &&
            (aotc_jumps_with(c->graph, node, value) ||
             (m > 0 && !aotc_reads_elementwise(c->graph, node, value))))
            return false;
    }
    return true;
}

/* It ends before the first reader that cannot join, so the last member's place suits them all. */
static void find_members(cell *c)
{
    const aotc_node *end = c->graph->nodes.items + c->graph->nodes.count;
    for (aotc_node *node = c->members[0] + 1; node < end && node - c->members[0] <= MAX_DISTANCE;
         node++) {
        if (!reads_members(c, node))
            continue;
        if (!can_join(c, node))
            return;
        c->units = units_of(c, node);
        c->members[c->count++] = node;
    }
}

static bool suits_kernel(const cell *c)
{
    aotc_matrices m = aotc_matrices_of(c->graph, c->members[0]);
    int64_t gates = m.columns.example / c->units, padded = AOTC_MAX_GATES * c->units;
    double work = (double)m.rows.example * (double)m.depth.example * (double)padded;
    return gates * c->units == m.columns.example && gates > 1 &&
           (gates == AOTC_MAX_GATES || (gates < AOTC_MAX_GATES && work <= MAX_PADDED_WORK)) &&
           aotc_max_i64(m.rows.example, aotc_max_i64(m.depth.example, padded)) <= MAX_EXTENT &&
           count_reads(c->members[0], c->members[0]->inputs[1]) == 1;
}

static bool keeps_to_units(aotc_graph *graph, const aotc_node *fused)
{
    aotc_arena scratch = {0};
    aotc_shape box = aotc_gated_box(fused);
    aotc_builder *b = aotc_builder_create(graph, &scratch, &box);
    bool keeps = b;
    for (uint32_t i = 0; keeps && i < fused->output_count; i++)
        keeps = aotc_gated_output(fused, b, i, &(aotc_expr){0});
    aotc_arena_release(&scratch);
    return keeps;
}

static void fuse(const cell *c, const uint32_t *uses, aotc_arena *scratch)
{
    aotc_value_id results[MAX_MEMBERS];
    aotc_gathering g = {.members = c->members,
                        .member_count = c->count,
                        .results = results,
                        .constant = c->members[0]->inputs[1]};
    for (int m = 0; m < c->count; m++) {
        aotc_value_id value = c->members[m]->outputs[0];
        uint32_t inner_uses = 0;
        for (int reader = m + 1; reader < c->count; reader++)
            inner_uses += count_reads(c->members[reader], value);
        if (uses[value] > inner_uses)
            results[g.result_count++] = value;
    }
    aotc_node fused;
    if (g.result_count == 0 || g.result_count > AOTC_MAX_GATED_OUTPUTS ||
        results[0] == c->members[0]->outputs[0] ||
        !aotc_gather_nodes(c->graph, scratch, &g, &fused) || !keeps_to_units(c->graph, &fused))
        return;
    for (int m = 0; m < c->count; m++)
        c->members[m]->output_count = 0;
    *c->members[c->count - 1] = fused;
}

void aotc_pass_fuse_gates(aotc_graph *graph, const aotc_pass_context *context)
{
    const uint32_t *uses = aotc_count_uses(graph, context->scratch);
    if (!uses || context->target->prefers_library)
        return;
    for (size_t n = 0; n < graph->nodes.count && graph->status == AOTC_OK; n++) {
        cell c = {.graph = graph, .members = {&graph->nodes.items[n]}, .count = 1};
        if (!is_dense_layer(graph, c.members[0]))
            continue;
        find_members(&c);
        if (c.units > 0 && suits_kernel(&c))
            fuse(&c, uses, context->scratch);
    }
    aotc_remove_empty_nodes(graph);
}

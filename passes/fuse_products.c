/* Gathers into one `fused` node a product of run-time matrices and the computes around it, so that
 * its factors are read where they lie and its result is written where it is wanted. A product,
 * computes that treat its rows apart, and a product of those rows become one such node: that is
 * attention, whose scores then never leave the cache. A GPU takes only attention with a softmax.
 * Needs epilogues fused, and denormals marked. */
#include "ir/access.h"
#include "ir/attention.h"
#include "ir/linear.h"
#include "ir/matrices.h"
#include "ir/replay.h"
#include "passes/gather.h"
#include "passes/passes.h"
#include "passes/precision.h"
#include "passes/rewrite.h"

enum {
    /* Each thread packs the keys and values of a head, which with more than this leave its cache.
     */
    MAX_HEAD_WIDTH = 512,
    /* A GPU keeps rows of this size in shared memory, and counts queries and keys in 32 bits. */
    MAX_GPU_HEAD_BYTES = 512,
    MAX_GPU_TOKENS = 1 << 30,
    /* These bound the search, and the size of a kernel. */
    MAX_MEMBERS = 32,
    MAX_VISITS = 64,
    MAX_CHEAP_TERMS = 48,
    MAX_MASK_NESTING = 3,
    /* A mask is worked out from values that are at least this many times smaller. */
    MASK_GROWTH = 4
};

typedef struct fusion {
    aotc_graph *graph;
    const aotc_target *target;
    aotc_arena *scratch;
    uint32_t *uses; /* which may count too many, since members that are copied stay until dead */
    const uint32_t *only_users;
} fusion;

/* The nodes that are to become one. */
typedef struct group {
    aotc_node *first, *last; /* products, which are the same unless rows pass between them */
    aotc_node *final;        /* the last product, or the compute that takes its result away */
    aotc_node *members[MAX_MEMBERS];
    int count;
    int visits;
    bool saves_a_step;
} group;

static bool is_member(const group *g, const aotc_node *node)
{
    for (int i = 0; i < g->count; i++) {
        if (g->members[i] == node)
            return true;
    }
    return false;
}

/* Members stay in the graph's order. */
static bool admit(group *g, aotc_node *node)
{
    if (is_member(g, node))
        return true;
    if (g->count == MAX_MEMBERS)
        return false;
    int at = g->count++;
    for (; at > 0 && g->members[at - 1] > node; at--)
        g->members[at] = g->members[at - 1];
    g->members[at] = node;
    return true;
}

/* One matrix of constants is better packed when compiling. */
static bool has_run_time_factors(const aotc_graph *graph, const aotc_node *node)
{
    return node->kind == AOTC_NODE_MATMUL && node->output_count > 0 &&
           (!aotc_tensor_of(graph, node->inputs[1]).data ||
            !aotc_extent_is(aotc_matrices_of(graph, node).batch, 1));
}

static bool is_move(const aotc_node *node)
{
    return aotc_body_result(&node->body)->op == AOTC_OP_LOAD;
}

/* Whether it costs little more to work an element out again than to load it. */
static bool is_cheap(const aotc_node *node)
{
    if (!node || node->kind != AOTC_NODE_COMPUTE || node->body.term_count > MAX_CHEAP_TERMS)
        return false;
    for (uint32_t i = 0; i < node->body.term_count; i++) {
        if (aotc_op_has(node->body.terms[i].op, AOTC_OP_IS_REDUCTION | AOTC_OP_IS_MATH))
            return false;
    }
    return true;
}

typedef struct run_probe {
    const aotc_graph *graph;
    int var;
    bool strays;
} run_probe;

static aotc_expr probe_run(void *context, aotc_builder *b, aotc_value_id value,
                           const aotc_index *at)
{
    run_probe *probe = context;
    aotc_expr position = aotc_flatten(b, at, aotc_shape_of(probe->graph, value));
    int64_t slope = 0;
    probe->strays |= !aotc_term_slope(aotc_expr_term(position) - position.term, position.term,
                                      probe->var, &slope) ||
                     (slope != 0 && slope != 1);
    return aotc_load(b, value, at);
}

/* Whether a compute can load vectors along an axis, which is counted from the end. */
static bool reads_in_runs(aotc_graph *graph, const aotc_node *node, int from_end)
{
    aotc_shape shape = *aotc_shape_of(graph, node->outputs[0]);
    run_probe probe = {.graph = graph, .var = shape.rank - from_end};
    if (probe.var < 0 || aotc_extent_is(aotc_axis(&shape, probe.var), 1))
        return false;
    aotc_arena scratch = {0};
    aotc_builder *b = aotc_builder_create(graph, &scratch, &shape);
    aotc_index at = aotc_output_index(b);
    aotc_replay(b, node, &at, &(aotc_replay_hooks){.load = probe_run, .context = &probe});
    aotc_arena_release(&scratch);
    return !probe.strays;
}

/* Arithmetic is taken in only where the kernel copies the factor anyway, and nothing else needs it.
 */
static void admit_factor(const fusion *f, group *g, aotc_value_id factor, bool is_copied)
{
    aotc_node *node = aotc_producer_of(f->graph, factor);
    if (is_cheap(node) && (is_move(node) || (is_copied && f->uses[factor] == 1)) &&
        !aotc_is_plain_copy(f->graph, node, &(aotc_extent){0}) &&
        (reads_in_runs(f->graph, node, 1) || reads_in_runs(f->graph, node, 2)))
        g->saves_a_step |= admit(g, node);
}

static bool can_store(const fusion *f, aotc_dtype dtype)
{
    return f->target->is_gpu ? aotc_type_of(dtype) == AOTC_TYPE_F32 : dtype == AOTC_FLOAT32;
}

/* NULL if the value has other uses, or that node cannot be part of an epilogue. */
static aotc_node *only_reader(const fusion *f, aotc_value_id value)
{
    if (f->uses[value] != 1 || f->only_users[value] == AOTC_NONE)
        return NULL;
    aotc_node *reader = &f->graph->nodes.items[f->only_users[value]];
    bool suits = reader->output_count > 0 &&
                 (reader->kind == AOTC_NODE_COMPUTE || reader->kind == AOTC_NODE_VIEW) &&
                 can_store(f, aotc_tensor_of(f->graph, reader->outputs[0]).dtype) &&
                 !aotc_body_reduces(&reader->body) && !aotc_jumps_with(f->graph, reader, value);
    return suits ? reader : NULL;
}

static bool keeps_order(aotc_graph *graph, const aotc_node *reader, aotc_value_id value)
{
    if (reader->kind == AOTC_NODE_COMPUTE)
        return aotc_reads_elementwise(graph, reader, value);
    return aotc_extent_equal(aotc_shape_count(aotc_shape_of(graph, value)),
                             aotc_shape_count(aotc_shape_of(graph, reader->outputs[0])));
}

/* On a GPU, it may come after a node that keeps the result's order. */
static void admit_reader(const fusion *f, group *g)
{
    g->final = g->last;
    group grown = *g;
    aotc_value_id result = g->last->outputs[0];
    for (int passed = 0; passed <= f->target->is_gpu; passed++) {
        aotc_node *reader = only_reader(f, result);
        if (!reader || !admit(&grown, reader))
            return;
        if (reader->kind == AOTC_NODE_COMPUTE &&
            aotc_find_heads(f->graph, g->last, result, reader, &(aotc_extent){0})) {
            grown.final = reader;
            grown.saves_a_step = true;
            *g = grown;
        }
        if (!keeps_order(f->graph, reader, result))
            return;
        result = reader->outputs[0];
    }
}

static bool is_narrow(aotc_extent width)
{
    return !aotc_extent_is_open(width) && width.example <= MAX_HEAD_WIDTH;
}

static bool could_give_scores(const aotc_graph *graph, const aotc_node *node,
                              const aotc_matrices *scores)
{
    if (!has_run_time_factors(graph, node))
        return false;
    aotc_matrices m = aotc_matrices_of(graph, node);
    return aotc_extent_equal(m.batch, scores->batch) && aotc_extent_equal(m.rows, scores->rows) &&
           aotc_extent_equal(m.columns, scores->columns) && is_narrow(m.depth);
}

/* Whether `value` follows from a first product by way of values that hold its rows. Admits those.
 */
static bool trace_rows(const fusion *f, group *g, const aotc_matrices *scores, aotc_value_id value)
{
    aotc_node *node = aotc_producer_of(f->graph, value);
    if (!node || is_member(g, node))
        return node;
    if (++g->visits > MAX_VISITS ||
        aotc_type_of(aotc_tensor_of(f->graph, value).dtype) != AOTC_TYPE_F32 ||
        !aotc_holds_rows(scores, aotc_shape_of(f->graph, value)))
        return false;
    if (!g->first && could_give_scores(f->graph, node, scores)) {
        g->first = node;
        return admit(g, node);
    }
    bool passes_rows_on =
        node->kind == AOTC_NODE_COMPUTE ||
        (node->kind == AOTC_NODE_VIEW &&
         aotc_extent_equal(aotc_shape_count(aotc_shape_of(f->graph, value)),
                           aotc_shape_count(aotc_shape_of(f->graph, node->inputs[0]))));
    bool follows = false;
    for (uint32_t i = 0; passes_rows_on && i < node->input_count; i++)
        follows |= trace_rows(f, g, scores, node->inputs[i]);
    return follows && admit(g, node);
}

typedef struct row_probe {
    const aotc_graph *graph;
    const group *group;
    const aotc_matrices *scores;
    aotc_cell cell;
    bool strays;
} row_probe;

static aotc_expr probe_row(void *context, aotc_builder *b, aotc_value_id value,
                           const aotc_index *at)
{
    const uint64_t matrix_and_row = 3;
    row_probe *probe = context;
    if (is_member(probe->group, aotc_producer_of(probe->graph, value))) {
        aotc_expr place =
            aotc_place_in_row(probe->scores, probe->cell, at, aotc_shape_of(probe->graph, value));
        const aotc_term *term = aotc_expr_term(place);
        probe->strays |= term->vars & matrix_and_row;
    }
    return aotc_load(b, value, at);
}

/* A place that is the same for all rows is in range for the first and the last, so within the row.
 */
static bool keeps_to_its_row(aotc_graph *graph, const group *g, const aotc_matrices *scores,
                             const aotc_node *node)
{
    aotc_shape shape = *aotc_shape_of(graph, node->outputs[0]);
    aotc_shape box = AOTC_SHAPE_OF(scores->batch, scores->rows, aotc_row_length(scores, &shape));
    aotc_arena scratch = {0};
    aotc_builder *b = aotc_builder_create(graph, &scratch, &box);
    aotc_index own = aotc_output_index(b);
    row_probe probe = {.graph = graph, .group = g, .scores = scores, .cell = aotc_cell_at(&own)};
    aotc_index at = aotc_index_in_rows(scores, probe.cell, &shape);
    aotc_replay(b, node, &at, &(aotc_replay_hooks){.load = probe_row, .context = &probe});
    aotc_arena_release(&scratch);
    return !probe.strays;
}

/* Whether only members and the last product's left side use the value, and none jumps with it. */
static bool stays_inside(const fusion *f, const group *g, aotc_value_id value)
{
    uint32_t uses = g->last->inputs[0] == value;
    for (int m = 0; m < g->count; m++) {
        const aotc_node *member = g->members[m];
        for (uint32_t i = 0; i < member->input_count; i++) {
            if (member->inputs[i] == value && !aotc_jumps_with(f->graph, member, value))
                uses++;
        }
    }
    return uses == f->uses[value];
}

/* Admits the compute of a value that is a cheap function of far smaller ones, or of such masks. */
static bool admit_mask(const fusion *f, group *g, aotc_value_id value, int nesting)
{
    aotc_node *node = aotc_producer_of(f->graph, value);
    if (!is_cheap(node) || nesting > MAX_MASK_NESTING || !reads_in_runs(f->graph, node, 1))
        return false;
    group grown = *g;
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_value_id input = node->inputs[i];
        if (!admit_mask(f, &grown, input, nesting + 1) &&
            MASK_GROWTH * aotc_size_of(f->graph, input) > aotc_size_of(f->graph, value))
            return false;
    }
    if (!admit(&grown, node))
        return false;
    *g = grown;
    return true;
}

/* A mask with a single row is not worth working out again for each row of scores. */
static void admit_masks(const fusion *f, group *g, const aotc_matrices *scores)
{
    const group rows = *g;
    for (int m = 0; m < rows.count; m++) {
        const aotc_node *member = rows.members[m];
        for (uint32_t i = member == g->first ? 2 : 0; i < member->input_count; i++) {
            aotc_value_id input = member->inputs[i];
            if (!is_member(&rows, aotc_producer_of(f->graph, input)) &&
                aotc_size_of(f->graph, input) >= scores->rows.example * scores->columns.example)
                admit_mask(f, g, input, 0);
        }
    }
}

static bool has_work_on_rows(const group *g)
{
    for (int m = 0; m < g->count; m++) {
        if (g->members[m]->kind == AOTC_NODE_COMPUTE)
            return true;
    }
    return g->first->body.term_count > 1;
}

static bool find_attention(const fusion *f, group *g)
{
    aotc_matrices last = aotc_matrices_of(f->graph, g->last);
    aotc_matrices scores = {.batch = last.batch, .rows = last.rows, .columns = last.depth};
    if (g->last->matmul.transpose_a || !is_narrow(last.columns) ||
        !trace_rows(f, g, &scores, g->last->inputs[0]) || !has_work_on_rows(g))
        return false;
    for (int m = 0; m < g->count; m++) {
        const aotc_node *member = g->members[m];
        if (!stays_inside(f, g, member->outputs[0]) ||
            (member->kind == AOTC_NODE_COMPUTE && !keeps_to_its_row(f->graph, g, &scores, member)))
            return false;
    }
    admit_masks(f, g, &scores);
    if (!admit(g, g->last))
        return false;
    admit_factor(f, g, g->first->inputs[0], true);
    admit_factor(f, g, g->first->inputs[1], true);
    admit_factor(f, g, g->last->inputs[1], true);
    admit_reader(f, g);
    return true;
}

static bool find_moves(const fusion *f, group *g)
{
    g->first = g->last;
    admit(g, g->last);
    admit_factor(f, g, g->last->inputs[0], false);
    admit_factor(f, g, g->last->inputs[1], true);
    admit_reader(f, g);
    return g->saves_a_step;
}

static bool suits_gpu(const fusion *f, const aotc_node *fused)
{
    aotc_attention a = aotc_attention_of(fused);
    int64_t widest =
        MAX_GPU_HEAD_BYTES / (int64_t)aotc_dtype_size(aotc_precision_dtype(f->target->precision));
    if (a.depth.example > widest || a.width.example > widest ||
        a.queries.example > MAX_GPU_TOKENS || a.keys.example > MAX_GPU_TOKENS)
        return false;
    aotc_arena scratch = {0};
    aotc_index own = aotc_output_index(
        aotc_builder_create(f->graph, &scratch, &AOTC_SHAPE_OF(a.matrices, a.queries, a.keys)));
    bool suits = f->graph->status == AOTC_OK &&
                 aotc_find_softmax(&a, aotc_cell_at(&own), &(aotc_softmax_form){0});
    aotc_arena_release(&scratch);
    return suits;
}

/* The fused node takes the place of its final member. The others are left to die. */
static void fuse(const fusion *f, const group *g)
{
    aotc_gathering gathering = {.members = g->members,
                                .member_count = g->count,
                                .results = g->final->outputs,
                                .result_count = 1};
    aotc_node fused;
    if (!aotc_gather_nodes(f->graph, f->scratch, &gathering, &fused) ||
        (f->target->is_gpu && !suits_gpu(f, &fused)))
        return;
    fused.flushes = g->last->flushes;
    for (int m = 0; m < g->count; m++) {
        const aotc_node *member = g->members[m];
        if (member != g->last && (member->kind != AOTC_NODE_COMPUTE || !is_move(member)))
            fused.flushes = AOTC_FLUSHES_NOTHING;
    }
    for (uint32_t i = 0; i < fused.input_count; i++)
        f->uses[fused.inputs[i]]++;
    g->first->output_count = g->last->output_count = 0;
    *g->final = fused;
}

static void fuse_each(const fusion *f, bool (*find)(const fusion *f, group *g))
{
    for (size_t n = 0; n < f->graph->nodes.count && f->graph->status == AOTC_OK; n++) {
        group g = {.last = &f->graph->nodes.items[n]};
        if (has_run_time_factors(f->graph, g.last) && find(f, &g))
            fuse(f, &g);
    }
}

void aotc_pass_fuse_products(aotc_graph *graph, const aotc_pass_context *context)
{
    fusion f = {.graph = graph,
                .target = context->target,
                .scratch = context->scratch,
                .uses = aotc_count_uses(graph, context->scratch),
                .only_users = aotc_find_only_users(graph, context->scratch)};
    if (!f.uses || !f.only_users || (f.target->is_gpu && f.target->prefers_library))
        return;
    fuse_each(&f, find_attention);
    if (!f.target->is_gpu)
        fuse_each(&f, find_moves);
}

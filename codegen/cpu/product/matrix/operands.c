#include "codegen/cpu/product/matrix/operands.h"

#include <float.h>

#include "ir/access.h"
#include "ir/linear.h"
#include "ir/replay.h"

aotc_products aotc_products_of(const aotc_site *site)
{
    if (site->node->kind != AOTC_NODE_FUSED)
        return (aotc_products){
            .site = site, .graph = site->graph, .first = site->node, .last = site->node};
    aotc_products p = {.site = site, .graph = site->node->subgraphs[0]};
    for (size_t n = 0; n < p.graph->nodes.count; n++) {
        const aotc_node *node = &p.graph->nodes.items[n];
        p.reader = node->kind == AOTC_NODE_MATMUL ? NULL : node;
        if (node->kind == AOTC_NODE_MATMUL) {
            p.first = p.first ? p.first : node;
            p.last = node;
        }
    }
    return p;
}

/* A nest in the making. */
typedef struct drafting {
    const aotc_products *p;
    aotc_arena scratch;
    aotc_shape box;
    aotc_builder *b;
    aotc_index vars;
    aotc_cell cell; /* of a result or a stage */
    /* Only for a stage. */
    const aotc_stages *stages;
    const aotc_row_store *store;
} drafting;

static void begin_nest(drafting *d, aotc_shape box)
{
    d->box = box;
    d->b = aotc_builder_create(d->p->site->graph, &d->scratch, &d->box);
    d->vars = aotc_output_index(d->b);
}

static bool end_nest(drafting *d, aotc_expr value, aotc_expr offset, aotc_nest *out_nest)
{
    bool made = aotc_nest_of_terms(d->p->site, &d->box, value, offset, out_nest);
    aotc_arena_release(&d->scratch);
    return made;
}

static const aotc_shape *shape_of(const drafting *d, aotc_value_id value)
{
    return aotc_shape_of(d->p->graph, value);
}

static aotc_expr row_start(const drafting *d, aotc_extent first, aotc_expr number)
{
    aotc_expr distance = aotc_mul(number, aotc_extent_expr(d->b, d->store->pitch));
    return aotc_add(aotc_extent_expr(d->b, first), distance);
}

static aotc_expr scores_start(const drafting *d)
{
    return row_start(d, d->store->slots_at, aotc_add_k(d->vars.axes[AOTC_STAGE_SLOT_VAR], 1));
}

/* Where in the scratch a node leaves its row. */
static aotc_expr output_start(const drafting *d, const aotc_node *node)
{
    for (size_t i = 0; i < d->stages->count; i++) {
        if (d->stages->items[i].node != node)
            continue;
        return i + 1 == d->stages->count
                   ? row_start(d, d->store->slots_at, d->vars.axes[AOTC_STAGE_SLOT_VAR])
                   : row_start(d, d->store->stages_at, aotc_int(d->b, (int64_t)i));
    }
    return scores_start(d);
}

static bool is_kept(const aotc_products *p, const aotc_stages *stages, const aotc_node *node)
{
    for (size_t i = 0; i < stages->count; i++) {
        if (stages->items[i].node == node)
            return true;
    }
    return node == p->first;
}

static aotc_expr load_element(void *context, aotc_builder *b, aotc_value_id value,
                              const aotc_index *at);

static aotc_expr replay(drafting *d, const aotc_node *node, const aotc_index *at,
                        const aotc_expr *product)
{
    return aotc_replay(
        d->b, node, at,
        &(aotc_replay_hooks){.load = load_element, .context = d, .product = product});
}

static aotc_expr finished_product(drafting *d, const aotc_node *matmul, aotc_expr product)
{
    aotc_index at = aotc_cell_index(d->cell, shape_of(d, matmul->outputs[0]));
    return replay(d, matmul, &at, &product);
}

static aotc_value_id outer_value(const aotc_products *p, aotc_value_id input)
{
    size_t port = 0;
    while (p->graph->inputs.items[port].value != input)
        port++;
    return p->site->node->inputs[port];
}

static aotc_expr load_element(void *context, aotc_builder *b, aotc_value_id value,
                              const aotc_index *at)
{
    drafting *d = context;
    const aotc_products *p = d->p;
    const aotc_shape *shape = shape_of(d, value);
    uint32_t producer = p->graph->values.items[value].producer;
    if (p->graph == p->site->graph)
        return aotc_load_flat(value, aotc_flatten(b, at, shape));
    if (producer == AOTC_NONE)
        return aotc_load_flat(outer_value(p, value), aotc_flatten(b, at, shape));
    const aotc_node *node = &p->graph->nodes.items[producer];
    if (d->stages && is_kept(p, d->stages, node)) {
        aotc_matrices scores = aotc_matrices_of(p->graph, p->first);
        aotc_expr place = aotc_place_in_row(&scores, d->cell, at, shape);
        return aotc_load_flat(AOTC_SCRATCH_VALUE, aotc_add(output_start(d, node), place));
    }
    if (node == p->last)
        return finished_product(d, node, aotc_product(b, AOTC_TYPE_F32));
    if (node->kind == AOTC_NODE_VIEW) {
        aotc_index same = aotc_unflatten(aotc_flatten(b, at, shape), shape_of(d, node->inputs[0]));
        return load_element(d, b, node->inputs[0], &same);
    }
    return aotc_narrow(replay(d, node, at, NULL), aotc_tensor_of(p->graph, value).dtype);
}

bool aotc_describe_factor(const aotc_products *p, const aotc_node *matmul, int side,
                          aotc_factor *out_factor)
{
    aotc_matrices m = aotc_matrices_of(p->graph, matmul);
    drafting d = {.p = p};
    begin_nest(&d, AOTC_SHAPE_OF(side == 0 ? m.rows : m.columns, m.depth, m.batch));
    bool lines_are_rows = side == 0 ? !matmul->matmul.transpose_a : matmul->matmul.transpose_b;
    aotc_cell cell = {.matrix = d.vars.axes[AOTC_MATRIX_VAR],
                      .row = d.vars.axes[lines_are_rows ? AOTC_LINE_VAR : AOTC_STEP_VAR],
                      .column = d.vars.axes[lines_are_rows ? AOTC_STEP_VAR : AOTC_LINE_VAR]};
    aotc_index at = aotc_cell_index(cell, shape_of(&d, matmul->inputs[side]));
    aotc_expr element = load_element(&d, d.b, matmul->inputs[side], &at);
    if (!end_nest(&d, element, aotc_int(d.b, 0), &out_factor->nest))
        return false;
    out_factor->runs_deep = !aotc_needs_single_lanes(&out_factor->nest.flat.body, AOTC_STEP_VAR);
    return true;
}

bool aotc_factor_start(aotc_factor *factor, const aotc_emitter *e, const aotc_products *p,
                       const aotc_node *matmul, int side)
{
    return aotc_describe_factor(p, matmul, side, factor) &&
           aotc_evaluator_start(&factor->evaluator, e, p->site, &factor->nest);
}

bool aotc_result_start(aotc_epilogue *result, const aotc_emitter *e, const aotc_products *p)
{
    aotc_matrices m = aotc_matrices_of(p->graph, p->last);
    aotc_extent heads = aotc_fixed(1);
    if (p->reader && !aotc_find_heads(p->graph, p->last, p->last->outputs[0], p->reader, &heads)) {
        aotc_graph_fail(p->site->graph, AOTC_ERR_INTERNAL, "no kernel writes a product that way");
        return false;
    }
    result->sums = AOTC_SUMS_FLOATS;
    drafting d = {.p = p};
    begin_nest(&d, aotc_box_by_heads(&m, heads));
    d.cell = aotc_cell_by_heads(&d.box, &d.vars);
    aotc_shape shape = aotc_tensor_of(p->site->graph, p->site->node->outputs[0]).shape;
    aotc_index at =
        p->reader ? aotc_index_by_heads(&d.box, &d.vars, &shape) : aotc_cell_index(d.cell, &shape);
    aotc_expr element = p->reader ? replay(&d, p->reader, &at, NULL)
                                  : finished_product(&d, p->last, aotc_product(d.b, AOTC_TYPE_F32));
    return end_nest(&d, element, aotc_output_offset(p->site, d.b, &at), &result->nest) &&
           aotc_evaluator_start(&result->evaluator, e, p->site, &result->nest);
}

void aotc_select_matrix(aotc_evaluator *v, LLVMValueRef matrix)
{
    const aotc_shape *box = &v->nest->box;
    for (int var = box->rank - 1; var > AOTC_MATRIX_VAR; var--)
        aotc_bind(v, var, aotc_emit_digit(v->e, &matrix, aotc_axis(box, var)), 0);
    aotc_bind(v, AOTC_MATRIX_VAR, matrix, 0);
}

static LLVMValueRef evaluate_at(aotc_factor *factor, uint32_t term, LLVMValueRef line, int lines,
                                LLVMValueRef step, int steps)
{
    aotc_evaluator *v = &factor->evaluator;
    aotc_scope scope = aotc_enter_scope(v);
    aotc_bind(v, AOTC_LINE_VAR, line, lines);
    aotc_bind(v, AOTC_STEP_VAR, step, steps);
    LLVMValueRef value = aotc_emit_splat(v->e, aotc_evaluate(v, term), lines + steps);
    aotc_leave_scope(v, &scope);
    return value;
}

LLVMValueRef aotc_load_along(aotc_factor *factor, LLVMValueRef line, LLVMValueRef step, int width)
{
    return evaluate_at(factor, factor->nest.value, line, 0, step, width);
}

LLVMValueRef aotc_load_across(aotc_factor *factor, LLVMValueRef line, LLVMValueRef step, int width)
{
    return evaluate_at(factor, factor->nest.value, line, width, step, 0);
}

static bool is_float_load(const aotc_factor *factor)
{
    const aotc_evaluator *v = &factor->evaluator;
    const aotc_term *load = &v->terms[factor->nest.value];
    return load->op == AOTC_OP_LOAD && v->inputs[load->integer].dtype == AOTC_FLOAT32;
}

bool aotc_factor_is_plain(const aotc_factor *factor)
{
    const aotc_evaluator *v = &factor->evaluator;
    const aotc_term *load = &v->terms[factor->nest.value];
    int64_t slope;
    return is_float_load(factor) && !v->inputs[load->integer].is_filled &&
           aotc_term_slope(v->terms, v->terms[load->args[0]].args[0], AOTC_STEP_VAR, &slope) &&
           (slope == 1 || aotc_extent_is(aotc_axis(&factor->nest.box, AOTC_STEP_VAR), 1));
}

LLVMValueRef aotc_line_address(aotc_factor *factor, LLVMValueRef line, LLVMValueRef step)
{
    const aotc_evaluator *v = &factor->evaluator;
    const aotc_term *load = &v->terms[factor->nest.value];
    return aotc_emit_advance(
        v->e, v->inputs[load->integer].address,
        evaluate_at(factor, v->terms[load->args[0]].args[0], line, 0, step, 0));
}

/* An address that depends on a load could not be worked out for an element that does not exist. */
void aotc_prefetch_step(aotc_factor *factor, LLVMValueRef line, LLVMValueRef step)
{
    const aotc_evaluator *v = &factor->evaluator;
    if (is_float_load(factor) && aotc_body_count(&factor->nest.flat.body, AOTC_OP_LOAD) == 1)
        aotc_emit_prefetch(v->e, aotc_line_address(factor, line, step));
}

static bool follows_scores(const aotc_products *p, const aotc_stages *stages, const aotc_node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t producer = p->graph->values.items[node->inputs[i]].producer;
        const aotc_node *source = producer == AOTC_NONE ? NULL : &p->graph->nodes.items[producer];
        if (source && (source->kind == AOTC_NODE_VIEW ? follows_scores(p, stages, source)
                                                      : is_kept(p, stages, source)))
            return true;
    }
    return false;
}

bool aotc_find_stages(const aotc_products *p, aotc_stages *out_stages)
{
    *out_stages = (aotc_stages){0};
    for (const aotc_node *node = p->first; node < p->last; node++) {
        bool is_stage = node == p->first ? node->body.term_count > 1
                                         : node->kind == AOTC_NODE_COMPUTE &&
                                               follows_scores(p, out_stages, node);
        if (is_stage && !aotc_list_push(p->site->scratch, out_stages, (aotc_stage){.node = node})) {
            aotc_graph_fail(p->site->graph, AOTC_ERR_MEMORY, "out of memory");
            return false;
        }
    }
    return true;
}

static bool describe_stage(drafting *d, aotc_stage *stage)
{
    const aotc_products *p = d->p;
    aotc_matrices scores = aotc_matrices_of(p->graph, p->first);
    const aotc_shape *shape = shape_of(d, stage->node->outputs[0]);
    begin_nest(d, AOTC_SHAPE_OF(d->store->slots, scores.batch, scores.rows,
                                aotc_row_length(&scores, shape)));
    d->cell = (aotc_cell){.matrix = d->vars.axes[AOTC_STAGE_MATRIX_VAR],
                          .row = d->vars.axes[AOTC_STAGE_ROW_VAR],
                          .column = d->vars.axes[AOTC_STAGE_COLUMN_VAR]};
    aotc_expr element;
    if (stage->node == p->first) {
        aotc_expr score = aotc_add(scores_start(d), d->cell.column);
        element = finished_product(d, p->first, aotc_load_flat(AOTC_SCRATCH_VALUE, score));
    } else {
        aotc_index at = aotc_index_in_rows(&scores, d->cell, shape);
        element = aotc_narrow(replay(d, stage->node, &at, NULL),
                              aotc_tensor_of(p->graph, stage->node->outputs[0]).dtype);
    }
    /* The processor's own flushing would reach the stages too, which may not bear it. */
    if (stage == &d->stages->items[d->stages->count - 1] && p->last->flushes == AOTC_FLUSHES_ALL) {
        aotc_expr is_denormal = aotc_lt_k(aotc_unary(AOTC_OP_ABS, element), FLT_MIN);
        element = aotc_select(is_denormal, aotc_like(element, 0), element);
    }
    aotc_expr offset = aotc_add(output_start(d, stage->node), d->cell.column);
    return end_nest(d, element, offset, &stage->nest);
}

bool aotc_stages_start(aotc_stages *stages, const aotc_emitter *e, const aotc_products *p,
                       const aotc_row_store *store)
{
    for (aotc_stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
        if (!describe_stage(&(drafting){.p = p, .stages = stages, .store = store}, stage) ||
            !aotc_evaluator_start(&stage->evaluator, e, p->site, &stage->nest))
            return false;
        stage->evaluator.output.address = e->scratch;
        stage->evaluator.kept = aotc_find_kept_row(&stage->nest);
    }
    return true;
}

bool aotc_weights_start(aotc_factor *factor, const aotc_emitter *e, const aotc_products *p,
                        const aotc_row_store *store)
{
    aotc_matrices m = aotc_matrices_of(p->graph, p->last);
    drafting d = {.p = p, .store = store};
    begin_nest(&d, AOTC_SHAPE_OF(store->slots, m.depth, m.batch));
    aotc_expr start = row_start(&d, store->slots_at, d.vars.axes[AOTC_LINE_VAR]);
    aotc_expr weight =
        aotc_load_flat(AOTC_SCRATCH_VALUE, aotc_add(start, d.vars.axes[AOTC_STEP_VAR]));
    factor->runs_deep = true;
    return end_nest(&d, weight, aotc_int(d.b, 0), &factor->nest) &&
           aotc_evaluator_start(&factor->evaluator, e, p->site, &factor->nest);
}

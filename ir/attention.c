#include "ir/attention.h"

#include <math.h>

#include "ir/access.h"
#include "ir/fused.h"
#include "ir/terms.h"

enum {
    MATRIX_AND_ROW = 3 /* as variables */
};

aotc_attention aotc_attention_of(const aotc_node *fused)
{
    aotc_attention a = {.fused = fused, .graph = fused->subgraphs[0]};
    const aotc_node_list *nodes = &a.graph->nodes;
    for (a.first = nodes->items; a.first->kind != AOTC_NODE_MATMUL;)
        a.first++;
    a.last = &nodes->items[nodes->count - 1];
    a.reader = a.last->kind == AOTC_NODE_MATMUL ? NULL : a.last;
    while (a.last->kind != AOTC_NODE_MATMUL)
        a.last--;
    aotc_matrices scores = aotc_matrices_of(a.graph, a.first);
    a.matrices = scores.batch;
    a.queries = scores.rows;
    a.keys = scores.columns;
    a.depth = scores.depth;
    a.width = aotc_matrices_of(a.graph, a.last).columns;
    return a;
}

aotc_expr aotc_attention_element(const aotc_attention *a, aotc_attention_factor factor,
                                 aotc_cell cell)
{
    const aotc_node *matmul = factor == AOTC_VALUES ? a->last : a->first;
    bool is_turned = factor == AOTC_QUERIES ? matmul->matmul.transpose_a
                                            : matmul->matmul.transpose_b == (factor == AOTC_VALUES);
    if (is_turned)
        cell = (aotc_cell){.matrix = cell.matrix, .row = cell.column, .column = cell.row};
    aotc_value_id value = matmul->inputs[factor != AOTC_QUERIES];
    aotc_index at = aotc_cell_index(cell, aotc_shape_of(a->graph, value));
    aotc_expr element =
        aotc_inline_value(&(aotc_inlining){.fused = a->fused}, cell.row.builder, value, &at);
    return aotc_cast(element, AOTC_TYPE_F32);
}

aotc_expr aotc_attention_result(const aotc_attention *a, aotc_cell cell, aotc_index *out_index)
{
    aotc_builder *b = cell.row.builder;
    const aotc_node *final = a->reader ? a->reader : a->last;
    const aotc_shape *shape = aotc_shape_of(a->graph, final->outputs[0]);
    aotc_extent heads;
    if (!a->reader) {
        *out_index = aotc_cell_index(cell, shape);
    } else if (aotc_find_heads(a->graph, a->last, a->reader[-1].outputs[0], a->reader, &heads)) {
        aotc_matrices m = aotc_matrices_of(a->graph, a->last);
        aotc_shape box = aotc_box_by_heads(&m, heads);
        aotc_expr count = aotc_extent_expr(b, heads);
        aotc_index place = AOTC_INDEX(cell.row, cell.column, aotc_div(cell.matrix, count),
                                      aotc_mod(cell.matrix, count));
        *out_index = aotc_index_by_heads(&box, &place, shape);
    } else {
        aotc_graph_fail(b->graph, AOTC_ERR_INTERNAL, "no kernel writes a product that way");
        *out_index = (aotc_index){0};
        return cell.row;
    }
    return aotc_inline_node(&(aotc_inlining){.fused = a->fused, .cell = cell}, b, final, out_index);
}

/* A weight is first written out in `draft`, with its reductions. Parts of that are then moved to
 * the cell's builder, where equal ones become one term. */
typedef struct matching {
    const aotc_attention *a;
    aotc_cell cell;
    aotc_builder *draft;
    aotc_softmax_form *form;
    bool has_logit, is_masked, applies_mask;
    aotc_expr mask; /* whether a key takes part */
} matching;

/* Roundings within the softmax are passed over, which only makes it more exact. */
static aotc_term term_of(const matching *m, uint32_t id)
{
    aotc_term term = *aotc_expr_term((aotc_expr){m->draft, id});
    return term.op == AOTC_OP_NARROW && term.type == AOTC_TYPE_F32 ? term_of(m, term.args[0])
                                                                   : term;
}

static bool is_number(const matching *m, uint32_t id, double number)
{
    aotc_term term = term_of(m, id);
    return term.op == AOTC_OP_CONST && term.type == AOTC_TYPE_F32 && term.real == number;
}

/* The cell's column stands in for the variable of any reduction around the term. */
static bool move_part(const matching *m, uint32_t id, bool may_use_score, aotc_expr *out_part)
{
    aotc_node part = {0};
    aotc_builder_finish_in(m->draft, (aotc_expr){m->draft, id}, m->draft->scratch, &part);
    aotc_index at = AOTC_INDEX(m->cell.matrix, m->cell.row, m->cell.column, m->cell.column);
    if (part.body.term_count == 0 || part.body.var_count > (uint32_t)at.rank ||
        aotc_body_reduces(&part.body))
        return false;
    aotc_inlining in = {.fused = m->a->fused, .cell = m->cell};
    *out_part = aotc_inline_node(&in, m->cell.row.builder, &part, &at);
    return !in.strays && (may_use_score || !in.met_product);
}

static bool is_part(const matching *m, uint32_t id, aotc_expr expected)
{
    aotc_expr part;
    return move_part(m, id, true, &part) && part.term == expected.term;
}

static bool reduces_row(const matching *m, const aotc_term *term, aotc_op op)
{
    if (term->op != op || term->type != AOTC_TYPE_F32 || term->vars & ~(uint64_t)MATRIX_AND_ROW)
        return false;
    aotc_term limit = term_of(m, term->args[2]);
    aotc_extent count;
    return aotc_term_extent(&limit, &count) && aotc_extent_equal(count, m->a->keys) &&
           aotc_extent_equal(m->draft->extents[term_of(m, term->args[1]).integer], m->a->keys);
}

/* exp((x - greatest) / temperature), where that is the greatest x of the keys that take part. */
static bool match_exponential(matching *m, uint32_t id)
{
    if (term_of(m, id).op != AOTC_OP_EXP)
        return false;
    aotc_term exponent = term_of(m, term_of(m, id).args[0]);
    double temperature = 1;
    if (exponent.op == AOTC_OP_DIV && term_of(m, exponent.args[1]).op == AOTC_OP_CONST) {
        temperature = term_of(m, exponent.args[1]).real;
        exponent = term_of(m, exponent.args[0]);
    }
    if (exponent.op != AOTC_OP_SUB || !(temperature > 0) || !isnormal((float)(2 / temperature)))
        return false;
    aotc_term greatest = term_of(m, exponent.args[1]);
    aotc_expr x, logit;
    if (!reduces_row(m, &greatest, AOTC_OP_GREATEST) || !move_part(m, exponent.args[0], true, &x) ||
        !move_part(m, greatest.args[0], true, &logit))
        return false;
    if (m->has_logit && (logit.term != m->form->logit.term || temperature != m->form->temperature ||
                         m->is_masked != (logit.term != x.term)))
        return false;
    m->has_logit = true;
    m->is_masked = logit.term != x.term;
    m->form->logit = logit;
    m->form->temperature = temperature;
    aotc_term item = term_of(m, greatest.args[0]);
    return !m->is_masked ||
           (item.op == AOTC_OP_SELECT && is_part(m, item.args[1], x) &&
            is_number(m, item.args[2], -INFINITY) && move_part(m, item.args[0], false, &m->mask));
}

static bool match_total(matching *m, uint32_t id)
{
    aotc_term total = term_of(m, id);
    if (!reduces_row(m, &total, AOTC_OP_SUM))
        return false;
    if (!m->is_masked)
        return match_exponential(m, total.args[0]);
    aotc_term item = term_of(m, total.args[0]);
    return item.op == AOTC_OP_SELECT && is_part(m, item.args[0], m->mask) &&
           match_exponential(m, item.args[1]) && is_number(m, item.args[2], 0);
}

static bool match_share(matching *m, const aotc_term *term)
{
    if (!match_exponential(m, term->args[0]))
        return false;
    if (term->op == AOTC_OP_DIV)
        return match_total(m, term->args[1]);
    aotc_term reciprocal = term_of(m, term->args[1]);
    return reciprocal.op == AOTC_OP_DIV && is_number(m, reciprocal.args[0], 1) &&
           match_total(m, reciprocal.args[1]);
}

static bool match_weight(matching *m, uint32_t id, aotc_expr *out_weight);

/* A weight or else 0, as a mask says or where the weight is NaN. */
static bool match_choice(matching *m, const aotc_term *choice, aotc_expr *out_weight)
{
    bool flag_keeps = is_number(m, choice->args[2], 0);
    uint32_t kept = choice->args[flag_keeps ? 1 : 2];
    if (!(flag_keeps || is_number(m, choice->args[1], 0)) || !match_weight(m, kept, out_weight))
        return false;
    aotc_expr keeps = {m->draft, choice->args[0]}, own = {m->draft, kept};
    keeps = flag_keeps ? keeps : aotc_not(keeps);
    if (keeps.term == aotc_eq(own, own).term)
        keeps = aotc_eq(*out_weight, *out_weight);
    else if (!move_part(m, keeps.term, false, &keeps))
        return false;
    m->applies_mask |= m->is_masked && keeps.term == m->mask.term;
    *out_weight = aotc_select(keeps, *out_weight, aotc_like(*out_weight, 0));
    return true;
}

static bool match_weight(matching *m, uint32_t id, aotc_expr *out_weight)
{
    aotc_term term = term_of(m, id);
    if (term.op == AOTC_OP_SELECT)
        return match_choice(m, &term, out_weight);
    if (term.op != AOTC_OP_MUL && term.op != AOTC_OP_DIV)
        return false;
    for (int side = term.op == AOTC_OP_DIV; side < 2; side++) {
        aotc_expr factor;
        if (!move_part(m, term.args[side], false, &factor))
            continue;
        if (!match_weight(m, term.args[!side], out_weight))
            return false;
        *out_weight = aotc_binary(term.op, *out_weight, factor);
        return true;
    }
    *out_weight = aotc_product(m->cell.row.builder, AOTC_TYPE_F32);
    return match_share(m, &term);
}

bool aotc_find_softmax(const aotc_attention *a, aotc_cell cell, aotc_softmax_form *out_form)
{
    aotc_arena scratch = {0};
    aotc_shape box = AOTC_SHAPE_OF(a->matrices, a->queries, a->keys);
    matching m = {.a = a,
                  .cell = cell,
                  .draft = aotc_builder_create(a->graph, &scratch, &box),
                  .form = out_form};
    aotc_index own = aotc_output_index(m.draft);
    aotc_value_id weights = a->last->inputs[0];
    aotc_index at = aotc_cell_index(aotc_cell_at(&own), aotc_shape_of(a->graph, weights));
    aotc_inlining in = {.fused = a->fused, .kept = a->first};
    aotc_expr weight = aotc_inline_value(&in, m.draft, weights, &at);
    bool found = !in.strays && !aotc_builder_failed(m.draft) &&
                 match_weight(&m, weight.term, &out_form->weight) &&
                 m.applies_mask == m.is_masked && !aotc_builder_failed(m.draft);
    aotc_arena_release(&scratch);
    return found;
}

/* Softmax attention, in the form that the pass `fuse-products` makes one kernel of, and rotary
 * embeddings. */
#include "frontend/onnx/ops/attention.h"

#include <math.h>

#include "frontend/onnx/ops/families.h"
#include "frontend/onnx/ops/gather.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/formulas.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/softmax.h"
#include "ir/views.h"

enum {
    QUERIES,
    KEYS,
    VALUES,
    MASK,
    PAST_KEYS,
    PAST_VALUES,
    LENGTHS
};

enum {
    RESULT,
    PRESENT_KEYS,
    PRESENT_VALUES,
    SCORES
};

/* The axes of an operand, and the stages of the scores. */
enum {
    BATCH,
    HEADS,
    TIME,
    WIDTH,
    RANK
};

enum {
    SCALED,
    CAPPED,
    BIASED,
    NORMALIZED,
    STAGE_COUNT
};

aotc_status aotc_onnx_split_heads(aotc_onnx_lowering *l, int input, int64_t heads)
{
    AOTC_TRY(aotc_onnx_expect_rank(l, input, 3, 3));
    aotc_shape shape = aotc_onnx_shape(l, input);
    const char *name = aotc_onnx_input_name(l, input);
    if (!aotc_require_multiple(l->graph, aotc_axis(&shape, 2), heads, "'%s' must hold whole heads",
                               name))
        return aotc_onnx_misfit(l, "the input '%s', %s, cannot hold %" PRId64 " heads", name,
                                AOTC_SHAPE_TEXT(&shape), heads);
    aotc_set_axis(&shape, 2, aotc_extent_div(aotc_axis(&shape, 2), heads));
    shape = aotc_insert_axis(&shape, 2, heads);
    l->inputs[input] = aotc_add_reshape(l->graph, l->inputs[input], &shape);
    return aotc_graph_status(l->graph, l->diag);
}

static aotc_extent input_axis(const aotc_onnx_lowering *l, int input, int axis)
{
    return aotc_ops_axis(l->ops, l->inputs[input], axis);
}

static aotc_status put_heads_first(aotc_onnx_lowering *l, int input, const char *attribute)
{
    int64_t heads;
    AOTC_TRY(aotc_onnx_count(l, attribute, 0, &heads));
    AOTC_TRY(aotc_onnx_split_heads(l, input, heads));
    l->inputs[input] = aotc_add_moved_axis(l->graph, l->inputs[input], TIME, HEADS);
    return aotc_graph_status(l->graph, l->diag);
}

static aotc_status give_heads(aotc_onnx_lowering *l, aotc_value_id value, bool packs_heads)
{
    aotc_shape shape = aotc_ops_shape(l->ops, value);
    if (packs_heads)
        value = aotc_add_reshape(
            l->graph, aotc_add_moved_axis(l->graph, value, HEADS, TIME),
            &AOTC_SHAPE_OF(aotc_axis(&shape, BATCH), aotc_axis(&shape, TIME),
                           aotc_extent_mul(aotc_axis(&shape, HEADS), aotc_axis(&shape, WIDTH))));
    return aotc_onnx_give(l, value);
}

typedef struct attention {
    aotc_shape scores;  /* (batch, heads, queries, keys) */
    aotc_shape grouped; /* the same with the queries of heads that share keys in one matrix */
    aotc_extent past;
    aotc_dtype dtype;
    int64_t behind, ahead; /* how far a query sees; negative for no limit */
    aotc_value_id bias;    /* or AOTC_NONE */
} attention;

static aotc_status join_past(aotc_onnx_lowering *l, int past, int input, int output)
{
    l->outputs[output] = l->inputs[input];
    if (!aotc_onnx_has(l, past))
        return AOTC_OK;
    aotc_shape shape = aotc_onnx_shape(l, input);
    aotc_set_axis(&shape, TIME, input_axis(l, PAST_KEYS, TIME));
    AOTC_TRY(aotc_onnx_expect_shape(l, past, &shape));
    if (aotc_onnx_dtype(l, past) != aotc_onnx_dtype(l, input))
        return aotc_onnx_misfit(l, "'%s' and '%s' differ in type", aotc_onnx_input_name(l, past),
                                aotc_onnx_input_name(l, input));
    l->outputs[output] =
        aotc_add_joined(l->graph, (aotc_value_id[]){l->inputs[past], l->inputs[input]}, 2, TIME);
    return aotc_graph_status(l->graph, l->diag);
}

static aotc_status read_operands(aotc_onnx_lowering *l, attention *a)
{
    for (int i = QUERIES; i <= VALUES; i++)
        AOTC_TRY(aotc_onnx_expect_rank(l, i, RANK, RANK));
    aotc_extent batch = input_axis(l, QUERIES, BATCH), heads = input_axis(l, QUERIES, HEADS);
    aotc_extent groups = input_axis(l, KEYS, HEADS), keys = input_axis(l, KEYS, TIME);
    AOTC_TRY(aotc_onnx_expect_shape(
        l, KEYS, &AOTC_SHAPE_OF(batch, groups, keys, input_axis(l, QUERIES, WIDTH))));
    AOTC_TRY(aotc_onnx_expect_shape(
        l, VALUES, &AOTC_SHAPE_OF(batch, groups, keys, input_axis(l, VALUES, WIDTH))));
    aotc_extent members = aotc_extent_div(heads, groups);
    if (!aotc_require_equal(l->graph, heads, aotc_extent_mul(members, groups),
                            "each head of keys must serve as many of queries"))
        return aotc_onnx_misfit(l, "the queries' %s heads are no multiple of the keys' %s",
                                AOTC_EXTENT_TEXT(heads), AOTC_EXTENT_TEXT(groups));
    bool has_past = aotc_onnx_has(l, PAST_KEYS);
    if (has_past != aotc_onnx_has(l, PAST_VALUES) || (has_past && aotc_onnx_has(l, LENGTHS)))
        return aotc_onnx_misfit(l, "past keys need past values, and do not go with lengths");
    AOTC_TRY(join_past(l, PAST_KEYS, KEYS, PRESENT_KEYS));
    AOTC_TRY(join_past(l, PAST_VALUES, VALUES, PRESENT_VALUES));
    if (aotc_onnx_has(l, LENGTHS))
        AOTC_TRY(aotc_onnx_expect_shape(l, LENGTHS, &AOTC_SHAPE_OF(batch)));
    a->past = has_past ? input_axis(l, PAST_KEYS, TIME) : aotc_fixed(0);
    keys = aotc_extent_add(keys, a->past);
    aotc_extent queries = input_axis(l, QUERIES, TIME);
    a->scores = AOTC_SHAPE_OF(batch, heads, queries, keys);
    a->grouped = AOTC_SHAPE_OF(batch, groups, aotc_extent_mul(members, queries), keys);
    a->dtype = aotc_working_dtype_for(aotc_onnx_dtype(l, QUERIES));
    return AOTC_OK;
}

/* From opset 24 a mask may end before the keys do, and hides the rest. */
static aotc_status fit_mask(aotc_onnx_lowering *l, const attention *a)
{
    AOTC_TRY(aotc_onnx_expect_rank(l, MASK, 1, RANK));
    int last = aotc_onnx_shape(l, MASK).rank - 1;
    aotc_extent keys = aotc_axis(&a->scores, WIDTH), masked = input_axis(l, MASK, last);
    if (l->opset >= 24 && !aotc_extent_equal(masked, keys) &&
        aotc_require_at_most(l->graph, masked, keys, "the mask must not pass the last key")) {
        aotc_padding padding = {.fill = aotc_onnx_dtype(l, MASK) == AOTC_BOOL ? 0 : -INFINITY};
        padding.after[last] = aotc_extent_sub(keys, masked);
        if (padding.fill != 0)
            l->inputs[MASK] = aotc_add_convert(l->graph, l->inputs[MASK], a->dtype);
        l->inputs[MASK] = aotc_add_padded(l->ops, l->inputs[MASK], &padding);
    }
    return aotc_onnx_expect_spread(l, MASK, &a->scores);
}

static aotc_expr sees_key(aotc_onnx_lowering *l, const attention *a, const aotc_index *at)
{
    aotc_expr key = at->axes[WIDTH];
    aotc_builder *b = key.builder;
    aotc_expr sees = aotc_constant(b, AOTC_TYPE_FLAG, 1), first = aotc_extent_expr(b, a->past);
    if (aotc_onnx_has(l, LENGTHS)) {
        aotc_expr length = aotc_load(b, l->inputs[LENGTHS], &AOTC_INDEX(at->axes[BATCH]));
        sees = aotc_lt(key, length);
        first = aotc_sub(length, aotc_extent_expr(b, aotc_axis(&a->scores, TIME)));
    }
    aotc_expr own = aotc_add(first, at->axes[TIME]);
    if (a->behind >= 0)
        sees = aotc_and(sees, aotc_le(aotc_sub(own, key), aotc_int(b, a->behind)));
    if (a->ahead >= 0)
        sees = aotc_and(sees, aotc_le(aotc_sub(key, own), aotc_int(b, a->ahead)));
    return sees;
}

static aotc_expr bias_at(aotc_onnx_lowering *l, const attention *a, const aotc_index *at)
{
    aotc_builder *b = at->axes[WIDTH].builder;
    aotc_expr sees = sees_key(l, a, at), bias = aotc_constant(b, aotc_type_of(a->dtype), 0);
    if (aotc_onnx_has(l, MASK)) {
        aotc_expr mask = aotc_load_spread(l->ops, b, l->inputs[MASK], at);
        if (aotc_onnx_dtype(l, MASK) == AOTC_BOOL)
            sees = aotc_and(sees, aotc_is_true(mask));
        else
            bias = aotc_cast(mask, aotc_expr_type(bias));
    }
    return aotc_select(sees, bias, aotc_like(bias, -INFINITY));
}

/* What is added to the scores, with no axis longer than it has to be. */
static aotc_status add_bias(aotc_onnx_lowering *l, attention *a)
{
    a->behind = aotc_onnx_int(l, "left_window_size", -1);
    a->ahead = aotc_onnx_int(l, "is_causal", 0) ? 0 : aotc_onnx_int(l, "right_window_size", -1);
    a->bias = AOTC_NONE;
    aotc_axis_set varying = 0;
    if (a->behind >= 0 || a->ahead >= 0)
        varying |= aotc_axis_range(TIME, RANK);
    if (aotc_onnx_has(l, LENGTHS))
        varying |= aotc_axis_range(BATCH, HEADS) | aotc_axis_range(WIDTH, RANK);
    if (aotc_onnx_has(l, MASK)) {
        AOTC_TRY(fit_mask(l, a));
        aotc_shape mask = aotc_onnx_shape(l, MASK);
        for (int i = RANK - mask.rank; i < RANK; i++) {
            if (i == WIDTH || !aotc_extent_is(aotc_axis(&mask, i - RANK + mask.rank), 1))
                varying |= aotc_axis_range(i, i + 1);
        }
    }
    if (!varying)
        return AOTC_OK;
    aotc_shape shape = aotc_collapse_axes(&a->scores, ~varying);
    aotc_builder *b = aotc_ops_begin(l->ops, &shape);
    aotc_index at = aotc_output_index(b);
    a->bias = aotc_add_compute(b, a->dtype, bias_at(l, a, &at));
    return AOTC_OK;
}

static aotc_expr zero_if_blind(aotc_expr x, aotc_expr greatest_bias)
{
    return aotc_select(aotc_eq_k(greatest_bias, -INFINITY), aotc_like(x, 0), x);
}

/* A query that sees no key gets zeros, where the softmax gives NaN. */
static aotc_value_id add_sighted(aotc_onnx_lowering *l, const attention *a, aotc_value_id rows)
{
    if (!aotc_onnx_has(l, MASK) && !aotc_onnx_has(l, LENGTHS) && a->behind < 0)
        return rows;
    aotc_axis_set keys = aotc_axis_range(WIDTH, RANK);
    aotc_shape shape = aotc_ops_shape(l->ops, a->bias);
    aotc_shape collapsed = aotc_collapse_axes(&shape, keys);
    aotc_builder *b = aotc_ops_begin(l->ops, &collapsed);
    aotc_index at = aotc_output_index(b);
    /* It works the bias out again, so that the two need not share it in memory. */
    aotc_sweep sweep = aotc_begin_sweep(b, &at, &shape, keys);
    aotc_expr bias = bias_at(l, a, &sweep.at);
    bias = aotc_select(aotc_is_nan(bias), aotc_like(bias, 0), bias);
    aotc_value_id greatest =
        aotc_add_compute(b, a->dtype, aotc_reduce_sweep(AOTC_OP_GREATEST, &sweep, bias));
    return aotc_add_zip(l->ops, rows, greatest, zero_if_blind, a->dtype);
}

static aotc_value_id add_scores(aotc_onnx_lowering *l, const attention *a, aotc_value_id products,
                                int64_t stage)
{
    aotc_builder *b = aotc_ops_begin(l->ops, &a->scores);
    aotc_index at = aotc_output_index(b);
    aotc_expr x = aotc_load(b, products, &at);
    aotc_extent width = input_axis(l, QUERIES, WIDTH);
    if (aotc_extent_is_open(width) && !aotc_onnx_attr(l, "scale", AOTC_ONNX_FLOAT))
        x = aotc_div(x, aotc_unary(AOTC_OP_SQRT, aotc_extent_like(x, width)));
    else
        x = aotc_mul_k(x, aotc_onnx_attr(l, "scale", AOTC_ONNX_FLOAT)
                              ? aotc_onnx_float(l, "scale", 0)
                              : 1 / sqrt((double)width.example));
    double cap = aotc_onnx_float(l, "softcap", 0);
    if (stage >= CAPPED && cap > 0)
        x = aotc_mul_k(aotc_tanh(aotc_div_k(x, cap)), cap);
    if (stage >= BIASED && a->bias != AOTC_NONE)
        x = aotc_add(x, aotc_load_spread(l->ops, b, a->bias, &at));
    aotc_softmax softmax = {.scores = aotc_add_compute(b, a->dtype, x),
                            .axes = aotc_axis_range(WIDTH, RANK),
                            .temperature = 1,
                            .dtype = a->dtype};
    return stage == NORMALIZED ? aotc_add_softmax(l->ops, &softmax) : softmax.scores;
}

/* Multiplies each head's rows by the matrix of its group. */
static aotc_value_id add_grouped_product(aotc_onnx_lowering *l, const attention *a,
                                         aotc_value_id rows, aotc_value_id matrices,
                                         bool is_transposed)
{
    aotc_shape shape = aotc_ops_shape(l->ops, rows), grouped = a->grouped;
    aotc_set_axis(&grouped, WIDTH, aotc_axis(&shape, WIDTH));
    aotc_set_axis(&shape, WIDTH, aotc_ops_axis(l->ops, matrices, is_transposed ? TIME : WIDTH));
    rows = aotc_add_reshape(l->graph, rows, &grouped);
    matrices = aotc_add_convert(l->graph, matrices, a->dtype);
    if (l->graph->status != AOTC_OK)
        return 0;
    aotc_value_id product = aotc_add_batched_product(l->graph, rows, matrices,
                                                     (aotc_matmul){.transpose_b = is_transposed});
    return aotc_add_reshape(l->graph, product, &shape);
}

static aotc_status lower_attention(aotc_onnx_lowering *l)
{
    bool packs_heads = aotc_onnx_shape(l, QUERIES).rank == 3;
    for (int i = QUERIES; packs_heads && i <= VALUES; i++)
        AOTC_TRY(put_heads_first(l, i, i == QUERIES ? "q_num_heads" : "kv_num_heads"));
    int64_t shown = aotc_onnx_int(l, "qk_matmul_output_mode", SCALED);
    if (shown < 0 || shown >= STAGE_COUNT)
        return aotc_onnx_misfit(l, "'qk_matmul_output_mode' must be from 0 to %d", NORMALIZED);
    attention a;
    AOTC_TRY(read_operands(l, &a));
    AOTC_TRY(add_bias(l, &a));
    aotc_dtype dtype = aotc_onnx_dtype(l, QUERIES);
    aotc_value_id products =
        add_grouped_product(l, &a, l->inputs[QUERIES], l->outputs[PRESENT_KEYS], true);
    aotc_value_id shares = add_scores(l, &a, products, NORMALIZED);
    if (aotc_onnx_wants(l, SCORES))
        l->outputs[SCORES] = aotc_add_convert(
            l->graph,
            shown == NORMALIZED ? add_sighted(l, &a, shares) : add_scores(l, &a, products, shown),
            dtype);
    aotc_value_id mixed = add_grouped_product(l, &a, shares, l->outputs[PRESENT_VALUES], false);
    return give_heads(l, aotc_add_convert(l->graph, add_sighted(l, &a, mixed), dtype), packs_heads);
}

enum {
    TURNED,
    COSINES,
    SINES,
    POSITIONS
};

static aotc_status read_angles(aotc_onnx_lowering *l, aotc_extent pairs)
{
    aotc_extent batch = input_axis(l, TURNED, BATCH), time = input_axis(l, TURNED, TIME);
    aotc_shape angles = AOTC_SHAPE_OF(batch, time, pairs);
    if (!aotc_onnx_has(l, POSITIONS)) {
        AOTC_TRY(aotc_onnx_expect_spread(l, COSINES, &angles));
        return aotc_onnx_expect_spread(l, SINES, &angles);
    }
    angles = AOTC_SHAPE_OF(input_axis(l, COSINES, 0), pairs);
    AOTC_TRY(aotc_onnx_expect_shape(l, COSINES, &angles));
    AOTC_TRY(aotc_onnx_expect_shape(l, SINES, &angles));
    AOTC_TRY(aotc_onnx_expect_spread(l, POSITIONS, &AOTC_SHAPE_OF(batch, time)));
    l->inputs[POSITIONS] =
        aotc_onnx_add_checked(l->ops, l->inputs[POSITIONS], aotc_axis(&angles, 0),
                              "a position is outside the table of angles");
    return AOTC_OK;
}

static aotc_status lower_rotary(aotc_onnx_lowering *l)
{
    bool packs_heads = aotc_onnx_shape(l, TURNED).rank == 3;
    if (packs_heads)
        AOTC_TRY(put_heads_first(l, TURNED, "num_heads"));
    AOTC_TRY(aotc_onnx_expect_rank(l, TURNED, RANK, RANK));
    aotc_shape shape = aotc_onnx_shape(l, TURNED);
    int64_t given = aotc_onnx_int(l, "rotary_embedding_dim", 0);
    aotc_extent width = aotc_axis(&shape, WIDTH), turned = given ? aotc_fixed(given) : width;
    const char *rule = "the part that turns must be of pairs, and fit in a head";
    if (given < 0 || !aotc_require_multiple(l->graph, turned, 2, "%s", rule) ||
        !aotc_require_at_most(l->graph, turned, width, "%s", rule))
        return aotc_onnx_misfit(l, "%s, but is %s of %s", rule, AOTC_EXTENT_TEXT(turned),
                                AOTC_EXTENT_TEXT(width));
    aotc_extent pairs = aotc_extent_div(turned, 2);
    AOTC_TRY(read_angles(l, pairs));
    aotc_builder *b = aotc_ops_begin(l->ops, &shape);
    aotc_index at = aotc_output_index(b), partner = at;
    bool is_interleaved = aotc_onnx_int(l, "interleaved", 0);
    aotc_expr item = at.axes[WIDTH],
              apart = is_interleaved ? aotc_int(b, 1) : aotc_extent_expr(b, pairs);
    aotc_expr pair = is_interleaved ? aotc_div_k(item, 2) : aotc_mod(item, apart);
    aotc_expr leads = is_interleaved ? aotc_eq_k(aotc_mod_k(item, 2), 0) : aotc_lt(item, apart);
    partner.axes[WIDTH] = aotc_select(leads, aotc_add(item, apart), aotc_sub(item, apart));
    aotc_index angle = AOTC_INDEX(at.axes[BATCH], at.axes[TIME], pair);
    if (aotc_onnx_has(l, POSITIONS))
        angle = AOTC_INDEX(aotc_load_spread(l->ops, b, l->inputs[POSITIONS],
                                            &AOTC_INDEX(at.axes[BATCH], at.axes[TIME])),
                           pair);
    aotc_expr x = aotc_load(b, l->inputs[TURNED], &at);
    aotc_expr along = aotc_mul(aotc_load_spread(l->ops, b, l->inputs[COSINES], &angle), x);
    aotc_expr across = aotc_mul(aotc_load_spread(l->ops, b, l->inputs[SINES], &angle),
                                aotc_load(b, l->inputs[TURNED], &partner));
    aotc_expr y = aotc_select(leads, aotc_sub(along, across), aotc_add(along, across));
    y = aotc_select(aotc_within(item, turned), y, x);
    return give_heads(l, aotc_add_elements(aotc_onnx_dtype(l, TURNED), y), packs_heads);
}

const aotc_onnx_operator aotc_onnx_attention_operators[] = {
    {.name = "Attention",
     .inputs = "ffF|AfFi",
     .outputs = 4,
     .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
                   "right_window_size scale softcap softmax_precision",
     .lower = lower_attention,
     .note = "The softmax has the queries' precision, or float32's if that is more."},
    {.name = "RotaryEmbedding",
     .inputs = "fff|i",
     .attributes = "interleaved num_heads rotary_embedding_dim",
     .lower = lower_rotary},
    {0},
};

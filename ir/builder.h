/* Builds the body of a compute node. Equal terms are shared and index arithmetic is simplified;
 * float arithmetic stays exactly as written.
 *
 *     aotc_builder *b = aotc_builder_create(graph, scratch, &shape);
 *     aotc_index at = aotc_output_index(b);
 *     aotc_expr x = aotc_load(b, data, &at);
 *     aotc_value_id relu = aotc_add_compute(b, dtype, aotc_max(aotc_like(x, 0), x));
 *
 * The operands of a primitive must have one type. A failure stays in the graph's status, so no
 * call needs checking, and a NULL builder is accepted. Builders may be open side by side.
 * C leaves the order of a call's arguments open, but a finished body does not depend on it. */
#ifndef AOTC_IR_BUILDER_H
#define AOTC_IR_BUILDER_H

#include "ir/graph.h"

typedef struct aotc_index {
    int rank;
    aotc_expr axes[AOTC_MAX_RANK];
} aotc_index;

#define AOTC_INDEX(...)                                                                            \
    ((aotc_index){(int)(sizeof((aotc_expr[]){__VA_ARGS__}) / sizeof(aotc_expr)), {__VA_ARGS__}})

/* Starts a body for an output of this shape. The builder lives in `scratch`. */
aotc_builder *aotc_builder_create(aotc_graph *graph, aotc_arena *scratch, const aotc_shape *shape);
/* Appends the compute node. `result` is converted to `dtype`. */
aotc_value_id aotc_add_compute(aotc_builder *builder, aotc_dtype dtype, aotc_expr result);
/* Gives `node` the body, and appends what it loads to the node's inputs. */
void aotc_builder_finish(aotc_builder *builder, aotc_expr result, aotc_node *node);
/* The same for a draft, whose body and inputs go to `arena` and not to the graph's. */
void aotc_builder_finish_in(aotc_builder *builder, aotc_expr result, aotc_arena *arena,
                            aotc_node *node);

/* The position of the output element. An axis of extent 1 is the constant 0. */
aotc_index aotc_output_index(aotc_builder *builder);
aotc_expr aotc_int(aotc_builder *builder, int64_t value);
/* An INT. */
aotc_expr aotc_extent_expr(aotc_builder *builder, aotc_extent extent);
#define aotc_extent_expr(builder, extent) aotc_extent_expr(builder, AOTC_EXTENT(extent))
aotc_expr aotc_constant(aotc_builder *builder, aotc_type type, double value);
/* A constant of the type of `model`. */
aotc_expr aotc_like(aotc_expr model, double value);
/* Every index is clamped into its axis, so no load can stray. An empty tensor reads as 0;
 * if it is open, the index on its empty axis is then -1, and the kernel must see to that. */
aotc_expr aotc_load(aotc_builder *builder, aotc_value_id value, const aotc_index *at);
/* For back ends: reads memory at an offset in elements, unchecked. No graph may hold this. */
aotc_expr aotc_load_flat(aotc_value_id value, aotc_expr position);
/* For back ends too: a result that keeps two terms, as its operands. */
aotc_expr aotc_pair(aotc_expr first, aotc_expr second);
aotc_expr aotc_product(aotc_builder *builder, aotc_type type);
/* For back ends: one of several float32 products. The first is the ordinary one. */
aotc_expr aotc_product_number(aotc_builder *builder, int number);

aotc_expr aotc_unary(aotc_op op, aotc_expr a);
aotc_expr aotc_binary(aotc_op op, aotc_expr a, aotc_expr b);
aotc_expr aotc_select(aotc_expr flag, aotc_expr if_true, aotc_expr if_false);
aotc_expr aotc_cast(aotc_expr a, aotc_type type);
/* What a tensor of `dtype` would give back: rounded or wrapped, in that dtype's arithmetic type. */
aotc_expr aotc_narrow(aotc_expr a, aotc_dtype dtype);

/* A variable that goes from 0 to `extent` - 1 inside the reductions that name it. */
aotc_expr aotc_reduction_var(aotc_builder *builder, aotc_extent extent);
#define aotc_reduction_var(builder, extent) aotc_reduction_var(builder, AOTC_EXTENT(extent))
/* `op` is AOTC_OP_SUM, _PROD, _LEAST or _GREATEST. For several axes nest the calls, with the axis
 * that is innermost in memory innermost. A reduction inside another is worked out again only when
 * a variable that it uses changes. */
aotc_expr aotc_reduce(aotc_op op, aotc_expr var, aotc_expr a);
/* The same, but stops after `count` values: for windows whose size depends on data or position. */
aotc_expr aotc_reduce_first(aotc_op op, aotc_expr var, aotc_expr count, aotc_expr a);

aotc_type aotc_expr_type(aotc_expr a);
/* The term behind an expression. It moves when the builder grows. */
const aotc_term *aotc_expr_term(aotc_expr a);

/* The row-major position of an index, and back. */
aotc_expr aotc_flatten(aotc_builder *builder, const aotc_index *at, const aotc_shape *shape);
aotc_index aotc_unflatten(aotc_expr position, const aotc_shape *shape);
/* Where an operand of `shape` is read for element `at` of a result that it is broadcast to. */
aotc_index aotc_broadcast_index(aotc_builder *builder, const aotc_index *at,
                                const aotc_shape *shape);

/* clang-format off */
#define AOTC_SHORTHANDS(X) \
    X(ADD, add) X(SUB, sub) X(MUL, mul) X(DIV, div) X(MOD, mod) X(MIN, min) X(MAX, max) \
    X(LT, lt) X(LE, le) X(EQ, eq) X(AND, and) X(OR, or)
/* clang-format on */

/* aotc_add(a, b) and so on, and aotc_add_k(a, 2) with a constant of a's type on the right. */
#define AOTC_DEFINE_SHORTHAND(NAME, name)                                                          \
    static inline aotc_expr aotc_##name(aotc_expr a, aotc_expr b)                                  \
    {                                                                                              \
        return aotc_binary(AOTC_OP_##NAME, a, b);                                                  \
    }                                                                                              \
    static inline aotc_expr aotc_##name##_k(aotc_expr a, double k)                                 \
    {                                                                                              \
        return aotc_binary(AOTC_OP_##NAME, a, aotc_like(a, k));                                    \
    }
AOTC_SHORTHANDS(AOTC_DEFINE_SHORTHAND)
#undef AOTC_DEFINE_SHORTHAND

static inline aotc_expr aotc_gt_k(aotc_expr a, double k)
{
    return aotc_lt(aotc_like(a, k), a);
}

static inline aotc_expr aotc_ge_k(aotc_expr a, double k)
{
    return aotc_le(aotc_like(a, k), a);
}

static inline aotc_expr aotc_not(aotc_expr a)
{
    return aotc_unary(AOTC_OP_NOT, a);
}

static inline aotc_expr aotc_neg(aotc_expr a)
{
    return aotc_mul_k(a, -1);
}

static inline aotc_expr aotc_is_nan(aotc_expr a)
{
    return aotc_not(aotc_eq(a, a));
}

/* A NaN comes through. */
static inline aotc_expr aotc_clamp(aotc_expr a, double low, double high)
{
    return aotc_min(aotc_like(a, high), aotc_max(aotc_like(a, low), a));
}

/* Whether 0 <= index < extent. */
static inline aotc_expr aotc_within(aotc_expr index, aotc_extent extent)
{
    return aotc_and(aotc_ge_k(index, 0), aotc_lt(index, aotc_extent_expr(index.builder, extent)));
}
#define aotc_within(index, extent) aotc_within(index, AOTC_EXTENT(extent))

#endif

#include "ir/builder.h"

#include <math.h>

#include "base/checked.h"
#include "ir/terms.h"

static aotc_expr invalid(aotc_builder *builder, aotc_op op)
{
    if (builder)
        aotc_graph_fail(builder->graph, AOTC_ERR_INTERNAL,
                        "the operands of '%s' have the wrong types", aotc_op_name(op));
    return (aotc_expr){builder, 0};
}

static aotc_expr leaf(aotc_builder *builder, aotc_op op, aotc_type type, int64_t payload)
{
    return aotc_intern(builder, op, type, AOTC_NONE, AOTC_NONE, AOTC_NONE, payload);
}

static aotc_expr applied(aotc_op op, aotc_type type, aotc_expr a, int64_t payload)
{
    return aotc_intern(a.builder, op, type, a.term, AOTC_NONE, AOTC_NONE, payload);
}

aotc_builder *aotc_builder_create(aotc_graph *graph, aotc_arena *scratch, const aotc_shape *shape)
{
    if (!aotc_shape_valid(shape))
        aotc_add_value(graph, AOTC_FLOAT32, shape); /* fails, and says why */
    aotc_builder *builder = aotc_arena_zeroed(scratch, 1, sizeof *builder);
    if (!builder)
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    if (!builder || graph->status != AOTC_OK)
        return NULL;
    builder->graph = graph;
    builder->scratch = scratch;
    builder->shape = *shape;
    builder->var_count = (uint32_t)shape->rank;
    for (int i = 0; i < shape->rank; i++)
        builder->extents[i] = aotc_axis(shape, i);
    aotc_int(builder, 0);
    return aotc_builder_failed(builder) ? NULL : builder;
}

const aotc_term *aotc_expr_term(aotc_expr a)
{
    static const aotc_term zero = {AOTC_OP_CONST, AOTC_TYPE_INT, {AOTC_NONE, AOTC_NONE, AOTC_NONE}};
    return a.builder ? &a.builder->terms.items[a.term] : &zero;
}

aotc_type aotc_expr_type(aotc_expr a)
{
    return aotc_expr_term(a)->type;
}

aotc_expr aotc_int(aotc_builder *builder, int64_t value)
{
    return leaf(builder, AOTC_OP_CONST, AOTC_TYPE_INT, value);
}

aotc_expr(aotc_extent_expr)(aotc_builder *builder, aotc_extent extent)
{
    aotc_term term = {.formula = aotc_extent_simplest(extent).formula};
    return term.formula ? leaf(builder, AOTC_OP_EXTENT, AOTC_TYPE_INT, term.integer)
                        : aotc_int(builder, extent.example);
}

aotc_expr aotc_constant(aotc_builder *builder, aotc_type type, double value)
{
    aotc_term term = {.real = type == AOTC_TYPE_F32 ? (float)value : value};
    if (!aotc_type_is_float(type))
        term.integer = type == AOTC_TYPE_FLAG ? value != 0 : aotc_truncate(value);
    return leaf(builder, AOTC_OP_CONST, type, term.integer);
}

aotc_expr aotc_like(aotc_expr model, double value)
{
    return aotc_constant(model.builder, aotc_expr_type(model), value);
}

aotc_expr aotc_product(aotc_builder *builder, aotc_type type)
{
    return leaf(builder, AOTC_OP_PRODUCT, type, 0);
}

aotc_expr aotc_product_number(aotc_builder *builder, int number)
{
    return leaf(builder, AOTC_OP_PRODUCT, AOTC_TYPE_F32, number);
}

aotc_index aotc_output_index(aotc_builder *builder)
{
    aotc_index at = {builder ? builder->shape.rank : 0};
    for (int i = 0; i < AOTC_MAX_RANK; i++) {
        bool varies = builder && i < at.rank && aotc_extent_high(builder->extents[i]) > 1;
        at.axes[i] = varies ? leaf(builder, AOTC_OP_VAR, AOTC_TYPE_INT, i) : (aotc_expr){builder};
    }
    return at;
}

static aotc_expr load_unclamped(aotc_builder *builder, aotc_value_id value, const aotc_index *at)
{
    uint32_t list = AOTC_NONE;
    for (int i = at->rank; i-- > 0;) {
        list =
            aotc_intern(builder, AOTC_OP_AXIS, AOTC_TYPE_INT, at->axes[i].term, list, AOTC_NONE, 0)
                .term;
    }
    aotc_type type = aotc_type_of(aotc_tensor_of(builder->graph, value).dtype);
    return aotc_intern(builder, AOTC_OP_LOAD, type, list, AOTC_NONE, AOTC_NONE, value);
}

static aotc_expr clamp_index(aotc_expr index, aotc_extent extent)
{
    aotc_expr last = aotc_extent_expr(index.builder, aotc_extent_sub(extent, 1));
    const aotc_term *term = aotc_expr_term(index);
    /* On an axis that may be empty, bounds cannot show that this has been done before. */
    if (term->op == AOTC_OP_MIN && term->args[1] == last.term &&
        aotc_expr_term((aotc_expr){index.builder, term->args[0]})->low >= 0)
        return index;
    return aotc_min(aotc_max_k(index, 0), last);
}

aotc_expr aotc_load(aotc_builder *builder, aotc_value_id value, const aotc_index *at)
{
    if (aotc_builder_failed(builder))
        return (aotc_expr){builder};
    aotc_tensor tensor = aotc_tensor_of(builder->graph, value);
    if (at->rank != tensor.shape.rank)
        return invalid(builder, AOTC_OP_LOAD);
    if (aotc_shape_is_empty(&tensor.shape))
        return aotc_constant(builder, aotc_type_of(tensor.dtype), 0);
    aotc_index clamped = {at->rank};
    for (int i = 0; i < at->rank; i++) {
        if (at->axes[i].builder != builder || aotc_expr_type(at->axes[i]) != AOTC_TYPE_INT)
            return invalid(builder, AOTC_OP_LOAD);
        clamped.axes[i] = clamp_index(at->axes[i], aotc_axis(&tensor.shape, i));
    }
    return load_unclamped(builder, value, &clamped);
}

aotc_expr aotc_load_flat(aotc_value_id value, aotc_expr position)
{
    if (aotc_builder_failed(position.builder))
        return position;
    return load_unclamped(position.builder, value, &AOTC_INDEX(position));
}

aotc_expr aotc_pair(aotc_expr first, aotc_expr second)
{
    return aotc_intern(first.builder, AOTC_OP_AXIS, AOTC_TYPE_INT, first.term, second.term,
                       AOTC_NONE, 0);
}

aotc_expr aotc_unary(aotc_op op, aotc_expr a)
{
    if (aotc_builder_failed(a.builder))
        return a;
    const aotc_term *term = aotc_expr_term(a);
    if (op == AOTC_OP_NOT && term->type == AOTC_TYPE_FLAG) {
        if (term->op == AOTC_OP_CONST)
            return aotc_like(a, !term->integer);
        if (term->op == AOTC_OP_NOT)
            return (aotc_expr){a.builder, term->args[0]};
    } else if (op == AOTC_OP_ABS && term->type != AOTC_TYPE_FLAG) {
        if (term->low >= 0)
            return a;
    } else if (!aotc_op_is_math(op) || aotc_primitive_of(op)->arity != 1 ||
               !aotc_type_is_float(term->type)) {
        return invalid(a.builder, op);
    }
    return applied(op, term->type, a, 0);
}

static aotc_expr logic(aotc_op op, aotc_expr a, aotc_expr b)
{
    if (aotc_expr_term(b)->op == AOTC_OP_CONST)
        return aotc_expr_term(b)->integer == (op == AOTC_OP_AND) ? a : b;
    if (aotc_expr_term(a)->op == AOTC_OP_CONST)
        return logic(op, b, a);
    if (a.term == b.term)
        return a;
    return aotc_intern(a.builder, op, AOTC_TYPE_FLAG, a.term, b.term, AOTC_NONE, 0);
}

aotc_expr aotc_binary(aotc_op op, aotc_expr a, aotc_expr b)
{
    if (aotc_builder_failed(a.builder))
        return a;
    aotc_type type = aotc_expr_type(a);
    if (a.builder != b.builder || aotc_expr_type(b) != type || aotc_primitive_of(op)->arity != 2)
        return invalid(a.builder, op);
    if (type == AOTC_TYPE_FLAG)
        return op == AOTC_OP_AND || op == AOTC_OP_OR ? logic(op, a, b) : invalid(a.builder, op);
    if (op == AOTC_OP_RANDOM && type == AOTC_TYPE_INT)
        return aotc_intern(a.builder, op, type, a.term, b.term, AOTC_NONE, 0);
    bool compares = aotc_op_has(op, AOTC_OP_IS_COMPARISON);
    bool basic = compares || aotc_op_has(op, AOTC_OP_IS_ARITHMETIC);
    if (type == AOTC_TYPE_INT)
        return basic ? aotc_simplify_int(op, a, b) : invalid(a.builder, op);
    if (op == AOTC_OP_MOD || !(basic || aotc_op_is_math(op)))
        return invalid(a.builder, op);
    const aotc_term *right = aotc_expr_term(b);
    if ((op == AOTC_OP_MUL || op == AOTC_OP_DIV) && right->op == AOTC_OP_CONST && right->real == 1)
        return a;
    return aotc_intern(a.builder, op, compares ? AOTC_TYPE_FLAG : type, a.term, b.term, AOTC_NONE,
                       0);
}

aotc_expr aotc_select(aotc_expr flag, aotc_expr if_true, aotc_expr if_false)
{
    aotc_builder *builder = flag.builder;
    if (aotc_builder_failed(builder))
        return flag;
    aotc_type type = aotc_expr_type(if_true);
    if (if_true.builder != builder || if_false.builder != builder ||
        aotc_expr_type(flag) != AOTC_TYPE_FLAG || aotc_expr_type(if_false) != type)
        return invalid(builder, AOTC_OP_SELECT);
    if (aotc_expr_term(flag)->op == AOTC_OP_CONST || if_true.term == if_false.term)
        return aotc_expr_term(flag)->integer ? if_true : if_false;
    return aotc_intern(builder, AOTC_OP_SELECT, type, flag.term, if_true.term, if_false.term, 0);
}

static bool tests_for_nan(aotc_expr a)
{
    const aotc_term *term = aotc_expr_term(a);
    if (term->op == AOTC_OP_NOT)
        return tests_for_nan((aotc_expr){a.builder, term->args[0]});
    return term->op == AOTC_OP_EQ && term->args[0] == term->args[1];
}

aotc_expr aotc_cast(aotc_expr a, aotc_type type)
{
    const aotc_term *term = aotc_expr_term(a);
    if (aotc_builder_failed(a.builder) || term->type == type)
        return a;
    /* Passes take a flag that has been a number for a jump, which a test for NaN is not. */
    aotc_expr before = {a.builder, term->args[0]};
    if (type == AOTC_TYPE_FLAG && term->op == AOTC_OP_CAST && tests_for_nan(before))
        return before;
    if (term->op != AOTC_OP_CONST)
        return applied(AOTC_OP_CAST, type, a, 0);
    if (aotc_type_is_float(term->type))
        return aotc_constant(a.builder, type, term->real);
    if (type == AOTC_TYPE_F32) /* by way of double it would be rounded twice */
        return aotc_constant(a.builder, type, (float)term->integer);
    return aotc_constant(a.builder, type, (double)term->integer);
}

aotc_expr aotc_narrow(aotc_expr a, aotc_dtype dtype)
{
    aotc_type type = aotc_type_of(dtype);
    if (dtype == AOTC_BOOL)
        return aotc_cast(aotc_cast(a, AOTC_TYPE_FLAG), type);
    a = aotc_cast(a, type);
    if (aotc_builder_failed(a.builder) || dtype == AOTC_FLOAT32 || aotc_dtype_size(dtype) == 8)
        return a;
    aotc_term term = *aotc_expr_term(a);
    if (term.op == AOTC_OP_NARROW && term.integer == dtype)
        return a;
    if (term.op == AOTC_OP_LOAD &&
        aotc_tensor_of(a.builder->graph, (aotc_value_id)term.integer).dtype == dtype)
        return a;
    aotc_expr narrowed = applied(AOTC_OP_NARROW, type, a, dtype);
    const aotc_term *range = aotc_expr_term(narrowed);
    bool fits = type == AOTC_TYPE_INT && term.low >= range->low && term.high <= range->high;
    return fits ? a : narrowed;
}

aotc_expr(aotc_reduction_var)(aotc_builder *builder, aotc_extent extent)
{
    if (aotc_builder_failed(builder))
        return (aotc_expr){builder};
    /* Too short for a loop: the variable is its last value, which is -1 if there is none. */
    extent = aotc_extent_simplest(extent);
    if (!aotc_extent_is_open(extent) && extent.example <= 1)
        return aotc_int(builder, extent.example == 1 ? 0 : -1);
    if (builder->var_count == AOTC_MAX_VARS || extent.example > AOTC_MAX_ELEMENTS) {
        aotc_graph_fail(builder->graph, AOTC_ERR_LIMIT,
                        "an expression has over %d loops, or one of over 2^40 rounds",
                        AOTC_MAX_VARS);
        return (aotc_expr){builder};
    }
    builder->extents[builder->var_count] = extent;
    return leaf(builder, AOTC_OP_VAR, AOTC_TYPE_INT, builder->var_count++);
}

static aotc_expr reduction_identity(aotc_builder *builder, aotc_op op, aotc_type type)
{
    if (op == AOTC_OP_SUM || op == AOTC_OP_PROD)
        return aotc_constant(builder, type, op == AOTC_OP_PROD);
    if (type == AOTC_TYPE_INT)
        return aotc_int(builder, op == AOTC_OP_LEAST ? INT64_MAX : INT64_MIN);
    return aotc_constant(builder, type, op == AOTC_OP_LEAST ? INFINITY : -INFINITY);
}

aotc_expr aotc_reduce_first(aotc_op op, aotc_expr var, aotc_expr count, aotc_expr a)
{
    aotc_builder *builder = a.builder;
    if (aotc_builder_failed(builder))
        return a;
    aotc_term counter = *aotc_expr_term(var);
    aotc_type type = aotc_expr_type(a);
    bool loops = counter.op == AOTC_OP_VAR && counter.integer >= builder->shape.rank;
    if (!aotc_op_is_reduction(op) || type == AOTC_TYPE_FLAG || var.builder != builder ||
        count.builder != builder || aotc_expr_type(count) != AOTC_TYPE_INT ||
        aotc_expr_term(count)->vars & counter.vars || !(loops || counter.op == AOTC_OP_CONST))
        return invalid(builder, op);
    if (loops)
        return aotc_intern(builder, op, type, a.term, var.term, count.term, 0);
    aotc_expr identity = reduction_identity(builder, op, type);
    if (op == AOTC_OP_LEAST || op == AOTC_OP_GREATEST)
        a = aotc_binary(op == AOTC_OP_LEAST ? AOTC_OP_MIN : AOTC_OP_MAX, a, identity);
    return counter.integer < 0 ? identity : aotc_select(aotc_gt_k(count, 0), a, identity);
}

aotc_expr aotc_reduce(aotc_op op, aotc_expr var, aotc_expr a)
{
    const aotc_term *counter = aotc_expr_term(var);
    if (counter->op == AOTC_OP_VAR) {
        aotc_expr count = aotc_extent_expr(a.builder, var.builder->extents[counter->integer]);
        return aotc_reduce_first(op, var, count, a);
    }
    /* IR text may give any integer as `var`, which is only then refused. */
    int64_t last = aotc_min_i64(counter->high, AOTC_MAX_ELEMENTS);
    return aotc_reduce_first(op, var, aotc_int(a.builder, last + 1), a);
}

aotc_expr aotc_flatten(aotc_builder *builder, const aotc_index *at, const aotc_shape *shape)
{
    aotc_expr position = aotc_int(builder, 0);
    for (int i = 0; i < shape->rank; i++)
        position = aotc_add(aotc_mul(position, aotc_extent_expr(builder, aotc_axis(shape, i))),
                            at->axes[i]);
    return position;
}

aotc_index aotc_unflatten(aotc_expr position, const aotc_shape *shape)
{
    aotc_builder *builder = position.builder;
    aotc_index at = {shape->rank};
    for (int i = 0; i < shape->rank && i < AOTC_MAX_RANK; i++) {
        aotc_extent stride = aotc_span_of(shape, i + 1, shape->rank);
        aotc_expr quotient = aotc_div(position, aotc_extent_expr(builder, stride));
        at.axes[i] =
            i == 0 ? quotient : aotc_mod(quotient, aotc_extent_expr(builder, aotc_axis(shape, i)));
    }
    return at;
}

aotc_index aotc_broadcast_index(aotc_builder *builder, const aotc_index *at,
                                const aotc_shape *shape)
{
    aotc_index out = {shape->rank};
    for (int i = 0; i < shape->rank; i++) {
        int axis = i + at->rank - shape->rank;
        out.axes[i] = aotc_extent_is(aotc_axis(shape, i), 1) || axis < 0 ? aotc_int(builder, 0)
                                                                         : at->axes[axis];
    }
    return out;
}

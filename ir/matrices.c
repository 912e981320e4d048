#include "ir/matrices.h"

#include "ir/replay.h"

enum {
    LEAST_TENSOR_CORE_DEPTH = 8
};

aotc_matrices aotc_matrices_of(const aotc_graph *graph, const aotc_node *matmul)
{
    aotc_shape left = aotc_tensor_of(graph, matmul->inputs[0]).shape;
    aotc_shape result = aotc_tensor_of(graph, matmul->outputs[0]).shape;
    int rows = result.rank - 2;
    return (aotc_matrices){.batch = rows > 0 ? aotc_axis(&result, 0) : aotc_fixed(1),
                           .rows = aotc_axis(&result, rows),
                           .depth = aotc_axis(&left, rows + !matmul->matmul.transpose_a),
                           .columns = aotc_axis(&result, rows + 1)};
}

bool aotc_is_shallow_matmul(const aotc_graph *graph, const aotc_node *node)
{
    return node->kind == AOTC_NODE_MATMUL &&
           aotc_extent_high(aotc_matrices_of(graph, node).depth) < LEAST_TENSOR_CORE_DEPTH;
}

aotc_index aotc_cell_index(aotc_cell cell, const aotc_shape *shape)
{
    return shape->rank == 2 ? AOTC_INDEX(cell.row, cell.column)
                            : AOTC_INDEX(cell.matrix, cell.row, cell.column);
}

static bool has_row_length(const aotc_matrices *m, const aotc_shape *shape, aotc_extent length)
{
    aotc_extent rows = aotc_extent_mul(aotc_extent_mul(m->batch, m->rows), length);
    return aotc_extent_equal(aotc_shape_count(shape), rows);
}

bool aotc_holds_rows(const aotc_matrices *m, const aotc_shape *shape)
{
    return has_row_length(m, shape, m->columns) || has_row_length(m, shape, aotc_fixed(1));
}

aotc_extent aotc_row_length(const aotc_matrices *m, const aotc_shape *shape)
{
    return has_row_length(m, shape, m->columns) ? m->columns : aotc_fixed(1);
}

static aotc_expr position_in_rows(const aotc_matrices *m, aotc_cell cell, const aotc_shape *shape)
{
    aotc_shape rows = AOTC_SHAPE_OF(m->batch, m->rows, aotc_row_length(m, shape));
    return aotc_flatten(cell.row.builder, &AOTC_INDEX(cell.matrix, cell.row, cell.column), &rows);
}

aotc_index aotc_index_in_rows(const aotc_matrices *m, aotc_cell cell, const aotc_shape *shape)
{
    return aotc_unflatten(position_in_rows(m, cell, shape), shape);
}

aotc_expr aotc_place_in_row(const aotc_matrices *m, aotc_cell cell, const aotc_index *at,
                            const aotc_shape *shape)
{
    aotc_builder *b = cell.row.builder;
    cell.column = aotc_int(b, 0);
    aotc_expr start = position_in_rows(m, cell, shape);
    return aotc_sub(aotc_flatten(b, at, shape), start);
}

enum {
    ROW,
    COLUMN,
    ITEM,
    HEAD
};

aotc_shape aotc_box_by_heads(const aotc_matrices *m, aotc_extent heads)
{
    aotc_extent items = aotc_fixed(1);
    aotc_extent_divides(heads, m->batch, &items);
    return AOTC_SHAPE_OF(m->rows, m->columns, items, heads);
}

aotc_cell aotc_cell_by_heads(const aotc_shape *box, const aotc_index *place)
{
    const aotc_expr *at = place->axes;
    aotc_expr before = aotc_mul(at[ITEM], aotc_extent_expr(at->builder, aotc_axis(box, HEAD)));
    return (aotc_cell){.matrix = aotc_add(before, at[HEAD]), .row = at[ROW], .column = at[COLUMN]};
}

aotc_index aotc_index_by_heads(const aotc_shape *box, const aotc_index *place,
                               const aotc_shape *shape)
{
    const aotc_expr *at = place->axes;
    aotc_shape order = AOTC_SHAPE_OF(aotc_axis(box, ITEM), aotc_axis(box, ROW),
                                     aotc_axis(box, HEAD), aotc_axis(box, COLUMN));
    aotc_index index = AOTC_INDEX(at[ITEM], at[ROW], at[HEAD], at[COLUMN]);
    return aotc_unflatten(aotc_flatten(at->builder, &index, &order), shape);
}

typedef struct result_probe {
    aotc_value_id result;
    aotc_shape shape;
    aotc_expr position;
    bool strays;
} result_probe;

static aotc_expr probe_load(void *context, aotc_builder *b, aotc_value_id value,
                            const aotc_index *at)
{
    result_probe *probe = context;
    if (value == probe->result)
        probe->strays |= aotc_flatten(b, at, &probe->shape).term != probe->position.term;
    return aotc_load(b, value, at);
}

static bool reads_by_heads(aotc_graph *graph, const aotc_node *matmul, aotc_value_id result,
                           const aotc_node *reader, aotc_extent heads)
{
    aotc_matrices m = aotc_matrices_of(graph, matmul);
    aotc_shape box = aotc_box_by_heads(&m, heads);
    aotc_shape shape = aotc_tensor_of(graph, reader->outputs[0]).shape;
    aotc_arena scratch = {0};
    aotc_builder *b = aotc_builder_create(graph, &scratch, &box);
    aotc_index own = aotc_output_index(b);
    result_probe probe = {.result = result, .shape = aotc_tensor_of(graph, result).shape};
    probe.position = position_in_rows(&m, aotc_cell_by_heads(&box, &own), &shape);
    aotc_index at = aotc_index_by_heads(&box, &own, &shape);
    aotc_replay(b, reader, &at, &(aotc_replay_hooks){.load = probe_load, .context = &probe});
    aotc_arena_release(&scratch);
    return !probe.strays && graph->status == AOTC_OK;
}

/* Short of the whole batch, the heads of a row fill the reader's last axes. */
bool aotc_find_heads(aotc_graph *graph, const aotc_node *matmul, aotc_value_id result,
                     const aotc_node *reader, aotc_extent *out_heads)
{
    aotc_matrices m = aotc_matrices_of(graph, matmul);
    aotc_shape shape = aotc_tensor_of(graph, reader->outputs[0]).shape;
    if (!has_row_length(&m, &shape, m.columns))
        return false;
    *out_heads = aotc_fixed(1);
    if (reads_by_heads(graph, matmul, result, reader, *out_heads))
        return true;
    aotc_extent span = aotc_fixed(1);
    for (int axis = shape.rank; axis-- > 0;) {
        span = aotc_extent_mul(span, aotc_axis(&shape, axis));
        if (aotc_extent_divides(m.columns, span, out_heads) &&
            aotc_extent_divides(*out_heads, m.batch, NULL) &&
            reads_by_heads(graph, matmul, result, reader, *out_heads))
            return true;
    }
    *out_heads = m.batch;
    return reads_by_heads(graph, matmul, result, reader, *out_heads);
}

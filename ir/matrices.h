/* A matrix product seen as a batch of matrices, and where their elements lie in the values around
 * it. The pass that fuses products and the kernels for them share this arithmetic. */
#ifndef AOTC_IR_MATRICES_H
#define AOTC_IR_MATRICES_H

#include "ir/builder.h"

typedef struct aotc_matrices {
    aotc_extent batch, rows, depth, columns;
} aotc_matrices;

aotc_matrices aotc_matrices_of(const aotc_graph *graph, const aotc_node *matmul);

/* Whether a node is a matmul whose sums are too short for tensor cores to gain anything. Those make
 * rotary angles of positions and move coordinates, so no precision rounds their factors. */
bool aotc_is_shallow_matmul(const aotc_graph *graph, const aotc_node *node);

typedef struct aotc_cell {
    aotc_expr matrix, row, column;
} aotc_cell;

static inline aotc_cell aotc_cell_at(const aotc_index *at)
{
    return (aotc_cell){.matrix = at->axes[0], .row = at->axes[1], .column = at->axes[2]};
}

/* The index of a cell in a shape that has two axes, or three with the batch. */
aotc_index aotc_cell_index(aotc_cell cell, const aotc_shape *shape);

/* Whether a shape has as many elements as the result, or one for each of its rows. */
bool aotc_holds_rows(const aotc_matrices *m, const aotc_shape *shape);
/* These three take such a shape. */
aotc_extent aotc_row_length(const aotc_matrices *m, const aotc_shape *shape);
aotc_index aotc_index_in_rows(const aotc_matrices *m, aotc_cell cell, const aotc_shape *shape);
/* How far `at` is from the start of the cell's row. */
aotc_expr aotc_place_in_row(const aotc_matrices *m, aotc_cell cell, const aotc_index *at,
                            const aotc_shape *shape);

/* Attention's result is wanted as (batch / heads, rows, heads, columns), under any shape. With one
 * head that is a product's own order. This box has those axes as (rows, columns, items, heads). */
aotc_shape aotc_box_by_heads(const aotc_matrices *m, aotc_extent heads);
/* Which cell a place in that box stands for, and its index in a value of that order. */
aotc_cell aotc_cell_by_heads(const aotc_shape *box, const aotc_index *place);
aotc_index aotc_index_by_heads(const aotc_shape *box, const aotc_index *place,
                               const aotc_shape *shape);
/* Whether `reader`, a compute, reads `result` only element by element, in such an order. That is
 * the product's, or has its elements in the same order. */
bool aotc_find_heads(aotc_graph *graph, const aotc_node *matmul, aotc_value_id result,
                     const aotc_node *reader, aotc_extent *out_heads);

#endif

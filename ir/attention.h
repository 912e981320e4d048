/* A `fused` node whose weights are a softmax, seen as a kernel needs it that takes a row's keys a
 * few at a time. The pass that fuses products and the kernel for a GPU share this view. */
#ifndef AOTC_IR_ATTENTION_H
#define AOTC_IR_ATTENTION_H

#include "ir/matrices.h"

typedef struct aotc_attention {
    const aotc_node *fused;
    aotc_graph *graph; /* inside it */
    const aotc_node *first, *last;
    const aotc_node
        *reader; /* of the last product's result, perhaps by way of element-wise nodes; or NULL */
    aotc_extent matrices, queries, keys, depth, width;
} aotc_attention;

aotc_attention aotc_attention_of(const aotc_node *fused);

/* The expressions below are built where the cell was, as ir/fused.h says. */

typedef enum aotc_attention_factor {
    AOTC_QUERIES,
    AOTC_KEYS,
    AOTC_VALUES
} aotc_attention_factor;

/* A row for each query or key. The element is not yet rounded to the factor's type. */
aotc_expr aotc_attention_element(const aotc_attention *a, aotc_attention_factor factor,
                                 aotc_cell cell);
/* The node's output and its index, where the product is a cell of the last product's sums. */
aotc_expr aotc_attention_result(const aotc_attention *a, aotc_cell cell, aotc_index *out_index);

/* A row's shares are exp((logit - greatest logit) / temperature), divided by their sum. */
typedef struct aotc_softmax_form {
    aotc_expr logit; /* where the product is that of the query and the key */
    double temperature;
    /* Where the product is the share. It is a multiple of that, or else 0 whatever the share is. */
    aotc_expr weight;
} aotc_softmax_form;

/* False if the weights are anything else. The cell is one of the scores. */
bool aotc_find_softmax(const aotc_attention *a, aotc_cell cell, aotc_softmax_form *out_form);

#endif

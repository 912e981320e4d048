/* The values inside a `fused` node, as expressions of its inputs and of its products' sums. They
 * are built in the graph around the node, and load its inputs at flat offsets. */
#ifndef AOTC_IR_FUSED_H
#define AOTC_IR_FUSED_H

#include "ir/matrices.h"

typedef struct aotc_inlining {
    const aotc_node *fused;
    /* The only sum that may be read, and with `units` those at multiples of that to its right. Each
     * is the aotc_product_number() of its multiple. */
    aotc_cell cell;
    int64_t units;
    /* If not NULL, the builder is one of the inner graph, and inputs and this node's result stay
     * ordinary loads. */
    const aotc_node *kept;
    int count;
    bool met_product;
    /* A sum was read that cannot be shown to be one of those, and is taken for the cell's; or the
     * expression grew too large. */
    bool strays;
} aotc_inlining;

/* Both are not yet rounded to their value's type. */
aotc_expr aotc_inline_value(aotc_inlining *in, aotc_builder *b, aotc_value_id value,
                            const aotc_index *at);
aotc_expr aotc_inline_node(aotc_inlining *in, aotc_builder *b, const aotc_node *node,
                           const aotc_index *at);

/* A *gated product* has constant weights, and its columns are a few gates of equally many units.
 * Each of its outputs has an element for each row and unit, which follows from that unit's gates.
 * The product is the first of its nodes. */
enum {
    AOTC_MAX_GATES = 4,
    AOTC_MAX_GATED_OUTPUTS = 4
};

bool aotc_is_gated_product(const aotc_node *node);
/* The rows and the units. */
aotc_shape aotc_gated_box(const aotc_node *fused);
/* In a builder for that box. False if the output reads other sums. */
bool aotc_gated_output(const aotc_node *fused, aotc_builder *b, uint32_t output,
                       aotc_expr *out_element);

#endif

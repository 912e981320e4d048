/* How the values of a graph and its subgraphs flow from product to product, for the pass that
 * stores them in 16 bits. Values that share bytes, or are multiplied together, form a family, which
 * has one type. */
#ifndef AOTC_PASSES_NARROW_FLOWS_H
#define AOTC_PASSES_NARROW_FLOWS_H

#include "passes/narrow/reach.h"

/* What holds for some member of a family. */
typedef enum aotc_role {
    AOTC_IS_FACTOR = 1 << 0,
    AOTC_IS_IMAGE = 1 << 1,     /* of a convolution over two axes or three */
    AOTC_FEEDS_FACTOR = 1 << 2, /* by way of any nodes */
    AOTC_FEEDS_JUMP = 1 << 3,   /* or a sine or a routine, by way of any but a product */
    AOTC_KEEPS_TYPE = 1 << 4,   /* such as a port, or the source for weights that do not fit */
    AOTC_IS_DELICATE = 1 << 5,  /* a statistic, a loop's state, or an argument of exp or the like */
    AOTC_IS_DATA = 1 << 6,      /* which no layer has worked on */
    AOTC_IS_COMPUTED = 1 << 7,  /* from products' results */
    AOTC_MAY_OVERFLOW = 1 << 8  /* float16 */
} aotc_role;

typedef struct aotc_member {
    aotc_graph *graph;
    aotc_value_id value;
    aotc_value_id *use; /* a constant is a new member wherever a family needs it: there */
    uint32_t family;    /* another member, or itself if it stands for them all */
    unsigned roles;
    aotc_reach reach;
    bool has_reach;
} aotc_member;

typedef AOTC_LIST(aotc_member) aotc_members;

/* Lists every value with the roles of its whole family. `dtype` is the one that weights are to fit.
 * A failure stays in the graph's status. */
aotc_members aotc_trace_flows(aotc_graph *graph, aotc_dtype dtype, aotc_arena *scratch);

#endif

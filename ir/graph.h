/* The graph: values, which are dense row-major tensors, and the nodes that make them. */
#ifndef AOTC_IR_GRAPH_H
#define AOTC_IR_GRAPH_H

#include "base/arena.h"
#include "base/map.h"
#include "format/routine.h"
#include "ir/expr.h"
#include "ir/window.h"

typedef uint32_t aotc_value_id;

typedef struct aotc_value {
    aotc_tensor tensor; /* a value with data is a constant, and no node makes it */
    uint32_t producer;  /* a node's position, or AOTC_NONE for inputs and constants */
    /* The value of the unoptimised graph whose elements this one holds, or AOTC_NONE. In memory
     * the axes of that value stand in `source_order`, outermost first. */
    aotc_value_id source;
    uint8_t source_order[AOTC_MAX_RANK];
    bool owns_data; /* nothing else refers to this constant's data, so a pass may write over it */
} aotc_value;

typedef enum aotc_node_kind {
    /* Each output element is `body`, over loads from the inputs. */
    AOTC_NODE_COMPUTE,
    /* Input 0 is the image and input 1 the filters, (filters, channels / groups, taps...). */
    AOTC_NODE_CONV,
    /* (M, K) times (K, N), or (B, M, K) times (B, K, N), before the node's transposes. */
    AOTC_NODE_MATMUL,
    /* Runs subgraphs[0] on its inputs, as one kernel. passes/fuse_products.c and fuse_gates.c
     * say which graphs. */
    AOTC_NODE_FUSED,
    /* The inputs side by side along `axis`. In a plan they are written there in the first place. */
    AOTC_NODE_CONCAT,
    /* The input's elements from `view_offset` on, under another shape. In a plan it is free. */
    AOTC_NODE_VIEW,
    /* Work that is no loop nest: see format/routine.h. */
    AOTC_NODE_ROUTINE,
    /* The user's own code: see ir/custom.h. */
    AOTC_NODE_CUSTOM,
    /* Inputs: the carried values, then those that stay the same.
     * Inputs of subgraphs[0]: the round's number (int64, rank 0), then the same list.
     * Its outputs: the carried values for the next round, then values to stack.
     * Outputs: the last carried values, then the stacks, with a new first axis of `rounds`. */
    AOTC_NODE_LOOP,
    /* Input 0 is one bool; the other inputs go to subgraphs[0] if it is true, else to [1]. */
    AOTC_NODE_BRANCH
} aotc_node_kind;

enum {
    AOTC_NODE_KIND_COUNT = AOTC_NODE_BRANCH + 1
};

typedef struct aotc_node_traits {
    const char *name; /* in the text form */
    bool may_have_body;
    bool any_outputs; /* otherwise exactly one */
} aotc_node_traits;

const aotc_node_traits *aotc_traits_of(aotc_node_kind kind);

/* The image's rank, 3 to 5, says how many of each array's items count. */
typedef struct aotc_conv {
    int64_t groups;
    int64_t stride[AOTC_MAX_SPATIAL], dilation[AOTC_MAX_SPATIAL];
    int64_t pad_before[AOTC_MAX_SPATIAL], pad_after[AOTC_MAX_SPATIAL];
    int64_t pad_value;  /* what padding reads as; 0 unless the image is bytes */
    bool channels_last; /* of the image and the output; the filters' axes never move */
} aotc_conv;

aotc_window aotc_conv_window(const aotc_conv *conv, const aotc_shape *filters);

typedef struct aotc_matmul {
    bool transpose_a, transpose_b;
} aotc_matmul;

typedef struct aotc_loop {
    aotc_extent rounds;
    uint32_t carried_count;
    /* The first carried value is one bool, tested before each round. Rounds that do not run leave
     * zeros in the stacks. */
    bool conditional;
} aotc_loop;

/* Which denormal numbers a product's kernel may count as zero, since no output could tell. */
typedef enum aotc_flushing {
    AOTC_FLUSHES_NOTHING,
    AOTC_FLUSHES_WEIGHTS,
    AOTC_FLUSHES_ALL
} aotc_flushing;

/* One of the user's nodes. A graph's subgraphs share its layers. */
typedef struct aotc_layer {
    const char *name;
    const char *operator_name;
    uint32_t position; /* orders layers as the user's graph does */
} aotc_layer;

typedef struct aotc_node {
    aotc_node_kind kind;
    uint32_t input_count, output_count, layer_count;
    aotc_value_id *inputs, *outputs;
    /* The user's nodes whose work this one does, by position. The last one made the output. */
    const aotc_layer **layers;
    /* For a conv or matmul, an optional epilogue over AOTC_OP_PRODUCT and inputs 2 and up. */
    aotc_body body;
    struct aotc_graph *subgraphs[2];
    union {
        aotc_conv conv;
        aotc_matmul matmul;
        int axis;
        aotc_extent view_offset;
        aotc_routine routine;
        const struct aotc_custom *custom;
        aotc_loop loop;
    };
    /* For a product's kernel. They are no part of the node's meaning, nor of its text. */
    aotc_flushing flushes;
    bool keeps_weights_narrow; /* if a narrower type holds them exactly, even at a cost in time */
} aotc_node;

typedef struct aotc_port {
    const char *name;
    aotc_value_id value;
    /* If not 0, this output is none of the user's: see ir/counts.h. */
    uint32_t holds_shape_of;
    uint8_t counted_axes; /* a bit for each axis of that shape that depends on data */
} aotc_port;

typedef AOTC_LIST(aotc_node) aotc_node_list;
typedef AOTC_LIST(aotc_port) aotc_port_list;

/* See ir/counts.h. */
typedef struct aotc_count {
    const aotc_formula *symbol;
    aotc_value_id value; /* an int64 of rank 0 */
} aotc_count;

/* See ir/states.h. */
typedef struct aotc_carried {
    uint32_t input, output; /* ports */
    /* The pass `append-in-place` sets the rest for a cache, whose output then has `spare_rows` more
     * than its `length`. `spare` is 0 for any other state. */
    int axis;
    aotc_extent length, spare_rows;
    /* Inputs that are no ports of the plan: the spare rows, and the whole as the run finds it. */
    aotc_value_id spare, room;
} aotc_carried;

/* See ir/draws.h. */
typedef struct aotc_draws {
    /* An int64 of rank 0 that each run sets: no constant, no input, and made by no node. It is 0
     * in a graph that does not draw, and in a finished subgraph, which has it as an input. */
    aotc_value_id key;
    uint32_t sequence_count;
    bool has_rounds; /* the graph is the body of a loop */
} aotc_draws;

/* Building a graph is not checked call by call. The first failure stays in `status`, later calls
 * do nothing and give value 0, which always exists, and aotc_graph_status() reports it. */
typedef struct aotc_graph {
    aotc_arena *arena; /* holds all that the graph refers to, except perhaps constants' data */
    AOTC_LIST(aotc_value) values;
    aotc_node_list nodes; /* producers before consumers */
    aotc_port_list inputs, outputs;
    AOTC_LIST(const struct aotc_mutable_table *) tables; /* see ir/tables.h */
    aotc_draws draws;
    aotc_extents *extents; /* that its shapes come from; NULL until one of them is open */
    AOTC_LIST(aotc_count) counts;
    AOTC_LIST(aotc_carried) states;
    /* Given to each new node that brings none. */
    const aotc_layer **current_layers;
    uint32_t current_layer_count;
    aotc_status status;
    const char *failure;
} aotc_graph;

/* NULL when memory runs out. The graph ends with its arena. */
aotc_graph *aotc_graph_create(aotc_arena *arena);
void aotc_graph_fail(aotc_graph *graph, aotc_status status, const char *format, ...)
    AOTC_PRINTF(3, 4);
aotc_status aotc_graph_status(const aotc_graph *graph, aotc_diag *diag);
/* Zeroed memory that lasts as long as the graph. On NULL the graph has failed. */
void *aotc_graph_allocate(aotc_graph *graph, size_t count, size_t size);
/* Says which of the user's nodes the nodes added from now on come from. */
void aotc_graph_enter_layer(aotc_graph *graph, const aotc_layer *layer);

/* A copy, because adding a value moves the others. */
static inline aotc_tensor aotc_tensor_of(const aotc_graph *graph, aotc_value_id value)
{
    return graph->values.items[value].tensor;
}

/* It moves when a value is added. */
static inline const aotc_shape *aotc_shape_of(const aotc_graph *graph, aotc_value_id value)
{
    return &graph->values.items[value].tensor.shape;
}

/* Whether an input has an open extent. */
static inline bool aotc_graph_is_open(const aotc_graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        if (aotc_shape_is_open(&graph->values.items[graph->inputs.items[i].value].tensor.shape))
            return true;
    }
    return false;
}

static inline bool aotc_is_product(const aotc_node *node)
{
    return node->kind == AOTC_NODE_CONV || node->kind == AOTC_NODE_MATMUL;
}

/* Products of int8 and uint8, in any pairing, are summed in int32. Other factors have one type,
 * except that 16-bit floats take constant weights of float32, which are first rounded to their
 * type. */
static inline aotc_dtype aotc_product_dtype(aotc_dtype factor)
{
    return factor == AOTC_INT8 || factor == AOTC_UINT8 ? AOTC_INT32 : factor;
}

/* A value that a node still has to make. */
aotc_value_id aotc_add_value(aotc_graph *graph, aotc_dtype dtype, const aotc_shape *shape);
aotc_value_id aotc_add_input(aotc_graph *graph, const char *name, aotc_dtype dtype,
                             const aotc_shape *shape);
/* The data is not copied. It must outlive the graph, and never change. */
aotc_value_id aotc_add_constant(aotc_graph *graph, const aotc_tensor *tensor);
void aotc_add_output(aotc_graph *graph, const char *name, aotc_value_id value);
/* Appends the node, with copies of its input and output lists. */
void aotc_add_node(aotc_graph *graph, const aotc_node *node);

/* These work out the output's shape. The caller has checked that the inputs fit. */
aotc_value_id aotc_add_conv(aotc_graph *graph, aotc_value_id image, aotc_value_id filters,
                            const aotc_conv *conv);
aotc_value_id aotc_add_matmul(aotc_graph *graph, aotc_value_id a, aotc_value_id b,
                              aotc_matmul matmul);
aotc_value_id aotc_add_concat(aotc_graph *graph, const aotc_value_id *pieces, size_t count,
                              int axis);

#endif

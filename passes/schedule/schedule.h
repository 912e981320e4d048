/* The last two decisions about an optimised graph: when each node runs, and where each value is. */
#ifndef AOTC_PASSES_SCHEDULE_SCHEDULE_H
#define AOTC_PASSES_SCHEDULE_SCHEDULE_H

#include "format/plan.h"
#include "ir/graph.h"
#include "target/target.h"

static inline bool aotc_is_step(const aotc_node *node)
{
    return node->kind != AOTC_NODE_VIEW && node->kind != AOTC_NODE_CONCAT;
}

static inline aotc_extent aotc_bytes_of(aotc_dtype dtype, aotc_extent elements)
{
    return aotc_extent_mul(elements, (int64_t)aotc_dtype_size(dtype));
}

/* A clock says how far each stream has come. This one goes at least as far as `other`. */
static inline void aotc_raise_clock(uint32_t *clock, const uint32_t *other, uint32_t stream_count)
{
    for (uint32_t i = 0; i < stream_count; i++)
        clock[i] = clock[i] > other[i] ? clock[i] : other[i];
}

typedef struct aotc_slot {
    uint32_t stream;
    uint32_t signal; /* an event, or AOTC_NONE */
    uint32_t wait_count;
    const uint32_t *waits;
} aotc_slot;

/* Each stream runs its steps in the graph's order. */
typedef struct aotc_schedule {
    uint32_t stream_count, event_count;
    aotc_slot *slots; /* by node */
} aotc_schedule;

/* Uses at most `max_streams`; 0 lets the estimated gain decide. The result is in the graph's
 * arena. Subgraphs run on the stream of their node. */
aotc_status aotc_assign_streams(const aotc_graph *graph, const aotc_target *target,
                                uint32_t max_streams, aotc_schedule *out_schedule, aotc_diag *diag);

typedef struct aotc_home {
    aotc_space space;
    /* INPUT and OUTPUT: the graph's port. WEIGHTS: the constant value that holds the bytes. */
    uint32_t port;
    aotc_value_id buffer; /* the value that owns the bytes, behind all views and concats */
    aotc_extent offset;   /* in bytes */
    aotc_extent strides[AOTC_MAX_RANK]; /* in elements: dense, except for the pieces of a concat */
    int dense_from;                     /* the first axis from which on it is sure to be one run */
    bool overwritten;                   /* the step that reads it last writes its output over it */
} aotc_home;

typedef struct aotc_placement {
    aotc_home *homes; /* by value */
    aotc_extent arena_bytes;
    uint64_t peak_live_bytes; /* at the examples */
    /* By node, for loops and branches: their subgraphs' placements. A subgraph's outputs, and a
     * loop's round number, are in its arena; its other inputs are in AOTC_SPACE_INPUT. */
    struct aotc_placement **nested;
    aotc_extent arena_offset; /* where this arena starts in that of the enclosing graph */
} aotc_placement;

typedef struct aotc_placement_rules {
    bool overwrite_inputs;    /* a step may write its output over what it reads last */
    uint32_t alignment;       /* of the arena's blocks, if more than AOTC_PLAN_ALIGNMENT */
    bool keeps_results_apart; /* the results of a loop's round share no bytes with its other values
                               */
} aotc_placement_rules;

/* Needs what the `separate` pass ensures: each piece of a concat is made by a compute, conv,
 * matmul or concat node, or lies in a cache, and is used nowhere else, and each output is, or is a
 * view of, the whole of a buffer that a node makes and that no other output shares. `nested[n]` has
 * one placement for each subgraph of node n. The result is in the graph's arena, and holds at every
 * size. */
aotc_status aotc_place_memory(const aotc_graph *graph, const aotc_schedule *schedule,
                              aotc_placement_rules rules, aotc_placement *out_placement,
                              aotc_diag *diag);

#endif

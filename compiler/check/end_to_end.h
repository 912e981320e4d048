/* An interpreter run that takes nothing from the plan but the side on which a near-tie falls.
 * It goes node by node beside a run that is guided by the plan's values. */
#ifndef AOTC_COMPILER_CHECK_END_TO_END_H
#define AOTC_COMPILER_CHECK_END_TO_END_H

#include "ir/graph.h"

typedef struct aotc_own_value {
    void *elements; /* NULL where both runs have the same */
    /* Where the runs parted, if they differ here by more than rounding. */
    const char *parting;
} aotc_own_value;

typedef struct aotc_end_to_end {
    const aotc_graph *graph;
    aotc_arena *arena;
    double tolerance;
    aotc_own_value *values;
    AOTC_LIST(const aotc_node *) ties; /* the nodes whose results a near-tie changed */
} aotc_end_to_end;

/* False when memory runs out. */
bool aotc_end_to_end_open(const aotc_graph *graph, double tolerance, aotc_arena *arena,
                          aotc_end_to_end *out_run);
/* Frees a value's elements. Call it for every value in the end. */
void aotc_end_to_end_forget(aotc_end_to_end *run, aotc_value_id value);

/* Runs the node. The arguments are the guided run's, with the magnitudes of each output. */
aotc_status aotc_end_to_end_advance(aotc_end_to_end *run, const aotc_node *node,
                                    const void *const *inputs, void *const *outputs,
                                    const double *const *magnitudes, aotc_diag *diag);

/* The layer that made the node's output, or NULL. */
static inline const aotc_layer *aotc_last_layer(const aotc_node *node)
{
    return node->layer_count > 0 ? node->layers[node->layer_count - 1] : NULL;
}

#endif

/* The reference interpreter: plain loops, sums in double, nothing shared with compiled plans. */
#ifndef AOTC_IR_INTERPRET_H
#define AOTC_IR_INTERPRET_H

#include "ir/graph.h"

/* Sees each value of the outermost graph once it is made, and may overwrite its elements. */
typedef struct aotc_value_observer {
    aotc_status (*see)(void *context, const aotc_node *node, aotc_value_id value, void *elements,
                       aotc_diag *diag);
    void *context;
} aotc_value_observer;

/* `inputs` and `outputs` hold a buffer for each of the graph's ports. `observer` may be NULL. */
aotc_status aotc_interpret(const aotc_graph *graph, const void *const *inputs, void *const *outputs,
                           const aotc_value_observer *observer, aotc_diag *diag);

/* The same for one node, with a buffer for each of its inputs and outputs. */
aotc_status aotc_interpret_node(const aotc_graph *graph, const aotc_node *node,
                                const void *const *inputs, void *const *outputs, aotc_diag *diag);

#endif

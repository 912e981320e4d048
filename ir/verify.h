/* Checks all that graph.h and expr.h promise: order, arity, types, shapes and index bounds. */
#ifndef AOTC_IR_VERIFY_H
#define AOTC_IR_VERIFY_H

#include "ir/graph.h"

/* Covers subgraphs too. A fault is AOTC_ERR_INTERNAL, and names the node and its layer. */
aotc_status aotc_graph_verify(const aotc_graph *graph, aotc_diag *diag);

#endif

/* Runs a plan within the compiler, with the custom operators that it was compiled with. */
#ifndef AOTC_COMPILER_CUSTOM_INSTANCE_H
#define AOTC_COMPILER_CUSTOM_INSTANCE_H

#include "aotc/runtime.h"
#include "ir/graph.h"

/* aotc_instance_create(), with the default options and the operators of `graph`. */
aotc_status aotc_instance_for_graph(const aotc_plan *plan, const aotc_graph *graph,
                                    aotc_instance **out, aotc_diag *diag);

#endif

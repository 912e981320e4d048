/* Whether a program is worth oneDNN, which is some 100 MB to ship and slow to load. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_LIBRARY_GAIN_H
#define AOTC_CODEGEN_CPU_PRODUCT_LIBRARY_GAIN_H

#include "codegen/plan/product_policy.h"
#include "ir/graph.h"
#include "target/target.h"

/* Whether a whole run is estimated to be clearly faster if the library takes the products that it
 * is faster at. The graph has been through the passes. */
bool aotc_library_gains(const aotc_graph *graph, const aotc_target *target,
                        aotc_product_choice allowed);

#endif

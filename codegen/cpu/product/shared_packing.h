/* Makes the shape sets of a plan pack each product's weights alike, so that they are stored once.
 */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_SHARED_PACKING_H
#define AOTC_CODEGEN_CPU_PRODUCT_SHARED_PACKING_H

#include "codegen/cpu/product/blocking.h"
#include "codegen/plan/product_policy.h"

/* Where the first blocking of these weights is kept; it is zero until then. NULL if there is no
 * `memory`, or the weights are not packed. */
aotc_blocking *aotc_packing_of(aotc_packing_memory *memory, const aotc_geometry *g);

/* A blocking for `g` that packs as `earlier` does, if its method has one. */
bool aotc_pack_alike(const aotc_blocking *earlier, const aotc_geometry *g,
                     const aotc_target *target, aotc_blocking *out_blocking);

#endif

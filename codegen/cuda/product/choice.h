/* Whether a product is generated, and how, or is left to a library. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_CHOICE_H
#define AOTC_CODEGEN_CUDA_PRODUCT_CHOICE_H

#include "codegen/cuda/product/tiling.h"
#include "codegen/plan/product_policy.h"
#include "target/target.h"

typedef struct aotc_cuda_method {
    aotc_cuda_layer layer;
    aotc_cuda_tiling tiling; /* its tile is NULL for a library */
    uint32_t engine;         /* of a library, as in aotc_plan_slice */
} aotc_cuda_method;

typedef struct aotc_cuda_chooser {
    const aotc_target *target;
    aotc_product_advisor advisor;
    const char *machine; /* as tuning files name it */
} aotc_cuda_chooser;

/* For the product that is to be the plan's step number `step`. */
aotc_cuda_method aotc_cuda_choose_method(const aotc_cuda_chooser *chooser, const aotc_graph *graph,
                                         const aotc_node *node, uint32_t step);

#endif

/* Whether a product is generated, and how, or is left to a library. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_CHOICE_H
#define AOTC_CODEGEN_CUDA_PRODUCT_CHOICE_H

#include "codegen/cuda/product/tiling.h"
#include "target/target.h"

typedef struct aotc_cuda_method {
    aotc_cuda_layer layer;
    aotc_cuda_tiling tiling; /* its tile is NULL for a library */
} aotc_cuda_method;

aotc_cuda_method aotc_cuda_choose_method(const aotc_graph *graph, const aotc_node *node,
                                         const aotc_target *target);

#endif

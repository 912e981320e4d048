/* How long a product takes on an H100, which stands for all GPUs. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_ESTIMATE_H
#define AOTC_CODEGEN_CUDA_PRODUCT_ESTIMATE_H

#include "codegen/cuda/product/layer.h"
#include "codegen/cuda/product/tile.h"

/* Both are in nanoseconds. */
double aotc_cuda_estimate_tiling(const aotc_cuda_layer *layer, const aotc_cuda_tiling *tiling);
double aotc_cuda_estimate_library(const aotc_cuda_layer *layer, bool needs_kernel);

#endif

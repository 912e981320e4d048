/* A convolution or a dense layer as one generated kernel, with any epilogue. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_STEP_H
#define AOTC_CODEGEN_CUDA_PRODUCT_STEP_H

#include "codegen/cuda/module.h"
#include "codegen/cuda/product/tiling.h"
#include "codegen/plan/back_end.h"

/* `kernel` has the node's inputs. */
aotc_status aotc_cuda_make_product(aotc_cuda_module *module, aotc_step_draft *draft,
                                   aotc_cuda_kernel kernel, const aotc_cuda_layer *layer,
                                   const aotc_cuda_tiling *tiling, aotc_diag *diag);

#endif

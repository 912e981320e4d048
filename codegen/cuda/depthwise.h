/* Convolutions whose groups have so few channels that they are no products of matrices. */
#ifndef AOTC_CODEGEN_CUDA_DEPTHWISE_H
#define AOTC_CODEGEN_CUDA_DEPTHWISE_H

#include "codegen/cuda/module.h"

bool aotc_cuda_is_depthwise(const aotc_site *site);
aotc_status aotc_cuda_make_depthwise(aotc_cuda_module *module, aotc_step_draft *draft,
                                     aotc_cuda_kernel kernel, aotc_diag *diag);

#endif

/* Kernels that are one loop nest. */
#ifndef AOTC_CODEGEN_CUDA_NEST_KERNEL_H
#define AOTC_CODEGEN_CUDA_NEST_KERNEL_H

#include "codegen/cuda/module.h"

/* Adds the launches of a compute, or the one for the epilogue of a library's product. */
aotc_status aotc_cuda_add_nest(aotc_cuda_module *module, aotc_plan_step *step,
                               aotc_cuda_kernel kernel, aotc_diag *diag);

/* It takes no context. */
aotc_cuda_print aotc_cuda_print_scatter;

#endif

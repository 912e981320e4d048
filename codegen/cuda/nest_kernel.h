/* Kernels that are one loop nest. */
#ifndef AOTC_CODEGEN_CUDA_NEST_KERNEL_H
#define AOTC_CODEGEN_CUDA_NEST_KERNEL_H

#include "codegen/cuda/kernel.h"

/* For a compute, or the epilogue of a library's product. Neither takes a context. */
aotc_cuda_print aotc_cuda_print_nest, aotc_cuda_print_scatter;

#endif

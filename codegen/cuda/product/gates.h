/* The epilogue of a gated product (ir/fused.h), whose filters are packed so that the four sums in a
 * vector are the gates of one unit. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_GATES_H
#define AOTC_CODEGEN_CUDA_PRODUCT_GATES_H

#include "codegen/cuda/kernel.h"

/* Prints `finish` and `store`. Between the two, a vector holds an element of each output. */
void aotc_cuda_print_gates(aotc_cuda_kernel *kernel);

#endif

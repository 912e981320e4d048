/* A node's epilogue, for a kernel that makes the sums itself. */
#ifndef AOTC_CODEGEN_CUDA_EPILOGUE_H
#define AOTC_CODEGEN_CUDA_EPILOGUE_H

#include "codegen/cuda/kernel.h"

/* Prints two lambdas, which take an index for each axis of `box` and then an item. That is a float,
 * or with `vectors` a float4 along the last axis. `finish` turns sums into the output's elements,
 * and `store` stores those. The box has as many elements as the output. */
void aotc_cuda_print_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box, bool vectors);

#endif

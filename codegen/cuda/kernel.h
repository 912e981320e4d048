/* The source of one kernel. */
#ifndef AOTC_CODEGEN_CUDA_KERNEL_H
#define AOTC_CODEGEN_CUDA_KERNEL_H

#include <stdio.h>

#include "codegen/nest.h"

typedef struct aotc_cuda_kernel {
    /* The value behind each parameter before the output. That of one which the kernel does not
     * read may be AOTC_NONE. All are aligned to AOTC_CUDA_OPERAND_ALIGNMENT. */
    const aotc_value_id *inputs;
    size_t input_count;
    bool output_is_aligned;

    int64_t blocks;
    int threads;
} aotc_cuda_kernel;

/* Prints the parameters and the body for a compute, a scatter or a product's epilogue, and sets
 * the kernel's grid. A failure stays in the graph's status. */
void aotc_cuda_print_kernel(const aotc_site *site, aotc_cuda_kernel *kernel, FILE *out);

#endif

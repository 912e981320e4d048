/* A convolution as a call to cuDNN, or a matrix product as one to cuBLASLt. */
#ifndef AOTC_CODEGEN_CUDA_LIBRARY_CALL_H
#define AOTC_CODEGEN_CUDA_LIBRARY_CALL_H

#include "codegen/cuda/kernel.h"
#include "codegen/plan/back_end.h"

/* Makes the draft a library step, all but its kernel, and lists the inputs of that kernel. It is
 * needed if `follows_library` is then set. A failure stays in the graph's
 * status. */
void aotc_cuda_make_library_call(aotc_image *image, const aotc_site *site, uint32_t engine,
                                 aotc_step_draft *draft, aotc_cuda_kernel *epilogue);

#endif

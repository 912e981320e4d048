/* The kernel of a `fused` node, which on a GPU is attention with a softmax. */
#ifndef AOTC_CODEGEN_CUDA_ATTENTION_H
#define AOTC_CODEGEN_CUDA_ATTENTION_H

#include "codegen/cuda/module.h"
#include "codegen/plan/back_end.h"
#include "target/precision.h"

aotc_status aotc_cuda_make_attention(aotc_cuda_module *module, aotc_step_draft *draft,
                                     aotc_cuda_kernel kernel, aotc_precision precision,
                                     aotc_diag *diag);

#endif

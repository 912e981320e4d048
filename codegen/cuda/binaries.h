/* Compiles a program's kernels into the plan's modules. */
#ifndef AOTC_CODEGEN_CUDA_BINARIES_H
#define AOTC_CODEGEN_CUDA_BINARIES_H

#include "codegen/cuda/module.h"
#include "codegen/cuda/nvrtc.h"

/* Each part is compiled for each architecture, side by side, and the result is the same on any
 * number of processors. `architectures` ascend. Only the calling thread asks `stop`. */
aotc_status aotc_cuda_add_binaries(aotc_cuda_module *module, const aotc_nvrtc *nvrtc,
                                   const uint32_t *architectures, uint32_t architecture_count,
                                   aotc_stop stop, aotc_diag *diag);

#endif

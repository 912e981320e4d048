/* The back end for NVIDIA's GPUs: kernels through NVRTC, and calls to cuDNN and cuBLASLt. */
#ifndef AOTC_CODEGEN_CUDA_BACK_END_H
#define AOTC_CODEGEN_CUDA_BACK_END_H

#include "codegen/plan/back_end.h"
#include "codegen/plan/product_policy.h"
#include "target/target.h"

enum {
    AOTC_CUDA_MAX_ARCHITECTURES = 16
};

typedef struct aotc_cuda_options {
    /* 80 for sm_80, in any order. None means one for each generation since Turing. */
    uint32_t architectures[AOTC_CUDA_MAX_ARCHITECTURES];
    uint32_t architecture_count;
} aotc_cuda_options;

/* Needs NVRTC, and no GPU or driver. It takes graphs whose views are aligned and whose steps do not
 * overwrite their inputs. Unless `*out_back_end` stays NULL, close it whatever this returns. */
aotc_status aotc_open_cuda_back_end(const aotc_cuda_options *options, const aotc_target *target,
                                    aotc_product_advisor advisor, aotc_arena *arena,
                                    aotc_back_end **out_back_end, aotc_diag *diag);

#endif

/* The source of all of a program's kernels. */
#ifndef AOTC_CODEGEN_CUDA_MODULE_H
#define AOTC_CODEGEN_CUDA_MODULE_H

#include "base/text_stream.h"
#include "codegen/cuda/kernel.h"
#include "codegen/plan/back_end.h"

typedef struct aotc_cuda_module {
    aotc_image *image;
    aotc_text_stream source;
    aotc_map names; /* of kernels, by their source */
    uint32_t kernel_count;
    uint64_t included; /* a bit for each header */
    /* Of the step that is being made. */
    aotc_cuda_extents extents;
    aotc_extent scratch_bytes;
} aotc_cuda_module;

/* Prints a kernel, and makes it the step's next launch. Equal kernels share their code. */
aotc_status aotc_cuda_add_launch(aotc_cuda_module *module, aotc_plan_step *step,
                                 aotc_cuda_kernel kernel, aotc_cuda_print *print,
                                 const void *context, aotc_diag *diag);

/* Tells the draft what its launches need, once all are added. */
void aotc_cuda_end_step(aotc_cuda_module *module, aotc_step_draft *draft);

#endif

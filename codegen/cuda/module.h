/* The source of all of a program's kernels. */
#ifndef AOTC_CODEGEN_CUDA_MODULE_H
#define AOTC_CODEGEN_CUDA_MODULE_H

#include "base/text_stream.h"
#include "codegen/cuda/kernel.h"
#include "codegen/plan/back_end.h"

/* Kernels that are compiled together: bytes of the source. */
typedef struct aotc_cuda_part {
    size_t start, end;
    int effort;
} aotc_cuda_part;

typedef struct aotc_cuda_module {
    aotc_image *image;
    aotc_text_stream headers, source;    /* the second has the kernels */
    aotc_map numbers;                    /* of kernels, by their source */
    AOTC_LIST(aotc_plan_launch) kernels; /* only the name and the part of each */
    AOTC_LIST(aotc_cuda_part) parts;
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

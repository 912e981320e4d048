/* Decides how a compute, conv or matmul node is run, and makes the code and weights for it. */
#ifndef AOTC_CODEGEN_CPU_KERNEL_STEPS_H
#define AOTC_CODEGEN_CPU_KERNEL_STEPS_H

#include "codegen/cpu/compute/kernel.h"
#include "codegen/cpu/llvm/machine.h"
#include "codegen/plan/back_end.h"
#include "codegen/plan/product_policy.h"
#include "runtime/onednn/library.h"

typedef struct aotc_kernel_record {
    uint32_t number;
    aotc_kernel_needs needs; /* of a compute */
    aotc_kernel_extents extents;
} aotc_kernel_record;

/* Set the first three fields and zero the rest. */
typedef struct aotc_kernel_maker {
    aotc_image *image;
    aotc_product_choice products;
    aotc_product_advisor advisor;
    aotc_machine machine;
    aotc_library *library;     /* opened when first needed */
    aotc_map known;            /* nodes that do the same share a kernel */
    const char *extra_feature; /* that some kernel needs beyond the level, or NULL */
    AOTC_LIST(aotc_kernel_record) kernels;
} aotc_kernel_maker;

/* Fills in what the step does. A product's weights may be replaced by a packed copy. */
aotc_status aotc_make_kernel_step(aotc_kernel_maker *maker, const aotc_site *site,
                                  aotc_step_draft *draft, aotc_diag *diag);
void aotc_kernel_maker_close(aotc_kernel_maker *maker);

#endif

/* The ways of generating a product's kernel. Each estimates its own time. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_METHOD_H
#define AOTC_CODEGEN_CPU_PRODUCT_METHOD_H

#include "codegen/cpu/compute/kernel.h"
#include "codegen/cpu/product/blocking.h"
#include "target/cost.h"

typedef enum aotc_sources_taken {
    AOTC_TAKES_FLOATS,
    AOTC_TAKES_BYTES,
    AOTC_TAKES_BOTH
} aotc_sources_taken;

typedef struct aotc_method {
    const char *name;
    bool sums_directly;
    bool has_cuts; /* that can lean */
    aotc_sources_taken takes;
    int variants;
    /* Optional: false if it does not apply to these weights, whatever the size. */
    bool (*suits)(const aotc_geometry *g, const aotc_target *target);
    /* False if that variant of the method does not apply. Where `tile_vectors` and `packed_panels`
     * are not 0 beforehand, the weights must be packed as they would be with those. */
    bool (*plan)(const aotc_geometry *g, const aotc_target *target, int variant,
                 aotc_blocking *out_blocking);
    /* Optional: what it packs after `weight_floats`. Equal kernels may differ in this. */
    int64_t (*more_floats)(const aotc_geometry *g, const aotc_blocking *blocking);
    /* `to` holds zeros. NULL for a method that takes the weights as the node has them. */
    void (*pack)(const aotc_geometry *g, const aotc_blocking *blocking, float *to);
    void (*emit)(aotc_epilogue *epilogue, const aotc_geometry *g, const aotc_blocking *blocking);
    /* In place of `emit`, for a method that finds its operands itself. */
    aotc_kernel_needs (*emit_site)(const aotc_emitter *e, const aotc_site *site,
                                   const aotc_blocking *blocking);
} aotc_method;

extern const aotc_method aotc_direct_method, aotc_skinny_method, aotc_depthwise_method,
    aotc_winograd_method, aotc_integer_method, aotc_pairs_method, aotc_gemm_method, aotc_dot_method,
    aotc_axpy_method;

static inline const char *aotc_method_name(const aotc_blocking *blocking)
{
    return blocking->method ? blocking->method->name : "oneDNN";
}

#endif

/* A product with constant weights, as device/product.cuh sees it. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_LAYER_H
#define AOTC_CODEGEN_CUDA_PRODUCT_LAYER_H

#include "codegen/plan/image.h"
#include "ir/graph.h"
#include "target/precision.h"

enum {
    AOTC_CUDA_CHUNK = 16, /* bytes that a thread copies at once */
    /* Of rows and all else that the kernel counts in an int, with room to overshoot. */
    AOTC_CUDA_MAX_COUNT = 1 << 30
};

typedef struct aotc_cuda_axis {
    aotc_extent size, outputs;
    int64_t taps, stride, dilation, pad;
} aotc_cuda_axis;

typedef struct aotc_cuda_layer {
    aotc_precision factors;
    aotc_extent rows;
    int64_t columns, channels, taps;
    int64_t units; /* of a gated product, whose columns then go unit by unit; else 0 */
    aotc_cuda_axis axes[AOTC_MAX_SPATIAL];
    bool is_vast; /* so that offsets in the image need 64 bits */
    int64_t factor_bytes;
    int64_t pitch;          /* bytes of one filter, in whole chunks */
    int64_t epilogue_bytes; /* that are written and read for each sum */
} aotc_cuda_layer;

/* How factors of a type are multiplied, and what device/ calls those. */
aotc_precision aotc_cuda_factor_precision(aotc_dtype source, aotc_precision wanted);
aotc_precision aotc_cuda_product_precision(const aotc_graph *graph, const aotc_node *node,
                                           aotc_precision wanted);
const char *aotc_cuda_factor_type(aotc_precision factors);

/* False for a product that the kernel does not take. */
bool aotc_cuda_describe_layer(const aotc_graph *graph, const aotc_node *node,
                              aotc_precision precision, aotc_cuda_layer *out_layer);

/* Appends how any product's label starts, such as "conv 3x3". */
void aotc_cuda_name_product(const aotc_graph *graph, const aotc_node *node, aotc_diag *text);

/* The weights, with a row for each filter. No tiling changes them, so shape sets share them. */
aotc_plan_operand aotc_cuda_add_filters(aotc_image *image, const aotc_graph *graph,
                                        const aotc_node *node, const aotc_cuda_layer *layer);

#endif

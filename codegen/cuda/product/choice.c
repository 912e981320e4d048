#include "codegen/cuda/product/choice.h"

#include "codegen/cuda/product/estimate.h"

/* Opening a library takes time and memory, and its kernels do not start early. */
#define CLEAR_GAIN 0.85

/* The libraries do no more than add to their products. */
static bool only_adds(const aotc_body *body)
{
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        if (aotc_type_is_float(term->type) && term->op != AOTC_OP_ADD && term->op != AOTC_OP_LOAD &&
            term->op != AOTC_OP_PRODUCT)
            return false;
    }
    return true;
}

/* In true float32, cuDNN would transpose the image and the result. It also takes milliseconds to
 * plan each new size. */
static bool suits_library(const aotc_graph *graph, const aotc_node *node,
                          const aotc_cuda_layer *layer)
{
    return (node->kind == AOTC_NODE_MATMUL || layer->factors != AOTC_PRECISION_FLOAT32) &&
           (node->kind == AOTC_NODE_MATMUL || !aotc_node_is_open(graph, node)) &&
           layer->channels * layer->factor_bytes % AOTC_CUDA_CHUNK == 0 &&
           layer->columns * layer->factor_bytes % AOTC_CUDA_CHUNK == 0;
}

aotc_cuda_method aotc_cuda_choose_method(const aotc_graph *graph, const aotc_node *node,
                                         const aotc_target *target)
{
    aotc_cuda_method method = {0};
    if (target->prefers_library ||
        !aotc_cuda_describe_layer(graph, node, target->precision, &method.layer))
        return method;
    aotc_cuda_tiling tilings[AOTC_CUDA_MAX_TILINGS];
    aotc_cuda_list_tilings(&method.layer, tilings);
    bool needs_kernel = !only_adds(&node->body) || aotc_node_is_open(graph, node);
    if (!suits_library(graph, node, &method.layer) ||
        aotc_cuda_estimate_library(&method.layer, needs_kernel) > CLEAR_GAIN * tilings->nanoseconds)
        method.tiling = tilings[0];
    return method;
}

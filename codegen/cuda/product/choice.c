#include "codegen/cuda/product/choice.h"

#include <inttypes.h>
#include <stdio.h>

#include "codegen/cuda/product/estimate.h"
#include "ir/access.h"

/* Opening a library takes time and memory, and its kernels do not start early. */
#define CLEAR_GAIN 0.85
/* Candidates that are estimated to take this many times as long as the best are not timed. */
#define HOPELESS 2.0

enum {
    TRIED_ENGINES = 4,
    MAX_CANDIDATES = AOTC_CUDA_MAX_TILINGS + TRIED_ENGINES
};

typedef struct candidates {
    aotc_cuda_method items[MAX_CANDIDATES];
    size_t count;
} candidates;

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
    bool suits_cudnn = layer->factors != AOTC_PRECISION_FLOAT32 && !aotc_node_is_open(graph, node);
    return layer->units == 0 && (node->kind == AOTC_NODE_MATMUL || suits_cudnn) &&
           layer->channels * layer->factor_bytes % AOTC_CUDA_CHUNK == 0 &&
           layer->columns * layer->factor_bytes % AOTC_CUDA_CHUNK == 0;
}

static void enter_engines(candidates *list)
{
    for (uint32_t engine = 0; engine < TRIED_ENGINES; engine++)
        list->items[list->count++] = (aotc_cuda_method){.engine = engine};
}

/* The one that the estimates favour comes first. */
static void enter_all(candidates *list, const aotc_graph *graph, const aotc_node *node,
                      const aotc_target *target)
{
    aotc_cuda_layer layer;
    if (target->prefers_library ||
        !aotc_cuda_describe_layer(graph, node, target->precision, &layer)) {
        enter_engines(list);
        return;
    }
    aotc_cuda_tiling tilings[AOTC_CUDA_MAX_TILINGS];
    size_t count = aotc_cuda_list_tilings(&layer, tilings);
    bool needs_kernel = !only_adds(&node->body) || aotc_node_is_open(graph, node);
    double best = tilings->nanoseconds, library = HOPELESS * best;
    if (suits_library(graph, node, &layer))
        library = aotc_cuda_estimate_library(&layer, needs_kernel);
    bool library_leads = library < CLEAR_GAIN * best;
    if (library_leads)
        enter_engines(list);
    for (size_t i = 0; i < count && tilings[i].nanoseconds < HOPELESS * best; i++)
        list->items[list->count++] = (aotc_cuda_method){.layer = layer, .tiling = tilings[i]};
    if (!library_leads && library < HOPELESS * best)
        enter_engines(list);
}

static void append_tensor(aotc_diag *text, const char *before, aotc_tensor tensor)
{
    aotc_diag_append(text, "%s%s ", before, aotc_dtype_name(tensor.dtype));
    for (int axis = 0; axis < tensor.shape.rank; axis++)
        aotc_diag_append(text, "%s%" PRId64, axis ? "x" : "", tensor.shape.dims[axis]);
}

/* Products with one description share their measurements. */
static void describe_product(const aotc_graph *graph, const aotc_node *node,
                             const aotc_target *target, aotc_diag *text)
{
    if (node->kind == AOTC_NODE_FUSED) {
        describe_product(node->subgraphs[0], node->subgraphs[0]->nodes.items, target, text);
        aotc_diag_append(text, ", with gates");
        return;
    }
    bool is_conv = node->kind == AOTC_NODE_CONV;
    aotc_diag_set(text, "%s in %s", is_conv ? "conv" : "matmul",
                  aotc_precision_name(target->precision));
    append_tensor(text, " of ", aotc_tensor_of(graph, node->inputs[0]));
    append_tensor(text, " by ", aotc_tensor_of(graph, node->inputs[1]));
    append_tensor(text, " to ", aotc_tensor_of(graph, node->outputs[0]));
    if (is_conv && !node->conv.channels_last)
        aotc_diag_append(text, ", channels first");
    if (!is_conv)
        aotc_diag_append(text, ", %c%c", "NT"[node->matmul.transpose_a],
                         "NT"[node->matmul.transpose_b]);
    aotc_diag_append(text, ", %s of %" PRIu32 " inputs",
                     only_adds(&node->body) ? "sum" : "function", node->input_count - 2);
}

static void describe_method(const aotc_cuda_method *method, char *text, size_t size)
{
    const aotc_cuda_tile *tile = method->tiling.tile;
    if (tile)
        snprintf(text, size, "tiles %dx%dx%d, stages %d, warps %dx%dx%d, splits %d", tile->rows,
                 tile->columns, tile->slice, tile->stages, tile->down, tile->across, tile->deep,
                 method->tiling.splits);
    else
        snprintf(text, size, "library engine %" PRIu32, method->engine);
}

aotc_cuda_method aotc_cuda_choose_method(const aotc_cuda_chooser *chooser, const aotc_graph *graph,
                                         const aotc_node *node, uint32_t step)
{
    candidates list = {0};
    enter_all(&list, graph, node, chooser->target);
    if (!chooser->advisor.choose || list.count == 1)
        return list.items[0];
    char texts[MAX_CANDIDATES][80];
    const char *listed[MAX_CANDIDATES];
    for (size_t i = 0; i < list.count; i++) {
        describe_method(&list.items[i], texts[i], sizeof texts[i]);
        listed[i] = texts[i];
    }
    aotc_diag product;
    describe_product(graph, node, chooser->target, &product);
    aotc_product_question question = {.machine = chooser->machine,
                                      .product = product.message,
                                      .candidates = listed,
                                      .candidate_count = list.count,
                                      .step = step};
    return list.items[chooser->advisor.choose(chooser->advisor.context, &question)];
}

#include "codegen/cuda/product/step.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "codegen/cuda/epilogue.h"
#include "codegen/cuda/mapping.h"
#include "codegen/cuda/product/gates.h"
#include "ir/guards.h"

enum {
    CACHE_LINE = 128,
    /* With more blocks, each weight is used so often that its first load does not count. */
    MOST_PREFETCHING_BLOCKS = 1024
};

typedef struct product {
    const aotc_cuda_layer *layer;
    const aotc_cuda_tiling *tiling;
    size_t weights; /* which parameter they are */
} product;

/* Or the epilogue would wait for its bias to come from main memory, with nothing else to do. */
static void prefetch_constants(const aotc_cuda_kernel *kernel)
{
    for (size_t i = 1; i < kernel->input_count; i++) {
        if (kernel->inputs[i] == AOTC_NONE)
            continue;
        aotc_tensor input = aotc_tensor_of(kernel->site->graph, kernel->inputs[i]);
        if (input.data)
            fprintf(kernel->out,
                    "    if (blockIdx.x == 0 && threadIdx.x < %" PRId64 ")\n"
                    "        prefetch((const char *)p%zu + threadIdx.x * %d);\n",
                    aotc_ceil_div((int64_t)aotc_tensor_bytes(&input), CACHE_LINE), i, CACHE_LINE);
    }
}

static void print_layer(const aotc_cuda_kernel *kernel, const product *p, bool prefetches)
{
    const aotc_cuda_layer *l = p->layer;
    fprintf(kernel->out, "    const product::layer layer = {(int)%s, %" PRId64 ", %" PRId64 ", {",
            AOTC_CUDA_EXTENT(kernel, l->rows), l->columns, l->channels);
    for (const aotc_cuda_axis *x = l->axes; x < l->axes + AOTC_MAX_SPATIAL; x++)
        fprintf(kernel->out,
                "%s{(int)%s, (int)%s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "}",
                x > l->axes ? ", " : "", AOTC_CUDA_EXTENT(kernel, x->size),
                AOTC_CUDA_EXTENT(kernel, x->outputs), x->taps, x->stride, x->dilation, x->pad);
    fprintf(kernel->out, "}, %d, %s};\n", p->tiling->splits, prefetches ? "true" : "false");
}

static void print_product(aotc_cuda_kernel *kernel, const void *context)
{
    const product *p = context;
    const aotc_cuda_layer *layer = p->layer;
    const aotc_cuda_tiling *tiling = p->tiling;
    const aotc_cuda_tile *tile = tiling->tile;
    kernel->header = "product.cuh";
    kernel->blocks = aotc_extent_mul(aotc_extent_ceil_div(layer->rows, tile->rows),
                                     aotc_ceil_div(layer->columns, tile->columns) * tiling->splits);
    kernel->threads = tiling->threads;
    kernel->resident_blocks = tile->resident;
    kernel->shared_bytes = tiling->shared_bytes;
    kernel->scratch_bytes = aotc_fixed((int64_t)tiling->scratch_bytes);

    bool vectors = layer->columns % AOTC_CUDA_LANES == 0;
    bool whole_chunks = layer->channels * layer->factor_bytes % AOTC_CUDA_CHUNK == 0;
    bool prefetches = kernel->blocks.example <= MOST_PREFETCHING_BLOCKS;
    if (prefetches)
        prefetch_constants(kernel);
    if (layer->units > 0)
        aotc_cuda_print_gates(kernel);
    else
        aotc_cuda_print_epilogue(kernel, &AOTC_SHAPE_OF(layer->rows, layer->columns), vectors);
    print_layer(kernel, p, prefetches);
    fprintf(kernel->out,
            "    product::run<%s, product::tiling<%d, %d, %d, %d, %d, %d, %d>, %s, %s, %s>(\n"
            "        layer, p0, p%zu, %s, finish, store);\n",
            aotc_cuda_factor_type(layer->factors), tile->rows, tile->columns, tile->slice,
            tile->stages, tile->down, tile->across, tile->deep, whole_chunks ? "true" : "false",
            layer->is_vast ? "long long" : "int", vectors ? "float4" : "float", p->weights,
            tiling->splits > 1 ? "scratch, tickets" : "nullptr, nullptr");
}

static uint32_t add_label(aotc_image *image, const aotc_site *site, const aotc_cuda_tiling *tiling)
{
    aotc_diag text = {""};
    aotc_cuda_name_product(site->graph, site->node, &text);
    aotc_diag_append(&text, " tiles %dx%d", tiling->tile->rows, tiling->tile->columns);
    if (site->node->kind == AOTC_NODE_FUSED)
        aotc_diag_append(&text, " with gates");
    if (tiling->splits > 1)
        aotc_diag_append(&text, " in %d parts", tiling->splits);
    return aotc_image_string(image, text.message);
}

aotc_status aotc_cuda_make_product(aotc_cuda_module *module, aotc_step_draft *draft,
                                   aotc_cuda_kernel kernel, const aotc_cuda_layer *layer,
                                   const aotc_cuda_tiling *tiling, aotc_diag *diag)
{
    const aotc_site *site = kernel.site;
    /* A gated product's weights are none of its node's inputs. */
    size_t weights = layer->units > 0 ? kernel.input_count : 1;
    aotc_value_id *inputs =
        aotc_arena_zeroed(site->scratch, kernel.input_count + 1, sizeof *inputs);
    if (!inputs || (layer->units > 0 &&
                    !aotc_list_push(site->scratch, &draft->inputs, (aotc_plan_operand){0})))
        return aotc_out_of_memory(diag);
    kernel.inputs = memcpy(inputs, kernel.inputs, kernel.input_count * sizeof *inputs);
    site->graph->current_layers = site->node->layers;
    site->graph->current_layer_count = site->node->layer_count;
    aotc_require_at_most(site->graph, layer->rows, AOTC_CUDA_MAX_COUNT,
                         "on a GPU, a product may have at most 2^30 rows");
    for (const aotc_cuda_axis *axis = layer->axes; axis < layer->axes + AOTC_MAX_SPATIAL; axis++)
        aotc_require_at_most(site->graph, axis->size, AOTC_CUDA_MAX_COUNT,
                             "on a GPU, a side of an image may be at most 2^30 long");
    kernel.input_count = draft->inputs.count;
    inputs[weights] = AOTC_NONE;
    draft->inputs.items[weights] =
        aotc_cuda_add_filters(module->image, site->graph, site->node, layer);
    draft->weights_type = aotc_dtype_name(aotc_precision_dtype(layer->factors));
    draft->step.kind = AOTC_STEP_KERNEL;
    draft->step.label = add_label(module->image, site, tiling);
    return aotc_cuda_add_launch(module, &draft->step, kernel, print_product,
                                &(product){.layer = layer, .tiling = tiling, .weights = weights},
                                diag);
}

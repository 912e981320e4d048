#include "codegen/cuda/depthwise.h"

#include <inttypes.h>

#include "base/checked.h"
#include "codegen/cuda/epilogue.h"
#include "codegen/cuda/printer.h"
#include "codegen/cuda/product/layer.h"

enum {
    DEEP,
    DOWN,
    ACROSS,
    AXES
};

enum {
    MAX_GROUP_CHANNELS = 4,
    /* The weights of this many taps, in four lanes, leave registers for a tile. */
    MAX_HELD_TAPS = 9,
    /* Few threads have registers to spare, and would wait for memory in each round. */
    MAX_HELD_TAPS_OF_FEW = 25,
    /* That a thread loads at once. */
    MAX_PIXELS = 25,
    /* Any padding, stride or dilation under this keeps a kernel's own arithmetic in range. */
    MAX_REACH = 1 << 20,
    THREADS = 128,
    /* A tile grows only while this many threads remain: two blocks for each of an H100's
     * multiprocessors. */
    ENOUGH_THREADS = 1 << 15
};

/* The tiles to choose from, smallest first. */
static const struct {
    int down, across;
} tiles[] = {{1, 1}, {2, 1}, {2, 2}, {4, 2}};

typedef struct axis {
    aotc_extent size, outputs;
    int64_t taps, stride, dilation, pad;
    int tile, held;
} axis;

/* Axes that the convolution lacks come first, with one tap. */
typedef struct layer {
    aotc_extent samples;
    int64_t groups, group_channels, filters;
    int lanes;
    axis axes[AXES];
} layer;

bool aotc_cuda_is_depthwise(const aotc_site *site)
{
    const aotc_node *node = site->node;
    if (node->kind != AOTC_NODE_CONV || node->conv.groups == 1)
        return false;
    aotc_tensor filters = aotc_tensor_of(site->graph, node->inputs[1]);
    aotc_window window = aotc_conv_window(&node->conv, &filters.shape);
    for (int i = 0; i < window.rank; i++) {
        if (aotc_window_reach(&window, i) > MAX_REACH || window.stride[i] > MAX_REACH ||
            window.pad_before[i] > MAX_REACH)
            return false;
    }
    return filters.data && filters.shape.dims[1] <= MAX_GROUP_CHANNELS &&
           aotc_shape_size(&filters.shape) <= INT32_MAX / 2;
}

static aotc_extent count_tiles(const layer *l)
{
    aotc_extent count = aotc_extent_mul(l->samples, l->filters / l->lanes);
    for (const axis *a = l->axes; a < l->axes + AXES; a++)
        count = aotc_extent_mul(count, aotc_extent_ceil_div(a->outputs, a->tile));
    return count;
}

/* The most that divide the axis's own. */
static int taps_to_hold(const axis *a, int room)
{
    while (a->taps % room != 0)
        room--;
    return room;
}

/* Outputs that are far apart share no pixels, and gain nothing from one thread. */
static int fit_tile(const axis *a, int wanted)
{
    if (a->dilation > 1 || a->stride > a->held)
        return 1;
    int64_t outputs = aotc_max_i64(a->outputs.example, 1);
    return (int)aotc_ceil_div(outputs, aotc_ceil_div(outputs, wanted));
}

static int64_t count_pixels(const axis *a)
{
    return (a->tile - 1) * a->stride + a->held;
}

static void choose_tile(layer *l)
{
    axis *down = &l->axes[DOWN], *across = &l->axes[ACROSS];
    /* Lanes that are loaded one by one need more registers for their addresses. */
    bool loads_vectors = l->group_channels == 1 && l->filters == l->groups;
    bool are_few = count_tiles(l).example <= ENOUGH_THREADS;
    int room = loads_vectors && are_few ? MAX_HELD_TAPS_OF_FEW : MAX_HELD_TAPS;
    int most_pixels = loads_vectors ? MAX_PIXELS : MAX_PIXELS / 2;
    across->held = taps_to_hold(across, room);
    down->held = taps_to_hold(down, room / across->held);
    for (size_t i = AOTC_COUNT(tiles); i-- > 0;) {
        /* Rows share pixels only if their taps are held together. */
        down->tile = down->held > 1 ? fit_tile(down, tiles[i].down) : 1;
        across->tile = fit_tile(across, tiles[i].across * (down->held > 1 ? 1 : tiles[i].down));
        if (count_pixels(down) * count_pixels(across) <= most_pixels &&
            count_tiles(l).example >= ENOUGH_THREADS)
            return;
    }
}

static layer describe(const aotc_site *site)
{
    const aotc_conv *conv = &site->node->conv;
    const aotc_shape *image = aotc_shape_of(site->graph, site->node->inputs[0]);
    const aotc_shape *filters = aotc_shape_of(site->graph, site->node->inputs[1]);
    const aotc_shape *result = aotc_shape_of(site->graph, site->node->outputs[0]);
    layer l = {.samples = aotc_axis(result, 0),
               .groups = conv->groups,
               .group_channels = filters->dims[1],
               .filters = filters->dims[0],
               .lanes = filters->dims[0] % AOTC_CUDA_LANES == 0 ? AOTC_CUDA_LANES : 1};
    for (int a = 0, own = image->rank - 2 - AXES; a < AXES; a++, own++) {
        l.axes[a] = (axis){aotc_fixed(1), aotc_fixed(1), .taps = 1, .stride = 1,
                           .dilation = 1, .tile = 1,     .held = 1};
        if (own < 0)
            continue;
        l.axes[a].size = aotc_axis(image, 1 + own);
        l.axes[a].outputs = aotc_axis(result, 1 + own);
        l.axes[a].taps = filters->dims[2 + own];
        l.axes[a].stride = conv->stride[own];
        l.axes[a].dilation = l.axes[a].taps > 1 ? conv->dilation[own] : 1;
        l.axes[a].pad = conv->pad_before[own];
    }
    choose_tile(&l);
    return l;
}

/* A tile's corner may lie in the padding, and its far side beyond that. */
static const char *index_type(const layer *l)
{
    aotc_extent room =
        aotc_extent_mul(l->samples, aotc_max_i64(l->groups * l->group_channels, l->filters));
    for (const axis *a = l->axes; a < l->axes + AXES; a++) {
        aotc_extent last = aotc_extent_mul(aotc_extent_add(a->outputs, a->tile - 2), a->stride);
        aotc_extent end = aotc_extent_add(last, (a->taps - 1) * a->dilation + 1);
        room = aotc_extent_mul(room, aotc_extent_max(aotc_extent_add(a->size, a->pad), end));
    }
    return aotc_cuda_counter_type(room);
}

static void print_kernel(aotc_cuda_kernel *kernel, const void *context)
{
    const layer *l = context;
    const aotc_graph *graph = kernel->site->graph;
    const aotc_node *node = kernel->site->node;
    const aotc_shape *result = aotc_shape_of(graph, node->outputs[0]);
    aotc_extent pixels = aotc_span_of(result, 0, result->rank - 1), tile_count = count_tiles(l);
    aotc_cuda_print_column_epilogue(kernel, &AOTC_SHAPE_OF(pixels, l->filters), l->lanes > 1);
    fprintf(kernel->out,
            "    using namespace depthwise;\n"
            "    convolve<%s, %d, grouping<%" PRId64 ", %" PRId64 ", %" PRId64 ", %d>>(\n"
            "        p0, (const %s *)p1, %s,\n",
            index_type(l), THREADS, l->groups, l->group_channels, l->filters / l->groups, l->lanes,
            aotc_cuda_storage_type(aotc_tensor_of(graph, node->inputs[0]).dtype),
            AOTC_CUDA_EXTENT(kernel, tile_count));
    for (const axis *a = l->axes; a < l->axes + AXES; a++) {
        fprintf(kernel->out,
                "        axis<%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %d, %d>{%s, ",
                a->taps, a->stride, a->dilation, a->pad, a->tile, a->held,
                AOTC_CUDA_EXTENT(kernel, a->size));
        fprintf(kernel->out, "%s},\n", AOTC_CUDA_EXTENT(kernel, a->outputs));
    }
    fputs("        finish, store);\n", kernel->out);
    kernel->header = "depthwise.cuh";
    kernel->threads = THREADS;
    kernel->resident_blocks = AOTC_CUDA_ANY_REGISTERS;
    kernel->blocks = aotc_extent_ceil_div(tile_count, THREADS);
}

/* All are as wide as a pointer, since recipes are compared as bytes. */
typedef struct weights_recipe {
    const float *weights;
    int64_t filters, filter_size, dtype;
} weights_recipe;

/* Puts the filters last. */
static aotc_status pack_weights(const void *recipe, void *to, aotc_diag *diag)
{
    (void)diag;
    const weights_recipe *r = recipe;
    for (int64_t filter = 0; filter < r->filters; filter++) {
        for (int64_t i = 0; i < r->filter_size; i++)
            aotc_element_set_double((aotc_dtype)r->dtype, to, i * r->filters + filter,
                                    r->weights[filter * r->filter_size + i]);
    }
    return AOTC_OK;
}

static aotc_plan_operand add_weights(aotc_image *image, const aotc_tensor *filters,
                                     aotc_dtype dtype)
{
    weights_recipe recipe = {filters->data, filters->shape.dims[0],
                             aotc_shape_span(&filters->shape, 1, filters->shape.rank), dtype};
    uint64_t bytes = (uint64_t)aotc_shape_size(&filters->shape) * aotc_dtype_size(dtype);
    return aotc_weights_operand(
        aotc_image_weights(image, pack_weights, &recipe, sizeof recipe, bytes), bytes);
}

aotc_status aotc_cuda_make_depthwise(aotc_cuda_module *module, aotc_step_draft *draft,
                                     aotc_cuda_kernel kernel, aotc_diag *diag)
{
    const aotc_site *site = kernel.site;
    aotc_tensor filters = aotc_tensor_of(site->graph, site->node->inputs[1]);
    aotc_dtype dtype = aotc_tensor_of(site->graph, site->node->inputs[0]).dtype;
    draft->inputs.items[1] = add_weights(module->image, &filters, dtype);
    draft->weights_type = aotc_dtype_name(dtype);

    aotc_diag label = {""};
    aotc_cuda_name_product(site->graph, site->node, &label);
    aotc_diag_append(&label, " depthwise");
    draft->step.kind = AOTC_STEP_KERNEL;
    draft->step.label = aotc_image_string(module->image, label.message);
    layer l = describe(site);
    return aotc_cuda_add_launch(module, &draft->step, kernel, print_kernel, &l, diag);
}

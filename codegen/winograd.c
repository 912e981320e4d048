/* Winograd's convolution, which needs a fraction of the multiplications. A task transforms a block
 * of patches, multiplies each of their items by its own matrix of weights, transforms back and
 * applies the epilogue, all within its thread's scratch. */
#include <stddef.h>
#include <string.h>

#include "base/checked.h"
#include "codegen/method.h"
#include "codegen/tile.h"
#include "codegen/toom_cook.h"

enum {
    TRANSFORM_SIZES = 3, /* 4, 6 and 8 */
    MAX_ITEMS = AOTC_MAX_TRANSFORM * AOTC_MAX_TRANSFORM,
    /* Fewer channels than this are cheap anyway, and keep their exact sums. */
    MIN_CHANNELS = 16,
    MAX_BLOCK_COLUMNS = 64,
    BUNDLE = 4, /* divides every panel's width */
    /* Scratch starts with the number of the block that it holds, and a pointer for each item. */
    HEADER_FLOATS = AOTC_LINE_FLOATS + 2 * MAX_ITEMS
};

/* What follows from a blocking. The height comes first in each pair. */
typedef struct layout {
    int outputs[2], size[2], items;
    int64_t across[2], patches;
    int64_t panel_columns, block_columns, column_blocks;
    int64_t input_pitch;              /* between the patches of one item */
    int64_t input_item, product_item; /* between items */
    int64_t products_at, results_at;  /* in the scratch */
} layout;

static layout lay_out_patches(const aotc_geometry *g, const aotc_blocking *b)
{
    layout l = {.items = 1, .patches = g->batch};
    for (int i = 0; i < 2; i++) {
        l.outputs[i] = (int)b->patch[i];
        l.size[i] = (int)(b->patch[i] + g->taps[AOTC_HEIGHT + i] - 1);
        l.across[i] = aotc_ceil_div(g->out[AOTC_HEIGHT + i], b->patch[i]);
        l.items *= l.size[i];
        l.patches *= l.across[i];
    }
    return l;
}

static layout lay_out(const aotc_geometry *g, const aotc_blocking *b)
{
    layout l = lay_out_patches(g, b);
    l.panel_columns = b->tile_vectors * b->lanes;
    l.block_columns = b->block_panels * l.panel_columns;
    l.column_blocks = aotc_ceil_div(g->filters, l.block_columns);
    int64_t most_patches = aotc_ceil_div(b->tiles, b->blocks) * aotc_ceil_div(l.patches, b->tiles);
    l.input_pitch = aotc_round_up(g->channels, b->lanes);
    l.input_item = aotc_staggered(most_patches * l.input_pitch);
    l.product_item = aotc_staggered(most_patches * l.block_columns);
    l.products_at = HEADER_FLOATS + l.items * l.input_item;
    l.results_at = l.products_at + l.items * l.product_item;
    return l;
}

static void estimate(const aotc_geometry *g, const aotc_target *target, double step_cycles,
                     aotc_blocking *b)
{
    layout l = lay_out(g, b);
    b->tasks = b->blocks * l.column_blocks;
    b->scratch_floats = l.results_at + MAX_ITEMS * l.block_columns;
    b->weight_floats = l.items * l.column_blocks * l.block_columns * g->channels + g->channels;
    double panels = (double)(l.column_blocks * b->block_panels);
    double products =
        l.items * (step_cycles * (double)g->channels + 12 * (double)b->tiles * panels);
    /* Transforms are bound by moving their items, more so once those leave the core's own cache. */
    double spill =
        fmax(1 - 0.75 * (double)target->l2_bytes / (double)b->scratch_floats / sizeof(float), 0);
    double item_vectors = (double)l.patches * l.items / (double)b->lanes;
    double transforms = item_vectors * (double)(g->channels + g->filters) *
                        (2.5 + 0.15 * (l.size[0] + l.size[1]) + 2 * spill);
    double rereads = item_vectors * (double)(g->channels * l.column_blocks) * spill;
    b->cycles = transforms + rereads +
                aotc_cycles_with_weights(products, (double)b->weight_floats * sizeof(float),
                                         b->blocks, target);
}

static void choose_blocks(const aotc_geometry *g, const aotc_target *target, aotc_blocking b,
                          aotc_blocking *best)
{
    aotc_tiling tiling = aotc_choose_tiling(lay_out_patches(g, &b).patches, g->filters, true,
                                            b.tile_vectors, target);
    b.tiles = tiling.tiles;
    b.tile_vectors = tiling.vectors;
    int64_t panels = aotc_ceil_div(g->filters, tiling.vectors * b.lanes);
    int64_t most_panels = b.block_panels ? b.block_panels : panels;
    for (b.block_panels += !b.block_panels; b.block_panels <= most_panels; b.block_panels++) {
        if (b.block_panels > 1 && b.block_panels * tiling.vectors * b.lanes > MAX_BLOCK_COLUMNS)
            break;
        for (int64_t tiles = 1; panels % b.block_panels == 0 && tiles <= 16; tiles++) {
            b.blocks = aotc_ceil_div(b.tiles, tiles);
            estimate(g, target, tiling.cycles, &b);
            if (b.cycles < best->cycles)
                *best = b;
        }
    }
}

/* The outputs along an axis for a transform of this size, or 0 if there is no such transform. */
static int64_t outputs_for(const aotc_geometry *g, int axis, int size)
{
    if (g->taps[axis] == 1)
        return size == AOTC_MAX_TRANSFORM;
    return size > g->taps[axis] && g->stride[axis] == 1 && g->dilation[axis] == 1
               ? size - g->taps[axis] + 1
               : 0;
}

static bool plan_winograd(const aotc_geometry *g, const aotc_target *target, int variant,
                          aotc_blocking *b)
{
    if (g->groups > 1 || g->channels < MIN_CHANNELS || g->filters < MIN_CHANNELS ||
        aotc_volume(g->taps) == 1 || g->in[AOTC_DEPTH] > 1 || aotc_is_padded(g, AOTC_DEPTH))
        return false;
    b->patch[0] = outputs_for(g, AOTC_HEIGHT, 4 + 2 * (variant / TRANSFORM_SIZES));
    b->patch[1] = outputs_for(g, AOTC_WIDTH, 4 + 2 * (variant % TRANSFORM_SIZES));
    if (b->patch[0] == 0 || b->patch[1] == 0)
        return false;
    b->cycles = INFINITY;
    choose_blocks(g, target, *b, b);
    return true;
}

typedef struct filter_transform {
    int size, taps;
    double factors[AOTC_MAX_TRANSFORM][AOTC_MAX_TRANSFORM];
} filter_transform;

static filter_transform tabulate(int size, int taps)
{
    filter_transform t = {size, taps};
    for (int item = 0; item < size; item++) {
        for (int tap = 0; tap < taps; tap++)
            t.factors[item][tap] = aotc_filter_transform(size, taps, item, tap);
    }
    return t;
}

/* One channel of several filters, which the compiler can work on side by side. */
typedef double filter_bundle[BUNDLE];

/* Transforms `count` lines of taps. Within a line neighbours are `step` apart, and lines `pitch`.
 */
static void transform_lines(const filter_transform *t, filter_bundle *cells, int count, int step,
                            int pitch)
{
    for (filter_bundle *line = cells; line < cells + (ptrdiff_t)count * pitch; line += pitch) {
        filter_bundle sums[AOTC_MAX_TRANSFORM] = {{0}};
        for (int item = 0; item < t->size; item++) {
            for (ptrdiff_t tap = 0; tap < t->taps; tap++) {
                for (int i = 0; i < BUNDLE; i++)
                    sums[item][i] += t->factors[item][tap] * line[tap * step][i];
            }
        }
        for (ptrdiff_t item = 0; item < t->size; item++)
            memcpy(line[item * step], sums[item], sizeof *sums);
    }
}

static void pack_bundle(const aotc_geometry *g, const filter_transform t[2], int64_t first_filter,
                        int64_t channel, float *to, int64_t item_stride)
{
    filter_bundle cells[MAX_ITEMS];
    int width = t[1].size;
    for (int y = 0; y < t[0].taps; y++) {
        for (int x = 0; x < t[1].taps; x++) {
            for (int i = 0; i < BUNDLE; i++) {
                bool exists = first_filter + i < g->filters;
                cells[y * width + x][i] =
                    exists ? aotc_weight(g, first_filter + i, channel, y * t[1].taps + x) : 0;
            }
        }
    }
    transform_lines(&t[0], cells, t[1].taps, width, 1);
    transform_lines(&t[1], cells, t[0].size, 1, width);
    for (int item = 0; item < t[0].size * width; item++) {
        /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): the transforms fill every cell. */
        for (int i = 0; i < BUNDLE; i++)
            to[item * item_stride + i] = aotc_flush_denormal((float)cells[item][i]);
        /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
    }
}

/* In the order of use: column block, item, panel, channel, column. */
static void pack_winograd(const aotc_geometry *g, const aotc_blocking *b, float *to)
{
    layout l = lay_out(g, b);
    filter_transform t[] = {tabulate(l.size[0], (int)g->taps[AOTC_HEIGHT]),
                            tabulate(l.size[1], (int)g->taps[AOTC_WIDTH])};
    int64_t item_stride = l.block_columns * g->channels;
    for (int64_t first = 0; first < g->filters; first += l.panel_columns) {
        float *panel = to + first / l.block_columns * l.items * item_stride +
                       first % l.block_columns * g->channels;
        for (int64_t channel = 0; channel < g->channels; channel++) {
            for (int64_t i = 0; i < l.panel_columns; i += BUNDLE)
                pack_bundle(g, t, first + i, channel, panel + channel * l.panel_columns + i,
                            item_stride);
        }
    }
}

typedef struct winograd {
    const aotc_emitter *e;
    aotc_epilogue *epilogue;
    const aotc_geometry *g;
    const aotc_blocking *b;
    layout l;
    LLVMValueRef image, weights;
    /* The task. */
    LLVMValueRef first_tile, end_tile, first_patch, end_patch, column_block;
    /* One item of one panel. */
    LLVMValueRef inputs, panel, products;
} winograd;

static LLVMValueRef scratch_at(const winograd *w, int64_t start, LLVMValueRef index, int64_t stride)
{
    return aotc_emit_advance(w->e, w->e->scratch,
                             aotc_emit_plus(w->e, aotc_emit_times(w->e, index, stride), start));
}

/* Returns the image that a patch of the task is in, and gives its first output. */
static LLVMValueRef locate_patch(const winograd *w, LLVMValueRef in_task, LLVMValueRef corner[2])
{
    LLVMValueRef rest = aotc_emit_stride(w->e, w->first_patch, in_task, 1);
    for (int i = 2; i-- > 0;)
        corner[i] =
            aotc_emit_times(w->e, aotc_emit_digit(w->e, &rest, w->l.across[i]), w->l.outputs[i]);
    return rest;
}

static aotc_for begin_patches(const winograd *w)
{
    return aotc_begin_for(w->e, aotc_emit_index(w->e, 0),
                          aotc_emit_stride(w->e, w->end_patch, w->first_patch, -1), 1);
}

static LLVMValueRef pointer_slot(const winograd *w, int item)
{
    return aotc_emit_advance(w->e, w->e->scratch,
                             aotc_emit_index(w->e, AOTC_LINE_FLOATS + 2 * item));
}

/* Pixels outside the image point to the zeros behind the weights. */
static void point_at_pixels(const winograd *w, LLVMValueRef patch)
{
    const aotc_emitter *e = w->e;
    const aotc_geometry *g = w->g;
    LLVMValueRef corner[2];
    LLVMValueRef pixel = locate_patch(w, patch, corner);
    for (int i = 0; i < 2; i++) {
        corner[i] = aotc_emit_plus(e, aotc_emit_times(e, corner[i], g->stride[AOTC_HEIGHT + i]),
                                   -g->pad[AOTC_HEIGHT + i]);
        pixel = aotc_emit_stride(e, corner[i], pixel, g->in[AOTC_HEIGHT + i]);
    }
    LLVMValueRef first = aotc_emit_advance(e, w->image, aotc_emit_times(e, pixel, g->channels));
    LLVMValueRef zeros =
        aotc_emit_advance(e, w->weights, aotc_emit_index(e, w->b->weight_floats - g->channels));
    for (int item = 0; item < w->l.items; item++) {
        int y = item / w->l.size[1], x = item % w->l.size[1];
        LLVMValueRef inside =
            aotc_emit_within(e, aotc_emit_plus(e, corner[0], y), g->in[AOTC_HEIGHT]);
        inside = LLVMBuildAnd(
            e->ir, inside, aotc_emit_within(e, aotc_emit_plus(e, corner[1], x), g->in[AOTC_WIDTH]),
            "");
        LLVMValueRef address = aotc_emit_advance(
            e, first, aotc_emit_index(e, (y * g->in[AOTC_WIDTH] + x) * g->channels));
        aotc_emit_store(e, LLVMBuildSelect(e->ir, inside, address, zeros, ""),
                        pointer_slot(w, item));
    }
}

static void transform_inputs(const winograd *w)
{
    const aotc_emitter *e = w->e;
    const layout *l = &w->l;
    int lanes = (int)w->b->lanes, width = l->size[1];
    aotc_for patches = begin_patches(w);
    point_at_pixels(w, patches.counter);
    aotc_for channels =
        aotc_begin_for(e, aotc_emit_index(e, 0), aotc_emit_index(e, w->g->channels), lanes);
    /* A last vector that would be short overlaps the one before instead. */
    LLVMValueRef channel = w->g->channels % lanes
                               ? aotc_emit_at_most(e, channels.counter, w->g->channels - lanes)
                               : channels.counter;
    LLVMValueRef items[MAX_ITEMS];
    for (int x = 0; x < width; x++) {
        for (int item = x; item < l->items; item += width) {
            LLVMValueRef pixel = aotc_emit_load(e, e->pointer, pointer_slot(w, item));
            items[item] = aotc_emit_load_floats(e, aotc_emit_advance(e, pixel, channel), 0, lanes);
        }
        aotc_emit_input_transform(e, items + x, width, l->size[0]);
    }
    LLVMValueRef to = aotc_emit_advance(
        e, scratch_at(w, HEADER_FLOATS, patches.counter, l->input_pitch), channel);
    for (int first = 0; first < l->items; first += width) {
        aotc_emit_input_transform(e, items + first, 1, width);
        for (int item = first; item < first + width; item++)
            aotc_emit_store_floats(e, items[item], to, item * l->input_item);
    }
    aotc_end_for(e, channels);
    aotc_end_for(e, patches);
}

static void multiply_tile(void *context, LLVMValueRef number, LLVMValueRef first_patch, int rows)
{
    const winograd *w = context;
    const aotc_emitter *e = w->e;
    const layout *l = &w->l;
    LLVMValueRef patch = aotc_emit_stride(e, first_patch, w->first_patch, -1);
    LLVMValueRef sources[AOTC_MAX_TILE_ROWS] = {
        aotc_emit_advance(e, w->inputs, aotc_emit_times(e, patch, l->input_pitch))};
    for (int r = 1; r < rows; r++)
        sources[r] = aotc_emit_advance(e, sources[0], aotc_emit_index(e, r * l->input_pitch));
    aotc_tile tile;
    aotc_tile_start(&tile, e, rows, (int)w->b->tile_vectors);
    LLVMValueRef next_panel =
        aotc_emit_advance(e, w->panel, aotc_emit_index(e, w->g->channels * l->panel_columns));
    aotc_tile_fetch(&tile, next_panel, w->g->channels, l->panel_columns,
                    aotc_emit_stride(e, number, w->first_tile, -1), w->b->tiles / w->b->blocks);
    aotc_tile_accumulate(&tile, sources, w->panel, w->g->channels);
    aotc_tile_store(&tile,
                    aotc_emit_advance(e, w->products, aotc_emit_times(e, patch, l->block_columns)),
                    l->block_columns);
}

static void multiply(winograd *w)
{
    const aotc_emitter *e = w->e;
    const layout *l = &w->l;
    aotc_for items = aotc_begin_count(e, l->items);
    aotc_for panels = aotc_begin_count(e, w->b->block_panels);
    LLVMValueRef panel = aotc_emit_stride(e, items.counter, w->column_block, l->items);
    panel = aotc_emit_stride(e, panels.counter, panel, w->b->block_panels);
    w->panel = aotc_emit_advance(e, w->weights,
                                 aotc_emit_times(e, panel, l->panel_columns * w->g->channels));
    w->inputs = scratch_at(w, HEADER_FLOATS, items.counter, l->input_item);
    w->products = scratch_at(w, l->products_at, items.counter, l->product_item);
    w->products =
        aotc_emit_advance(e, w->products, aotc_emit_times(e, panels.counter, l->panel_columns));
    aotc_for_tiles(e, w->first_tile, w->end_tile, l->patches, w->b->tiles, multiply_tile, w);
    aotc_end_for(e, panels);
    aotc_end_for(e, items);
}

/* Leaves the patch's outputs in the scratch, pixel by pixel. */
static void transform_products(const winograd *w, LLVMValueRef patch)
{
    const aotc_emitter *e = w->e;
    const layout *l = &w->l;
    int lanes = (int)w->b->lanes, width = l->size[1];
    aotc_for columns =
        aotc_begin_for(e, aotc_emit_index(e, 0), aotc_emit_index(e, l->block_columns), lanes);
    LLVMValueRef from = aotc_emit_advance(e, scratch_at(w, l->products_at, patch, l->block_columns),
                                          columns.counter);
    LLVMValueRef items[MAX_ITEMS];
    for (int x = 0; x < width; x++) {
        for (int item = x; item < l->items; item += width)
            items[item] = aotc_emit_load_floats(e, from, item * l->product_item, lanes);
        aotc_emit_output_transform(e, items + x, width, l->size[0], l->outputs[0]);
    }
    LLVMValueRef to = scratch_at(w, l->results_at, columns.counter, 1);
    for (int64_t y = 0; y < l->outputs[0]; y++) {
        aotc_emit_output_transform(e, items + y * width, 1, width, l->outputs[1]);
        for (int x = 0; x < l->outputs[1]; x++)
            aotc_emit_store_floats(e, items[y * width + x], to,
                                   (y * l->outputs[1] + x) * l->block_columns);
    }
    aotc_end_for(e, columns);
}

static void finish_patch(const winograd *w, LLVMValueRef patch, int64_t columns)
{
    const aotc_emitter *e = w->e;
    const layout *l = &w->l;
    LLVMValueRef corner[2], in_patch = aotc_emit_index(e, 0);
    LLVMValueRef row = locate_patch(w, patch, corner);
    aotc_for loops[2];
    for (int i = 0; i < 2; i++) {
        int64_t extent = w->g->out[AOTC_HEIGHT + i];
        LLVMValueRef left = aotc_emit_stride(e, aotc_emit_index(e, extent), corner[i], -1);
        loops[i] =
            aotc_begin_for(e, aotc_emit_index(e, 0), aotc_emit_at_most(e, left, l->outputs[i]), 1);
        row = aotc_emit_stride(e, aotc_emit_stride(e, corner[i], loops[i].counter, 1), row, extent);
        in_patch = aotc_emit_stride(e, loops[i].counter, in_patch, l->outputs[i]);
    }
    LLVMValueRef column = aotc_emit_times(e, w->column_block, l->block_columns);
    aotc_prefetch_row(w->epilogue, aotc_emit_plus(e, row, l->outputs[1]), column, columns);
    aotc_finish_row(w->epilogue, row, column,
                    scratch_at(w, l->results_at, in_patch, l->block_columns), columns);
    aotc_end_for(e, loops[1]);
    aotc_end_for(e, loops[0]);
}

static void finish_patches(const winograd *w)
{
    const aotc_emitter *e = w->e;
    int64_t columns = w->l.block_columns, last_columns = w->g->filters % columns;
    aotc_for patches = begin_patches(w);
    transform_products(w, patches.counter);
    aotc_if is_full =
        aotc_begin_if(e, aotc_emit_within(e, w->column_block, w->g->filters / columns));
    finish_patch(w, patches.counter, columns);
    aotc_begin_else(e, &is_full);
    if (last_columns > 0)
        finish_patch(w, patches.counter, last_columns);
    aotc_end_if(e, is_full);
    aotc_end_for(e, patches);
}

static void emit_winograd(aotc_epilogue *epilogue, const aotc_geometry *g, const aotc_blocking *b)
{
    const aotc_emitter *e = epilogue->evaluator.e;
    winograd w = {e, epilogue, g, b, lay_out(g, b), aotc_emit_operand(e, 0)};
    w.weights = aotc_emit_operand(e, 1);
    aotc_for tasks = aotc_begin_for(e, e->first_task, e->end_task, 1);
    LLVMValueRef block = tasks.counter;
    w.column_block = aotc_emit_digit(e, &block, w.l.column_blocks);
    LLVMValueRef next_block = aotc_emit_plus(e, block, 1);
    w.first_tile = aotc_emit_part_start(e, block, b->tiles, b->blocks);
    w.end_tile = aotc_emit_part_start(e, next_block, b->tiles, b->blocks);
    w.first_patch = aotc_emit_part_start(e, w.first_tile, w.l.patches, b->tiles);
    w.end_patch = aotc_emit_part_start(e, w.end_tile, w.l.patches, b->tiles);

    /* Tasks that differ only in their columns share the transformed inputs. */
    LLVMValueRef held = aotc_emit_load(e, e->i64, e->scratch);
    aotc_if is_new = aotc_begin_if(e, LLVMBuildICmp(e->ir, LLVMIntNE, held, next_block, ""));
    aotc_emit_store(e, next_block, e->scratch);
    transform_inputs(&w);
    aotc_end_if(e, is_new);
    multiply(&w);
    finish_patches(&w);
    aotc_end_for(e, tasks);
}

const aotc_method aotc_winograd_method = {
    "winograd",    false,         TRANSFORM_SIZES *TRANSFORM_SIZES,
    plan_winograd, pack_winograd, emit_winograd};

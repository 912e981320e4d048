/* Products whose steps take several factors in each word: bytes and int8 weights, which are summed
 * exactly in int32, or pairs of bfloat16, which are summed in float32. Unless the image holds those
 * words, a task first copies the windows of its block into the scratch.
 *
 * A dot product takes bytes of one signedness only. Others are shifted by 128 as they are copied,
 * and each column's sums start at what makes up for that. A panel begins with those starts. */
#include <string.h>

#include "codegen/cpu/product/method.h"
#include "codegen/cpu/product/remainders.h"
#include "codegen/cpu/product/windows.h"

enum {
    SIGN_BIT = 128,
    /* Slots, measured on Zen 3: to copy a row and each vector in it, to start a tile, and to
     * scale one of its vectors. */
    ROW_SLOTS = 8,
    VECTOR_SLOTS = 3,
    TILE_SLOTS = 16,
    SUM_SLOTS = 4
};

/* In words. */
typedef struct layout {
    int64_t steps, row_pitch;
    int64_t width, panels, panel_words;
    int64_t rows_at; /* in the scratch, after the block's number and room for a tile */
} layout;

static layout lay_out(const aotc_geometry *g, const aotc_blocking *b)
{
    layout l = {.steps = aotc_round_up(aotc_ceil_div(aotc_depth(g), b->format->depth),
                                       1 + b->format->joined),
                .width = b->tile_vectors * b->lanes,
                .rows_at = AOTC_LINE_FLOATS + aotc_largest_tile(b->lanes)};
    l.row_pitch = l.steps < AOTC_LINE_FLOATS ? l.steps : aotc_staggered(l.steps);
    l.panels = aotc_ceil_div(g->filters, l.width);
    l.panel_words = l.width + l.steps * l.width * b->format->weight_bytes / (int64_t)sizeof(float);
    return l;
}

static int64_t shift_of(const aotc_geometry *g, const aotc_tile_format *format)
{
    bool is_signed = g->source_type == AOTC_INT8;
    if (format->depth < (int)sizeof(float) || is_signed == format->takes_signed)
        return 0;
    return is_signed ? SIGN_BIT : -SIGN_BIT;
}

static bool reads_in_place(const aotc_geometry *g, const aotc_tile_format *format)
{
    return format->depth == (int)sizeof(float) && shift_of(g, format) == 0 &&
           aotc_run_depth(g) % ((int64_t)format->depth * (1 + format->joined)) == 0;
}

static aotc_panels panels_of(const aotc_geometry *g, const aotc_blocking *b)
{
    layout l = lay_out(g, b);
    int64_t runs = reads_in_place(g, b->format) ? aotc_depth(g) / aotc_run_depth(g) : 1;
    return (aotc_panels){.count = l.panels,
                         .width = l.width,
                         .pitch = l.panel_words,
                         .runs = runs,
                         .run_steps = l.steps / runs};
}

static int64_t copied_at_once(const aotc_blocking *b)
{
    return b->lanes * (b->format->rounds ? 1 : b->format->depth);
}

/* The room for a run of the source's padding. */
static int64_t padding_words(const aotc_geometry *g)
{
    return aotc_ceil_div(aotc_run_depth(g) * (int64_t)aotc_dtype_size(g->source_type),
                         (int64_t)sizeof(float));
}

static void schedule(const aotc_geometry *g, aotc_tiling tiling, int64_t rows,
                     const aotc_target *target, aotc_blocking *b)
{
    aotc_workload work = aotc_begin_workload(g, tiling, rows, b);
    layout l = lay_out(g, b);
    int64_t runs = aotc_depth(g) / aotc_run_depth(g);
    int64_t vectors = aotc_ceil_div(aotc_run_depth(g), copied_at_once(b));
    b->weight_floats = l.panels * l.panel_words + padding_words(g);
    work.depth = l.steps;
    work.chunks = 1;
    bool copies = !reads_in_place(g, b->format);
    int64_t per_tile = TILE_SLOTS +
                       (aotc_is_integer(g) ? SUM_SLOTS : 0) * b->tile_rows * b->tile_vectors +
                       (copies ? 0 : AOTC_RUN_SLOTS * runs);
    work.slots = (double)(per_tile * b->tiles * l.panels);
    if (b->has_remainders)
        work.slots += aotc_remainder_slots(g, l.width) *
                      (double)(b->tile_rows * b->tile_vectors * b->tiles * l.panels);
    work.preparing = copies ? (double)(rows * runs * (ROW_SLOTS + VECTOR_SLOTS * vectors)) : 0;
    work.source_bytes = copies ? (double)(rows * l.row_pitch) * sizeof(float)
                               : (double)(rows * g->pixel_stride) * aotc_pixels_per_row(g);
    work.weight_bytes = (double)b->weight_floats * sizeof(float);
    aotc_settle_cuts(&work, aotc_rows_of(g), target, b);
    b->scratch_floats = l.rows_at + (copies ? b->grid.most_tiles * b->tile_rows * l.row_pitch : 0);
}

static bool plan_words(const aotc_geometry *g, const aotc_target *target, int variant,
                       aotc_blocking *b)
{
    (void)variant;
    if (g->groups > 1 || g->channel_stride != 1)
        return false;
    b->format = aotc_is_integer(g) ? aotc_integer_format(target, g->short_words)
                                   : aotc_pairs_format(target);
    b->has_remainders = b->format->may_saturate && g->remainder_share > 0;
    aotc_tiling_request request = {.format = b->format,
                                   .rows =
                                       aotc_planned_rows(aotc_rows_of(g), AOTC_LEAST_PLANNED_ROWS),
                                   .columns = g->filters,
                                   .whole_panels = true,
                                   .vectors = b->tile_vectors};
    aotc_choose_width(g, request, schedule, target, b);
    return true;
}

static int64_t count_remainders(const aotc_geometry *g, const aotc_blocking *b)
{
    aotc_panels panels = panels_of(g, b);
    return b->has_remainders ? aotc_remainder_words(g, &panels) : 0;
}

static void pack_words(const aotc_geometry *g, const aotc_blocking *b, float *to)
{
    layout l = lay_out(g, b);
    int64_t in_word = b->format->depth, shift = shift_of(g, b->format);
    int64_t word_bytes = b->format->weight_bytes, bytes = word_bytes / in_word;
    for (int64_t filter = 0; filter < g->filters; filter++) {
        float *panel = to + filter / l.width * l.panel_words;
        int64_t column = filter % l.width, total = 0, element = 0;
        int8_t *word = (int8_t *)(panel + l.width) + column * word_bytes;
        for (int64_t tap = 0; tap < aotc_volume(g->taps); tap++) {
            for (int64_t channel = 0; channel < g->channels; channel++) {
                float weight = aotc_weight(g, filter, channel, tap);
                b->format->put_weight(weight, word + element * bytes);
                total += shift ? (int64_t)weight : 0;
                element = (element + 1) % in_word;
                word += element ? 0 : l.width * word_bytes;
            }
        }
        memcpy(panel + column, &(uint32_t){(uint32_t)(-shift * total)}, sizeof(uint32_t));
    }
    memset(to + l.panels * l.panel_words, (int)g->pad_value, (size_t)aotc_run_depth(g));
    aotc_panels panels = panels_of(g, b);
    if (b->has_remainders)
        aotc_pack_remainders(g, &panels, to + l.width, to + b->weight_floats);
}

typedef struct kernel {
    const aotc_emitter *e;
    aotc_epilogue *epilogue;
    const aotc_geometry *g;
    const aotc_blocking *b;
    layout l;
    LLVMValueRef image, weights;
    aotc_task task;
    LLVMValueRef row; /* that is being copied to */
    aotc_tile tile;
    LLVMValueRef panel, steps; /* the number of its panel, and the weights */
} kernel;

/* Of a word. */
static LLVMTypeRef element_type(const kernel *k)
{
    return LLVMIntTypeInContext(k->e->context,
                                8 * (unsigned)(sizeof(float) / (size_t)k->b->format->depth));
}

static LLVMValueRef load_elements(const kernel *k, LLVMValueRef from, int width)
{
    const aotc_emitter *e = k->e;
    if (k->b->format->rounds)
        return aotc_emit_bfloat16(e, aotc_emit_load_floats(e, from, 0, width));
    LLVMValueRef x = aotc_load_bytes(e, k->g, from, aotc_wide_type(element_type(k), width));
    return shift_of(k->g, k->b->format)
               ? LLVMBuildXor(e->ir, x, aotc_llvm_int(LLVMTypeOf(x), -SIGN_BIT), "")
               : x;
}

static void store_elements(const kernel *k, LLVMValueRef x, LLVMValueRef place)
{
    aotc_emit_store(k->e, x, LLVMBuildGEP2(k->e->ir, element_type(k), k->row, &place, 1, ""));
}

static void copy_elements(const kernel *k, LLVMValueRef from, LLVMValueRef start,
                          const int64_t range[2], int width)
{
    const aotc_emitter *e = k->e;
    if (range[0] == range[1])
        return;
    aotc_for loop =
        aotc_begin_for(e, aotc_emit_index(e, range[0]), aotc_emit_index(e, range[1]), width);
    LLVMValueRef x = load_elements(k, aotc_advance_source(e, k->g, from, loop.counter), width);
    store_elements(k, x, aotc_emit_stride(e, start, loop.counter, 1));
    aotc_end_for(e, loop);
}

static void copy_run(void *context, const LLVMValueRef *sources, LLVMValueRef run)
{
    const kernel *k = context;
    int64_t depth = aotc_run_depth(k->g), range[2] = {0};
    LLVMValueRef start = aotc_emit_times(k->e, run, depth);
    for (int width = (int)copied_at_once(k->b); width > 0; width /= 2) {
        range[0] = range[1];
        range[1] = depth / width * width;
        copy_elements(k, sources[0], start, range, width);
    }
}

static LLVMValueRef copied_row(const kernel *k, LLVMValueRef in_block)
{
    const aotc_emitter *e = k->e;
    return aotc_emit_advance(
        e, e->scratch,
        aotc_emit_plus(e, aotc_emit_times(e, in_block, k->l.row_pitch), k->l.rows_at));
}

static void visit_rows(kernel *k, LLVMValueRef first, int count,
                       void (*visit)(void *, const LLVMValueRef *, LLVMValueRef))
{
    const aotc_emitter *e = k->e;
    LLVMValueRef padding =
        aotc_emit_advance(e, k->weights, aotc_emit_index(e, k->l.panels * k->l.panel_words));
    aotc_visit_runs(&(aotc_windows){.e = e,
                                    .g = k->g,
                                    .image = k->image,
                                    .zeros = padding,
                                    .first_row = first,
                                    .rows = count,
                                    .visit = visit,
                                    .context = k});
}

/* Whatever the scratch holds beyond a row, or beyond the last one, is never stored or meets zeros.
 * Those would not drown a NaN, so an odd row of bfloat16 is filled up. */
static void copy_block(kernel *k)
{
    const aotc_emitter *e = k->e;
    LLVMValueRef first = aotc_emit_times(e, k->task.first_tile, k->b->tile_rows);
    LLVMValueRef end = aotc_emit_times(e, k->task.end_tile, k->b->tile_rows);
    aotc_for rows = aotc_begin_for(e, first, aotc_emit_at_most(e, end, aotc_rows_of(k->g)), 1);
    k->row = copied_row(k, aotc_emit_stride(e, rows.counter, first, -1));
    visit_rows(k, rows.counter, 1, copy_run);
    if (k->b->format->rounds && aotc_depth(k->g) % 2 != 0)
        store_elements(k, LLVMConstNull(element_type(k)), aotc_emit_index(e, aotc_depth(k->g)));
    aotc_end_for(e, rows);
}

static void finish(const kernel *k, const aotc_tile *tile, LLVMValueRef row, LLVMValueRef panel)
{
    const aotc_emitter *e = k->e;
    LLVMValueRef column = aotc_emit_times(e, panel, k->l.width);
    LLVMValueRef spill = aotc_emit_advance(e, e->scratch, aotc_emit_index(e, AOTC_LINE_FLOATS));
    int64_t full = k->g->filters / k->l.width, rest = k->g->filters % k->l.width;
    if (full == 0 || rest == 0) {
        aotc_finish_even_tile(k->epilogue, tile, row, column, rest ? rest : k->l.width, spill);
        return;
    }
    aotc_if is_full = aotc_begin_if(e, aotc_emit_within(e, panel, full));
    aotc_finish_even_tile(k->epilogue, tile, row, column, k->l.width, spill);
    aotc_begin_else(e, &is_full);
    aotc_finish_even_tile(k->epilogue, tile, row, column, rest, spill);
    aotc_end_if(e, is_full);
}

static void add_remainders(const kernel *k, const LLVMValueRef *sources, LLVMValueRef run)
{
    const aotc_emitter *e = k->e;
    if (!k->b->has_remainders)
        return;
    aotc_panels panels = panels_of(k->g, k->b);
    LLVMValueRef list = aotc_emit_advance(e, k->weights, aotc_emit_index(e, k->b->weight_floats));
    aotc_add_remainders(&k->tile, sources, &panels, list,
                        aotc_emit_stride(e, run, k->panel, panels.runs));
}

static void accumulate_run(void *context, const LLVMValueRef *sources, LLVMValueRef run)
{
    const kernel *k = context;
    int64_t steps = aotc_run_depth(k->g) / k->tile.format->depth;
    LLVMValueRef weights = k->steps;
    aotc_tile tile = aotc_tile_at_run(&k->tile, run, steps, &weights);
    aotc_tile_accumulate(&tile, sources, weights, steps);
    add_remainders(k, sources, run);
}

static void accumulate_copies(const kernel *k, LLVMValueRef in_block)
{
    const aotc_emitter *e = k->e;
    LLVMValueRef first = copied_row(k, aotc_emit_times(e, in_block, k->tile.rows));
    LLVMValueRef sources[AOTC_MAX_TILE_ROWS];
    for (int r = 0; r < k->tile.rows; r++)
        sources[r] = aotc_emit_advance(e, first, aotc_emit_index(e, r * k->l.row_pitch));
    aotc_tile_accumulate(&k->tile, sources, k->steps, k->l.steps);
    add_remainders(k, sources, aotc_emit_index(e, 0));
}

static void multiply_tile(kernel *k, LLVMValueRef number, LLVMValueRef panel_number)
{
    const aotc_emitter *e = k->e;
    const aotc_blocking *b = k->b;
    aotc_tile *tile = &k->tile;
    LLVMValueRef panel =
        aotc_emit_advance(e, k->weights, aotc_emit_times(e, panel_number, k->l.panel_words));
    LLVMValueRef in_block = aotc_emit_stride(e, number, k->task.first_tile, -1);
    LLVMValueRef first_row = aotc_emit_times(e, number, b->tile_rows);
    k->panel = panel_number;
    k->steps = aotc_emit_advance(e, panel, aotc_emit_index(e, k->l.width));
    aotc_tile_start(tile, e, (int)b->tile_rows, (int)b->tile_vectors);
    tile->format = b->format;
    if (shift_of(k->g, b->format))
        aotc_tile_load(tile, panel, 0);
    if (b->grid.most_tiles > 1 &&
        b->weight_floats * (int64_t)sizeof(float) > e->target->core.l1_bytes)
        aotc_tile_fetch(tile, aotc_emit_advance(e, panel, aotc_emit_index(e, k->l.panel_words)),
                        k->l.steps, aotc_tile_weight_step(tile), in_block, b->grid.most_tiles);
    if (reads_in_place(k->g, b->format))
        visit_rows(k, first_row, tile->rows, accumulate_run);
    else
        accumulate_copies(k, in_block);
    finish(k, tile, first_row, panel_number);
}

static void emit_words(aotc_epilogue *epilogue, const aotc_geometry *g, const aotc_blocking *b)
{
    const aotc_emitter *e = epilogue->evaluator.e;
    kernel k = {.e = e, .epilogue = epilogue, .g = g, .b = b, .l = lay_out(g, b)};
    k.image = aotc_emit_operand(e, 0);
    k.weights = aotc_emit_operand(e, 1);
    aotc_for tasks = aotc_begin_for(e, e->first_task, e->end_task, 1);
    k.task = aotc_emit_task(e, tasks.counter, &b->grid, b->cuts.block_panels);
    if (!reads_in_place(g, b->format)) {
        aotc_if is_new = aotc_begin_if_unprepared(e, &k.task);
        copy_block(&k);
        aotc_end_if(e, is_new);
    }
    aotc_for panels = aotc_begin_count(e, b->cuts.block_panels);
    aotc_for tiles = aotc_begin_for(e, k.task.first_tile, k.task.end_tile, 1);
    multiply_tile(&k, tiles.counter, aotc_emit_stride(e, k.task.first_panel, panels.counter, 1));
    aotc_end_for(e, tiles);
    aotc_end_for(e, panels);
    aotc_end_for(e, tasks);
}

const aotc_method aotc_integer_method = {.name = "integer",
                                         .sums_directly = true,
                                         .has_cuts = true,
                                         .takes = AOTC_TAKES_BYTES,
                                         .more_floats = count_remainders,
                                         .variants = 1,
                                         .plan = plan_words,
                                         .pack = pack_words,
                                         .emit = emit_words};
const aotc_method aotc_pairs_method = {.name = "pairs",
                                       .sums_directly = true,
                                       .has_cuts = true,
                                       .variants = 1,
                                       .suits = aotc_may_round,
                                       .plan = plan_words,
                                       .pack = pack_words,
                                       .emit = emit_words};

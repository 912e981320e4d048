/* A product summed as its definition says, straight from the image: no copy of it is made. The
 * zeros that stand for its padding are kept behind the weights. */
#include "base/checked.h"
#include "codegen/cpu/product/method.h"
#include "codegen/cpu/product/windows.h"

enum {
    MAX_SKINNY_FILTERS = 4,
    /* Where the rows are open and turn out to be this few, each is summed alone, in some parts. */
    FEW_ROWS = 2,
    PARTS_OF_A_ROW = 4,
    /* Slots, measured on Zen 4: to start and finish a tile, and to add up the lanes of one sum. */
    TILE_SLOTS = 12,
    JOINING_SLOTS = 8,
    WIDENING_SLOTS = 3, /* for a vector of weights, measured on Zen 3 */
    /* How far ahead a lone tile fetches narrow weights, which it would else wait for. */
    LEAD_FLOATS = 512
};

/* Estimates are no finer than this, and a tie goes to the smaller plan. */
#define NARROW_PREFERENCE 0.97
/* Where the typical rows are fewer than those planned for, they mostly wait for the weights. */
#define FEW_ROWS_PREFERENCE 0.75

static bool is_skinny(const aotc_blocking *b)
{
    return b->method == &aotc_skinny_method;
}

/* In one group. The last may be narrower. */
static int64_t panel_count(const aotc_geometry *g, const aotc_blocking *b)
{
    return aotc_ceil_div(g->filters, b->tile_vectors * b->lanes);
}

/* As it is packed. Skinny fills up its last vector with zeros, on both sides of the product. */
static int64_t packed_run(const aotc_geometry *g, const aotc_blocking *b)
{
    return aotc_round_up(aotc_run_depth(g), is_skinny(b) ? b->lanes : 1);
}

static int64_t packed_depth(const aotc_geometry *g, const aotc_blocking *b)
{
    return aotc_depth(g) / aotc_run_depth(g) * packed_run(g, b);
}

/* The room that so many columns take. */
static int64_t floats_for(int64_t columns, const aotc_geometry *g, const aotc_blocking *b)
{
    return columns * packed_depth(g, b) * b->format->weight_bytes / (int64_t)sizeof(float);
}

static int64_t group_floats(const aotc_geometry *g, const aotc_blocking *b)
{
    return floats_for(is_skinny(b) ? g->filters : aotc_round_up(g->filters, b->lanes), g, b);
}

static int64_t widened_floats(const aotc_geometry *g, const aotc_blocking *b)
{
    return b->widens ? aotc_depth(g) * b->tile_vectors * b->lanes : 0;
}

static void schedule(const aotc_geometry *g, aotc_tiling tiling, int64_t rows,
                     const aotc_target *target, aotc_blocking *b)
{
    int64_t runs = aotc_depth(g) / aotc_run_depth(g);
    aotc_workload work = aotc_begin_workload(g, tiling, rows, b);
    b->weight_floats = g->groups * group_floats(g, b) + aotc_run_depth(g);
    work.depth = packed_depth(g, b);
    work.weight_bytes = (double)b->weight_floats * sizeof(float);
    work.source_bytes = (double)(rows * g->pixel_stride) * sizeof(float) * aotc_pixels_per_row(g);
    work.slots = (double)(b->tiles * work.panels * (TILE_SLOTS + AOTC_RUN_SLOTS * runs));
    if (is_skinny(b))
        work.slots += JOINING_SLOTS * (double)(rows * aotc_result_columns(g));
    work.chunks = is_skinny(b) ? 1 : runs > 1 ? aotc_run_parts(g) : 0;
    aotc_settle_cuts(&work, aotc_rows_of(g), target, b);
    int64_t block_rows = b->grid.most_tiles * b->tile_rows;
    b->scratch_floats = aotc_largest_tile(b->lanes) +
                        (b->cuts.chunks > 1 ? block_rows * b->tile_vectors * b->lanes : 0) +
                        widened_floats(g, b);
    int64_t widened = b->cuts.blocks * work.panels * widened_floats(g, b) / b->lanes;
    b->cycles += WIDENING_SLOTS * (double)widened / target->core.fma_units;
    if (widened_floats(g, b) * (int64_t)sizeof(float) > target->core.l2_bytes / 2)
        b->cycles = INFINITY;
}

/* The second variant keeps the weights narrow, or makes them so. */
static bool plan_direct(const aotc_geometry *g, const aotc_target *target, int variant,
                        aotc_blocking *b)
{
    const aotc_tile_format *narrow = g->narrow_format;
    if (!narrow && aotc_may_round(g, target))
        narrow = aotc_narrow_format(AOTC_FORM_BFLOAT16);
    bool may_be_narrow = narrow && aotc_target_takes(target, narrow);
    if (g->channel_stride != 1 || (is_skinny(b) && g->filters > MAX_SKINNY_FILTERS))
        return false;
    if (variant == 0)
        b->format = is_skinny(b) ? &aotc_deep_format : &aotc_plain_format;
    else
        b->format = may_be_narrow ? narrow : NULL;
    if (!b->format || (b->format == &aotc_plain_format && may_be_narrow && g->must_stay_narrow))
        return false;
    aotc_tiling_request request = {.format = b->format,
                                   .rows =
                                       aotc_planned_rows(aotc_rows_of(g), AOTC_LEAST_PLANNED_ROWS),
                                   .columns = g->filters,
                                   .vectors = is_skinny(b) ? g->filters : b->tile_vectors};
    aotc_blocking widening = *b;
    aotc_choose_width(g, request, schedule, target, b);
    if (variant > 0) {
        widening.widens = true;
        request.format = &aotc_plain_format;
        aotc_choose_width(g, request, schedule, target, &widening);
        *b = widening.cycles < b->cycles ? widening : *b;
        b->cycles *=
            2 * aotc_result_rows(g) < request.rows ? FEW_ROWS_PREFERENCE : NARROW_PREFERENCE;
    }
    return true;
}

static void pack_direct(const aotc_geometry *g, const aotc_blocking *b, float *floats)
{
    int64_t taps = aotc_volume(g->taps), full_width = b->tile_vectors * b->lanes;
    int64_t bytes = b->format->weight_bytes;
    unsigned char *to = (unsigned char *)floats;
    for (int64_t group = 0; group < g->groups; group++) {
        for (int64_t first = 0; first < g->filters; first += full_width) {
            int64_t count = aotc_min_i64(full_width, g->filters - first);
            for (int64_t step = 0; step < aotc_depth(g); step++) {
                int64_t tap = taps > 1 ? step / g->channels : 0, channel = step - tap * g->channels;
                for (int64_t i = 0; i < count; i++)
                    b->format->put_weight(
                        aotc_weight(g, group * g->filters + first + i, channel, tap),
                        to + i * bytes);
                to += aotc_round_up(count, b->lanes) * bytes;
            }
        }
    }
}

static void pack_skinny(const aotc_geometry *g, const aotc_blocking *b, float *to)
{
    int64_t run = aotc_run_depth(g), packed = packed_run(g, b);
    for (int64_t first = 0; first < aotc_result_columns(g); first += g->filters) {
        for (int64_t start = 0; start < packed_depth(g, b); start += b->lanes) {
            for (int64_t i = 0; i < g->filters * b->lanes; i++, to++) {
                int64_t in_run = start % packed + i % b->lanes,
                        step = start / packed * run + in_run;
                if (in_run < run)
                    *to = aotc_weight(g, first + i / b->lanes, step % g->channels,
                                      step / g->channels);
            }
        }
    }
}

typedef struct direct {
    const aotc_emitter *e;
    aotc_epilogue *epilogue;
    const aotc_geometry *g;
    const aotc_blocking *b;
    LLVMValueRef image, weights, zeros;
    aotc_task task;
    /* The panel being worked on, its chunk, and the tile. */
    LLVMValueRef number, source, panel, column, chunk;
    LLVMValueRef factors; /* the panel as tiles read it */
    aotc_tile tile;
} direct;

/* A window of several runs is cut into chunks between them. */
static bool is_one_run(const aotc_geometry *g)
{
    return aotc_run_depth(g) == aotc_depth(g);
}

static void accumulate_run(void *context, const LLVMValueRef *sources, LLVMValueRef run)
{
    const direct *d = context;
    int64_t depth = aotc_run_depth(d->g);
    LLVMValueRef panel = d->factors;
    aotc_tile tile = aotc_tile_at_run(&d->tile, run, packed_run(d->g, d->b), &panel);
    if (is_one_run(d->g))
        aotc_tile_accumulate_chunk(&tile, sources, panel, depth, d->chunk, d->b->cuts.chunks);
    else
        aotc_tile_accumulate(&tile, sources, panel, depth);
}

static void emit_tile(direct *d, LLVMValueRef number, int64_t columns)
{
    const aotc_emitter *e = d->e;
    const aotc_blocking *b = d->b;
    aotc_tile *tile = &d->tile;
    aotc_tile_start(tile, e, (int)b->tile_rows,
                    (int)(is_skinny(b) ? columns : aotc_ceil_div(columns, b->lanes)));
    tile->format = b->format;
    int64_t stored_step = aotc_tile_weight_step(tile);
    if (b->widens) {
        tile->format = &aotc_plain_format;
    } else if (aotc_narrow_type(b) && b->tiles == 1) {
        tile->ahead = aotc_emit_advance(e, d->panel, aotc_emit_index(e, LEAD_FLOATS));
        tile->rate = stored_step;
    }
    if (!is_skinny(b)) {
        LLVMValueRef floats = aotc_emit_index(e, aotc_depth(d->g) * stored_step);
        aotc_ahead ahead = {.image = d->image,
                            .next_panel = aotc_emit_advance(e, d->panel, floats),
                            .panel_step = stored_step,
                            .task = &d->task,
                            .tile = number,
                            .panel = d->number};
        aotc_fetch_ahead(tile, d->g, b, &ahead);
    }
    LLVMValueRef first_row = aotc_emit_times(e, number, b->tile_rows);
    for (int r = 0; r < tile->rows; r++)
        aotc_prefetch_row(d->epilogue, aotc_emit_plus(e, first_row, r), d->column, columns);
    LLVMValueRef waiting =
        aotc_emit_advance(e, e->scratch,
                          aotc_emit_stride(e, aotc_emit_index(e, aotc_largest_tile(b->lanes)),
                                           aotc_emit_stride(e, number, d->task.first_tile, -1),
                                           b->tile_rows * b->tile_vectors * b->lanes));
    aotc_tile_resume(tile, waiting, d->chunk, b->cuts.chunks);
    aotc_visit_runs(
        &(aotc_windows){.e = e,
                        .g = d->g,
                        .image = d->source,
                        .zeros = d->zeros,
                        .first_row = first_row,
                        .rows = tile->rows,
                        .part = b->cuts.chunks > 1 && !is_one_run(d->g) ? d->chunk : NULL,
                        .visit = accumulate_run,
                        .context = d});
    aotc_if is_done = aotc_tile_suspend(tile, waiting, d->chunk, b->cuts.chunks);
    aotc_finish_even_tile(d->epilogue, tile, first_row, d->column, columns, e->scratch);
    aotc_end_if(e, is_done);
}

static void emit_single_rows(direct *d, int64_t columns)
{
    const aotc_emitter *e = d->e;
    const aotc_geometry *g = d->g;
    aotc_for rows =
        aotc_begin_for(e, aotc_emit_times(e, d->task.first_tile, d->b->tile_rows),
                       aotc_emit_at_most(e, aotc_emit_times(e, d->task.end_tile, d->b->tile_rows),
                                         aotc_rows_of(g)),
                       1);
    aotc_tile tile;
    aotc_tile_start(&tile, e, (int)aotc_min_i64(PARTS_OF_A_ROW, d->b->tile_rows),
                    (int)aotc_ceil_div(columns, d->b->lanes));
    tile.format = d->b->format;
    tile.is_split = true;
    LLVMValueRef sources[PARTS_OF_A_ROW];
    for (int part = 0; part < PARTS_OF_A_ROW; part++)
        sources[part] =
            aotc_emit_advance(e, d->source, aotc_emit_times(e, rows.counter, g->pixel_stride));
    aotc_tile_accumulate(&tile, sources, d->panel, g->channels);
    aotc_tile_join_rows(&tile);
    aotc_finish_even_tile(d->epilogue, &tile, rows.counter, d->column, columns, e->scratch);
    aotc_end_for(e, rows);
}

/* Returns where the floats are: at the end of the scratch. */
static LLVMValueRef widen_panel(const direct *d, int64_t columns)
{
    const aotc_emitter *e = d->e;
    const aotc_blocking *b = d->b;
    int64_t vectors = aotc_ceil_div(columns, b->lanes);
    int64_t stored = b->lanes * b->format->weight_bytes / (int64_t)sizeof(float);
    LLVMValueRef floats = aotc_emit_advance(
        e, e->scratch, aotc_emit_index(e, b->scratch_floats - widened_floats(d->g, b)));
    aotc_for steps = aotc_begin_count(e, aotc_depth(d->g));
    for (int64_t v = 0; v < vectors; v++) {
        LLVMValueRef number = aotc_emit_plus(e, aotc_emit_times(e, steps.counter, vectors), v);
        LLVMValueRef from = aotc_emit_advance(e, d->panel, aotc_emit_times(e, number, stored));
        aotc_emit_store(e, b->format->load_weights(e, from),
                        aotc_emit_advance(e, floats, aotc_emit_times(e, number, b->lanes)));
    }
    aotc_end_for(e, steps);
    return floats;
}

static void emit_chunks(direct *d, int64_t columns)
{
    d->factors = d->b->widens ? widen_panel(d, columns) : d->panel;
    aotc_for chunks = aotc_begin_count(d->e, d->b->cuts.chunks);
    d->chunk = chunks.counter;
    aotc_for tiles = aotc_begin_for(d->e, d->task.first_tile, d->task.end_tile, 1);
    emit_tile(d, tiles.counter, columns);
    aotc_end_for(d->e, tiles);
    aotc_end_for(d->e, chunks);
}

/* An image that is typically large is not worth the code. */
static bool may_have_few_rows(const direct *d)
{
    aotc_extent rows = aotc_rows_of(d->g);
    return aotc_extent_is_open(rows) && aotc_extent_low(rows) <= FEW_ROWS && !is_skinny(d->b) &&
           aotc_is_pointwise(d->g) && d->g->out[AOTC_HEIGHT] == 1;
}

static void emit_tiles(direct *d, int64_t columns)
{
    if (!may_have_few_rows(d)) {
        emit_chunks(d, columns);
        return;
    }
    const aotc_emitter *e = d->e;
    aotc_if are_few = aotc_begin_if(
        e, aotc_emit_within(e, aotc_emit_extent(e, aotc_rows_of(d->g)), FEW_ROWS + 1));
    emit_single_rows(d, columns);
    aotc_begin_else(e, &are_few);
    emit_chunks(d, columns);
    aotc_end_if(e, are_few);
}

static void emit_panel(direct *d, LLVMValueRef number)
{
    const aotc_emitter *e = d->e;
    const aotc_geometry *g = d->g;
    int64_t width = d->b->tile_vectors * d->b->lanes;
    LLVMValueRef group = g->groups > 1 ? number : aotc_emit_index(e, 0);
    if (g->groups > 1)
        number = aotc_emit_digit(e, &group, panel_count(g, d->b));
    d->number = number;
    d->source = aotc_emit_advance(e, d->image, aotc_emit_times(e, group, g->channels));
    d->column = aotc_emit_stride(e, aotc_emit_times(e, group, g->filters), number, width);
    LLVMValueRef start = aotc_emit_times(e, group, group_floats(g, d->b));
    d->panel = aotc_emit_advance(e, d->weights,
                                 aotc_emit_stride(e, start, number, floats_for(width, g, d->b)));
    if (g->filters % width == 0 || g->filters < width) {
        emit_tiles(d, aotc_min_i64(g->filters, width));
        return;
    }
    aotc_if is_full = aotc_begin_if(e, aotc_emit_within(e, number, g->filters / width));
    emit_tiles(d, width);
    aotc_begin_else(e, &is_full);
    emit_tiles(d, g->filters % width);
    aotc_end_if(e, is_full);
}

static void emit_direct(aotc_epilogue *epilogue, const aotc_geometry *g, const aotc_blocking *b)
{
    const aotc_emitter *e = epilogue->evaluator.e;
    direct d = {.e = e, .epilogue = epilogue, .g = g, .b = b, .image = aotc_emit_operand(e, 0)};
    d.weights = aotc_emit_operand(e, 1);
    d.zeros = aotc_emit_advance(e, d.weights, aotc_emit_index(e, g->groups * group_floats(g, b)));
    aotc_for tasks = aotc_begin_for(e, e->first_task, e->end_task, 1);
    d.task = aotc_emit_task(e, tasks.counter, &b->grid, b->cuts.block_panels);
    aotc_for panels = aotc_begin_count(e, b->cuts.block_panels);
    emit_panel(&d, aotc_emit_stride(e, d.task.first_panel, panels.counter, 1));
    aotc_end_for(e, panels);
    aotc_end_for(e, tasks);
}

const aotc_method aotc_direct_method = {.name = "direct",
                                        .sums_directly = true,
                                        .has_cuts = true,
                                        .variants = 2,
                                        .plan = plan_direct,
                                        .pack = pack_direct,
                                        .emit = emit_direct};
/* With so few filters the lanes are better filled with channels. */
const aotc_method aotc_skinny_method = {.name = "skinny",
                                        .sums_directly = true,
                                        .variants = 1,
                                        .plan = plan_direct,
                                        .pack = pack_skinny,
                                        .emit = emit_direct};

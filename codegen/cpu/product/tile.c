#include "codegen/cpu/product/tile.h"

#include <math.h>
#include <stddef.h>

#include "base/checked.h"

enum {
    MAX_UNROLLED_DEPTH = 9,
    UNROLLED_STEPS = 4,
    HOTTEST_ROUNDS = 10000
};

/* Cycles from one multiply-add to the next on the same sum, and a little slack. */
#define FMA_LATENCY 4.5
/* Of the load units' peak, what a tile reaches on Zen 3. */
#define LOAD_SHARE 0.8
/* Weights come from further away than the rows do, so higher tiles win a tie. */
#define WEIGHT_LOAD_SLOTS 0.08

static double step_slots(const aotc_tile_format *format, int64_t rows, int64_t vectors,
                         const aotc_target *target)
{
    const aotc_core *core = &target->core;
    double sums = (double)(rows * vectors);
    double slots = format->rounds ? core->bfloat16_slots : format->slots;
    double row_loads =
        (double)rows / (target->multiplies_by_lane && !format->goes_deep ? UNROLLED_STEPS : 1);
    double loads = (row_loads + (double)vectors) / (LOAD_SHARE * core->load_units);
    double instructions =
        sums * (slots + format->sum_extras) + (double)vectors * format->weight_extras;
    double cycles = fmax(fmax(loads, FMA_LATENCY), instructions / core->vector_units);
    return fmax(sums * slots + (double)vectors * format->weight_slots, cycles * core->fma_units) +
           WEIGHT_LOAD_SLOTS * (double)vectors;
}

/* Registers also hold weights, and sources: one for each row where lanes serve as factors. Without
 * FMA they hold a product too. */
static int64_t highest(const aotc_tile_format *format, int64_t vectors, const aotc_target *target)
{
    int64_t room = target->registers - (1 + format->joined) * vectors - format->spare;
    int64_t rows =
        target->multiplies_by_lane ? room / (vectors + 1) : (room - 1 - !target->has_fma) / vectors;
    return aotc_min_i64(rows, AOTC_MAX_TILE_ROWS);
}

static aotc_tiling tile_with(const aotc_tiling_request *request, int64_t rows, int64_t vectors,
                             int64_t all_vectors, const aotc_target *target)
{
    const aotc_tile_format *format = request->format;
    int64_t panels = aotc_ceil_div(all_vectors, vectors);
    int64_t last = request->whole_panels ? vectors : all_vectors - (panels - 1) * vectors;
    double tiles = (double)aotc_ceil_div(request->rows, rows);
    double per_step = format->goes_deep ? 1.0 / target->lanes : 1;
    double slots = (double)(panels - 1) * step_slots(format, rows, vectors, target) +
                   step_slots(format, rows, last, target);
    return (aotc_tiling){.rows = rows,
                         .vectors = vectors,
                         .slots = per_step * tiles * slots,
                         .weight_loads = per_step * tiles *
                                         (double)((panels - 1) * vectors + last) *
                                         format->weight_bytes / sizeof(float),
                         .source_loads = tiles * (double)(panels * rows)};
}

aotc_tiling aotc_choose_tiling(const aotc_tiling_request *request, const aotc_target *target)
{
    int64_t all_vectors =
        aotc_ceil_div(request->columns, request->format->goes_deep ? 1 : target->lanes);
    aotc_tiling best = {.slots = INFINITY};
    for (int64_t vectors = 1; vectors <= aotc_min_i64(all_vectors, AOTC_MAX_TILE_VECTORS);
         vectors++) {
        if (request->vectors && vectors != request->vectors)
            continue;
        for (int64_t rows = aotc_min_i64(highest(request->format, vectors, target), request->rows);
             rows > 0; rows--) {
            aotc_tiling tiling = tile_with(request, rows, vectors, all_vectors, target);
            best = tiling.slots < best.slots ? tiling : best;
        }
    }
    return best;
}

void aotc_tile_start(aotc_tile *tile, const aotc_emitter *e, int rows, int vectors)
{
    *tile = (aotc_tile){
        .e = e, .format = &aotc_plain_format, .rows = rows, .vectors = vectors, .source_step = 1};
    LLVMValueRef zero = LLVMConstNull(aotc_wide_type(e->f32, e->target->lanes));
    for (int row = 0; row < rows; row++) {
        for (int v = 0; v < vectors; v++)
            tile->sums[row][v] = aotc_emit_variable(e, zero);
    }
}

/* What one round of the loop over depth reads: `depth` floats of each row, and their weights. */
typedef struct stretch {
    LLVMValueRef sources[AOTC_MAX_TILE_ROWS], weights;
    int64_t depth;
} stretch;

/* A whole vector, with zeros where fewer floats are left. */
static LLVMValueRef load_padded(const aotc_emitter *e, LLVMValueRef floats, int64_t offset,
                                int64_t left)
{
    int lanes = e->target->lanes;
    return aotc_emit_widen(
        e, aotc_emit_load_floats(e, floats, offset, (int)aotc_min_i64(left, lanes)), lanes);
}

static LLVMValueRef load_source(const aotc_tile *tile, const stretch *s, int row, int64_t step)
{
    const aotc_emitter *e = tile->e;
    int lanes = e->target->lanes;
    if (tile->format->goes_deep)
        return load_padded(e, s->sources[row], step, s->depth - step);
    int64_t first = step / UNROLLED_STEPS * UNROLLED_STEPS;
    if (e->target->multiplies_by_lane && tile->source_step == 1 &&
        first + UNROLLED_STEPS <= s->depth) {
        LLVMValueRef steps = aotc_emit_load_floats(e, s->sources[row], first, UNROLLED_STEPS);
        return aotc_emit_splat(e, aotc_emit_lane(e, steps, (int)(step - first)), lanes);
    }
    return aotc_emit_splat(
        e, aotc_emit_load_floats(e, s->sources[row], step * tile->source_step, 0), lanes);
}

/* How far apart the vectors of a step's weights are. */
static int64_t vector_floats(const aotc_tile *tile)
{
    return (int64_t)tile->e->target->lanes * tile->format->weight_bytes / (int64_t)sizeof(float);
}

int64_t aotc_tile_weight_step(const aotc_tile *tile)
{
    if (tile->panel_width)
        return tile->panel_width;
    return tile->format->goes_deep ? tile->vectors : tile->vectors * vector_floats(tile);
}

static void emit_step(const aotc_tile *tile, const stretch *s, int64_t step)
{
    const aotc_emitter *e = tile->e;
    int steps = 1 + tile->format->joined;
    LLVMValueRef factors[AOTC_MAX_TILE_VECTORS][AOTC_MOST_JOINED_WORDS];
    for (int v = 0; v < tile->vectors; v++) {
        for (int i = 0; i < steps; i++) {
            int64_t at = (step + i) * aotc_tile_weight_step(tile) + v * vector_floats(tile);
            factors[v][i] = tile->format->load_weights(
                e, aotc_emit_advance(e, s->weights, aotc_emit_index(e, at)));
        }
    }
    for (int row = 0; row < tile->rows; row++) {
        if (tile->is_split && row != step % tile->rows)
            continue;
        LLVMValueRef sources[AOTC_MOST_JOINED_WORDS];
        for (int i = 0; i < steps; i++)
            sources[i] = load_source(tile, s, row, step + i);
        for (int v = 0; v < tile->vectors; v++) {
            LLVMValueRef sum = tile->sums[row][v];
            aotc_emit_write(
                e, sum, tile->format->multiply_add(e, sources, factors[v], aotc_emit_read(e, sum)));
        }
    }
}

/* LLVM takes the deepest loop for the hottest, and would give the sums' registers to the constants
 * of an epilogue. */
static void end_hottest_loop(const aotc_emitter *e, aotc_for loop)
{
    LLVMBasicBlockRef last = LLVMGetInsertBlock(e->ir);
    aotc_end_for(e, loop);
    if (!loop.body)
        return;
    static const char name[] = "branch_weights", kind[] = "prof";
    LLVMTypeRef weight = LLVMInt32TypeInContext(e->context);
    LLVMMetadataRef odds[] = {LLVMMDStringInContext2(e->context, name, sizeof name - 1),
                              LLVMValueAsMetadata(aotc_llvm_int(weight, HOTTEST_ROUNDS)),
                              LLVMValueAsMetadata(aotc_llvm_int(weight, 1))};
    LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, odds, AOTC_COUNT(odds));
    LLVMSetMetadata(LLVMGetBasicBlockTerminator(last),
                    LLVMGetMDKindIDInContext(e->context, kind, sizeof kind - 1),
                    LLVMMetadataAsValue(e->context, node));
}

static void accumulate_range(const aotc_tile *tile, const LLVMValueRef *sources, LLVMValueRef panel,
                             const LLVMValueRef range[2], int64_t round)
{
    const aotc_emitter *e = tile->e;
    aotc_for loop = aotc_begin_for(e, range[0], range[1], round);
    stretch s = {.depth = round};
    for (int row = 0; row < tile->rows; row++)
        s.sources[row] =
            aotc_emit_advance(e, sources[row], aotc_emit_times(e, loop.counter, tile->source_step));
    s.weights =
        aotc_emit_advance(e, panel, aotc_emit_times(e, loop.counter, aotc_tile_weight_step(tile)));
    if (tile->ahead) {
        LLVMValueRef ahead =
            aotc_emit_advance(e, tile->ahead, aotc_emit_times(e, loop.counter, tile->rate));
        for (int64_t at = 0; at < round * tile->rate; at += AOTC_LINE_FLOATS)
            aotc_emit_prefetch(e, aotc_emit_advance(e, ahead, aotc_emit_index(e, at)));
    }
    for (int64_t step = 0; step < round;
         step += tile->format->goes_deep ? e->target->lanes : 1 + tile->format->joined)
        emit_step(tile, &s, step);
    end_hottest_loop(e, loop);
}

/* How far one round of the loop goes. */
static int64_t round_of(const aotc_tile *tile, int64_t depth)
{
    int64_t unit = tile->format->goes_deep ? tile->e->target->lanes : 1, steps = depth / unit;
    int64_t unroll = steps <= MAX_UNROLLED_DEPTH ? aotc_max_i64(steps, 1) : UNROLLED_STEPS;
    /* Short of lanes to multiply by, a round of three is as good, if it leaves nothing over. */
    if (steps % unroll != 0 && steps % 3 == 0 && !tile->e->target->multiplies_by_lane)
        unroll = 3 * (1 + (int64_t)tile->format->joined);
    return unroll * unit;
}

void aotc_tile_accumulate(const aotc_tile *tile, const LLVMValueRef *sources, LLVMValueRef panel,
                          int64_t steps)
{
    aotc_tile_accumulate_chunk(tile, sources, panel, steps, NULL, 1);
}

void aotc_tile_accumulate_chunk(const aotc_tile *tile, const LLVMValueRef *sources,
                                LLVMValueRef panel, int64_t steps, LLVMValueRef chunk,
                                int64_t chunks)
{
    const aotc_emitter *e = tile->e;
    int64_t round = round_of(tile, steps), whole = steps / round * round;
    LLVMValueRef range[] = {aotc_emit_index(e, 0), aotc_emit_index(e, whole)};
    LLVMValueRef rest[] = {range[1], aotc_emit_index(e, steps)};
    if (chunks > 1) {
        int64_t length = steps / chunks / round * round;
        LLVMValueRef has_more = aotc_emit_within(e, chunk, chunks - 1);
        range[0] = aotc_emit_times(e, chunk, length);
        range[1] =
            LLVMBuildSelect(e->ir, has_more, aotc_emit_plus(e, range[0], length), range[1], "");
        rest[1] = LLVMBuildSelect(e->ir, has_more, rest[0], rest[1], "");
    }
    if (whole > 0)
        accumulate_range(tile, sources, panel, range, round);
    if (whole < steps)
        accumulate_range(tile, sources, panel, rest, steps - whole);
}

void aotc_tile_fetch(aotc_tile *tile, LLVMValueRef start, int64_t steps, int64_t width,
                     LLVMValueRef share, int64_t sharers)
{
    tile->rate = aotc_ceil_div(width, sharers);
    tile->ahead =
        aotc_emit_advance(tile->e, start, aotc_emit_times(tile->e, share, steps * tile->rate));
}

aotc_tile aotc_tile_at_run(const aotc_tile *tile, LLVMValueRef run, int64_t steps,
                           LLVMValueRef *panel)
{
    const aotc_emitter *e = tile->e;
    aotc_tile moved = *tile;
    if (tile->ahead)
        moved.ahead =
            aotc_emit_advance(e, tile->ahead, aotc_emit_times(e, run, steps * tile->rate));
    *panel =
        aotc_emit_advance(e, *panel, aotc_emit_times(e, run, steps * aotc_tile_weight_step(tile)));
    return moved;
}

void aotc_tile_join_rows(aotc_tile *tile)
{
    const aotc_emitter *e = tile->e;
    for (int v = 0; v < tile->vectors; v++) {
        LLVMValueRef sum = aotc_emit_read(e, tile->sums[0][v]);
        for (int row = 1; row < tile->rows; row++)
            sum = LLVMBuildFAdd(e->ir, sum, aotc_emit_read(e, tile->sums[row][v]), "");
        aotc_emit_write(e, tile->sums[0][v], sum);
    }
    tile->is_split = false;
    tile->rows = 1;
}

LLVMValueRef aotc_tile_sums(const aotc_tile *tile, int row, int first, int count)
{
    const aotc_emitter *e = tile->e;
    if (!tile->format->goes_deep)
        return aotc_emit_lanes(e, aotc_emit_read(e, tile->sums[row][first]), 0, count);
    LLVMValueRef sums = LLVMGetPoison(aotc_wide_type(e->f32, count));
    for (int column = 0; column < count; column++) {
        LLVMValueRef parts = aotc_emit_read(e, tile->sums[row][first + column]);
        sums = LLVMBuildInsertElement(e->ir, sums, aotc_emit_sum_lanes(e, parts),
                                      aotc_emit_index(e, column), "");
    }
    return sums;
}

void aotc_tile_store(const aotc_tile *tile, LLVMValueRef to, int64_t row_stride)
{
    const aotc_emitter *e = tile->e;
    int lanes = e->target->lanes;
    for (int row = 0; row < tile->rows; row++) {
        for (int v = 0; v < (tile->format->goes_deep ? 1 : tile->vectors); v++) {
            LLVMValueRef sums =
                aotc_tile_sums(tile, row, v, tile->format->goes_deep ? tile->vectors : lanes);
            aotc_emit_store_floats(e, sums, to, row * row_stride + (int64_t)v * lanes);
        }
    }
}

void aotc_tile_load(const aotc_tile *tile, LLVMValueRef from, int64_t row_stride)
{
    const aotc_emitter *e = tile->e;
    int lanes = e->target->lanes;
    for (int row = 0; row < tile->rows; row++) {
        for (int64_t v = 0; v < tile->vectors; v++)
            aotc_emit_write(e, tile->sums[row][v],
                            aotc_emit_load_floats(e, from, row * row_stride + v * lanes, lanes));
    }
}

void aotc_tile_resume(const aotc_tile *tile, LLVMValueRef waiting, LLVMValueRef chunk,
                      int64_t chunks)
{
    if (chunks == 1)
        return;
    aotc_if is_later = aotc_begin_if(tile->e, LLVMBuildIsNotNull(tile->e->ir, chunk, ""));
    aotc_tile_load(tile, waiting, (int64_t)tile->vectors * tile->e->target->lanes);
    aotc_end_if(tile->e, is_later);
}

aotc_if aotc_tile_suspend(const aotc_tile *tile, LLVMValueRef waiting, LLVMValueRef chunk,
                          int64_t chunks)
{
    aotc_if has_more = aotc_begin_if(tile->e, aotc_emit_within(tile->e, chunk, chunks - 1));
    if (chunks > 1)
        aotc_tile_store(tile, waiting, (int64_t)tile->vectors * tile->e->target->lanes);
    aotc_begin_else(tile->e, &has_more);
    return has_more;
}

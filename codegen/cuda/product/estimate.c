#include "codegen/cuda/product/estimate.h"

#include <math.h>

#include "base/checked.h"

/* Times are in nanoseconds, and rates are for each of them. All are reasoned, and none measured. */
enum {
    MULTIPROCESSORS = 132,
    MEMORY_BYTES = 2500,
    LAUNCH = 1200,
    LIBRARY_LAUNCH = 4500,
    /* A block waits for its first slice, and for what its epilogue reads. */
    FILLING = 900,
    LOAD_LATENCY = 450,
    BARRIER = 40,
    JOINING = 1200, /* of several splits */
    /* Each multiprocessor's. */
    COPIED_BYTES = 55,
    SHARED_BYTES = 200,
    FINISHED_SUMS = 12,
    SCHEDULERS = 4
};

/* Multiply-adds: of one multiprocessor in our kernel, and of the whole GPU in a library's. */
static const struct {
    double own, library;
} rates[AOTC_PRECISION_COUNT] = {[AOTC_PRECISION_FLOAT32] = {170, 24000},
                                 [AOTC_PRECISION_TF32] = {950, 160000},
                                 [AOTC_PRECISION_FLOAT16] = {2100, 310000},
                                 [AOTC_PRECISION_BFLOAT16] = {2100, 310000}};

static double sums_of(const aotc_cuda_layer *layer)
{
    return (double)layer->rows.example * (double)layer->columns;
}

static double memory_time(const aotc_cuda_layer *layer)
{
    double image = (double)layer->rows.example * (double)(layer->channels * layer->factor_bytes);
    double weights = (double)layer->columns * (double)layer->pitch;
    return (image + weights + sums_of(layer) * (double)layer->epilogue_bytes) / MEMORY_BYTES;
}

/* How long a block keeps its multiprocessor busy with one slice. */
static double slice_time(const aotc_cuda_layer *layer, const aotc_cuda_tile *tile)
{
    bool is_plain = layer->factors == AOTC_PRECISION_FLOAT32;
    double terms = (double)tile->rows * tile->columns * tile->slice / (double)layer->factor_bytes;
    double read = (double)(tile->rows * tile->across + tile->columns * tile->down) * tile->slice;
    double copied = (double)(tile->rows + tile->columns) * tile->slice;
    /* Lanes without tensor cores read the same words several times over. */
    double shared = (read * (is_plain ? 3 : 1) + copied) / SHARED_BYTES;
    return fmax(fmax(terms / rates[layer->factors].own, shared), copied / COPIED_BYTES) +
           shared / SCHEDULERS;
}

double aotc_cuda_estimate_tiling(const aotc_cuda_layer *layer, const aotc_cuda_tiling *tiling)
{
    const aotc_cuda_tile *tile = tiling->tile;
    double blocks = ceil((double)tiling->tiles * tiling->splits / MULTIPROCESSORS);
    double waves = ceil(blocks / tile->resident), sums = tile->rows * tile->columns;
    double slice = slice_time(layer, tile), slices = (double)tiling->slices;
    double busy = blocks * (slices * slice + sums / FINISHED_SUMS);
    double alone = slices * fmax(slice + BARRIER, (double)LOAD_LATENCY / (tile->stages - 1)) +
                   sums / FINISHED_SUMS;
    double joining = JOINING + tiling->splits * sums * sizeof(float) / COPIED_BYTES;
    double work = fmax(busy + FILLING, waves * (alone + FILLING));
    return LAUNCH + hypot(work, memory_time(layer)) + (tiling->splits > 1 ? joining : 0);
}

double aotc_cuda_estimate_library(const aotc_cuda_layer *layer, bool needs_kernel)
{
    enum {
        TILE = 128
    };
    double terms = (double)aotc_round_up(layer->rows.example, TILE) *
                   (double)aotc_round_up(layer->columns, TILE) *
                   (double)(layer->channels * layer->taps);
    double kernel = 2.0 * sums_of(layer) * (double)layer->factor_bytes / MEMORY_BYTES;
    return LIBRARY_LAUNCH + hypot(terms / rates[layer->factors].library, memory_time(layer)) +
           (needs_kernel ? 2 * LAUNCH + kernel : 0);
}

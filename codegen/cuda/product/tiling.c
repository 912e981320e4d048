#include "codegen/cuda/product/tiling.h"

#include <math.h>

#include "base/checked.h"
#include "codegen/cuda/loops.h"
#include "codegen/cuda/product/estimate.h"

/* clang-format off */
static const aotc_cuda_tile tensor_core_tiles[] = {
    /* rows, columns, slice, stages; warps down, across, deep; resident */
    {128, 128,  64, 4,  2, 4, 1,  2},
    {128,  64,  64, 4,  2, 2, 1,  3},
    { 64,  64, 128, 4,  2, 2, 1,  3},
    {128,  32,  64, 4,  4, 1, 1,  4},
    { 64,  32, 128, 5,  4, 1, 2,  2},
    { 32,  32, 256, 4,  2, 2, 2,  2},
    { 64,  16,  64, 3,  4, 1, 1,  4},
    { 16,  16, 256, 8,  1, 1, 4,  3},
    {0}};

static const aotc_cuda_tile plain_tiles[] = {
    {128,  64,  64, 4,  4, 1, 1,  3},
    { 64,  64,  64, 4,  2, 2, 1,  3},
    {128,  32,  64, 4,  4, 1, 1,  3},
    { 64,  32, 128, 4,  2, 1, 4,  2},
    { 32,  32, 256, 4,  1, 1, 8,  2},
    { 64,  16,  64, 3,  4, 1, 1,  4},
    { 16,  16, 256, 8,  1, 1, 8,  2},
    {  4,  16, 512, 4,  1, 1, 8,  2},
    {0}};
/* clang-format on */

_Static_assert(AOTC_COUNT(tensor_core_tiles) - 1 <= AOTC_CUDA_MAX_TILINGS &&
                   AOTC_COUNT(plain_tiles) - 1 <= AOTC_CUDA_MAX_TILINGS,
               "a list of tilings has room for every tile");

const aotc_cuda_tile *aotc_cuda_tiles_for(aotc_precision factors)
{
    return factors == AOTC_PRECISION_FLOAT32 ? plain_tiles : tensor_core_tiles;
}

static const int split_counts[] = {1, 2, 3, 4, 6, 8, 12, 16};

/* False if the layer cannot be split so. */
static bool lay_out(const aotc_cuda_layer *layer, const aotc_cuda_tile *tile, int splits,
                    aotc_cuda_tiling *out)
{
    int64_t slices = aotc_ceil_div(layer->pitch, tile->slice),
            share = aotc_ceil_div(slices, splits);
    int64_t across = aotc_ceil_div(layer->columns, tile->columns);
    int64_t most_rows = aotc_min_i64(aotc_extent_high(layer->rows), AOTC_CUDA_MAX_COUNT);
    int64_t most_tiles = aotc_ceil_div(most_rows, tile->rows) * across;
    if (splits > 1 && ((splits - 1) * share >= slices || most_tiles > AOTC_CUDA_TICKETS))
        return false;
    int64_t sum_bytes = (int64_t)sizeof(float) * tile->rows * tile->columns;
    int64_t stages = aotc_min_i64(tile->stages, share);
    *out = (aotc_cuda_tiling){
        .tile = tile,
        .splits = splits,
        .slices = share,
        .threads = tile->down * tile->across * tile->deep * AOTC_CUDA_WARP,
        .tiles = aotc_ceil_div(layer->rows.example, tile->rows) * across,
        .shared_bytes = (uint32_t)aotc_max_i64(stages * (tile->rows + tile->columns) * tile->slice,
                                               tile->deep * sum_bytes),
        .scratch_bytes = splits > 1 ? (uint64_t)(most_tiles * splits * sum_bytes) : 0};
    out->nanoseconds = aotc_cuda_estimate_tiling(layer, out);
    return true;
}

static aotc_cuda_tiling split_best(const aotc_cuda_layer *layer, const aotc_cuda_tile *tile)
{
    aotc_cuda_tiling best = {.nanoseconds = INFINITY}, next;
    for (size_t i = 0; i < AOTC_COUNT(split_counts); i++) {
        if (lay_out(layer, tile, split_counts[i], &next) && next.nanoseconds < best.nanoseconds)
            best = next;
    }
    return best;
}

size_t aotc_cuda_list_tilings(const aotc_cuda_layer *layer,
                              aotc_cuda_tiling out_tilings[AOTC_CUDA_MAX_TILINGS])
{
    size_t count = 0;
    for (const aotc_cuda_tile *tile = aotc_cuda_tiles_for(layer->factors); tile->rows > 0; tile++) {
        aotc_cuda_tiling next = split_best(layer, tile);
        size_t at = count++;
        for (; at > 0 && out_tilings[at - 1].nanoseconds > next.nanoseconds; at--)
            out_tilings[at] = out_tilings[at - 1];
        out_tilings[at] = next;
    }
    return count;
}

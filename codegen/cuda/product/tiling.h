/* How a generated product is shared out among blocks and warps, and what that is to cost. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_TILING_H
#define AOTC_CODEGEN_CUDA_PRODUCT_TILING_H

#include "codegen/cuda/product/layer.h"

/* The parameters of device/product.cuh's `tiling`. */
typedef struct aotc_cuda_tile {
    int rows, columns, slice, stages;
    int down, across, deep; /* warps */
    int resident;           /* blocks that a multiprocessor's registers are to hold */
} aotc_cuda_tile;

typedef struct aotc_cuda_tiling {
    const aotc_cuda_tile *tile;
    int splits;
    int64_t slices; /* in each split */
    int threads;
    int64_t tiles; /* at the typical size */
    uint32_t shared_bytes;
    uint64_t scratch_bytes;
    double nanoseconds;
} aotc_cuda_tiling;

enum {
    AOTC_CUDA_MAX_TILINGS = 8
};

/* Those that there are for such factors, up to one of zeros. */
const aotc_cuda_tile *aotc_cuda_tiles_for(aotc_precision factors);
/* The best with each of the most promising tiles, fastest first. There is at least one. */
size_t aotc_cuda_list_tilings(const aotc_cuda_layer *layer,
                              aotc_cuda_tiling out_tilings[AOTC_CUDA_MAX_TILINGS]);

#endif

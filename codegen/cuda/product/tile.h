/* How a generated product is shared out among blocks and warps. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_TILE_H
#define AOTC_CODEGEN_CUDA_PRODUCT_TILE_H

#include <stdint.h>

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

#endif

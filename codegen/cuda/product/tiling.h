/* The tiles that there are, and the ways in which a layer can use them. */
#ifndef AOTC_CODEGEN_CUDA_PRODUCT_TILING_H
#define AOTC_CODEGEN_CUDA_PRODUCT_TILING_H

#include "codegen/cuda/product/layer.h"
#include "codegen/cuda/product/tile.h"

enum {
    AOTC_CUDA_MAX_TILINGS = 8
};

/* Those that there are for such factors, up to one of zeros. */
const aotc_cuda_tile *aotc_cuda_tiles_for(aotc_precision factors);
/* The best with each tile, fastest first. There is at least one. */
size_t aotc_cuda_list_tilings(const aotc_cuda_layer *layer,
                              aotc_cuda_tiling out_tilings[AOTC_CUDA_MAX_TILINGS]);

#endif

/* A nest that writes in order along its last loop, and reads in order along another. A block reads
 * a tile one way into shared memory, and then does the rest of the work the other way. */
#ifndef AOTC_CODEGEN_CUDA_TRANSPOSITION_H
#define AOTC_CODEGEN_CUDA_TRANSPOSITION_H

#include "codegen/cuda/kernel.h"

enum {
    AOTC_CUDA_MAX_TURNED_LOADS = 4
};

typedef struct aotc_cuda_tile_side {
    int var, length;
    int lanes; /* when threads go along it */
} aotc_cuda_tile_side;

typedef struct aotc_cuda_transposition {
    const aotc_nest *nest;
    aotc_cuda_tile_side read, written;
    uint32_t turned[AOTC_CUDA_MAX_TURNED_LOADS]; /* loads */
    int turned_count;
} aotc_cuda_transposition;

/* For a nest that does not reduce. False if it is no such nest, or gains nothing from tiles. */
bool aotc_cuda_find_transposition(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                                  aotc_cuda_transposition *out);
/* The context is what was found. */
aotc_cuda_print aotc_cuda_print_transposition;

#endif

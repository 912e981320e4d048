/* Which thread does what. The output's axes are those of its rows and those within a row. A group
 * of threads takes each row: together they work out the reductions that are the same for all of
 * it, and then they share out its elements. In an element-wise kernel each element is a row. */
#ifndef AOTC_CODEGEN_CUDA_MAPPING_H
#define AOTC_CODEGEN_CUDA_MAPPING_H

#include "codegen/cuda/loops.h"

enum {
    /* As a kernel's `resident_blocks`. Without any, the assembler saves registers by waiting for
     * some loads before it starts the next. */
    AOTC_CUDA_ANY_REGISTERS = 1,
    AOTC_CUDA_MAX_TURNS = 32,
    AOTC_CUDA_MAX_STATIC_SHARED_BYTES = 48 << 10
};

/* The threads of a block that take one row. Times the spacing, which is a power of two, they are a
 * power of two within a warp, or else the whole warps of a block. */
typedef struct aotc_cuda_group {
    int size;
    /* How far apart they are. Those between take the next rows, which suits rows that lie side by
     * side in memory, as channels do. */
    int spacing;
} aotc_cuda_group;

typedef struct aotc_cuda_mapping {
    aotc_cuda_loop rows, within;
    aotc_cuda_group group;
    int threads; /* of a block */
    int parts;   /* blocks that share each row, at the typical size */
    int lanes;   /* the most that a reduction's loop takes */
    /* If it has a variable, every loop along a row is this, and the group keeps the row in
     * registers. */
    aotc_cuda_loop kept;
} aotc_cuda_mapping;

/* For a nest that reduces, which it may rewrite. */
aotc_cuda_mapping aotc_cuda_choose_mapping(const aotc_site *site, aotc_nest *nest);

/* How many rounds of a loop of the nest a thread may take side by side, with no loop of its own. */
int aotc_cuda_most_turns(const aotc_nest *nest, int lanes);
/* The size of a block, in a grid of so many threads that share nothing between warps. */
int aotc_cuda_block_size(int64_t threads);
/* Where there are more rows than is typical, each has fewer parts. */
aotc_extent aotc_cuda_parts(const aotc_cuda_mapping *mapping);
/* Whether a reduction is long enough for the blocks that share a row to take a part each. */
bool aotc_cuda_is_split(const aotc_nest *nest, const aotc_cuda_mapping *mapping,
                        const aotc_term *term);

#endif

/* Which thread does what. The output's axes are those of its rows and those within a row. A group
 * of threads takes each row: together they work out the reductions that are the same for all of
 * it, and then they share out its elements. In an element-wise kernel each element is a row. */
#ifndef AOTC_CODEGEN_CUDA_MAPPING_H
#define AOTC_CODEGEN_CUDA_MAPPING_H

#include "codegen/nest.h"

enum {
    AOTC_CUDA_LANES = 4, /* of a float4 */
    AOTC_CUDA_WARP = 32,
    AOTC_CUDA_BLOCK = 256
};

/* Variables that one counter goes through, outermost first. */
typedef struct aotc_cuda_loop {
    int count;
    int vars[AOTC_MAX_VARS];
    int64_t rounds;
    bool vectorised; /* each round takes AOTC_CUDA_LANES values of the last variable */
} aotc_cuda_loop;

/* Both are powers of two. If their product is over a warp, it is the size of a block. */
typedef struct aotc_cuda_group {
    int size; /* threads */
    /* How far apart they are. Those between take the next rows, which suits rows that lie side by
     * side in memory, as channels do. */
    int spacing;
} aotc_cuda_group;

typedef struct aotc_cuda_mapping {
    aotc_cuda_loop rows, within;
    aotc_cuda_group group;
} aotc_cuda_mapping;

aotc_cuda_mapping aotc_cuda_choose_mapping(const aotc_site *site, const aotc_nest *nest);

/* The loop that a group shares for a reduction. It takes in the same reduction over further axes,
 * and `*out_item` is the term that they reduce. */
aotc_cuda_loop aotc_cuda_shared_loop(const aotc_site *site, const aotc_nest *nest,
                                     const aotc_term *reduction, uint32_t *out_item);

/* Whether `offset` gives a run of `length` elements from a multiple of that, when `var` does. */
bool aotc_cuda_is_aligned_run(const aotc_term *terms, uint32_t offset, int var, int64_t length);
/* Whether the elements at `offset` are an aligned vector of floats when `var` goes in steps of
 * four. */
bool aotc_cuda_is_vector(const aotc_term *terms, uint32_t offset, aotc_dtype dtype, int var);

static inline int aotc_reduction_variable(const aotc_term *terms, const aotc_term *reduction)
{
    return (int)terms[reduction->args[1]].integer;
}

static inline uint32_t aotc_flat_offset(const aotc_term *terms, const aotc_term *load)
{
    return terms[load->args[0]].args[0];
}

#endif

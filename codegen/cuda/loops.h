/* Loops over a nest's variables, and the vectors that they can take. */
#ifndef AOTC_CODEGEN_CUDA_LOOPS_H
#define AOTC_CODEGEN_CUDA_LOOPS_H

#include "codegen/nest.h"

enum {
    AOTC_CUDA_LANES = 4,     /* of a float4 */
    AOTC_CUDA_MAX_LANES = 8, /* as many bytes, in 16-bit numbers */
    AOTC_CUDA_WARP = 32,
    AOTC_CUDA_BLOCK = 256
};

/* Variables that one counter goes through, outermost first. */
typedef struct aotc_cuda_loop {
    int count;
    int vars[AOTC_MAX_VARS];
    aotc_extent rounds;
    int lanes; /* values of the last variable that each round takes */
} aotc_cuda_loop;

/* Over the variables that have a bit, in their order. */
aotc_cuda_loop aotc_cuda_loop_over(const aotc_nest *nest, uint64_t vars);
uint64_t aotc_cuda_loop_variables(const aotc_cuda_loop *loop);
/* The same loop in vectors of at most `lanes`, if that lets it load any as one. */
aotc_cuda_loop aotc_cuda_vectorise(const aotc_site *site, const aotc_nest *nest,
                                   aotc_cuda_loop loop, int lanes);

/* The loop that a group shares for a reduction. It takes in the same reduction over further axes,
 * and `*out_item` is the term that they reduce. */
aotc_cuda_loop aotc_cuda_shared_loop(const aotc_nest *nest, const aotc_term *reduction,
                                     uint32_t *out_item);

/* Whether `offset` goes from one element to the next with `var`, and is a multiple of `lanes`
 * wherever that is one. */
bool aotc_cuda_is_aligned_run(const aotc_term *terms, uint32_t offset, int var, int lanes);
/* Whether so many lanes of a load can be read at once. */
bool aotc_cuda_loads_vector(const aotc_site *site, const aotc_nest *nest, const aotc_term *load,
                            int var, int lanes);
/* The same for the nest's store, to an output that is aligned. */
bool aotc_cuda_stores_vector(const aotc_site *site, const aotc_nest *nest, int var, int lanes);

static inline int aotc_reduction_variable(const aotc_term *terms, const aotc_term *reduction)
{
    return (int)terms[reduction->args[1]].integer;
}

static inline uint32_t aotc_flat_offset(const aotc_term *terms, const aotc_term *load)
{
    return terms[load->args[0]].args[0];
}

static inline aotc_tensor aotc_loaded_tensor(const aotc_site *site, const aotc_nest *nest,
                                             const aotc_term *load)
{
    return aotc_tensor_of(site->graph, nest->flat.inputs[load->integer]);
}

#endif

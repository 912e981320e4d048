/* A convolution or matrix product, in the one form that all their kernels work from: a
 * grouped convolution over three axes with channels last. A matrix is an image one row high. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_PRODUCT_H
#define AOTC_CODEGEN_CPU_PRODUCT_PRODUCT_H

#include <math.h>

#include "codegen/cpu/compute/evaluator.h"
#include "codegen/cpu/product/tile.h"
#include "format/plan.h"

enum {
    AOTC_DEPTH,
    AOTC_HEIGHT,
    AOTC_WIDTH
};

/* It has no padding, so that it can be compared as bytes. */
typedef struct aotc_geometry {
    int64_t batch, groups;
    int64_t channels, filters; /* in each group */
    int64_t in[3], out[3], taps[3], stride[3], dilation[3], pad[3], pad_after[3];
    /* The batch and the images above have the typical size, for estimates. Kernels go by these. */
    struct aotc_image_extents {
        aotc_extent batch, in[3], out[3];
    } size;
    /* How far apart neighbours are, in elements. */
    int64_t pixel_stride, channel_stride;
    struct {
        int64_t image, filter, channel; /* `image` is 0 where all of the batch share them */
    } weight_strides;
    const void *weights; /* NULL unless they are constant; int8 if the source is bytes */
    int64_t pad_value;
    int64_t short_words; /* of int8 weights: how many x86 is to sum in 16 bits; see ir/weights.h */
    double remainder_share; /* the extra steps that this takes for each word: see remainders.h */
    aotc_dtype source_type;
    /* Of constant float32 weights: see ir/weights.h. The first three are flags. */
    int32_t has_exact_filter, flushes_weights, must_stay_narrow;
    double greatest_weight;
    const aotc_tile_format *narrow_format; /* that holds them exactly, or NULL */
} aotc_geometry;

aotc_geometry aotc_geometry_of(const aotc_graph *graph, const aotc_node *node);

static inline bool aotc_is_integer(const aotc_geometry *g)
{
    return g->source_type != AOTC_FLOAT32;
}

static inline int64_t aotc_volume(const int64_t extents[3])
{
    return extents[0] * extents[1] * extents[2];
}

/* The result is a matrix, with a row for each pixel and a column for each filter. */
static inline int64_t aotc_result_rows(const aotc_geometry *g)
{
    return g->batch * aotc_volume(g->out);
}

static inline int64_t aotc_result_columns(const aotc_geometry *g)
{
    return g->groups * g->filters;
}

static inline int64_t aotc_depth(const aotc_geometry *g)
{
    return g->channels * aotc_volume(g->taps);
}

/* The same at any size. */
aotc_extent aotc_rows_of(const aotc_geometry *g);

/* Of tiles of this height that cover `rows`, how many rows the last is sure to have. */
int aotc_rows_in_last_tile(aotc_extent rows, int height);

static inline double aotc_multiply_adds(const aotc_geometry *g)
{
    return (double)aotc_result_rows(g) * (double)aotc_result_columns(g) * (double)g->channels *
           (double)aotc_volume(g->taps);
}

/* How many of the source's pixels are read for each row of the result. */
static inline double aotc_pixels_per_row(const aotc_geometry *g)
{
    return fmin((double)aotc_volume(g->in) / (double)aotc_volume(g->out),
                (double)aotc_volume(g->taps));
}

static inline int64_t aotc_reach(const aotc_geometry *g, int axis)
{
    return aotc_reach_of(g->taps[axis], g->dilation[axis]);
}

static inline bool aotc_weights_are_packable(const aotc_geometry *g)
{
    return g->weights && g->weight_strides.image == 0;
}

/* Whether a method may add weights to each other or to data. Sums of exact filters would no longer
 * be exact, and those of huge ones could overflow. */
static inline bool aotc_weights_may_be_mixed(const aotc_geometry *g)
{
    const double huge = 1e12;
    return !g->has_exact_filter && g->greatest_weight <= huge;
}

/* Whether the factors may be rounded to bfloat16. Small whole weights count or select, and are to
 * keep their data as it is. */
bool aotc_may_round(const aotc_geometry *g, const aotc_target *target);

/* Whether some window along `axis` sticks out of the image. */
bool aotc_is_padded(const aotc_geometry *g, int axis);
/* Whether each row of the result comes from the same row of the source alone. */
bool aotc_is_pointwise(const aotc_geometry *g);

static inline float aotc_flush_denormal(float weight)
{
    return fabsf(weight) < 0x1p-126F ? 0 : weight;
}

static inline float aotc_packed_weight(const aotc_geometry *g, float weight)
{
    return g->flushes_weights ? aotc_flush_denormal(weight) : weight;
}

static inline float aotc_weight(const aotc_geometry *g, int64_t filter, int64_t channel,
                                int64_t tap)
{
    int64_t at = filter * g->weight_strides.filter + channel * g->weight_strides.channel + tap;
    return aotc_is_integer(g) ? (float)((const int8_t *)g->weights)[at]
                              : aotc_packed_weight(g, ((const float *)g->weights)[at]);
}

/* The address `index` elements further on in the source. */
LLVMValueRef aotc_advance_source(const aotc_emitter *e, const aotc_geometry *g,
                                 LLVMValueRef address, LLVMValueRef index);
/* Of a source of bytes: as many as `type` has lanes, widened to its integers. */
LLVMValueRef aotc_load_bytes(const aotc_emitter *e, const aotc_geometry *g, LLVMValueRef address,
                             LLVMTypeRef type);

/* Applies a node's epilogue to its products, and stores them. */
typedef struct aotc_epilogue {
    aotc_nest nest;
    aotc_evaluator evaluator;
    enum {
        AOTC_SUMS_FLOATS,
        AOTC_SUMS_INTEGERS,    /* int32, in vectors that are typed as floats */
        AOTC_SUMS_WHOLE_FLOATS /* integers that were summed as floats */
    } sums;
} aotc_epilogue;

/* Call it before any loop is open. On false the graph has failed. */
bool aotc_epilogue_start(aotc_epilogue *epilogue, const aotc_emitter *e, const aotc_site *site,
                         const aotc_geometry *g);
/* `products` is a vector of those in `row`, from `column` on. */
void aotc_finish_products(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                          LLVMValueRef products);
/* The same for `count` products in memory. */
void aotc_finish_row(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                     LLVMValueRef products, int64_t count);
/* Starts to fetch what finishing those products will read and write. The row may not exist. */
void aotc_prefetch_row(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                       int64_t count);
/* Finishes one of the equally high tiles that cover the result, whose last rows may not exist. A
 * long epilogue takes the products from `spill`, which has room for them. */
void aotc_finish_even_tile(aotc_epilogue *epilogue, const aotc_tile *tile, LLVMValueRef first_row,
                           LLVMValueRef column, int64_t columns, LLVMValueRef spill);

#endif

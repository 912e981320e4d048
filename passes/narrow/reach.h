/* Guesses how far from zero a value may reach, from its formula alone, given that a layer's result
 * is of an ordinary size. It tells an activation from a mask, a variance or a long sum. */
#ifndef AOTC_PASSES_NARROW_REACH_H
#define AOTC_PASSES_NARROW_REACH_H

#include "ir/graph.h"

/* What a value is made of. Of several, the last counts. */
typedef enum aotc_origin {
    AOTC_FROM_CONSTANTS, /* and from flags and bytes */
    AOTC_FROM_DATA,      /* numbers of unknown meaning: the caller's, indices and counts */
    AOTC_FROM_PRODUCTS
} aotc_origin;

typedef struct aotc_reach {
    double above, below; /* neither is negative */
    aotc_origin origin;
} aotc_reach;

/* Of a product's sums, or of data. */
aotc_reach aotc_ordinary_reach(aotc_origin origin);
aotc_reach aotc_constant_reach(const aotc_tensor *constant);
/* Of a value that holds elements of both. */
aotc_reach aotc_join_reaches(aotc_reach a, aotc_reach b);
/* `inputs` has an item for each of the node's inputs, and `terms` room for one for each term. */
aotc_reach aotc_body_reach(const aotc_body *body, const aotc_reach *inputs, aotc_reach product,
                           aotc_reach *terms);

bool aotc_reach_fits_float16(aotc_reach reach);
/* Whether it is of a size that the data has no say in, as after a norm. */
bool aotc_reach_is_normalised(aotc_reach reach);
/* Whether weights of that float type neither overflow, nor are all among its denormal numbers. */
bool aotc_weights_fit(const aotc_tensor *weights, aotc_dtype dtype);

#endif

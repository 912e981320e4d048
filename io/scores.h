/* The largest of a classifier's scores. */
#ifndef AOTC_IO_SCORES_H
#define AOTC_IO_SCORES_H

#include "ir/tensor.h"

enum {
    AOTC_USUAL_TOP_SCORES = 5
};

/* How many scores a row has: the last extent that is not 1, batch aside. 0 if that is open. */
int64_t aotc_score_count(const aotc_shape *shape);

/* Of the `width` elements from number `first` on, finds the `count` largest, and gives their
 * positions among those, best first. Equal scores keep their order, and a NaN leads so that it is
 * seen. Returns how many it gave, which is less than `count` only if `width` is. */
size_t aotc_top_scores(const aotc_tensor *scores, int64_t first, int64_t width, size_t count,
                       int64_t *out_positions);

#endif

/* The largest scores in each row of an output, with their labels. */
#ifndef AOTC_SERVE_FORMATS_RANKING_H
#define AOTC_SERVE_FORMATS_RANKING_H

#include "serve/formats/inference.h"

enum {
    AOTC_MOST_TOP_SCORES = 1000
};

/* A row has a score for each label. Without labels it is a position on the first axis, or all of a
 * vector. */
typedef struct aotc_ranking {
    const aotc_plan *labelled; /* NULL if the output has no labels */
    size_t output;
    const aotc_tensor *scores;
    int row_axes; /* the first ones, which tell rows apart */
    int64_t rows, width;
    size_t count; /* for each row */
    /* Of the row that was ranked last. */
    int64_t first;
    int64_t positions[AOTC_MOST_TOP_SCORES];
} aotc_ranking;

/* Fails if the answer would list too many. */
aotc_status aotc_ranking_start(const aotc_inference *inference, const aotc_wanted_output *wanted,
                               aotc_ranking *out_ranking, aotc_diag *diag);
void aotc_ranking_rank(aotc_ranking *ranking, int64_t row);
/* Of the score in that place, the best being 0. NULL if it has none. */
const char *aotc_ranking_label(const aotc_ranking *ranking, size_t place);
void aotc_ranking_write_score(FILE *out, const aotc_ranking *ranking, size_t place);

#endif

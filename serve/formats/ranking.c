#include "serve/formats/ranking.h"

#include <inttypes.h>

#include "base/checked.h"
#include "io/array_text.h"
#include "io/scores.h"

enum {
    MOST_LISTED_SCORES = 1000000
};

aotc_status aotc_ranking_start(const aotc_inference *inference, const aotc_wanted_output *wanted,
                               aotc_ranking *out_ranking, aotc_diag *diag)
{
    const aotc_tensor *scores = &inference->outputs[wanted->index];
    int row_axes = scores->shape.rank > 1;
    int64_t rows = aotc_shape_span(&scores->shape, 0, row_axes);
    int64_t width = aotc_shape_span(&scores->shape, row_axes, scores->shape.rank);
    int64_t count = aotc_min_i64((int64_t)wanted->top, width);
    if (rows * count > MOST_LISTED_SCORES)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "the answer would list %" PRId64 " scores, and the limit is %d",
                         rows * count, MOST_LISTED_SCORES);
    *out_ranking = (aotc_ranking){.plan = inference->plan,
                                  .output = wanted->index,
                                  .scores = scores,
                                  .rows = rows,
                                  .width = width,
                                  .count = (size_t)count};
    return AOTC_OK;
}

void aotc_ranking_rank(aotc_ranking *ranking, int64_t row)
{
    ranking->first = row * ranking->width;
    aotc_top_scores(ranking->scores, ranking->first, ranking->width, ranking->count,
                    ranking->positions);
}

const char *aotc_ranking_label(const aotc_ranking *ranking, size_t place)
{
    (void)ranking, (void)place;
    return NULL;
}

void aotc_ranking_write_score(FILE *out, const aotc_ranking *ranking, size_t place)
{
    aotc_write_json_element(out, ranking->scores, ranking->first + ranking->positions[place]);
}

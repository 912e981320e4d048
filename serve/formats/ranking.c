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
    int64_t labels = (int64_t)aotc_plan_label_count(inference->plan, wanted->index);
    bool has_labels = labels == aotc_score_count(&scores->shape);
    int row_axes = scores->shape.rank > 1;
    while (has_labels && row_axes + 1 < scores->shape.rank &&
           aotc_shape_span(&scores->shape, row_axes, scores->shape.rank) != labels)
        row_axes++;
    int64_t rows = aotc_shape_span(&scores->shape, 0, row_axes);
    int64_t width = aotc_shape_span(&scores->shape, row_axes, scores->shape.rank);
    int64_t count = aotc_min_i64((int64_t)wanted->top, width);
    if (rows * count > MOST_LISTED_SCORES)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "the answer would list %" PRId64 " scores, and the limit is %d",
                         rows * count, MOST_LISTED_SCORES);
    *out_ranking = (aotc_ranking){.labelled = has_labels ? inference->plan : NULL,
                                  .output = wanted->index,
                                  .scores = scores,
                                  .row_axes = row_axes,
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
    size_t position = (size_t)ranking->positions[place];
    return ranking->labelled ? aotc_plan_label(ranking->labelled, ranking->output, position) : NULL;
}

void aotc_ranking_write_score(FILE *out, const aotc_ranking *ranking, size_t place)
{
    aotc_write_json_element(out, ranking->scores, ranking->first + ranking->positions[place]);
}

#include "io/scores.h"

#include <math.h>
#include <string.h>

static bool beats(const aotc_tensor *scores, int64_t a, int64_t b)
{
    if (!aotc_dtype_is_float(scores->dtype))
        return aotc_element_as_int(scores->dtype, scores->data, a) >
               aotc_element_as_int(scores->dtype, scores->data, b);
    double ours = aotc_element_as_double(scores->dtype, scores->data, a);
    double theirs = aotc_element_as_double(scores->dtype, scores->data, b);
    return ours > theirs || (isnan(ours) && !isnan(theirs));
}

size_t aotc_top_scores(const aotc_tensor *scores, int64_t first, int64_t width, size_t count,
                       int64_t *out_positions)
{
    size_t found = 0;
    for (int64_t position = 0; position < width; position++) {
        size_t place = 0;
        for (size_t end = found; place < end;) {
            size_t middle = place + (end - place) / 2;
            if (beats(scores, first + position, first + out_positions[middle]))
                end = middle;
            else
                place = middle + 1;
        }
        if (place == count)
            continue;
        found += found < count;
        memmove(out_positions + place + 1, out_positions + place,
                (found - 1 - place) * sizeof *out_positions);
        out_positions[place] = position;
    }
    return found;
}

int64_t aotc_score_count(const aotc_shape *shape)
{
    for (int axis = shape->rank - 1; axis >= (shape->rank > 1); axis--) {
        if (shape->formulas[axis])
            return 0;
        if (shape->dims[axis] != 1)
            return shape->dims[axis];
    }
    return 1;
}

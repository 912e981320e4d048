#include "frontend/rearrangements.h"

const aotc_rearrangement aotc_rearrangements[] = {
    {.least_rank = 3,
     .from = -1,
     .to = 1,
     .finding =
         "has its channels last (NHWC), but the graph takes them first (NCHW). Transpose it"},
    {.least_rank = 3,
     .from = 1,
     .to = -1,
     .finding =
         "has its channels first (NCHW), but the graph takes them last (NHWC). Transpose it"},
    {.least_rank = 1, .adds_batch = true, .finding = "lacks the batch axis. Reshape it"},
    {.least_rank = 3,
     .adds_batch = true,
     .from = -1,
     .to = 1,
     .finding = "is one image with its channels last (HWC), but the graph takes a batch with them "
                "first (NCHW). Transpose and reshape it"},
    {0},
};

bool aotc_rearrange(const aotc_rearrangement *change, aotc_shape *shape, aotc_axis_names *names)
{
    if (shape->rank < change->least_rank || shape->rank == AOTC_MAX_RANK)
        return false;
    aotc_shape given = *shape;
    aotc_axis_names given_names = *names;
    shape->rank += change->adds_batch;
    int from = change->from < 0 ? shape->rank - 1 : change->from;
    int to = change->to < 0 ? shape->rank - 1 : change->to;
    for (int i = 0, next = 0; i < shape->rank; i++) {
        next += next == from;
        int source = (i == to ? from : next++) - change->adds_batch;
        shape->dims[i] = source < 0 ? 1 : given.dims[source];
        names->of[i] = source < 0 ? NULL : given_names.of[source];
    }
    return true;
}

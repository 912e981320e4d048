/* The usual ways in which a user's array has its axes mixed up. */
#ifndef AOTC_FRONTEND_REARRANGEMENTS_H
#define AOTC_FRONTEND_REARRANGEMENTS_H

#include "frontend/model.h"

typedef struct aotc_rearrangement {
    int least_rank;
    bool adds_batch;     /* an axis of 1, before the move */
    int from, to;        /* the axis that moves; negative from the end */
    const char *finding; /* goes between an input's name and " to SHAPE" */
} aotc_rearrangement;

/* Ends with a zeroed one. */
extern const aotc_rearrangement aotc_rearrangements[];

/* Undoes the mix-up. False, and nothing changes, if it does not apply to this rank. */
bool aotc_rearrange(const aotc_rearrangement *change, aotc_shape *shape, aotc_axis_names *names);

#endif

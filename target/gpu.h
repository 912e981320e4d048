/* All that the cost model knows of a GPU. A plan runs on any, and is made for an H100. */
#ifndef AOTC_TARGET_GPU_H
#define AOTC_TARGET_GPU_H

#include "target/precision.h"

typedef struct aotc_gpu {
    /* What a kernel takes in a graph if it has next to no work. Others can run meanwhile. */
    double launch_nanoseconds;
    /* What a step loses by waiting for another stream, its early launch included. */
    double event_nanoseconds;
    /* What a graph takes longer to launch once it has branches. */
    double branching_nanoseconds;
    /* What the whole device keeps up in ordinary networks, in a nanosecond. */
    double product_flops[AOTC_PRECISION_COUNT], other_flops, bytes;
} aotc_gpu;

extern const aotc_gpu aotc_nominal_gpu;

#endif

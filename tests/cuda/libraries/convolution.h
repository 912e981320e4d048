/* What a cuDNN operation graph computes, read from the attributes that its caller set. */
#ifndef AOTC_TESTS_CUDA_CONVOLUTION_H
#define AOTC_TESTS_CUDA_CONVOLUTION_H

#include "../device/device.h"
#include "elements.h"

enum {
    MOCK_AXES = 5, /* N, C, D, H, W: fewer spatial axes come after ones */
    MOCK_SPATIAL_AXES = 3,
    MOCK_STAGES = 4
};

typedef struct mock_tensor {
    int64_t uid, alignment;
    bool is_virtual;
    int64_t dims[MOCK_AXES], strides[MOCK_AXES];
    uintptr_t address;
    mock_type type;
} mock_tensor;

/* One pointwise operation: a sum if not a ReLU. */
typedef struct mock_stage {
    bool is_relu, keeps_nan;
    double scale, addend_scale;
    mock_tensor addend;
} mock_stage;

typedef struct mock_convolution {
    mock_tensor source, filters, result;
    int64_t strides[MOCK_SPATIAL_AXES], dilations[MOCK_SPATIAL_AXES], pads[MOCK_SPATIAL_AXES];
    bool flips, uses_tf32;
    double alpha, beta;
    mock_stage stages[MOCK_STAGES];
    int stage_count;
} mock_convolution;

void mock_convolve(const mock_convolution *convolution);

#endif

/* cuDNN's descriptors: each is a real one, beside a copy of the attributes that it was given. */
#ifndef AOTC_TESTS_CUDA_DESCRIPTORS_H
#define AOTC_TESTS_CUDA_DESCRIPTORS_H

#include <cudnn.h>

#include "convolution.h"

typedef struct mock_attribute {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    void *values;
    struct mock_attribute *next;
} mock_attribute;

typedef struct mock_descriptor {
    mock_object object;
    cudnnBackendDescriptorType_t type;
    cudnnBackendDescriptor_t real;
    bool is_final;
    mock_attribute *attributes;
    /* Of a graph, and of all that is made from it. */
    const mock_convolution *convolution;
} mock_descriptor;

/* NULL if it was never set. */
const mock_attribute *mock_find_attribute(const mock_descriptor *descriptor,
                                          cudnnBackendAttributeName_t name);
/* The descriptor that an attribute names. */
const mock_descriptor *mock_part(const mock_descriptor *descriptor,
                                 cudnnBackendAttributeName_t name);
/* Checks what cuDNN itself lets pass. */
mock_convolution mock_read_graph(const mock_descriptor *graph);
/* Fills in the tensors' addresses, and returns the workspace's. */
uintptr_t mock_bind(mock_convolution *convolution, const mock_descriptor *pack);

#endif

/* Arrays of the three float types that the libraries are simulated for. */
#ifndef AOTC_TESTS_CUDA_ELEMENTS_H
#define AOTC_TESTS_CUDA_ELEMENTS_H

#include <string.h>

#include "../device/hooks.h"

typedef enum mock_type {
    MOCK_FLOAT32,
    MOCK_FLOAT16,
    MOCK_BFLOAT16
} mock_type;

typedef struct mock_array {
    void *elements;
    mock_type type;
} mock_array;

static inline size_t mock_size_of(mock_type type)
{
    return type == MOCK_FLOAT32 ? sizeof(float) : sizeof(uint16_t);
}

static inline float mock_element(mock_array array, int64_t at)
{
    if (array.type == MOCK_FLOAT32)
        return ((const float *)array.elements)[at];
    uint16_t bits = ((const uint16_t *)array.elements)[at];
    if (array.type == MOCK_FLOAT16)
        return half_to_float(bits);
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits << 16}, sizeof value);
    return value;
}

static inline void mock_set_element(mock_array array, int64_t at, float value)
{
    if (array.type == MOCK_FLOAT32)
        ((float *)array.elements)[at] = value;
    else
        ((uint16_t *)array.elements)[at] =
            array.type == MOCK_FLOAT16 ? float_to_half(value) : float_to_bfloat16(value);
}

#endif

#include "ir/tensor.h"

#include <math.h>
#include <stdio.h>

#include "base/checked.h"

aotc_shape aotc_shape_from(int rank, const aotc_extent *axes)
{
    aotc_shape shape = {0};
    for (int i = 0; i < rank; i++)
        aotc_append_axis(&shape, axes[i]);
    return shape;
}

bool aotc_shape_valid(const aotc_shape *shape)
{
    if (shape->rank < 0 || shape->rank > AOTC_MAX_RANK)
        return false;
    /* An empty axis counts as 1, so that the strides of an empty tensor are in range too. */
    int64_t size = 1;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0 || !aotc_checked_mul(size, aotc_max_i64(shape->dims[i], 1), &size))
            return false;
    }
    return size <= AOTC_MAX_ELEMENTS;
}

bool aotc_shape_is_open(const aotc_shape *shape)
{
    for (int i = 0; i < shape->rank; i++) {
        if (shape->formulas[i])
            return true;
    }
    return false;
}

bool aotc_shape_equal(const aotc_shape *a, const aotc_shape *b)
{
    bool equal = a->rank == b->rank;
    for (int i = 0; equal && i < a->rank; i++)
        equal = aotc_extent_equal(aotc_axis(a, i), aotc_axis(b, i));
    return equal;
}

bool aotc_shape_is_empty(const aotc_shape *shape)
{
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] == 0 && aotc_extent_is(aotc_axis(shape, i), 0))
            return true;
    }
    return false;
}

aotc_extent aotc_span_of(const aotc_shape *shape, int first, int end)
{
    aotc_extent span = aotc_fixed(1);
    for (int i = first; i < end; i++)
        span = aotc_extent_mul(span, aotc_axis(shape, i));
    return span;
}

aotc_extent aotc_shape_count(const aotc_shape *shape)
{
    return aotc_span_of(shape, 0, shape->rank);
}

void aotc_strides_of(const aotc_shape *shape, aotc_extent out_strides[AOTC_MAX_RANK])
{
    for (int i = 0; i < shape->rank; i++)
        out_strides[i] = aotc_span_of(shape, i + 1, shape->rank);
}

aotc_shape aotc_shape_at(const aotc_shape *shape, const aotc_sizes *sizes)
{
    aotc_shape fixed = {0};
    for (int i = 0; i < shape->rank; i++)
        aotc_append_axis(&fixed, aotc_extent_at(aotc_axis(shape, i), sizes));
    return fixed;
}

int64_t aotc_shape_span(const aotc_shape *shape, int first, int end)
{
    int64_t size = 1;
    for (int i = first; i < end; i++) {
        if (!aotc_checked_mul(size, shape->dims[i], &size))
            return INT64_MAX;
    }
    return size;
}

int64_t aotc_shape_size(const aotc_shape *shape)
{
    return aotc_shape_span(shape, 0, shape->rank);
}

void aotc_shape_strides(const aotc_shape *shape, int64_t out_strides[AOTC_MAX_RANK])
{
    for (int i = 0; i < shape->rank; i++)
        out_strides[i] = aotc_shape_span(shape, i + 1, shape->rank);
}

aotc_shape_text aotc_shape_format(const aotc_shape *shape)
{
    aotc_shape_text out = {"("};
    size_t used = 1;
    for (int i = 0; i < shape->rank && i < AOTC_MAX_RANK; i++) {
        aotc_extent as_written = {shape->dims[i], shape->formulas[i]};
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%s", i ? ", " : "",
                                 AOTC_EXTENT_TEXT(as_written));
    }
    out.text[used] = ')';
    return out;
}

size_t aotc_tensor_bytes(const aotc_tensor *tensor)
{
    return (size_t)aotc_shape_size(&tensor->shape) * aotc_dtype_size(tensor->dtype);
}

int64_t aotc_truncate(double value)
{
    return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
}

double aotc_element_as_double(aotc_dtype dtype, const void *data, int64_t at)
{
    switch ((int)dtype) {
    case AOTC_FLOAT32: return ((const float *)data)[at];
    case AOTC_FLOAT64: return ((const double *)data)[at];
    case AOTC_FLOAT16: return aotc_half_to_float(((const uint16_t *)data)[at]);
    case AOTC_BFLOAT16: return aotc_bfloat16_to_float(((const uint16_t *)data)[at]);
    default: return (double)aotc_element_as_int(dtype, data, at);
    }
}

int64_t aotc_element_as_int(aotc_dtype dtype, const void *data, int64_t at)
{
    switch (dtype) {
    case AOTC_UINT8: return ((const uint8_t *)data)[at];
    case AOTC_BOOL: return ((const uint8_t *)data)[at] != 0;
    case AOTC_INT8: return ((const int8_t *)data)[at];
    case AOTC_INT32: return ((const int32_t *)data)[at];
    case AOTC_INT64: return ((const int64_t *)data)[at];
    default: return aotc_truncate(aotc_element_as_double(dtype, data, at));
    }
}

void aotc_element_set_double(aotc_dtype dtype, void *data, int64_t at, double value)
{
    switch ((int)dtype) {
    case AOTC_FLOAT32: ((float *)data)[at] = (float)value; break;
    case AOTC_FLOAT64: ((double *)data)[at] = value; break;
    case AOTC_FLOAT16: ((uint16_t *)data)[at] = aotc_float_to_half((float)value); break;
    case AOTC_BFLOAT16: ((uint16_t *)data)[at] = aotc_float_to_bfloat16((float)value); break;
    case AOTC_BOOL: ((uint8_t *)data)[at] = value != 0; break;
    default: aotc_element_set_int(dtype, data, at, aotc_truncate(value));
    }
}

void aotc_element_set_int(aotc_dtype dtype, void *data, int64_t at, int64_t value)
{
    switch (dtype) {
    case AOTC_UINT8:
    case AOTC_INT8: ((uint8_t *)data)[at] = (uint8_t)value; break;
    case AOTC_BOOL: ((uint8_t *)data)[at] = value != 0; break;
    case AOTC_INT32: ((uint32_t *)data)[at] = (uint32_t)value; break;
    case AOTC_INT64: ((int64_t *)data)[at] = value; break;
    default: aotc_element_set_double(dtype, data, at, (double)value);
    }
}

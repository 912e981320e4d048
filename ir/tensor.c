#include "ir/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"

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

bool aotc_shape_equal(const aotc_shape *a, const aotc_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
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
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 i ? ", " : "", shape->dims[i]);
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
    switch (dtype) {
    case AOTC_FLOAT32: return ((const float *)data)[at];
    case AOTC_FLOAT64: return ((const double *)data)[at];
    case AOTC_FLOAT16: return aotc_half_to_float(((const uint16_t *)data)[at]);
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
    switch (dtype) {
    case AOTC_FLOAT32: ((float *)data)[at] = (float)value; break;
    case AOTC_FLOAT64: ((double *)data)[at] = value; break;
    case AOTC_FLOAT16: ((uint16_t *)data)[at] = aotc_float_to_half((float)value); break;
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

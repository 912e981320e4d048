/* Shapes, and dense row-major arrays. */
#ifndef AOTC_IR_TENSOR_H
#define AOTC_IR_TENSOR_H

#include "base/dtype.h"

/* No tensor has more elements than this, so that byte counts and indices cannot overflow. */
#define AOTC_MAX_ELEMENTS ((int64_t)1 << 40)

typedef struct aotc_shape {
    int rank;
    int64_t dims[AOTC_MAX_RANK];
} aotc_shape;

#define AOTC_SHAPE(...)                                                                            \
    ((aotc_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

typedef struct aotc_tensor {
    aotc_dtype dtype;
    aotc_shape shape;
    const void *data; /* aligned for its type; NULL where only the type is known */
} aotc_tensor;

/* False for a negative extent, or for too many axes or elements. */
bool aotc_shape_valid(const aotc_shape *shape);
bool aotc_shape_equal(const aotc_shape *a, const aotc_shape *b);
int64_t aotc_shape_size(const aotc_shape *shape);
/* The product of the extents of axes `first` to `end` - 1. */
int64_t aotc_shape_span(const aotc_shape *shape, int first, int end);
void aotc_shape_strides(const aotc_shape *shape, int64_t out_strides[AOTC_MAX_RANK]);

/* "(1, 3, 224, 224)", for messages. The macro's text lasts to the end of the full expression. */
typedef struct aotc_shape_text {
    char text[AOTC_MAX_RANK * 22 + 3];
} aotc_shape_text;
aotc_shape_text aotc_shape_format(const aotc_shape *shape);
#define AOTC_SHAPE_TEXT(shape) (aotc_shape_format(shape).text)

size_t aotc_tensor_bytes(const aotc_tensor *tensor);

/* One element of any type. Floats become integers as by aotc_truncate(), integers wrap, and a
 * bool is true for all but zero. */
double aotc_element_as_double(aotc_dtype dtype, const void *data, int64_t at);
int64_t aotc_element_as_int(aotc_dtype dtype, const void *data, int64_t at);
void aotc_element_set_double(aotc_dtype dtype, void *data, int64_t at, double value);
void aotc_element_set_int(aotc_dtype dtype, void *data, int64_t at, int64_t value);

/* Rounds toward zero. NaN and values out of range give INT64_MIN, as on x86. */
int64_t aotc_truncate(double value);

#endif

#include "ir/weights.h"

#include <float.h>
#include <math.h>

/* Training leaves dead filters of denormal numbers, which are fixed-point by their format. */
#define DEAD_FILTER 1e-30

int aotc_filter_axis(const aotc_graph *graph, const aotc_node *product)
{
    int rank = aotc_tensor_of(graph, product->inputs[1]).shape.rank;
    return product->kind == AOTC_NODE_CONV ? 0 : rank - (product->matmul.transpose_b ? 2 : 1);
}

int aotc_channel_axis(const aotc_graph *graph, const aotc_node *product)
{
    return product->kind == AOTC_NODE_CONV ? 1 : aotc_shape_of(graph, product->inputs[0])->rank - 1;
}

float aotc_nearest_bfloat16(float weight)
{
    return aotc_bfloat16_to_float(aotc_float_to_bfloat16(weight));
}

static bool is_int8(float weight)
{
    return weight >= INT8_MIN && weight <= INT8_MAX && weight == (float)(int)weight;
}

static bool is_bfloat16(float weight)
{
    return aotc_nearest_bfloat16(weight) == weight;
}

static bool is_float16(float weight)
{
    return aotc_half_to_float(aotc_float_to_half(weight)) == weight;
}

static bool all_are(bool (*fits)(float), const aotc_tensor *weights)
{
    int64_t i = 0, count = aotc_shape_size(&weights->shape);
    while (i < count && fits(((const float *)weights->data)[i]))
        i++;
    return i == count;
}

aotc_weight_form aotc_narrowest_form(const aotc_tensor *weights)
{
    if (all_are(is_int8, weights))
        return AOTC_FORM_INT8;
    if (all_are(is_bfloat16, weights))
        return AOTC_FORM_BFLOAT16;
    return all_are(is_float16, weights) ? AOTC_FORM_FLOAT16 : AOTC_FORM_FLOAT32;
}

float aotc_greatest_short_total(const float *filter, int64_t depth, int words)
{
    const int64_t in_word = 4, span = in_word * words;
    float greatest = 0;
    for (int64_t start = 0; start < depth; start += span) {
        for (int64_t pair = start; pair < start + in_word; pair += 2) {
            float sum = 0, size = 0;
            for (int64_t i = pair; i < start + span && i < depth; i += i % 2 ? in_word - 1 : 1) {
                sum += filter[i];
                size += fabsf(filter[i]);
            }
            float total = (size + fabsf(sum)) / 2;
            greatest = total > greatest ? total : greatest;
        }
    }
    return greatest;
}

/* The largest power of two that divides a finite number other than 0. */
static double lowest_bit(float number)
{
    int exponent;
    int32_t digits = (int32_t)ldexpf(frexpf(fabsf(number), &exponent), FLT_MANT_DIG);
    return ldexp(digits & -digits, exponent - FLT_MANT_DIG);
}

/* The filter is `runs` runs of `length` weights, which start `pitch` apart. */
static bool is_exact(const float *filter, int64_t runs, int64_t length, int64_t pitch)
{
    double total = 0, unit = INFINITY;
    for (int64_t run = 0; run < runs; run++) {
        for (int64_t i = 0; i < length; i++) {
            float weight = filter[run * pitch + i];
            if (!isfinite(weight))
                return false;
            total += fabsf(weight);
            unit = weight == 0 ? unit : fmin(unit, lowest_bit(weight));
            if (total > ldexp(unit, FLT_MANT_DIG))
                return false;
        }
    }
    return total > DEAD_FILTER;
}

bool aotc_has_exact_filter(const aotc_graph *graph, const aotc_node *product)
{
    aotc_tensor weights = aotc_tensor_of(graph, product->inputs[1]);
    int axis = aotc_filter_axis(graph, product);
    int64_t filters = weights.shape.dims[axis], runs = aotc_shape_span(&weights.shape, 0, axis);
    int64_t length = aotc_shape_span(&weights.shape, axis + 1, weights.shape.rank);
    for (int64_t filter = 0; filter < filters; filter++) {
        if (is_exact((const float *)weights.data + filter * length, runs, length, filters * length))
            return true;
    }
    return false;
}

aotc_magnitudes aotc_measure(const aotc_tensor *constant)
{
    int64_t count = aotc_shape_size(&constant->shape);
    aotc_magnitudes found = {.least = INFINITY};
    for (int64_t i = 0; i < count; i++) {
        double size = fabs(constant->dtype == AOTC_FLOAT32
                               ? ((const float *)constant->data)[i]
                               : aotc_element_as_double(constant->dtype, constant->data, i));
        size = isnan(size) ? INFINITY : size;
        found.least = size < found.least ? size : found.least;
        found.greatest = size > found.greatest ? size : found.greatest;
        found.mean += size;
    }
    found.mean /= (double)(count > 0 ? count : 1);
    return found;
}

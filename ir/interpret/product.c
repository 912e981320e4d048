/* Convolutions and matrix products. Both are a widened left matrix times a right one, of which a
 * panel of a few columns is gathered at a time. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "ir/interpret/parts.h"
#include "ir/ops/formulas.h"

enum {
    PANEL = 16
};

typedef struct product {
    const aotc_node *node;
    aotc_tensor inputs[2]; /* with their data */
    aotc_shape shape;      /* of the result */
    int64_t rows, depth, columns;
    aotc_scalar *left;  /* (rows, depth) */
    aotc_scalar *panel; /* (depth, PANEL) */
    aotc_scalar *result;
} product;

static aotc_scalar element(const aotc_tensor *tensor, int64_t at)
{
    return aotc_scalar_load(tensor->dtype, tensor->data, at);
}

static aotc_scalar weight(const product *p, int64_t at)
{
    aotc_scalar given = element(&p->inputs[1], at);
    if (aotc_dtype_is_narrow_float(p->inputs[0].dtype))
        given.real = aotc_element_value(p->inputs[0].dtype, given.real);
    return given;
}

static void multiply_reals(const double *row, const double *panel, int64_t depth,
                           aotc_scalar *out_sums)
{
    double sums[PANEL] = {0};
    for (int64_t k = 0; k < depth; k++) {
#pragma GCC unroll 16
        for (int j = 0; j < PANEL; j++)
            sums[j] += row[k] * panel[k * PANEL + j];
    }
    memcpy(out_sums, sums, sizeof sums);
}

static void multiply_integers(const aotc_scalar *row, const aotc_scalar *panel, int64_t depth,
                              aotc_scalar *out_sums)
{
    uint64_t sums[PANEL] = {0};
    for (int64_t k = 0; k < depth; k++) {
        for (int j = 0; j < PANEL; j++)
            sums[j] += (uint64_t)row[k].integer * (uint64_t)panel[k * PANEL + j].integer;
    }
    memcpy(out_sums, sums, sizeof sums);
}

/* Multiplies `left` by the panel, whose first column is column `first` of the result at `out`. */
static void multiply_panel(const product *p, int64_t first, aotc_scalar *out, int64_t row_stride,
                           int64_t column_stride)
{
    for (int64_t row = 0; row < p->rows; row++) {
        aotc_scalar sums[PANEL];
        const aotc_scalar *left = p->left + row * p->depth;
        if (aotc_dtype_is_float(p->inputs[0].dtype))
            multiply_reals((const double *)left, (const double *)p->panel, p->depth, sums);
        else
            multiply_integers(left, p->panel, p->depth, sums);
        for (int64_t j = 0; j < PANEL && first + j < p->columns; j++)
            out[row * row_stride + (first + j) * column_stride] = sums[j];
    }
}

static void multiply_matrices(const product *p, int64_t batch)
{
    aotc_matmul matmul = p->node->matmul;
    int64_t a_start = batch * p->rows * p->depth;
    int64_t b_start = batch * p->depth * p->columns;
    for (int64_t i = 0; i < p->rows; i++) {
        for (int64_t k = 0; k < p->depth; k++) {
            int64_t at = matmul.transpose_a ? k * p->rows + i : i * p->depth + k;
            p->left[i * p->depth + k] = element(&p->inputs[0], a_start + at);
        }
    }
    for (int64_t first = 0; first < p->columns; first += PANEL) {
        for (int64_t k = 0; k < p->depth; k++) {
            for (int64_t j = first; j < aotc_min_i64(first + PANEL, p->columns); j++) {
                int64_t at = matmul.transpose_b ? j * p->depth + k : k * p->columns + j;
                p->panel[k * PANEL + j - first] = weight(p, b_start + at);
            }
        }
        multiply_panel(p, first, p->result + batch * p->rows * p->columns, p->columns, 1);
    }
}

/* Which pixel of the image a tap of the filter reads for an output pixel; -1 in the padding. */
static int64_t pixel_under(const product *p, int64_t output_pixel, int64_t tap)
{
    const aotc_conv *conv = &p->node->conv;
    int first_spatial = conv->channels_last ? 1 : 2;
    int64_t pixel = 0;
    int64_t stride = 1;
    for (int i = p->shape.rank - 2; i-- > 0;) {
        int64_t taps = p->inputs[1].shape.dims[2 + i];
        int64_t extent = p->inputs[0].shape.dims[first_spatial + i];
        int64_t output_extent = p->shape.dims[first_spatial + i];
        int64_t at = output_pixel % output_extent * conv->stride[i] +
                     tap % taps * conv->dilation[i] - conv->pad_before[i];
        if (at < 0 || at >= extent)
            return -1;
        pixel += at * stride;
        stride *= extent;
        output_pixel /= output_extent;
        tap /= taps;
    }
    return pixel;
}

/* Fills the panel with the patches of one image and group under output pixels `first` and on. */
static void gather_patches(const product *p, int64_t image, int64_t group, int64_t first)
{
    const aotc_shape *shape = &p->inputs[0].shape;
    bool last = p->node->conv.channels_last;
    int64_t channels = p->inputs[1].shape.dims[1];
    int64_t taps = aotc_shape_span(&p->inputs[1].shape, 2, shape->rank);
    int64_t pixel_stride = last ? shape->dims[shape->rank - 1] : 1;
    int64_t channel_stride = last ? 1 : aotc_shape_span(shape, 2, shape->rank);
    int64_t start =
        image * aotc_shape_span(shape, 1, shape->rank) + group * channels * channel_stride;
    for (int64_t tap = 0; tap < taps; tap++) {
        int64_t pixels[PANEL];
        for (int j = 0; j < PANEL; j++)
            pixels[j] = first + j < p->columns ? pixel_under(p, first + j, tap) : -1;
        for (int64_t channel = 0; channel < channels; channel++) {
            aotc_scalar *row = p->panel + (channel * taps + tap) * PANEL;
            for (int j = 0; j < PANEL; j++) {
                int64_t at = start + channel * channel_stride + pixels[j] * pixel_stride;
                row[j] = pixels[j] < 0 ? (aotc_scalar){.integer = p->node->conv.pad_value}
                                       : element(&p->inputs[0], at);
            }
        }
    }
}

static void convolve_group(const product *p, int64_t group)
{
    int64_t filters = p->inputs[1].shape.dims[0];
    int64_t filter_stride = p->node->conv.channels_last ? 1 : p->columns;
    int64_t pixel_stride = p->node->conv.channels_last ? filters : 1;
    for (int64_t i = 0; i < p->rows * p->depth; i++)
        p->left[i] = weight(p, group * p->rows * p->depth + i);
    for (int64_t image = 0; image < p->shape.dims[0]; image++) {
        aotc_scalar *out =
            p->result + image * filters * p->columns + group * p->rows * filter_stride;
        for (int64_t first = 0; first < p->columns; first += PANEL) {
            gather_patches(p, image, group, first);
            multiply_panel(p, first, out, filter_stride, pixel_stride);
        }
    }
}

static void measure(product *p)
{
    int rank = p->shape.rank;
    if (p->node->kind == AOTC_NODE_CONV) {
        const aotc_shape *filters = &p->inputs[1].shape;
        p->rows = filters->dims[0] / p->node->conv.groups;
        p->depth = aotc_shape_span(filters, 1, rank);
        p->columns = aotc_shape_span(&p->shape, 1, rank) / filters->dims[0];
    } else {
        p->rows = p->shape.dims[rank - 2];
        p->depth = p->inputs[0].shape.dims[rank - 1 - p->node->matmul.transpose_a];
        p->columns = p->shape.dims[rank - 1];
    }
}

/* Fills `result`, which lies in `scratch`. False when memory runs out. */
static bool multiply(const aotc_graph *graph, const aotc_node *node, const aotc_tensor factors[2],
                     aotc_arena *scratch, product *p)
{
    *p = (product){node, {factors[0], factors[1]}, aotc_tensor_of(graph, node->outputs[0]).shape};
    measure(p);
    int64_t size = aotc_shape_size(&p->shape);
    p->left = aotc_arena_zeroed(scratch, (size_t)(p->rows * p->depth), sizeof *p->left);
    p->panel = aotc_arena_zeroed(scratch, (size_t)(p->depth * PANEL), sizeof *p->panel);
    p->result = aotc_arena_zeroed(scratch, (size_t)size, sizeof *p->result);
    if (!p->left || !p->panel || !p->result)
        return false;
    if (node->kind == AOTC_NODE_CONV) {
        for (int64_t group = 0; group < node->conv.groups; group++)
            convolve_group(p, group);
    } else {
        for (int64_t batch = 0; batch < size / (p->rows * p->columns); batch++)
            multiply_matrices(p, batch);
    }
    return true;
}

static void find_factors(const aotc_graph *graph, const aotc_node *node, const void *const *inputs,
                         aotc_tensor out_factors[2])
{
    for (int i = 0; i < 2; i++) {
        out_factors[i] = aotc_tensor_of(graph, node->inputs[i]);
        out_factors[i].data = inputs[i];
    }
}

static aotc_status store(const aotc_graph *graph, const product *p, const void *const *inputs,
                         void *output, aotc_diag *diag)
{
    if (p->node->body.term_count > 0)
        return aotc_interpret_body(graph, p->node, inputs, p->result, output, diag);
    aotc_dtype dtype = aotc_tensor_of(graph, p->node->outputs[0]).dtype;
    aotc_type type = aotc_type_of(p->inputs[0].dtype);
    for (int64_t i = 0, size = aotc_shape_size(&p->shape); i < size; i++)
        aotc_scalar_store(dtype, output, i, type, p->result[i]);
    return AOTC_OK;
}

aotc_status aotc_interpret_product(const aotc_graph *graph, const aotc_node *node,
                                   const void *const *inputs, void *output, aotc_diag *diag)
{
    aotc_tensor factors[2];
    find_factors(graph, node, inputs, factors);
    aotc_arena scratch = {0};
    product p;
    aotc_status status = multiply(graph, node, factors, &scratch, &p)
                             ? store(graph, &p, inputs, output, diag)
                             : aotc_out_of_memory(diag);
    aotc_arena_release(&scratch);
    return status;
}

/* Replaces a factor's elements by their magnitudes, and multiplies `*quantum` by their quantum. */
static bool drop_signs(aotc_tensor *factor, const double *magnitudes, aotc_arena *scratch,
                       double *quantum)
{
    int64_t size = aotc_shape_size(&factor->shape);
    double *unsigned_elements = aotc_arena_zeroed(scratch, (size_t)size, sizeof(double));
    double least = INFINITY;
    for (int64_t i = 0; unsigned_elements && i < size; i++) {
        double value = fabs(aotc_element_as_double(factor->dtype, factor->data, i));
        double carried = magnitudes ? magnitudes[i] : 0;
        unsigned_elements[i] = carried > value ? carried : value;
        least = carried > 0 ? 0 : fmin(least, aotc_quantum_of(value));
    }
    *factor = (aotc_tensor){AOTC_FLOAT64, factor->shape, unsigned_elements};
    *quantum *= least;
    return unsigned_elements != NULL;
}

static aotc_status measure_terms(const aotc_graph *graph, const aotc_node *node,
                                 const void *const *inputs, const double *const *input_magnitudes,
                                 aotc_arena *scratch, double *magnitudes, aotc_diag *diag)
{
    aotc_tensor factors[2];
    find_factors(graph, node, inputs, factors);
    bool has_epilogue = node->body.term_count > 0;
    product values = {0}, terms;
    double quantum = 1;
    if ((has_epilogue && !multiply(graph, node, factors, scratch, &values)) ||
        !drop_signs(&factors[0], input_magnitudes[0], scratch, &quantum) ||
        !drop_signs(&factors[1], input_magnitudes[1], scratch, &quantum) ||
        !multiply(graph, node, factors, scratch, &terms))
        return aotc_out_of_memory(diag);
    for (int64_t i = aotc_shape_size(&terms.shape); i-- > 0;)
        magnitudes[i] = aotc_sum_magnitude(terms.result[i].real, quantum);
    return has_epilogue ? aotc_measure_body(graph, node, inputs, input_magnitudes, values.result,
                                            magnitudes, diag)
                        : AOTC_OK;
}

aotc_status aotc_measure_product(const aotc_graph *graph, const aotc_node *node,
                                 const void *const *inputs, const double *const *input_magnitudes,
                                 double *out_magnitudes, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_status status =
        measure_terms(graph, node, inputs, input_magnitudes, &scratch, out_magnitudes, diag);
    aotc_arena_release(&scratch);
    return status;
}

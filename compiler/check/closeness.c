#include "compiler/check/closeness.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"

/* A long sum's terms may be far larger than any result. Beyond the tensor's largest element, only
 * this share of them counts, which still leaves room for a few roundings of the whole. */
#define SHARE_OF_LARGE_TERMS 0.01

#define FLOAT16_MODEL_TOLERANCE 1e-2

aotc_tolerances aotc_tolerances_of(aotc_precision precision, bool has_float16)
{
    /* TensorFloat-32 has the 11 significant bits of float16, and bfloat16 has 8. */
    static const aotc_tolerances rows[AOTC_PRECISION_COUNT] = {
        [AOTC_PRECISION_FLOAT32] = {.step = 1e-4, .model = 1e-3},
        [AOTC_PRECISION_TF32] = {.step = 5e-3, .model = 3e-2},
        [AOTC_PRECISION_FLOAT16] = {.step = 5e-3, .model = 3e-2},
        [AOTC_PRECISION_BFLOAT16] = {.step = 4e-2, .model = 2e-1},
    };
    aotc_tolerances row = rows[precision];
    row.model = fmax(row.model, has_float16 ? FLOAT16_MODEL_TOLERANCE : 0);
    return row;
}

/* Of the elements that are finite and not zero. */
typedef struct spread {
    double typical; /* the median, rounded up to a power of two */
    double largest;
} spread;

static spread spread_of(const aotc_tensor *tensor)
{
    enum {
        LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG
    };
    int64_t counts[DBL_MAX_EXP - LEAST_EXPONENT] = {0}, total = 0;
    double largest = 0;
    for (int64_t i = aotc_shape_size(&tensor->shape); i-- > 0;) {
        double magnitude = fabs(aotc_element_as_double(tensor->dtype, tensor->data, i));
        if (magnitude > 0 && isfinite(magnitude)) {
            counts[ilogb(magnitude) - LEAST_EXPONENT]++;
            total++;
            largest = magnitude > largest ? magnitude : largest;
        }
    }
    int passed = 0;
    for (int64_t below = 0; 2 * below < total; passed++)
        below += counts[passed];
    return (spread){fmin(ldexp(1, passed + LEAST_EXPONENT), largest), largest};
}

/* Below its least normal number, a type's precision is no longer relative. */
static double least_scale(aotc_dtype dtype)
{
    return dtype == AOTC_FLOAT64 ? DBL_MIN : FLT_MIN;
}

/* As a fraction of the element's scale. Infinite where no rounding could explain it. */
static double error_at(const aotc_comparison *c, spread all, int64_t at)
{
    aotc_dtype dtype = c->wanted.dtype;
    if (!aotc_dtype_is_float(dtype)) {
        int64_t wanted = aotc_element_as_int(dtype, c->wanted.data, at);
        return aotc_element_as_int(dtype, c->found, at) == wanted ? 0 : INFINITY;
    }
    double found = aotc_element_as_double(dtype, c->found, at);
    double wanted = aotc_element_as_double(dtype, c->wanted.data, at);
    if (found == wanted || (isnan(found) && isnan(wanted)))
        return 0;
    if (!isfinite(found) || !isfinite(wanted))
        return INFINITY;
    /* Nearly equal floats may round to neighbouring halves. */
    if (dtype == AOTC_FLOAT16 &&
        abs(((const uint16_t *)c->found)[at] - ((const uint16_t *)c->wanted.data)[at]) == 1)
        return 0;
    double terms = c->magnitudes ? fmin(c->magnitudes[at], DBL_MAX) : 0;
    terms = fmax(fmin(terms, all.largest), SHARE_OF_LARGE_TERMS * terms);
    double scale = fmax(fmax(fabs(wanted), terms), fmax(all.typical, least_scale(dtype)));
    return fabs(found - wanted) / scale;
}

static aotc_number_text format_element(aotc_dtype dtype, const void *elements, int64_t at)
{
    aotc_number_text number;
    double real = aotc_element_as_double(dtype, elements, at);
    if (aotc_dtype_is_float(dtype))
        return dtype == AOTC_FLOAT64 ? aotc_format_double(real) : aotc_format_float((float)real);
    snprintf(number.text, sizeof number.text, "%" PRId64, aotc_element_as_int(dtype, elements, at));
    return number;
}

/* To three significant digits. */
static aotc_number_text format_roughly(double positive)
{
    double unit = pow(10, floor(log10(positive)) - 2);
    return aotc_format_float((float)(round(positive / unit) * unit));
}

static aotc_shape position_of(const aotc_shape *shape, int64_t at)
{
    aotc_shape position = *shape;
    for (int i = shape->rank; i-- > 0; at /= shape->dims[i])
        position.dims[i] = at % shape->dims[i];
    return position;
}

void aotc_describe_element(const aotc_comparison *comparison, int64_t at, aotc_diag *diag)
{
    const aotc_tensor *wanted = &comparison->wanted;
    aotc_shape position = position_of(&wanted->shape, at);
    aotc_diag_set(diag, "at %s of %s the plan has %s and %s %s", AOTC_SHAPE_TEXT(&position),
                  AOTC_SHAPE_TEXT(&wanted->shape),
                  format_element(wanted->dtype, comparison->found, at).text, comparison->wanted_by,
                  format_element(wanted->dtype, wanted->data, at).text);
}

aotc_status aotc_compare(const aotc_comparison *comparison, double tolerance, double *out_error,
                         aotc_diag *diag)
{
    spread all = spread_of(&comparison->wanted);
    int64_t size = aotc_shape_size(&comparison->wanted.shape), worst_at = 0, wrong = 0;
    double worst = 0;
    for (int64_t i = 0; i < size; i++) {
        double error = error_at(comparison, all, i);
        wrong += error > tolerance;
        worst_at = error > worst ? i : worst_at;
        worst = error > worst ? error : worst;
    }
    *out_error = worst;
    if (wrong == 0)
        return AOTC_OK;
    aotc_describe_element(comparison, worst_at, diag);
    if (worst < 1) {
        aotc_diag_append(diag, ", an error of %s of its scale, where %s is allowed",
                         format_roughly(worst).text, aotc_format_double(tolerance).text);
    }
    if (wrong > 1)
        aotc_diag_append(diag, " (%" PRId64 " of %" PRId64 " elements differ)", wrong, size);
    return AOTC_ERR_MISMATCH;
}

bool aotc_is_all_nan(const aotc_tensor *tensor)
{
    int64_t size = aotc_shape_size(&tensor->shape), count = 0;
    while (count < size && isnan(aotc_element_as_double(tensor->dtype, tensor->data, count)))
        count++;
    return size > 0 && count == size;
}

#include "frontend/pixel_resize.h"

#include <inttypes.h>

#include "ir/builder.h"
#include "ir/guards.h"

enum {
    FIRST_SIDE_AXIS = 1, /* of (N, H, W, C) */
    BRIGHTEST = 255
};

/* One axis goes from `source` to `whole` samples, of which the `kept` in the middle are made. */
typedef struct scaling {
    const aotc_pixel_filter *filter;
    int axis;
    aotc_extent source, whole;
    int64_t kept;
} scaling;

/* Places are whole numbers of 1 / (2 * whole) of a source's sample, so that they are exact. This is
 * half the filter's unit of distance. */
static aotc_extent half_unit(const scaling *s)
{
    return s->filter->antialiases ? aotc_extent_max(s->source, s->whole) : s->whole;
}

static aotc_extent count_taps(const scaling *s)
{
    aotc_extent span = aotc_extent_mul(half_unit(s), 2 * s->filter->radius);
    return aotc_extent_add(aotc_extent_div(span, s->whole), s->filter->antialiases);
}

static aotc_expr middle_of(aotc_expr sample, aotc_extent half_width)
{
    return aotc_mul(aotc_add_k(aotc_mul_k(sample, 2), 1),
                    aotc_extent_expr(sample.builder, half_width));
}

static aotc_expr centre_of(const scaling *s, aotc_expr kept)
{
    aotc_extent margin = aotc_extent_div(aotc_extent_sub(s->whole, s->kept), 2);
    return middle_of(aotc_add(kept, aotc_extent_expr(kept.builder, margin)), s->source);
}

/* The first sample of the source that is within the filter's reach. It may be before the edge. */
static aotc_expr first_tap(const scaling *s, aotc_expr kept)
{
    aotc_builder *b = kept.builder;
    aotc_extent reach = aotc_extent_mul(half_unit(s), 2 * s->filter->radius);
    aotc_expr place =
        aotc_add(centre_of(s, kept), aotc_extent_expr(b, aotc_extent_sub(s->whole, reach)));
    return aotc_div(place, aotc_extent_expr(b, aotc_extent_mul(s->whole, 2)));
}

/* Keys' cubic: ((a + 2) x - (a + 3)) x x + 1 within 1, and a (((x - 5) x + 8) x - 4) within 2. */
static aotc_expr cubic(aotc_expr x, double slope)
{
    aotc_expr near = aotc_sub_k(aotc_mul_k(x, slope + 2), slope + 3);
    aotc_expr far = aotc_add_k(aotc_mul(aotc_sub_k(x, 5), x), 8);
    return aotc_select(aotc_lt_k(x, 1), aotc_add_k(aotc_mul(aotc_mul(near, x), x), 1),
                       aotc_mul_k(aotc_sub_k(aotc_mul(far, x), 4), slope));
}

static aotc_expr weight_of(const scaling *s, aotc_expr kept, aotc_expr tap)
{
    aotc_builder *b = kept.builder;
    aotc_expr sample = aotc_add(first_tap(s, kept), tap);
    aotc_expr apart = aotc_sub(middle_of(sample, s->whole), centre_of(s, kept));
    aotc_expr unit = aotc_extent_expr(b, aotc_extent_mul(half_unit(s), 2));
    aotc_expr x = aotc_unary(
        AOTC_OP_ABS, aotc_div(aotc_cast(apart, AOTC_TYPE_F32), aotc_cast(unit, AOTC_TYPE_F32)));
    x = aotc_min_k(x, s->filter->radius);
    aotc_expr weight =
        s->filter->radius == 1 ? aotc_sub(aotc_like(x, 1), x) : cubic(x, s->filter->cubic_slope);
    if (s->filter->repeats_edge)
        return weight;
    return aotc_select(aotc_within(sample, s->source), weight, aotc_like(x, 0));
}

/* Of shape (kept, taps). Each row adds up to 1. */
static aotc_value_id add_weights(aotc_ops ops, const scaling *s)
{
    aotc_shape shape = AOTC_SHAPE_OF(s->kept, count_taps(s));
    aotc_builder *b = aotc_builder_create(ops.graph, ops.scratch, &shape);
    aotc_index at = aotc_output_index(b);
    aotc_expr tap = aotc_reduction_var(b, count_taps(s));
    aotc_expr sum = aotc_reduce(AOTC_OP_SUM, tap, weight_of(s, at.axes[0], tap));
    return aotc_add_compute(b, AOTC_FLOAT32, aotc_div(weight_of(s, at.axes[0], at.axes[1]), sum));
}

static aotc_value_id add_scaled(aotc_ops ops, aotc_value_id value, const scaling *s, bool clamps)
{
    aotc_value_id weights = add_weights(ops, s);
    aotc_shape shape = *aotc_shape_of(ops.graph, value);
    aotc_set_axis(&shape, s->axis, s->kept);
    aotc_builder *b = aotc_builder_create(ops.graph, ops.scratch, &shape);
    aotc_index at = aotc_output_index(b);
    aotc_expr kept = at.axes[s->axis], tap = aotc_reduction_var(b, count_taps(s));
    at.axes[s->axis] = aotc_add(first_tap(s, kept), tap);
    aotc_expr term = aotc_mul(aotc_cast(aotc_load(b, value, &at), AOTC_TYPE_F32),
                              aotc_load(b, weights, &AOTC_INDEX(kept, tap)));
    aotc_expr sum = aotc_reduce(AOTC_OP_SUM, tap, term);
    return aotc_add_compute(b, AOTC_FLOAT32, clamps ? aotc_clamp(sum, 0, BRIGHTEST) : sum);
}

static aotc_value_id add_cropped(aotc_ops ops, aotc_value_id pixels, const int64_t *sides)
{
    aotc_shape source = *aotc_shape_of(ops.graph, pixels), shape = source;
    for (int i = 0; i < AOTC_PICTURE_SIDES; i++)
        aotc_set_axis(&shape, FIRST_SIDE_AXIS + i, sides[i]);
    aotc_builder *b = aotc_builder_create(ops.graph, ops.scratch, &shape);
    aotc_index at = aotc_output_index(b);
    for (int i = 0; i < AOTC_PICTURE_SIDES; i++) {
        int axis = FIRST_SIDE_AXIS + i;
        aotc_extent margin =
            aotc_extent_div(aotc_extent_sub(aotc_axis(&source, axis), sides[i]), 2);
        at.axes[axis] = aotc_add(at.axes[axis], aotc_extent_expr(b, margin));
    }
    return aotc_add_compute(b, AOTC_UINT8, aotc_load(b, pixels, &at));
}

static void require_sides(aotc_graph *graph, const aotc_shape *source, const int64_t *least)
{
    static const char *const words[AOTC_PICTURE_SIDES] = {"high", "wide"};
    for (int i = 0; i < AOTC_PICTURE_SIDES; i++) {
        aotc_extent side = aotc_axis(source, FIRST_SIDE_AXIS + i);
        if (!aotc_require_at_least(graph, side, least[i],
                                   "the picture must be at least %" PRId64 " %s", least[i],
                                   words[i]))
            aotc_graph_fail(graph, AOTC_ERR_ARGUMENT,
                            "--pixels: the picture is %s %s, and must be at least %" PRId64,
                            AOTC_EXTENT_TEXT(side), words[i], least[i]);
    }
}

static scaling scaling_of(const aotc_pixel_format *format, const aotc_shape *source, int side)
{
    scaling s = {.filter = format->filter,
                 .axis = FIRST_SIDE_AXIS + side,
                 .source = aotc_axis(source, FIRST_SIDE_AXIS + side),
                 .whole = aotc_fixed(format->resized[side]),
                 .kept = format->cropped[side]};
    if (format->keeps_ratio) {
        aotc_extent other = aotc_axis(source, FIRST_SIDE_AXIS + !side);
        s.whole =
            aotc_extent_max(s.whole, aotc_extent_div(aotc_extent_mul(s.whole, s.source), other));
    }
    return s;
}

aotc_value_id aotc_add_resized_pixels(aotc_ops ops, aotc_value_id pixels,
                                      const aotc_pixel_format *format)
{
    aotc_shape source = *aotc_shape_of(ops.graph, pixels);
    bool resizes = format->resized[0] > 0;
    require_sides(ops.graph, &source, resizes ? (const int64_t[]){1, 1} : format->cropped);
    if (ops.graph->status != AOTC_OK)
        return 0;
    if (!resizes)
        return add_cropped(ops, pixels, format->cropped);
    scaling down = scaling_of(format, &source, 0), across = scaling_of(format, &source, 1);
    /* Whole rows go into vectors, so they come first wherever the order makes no difference. */
    bool overshoots = format->filter->radius > 1;
    if (overshoots && format->filter->clamps_between)
        return add_scaled(ops, add_scaled(ops, pixels, &across, true), &down, true);
    return add_scaled(ops, add_scaled(ops, pixels, &down, false), &across, overshoots);
}

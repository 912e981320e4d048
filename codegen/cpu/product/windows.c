#include "codegen/cpu/product/windows.h"

/* How many runs there are along an axis. */
static int64_t runs_along(const aotc_geometry *g, int axis)
{
    bool joins = axis == AOTC_WIDTH && g->groups == 1 && g->dilation[AOTC_WIDTH] == 1 &&
                 !aotc_is_padded(g, AOTC_WIDTH);
    return joins ? 1 : g->taps[axis];
}

int64_t aotc_run_depth(const aotc_geometry *g)
{
    return g->channels * g->taps[AOTC_WIDTH] / runs_along(g, AOTC_WIDTH);
}

static int outermost_axis(const aotc_geometry *g)
{
    int axis = 0;
    while (axis < AOTC_WIDTH && runs_along(g, axis) == 1)
        axis++;
    return axis;
}

int64_t aotc_run_parts(const aotc_geometry *g)
{
    return runs_along(g, outermost_axis(g));
}

/* Where each row reads at the current tap. */
typedef struct places {
    LLVMValueRef offset[AOTC_MAX_TILE_ROWS]; /* NULL where it follows from the first */
    LLVMValueRef start[3][AOTC_MAX_TILE_ROWS];
    LLVMValueRef inside[AOTC_MAX_TILE_ROWS]; /* NULL where no tap so far can be outside */
    LLVMValueRef shift, run;                 /* the same for every row */
} places;

/* Whether every tile lies within one line of the result. Its rows then follow from the first. */
static bool keeps_to_a_line(const aotc_windows *w)
{
    return !aotc_is_pointwise(w->g) &&
           aotc_extent_divides(w->rows, w->g->size.out[AOTC_WIDTH], NULL);
}

/* In such a tile, only the outer rows can reach the line's ends. */
static bool may_stick_out(const aotc_windows *w, int axis, int r)
{
    const aotc_geometry *g = w->g;
    bool is_outer = r * g->stride[axis] < g->pad[axis] ||
                    (w->rows - 1 - r) * g->stride[axis] < g->pad_after[axis];
    return aotc_is_padded(g, axis) && (is_outer || axis != AOTC_WIDTH || !keeps_to_a_line(w));
}

static places place_rows(const aotc_windows *w)
{
    const aotc_emitter *e = w->e;
    const aotc_geometry *g = w->g;
    places p = {.shift = aotc_emit_index(e, 0), .run = aotc_emit_index(e, 0)};
    aotc_extent rows = aotc_rows_of(g);
    bool is_pointwise = aotc_is_pointwise(g);
    int placed = keeps_to_a_line(w) ? 1 : w->rows;
    for (int r = 0; r < placed; r++) {
        LLVMValueRef pixel = aotc_emit_plus(e, w->first_row, r);
        if (r >= aotc_rows_in_last_tile(rows, w->rows))
            pixel = aotc_emit_at_most(e, pixel, aotc_extent_sub(rows, 1));
        for (int axis = 3; !is_pointwise && axis-- > 0;) {
            LLVMValueRef position = aotc_emit_digit(e, &pixel, g->size.out[axis]);
            p.start[axis][r] =
                aotc_emit_plus(e, aotc_emit_times(e, position, g->stride[axis]), -g->pad[axis]);
        }
        if (!is_pointwise && aotc_extent_is(g->size.batch, 1))
            pixel = aotc_emit_index(e, 0);
        for (int axis = 0; !is_pointwise && axis < 3; axis++)
            pixel = aotc_emit_stride(e, p.start[axis][r], pixel, g->size.in[axis]);
        p.offset[r] = aotc_emit_times(e, pixel, g->pixel_stride);
    }
    for (int r = placed; r < w->rows; r++) {
        for (int axis = 0; axis < 3; axis++)
            p.start[axis][r] =
                aotc_emit_plus(e, p.start[axis][0], axis == AOTC_WIDTH ? r * g->stride[axis] : 0);
    }
    return p;
}

static void visit_run(const aotc_windows *w, const places *p)
{
    const aotc_emitter *e = w->e;
    const aotc_geometry *g = w->g;
    LLVMValueRef sources[AOTC_MAX_TILE_ROWS], place = NULL;
    for (int r = 0; r < w->rows; r++) {
        LLVMValueRef line =
            p->offset[r] ? aotc_advance_source(e, g, w->image, p->offset[r]) : place;
        LLVMValueRef further =
            p->offset[r] ? p->shift : aotc_emit_index(e, g->stride[AOTC_WIDTH] * g->pixel_stride);
        place = aotc_advance_source(e, g, line, further);
        sources[r] =
            p->inside[r] ? LLVMBuildSelect(e->ir, p->inside[r], place, w->zeros, "") : place;
    }
    w->visit(w->context, sources, p->run);
}

static void visit_axis(const aotc_windows *w, places p, int axis)
{
    const aotc_emitter *e = w->e;
    const aotc_geometry *g = w->g;
    if (axis == 3) {
        visit_run(w, &p);
        return;
    }
    aotc_extent pitch = aotc_fixed(g->dilation[axis] * g->pixel_stride);
    for (int inner = axis + 1; inner < 3; inner++)
        pitch = aotc_extent_mul(pitch, g->size.in[inner]);
    bool is_parted = w->part && axis == outermost_axis(g);
    aotc_for loop = aotc_begin_count(e, is_parted ? 1 : runs_along(g, axis));
    LLVMValueRef tap = is_parted ? w->part : loop.counter;
    p.run = aotc_emit_stride(e, tap, p.run, runs_along(g, axis));
    p.shift = aotc_emit_stride(e, p.shift, tap, pitch);
    for (int r = 0; r < w->rows; r++) {
        if (!may_stick_out(w, axis, r))
            continue;
        LLVMValueRef position = aotc_emit_stride(e, p.start[axis][r], tap, g->dilation[axis]);
        LLVMValueRef inside = aotc_emit_within(e, position, g->size.in[axis]);
        p.inside[r] = p.inside[r] ? LLVMBuildAnd(e->ir, p.inside[r], inside, "") : inside;
    }
    visit_axis(w, p, axis + 1);
    aotc_end_for(e, loop);
}

void aotc_visit_runs(const aotc_windows *windows)
{
    visit_axis(windows, place_rows(windows), 0);
}

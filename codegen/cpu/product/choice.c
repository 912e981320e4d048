#include "codegen/cpu/product/choice.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/checked.h"
#include "codegen/cpu/product/shared_packing.h"

enum {
    MAX_CANDIDATES = 21,
    NAME_BYTES = 64,
    SHRINKING = 4
};

/* A candidate that is estimated to be this many times slower is not worth measuring. */
#define HOPELESS 2.0
/* Estimates are no finer than this, and a tie is not worth loading oneDNN for. */
#define LIBRARY_HANDICAP 1.05

/* Measured with oneDNN 3.13: the shares of the peak that it reaches, and cycles. */
#define LIBRARY_DEPTHWISE_SHARE 0.4
#define LIBRARY_THIN_SHARE 0.6
#define LIBRARY_SHARE 0.88
enum {
    CALL_CYCLES = 4000,
    PACKED_MATRIX_CYCLES = 400,
    PACKED_VECTOR_CYCLES = 3,
    EPILOGUE_VECTOR_CYCLES = 4
};

static double library_cycles(const aotc_geometry *g, const aotc_target *target, bool has_epilogue)
{
    bool is_depthwise = g->channels == 1 && g->filters == 1;
    double share = is_depthwise                  ? LIBRARY_DEPTHWISE_SHARE
                   : g->channels < target->lanes ? LIBRARY_THIN_SHARE
                                                 : LIBRARY_SHARE;
    int64_t in_lanes = is_depthwise ? g->groups : g->filters;
    double multiply_adds =
        aotc_multiply_adds(g) * (double)aotc_round_up(in_lanes, target->lanes) / (double)in_lanes;
    double arithmetic = multiply_adds / (target->core.fma_units * target->lanes * share);
    double weights = multiply_adds / (double)aotc_result_rows(g) * sizeof(float) *
                     (double)(g->weight_strides.image ? g->batch : 1);
    double results = (double)aotc_result_rows(g) * (double)aotc_result_columns(g) / target->lanes;
    /* It packs a run-time factor too, for each matrix of a batch anew. */
    if (!aotc_weights_are_packable(g))
        arithmetic += PACKED_MATRIX_CYCLES * (double)g->batch +
                      PACKED_VECTOR_CYCLES * weights / sizeof(float) / target->lanes;
    return CALL_CYCLES +
           LIBRARY_HANDICAP * aotc_cycles_with_weights(arithmetic, weights, 1, target) +
           results * (has_epilogue ? EPILOGUE_VECTOR_CYCLES : 1);
}

typedef struct candidates {
    size_t count;
    aotc_blocking items[MAX_CANDIDATES]; /* the preferred first */
} candidates;

static void enter(candidates *list, aotc_blocking blocking)
{
    size_t at = list->count++;
    for (; at > 0 && list->items[at - 1].cycles > blocking.cycles; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = blocking;
}

/* The product with its open sides a few times shorter, as far as their ranges allow. */
static aotc_geometry shrunk(const aotc_geometry *g)
{
    aotc_geometry small = *g;
    small.size.batch = aotc_fixed(g->batch);
    for (int axis = 0; axis < 3; axis++) {
        int64_t least = aotc_max_i64(aotc_extent_low(g->size.out[axis]), 1);
        small.out[axis] = aotc_max_i64(aotc_ceil_div(g->out[axis], SHRINKING), least);
        small.in[axis] -= (g->out[axis] - small.out[axis]) * g->stride[axis];
        small.size.in[axis] = aotc_fixed(small.in[axis]);
        small.size.out[axis] = aotc_fixed(small.out[axis]);
    }
    return small;
}

/* One packing serves every size, and large patches are wasted on small images. So a variant is
 * judged by the geometric mean of its cycles for each result, at the typical size and below it. */
static void hedge(const aotc_geometry *g, const aotc_target *target, int variant, aotc_blocking *b)
{
    if (!b->method->pack || !aotc_extent_is_open(g->size.out[AOTC_WIDTH]) ||
        aotc_volume(g->taps) == 1)
        return;
    aotc_geometry small = shrunk(g);
    aotc_blocking other = aotc_packed_like(b);
    if (b->method->plan(&small, target, variant, &other) && isfinite(other.cycles))
        b->cycles = sqrt(b->cycles * other.cycles * (double)aotc_volume(g->out) /
                         (double)aotc_volume(small.out));
}

static void enter_variants(candidates *list, const aotc_geometry *g, const aotc_target *target,
                           aotc_blocking start, const aotc_blocking *only_like)
{
    for (int variant = 0; variant < start.method->variants; variant++) {
        aotc_blocking b = start;
        if (!start.method->plan(g, target, variant, &b) || !isfinite(b.cycles) ||
            (only_like && !aotc_is_same_variant(&b, only_like)))
            continue;
        hedge(g, target, variant, &b);
        enter(list, b);
    }
}

static void enter_generated(candidates *list, const aotc_geometry *g, const aotc_target *target,
                            bool must_sum_directly)
{
    static const aotc_method *const methods[] = {
        &aotc_direct_method,   &aotc_skinny_method,  &aotc_depthwise_method,
        &aotc_winograd_method, &aotc_integer_method, &aotc_pairs_method,
        &aotc_gemm_method,     &aotc_dot_method,     &aotc_axpy_method};
    for (size_t i = 0; i < AOTC_COUNT(methods); i++) {
        const aotc_method *method = methods[i];
        bool takes_source = method->takes == AOTC_TAKES_BOTH ||
                            (method->takes == AOTC_TAKES_BYTES) == aotc_is_integer(g);
        if (takes_source && (!method->pack || aotc_weights_are_packable(g)) &&
            (method->sums_directly || !must_sum_directly) &&
            (!method->suits || method->suits(g, target)))
            enter_variants(list, g, target,
                           (aotc_blocking){.method = method, .lanes = target->lanes}, NULL);
    }
}

double aotc_fewest_cycles(const aotc_geometry *g, const aotc_target *target)
{
    candidates list = {0};
    enter_generated(&list, g, target, false);
    return list.count > 0 ? list.items[0].cycles : INFINITY;
}

/* The favourite's other schedules, for an advisor to try. Each comes after the favourite. */
static void enter_leanings(candidates *list, const aotc_geometry *g, const aotc_target *target)
{
    aotc_blocking best = list->items[0];
    for (int lean = AOTC_LEAN_NONE + 1; best.method->has_cuts && lean < AOTC_LEAN_COUNT; lean++) {
        candidates found = {0};
        enter_variants(&found, g, target,
                       (aotc_blocking){.method = best.method, .lanes = best.lanes, .lean = lean},
                       &best);
        found.items[0].cycles = fmax(found.items[0].cycles, best.cycles);
        if (found.count > 0)
            enter(list, found.items[0]);
    }
}

static void describe_product(const aotc_geometry *g, aotc_diag *text)
{
    aotc_diag_set(text,
                  "batch %" PRId64 ", groups %" PRId64 ", channels %" PRId64 ", filters %" PRId64,
                  g->batch, g->groups, g->channels, g->filters);
    const struct {
        const char *name;
        const int64_t *axes;
    } extents[] = {{"in", g->in},         {"out", g->out},           {"taps", g->taps},
                   {"stride", g->stride}, {"dilation", g->dilation}, {"pad", g->pad}};
    for (size_t i = 0; i < AOTC_COUNT(extents); i++) {
        const int64_t *axes = extents[i].axes;
        aotc_diag_append(text, ", %s %" PRId64 "x%" PRId64 "x%" PRId64, extents[i].name, axes[0],
                         axes[1], axes[2]);
    }
    if (aotc_is_integer(g))
        aotc_diag_append(text, ", of %s", aotc_dtype_name(g->source_type));
    if (!aotc_weights_are_packable(g) || g->channel_stride != 1)
        aotc_diag_append(text, ", factors %c%c", g->channel_stride == 1 ? 'N' : 'T',
                         g->weight_strides.filter == 1 ? 'N' : 'T');
}

static void name_candidate(const aotc_blocking *b, char name[NAME_BYTES])
{
    static const char *const leanings[AOTC_LEAN_COUNT] = {"", ", high blocks", ", low blocks"};
    if (b->patch[0])
        snprintf(name, NAME_BYTES, "%s %dx%d%s", aotc_method_name(b), (int)b->patch[0],
                 (int)b->patch[1], leanings[b->lean]);
    else if (aotc_narrow_type(b))
        snprintf(name, NAME_BYTES, "%s %s%s", aotc_method_name(b), aotc_narrow_type(b),
                 leanings[b->lean]);
    else
        snprintf(name, NAME_BYTES, "%s%s", aotc_method_name(b), leanings[b->lean]);
}

static size_t ask(aotc_product_advisor advisor, const candidates *list, const aotc_geometry *g,
                  const aotc_target *target, uint32_t step)
{
    char names[MAX_CANDIDATES][NAME_BYTES], machine[sizeof target->name + 32];
    const char *listed[MAX_CANDIDATES];
    size_t count = 0;
    for (; count < list->count && list->items[count].cycles < HOPELESS * list->items[0].cycles;
         count++) {
        name_candidate(&list->items[count], names[count]);
        listed[count] = names[count];
    }
    snprintf(machine, sizeof machine, "%s, %d lanes", target->name, target->lanes);
    aotc_diag product;
    describe_product(g, &product);
    if (aotc_weights_are_packable(g) && aotc_may_round(g, target))
        aotc_diag_append(&product, ", up to bfloat16");
    aotc_product_question question = {machine, product.message, listed, count, step};
    return count > 1 ? advisor.choose(advisor.context, &question) : 0;
}

static aotc_blocking choose_freely(const aotc_geometry *g, bool has_epilogue,
                                   const aotc_target *target, aotc_product_choice allowed,
                                   aotc_product_advisor advisor, uint32_t step)
{
    candidates list = {0};
    if (aotc_is_integer(g) || (g->must_stay_narrow && allowed != AOTC_PRODUCTS_LIBRARY))
        allowed = AOTC_PRODUCTS_GENERATED;
    if (allowed != AOTC_PRODUCTS_LIBRARY)
        enter_generated(&list, g, target, allowed == AOTC_PRODUCTS_DIRECT);
    if (advisor.choose && list.count > 0)
        enter_leanings(&list, g, target);
    if ((allowed != AOTC_PRODUCTS_GENERATED && !target->standalone) || list.count == 0)
        enter(&list, (aotc_blocking){.cycles = library_cycles(g, target, has_epilogue)});
    if (!advisor.library_gains && !list.items[0].method && list.count > 1) {
        aotc_blocking library = list.items[0];
        list.items[0] = list.items[1];
        list.items[1] = library;
    }
    return list.items[advisor.choose ? ask(advisor, &list, g, target, step) : 0];
}

aotc_blocking aotc_choose_method(const aotc_geometry *g, bool has_epilogue,
                                 const aotc_target *target, aotc_product_choice allowed,
                                 aotc_product_advisor advisor, uint32_t step)
{
    aotc_blocking *earlier = aotc_packing_of(advisor.packings, g), blocking;
    if (earlier && aotc_pack_alike(earlier, g, target, &blocking))
        return blocking;
    blocking = choose_freely(g, has_epilogue, target, allowed, advisor, step);
    if (earlier && earlier->cycles == 0)
        *earlier = blocking;
    return blocking;
}

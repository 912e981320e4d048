#include "codegen/method.h"

#include "base/checked.h"

/* Bytes that one core gets in a cycle. */
#define MEMORY_RATE 7.0
#define SHARED_CACHE_RATE 18.0
#define SHARED_CACHE_BYTES 12e6

/* Loading and arithmetic go on together, but not perfectly. */
static double overlapped(double a, double b)
{
    return fmax(a, b) + 0.2 * fmin(a, b);
}

double aotc_cycles_with_weights(double arithmetic, double bytes, int64_t passes,
                                const aotc_target *target)
{
    double share = arithmetic / (double)passes;
    double again = bytes * 2 <= (double)target->l2_bytes
                       ? 0
                       : bytes / (bytes <= SHARED_CACHE_BYTES ? SHARED_CACHE_RATE : MEMORY_RATE);
    return overlapped(share, bytes / MEMORY_RATE) + (double)(passes - 1) * overlapped(share, again);
}

bool aotc_choose_method(const aotc_geometry *g, const aotc_target *target, bool must_sum_directly,
                        aotc_blocking *out_blocking)
{
    static const aotc_method *const methods[] = {&aotc_direct_method, &aotc_depthwise_method,
                                                 &aotc_winograd_method};
    *out_blocking = (aotc_blocking){.cycles = INFINITY};
    for (size_t i = 0; i < AOTC_COUNT(methods) && aotc_weights_are_packable(g); i++) {
        aotc_blocking blocking = {methods[i], .lanes = target->lanes};
        if ((methods[i]->sums_directly || !must_sum_directly) &&
            methods[i]->plan(g, target, &blocking) && blocking.cycles < out_blocking->cycles)
            *out_blocking = blocking;
    }
    return out_blocking->method;
}

double aotc_library_cycles(const aotc_geometry *g, const aotc_target *target, bool has_epilogue)
{
    /* Measured with oneDNN 3.13: a call's cycles, and the share of the peak that it reaches. */
    const double call = 4000;
    double share = g->channels == 1 && g->filters == 1 ? 0.4
                   : g->channels < target->lanes       ? 0.6
                                                       : 0.88;
    if (g->channels > 1 || g->filters > 1)
        share *= (double)g->filters / (double)aotc_round_up(g->filters, target->lanes);
    double arithmetic = aotc_multiply_adds(g) / (2.0 * target->lanes * share);
    double weights = aotc_multiply_adds(g) / (double)aotc_result_rows(g) * sizeof(float);
    double results = (double)aotc_result_rows(g) * (double)aotc_result_columns(g) / target->lanes;
    return call + aotc_cycles_with_weights(arithmetic, weights, 1, target) +
           results * (has_epilogue ? 4 : 1);
}

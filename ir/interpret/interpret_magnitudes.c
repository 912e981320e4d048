/* Follows each rounding error, to first order, from where it is made to a node's output. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "ir/interpret/interpret.h"
#include "ir/interpret/interpret_evaluator.h"

/* How far an operand is moved, as a share of its magnitude, to see what that does to a result. */
#define NUDGE 1e-4
/* The 16-bit types round this much more coarsely than the nudge. */
#define HALF_COARSENESS 10
#define BFLOAT16_COARSENESS 80

typedef struct gauge {
    aotc_evaluator e;
    const double *const *sources; /* by input */
    double product;
    double *magnitudes; /* by term */
} gauge;

static double measure(gauge *g, const aotc_term *term, aotc_scalar value);

static double magnitude_of(gauge *g, uint32_t term)
{
    if (g->e.known[term] != AOTC_KNOWS_MAGNITUDE) {
        g->magnitudes[term] = measure(g, &g->e.terms[term], aotc_evaluator_value(&g->e, term));
        g->e.known[term] = AOTC_KNOWS_MAGNITUDE;
    }
    return g->magnitudes[term];
}

static double real_of(gauge *g, uint32_t term)
{
    return aotc_evaluator_value(&g->e, term).real;
}

static bool is_real(const gauge *g, uint32_t term)
{
    return aotc_type_is_float(g->e.terms[term].type);
}

/* Of a result that carries this much from its operands, and is `unrounded` in double precision. */
static double after_rounding(double carried, double unrounded)
{
    bool is_exact = carried == 0 && unrounded == (float)unrounded;
    return is_exact || !isfinite(unrounded) ? 0 : fmax(carried, fabs(unrounded));
}

static bool are_too_close_to_order(gauge *g, uint32_t a, uint32_t b)
{
    return fabs(real_of(g, a) - real_of(g, b)) < NUDGE * (magnitude_of(g, a) + magnitude_of(g, b));
}

/* Above 0 if rounding could turn the flag. */
static double measure_flag(gauge *g, const aotc_term *term)
{
    uint32_t a = term->args[0], b = term->args[1];
    switch (term->op) {
    case AOTC_OP_LT:
    case AOTC_OP_LE:
    case AOTC_OP_EQ: return a != b && is_real(g, a) && are_too_close_to_order(g, a, b);
    case AOTC_OP_AND:
    case AOTC_OP_OR: return fmax(magnitude_of(g, a), magnitude_of(g, b));
    case AOTC_OP_NOT: return magnitude_of(g, a);
    default: return 0;
    }
}

static double measure_choice(gauge *g, bool is_in_doubt, uint32_t chosen, uint32_t other)
{
    return fmax(magnitude_of(g, chosen), is_in_doubt ? magnitude_of(g, other) : 0);
}

static double measure_arithmetic(gauge *g, const aotc_term *term)
{
    uint32_t first = term->args[0], second = term->args[1];
    double a = real_of(g, first), b = second == AOTC_NONE ? 0 : real_of(g, second);
    double of_a = magnitude_of(g, first), of_b = second == AOTC_NONE ? 0 : magnitude_of(g, second);
    double result = aotc_apply_to_reals(term->op, a, b);
    if (term->op == AOTC_OP_ADD || term->op == AOTC_OP_SUB)
        return after_rounding(of_a + of_b, result);
    double by_a = 0, by_b = 0;
    for (int side = -1; side <= 1 && of_a > 0; side += 2)
        by_a = fmax(by_a, fabs(aotc_apply_to_reals(term->op, a + side * NUDGE * of_a, b) - result));
    for (int side = -1; side <= 1 && of_b > 0; side += 2)
        by_b = fmax(by_b, fabs(aotc_apply_to_reals(term->op, a, b + side * NUDGE * of_b) - result));
    return after_rounding(fmax(by_a, by_b) / NUDGE, result);
}

typedef struct reduction {
    double result, carried;
    double quantum; /* of a sum's terms; 0 if one is inexact */
} reduction;

static void gather(gauge *g, const aotc_term *term, reduction *r)
{
    int64_t var = g->e.terms[term->args[1]].integer, outer_value = g->e.vars[var];
    const aotc_term *inner = &g->e.terms[term->args[0]];
    for (int64_t i = 0, count = aotc_evaluator_count(&g->e, term); i < count; i++) {
        aotc_evaluator_set_var(&g->e, var, i);
        if (inner->op == term->op) {
            gather(g, inner, r);
            continue;
        }
        double item = real_of(g, term->args[0]), magnitude = magnitude_of(g, term->args[0]);
        if (term->op == AOTC_OP_SUM) {
            r->carried += fmax(fabs(item), magnitude);
            r->quantum = magnitude > 0 ? 0 : fmin(r->quantum, aotc_quantum_of(item));
        } else if (term->op == AOTC_OP_PROD) {
            r->carried = fmax(r->carried, fabs(r->result) * fmax(1, magnitude / fabs(item)));
        } else if (fabs(item - r->result) <= NUDGE * magnitude) {
            r->carried = fmax(r->carried, magnitude);
        }
    }
    aotc_evaluator_set_var(&g->e, var, outer_value);
}

static double measure_reduction(gauge *g, const aotc_term *term, double result)
{
    reduction r = {.result = result, .carried = 0, .quantum = INFINITY};
    gather(g, term, &r);
    return term->op == AOTC_OP_SUM ? aotc_sum_magnitude(r.carried, r.quantum) : r.carried;
}

static double after_storing(aotc_dtype dtype, double magnitude, double value)
{
    if (!aotc_dtype_is_narrow_float(dtype) || !(magnitude > 0))
        return magnitude;
    double coarseness = dtype == AOTC_FLOAT16 ? HALF_COARSENESS : BFLOAT16_COARSENESS;
    return fmax(magnitude, coarseness * fabs(value));
}

static double measure(gauge *g, const aotc_term *term, aotc_scalar value)
{
    if (!aotc_type_is_float(term->type))
        return term->type == AOTC_TYPE_FLAG ? measure_flag(g, term) : 0;
    const uint32_t *args = term->args;
    switch (term->op) {
    case AOTC_OP_CONST: return 0;
    case AOTC_OP_PRODUCT: return g->product;
    case AOTC_OP_LOAD: {
        const double *source = g->sources[term->integer];
        return source ? source[aotc_evaluator_position(&g->e, term)] : 0;
    }
    case AOTC_OP_SELECT: {
        bool holds = aotc_evaluator_value(&g->e, args[0]).integer;
        return measure_choice(g, magnitude_of(g, args[0]) > 0, args[2 - holds], args[1 + holds]);
    }
    case AOTC_OP_MIN:
    case AOTC_OP_MAX: {
        bool is_second = value.real != real_of(g, args[0]);
        return measure_choice(g, are_too_close_to_order(g, args[0], args[1]), args[is_second],
                              args[!is_second]);
    }
    case AOTC_OP_CAST: return is_real(g, args[0]) ? magnitude_of(g, args[0]) : 0;
    case AOTC_OP_NARROW:
        return after_storing((aotc_dtype)term->integer,
                             is_real(g, args[0]) ? magnitude_of(g, args[0]) : 0, value.real);
    default:
        return aotc_op_is_reduction(term->op) ? measure_reduction(g, term, value.real)
                                              : measure_arithmetic(g, term);
    }
}

aotc_status aotc_measure_body(const aotc_graph *graph, const aotc_node *node,
                              const void *const *inputs, const double *const *input_magnitudes,
                              const aotc_scalar *products, double *magnitudes, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    gauge g = {.sources = input_magnitudes};
    g.magnitudes = aotc_arena_zeroed(&scratch, node->body.term_count, sizeof *g.magnitudes);
    bool ready = g.magnitudes && aotc_evaluator_open(graph, node, inputs, &scratch, &g.e);
    for (bool more = ready; more; more = aotc_evaluator_advance(&g.e)) {
        if (products) {
            g.e.product = products[g.e.at];
            g.product = magnitudes[g.e.at];
        }
        magnitudes[g.e.at] = magnitude_of(&g, node->body.term_count - 1);
    }
    aotc_arena_release(&scratch);
    return ready ? AOTC_OK : aotc_out_of_memory(diag);
}

double aotc_quantum_of(double value)
{
    if (value == 0 || !isfinite(value))
        return INFINITY;
    int exponent = 0;
    uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
    return ldexp((double)(digits & (0 - digits)), exponent - DBL_MANT_DIG);
}

double aotc_sum_magnitude(double terms, double quantum)
{
    bool is_exact = quantum >= FLT_TRUE_MIN && terms <= quantum * (1 << FLT_MANT_DIG);
    return is_exact || !isfinite(terms) ? 0 : terms;
}

static void measure_concat(const aotc_graph *graph, const aotc_node *node,
                           const double *const *pieces, double *magnitudes)
{
    aotc_shape whole = aotc_tensor_of(graph, node->outputs[0]).shape;
    for (int64_t run = 0, runs = aotc_shape_span(&whole, 0, node->axis); run < runs; run++) {
        for (uint32_t i = 0; i < node->input_count; i++) {
            aotc_shape piece = aotc_tensor_of(graph, node->inputs[i]).shape;
            int64_t length = aotc_shape_size(&piece) / runs;
            for (int64_t at = 0; at < length; at++)
                *magnitudes++ = pieces[i] ? pieces[i][run * length + at] : 0;
        }
    }
}

/* Where the terms are hidden, as in a loop, a small whole number is taken to be no accident. */
static void guess_magnitudes(const aotc_tensor *output, double *magnitudes)
{
    for (int64_t i = aotc_shape_size(&output->shape); i-- > 0;) {
        double value = fabs(aotc_element_as_double(output->dtype, output->data, i));
        magnitudes[i] = (value == floor(value) && value < 4096) || !isfinite(value) ? 0 : value;
    }
}

aotc_status aotc_measure_magnitudes(const aotc_graph *graph, const aotc_node *node,
                                    const void *const *inputs,
                                    const double *const *input_magnitudes,
                                    const aotc_tensor *output, double *out_magnitudes,
                                    aotc_diag *diag)
{
    int64_t size = aotc_shape_size(&output->shape);
    memset(out_magnitudes, 0, (size_t)size * sizeof *out_magnitudes);
    if (size == 0 || !aotc_dtype_is_float(output->dtype))
        return AOTC_OK;
    switch (node->kind) {
    case AOTC_NODE_COMPUTE:
        AOTC_TRY(
            aotc_measure_body(graph, node, inputs, input_magnitudes, NULL, out_magnitudes, diag));
        break;
    case AOTC_NODE_CONV:
    case AOTC_NODE_MATMUL:
        AOTC_TRY(aotc_measure_product(graph, node, inputs, input_magnitudes, out_magnitudes, diag));
        break;
    case AOTC_NODE_CONCAT: measure_concat(graph, node, input_magnitudes, out_magnitudes); break;
    case AOTC_NODE_VIEW:
        for (int64_t i = 0; input_magnitudes[0] && i < size; i++)
            out_magnitudes[i] = input_magnitudes[0][node->view_offset.example + i];
        break;
    default: guess_magnitudes(output, out_magnitudes);
    }
    for (int64_t i = 0; aotc_dtype_is_narrow_float(output->dtype) && i < size; i++) {
        out_magnitudes[i] = after_storing(output->dtype, out_magnitudes[i],
                                          aotc_element_as_double(output->dtype, output->data, i));
    }
    return AOTC_OK;
}

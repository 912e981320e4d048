#include "target/cost.h"

#include <math.h>

#include "target/gpu.h"

/* Orders of magnitude for one core. */
enum {
    STEP_NANOSECONDS = 100,
    ROUTINE_FLOPS_PER_ELEMENT = 16,
    /* For a reduction whose count comes from the data, as that of a region's samples does. */
    GUESSED_ROUNDS = 4,
    /* Terms are shared, so a search that keeps no marks could take exponential time. */
    MOST_VISITS = 256,
    SMALLEST_DIVISIBLE_NANOSECONDS = 10000
};

/* Of the multiply-add units' peak, in ordinary networks. */
#define PRODUCT_SHARE 0.6
#define COMPUTE_SHARE 0.08

static const aotc_tensor *tensor_of(const aotc_graph *graph, aotc_value_id value)
{
    return &graph->values.items[value].tensor;
}

static bool is_flop(const aotc_term *term)
{
    return aotc_type_is_float(term->type) &&
           aotc_op_has(term->op, AOTC_OP_IS_ARITHMETIC | AOTC_OP_IS_REDUCTION | AOTC_OP_IS_MATH);
}

/* A count too involved to search is taken to come from the data. */
static bool comes_from_data(const aotc_body *body, uint32_t id, int *visits_left)
{
    const aotc_term *term = &body->terms[id];
    if (term->op == AOTC_OP_LOAD || --*visits_left < 0)
        return true;
    for (int i = 0; i < 3 && term->args[i] != AOTC_NONE; i++) {
        if (comes_from_data(body, term->args[i], visits_left))
            return true;
    }
    return false;
}

/* Sets how far each reduction's variable is likely to go. */
static void estimate_rounds(const aotc_body *body, double rounds[AOTC_MAX_VARS])
{
    for (uint32_t t = 0; t < body->term_count; t++) {
        const aotc_term *term = &body->terms[t];
        if (!aotc_op_is_reduction(term->op))
            continue;
        int64_t var = body->terms[term->args[1]].integer;
        double most = fmin((double)body->extents[var], (double)body->terms[term->args[2]].high);
        int visits_left = MOST_VISITS;
        if (comes_from_data(body, term->args[2], &visits_left))
            most = fmin(most, GUESSED_ROUNDS);
        rounds[var] = fmax(rounds[var], most);
    }
}

/* A term counts once for each combination of the variables that it depends on. */
static double body_flops(const aotc_body *body, int rank)
{
    double rounds[AOTC_MAX_VARS] = {0};
    for (int var = 0; body->term_count > 0 && var < rank; var++)
        rounds[var] = (double)body->extents[var];
    if (body->var_count > (uint32_t)rank)
        estimate_rounds(body, rounds);
    double flops = 0;
    for (uint32_t t = 0; t < body->term_count; t++) {
        const aotc_term *term = &body->terms[t];
        if (!is_flop(term))
            continue;
        uint64_t vars = term->vars;
        if (aotc_op_is_reduction(term->op))
            vars |= body->terms[term->args[1]].vars;
        double count = 1;
        for (; vars; vars &= vars - 1)
            count *= rounds[__builtin_ctzll(vars)];
        flops += count;
    }
    return flops;
}

/* In elements or bytes. */
static double operand_total(const aotc_graph *graph, const aotc_node *node, bool in_bytes)
{
    double total = 0;
    for (uint32_t i = 0; i < node->input_count + node->output_count; i++) {
        const aotc_tensor *tensor = tensor_of(
            graph, i < node->input_count ? node->inputs[i] : node->outputs[i - node->input_count]);
        total +=
            in_bytes ? (double)aotc_tensor_bytes(tensor) : (double)aotc_shape_size(&tensor->shape);
    }
    return total;
}

static double flops_of(const aotc_graph *graph, const aotc_node *node);

static double graph_flops(const aotc_graph *graph)
{
    double flops = 0;
    for (size_t n = 0; n < graph->nodes.count; n++)
        flops += flops_of(graph, &graph->nodes.items[n]);
    return flops;
}

static double flops_of(const aotc_graph *graph, const aotc_node *node)
{
    switch (node->kind) {
    case AOTC_NODE_VIEW:
    case AOTC_NODE_CONCAT:
    case AOTC_NODE_CUSTOM: return 0;
    case AOTC_NODE_ROUTINE: return ROUTINE_FLOPS_PER_ELEMENT * operand_total(graph, node, false);
    case AOTC_NODE_LOOP: return (double)node->loop.rounds.example * graph_flops(node->subgraphs[0]);
    case AOTC_NODE_FUSED: return graph_flops(node->subgraphs[0]);
    case AOTC_NODE_BRANCH:
        return fmax(graph_flops(node->subgraphs[0]), graph_flops(node->subgraphs[1]));
    default: break;
    }
    const aotc_shape *shape = &tensor_of(graph, node->outputs[0])->shape;
    double elements = (double)aotc_shape_size(shape);
    int64_t depth = 0;
    if (node->kind != AOTC_NODE_COMPUTE) {
        const aotc_shape *right = &tensor_of(graph, node->inputs[1])->shape;
        depth = node->kind == AOTC_NODE_CONV
                    ? aotc_shape_span(right, 1, right->rank)
                    : right->dims[right->rank - 2 + node->matmul.transpose_b];
    }
    return 2 * elements * (double)depth + body_flops(&node->body, shape->rank);
}

uint64_t aotc_node_flops(const aotc_graph *graph, const aotc_node *node)
{
    double flops = flops_of(graph, node);
    return flops < 0x1p64 ? (uint64_t)flops : UINT64_MAX;
}

static aotc_extent units_of_work(const aotc_graph *graph, const aotc_node *node)
{
    if (node->kind == AOTC_NODE_LOOP)
        return node->loop.rounds;
    aotc_extent units = aotc_fixed(0);
    for (uint32_t i = 0; i < node->output_count + (aotc_is_product(node) ? 0 : node->input_count);
         i++) {
        aotc_value_id value =
            i < node->output_count ? node->outputs[i] : node->inputs[i - node->output_count];
        const aotc_tensor *tensor = tensor_of(graph, value);
        if (!tensor->data && aotc_shape_size(&tensor->shape) > units.example)
            units = aotc_shape_count(&tensor->shape);
    }
    if (node->kind != AOTC_NODE_MATMUL)
        return units;
    const aotc_shape *right = &tensor_of(graph, node->inputs[1])->shape;
    return aotc_extent_mul(units, aotc_axis(right, right->rank - 2 + node->matmul.transpose_b));
}

aotc_extent aotc_open_flops(const aotc_graph *graph, const aotc_node *node)
{
    uint64_t flops = aotc_node_flops(graph, node);
    aotc_extent at_examples = aotc_fixed(flops > INT64_MAX ? INT64_MAX : (int64_t)flops);
    aotc_extent units = units_of_work(graph, node);
    if (!aotc_extent_is_open(units) || units.example <= 0)
        return at_examples;
    return aotc_extent_mul(units, at_examples.example / units.example);
}

static aotc_cost graph_cost(const aotc_graph *graph, double rounds, const aotc_target *target)
{
    aotc_cost total = {STEP_NANOSECONDS};
    for (size_t n = 0; n < graph->nodes.count; n++) {
        aotc_cost cost = aotc_node_cost(graph, &graph->nodes.items[n], target);
        total.nanoseconds += rounds * cost.nanoseconds;
        total.divisible += rounds * cost.divisible;
    }
    return total;
}

/* A step fills the device for as long as its work takes, unless that hides in its launch. */
static aotc_cost cost_on_gpu(const aotc_graph *graph, const aotc_node *node,
                             aotc_precision precision)
{
    const aotc_gpu *gpu = &aotc_nominal_gpu;
    bool multiplies = aotc_is_product(node) || node->kind == AOTC_NODE_FUSED;
    double work = fmax(flops_of(graph, node) /
                           (multiplies ? gpu->product_flops[precision] : gpu->other_flops),
                       operand_total(graph, node, true) / gpu->bytes);
    return (aotc_cost){.nanoseconds = gpu->launch_nanoseconds + work,
                       .divisible = 2 * work < gpu->launch_nanoseconds ? 0 : work};
}

aotc_cost aotc_node_cost(const aotc_graph *graph, const aotc_node *node, const aotc_target *target)
{
    switch (node->kind) {
    case AOTC_NODE_VIEW:
    case AOTC_NODE_CONCAT: return (aotc_cost){0};
    case AOTC_NODE_LOOP:
        return graph_cost(node->subgraphs[0], (double)node->loop.rounds.example, target);
    case AOTC_NODE_BRANCH: {
        aotc_cost taken = graph_cost(node->subgraphs[0], 1, target);
        aotc_cost other = graph_cost(node->subgraphs[1], 1, target);
        return taken.nanoseconds > other.nanoseconds ? taken : other;
    }
    default: break;
    }
    if (target->is_gpu)
        return cost_on_gpu(graph, node, target->precision);
    /* A custom operator's work is unknown, and is taken to be a routine's. */
    if (node->kind == AOTC_NODE_ROUTINE || node->kind == AOTC_NODE_CUSTOM)
        return (aotc_cost){STEP_NANOSECONDS +
                           ROUTINE_FLOPS_PER_ELEMENT * operand_total(graph, node, false)};
    const aotc_core *core = &target->core;
    double peak = 2 * core->fma_units * target->lanes;
    double speed = peak * (node->kind == AOTC_NODE_COMPUTE ? COMPUTE_SHARE : PRODUCT_SHARE);
    double work =
        fmax(flops_of(graph, node) / speed, operand_total(graph, node, true) / core->memory_rate) /
        AOTC_CYCLES_PER_NANOSECOND;
    return (aotc_cost){STEP_NANOSECONDS + work, work < SMALLEST_DIVISIBLE_NANOSECONDS ? 0 : work};
}

/* Loading and arithmetic go on together, but not perfectly. */
static double overlapped(double a, double b)
{
    const double unhidden_share = 0.25;
    return fmax(a, b) + unhidden_share * fmin(a, b);
}

double aotc_cycles_with_weights(double arithmetic, double bytes, int64_t passes,
                                const aotc_target *target)
{
    const aotc_core *core = &target->core;
    double share = arithmetic / (double)passes;
    double again =
        bytes * 2 <= (double)core->l2_bytes
            ? 0
            : bytes / (bytes <= (double)core->l3_bytes ? core->l3_rate : core->memory_rate);
    return overlapped(share, bytes / core->memory_rate) +
           (double)(passes - 1) * overlapped(share, again);
}

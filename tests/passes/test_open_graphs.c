/* Passes on graphs with open extents, against the same graphs built at fixed sizes. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ir/access.h"
#include "ir/interpret/interpret.h"
#include "ir/specialize.h"
#include "ir/verify.h"
#include "passes/passes.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/plan_check.h"
#include "tests/passes/open_network.h"
#include "tests/passes/random_graph.h"
#include "tests/passes/rewrites.h"

#define TOLERANCE 1e-4

static void optimise(aotc_graph *graph)
{
    aotc_diag diag;
    aotc_pipeline_options options = {.optimise = true, .target = portable_target()};
    assert_succeeds(aotc_run_pipeline(graph, &options, &diag), &diag);
}

static aotc_tensor port_tensor(const aotc_graph *graph, const aotc_port_list *ports, size_t number)
{
    return aotc_tensor_of(graph, ports->items[number].value);
}

/* Runs the plan at the graph's shapes, or the interpreter if that is NULL. */
static void run(aotc_graph *graph, const aotc_plan *plan, aotc_tensor out_results[2])
{
    aotc_diag diag;
    assert_succeeds(aotc_graph_verify(graph, &diag), &diag);
    aotc_tensor input = port_tensor(graph, &graph->inputs, 0);
    float *pixels = aotc_graph_allocate(graph, aotc_tensor_bytes(&input), 1);
    for (int64_t i = 0; i < aotc_shape_size(&input.shape); i++)
        pixels[i] = sinf((float)i);
    void *buffers[2];
    for (size_t i = 0; i < 2; i++) {
        out_results[i] = port_tensor(graph, &graph->outputs, i);
        buffers[i] = aotc_graph_allocate(graph, aotc_tensor_bytes(&out_results[i]), 1);
        out_results[i].data = buffers[i];
    }
    const void *inputs[] = {pixels};
    assert_succeeds(plan ? run_fenced_at(plan, graph, 1, inputs, buffers, &diag)
                         : aotc_interpret(graph, inputs, buffers, NULL, &diag),
                    &diag);
}

static bool agree(const aotc_tensor *got, const aotc_tensor *wanted)
{
    if (!aotc_shape_equal(&got->shape, &wanted->shape))
        return false;
    const float *a = got->data, *b = wanted->data;
    double greatest = 1, error = 0;
    for (int64_t i = 0; i < aotc_shape_size(&got->shape); i++) {
        greatest = fmax(greatest, fabsf(b[i]));
        error = isnan(a[i]) ? INFINITY : fmax(error, fabsf(a[i] - b[i]));
    }
    return error <= TOLERANCE * greatest;
}

/* Without options, the interpreter runs the optimised graph. */
static void check_at_other_sizes(uint64_t seed, const aotc_compile_options *options)
{
    aotc_arena arena = {0};
    /* Examples of 1, and equal ones, are those that a pass might mistake for the truth. */
    aotc_graph *open =
        random_network(&arena, seed, seed % 2 ? (int64_t[]){1, 1, 1} : (int64_t[]){2, 8, 8}, true);
    aotc_compiled compiled = {0};
    aotc_plan *plan = options ? compile_and_load(open, options, &compiled) : NULL;
    if (!options)
        optimise(open);
    int64_t side = (int64_t)(seed % 11);
    const int64_t sizes[][NETWORK_SYMBOLS] = {
        {side % 2, 1, 2}, {3, 2 + side % 4, 1}, {2, 5, 3 + side}};
    for (size_t i = 0; i < AOTC_COUNT(sizes); i++) {
        aotc_graph *fixed;
        aotc_diag diag;
        assert_succeeds(aotc_specialize(open, sizes[i], &arena, &fixed, &diag), &diag);
        aotc_tensor got[2], wanted[2];
        run(fixed, plan, got);
        run(random_network(&arena, seed, sizes[i], false), NULL, wanted);
        if (!agree(&got[0], &wanted[0]) || !agree(&got[1], &wanted[1]))
            fail_msg("seed %" PRIu64 ", sizes %zu:\n%s", seed, i, graph_to_text(open));
    }
    aotc_plan_release(plan);
    free(compiled.bytes);
    aotc_arena_release(&arena);
}

static void an_optimised_graph_is_right_at_other_sizes(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed(); seed < end_seed(40); seed++)
        check_at_other_sizes(seed, NULL);
}

static void its_plan_is_right_at_other_sizes(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed(); seed < end_seed(2); seed++) {
        aotc_compile_options options = some_target(seed);
        check_at_other_sizes(seed, &options);
    }
}

static void its_cuda_plan_is_right_at_other_sizes(void **state)
{
    (void)state;
    aotc_compile_options options = simulated_gpu_options();
    for (uint64_t seed = first_seed(); seed < end_seed(1); seed++)
        check_at_other_sizes(seed, &options);
}

typedef struct effort {
    int steps, clamps, divisions;
} effort;

static effort effort_of(const aotc_graph *graph)
{
    effort total = {0};
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        total.steps += node->kind != AOTC_NODE_VIEW && node->kind != AOTC_NODE_CONCAT;
        total.clamps += aotc_body_count(&node->body, AOTC_OP_MIN);
        total.divisions += aotc_body_count(&node->body, AOTC_OP_MOD);
    }
    return total;
}

static void an_open_graph_is_left_no_more_work_than_a_fixed_one(void **state)
{
    (void)state;
    /* Large, so that no tensor is too small to matter, and with no side that divides another. */
    const int64_t sizes[NETWORK_SYMBOLS] = {7, 193, 259};
    for (uint64_t seed = first_seed(); seed < end_seed(100); seed++) {
        aotc_arena arena = {0};
        aotc_graph *open = random_network(&arena, seed, sizes, true);
        aotc_graph *fixed = random_network(&arena, seed, sizes, false);
        optimise(open);
        optimise(fixed);
        effort a = effort_of(open), b = effort_of(fixed);
        if (a.steps > b.steps || a.clamps > b.clamps || a.divisions > b.divisions)
            fail_msg("seed %" PRIu64 ":\n%s\n%s", seed, graph_to_text(open), graph_to_text(fixed));
        aotc_arena_release(&arena);
    }
}

static void what_depends_on_an_extent_is_neither_folded_nor_merged(void **state)
{
    (void)state;
    const char *graph = "%n: int64[] = compute { [N] }\n"
                        "%t: int64[] = compute { [T] }\n"
                        "%a: int64[N] = compute { i0 }\n"
                        "%b: int64[T] = compute { i0 }\n"
                        "output n = %n\noutput t = %t\noutput a = %a\noutput b = %b\n";
    assert_rewrites("fold-constants", "extent N = 4\nextent T = 4\n", graph, graph);
    assert_rewrites("merge-common", "extent N = 4\nextent T = 4\n", graph, graph);
}

static void a_skip_that_a_guard_lines_up_becomes_an_epilogue(void **state)
{
    (void)state;
    assert_rewrites("fuse-epilogues",
                    "extent T = 8\n"
                    "require T == 2*(T/2) \"skips must line up\"\n"
                    "%x: float32[T, 4] = input x\n"
                    "%w: float32[4, 4] = input w\n"
                    "%up: float32[2*(T/2), 4] = compute { %x[i0 / 2, i1] }\n",
                    "%p: float32[T, 4] = matmul(%x, %w)\n"
                    "%y: float32[2*(T/2), 4] = compute { %p[i0, i1] + %up[i0, i1] }\n"
                    "output y = %y\n",
                    "%y: float32[T, 4] = matmul(%x, %w) { product + %up[i0, i1] }\n"
                    "output y = %y\n");
}

static void a_slice_at_an_open_offset_becomes_a_view(void **state)
{
    (void)state;
    assert_rewrites("make-views", "extent T = 8 in 1..512\n%x: float32[T, 4] = input x\n",
                    "%y: float32[4] = compute { %x[[T-1], i0] }\noutput y = %y\n",
                    "%y: float32[4] = view(%x) offset=4*T-4\noutput y = %y\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_optimised_graph_is_right_at_other_sizes),
        cmocka_unit_test(its_plan_is_right_at_other_sizes),
        cmocka_unit_test(its_cuda_plan_is_right_at_other_sizes),
        cmocka_unit_test(an_open_graph_is_left_no_more_work_than_a_fixed_one),
        cmocka_unit_test(what_depends_on_an_extent_is_neither_folded_nor_merged),
        cmocka_unit_test(a_skip_that_a_guard_lines_up_becomes_an_epilogue),
        cmocka_unit_test(a_slice_at_an_open_offset_becomes_a_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

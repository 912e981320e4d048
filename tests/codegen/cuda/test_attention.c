/* Attention on the simulated GPU, against the interpreter. */
#include <stdlib.h>
#include <string.h>

#include "passes/passes.h"
#include "tests/codegen/attention_texts.h"
#include "tests/codegen/cuda/cuda_plan.h"

static const double tolerances[AOTC_PRECISION_COUNT] = {[AOTC_PRECISION_FLOAT32] = 1e-5,
                                                        [AOTC_PRECISION_TF32] = 5e-3,
                                                        [AOTC_PRECISION_FLOAT16] = 5e-3,
                                                        [AOTC_PRECISION_BFLOAT16] = 4e-2};

static summary check(plan_check c, aotc_precision precision)
{
    summary seen = {0};
    if (!c.options.for_cuda)
        c.options = simulated_gpu_options();
    c.options.precision = precision;
    c.tolerance = tolerances[precision];
    c.see_plan = summarise;
    c.context = &seen;
    assert_true(plan_agrees(&c));
    free((char *)c.text);
    return seen;
}

static void assert_one_kernel(plan_check c, aotc_precision precision)
{
    summary seen = check(c, precision);
    assert_string_equal(seen.labels, "matmul attention");
}

static void each_spelling_is_one_kernel(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed(); seed < end_seed(3); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        sizes s = draw_sizes(&draws);
        char *text = TEXT_FOR(&s, INPUTS, projections[seed % AOTC_COUNT(projections)],
                              masks[seed / 2 % AOTC_COUNT(masks)], row_functions[seed / 3 % 2],
                              LAST_PRODUCT, ONE_OF(&draws, placements));
        summary seen = check((plan_check){text, seed}, seed % AOTC_PRECISION_COUNT);
        assert_non_null(strstr(seen.labels, "matmul attention"));
    }
}

/* Heads side by side, as one product leaves them. */
#define HEADS_IN(type)                                                                             \
    "%x: " type "[$N, $T, $Q] = input x  %y: " type "[$N, $L, $Q] = input y\n"                     \
    "%z: " type "[$N, $L, $W] = input z\n"                                                         \
    "%q: float32[$B, $T, $D] = compute { %x[i0 / $H, i1, " HEAD " * $D + i2] }\n"                  \
    "%k: float32[$B, $L, $D] = compute { %y[i0 / $H, i1, " HEAD " * $D + i2] }\n"                  \
    "%v: float32[$B, $L, $V] = compute { %z[i0 / $H, i1, " HEAD " * $V + i2] }\n"                  \
    "%s: float32[$B, $T, $L] = matmul(%q, %k) transpose_b\n"
#define SCORES(logit) "%m: float32[$N, $H, $T, $L] = compute { " logit " }\n"
#define SCORE "%s[i0 * $H + i1, i2, i3] * 0.03125"

/* With so few blocks, warps share out the keys. */
static void heads_have_any_width(void **state)
{
    (void)state;
    static const struct {
        sizes s;
        aotc_precision precision;
    } cases[] = {
        {{.items = 1, .heads = 2, .queries = 16, .keys = 128, .depth = 64, .width = 64},
         AOTC_PRECISION_FLOAT32},
        {{.items = 1, .heads = 1, .queries = 17, .keys = 150, .depth = 80, .width = 128},
         AOTC_PRECISION_TF32},
        {{.items = 1, .heads = 1, .queries = 3, .keys = 40, .depth = 256, .width = 256},
         AOTC_PRECISION_BFLOAT16},
    };
    for (size_t i = 0; i < AOTC_COUNT(cases); i++)
        assert_one_kernel((plan_check){TEXT_FOR(&cases[i].s, HEADS_IN("float32"), SCORES(SCORE),
                                                row_functions[0], LAST_PRODUCT, placements[1])},
                          cases[i].precision);
}

static void turing_gives_the_same(void **state)
{
    (void)state;
    const sizes s = {.items = 1, .heads = 1, .queries = 17, .keys = 150, .depth = 16, .width = 8};
    plan_check c = {
        TEXT_FOR(&s, HEADS_IN("float16"), SCORES(SCORE), SOFTMAX, LAST_PRODUCT, placements[1]),
        .options = simulated_gpu_options()};
    c.options.cuda.architectures[0] = TURING;
    assert_one_kernel(c, AOTC_PRECISION_FLOAT16);
}

#define IS_KEPT(key) key " < %lengths[i0] * 20"
#define EXPONENTIAL(key) "exp((%m[" ROW ", " key "] - %g[" ROW "]) / 3.0)"

/* Lengths are from -4 to 4, so about half of the items have no key at all. */
static const char *const blind_rows[] = {
    /* They are NaN. */
    SCORES(SCORE " + select(" IS_KEPT("i3") ", 0.0, -inf)") SOFTMAX,
    /* They are 0, as after MXNet's softmax with lengths. */
    SCORES(
        SCORE) "%g: float32[$N, $H, $T] = compute {\n"
               "    over r0 < $L; greatest(r0, select(" IS_KEPT(
                   "r0") ", %m[" ROW ", r0], -inf)) }\n"
                         "%t: float32[$N, $H, $T] = compute {\n"
                         "    over r0 < $L; 1.0 / sum(r0, select(" IS_KEPT("r0") ", " EXPONENTIAL(
                             "r0") ", 0.0)) }\n"
                                   "%r: float32[$N, $H, $T, $L] = compute {\n"
                                   "    select(" IS_KEPT("i3") ", " EXPONENTIAL("i3") " * %t[" ROW
                                                                                      "], 0.0) }\n",
    /* They are 0 as well, and so are rows with a NaN, as in PyTorch's exports. */
    SCORES(SCORE " + select(" IS_KEPT("i3") ", 0.0, -inf)") GREATEST
    "%t: float32[$N, $H, $T] = compute { over r0 < $L; sum(r0, " EXPONENTIAL(
        "r0") ") }\n"
              "%r: float32[$N, $H, $T, $L] = compute {\n"
              "    t0 = " EXPONENTIAL("i3") " / %t[" ROW "]; select(not(t0 == t0), 0.0, t0) }\n",
    /* GluonNLP's spelling, with a mask on either side. Some logits are infinite. */
    SCORES("select(" IS_KEPT("i3") ", 1.0 / (" SCORE "), -1e18)") GREATEST
    "%t: float32[$N, $H, $T] = compute { over r0 < $L; sum(r0, " EXPONENTIAL(
        "r0") ") }\n"
              "%r: float32[$N, $H, $T, $L] = compute {\n"
              "    " EXPONENTIAL("i3") " / %t[" ROW "] * f32(" IS_KEPT("i3") ") }\n",
};

/* Only queries have NaN, since one among the keys would leave nothing else to see. */
static void masked_rows_and_nan_mean_what_they_do_apart(void **state)
{
    (void)state;
    const sizes s = {.items = 8, .heads = 1, .queries = 16, .keys = 140, .depth = 4, .width = 4};
    const char *heads = "%lengths: int32[$N] = input lengths  %q: float32[$B, $T, $D] = input q\n"
                        "%k: float32[$B, $L, $D] = input wk  %v: float32[$B, $L, $V] = input wv\n"
                        "%s: float32[$B, $T, $L] = matmul(%q, %k) transpose_b\n";
    for (size_t i = 0; i < AOTC_COUNT(blind_rows); i++) {
        char *text = TEXT_FOR(&s, heads, blind_rows[i], LAST_PRODUCT, placements[0]);
        assert_one_kernel((plan_check){text, .with_nan = true},
                          i % 2 ? AOTC_PRECISION_TF32 : AOTC_PRECISION_FLOAT32);
    }
}

/* The typical size asks for the largest tiles. */
static void one_kernel_takes_any_size_and_no_room(void **state)
{
    (void)state;
    static const plan_size at[] = {{{1, 1, 1}}, {{2, 1, 70}}, {{1, 135, 131}},
                                   {{0, 3, 3}}, {{1, 0, 3}},  {{2, 7, 0}}};
    const sizes s = {.items = 32,
                     .heads = 2,
                     .queries = 2048,
                     .keys = 2048,
                     .depth = 8,
                     .width = 8,
                     .open = "NTL"};
    static const aotc_precision precisions[] = {AOTC_PRECISION_FLOAT32, AOTC_PRECISION_FLOAT16};
    for (size_t i = 0; i < AOTC_COUNT(precisions); i++) {
        char *text = TEXT_FOR(&s, INPUTS, HEADS_IN("float16"), masks[2], SOFTMAX, LAST_PRODUCT,
                              placements[1]);
        summary seen =
            check((plan_check){text, .sizes = at, .size_count = AOTC_COUNT(at)}, precisions[i]);
        assert_string_equal(seen.labels, "matmul attention");
        assert_int_equal(seen.arena_bytes, 0);
    }
}

static void the_result_is_finished_on_its_way_to_token_order(void **state)
{
    (void)state;
    const sizes s = {.items = 2, .heads = 3, .queries = 5, .keys = 7, .depth = 4, .width = 4};
    const char *finished =
        "%f: float32[$N, $H, $T, $V] = compute { %o[i0 * $H + i1, i2, i3] * f32(i1 + i2) }\n"
        "%out: float32[$N, $T, $W] = compute { %f[i0, i2 / $V, i1, mod(i2, $V)] }\n"
        "output y = %out\n";
    assert_one_kernel((plan_check){TEXT_FOR(&s, HEADS_IN("float32"), SCORES(SCORE), SOFTMAX,
                                            LAST_PRODUCT, finished)},
                      AOTC_PRECISION_FLOAT32);
}

static bool is_fused(char *text)
{
    aotc_arena arena = {0};
    aotc_graph *graph = graph_from_text(&arena, text);
    aotc_target target = aotc_gpu_target();
    aotc_diag diag;
    assert_succeeds(aotc_run_pass(graph, "fuse-products", &target, &diag), &diag);
    bool fused = graph->nodes.items[graph->nodes.count - 1].kind == AOTC_NODE_FUSED;
    aotc_arena_release(&arena);
    free(text);
    return fused;
}

static void other_work_on_rows_is_left_to_the_library(void **state)
{
    (void)state;
    static const char *const others[] = {
        "%r: float32[$N, $H, $T, $L] = compute { max(0.0, %m[" ROW ", i3]) }\n",
        /* The shares of other keys. */
        GREATEST "%t: float32[$N, $H, $T] = compute { over r0 < $L; sum(r0, " EXPONENTIAL(
            "r0") ") }\n"
                  "%r: float32[$N, $H, $T, $L] = compute { " EXPONENTIAL("$L - 1 - i3") " / %t[" ROW
                                                                                        "] }\n",
        /* Two temperatures. */
        GREATEST "%t: float32[$N, $H, $T] = compute { over r0 < $L; sum(r0, " EXPONENTIAL(
            "r0") ") }\n"
                  "%r: float32[$N, $H, $T, $L] = compute { exp(%m[" ROW ", i3] - %g[" ROW
                  "]) / %t[" ROW "] }\n",
        /* A sum over some keys. */
        GREATEST "%t: float32[$N, $H, $T] = compute { over r0 < 3; sum(r0, " EXPONENTIAL(
            "r0") ") }\n"
                  "%r: float32[$N, $H, $T, $L] = compute { " EXPONENTIAL("i3") " / %t[" ROW "] }\n",
    };
    const sizes s = {.items = 1, .heads = 2, .queries = 8, .keys = 8, .depth = 4, .width = 4};
    for (size_t i = 0; i < AOTC_COUNT(others); i++) {
        char *text = TEXT_FOR(&s, HEADS_IN("float32"), SCORES(SCORE), others[i], LAST_PRODUCT,
                              placements[0]);
        assert_false(is_fused(text));
    }
    assert_true(is_fused(
        TEXT_FOR(&s, HEADS_IN("float32"), SCORES(SCORE), SOFTMAX, LAST_PRODUCT, placements[0])));
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_is_one_kernel),
        cmocka_unit_test(heads_have_any_width),
        cmocka_unit_test(turing_gives_the_same),
        cmocka_unit_test(masked_rows_and_nan_mean_what_they_do_apart),
        cmocka_unit_test(one_kernel_takes_any_size_and_no_room),
        cmocka_unit_test(the_result_is_finished_on_its_way_to_token_order),
        cmocka_unit_test(other_work_on_rows_is_left_to_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

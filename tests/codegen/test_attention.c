/* Attention in its usual spellings, and products whose factors or results are moved about. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/codegen/attention_texts.h"

static summary check_text(char *text, uint64_t seed, aotc_compile_options options)
{
    summary seen = {0};
    assert_true(plan_agrees(&(plan_check){.text = text,
                                          .seed = seed,
                                          .options = options,
                                          .tolerance = 1e-5,
                                          .see_plan = summarise,
                                          .context = &seen}));
    free(text);
    return seen;
}

static char *random_attention(uint64_t seed, const char *open)
{
    uint64_t state = seed * 0x9E3779B97F4A7C15U;
    sizes s = draw_sizes(&state);
    s.open = open;
    const char *mask = ONE_OF(&state, masks), *placement = ONE_OF(&state, placements);
    return TEXT_FOR(&s, INPUTS, projections[seed % AOTC_COUNT(projections)], mask,
                    ONE_OF(&state, row_functions), LAST_PRODUCT, placement);
}

static void attention_equals_the_interpreter(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed(); seed < end_seed(24); seed++) {
        summary seen = check_text(random_attention(seed, NULL), seed, some_target(seed));
        if (!strstr(seen.labels, "attention"))
            fail_msg("seed %" PRIu64 " has the steps %s", seed, seen.labels);
    }
}

static void attention_runs_on_aarch64(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    for (uint64_t seed = first_seed(); seed < end_seed(2); seed++)
        check_text(random_attention(seed, NULL), seed, options);
}

static void each_spelling_is_one_step(void **state)
{
    (void)state;
    const sizes s = {.items = 2, .heads = 3, .queries = 20, .keys = 24, .depth = 8, .width = 8};
    for (size_t i = 0; i < AOTC_COUNT(masks); i++) {
        char *text = TEXT_FOR(&s, INPUTS, projections[i % AOTC_COUNT(projections)], masks[i],
                              row_functions[i % AOTC_COUNT(row_functions)], LAST_PRODUCT,
                              placements[(i + 1) % AOTC_COUNT(placements)]);
        summary seen = check_text(text, i, (aotc_compile_options){0});
        assert_string_equal(seen.labels, "matmul attention");
    }
}

static void float16_scores_are_rounded(void **state)
{
    (void)state;
    const sizes s = {.items = 1, .heads = 2, .queries = 20, .keys = 24, .depth = 8, .width = 8};
    const char *rounded =
        "%m: float16[$N, $H, $T, $L] = compute { %s[i0 * $H + i1, i2, i3] + 1000.0 }\n"
        "%r: float32[$N, $H, $T, $L] = compute {\n"
        "    over r0 < $L; %m[" ROW ", i3] - least(r0, %m[" ROW ", r0]) }\n";
    char *text = TEXT_FOR(&s, INPUTS, projections[1], rounded, LAST_PRODUCT, placements[0]);
    assert_non_null(strstr(check_text(text, 0, (aotc_compile_options){0}).labels, "attention"));
}

static void products_read_and_write_in_place(void **state)
{
    (void)state;
    static const char *const scores[] = {
        "output y = %s\n", "%out: float32[$N, $T, $H, $L] = compute { %s[i0 * $H + i2, i1, i3] }\n"
                           "output y = %out\n"};
    for (uint64_t seed = first_seed(); seed < end_seed(12); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        sizes s = draw_sizes(&draws);
        check_text(TEXT_FOR(&s, INPUTS, projections[seed % AOTC_COUNT(projections)],
                            ONE_OF(&draws, scores)),
                   seed, some_target(seed));
    }
    const sizes s = {.items = 2, .heads = 3, .queries = 20, .keys = 24, .depth = 8, .width = 8};
    summary seen =
        check_text(TEXT_FOR(&s, INPUTS, projections[2], scores[1]), 0, (aotc_compile_options){0});
    assert_string_equal(seen.labels, "matmul gemm");
}

static summary check_open(char *text, uint64_t seed, const plan_size *at, size_t count)
{
    summary seen = {0};
    assert_true(plan_agrees(&(plan_check){.text = text,
                                          .seed = seed,
                                          .options = some_target(seed),
                                          .tolerance = 1e-5,
                                          .see_plan = summarise,
                                          .context = &seen,
                                          .sizes = at,
                                          .size_count = count}));
    free(text);
    return seen;
}

static void one_attention_takes_any_size(void **state)
{
    (void)state;
    static const plan_size at[] = {{{1, 1, 1}},   {{2, 1, 70}},  {{1, 2, 3}},
                                   {{2, 71, 19}}, {{1, 9, 261}}, {{0, 3, 3}},
                                   {{1, 0, 3}},   {{2, 1, 0}},   {{1, 7, 0}}};
    for (uint64_t seed = first_seed(); seed < end_seed(6); seed++) {
        summary seen = check_open(random_attention(seed, "NTL"), seed, at, AOTC_COUNT(at));
        if (!strstr(seen.labels, "attention") || strstr(seen.labels, "move"))
            fail_msg("seed %" PRIu64 " has the steps %s", seed, seen.labels);
    }
}

static void one_product_takes_any_size(void **state)
{
    (void)state;
    static const plan_size at[] = {{{1, 1, 1, 1}},    {{2, 31, 77, 5}}, {{1, 7, 9, 1030}},
                                   {{2, 3, 300, 18}}, {{2, 9, 20, 0}},  {{1, 0, 3, 3}},
                                   {{1, 3, 0, 3}}};
    /* The typical size picks the method. */
    static const sizes typical[] = {
        {.items = 1, .heads = 2, .queries = 40, .keys = 40, .depth = 40, .width = 2},
        {.items = 1, .heads = 1, .queries = 1, .keys = 500, .depth = 64, .width = 2},
        {.items = 2, .heads = 2, .queries = 3, .keys = 100, .depth = 2000, .width = 2},
        {.items = 0, .heads = 1, .queries = 0, .keys = 0, .depth = 0, .width = 2}};
    uint64_t seed = first_seed();
    for (size_t i = 0; i < AOTC_COUNT(typical) * AOTC_COUNT(projections); i++, seed++) {
        sizes s = typical[i / AOTC_COUNT(projections)];
        s.open = "NTLD";
        check_open(
            TEXT_FOR(&s, "%bias: float32[$Q] = input bias  %sizes: float32[$N, $D] = input sizes\n",
                     projections[i % AOTC_COUNT(projections)],
                     "%out: float32[$B, $T, $L] = compute { %s[i0, i1, i2] + f32(i2) }\n"
                     "output y = %out\n"),
            seed, at, AOTC_COUNT(at));
    }
}

static summary compile_only(const sizes *s)
{
    char *text = TEXT_FOR(s, INPUTS, projections[0], masks[2], row_functions[0], LAST_PRODUCT,
                          placements[1]);
    aotc_arena arena = {0};
    aotc_compiled compiled;
    aotc_plan *plan = compile_and_load(graph_with_weights(&arena, &(plan_check){.text = text}),
                                       &(aotc_compile_options){.cpu = "x86-64-v3"}, &compiled);
    summary seen;
    summarise(&seen, plan);
    aotc_plan_release(plan);
    free(compiled.bytes);
    aotc_arena_release(&arena);
    free(text);
    return seen;
}

static void neither_scores_nor_masks_take_room(void **state)
{
    (void)state;
    sizes s = {.items = 1, .heads = 12, .queries = 2048, .keys = 2048, .depth = 64, .width = 64};
    assert_int_equal(compile_only(&s).arena_bytes, 0);
}

static void twelve_heads_fill_sixteen_threads(void **state)
{
    (void)state;
    sizes s = {.items = 1, .heads = 12, .queries = 128, .keys = 128, .depth = 64, .width = 64};
    assert_int_equal(compile_only(&s).tasks, 48);
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_equals_the_interpreter),
        cmocka_unit_test(attention_runs_on_aarch64),
        cmocka_unit_test(each_spelling_is_one_step),
        cmocka_unit_test(float16_scores_are_rounded),
        cmocka_unit_test(products_read_and_write_in_place),
        cmocka_unit_test(one_attention_takes_any_size),
        cmocka_unit_test(one_product_takes_any_size),
        cmocka_unit_test(neither_scores_nor_masks_take_room),
        cmocka_unit_test(twelve_heads_fill_sixteen_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

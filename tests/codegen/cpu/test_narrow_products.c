/* Products of bytes, whose sums are the same on every processor, and float32 products whose weights
 * are stored narrow or whose factors are rounded to bfloat16. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/host/cpu.h"
#include "target/target.h"
#include "tests/codegen/plan_check.h"

enum {
    VECTOR_WIDTHS = 3, /* the first targets have one each */
    MOST_ROWS = 17,
    TEXT_BYTES = 1024
};

typedef struct labelled {
    const char *label;
    int count;
} labelled;

static void count_label(void *context, const aotc_plan *plan)
{
    labelled *wanted = context;
    const aotc_program *program = plan->programs;
    for (uint32_t s = 0; s < program->counts[AOTC_SECTION_STEPS]; s++)
        wanted->count +=
            !strcmp(aotc_program_string(program, program->steps[s].label), wanted->label);
}

static void check_with(const char *text, const char *label, aotc_compile_options options)
{
    static const plan_size sizes[] = {{{1}}, {{2}}, {{MOST_ROWS}}};
    labelled wanted = {.label = label};
    plan_check check = {.text = text,
                        .seed = 1,
                        .options = options,
                        .see_plan = count_label,
                        .context = &wanted,
                        .has_extreme_bytes = true};
    if (strstr(text, "extent ")) {
        check.sizes = sizes;
        check.size_count = AOTC_COUNT(sizes);
    }
    assert_true(plan_agrees(&check));
    if (wanted.count == 0)
        fail_msg("no step was a %s", label);
}

/* The @ stands for the source's type, and the # for a value of it. */
static void check_bytes(const char *pattern, const char *label, const aotc_compile_options *options)
{
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        char text[TEXT_BYTES];
        FILE *out = fmemopen(text, sizeof text, "w");
        for (const char *c = pattern; *c; c++) {
            if (*c == '@' || *c == '#')
                fputs(*c == '@' ? (is_signed ? "int8" : "uint8") : is_signed ? "-7" : "200", out);
            else
                fputc(*c, out);
        }
        assert_int_equal(fclose(out), 0);
        check_with(text, label, *options);
    }
}

static void check_integer_products(const aotc_compile_options *options)
{
    check_bytes(
        "extent W = 9 in 1..99 %x: @[2, 9, 6, W] = input x %w: int8[37, 9, 3, 3] = input w\n"
        "%p: int32[2, 37, 3, W] = conv(%x, %w) stride=[2, 1] pad_before=[1, 1] pad_after=[1, 1] "
        "pad_value=#\n"
        "output y = %p",
        "conv 3x3 int8 integer", options);
    check_bytes("%x: @[13, 333] = input x %w: int8[50, 333] = input w %s: float32[50] = input w2\n"
                "%p: int32[13, 50] = matmul(%x, %w) transpose_b\n"
                "%y: int8[13, 50] = compute { int(min(127.0, max(-128.0, floor(f32(%p[i0, i1]) * "
                "%s[i1] / 4096.0)))) }\n"
                "output y = %y",
                "matmul int8 integer", options);
    check_bytes(
        "extent W = 9 in 1..99 %x: @[1, 19, 5, W] = input x %w: int8[19, 1, 3, 3] = input w\n"
        "%p: int32[1, 19, 5, W] = conv(%x, %w) groups=19 pad_before=[1, 1] pad_after=[1, 1] "
        "pad_value=#\n"
        "output y = %p",
        "conv 3x3 depthwise", options);
}

/* Weights at and just beyond the limits of what is summed in 16 bits, on the largest bytes. */
static void sums_of_small_weights_do_not_saturate(void **state)
{
    (void)state;
    static const int sizes[] = {32, 33, 64, 65};
    for (size_t i = 0; i < AOTC_COUNT(sizes); i++) {
        char text[TEXT_BYTES];
        snprintf(text, sizeof text,
                 "extent W = 9 in 1..99 %%x: uint8[1, 24, 3, W] = input x\n"
                 "%%v: int8[20, 24, 3, 2] = compute { select(i0 < 2, %d * (1 - 2 * i0), "
                 "mod(random(i0, 6 * i1 + 2 * i2 + i3), 65) - 32) }\n"
                 "%%n: int8[20, 21] = compute { select(i0 < 1, %d, i1 - i0) }\n"
                 "%%p: int32[1, 20, 3, W] = conv(%%x, %%v) pad_before=[1, 1] pad_after=[1, 0] "
                 "pad_value=255\n"
                 "%%s: int8[7, 21] = input s %%q: int32[7, 20] = matmul(%%s, %%n) transpose_b\n"
                 "output p = %%p output q = %%q",
                 sizes[i], sizes[i]);
        check_with(text, "conv 3x2 int8 integer", some_target(i % VECTOR_WIDTHS));
    }
}

/* A few weights are far beyond those limits: whole words of them, of both signs, at both ends. */
static void what_would_saturate_is_added_apart(void **state)
{
    (void)state;
    static const struct {
        int usual, channels, width;
    } cases[] = {{32, 72, 24}, {64, 72, 7}, {32, 19, 8}, {64, 16, 8}};
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        char text[TEXT_BYTES];
        int usual = cases[i].usual, channels = cases[i].channels, width = cases[i].width;
        snprintf(
            text, sizeof text,
            "%%x: @[2, %d, 3, %d] = input x\n"
            "%%v: int8[37, %d, 3, 3] = compute { select(and(i2 == i3, or(and(i0 == 3, i1 < 8), "
            "and(i0 == 36, %d < i1))), select(i2 == 1, -128, 127), "
            "mod(random(i0, 9 * i1 + 3 * i2 + i3), %d) - %d) }\n"
            "%%p: int32[2, 37, 3, %d] = conv(%%x, %%v) pad_before=[1, 1] pad_after=[1, 1] "
            "pad_value=# output p = %%p",
            channels, width, channels, channels - 4, 2 * usual + 1, usual, width);
        aotc_compile_options options = {.cpu = i % 2 || !aotc_cpu_has("avx2") ? "x86-64-v2"
                                                                              : "x86-64-v3"};
        check_bytes(text, "conv 3x3 int8 integer", &options);
    }
}

static void sums_of_bytes_are_exact(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < VECTOR_WIDTHS; number++) {
        aotc_compile_options options = some_target(number);
        check_integer_products(&options);
    }
    check_integer_products(&(aotc_compile_options){0});
}

static void sums_of_bytes_are_exact_on_emulated_aarch64(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    check_integer_products(&options);
    options.cpu = "neoverse-n1";
    check_integer_products(&options);
}

/* They are run only where the processor is one of these. */
static void kernels_for_vnni_compile_anywhere(void **state)
{
    (void)state;
    static const char *const processors[][2] = {{"alderlake", "avxvnni"},
                                                {"cascadelake", "avx512vnni"}};
    for (size_t i = 0; i < AOTC_COUNT(processors); i++) {
        plan_check check = {.text = "%x: int8[9, 70] = input x %w: int8[70, 40] = input w\n"
                                    "%p: int32[9, 40] = matmul(%x, %w) output y = %p",
                            .options = {.triple = AOTC_X86_64_TRIPLE, .cpu = processors[i][0]}};
        aotc_arena arena = {0};
        aotc_compiled compiled;
        aotc_plan *plan =
            compile_and_load(graph_with_weights(&arena, &check), &check.options, &compiled);
        const char *features =
            aotc_program_string(plan->programs, plan->programs->record->features);
        assert_non_null(strstr(features, processors[i][1]));
        if (aotc_cpu_check(AOTC_X86_64_TRIPLE, features, NULL) == AOTC_OK)
            check_integer_products(&check.options);
        aotc_plan_release(plan);
        free(compiled.bytes);
        aotc_arena_release(&arena);
    }
}

static void weights_stay_as_narrow_as_they_are(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"%w[i0, i1]", "matmul int8 direct"},
                                           {"%w[i0, i1] * 1024.0", "matmul bfloat16 direct"},
                                           {"%w[i0, i1] + 513.0", "matmul float16 direct"},
                                           {"%w[i0, i1] + 4099.0", "matmul direct"}};
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        char text[TEXT_BYTES];
        snprintf(text, sizeof text,
                 "extent N = 1 in 1..%d %%x: float32[N, 301] = input x\n"
                 "%%w: float32[90, 301] = input w %%v: float32[90, 301] = compute { %s }\n"
                 "%%p: float32[N, 90] = matmul(%%x, %%v) transpose_b output y = %%p",
                 MOST_ROWS, cases[i][0]);
        check_with(text, cases[i][1], (aotc_compile_options){0});
    }
}

static void narrow_weights_serve_many_rows(void **state)
{
    (void)state;
    aotc_compile_options options = {.narrowing.weights = AOTC_WEIGHTS_INT8};
    check_with("%x: float32[1, 80, 12, 12] = input x %w: float32[74, 40, 3, 3] = input w\n"
               "%p: float32[1, 74, 10, 12] = conv(%x, %w) groups=2 pad_before=[0, 1] "
               "pad_after=[0, 1] output y = %p",
               "conv 3x3 int8 direct", options);
    check_with("extent N = 128 in 1..200 %x: float32[N, 1100] = input x\n"
               "%w: float32[1100, 90] = input w %p: float32[N, 90] = matmul(%x, %w) output y = %p",
               "matmul int8 direct", options);
}

/* These numbers are bfloat16 already, so the sums are exact. */
static void check_pairs(aotc_compile_options options)
{
    options.precision = AOTC_PRECISION_BFLOAT16;
    options.products = AOTC_PRODUCTS_DIRECT;
    check_with("extent W = 9 in 1..99 %x: float32[2, 31, 6, W] = input x\n"
               "%w: float32[127, 31, 3, 3] = input w\n"
               "%v: float32[127, 31, 3, 3] = compute { %w[i0, i1, i2, i3] * 0.25 }\n"
               "%p: float32[2, 127, 3, W] = conv(%x, %v) stride=[2, 1] pad_before=[1, 1] "
               "pad_after=[1, 1] output y = %p",
               "conv 3x3 bfloat16 pairs", options);
    check_with("extent N = 64 in 1..99 %x: float32[N, 333] = input x\n"
               "%w: float32[333, 190] = input w %b: float32[190] = input w2\n"
               "%v: float32[333, 190] = compute { %w[i0, i1] * 0.25 }\n"
               "%p: float32[N, 190] = matmul(%x, %v)\n"
               "%y: float32[N, 190] = compute { max(%p[i0, i1] + %b[i1] / 1024.0, 0.0) }\n"
               "output y = %y",
               "matmul bfloat16 pairs", options);
}

static void pairs_of_bfloat16_are_summed_in_float32(void **state)
{
    (void)state;
    check_pairs((aotc_compile_options){.cpu = "x86-64-v2", .vector_lanes = 16});
    if (aotc_cpu_has("avx512bf16"))
        check_pairs((aotc_compile_options){.cpu = "znver4"});
}

static void pairs_of_bfloat16_are_summed_on_emulated_aarch64(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    options.cpu = "neoverse-v1";
    check_pairs(options);
}

static void narrow_lanes_give_what_wide_ones_would(void **state)
{
    (void)state;
    static const char text[] =
        "%x: int8[6, 29] = input x %u: uint8[6, 29] = input u %f: float32[6, 29] = input f\n"
        "%n: int32[6, 29] = compute { %u[i0, i1] * 16777215 }\n"
        "%a: uint8[6, 29] = compute { int(rint(min(max(%f[i0, i1] * 64.5, 0.0), 255.0))) }\n"
        "%b: int8[6, 29] = compute { int(min(max(rint(%f[i0, i1] / 0.0), -128.0), 127.0)) }\n"
        "%c: int64[6, 29] = compute { max(%x[i0, i1] + %u[i0, i1], %n[i0, i1]) }\n"
        "%d: int64[6, 29] = compute { min(%n[i0, i1] * 3, %x[i0, i1]) }\n"
        "%e: float32[6, 29] = compute { f32(narrow(%n[i0, i1] * %x[i0, i1], int32)) }\n"
        "%g: int64[29] = compute { over r0 < 6; greatest(r0, %x[r0, i0]) + sum(r0, %n[r0, i0]) }\n"
        "%h: int64[6] = compute { over r0 < 29; least(r0, %u[i0, r0], i0) + sum(r0, %x[i0, r0]) }\n"
        "output a = %a output b = %b output c = %c output d = %d output e = %e output g = %g\n"
        "output h = %h";
    for (uint64_t number = 0; number < VECTOR_WIDTHS; number++)
        assert_true(plan_agrees(&(plan_check){.text = text,
                                              .seed = number,
                                              .options = some_target(number),
                                              .has_extreme_bytes = true}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_of_bytes_are_exact),
        cmocka_unit_test(sums_of_bytes_are_exact_on_emulated_aarch64),
        cmocka_unit_test(pairs_of_bfloat16_are_summed_in_float32),
        cmocka_unit_test(pairs_of_bfloat16_are_summed_on_emulated_aarch64),
        cmocka_unit_test(narrow_lanes_give_what_wide_ones_would),
        cmocka_unit_test(sums_of_small_weights_do_not_saturate),
        cmocka_unit_test(what_would_saturate_is_added_apart),
        cmocka_unit_test(narrow_weights_serve_many_rows),
        cmocka_unit_test(kernels_for_vnni_compile_anywhere),
        cmocka_unit_test(weights_stay_as_narrow_as_they_are)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

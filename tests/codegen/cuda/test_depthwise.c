/* Convolutions with narrow groups, on the simulated GPU, against the interpreter. */
#include <string.h>

#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/plan_check.h"

static void count_depthwise_steps(void *count, const aotc_plan *plan)
{
    const aotc_program *program = plan->programs;
    for (uint32_t i = 0; i < program->record->steps.count; i++)
        *(int *)count +=
            count_occurrences(aotc_program_string(program, program->steps[i].label), "depthwise");
}

static void assert_depthwise_steps(plan_check check, int expected)
{
    int count = 0;
    check.see_plan = count_depthwise_steps;
    check.context = &count;
    assert_true(plan_agrees(&check));
    assert_int_equal(count, expected);
}

static const char windows[] =
    "%line: float32[2, 6, 52] = input line\n"
    "%w1: float32[6, 1, 34] = input w1\n"
    "%a: float32[2, 6, 8] = conv(%line, %w1) groups=6 stride=[3] pad_before=[5]\n"
    "%x: float32[2, 8, 9, 7] = input x\n"
    "%w2: float32[8, 1, 5, 5] = input w2\n"
    "%b: float32[2, 8, 5, 7] = conv(%x, %w2) groups=8 stride=[2, 1] pad_before=[2, 4] "
    "pad_after=[2, 0]\n"
    "%w3: float32[8, 1, 3, 2] = input w3\n"
    "%c: float32[2, 8, 9, 4] = conv(%x, %w3) groups=8 dilation=[2, 3] pad_before=[4, 0]\n"
    "%cube: float32[1, 4, 4, 3, 5] = input cube\n"
    "%w4: float32[4, 1, 3, 2, 3] = input w4\n"
    "%d: float32[1, 4, 2, 2, 4] = conv(%cube, %w4) groups=4 stride=[2, 1, 1] "
    "pad_before=[1, 0, 1]\n"
    "output a = %a output b = %b output c = %c output d = %d";

static void windows_have_any_rank_taps_stride_dilation_and_padding(void **state)
{
    (void)state;
    assert_depthwise_steps((plan_check){windows, .with_nan = true, simulated_gpu_options()}, 4);
}

static void groups_have_any_multiplier_and_epilogue(void **state)
{
    (void)state;
    const char *text =
        "%x: float32[1, 12, 5, 6] = input x\n"
        "%bias: float32[24] = input bias\n"
        "%w1: float32[24, 1, 3, 3] = input w1\n"
        "%a: float32[1, 24, 3, 4] = conv(%x, %w1) groups=12\n"
        "%r: float32[1, 24, 3, 4] = compute {\n"
        "    min(6.0, max(0.0, %a[0, i1, i2, i3] + %bias[i1] + %w1[i1, 0, i2, 0])) }\n"
        "%w2: float32[12, 4, 3, 3] = input w2\n"
        "%b: float32[1, 12, 3, 4] = conv(%x, %w2) groups=3\n"
        "%w3: float32[18, 2, 3, 3] = input w3\n"
        "%c: float32[1, 18, 3, 4] = conv(%x, %w3) groups=6\n"
        "%y: float32[1, 54, 3, 4] = concat(%r, %c, %b) axis=1\n"
        "output y = %y";
    assert_depthwise_steps((plan_check){text, .options = simulated_gpu_options()}, 3);
}

/* Neither side is a multiple of a tile's. */
static void large_images_are_taken_in_tiles(void **state)
{
    (void)state;
    const char *text = "%x: float32[1, 3, 299, 297] = input x\n"
                       "%w: float32[3, 1, 3, 3] = input w\n"
                       "%a: float32[1, 3, 299, 297] = conv(%x, %w) groups=3 pad_before=[1, 1] "
                       "pad_after=[1, 1]\n"
                       "%b: float32[1, 3, 149, 149] = conv(%x, %w) groups=3 stride=[2, 2] "
                       "pad_after=[0, 2]\n"
                       "output a = %a output b = %b";
    assert_depthwise_steps((plan_check){text, .options = simulated_gpu_options()}, 2);
}

/* These sums are exact in either type. */
static void images_may_have_16_bits(void **state)
{
    (void)state;
    plan_check check = {
        "%x: float32[2, 8, 5, 6] = input x\n"
        "%w1: float32[8, 1, 1, 2] = input w1\n"
        "%a: float32[2, 8, 5, 5] = conv(%x, %w1) groups=8\n"
        "%w2: float32[8, 1, 3, 3] = input w2\n"
        "%y: float32[2, 8, 3, 3] = conv(%a, %w2) groups=8\n"
        "%z: float32[2, 8, 3, 3] = compute { min(99.0, max(-99.0, %y[i0, i1, i2, i3])) }\n"
        "output z = %z",
        .options = simulated_gpu_options()};
    check.options.precision = AOTC_PRECISION_FLOAT16;
    assert_depthwise_steps(check, 2);
    check.options.precision = AOTC_PRECISION_BFLOAT16;
    assert_depthwise_steps(check, 2);
}

static void images_and_batches_may_be_open(void **state)
{
    (void)state;
    static const plan_size sizes[] = {{{0, 3, 3}}, {{1, 1, 1}}, {{2, 5, 2}}, {{3, 9, 14}}};
    plan_check check = {
        .text =
            "extent N = 4 extent H = 200 in 1..999 extent W = 200 in 1..999\n"
            "%x: float32[N, 8, H, W] = input x\n"
            "%w: float32[8, 1, 3, 3] = input w\n"
            "%a: float32[N, 8, (H+1)/2, W] = conv(%x, %w) groups=8 stride=[2, 1] "
            "pad_before=[1, 1] pad_after=[1, 1]\n"
            "%y: float32[N, 8, (H+1)/2, W] = compute { %a[i0, i1, i2, i3] + %x[i0, i1, i2, 0] }\n"
            "output y = %y",
        .options = simulated_gpu_options(),
        .sizes = sizes,
        .size_count = AOTC_COUNT(sizes)};
    assert_depthwise_steps(check, 1);
}

static void the_library_takes_them_if_it_is_preferred(void **state)
{
    (void)state;
    plan_check check = {windows, .options = simulated_gpu_options()};
    check.options.products = AOTC_PRODUCTS_LIBRARY;
    assert_depthwise_steps(check, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_have_any_rank_taps_stride_dilation_and_padding),
        cmocka_unit_test(groups_have_any_multiplier_and_epilogue),
        cmocka_unit_test(large_images_are_taken_in_tiles),
        cmocka_unit_test(images_may_have_16_bits),
        cmocka_unit_test(images_and_batches_may_be_open),
        cmocka_unit_test(the_library_takes_them_if_it_is_preferred),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

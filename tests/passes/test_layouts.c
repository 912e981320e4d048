/* The passes that decide how products are written and where elements lie. */
#include "tests/passes/rewrites.h"

static void expands_an_integer_matmul(void **state)
{
    (void)state;
    const char *start = "%x: int32[3, 2] = input x\n";
    const char *before = "%y: int32[2, 2] = matmul(%x, %x) transpose_a\n"
                         "output y = %y\n";
    const char *after =
        "%y: int32[2, 2] = compute { over r0 < 3; sum(r0, %x[r0, i0] * %x[r0, i1]) }\n"
        "output y = %y\n";
    assert_rewrites("expand-products", start, before, after);
}

static void expands_a_conv_whose_filters_vary(void **state)
{
    (void)state;
    const char *start = "%x: float32[1, 2, 4] = input x\n"
                        "%w: float32[2, 1, 2] = input w\n";
    const char *before = "%y: float32[1, 2, 2] = conv(%x, %w) groups=2 stride=[2] pad_before=[1]\n"
                         "output y = %y\n";
    const char *after = "%y: float32[1, 2, 2] = compute { over r0 < 2; t = i2 * 2 + r0 - 1;\n"
                        "sum(r0, select(0 <= t, %x[0, i1, t], 0.0) * %w[i1, 0, r0]) }\n"
                        "output y = %y\n";
    assert_rewrites("expand-products", start, before, after);
}

static void expands_no_tuned_product(void **state)
{
    (void)state;
    const char *start = "%x: float32[1, 2, 3] = input x\n"
                        "%w: float32[2, 2, 2] = constant [1, 2, 3, 4, 5, 6, 7, 8]\n"
                        "%m: float32[2, 2] = input m\n";
    const char *before = "%y: float32[1, 2, 2] = conv(%x, %w)\n"
                         "%z: float32[2, 2] = matmul(%m, %m)\n"
                         "output y = %y output z = %z\n";
    assert_rewrites("expand-products", start, before, before);
}

static void pads_a_thin_image(void **state)
{
    (void)state;
    const char *start = "%x: float32[1, 2, 3] = input x\n"
                        "%w: float32[2, 2, 2] = constant [1, 2, 3, 4, 5, 6, 7, 8]\n";
    const char *before = "%y: float32[1, 2, 3] = conv(%x, %w) pad_after=[1]\n"
                         "output y = %y\n";
    const char *after = "%p: float32[1, 2, 4] = compute { select(i2 < 3, %x[0, i1, i2], 0.0) }\n"
                        "%y: float32[1, 2, 3] = conv(%p, %w)\n"
                        "output y = %y\n";
    assert_rewrites("pad-thin-images", start, before, after);
}

static void pads_an_image_of_bytes_with_its_zero_point(void **state)
{
    (void)state;
    const char *start = "%x: uint8[1, 3, 9] = input x\n"
                        "%w: int8[2, 9, 2] = input w\n";
    const char *before =
        "%y: int32[1, 3, 2] = conv(%x, %w) pad_after=[1] pad_value=7 channels_last\n"
        "output y = %y\n";
    const char *after = "%p: uint8[1, 4, 9] = compute { select(i1 < 3, %x[0, i1, i2], 7) }\n"
                        "%y: int32[1, 3, 2] = conv(%p, %w) pad_value=7 channels_last\n"
                        "output y = %y\n";
    assert_rewrites("pad-byte-images", start, before, after);
}

static void pads_no_thick_or_grouped_image(void **state)
{
    (void)state;
    const char *start = "%x: float32[1, 8, 3] = input x\n"
                        "%w: float32[2, 8, 2] = input w\n"
                        "%v: float32[2, 1, 2] = input v\n";
    const char *before = "%a: float32[1, 2, 3] = conv(%x, %w) pad_after=[1]\n"
                         "%y: float32[1, 2, 3] = conv(%a, %v) groups=2 pad_after=[1]\n"
                         "output y = %y\n";
    assert_rewrites("pad-thin-images", start, before, before);
}

static void transposes_only_at_the_ends(void **state)
{
    (void)state;
    const char *start = "%x: float32[1, 2, 3] = input x\n"
                        "%w: float32[2, 2, 2] = constant [1, 2, 3, 4, 5, 6, 7, 8]\n";
    const char *before = "%a: float32[1, 2, 2] = conv(%x, %w)\n"
                         "%b: float32[1, 2, 2] = compute { %a[0, i1, i2] + f32(i1) }\n"
                         "%c: float32[1, 2, 4] = concat(%a, %b) axis=2\n"
                         "%y: float32[1, 2, 3] = conv(%c, %w)\n"
                         "output y = %y\n";
    const char *after = "%t: float32[1, 3, 2] = compute { %x[0, i2, i1] }\n"
                        "%a: float32[1, 2, 2] = conv(%t, %w) channels_last\n"
                        "%b: float32[1, 2, 2] = compute { %a[0, i1, i2] + f32(i2) }\n"
                        "%c: float32[1, 4, 2] = concat(%a, %b) axis=1\n"
                        "%d: float32[1, 3, 2] = conv(%c, %w) channels_last\n"
                        "%y: float32[1, 2, 3] = compute { %d[0, i2, i1] }\n"
                        "output y = %y\n";
    assert_rewrites("assign-layouts", start, before, after);
}

static void moves_no_axes_without_a_conv(void **state)
{
    (void)state;
    const char *start = "%x: float32[2, 2] = input x\n";
    const char *before = "%a: float32[2, 2] = compute { exp(%x[i1, i0]) }\n"
                         "%y: float32[2, 2] = matmul(%a, %x)\n"
                         "output y = %y\n";
    assert_rewrites("assign-layouts", start, before, before);
}

static void views_a_run(void **state)
{
    (void)state;
    const char *start = "%x: float32[3, 4] = input x\n";
    const char *before = "%y: float32[8] = compute { %x[i0 / 4 + 1, mod(i0, 4)] }\n"
                         "output y = %y\n";
    const char *after = "%y: float32[8] = view(%x) offset=4\n"
                        "output y = %y\n";
    assert_rewrites("make-views", start, before, after);
}

static void views_nothing_else(void **state)
{
    (void)state;
    const char *start = "%x: float32[3, 4] = input x\n";
    const char *before = "%a: float32[3, 2] = compute { %x[i0, i1] }\n"
                         "%b: float16[3, 4] = compute { %x[i0, i1] }\n"
                         "%c: float32[3, 4] = compute { %x[i0 + 1, i1] }\n"
                         "%d: float32[3, 4] = compute { %x[0, i1] }\n"
                         "output a = %a output b = %b output c = %c output d = %d\n";
    assert_rewrites("make-views", start, before, before);
}

static void copies_only_a_misaligned_view(void **state)
{
    (void)state;
    const char *start = "%x: float32[8] = input x\n"
                        "%a: float32[2] = view(%x) offset=4\n";
    const char *before = "%b: float32[2] = view(%x) offset=3\n"
                         "output a = %a output b = %b\n";
    const char *after = "%b: float32[2] = compute { %x[i0 + 3] }\n"
                        "output a = %a output b = %b\n";
    assert_rewrites("align-views", start, before, after);
}

static void copies_pieces_that_live_elsewhere(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n"
                        "%a: float32[4] = compute { exp(%x[i0]) }\n"
                        "%b: float32[4] = compute { log(%a[i0]) }\n";
    const char *before = "%y: float32[12] = concat(%x, %a, %b) axis=0\n"
                         "output y = %y\n";
    const char *after = "%c: float32[4] = compute { %x[i0] }\n"
                        "%d: float32[4] = compute { %a[i0] }\n"
                        "%y: float32[12] = concat(%c, %d, %b) axis=0\n"
                        "output y = %y\n";
    assert_rewrites("separate", start, before, after);
}

static void copies_outputs_without_bytes_of_their_own(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n"
                        "%a: float32[4] = compute { exp(%x[i0]) }\n"
                        "%v: float32[2] = view(%a)\n";
    const char *before = "output x = %x output v = %v output a = %a output again = %a\n";
    const char *after = "%c: float32[4] = compute { %x[i0] }\n"
                        "%d: float32[2] = compute { %v[i0] }\n"
                        "%e: float32[4] = compute { %a[i0] }\n"
                        "output x = %c output v = %d output a = %a output again = %e\n";
    assert_rewrites("separate", start, before, after);
}

static void copies_nothing_that_can_be_made_in_place(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n";
    const char *before = "%a: float32[4] = compute { exp(%x[i0]) }\n"
                         "%b: float32[4] = compute { log(%x[i0]) }\n"
                         "%c: float32[8] = concat(%a, %b) axis=0\n"
                         "%d: float32[4] = compute { sin(%x[i0]) }\n"
                         "%e: float32[12] = concat(%c, %d) axis=0\n"
                         "%y: float32[3, 4] = view(%e)\n"
                         "output y = %y\n";
    assert_rewrites("separate", start, before, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expands_an_integer_matmul),
        cmocka_unit_test(expands_a_conv_whose_filters_vary),
        cmocka_unit_test(expands_no_tuned_product),
        cmocka_unit_test(pads_a_thin_image),
        cmocka_unit_test(pads_an_image_of_bytes_with_its_zero_point),
        cmocka_unit_test(pads_no_thick_or_grouped_image),
        cmocka_unit_test(transposes_only_at_the_ends),
        cmocka_unit_test(moves_no_axes_without_a_conv),
        cmocka_unit_test(views_a_run),
        cmocka_unit_test(views_nothing_else),
        cmocka_unit_test(copies_only_a_misaligned_view),
        cmocka_unit_test(copies_pieces_that_live_elsewhere),
        cmocka_unit_test(copies_outputs_without_bytes_of_their_own),
        cmocka_unit_test(copies_nothing_that_can_be_made_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

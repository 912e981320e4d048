/* What fuse-computes and fuse-epilogues join, and what they must leave apart. */
#include "tests/passes/rewrites.h"

static void inlines_a_diamond(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n";
    const char *before = "%a: float32[4] = compute { exp(%x[i0]) }\n"
                         "%b: float32[4] = compute { %a[i0] + 1.0 }\n"
                         "%y: float32[4] = compute { %a[i0] / %b[i0] }\n"
                         "output y = %y\n";
    const char *after = "%y: float32[4] = compute { t = exp(%x[i0]); t / (t + 1.0) }\n"
                        "output y = %y\n";
    assert_rewrites("fuse-computes", start, before, after);
}

static void inlining_still_rounds_and_clamps(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n";
    const char *before = "%a: float16[3] = compute { %x[i0] * 3.0 }\n"
                         "%y: float32[3] = compute { %a[i0 + 1] }\n"
                         "output y = %y\n";
    const char *after = "%y: float32[3] = compute { narrow(%x[min(i0 + 1, 2)] * 3.0, float16) }\n"
                        "output y = %y\n";
    assert_rewrites("fuse-computes", start, before, after);
}

static void inlines_a_rows_statistics(void **state)
{
    (void)state;
    const char *start = "%x: float32[4, 8] = input x\n";
    const char *before = "%s: float32[4] = compute { over r0 < 8; sum(r0, %x[i0, r0]) }\n"
                         "%y: float32[4, 8] = compute { %x[i0, i1] / %s[i0] }\n"
                         "output y = %y\n";
    const char *after =
        "%y: float32[4, 8] = compute { over r0 < 8; %x[i0, i1] / sum(r0, %x[i0, r0]) }\n"
        "output y = %y\n";
    assert_rewrites("fuse-computes", start, before, after);
}

static void repeats_no_work(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n";
    const char *before = "%a: float32[4] = compute { exp(%x[i0]) }\n"
                         "%b: float32[9, 4] = compute { %a[i1] + f32(i0) }\n"
                         "%c: float32[4] = compute { log(%x[i0]) }\n"
                         "%d: float32[4] = compute { %c[i0] + 1.0 }\n"
                         "output b = %b output c = %c output d = %d\n";
    assert_rewrites("fuse-computes", start, before, before);
}

static void compares_only_stored_approximations(void **state)
{
    (void)state;
    const char *start = "%x: float32[4] = input x\n";
    const char *before = "%a: float32[4] = compute { exp(%x[i0]) }\n"
                         "%y: float32[4] = compute { floor(%a[i0]) }\n"
                         "output y = %y\n";
    assert_rewrites("fuse-computes", start, before, before);
}

static void leaves_an_epilogue_to_its_product(void **state)
{
    (void)state;
    const char *start = "%x: float32[2, 2] = input x\n"
                        "%w: float32[2, 2] = input w\n";
    const char *before = "%p: float32[2, 2] = matmul(%x, %w)\n"
                         "%a: float32[2, 2] = compute { max(0.0, %p[i0, i1]) }\n"
                         "%y: float32[2] = compute { over r0 < 2; sum(r0, %a[i0, r0]) }\n"
                         "output y = %y\n";
    assert_rewrites("fuse-computes", start, before, before);
}

static void gives_the_epilogue_to_the_later_product(void **state)
{
    (void)state;
    const char *start = "%x: float32[2, 2] = input x\n"
                        "%w: float32[2, 2] = input w\n"
                        "%p: float32[2, 2] = matmul(%x, %w)\n";
    const char *before = "%q: float32[2, 2] = matmul(%w, %x)\n"
                         "%y: float32[2, 2] = compute { %p[i0, i1] - %q[i0, i1] }\n"
                         "output y = %y\n";
    const char *after = "%y: float32[2, 2] = matmul(%w, %x) { %p[i0, i1] - product }\n"
                        "output y = %y\n";
    assert_rewrites("fuse-epilogues", start, before, after);
}

static void fuses_an_epilogue_through_a_reshape(void **state)
{
    (void)state;
    const char *start = "%x: float32[2, 2] = input x\n"
                        "%w: float32[2, 2] = input w\n";
    const char *before = "%p: float32[2, 2] = matmul(%x, %w)\n"
                         "%y: float32[4] = compute { %p[i0 / 2, mod(i0, 2)] + f32(i0) }\n"
                         "output y = %y\n";
    const char *after = "%p: float32[2, 2] = matmul(%x, %w) { product + f32(i0 * 2 + i1) }\n"
                        "%y: float32[4] = view(%p)\n"
                        "output y = %y\n";
    assert_rewrites("fuse-epilogues", start, before, after);
}

static void an_epilogue_is_the_only_reader_and_element_wise(void **state)
{
    (void)state;
    const char *start = "%x: float32[2, 2] = input x\n"
                        "%w: float32[2, 2] = input w\n";
    const char *before = "%p: float32[2, 2] = matmul(%x, %w)\n"
                         "%a: float32[2, 2] = compute { %p[i1, i0] + 1.0 }\n"
                         "%q: float32[2, 2] = matmul(%a, %w)\n"
                         "%b: float32[2, 2] = compute { %q[i0, i1] - %q[i0, 0] }\n"
                         "%r: float32[2, 2] = matmul(%b, %w)\n"
                         "%c: float32[2, 2] = compute { floor(%r[i0, i1]) }\n"
                         "%s: float32[2, 2] = matmul(%c, %w)\n"
                         "%d: float32[2, 2] = compute { %s[i0, i1] + 1.0 }\n"
                         "%t: float32[2, 2] = matmul(%d, %w)\n"
                         "%e: float16[2, 2] = compute { %t[i0, i1] }\n"
                         "output y = %e output also_read = %s\n";
    assert_rewrites("fuse-epilogues", start, before, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inlines_a_diamond),
        cmocka_unit_test(inlining_still_rounds_and_clamps),
        cmocka_unit_test(inlines_a_rows_statistics),
        cmocka_unit_test(repeats_no_work),
        cmocka_unit_test(compares_only_stored_approximations),
        cmocka_unit_test(leaves_an_epilogue_to_its_product),
        cmocka_unit_test(gives_the_epilogue_to_the_later_product),
        cmocka_unit_test(fuses_an_epilogue_through_a_reshape),
        cmocka_unit_test(an_epilogue_is_the_only_reader_and_element_wise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

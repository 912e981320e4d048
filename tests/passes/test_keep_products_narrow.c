#include "tests/passes/rewrites.h"

#define START(weight) "%x: float16[2, 1] = input x  %w: float32[1, 1] = constant [" weight "]\n"
#define WIDE_PRODUCT                                                                               \
    "%a: float32[2, 1] = compute @d:Dense { %x[i0, 0] }\n"                                         \
    "%p: float32[2, 1] = matmul(%a, %w) @d:Dense\n"
#define ROUNDED_BY(layer) "%y: float16[2, 1] = compute " layer " { %p[i0, 0] + 1.0 }  output y = %y"

static void a_float16_layer_multiplies_float16(void **state)
{
    (void)state;
    assert_rewrites("keep-products-narrow", START("0.5"), WIDE_PRODUCT ROUNDED_BY("@d:Dense"),
                    "%s: float16[2, 1] = matmul(%x, %w) @d:Dense\n"
                    "%p: float32[2, 1] = compute @d:Dense { %s[i0, 0] }\n" ROUNDED_BY("@d:Dense"));
}

static void a_float32_layer_between_casts_stays_float32(void **state)
{
    (void)state;
    const char *cast = WIDE_PRODUCT ROUNDED_BY("@c:Cast");
    assert_rewrites("keep-products-narrow", START("0.5"), cast, cast);
    const char *own = WIDE_PRODUCT ROUNDED_BY("@d:Dense");
    assert_rewrites("keep-products-narrow", START("0.1"), own, own);
}

static void moves_carry_float16(void **state)
{
    (void)state;
    assert_rewrites("keep-products-narrow", "%x: float16[2, 3] = input x\n",
                    "%a: float32[2, 3] = compute @d:Dense { %x[i0, i1] }\n"
                    "%t: float32[3, 2] = compute @d:Dense { %a[i1, i0] }\n"
                    "%e: float32[3, 2] = compute @d:Dense { exp(%t[i0, i1]) }\n"
                    "%y: float16[2, 3] = compute @d:Dense { %e[i1, i0] }  output y = %y",
                    "%t: float16[3, 2] = compute @d:Dense { %x[i1, i0] }\n"
                    "%e: float16[3, 2] = compute @d:Dense { exp(%t[i0, i1]) }\n"
                    "%y: float16[2, 3] = compute @d:Dense { %e[i1, i0] }  output y = %y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_float16_layer_multiplies_float16),
        cmocka_unit_test(a_float32_layer_between_casts_stays_float32),
        cmocka_unit_test(moves_carry_float16),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

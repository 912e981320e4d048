/* Nodes that look alike, and may or may not have one kernel. */
#include "tests/codegen/plan_check.h"
#include "tests/passes/rewrites.h"

#define INPUTS "%x: float32[12, 12] = input x  %y: float32[12, 12] = input y\n"
#define OUTPUTS "output a = %a  output b = %b  output c = %c\n"

static void check_at_both_levels(const char *text)
{
    assert_true(plan_agrees(&(plan_check){.text = text, .seed = 1}));
    assert_true(plan_agrees(&(plan_check){.text = text, .seed = 2, .options.unoptimised = true}));
}

static void a_square_lends_no_kernel_to_a_product_of_two(void **state)
{
    (void)state;
    check_at_both_levels(INPUTS "%a: float32[12, 12] = matmul(%x, %x)\n"
                                "%b: float32[12, 12] = matmul(%y, %x)\n"
                                "%c: float32[12, 12] = matmul(%y, %y)\n" OUTPUTS);
}

static void an_epilogue_may_read_either_factor(void **state)
{
    (void)state;
    check_at_both_levels(INPUTS
                         "%z: float32[12, 12] = input z\n"
                         "%a: float32[12, 12] = matmul(%x, %y) { product + %x[i0, i1] }\n"
                         "%b: float32[12, 12] = matmul(%x, %y) { product + %y[i0, i1] }\n"
                         "%c: float32[12, 12] = matmul(%x, %y) { product + %z[i0, i1] }\n" OUTPUTS);
}

/* %a and %copy are merged, which leaves %b with one value as both of its inputs. */
static void inputs_may_become_one_as_nodes_merge(void **state)
{
    (void)state;
    check_at_both_levels(INPUTS
                         "%a: float32[12, 12] = matmul(%x, %y)\n"
                         "%copy: float32[12, 12] = matmul(%x, %y)\n"
                         "%b: float32[12, 12] = compute { %a[i0, i1] - %copy[i1, i0] }\n"
                         "%c: float32[12, 12] = compute { %x[i0, i1] - %y[i1, i0] }\n" OUTPUTS);
}

/* Without them, the integers would need 64 bits. */
static void the_limits_of_what_is_rounded_stay_constants(void **state)
{
    (void)state;
    aotc_diag nodes = {""}, outputs = {""};
    for (int i = 0; i < 8; i++) {
        aotc_diag_append(&nodes,
                         "%%%d: int8[3] = compute { int(rint(min(max(%%x[i0], 0.0), %d.0))) }\n", i,
                         i + 1);
        aotc_diag_append(&outputs, "output y%d = %%%d\n", i, i);
    }
    char text[2 * sizeof nodes.message];
    snprintf(text, sizeof text, "%s%s", nodes.message, outputs.message);
    assert_rewrites("share-kernels", "%x: float32[3] = input x\n", text, text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_square_lends_no_kernel_to_a_product_of_two),
        cmocka_unit_test(an_epilogue_may_read_either_factor),
        cmocka_unit_test(inputs_may_become_one_as_nodes_merge),
        cmocka_unit_test(the_limits_of_what_is_rounded_stay_constants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <string.h>

#include "passes/passes.h"
#include "tests/ir/graph_text.h"

#define MATRIX ": float32[8, 8] = "
#define WEIGHTS(name, first) name ": float32[8, 8] = constant [" first SEVEN_ZEROS SEVEN_ROWS "]\n"
#define SEVEN_ZEROS ", 0, 0, 0, 0, 0, 0, 0"
#define ROW ", 0" SEVEN_ZEROS
#define SEVEN_ROWS ROW ROW ROW ROW ROW ROW ROW
/* %p is a layer's result, and %y that of the last layer, whose source is %s. */
#define FIRST "%x" MATRIX "input x\n" WEIGHTS("%w", "1") "%p" MATRIX "matmul(%x, %w)\n"
#define LAST "\n%y" MATRIX "matmul(%s, %w)  output y = %y\n"
#define BETWEEN(body) FIRST "%s" MATRIX "compute { " body " }" LAST
/* The same, with %t between %p and %s. */
#define BY_WAY_OF(first, second)                                                                   \
    FIRST "%t" MATRIX "compute { " first " }\n%s" MATRIX "compute { " second " }" LAST

/* A letter for each float that a node makes, in order: `n` if it is narrow, else `w`. */
static void spell_widths(const aotc_graph *graph, aotc_dtype narrow, aotc_diag *letters)
{
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        for (uint32_t i = 0; i < node->output_count; i++) {
            aotc_dtype dtype = aotc_tensor_of(graph, node->outputs[i]).dtype;
            if (aotc_dtype_is_float(dtype))
                aotc_diag_append(letters, "%c", dtype == narrow ? 'n' : 'w');
        }
    }
}

static void assert_widths_in(aotc_precision precision, const char *text, const char *wanted)
{
    aotc_arena arena = {0};
    aotc_diag diag, letters = {""};
    aotc_target target = {.is_gpu = true, .precision = precision};
    aotc_graph *graph = graph_from_text(&arena, text);
    size_t node_count = graph->nodes.count;
    assert_succeeds(aotc_run_pass(graph, "narrow-activations", &target, &diag), &diag);
    assert_int_equal(graph->nodes.count, node_count);
    spell_widths(graph, precision == AOTC_PRECISION_BFLOAT16 ? AOTC_BFLOAT16 : AOTC_FLOAT16,
                 &letters);
    if (strcmp(letters.message, wanted) != 0)
        fail_msg("%s, not %s, in\n%s", letters.message, wanted, graph_to_text(graph));
    aotc_arena_release(&arena);
}

static void assert_widths(const char *text, const char *wanted)
{
    assert_widths_in(AOTC_PRECISION_FLOAT16, text, wanted);
}

static void what_flows_between_products_is_narrow(void **state)
{
    (void)state;
    const char *relu = BETWEEN("max(0.0, %p[i0, i1])");
    assert_widths(relu, "nnw");
    assert_widths_in(AOTC_PRECISION_BFLOAT16, relu, "nnw");
    assert_widths_in(AOTC_PRECISION_TF32, relu, "www");
    assert_widths(BETWEEN("over r < 2; greatest(r, select(r < i0, %p[r, i1], -3.4e38))"), "nnw");
    assert_widths(
        BETWEEN("over r < 8; %p[i0, i1] / sqrt(sum(r, %p[i0, r] * %p[i0, r]) / 8.0 + 1e-05)"),
        "nnw");
    assert_widths(BETWEEN("%p[i0, i1] * min(6.0, max(0.0, %p[i0, i1] + 3.0)) / 6.0"), "nnw");
    assert_widths(BETWEEN("%p[i0, i1] * %x[i0, i1]"), "nnw");
}

static void ports_and_what_only_leads_to_them_stay_wide(void **state)
{
    (void)state;
    assert_widths(BETWEEN("%p[i0, i1] + 1.0") "output s = %s", "nww");
    assert_widths(BETWEEN("%p[i0, i1] + 1.0") "%v: float32[64] = view(%s)  output v = %v", "nwww");
    assert_widths(FIRST "%z" MATRIX "compute { %p[i1, i0] }  output z = %z", "ww");
}

static void data_is_narrowed_only_as_an_image(void **state)
{
    (void)state;
    assert_widths(BETWEEN("%x[i1, i0]") "output p = %p", "www");
    assert_widths(BETWEEN("f32(i0 * 1000)") "output p = %p", "www");
    assert_widths("%x: float32[1, 2, 3, 3] = input x  %w: float32[1, 2, 1, 1] = constant [1, 2]\n"
                  "%s: float32[1, 3, 3, 2] = compute { %x[i0, i3, i1, i2] }\n"
                  "%y: float32[1, 3, 3, 1] = conv(%s, %w) channels_last  output y = %y",
                  "nw");
}

static void factors_of_short_sums_stay_wide(void **state)
{
    (void)state;
    assert_widths(FIRST "%s: float32[8, 2] = compute { %p[i0, i1] }\n"
                        "%turn: float32[2, 2] = constant [0.6, 0.8, -0.8, 0.6]\n"
                        "%y: float32[8, 2] = matmul(%s, %turn)  output y = %y",
                  "nww");
}

static void what_feeds_a_jump_stays_wide(void **state)
{
    (void)state;
    assert_widths(BETWEEN("floor(%p[i0, i1]) + %p[i0, i1]"), "wnw");
    assert_widths(BY_WAY_OF("%p[i1, i0]", "cos(%t[i0, i1])"), "wwnw");
    assert_widths(BY_WAY_OF("%p[i0, i1] + 1.0", "%w[min(max(int(%t[i0, i1]), 0), 7), i1]"), "wwnw");
    assert_widths(FIRST "%s" MATRIX "compute { f32(%p[i0, i1] < 0.0) }" LAST
                        "%n: int32[8, 8] = compute { int(%y[i0, i1]) }  output n = %n",
                  "wnw");
    assert_widths(FIRST
                  "%s" MATRIX "compute { f32(i0 + i1) }" LAST
                  "%n: int32[8, 8] = compute { int(%y[i0, i1]) }  output n = %n  output p = %p",
                  "www");
}

static void masks_statistics_and_gates_stay_wide(void **state)
{
    (void)state;
    assert_widths(BY_WAY_OF("select(i0 < i1, -1e18, %p[i0, i1])", "max(0.0, %t[i0, i1])"), "nwnw");
    assert_widths(BY_WAY_OF("%p[i0, i1] * %p[i0, i1]", "sqrt(%t[i0, i1])"), "nwnw");
    assert_widths(BY_WAY_OF("%p[i0, i1] + 1.0", "tanh(%t[i0, i1])"), "nwnw");
    assert_widths(FIRST "%m: float32[8] = compute { over r < 8; sum(r, %p[i0, r]) / 8.0 }\n"
                        "%s" MATRIX "compute { %p[i0, i1] - %m[i0] }" LAST,
                  "nwnw");
}

static void a_factor_that_may_overflow_float16_stays_wide(void **state)
{
    (void)state;
    const char *square = BETWEEN("%p[i0, i1] * %p[i0, i1]");
    assert_widths(square, "nww");
    assert_widths_in(AOTC_PRECISION_BFLOAT16, square, "nnw");
    assert_widths(BETWEEN("exp(%p[i0, i1])"), "www");
    assert_widths(BETWEEN("select(%p[i0, i1] < 0.0, expm1(%p[i0, i1]), %p[i0, i1])"), "wnw");
    assert_widths(BETWEEN("over r < 8; exp(%p[i0, i1]) * (1.0 / sum(r, exp(%p[i0, r])))"), "wnw");
}

#define WITH_WEIGHT(weight) FIRST WEIGHTS("%v", weight) "%s" MATRIX "matmul(%p, %v)" LAST

static void weights_that_do_not_fit_keep_their_layer_wide(void **state)
{
    (void)state;
    assert_widths(WITH_WEIGHT("60000"), "nnw");
    assert_widths(WITH_WEIGHT("-70000"), "www");
    assert_widths(WITH_WEIGHT("1e-06"), "www");
    assert_widths_in(AOTC_PRECISION_BFLOAT16, WITH_WEIGHT("-70000"), "nnw");
}

#define BESIDE(constant)                                                                           \
    FIRST WEIGHTS("%c", constant) "%s: float32[16, 8] = concat(%p, %c) axis=0\n"                   \
                                  "%y: float32[16, 8] = matmul(%s, %w)  output y = %y"

static void a_concat_is_narrow_with_all_of_its_pieces(void **state)
{
    (void)state;
    assert_widths(BESIDE("0.1"), "nnw");
    assert_widths(BESIDE("1e10"), "www");
}

static void of_a_loops_states_only_a_factor_is_narrow(void **state)
{
    (void)state;
    assert_widths(
        FIRST "%h: float32[8, 8], %c: float32[8, 8] = loop(%w, %w) rounds=3 carried=2 {\n"
              "%r: int64[] = input round  %h" MATRIX "input h  %c" MATRIX "input c\n" WEIGHTS(
                  "%u", "1") "%g" MATRIX "matmul(%h, %u)\n"
                             "%d" MATRIX "compute { %c[i0, i1] + %g[i0, i1] }\n"
                             "%i" MATRIX "compute { max(0.0, %d[i0, i1]) }\n"
                             "output h = %i  output c = %d }\n"
                             "%s" MATRIX "compute { %h[i0, i1] + %c[i0, i1] + %p[i0, i1] }" LAST,
        "nnwnw");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_flows_between_products_is_narrow),
        cmocka_unit_test(ports_and_what_only_leads_to_them_stay_wide),
        cmocka_unit_test(data_is_narrowed_only_as_an_image),
        cmocka_unit_test(factors_of_short_sums_stay_wide),
        cmocka_unit_test(what_feeds_a_jump_stays_wide),
        cmocka_unit_test(masks_statistics_and_gates_stay_wide),
        cmocka_unit_test(a_factor_that_may_overflow_float16_stays_wide),
        cmocka_unit_test(weights_that_do_not_fit_keep_their_layer_wide),
        cmocka_unit_test(a_concat_is_narrow_with_all_of_its_pieces),
        cmocka_unit_test(of_a_loops_states_only_a_factor_is_narrow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdio.h>
#include <string.h>

#include "ir/interpret/interpret.h"
#include "tests/ir/graph_text.h"

/* Runs a graph without inputs, and gives its outputs as the text of constants. */
static const char *results_of(aotc_arena *arena, const char *text)
{
    aotc_graph *graph = graph_from_text(arena, text);
    aotc_graph *results = aotc_graph_create(arena);
    void **outputs = aotc_arena_zeroed(arena, graph->outputs.count, sizeof(void *));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        aotc_tensor tensor = aotc_tensor_of(graph, graph->outputs.items[i].value);
        tensor.data = outputs[i] = aotc_arena_zeroed(arena, aotc_tensor_bytes(&tensor), 1);
        memset(outputs[i], 0x55, aotc_tensor_bytes(&tensor));
        aotc_add_output(results, "y", aotc_add_constant(results, &tensor));
    }
    aotc_diag diag;
    assert_succeeds(aotc_interpret(graph, NULL, outputs, NULL, &diag), &diag);
    const char *lists = "";
    for (const char *at = graph_to_text(results); (at = strstr(at, "constant "));) {
        at += strlen("constant ");
        lists = aotc_arena_format(arena, "%s%.*s", lists, (int)strcspn(at, "\n"), at);
    }
    return lists;
}

static void assert_gives(const char *text, const char *wanted)
{
    aotc_arena arena = {0};
    assert_string_equal(results_of(&arena, text), wanted);
    aotc_arena_release(&arena);
}

static void primitives_mean_what_they_should(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"int64", "%n[i0] / %d[i0]", "[-4, -4, 0, -9223372036854775808]"},
        {"int64", "mod(%n[i0], %d[i0])", "[1, -1, 0, 0]"},
        {"int64", "abs(%n[i0]) * %d[i0] - 1", "[13, -15, -1, 9223372036854775807]"},
        {"int64", "int(%x[i0])", "[-1, -9223372036854775808, 16777216, -9223372036854775808]"},
        {"int8", "%n[i0] * 40", "[-24, 24, 88, 0]"},
        {"int32", "narrow(%n[i0], uint8)", "[249, 7, 15, 0]"},
        {"bool", "int(flag(%x[i0] + 1.5))", "[0, 1, 1, 1]"},
        {"bool", "int(or(%x[i0] < 0.0, not(%x[i0] == %x[i0])))", "[1, 1, 0, 0]"},
        {"float32", "max(%x[i0], 0.0)", "[0, 0, 16777216, inf]"},
        {"float32", "min(0.0, %x[i0])", "[-1.5, nan, 0, 0]"},
        {"float32", "%x[i0] + 1.0 - %x[i0]", "[1, nan, 0, nan]"},
        {"float64", "f64(%x[i0]) + 1:f64 - f64(%x[i0])", "[1, nan, 1, nan]"},
        {"float32", "narrow(f32(%d[i0]) * 0.1, float16)",
         "[0.19995117, -0.19995117, 0, -0.099975586]"},
        {"float32", "narrow(f32(%d[i0]) * 0.1, bfloat16)",
         "[0.20019531, -0.20019531, 0, -0.100097656]"},
        {"bfloat16", "%x[i0] + 258.5", "[256, nan, 16777216, inf]"},
        {"float32", "fmod(f32(%d[i0]), 1.5) + pow(2.0, f32(i0))", "[1.5, 1.5, 4, 7]"},
        {"float32", "lgamma(f32(i0))", "[inf, 0, 0, 0.6931472]"},
        {"float32", "over r < 4; greatest(r, %x[r], i0)", "[-inf, -1.5, -1.5, 16777216]"},
        {"float32", "over r < 4; least(r, %x[r + 1], i0)", "[inf, inf, 16777216, 16777216]"},
        {"int64", "over r < 3; prod(r, %n[r], i0 * 2 - 1)", "[1, -7, -735, -735]"},
        {"int64", "over r < 3; least(r, %n[r], i0)", "[9223372036854775807, -7, -7, -7]"},
        /* In float, 2^24 + 1 is 2^24. */
        {"float32",
         "over r < 2, s < 2; sum(r, sum(s, select(r + s == 0, %x[2], 1.0))) + f32(i0 * 2)",
         "[1.677722e+07, 16777222, 16777224, 16777226]"},
        {"int64", "over r < 3; sum(r, %n[r] * (greatest(r, %n[r]) + i0) + r)",
         "[228, 243, 258, 273]"},
    };
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        char text[400];
        snprintf(text, sizeof text,
                 "%%n: int64[4] = constant [-7, 7, 15, -9223372036854775808]\n"
                 "%%d: int32[4] = constant [2, -2, 0, -1]\n"
                 "%%x: float32[4] = constant [-1.5, nan, 16777216, inf]\n"
                 "%%y: %s[4] = compute { %s } output y = %%y",
                 cases[i][0], cases[i][1]);
        assert_gives(text, cases[i][2]);
    }
}

static void a_reduction_over_an_outer_axis_follows_the_inner_ones(void **state)
{
    (void)state;
    assert_gives(
        "%x: float32[2, 1, 2] = constant [1, 2, 3, 6]\n"
        "%y: float32[2, 1, 2] = compute { over r < 2; %x[i0, 0, i2] / sum(r, %x[r, 0, i2]) }\n"
        "output y = %y",
        "[0.25, 0.25, 0.75, 0.75]");
}

/* Each product is set against the same sum written out, whose small integers are exact. */
static void products_equal_their_definitions(void **state)
{
    (void)state;
    static const struct product_case {
        const char *a, *b, *result, *node, *definition;
    } cases[] = {
        {"2, 4, 7, 9", "6, 2, 3, 2", "2, 6, 4, 8",
         "conv(%a, %b) groups=2 stride=[2, 1] dilation=[1, 2] pad_before=[1, 0] pad_after=[1, 1]",
         "over c < 2, u < 3, v < 2; y = i2 * 2 + u - 1; x = i3 + v * 2;"
         "sum(c, sum(u, sum(v, select(and(and(0 <= y, y < 7), x < 9),"
         "int(%a[i0, i1 / 3 * 2 + c, y, x] * %b[i1, c, u, v]), 0))))"},
        {"2, 3, 4, 4", "2, 2, 2, 1", "2, 2, 4, 2", "conv(%a, %b) groups=2 channels_last",
         "over c < 2, u < 2; sum(c, sum(u, int(%a[i0, i1 + u, i2, i3 * 2 + c] * %b[i3, c, u, "
         "0])))"},
        {"1, 1, 2, 2, 3", "2, 1, 2, 1, 2", "1, 2, 1, 2, 2", "conv(%a, %b)",
         "over u < 2, v < 2; sum(u, sum(v, int(%a[0, 0, u, i3, i4 + v] * %b[i1, 0, u, 0, v])))"},
        {"3, 5", "5, 18", "3, 18", "matmul(%a, %b)",
         "over k < 5; sum(k, int(%a[i0, k] * %b[k, i1]))"},
        {"2, 4, 3", "2, 4, 4", "2, 3, 4", "matmul(%a, %b) transpose_a transpose_b",
         "over k < 4; sum(k, int(%a[i0, k, i1] * %b[i0, i2, k]))"},
        {"3, 0", "0, 2", "3, 2", "matmul(%a, %b)", "0"},
    };
    static const char *const types[][2] = {
        {"float32", "f32"}, {"float64", "f64"}, {"int32", "int"}};
    for (size_t n = 0; n < AOTC_COUNT(cases) * AOTC_COUNT(types); n++) {
        const struct product_case *c = &cases[n / AOTC_COUNT(types)];
        const char *const *t = types[n % AOTC_COUNT(types)];
        char text[1500];
        snprintf(text, sizeof text,
                 "%%noise: %s[600] = compute { %s(mod(i0 * i0 * 7 + i0, 23) - 11) }\n"
                 "%%a: %s[%s] = view(%%noise) %%b: %s[%s] = view(%%noise) offset=5\n"
                 "%%p: %s[%s] = %s %%q: int64[%s] = compute { %s }\n"
                 "%%r: int64[%s] = %s { int(product) }\n"
                 "%%s: %s[%s] = %s { product }\n",
                 t[0], t[1], t[0], c->a, t[0], c->b, t[0], c->result, c->node, c->result,
                 c->definition, c->result, c->node, t[0], c->result, c->node);
        aotc_arena arena = {0};
        aotc_graph *graph = graph_from_text(&arena, text);
        int64_t results[4][600];
        for (size_t i = 0; i < 4; i++)
            aotc_add_output(graph, "y", graph->nodes.items[3 + i].outputs[0]);
        void *outputs[] = {results[0], results[1], results[2], results[3]};
        assert_int_equal(aotc_interpret(graph, NULL, outputs, NULL, NULL), AOTC_OK);
        aotc_tensor product = aotc_tensor_of(graph, graph->outputs.items[0].value);
        for (int64_t i = 0; i < aotc_shape_size(&product.shape); i++) {
            assert_int_equal(aotc_element_as_int(product.dtype, results[0], i), results[1][i]);
            assert_int_equal(results[2][i], results[1][i]);
            assert_int_equal(aotc_element_as_int(product.dtype, results[3], i), results[1][i]);
        }
        aotc_arena_release(&arena);
    }
}

static void products_accumulate_in_double(void **state)
{
    (void)state;
    assert_gives("%a: float32[1, 3] = constant [16777216, 1, -16777216]\n"
                 "%b: float32[3, 2] = constant [1, 1, 1, 2, 1, 1]\n"
                 "%bias: float32[2] = constant [10, 20]\n"
                 "%y: float32[1, 2] = matmul(%a, %b) { product + %bias[i1] } output y = %y",
                 "[11, 22]");
}

static void concats_and_views_take_empty_tensors(void **state)
{
    (void)state;
    assert_gives("%a: int8[2, 1] = constant [1, 2] %b: int8[2, 2] = constant [3, 4, 5, 6]\n"
                 "%none: int8[2, 0] = compute { 0 }\n"
                 "%c: int8[2, 3] = concat(%a, %none, %b) axis=1\n"
                 "%v: int8[2] = view(%c) offset=2 %e: int8[0] = view(%c) offset=6\n"
                 "output c = %c output v = %v output e = %e output a = %a",
                 "[1, 3, 4, 2, 5, 6][4, 2][][1, 2]");
}

static void loops_carry_stack_and_stop(void **state)
{
    (void)state;
    assert_gives(
        "%yes: bool[] = constant [1] %a: int32[] = constant [1] %b: int32[] = constant [2]\n"
        "%go: bool[], %c: int32[], %d: int32[], %s: int32[5] ="
        "loop(%yes, %a, %b, %b) rounds=5 carried=3 conditional {\n"
        "    %n: int64[] = input n %go: bool[] = input go\n"
        "    %a: int32[] = input a %b: int32[] = input b %step: int32[] = input step\n"
        "    %more: bool[] = compute { int(%n[] < 2) }\n"
        "    %item: int32[] = branch(%more, %a, %step) {\n"
        "        %a: int32[] = input a %step: int32[] = input step\n"
        "        %y: int32[] = compute { %a[] + %step[] } output y = %y\n"
        "    } else {\n"
        "        %a: int32[] = input a %step: int32[] = input step output y = %a\n"
        "    }\n"
        "    output go = %more output a = %b output b = %a output item = %item\n"
        "}\n"
        "output c = %c output d = %d output s = %s",
        "[2][1][3, 4, 1, 0, 0]");
}

static aotc_status negate(void *context, const aotc_node *node, const void *const *inputs,
                          void *const *outputs, aotc_diag *diag)
{
    (void)diag;
    assert_true(node->input_count == 1 && *(const int32_t *)inputs[0] < *(int32_t *)outputs[0]);
    ++*(int *)context;
    *(int32_t *)outputs[0] *= -1;
    return AOTC_OK;
}

static void an_observer_may_change_values(void **state)
{
    (void)state;
    aotc_arena arena = {0};
    aotc_graph *graph =
        graph_from_text(&arena, "%x: int32[] = input x\n"
                                "%a: int32[] = compute { %x[] + 1 }\n"
                                "%b: int32[] = compute { %a[] + 10 } output y = %b");
    int32_t x = 2, y = 0;
    int seen = 0;
    assert_int_equal(aotc_interpret(graph, (const void *[]){&x}, (void *[]){&y},
                                    &(aotc_node_observer){negate, &seen}, NULL),
                     AOTC_OK);
    assert_true(seen == 2 && y == -7);
    aotc_arena_release(&arena);
}

static void a_failing_routine_names_its_layer(void **state)
{
    (void)state;
    aotc_arena arena = {0};
    aotc_graph *graph =
        graph_from_text(&arena, "%a: float32[1, 1, 1] = constant [-1]\n"
                                "%l: float32[1, 1, 1] = routine cholesky(%a) @root:_linalg_potrf");
    aotc_diag diag;
    assert_int_not_equal(aotc_interpret(graph, NULL, NULL, NULL, &diag), AOTC_OK);
    assert_mentions(&diag, "node 'root' (_linalg_potrf): ");
    aotc_arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(primitives_mean_what_they_should),
        cmocka_unit_test(a_reduction_over_an_outer_axis_follows_the_inner_ones),
        cmocka_unit_test(products_equal_their_definitions),
        cmocka_unit_test(products_accumulate_in_double),
        cmocka_unit_test(concats_and_views_take_empty_tensors),
        cmocka_unit_test(loops_carry_stack_and_stop),
        cmocka_unit_test(an_observer_may_change_values),
        cmocka_unit_test(a_failing_routine_names_its_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Runs CUDA plans, on the simulated GPU, against the interpreter. */
#include <string.h>

#include "compiler/check/verify.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/passes/random_graph.h"

static void assert_agrees(cuda_plan *p, const aotc_graph *reference)
{
    const void **inputs = aotc_arena_zeroed(&p->arena, reference->inputs.count, sizeof *inputs);
    aotc_verification result;
    aotc_diag diag;
    assert_succeeds(aotc_verify(reference, &p->compiled, inputs, &p->arena, &result, &diag), &diag);
    assert_true(result.tensor_count >= reference->outputs.count);
}

/* The plan stays, for more checks. */
static void run_text(cuda_plan *p, const char *text, bool unoptimised)
{
    aotc_compile_options options = simulated_gpu_options();
    options.unoptimised = unoptimised;
    cuda_plan_compile(p, graph_from_text(&p->arena, text), options);
    assert_agrees(p, graph_from_text(&p->arena, text));
}

typedef struct output_row {
    const char *type, *body;
} output_row;

/* Each row becomes an output, so that one run of the compilers serves them all. */
static const char *join_rows(cuda_plan *p, const char *text, const output_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        text = aotc_arena_format(&p->arena, "%s%%y%zu: %s = compute { %s }\noutput y%zu = %%y%zu\n",
                                 text, i, rows[i].type, rows[i].body, i, i);
    return text;
}

static void reductions_agree_in_every_kind_of_group(void **state)
{
    (void)state;
    static const output_row rows[] = {
        /* Rows along memory, of each size of group, with threads and rows to spare. */
        {"float32[5]", "over r < 3; sum(r, %x[i0 * 3 + r])"},
        {"float32[37]", "over r < 17; greatest(r, %x[i0 * 17 + r])"},
        {"float32[11]", "over r < 100; sum(r, %x[i0 * 100 + r] * %x[r])"},
        {"float32[3]", "over r < 1001; least(r, %x[i0 * 1001 + r])"},
        {"float64[]", "over r < 90, s < 200; sum(r, sum(s, f64(abs(%x[r * 204 + s]))))"},
        /* Rows side by side. */
        {"float32[13]", "over r < 300; sum(r, %x[r * 13 + i0])"},
        {"float32[3000, 3]",
         "over r < 3000; %x[i0 * 3 + i1] - sum(r, %x[r * 3 + i1] * %x[r * 3 + i1]) / 3000.0"},
        /* Statistics of a row, and then its elements. */
        {"float32[9, 132]", "over r < 132, s < 132; top = greatest(r, %x[i0 * 132 + r]);"
                            "exp(%x[i0 * 132 + i1] - top) / sum(s, exp(%x[i0 * 132 + s] - top))"},
        {"float32[2, 5, 8]", "over r < 5; %x[i0 * 40 + i1 * 8 + i2] /"
                             "sum(r, abs(%x[i0 * 40 + r * 8 + i2]))"},
        {"float32[6, 40]", "over r < 70, s < 3; sum(r, %x[i0 * 70 + r]) + sum(s, %x[i1 + s])"},
        /* One reduction inside another: over a further axis, and over the same. */
        {"float32[]", "over r < 20, s < 64, t < 64;"
                      "sum(r, sum(s, abs(%x[r * 64 + s]) * greatest(t, %x[r * 64 + t])))"},
        {"float32[4]", "over r < 128, s < 3; sum(r, %x[i0 * 128 + r] *"
                       "sum(s, %x[r + s] * greatest(r, %x[s * 128 + r])))"},
        /* Counts that depend on the position or the data, some of them below 1. */
        {"float32[40]", "over r < 700; sum(r, %x[r], i0 * 20 - 30)"},
        {"float32[8, 12]", "over r < 9; greatest(r, %x[i0 * 12 + i1 + r], int(%x[i1] * 9.0))"},
        {"int64[3]", "over r < 500; sum(r, int(%x[i0 * 500 + r] * 1e18))"},
        {"int32[3]", "over r < 90; least(r, select(%x[i0 * 90 + r] < 0.0, r, 1000))"},
        {"float32[2]", "over r < 60; prod(r, select(r < 6, 1e10, select(r < 12, 1e-10, 1.0)) *"
                       "(1.0 + %x[i0 * 60 + r] / 9.0))"},
        /* A total in each lane of a vector. */
        {"float32[1024, 64]", "over r < 3; sum(r, %x[i0 * 16 + r * 64 + i1])"},
    };
    cuda_plan p = {0};
    run_text(&p, join_rows(&p, "%x: float32[20000] = input x\n", rows, AOTC_COUNT(rows)), true);
    /* Threads alone, in part of a warp, in a block, and spaced; and a wide total. */
    static const char *const kinds[] = {"threadIdx.x % 1 / 1;", "threadIdx.x % 8 / 1;",
                                        "__shared__", "+ threadIdx.x % 8;", "double t"};
    for (size_t i = 0; i < AOTC_COUNT(kinds); i++) {
        if (!strstr(p.source, kinds[i]))
            fail_msg("no kernel has \"%s\"", kinds[i]);
    }
    cuda_plan_release(&p);
}

static void special_numbers_mean_what_the_ir_says(void **state)
{
    (void)state;
    static const char numbers[] = "%f: float32[12] = constant [nan, inf, -inf, 0, -0.0, 2.5, -3, "
                                  "1e-40, 65520, 3e-8, 1e19, -1e19]\n"
                                  "%n: int64[8] = constant [0, -1, 1, 7, -7, 300, "
                                  "-9223372036854775808, 9223372036854775807]\n"
                                  "%b: int8[8] = constant [0, -1, 1, 7, -7, 2, -128, 127]\n"
                                  "%h: float16[4] = constant [nan, -inf, 6e-8, 0.333]\n";
    static const output_row rows[] = {
        {"bool[12, 12]", "int(min(%f[i0], %f[i1]) == %f[i1])"},
        {"bool[12, 12]", "int(max(%f[i0], %f[i1]) == %f[i0])"},
        {"int8[12, 12]",
         "int(%f[i0] < %f[i1]) + 2 * int(%f[i0] <= %f[i1]) + 4 * int(flag(%f[i0]))"},
        {"bool[12]", "int(1.0 / (%f[i0] * -0.0) < 0.0)"},
        {"bool[12]", "int(%f[i0] == 1e-40)"},
        {"int64[12]", "int(%f[i0])"},
        {"int64[12]", "int(f64(%f[i0]) * 0.9:f64)"},
        {"float16[12]", "%f[i0]"},
        {"int64[12]", "int(narrow(%f[i0], float16) * 1e9)"},
        {"int64[4]", "int(%h[i0] * 1e12)"},
        {"float32[3]", "over r < 4; greatest(r, %f[i0 * 2 * r])"},
        {"int64[8, 8]", "%n[i0] / %n[i1]"},
        {"int64[8, 8]", "mod(%n[i0], %n[i1])"},
        {"int64[8, 8]", "%n[i0] * %n[i1] - abs(%n[i1])"},
        {"int64[8, 8]", "%b[i0] / %b[i1] + mod(%b[i0], 5) * 1000 + %b[i1] / 3 * 100000"},
        {"int64[8, 8]", "%b[i0] * %b[i1] * 1000000 + narrow(%n[i0], int32) * %b[i1]"},
        {"int64[8]", "abs(narrow(%n[i0] + 2147483648, int32)) + narrow(%n[i0], uint8)"},
        {"uint8[8]", "%n[i0]"},
        {"int64[8]", "int(f32(%n[i0]) / 4.0)"},
        {"int64[8, 8]", "int(pow(f64(i0 + 3), f64(i1)))"},
    };
    cuda_plan p = {0};
    run_text(&p, join_rows(&p, numbers, rows, AOTC_COUNT(rows)), true);
    assert_int_equal(p.plan->programs->record->steps.count, AOTC_COUNT(rows));
    cuda_plan_release(&p);
}

static void every_function_agrees_in_both_widths(void **state)
{
    (void)state;
    static const output_row rows[] = {
#define ARGUMENTS_1(x) "(" x ")"
#define ARGUMENTS_2(x) "(" x ", abs(" x "))"
#define ROWS(NAME, name, arity)                                                                    \
    {"float32[6]", #name ARGUMENTS_##arity("%x[i0]")},                                             \
        {"float64[6]", #name ARGUMENTS_##arity("f64(%x[i0])")},
        AOTC_MATH_OPS(ROWS)};
    cuda_plan p = {0};
    const char *numbers = "%x: float32[6] = constant [-2.75, -0.5, 0.125, 0.875, 1.5, 3]\n";
    run_text(&p, join_rows(&p, numbers, rows, AOTC_COUNT(rows)), true);
    cuda_plan_release(&p);
}

static void scatters_apply_their_updates_in_order(void **state)
{
    (void)state;
    cuda_plan p = {0};
    run_text(&p,
             "%base: float32[5, 3000] = input base\n"
             "%updates: float32[7, 3000] = input updates\n"
             "%rows: int64[7] = constant [4, -1, 0, 4, 5, 2, 0]\n"
             "%set: float32[5, 3000] = routine scatter(%base, %rows, %updates)\n"
             "%added: float32[5, 3000] = routine scatter(%base, %rows, %updates) flags=1\n"
             "%few: int64[3, 1] = constant [1, 9223372036854775807, 3]\n"
             "%ones: int64[7, 1] = constant [1, 2, 3, 4, 5, 6, 7]\n"
             "%counts: int64[3, 1] = routine scatter(%few, %rows, %ones) flags=1\n"
             "output set = %set output added = %added output counts = %counts",
             true);
    assert_string_equal(cuda_plan_labels(&p), "scatter, scatter, scatter");
    cuda_plan_release(&p);
}

static void products_agree_with_every_kind_of_epilogue(void **state)
{
    (void)state;
    static const char *const graphs[] = {
        "%x: float32[2, 2, 7, 6] = input x\n"
        "%b: float32[2] = input b\n"
        "%w: float32[2, 2, 3, 1] = constant [1, -2, 3, 4, 0.5, -6, 7, 8, -9, 1, 2, -3]\n"
        "%c: float32[2, 2, 7, 6] = conv(%x, %w) pad_before=[2, 0]\n"
        "%r: float32[2, 2, 7, 6] = compute { max(0.0, %c[i0, i1, i2, i3]) }\n"
        "%d: float32[2, 2, 7, 6] = conv(%r, %w) pad_before=[1, 0] pad_after=[1, 0]\n"
        "%s: float32[2, 2, 7, 6] = compute {\n"
        "    max(0.0, %d[i0, i1, i2, i3] + %b[i1] + %r[i0, i1, i2, i3]) }\n"
        "%v: float32[4, 1, 1, 2] = constant [1, -2, 3, 4, 5, -6, 7, 8]\n"
        "%e: float32[2, 4, 4, 4] = conv(%s, %v) groups=2 stride=[2, 1] dilation=[1, 2]\n"
        "%t: float32[2, 4, 4, 4] = compute { tanh(%e[i0, i1, i2, i3] / 500.0) }\n"
        "%f: float32[2, 4, 4, 4] = conv(%x, %v) groups=2 stride=[2, 1] dilation=[1, 2]\n"
        "%y: float32[2, 8, 4, 4] = concat(%t, %f) axis=1\n"
        "output y = %y",

        "%x: float32[1, 2, 3, 3] = input x\n"
        "%w: float32[2, 2, 1, 1] = constant [1, -2, 3, 4]\n"
        "%v: float32[2, 2, 1, 1] = constant [0.5, 2, -1, 1]\n"
        "%b: float32[2] = constant [0.25, -1]\n"
        "%k: float32[2] = constant [1.5, 2]\n"
        "%c: float32[1, 2, 3, 3] = conv(%x, %w)\n"
        "%d: float32[1, 2, 3, 3] = conv(%x, %v)\n"
        "%y: float32[1, 2, 3, 3] = compute {\n"
        "    max(0.0, (%c[0, i1, i2, i3] + %b[i1]) + (%d[0, i1, i2, i3] + %k[i1])) }\n"
        "output y = %y",

        "%line: float32[1, 2, 9] = input line\n"
        "%w: float32[2, 2, 2] = constant [1, -2, 3, 4, 5, -6, 7, 8]\n"
        "%a: float32[1, 2, 5] = conv(%line, %w) stride=[2] pad_before=[1]\n"
        "%cube: float32[1, 2, 3, 4, 5] = input cube\n"
        "%v: float32[1, 2, 2, 1, 2] = constant [1, -2, 3, 4, 5, -6, 7, 8]\n"
        "%b: float32[1, 1, 2, 4, 4] = conv(%cube, %v)\n"
        "output a = %a output b = %b",

        "%a: float32[3, 5] = input a\n"
        "%b: float32[5] = input b\n"
        "%row: float32[1, 5] = view(%a) offset=5\n"
        "%square: float32[5, 5] = matmul(%a, %a) transpose_a\n"
        "%m: float32[3, 5] = matmul(%a, %square) transpose_b\n"
        "%y: float32[3, 5] = compute { %a[i0, i1] + (%m[i0, i1] + %b[i1]) }\n"
        "%outer: float32[5, 5] = matmul(%row, %row) transpose_a\n"
        "%inner: float32[1, 1] = matmul(%row, %row) transpose_b\n"
        "%p: float32[2, 3, 4] = input p\n"
        "%q: float32[2, 5, 3] = input q\n"
        "%n: float32[2, 4, 5] = matmul(%p, %q) transpose_a transpose_b\n"
        "%z: float32[2, 4, 5] = compute { %n[i0, i1, i2] + %b[i2] }\n"
        "output y = %y output outer = %outer output inner = %inner output z = %z",
    };
    for (size_t i = 0; i < AOTC_COUNT(graphs); i++) {
        cuda_plan p = {0};
        run_text(&p, graphs[i], false);
        cuda_plan_release(&p);
        aotc_compile_options options = simulated_gpu_options();
        options.products = AOTC_PRODUCTS_LIBRARY;
        cuda_plan_compile(&p, graph_from_text(&p.arena, graphs[i]), options);
        assert_agrees(&p, graph_from_text(&p.arena, graphs[i]));
        assert_true(p.plan->programs->counts[AOTC_SECTION_SLICES] >= 2);
        cuda_plan_release(&p);
    }
}

static void random_graphs_agree_on_several_streams(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 3; seed++) {
        cuda_plan p = {0};
        aotc_compile_options options = simulated_gpu_options();
        options.streams = seed + 1;
        options.unoptimised = seed == 2;
        cuda_plan_compile(&p, random_graph(&p.arena, seed, 40, 8), options);
        assert_agrees(&p, random_graph(&p.arena, seed, 40, 8));
        cuda_plan_release(&p);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reductions_agree_in_every_kind_of_group),
        cmocka_unit_test(special_numbers_mean_what_the_ir_says),
        cmocka_unit_test(every_function_agrees_in_both_widths),
        cmocka_unit_test(scatters_apply_their_updates_in_order),
        cmocka_unit_test(products_agree_with_every_kind_of_epilogue),
        cmocka_unit_test(random_graphs_agree_on_several_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

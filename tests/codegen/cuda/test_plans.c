/* What CUDA plans hold. These tests need NVRTC, and run nothing. */
#include <string.h>

#include "compiler/check/races.h"
#include "tests/codegen/cuda/cuda_plan.h"

enum {
    BIAS = AOTC_STEP_BIAS,
    RESIDUAL = AOTC_STEP_RESIDUAL
};

static const char softmax[] = "%x: float32[4096, 256] = input \"x */ #error\"\n"
                              "%y: float32[4096, 256] = compute @\"secret\":softmax {\n"
                              "    over r0 < 256, r1 < 256; top = greatest(r0, %x[i0, r0]);\n"
                              "    exp(%x[i0, i1] - top) / sum(r1, exp(%x[i0, r1] - top))\n"
                              "}\n"
                              "output \"secret\" = %y";

static void a_plan_has_sorted_cubins_and_the_oldest_ptx(void **state)
{
    (void)state;
    cuda_plan a = {0}, b = {0};
    cuda_plan_compile(&a, graph_from_text(&a.arena, softmax),
                      (aotc_compile_options){.cuda = {{120, 75}, 2}});
    cuda_plan_compile(&b, graph_from_text(&b.arena, softmax),
                      (aotc_compile_options){.cuda = {{75, 120}, 2}});
    assert_int_equal(a.compiled.size, b.compiled.size);
    assert_memory_equal(a.compiled.bytes, b.compiled.bytes, a.compiled.size);
    assert_string_equal(aotc_program_string(a.plan->programs, a.plan->programs->record->cpu),
                        "sm_75,sm_120");
    assert_int_equal(a.plan->programs->counts[AOTC_SECTION_MODULES], 3);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(a.plan->programs->modules[i].architecture, i ? 120 : 75);
        assert_memory_equal(a.plan->programs->code + a.plan->programs->modules[i].offset, "\177ELF",
                            4);
    }
    assert_int_equal(count_occurrences(a.ptx, ".target sm_75\n"), 1);
    assert_int_equal(count_occurrences(a.ptx, "secret") + count_occurrences(a.ptx, "#error"), 0);
    cuda_plan_release(&a);
    cuda_plan_release(&b);
}

static void a_warp_reads_a_row_once(void **state)
{
    (void)state;
    cuda_plan p = {0};
    cuda_plan_from_text(&p, softmax);
    int shuffles = count_occurrences(p.ptx, "shfl.sync.bfly");
    assert_in_range(shuffles, 2, 2 * 5);
    int each_thread = 256 >> shuffles / 2;
    assert_int_equal(count_occurrences(p.source, "expf("), each_thread);
    assert_int_equal(count_occurrences(p.ptx, "bar.sync"), 0);
    assert_int_equal(count_occurrences(p.ptx, "ld.global.f32"), 0);
    assert_int_equal(count_occurrences(p.ptx, "ld.global.v4.f32"), each_thread / 4);
    cuda_plan_release(&p);
}

static void vectors_are_used_only_where_they_are_aligned(void **state)
{
    (void)state;
    static const struct {
        const char *load;
        int vectors;
    } cases[] = {{"%x[i0, i1]", 1},     {"%x[i0, i1 + 4]", 1}, {"%x[i0, i1 + 2]", 0},
                 {"%x[i0, 7 - i1]", 0}, {"%odd[i0, i1]", 0},   {"f32(%wide[i0, i1])", 0}};
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        cuda_plan p = {0};
        cuda_plan_from_text(&p, aotc_arena_format(&p.arena,
                                                  "%%x: float32[5, 12] = input x\n"
                                                  "%%odd: float32[5, 9] = input odd\n"
                                                  "%%wide: float64[5, 12] = input wide\n"
                                                  "%%y: float32[5, 8] = compute { %s + 1.0 }\n"
                                                  "output y = %%y",
                                                  cases[i].load));
        assert_int_equal(count_occurrences(p.ptx, "ld.global.v4"), cases[i].vectors);
        assert_int_equal(count_occurrences(p.ptx, "st.global.v4"), cases[i].vectors);
        cuda_plan_release(&p);
    }
}

static void only_sums_of_products_are_contracted(void **state)
{
    (void)state;
    static const char *const bodies[] = {"%x[i0] * %x[i0] + 3.0",
                                         "over r < 2; sum(r, %x[i0 + r] * %x[r])"};
    for (int sums = 0; sums < 2; sums++) {
        cuda_plan p = {0};
        cuda_plan_from_text(&p, aotc_arena_format(&p.arena,
                                                  "%%x: float32[6] = input x\n"
                                                  "%%y: float32[5] = compute { %s }\n"
                                                  "output y = %%y",
                                                  bodies[sums]));
        assert_int_equal(count_occurrences(p.ptx, "fma.rn.f32") > 0, sums);
        /* The assembler may contract a multiplication that does not say how it rounds. */
        assert_int_equal(count_occurrences(p.ptx, "mul.f32"), 0);
        cuda_plan_release(&p);
    }
}

/* The simulated GPU runs the source, so only the PTX shows what NVRTC makes of a comparison. */
static void relu_does_not_become_the_instruction_that_drops_nan(void **state)
{
    (void)state;
    cuda_plan p = {0};
    cuda_plan_from_text(&p, "%x: float32[5] = input x\n"
                            "%y: float32[5] = compute { min(6.0, max(0.0, %x[i0])) }\n"
                            "output y = %y");
    assert_int_equal(count_occurrences(p.ptx, "max.f32") + count_occurrences(p.ptx, "min.f32"), 0);
    assert_int_equal(count_occurrences(p.ptx, "selp.f32") + count_occurrences(p.ptx, ".NaN.f32"),
                     2);
    cuda_plan_release(&p);
}

static void indices_are_wide_only_where_they_must_be(void **state)
{
    (void)state;
    for (int huge = 0; huge < 2; huge++) {
        cuda_plan p = {0};
        int rows = huge ? 70001 : 701;
        cuda_plan_from_text(&p,
                            aotc_arena_format(&p.arena,
                                              "%%x: uint8[%d, 65537] = input x\n"
                                              "%%y: uint8[65537, %d] = compute { %%x[i1, i0] }\n"
                                              "output y = %%y",
                                              rows, rows));
        assert_int_equal(count_occurrences(p.source, "long long") > 0, huge);
        cuda_plan_release(&p);
    }
}

static void equal_kernels_are_compiled_once(void **state)
{
    (void)state;
    cuda_plan p = {0};
    cuda_plan_from_text(&p, "%a: float32[6, 4] = input a\n"
                            "%b: float32[24] = input b\n"
                            "%c: float32[6, 4] = compute { tanh(%a[i0, i1]) }\n"
                            "%d: float32[24] = compute { tanh(%b[i0]) }\n"
                            "%e: float32[24] = compute { erf(%b[i0]) }\n"
                            "output c = %c output d = %d output e = %e");
    assert_int_equal(p.plan->programs->record->steps.count, 3);
    assert_int_equal(p.plan->programs->counts[AOTC_SECTION_LAUNCHES], 3);
    assert_int_equal(count_occurrences(p.ptx, ".entry"), 2);
    cuda_plan_release(&p);
}

static const aotc_plan_step *last_library_step(const cuda_plan *p)
{
    const aotc_plan_step *step = p->plan->programs->steps + p->plan->programs->record->steps.count;
    while ((--step)->kind != AOTC_STEP_LIBRARY)
        assert_true(step > p->plan->programs->steps);
    return step;
}

static void cudnn_gets_only_the_epilogues_that_it_fuses(void **state)
{
    (void)state;
    static const struct {
        const char *epilogue;
        uint32_t flags;
    } cases[] = {
        {"%c[0, i1, i2, i3] + %b[i1]", BIAS},
        {"max(0.0, %c[0, i1, i2, i3])", 0},
        {"%r[0, i1, i2, i3] + %c[0, i1, i2, i3]", BIAS | RESIDUAL},
        {"max(0.0, %c[0, i1, i2, i3] + %b[i1] + %r[0, i1, i2, i3])", 0},
        {"%c[0, i1, i2, i3] + %k[i1] + (%r[0, i1, i2, i3] + %k[i1])", BIAS | RESIDUAL},
        {"%c[0, i1, i2, i3] + %k[i1] + %b[i1]", 0},
        {"max(0.0, %c[0, i1, i2, i3]) + %r[0, i1, i2, i3]", 0},
        {"%c[0, i1, i2, i3] + %b[i3]", 0},
        {"%c[0, i1, i2, i3] + %b[1 - i1]", 0},
        {"%c[0, i1, i2, i3] + %r[0, i1, i3, i2]", 0},
        {"%c[0, i1, i2, i3] + %c[0, i1, i2, i3]", 0},
    };
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        cuda_plan p = {0};
        const char *text = aotc_arena_format(&p.arena,
                                             "%%x: float32[1, 2, 2, 2] = input x\n"
                                             "%%b: float32[2] = input b\n"
                                             "%%k: float32[2] = constant [5, 6]\n"
                                             "%%w: float32[2, 2, 1, 1] = constant [1, 2, 3, 4]\n"
                                             "%%r: float32[1, 2, 2, 2] = conv(%%x, %%w)\n"
                                             "%%c: float32[1, 2, 2, 2] = conv(%%r, %%w)\n"
                                             "%%y: float32[1, 2, 2, 2] = compute { %s }\n"
                                             "output y = %%y",
                                             cases[i].epilogue);
        cuda_plan_compile(&p, graph_from_text(&p.arena, text),
                          (aotc_compile_options){.products = AOTC_PRODUCTS_LIBRARY});
        const aotc_plan_step *step = last_library_step(&p);
        if (step->flags != (cases[i].flags | AOTC_STEP_CHANNELS_FIRST))
            fail_msg("%s has flags %u", cases[i].epilogue, step->flags);
        cuda_plan_release(&p);
    }
}

static void cublaslt_gets_no_relu_and_tf32_is_asked_for(void **state)
{
    (void)state;
    static const char *const epilogues[] = {"%m[i0, i1] + %b[i1]", "max(0.0, %m[i0, i1] + %b[i1])"};
    for (int relu = 0; relu < 2; relu++) {
        cuda_plan p = {0};
        const char *text = aotc_arena_format(&p.arena,
                                             "%%x: float32[8, 8] = input x\n"
                                             "%%b: float32[8] = input b\n"
                                             "%%m: float32[8, 8] = matmul(%%x, %%x)\n"
                                             "%%y: float32[8, 8] = compute { %s }\n"
                                             "output y = %%y",
                                             epilogues[relu]);
        cuda_plan_compile(&p, graph_from_text(&p.arena, text),
                          (aotc_compile_options){.precision = relu ? AOTC_PRECISION_TF32
                                                                   : AOTC_PRECISION_FLOAT32});
        assert_int_equal(p.plan->programs->steps[0].flags, relu ? AOTC_STEP_TF32 : BIAS);
        assert_string_equal(cuda_plan_labels(&p),
                            relu ? "matmul cuBLASLt + kernel" : "matmul cuBLASLt");
        cuda_plan_release(&p);
    }
}

static void libraries_see_only_dense_aligned_operands(void **state)
{
    (void)state;
    cuda_plan p = {0};
    cuda_plan_from_text(&p, "%x: float32[4, 3] = input x\n"
                            "%v: float32[3, 3] = view(%x) offset=3\n"
                            "%a: float32[3, 3] = matmul(%v, %v)\n"
                            "%b: float32[3, 3] = matmul(%v, %v) transpose_a\n"
                            "%c: float32[3, 3] = matmul(%v, %v) transpose_b\n"
                            "%rows: float32[6, 3] = concat(%a, %b) axis=0\n"
                            "%columns: float32[3, 6] = concat(%c, %v) axis=1\n"
                            "output rows = %rows output columns = %columns");
    assert_string_equal(cuda_plan_labels(&p), "move, matmul cuBLASLt, matmul cuBLASLt + kernel, "
                                              "matmul cuBLASLt + kernel, move");
    for (int i = 1; i <= 3; i++)
        assert_int_equal(p.plan->programs->steps[i].scratch_bytes, i == 1 ? 0 : 9 * sizeof(float));
    cuda_plan_release(&p);
}

static void blocks_and_weights_are_aligned_and_never_overwritten(void **state)
{
    (void)state;
    cuda_plan p = {0};
    const char *text = "%x: float32[3] = input x\n"
                       "%u: float32[3] = constant [1, 2, 3]\n"
                       "%w: float32[3] = constant [4, 5, 6]\n"
                       "%a: float32[3] = compute { exp(%x[i0]) * %u[i0] }\n"
                       "%b: float32[3] = compute { floor(%a[i0]) + exp(%w[i0] * %x[i0]) }\n"
                       "%c: float32[3] = compute { floor(%b[i0]) }\n"
                       "output c = %c";
    cuda_plan_from_text(&p, text);
    assert_int_equal(p.plan->programs->counts[AOTC_SECTION_WEIGHTS], 2 * AOTC_CUDA_ALIGNMENT);
    assert_int_equal(p.plan->programs->record->arena_bytes, 2 * AOTC_CUDA_ALIGNMENT);
    for (size_t i = 0; i < p.plan->programs->counts[AOTC_SECTION_OPERANDS]; i++) {
        assert_int_equal(p.plan->programs->operands[i].offset % AOTC_CUDA_ALIGNMENT, 0);
        assert_int_not_equal(p.plan->programs->operands[i].flags, AOTC_OPERAND_IN_PLACE);
    }
    cuda_plan_release(&p);
}

static const char factorising[] = "%x: float32[1, 3, 3] = input x\n"
                                  "%lower: float32[1, 3, 3] = routine cholesky(%x)\n"
                                  "output lower = %lower";

#define GUARD                                                                                      \
    "%x: float32[100000] = input x\n"                                                              \
    "%faults: bool[3] = input faults\n"                                                            \
    "%text: uint8[1] = constant [33]\n"                                                            \
    "%y: float32[100000] = routine guard(%x, %faults, %text)\n"

static void the_host_works_only_between_copies(void **state)
{
    (void)state;
    static const struct {
        const char *graph, *labels;
        uint64_t most_host_bytes;
    } cases[] = {
        {factorising, "copy to host, cholesky, copy to device", 128},
        {GUARD "output y = %y", "guard", 64},
        {GUARD "%rows: int64[1, 2] = input rows\n"
               "%a: int64[1, 2], %b: int64[1, 2] = routine match(%rows)\n"
               "output y = %y\noutput a = %a",
         "copy to host, copy to host, guard, copy, "
         "copy to host, match, copy to device, copy to device",
         320},
        {"%x: float32[4, 2] = input x\n"
         "%rows: int64[4] = input rows\n"
         "%y: float32[4, 2] = routine scatter(%x, %rows, %x)\n"
         "output y = %y",
         "scatter", 0},
        {"%go: bool[1] = input go\n"
         "%last: bool[1] = loop(%go) rounds=3 carried=1 conditional {\n"
         "    %round: int64[] = input round\n"
         "    %go: bool[1] = input go\n"
         "    %next: bool[1] = compute { int(%round[] < 1) }\n"
         "    output go = %next\n"
         "}\n"
         "output last = %last",
         "copy, copy to host, loop, element-wise, copy, copy to host", 64},
    };
    for (size_t i = 0; i < AOTC_COUNT(cases); i++) {
        cuda_plan p = {0};
        cuda_plan_from_text(&p, cases[i].graph);
        assert_string_equal(cuda_plan_labels(&p), cases[i].labels);
        assert_in_range(p.plan->programs->record->host_bytes, 0, cases[i].most_host_bytes);
        cuda_plan_release(&p);
    }
}

static void the_race_checker_follows_the_host_space(void **state)
{
    (void)state;
    cuda_plan p = {0};
    cuda_plan_from_text(&p, factorising);
    aotc_plan_step *steps = (aotc_plan_step *)p.plan->programs->steps, copy_back = steps[2];
    steps[2] = steps[1];
    steps[1] = copy_back;
    aotc_diag diag;
    assert_int_equal(aotc_check_races(p.plan->programs, &diag), AOTC_ERR_INTERNAL);
    assert_mentions(&diag, "may not be written yet");
    cuda_plan_release(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_has_sorted_cubins_and_the_oldest_ptx),
        cmocka_unit_test(a_warp_reads_a_row_once),
        cmocka_unit_test(vectors_are_used_only_where_they_are_aligned),
        cmocka_unit_test(only_sums_of_products_are_contracted),
        cmocka_unit_test(relu_does_not_become_the_instruction_that_drops_nan),
        cmocka_unit_test(indices_are_wide_only_where_they_must_be),
        cmocka_unit_test(equal_kernels_are_compiled_once),
        cmocka_unit_test(cudnn_gets_only_the_epilogues_that_it_fuses),
        cmocka_unit_test(cublaslt_gets_no_relu_and_tf32_is_asked_for),
        cmocka_unit_test(libraries_see_only_dense_aligned_operands),
        cmocka_unit_test(blocks_and_weights_are_aligned_and_never_overwritten),
        cmocka_unit_test(the_host_works_only_between_copies),
        cmocka_unit_test(the_race_checker_follows_the_host_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

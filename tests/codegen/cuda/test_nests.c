/* Transposes, rows in registers and reductions across blocks, on the simulated GPU. */
#include <string.h>

#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/plan_check.h"

typedef struct findings {
    size_t launches;
    int barriers, loops, wide_loads;
} findings;

static void look_at_source(void *context, const aotc_plan *plan)
{
    const aotc_program *program = plan->programs;
    const aotc_plan_module *ptx = &program->modules[program->counts[AOTC_SECTION_MODULES] - 1];
    const char *source = strstr((const char *)program->code + ptx->offset, "//| extern");
    *(findings *)context = (findings){.launches = program->counts[AOTC_SECTION_LAUNCHES],
                                      .barriers = count_occurrences(source, "__syncthreads"),
                                      .loops = count_occurrences(source, "for ("),
                                      .wide_loads = count_occurrences(source, "load_wide_vector")};
}

static findings run(const char *text, double tolerance)
{
    findings found = {0};
    assert_true(plan_agrees(&(plan_check){.text = text,
                                          .options = simulated_gpu_options(),
                                          .tolerance = tolerance,
                                          .see_plan = look_at_source,
                                          .context = &found}));
    return found;
}

static void transposes_go_through_shared_memory(void **state)
{
    (void)state;
    findings found =
        run("%x: float32[2, 100, 92] = input x\n"
            "%w: float32[100] = input w\n"
            "%vectors: float16[2, 92, 100] = compute { max(0.0, %x[i0, i2, i1] + %w[i2]) }\n"
            "%odd: float32[91, 2, 99] = compute { %x[i1, i2, i0] * %x[i1, i2 + 1, i0 + 1] }\n"
            "%image: uint8[3, 75, 77] = input image\n"
            "%pixels: float32[75, 77, 3] = compute { f32(%image[i2, i0, i1]) }\n"
            "%rows: int64[6000, 3] = input rows\n"
            "%looked_up: float32[3, 6000] = compute { %w[%rows[i1, i0] + 4] }\n"
            "output vectors = %vectors output odd = %odd output pixels = %pixels\n"
            "output looked_up = %looked_up",
            0);
    assert_int_equal(found.barriers, 4);
}

static void short_rows_are_read_once(void **state)
{
    (void)state;
    findings found = run(
        "%x: float16[5, 776] = input x\n"
        "%w: float32[776] = input w\n"
        "%norm: float16[5, 776] = compute { over r < 776, s < 776;\n"
        "    mean = sum(r, %x[i0, r]) / 776.0; d = %x[i0, s] - mean;\n"
        "    (%x[i0, i1] - mean) / sqrt(sum(s, d * d) / 776.0) * %w[i1] }\n"
        "%z: float32[203, 21] = input z\n"
        "%along: float32[203, 21] = compute { over r < 21, s < 21; top = greatest(r, %z[i0, r]);\n"
        "    exp(%z[i0, i1] - top) / sum(s, exp(%z[i0, s] - top)) }\n"
        "%v: float32[7, 404] = input v\n"
        "%across: float32[7, 404] = compute { over r < 7, s < 7; top = greatest(r, %v[r, i1]);\n"
        "    exp(%v[i0, i1] - top) / sum(s, exp(%v[s, i1] - top)) }\n"
        "%first: int64[203] = compute { over r < 21, s < 21;\n"
        "    least(s, select(%z[i0, s] == greatest(r, %z[i0, r]), s, 21)) }\n"
        "output norm = %norm output along = %along output across = %across output first = %first",
        1e-3);
    assert_int_equal(found.launches, 4);
    assert_int_equal(found.loops, 0);
}

static void long_rows_span_blocks(void **state)
{
    (void)state;
    findings found = run("%x: float32[300004] = input x\n"
                         "%y: float32[1] = compute { over r < 300004; sum(r, %x[r]) }\n"
                         "output y = %y",
                         0);
    assert_int_equal(found.launches, 2);
    found = run("%x: float32[30001, 12] = input x\n"
                "%y: float32[30001, 12] = compute { over r < 30001, s < 30001;\n"
                "    top = greatest(r, %x[r, i1] + f32(i1));\n"
                "    %x[i0, i1] + sum(s, top - %x[s, i1]) }\n"
                "output y = %y",
                0);
    assert_int_equal(found.launches, 3);
}

static void large_tensors_move_sixteen_bytes_at_once(void **state)
{
    (void)state;
    findings found = run("%x: float16[2051, 264] = input x\n"
                         "%w: float32[264] = input w\n"
                         "%y: float16[2051, 264] = compute { %x[i0, i1] * %w[i1] }\n"
                         "%z: float16[2051, 263] = compute { %x[i0, i1 + 1] }\n"
                         "output y = %y output z = %z",
                         0);
    assert_int_equal(found.wide_loads, 2);
}

/* The last threads have turns to spare, and the library's result lies where they store. */
static void a_large_epilogue_reads_only_its_own_products(void **state)
{
    (void)state;
    findings found = run("%a: float32[725, 1] = input a\n"
                         "%b: float32[1, 725] = input b\n"
                         "%m: float32[725, 725] = matmul(%a, %b)\n"
                         "%y: float32[725, 725] = compute { max(0.0, %m[i0, i1]) }\n"
                         "output y = %y",
                         0);
    assert_int_equal(found.launches, 1);
}

/* The typical sizes choose tiles and parts. The others are far from them, or empty. */
static void open_extents_take_any_size(void **state)
{
    (void)state;
    static const plan_size sizes[] = {{{0, 5}},   {{3, 0}},    {{1, 1}},
                                      {{33, 65}}, {{2, 9001}}, {{7, 600}}};
    findings found = {0};
    plan_check check = {
        .text =
            "extent R = 3 extent T = 200000\n"
            "%x: float32[R, T] = input x\n"
            "%turned: float32[T, R] = compute { %x[i1, i0] + f32(i0) }\n"
            "%centred: float32[R, T] = compute { over r < T; %x[i0, i1] - sum(r, %x[i0, r]) }\n"
            "%first: float32[8] = compute { %x[1, i0] + 1.0 }\n"
            "%z: float32[R, 40] = input z\n"
            "%kept: float32[R, 40] = compute { over r < 40; %z[i0, i1] - least(r, %z[i0, r]) }\n"
            "%rows: int64[T] = input rows\n"
            "%more: float32[T, 40] = input more\n"
            "%added: float32[R, 40] = routine scatter(%z, %rows, %more) flags=1\n"
            "output turned = %turned output centred = %centred output first = %first\n"
            "output kept = %kept output added = %added",
        .options = simulated_gpu_options(),
        .see_plan = look_at_source,
        .context = &found,
        .sizes = sizes,
        .size_count = AOTC_COUNT(sizes)};
    assert_true(plan_agrees(&check));
    assert_int_equal(found.launches, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposes_go_through_shared_memory),
        cmocka_unit_test(short_rows_are_read_once),
        cmocka_unit_test(long_rows_span_blocks),
        cmocka_unit_test(large_tensors_move_sixteen_bytes_at_once),
        cmocka_unit_test(a_large_epilogue_reads_only_its_own_products),
        cmocka_unit_test(open_extents_take_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Generated convolutions and dense layers, on the simulated GPU, against the interpreter. */
#include <stdio.h>
#include <string.h>

#include "codegen/cuda/product/tiling.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/plan_check.h"

typedef struct tile_hunt {
    const aotc_cuda_tile *tiles;
    uint32_t found; /* a bit for each */
    bool has_split, has_more;
} tile_hunt;

static uint32_t bit_of(const aotc_cuda_tile *tiles, const char *candidate)
{
    for (const aotc_cuda_tile *t = tiles; t->rows > 0; t++) {
        char name[64];
        snprintf(name, sizeof name, "tiles %dx%dx%d, stages %d, warps %dx%dx%d", t->rows,
                 t->columns, t->slice, t->stages, t->down, t->across, t->deep);
        if (strstr(candidate, name))
            return 1U << (t - tiles);
    }
    return 0;
}

static size_t choose_new_tile(void *context, const aotc_product_question *question)
{
    tile_hunt *hunt = context;
    size_t chosen = 0, new_count = 0;
    for (size_t i = question->candidate_count; i-- > 0;) {
        if (bit_of(hunt->tiles, question->candidates[i]) & ~hunt->found) {
            chosen = i;
            new_count++;
        }
    }
    hunt->found |= bit_of(hunt->tiles, question->candidates[chosen]);
    hunt->has_split |= strcmp(strrchr(question->candidates[chosen], ' '), " 1") != 0;
    hunt->has_more = new_count > 1;
    return chosen;
}

/* No side is a multiple of a tile's. The ReLU has to keep a NaN. */
static const char *layer_text(aotc_arena *arena, const int sizes[3])
{
    int side = sizes[0], channels = sizes[1], filters = sizes[2];
    const char *result = aotc_arena_format(arena, "float32[1, %d, %d, %d]", filters, side, side);
    return aotc_arena_format(arena,
                             "%%x: float32[1, %d, %d, %d] = input x\n"
                             "%%w: float32[%d, %d, 3, 3] = input w\n"
                             "%%bias: float32[%d] = input w2\n"
                             "%%c: %s = conv(%%x, %%w) pad_before=[1, 2] pad_after=[1, 0]\n"
                             "%%y: %s = compute { max(0.0, %%c[0, i1, i2, i3] + %%bias[i1]) }\n"
                             "output y = %%y",
                             channels, side, side, filters, channels, filters, result, result);
}

/* The data are small whole numbers, which TF32 multiplies exactly. */
static void every_tile_sums_exactly(void **state)
{
    (void)state;
    static const int sizes[][3] = {{2, 1500, 12}, {13, 20, 52}, {45, 4, 132}, {101, 4, 124}};
    for (int precision = AOTC_PRECISION_FLOAT32; precision <= AOTC_PRECISION_TF32; precision++) {
        tile_hunt hunt = {.tiles = aotc_cuda_tiles_for(precision)};
        aotc_arena arena = {0};
        for (size_t i = 0; i < AOTC_COUNT(sizes); i++) {
            plan_check check = {layer_text(&arena, sizes[i]), i, true, simulated_gpu_options()};
            check.options.precision = precision;
            check.options.advisor = (aotc_product_advisor){choose_new_tile, &hunt};
            do {
                hunt.has_more = false;
                assert_true(plan_agrees(&check));
            } while (hunt.has_more);
        }
        aotc_arena_release(&arena);
        for (const aotc_cuda_tile *t = hunt.tiles; t->rows > 0; t++) {
            if (!(hunt.found >> (t - hunt.tiles) & 1))
                fail_msg("no layer could have tiles of %dx%d", t->rows, t->columns);
        }
        assert_true(hunt.has_split);
    }
}

static void assert_agrees_on_turing(plan_check check)
{
    check.options.cuda.architectures[0] = TURING;
    assert_true(plan_agrees(&check));
}

static void require_narrow_tiles(void *type, const aotc_plan *plan)
{
    const aotc_program *program = plan->programs;
    int count = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        count += strstr(aotc_program_string(program, step->label), "tiles") &&
                 strstr(aotc_program_string(program, step->types), type) ==
                     aotc_program_string(program, step->types);
    }
    assert_int_equal(count, 3);
}

static void sixteen_bit_images_have_any_number_of_channels(void **state)
{
    (void)state;
    const char *text = "%x: float32[2, 3, 11, 9] = input x\n"
                       "%w: float32[24, 3, 3, 5] = input w\n"
                       "%a: float32[2, 24, 6, 5] = conv(%x, %w) stride=[2, 1] pad_before=[2, 0]\n"
                       "%w2: float32[7, 24, 2, 2] = input w2\n"
                       "%b: float32[2, 7, 4, 4] = conv(%a, %w2) dilation=[2, 1]\n"
                       "%w3: float32[12, 7, 1, 1] = input w3\n"
                       "%y: float32[2, 12, 4, 4] = conv(%b, %w3)\n"
                       "output y = %y";
    static const double tolerances[] = {
        [AOTC_PRECISION_FLOAT16] = 2e-3, [AOTC_PRECISION_BFLOAT16] = 2e-2};
    for (int precision = AOTC_PRECISION_FLOAT16; precision < AOTC_PRECISION_COUNT; precision++) {
        plan_check check = {text, .options = simulated_gpu_options(),
                            .tolerance = tolerances[precision], .see_plan = require_narrow_tiles,
                            .context = (void *)aotc_precision_name(precision)};
        check.options.precision = precision;
        if (precision == AOTC_PRECISION_FLOAT16)
            assert_agrees_on_turing(check);
        assert_true(plan_agrees(&check));
    }
}

static void turing_takes_tf32_without_tensor_cores(void **state)
{
    (void)state;
    aotc_arena arena = {0};
    plan_check check = {layer_text(&arena, (int[]){9, 20, 52}), .with_nan = true,
                        .options = simulated_gpu_options()};
    check.options.precision = AOTC_PRECISION_TF32;
    assert_agrees_on_turing(check);
    aotc_arena_release(&arena);
}

/* As rotary embeddings do. TF32 would round positions beyond 2,048. */
static void positions_are_multiplied_exactly(void **state)
{
    (void)state;
    const char *text = "%x: float32[5, 1] = input x  %w: float32[1, 4] = input w\n"
                       "%z: float32[1, 4] = input z\n"
                       "%positions: float32[5, 1] = compute { %x[i0, 0] + 4099.0 }\n"
                       "%a: float32[5, 4] = matmul(%positions, %w)  output a = %a\n"
                       "%b: float32[5, 4] = matmul(%positions, %z)  output b = %b";
    plan_check check = {text, .options = simulated_gpu_options()};
    check.options.precision = AOTC_PRECISION_TF32;
    assert_true(plan_agrees(&check));
}

static void require_tiles(void *unused, const aotc_plan *plan)
{
    (void)unused;
    for (uint32_t i = 0; i < plan->programs->record->steps.count; i++)
        assert_int_equal(plan->programs->steps[i].kind, AOTC_STEP_KERNEL);
}

static void open_sides_need_no_bounds(void **state)
{
    (void)state;
    static const plan_size at[] = {{{1, 1}}, {{9, 14}}};
    const char *text = "extent H = 20 extent W = 20\n"
                       "%x: float32[1, 4, H, W] = input x  %w: float32[8, 4, 3, 3] = input w\n"
                       "%y: float32[1, 8, H, W] = conv(%x, %w) pad_before=[1, 1] pad_after=[1, 1]\n"
                       "output y = %y";
    assert_true(plan_agrees(&(plan_check){text, .options = simulated_gpu_options(),
                                          .see_plan = require_tiles, .sizes = at,
                                          .size_count = AOTC_COUNT(at)}));
}

static void only_a_large_product_is_left_to_the_library(void **state)
{
    (void)state;
    for (int large = 0; large < 2; large++) {
        cuda_plan p = {0};
        int rows = large ? 4096 : 1;
        plan_check check = {aotc_arena_format(&p.arena,
                                              "%%x: float32[%d, 1024] = input x\n"
                                              "%%w: float32[1024, 1024] = input w\n"
                                              "%%y: float32[%d, 1024] = matmul(%%x, %%w)\n"
                                              "output y = %%y",
                                              rows, rows)};
        cuda_plan_compile(&p, graph_with_weights(&p.arena, &check),
                          (aotc_compile_options){.precision = AOTC_PRECISION_TF32});
        assert_non_null(strstr(cuda_plan_labels(&p), large ? "cuBLASLt" : "tiles"));
        cuda_plan_release(&p);
    }
}

/* Its tiles could outnumber the tickets, and any scratch. */
static void a_layer_with_unbounded_rows_is_not_split(void **state)
{
    (void)state;
    cuda_plan p = {0};
    plan_check check = {"extent N = 1 extent H = 7 extent W = 7\n"
                        "%x: float32[N, 512, H, W] = input x\n"
                        "%w: float32[512, 512, 3, 3] = input w\n"
                        "%y: float32[N, 512, H, W] = conv(%x, %w) pad_before=[1, 1] "
                        "pad_after=[1, 1]\n"
                        "output y = %y"};
    cuda_plan_compile(&p, graph_with_weights(&p.arena, &check),
                      (aotc_compile_options){.precision = AOTC_PRECISION_TF32});
    assert_non_null(strstr(cuda_plan_labels(&p), "tiles"));
    assert_null(strstr(cuda_plan_labels(&p), "parts"));
    cuda_plan_release(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tile_sums_exactly),
        cmocka_unit_test(sixteen_bit_images_have_any_number_of_channels),
        cmocka_unit_test(turing_takes_tf32_without_tensor_cores),
        cmocka_unit_test(positions_are_multiplied_exactly),
        cmocka_unit_test(open_sides_need_no_bounds),
        cmocka_unit_test(a_layer_with_unbounded_rows_is_not_split),
        cmocka_unit_test(only_a_large_product_is_left_to_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Random convolutions and matrix products, through every kind of kernel that can take them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/host/cpu.h"
#include "target/target.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/emulated_run.h"
#include "tests/codegen/plan_check.h"
#include "tests/passes/random_graph.h"

enum {
    MOST_MULTIPLY_ADDS = 6000000,
    OPEN_PRODUCTS = 10,
    OPEN_SIZES = 4
};

typedef struct product {
    aotc_shape left, right, result;
    bool is_conv, constant;
    aotc_conv conv;
    aotc_matmul matmul;
    aotc_extents *extents; /* or NULL */
} product;

static int64_t between(uint64_t *state, int64_t low, int64_t high)
{
    return low + random_below(state, (size_t)(high - low + 1));
}

#define ONE_OF(state, ...)                                                                         \
    ((int64_t[]){__VA_ARGS__})[random_below(state, AOTC_COUNT(((int64_t[]){__VA_ARGS__})))]

typedef enum family {
    ANY_CONV,
    DEPTHWISE,
    DENSE_STRIDE_ONE, /* as Winograd's method needs */
    POINTWISE,
    MATMUL,
    FAMILY_COUNT
} family;

static void draw_axis(uint64_t *state, family kind, int axis, product *p)
{
    aotc_conv *conv = &p->conv;
    int64_t taps = p->right.dims[2 + axis];
    conv->stride[axis] = kind == DENSE_STRIDE_ONE ? 1 : ONE_OF(state, 1, 1, 1, 2, 2, 3);
    conv->dilation[axis] = kind == DENSE_STRIDE_ONE ? 1 : ONE_OF(state, 1, 1, 1, 1, 2, 3);
    int64_t reach = (taps - 1) * conv->dilation[axis] + 1;
    bool odd = random_below(state, 4) == 0;
    conv->pad_before[axis] = odd ? between(state, 0, reach + 2) : reach / 2;
    conv->pad_after[axis] = odd ? between(state, 0, reach + 2) : reach / 2;
    int64_t size = between(state, 1, ONE_OF(state, 4, 12, 20, 40, p->left.rank == 3 ? 400 : 30));
    p->left.dims[2 + axis] = size;
    int64_t room = size + conv->pad_before[axis] + conv->pad_after[axis] - reach;
    p->result.dims[2 + axis] = room < 0 ? 0 : room / conv->stride[axis] + 1;
}

static product draw_conv(uint64_t *state, family kind)
{
    int rank = (int)ONE_OF(state, 3, 4, 4, 4, 4, 5);
    int64_t channels = ONE_OF(state, 1, 2, 3, 5, 8, 16, 17, 24, 40);
    int64_t filters = ONE_OF(state, 1, 2, 3, 5, 8, 15, 16, 24, 33, 64, 70, 128, 256);
    int64_t groups = ONE_OF(state, 1, 1, 1, 2, 3);
    if (kind == DEPTHWISE) {
        groups = ONE_OF(state, 2, 3, 8, 13, 16, 24, 35, 96);
        filters = ONE_OF(state, 1, 1, 1, 2, 4, 8);
        channels = between(state, 1, filters);
    } else if (kind == DENSE_STRIDE_ONE) {
        groups = ONE_OF(state, 1, 1, 1, 1, 1, 2);
        channels = between(state, 16, 40);
        filters = ONE_OF(state, 16, 17, 24, 31, 32, 48, 70);
    }
    int64_t batch = ONE_OF(state, 1, 1, 1, 2, 3, 9);
    product p = {{rank, {batch, groups * channels}}, {rank, {groups * filters, channels}},
                 {rank, {batch, groups * filters}},  true,
                 random_below(state, 16) > 0,        {groups}};
    int64_t square = kind == POINTWISE ? 1 : ONE_OF(state, 3, 3, 5, 0, 0, -1);
    for (int axis = 0; axis < rank - 2; axis++) {
        int64_t line = axis == rank - 3 ? 7 : 1;
        p.right.dims[2 + axis] = square > 0 ? square : square ? line : between(state, 1, 7);
        if (kind == DEPTHWISE && axis == rank - 3 && square == 0)
            p.right.dims[2 + axis] = ONE_OF(state, 1, 2, 4, 6, 8, 9, 15, 31);
        draw_axis(state, kind, axis, &p);
    }
    return p;
}

static product draw_matmul(uint64_t *state)
{
    int64_t m = between(state, 1, ONE_OF(state, 1, 4, 20, 100, 500));
    int64_t k = between(state, 1, ONE_OF(state, 3, 20, 100, 1200));
    int64_t n = ONE_OF(state, 1, 3, 8, 10, 16, 31, 48, 100, 128, 256, 1000);
    product p = {.constant = random_below(state, 3) > 0};
    p.matmul.transpose_a = random_below(state, 4) == 0;
    p.matmul.transpose_b = random_below(state, 2);
    int64_t batch = ONE_OF(state, 0, 0, 0, 1, 3, 12);
    int row = batch > 0;
    p.left = p.right = p.result = (aotc_shape){row + 2, {batch}};
    p.left.dims[row + p.matmul.transpose_a] = p.result.dims[row] = m;
    p.left.dims[row + !p.matmul.transpose_a] = p.right.dims[row + p.matmul.transpose_b] = k;
    p.right.dims[row + !p.matmul.transpose_b] = p.result.dims[row + 1] = n;
    return p;
}

static product draw_product(uint64_t *state, family kind)
{
    for (;;) {
        product p = kind == MATMUL ? draw_matmul(state) : draw_conv(state, kind);
        int64_t depth = p.is_conv ? aotc_shape_span(&p.right, 1, p.right.rank)
                                  : p.right.dims[p.right.rank - 2 + p.matmul.transpose_b];
        int64_t size = aotc_shape_size(&p.result);
        int64_t work = size * (depth + 20) * (p.is_conv && !p.constant ? 20 : 1);
        if (size > 0 && work <= MOST_MULTIPLY_ADDS)
            return p;
    }
}

static void put_list(FILE *out, const char *before, const int64_t *items, int count)
{
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : before, items[i]);
    fputs("]", out);
}

static void declare(FILE *out, const char *name, const aotc_shape *shape, const char *definition)
{
    fprintf(out, "\n%%%s: float32[", name);
    for (int i = 0; i < shape->rank; i++)
        fprintf(out, "%s%s", i ? ", " : "", AOTC_EXTENT_TEXT(aotc_axis(shape, i)));
    fprintf(out, "] = %s", definition);
}

static void put_product(FILE *out, const product *p, const char *name, const char *right)
{
    declare(out, name, &p->result, p->is_conv ? "conv" : "matmul");
    fprintf(out, "(%%x, %%%s)%s%s", right, p->matmul.transpose_a ? " transpose_a" : "",
            p->matmul.transpose_b ? " transpose_b" : "");
    if (!p->is_conv)
        return;
    fprintf(out, " groups=%" PRId64, p->conv.groups);
    put_list(out, " stride=[", p->conv.stride, p->left.rank - 2);
    put_list(out, " dilation=[", p->conv.dilation, p->left.rank - 2);
    put_list(out, " pad_before=[", p->conv.pad_before, p->left.rank - 2);
    put_list(out, " pad_after=[", p->conv.pad_after, p->left.rank - 2);
}

/* In these bodies @ stands for the element's own index and # for its channel. */
static void put_body(FILE *out, const product *p, const char *body)
{
    for (; *body; body++) {
        for (int i = 0; *body == '@' && i < p->result.rank; i++)
            fprintf(out, "%si%d", i ? ", " : "", i);
        if (*body == '#')
            fprintf(out, "i%d", p->is_conv ? 1 : p->result.rank - 1);
        else if (*body != '@')
            fputc(*body, out);
    }
}

static char *product_graph(uint64_t *state, const product *p)
{
    static const char *const bodies[] = {
        "%p[@]",
        "%p[@] + %bias[#]",
        "max(0.0, (%p[@] - %bias[#]) * %bias[#] + 2.0)",
        "max(0.0, %p[@] + %bias[#] + %other[@])",
        "%p[@] + f32(i0 * 3 + i1) - %bias[i0 + i1] + %bias[int(%other[@])]",
        "select(%p[@] < 0.0, %p[@] * %bias[#], %p[@])",
        "%p[@] - %twin[@]",
        "floor(%p[@] + 0.5) - floor(%twin[@] + 0.5)", /* neither has an epilogue */
        "max(0.0, %p[@] + %twin[@] * 2.0 + %bias[#])",
    };
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; p->extents && i < p->extents->symbols.count; i++) {
        const aotc_extent_symbol *s = &p->extents->symbols.items[i];
        fprintf(out, "extent %s = %" PRId64 " in %" PRId64 "..%" PRId64 "\n", s->name, s->example,
                s->low, s->high);
    }
    declare(out, "x", &p->left, "input x");
    declare(out, "w", &p->right, p->constant ? "input w" : "input y");
    declare(out, "w2", &p->right, "input w2");
    declare(out, "other", &p->result, "input other");
    declare(out, "bias", &AOTC_SHAPE(p->result.dims[p->is_conv ? 1 : p->result.rank - 1]),
            "input w3");
    put_product(out, p, "p", "w");
    const char *body = bodies[random_below(state, AOTC_COUNT(bodies))];
    if (strstr(body, "twin"))
        put_product(out, p, "twin", "w2");
    declare(out, "y", &p->result, "compute { ");
    put_body(out, p, body);
    fputs(" }", out);
    bool joined = random_below(state, 3) == 0;
    if (joined) {
        aotc_shape shape = p->result;
        int axis = random_below(state, 2) ? 1 : (int)random_below(state, (size_t)shape.rank);
        aotc_set_axis(&shape, axis, aotc_extent_mul(aotc_axis(&shape, axis), 3));
        declare(out, "z", &shape, "concat(%other, %y, %other)");
        fprintf(out, " axis=%d", axis);
    }
    fprintf(out, "\noutput y = %%%c\n", joined ? 'z' : 'y');
    fclose(out);
    return text;
}

static const char *const wanted_labels[] = {
    "conv 3x3 direct",   "conv 1x1 direct",   "matmul direct",     "conv 3x3 depthwise",
    "conv 3x3 winograd", "conv 5x5 winograd", "conv 1x7 winograd", "matmul oneDNN",
    "matmul gemm",       "matmul dot",        "matmul axpy",       "conv 3x3 skinny"};

typedef struct coverage {
    int labels[AOTC_COUNT(wanted_labels)];
    int row_slices, image_slices, column_slices;
} coverage;

static void count_slices(coverage *seen, const aotc_plan *plan, const aotc_plan_step *step)
{
    const aotc_plan_slice *slices = &plan->programs->slices[step->detail];
    if (step->kind != AOTC_STEP_LIBRARY || step->count < 2)
        return;
    bool same_rows = slices[0].output_offset == slices[1].output_offset;
    seen->column_slices += same_rows;
    seen->image_slices += !same_rows && plan->programs->calls[slices[0].call].result_dims[0] > 1;
    seen->row_slices += !same_rows && plan->programs->calls[slices[0].call].pad_before[0] >
                                          plan->programs->calls[slices[1].call].pad_before[0];
}

static void count_kernels(void *context, const aotc_plan *plan)
{
    coverage *seen = context;
    for (uint32_t s = 0; s < plan->programs->counts[AOTC_SECTION_STEPS]; s++) {
        const char *label = aotc_program_string(plan->programs, plan->programs->steps[s].label);
        for (size_t i = 0; i < AOTC_COUNT(wanted_labels); i++)
            seen->labels[i] += strcmp(label, wanted_labels[i]) == 0;
        count_slices(seen, plan, &plan->programs->steps[s]);
    }
}

typedef struct turns {
    size_t first, next, most;
} turns;

/* Gives equal products different kernels, which a plan has to keep apart. */
static size_t choose_in_turn(void *context, const aotc_product_question *question)
{
    turns *t = context;
    t->most = question->candidate_count > t->most ? question->candidate_count : t->most;
    return (t->first + t->next++) % question->candidate_count;
}

static int failures_of(const product *p, uint64_t seed, coverage *seen)
{
    uint64_t state = seed * 0xD1B54A32D192ED03U;
    char *text = product_graph(&state, p);
    plan_check check = {text, seed, false, some_target(seed), 0, count_kernels, seen};
    check.options.products = AOTC_PRODUCTS_LIBRARY;
    int failures = !plan_agrees(&check);
    check.options.products = seed % 2 ? AOTC_PRODUCTS_DIRECT : AOTC_PRODUCTS_FASTEST;
    check.tolerance = seed % 2 ? 0 : 1e-4;
    failures += !plan_agrees(&check);

    check.options = some_target(seed + 1);
    check.options.products = AOTC_PRODUCTS_GENERATED;
    check.tolerance = 1e-4;
    for (turns t = {.most = 1}; t.first < t.most; t.first++, t.next = 0) {
        check.options.advisor = (aotc_product_advisor){choose_in_turn, &t};
        failures += !plan_agrees(&check);
    }
    free(text);
    return failures;
}

static void plans_equal_the_interpreter(void **state)
{
    (void)state;
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(50); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        product p = draw_product(&draws, (family)(seed % FAMILY_COUNT));
        failures += failures_of(&p, seed, &(coverage){0});
    }
    assert_int_equal(failures, 0);
}

static aotc_extent open_axis(product *p, int axis, int64_t least)
{
    const char name[] = {"NCDHW"[axis], '\0'};
    aotc_extent_symbol symbol = {
        .name = name, .low = least, .high = 9999, .example = p->left.dims[axis]};
    aotc_set_axis(&p->left, axis, aotc_extents_symbol(p->extents, &symbol));
    return aotc_axis(&p->left, axis);
}

/* Opens the rows of a matrix, or the batch and most sides of an image. */
static void open_product(uint64_t *state, product *p)
{
    int rows = p->is_conv ? 0 : p->left.rank - 2;
    aotc_set_axis(&p->result, rows, open_axis(p, rows + p->matmul.transpose_a, 0));
    for (int axis = 2; p->is_conv && axis < p->left.rank; axis++) {
        int64_t stride = p->conv.stride[axis - 2];
        int64_t overhang = aotc_reach_of(p->right.dims[axis], p->conv.dilation[axis - 2]) -
                           p->conv.pad_before[axis - 2] - p->conv.pad_after[axis - 2];
        if (random_below(state, 5) == 0)
            continue;
        aotc_extent side = open_axis(p, axis, aotc_max_i64(overhang, 1));
        aotc_set_axis(&p->result, axis,
                      aotc_extent_div(aotc_extent_add(side, stride - overhang), stride));
    }
}

/* The least size, and others up to about twice the typical one. */
static void draw_sizes(uint64_t *state, const aotc_extents *table, plan_size sizes[OPEN_SIZES])
{
    for (size_t i = 0; i < table->symbols.count; i++) {
        const aotc_extent_symbol *s = &table->symbols.items[i];
        sizes[0].symbols[i] = aotc_max_i64(s->low, 1);
        for (int size = 1; size < OPEN_SIZES; size++)
            sizes[size].symbols[i] = between(state, s->low, s->example * size / 2 + s->low + 2);
    }
}

/* free() the text. */
static char *draw_open_graph(uint64_t seed, plan_size *out_sizes)
{
    uint64_t random = seed * 0x9E3779B97F4A7C15U;
    aotc_arena arena = {0};
    product p = draw_product(&random, (family)(seed % FAMILY_COUNT));
    p.extents = aotc_extents_create(&arena);
    p.constant = true;
    open_product(&random, &p);
    draw_sizes(&random, p.extents, out_sizes);
    char *text = product_graph(&random, &p);
    aotc_arena_release(&arena);
    return text;
}

static void open_plans_equal_the_interpreter(void **state)
{
    (void)state;
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(OPEN_PRODUCTS); seed++) {
        plan_size sizes[OPEN_SIZES];
        char *text = draw_open_graph(seed, sizes);
        plan_check check = {.text = text,
                            .seed = seed,
                            .options = some_target(seed / FAMILY_COUNT),
                            .tolerance = 1e-4,
                            .sizes = sizes,
                            .size_count = OPEN_SIZES};
        for (turns t = {.most = 1}; t.first < t.most; t.first++, t.next = 0) {
            check.options.advisor = (aotc_product_advisor){choose_in_turn, &t};
            failures += !plan_agrees(&check);
        }
        free(text);
    }
    assert_int_equal(failures, 0);
}

static void open_cuda_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = simulated_gpu_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(FAMILY_COUNT); seed++) {
        plan_size sizes[OPEN_SIZES];
        char *text = draw_open_graph(seed, sizes);
        failures += !plan_agrees(&(plan_check){text, seed, false, options, 1e-4, .sizes = sizes,
                                               .size_count = OPEN_SIZES});
        free(text);
    }
    assert_int_equal(failures, 0);
}

static void has_no_library_call(void *context, const aotc_plan *plan)
{
    (void)context;
    assert_int_equal(plan->programs->counts[AOTC_SECTION_SLICES], 0);
}

static product plain_matmul(const int64_t sizes[4], bool transpose_a, bool transpose_b)
{
    int64_t batch = sizes[0], m = sizes[1], k = sizes[2], n = sizes[3];
    product p = {transpose_a ? AOTC_SHAPE(batch, k, m) : AOTC_SHAPE(batch, m, k),
                 transpose_b ? AOTC_SHAPE(batch, n, k) : AOTC_SHAPE(batch, k, n),
                 AOTC_SHAPE(batch, m, n)};
    p.matmul.transpose_a = transpose_a;
    p.matmul.transpose_b = transpose_b;
    return p;
}

static void standalone_plans_multiply_any_two_matrices(void **state)
{
    (void)state;
    /* Batch, rows, depth and columns: tiny, thin each way, with several blocks of rows and of
     * columns, and deep enough for chunks, with and without a rest. */
    static const int64_t sizes[][4] = {{1, 1, 1, 1},     {5, 3, 2, 7},      {2, 1, 77, 530},
                                       {2, 130, 77, 2},  {3, 67, 13, 45},   {1, 9, 1000, 150},
                                       {2, 7, 1280, 40}, {1, 401, 1030, 19}};
    uint64_t seed = first_seed();
    for (size_t i = 0; i < 4 * AOTC_COUNT(sizes); i++, seed++) {
        product p = plain_matmul(sizes[i / 4], i & 1, i & 2);
        p.constant = seed % 5 == 0;
        uint64_t draws = seed * 0xD1B54A32D192ED03U;
        char *text = product_graph(&draws, &p);
        plan_check check = {text, seed, false, some_target(seed), 0, has_no_library_call};
        check.options.standalone = true;
        check.options.unoptimised = seed % 3 == 0;
        assert_true(plan_agrees(&check));
        free(text);
    }
}

/* With strides of 1, and padded to keep its size. */
static product plain_conv(aotc_shape image, aotc_shape filters)
{
    product p = {image, filters, image, true, true, {image.dims[1] / filters.dims[1]}};
    p.result.dims[1] = filters.dims[0];
    for (int axis = 0; axis < image.rank - 2; axis++) {
        p.conv.stride[axis] = p.conv.dilation[axis] = 1;
        p.conv.pad_before[axis] = p.conv.pad_after[axis] = filters.dims[2 + axis] / 2;
    }
    return p;
}

static void count_gemms(void *context, const aotc_plan *plan)
{
    for (uint32_t s = 0; s < plan->programs->counts[AOTC_SECTION_STEPS]; s++)
        *(int *)context +=
            strcmp(aotc_program_string(plan->programs, plan->programs->steps[s].label),
                   "matmul gemm") == 0;
}

static void run_time_filters_become_matrix_products(void **state)
{
    (void)state;
    int unfolded = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(8); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        product p = draw_product(&draws, seed % 4 ? ANY_CONV : POINTWISE);
        p.constant = false;
        char *text = product_graph(&draws, &p);
        plan_check check = {text, seed, false, some_target(seed), 1e-4, count_gemms, &unfolded};
        check.options.standalone = true;
        assert_true(plan_agrees(&check));
        free(text);
    }
    assert_true(unfolded > 0);
}

static void every_kind_of_kernel_is_reached(void **state)
{
    (void)state;
    const product products[] = {
        plain_conv(AOTC_SHAPE(1, 17, 41, 23), AOTC_SHAPE(33, 17, 3, 3)),
        plain_conv(AOTC_SHAPE(1, 16, 13, 11), AOTC_SHAPE(24, 16, 5, 5)),
        plain_conv(AOTC_SHAPE(2, 32, 9, 17), AOTC_SHAPE(32, 32, 1, 7)),
        plain_conv(AOTC_SHAPE(12, 16, 5, 5), AOTC_SHAPE(64, 16, 3, 3)),
        plain_conv(AOTC_SHAPE(1, 35, 9, 9), AOTC_SHAPE(35, 1, 3, 3)),
        plain_conv(AOTC_SHAPE(1, 9, 7, 7), AOTC_SHAPE(20, 9, 1, 1)),
        plain_conv(AOTC_SHAPE(1, 13, 9, 11), AOTC_SHAPE(3, 13, 3, 3)),
        {AOTC_SHAPE(20, 500), AOTC_SHAPE(500, 256), AOTC_SHAPE(20, 256), .constant = true},
        {AOTC_SHAPE(3, 20, 50), AOTC_SHAPE(3, 50, 70), AOTC_SHAPE(3, 20, 70)},
        {AOTC_SHAPE(70, 333), AOTC_SHAPE(333, 1), AOTC_SHAPE(70, 1)},
        {AOTC_SHAPE(3, 77), AOTC_SHAPE(77, 300), AOTC_SHAPE(3, 300)},
    };
    coverage seen = {0};
    for (size_t i = 0; i < AOTC_COUNT(products); i++)
        assert_int_equal(failures_of(&products[i], i, &seen), 0);
    for (size_t i = 0; i < AOTC_COUNT(wanted_labels); i++) {
        if (seen.labels[i] == 0)
            fail_msg("no step was a %s", wanted_labels[i]);
    }
    assert_true(seen.row_slices > 0);
    assert_true(seen.image_slices > 0);
    assert_true(seen.column_slices > 0);
}

static void equal_products_may_get_different_kernels(void **state)
{
    (void)state;
    const char *text = "%x: float32[1, 32, 8, 8] = input x  %w: float32[32, 32, 3, 3] = input w\n"
                       "%a: float32[1, 32, 8, 8] = conv(%x, %w) pad_after=[2, 2]\n"
                       "%b: float32[1, 32, 8, 8] = conv(%a, %w) pad_after=[2, 2]\n"
                       "output y = %b\n";
    turns t = {0};
    plan_check check = {text, .tolerance = 1e-4};
    check.options.products = AOTC_PRODUCTS_GENERATED;
    check.options.advisor = (aotc_product_advisor){choose_in_turn, &t};
    assert_true(plan_agrees(&check));
    assert_int_equal(t.next, 2);
}

static void plans_for_avx512_compile_anywhere(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2 * (uint64_t)FAMILY_COUNT; seed++) {
        uint64_t draws = seed;
        product p = draw_product(&draws, (family)(seed % FAMILY_COUNT));
        char *text = product_graph(&draws, &p);
        plan_check check = {text, seed, .options = {.cpu = "x86-64-v4"}, .tolerance = 1e-4};
        check.options.products = AOTC_PRODUCTS_GENERATED;
        aotc_arena arena = {0};
        aotc_compiled compiled;
        aotc_graph *graph = graph_with_weights(&arena, &check);
        aotc_plan *plan = compile_and_load(graph, &check.options, &compiled);
        const char *features =
            aotc_program_string(plan->programs, plan->programs->record->features);
        assert_non_null(strstr(features, "avx512f"));
        if (aotc_cpu_check(AOTC_TRIPLE, features, NULL) == AOTC_OK)
            assert_true(plan_agrees(&check));
        aotc_plan_release(plan);
        free(compiled.bytes);
        aotc_arena_release(&arena);
        free(text);
    }
}

static void aarch64_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(FAMILY_COUNT); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        product p = draw_product(&draws, (family)(seed % FAMILY_COUNT));
        char *text = product_graph(&draws, &p);
        failures += !plan_agrees(&(plan_check){text, seed, false, options, 1e-4});
        free(text);
    }
    assert_int_equal(failures, 0);
}

static void cuda_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = simulated_gpu_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(8); seed++) {
        uint64_t draws = seed * 0x9E3779B97F4A7C15U;
        product p = draw_product(&draws, (family)(seed % FAMILY_COUNT));
        char *text = product_graph(&draws, &p);
        plan_check check = {text, seed, false, options, 1e-4};
        check.options.advisor = (aotc_product_advisor){choose_in_turn, &(turns){.first = seed % 3}};
        failures += !plan_agrees(&check);
        free(text);
    }
    assert_int_equal(failures, 0);
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_equal_the_interpreter),
        cmocka_unit_test(open_plans_equal_the_interpreter),
        cmocka_unit_test(aarch64_plans_equal_the_interpreter),
        cmocka_unit_test(cuda_plans_equal_the_interpreter),
        cmocka_unit_test(open_cuda_plans_equal_the_interpreter),
        cmocka_unit_test(standalone_plans_multiply_any_two_matrices),
        cmocka_unit_test(run_time_filters_become_matrix_products),
        cmocka_unit_test(every_kind_of_kernel_is_reached),
        cmocka_unit_test(equal_products_may_get_different_kernels),
        cmocka_unit_test(plans_for_avx512_compile_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Random graphs of compute nodes. All numbers stay small and whole, so plans must be exact. */
#include <inttypes.h>
#include <stdlib.h>

#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/emulated_run.h"
#include "tests/codegen/plan_check.h"
#include "tests/passes/random_graph.h"

enum {
    MOST_VALUES = 16,
    MOST_VARS = 12,
    SYMBOLS = 3,
    SIZES = 4,
    MOST_ELEMENTS = 40000,
    MOST_ROUNDS = 300000,
    LIMIT = 60 /* of what is stored, multiplied or summed */
};

typedef struct writer {
    FILE *out;
    uint64_t state;
    int value_count;
    aotc_tensor values[MOST_VALUES];
    /* Of the body that is being written: the variables in scope, and the reductions so far. */
    int var_count, reduction_count;
    struct variable {
        char letter;
        int number;
        aotc_extent extent;
    } vars[MOST_VARS];
    aotc_extent reduction_extents[MOST_VARS];
    /* Their examples are the largest values that they are given. */
    int symbol_count;
    aotc_extent symbols[SYMBOLS];
} writer;

#define ANY_EXTENT aotc_fixed(0)

static const char *const cast_names[] = {"flag", "int", "f32", "f64"};

static int below(writer *w, int64_t limit)
{
    return (int)random_below(&w->state, (size_t)limit);
}

static int64_t some_length(writer *w)
{
    static const int64_t extents[] = {1, 2,  2,  3,  3,  4,  5,  7,   8,
                                      9, 15, 16, 17, 33, 64, 70, 130, 600};
    return extents[below(w, AOTC_COUNT(extents))];
}

static aotc_extent some_extent(writer *w)
{
    if (w->symbol_count == 0 || below(w, 3) == 0)
        return aotc_fixed(some_length(w));
    aotc_extent symbol = w->symbols[below(w, w->symbol_count)];
    switch (below(w, 8)) {
    case 0: return aotc_extent_mul(symbol, 2 + below(w, 3));
    case 1: return aotc_extent_add(symbol, 2);
    case 2: return aotc_extent_ceil_div(symbol, 2);
    default: return symbol;
    }
}

static aotc_shape some_shape(writer *w)
{
    aotc_shape shape = {1 + below(w, 4)};
    do {
        for (int i = 0; i < shape.rank; i++)
            aotc_set_axis(&shape, i, some_extent(w));
    } while (aotc_shape_size(&shape) > MOST_ELEMENTS);
    return shape;
}

static aotc_dtype some_dtype(writer *w)
{
    static const aotc_dtype others[] = {AOTC_FLOAT16, AOTC_FLOAT64, AOTC_INT8, AOTC_UINT8,
                                        AOTC_INT32,   AOTC_INT64,   AOTC_BOOL};
    return below(w, 5) < 3 ? AOTC_FLOAT32 : others[below(w, AOTC_COUNT(others))];
}

static int some_value(writer *w)
{
    return below(w, 2) ? w->value_count - 1 : below(w, w->value_count);
}

static void put(writer *w, const char *text)
{
    fputs(text, w->out);
}

static void put_extent(writer *w, const char *before, aotc_extent extent, const char *after)
{
    char text[1024];
    assert_true(aotc_extent_write(extent, text, sizeof text));
    fprintf(w->out, "%s%s%s", before, text, after);
}

/* As a term of a body. */
static void put_extent_term(writer *w, const char *before, aotc_extent extent, const char *after)
{
    put(w, before);
    put_extent(w, "[", extent, "]");
    put(w, after);
}

static void put_number(writer *w, aotc_type type, int number)
{
    fprintf(w->out, "%s(%d)", cast_names[type], number);
}

/* Mostly one of that extent, and of those mostly the one at `place`. */
static void put_var(writer *w, aotc_extent extent, int place)
{
    int chosen = place >= 0 && below(w, 4) ? place : below(w, w->var_count);
    for (int i = 0; i < w->var_count && !aotc_extent_equal(w->vars[chosen].extent, extent); i++)
        chosen = (chosen + 1) % w->var_count;
    if (w->vars[w->var_count - 1].letter == 'r' &&
        aotc_extent_equal(w->vars[w->var_count - 1].extent, extent))
        chosen = below(w, 4) ? w->var_count - 1 : chosen;
    fprintf(w->out, "%c%d", w->vars[chosen].letter, w->vars[chosen].number);
}

static void put_term(writer *w, aotc_type type, int depth);

static void put_index(writer *w, aotc_extent extent, int place, int depth)
{
    int form = below(w, 24);
    if (form == 0 && depth > 0) {
        put_term(w, AOTC_TYPE_INT, depth - 1);
        return;
    }
    put(w, form == 1 ? "mod(" : "(");
    put_var(w, extent, place);
    switch (form) {
    case 1:
        put_extent_term(w, ", ",
                        w->symbol_count && below(w, 2) ? some_extent(w)
                                                       : aotc_fixed(1 + below(w, extent.example)),
                        "");
        break;
    case 2: fprintf(w->out, " / %d", 2 + below(w, 3)); break;
    case 3: put_extent_term(w, " * -1 + ", aotc_extent_sub(extent, 1), ""); break;
    case 4: fprintf(w->out, " + %d", below(w, 7) - 3); break;
    case 5: fprintf(w->out, " * %d", below(w, 4)); break;
    case 6:
        fprintf(w->out, " * %d - 1 + ", 1 + below(w, 2));
        put_var(w, ANY_EXTENT, w->var_count - 1);
        break;
    default: break;
    }
    put(w, ")");
}

static void put_load(writer *w, aotc_type type, int depth)
{
    int value = some_value(w);
    const aotc_tensor *tensor = &w->values[value];
    /* A NaN would become a huge integer. */
    bool tame = type == AOTC_TYPE_INT && aotc_type_is_float(aotc_type_of(tensor->dtype));
    fprintf(w->out, "%s%s(%%v%d[", tame ? "max(-300, " : "", cast_names[type], value);
    for (int i = 0; i < tensor->shape.rank; i++) {
        put(w, i ? ", " : "");
        put_index(w, aotc_axis(&tensor->shape, i), i < w->var_count ? i : -1, depth);
    }
    put(w, tame ? "]))" : "])");
}

static void put_clamped(writer *w, aotc_type type, int depth, int limit)
{
    const char *cast = cast_names[type];
    fprintf(w->out, "min(%s(%d), max(%s(%d), ", cast, limit, cast, -limit);
    put_term(w, type, depth);
    put(w, "))");
}

static void put_padded(writer *w, aotc_type type, int depth)
{
    put(w, below(w, 4) ? "select(and(1 <= " : "select(or(1 <= ");
    put_var(w, ANY_EXTENT, w->var_count - 1);
    put(w, ", ");
    put_var(w, ANY_EXTENT, -1);
    put_extent_term(
        w, " < ",
        w->symbol_count ? aotc_extent_sub(some_extent(w), 1) : aotc_fixed(2 + below(w, 14)), "), ");
    put_term(w, type, depth);
    put(w, ", ");
    put_number(w, type, 0);
    put(w, ")");
}

static void put_reduction(writer *w, aotc_type type, int depth)
{
    static const char *const names[] = {"sum", "sum", "sum", "least", "greatest", "prod"};
    const aotc_shape *model = &w->values[some_value(w)].shape;
    aotc_extent extent = below(w, 4) ? aotc_axis(model, below(w, model->rank)) : some_extent(w);
    int64_t rounds = extent.example;
    for (int i = 0; i < w->var_count; i++)
        rounds *= w->vars[i].extent.example;
    if (rounds > MOST_ROUNDS || w->var_count == MOST_VARS || w->reduction_count == MOST_VARS) {
        put_load(w, type, depth);
        return;
    }
    const char *name = names[below(w, AOTC_COUNT(names))], *cast = cast_names[type];
    fprintf(w->out, "min(%s(999), max(%s(-999), %s(r%d, ", cast, cast, name, w->reduction_count);
    w->vars[w->var_count++] = (struct variable){'r', w->reduction_count, extent};
    w->reduction_extents[w->reduction_count++] = extent;
    if (name[0] == 'p')
        put_clamped(w, type, depth, 1);
    else if (below(w, 3))
        (below(w, 3) ? put_load : put_reduction)(w, type, 0);
    else
        put_clamped(w, type, depth, LIMIT);
    w->var_count--;
    if (below(w, 4) == 0) {
        put(w, ", ");
        put_term(w, AOTC_TYPE_INT, 0);
    }
    put(w, ")))");
}

static void put_term(writer *w, aotc_type type, int depth)
{
    static const char *const pairs[][3] = {
        {"(", " + ", ")"}, {"(", " - ", ")"}, {"min(", ", ", ")"}, {"max(", ", ", ")"}};
    static const char *const comparisons[] = {" < ", " <= ", " == "};
    int form = depth > 0 ? below(w, 14) : 9 + below(w, 10);
    if (form < 4) {
        for (int i = 0; i < 2; i++) {
            put(w, pairs[form][i]);
            put_term(w, type, depth - 1);
        }
        put(w, pairs[form][2]);
    } else if (form == 4) {
        const char *const words[] = {"(", " * ", ")", "(", " / ", ")", "mod(", ", ", ")"};
        int first = type == AOTC_TYPE_INT ? 3 * below(w, 3) : 0;
        for (int i = 0; i < 2; i++) {
            put(w, words[first + i]);
            put_clamped(w, type, depth - 1, LIMIT);
        }
        put(w, words[first + 2]);
    } else if (form == 5) {
        const char *const words[] = {"select(", comparisons[below(w, 3)], ", abs(", "), "};
        aotc_type compared = below(w, 3) ? type : (aotc_type)(1 + below(w, 3));
        for (int i = 0; i < 4; i++) {
            put(w, words[i]);
            put_term(w, i < 2 ? compared : type, i % 2 ? 0 : depth - 1);
        }
        put(w, ")");
    } else if (form == 6) {
        put_padded(w, type, depth - 1);
    } else if (form < 9) {
        put_reduction(w, type, depth - 1);
    } else if (form == 9) {
        put_number(w, type, below(w, 9) - 4);
    } else if (form == 10) {
        fprintf(w->out, "%s(", cast_names[type]);
        put_var(w, ANY_EXTENT, -1);
        put(w, ")");
    } else {
        put_load(w, type, depth);
    }
}

static void declare(writer *w, aotc_tensor tensor)
{
    fprintf(w->out, "%%v%d: %s[", w->value_count, aotc_dtype_name(tensor.dtype));
    for (int i = 0; i < tensor.shape.rank; i++)
        put_extent(w, i ? ", " : "", aotc_axis(&tensor.shape, i), "");
    put(w, "] = ");
    w->values[w->value_count++] = tensor;
}

static aotc_shape shuffled(writer *w, aotc_shape shape)
{
    int a = below(w, shape.rank), b = below(w, shape.rank);
    aotc_extent moved = aotc_axis(&shape, a);
    aotc_set_axis(&shape, a, aotc_axis(&shape, b));
    aotc_set_axis(&shape, b, moved);
    return shape;
}

static void add_compute(writer *w, aotc_tensor tensor)
{
    w->reduction_count = 0;
    w->var_count = tensor.shape.rank;
    for (int i = 0; i < w->var_count; i++)
        w->vars[i] = (struct variable){'i', i, aotc_axis(&tensor.shape, i)};
    FILE *whole = w->out;
    char *body;
    size_t size;
    w->out = open_memstream(&body, &size);
    aotc_type type = aotc_type_of(tensor.dtype);
    if (below(w, 4) == 0)
        put_load(w, type, 1);
    else
        put_clamped(w, type, 1 + below(w, 3), 200);
    fclose(w->out);
    w->out = whole;
    declare(w, tensor);
    put(w, "compute {");
    for (int i = 0; i < w->reduction_count; i++) {
        fprintf(w->out, "%s r%d", i ? "," : " over", i);
        put_extent(w, " < ", w->reduction_extents[i], "");
    }
    fprintf(w->out, "%s %s }\n", w->reduction_count ? ";" : "", body);
    free(body);
}

static void add_reshape(writer *w, int value)
{
    aotc_tensor from = w->values[value], to = {from.dtype, shuffled(w, from.shape)};
    if (to.shape.rank > 1 && below(w, 2)) {
        to.shape.rank--;
        aotc_set_axis(
            &to.shape, 0,
            aotc_extent_mul(aotc_axis(&to.shape, 0), aotc_axis(&to.shape, to.shape.rank)));
    }
    declare(w, to);
    put(w, "compute { t = 0");
    for (int i = 0; i < to.shape.rank; i++) {
        fprintf(w->out, " + i%d", i);
        put_extent_term(w, " * ", aotc_span_of(&to.shape, i + 1, to.shape.rank), "");
    }
    fprintf(w->out, "; %%v%d[", value);
    for (int i = 0; i < from.shape.rank; i++) {
        put(w, i ? ", " : "");
        put_extent_term(w, "mod(t / ", aotc_span_of(&from.shape, i + 1, from.shape.rank), ", ");
        put_extent_term(w, "", aotc_axis(&from.shape, i), ")");
    }
    put(w, "] }\n");
}

static void add_concat(writer *w, int value)
{
    aotc_tensor tensor = w->values[value];
    int axis = below(w, tensor.shape.rank);
    aotc_extent own = aotc_axis(&tensor.shape, axis);
    aotc_extent other =
        w->symbol_count && below(w, 2) ? own : aotc_fixed(1 + below(w, own.example));
    aotc_set_axis(&tensor.shape, axis, other);
    add_compute(w, tensor);
    aotc_set_axis(&tensor.shape, axis, aotc_extent_add(own, other));
    declare(w, tensor);
    fprintf(w->out, "concat(%%v%d, %%v%d) axis=%d\n", w->value_count - 2, value, axis);
}

static void add_node(writer *w)
{
    int value = some_value(w), form = below(w, 10);
    aotc_shape shape = w->values[value].shape;
    if (form == 0) {
        add_reshape(w, value);
    } else if (form == 1) {
        add_concat(w, value);
    } else {
        if (form == 2) {
            shape = some_shape(w);
        } else if (form < 5) {
            shape = shuffled(w, shape);
        } else if (form < 7) {
            int axis = below(w, shape.rank), is_single = below(w, 2);
            aotc_set_axis(&shape, axis, is_single ? 1 : 1 + below(w, 9));
        }
        add_compute(w, (aotc_tensor){some_dtype(w), shape});
    }
}

/* A plan is made for an example that may be far from the sizes that it meets. An input with an axis
 * of each symbol gives them their values. */
static void add_symbols(writer *w, aotc_arena *arena, plan_size out_sizes[SIZES])
{
    static const char *const names[SYMBOLS] = {"A", "B", "C"};
    aotc_extents *table = aotc_extents_create(arena);
    for (; w->symbol_count < SYMBOLS; w->symbol_count++) {
        int i = w->symbol_count;
        int64_t low = below(w, 2), largest = 1 + some_length(w);
        int64_t example = below(w, 2) ? largest : 1 + below(w, largest);
        w->symbols[i] = aotc_extents_symbol(
            table, &(aotc_extent_symbol){names[i], low, AOTC_MAX_SYMBOL, largest});
        fprintf(w->out, "extent %s = %" PRId64 " in %" PRId64 "..%" PRId64 "\n", names[i], example,
                low, AOTC_MAX_SYMBOL);
        out_sizes[0].symbols[i] = largest;
        out_sizes[1].symbols[i] = 1 + below(w, largest);
        out_sizes[2].symbols[i] = below(w, 2) ? largest - 1 : low;
        out_sizes[3].symbols[i] = low + below(w, 2);
    }
    for (int i = 0; i < SYMBOLS; i++)
        fprintf(w->out, "%%%s: int8[%s] = input %s\n", names[i], names[i], names[i]);
}

/* With `out_sizes`, its extents are open. */
static char *random_computes(uint64_t seed, plan_size *out_sizes)
{
    char *text;
    size_t size;
    aotc_arena arena = {0};
    writer w = {open_memstream(&text, &size), seed * 0x9E3779B97F4A7C15U};
    if (out_sizes)
        add_symbols(&w, &arena, out_sizes);
    aotc_shape shape = some_shape(&w);
    for (int i = 0; i < 3; i++) {
        declare(&w, (aotc_tensor){some_dtype(&w), i == 1 ? shuffled(&w, shape) : shape});
        fprintf(w.out, "input %c%d\n",
                i == 0 && below(&w, 2) && !aotc_shape_is_open(&shape) ? 'w' : 'x', i);
    }
    for (int nodes = 1 + below(&w, 6); nodes > 0; nodes--)
        add_node(&w);
    for (int i = 3; i < w.value_count; i++) {
        if (i == w.value_count - 1 || below(&w, 3) == 0)
            fprintf(w.out, "output y%d = %%v%d\n", i, i);
    }
    fclose(w.out);
    aotc_arena_release(&arena);
    return text;
}

static void plans_equal_the_interpreter(void **state)
{
    (void)state;
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(140); seed++) {
        char *text = random_computes(seed, NULL);
        plan_check check = {text, seed, seed % 3 == 0, some_target(seed)};
        check.options.unoptimised = seed % 10 == 0;
        check.options.streams = seed % 4;
        failures += !plan_agrees(&check);
        free(text);
    }
    assert_int_equal(failures, 0);
}

static void aarch64_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(10); seed++) {
        char *text = random_computes(seed, NULL);
        failures += !plan_agrees(&(plan_check){text, seed, seed % 3 == 0, options});
        free(text);
    }
    assert_int_equal(failures, 0);
}

static bool open_plan_agrees(uint64_t seed, aotc_compile_options options, size_t size_count)
{
    plan_size sizes[SIZES];
    char *text = random_computes(seed, sizes);
    bool agrees = plan_agrees(&(plan_check){text, seed, seed % 3 == 0, options, .sizes = sizes,
                                            .size_count = size_count});
    free(text);
    return agrees;
}

static void open_plans_equal_the_interpreter(void **state)
{
    (void)state;
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(30); seed++) {
        aotc_compile_options options = some_target(seed);
        options.unoptimised = seed % 10 == 0;
        options.streams = seed % 4;
        failures += !open_plan_agrees(seed, options, SIZES);
    }
    assert_int_equal(failures, 0);
}

static void open_aarch64_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(3); seed++)
        failures += !open_plan_agrees(seed, options, SIZES - 1);
    assert_int_equal(failures, 0);
}

/* LLVM 19 loses the middle one of three bytes that it narrows and stores for AArch64. */
static void aarch64_stores_vectors_of_any_width(void **state)
{
    (void)state;
    aotc_compile_options options = emulated_aarch64_options();
    for (int width = 3; width <= 7; width += 2) {
        char text[256];
        snprintf(text, sizeof text,
                 "%%x: int8[%d] = input x  %%y: int8[%d] = compute { %%x[i0] * %%x[i0] + 1 }\n"
                 "output y = %%y",
                 width, width);
        assert_true(plan_agrees(&(plan_check){text, .options = options}));
    }
}

static void cuda_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = simulated_gpu_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(16); seed++) {
        char *text = random_computes(seed, NULL);
        plan_check check = {text, seed, seed % 3 == 0, options};
        failures += !plan_agrees(&check);
        free(text);
    }
    assert_int_equal(failures, 0);
}

static void open_cuda_plans_equal_the_interpreter(void **state)
{
    (void)state;
    aotc_compile_options options = simulated_gpu_options();
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(5); seed++)
        failures += !open_plan_agrees(seed, options, SIZES);
    assert_int_equal(failures, 0);
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_equal_the_interpreter),
        cmocka_unit_test(aarch64_plans_equal_the_interpreter),
        cmocka_unit_test(open_plans_equal_the_interpreter),
        cmocka_unit_test(open_aarch64_plans_equal_the_interpreter),
        cmocka_unit_test(aarch64_stores_vectors_of_any_width),
        cmocka_unit_test(cuda_plans_equal_the_interpreter),
        cmocka_unit_test(open_cuda_plans_equal_the_interpreter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

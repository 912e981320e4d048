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
        int64_t extent;
    } vars[MOST_VARS];
    int64_t reduction_extents[MOST_VARS];
} writer;

static const char *const cast_names[] = {"flag", "int", "f32", "f64"};

static int below(writer *w, int64_t limit)
{
    return (int)random_below(&w->state, (size_t)limit);
}

static int64_t some_extent(writer *w)
{
    static const int64_t extents[] = {1, 2,  2,  3,  3,  4,  5,  7,   8,
                                      9, 15, 16, 17, 33, 64, 70, 130, 600};
    return extents[below(w, AOTC_COUNT(extents))];
}

static aotc_shape some_shape(writer *w)
{
    aotc_shape shape = {1 + below(w, 4)};
    do {
        for (int i = 0; i < shape.rank; i++)
            shape.dims[i] = some_extent(w);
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

static void put_number(writer *w, aotc_type type, int number)
{
    fprintf(w->out, "%s(%d)", cast_names[type], number);
}

/* Mostly one of that extent, and of those mostly the one at `place`. */
static void put_var(writer *w, int64_t extent, int place)
{
    int chosen = place >= 0 && below(w, 4) ? place : below(w, w->var_count);
    for (int i = 0; i < w->var_count && w->vars[chosen].extent != extent; i++)
        chosen = (chosen + 1) % w->var_count;
    if (w->vars[w->var_count - 1].letter == 'r' && w->vars[w->var_count - 1].extent == extent)
        chosen = below(w, 4) ? w->var_count - 1 : chosen;
    fprintf(w->out, "%c%d", w->vars[chosen].letter, w->vars[chosen].number);
}

static void put_term(writer *w, aotc_type type, int depth);

static void put_index(writer *w, int64_t extent, int place, int depth)
{
    int form = below(w, 24);
    if (form == 0 && depth > 0) {
        put_term(w, AOTC_TYPE_INT, depth - 1);
        return;
    }
    put(w, form == 1 ? "mod(" : "(");
    put_var(w, extent, place);
    switch (form) {
    case 1: fprintf(w->out, ", %d", 1 + below(w, extent)); break;
    case 2: fprintf(w->out, " / %d", 2 + below(w, 3)); break;
    case 3: fprintf(w->out, " * -1 + %" PRId64, extent - 1); break;
    case 4: fprintf(w->out, " + %d", below(w, 7) - 3); break;
    case 5: fprintf(w->out, " * %d", below(w, 4)); break;
    case 6:
        fprintf(w->out, " * %d - 1 + ", 1 + below(w, 2));
        put_var(w, 0, w->var_count - 1);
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
        put_index(w, tensor->shape.dims[i], i < w->var_count ? i : -1, depth);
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
    put_var(w, 0, w->var_count - 1);
    put(w, ", ");
    put_var(w, 0, -1);
    fprintf(w->out, " < %d), ", 2 + below(w, 14));
    put_term(w, type, depth);
    put(w, ", ");
    put_number(w, type, 0);
    put(w, ")");
}

static void put_reduction(writer *w, aotc_type type, int depth)
{
    static const char *const names[] = {"sum", "sum", "sum", "least", "greatest", "prod"};
    const aotc_shape *model = &w->values[some_value(w)].shape;
    int64_t extent = below(w, 4) ? model->dims[below(w, model->rank)] : some_extent(w);
    int64_t rounds = extent;
    for (int i = 0; i < w->var_count; i++)
        rounds *= w->vars[i].extent;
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
        put_var(w, 0, -1);
        put(w, ")");
    } else {
        put_load(w, type, depth);
    }
}

static void declare(writer *w, aotc_tensor tensor)
{
    fprintf(w->out, "%%v%d: %s[", w->value_count, aotc_dtype_name(tensor.dtype));
    for (int i = 0; i < tensor.shape.rank; i++)
        fprintf(w->out, "%s%" PRId64, i ? ", " : "", tensor.shape.dims[i]);
    put(w, "] = ");
    w->values[w->value_count++] = tensor;
}

static aotc_shape shuffled(writer *w, aotc_shape shape)
{
    int a = below(w, shape.rank), b = below(w, shape.rank);
    int64_t moved = shape.dims[a];
    shape.dims[a] = shape.dims[b];
    shape.dims[b] = moved;
    return shape;
}

static void add_compute(writer *w, aotc_tensor tensor)
{
    w->reduction_count = 0;
    w->var_count = tensor.shape.rank;
    for (int i = 0; i < w->var_count; i++)
        w->vars[i] = (struct variable){'i', i, tensor.shape.dims[i]};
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
    for (int i = 0; i < w->reduction_count; i++)
        fprintf(w->out, "%s r%d < %" PRId64, i ? "," : " over", i, w->reduction_extents[i]);
    fprintf(w->out, "%s %s }\n", w->reduction_count ? ";" : "", body);
    free(body);
}

static void add_reshape(writer *w, int value)
{
    aotc_tensor from = w->values[value], to = {from.dtype, shuffled(w, from.shape)};
    if (to.shape.rank > 1 && below(w, 2)) {
        to.shape.rank--;
        to.shape.dims[0] *= to.shape.dims[to.shape.rank];
    }
    declare(w, to);
    put(w, "compute { t = 0");
    for (int i = 0; i < to.shape.rank; i++)
        fprintf(w->out, " + i%d * %" PRId64, i, aotc_shape_span(&to.shape, i + 1, to.shape.rank));
    fprintf(w->out, "; %%v%d[", value);
    for (int i = 0; i < from.shape.rank; i++) {
        fprintf(w->out, "%smod(t / %" PRId64 ", %" PRId64 ")", i ? ", " : "",
                aotc_shape_span(&from.shape, i + 1, from.shape.rank), from.shape.dims[i]);
    }
    put(w, "] }\n");
}

static void add_concat(writer *w, int value)
{
    aotc_tensor tensor = w->values[value];
    int axis = below(w, tensor.shape.rank);
    tensor.shape.dims[axis] = 1 + below(w, tensor.shape.dims[axis]);
    add_compute(w, tensor);
    tensor.shape.dims[axis] += w->values[value].shape.dims[axis];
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
        if (form == 2)
            shape = some_shape(w);
        else if (form < 5)
            shape = shuffled(w, shape);
        else if (form < 7)
            shape.dims[below(w, shape.rank)] = 1 + below(w, 2) * below(w, 9);
        add_compute(w, (aotc_tensor){some_dtype(w), shape});
    }
}

static char *random_computes(uint64_t seed)
{
    char *text;
    size_t size;
    writer w = {open_memstream(&text, &size), seed * 0x9E3779B97F4A7C15U};
    aotc_shape shape = some_shape(&w);
    for (int i = 0; i < 3; i++) {
        declare(&w, (aotc_tensor){some_dtype(&w), i == 1 ? shuffled(&w, shape) : shape});
        fprintf(w.out, "input %c%d\n", i == 0 && below(&w, 2) ? 'w' : 'x', i);
    }
    for (int nodes = 1 + below(&w, 6); nodes > 0; nodes--)
        add_node(&w);
    for (int i = 3; i < w.value_count; i++) {
        if (i == w.value_count - 1 || below(&w, 3) == 0)
            fprintf(w.out, "output y%d = %%v%d\n", i, i);
    }
    fclose(w.out);
    return text;
}

static void plans_equal_the_interpreter(void **state)
{
    (void)state;
    int failures = 0;
    for (uint64_t seed = first_seed(); seed < end_seed(140); seed++) {
        char *text = random_computes(seed);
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
        char *text = random_computes(seed);
        failures += !plan_agrees(&(plan_check){text, seed, seed % 3 == 0, options});
        free(text);
    }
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
        char *text = random_computes(seed);
        plan_check check = {text, seed, seed % 3 == 0, options};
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
        cmocka_unit_test(aarch64_plans_equal_the_interpreter),
        cmocka_unit_test(aarch64_stores_vectors_of_any_width),
        cmocka_unit_test(cuda_plans_equal_the_interpreter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

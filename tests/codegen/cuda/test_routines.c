/* Routines on the simulated GPU, which must give the interpreter's very bytes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/interpret/interpret.h"
#include "ir/specialize.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/codegen/plan_check.h"
#include "tests/passes/random_graph.h"

/* Each row of keys is of the next kind. */
typedef enum key_kind {
    ANY_BITS,
    FEW_VALUES,
    MOSTLY_NAN,
    FALLING,
    KEY_KINDS
} key_kind;

static double special(uint64_t *seed)
{
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 1e-42, -3e38};
    return specials[random_below(seed, AOTC_COUNT(specials))];
}

static void draw_keys(const aotc_tensor *keys, unsigned char *data, uint64_t *seed)
{
    size_t bytes = aotc_dtype_size(keys->dtype);
    for (int64_t i = 0; i < aotc_shape_size(&keys->shape); i++) {
        key_kind kind = i / keys->shape.dims[1] % KEY_KINDS;
        double key = kind == FALLING ? floor((double)i / -3) : special(seed);
        if (kind == MOSTLY_NAN && random_below(seed, 300))
            key = NAN;
        aotc_element_set_double(keys->dtype, data, i, key);
        for (size_t byte = 0; kind == ANY_BITS && byte < bytes; byte++)
            data[(i * bytes) + byte] = (unsigned char)random_below(seed, 256);
        if (kind == FEW_VALUES && keys->dtype == AOTC_INT64 && key > 0)
            ((int64_t *)data)[i] = INT64_MAX;
    }
}

/* Thirds round, and a small grid puts many overlaps on the threshold. Boxes further on lie further
 * out, so that each strip keeps some. In the second problem a long stretch has no class. */
static void draw_boxes(const aotc_tensor *areas, void *const *data, uint64_t *seed)
{
    aotc_dtype dtype = areas->dtype;
    int64_t boxes = areas->shape.dims[1];
    for (int64_t i = 0; i < aotc_shape_size(&areas->shape); i++) {
        double area = 1;
        for (int axis = 0; axis < 2; axis++) {
            double low = random_below(seed, 4 + (i % boxes / 60)) / 3.0;
            double side = random_below(seed, 8) / 3.0;
            aotc_element_set_double(dtype, data[0], (4 * i) + axis, low);
            aotc_element_set_double(dtype, data[0], (4 * i) + axis + 2, low + side);
            area *= side;
        }
        bool is_blank = i / boxes == 1 && i % boxes > boxes / 4 && i % boxes < boxes * 3 / 4;
        aotc_element_set_double(dtype, data[1], i, area);
        aotc_element_set_double(dtype, data[2], i, is_blank ? NAN : random_below(seed, 3) - 1.0);
        uint32_t spoilt = random_below(seed, 60);
        if (spoilt < 3 && !is_blank)
            aotc_element_set_double(dtype, data[spoilt], spoilt ? i : (4 * i) + (i % 4),
                                    special(seed));
    }
}

static void *blank(aotc_arena *arena, const aotc_graph *graph, aotc_port port)
{
    aotc_tensor tensor = aotc_tensor_of(graph, port.value);
    return aotc_arena_zeroed(arena, aotc_tensor_bytes(&tensor) + 1, 1);
}

/* Inputs are drawn by their names. Classes follow their corners and areas. */
static void expect_the_interpreters_bytes(cuda_plan *p, const aotc_graph *graph, bool is_open)
{
    void *inputs[MOST_PORTS] = {0}, *wanted[MOST_PORTS] = {0}, *got[MOST_PORTS] = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        aotc_port port = graph->inputs.items[i];
        aotc_tensor tensor = aotc_tensor_of(graph, port.value);
        inputs[i] = blank(&p->arena, graph, port);
        if (strncmp(port.name, "keys", strlen("keys")) == 0)
            draw_keys(&tensor, inputs[i], &seed);
        else if (strncmp(port.name, "classes", strlen("classes")) == 0)
            draw_boxes(&tensor, inputs + i - 2, &seed);
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        wanted[i] = blank(&p->arena, graph, graph->outputs.items[i]);
        got[i] = blank(&p->arena, graph, graph->outputs.items[i]);
    }
    aotc_diag diag;
    const void *const *given = (const void *const *)inputs;
    assert_succeeds(aotc_interpret(graph, given, wanted, NULL, &diag), &diag);
    assert_succeeds(run_fenced_at(p->plan, is_open ? graph : NULL, 1, given, got, &diag), &diag);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        aotc_tensor tensor = aotc_tensor_of(graph, graph->outputs.items[i].value);
        if (memcmp(got[i], wanted[i], aotc_tensor_bytes(&tensor)) != 0)
            fail_msg("output %s is wrong", graph->outputs.items[i].name);
    }
}

static void compile_for_the_device_alone(cuda_plan *p, const char *text)
{
    cuda_plan_compile(p, graph_from_text(&p->arena, text), simulated_gpu_options());
    assert_int_equal(p->plan->programs->record->host_bytes, 0);
}

static void check(cuda_plan *p, const char *text)
{
    compile_for_the_device_alone(p, text);
    expect_the_interpreters_bytes(p, graph_from_text(&p->arena, text), false);
}

#define ARGSORT(id, type, rows, length, wanted, flags)                                             \
    "%k" #id ": " #type "[" #rows ", " #length "] = input keys" #id "\n"                           \
    "%o" #id ": int64[" #rows ", " #wanted "] = routine argsort(%k" #id ") flags=" #flags "\n"     \
    "output order" #id " = %o" #id "\n"

#define SUPPRESS(id, type, problems, boxes, kept, threshold, margin)                               \
    "%b" #id ": " #type "[" #problems ", " #boxes ", 4] = input corners" #id "\n"                  \
    "%a" #id ": " #type "[" #problems ", " #boxes "] = input areas" #id "\n"                       \
    "%c" #id ": " #type "[" #problems ", " #boxes "] = input classes" #id "\n"                     \
    "%k" #id ": int64[" #problems ", " #kept "], %i" #id ": bool[" #problems ", " #boxes "] = "    \
    "routine suppress(%b" #id ", %a" #id ", %c" #id ") reals=[" #threshold ", " #margin "]\n"      \
    "output kept" #id " = %k" #id "\noutput is_kept" #id " = %i" #id "\n"

/* clang-format off */
static void short_rows_are_sorted_in_one_launch(void **state)
{
    (void)state;
    cuda_plan p = {0};
    check(&p, ARGSORT(0, float32, 131, 3, 3, 0)
              ARGSORT(1, float64, 9, 50, 7, 3)
              ARGSORT(2, int64, 5, 300, 300, 1));
    assert_int_equal(p.plan->programs->counts[AOTC_SECTION_LAUNCHES], 3);
    cuda_plan_release(&p);
}

static void long_rows_are_merged(void **state)
{
    (void)state;
    cuda_plan p = {0};
    check(&p, ARGSORT(0, float32, 4, 2049, 700, 3)
              ARGSORT(1, int64, 2, 1030, 1030, 0));
    assert_int_equal(count_occurrences(p.source, "merge_runs"), 2);
    cuda_plan_release(&p);
}

static void the_first_few_are_selected(void **state)
{
    (void)state;
    cuda_plan p = {0};
    check(&p, ARGSORT(0, float32, 4, 17011, 400, 3)
              ARGSORT(1, float64, 4, 8197, 128, 0)
              ARGSORT(2, int64, 4, 1024, 1, 1));
    assert_int_equal(count_occurrences(p.source, "sorting::select"), 3);
    assert_int_equal(count_occurrences(p.source, "find_leaders"), 2);
    cuda_plan_release(&p);
}

static void boxes_are_suppressed_strip_by_strip(void **state)
{
    (void)state;
    cuda_plan p = {0};
    check(&p, SUPPRESS(0, float32, 2, 2100, 2100, 0.5, 0)
              SUPPRESS(1, float64, 1, 1100, 90, 0.25, 1)
              SUPPRESS(2, float32, 5, 45, 45, -0.1, 0)
              SUPPRESS(3, float32, 2, 7, 0, 0.5, 0));
    cuda_plan_release(&p);
}

static void one_plan_takes_every_size(void **state)
{
    (void)state;
    static const char text[] = "extent B = 2 in 0..9\n"
                               "extent N = 9000 in 0..9000\n"
                               "extent M = 100 in 0..1500\n"
                               ARGSORT(0, float32, B, N, min(N,10), 1)
                               ARGSORT(1, float32, B, M, M, 2)
                               SUPPRESS(2, float32, B, M, min(M,N), 0.5, 0);
    static const plan_size sizes[] = {
        {{4, 700, 1300}}, {{3, 7, 129}}, {{1, 0, 1}}, {{0, 5, 5}}};
    cuda_plan p = {0};
    compile_for_the_device_alone(&p, text);
    for (size_t i = 0; i < AOTC_COUNT(sizes); i++) {
        aotc_graph *open = graph_from_text(&p.arena, text), *sized;
        aotc_diag diag;
        assert_succeeds(aotc_specialize(open, sizes[i].symbols, &p.arena, &sized, &diag), &diag);
        expect_the_interpreters_bytes(&p, sized, true);
    }
    cuda_plan_release(&p);
}
/* clang-format on */

enum {
    ROUNDS = 3,
    FAULTS = 300,
    MANY_FAULTS = 70000
};

/* A guard without data, and then one that checks a row in each round. */
static const char guarded[] = "%none: float32[0] = input none\n"
                              "%early: bool[70000] = input early\n"
                              "%x: int64[1] = input x\n"
                              "%late: bool[3, 300] = input late\n"
                              "%first: uint8[2] = constant [37, 115]\n"
                              "%still: float32[0] = routine guard(%none, %early, %first)\n"
                              "%y: int64[1] = loop(%x, %late) rounds=3 carried=1 {\n"
                              "    %round: int64[] = input round\n"
                              "    %x: int64[1] = input x\n"
                              "    %late: bool[3, 300] = input late\n"
                              "    %row: bool[300] = compute { %late[%round[], i0] }\n"
                              "    %second: uint8[2] = constant [110, 111]\n"
                              "    %next: int64[1] = routine guard(%x, %row, %second)\n"
                              "    output next = %next\n"
                              "}\n"
                              "output still = %still\n"
                              "output y = %y";

static void bind_input(aotc_instance *instance, size_t number, aotc_dtype dtype, aotc_shape shape,
                       const void *data)
{
    assert_int_equal(aotc_instance_set_input(instance, number, dtype, (size_t)shape.rank,
                                             shape.dims, data, NULL),
                     AOTC_OK);
}

static void a_guard_fails_the_run_after_its_one_graph(void **state)
{
    (void)state;
    cuda_plan p = {0};
    aotc_compile_options options = simulated_gpu_options();
    options.streams = 1;
    cuda_plan_compile(&p, graph_from_text(&p.arena, guarded), options);
    aotc_instance *instance;
    aotc_diag diag;
    assert_succeeds(aotc_instance_create(p.plan, NULL, &instance, &diag), &diag);
    bool early[MANY_FAULTS] = {0}, late[ROUNDS][FAULTS] = {0};
    int64_t x = 7, y = 0;
    bind_input(instance, 0, AOTC_FLOAT32, AOTC_SHAPE(0), &x);
    bind_input(instance, 1, AOTC_BOOL, AOTC_SHAPE(MANY_FAULTS), early);
    bind_input(instance, 2, AOTC_INT64, AOTC_SHAPE(1), &x);
    bind_input(instance, 3, AOTC_BOOL, AOTC_SHAPE(ROUNDS, FAULTS), late);
    assert_succeeds(aotc_instance_set_output(instance, 0, &y, 0, &diag), &diag);
    assert_succeeds(aotc_instance_set_output(instance, 1, &y, sizeof y, &diag), &diag);
    static const struct {
        bool early, late;
        const char *message;
    } runs[] = {{false, true, ": no"}, {false, false}, {true, true, ": %s"}, {false, false}};
    for (size_t i = 0; i < AOTC_COUNT(runs); i++, x++) {
        early[MANY_FAULTS - 1] = runs[i].early;
        late[0][FAULTS / 2] = runs[i].late;
        aotc_status status = aotc_instance_run(instance, &diag);
        assert_int_equal(status, runs[i].message ? AOTC_ERR_MODEL : AOTC_OK);
        assert_true(runs[i].message ? strstr(diag.message, runs[i].message) != NULL : y == x);
        size_t graphs = 0;
        assert_succeeds(aotc_instance_graph_count(instance, &graphs, &diag), &diag);
        assert_int_equal(graphs, 1);
    }
    aotc_instance_destroy(instance);
    cuda_plan_release(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_rows_are_sorted_in_one_launch),
        cmocka_unit_test(long_rows_are_merged),
        cmocka_unit_test(the_first_few_are_selected),
        cmocka_unit_test(boxes_are_suppressed_strip_by_strip),
        cmocka_unit_test(one_plan_takes_every_size),
        cmocka_unit_test(a_guard_fails_the_run_after_its_one_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Long graphs on a small stack, and positions beyond 2^32, through libaotc and the runtime. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "aotc/compiler.h"
#include "aotc/runtime.h"
#include "tests/ir/graph_text.h"

enum {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    STACK_BYTES = 2 << 20,
#else
    STACK_BYTES = 256 << 10,
#endif
    OUTPUT_BYTES = 16
};

typedef struct job {
    char *graph;
    size_t graph_bytes;
    FILE *text;
    int last_node;
    const char *flags[4];
    aotc_dtype dtype;
    size_t rank;
    const int64_t *shape;
    const void *input;
    union {
        float floats[OUTPUT_BYTES / sizeof(float)];
        uint8_t bytes[OUTPUT_BYTES];
    } output;
    aotc_status status;
    aotc_diag diag;
} job;

static void begin_graph(job *j)
{
    j->text = open_memstream(&j->graph, &j->graph_bytes);
    assert_non_null(j->text);
    fputs("{\"nodes\": [{\"op\": \"null\", \"name\": \"data\", \"inputs\": []}", j->text);
}

/* Each of its inputs is the node before it. */
static void add_node(job *j, const char *op, const char *attrs, int input_count)
{
    fprintf(j->text, ",\n{\"op\": \"%s\", \"name\": \"n%d\", \"attrs\": {%s}, \"inputs\": [", op,
            j->last_node, attrs);
    for (int i = 0; i < input_count; i++)
        fprintf(j->text, "%s[%d, 0]", i > 0 ? ", " : "", j->last_node);
    fputs("]}", j->text);
    j->last_node++;
}

static aotc_status run_plan(job *j, const aotc_plan *plan, aotc_instance **instance)
{
    aotc_diag *diag = &j->diag;
    AOTC_TRY(aotc_instance_create(plan, NULL, instance, diag));
    AOTC_TRY(aotc_instance_set_input(*instance, 0, j->dtype, j->rank, j->shape, j->input, diag));
    AOTC_TRY(aotc_instance_set_output(*instance, 0, &j->output, sizeof j->output, diag));
    return aotc_instance_run(*instance, diag);
}

static void *compile_and_run(void *context)
{
    job *j = context;
    aotc_compile_request request = {sizeof request, j->flags, NULL, j->graph, j->graph_bytes};
    void *bytes;
    size_t size;
    aotc_plan *plan = NULL;
    aotc_instance *instance = NULL;
    j->status = aotc_compile_to_memory(&request, &bytes, &size, &j->diag);
    if (j->status == AOTC_OK)
        j->status = aotc_plan_load_memory(bytes, size, &plan, &j->diag);
    if (j->status == AOTC_OK)
        j->status = run_plan(j, plan, &instance);
    aotc_instance_destroy(instance);
    aotc_plan_release(plan);
    free(bytes);
    return NULL;
}

static void finish_on_small_stack(job *j)
{
    fprintf(j->text, "], \"heads\": [[%d, 0]]}", j->last_node);
    assert_int_equal(fclose(j->text), 0);
    pthread_attr_t small;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&small), 0);
    assert_int_equal(pthread_attr_setstacksize(&small, STACK_BYTES), 0);
    assert_int_equal(pthread_create(&thread, &small, compile_and_run, j), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&small);
    free(j->graph);
    assert_succeeds(j->status, &j->diag);
}

static job job_on_one(const char *flag)
{
    static const int64_t shape[] = {1, 1};
    static const float one = 1;
    return (job){.flags = {"--shape=data=1,1", flag},
                 .dtype = AOTC_FLOAT32,
                 .rank = 2,
                 .shape = shape,
                 .input = &one};
}

/* Every `period`th node does work. The others cost little to compile. */
static void check_chain(const char *op, const char *attrs, int period, const char *flag, float want)
{
    job j = job_on_one(flag);
    begin_graph(&j);
    for (int i = 0; i < 100000; i++)
        add_node(&j, i % period ? "_copy" : op, i % period ? "" : attrs, 1);
    finish_on_small_stack(&j);
    assert_true(j.output.floats[0] == want);
}

static void test_a_long_chain(void **state)
{
    (void)state;
    check_chain("_plus_scalar", "\"scalar\": \"1\"", 10, NULL, 10001);
}

static void test_long_chains_in_which_every_node_works(void **state)
{
    (void)state;
    check_chain("_plus_scalar", "\"scalar\": \"1\"", 1, NULL, 100001);
    check_chain("_plus_scalar", "\"scalar\": \"1\"", 1, "-O0", 100001);
}

static void test_a_long_sum(void **state)
{
    (void)state;
    job j = job_on_one(NULL);
    begin_graph(&j);
    add_node(&j, "negative", "", 1);
    add_node(&j, "add_n", "\"num_args\": \"4000\"", 4000);
    finish_on_small_stack(&j);
    assert_true(j.output.floats[0] == -4000);
}

/* Only the pages that are touched exist. */
static void test_positions_beyond_32_bits(void **state)
{
    (void)state;
    static const int64_t shape[] = {4, 1500000001};
    size_t row = (size_t)shape[1];
    uint8_t *input = mmap(NULL, 4 * row, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(input, MAP_FAILED);
    for (size_t i = 1; i <= 4; i++)
        input[i * row - 1] = (uint8_t)i;
    job j = {.flags = {"--shape=data=4,1500000001:uint8"},
             .dtype = AOTC_UINT8,
             .rank = 2,
             .shape = shape,
             .input = input};
    begin_graph(&j);
    add_node(&j, "transpose", "", 1);
    add_node(&j, "slice_axis", "\"axis\": \"0\", \"begin\": \"-1\", \"end\": \"None\"", 1);
    finish_on_small_stack(&j);
    assert_memory_equal(j.output.bytes, "\1\2\3\4", 4);
    munmap(input, 4 * row);
}

/* With any argument, runs the slow test instead. */
int main(int argc, char **argv)
{
    (void)argv;
    const struct CMUnitTest slow[] = {cmocka_unit_test(test_long_chains_in_which_every_node_works)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_long_chain),
        cmocka_unit_test(test_a_long_sum),
        cmocka_unit_test(test_positions_beyond_32_bits),
    };
    return argc > 1 ? cmocka_run_group_tests(slow, NULL, NULL)
                    : cmocka_run_group_tests(tests, NULL, NULL);
}

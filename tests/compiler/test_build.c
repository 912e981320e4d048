/* Plans of several programs, through the runtime's interface. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/plan/file.h"
#include "compiler/build.h"
#include "runtime/plan/plan.h"
#include "tests/runtime/draft.h"

enum {
    PIXELS = 64,
    CLASSES = 10,
    MOST_ROWS = 23
};

typedef struct built {
    aotc_compiled file;
    aotc_plan *plan;
    float images[MOST_ROWS][PIXELS];
    float expected[MOST_ROWS][CLASSES]; /* each from a run of its own */
} built;

static aotc_status set_rows(aotc_instance *instance, const float *images, int64_t rows)
{
    return aotc_instance_set_input(instance, 0, AOTC_FLOAT32, 4, (int64_t[]){rows, 1, 8, 8}, images,
                                   NULL);
}

static bool classify(aotc_instance *instance, const float *images, int64_t rows, float *scores)
{
    const aotc_signature *output = NULL;
    return set_rows(instance, images, rows) == AOTC_OK &&
           aotc_instance_output(instance, 0, &output, NULL) == AOTC_OK &&
           aotc_signature_shape(output)[0] == rows &&
           aotc_instance_set_output(instance, 0, scores, aotc_signature_bytes(output), NULL) ==
               AOTC_OK &&
           aotc_instance_run(instance, NULL) == AOTC_OK;
}

static int build_digits(void **state)
{
    built *b = *state = calloc(1, sizeof *b);
    assert_non_null(b);
    aotc_model *model = NULL;
    assert_int_equal(aotc_model_open(AOTC_SOURCE_DIR "/models/digits", NULL, &model, NULL),
                     AOTC_OK);
    aotc_build_request request = {model, .batches = (int64_t[]){8, 3}, .batch_count = 2,
                                  .compile = {"x86-64-v2,x86-64-v4"}};
    assert_int_equal(aotc_build_plan(&request, &b->file, NULL), AOTC_OK);
    aotc_model_close(model);
    assert_int_equal(aotc_plan_load_memory(b->file.bytes, b->file.size, &b->plan, NULL), AOTC_OK);
    aotc_instance *instance = NULL;
    assert_int_equal(aotc_instance_create(b->plan, NULL, &instance, NULL), AOTC_OK);
    for (int row = 0; row < MOST_ROWS; row++) {
        for (int i = 0; i < PIXELS; i++)
            b->images[row][i] = (float)((i * (row + 3) + row) % 17);
        assert_true(classify(instance, b->images[row], 1, b->expected[row]));
    }
    aotc_instance_destroy(instance);
    return 0;
}

static int release_digits(void **state)
{
    built *b = *state;
    aotc_plan_release(b->plan);
    free(b->file.bytes);
    free(b);
    return 0;
}

static void the_sets_are_listed(void **state)
{
    const aotc_plan *plan = ((built *)*state)->plan;
    assert_int_equal(aotc_plan_shape_set_count(plan), 2);
    assert_true(aotc_plan_takes_any_batch(plan));
    assert_ptr_equal(aotc_plan_shape_set_input(plan, 0, 0), aotc_plan_input(plan, 0));
    assert_int_equal(aotc_signature_shape(aotc_plan_shape_set_input(plan, 1, 0))[0], 3);
    assert_int_equal(aotc_signature_bytes(aotc_plan_shape_set_output(plan, 1, 0)), 3 * 10 * 4);
    assert_null(aotc_plan_shape_set_input(plan, 2, 0));
    assert_null(aotc_plan_shape_set_output(plan, 0, 1));
}

/* Gives the context back if every batch size had the right results, and wrote nothing beyond them.
 */
static void *try_every_size(void *context)
{
    const built *b = context;
    aotc_instance_options options = {sizeof options, .threads = 2};
    aotc_instance *instance = NULL;
    bool holds = aotc_instance_create(b->plan, &options, &instance, NULL) == AOTC_OK;
    for (int64_t turn = 0; holds && turn < MOST_ROWS; turn++) {
        float scores[MOST_ROWS][CLASSES] = {{0}};
        int64_t rows = 1 + turn * 7 % MOST_ROWS;
        holds = classify(instance, b->images[0], rows, scores[0]);
        for (int row = 0; row < MOST_ROWS; row++) {
            for (int i = 0; i < CLASSES; i++) {
                float error = scores[row][i] - (row < rows ? b->expected[row][i] : 0);
                holds &= row < rows ? error * error < 1e-10F : error == 0;
            }
        }
    }
    aotc_instance_destroy(instance);
    return holds ? context : NULL;
}

static void eight_instances_change_sizes_from_run_to_run(void **state)
{
    pthread_t threads[8];
    void *results[8];
    for (size_t i = 0; i < AOTC_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, try_every_size, *state), 0);
    for (size_t i = 0; i < AOTC_COUNT(threads); i++)
        pthread_join(threads[i], &results[i]);
    for (size_t i = 0; i < AOTC_COUNT(threads); i++)
        assert_non_null(results[i]);
}

static void a_batch_that_outgrows_its_output_is_refused(void **state)
{
    const built *b = *state;
    aotc_instance *instance = NULL;
    aotc_diag diag;
    const aotc_signature *output = NULL;
    float scores[2][CLASSES];
    assert_int_equal(aotc_instance_create(b->plan, NULL, &instance, NULL), AOTC_OK);
    assert_int_equal(aotc_instance_output(instance, 0, &output, &diag), AOTC_ERR_ARGUMENT);
    draft_assert_says(&diag, "'data' is not set");
    assert_true(classify(instance, b->images[0], 2, scores[0]));
    assert_int_equal(set_rows(instance, b->images[0], 3), AOTC_OK);
    assert_int_equal(aotc_instance_run(instance, &diag), AOTC_ERR_ARGUMENT);
    draft_assert_says(&diag, "needs 120 bytes, and its buffer has 80");
    assert_int_equal(set_rows(instance, b->images[0], -1), AOTC_ERR_ARGUMENT);
    assert_int_equal(set_rows(instance, b->images[0], INT64_MAX), AOTC_ERR_ARGUMENT);
    aotc_instance_destroy(instance);
}

/* Changes one field of a copy of the plan, and keeps the checksum right. */
static void assert_refused(const built *b, const uint32_t *field, uint32_t value, const char *words)
{
    unsigned char *copy = aligned_alloc(AOTC_PLAN_ALIGNMENT, b->file.size);
    assert_non_null(copy);
    memcpy(copy, b->file.bytes, b->file.size);
    memcpy(copy + ((const char *)field - (const char *)b->file.bytes), &value, sizeof value);
    aotc_plan_header *header = (void *)copy;
    header->checksum = aotc_plan_checksum(header, b->file.size);
    aotc_plan *plan = NULL;
    aotc_diag diag;
    assert_int_equal(aotc_plan_load_memory(copy, b->file.size, &plan, &diag), AOTC_ERR_FORMAT);
    draft_assert_says(&diag, words);
    free(copy);
}

static void programs_that_do_not_go_together_are_refused(void **state)
{
    const built *b = *state;
    const aotc_program *programs = b->plan->programs;
    assert_refused(b, &programs[2].record->shape_set, 2, "lacks a shape set");
    assert_refused(b, &programs[3].record->shape_set, 0, "out of order");
    assert_refused(b, &programs[1].record->features, programs[1].record->cpu, "out of order");
    assert_refused(b, &programs[1].record->flags, UINT32_MAX, "unknown flags");
    assert_refused(b, &programs[3].record->flags, 0, "not of one model");
    assert_refused(b, &programs[1].ports[0].tensor->dtype, AOTC_INT32, "differ in an input");
    assert_refused(b, (const uint32_t *)programs[1].ports[1].tensor->dims, 4, "divide into rows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sets_are_listed),
        cmocka_unit_test(eight_instances_change_sizes_from_run_to_run),
        cmocka_unit_test(a_batch_that_outgrows_its_output_is_refused),
        cmocka_unit_test(programs_that_do_not_go_together_are_refused),
    };
    return cmocka_run_group_tests(tests, build_digits, release_digits);
}

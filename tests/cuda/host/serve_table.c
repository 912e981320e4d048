/* Mutable tables on the simulated GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/api.h"
#include "tests/codegen/cuda/cuda_plan.h"
#include "tests/runtime/table_trial.h"

static void test_pushes_match_mxnet(void **state)
{
    (void)state;
    check_pushes_match_mxnet(simulated_gpu_options());
}

static void test_a_table_can_be_filled(void **state)
{
    (void)state;
    check_a_table_can_be_filled(simulated_gpu_options(), 200);
}

static void test_no_half_push_is_seen(void **state)
{
    (void)state;
    check_no_half_push_is_seen(simulated_gpu_options(), 100);
}

static table_trial open_empty(void)
{
    return table_trial_open_recorded(RECORDED_PUSHES "empty.params", 0, simulated_gpu_options());
}

static void push_row(const table_trial *trial, int64_t id, int salt)
{
    table_row row = row_for(id, salt);
    assert_int_equal(aotc_table_push(trial->table, 1, &id, &row, sizeof row, NULL), AOTC_OK);
}

enum {
    QUEUED_RUNS = 8
};

/* Two instances take turns, each on a stream of the caller's, and nothing waits until the end. */
static void test_an_enqueued_run_does_not_see_a_later_push(void **state)
{
    (void)state;
    table_trial trial = open_empty();
    aotc_instance *instances[] = {table_trial_instance(&trial), table_trial_instance(&trial)};
    aotc_diag diag;
    aotc_cuda_calls calls = {&(aotc_cuda_api){0}, &diag};
    CUcontext context = NULL;
    CUstream streams[2] = {0};
    CUdeviceptr results = 0;
    table_row rows[QUEUED_RUNS];
    aotc_cuda_open(&calls, AOTC_CUDA_DRIVER);
    AOTC_CUDA(&calls, cuDevicePrimaryCtxRetain, &context, 0);
    AOTC_CUDA(&calls, cuCtxPushCurrent, context);
    AOTC_CUDA(&calls, cuMemAlloc, &results, sizeof rows);
    for (int i = 0; i < 2; i++)
        AOTC_CUDA(&calls, cuStreamCreate, &streams[i], CU_STREAM_NON_BLOCKING);
    assert_succeeds(calls.status, &diag);

    const int64_t id = 12345678;
    for (int run = 0; run < QUEUED_RUNS; run++) {
        push_row(&trial, id, run);
        table_row *result = (table_row *)(uintptr_t)results + run;
        assert_int_equal(bind_lookup(instances[run % 2], 1, &id, result), AOTC_OK);
        assert_succeeds(aotc_instance_enqueue(instances[run % 2], streams[run % 2], &diag), &diag);
    }
    AOTC_CUDA(&calls, cuStreamSynchronize, streams[1]);
    AOTC_CUDA(&calls, cuMemcpyAsync, (uintptr_t)rows, results, sizeof rows, streams[0]);
    AOTC_CUDA(&calls, cuStreamSynchronize, streams[0]);
    for (int i = 0; i < 2; i++) {
        AOTC_CUDA(&calls, cuStreamDestroy, streams[i]);
        aotc_instance_destroy(instances[i]);
    }
    AOTC_CUDA(&calls, cuMemFree, results);
    AOTC_CUDA(&calls, cuCtxPopCurrent, &context);
    AOTC_CUDA(&calls, cuDevicePrimaryCtxRelease, 0);
    assert_succeeds(calls.status, &diag);
    for (int run = 0; run < QUEUED_RUNS; run++) {
        table_row expected = row_for(id, run);
        assert_memory_equal(&rows[run], &expected, sizeof expected);
    }
    table_trial_close(&trial);
}

static void fail_call(int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv("AOTC_MOCK_FAIL", text, 1); /* NOLINT(concurrency-mt-unsafe) */
}

static void test_a_failed_copy_is_made_up_for_by_the_next_run(void **state)
{
    (void)state;
    table_trial trial = open_empty();
    aotc_instance *instance = table_trial_instance(&trial);
    int failures = 0;
    for (aotc_status status = AOTC_ERR_LIBRARY; status != AOTC_OK; failures += status != AOTC_OK) {
        int64_t id = 1000 + failures;
        table_row found, expected = row_for(id, 1);
        push_row(&trial, id, 1);
        fail_call(failures + 1);
        status = run_lookup(instance, 1, &id, &found);
        fail_call(0);
        assert_int_equal(run_lookup(instance, 1, &id, &found), AOTC_OK);
        assert_memory_equal(&found, &expected, sizeof found);
    }
    assert_true(failures > 5);
    aotc_instance_destroy(instance);
    table_trial_close(&trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pushes_match_mxnet),
        cmocka_unit_test(test_a_table_can_be_filled),
        cmocka_unit_test(test_no_half_push_is_seen),
        cmocka_unit_test(test_an_enqueued_run_does_not_see_a_later_push),
        cmocka_unit_test(test_a_failed_copy_is_made_up_for_by_the_next_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

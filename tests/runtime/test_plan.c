/* Loading: what is accepted, and that all damage is refused. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/checksum.h"
#include "format/packing.h"
#include "runtime/host/cpu.h"
#include "runtime/plan/plan.h"
#include "tests/runtime/draft.h"

static void do_nothing(void *const *operands, void (*const *math)(void), int64_t first, int64_t end,
                       void *scratch)
{
    (void)operands, (void)math, (void)first, (void)end, (void)scratch;
}

enum {
    KERNEL_STEP,
    LIBRARY_STEP,
    GUARD_STEP,
    BRANCH_STEP,
    LOOP_STEP,
    CLEAR_STEP,
    COPY_STEP
};

static aotc_plan_call two_by_two(void)
{
    return (aotc_plan_call){.kind = AOTC_CALL_MATMUL,
                            .rank = 3,
                            .source_dims = {1, 2, 2},
                            .weight_dims = {1, 2, 2},
                            .result_dims = {1, 2, 2},
                            .source_strides = {4, 2, 1},
                            .packing = aotc_packing_plain(3, (int64_t[]){1, 2, 2})};
}

/* Has every kind of step. */
static draft *draft_everything(void)
{
    draft *d = draft_create();
    aotc_plan_operand x = draft_input(d, "x", AOTC_FLOAT32, 4);
    aotc_plan_operand flag = draft_input(d, "flag", AOTC_BOOL, 1);
    aotc_plan_operand y = draft_output(d, "y", AOTC_FLOAT32, 4), buffer = draft_buffer(d, 16);
    aotc_plan_operand weights = draft_weights(d, (float[4]){1, 2, 3, 4}, 16);
    DRAFT_STEP(d, AOTC_STEP_KERNEL, 1, x, draft_written(buffer))->kernel =
        draft_kernel(d, do_nothing);
    DRAFT_STEP(d, AOTC_STEP_LIBRARY, 1, buffer, weights, y);
    d->calls[d->counts[AOTC_SECTION_CALLS]++] = two_by_two();
    d->counts[AOTC_SECTION_SLICES] = 1;
    draft_wait(d, &d->steps[LIBRARY_STEP], &d->steps[KERNEL_STEP]);
    draft_guard(d, x, flag, buffer);
    DRAFT_STEP(d, AOTC_STEP_BRANCH, 2, flag)->detail = 3;
    DRAFT_STEP(d, AOTC_STEP_LOOP, 5, draft_written(draft_buffer(d, 8)))->detail = 1;
    DRAFT_STEP(d, AOTC_STEP_CLEAR, 1, y);
    DRAFT_STEP(d, AOTC_STEP_COPY, 1, x, y);
    return d;
}

static aotc_status try_loading(const void *bytes, size_t size, aotc_diag *diag)
{
    aotc_plan *plan;
    aotc_status status = aotc_plan_load_memory(bytes, size, &plan, diag);
    assert_true((status == AOTC_OK) == (plan != NULL));
    aotc_plan_release(plan);
    return status;
}

static void signatures_describe_the_ports(void **state)
{
    (void)state;
    draft *d = draft_everything();
    aotc_plan *plan = draft_load(d);
    assert_int_equal(aotc_plan_input_count(plan), 2);
    assert_int_equal(aotc_plan_output_count(plan), 1);
    assert_null(aotc_plan_input(plan, 2));
    assert_null(aotc_plan_output(plan, 1));
    assert_int_equal(aotc_signature_dtype(aotc_plan_input(plan, 1)), AOTC_BOOL);
    const aotc_signature *y = aotc_plan_output(plan, 0);
    assert_string_equal(aotc_signature_name(y), "y");
    assert_int_equal(aotc_signature_rank(y), 1);
    assert_int_equal(aotc_signature_shape(y)[0], 4);
    assert_int_equal(aotc_signature_bytes(y), 16);
    aotc_plan_release(plan);
    draft_destroy(d);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    draft *d = draft_everything();
    draft_seal(d);
    for (size_t size = 0; size < d->size; size++) {
        /* A copy of just this size, so that a sanitizer sees any read past it. */
        void *copy = NULL;
        assert_int_equal(posix_memalign(&copy, AOTC_PLAN_ALIGNMENT, size), 0);
        memcpy(copy, d->bytes, size);
        aotc_diag diag;
        assert_int_equal(try_loading(copy, size, &diag), AOTC_ERR_FORMAT);
        draft_assert_says(&diag, size < strlen(AOTC_PLAN_MAGIC) ? "not a plan" : "cut short");
        free(copy);
    }
    draft_destroy(d);
}

static void refuse_every_changed_byte(draft *d)
{
    draft_seal(d);
    for (size_t i = 0; i < d->size; i++) {
        for (unsigned change = 1; change < 256;
             change += i < sizeof(aotc_plan_header) ? 1 : change) {
            d->bytes[i] ^= change;
            assert_int_not_equal(try_loading(d->bytes, d->size, NULL), AOTC_OK);
            d->bytes[i] ^= change;
        }
    }
    assert_int_equal(try_loading(d->bytes, d->size, NULL), AOTC_OK);
    draft_destroy(d);
}

static void every_changed_byte_is_refused(void **state)
{
    (void)state;
    refuse_every_changed_byte(draft_everything());
    refuse_every_changed_byte(draft_create()); /* whose last sections nothing would miss */
}

static void the_checksum_is_fixed_and_sees_the_tail(void **state)
{
    (void)state;
    unsigned char bytes[200];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)i;
    assert_int_equal(aotc_checksum(bytes, sizeof bytes), UINT64_C(0x9C1C162855B8961B));
    for (size_t size = 1; size <= sizeof bytes; size++) {
        uint64_t before = aotc_checksum(bytes, size);
        bytes[size - 1] = 0xFF;
        assert_int_not_equal(aotc_checksum(bytes, size), before);
        bytes[size - 1] = 0;
        assert_int_not_equal(aotc_checksum(bytes, size), aotc_checksum(bytes, size - 1));
    }
}

static void a_newer_plan_names_both_versions(void **state)
{
    (void)state;
    draft *d = draft_create();
    draft_seal(d);
    ((aotc_plan_header *)d->bytes)->version = 77;
    aotc_diag diag;
    assert_int_equal(try_loading(d->bytes, d->size, &diag), AOTC_ERR_UNSUPPORTED);
    draft_assert_says(&diag, "format version 77");
    draft_assert_says(&diag, "up to version 2");
    draft_destroy(d);
}

static void refuse(draft *d, const char *words)
{
    draft_seal(d);
    aotc_diag diag;
    assert_int_equal(try_loading(d->bytes, d->size, &diag), AOTC_ERR_FORMAT);
    draft_assert_says(&diag, words);
    draft_destroy(d);
}

#define REFUSE(change, words) (d = draft_everything(), (change), refuse(d, words))
#define OPERAND(step, index) d->operands[d->steps[step].operands.first + (index)]

static void malformed_records_are_refused(void **state)
{
    (void)state;
    draft *d;
    REFUSE(d->counts[AOTC_SECTION_STRINGS]--, "strings do not end");
    REFUSE(d->counts[AOTC_SECTION_PROGRAMS] = 0, "exactly one record");
    REFUSE(d->program.cpu = 5000, "target is no string");
    REFUSE(d->program.outputs.count = UINT32_MAX, "inputs or outputs");
    REFUSE(d->program.steps.count++, "all the steps");
    REFUSE(d->program.stream_count = 5000, "too many streams");
    REFUSE(d->tensors[0].dtype = 99, "tensor 0: its type");
    REFUSE(d->tensors[0].rank = 13, "tensor 0: its type");
    REFUSE(d->tensors[0].dims[0] = INT64_MAX / 2, "tensor 0: its type");
    REFUSE(d->layers[0].name = 5000, "layer 0");
    REFUSE(d->kernels[0] = 16, "kernel 0");
    REFUSE(d->operands[0].port = 2, "operand 0: its space or port");
    REFUSE(d->operands[0].offset = 1, "operand 0: it reaches past");
    REFUSE(d->operands[0].offset = UINT64_MAX, "operand 0: it reaches past");
    REFUSE((d->operands[0].run_count = 3, d->operands[0].run_stride = UINT64_C(1) << 63),
           "operand 0: it reaches past");
    REFUSE(d->operands[0].flags = AOTC_OPERAND_WRITTEN, "writes to an input");
    REFUSE(d->program.arena_bytes--, "reaches past");
    REFUSE(d->calls[0].rank = 4, "call 0");
    REFUSE(d->calls[0].packing.strides[1] = -1, "call 0");
    REFUSE(d->calls[0].packing.block_count = 4, "call 0");
}

static void malformed_steps_are_refused(void **state)
{
    (void)state;
    draft *d;
    REFUSE(d->steps[KERNEL_STEP].kind = 99, "step 0: its kind");
    REFUSE(d->steps[KERNEL_STEP].kernel = 1, "kernel does not exist");
    REFUSE(d->steps[KERNEL_STEP].kernel = AOTC_PLAN_NONE, "has no kernel");
    REFUSE(d->steps[KERNEL_STEP].stream = 1, "stream does not exist");
    REFUSE(d->steps[KERNEL_STEP].operands.count = 99, "out of range");
    REFUSE(d->steps[KERNEL_STEP].signal = AOTC_PLAN_NONE, "no earlier step signals");
    REFUSE(d->steps[GUARD_STEP].signal = 0, "signalled twice");
    REFUSE(d->steps[LIBRARY_STEP].count = 2, "slices are out of range");
    REFUSE(d->steps[LIBRARY_STEP].kernel = 0, "does not fit the scratch");
    REFUSE(d->slices[0].call = 1, "call does not exist");
    REFUSE(d->slices[0].source_offset = 4, "outside the source");
    REFUSE(d->slices[0].weights_offset = 4, "outside the weights");
    REFUSE(d->slices[0].output_offset = 4, "outside the output");
    REFUSE(d->routines[0].kind = 99, "step 2");
    REFUSE(OPERAND(GUARD_STEP, 0).run_bytes--, "does not hold its tensor");
    REFUSE(d->numbers[d->steps[GUARD_STEP].layers.first] = 1, "layers does not exist");
    REFUSE(d->steps[BRANCH_STEP].detail = 4, "step 3: its body");
    REFUSE(d->steps[BRANCH_STEP].count = 4, "suit a branch");
    REFUSE(d->steps[LOOP_STEP].detail = 2, "step 4: its body"); /* into the other arm */
    REFUSE(OPERAND(LOOP_STEP, 0).run_bytes = 4, "suit a loop");
    REFUSE(draft_wait(d, &d->steps[CLEAR_STEP], &d->steps[KERNEL_STEP]), "events inside");
    REFUSE(OPERAND(CLEAR_STEP, 0) = OPERAND(COPY_STEP, 0), "nothing to clear");
    REFUSE(OPERAND(COPY_STEP, 1).run_bytes--, "suit a copy");

    d = draft_create();
    for (uint32_t inside = AOTC_PLAN_MAX_NESTING + 2; inside-- > 0;)
        DRAFT_STEP(d, AOTC_STEP_LOOP, 1, draft_buffer(d, 8))->detail = inside;
    refuse(d, "nested too deeply");
}

/* Steps: a fused product, a copy to the host, a branch on that, and a kernel inside it. */
static draft *draft_for_cuda(void)
{
    draft *d = draft_create();
    d->program.triple = draft_string(d, AOTC_CUDA_TRIPLE);
    d->program.host_bytes = 1;
    d->counts[AOTC_SECTION_CODE] = 16;
    d->modules[d->counts[AOTC_SECTION_MODULES]++] = (aotc_plan_module){AOTC_MODULE_PTX, 75, 0, 16};
    d->launches[d->counts[AOTC_SECTION_LAUNCHES]++] = (aotc_plan_launch){0, 1, 32};
    aotc_plan_operand x = draft_input(d, "x", AOTC_FLOAT32, 4);
    aotc_plan_operand flag = draft_input(d, "flag", AOTC_BOOL, 1), on_host = flag;
    aotc_plan_operand y = draft_output(d, "y", AOTC_FLOAT32, 4);
    aotc_plan_operand weights = draft_weights(d, (float[8]){0}, 32);
    on_host.space = AOTC_SPACE_HOST;
    weights.run_bytes = 16;
    aotc_plan_step *product = DRAFT_STEP(d, AOTC_STEP_LIBRARY, 1, x, weights, weights, x, y);
    product->kernel = 0;
    product->flags = AOTC_STEP_BIAS | AOTC_STEP_RESIDUAL | AOTC_STEP_RELU | AOTC_STEP_TF32;
    d->calls[d->counts[AOTC_SECTION_CALLS]++] = two_by_two();
    d->counts[AOTC_SECTION_SLICES] = 1;
    DRAFT_STEP(d, AOTC_STEP_COPY, 1, flag, draft_written(on_host));
    DRAFT_STEP(d, AOTC_STEP_BRANCH, 1, on_host)->detail = 1;
    DRAFT_STEP(d, AOTC_STEP_KERNEL, 1, y)->kernel = 0;
    return d;
}

/* Adds steps 4 to 7: a carried value's first, a loop that renames, a kernel, and its renaming. */
static draft *draft_with_renaming(void)
{
    draft *d = draft_for_cuda();
    aotc_plan_operand carried = draft_buffer(d, 16), result = draft_buffer(d, 16);
    DRAFT_STEP(d, AOTC_STEP_COPY, 1, OPERAND(0, 0), carried);
    DRAFT_STEP(d, AOTC_STEP_LOOP, 3, draft_buffer(d, 8))->detail = 2;
    DRAFT_STEP(d, AOTC_STEP_KERNEL, 1, carried, result)->kernel = 0;
    DRAFT_STEP(d, AOTC_STEP_COPY, 1, result, carried)->detail = 4;
    d->steps[4].flags = d->steps[5].flags = d->steps[7].flags = AOTC_STEP_RENAMES;
    return d;
}

#define REFUSE_CUDA(change, words) (d = draft_for_cuda(), (change), refuse(d, words))
#define REFUSE_RENAMING(change, words) (d = draft_with_renaming(), (change), refuse(d, words))

static void cuda_plans_load_without_a_driver_unless_malformed(void **state)
{
    (void)state;
    draft *d = draft_with_renaming();
    aotc_plan_release(draft_load(d));
    draft_destroy(d);
    REFUSE(d->operands[1].space = AOTC_SPACE_HOST, "its space or port");
    REFUSE(d->steps[LIBRARY_STEP].flags = AOTC_STEP_BIAS, "flags are unknown");
    REFUSE_CUDA(d->program.host_bytes = 0, "reaches past");
    REFUSE_CUDA(d->modules[0].offset = 1, "outside the code");
    REFUSE_CUDA(d->code[15] = ';', "PTX does not end");
    REFUSE_CUDA(d->counts[AOTC_SECTION_MODULES] = 0, "no module");
    REFUSE_CUDA(d->launches[0].threads = 1025, "grid");
    REFUSE_CUDA(d->steps[3].kernel = 1, "kernel does not exist");
    REFUSE_CUDA(OPERAND(0, 1).offset = 4, "not aligned");
    REFUSE_CUDA(OPERAND(0, 2).run_bytes = 4, "lacks a bias");
    REFUSE_CUDA(OPERAND(0, 3).run_bytes = 12, "residual");
    REFUSE_CUDA(d->calls[0].result_dims[1] = 1, "no library takes");
    REFUSE_CUDA(OPERAND(2, 0) = OPERAND(1, 0), "step 2: an operand is on the wrong side");
    REFUSE_CUDA(OPERAND(3, 0) = OPERAND(2, 0), "step 3: an operand is on the wrong side");
    REFUSE_CUDA(DRAFT_STEP(d, AOTC_STEP_COPY, 1, OPERAND(0, 0), OPERAND(0, 4), draft_buffer(d, 8)),
                "outside any loop");
    REFUSE_CUDA((OPERAND(3, 0) =
                     (aotc_plan_operand){.space = AOTC_SPACE_ARGUMENTS, .tensor = AOTC_PLAN_NONE}),
                "not the last operand of a kernel");
    REFUSE_RENAMING(d->steps[7].detail = 3, "no first");
    REFUSE_RENAMING(OPERAND(4, 0).run_bytes = OPERAND(4, 1).run_bytes = 4, "no first");
    REFUSE_RENAMING(OPERAND(7, 0) = OPERAND(0, 1), "renames an input or a weight");
}

static void refuse_instance(draft *d, const char *words)
{
    aotc_plan *plan = draft_load(d);
    aotc_instance *instance;
    aotc_diag diag;
    assert_int_equal(aotc_instance_create(plan, NULL, &instance, &diag), AOTC_ERR_UNSUPPORTED);
    assert_null(instance);
    draft_assert_says(&diag, words);
    aotc_plan_release(plan);
}

static void foreign_instructions_are_refused_by_name(void **state)
{
    (void)state;
    draft *d = draft_create();
    /* No processor has both AMD's old XOP and AVX-512. */
    const char *absent = aotc_cpu_has("xop") ? "avx512f" : "xop";
    char features[64], words[128];
    snprintf(features, sizeof features, "sse2,%s,cmov,warp9", absent);
    snprintf(words, sizeof words, "built for x86-64: this processor lacks %s, warp9;", absent);
    d->program.features = draft_string(d, features);
    refuse_instance(d, words);
    d->program.triple = draft_string(d, "aarch64-linux-gnu");
    refuse_instance(d, "aarch64-linux-gnu");
    draft_destroy(d);
}

static void features_agree_with_the_c_compiler(void **state)
{
    (void)state;
#define AGREE(name) assert_int_equal(aotc_cpu_has(name), __builtin_cpu_supports(name) != 0)
    AGREE("sse2"), AGREE("ssse3"), AGREE("sse4.1"), AGREE("sse4.2"), AGREE("sse4a");
    AGREE("popcnt"), AGREE("bmi"), AGREE("bmi2"), AGREE("avx"), AGREE("avx2"), AGREE("fma");
    AGREE("fma4"), AGREE("gfni"), AGREE("avx512f"), AGREE("avx512vl"), AGREE("avx512bw");
    AGREE("avx512dq"), AGREE("avx512vbmi2"), AGREE("avx512vnni"), AGREE("avx512bf16");
    assert_false(aotc_cpu_has("sse4"));
}

static void files_are_loaded_or_refused_by_path(void **state)
{
    (void)state;
    char path[] = "/tmp/aotc-plan-XXXXXX";
    int file = mkstemp(path);
    aotc_plan *plan;
    aotc_diag diag;
    assert_int_equal(aotc_plan_load(path, &plan, &diag), AOTC_ERR_FORMAT);
    draft_assert_says(&diag, path);
    draft *d = draft_everything();
    draft_seal(d);
    assert_int_equal(write(file, d->bytes, d->size), d->size);
    close(file);
    draft_assert_ok(aotc_plan_load(path, &plan, &diag), &diag);
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(aotc_plan_load_mapped(path, &(aotc_plan *){NULL}, &diag), AOTC_ERR_FORMAT);
    unlink(path);
    assert_string_equal(aotc_signature_name(aotc_plan_input(plan, 1)), "flag");
    aotc_plan_release(plan);
    assert_int_equal(aotc_plan_load(path, &plan, &diag), AOTC_ERR_IO);
    draft_assert_says(&diag, "No such file");
    assert_int_equal(aotc_plan_load(AOTC_SOURCE_DIR, &plan, &diag), AOTC_ERR_IO);
    draft_assert_says(&diag, "folder");
    assert_int_equal(try_loading(d->bytes + 1, d->size - 1, NULL), AOTC_ERR_ARGUMENT);
    draft_destroy(d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_describe_the_ports),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(every_changed_byte_is_refused),
        cmocka_unit_test(the_checksum_is_fixed_and_sees_the_tail),
        cmocka_unit_test(a_newer_plan_names_both_versions),
        cmocka_unit_test(malformed_records_are_refused),
        cmocka_unit_test(malformed_steps_are_refused),
        cmocka_unit_test(cuda_plans_load_without_a_driver_unless_malformed),
        cmocka_unit_test(foreign_instructions_are_refused_by_name),
        cmocka_unit_test(features_agree_with_the_c_compiler),
        cmocka_unit_test(files_are_loaded_or_refused_by_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

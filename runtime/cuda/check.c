/* The rules that only a CUDA plan has. Checking them needs nothing of NVIDIA's. */
#include <inttypes.h>

#include "format/library_steps.h"
#include "runtime/plan/check.h"

enum {
    MAX_BLOCK_THREADS = 1024
};

static aotc_status check_code(const aotc_program *program, aotc_diag *diag)
{
    size_t parts = aotc_program_part_count(program);
    REQUIRE(parts == 0 || program->counts[AOTC_SECTION_MODULES] % parts == 0,
            "an architecture lacks a part of the kernels");
    for (size_t i = 0; parts > 0 && i < program->counts[AOTC_SECTION_MODULES]; i++) {
        const aotc_plan_module *module = &program->modules[i];
        REQUIRE(aotc_modules_are_alike(module, module - i % parts),
                "an architecture lacks a part of the kernels");
        REQUIRE(module->format <= AOTC_MODULE_PTX && module->bytes > 0 &&
                    aotc_fits(module->offset, module->bytes, program->counts[AOTC_SECTION_CODE]),
                "a module's format is unknown, or it lies outside the code");
        REQUIRE(module->format != AOTC_MODULE_PTX ||
                    program->code[module->offset + module->bytes - 1] == '\0',
                "its PTX does not end");
    }
    for (size_t i = 0; i < program->counts[AOTC_SECTION_LAUNCHES]; i++) {
        const aotc_plan_launch *launch = &program->launches[i];
        REQUIRE(launch->part < parts, "a launch has no module");
        REQUIRE(launch->name < program->counts[AOTC_SECTION_STRINGS] &&
                    launch->blocks <= INT32_MAX && launch->threads >= 1 &&
                    launch->threads <= MAX_BLOCK_THREADS &&
                    launch->shared_bytes <= AOTC_CUDA_MAX_SHARED_BYTES,
                "a launch's name, grid or shared memory is wrong");
    }
    return AOTC_OK;
}

static bool has_packed_filters(const aotc_plan_call *call, uint32_t flags)
{
    aotc_plan_packing wanted = aotc_cuda_filter_packing(call, flags);
    return aotc_packing_equal(aotc_call_weight_rank(call), call->weight_dims, &call->packing,
                              &wanted);
}

static bool has_unit_stride(const int64_t *dims, const int64_t *strides)
{
    return dims[1] == 1 || dims[2] == 1 || strides[1] == 1 || strides[2] == 1;
}

static bool suits_the_libraries(const aotc_plan_call *call, uint32_t flags)
{
    const int64_t *source = call->source_dims, *weights = call->weight_dims;
    const int64_t *result = call->result_dims;
    if (call->kind == AOTC_CALL_CONV)
        return call->rank >= 4 && has_packed_filters(call, flags) &&
               !(flags & AOTC_STEP_WIDE_RESULT) && result[1] == weights[0] * weights[1];
    return call->packing.block_count == 0 && has_unit_stride(source, call->source_strides) &&
           has_unit_stride(weights, call->packing.strides) && result[0] <= INT32_MAX &&
           source[0] == result[0] && weights[0] == result[0] && source[1] == result[1] &&
           source[2] == weights[1] && weights[2] == result[2];
}

static bool library_can_use(const aotc_plan_operand *operand, uint64_t bytes)
{
    return operand->offset % AOTC_CUDA_OPERAND_ALIGNMENT == 0 &&
           aotc_operand_extent(operand) >= bytes;
}

static aotc_status check_cuda_library_step(const aotc_program *program, const aotc_plan_step *step,
                                           aotc_diag *diag)
{
    if (step->count == 0 && aotc_program_is_open(program))
        return AOTC_OK;
    REQUIRE(step->count == 1, "it must have one slice");
    const aotc_plan_slice *slice = &program->slices[step->detail];
    const aotc_plan_call *call = &program->calls[slice->call];
    const aotc_plan_operand *operands = program->operands + step->operands.first;
    size_t last = (size_t)(aotc_step_output(program, step) - operands);
    REQUIRE((slice->source_offset | slice->weights_offset | slice->output_offset) == 0,
            "its slice has offsets");
    REQUIRE(aotc_call_has_no_terms(program, call) || suits_the_libraries(call, step->flags),
            "its call is laid out in a way that no library takes");
    REQUIRE(library_can_use(&operands[0], 0) && library_can_use(&operands[1], 0) &&
                (step->scratch_bytes > 0 || library_can_use(&operands[last], 0)),
            "an operand is not aligned for the library");
    REQUIRE(step->scratch_bytes == 0 || step->kernel != AOTC_PLAN_NONE,
            "its result is left in the scratch");
    if (!(step->flags & AOTC_STEP_EPILOGUE_FLAGS))
        return AOTC_OK;
    REQUIRE(!aotc_call_has_no_terms(program, call), "it fuses an epilogue, and has no terms");
    uint64_t size = aotc_dtype_size(aotc_result_dtype(step->flags));
    int64_t width = call->result_dims[call->kind == AOTC_CALL_CONV ? 1 : 2];
    int64_t elements = aotc_packing_plain((int)call->rank, call->result_dims).elements;
    REQUIRE(step->flags & AOTC_STEP_BIAS && step->scratch_bytes == 0 &&
                step->kernel != AOTC_PLAN_NONE && last > 2 &&
                library_can_use(&operands[2], (uint64_t)width * size),
            "its epilogue lacks a bias or a kernel, or has scratch");
    REQUIRE(!(step->flags & AOTC_STEP_RESIDUAL) ||
                (last > 3 && library_can_use(&operands[3], (uint64_t)elements * size)),
            "its residual is missing, short or not aligned");
    return AOTC_OK;
}

static aotc_status check_guard_step(const aotc_program *program, const aotc_plan_step *step,
                                    aotc_diag *diag)
{
    REQUIRE(step->kind == AOTC_STEP_KERNEL && step->operands.count > 0 &&
                aotc_operand_bytes(aotc_step_output(program, step)) == 1 &&
                aotc_is_string(program, step->detail),
            "it is a guard, and lacks a kernel, a bool or a message");
    return AOTC_OK;
}

static bool copies_on_device(const aotc_program *program, const aotc_plan_step *step,
                             uint64_t bytes)
{
    return step->kind == AOTC_STEP_COPY && !aotc_step_uses_host(program, step) &&
           aotc_operand_bytes(&program->operands[step->operands.first]) == bytes;
}

/* The runtime works out addresses for the steps inside, so none may be the host's. */
static aotc_status check_renaming_loop(const aotc_program *program, const aotc_plan_step *head,
                                       aotc_diag *diag)
{
    REQUIRE(head->operands.count == 1, "it renames, and may end early");
    for (const aotc_plan_step *step = head + 1; step <= head + head->detail; step++) {
        bool is_copy = step->kind == AOTC_STEP_COPY;
        REQUIRE((is_copy || step->kind == AOTC_STEP_KERNEL || step->kind == AOTC_STEP_CLEAR) &&
                    !aotc_step_uses_host(program, step),
                "it renames, and has other work than kernels and copies");
        if (!aotc_step_renames(step))
            continue;
        REQUIRE(is_copy, "a step that renames is no copy");
        const aotc_plan_operand *operands = program->operands + step->operands.first;
        REQUIRE(aotc_operand_is_writable(&operands[0]), "it renames an input or a weight");
        uint64_t bytes = aotc_operand_bytes(&operands[0]);
        if (step->operands.count == 3)
            REQUIRE(bytes == 0 || head->count <= aotc_operand_bytes(&operands[1]) / bytes,
                    "a stack has no room for all its rounds");
        else
            REQUIRE(step->detail < (size_t)(head - program->steps) &&
                        copies_on_device(program, &program->steps[step->detail], bytes),
                    "a carried value has no first");
    }
    return AOTC_OK;
}

static aotc_status check_step(const aotc_program *program, const aotc_plan_step *step, bool in_loop,
                              aotc_diag *diag)
{
    bool is_guard = step->flags & AOTC_STEP_GUARD;
    if (is_guard)
        AOTC_TRY(check_guard_step(program, step, diag));
    bool moves = step->kind == AOTC_STEP_COPY || step->kind == AOTC_STEP_CLEAR;
    bool launches = step->kind == AOTC_STEP_KERNEL || step->kind == AOTC_STEP_LIBRARY;
    for (uint32_t i = 0; i < step->operands.count; i++) {
        const aotc_plan_operand *operand = &program->operands[step->operands.first + i];
        bool for_host = step->kind == AOTC_STEP_ROUTINE || step->kind == AOTC_STEP_BRANCH ||
                        (step->kind == AOTC_STEP_LOOP && i == 1) ||
                        (is_guard && operand == aotc_step_output(program, step)) ||
                        (step->kind == AOTC_STEP_CUSTOM && aotc_step_uses_host(program, step));
        REQUIRE(step->kind == AOTC_STEP_COPY || (operand->space == AOTC_SPACE_HOST) == for_host,
                "an operand is on the wrong side, of host and device");
        REQUIRE(!moves || aotc_operand_extent(operand) == aotc_operand_bytes(operand),
                "an operand has gaps");
        REQUIRE(operand->space != AOTC_SPACE_ARGUMENTS ||
                    (launches && i > 0 && i + 1 == step->operands.count),
                "it has extents, and they are not the last operand of a kernel");
    }
    REQUIRE(step->kind != AOTC_STEP_KERNEL ||
                aotc_fits(step->kernel, step->count, program->counts[AOTC_SECTION_LAUNCHES]),
            "one of its launches does not exist");
    REQUIRE(step->kind != AOTC_STEP_COPY || step->operands.count == 2 || in_loop,
            "it copies a piece outside any loop");
    if (step->kind == AOTC_STEP_LOOP && aotc_step_renames(step))
        return check_renaming_loop(program, step, diag);
    return step->kind == AOTC_STEP_LIBRARY ? check_cuda_library_step(program, step, diag) : AOTC_OK;
}

aotc_status aotc_program_check_cuda(const aotc_program *program, aotc_diag *diag)
{
    AOTC_TRY(check_code(program, diag));
    uint32_t loop_end = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        if (check_step(program, step, i < loop_end, diag) != AOTC_OK)
            return aotc_annotate(diag, AOTC_ERR_FORMAT, "step %" PRIu32, i);
        if (step->kind == AOTC_STEP_LOOP && i >= loop_end)
            loop_end = i + 1 + step->detail;
    }
    return AOTC_OK;
}

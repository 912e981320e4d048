/* Queues one step of each kind on its stream. */
#include "runtime/cuda/state.h"

typedef struct issued_step {
    aotc_cuda_calls calls;
    aotc_cuda_state *state;
    const aotc_program *program;
    const aotc_plan_step *step;
    uint32_t index;
    void **addresses;
    aotc_lane *lane;
    CUstream stream;
} issued_step;

void aotc_cuda_copy(aotc_cuda_calls *calls, void *to, const void *from, uint64_t bytes,
                    CUstream stream)
{
    /* With unified addresses the driver knows which side each is on. */
    if (bytes > 0)
        AOTC_CUDA(calls, cuMemcpyAsync, aotc_device_address(to), aotc_device_address(from), bytes,
                  stream);
}

void aotc_cuda_set_int64(aotc_cuda_calls *calls, void *to, uint64_t value, CUstream stream)
{
    CUdeviceptr low = aotc_device_address(to);
    AOTC_CUDA(calls, cuMemsetD32Async, low, (uint32_t)value, 1, stream);
    AOTC_CUDA(calls, cuMemsetD32Async, low + sizeof(uint32_t), (uint32_t)(value >> 32), 1, stream);
}

static uint64_t bytes_of(const issued_step *issued, uint32_t operand)
{
    return aotc_operand_bytes(&issued->program->operands[issued->step->operands.first + operand]);
}

CUDA_KERNEL_NODE_PARAMS aotc_cuda_describe_launch(const aotc_cuda_state *state, uint32_t step,
                                                  uint32_t launch)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_step *facts = &program->steps[step];
    aotc_lane *lane = aotc_lane_of(state, facts);
    void **parameter = state->parameters;
    uint32_t operand = facts->operands.first, end = operand + facts->operands.count;
    for (; operand < end && program->operands[operand].space != AOTC_SPACE_ARGUMENTS; operand++)
        *parameter++ = &state->instance->addresses[operand];
    aotc_product *product = aotc_variant_of(state)->products[step];
    *parameter++ = product ? &product->result : &lane->scratch;
    *parameter++ = &lane->tickets;
    size_t extents =
        operand < end ? aotc_operand_extent(&program->operands[operand]) / sizeof(int64_t) : 0;
    for (size_t i = 0; i < extents; i++)
        *parameter++ = (int64_t *)state->instance->addresses[operand] + i;
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = aotc_cuda_set_of(state)->resident->functions[launch],
        .gridDimX = program->launches[launch].blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = program->launches[launch].threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = program->launches[launch].shared_bytes,
        .kernelParams = state->parameters,
    };
}

static void launch_kernel(issued_step *issued, uint32_t number)
{
    CUDA_KERNEL_NODE_PARAMS launch =
        aotc_cuda_describe_launch(issued->state, issued->index, number);
    if (launch.gridDimX == 0)
        return;
    const aotc_resident *resident = aotc_cuda_set_of(issued->state)->resident;
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        .gridDimX = launch.gridDimX,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = launch.blockDimX,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = launch.sharedMemBytes,
        .hStream = issued->stream,
        .attrs = &early,
        .numAttrs = resident->launches_early && issued->lane->follows_kernel,
    };
    AOTC_CUDA(&issued->calls, cuLaunchKernelEx, &config, launch.func, launch.kernelParams, NULL);
    issued->lane->follows_kernel = true;
    if (issued->state->capturing && issued->step->kind == AOTC_STEP_KERNEL)
        aotc_cuda_note_launch(&issued->calls, issued->state, issued->index, number);
}

static void issue_kernels(issued_step *issued)
{
    for (uint32_t i = 0; i < issued->step->count; i++)
        launch_kernel(issued, issued->step->kernel + i);
}

static void issue_product(issued_step *issued)
{
    const aotc_product *product = aotc_variant_of(issued->state)->products[issued->index];
    if (!product)
        return;
    issued->lane->follows_kernel = true;
    product->issue(&issued->calls, product);
    if (issued->step->kernel != AOTC_PLAN_NONE && !(product->flags & AOTC_STEP_BIAS))
        launch_kernel(issued, issued->step->kernel);
}

static void issue_copy(issued_step *issued)
{
    if (aotc_step_renames(issued->step))
        return;
    uint64_t bytes = bytes_of(issued, 0), start = 0;
    if (issued->step->operands.count == 3)
        issued->calls.status = aotc_find_piece(issued->state->round, bytes, bytes_of(issued, 1),
                                               &start, issued->calls.diag);
    aotc_cuda_copy(&issued->calls, (char *)issued->addresses[1] + start, issued->addresses[0],
                   bytes, issued->stream);
}

static void wait_for_stream(issued_step *issued)
{
    AOTC_CUDA(&issued->calls, cuStreamSynchronize, issued->stream);
}

static bool read_bool(issued_step *issued, uint32_t operand)
{
    wait_for_stream(issued);
    return issued->calls.status == AOTC_OK && *(const unsigned char *)issued->addresses[operand];
}

static void issue_inner_steps(issued_step *outer, uint32_t first, uint32_t end)
{
    for (uint32_t i = first + 1; outer->calls.status == AOTC_OK && i <= end;
         i += 1 + aotc_step_nested_count(outer->step + i))
        outer->calls.status =
            aotc_cuda_issue_step(outer->state, outer->index + i, outer->calls.diag);
}

static void issue_loop(issued_step *issued)
{
    const aotc_plan_step *step = issued->step;
    int64_t outer_round = issued->state->round;
    for (uint64_t round = 0; issued->calls.status == AOTC_OK && round < step->count; round++) {
        if (step->operands.count > 1 && !read_bool(issued, 1))
            break;
        if (!(step->flags & AOTC_STEP_PASSES_ROUND)) {
            aotc_cuda_set_int64(&issued->calls, issued->addresses[0], round, issued->stream);
            issued->lane->follows_kernel = false;
        }
        aotc_cuda_enter_round(issued->state->instance, step, round);
        issued->state->round = (int64_t)round;
        issue_inner_steps(issued, 0, step->detail);
    }
    if (aotc_cuda_leave_loop(&issued->calls, issued->state->instance, step, issued->stream))
        issued->lane->follows_kernel = false;
    issued->state->round = outer_round;
}

static void issue_branch(issued_step *issued)
{
    uint32_t middle = (uint32_t)issued->step->count;
    if (read_bool(issued, 0))
        issue_inner_steps(issued, 0, middle);
    else
        issue_inner_steps(issued, middle, issued->step->detail);
}

static void issue_custom(issued_step *issued)
{
    bool on_host = aotc_step_uses_host(issued->program, issued->step);
    if (on_host)
        wait_for_stream(issued);
    if (issued->calls.status == AOTC_OK)
        issued->calls.status =
            aotc_run_custom_step(issued->state->instance, issued->index,
                                 on_host ? NULL : issued->stream, issued->calls.diag);
}

static aotc_status issue_step(aotc_cuda_state *state, uint32_t step, aotc_diag *diag)
{
    issued_step issued = {.state = state, .index = step};
    aotc_cuda_calls *calls = &issued.calls;
    *calls = (aotc_cuda_calls){&issued.state->api, diag};
    issued.program = issued.state->instance->program;
    issued.step = &issued.program->steps[step];
    issued.addresses = issued.state->instance->addresses + issued.step->operands.first;
    issued.lane = aotc_lane_of(issued.state, issued.step);
    issued.stream = issued.lane->stream;
    if ((issued.step->kind != AOTC_STEP_KERNEL && !aotc_step_renames(issued.step)) ||
        state->timing.wanted)
        issued.lane->follows_kernel = false;
    switch (issued.step->kind) {
    case AOTC_STEP_LOOP: issue_loop(&issued); return calls->status;
    case AOTC_STEP_BRANCH: issue_branch(&issued); return calls->status;
    case AOTC_STEP_KERNEL: issue_kernels(&issued); break;
    case AOTC_STEP_LIBRARY: issue_product(&issued); break;
    case AOTC_STEP_COPY: issue_copy(&issued); break;
    case AOTC_STEP_CUSTOM: issue_custom(&issued); break;
    case AOTC_STEP_CLEAR:
        if (bytes_of(&issued, 0) > 0)
            AOTC_CUDA(calls, cuMemsetD8Async, aotc_device_address(issued.addresses[0]), 0,
                      bytes_of(&issued, 0), issued.stream);
        break;
    default:
        wait_for_stream(&issued);
        if (calls->status == AOTC_OK)
            calls->status =
                aotc_run_routine_step(issued.program, issued.step, issued.addresses,
                                      aotc_cuda_room_of(state)->routine_scratch.start, diag);
        break;
    }
    if (calls->status != AOTC_OK)
        aotc_blame_step(issued.program, step, diag);
    return calls->status;
}

aotc_status aotc_cuda_issue_step(aotc_cuda_state *state, uint32_t step, aotc_diag *diag)
{
    if (state->timing.wanted)
        return aotc_cuda_time_step(state, step, issue_step, diag);
    return issue_step(state, step, diag);
}

/* Gives an instance its streams, its memory and its library plans, and takes them back. */
#include <stdlib.h>

#include "format/library_steps.h"
#include "runtime/cuda/state.h"

void *aotc_cuda_calloc(aotc_cuda_calls *calls, size_t count, size_t size)
{
    void *memory = calls->status == AOTC_OK ? calloc(count > 0 ? count : 1, size) : NULL;
    if (!memory)
        AOTC_CUDA_FAIL(calls, AOTC_ERR_MEMORY, "out of memory");
    return memory;
}

/* Deals out aligned pieces of one allocation: first without a start, to learn its size. */
typedef struct carving {
    CUdeviceptr start;
    uint64_t used;
} carving;

static void *carve(carving *block, uint64_t bytes)
{
    const uint64_t beyond_memory = UINT64_C(1) << 60, slack = AOTC_CUDA_ALIGNMENT - 1;
    void *piece = aotc_device_pointer(block->start + block->used);
    if (bytes < beyond_memory && block->used < beyond_memory)
        block->used += (bytes + slack) & ~slack;
    else
        block->used = beyond_memory;
    return piece;
}

static void allocate(aotc_cuda_calls *calls, aotc_cuda_state *state, CUdeviceptr *out_memory,
                     void (*deal)(aotc_cuda_state *, carving *))
{
    carving block = {0};
    deal(state, &block);
    if (block.used > 0)
        AOTC_CUDA(calls, cuMemAlloc, out_memory, block.used);
    deal(state, &(carving){*out_memory});
}

static void deal_memory(aotc_cuda_state *state, carving *block)
{
    const aotc_program *program = state->instance->program;
    carve(block, program->record->arena_bytes);
    state->key = carve(block, program->draws ? sizeof(int64_t) : 0);
    for (size_t i = 0; i < aotc_program_port_count(program); i++)
        state->ports[i] = carve(block, program->ports[i].bytes);
    for (uint32_t lane = 0; lane < state->lane_count; lane++) {
        state->lanes[lane].scratch = carve(block, state->lanes[lane].scratch_bytes);
        state->lanes[lane].tickets = carve(block, AOTC_CUDA_TICKETS * sizeof(uint32_t));
    }
}

static void deal_workspaces(aotc_cuda_state *state, carving *block)
{
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        state->lanes[lane].workspace = carve(block, state->lanes[lane].workspace_bytes);
}

static void reserve_device_memory(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    uint32_t most_operands = 0;
    bool has_routines = false;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        aotc_lane *lane = aotc_lane_of(state, step);
        if (step->kind != AOTC_STEP_ROUTINE && lane->scratch_bytes < step->scratch_bytes)
            lane->scratch_bytes = step->scratch_bytes;
        if (most_operands < step->operands.count)
            most_operands = step->operands.count;
        has_routines |= step->kind == AOTC_STEP_ROUTINE;
    }
    state->parameters = aotc_cuda_calloc(calls, (size_t)most_operands + 2, sizeof(void *));
    state->ports = aotc_cuda_calloc(calls, aotc_program_port_count(program), sizeof(void *));
    if (calls->status != AOTC_OK)
        return;
    allocate(calls, state, &state->memory, deal_memory);
    for (aotc_lane *lane = state->lanes; lane < state->lanes + state->lane_count; lane++)
        AOTC_CUDA(calls, cuMemsetD32Async, aotc_device_address(lane->tickets), 0, AOTC_CUDA_TICKETS,
                  lane->stream);
    if (program->record->host_bytes > 0)
        AOTC_CUDA(calls, cuMemAllocHost, &state->host, program->record->host_bytes);
    if (calls->status == AOTC_OK && has_routines)
        calls->status =
            aotc_pages_reserve(program->scratch_bytes, &state->routine_scratch, calls->diag);
    aotc_spaces spaces = {aotc_device_pointer(state->memory),
                          aotc_device_pointer(state->resident->weights), state->host, state->ports};
    spaces.key = state->key;
    if (state->resident->mirror)
        spaces.tables = aotc_device_pointer(state->resident->mirror->memory);
    aotc_instance_locate_operands(state->instance, &spaces);
}

static void open_handle(aotc_cuda_calls *calls, aotc_lane *lane, bool conv)
{
    if (conv && !lane->cudnn) {
        if (!calls->api->cudnnCreate)
            aotc_cuda_open(calls, AOTC_CUDA_CUDNN);
        AOTC_CUDA(calls, cudnnCreate, &lane->cudnn);
        AOTC_CUDA(calls, cudnnSetStream, lane->cudnn, lane->stream);
    } else if (!conv && !lane->cublas) {
        if (!calls->api->cublasLtCreate)
            aotc_cuda_open(calls, AOTC_CUDA_CUBLASLT);
        AOTC_CUDA(calls, cublasLtCreate, &lane->cublas);
    }
}

static aotc_product *plan_product(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t index)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_step *step = &program->steps[index];
    void *const *operands = state->instance->addresses + step->operands.first;
    aotc_lane *lane = aotc_lane_of(state, step);
    aotc_product wanted = {
        .call = &program->calls[program->slices[step->detail].call],
        .lane = lane,
        .flags = step->flags,
        .source = operands[0],
        .weights = operands[1],
        .bias = step->flags & AOTC_STEP_BIAS ? operands[2] : NULL,
        .residual = step->flags & AOTC_STEP_RESIDUAL ? operands[3] : NULL,
        .result = step->scratch_bytes > 0 ? lane->scratch : operands[step->operands.count - 1],
    };
    bool conv = wanted.call->kind == AOTC_CALL_CONV;
    aotc_product *(*plan_it)(aotc_cuda_calls *, const aotc_product *) =
        conv ? aotc_cuda_plan_conv : aotc_cuda_plan_matmul;
    open_handle(calls, lane, conv);
    if (calls->status != AOTC_OK)
        return NULL;
    /* The libraries' ReLU turns a NaN into 0, so the step's kernel does such an epilogue. */
    bool may_fuse = (step->flags & AOTC_STEP_BIAS) && !(step->flags & AOTC_STEP_RELU);
    aotc_product *product = may_fuse ? plan_it(&(aotc_cuda_calls){calls->api}, &wanted) : NULL;
    if (product)
        return product;
    wanted.flags &= ~(uint32_t)AOTC_STEP_EPILOGUE_FLAGS;
    product = plan_it(calls, &wanted);
    if (!product)
        aotc_blame_step(program, index, calls->diag);
    return product;
}

static void plan_products(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    uint32_t steps = program->record->steps.count;
    state->products = aotc_cuda_calloc(calls, steps, sizeof(aotc_product *));
    for (uint32_t i = 0; calls->status == AOTC_OK && i < steps; i++) {
        if (program->steps[i].kind != AOTC_STEP_LIBRARY)
            continue;
        aotc_product *product = state->products[i] = plan_product(calls, state, i);
        if (product && product->lane->workspace_bytes < product->workspace_bytes)
            product->lane->workspace_bytes = product->workspace_bytes;
    }
    allocate(calls, state, &state->workspaces, deal_workspaces);
    for (uint32_t i = 0; calls->status == AOTC_OK && i < steps; i++) {
        if (state->products[i] && state->products[i]->bind)
            state->products[i]->bind(calls, state->products[i]);
    }
}

void aotc_cuda_prepare(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    state->lanes = aotc_cuda_calloc(calls, state->lane_count, sizeof *state->lanes);
    if (!state->lanes)
        return;
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        AOTC_CUDA(calls, cuStreamCreate, &state->lanes[lane].stream, CU_STREAM_NON_BLOCKING);
    AOTC_CUDA(calls, cuEventCreate, &state->entry, CU_EVENT_DISABLE_TIMING);
    AOTC_CUDA(calls, cuEventCreate, &state->exit, CU_EVENT_DISABLE_TIMING);
    if (state->lane_count > 1)
        aotc_cuda_streams_create(calls, state);
    aotc_resident_join(calls, state);
    if (!state->resident)
        return;
    reserve_device_memory(calls, state);
    plan_products(calls, state);
    if (calls->status == AOTC_OK)
        calls->status = aotc_custom_steps_start(&state->instance->current->customs, calls->diag);
}

/* What is in use goes before what it uses: graph, plans, handles, events, streams, code, memory. */
void aotc_cuda_release(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_lane *lanes = state->lanes, *end = lanes ? lanes + state->lane_count : NULL;
    for (aotc_lane *lane = lanes; lane != end; lane++)
        AOTC_CUDA_RELEASE(calls, cuStreamSynchronize, lane->stream);
    aotc_custom_steps_stop(&state->instance->current->customs);
    AOTC_CUDA_RELEASE(calls, cuGraphExecDestroy, state->graph);
    for (uint32_t i = 0; state->products && i < state->instance->program->record->steps.count;
         i++) {
        if (state->products[i])
            state->products[i]->destroy(calls, state->products[i]);
    }
    for (aotc_lane *lane = lanes; lane != end; lane++) {
        AOTC_CUDA_RELEASE(calls, cudnnDestroy, lane->cudnn);
        AOTC_CUDA_RELEASE(calls, cublasLtDestroy, lane->cublas);
    }
    aotc_cuda_streams_release(calls, state);
    aotc_cuda_release_timing(calls, &state->timing);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->entry);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->exit);
    for (aotc_lane *lane = lanes; lane != end; lane++)
        AOTC_CUDA_RELEASE(calls, cuStreamDestroy, lane->stream);
    aotc_resident_leave(calls, state);
    AOTC_CUDA_RELEASE(calls, cuMemFree, state->workspaces);
    AOTC_CUDA_RELEASE(calls, cuMemFree, state->memory);
    AOTC_CUDA_RELEASE(calls, cuMemFreeHost, state->host);
    aotc_pages_release(&state->routine_scratch);
    free(state->products);
    free(state->parameters);
    free(state->ports);
    free(state->lanes);
}

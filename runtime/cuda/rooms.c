/* The memory that steps work in, and each variant's places there. */
#include "runtime/cuda/state.h"

void aotc_cuda_free(aotc_cuda_calls *calls, aotc_cuda_block *block, bool on_host)
{
    if (on_host)
        AOTC_CUDA_RELEASE(calls, cuMemFreeHost, block->start);
    else
        AOTC_CUDA_RELEASE(calls, cuMemFree, aotc_device_address(block->start));
    *block = (aotc_cuda_block){0};
}

void aotc_cuda_reserve(aotc_cuda_calls *calls, aotc_cuda_block *block, uint64_t bytes, bool on_host)
{
    if (calls->status != AOTC_OK || bytes <= block->bytes)
        return;
    aotc_cuda_free(calls, block, on_host);
    void *pinned = NULL;
    CUdeviceptr address = 0;
    if (on_host)
        AOTC_CUDA(calls, cuMemAllocHost, &pinned, bytes);
    else
        AOTC_CUDA(calls, cuMemAlloc, &address, bytes);
    if (calls->status == AOTC_OK)
        *block = (aotc_cuda_block){on_host ? pinned : aotc_device_pointer(address), bytes};
}

/* Deals out aligned pieces of a block, which may yet be too small for them. */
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

static void raise_to(uint64_t *need, uint64_t bytes)
{
    *need = *need > bytes ? *need : bytes;
}

static void place_lane(aotc_cuda_state *state, aotc_lane *lane, carving *memory,
                       carving *workspaces)
{
    const aotc_program *program = state->instance->program;
    uint64_t scratch_bytes = 0, workspace_bytes = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        const aotc_product *product = aotc_variant_of(state)->products[i];
        if (aotc_lane_of(state, step) != lane || step->kind == AOTC_STEP_ROUTINE)
            continue;
        raise_to(&scratch_bytes, step->scratch_bytes);
        raise_to(&workspace_bytes, product ? product->workspace_bytes : 0);
    }
    lane->scratch = carve(memory, scratch_bytes);
    lane->workspace = carve(workspaces, workspace_bytes);
}

/* A cache is one block for its input and its output. Caches come first, so that they stay where
 * they are while the other sizes change. */
static void place_stand_ins(aotc_cuda_state *state, carving *memory)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = 0; i < aotc_program_state_count(program); i++) {
        uint64_t bytes = 0;
        if (aotc_state_room_bytes(program, i, &bytes))
            state->ports[aotc_state_input_port(program, i)].stand_in =
                state->ports[aotc_state_output_port(program, i)].stand_in = carve(memory, bytes);
    }
    for (size_t i = 0; i < aotc_program_port_count(program); i++) {
        if (!aotc_port_is_cache(program, i))
            state->ports[i].stand_in = carve(memory, program->ports[i].bytes);
        state->port_addresses[i] = state->ports[i].stand_in;
    }
}

void aotc_cuda_place(aotc_cuda_state *state, aotc_room_needs *needs)
{
    const aotc_program *program = state->instance->program;
    const aotc_cuda_room *room = aotc_cuda_room_of(state);
    carving memory = {aotc_device_address(room->memory.start)};
    carving workspaces = {aotc_device_address(room->workspaces.start)};
    place_stand_ins(state, &memory);
    state->arena =
        carve(&memory, program->record->arena_bytes > 0 ? program->record->arena_bytes : 1);
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        place_lane(state, &state->lanes[lane], &memory, &workspaces);
    raise_to(&needs->memory, memory.used);
    raise_to(&needs->workspaces, workspaces.used);
    raise_to(&needs->host, program->record->host_bytes);
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        if (program->steps[i].kind == AOTC_STEP_ROUTINE)
            raise_to(&needs->routine_scratch, program->scratch_bytes + 1);
    }
    aotc_cuda_locate_operands(state);
    state->placed = aotc_variant_of(state);
}

void aotc_cuda_locate_operands(aotc_cuda_state *state)
{
    const aotc_cuda_room *room = aotc_cuda_room_of(state);
    const aotc_resident *resident = aotc_cuda_set_of(state)->resident;
    aotc_spaces spaces = {
        .arena = state->arena,
        .weights = aotc_device_pointer(resident->weights),
        .host = room->host.start,
        .ports = state->port_addresses,
        .tables = resident->mirror ? aotc_device_pointer(resident->mirror->memory) : NULL,
        .key = state->key,
    };
    aotc_instance_locate_operands(state->instance, &spaces);
}

bool aotc_room_holds(const aotc_cuda_room *room, aotc_room_needs needs)
{
    return needs.memory <= room->memory.bytes && needs.workspaces <= room->workspaces.bytes &&
           needs.host <= room->host.bytes && needs.routine_scratch <= room->routine_scratch.size;
}

void aotc_room_grow(aotc_cuda_calls *calls, aotc_cuda_room *room, aotc_room_needs needs)
{
    aotc_cuda_reserve(calls, &room->memory, needs.memory, false);
    aotc_cuda_reserve(calls, &room->workspaces, needs.workspaces, false);
    aotc_cuda_reserve(calls, &room->host, needs.host, true);
    if (calls->status != AOTC_OK || needs.routine_scratch <= room->routine_scratch.size)
        return;
    aotc_pages_release(&room->routine_scratch);
    calls->status = aotc_pages_reserve(needs.routine_scratch, &room->routine_scratch, calls->diag);
}

void aotc_room_release(aotc_cuda_calls *calls, aotc_cuda_room *room)
{
    aotc_cuda_free(calls, &room->workspaces, false);
    aotc_cuda_free(calls, &room->memory, false);
    aotc_cuda_free(calls, &room->host, true);
    aotc_pages_release(&room->routine_scratch);
}

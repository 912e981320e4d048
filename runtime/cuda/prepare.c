/* Gives an instance its streams, its events and its shape sets, and takes them back. */
#include <stdlib.h>

#include "runtime/cuda/state.h"

void *aotc_cuda_calloc(aotc_cuda_calls *calls, size_t count, size_t size)
{
    void *memory = calls->status == AOTC_OK ? calloc(count > 0 ? count : 1, size) : NULL;
    if (!memory)
        AOTC_CUDA_FAIL(calls, AOTC_ERR_MEMORY, "out of memory");
    return memory;
}

static void allocate_lists(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *sets = state->instance->sets;
    uint32_t set_count = state->instance->plan->set_count;
    int64_t parameters = 0, axes = 0;
    for (const aotc_program *program = sets; program < sets + set_count; program++) {
        int64_t extents = (int64_t)program->counts[AOTC_SECTION_ARGUMENTS];
        for (uint32_t i = 0; i < program->record->steps.count; i++)
            parameters = aotc_max_i64(parameters, program->steps[i].operands.count + extents + 2);
        axes = aotc_max_i64(axes, (int64_t)program->counts[AOTC_SECTION_AXES]);
    }
    size_t ports = aotc_program_port_count(sets);
    state->parameters = aotc_cuda_calloc(calls, (size_t)parameters, sizeof(void *));
    state->counts = aotc_cuda_calloc(calls, (size_t)axes, sizeof *state->counts);
    state->ports = aotc_cuda_calloc(calls, ports, sizeof *state->ports);
    state->port_addresses = aotc_cuda_calloc(calls, ports, sizeof(void *));
    state->is_signalled = aotc_cuda_calloc(calls, state->event_count, sizeof(bool));
    state->events = aotc_cuda_calloc(calls, state->event_count, sizeof(CUevent));
    state->sets = aotc_cuda_calloc(calls, set_count, sizeof *state->sets);
    state->lanes = aotc_cuda_calloc(calls, state->lane_count, sizeof *state->lanes);
}

static void open_lanes(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    for (aotc_lane *lane = state->lanes; lane < state->lanes + state->lane_count; lane++) {
        AOTC_CUDA(calls, cuStreamCreate, &lane->stream, CU_STREAM_NON_BLOCKING);
        if (state->lane_count > 1)
            AOTC_CUDA(calls, cuEventCreate, &lane->joint, CU_EVENT_DISABLE_TIMING);
    }
    for (uint32_t i = 0; i < state->event_count; i++)
        AOTC_CUDA(calls, cuEventCreate, &state->events[i], CU_EVENT_DISABLE_TIMING);
    AOTC_CUDA(calls, cuEventCreate, &state->entry, CU_EVENT_DISABLE_TIMING);
    AOTC_CUDA(calls, cuEventCreate, &state->exit, CU_EVENT_DISABLE_TIMING);
}

static void issue_tickets(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    size_t count = (size_t)state->lane_count * AOTC_CUDA_TICKETS;
    aotc_cuda_reserve(calls, &state->tickets, count * sizeof(uint32_t) + sizeof(int64_t), false);
    AOTC_CUDA(calls, cuMemsetD32Async, aotc_device_address(state->tickets.start), 0, count,
              state->lanes[0].stream);
    if (calls->status != AOTC_OK)
        return;
    uint32_t *tickets = state->tickets.start;
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        state->lanes[lane].tickets = tickets + lane * AOTC_CUDA_TICKETS;
    state->key = tickets + count;
}

void aotc_cuda_prepare(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_instance *instance = state->instance;
    allocate_lists(calls, state);
    if (calls->status != AOTC_OK)
        return;
    open_lanes(calls, state);
    issue_tickets(calls, state);
    aotc_cuda_reserve_staging(calls, state);
    for (uint32_t set = 0; calls->status == AOTC_OK && set < instance->plan->set_count; set++) {
        aotc_instance_select_set(instance, set);
        aotc_resident_join(calls, state);
        aotc_cuda_find_movable_ports(calls, state);
        if (calls->status == AOTC_OK)
            calls->status = aotc_custom_steps_start(&instance->current->customs, calls->diag);
    }
    aotc_cuda_make_fixed_variants(calls, state);
    AOTC_CUDA(calls, cuStreamSynchronize, state->lanes[0].stream);
}

static void close_lanes(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        aotc_cuda_destroy_handles(calls, &state->lanes[lane]);
    aotc_cuda_release_timing(calls, &state->timing);
    for (uint32_t i = 0; i < state->event_count; i++)
        AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->events[i]);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->entry);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->exit);
    for (uint32_t lane = 0; lane < state->lane_count; lane++) {
        AOTC_CUDA_RELEASE(calls, cuEventDestroy, state->lanes[lane].joint);
        AOTC_CUDA_RELEASE(calls, cuStreamDestroy, state->lanes[lane].stream);
    }
}

/* What is in use goes before what it uses. The first shape set holds the weights of all. */
static void release_from_device(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_instance *instance = state->instance;
    aotc_cuda_wait_until_idle(calls, state);
    for (uint32_t set = 0; set < instance->plan->set_count; set++)
        aotc_custom_steps_stop(&instance->programs[set].customs);
    aotc_cuda_drop_variants(calls, state, true);
    aotc_cuda_drop_variants(calls, state, false);
    close_lanes(calls, state);
    for (uint32_t set = instance->plan->set_count; set-- > 0;) {
        aotc_instance_select_set(instance, set);
        aotc_resident_leave(calls, state);
        free(state->sets[set].is_movable);
    }
    aotc_cuda_free(calls, &state->tickets, false);
    aotc_cuda_free(calls, &state->staging, true);
}

void aotc_cuda_release(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    if (state->lanes)
        release_from_device(calls, state);
    free(state->parameters);
    free(state->counts);
    free(state->ports);
    free(state->port_addresses);
    free(state->is_signalled);
    free(state->events);
    free(state->sets);
    free(state->lanes);
}

/* The caller's buffers. Kernels use those on the device where they lie, if they can. Others are
 * copied to and from stand-ins: pageable ones by way of pinned memory, as the driver would make the
 * host wait for their copies. */
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/state.h"

enum {
    MOST_STAGING_BYTES = 8 << 20,
    /* The device fetches one piece while the host stages the next. */
    STAGED_PIECE_BYTES = 256 << 10
};

static uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void aotc_cuda_reserve_staging(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *sets = state->instance->sets;
    uint64_t most = 0;
    for (const aotc_program *program = sets; program < sets + sets->plan->set_count; program++) {
        uint64_t bytes = aotc_program_is_open(program) ? MOST_STAGING_BYTES : 0;
        for (size_t i = 0; i < aotc_program_port_count(program); i++)
            bytes = least_of(bytes + program->ports[i].bytes, MOST_STAGING_BYTES);
        most = bytes > most ? bytes : most;
    }
    aotc_cuda_reserve(calls, &state->staging, most, true);
}

/* Asked in each run, since an address may have been freed and given out again. Memory that the
 * driver does not know has the type 0, and that of a pool has no context. */
static bool is_on_the_device(aotc_cuda_calls *calls, const aotc_cuda_state *state,
                             aotc_cuda_port *port)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 0, is_managed = 0;
    int device = -1;
    CUcontext context = NULL;
    if (port->callers.bytes > 0)
        AOTC_CUDA(calls, cuPointerGetAttributes, AOTC_COUNT(asked), asked,
                  (void *[]){&type, &device, &context, &is_managed},
                  aotc_device_address(port->callers.start));
    port->is_pageable = type == 0;
    return type == CU_MEMORYTYPE_DEVICE && device == state->device && !is_managed &&
           (!context || context == state->context);
}

void aotc_cuda_place_ports(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    if (state->placed != aotc_variant_of(state))
        aotc_cuda_place(state, &(aotc_room_needs){0});
    bool moved = false;
    for (size_t i = 0; i < aotc_program_port_count(program); i++) {
        aotc_cuda_port *port = &state->ports[i];
        port->callers = aotc_instance_part(state->instance, i);
        if (aotc_port_is_cache(program, i))
            port->callers.bytes = 0;
        port->staged = NULL;
        bool is_used_in_place = is_on_the_device(calls, state, port) &&
                                aotc_cuda_set_of(state)->is_movable[i] &&
                                port->callers.bytes == program->ports[i].bytes &&
                                (uintptr_t)port->callers.start % AOTC_CUDA_ALIGNMENT == 0;
        void *address = is_used_in_place ? port->callers.start : port->stand_in;
        moved |= state->port_addresses[i] != address;
        state->port_addresses[i] = address;
    }
    if (moved)
        aotc_cuda_locate_operands(state);
    state->staged_bytes = 0;
}

typedef struct host_copy {
    void *to;
    const void *from;
    size_t bytes;
} host_copy;

static void CUDA_CB perform_host_copy(void *context)
{
    host_copy *copy = context;
    memcpy(copy->to, copy->from, copy->bytes);
    free(copy);
}

/* A thread of the driver's does it when the stream gets there. */
static void queue_host_copy(aotc_cuda_calls *calls, host_copy wanted, CUstream stream)
{
    host_copy *copy = aotc_cuda_calloc(calls, 1, sizeof *copy);
    if (copy)
        *copy = wanted;
    AOTC_CUDA(calls, cuLaunchHostFunc, stream, perform_host_copy, copy);
    if (calls->status != AOTC_OK)
        free(copy);
}

/* The stream's order lets each piece have all of the pinned memory. */
static void queue_staged_copy(aotc_cuda_calls *calls, const aotc_cuda_state *state, host_copy whole,
                              bool to_device, CUstream stream)
{
    void *pinned = state->staging.start;
    for (size_t at = 0; at < whole.bytes; at += state->staging.bytes) {
        size_t bytes = least_of(whole.bytes - at, state->staging.bytes);
        void *to = (char *)whole.to + at;
        const void *from = (const char *)whole.from + at;
        if (to_device) {
            queue_host_copy(calls, (host_copy){pinned, from, bytes}, stream);
            aotc_cuda_copy(calls, to, pinned, bytes, stream);
        } else {
            aotc_cuda_copy(calls, pinned, from, bytes, stream);
            queue_host_copy(calls, (host_copy){to, pinned, bytes}, stream);
        }
    }
}

/* For a host that waits anyway. NULL if the copy is better left to the driver. */
static unsigned char *take_staging(aotc_cuda_state *state, const aotc_cuda_port *port)
{
    if (!port->is_pageable || port->callers.bytes > state->staging.bytes - state->staged_bytes)
        return NULL;
    state->staged_bytes += port->callers.bytes;
    return (unsigned char *)state->staging.start + (state->staged_bytes - port->callers.bytes);
}

static void send_input(aotc_cuda_calls *calls, aotc_cuda_state *state, const aotc_cuda_port *port,
                       aotc_cuda_route route)
{
    aotc_part from = port->callers;
    if (port->is_pageable && !route.host_waits) {
        queue_staged_copy(calls, state, (host_copy){port->stand_in, from.start, from.bytes}, true,
                          route.stream);
        return;
    }
    unsigned char *pinned = take_staging(state, port);
    if (!pinned)
        aotc_cuda_copy(calls, port->stand_in, from.start, from.bytes, route.stream);
    for (size_t at = 0; pinned && at < from.bytes; at += STAGED_PIECE_BYTES) {
        size_t bytes = least_of(from.bytes - at, STAGED_PIECE_BYTES);
        aotc_cuda_copy(calls, (char *)port->stand_in + at,
                       memcpy(pinned + at, from.start + at, bytes), bytes, route.stream);
    }
}

static bool needs_copy(const aotc_cuda_state *state, size_t port)
{
    return state->ports[port].callers.bytes > 0 &&
           state->port_addresses[port] == state->ports[port].stand_in;
}

void aotc_cuda_send_inputs(aotc_cuda_calls *calls, aotc_cuda_state *state, aotc_cuda_route route)
{
    const aotc_program *program = state->instance->program;
    if (program->draws)
        aotc_cuda_set_int64(calls, state->key, (uint64_t)state->instance->seeding.key,
                            route.stream);
    aotc_cuda_send_caches(calls, state, route.stream);
    for (size_t i = 0; calls->status == AOTC_OK && i < aotc_program_input_count(program); i++) {
        if (!needs_copy(state, i))
            continue;
        const aotc_cuda_port *port = &state->ports[i];
        send_input(calls, state, port, route);
        /* Where the batch is too small, its rows are repeated. */
        for (size_t at = port->callers.bytes, end = program->ports[i].bytes; at < end; at *= 2)
            aotc_cuda_copy(calls, (char *)port->stand_in + at, port->stand_in,
                           least_of(at, end - at), route.stream);
    }
}

void aotc_cuda_fetch_outputs(aotc_cuda_calls *calls, aotc_cuda_state *state, aotc_cuda_route route)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = aotc_program_input_count(program); i < aotc_program_port_count(program); i++) {
        if (!needs_copy(state, i))
            continue;
        aotc_cuda_port *port = &state->ports[i];
        aotc_part to = port->callers;
        if (port->is_pageable && !route.host_waits) {
            queue_staged_copy(calls, state, (host_copy){to.start, port->stand_in, to.bytes}, false,
                              route.stream);
            continue;
        }
        port->staged = take_staging(state, port);
        aotc_cuda_copy(calls, port->staged ? port->staged : to.start, port->stand_in, to.bytes,
                       route.stream);
    }
    aotc_cuda_fetch_caches(calls, state, route.stream);
}

void aotc_cuda_take_staged_outputs(const aotc_cuda_state *state)
{
    for (size_t i = 0; i < aotc_program_port_count(state->instance->program); i++) {
        const aotc_cuda_port *port = &state->ports[i];
        if (port->staged)
            memcpy(port->callers.start, port->staged, port->callers.bytes);
    }
}

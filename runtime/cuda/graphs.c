/* Captures the stretches of steps in which the host has no work as CUDA graphs. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/state.h"

enum {
    MOST_CAPTURED_STEPS = 50000, /* a graph holds every round of a loop */
    /* Any thread that waits for the whole device spoils a capture, and other libraries may. */
    CAPTURE_ATTEMPTS = 4,
    /* Telling more launches that a buffer has moved would take far longer than copying it. */
    MOST_LAUNCHES_OF_MOVABLE_PORT = 16
};

/* It is one for the process, as the device's primary context is. */
static pthread_rwlock_t *capture_lock(void)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    return &lock;
}

void aotc_cuda_hold_off_captures(void)
{
    pthread_rwlock_wrlock(capture_lock());
}

void aotc_cuda_allow_captures(void)
{
    pthread_rwlock_unlock(capture_lock());
}

/* How many steps this one comes to with its loops unrolled: too many, if the host has a part. */
static double unrolled_steps(const aotc_plan_step *step)
{
    const double too_many = MOST_CAPTURED_STEPS + 1;
    switch (step->kind) {
    case AOTC_STEP_ROUTINE:
    case AOTC_STEP_BRANCH:
    case AOTC_STEP_CUSTOM: return too_many;
    case AOTC_STEP_LOOP: break;
    default: return aotc_step_renames(step) ? 0 : 1;
    }
    if (step->operands.count > 1)
        return too_many;
    double body = step->flags & AOTC_STEP_PASSES_ROUND ? 0 : 1;
    for (uint32_t i = 1; i <= step->detail; i += 1 + aotc_step_nested_count(step + i))
        body += unrolled_steps(step + i);
    return body * (double)step->count;
}

/* Goes on from `first` for as long as steps fit a graph, or for as long as none does. */
static aotc_stretch find_stretch(const aotc_program *program, uint32_t first, bool *out_fits)
{
    *out_fits = unrolled_steps(&program->steps[first]) <= MOST_CAPTURED_STEPS;
    uint32_t end = first;
    for (double total = 0; end < program->record->steps.count;
         end += 1 + aotc_step_nested_count(&program->steps[end])) {
        double steps = unrolled_steps(&program->steps[end]);
        total += steps;
        if (*out_fits ? total > MOST_CAPTURED_STEPS : steps <= MOST_CAPTURED_STEPS)
            break;
    }
    return (aotc_stretch){.first = first, .end = end};
}

/* Returns whether the capture was spoilt, so that another may succeed. */
static bool try_capture(aotc_cuda_calls *calls, aotc_cuda_state *state, aotc_stretch *stretch)
{
    CUstream origin = state->lanes[0].stream;
    AOTC_CUDA(calls, cuStreamBeginCapture, origin, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    if (calls->status != AOTC_OK)
        return false;
    state->capturing = stretch;
    aotc_cuda_issue_steps(calls, state, stretch->first, stretch->end);
    state->capturing = NULL;
    CUresult ended = calls->api->cuStreamEndCapture(origin, &stretch->graph);
    aotc_cuda_note(calls, "cuStreamEndCapture", ended);
    return ended == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

static void capture_stretch(aotc_cuda_calls *calls, aotc_cuda_state *state, aotc_stretch *stretch)
{
    aotc_variant *variant = aotc_variant_of(state);
    uint32_t earlier_launches = variant->port_launch_count;
    pthread_rwlock_rdlock(capture_lock());
    for (int attempt = 1; try_capture(calls, state, stretch) && attempt < CAPTURE_ATTEMPTS;
         attempt++) {
        calls->status = AOTC_OK;
        variant->port_launch_count = earlier_launches;
    }
    pthread_rwlock_unlock(capture_lock());
    CUgraphExec executable = NULL;
    AOTC_CUDA(calls, cuGraphInstantiate, &executable, stretch->graph, 0);
    if (calls->status == AOTC_OK) {
        stretch->executable = executable;
        variant->graph_count++;
    }
}

void aotc_cuda_capture(aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    aotc_variant *variant = aotc_variant_of(state);
    aotc_diag why;
    aotc_cuda_calls calls = {&state->api, &why};
    size_t ports = aotc_program_port_count(program);
    uint32_t steps = program->record->steps.count;
    variant->was_captured = true;
    variant->stretches = aotc_cuda_calloc(&calls, steps, sizeof *variant->stretches);
    variant->port_launches =
        aotc_cuda_calloc(&calls, ports * MOST_LAUNCHES_OF_MOVABLE_PORT, sizeof(aotc_port_launch));
    variant->captured_ports = aotc_cuda_calloc(&calls, ports, sizeof(void *));
    for (uint32_t first = 0; calls.status == AOTC_OK && first < steps;) {
        bool fits;
        aotc_stretch *stretch = &variant->stretches[variant->stretch_count++];
        *stretch = find_stretch(program, first, &fits);
        if (fits)
            capture_stretch(&calls, state, stretch);
        first = stretch->end;
    }
    if (calls.status == AOTC_OK) {
        memcpy(variant->captured_ports, state->port_addresses, ports * sizeof(void *));
        return;
    }
    aotc_cuda_release_graphs(&calls, variant);
    state->capture_status = calls.status;
    state->capture_diag = why;
}

void aotc_cuda_release_graphs(aotc_cuda_calls *calls, aotc_variant *variant)
{
    for (uint32_t i = 0; i < variant->stretch_count; i++) {
        AOTC_CUDA_RELEASE(calls, cuGraphExecDestroy, variant->stretches[i].executable);
        AOTC_CUDA_RELEASE(calls, cuGraphDestroy, variant->stretches[i].graph);
    }
    free(variant->stretches);
    free(variant->port_launches);
    free(variant->captured_ports);
    variant->stretches = NULL;
    variant->port_launches = NULL;
    variant->captured_ports = NULL;
    variant->stretch_count = variant->graph_count = variant->port_launch_count = 0;
}

/* The plan's own counts are the most at any size. */
void aotc_cuda_find_movable_ports(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program->origin;
    size_t ports = aotc_program_port_count(program);
    bool *is_movable = aotc_cuda_calloc(calls, ports, sizeof(bool));
    uint64_t *launches = aotc_cuda_calloc(calls, ports, sizeof *launches);
    aotc_cuda_set_of(state)->is_movable = is_movable;
    for (uint32_t i = 0, nested_end = 0; launches && i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        bool can_follow = step->kind == AOTC_STEP_KERNEL && i >= nested_end;
        for (uint32_t j = 0; j < step->operands.count; j++) {
            uint32_t port = aotc_port_of(program, &program->operands[step->operands.first + j]);
            if (port != AOTC_PLAN_NONE)
                launches[port] += can_follow ? step->count : MOST_LAUNCHES_OF_MOVABLE_PORT + 1;
        }
        nested_end = (uint32_t)aotc_max_i64(nested_end, i + 1 + aotc_step_nested_count(step));
    }
    for (size_t port = 0; launches && port < ports; port++)
        is_movable[port] = launches[port] <= MOST_LAUNCHES_OF_MOVABLE_PORT;
    free(launches);
}

/* With `captured_ports`, only those count that are no longer there. */
static bool touches_movable_port(const aotc_cuda_state *state, uint32_t step,
                                 void *const *captured_ports)
{
    const aotc_program *program = state->instance->program;
    aotc_plan_range operands = program->steps[step].operands;
    for (uint32_t i = 0; i < operands.count; i++) {
        uint32_t port = aotc_port_of(program, &program->operands[operands.first + i]);
        if (port != AOTC_PLAN_NONE && aotc_cuda_set_of(state)->is_movable[port] &&
            (!captured_ports || captured_ports[port] != state->port_addresses[port]))
            return true;
    }
    return false;
}

void aotc_cuda_note_launch(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t step,
                           uint32_t launch)
{
    if (!touches_movable_port(state, step, NULL))
        return;
    CUstream stream = aotc_lane_of(state, &state->instance->program->steps[step])->stream;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode *latest = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;
    AOTC_CUDA(calls, cuStreamGetCaptureInfo, stream, &status, NULL, NULL, &latest, &edges, &count);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 1)
        AOTC_CUDA_FAIL(calls, AOTC_ERR_LIBRARY, "the CUDA driver: a launch has left no node");
    aotc_variant *variant = aotc_variant_of(state);
    if (calls->status == AOTC_OK)
        variant->port_launches[variant->port_launch_count++] = (aotc_port_launch){
            .stretch = state->capturing, .node = *latest, .step = step, .launch = launch};
}

void aotc_cuda_follow_ports(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_variant *variant = aotc_variant_of(state);
    size_t bytes = aotc_program_port_count(state->instance->program) * sizeof(void *);
    if (memcmp(variant->captured_ports, state->port_addresses, bytes) == 0)
        return;
    for (uint32_t i = 0; i < variant->port_launch_count; i++) {
        const aotc_port_launch *told = &variant->port_launches[i];
        if (!touches_movable_port(state, told->step, variant->captured_ports))
            continue;
        CUDA_KERNEL_NODE_PARAMS launch = aotc_cuda_describe_launch(state, told->step, told->launch);
        AOTC_CUDA(calls, cuGraphExecKernelNodeSetParams, told->stretch->executable, told->node,
                  &launch);
    }
    if (calls->status == AOTC_OK)
        memcpy(variant->captured_ports, state->port_addresses, bytes);
    else
        memset(variant->captured_ports, 0, bytes);
}

/* An instance of a CUDA plan, as the rest of the runtime sees it. Each call makes the device's
 * primary context current, and leaves the caller's as it was. */
#include <stdlib.h>
#include <unistd.h>

#include "runtime/cuda/state.h"

static aotc_cuda_calls enter_context(aotc_cuda_state *state, aotc_diag *diag)
{
    aotc_cuda_calls calls = {&state->api, diag};
    if (state->process != getpid())
        AOTC_CUDA_FAIL(&calls, AOTC_ERR_UNSUPPORTED,
                       "CUDA does not survive fork(); create instances only after forking");
    AOTC_CUDA(&calls, cuCtxPushCurrent, state->context);
    return calls;
}

static aotc_status leave_context(aotc_cuda_calls *calls)
{
    CUcontext ours;
    aotc_cuda_note_release(calls, "cuCtxPopCurrent", calls->api->cuCtxPopCurrent(&ours));
    return calls->status;
}

static aotc_status bind_on_device(aotc_device *device, aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    aotc_cuda_choose_variant(&calls, state);
    return leave_context(&calls);
}

static aotc_status run_on_device(aotc_device *device, aotc_observer *observer, void *context,
                                 aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    aotc_cuda_run(&calls, state, observer, context);
    return leave_context(&calls);
}

static aotc_status enqueue_on_device(aotc_device *device, void *stream, aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    aotc_cuda_enqueue(&calls, state, stream);
    return leave_context(&calls);
}

static aotc_status count_graphs(const aotc_device *device, size_t *out_count, aotc_diag *diag)
{
    const aotc_cuda_state *state = (const aotc_cuda_state *)device;
    *out_count = aotc_variant_of(state) ? aotc_variant_of(state)->graph_count : 0;
    if (state->capture_status == AOTC_OK)
        return AOTC_OK;
    return aotc_fail(diag, state->capture_status,
                     "no CUDA graph could be captured, so steps are issued one by one: %s",
                     state->capture_diag.message);
}

static aotc_status measure_on_device(aotc_device *device, uint32_t step, int64_t *out_nanoseconds,
                                     aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    *out_nanoseconds = aotc_cuda_measure_step(&calls, state, step);
    return leave_context(&calls);
}

static size_t grown_bytes_on_device(const aotc_device *device)
{
    const aotc_cuda_room *room = &((const aotc_cuda_state *)device)->open_room;
    return room->memory.bytes + room->workspaces.bytes + room->host.bytes +
           room->routine_scratch.size;
}

static void trim_device(aotc_device *device)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, NULL);
    if (calls.status != AOTC_OK)
        return;
    aotc_cuda_wait_until_idle(&calls, state);
    aotc_cuda_drop_variants(&calls, state, true);
    leave_context(&calls);
}

/* A forked child, and a process whose driver has shut down, must leave the libraries alone. They
 * keep a little of the host's memory instead. */
static aotc_status close_device(aotc_device *device, aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = {&state->api, diag};
    CUresult entered = CUDA_ERROR_DEINITIALIZED;
    if (state->context && state->process == getpid())
        entered = state->api.cuCtxPushCurrent(state->context);
    if (entered != CUDA_ERROR_DEINITIALIZED) {
        aotc_cuda_note(&calls, "cuCtxPushCurrent", entered);
        aotc_cuda_release(&calls, state);
        if (entered == CUDA_SUCCESS)
            leave_context(&calls);
        aotc_cuda_note_release(&calls, "cuDevicePrimaryCtxRelease",
                               state->api.cuDevicePrimaryCtxRelease(state->device));
    }
    free(state);
    return calls.status;
}

static aotc_status equip_device(aotc_cuda_state *state, const aotc_instance_options *options,
                                aotc_diag *diag)
{
    aotc_cuda_calls calls = {&state->api, diag};
    aotc_cuda_open(&calls, AOTC_CUDA_DRIVER);
    AOTC_CUDA(&calls, cuInit, 0);
    AOTC_CUDA(&calls, cuDeviceGet, &state->device, (int)options->device);
    AOTC_CUDA(&calls, cuDevicePrimaryCtxRetain, &state->context, state->device);
    AOTC_CUDA(&calls, cuCtxPushCurrent, state->context);
    AOTC_TRY(calls.status);
    aotc_cuda_prepare(&calls, state);
    return leave_context(&calls);
}

aotc_status aotc_cuda_device_create(aotc_instance *instance, const aotc_instance_options *options,
                                    aotc_device **out, aotc_diag *diag)
{
    *out = NULL;
    aotc_cuda_state *state = calloc(1, sizeof *state);
    if (!state)
        return aotc_out_of_memory(diag);
    state->base = (aotc_device){.bind = bind_on_device,
                                .run = run_on_device,
                                .enqueue = enqueue_on_device,
                                .count_graphs = count_graphs,
                                .measure = measure_on_device,
                                .grown_bytes = grown_bytes_on_device,
                                .trim = trim_device,
                                .close = close_device};
    state->instance = instance;
    state->process = getpid();
    state->wants_graphs = !(options->flags & AOTC_INSTANCE_NO_GRAPH);
    state->lane_count = 1;
    for (uint32_t set = 0; options->engine != AOTC_ENGINE_SERIAL && set < instance->plan->set_count;
         set++) {
        const aotc_plan_program *record = instance->sets[set].record;
        state->lane_count = (uint32_t)aotc_max_i64(state->lane_count, record->stream_count);
        state->event_count = (uint32_t)aotc_max_i64(state->event_count, record->event_count);
    }
    aotc_status status = equip_device(state, options, diag);
    if (status != AOTC_OK) {
        close_device(&state->base, NULL);
        return status;
    }
    *out = &state->base;
    return AOTC_OK;
}

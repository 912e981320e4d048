/* An instance of a CUDA plan: its context, its captured graph, and its runs. The graph works on
 * the device's own copies of the inputs and outputs, so the caller's buffers may move. */
#include <stdlib.h>
#include <unistd.h>

#include "runtime/cuda/state.h"
#include "runtime/tables/tables.h"

enum {
    MOST_CAPTURED_STEPS = 50000 /* a graph holds every round of a loop */
};

static aotc_cuda_calls enter_context(aotc_cuda_state *state, aotc_diag *diag)
{
    aotc_cuda_calls calls = {&state->api, diag};
    if (state->process != getpid())
        AOTC_CUDA_FAIL(&calls, AOTC_ERR_UNSUPPORTED,
                       "CUDA does not survive fork(); create instances only after forking");
    AOTC_CUDA(&calls, cuCtxPushCurrent, state->context);
    return calls;
}

static void leave_context(aotc_cuda_calls *calls)
{
    CUcontext ours;
    aotc_cuda_note_release(calls, "cuCtxPopCurrent", calls->api->cuCtxPopCurrent(&ours));
}

/* Leaves nothing running after a failure too, when the lanes may not have been joined. */
static void wait_for_lanes(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    AOTC_CUDA(calls, cuStreamSynchronize, state->lanes[0].stream);
    for (uint32_t lane = 0; calls->status != AOTC_OK && lane < state->lane_count; lane++)
        calls->api->cuStreamSynchronize(state->lanes[lane].stream);
}

static void issue_all_steps(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_step_runner runner = {aotc_cuda_issue_step, state};
    aotc_streams serial = aotc_serial_streams(state->instance->program, runner);
    aotc_streams *engine = state->engine ? state->engine : &serial;
    for (uint32_t lane = 0; lane < state->lane_count; lane++)
        state->lanes[lane].follows_kernel = false;
    if (calls->status == AOTC_OK)
        calls->status = engine->run(engine, calls->diag);
}

static bool can_be_captured(const aotc_program *program)
{
    struct {
        uint32_t end;
        double rounds;
    } loops[AOTC_PLAN_MAX_NESTING + 1] = {{program->record->steps.count, 1}};
    double issued = 0;
    for (uint32_t i = 0, depth = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        if (aotc_step_uses_host(program, step) || step->kind == AOTC_STEP_CUSTOM)
            return false;
        while (i == loops[depth].end)
            depth--;
        double rounds = loops[depth].rounds;
        if (step->kind == AOTC_STEP_LOOP)
            rounds *= (double)step->count;
        issued += rounds;
        if (aotc_step_nested_count(step) > 0) {
            loops[++depth].end = i + 1 + step->detail;
            loops[depth].rounds = rounds;
        }
    }
    return issued > 0 && issued <= MOST_CAPTURED_STEPS;
}

static void send_key(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    if (state->instance->program->draws)
        aotc_cuda_set_int64(calls, state->key, (uint64_t)state->instance->seeding.key,
                            state->lanes[0].stream);
}

/* The libraries load and allocate on their first call, which a capture forbids. */
static void warm_up(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = 0; i < aotc_program_input_count(program); i++) {
        if (program->ports[i].bytes > 0)
            AOTC_CUDA(calls, cuMemsetD8Async, aotc_device_address(state->ports[i]), 0,
                      program->ports[i].bytes, state->lanes[0].stream);
    }
    send_key(calls, state);
    if (calls->status == AOTC_OK)
        calls->status = aotc_tables_hold(program->plan->tables, calls->diag);
    bool holds_tables = calls->status == AOTC_OK;
    aotc_mirror_refresh(calls, state);
    issue_all_steps(calls, state);
    wait_for_lanes(calls, state);
    if (holds_tables)
        aotc_tables_let_go(program->plan->tables);
}

/* A failure here only leaves the instance without a graph. */
static aotc_status capture(aotc_cuda_state *state, aotc_diag *diag)
{
    aotc_cuda_calls calls = {&state->api, diag};
    CUstream origin = state->lanes[0].stream;
    AOTC_CUDA(&calls, cuStreamBeginCapture, origin, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    AOTC_TRY(calls.status);
    issue_all_steps(&calls, state);
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    aotc_cuda_note(&calls, "cuStreamEndCapture", state->api.cuStreamEndCapture(origin, &graph));
    AOTC_CUDA(&calls, cuGraphInstantiate, &executable, graph, 0);
    if (calls.status == AOTC_OK)
        state->graph = executable;
    AOTC_CUDA_RELEASE(&calls, cuGraphDestroy, graph);
    return calls.status;
}

/* Where the batch is too small, its rows are repeated. */
static void copy_inputs(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    send_key(calls, state);
    for (size_t i = 0; i < aotc_program_input_count(program); i++) {
        aotc_part part = aotc_instance_part(state->instance, i);
        for (size_t at = 0, end = program->ports[i].bytes; at < end; at += part.bytes)
            aotc_cuda_copy(calls, (unsigned char *)state->ports[i] + at, part.start,
                           end - at < part.bytes ? end - at : part.bytes, state->lanes[0].stream);
    }
}

static void copy_outputs(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = aotc_program_input_count(program); i < aotc_program_port_count(program); i++) {
        aotc_part part = aotc_instance_part(state->instance, i);
        aotc_cuda_copy(calls, part.start, state->ports[i], part.bytes, state->lanes[0].stream);
    }
}

static void queue_run(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    copy_inputs(calls, state);
    state->timing.wanted = aotc_profiler_is_on(state->instance->profiler);
    if (state->graph && !state->timing.wanted)
        AOTC_CUDA(calls, cuGraphLaunch, state->graph, state->lanes[0].stream);
    else
        issue_all_steps(calls, state);
    state->timing.wanted = false;
    copy_outputs(calls, state);
    aotc_cuda_read_timing(calls, state);
}

static void show_step(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t index,
                      aotc_observer *observer, void *context)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_step *step = &program->steps[index];
    const aotc_plan_operand *operands = program->operands + step->operands.first;
    void *const *addresses = state->instance->addresses + step->operands.first;
    CUstream stream = aotc_lane_of(state, step)->stream;
    void **copies = aotc_cuda_calloc(calls, step->operands.count, sizeof(void *));
    if (!copies)
        return;
    for (uint32_t i = 0; i < step->operands.count; i++) {
        copies[i] = aotc_cuda_calloc(calls, aotc_operand_extent(&operands[i]), 1);
        aotc_cuda_copy(calls, copies[i], addresses[i], aotc_operand_extent(&operands[i]), stream);
    }
    aotc_cuda_note(calls, "cuStreamSynchronize", calls->api->cuStreamSynchronize(stream));
    if (calls->status == AOTC_OK)
        calls->status = observer(context, index, copies);
    for (uint32_t i = 0; i < step->operands.count; i++) {
        if (operands[i].flags & AOTC_OPERAND_WRITTEN)
            aotc_cuda_copy(calls, addresses[i], copies[i], aotc_operand_extent(&operands[i]),
                           stream);
    }
    aotc_cuda_note(calls, "cuStreamSynchronize", calls->api->cuStreamSynchronize(stream));
    for (uint32_t i = 0; i < step->operands.count; i++)
        free(copies[i]);
    free(copies);
}

static void queue_observed_run(aotc_cuda_calls *calls, aotc_cuda_state *state,
                               aotc_observer *observer, void *context)
{
    const aotc_program *program = state->instance->program;
    copy_inputs(calls, state);
    wait_for_lanes(calls, state);
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count;
         i += 1 + aotc_step_nested_count(&program->steps[i])) {
        aotc_lane_of(state, &program->steps[i])->follows_kernel = false;
        calls->status = aotc_cuda_issue_step(state, i, 0, calls->diag);
        show_step(calls, state, i, observer, context);
    }
    copy_outputs(calls, state);
}

static aotc_status run_on_device(aotc_device *device, aotc_observer *observer, void *context,
                                 aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    aotc_mirror_refresh(&calls, state);
    if (observer)
        queue_observed_run(&calls, state, observer, context);
    else
        queue_run(&calls, state);
    wait_for_lanes(&calls, state);
    leave_context(&calls);
    return calls.status;
}

static aotc_status enqueue_on_device(aotc_device *device, void *stream, aotc_diag *diag)
{
    aotc_cuda_state *state = (aotc_cuda_state *)device;
    aotc_cuda_calls calls = enter_context(state, diag);
    AOTC_TRY(calls.status);
    aotc_mirror_refresh(&calls, state);
    AOTC_CUDA(&calls, cuEventRecord, state->entry, stream);
    AOTC_CUDA(&calls, cuStreamWaitEvent, state->lanes[0].stream, state->entry, 0);
    queue_run(&calls, state);
    AOTC_CUDA(&calls, cuEventRecord, state->exit, state->lanes[0].stream);
    AOTC_CUDA(&calls, cuStreamWaitEvent, stream, state->exit, 0);
    if (state->resident->mirror)
        AOTC_CUDA(&calls, cuStreamWaitEvent, state->resident->mirror->stream, state->exit, 0);
    if (calls.status != AOTC_OK)
        wait_for_lanes(&calls, state);
    leave_context(&calls);
    return calls.status;
}

static aotc_status count_graphs(const aotc_device *device, size_t *out_count, aotc_diag *diag)
{
    const aotc_cuda_state *state = (const aotc_cuda_state *)device;
    *out_count = state->graph != NULL;
    if (state->capture_status == AOTC_OK)
        return AOTC_OK;
    return aotc_fail(diag, state->capture_status,
                     "no CUDA graph could be captured, so steps are issued one by one: %s",
                     state->capture_diag.message);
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
    if (calls.status == AOTC_OK && !(options->flags & AOTC_INSTANCE_NO_GRAPH) &&
        can_be_captured(state->instance->program)) {
        warm_up(&calls, state);
        if (calls.status == AOTC_OK)
            state->capture_status = capture(state, &state->capture_diag);
    }
    leave_context(&calls);
    return calls.status;
}

aotc_status aotc_cuda_device_create(aotc_instance *instance, const aotc_instance_options *options,
                                    aotc_device **out, aotc_diag *diag)
{
    *out = NULL;
    aotc_cuda_state *state = calloc(1, sizeof *state);
    if (!state)
        return aotc_out_of_memory(diag);
    uint32_t streams = instance->program->record->stream_count;
    state->base = (aotc_device){run_on_device, enqueue_on_device, count_graphs, close_device};
    state->instance = instance;
    state->process = getpid();
    state->lane_count = options->engine == AOTC_ENGINE_SERIAL || streams == 0 ? 1 : streams;
    aotc_status status = equip_device(state, options, diag);
    if (status != AOTC_OK) {
        close_device(&state->base, NULL);
        return status;
    }
    *out = &state->base;
    return AOTC_OK;
}

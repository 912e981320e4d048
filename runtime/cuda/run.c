/* One run of the current variant. */
#include "runtime/cuda/state.h"

/* A size that comes only once is not worth a graph, and its first run warms the libraries up. */
static void begin_run(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_variant *variant = aotc_variant_of(state);
    aotc_mirror_refresh(calls, state);
    aotc_cuda_place_ports(calls, state);
    aotc_cuda_clear_guards(calls, state);
    if (calls->status == AOTC_OK && state->wants_graphs && variant->has_run &&
        !variant->was_captured)
        aotc_cuda_capture(state);
}

static bool replays_graphs(const aotc_cuda_state *state)
{
    return aotc_variant_of(state)->graph_count > 0 &&
           !aotc_profiler_is_on(state->instance->profiler);
}

/* `stream` is the first lane's, unless graphs hold all steps. */
static void replay(aotc_cuda_calls *calls, aotc_cuda_state *state, CUstream stream)
{
    const aotc_variant *variant = aotc_variant_of(state);
    aotc_cuda_follow_ports(calls, state);
    for (uint32_t i = 0; i < variant->stretch_count; i++) {
        const aotc_stretch *stretch = &variant->stretches[i];
        if (stretch->executable)
            AOTC_CUDA(calls, cuGraphLaunch, stretch->executable, stream);
        else
            aotc_cuda_issue_steps(calls, state, stretch->first, stretch->end);
    }
}

static void issue_one_by_one(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    state->timing.wanted = aotc_profiler_is_on(state->instance->profiler);
    aotc_cuda_issue_steps(calls, state, 0, state->instance->program->record->steps.count);
    state->timing.wanted = false;
    aotc_variant_of(state)->has_run |= calls->status == AOTC_OK;
}

static bool is_counted(const aotc_plan_axis *axis)
{
    return axis->count != AOTC_PLAN_NONE;
}

/* Whether the host has something to read once the steps have run. */
static bool ends_on_host(const aotc_program *program)
{
    for (size_t i = 0; i < program->counts[AOTC_SECTION_AXES]; i++) {
        if (is_counted(&program->axes[i]))
            return true;
    }
    return aotc_cuda_has_guards(program) || aotc_program_state_count(program) > 0;
}

static void fetch_counts(aotc_cuda_calls *calls, const aotc_cuda_state *state, CUstream stream)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_AXES]; i++) {
        uint32_t operand = program->axes[i].count;
        if (is_counted(&program->axes[i]) &&
            aotc_operand_extent(&program->operands[operand]) == sizeof(int64_t))
            aotc_cuda_copy(calls, &state->counts[i], state->instance->addresses[operand],
                           sizeof(int64_t), stream);
    }
}

static void end_run(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_instance *instance = state->instance;
    aotc_cuda_check_guards(calls, state);
    if (calls->status != AOTC_OK)
        return;
    aotc_cuda_take_staged_outputs(state);
    calls->status =
        aotc_count_outputs(instance->program, NULL, state->counts, instance->buffers, calls->diag);
}

void aotc_cuda_run(aotc_cuda_calls *calls, aotc_cuda_state *state, aotc_observer *observer,
                   void *context)
{
    aotc_cuda_route route = {.stream = state->lanes[0].stream, .host_waits = true};
    if (state->backlog != AOTC_BACKLOG_NONE)
        aotc_cuda_wait_until_idle(calls, state);
    begin_run(calls, state);
    aotc_cuda_send_inputs(calls, state, route);
    if (observer)
        aotc_cuda_observe_steps(calls, state, observer, context);
    else if (replays_graphs(state))
        replay(calls, state, route.stream);
    else
        issue_one_by_one(calls, state);
    aotc_cuda_fetch_outputs(calls, state, route);
    fetch_counts(calls, state, route.stream);
    aotc_cuda_read_timing(calls, state);
    aotc_cuda_wait_until_idle(calls, state);
    end_run(calls, state);
}

/* The caller's graph would replay one run's draws, tables and staging, out of the instance's turn.
 */
static void refuse_captured_stream(aotc_cuda_calls *calls, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    AOTC_CUDA(calls, cuStreamGetCaptureInfo, stream, &status, NULL, NULL, NULL, NULL, NULL);
    if (status != CU_STREAM_CAPTURE_STATUS_NONE)
        AOTC_CUDA_FAIL(calls, AOTC_ERR_UNSUPPORTED,
                       "the stream is being captured, and a run cannot be part of another CUDA "
                       "graph; enqueue it between your graphs");
}

/* Graphs go straight onto the caller's stream, which saves two hops between streams. */
void aotc_cuda_enqueue(aotc_cuda_calls *calls, aotc_cuda_state *state, CUstream stream)
{
    refuse_captured_stream(calls, stream);
    if (calls->status != AOTC_OK)
        return;
    begin_run(calls, state);
    const aotc_variant *variant = aotc_variant_of(state);
    bool replays = replays_graphs(state);
    bool is_direct = replays && variant->graph_count == variant->stretch_count;
    aotc_cuda_route route = {.stream = is_direct ? stream : state->lanes[0].stream};
    if (!is_direct) {
        AOTC_CUDA(calls, cuEventRecord, state->entry, stream);
        AOTC_CUDA(calls, cuStreamWaitEvent, route.stream, state->entry, 0);
    }
    if (state->backlog == AOTC_BACKLOG_ON_CALLERS_STREAM ||
        (state->backlog == AOTC_BACKLOG_ON_LANES && is_direct))
        AOTC_CUDA(calls, cuStreamWaitEvent, route.stream, state->exit, 0);
    aotc_cuda_send_inputs(calls, state, route);
    if (replays)
        replay(calls, state, route.stream);
    else
        issue_one_by_one(calls, state);
    aotc_cuda_fetch_outputs(calls, state, route);
    fetch_counts(calls, state, route.stream);
    aotc_cuda_read_timing(calls, state);
    AOTC_CUDA(calls, cuEventRecord, state->exit, route.stream);
    if (calls->status == AOTC_OK)
        state->backlog = is_direct ? AOTC_BACKLOG_ON_CALLERS_STREAM : AOTC_BACKLOG_ON_LANES;
    if (!is_direct)
        AOTC_CUDA(calls, cuStreamWaitEvent, stream, state->exit, 0);
    const aotc_mirror *mirror = state->sets->resident->mirror;
    if (mirror)
        AOTC_CUDA(calls, cuStreamWaitEvent, mirror->stream, state->exit, 0);
    if (calls->status != AOTC_OK)
        AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, route.stream);
    if (calls->status != AOTC_OK || ends_on_host(state->instance->program))
        aotc_cuda_wait_until_idle(calls, state);
    end_run(calls, state);
}

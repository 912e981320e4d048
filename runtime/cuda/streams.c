/* The plan's streams and events as CUDA's. Steps are issued in the plan's order, because a wait
 * refers to its event's latest record. Each stream in use is forked from the first and joined to
 * it, so that a capture holds them all, and no steps can overtake those that were issued before. */
#include <string.h>

#include "runtime/cuda/state.h"

static void await_event(aotc_cuda_calls *calls, aotc_lane *lane, CUevent event)
{
    AOTC_CUDA(calls, cuStreamWaitEvent, lane->stream, event, 0);
    lane->follows_kernel = false;
}

static void issue_between_events(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t index)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_step *step = &program->steps[index];
    aotc_lane *lane = aotc_lane_of(state, step);
    bool has_events = state->lane_count > 1;
    if (!lane->is_forked)
        await_event(calls, lane, state->lanes[0].joint);
    lane->is_forked = true;
    for (uint32_t w = 0; has_events && w < step->waits.count; w++) {
        uint32_t event = program->numbers[step->waits.first + w];
        if (state->is_signalled[event])
            await_event(calls, lane, state->events[event]);
    }
    if (calls->status == AOTC_OK)
        calls->status = aotc_cuda_issue_step(state, index, calls->diag);
    if (has_events && step->signal != AOTC_PLAN_NONE) {
        AOTC_CUDA(calls, cuEventRecord, state->events[step->signal], lane->stream);
        state->is_signalled[step->signal] = true;
    }
}

void aotc_cuda_issue_steps(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t first,
                           uint32_t end)
{
    const aotc_plan_step *steps = state->instance->program->steps;
    aotc_lane *origin = state->lanes, *lanes_end = origin + state->lane_count;
    for (aotc_lane *lane = origin; lane < lanes_end; lane++) {
        lane->is_forked = lane == origin;
        lane->follows_kernel = false;
    }
    memset(state->is_signalled, false, state->event_count);
    if (state->lane_count > 1)
        AOTC_CUDA(calls, cuEventRecord, origin->joint, origin->stream);
    for (uint32_t i = first; calls->status == AOTC_OK && i < end;
         i += 1 + aotc_step_nested_count(&steps[i]))
        issue_between_events(calls, state, i);
    for (aotc_lane *lane = origin + 1; lane < lanes_end; lane++) {
        if (!lane->is_forked)
            continue;
        AOTC_CUDA(calls, cuEventRecord, lane->joint, lane->stream);
        await_event(calls, origin, lane->joint);
    }
}

void aotc_cuda_wait_until_idle(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    if (state->backlog == AOTC_BACKLOG_ON_CALLERS_STREAM)
        AOTC_CUDA_ALWAYS(calls, cuEventSynchronize, state->exit);
    /* After a failure the lanes may not have been joined, or even made. */
    for (uint32_t lane = 0; lane < state->lane_count && (lane == 0 || calls->status != AOTC_OK);
         lane++) {
        if (state->lanes[lane].stream)
            AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, state->lanes[lane].stream);
    }
    state->backlog = AOTC_BACKLOG_NONE;
}

/* Times steps for the profiler, with an event on the step's stream before and after it. Events are
 * read in batches, and placed on the host's clock by one more that begins each batch. */
#include "runtime/cuda/state.h"

static void record_event(aotc_cuda_calls *calls, CUevent *event, CUstream stream)
{
    if (!*event) {
        CUevent made = NULL;
        AOTC_CUDA(calls, cuEventCreate, &made, CU_EVENT_DEFAULT);
        *event = calls->status == AOTC_OK ? made : NULL;
    }
    AOTC_CUDA(calls, cuEventRecord, *event, stream);
}

/* The clock is read first, so that a batch may show early by a call's delay, but never overlaps
 * the next. The second wait keeps other streams' events from coming before this one. */
static void begin_batch(aotc_cuda_calls *calls, aotc_cuda_timing *timing, CUstream stream)
{
    AOTC_CUDA(calls, cuStreamSynchronize, stream);
    timing->origin_time = aotc_nanoseconds();
    record_event(calls, &timing->origin, stream);
    AOTC_CUDA(calls, cuStreamSynchronize, stream);
}

static int64_t time_of(aotc_cuda_calls *calls, const aotc_cuda_timing *timing, CUevent event)
{
    float milliseconds = 0;
    AOTC_CUDA(calls, cuEventElapsedTime, &milliseconds, timing->origin, event);
    return timing->origin_time + (int64_t)(1e6 * milliseconds + 0.5);
}

static const char *choice_for(aotc_cuda_state *state, uint32_t step)
{
    const aotc_product *product = aotc_variant_of(state)->products[step];
    return product ? product->choice : NULL;
}

void aotc_cuda_read_timing(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_cuda_timing *timing = &state->timing;
    for (uint32_t lane = 0; timing->count > 0 && lane < state->lane_count; lane++)
        AOTC_CUDA(calls, cuStreamSynchronize, state->lanes[lane].stream);
    for (uint32_t i = 0; i < timing->count; i++) {
        uint32_t step = timing->steps[i].step;
        const aotc_lane *lane = aotc_lane_of(state, &state->instance->program->steps[step]);
        aotc_step_span span = {step, (uint32_t)(lane - state->lanes), AOTC_ON_STREAM};
        span.choice = choice_for(state, step);
        span.began = time_of(calls, timing, timing->steps[i].before);
        span.ended = time_of(calls, timing, timing->steps[i].after);
        if (calls->status == AOTC_OK)
            state->instance->timer->record_step(state->instance, &span);
    }
    timing->count = 0;
}

aotc_status aotc_cuda_time_step(aotc_cuda_state *state, uint32_t step,
                                aotc_status (*issue)(aotc_cuda_state *, uint32_t, aotc_diag *),
                                aotc_diag *diag)
{
    const aotc_plan_step *facts = &state->instance->program->steps[step];
    if (!aotc_step_is_timed(facts) || !aotc_profiler_is_on(state->instance->profiler))
        return issue(state, step, diag);
    aotc_cuda_calls calls = {&state->api, diag};
    aotc_cuda_timing *timing = &state->timing;
    CUstream stream = aotc_lane_of(state, facts)->stream;
    if (timing->count == AOTC_CUDA_TIMED_STEPS)
        aotc_cuda_read_timing(&calls, state);
    if (timing->count == 0)
        begin_batch(&calls, timing, stream);
    aotc_timed_step *timed = &timing->steps[timing->count];
    timed->step = step;
    record_event(&calls, &timed->before, stream);
    AOTC_TRY(calls.status);
    aotc_step_span issuing = {step, .lanes = AOTC_ON_THREAD, .began = aotc_nanoseconds()};
    calls.status = issue(state, step, diag);
    issuing.ended = aotc_nanoseconds();
    issuing.choice = choice_for(state, step);
    record_event(&calls, &timed->after, stream);
    timing->count++;
    state->instance->timer->record_step(state->instance, &issuing);
    return calls.status;
}

void aotc_cuda_release_timing(aotc_cuda_calls *calls, aotc_cuda_timing *timing)
{
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, timing->origin);
    for (size_t i = 0; i < AOTC_CUDA_TIMED_STEPS; i++) {
        AOTC_CUDA_RELEASE(calls, cuEventDestroy, timing->steps[i].before);
        AOTC_CUDA_RELEASE(calls, cuEventDestroy, timing->steps[i].after);
    }
}

/* Times one step for --tune. Many take less time than a launch from the host or an event does, so a
 * graph repeats the step. */
#include "runtime/cuda/state.h"

enum {
    REPEATS = 10,
    TRIES = 4
};

static CUgraphExec capture_repeats(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t step,
                                   aotc_lane *lane)
{
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    aotc_cuda_hold_off_captures();
    AOTC_CUDA(calls, cuStreamBeginCapture, lane->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    if (calls->status == AOTC_OK) {
        lane->follows_kernel = false;
        for (int i = 0; calls->status == AOTC_OK && i < REPEATS; i++)
            calls->status = aotc_cuda_issue_step(state, step, calls->diag);
        AOTC_CUDA_ALWAYS(calls, cuStreamEndCapture, lane->stream, &graph);
    }
    aotc_cuda_allow_captures();
    AOTC_CUDA(calls, cuGraphInstantiate, &executable, graph, 0);
    if (calls->status != AOTC_OK)
        executable = NULL;
    AOTC_CUDA_RELEASE(calls, cuGraphDestroy, graph);
    return executable;
}

int64_t aotc_cuda_measure_step(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t step)
{
    aotc_lane *lane = aotc_lane_of(state, &state->instance->program->steps[step]);
    CUevent before = NULL, after = NULL;
    AOTC_CUDA(calls, cuEventCreate, &before, CU_EVENT_DEFAULT);
    AOTC_CUDA(calls, cuEventCreate, &after, CU_EVENT_DEFAULT);
    CUgraphExec repeats = capture_repeats(calls, state, step, lane);
    int64_t least = INT64_MAX;
    for (int i = 0; calls->status == AOTC_OK && i < TRIES; i++) {
        float milliseconds = 0;
        AOTC_CUDA(calls, cuEventRecord, before, lane->stream);
        AOTC_CUDA(calls, cuGraphLaunch, repeats, lane->stream);
        AOTC_CUDA(calls, cuEventRecord, after, lane->stream);
        AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, lane->stream);
        AOTC_CUDA(calls, cuEventElapsedTime, &milliseconds, before, after);
        least = aotc_min_i64(least, (int64_t)(1e6 * milliseconds / REPEATS));
    }
    AOTC_CUDA_RELEASE(calls, cuGraphExecDestroy, repeats);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, before);
    AOTC_CUDA_RELEASE(calls, cuEventDestroy, after);
    return aotc_max_i64(least, 1);
}

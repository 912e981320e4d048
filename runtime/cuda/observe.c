/* A run that stops after each step, and shows an observer copies of its operands. */
#include <stdlib.h>

#include "runtime/cuda/state.h"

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
    AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, stream);
    if (calls->status == AOTC_OK)
        calls->status = observer(context, index, copies);
    for (uint32_t i = 0; i < step->operands.count; i++) {
        if (operands[i].flags & AOTC_OPERAND_WRITTEN)
            aotc_cuda_copy(calls, addresses[i], copies[i], aotc_operand_extent(&operands[i]),
                           stream);
    }
    AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, stream);
    for (uint32_t i = 0; i < step->operands.count; i++)
        free(copies[i]);
    free(copies);
}

void aotc_cuda_observe_steps(aotc_cuda_calls *calls, aotc_cuda_state *state,
                             aotc_observer *observer, void *context)
{
    const aotc_program *program = state->instance->program;
    aotc_cuda_wait_until_idle(calls, state);
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count;
         i += 1 + aotc_step_nested_count(&program->steps[i])) {
        aotc_lane_of(state, &program->steps[i])->follows_kernel = false;
        calls->status = aotc_cuda_issue_step(state, i, calls->diag);
        show_step(calls, state, i, observer, context);
    }
}

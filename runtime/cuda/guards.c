/* Guards that are kernels. Each sets a byte of the host's, which is read once the run has ended. */
#include "runtime/cuda/state.h"

static unsigned char *verdict_of(const aotc_cuda_state *state, const aotc_plan_step *guard)
{
    const aotc_program *program = state->instance->program;
    return state->instance->addresses[aotc_step_output(program, guard) - program->operands];
}

bool aotc_cuda_has_guards(const aotc_program *program)
{
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        if (program->steps[i].flags & AOTC_STEP_GUARD)
            return true;
    }
    return false;
}

void aotc_cuda_clear_guards(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count; i++) {
        if (!(program->steps[i].flags & AOTC_STEP_GUARD))
            continue;
        /* A run of another shape set may still be using these bytes. */
        if (state->backlog != AOTC_BACKLOG_NONE)
            aotc_cuda_wait_until_idle(calls, state);
        *verdict_of(state, &program->steps[i]) = false;
    }
}

/* Steps are listed after all that they depend on, so the first failure is no other's result. */
void aotc_cuda_check_guards(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        if (!(step->flags & AOTC_STEP_GUARD) || !*verdict_of(state, step))
            continue;
        AOTC_CUDA_FAIL(calls, AOTC_ERR_MODEL, "%s", aotc_program_string(program, step->detail));
        aotc_blame_step(program, i, calls->diag);
    }
}

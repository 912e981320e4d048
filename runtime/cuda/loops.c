/* Points the steps of a loop at each round's data, in place of the copies that rename. */
#include <string.h>

#include "runtime/cuda/state.h"

typedef struct loop {
    const aotc_program *program;
    const aotc_plan_step *step;
    void **addresses; /* by operand. Those of a renaming stay where the plan has them. */
} loop;

static const aotc_plan_operand *loop_operand(const loop *l, const aotc_plan_step *step, uint32_t i)
{
    return &l->program->operands[step->operands.first + i];
}

static char *address_of(const loop *l, const aotc_plan_step *step, uint32_t i)
{
    return l->addresses[step->operands.first + i];
}

static bool carries(const aotc_plan_step *step)
{
    return aotc_step_renames(step) && step->operands.count == 2;
}

/* Where a round makes the source of `renaming`: in its stack, if it has one. Else it takes turns
 * between its own bytes and the carried value's, and ends in those. */
static char *result_in_round(const loop *l, const aotc_plan_step *renaming, uint64_t round)
{
    const aotc_plan_operand *result = loop_operand(l, renaming, 0);
    const aotc_plan_step *chosen = NULL;
    for (const aotc_plan_step *step = l->step + 1; step <= l->step + l->step->detail; step++) {
        if (aotc_step_renames(step) && loop_operand(l, step, 0)->buffer == result->buffer &&
            (!chosen || !carries(step)))
            chosen = step;
    }
    if (chosen && !carries(chosen))
        return address_of(l, chosen, 1) + round * aotc_operand_bytes(result);
    return address_of(l, chosen ? chosen : renaming, (l->step->count - round) % 2);
}

static char *carried_into_round(const loop *l, const aotc_plan_step *renaming, uint64_t round)
{
    return round > 0 ? result_in_round(l, renaming, round - 1)
                     : address_of(l, &l->program->steps[renaming->detail], 0);
}

/* Gives the loop's operands in the buffer of `whole` their addresses, if that starts at `start`. */
static void move_buffer(const loop *l, const aotc_plan_operand *whole, char *start)
{
    for (const aotc_plan_step *step = l->step + 1; step <= l->step + l->step->detail; step++) {
        for (uint32_t i = 0; !aotc_step_renames(step) && i < step->operands.count; i++) {
            const aotc_plan_operand *operand = loop_operand(l, step, i);
            if (operand->space == whole->space && operand->buffer == whole->buffer &&
                operand->offset >= whole->offset)
                l->addresses[step->operands.first + i] = start + (operand->offset - whole->offset);
        }
    }
}

/* A launch takes its parameters from the addresses. */
static void pass_round(const loop *l, uint64_t round)
{
    _Static_assert(sizeof round == sizeof(void *), "a round takes the place of an address");
    const aotc_plan_operand *number = loop_operand(l, l->step, 0);
    for (const aotc_plan_step *step = l->step + 1; step <= l->step + l->step->detail; step++) {
        bool launches = step->kind == AOTC_STEP_KERNEL || step->kind == AOTC_STEP_LIBRARY;
        for (uint32_t i = 0; launches && i < step->operands.count; i++) {
            const aotc_plan_operand *operand = loop_operand(l, step, i);
            if (operand->space == number->space && operand->buffer == number->buffer)
                memcpy(&l->addresses[step->operands.first + i], &round, sizeof round);
        }
    }
}

static loop loop_at(const aotc_instance *instance, const aotc_plan_step *step)
{
    return (loop){.program = instance->program, .step = step, .addresses = instance->addresses};
}

void aotc_cuda_enter_round(aotc_instance *instance, const aotc_plan_step *head, uint64_t round)
{
    loop l = loop_at(instance, head);
    if (head->flags & AOTC_STEP_PASSES_ROUND)
        pass_round(&l, round);
    if (!aotc_step_renames(head))
        return;
    for (const aotc_plan_step *step = head + 1; step <= head + head->detail; step++) {
        if (aotc_step_renames(step))
            move_buffer(&l, loop_operand(&l, step, 0), result_in_round(&l, step, round));
        if (carries(step))
            move_buffer(&l, loop_operand(&l, step, 1), carried_into_round(&l, step, round));
    }
}

bool aotc_cuda_leave_loop(aotc_cuda_calls *calls, aotc_instance *instance,
                          const aotc_plan_step *head, CUstream stream)
{
    loop l = loop_at(instance, head);
    bool has_copied = false;
    for (const aotc_plan_step *step = head + 1;
         aotc_step_renames(head) && step <= head + head->detail; step++) {
        if (!carries(step) || step->flags & AOTC_STEP_ENDS_UNUSED)
            continue;
        const char *last = carried_into_round(&l, step, head->count);
        if (last == address_of(&l, step, 1))
            continue;
        aotc_cuda_copy(calls, address_of(&l, step, 1), last,
                       aotc_operand_bytes(loop_operand(&l, step, 1)), stream);
        has_copied = true;
    }
    return has_copied;
}

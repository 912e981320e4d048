#include "runtime/plan/plan.h"

#include <unistd.h>

#include "aotc/state.h"

const char *aotc_version(void)
{
    return AOTC_VERSION;
}

/* A lock held in another process was inherited through fork(), and its thread is gone. */
void aotc_plan_lock(aotc_plan *plan)
{
    atomic_uint *lock = &plan->lock;
    unsigned process = (unsigned)getpid();
    while (atomic_exchange(lock, process) == process)
        aotc_sleep_on(lock, process);
}

void aotc_plan_unlock(aotc_plan *plan)
{
    atomic_store(&plan->lock, 0);
    aotc_wake_all(&plan->lock);
}

size_t aotc_plan_shape_set_count(const aotc_plan *plan)
{
    return plan->set_count;
}

bool aotc_plan_is_for_cuda(const aotc_plan *plan)
{
    return plan->programs->cuda;
}

bool aotc_plan_takes_any_batch(const aotc_plan *plan)
{
    for (uint32_t set = 0; set < plan->set_count; set++) {
        if (aotc_program_rows(&plan->programs[set]) == 0)
            return false;
    }
    return true;
}

const aotc_signature *aotc_plan_shape_set_input(const aotc_plan *plan, size_t set, size_t index)
{
    bool exists = set < plan->set_count && index < aotc_plan_input_count(plan);
    return exists ? &plan->programs[set].ports[index] : NULL;
}

const aotc_signature *aotc_plan_shape_set_output(const aotc_plan *plan, size_t set, size_t index)
{
    bool exists = set < plan->set_count && index < aotc_plan_output_count(plan);
    return exists ? &plan->programs[set].ports[aotc_program_input_count(plan->programs) + index]
                  : NULL;
}

size_t aotc_plan_input_count(const aotc_plan *plan)
{
    return plan->programs->record->inputs.count - aotc_plan_state_count(plan);
}

size_t aotc_plan_output_count(const aotc_plan *plan)
{
    return plan->programs->record->outputs.count - aotc_plan_state_count(plan);
}

size_t aotc_plan_state_count(const aotc_plan *plan)
{
    return aotc_program_state_count(plan->programs);
}

const aotc_signature *aotc_plan_state_input(const aotc_plan *plan, size_t index)
{
    bool exists = index < aotc_plan_state_count(plan);
    return exists ? &plan->programs->ports[aotc_state_input_port(plan->programs, index)] : NULL;
}

const aotc_signature *aotc_plan_state_output(const aotc_plan *plan, size_t index)
{
    bool exists = index < aotc_plan_state_count(plan);
    return exists ? &plan->programs->ports[aotc_state_output_port(plan->programs, index)] : NULL;
}

const aotc_signature *aotc_plan_input(const aotc_plan *plan, size_t index)
{
    return aotc_plan_shape_set_input(plan, 0, index);
}

const aotc_signature *aotc_plan_output(const aotc_plan *plan, size_t index)
{
    return aotc_plan_shape_set_output(plan, 0, index);
}

const char *aotc_signature_name(const aotc_signature *signature)
{
    return signature->name;
}

aotc_dtype aotc_signature_dtype(const aotc_signature *signature)
{
    return (aotc_dtype)signature->tensor->dtype;
}

size_t aotc_signature_rank(const aotc_signature *signature)
{
    return signature->tensor->rank;
}

const int64_t *aotc_signature_shape(const aotc_signature *signature)
{
    return signature->tensor->dims;
}

size_t aotc_signature_bytes(const aotc_signature *signature)
{
    return signature->bytes;
}

static const aotc_plan_axis *varying_axis(const aotc_signature *signature, size_t axis)
{
    return axis < signature->tensor->rank ? signature->axes[axis] : NULL;
}

aotc_axis_kind aotc_signature_axis_kind(const aotc_signature *signature, size_t axis)
{
    const aotc_plan_axis *record = varying_axis(signature, axis);
    if (!record)
        return AOTC_AXIS_FIXED;
    return record->count == AOTC_PLAN_NONE ? AOTC_AXIS_OPEN : AOTC_AXIS_COUNTED;
}

const char *aotc_signature_axis_name(const aotc_signature *signature, size_t axis)
{
    const aotc_plan_axis *record = varying_axis(signature, axis);
    return record ? aotc_program_string(signature->program, record->name) : NULL;
}

int64_t aotc_signature_axis_least(const aotc_signature *signature, size_t axis)
{
    const aotc_plan_axis *record = varying_axis(signature, axis);
    if (!record)
        return axis < signature->tensor->rank ? signature->tensor->dims[axis] : 0;
    return record->symbol == AOTC_PLAN_NONE ? 0 : signature->program->symbols[record->symbol].least;
}

int64_t aotc_signature_axis_most(const aotc_signature *signature, size_t axis)
{
    const aotc_plan_axis *record = varying_axis(signature, axis);
    if (!record)
        return aotc_signature_axis_least(signature, axis);
    return record->symbol == AOTC_PLAN_NONE ? INT64_MAX
                                            : signature->program->symbols[record->symbol].most;
}

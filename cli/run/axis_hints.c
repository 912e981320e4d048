#include "cli/run/axis_hints.h"

#include "frontend/rearrangements.h"

static bool set_takes(const aotc_plan *plan, const aotc_signature *input, const aotc_shape *shape)
{
    bool takes = aotc_signature_rank(input) == (size_t)shape->rank;
    for (int axis = aotc_plan_takes_any_batch(plan); takes && axis < shape->rank; axis++)
        takes = aotc_signature_axis_least(input, (size_t)axis) <= shape->dims[axis] &&
                shape->dims[axis] <= aotc_signature_axis_most(input, (size_t)axis);
    return takes;
}

static bool plan_takes(const aotc_plan *plan, size_t input, const aotc_shape *shape)
{
    for (size_t set = 0; set < aotc_plan_shape_set_count(plan); set++) {
        if (set_takes(plan, aotc_plan_shape_set_input(plan, set, input), shape))
            return true;
    }
    return false;
}

void aotc_hint_at_axes(const aotc_plan *plan, size_t input, const aotc_shape *given,
                       aotc_diag *diag)
{
    if (input >= aotc_plan_input_count(plan) || plan_takes(plan, input, given))
        return;
    for (const aotc_rearrangement *change = aotc_rearrangements; change->finding; change++) {
        aotc_shape tried = *given;
        if (aotc_rearrange(change, &tried, &(aotc_axis_names){0}) &&
            plan_takes(plan, input, &tried)) {
            aotc_diag_append(diag, "\nIt seems that the input '%s', %s, %s to %s",
                             aotc_signature_name(aotc_plan_input(plan, input)),
                             AOTC_SHAPE_TEXT(given), change->finding, AOTC_SHAPE_TEXT(&tried));
            return;
        }
    }
}

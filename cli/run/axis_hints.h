/* Advice for an array that a plan refuses, where its axes are only in another order. */
#ifndef AOTC_CLI_RUN_AXIS_HINTS_H
#define AOTC_CLI_RUN_AXIS_HINTS_H

#include "aotc/runtime.h"
#include "base/status.h"
#include "ir/tensor.h"

/* Appends the first of the usual mix-ups without which the plan would take this shape, if any. */
void aotc_hint_at_axes(const aotc_plan *plan, size_t input, const aotc_shape *given,
                       aotc_diag *diag);

#endif

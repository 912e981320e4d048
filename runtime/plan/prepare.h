/* Makes a loaded plan ready to run on this machine. */
#ifndef AOTC_RUNTIME_PLAN_PREPARE_H
#define AOTC_RUNTIME_PLAN_PREPARE_H

#include "runtime/plan/plan.h"

/* Takes a hold for an instance; aotc_plan_release() gives it up. `*out_sets` gets the programs for
 * this processor, one for each shape set. The first call to succeed maps their code and prepares
 * the library's calls, so that a plan can be inspected where it cannot run. */
AOTC_INTERNAL aotc_status aotc_plan_hold_for_running(aotc_plan *plan, const aotc_program **out_sets,
                                                     aotc_diag *diag);

/* The first of the programs that this machine would run, of a plan that is not for CUDA. */
AOTC_INTERNAL aotc_status aotc_plan_choose_processor(const aotc_plan *plan,
                                                     const aotc_program **out_sets,
                                                     aotc_diag *diag);

#endif

/* The routines that run on the device, as kernel steps. The host runs the others. */
#ifndef AOTC_CODEGEN_CUDA_ROUTINES_ROUTINES_H
#define AOTC_CODEGEN_CUDA_ROUTINES_ROUTINES_H

#include "codegen/cuda/module.h"

/* Whether a guard is a kernel depends on the whole program: see codegen/plan/guards.h. */
bool aotc_cuda_has_routine(const aotc_graph *graph, const aotc_node *node);

/* `kernel` has the node's site and inputs. */
aotc_status aotc_cuda_make_routine(aotc_cuda_module *module, aotc_plan_step *step,
                                   aotc_cuda_kernel kernel, aotc_diag *diag);

#endif

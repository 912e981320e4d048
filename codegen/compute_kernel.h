/* The kernel of a compute node. */
#ifndef AOTC_CODEGEN_COMPUTE_KERNEL_H
#define AOTC_CODEGEN_COMPUTE_KERNEL_H

#include "codegen/evaluator.h"

/* Returns the number of tasks. A failure is left in the graph's status. */
int64_t aotc_emit_compute(const aotc_emitter *e, const aotc_site *site);

#endif

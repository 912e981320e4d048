/* The back end for processors: kernels through LLVM, and calls to oneDNN. */
#ifndef AOTC_CODEGEN_CPU_BACK_END_H
#define AOTC_CODEGEN_CPU_BACK_END_H

#include "codegen/plan/back_end.h"
#include "codegen/plan/product_policy.h"
#include "target/target.h"

/* Unless `*out_back_end` stays NULL, close it whatever this returns. */
aotc_status aotc_open_cpu_back_end(const aotc_target *target, aotc_product_choice products,
                                   aotc_product_advisor advisor, aotc_arena *arena,
                                   aotc_back_end **out_back_end, aotc_diag *diag);

/* Settles whether steps may call oneDNN. Call it with the finished graph, before any is made. */
aotc_status aotc_settle_library_use(aotc_back_end *self, const aotc_graph *graph, aotc_diag *diag);

#endif

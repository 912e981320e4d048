/* Stands in for the back end for processors, so that the compiler travels without LLVM. */
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include "codegen/cpu/back_end.h"
#include "compiler/narrow/gains.h"

static aotc_status refuse(aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                     "this aotc was built without LLVM, so it compiles only with --target cuda");
}

aotc_status aotc_open_cpu_back_end(const aotc_target *target, aotc_product_choice products,
                                   aotc_product_advisor advisor, aotc_arena *arena,
                                   aotc_back_end **out_back_end, aotc_diag *diag)
{
    (void)target, (void)products, (void)advisor, (void)arena, (void)out_back_end;
    return refuse(diag);
}

aotc_status aotc_settle_library_use(aotc_back_end *self, const aotc_graph *graph, aotc_diag *diag)
{
    (void)self, (void)graph;
    return refuse(diag);
}

/* Only plans for processors are quantized. NOLINTNEXTLINE(readability-non-const-parameter) */
void aotc_keep_gains(aotc_graph *graph, const aotc_target *target, bool *is_chosen)
{
    (void)graph, (void)target, (void)is_chosen;
}

char *LLVMGetHostCPUName(void)
{
    return "generic";
}

void LLVMDisposeMessage(char *Message) /* NOLINT(readability-non-const-parameter) */
{
    (void)Message;
}

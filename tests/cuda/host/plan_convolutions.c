/* Has cuDNN plan each convolution of a plan, and runs none. Prints a line for each: the bytes of
 * its workspace, and its engine. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/cuda/state.h"
#include "runtime/plan/plan.h"

static void plan_each(aotc_cuda_calls *calls, const aotc_program *program, aotc_lane *lane)
{
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        if (step->kind != AOTC_STEP_LIBRARY)
            continue;
        aotc_product wanted = {.call = &program->calls[program->slices[step->detail].call],
                               .lane = lane,
                               .flags = step->flags};
        aotc_product *product =
            wanted.call->kind == AOTC_CALL_CONV ? aotc_cuda_plan_conv(calls, &wanted) : NULL;
        if (product) {
            printf("%" PRIu64 "%s\n", product->workspace_bytes, product->choice);
            product->destroy(calls, product);
        }
    }
}

int main(int count, char **words)
{
    aotc_diag diag = {"usage: plan_convolutions PLAN"};
    aotc_cuda_api api = {0};
    aotc_plan *plan = NULL;
    aotc_cuda_calls calls = {.api = &api, .diag = &diag};
    calls.status = count == 2 ? aotc_plan_load(words[1], &plan, &diag) : AOTC_ERR_ARGUMENT;
    aotc_cuda_open(&calls, AOTC_CUDA_DRIVER);
    aotc_cuda_open(&calls, AOTC_CUDA_CUDNN);
    CUcontext context = NULL;
    aotc_lane lane = {0};
    AOTC_CUDA(&calls, cuInit, 0);
    AOTC_CUDA(&calls, cuDevicePrimaryCtxRetain, &context, 0);
    AOTC_CUDA(&calls, cuCtxPushCurrent, context);
    AOTC_CUDA(&calls, cudnnCreate, &lane.cudnn);
    if (plan && calls.status == AOTC_OK) {
        plan_each(&calls, plan->programs, &lane);
        api.cudnnDestroy(lane.cudnn);
        api.cuCtxPopCurrent(&context);
        api.cuDevicePrimaryCtxRelease(0);
    }
    aotc_plan_release(plan);
    if (calls.status != AOTC_OK)
        fprintf(stderr, "%s\n", diag.message);
    return calls.status != AOTC_OK;
}

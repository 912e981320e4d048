/* Plans the library steps, and keeps the libraries' handles. */
#include <stdlib.h>
#include <string.h>

#include "format/library_steps.h"
#include "runtime/cuda/state.h"

enum {
    OLDEST_CUDNN = 91100, /* 9.11, the first to plan without a handle */
    CUDA_VERSIONS_PER_MAJOR = 1000
};

/* Builds for other releases of CUDA have the same file name. */
static void open_cudnn(aotc_cuda_calls *calls)
{
    aotc_cuda_open(calls, AOTC_CUDA_CUDNN);
    if (calls->status != AOTC_OK)
        return;
    size_t version = calls->api->cudnnGetVersion();
    size_t cuda = calls->api->cudnnGetCudartVersion() / CUDA_VERSIONS_PER_MAJOR;
    if (version < OLDEST_CUDNN || cuda != CUDA_VERSION / CUDA_VERSIONS_PER_MAJOR)
        AOTC_CUDA_FAIL(
            calls, AOTC_ERR_LIBRARY,
            "cuDNN is version %zu for CUDA %zu; install %d or later for CUDA %d, such as "
            "the pip package nvidia-cudnn-cu%d, or name its folder in "
            "AOTC_CUDA_LIBRARY_PATH",
            version, cuda, OLDEST_CUDNN, CUDA_VERSION / CUDA_VERSIONS_PER_MAJOR,
            CUDA_VERSION / CUDA_VERSIONS_PER_MAJOR);
}

static void open_handle(aotc_cuda_calls *calls, aotc_lane *lane, bool conv)
{
    if (conv && !lane->cudnn) {
        open_cudnn(calls);
        AOTC_CUDA(calls, cudnnCreate, &lane->cudnn);
    } else if (!conv && !lane->cublas) {
        aotc_cuda_open(calls, AOTC_CUDA_CUBLASLT);
        AOTC_CUDA(calls, cublasLtCreate, &lane->cublas);
    }
    if (conv)
        AOTC_CUDA(calls, cudnnSetStream, lane->cudnn, lane->stream);
}

/* Destroying a handle waits for the whole device, which would spoil another thread's capture. */
void aotc_cuda_destroy_handles(aotc_cuda_calls *calls, aotc_lane *lane)
{
    if (!lane->cudnn && !lane->cublas)
        return;
    aotc_cuda_hold_off_captures();
    AOTC_CUDA_RELEASE(calls, cudnnDestroy, lane->cudnn);
    AOTC_CUDA_RELEASE(calls, cublasLtDestroy, lane->cublas);
    aotc_cuda_allow_captures();
}

typedef struct empty_sum {
    aotc_product base;
    uint64_t result_bytes;
} empty_sum;

static void issue_empty_sum(aotc_cuda_calls *calls, const aotc_product *product)
{
    AOTC_CUDA(calls, cuMemsetD8Async, aotc_device_address(product->result), 0,
              ((const empty_sum *)product)->result_bytes, product->lane->stream);
    product->lane->follows_kernel = false;
}

static void destroy_empty_sum(aotc_cuda_calls *calls, aotc_product *product)
{
    (void)calls;
    free(product);
}

static aotc_product *plan_empty_sum(aotc_cuda_calls *calls, const aotc_product *wanted,
                                    uint64_t result_bytes)
{
    empty_sum *sum = aotc_cuda_calloc(calls, 1, sizeof *sum);
    if (!sum)
        return NULL;
    *sum = (empty_sum){.base = *wanted, .result_bytes = result_bytes};
    sum->base.issue = issue_empty_sum;
    sum->base.destroy = destroy_empty_sum;
    return &sum->base;
}

static aotc_product *plan_product(aotc_cuda_calls *calls, aotc_cuda_state *state, uint32_t index)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_step *step = &program->steps[index];
    void *const *operands = state->instance->addresses + step->operands.first;
    const aotc_plan_operand *output = aotc_step_output(program, step);
    aotc_lane *lane = aotc_lane_of(state, step);
    aotc_product wanted = {
        .call = &program->calls[program->slices[step->detail].call],
        .lane = lane,
        .flags = step->flags,
        .engine = program->slices[step->detail].engine,
        .source = operands[0],
        .weights = operands[1],
        .bias = step->flags & AOTC_STEP_BIAS ? operands[2] : NULL,
        .residual = step->flags & AOTC_STEP_RESIDUAL ? operands[3] : NULL,
        .result = step->scratch_bytes > 0 ? lane->scratch
                                          : state->instance->addresses[output - program->operands],
    };
    if (aotc_call_has_no_terms(program, wanted.call))
        return plan_empty_sum(calls, &wanted,
                              step->scratch_bytes > 0 ? step->scratch_bytes
                                                      : aotc_operand_extent(output));
    bool conv = wanted.call->kind == AOTC_CALL_CONV;
    aotc_product *(*plan_it)(aotc_cuda_calls *, const aotc_product *) =
        conv ? aotc_cuda_plan_conv : aotc_cuda_plan_matmul;
    open_handle(calls, lane, conv);
    if (calls->status != AOTC_OK)
        return NULL;
    /* The libraries' ReLU turns a NaN into 0, so the step's kernel does such an epilogue. */
    bool may_fuse = (step->flags & AOTC_STEP_BIAS) && !(step->flags & AOTC_STEP_RELU);
    aotc_product *product = may_fuse ? plan_it(&(aotc_cuda_calls){calls->api}, &wanted) : NULL;
    if (product)
        return product;
    wanted.flags &= ~(uint32_t)AOTC_STEP_EPILOGUE_FLAGS;
    product = plan_it(calls, &wanted);
    if (!product)
        aotc_blame_step(program, index, calls->diag);
    else if (may_fuse)
        strncat(product->choice, " + kernel (fusion refused)",
                sizeof product->choice - strlen(product->choice) - 1);
    return product;
}

void aotc_cuda_plan_products(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count; i++) {
        if (program->steps[i].kind == AOTC_STEP_LIBRARY && program->steps[i].count > 0)
            aotc_variant_of(state)->products[i] = plan_product(calls, state, i);
    }
}

void aotc_cuda_bind_products(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    uint32_t steps = state->instance->program->record->steps.count;
    for (uint32_t i = 0; calls->status == AOTC_OK && i < steps; i++) {
        aotc_product *product = aotc_variant_of(state)->products[i];
        if (product && product->bind)
            product->bind(calls, product);
    }
}

/* Nothing reads the results, so the sources may hold anything. Lanes take turns, as their steps'
 * operands may overlap. */
void aotc_cuda_warm_up_products(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    for (uint32_t i = 0; calls->status == AOTC_OK && i < program->record->steps.count; i++) {
        const aotc_product *product = aotc_variant_of(state)->products[i];
        if (!product)
            continue;
        product->issue(calls, product);
        AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, product->lane->stream);
        if (calls->status != AOTC_OK)
            aotc_blame_step(program, i, calls->diag);
    }
}

/* Matrix products through cuBLASLt, which is column-major. A row-major (M, N) result is its
 * (N, M), so it is asked for the weights' transpose times the source's: A is the weights, and B
 * the source. A residual is its C. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "format/library_steps.h"
#include "runtime/cuda/state.h"

enum {
    WORKSPACE_BYTES = 32 << 20,
    MOST_OFFERS = 8
};

typedef struct cuda_matmul {
    aotc_product base;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t weights, source, result;
    cublasLtMatmulAlgo_t algorithm;
} cuda_matmul;

static cudaDataType_t cuda_type_of(aotc_dtype dtype)
{
    if (dtype == AOTC_FLOAT32)
        return CUDA_R_32F;
    return dtype == AOTC_FLOAT16 ? CUDA_R_16F : CUDA_R_16BF;
}

/* Describes the transpose of row-major matrices of `dims` (batch, rows, columns) as they are
 * stored, and returns what the library must do to that to get it. */
static cublasOperation_t describe_matrix(aotc_cuda_calls *calls, aotc_dtype dtype,
                                         const int64_t *dims, const int64_t *strides,
                                         cublasLtMatrixLayout_t *out_layout)
{
    /* The axis along which elements are neighbours is what cuBLASLt calls a column. */
    int near = dims[2] == 1 || strides[2] == 1 ? 2 : 1, far = 3 - near;
    AOTC_CUDA(calls, cublasLtMatrixLayoutCreate, out_layout, cuda_type_of(dtype),
              (uint64_t)dims[near], (uint64_t)dims[far],
              dims[far] == 1 ? dims[near] : strides[far]);
    int32_t batch = (int32_t)dims[0];
    if (batch > 1) {
        AOTC_CUDA(calls, cublasLtMatrixLayoutSetAttribute, *out_layout,
                  CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch);
        AOTC_CUDA(calls, cublasLtMatrixLayoutSetAttribute, *out_layout,
                  CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &strides[0], sizeof strides[0]);
    }
    return near == 2 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

static void describe_product(aotc_cuda_calls *calls, cuda_matmul *matmul)
{
    const aotc_product *product = &matmul->base;
    const aotc_plan_call *call = product->call;
    const int64_t *dims = call->result_dims, dense[] = {dims[1] * dims[2], dims[2], 1};
    aotc_dtype factors = aotc_factor_dtype(product->flags);
    bool uses_tf32 = factors == AOTC_FLOAT32 && (product->flags & AOTC_STEP_TF32);
    int32_t on_weights =
        describe_matrix(calls, factors, call->weight_dims, call->packing.strides, &matmul->weights);
    int32_t on_source =
        describe_matrix(calls, factors, call->source_dims, call->source_strides, &matmul->source);
    describe_matrix(calls, aotc_result_dtype(product->flags), dims, dense, &matmul->result);
    AOTC_CUDA(calls, cublasLtMatmulDescCreate, &matmul->operation,
              uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
    AOTC_CUDA(calls, cublasLtMatmulDescSetAttribute, matmul->operation, CUBLASLT_MATMUL_DESC_TRANSA,
              &on_weights, sizeof on_weights);
    AOTC_CUDA(calls, cublasLtMatmulDescSetAttribute, matmul->operation, CUBLASLT_MATMUL_DESC_TRANSB,
              &on_source, sizeof on_source);
    if (!(product->flags & AOTC_STEP_BIAS))
        return;
    uint32_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    AOTC_CUDA(calls, cublasLtMatmulDescSetAttribute, matmul->operation,
              CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    AOTC_CUDA(calls, cublasLtMatmulDescSetAttribute, matmul->operation,
              CUBLASLT_MATMUL_DESC_BIAS_POINTER, &product->bias, sizeof product->bias);
}

static void choose_algorithm(aotc_cuda_calls *calls, cuda_matmul *matmul)
{
    static const cublasLtMatmulPreferenceAttributes_t alignments[] = {
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES};
    const uint64_t workspace = WORKSPACE_BYTES;
    const uint32_t alignment = AOTC_CUDA_OPERAND_ALIGNMENT;
    cublasLtMatmulPreference_t preference = NULL;
    AOTC_CUDA(calls, cublasLtMatmulPreferenceCreate, &preference);
    AOTC_CUDA(calls, cublasLtMatmulPreferenceSetAttribute, preference,
              CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace);
    /* The other ways to split the depth add its parts up in the result's type. */
    const uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    if (aotc_result_dtype(matmul->base.flags) != AOTC_FLOAT32)
        AOTC_CUDA(calls, cublasLtMatmulPreferenceSetAttribute, preference,
                  CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &schemes, sizeof schemes);
    for (size_t i = 0; i < AOTC_COUNT(alignments); i++)
        AOTC_CUDA(calls, cublasLtMatmulPreferenceSetAttribute, preference, alignments[i],
                  &alignment, sizeof alignment);
    cublasLtMatmulHeuristicResult_t offers[MOST_OFFERS] = {0};
    uint32_t engine = matmul->base.engine < MOST_OFFERS ? matmul->base.engine : 0;
    int count = 0;
    AOTC_CUDA(calls, cublasLtMatmulAlgoGetHeuristic, matmul->base.lane->cublas, matmul->operation,
              matmul->weights, matmul->source, matmul->result, matmul->result, preference,
              (int)engine + 1, offers, &count);
    bool is_offered = (int)engine < count && offers[engine].state == CUBLAS_STATUS_SUCCESS;
    cublasLtMatmulHeuristicResult_t best = offers[is_offered ? engine : 0];
    if (count == 0 || best.state != CUBLAS_STATUS_SUCCESS)
        AOTC_CUDA_FAIL(calls, AOTC_ERR_LIBRARY,
                       "cuBLASLt: cublasLtMatmulAlgoGetHeuristic offers nothing for this product "
                       "of %s on this GPU",
                       aotc_dtype_name(aotc_factor_dtype(matmul->base.flags)));
    AOTC_CUDA_RELEASE(calls, cublasLtMatmulPreferenceDestroy, preference);
    matmul->algorithm = best.algo;
    matmul->base.workspace_bytes = best.workspaceSize;
}

static void name_algorithm(aotc_cuda_calls *calls, cuda_matmul *matmul)
{
    int32_t number = 0;
    size_t written;
    AOTC_CUDA(calls, cublasLtMatmulAlgoConfigGetAttribute, &matmul->algorithm,
              CUBLASLT_ALGO_CONFIG_ID, &number, sizeof number, &written);
    snprintf(matmul->base.choice, sizeof matmul->base.choice, " algorithm %" PRId32, number);
}

static void issue_matmul(aotc_cuda_calls *calls, const aotc_product *product)
{
    const cuda_matmul *matmul = (const cuda_matmul *)product;
    const aotc_lane *lane = product->lane;
    bool residual = product->flags & AOTC_STEP_RESIDUAL;
    const float alpha = 1, beta = residual ? 1 : 0;
    AOTC_CUDA(calls, cublasLtMatmul, lane->cublas, matmul->operation, &alpha, product->weights,
              matmul->weights, product->source, matmul->source, &beta,
              residual ? product->residual : product->result, matmul->result, product->result,
              matmul->result, &matmul->algorithm,
              product->workspace_bytes > 0 ? lane->workspace : NULL, product->workspace_bytes,
              lane->stream);
}

static void destroy_matmul(aotc_cuda_calls *calls, aotc_product *product)
{
    cuda_matmul *matmul = (cuda_matmul *)product;
    AOTC_CUDA_RELEASE(calls, cublasLtMatmulDescDestroy, matmul->operation);
    AOTC_CUDA_RELEASE(calls, cublasLtMatrixLayoutDestroy, matmul->weights);
    AOTC_CUDA_RELEASE(calls, cublasLtMatrixLayoutDestroy, matmul->source);
    AOTC_CUDA_RELEASE(calls, cublasLtMatrixLayoutDestroy, matmul->result);
    free(matmul);
}

aotc_product *aotc_cuda_plan_matmul(aotc_cuda_calls *calls, const aotc_product *wanted)
{
    cuda_matmul *matmul = aotc_cuda_calloc(calls, 1, sizeof *matmul);
    if (!matmul)
        return NULL;
    matmul->base = *wanted;
    matmul->base.issue = issue_matmul;
    matmul->base.destroy = destroy_matmul;
    describe_product(calls, matmul);
    choose_algorithm(calls, matmul);
    name_algorithm(calls, matmul);
    if (calls->status == AOTC_OK)
        return &matmul->base;
    destroy_matmul(calls, &matmul->base);
    return NULL;
}

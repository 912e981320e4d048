/* libcublasLt.so.13, from cublasLt.h and its manual. No code of NVIDIA's takes part. */
#include <cublasLt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../device/device.h"
#include "elements.h"

#define HANDLE "cuBLASLt handle"
#define OPERATION "cuBLASLt operation"
#define LAYOUT "cuBLASLt layout"
#define PREFERENCE "cuBLASLt preference"

enum {
    A,
    B,
    C,
    D,
    MATRICES,
    ALGORITHM_ID = 21,
    WORKSPACE_ALIGNMENT = 256,
    WORKSPACE_WANTED = 4099 /* where it is offered */
};

typedef struct operation {
    mock_object object;
    cublasComputeType_t compute;
    int32_t transposes[2];
    uint32_t epilogue;
    uintptr_t bias;
    int64_t bias_stride;
} operation;

typedef struct layout {
    mock_object object;
    int64_t rows, columns, leading, batch_stride;
    int32_t order, batch;
    mock_type type;
} layout;

typedef struct preference {
    mock_object object;
    uint64_t workspace_bytes;
    uint32_t reduction_schemes, alignments[MATRICES];
} preference;

/* What the heuristics took for granted. */
typedef struct algorithm {
    uint64_t shape, workspace_bytes;
    uint32_t alignments[MATRICES], bias_alignment;
} algorithm;

/* A matrix after its transposition, with strides in elements. */
typedef struct view {
    int64_t rows, columns, row_stride, column_stride, batch_stride;
    uintptr_t address;
    mock_type type;
} view;

typedef struct product {
    const void *handle;
    operation operation;
    view views[MATRICES];
    int64_t batch;
    float alpha, beta;
    uintptr_t workspace;
    size_t workspace_bytes;
} product;

#define BEGIN()                                                                                    \
    MOCK_LOCKED;                                                                                   \
    if (mock_call_fails(__func__))                                                                 \
    return CUBLAS_STATUS_INTERNAL_ERROR

#define REQUIRE(condition)                                                                         \
    if (!(condition))                                                                              \
    return mock_misuse(CUBLAS_STATUS_INVALID_VALUE, "cuBLASLt's %s needs %s", __func__, #condition)

static cublasStatus_t store(void *field, size_t field_bytes, const void *value, size_t bytes)
{
    REQUIRE(value && bytes == field_bytes);
    memcpy(field, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

#define STORE(field) store(&(field), sizeof(field), buf, sizeInBytes)

static cublasStatus_t destroy(const char *function, void *object, const char *kind)
{
    MOCK_LOCKED;
    mock_destroy(object, kind);
    return mock_call_fails(function) ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

const char *cublasLtGetStatusName(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_INTERNAL_ERROR ? "CUBLAS_STATUS_INTERNAL_ERROR" : "<unknown>";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    BEGIN();
    REQUIRE(mock_context_is_current() && mock_forbid_in_capture(__func__) == CUDA_SUCCESS);
    *lightHandle = mock_create(HANDLE, sizeof(mock_object));
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle)
{
    MOCK_LOCKED;
    REQUIRE(mock_context_is_current());
    mock_destroy_idle(lightHandle, HANDLE);
    mock_synchronize_device(__func__);
    return mock_call_fails(__func__) ? CUBLAS_STATUS_INTERNAL_ERROR : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType)
{
    BEGIN();
    REQUIRE(computeType == CUBLAS_COMPUTE_32F || computeType == CUBLAS_COMPUTE_32F_PEDANTIC ||
            computeType == CUBLAS_COMPUTE_32F_FAST_TF32);
    REQUIRE(scaleType == CUDA_R_32F);
    operation *made = mock_create(OPERATION, sizeof *made);
    made->compute = computeType;
    made->epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    *matmulDesc = (cublasLtMatmulDesc_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes)
{
    BEGIN();
    operation *self = mock_living(matmulDesc, OPERATION);
    switch (attr) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return STORE(self->transposes[A]);
    case CUBLASLT_MATMUL_DESC_TRANSB: return STORE(self->transposes[B]);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return STORE(self->epilogue);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return STORE(self->bias);
    case CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE: return STORE(self->bias_stride);
    default: mock_fault("attribute %d of a " OPERATION " is not simulated", attr);
    }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc)
{
    return destroy(__func__, matmulDesc, OPERATION);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    BEGIN();
    REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF);
    layout *made = mock_create(LAYOUT, sizeof *made);
    *made = (layout){made->object, (int64_t)rows, (int64_t)cols, ld, 0, CUBLASLT_ORDER_COL, 1};
    if (type != CUDA_R_32F)
        made->type = type == CUDA_R_16F ? MOCK_FLOAT16 : MOCK_BFLOAT16;
    *matLayout = (cublasLtMatrixLayout_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes)
{
    BEGIN();
    layout *self = mock_living(matLayout, LAYOUT);
    switch (attr) {
    case CUBLASLT_MATRIX_LAYOUT_ORDER: return STORE(self->order);
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return STORE(self->batch);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return STORE(self->batch_stride);
    default: mock_fault("attribute %d of a " LAYOUT " is not simulated", attr);
    }
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout)
{
    return destroy(__func__, matLayout, LAYOUT);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref)
{
    BEGIN();
    preference *made = mock_create(PREFERENCE, sizeof *made);
    *made = (preference){made->object, 0, CUBLASLT_REDUCTION_SCHEME_MASK, {256, 256, 256, 256}};
    *pref = (cublasLtMatmulPreference_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    BEGIN();
    preference *self = mock_living(pref, PREFERENCE);
    switch (attr) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return STORE(self->workspace_bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return STORE(self->reduction_schemes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return STORE(self->alignments[A]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return STORE(self->alignments[B]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return STORE(self->alignments[C]);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return STORE(self->alignments[D]);
    default: mock_fault("attribute %d of a " PREFERENCE " is not simulated", attr);
    }
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref)
{
    return destroy(__func__, pref, PREFERENCE);
}

static cublasStatus_t read_view(const layout *matrix, int32_t transpose, view *out)
{
    REQUIRE(transpose == CUBLAS_OP_N || transpose == CUBLAS_OP_T);
    REQUIRE(matrix->order == CUBLASLT_ORDER_COL || matrix->order == CUBLASLT_ORDER_ROW);
    bool by_columns = matrix->order == CUBLASLT_ORDER_COL;
    REQUIRE(matrix->rows > 0 && matrix->columns > 0 && matrix->batch > 0);
    REQUIRE(matrix->leading >= (by_columns ? matrix->rows : matrix->columns));
    int64_t down = by_columns ? 1 : matrix->leading, across = by_columns ? matrix->leading : 1;
    *out = transpose == CUBLAS_OP_T
               ? (view){matrix->columns, matrix->rows, across, down, matrix->batch_stride}
               : (view){matrix->rows, matrix->columns, down, across, matrix->batch_stride};
    out->type = matrix->type;
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t read_product(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                   const cublasLtMatrixLayout_t *layouts, product *out)
{
    REQUIRE(mock_context_is_current());
    const operation *op = mock_living(description, OPERATION);
    const layout *result = mock_living(layouts[D], LAYOUT);
    *out = (product){mock_living(handle, HANDLE), *op, .batch = result->batch};
    const view *v = out->views;
    for (int m = A; m < MATRICES; m++) {
        const layout *matrix = mock_living(layouts[m], LAYOUT);
        REQUIRE(matrix->batch == result->batch && (m != C || matrix->order == result->order));
        if (read_view(matrix, m < C ? op->transposes[m] : CUBLAS_OP_N, &out->views[m]))
            return CUBLAS_STATUS_INVALID_VALUE;
    }
    REQUIRE(v[A].rows == v[D].rows && v[A].columns == v[B].rows && v[B].columns == v[D].columns);
    REQUIRE(v[A].type == v[B].type && v[C].type == v[D].type);
    REQUIRE(v[D].type == v[A].type || v[D].type == MOCK_FLOAT32);
    REQUIRE(v[A].type == MOCK_FLOAT32 || op->compute != CUBLAS_COMPUTE_32F_FAST_TF32);
    REQUIRE(v[C].rows == v[D].rows && v[C].columns == v[D].columns);
    REQUIRE(op->epilogue == CUBLASLT_EPILOGUE_DEFAULT || op->epilogue == CUBLASLT_EPILOGUE_RELU ||
            op->epilogue == CUBLASLT_EPILOGUE_BIAS || op->epilogue == CUBLASLT_EPILOGUE_RELU_BIAS);
    REQUIRE(op->epilogue == CUBLASLT_EPILOGUE_DEFAULT || result->order == CUBLASLT_ORDER_COL);
    return CUBLAS_STATUS_SUCCESS;
}

static uint64_t shape_of(const product *p)
{
    uint64_t hash = p->operation.epilogue;
    for (const view *v = p->views; v < p->views + MATRICES; v++)
        hash = hash * 1000003 + (uint64_t)(v->rows * 31 + v->columns + v->column_stride * 977);
    return hash;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t pref, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    BEGIN();
    const preference *wishes = mock_living(pref, PREFERENCE);
    const cublasLtMatrixLayout_t layouts[] = {Adesc, Bdesc, Cdesc, Ddesc};
    product p = {0};
    REQUIRE(requestedAlgoCount > 0);
    if (read_product(lightHandle, operationDesc, layouts, &p))
        return CUBLAS_STATUS_INVALID_VALUE;
    if (p.views[D].type != MOCK_FLOAT32 &&
        (wishes->reduction_schemes & ~(uint32_t)CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE))
        mock_fault("cuBLASLt may add up the parts of a sum in 16 bits");
    algorithm chosen = {shape_of(&p),
                        wishes->workspace_bytes >= WORKSPACE_WANTED ? WORKSPACE_WANTED : 0};
    memcpy(chosen.alignments, wishes->alignments, sizeof chosen.alignments);
    chosen.bias_alignment = 1U << __builtin_ctzll(p.operation.bias | 256);
    *heuristicResultsArray =
        (cublasLtMatmulHeuristicResult_t){.workspaceSize = chosen.workspace_bytes};
    memcpy(&heuristicResultsArray->algo, &chosen, sizeof chosen);
    *returnAlgoCount = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo,
                                                    cublasLtMatmulAlgoConfigAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten)
{
    BEGIN();
    if (attr != CUBLASLT_ALGO_CONFIG_ID)
        mock_fault("attribute %d of an algorithm is not simulated", attr);
    REQUIRE(algo && buf && sizeInBytes == sizeof(int32_t));
    *(int32_t *)buf = ALGORITHM_ID;
    *sizeWritten = sizeInBytes;
    return CUBLAS_STATUS_SUCCESS;
}

static mock_array touch(const view *v, int64_t item, mock_access access)
{
    size_t size = mock_size_of(v->type);
    uintptr_t address = v->address + (uintptr_t)(item * v->batch_stride) * size;
    bool by_columns = v->row_stride == 1 && v->column_stride >= v->rows;
    int64_t lines = by_columns ? v->columns : v->rows, length = by_columns ? v->rows : v->columns;
    int64_t leading = by_columns ? v->column_stride : v->row_stride;
    for (int64_t line = 0; line < lines; line++)
        mock_touch(address + (uintptr_t)(line * leading) * size, (size_t)length * size, access);
    return (mock_array){mock_contents(address), v->type};
}

static mock_matrix gather(const product *p, mock_array from, int64_t rows, int64_t row_stride,
                          int64_t depth_stride)
{
    int64_t depth = p->views[A].columns;
    mock_matrix matrix = mock_new_matrix(rows, depth);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t k = 0; k < depth; k++)
            matrix.values[row * matrix.pitch + k] =
                mock_element(from, row * row_stride + k * depth_stride);
    }
    if (p->operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32)
        mock_round_to_tf32(&matrix);
    return matrix;
}

static void multiply_item(const product *p, int64_t item)
{
    const view *a = &p->views[A], *b = &p->views[B], *c = &p->views[C], *d = &p->views[D];
    mock_matrix left =
        gather(p, touch(a, item, MOCK_READ), a->rows, a->row_stride, a->column_stride);
    mock_matrix right =
        gather(p, touch(b, item, MOCK_READ), b->columns, b->column_stride, b->row_stride);
    float *sums = mock_zeroed((size_t)(d->rows * d->columns) * sizeof *sums);
    mock_multiply(&left, &right, sums);
    view bias_view = {d->rows, 1, 1, d->rows, p->operation.bias_stride, p->operation.bias, d->type};
    bool has_bias = p->operation.epilogue & CUBLASLT_EPILOGUE_BIAS;
    mock_array bias = has_bias ? touch(&bias_view, item, MOCK_READ) : (mock_array){0};
    bool has_addend = p->beta != 0 && c->address != d->address;
    mock_array addend = has_addend ? touch(c, item, MOCK_READ) : (mock_array){0};
    mock_array result = touch(d, item, MOCK_WRITE_APART);
    addend = has_addend ? addend : result;
    for (int64_t i = 0; i < d->rows; i++) {
        for (int64_t j = 0; j < d->columns; j++) {
            float value = p->alpha * sums[i * d->columns + j];
            if (p->beta != 0)
                value += p->beta * mock_element(addend, i * c->row_stride + j * c->column_stride);
            value += has_bias ? mock_element(bias, i) : 0;
            /* Nothing promises that NaN survives. */
            value = p->operation.epilogue & CUBLASLT_EPILOGUE_RELU ? fmaxf(value, 0) : value;
            mock_set_element(result, i * d->row_stride + j * d->column_stride, value);
        }
    }
    free(sums);
    free(right.values);
    free(left.values);
}

static void run_product(const void *arguments)
{
    const product *p = arguments;
    mock_touch_object(p->handle, MOCK_READ);
    for (int64_t item = 0; item < p->batch; item++)
        multiply_item(p, item);
    mock_scribble(p->workspace, p->workspace_bytes);
}

static cublasStatus_t check_algorithm(const product *p, const cublasLtMatmulAlgo_t *given,
                                      size_t workspace_bytes)
{
    algorithm chosen;
    memcpy(&chosen, given, sizeof chosen);
    REQUIRE(chosen.shape == shape_of(p) && workspace_bytes >= chosen.workspace_bytes);
    REQUIRE(p->operation.bias % chosen.bias_alignment == 0);
    for (int m = A; m < MATRICES; m++) {
        REQUIRE(p->views[m].address % chosen.alignments[m] == 0);
    }
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t Adesc,
                              const void *b, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *c, cublasLtMatrixLayout_t Cdesc, void *d,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    BEGIN();
    const cublasLtMatrixLayout_t layouts[] = {Adesc, Bdesc, Cdesc, Ddesc};
    const void *addresses[] = {a, b, c, d};
    product p = {0};
    if (read_product(lightHandle, computeDesc, layouts, &p))
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int m = A; m < MATRICES; m++)
        p.views[m].address = (uintptr_t)addresses[m];
    REQUIRE(alpha && beta && a && b && d && (c != d || Cdesc == Ddesc));
    p.alpha = *(const float *)alpha;
    p.beta = *(const float *)beta;
    p.workspace = (uintptr_t)workspace;
    REQUIRE(p.workspace % WORKSPACE_ALIGNMENT == 0);
    REQUIRE(!workspaceSizeInBytes || mock_is_allocated(p.workspace, workspaceSizeInBytes));
    p.workspace_bytes =
        workspaceSizeInBytes < WORKSPACE_WANTED ? workspaceSizeInBytes : WORKSPACE_WANTED;
    if (algo && check_algorithm(&p, algo, workspaceSizeInBytes))
        return CUBLAS_STATUS_INVALID_VALUE;
    return mock_submit(stream, &(mock_work){"a matrix product", run_product, &p, sizeof p})
               ? CUBLAS_STATUS_EXECUTION_FAILED
               : CUBLAS_STATUS_SUCCESS;
}

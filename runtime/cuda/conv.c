/* Convolutions through cuDNN's backend API. Its precompiled engines take an epilogue only in this
 * order: residual, bias. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/library_steps.h"
#include "runtime/cuda/state.h"

enum {
    MAX_RANK = 5,
    MAX_OPERATIONS = 3,
    MAX_DESCRIPTORS = 32, /* the fullest epilogue makes 20 */
    MAX_NOTES = 32,
    MAX_WORKSPACE_BYTES = 1 << 30
};

/* The numbers by which cuDNN knows tensors. Those between two operations follow. */
enum {
    ID_SOURCE = 1,
    ID_WEIGHTS,
    ID_RESULT,
    ID_BIAS,
    ID_RESIDUAL,
    FIRST_VIRTUAL_ID
};

typedef cudnnBackendDescriptor_t descriptor;

typedef struct cuda_conv {
    aotc_product base;
    descriptor program, pack;
    descriptor kept[MAX_DESCRIPTORS]; /* in the order made; later ones refer to earlier */
    size_t kept_count;
} cuda_conv;

/* Why engines were passed over. */
typedef struct refusals {
    int inexact, greedy;
    aotc_diag last_failure;
} refusals;

typedef struct conv_builder {
    aotc_cuda_calls *calls;
    cuda_conv *conv;
    descriptor current;
    descriptor operations[MAX_OPERATIONS];
    int64_t operation_count, operations_wanted;
} conv_builder;

static void begin(conv_builder *b, cudnnBackendDescriptorType_t type)
{
    b->current = NULL;
    AOTC_CUDA(b->calls, cudnnBackendCreateDescriptor, type, &b->current);
    b->conv->kept[b->conv->kept_count++] = b->current;
}

static void set_list(conv_builder *b, cudnnBackendAttributeName_t name,
                     cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    AOTC_CUDA(b->calls, cudnnBackendSetAttribute, b->current, name, type, count, values);
}

/* Enumerations are all the size of an int. */
static void set_enum(conv_builder *b, cudnnBackendAttributeName_t name,
                     cudnnBackendAttributeType_t type, int value)
{
    set_list(b, name, type, 1, &value);
}

static void set_number(conv_builder *b, cudnnBackendAttributeName_t name, int64_t value)
{
    set_list(b, name, CUDNN_TYPE_INT64, 1, &value);
}

static void set_descriptor(conv_builder *b, cudnnBackendAttributeName_t name, descriptor value)
{
    set_list(b, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &value);
}

static descriptor finish(conv_builder *b)
{
    AOTC_CUDA(b->calls, cudnnBackendFinalize, b->current);
    return b->current;
}

/* Destroys all but the first `count` descriptors. */
static void drop_to(aotc_cuda_calls *calls, cuda_conv *conv, size_t count)
{
    while (conv->kept_count > count) {
        descriptor last = conv->kept[--conv->kept_count];
        AOTC_CUDA_RELEASE(calls, cudnnBackendDestroyDescriptor, last);
    }
}

static cudnnDataType_t cudnn_type_of(aotc_dtype dtype)
{
    if (dtype == AOTC_FLOAT32)
        return CUDNN_DATA_FLOAT;
    return dtype == AOTC_FLOAT16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
}

/* Dims are always (batch, channels, spatial...), and only the strides say channels-last. */
static descriptor add_tensor(conv_builder *b, int64_t id, const int64_t *dims)
{
    int rank = (int)b->conv->base.call->rank;
    bool is_virtual = id >= FIRST_VIRTUAL_ID;
    uint32_t flags = b->conv->base.flags;
    aotc_plan_packing packing = flags & AOTC_STEP_CHANNELS_FIRST
                                    ? aotc_packing_plain(rank, dims)
                                    : aotc_packing_channels_last(rank, dims);
    begin(b, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    set_enum(b, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
             (int)cudnn_type_of(is_virtual ? AOTC_FLOAT32 : aotc_factor_dtype(flags)));
    set_list(b, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, rank, dims);
    set_list(b, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, rank, packing.strides);
    set_number(b, CUDNN_ATTR_TENSOR_UNIQUE_ID, id);
    set_number(b, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, AOTC_CUDA_OPERAND_ALIGNMENT);
    set_list(b, CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &is_virtual);
    return finish(b);
}

/* What the next operation writes. */
static descriptor add_result(conv_builder *b)
{
    bool last = b->operation_count + 1 == b->operations_wanted;
    return add_tensor(b, last ? ID_RESULT : FIRST_VIRTUAL_ID + b->operation_count,
                      b->conv->base.call->result_dims);
}

static descriptor add_convolution(conv_builder *b)
{
    const aotc_plan_call *call = b->conv->base.call;
    int64_t spatial = call->rank - 2, filter_dims[MAX_RANK];
    memcpy(filter_dims, call->weight_dims + 1, sizeof filter_dims);
    filter_dims[0] *= call->weight_dims[0]; /* cuDNN infers the groups from the channels */
    descriptor source = add_tensor(b, ID_SOURCE, call->source_dims);
    descriptor weights = add_tensor(b, ID_WEIGHTS, filter_dims), result = add_result(b);

    begin(b, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    set_enum(b, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    set_enum(b, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
             CUDNN_CROSS_CORRELATION);
    set_number(b, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, spatial);
    set_list(b, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, spatial, call->pad_before);
    set_list(b, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, spatial, call->pad_after);
    set_list(b, CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, spatial, call->dilation);
    set_list(b, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, spatial, call->stride);
    descriptor window = finish(b);

    const float alpha = 1, beta = 0;
    begin(b, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    set_descriptor(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, source);
    set_descriptor(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, weights);
    set_descriptor(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, result);
    set_descriptor(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window);
    set_list(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1, &alpha);
    set_list(b, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 1, &beta);
    b->operations[b->operation_count++] = finish(b);
    return result;
}

static descriptor add_sum(conv_builder *b, descriptor value, descriptor addend)
{
    descriptor result = add_result(b);
    begin(b, CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    set_enum(b, CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, CUDNN_POINTWISE_ADD);
    set_enum(b, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    descriptor function = finish(b);

    begin(b, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    set_descriptor(b, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function);
    set_descriptor(b, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, value);
    set_descriptor(b, CUDNN_ATTR_OPERATION_POINTWISE_BDESC, addend);
    set_descriptor(b, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result);
    b->operations[b->operation_count++] = finish(b);
    return result;
}

static descriptor add_graph(conv_builder *b)
{
    const aotc_product *product = &b->conv->base;
    const int64_t *dims = product->call->result_dims;
    bool residual = product->flags & AOTC_STEP_RESIDUAL, bias = product->flags & AOTC_STEP_BIAS;
    b->operations_wanted = 1 + residual + bias;
    descriptor value = add_convolution(b);
    if (residual)
        value = add_sum(b, value, add_tensor(b, ID_RESIDUAL, dims));
    if (bias)
        add_sum(b, value, add_tensor(b, ID_BIAS, (int64_t[MAX_RANK]){1, dims[1], 1, 1, 1}));
    begin(b, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    set_list(b, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, b->operation_count,
             b->operations);
    set_list(b, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &product->lane->cudnn);
    return finish(b);
}

/* One bit for each of an engine's notes of one kind. */
static uint32_t read_notes(aotc_cuda_calls *calls, descriptor engine,
                           cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                           int64_t most)
{
    int notes[MAX_NOTES] = {0};
    int64_t count = 0;
    AOTC_CUDA(calls, cudnnBackendGetAttribute, engine, name, type, most, &count, notes);
    uint32_t bits = 0;
    for (int64_t i = 0; i < count && i < most; i++)
        bits |= (unsigned)notes[i] < MAX_NOTES ? 1U << notes[i] : 0;
    return bits;
}

/* Results must repeat, and be true float32 unless the step allows less. A transform would make
 * exact sums inexact, and spread a NaN over its tile. An epilogue is not worth the seconds that a
 * run-time compiled engine takes, since the step has a kernel for it. */
static bool is_acceptable(conv_builder *b, descriptor engine, refusals *refused)
{
    uint32_t flags = b->conv->base.flags;
    bool may_round = (flags & AOTC_STEP_TF32) || aotc_factor_dtype(flags) != AOTC_FLOAT32;
    uint32_t inexact = 1U << CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC |
                       1U << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS |
                       1U << CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION |
                       1U << CUDNN_NUMERICAL_NOTE_WINOGRAD | 1U << CUDNN_NUMERICAL_NOTE_FFT |
                       (may_round ? 0 : 1U << CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
    uint32_t late = flags & AOTC_STEP_BIAS ? 1U << CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION : 0;
    inexact &= read_notes(b->calls, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                          CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    late &= read_notes(b->calls, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                       CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    refused->inexact += inexact != 0;
    return !inexact && !late;
}

static int64_t read_number(conv_builder *b, descriptor holder, cudnnBackendAttributeName_t name)
{
    int64_t count = 0, number = 0;
    AOTC_CUDA(b->calls, cudnnBackendGetAttribute, holder, name, CUDNN_TYPE_INT64, 1, &count,
              &number);
    return number;
}

static void plan_engine(conv_builder *b, descriptor choice, refusals *refused)
{
    int64_t count = 0;
    begin(b, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    descriptor engine = b->current;
    AOTC_CUDA(b->calls, cudnnBackendGetAttribute, choice, CUDNN_ATTR_ENGINECFG_ENGINE,
              CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine);
    if (!is_acceptable(b, engine, refused))
        return;
    int64_t number = read_number(b, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
    begin(b, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    set_descriptor(b, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, choice);
    descriptor program = finish(b);
    int64_t bytes = read_number(b, program, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
    refused->greedy += bytes > MAX_WORKSPACE_BYTES;
    if (b->calls->status != AOTC_OK || bytes > MAX_WORKSPACE_BYTES)
        return;
    aotc_product *product = &b->conv->base;
    b->conv->program = program;
    product->workspace_bytes = (uint64_t)bytes;
    snprintf(product->choice, sizeof product->choice, " engine %" PRId64, number);
}

/* An engine that fails to make a plan is passed over. */
static bool try_engine(aotc_cuda_calls *calls, cuda_conv *conv, descriptor choice,
                       refusals *refused)
{
    aotc_cuda_calls attempt = {.api = calls->api, .diag = &refused->last_failure};
    plan_engine(&(conv_builder){.calls = &attempt, .conv = conv}, choice, refused);
    if (conv->program && conv->base.engine > 0) {
        conv->base.engine--;
        conv->program = NULL;
    }
    return conv->program;
}

/* Goes down the whole list: the first true float32 engine may be far from the top. */
static void search_engines(conv_builder *b, descriptor graph, cudnnBackendHeurMode_t mode,
                           refusals *refused)
{
    aotc_cuda_calls *calls = b->calls;
    cuda_conv *conv = b->conv;
    begin(b, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    set_descriptor(b, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    set_enum(b, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    descriptor heuristics = finish(b);
    int64_t promised = 0, count = 0;
    AOTC_CUDA(calls, cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
              CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &promised, NULL);
    descriptor *choices = aotc_cuda_calloc(calls, (size_t)promised, sizeof(descriptor));
    if (!choices)
        return;
    for (int64_t i = 0; i < promised; i++)
        AOTC_CUDA(calls, cudnnBackendCreateDescriptor, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                  &choices[i]);
    if (promised > 0)
        AOTC_CUDA(calls, cudnnBackendGetAttribute, heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                  CUDNN_TYPE_BACKEND_DESCRIPTOR, promised, &count, choices);
    for (int64_t i = 0; i < promised; i++) {
        size_t kept_before = conv->kept_count;
        conv->kept[conv->kept_count++] = choices[i];
        if (calls->status != AOTC_OK || conv->program || i >= count ||
            !try_engine(calls, conv, choices[i], refused))
            drop_to(calls, conv, kept_before);
    }
    free(choices);
}

static void bind_conv(aotc_cuda_calls *calls, aotc_product *product)
{
    conv_builder b = {calls, (cuda_conv *)product};
    const int64_t ids[] = {ID_SOURCE, ID_WEIGHTS, ID_RESULT, ID_BIAS, ID_RESIDUAL};
    void *const addresses[] = {product->source, product->weights, product->result, product->bias,
                               product->residual};
    int64_t count = product->flags & AOTC_STEP_RESIDUAL ? 5
                    : product->flags & AOTC_STEP_BIAS   ? 4
                                                        : 3;
    void *workspace = product->workspace_bytes > 0 ? product->lane->workspace : NULL;
    begin(&b, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    set_list(&b, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids);
    set_list(&b, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, addresses);
    set_list(&b, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace);
    b.conv->pack = finish(&b);
}

static void issue_conv(aotc_cuda_calls *calls, const aotc_product *product)
{
    const cuda_conv *conv = (const cuda_conv *)product;
    AOTC_CUDA(calls, cudnnBackendExecute, product->lane->cudnn, conv->program, conv->pack);
}

static void destroy_conv(aotc_cuda_calls *calls, aotc_product *product)
{
    drop_to(calls, (cuda_conv *)product, 0);
    free(product);
}

static void fail_for_want_of_engine(aotc_cuda_calls *calls, uint32_t flags, const refusals *refused)
{
    aotc_dtype dtype = aotc_factor_dtype(flags);
    bool is_strict = dtype == AOTC_FLOAT32 && !(flags & AOTC_STEP_TF32);
    aotc_diag reasons = {""};
    if (refused->inexact > 0)
        aotc_diag_append(&reasons, "; %d are inexact or do not repeat", refused->inexact);
    if (refused->greedy > 0)
        aotc_diag_append(&reasons, "; %d need over 1 GiB of workspace", refused->greedy);
    if (*refused->last_failure.message)
        aotc_diag_append(&reasons, "; the last failure was: %s", refused->last_failure.message);
    AOTC_CUDA_FAIL(calls, AOTC_ERR_LIBRARY,
                   "cuDNN has no engine for this %s convolution on this GPU%s; try --precision %s, "
                   "or --target cpu",
                   aotc_dtype_name(dtype), reasons.message, is_strict ? "tf32" : "float32");
}

aotc_product *aotc_cuda_plan_conv(aotc_cuda_calls *calls, const aotc_product *wanted)
{
    cuda_conv *conv = aotc_cuda_calloc(calls, 1, sizeof *conv);
    if (!conv)
        return NULL;
    conv->base = *wanted;
    conv->base.bind = bind_conv;
    conv->base.issue = issue_conv;
    conv->base.destroy = destroy_conv;
    conv_builder b = {calls, conv};
    descriptor graph = add_graph(&b);
    refusals refused = {0};
    /* The ranked list may refuse a graph for which the fallback list has an engine. */
    aotc_cuda_calls ranked = {.api = calls->api, .diag = &refused.last_failure};
    for (int searches = wanted->engine > 0 ? 2 : 1;
         searches > 0 && calls->status == AOTC_OK && !conv->program; searches--) {
        search_engines(&(conv_builder){.calls = &ranked, .conv = conv}, graph, CUDNN_HEUR_MODE_A,
                       &refused);
        conv->base.engine = 0; /* if it has too few */
    }
    if (!conv->program)
        search_engines(&b, graph, CUDNN_HEUR_MODE_FALLBACK, &refused);
    if (!conv->program)
        fail_for_want_of_engine(calls, wanted->flags, &refused);
    if (calls->status == AOTC_OK)
        return &conv->base;
    destroy_conv(calls, &conv->base);
    return NULL;
}

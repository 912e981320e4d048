#include "descriptors.h"

#include <string.h>

const mock_attribute *mock_find_attribute(const mock_descriptor *descriptor,
                                          cudnnBackendAttributeName_t name)
{
    const mock_attribute *attribute = descriptor->attributes;
    while (attribute && attribute->name != name)
        attribute = attribute->next;
    return attribute;
}

static const mock_attribute *required(const mock_descriptor *descriptor,
                                      cudnnBackendAttributeName_t name)
{
    const mock_attribute *attribute = mock_find_attribute(descriptor, name);
    if (!attribute)
        mock_fault("cuDNN's attribute %d is not set", name);
    return attribute;
}

const mock_descriptor *mock_part(const mock_descriptor *descriptor,
                                 cudnnBackendAttributeName_t name)
{
    return *(mock_descriptor **)required(descriptor, name)->values;
}

static int enumerator(const mock_descriptor *descriptor, cudnnBackendAttributeName_t name)
{
    return *(int *)required(descriptor, name)->values;
}

static double real_number(const mock_descriptor *descriptor, cudnnBackendAttributeName_t name,
                          double fallback)
{
    const mock_attribute *found = mock_find_attribute(descriptor, name);
    if (!found)
        return fallback;
    return found->type == CUDNN_TYPE_FLOAT ? *(float *)found->values : *(double *)found->values;
}

/* The first `leading` go to the front of `out`, the rest to its end, and `filler` between. */
static void spread(const mock_attribute *list, int leading, int64_t filler, int64_t *out, int room)
{
    if (list->count > room || list->count <= leading)
        mock_fault("cuDNN's attribute %d with %d values is not simulated", list->name,
                   (int)list->count);
    const int64_t *values = list->values;
    int gap = room - (int)list->count;
    for (int i = 0; i < room; i++)
        out[i] = i < leading ? values[i] : i < leading + gap ? filler : values[i - gap];
}

static void require_float(const mock_descriptor *descriptor, cudnnBackendAttributeName_t name)
{
    if (enumerator(descriptor, name) != CUDNN_DATA_FLOAT)
        mock_fault("cuDNN is simulated with float32 arithmetic only");
}

static mock_type type_of(const mock_descriptor *tensor)
{
    switch (enumerator(tensor, CUDNN_ATTR_TENSOR_DATA_TYPE)) {
    case CUDNN_DATA_FLOAT: return MOCK_FLOAT32;
    case CUDNN_DATA_HALF: return MOCK_FLOAT16;
    case CUDNN_DATA_BFLOAT16: return MOCK_BFLOAT16;
    default: mock_fault("cuDNN is simulated for float32, float16 and bfloat16 only");
    }
}

static mock_tensor read_tensor(const mock_descriptor *operation, cudnnBackendAttributeName_t name)
{
    const mock_descriptor *descriptor = mock_part(operation, name);
    const mock_attribute *is_virtual =
        mock_find_attribute(descriptor, CUDNN_ATTR_TENSOR_IS_VIRTUAL);
    mock_tensor tensor = {
        *(int64_t *)required(descriptor, CUDNN_ATTR_TENSOR_UNIQUE_ID)->values,
        *(int64_t *)required(descriptor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)->values,
        is_virtual && *(bool *)is_virtual->values};
    tensor.type = type_of(descriptor);
    if (tensor.is_virtual)
        require_float(descriptor, CUDNN_ATTR_TENSOR_DATA_TYPE);
    spread(required(descriptor, CUDNN_ATTR_TENSOR_DIMENSIONS), 2, 1, tensor.dims, MOCK_AXES);
    spread(required(descriptor, CUDNN_ATTR_TENSOR_STRIDES), 2, 0, tensor.strides, MOCK_AXES);
    return tensor;
}

static mock_convolution read_convolution(const mock_descriptor *operation)
{
    if (operation->type != CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        mock_fault("a cuDNN graph that starts with no forward convolution is not simulated");
    const mock_descriptor *window =
        mock_part(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC);
    mock_convolution c = {
        .source = read_tensor(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X),
        .filters = read_tensor(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W),
        .result = read_tensor(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y),
        .flips = enumerator(window, CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CONVOLUTION,
        .alpha = real_number(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 1),
        .beta = real_number(operation, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 0)};
    require_float(window, CUDNN_ATTR_CONVOLUTION_COMP_TYPE);
    const int room = MOCK_SPATIAL_AXES;
    spread(required(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES), 0, 1, c.strides, room);
    spread(required(window, CUDNN_ATTR_CONVOLUTION_DILATIONS), 0, 1, c.dilations, room);
    spread(required(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS), 0, 0, c.pads, room);
    return c;
}

static void read_stage(const mock_descriptor *operation, mock_convolution *c)
{
    const mock_descriptor *pointwise =
        mock_part(operation, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
    int mode = enumerator(pointwise, CUDNN_ATTR_POINTWISE_MODE);
    if (mode != CUDNN_POINTWISE_ADD && mode != CUDNN_POINTWISE_RELU_FWD)
        mock_fault("cuDNN's pointwise mode %d is not simulated", mode);
    if (!c->result.is_virtual || c->beta != 0 ||
        read_tensor(operation, CUDNN_ATTR_OPERATION_POINTWISE_XDESC).uid != c->result.uid)
        mock_fault("a cuDNN graph that is not a chain of virtual tensors is not simulated");
    require_float(pointwise, CUDNN_ATTR_POINTWISE_MATH_PREC);
    const mock_attribute *nan =
        mock_find_attribute(pointwise, CUDNN_ATTR_POINTWISE_NAN_PROPAGATION);
    mock_stage *stage = &c->stages[c->stage_count++];
    *stage = (mock_stage){mode == CUDNN_POINTWISE_RELU_FWD,
                          nan && *(int *)nan->values == CUDNN_PROPAGATE_NAN,
                          real_number(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1),
                          real_number(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1)};
    mock_tensor result = read_tensor(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    if (memcmp(result.dims, c->result.dims, sizeof result.dims) != 0)
        mock_fault("a pointwise operation of cuDNN changes the shape");
    c->result = result;
    if (stage->is_relu)
        return;
    stage->addend = read_tensor(operation, CUDNN_ATTR_OPERATION_POINTWISE_BDESC);
    for (int axis = 0; axis < MOCK_AXES; axis++) {
        if (stage->addend.dims[axis] != 1 && stage->addend.dims[axis] != result.dims[axis])
            mock_fault("what cuDNN is to add does not fit the result on axis %d", axis);
    }
}

static void add_uid(int64_t *uids, int *count, int64_t uid)
{
    for (int i = 0; i < *count; i++) {
        if (uids[i] == uid)
            mock_fault("two tensors of a cuDNN graph have the UID %lld", (long long)uid);
    }
    uids[(*count)++] = uid;
}

mock_convolution mock_read_graph(const mock_descriptor *graph)
{
    const mock_attribute *list = required(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS);
    mock_descriptor *const *operations = list->values;
    if (list->count > 1 + MOCK_STAGES)
        mock_fault("a cuDNN graph of %d operations is not simulated", (int)list->count);
    mock_convolution c = read_convolution(operations[0]);
    int64_t uids[3 + 2 * MOCK_STAGES] = {c.source.uid};
    int count = 1;
    add_uid(uids, &count, c.filters.uid);
    add_uid(uids, &count, c.result.uid);
    for (int s = 0; s + 1 < list->count; s++) {
        read_stage(operations[s + 1], &c);
        add_uid(uids, &count, c.result.uid);
        if (!c.stages[s].is_relu)
            add_uid(uids, &count, c.stages[s].addend.uid);
    }
    return c;
}

static void bind_tensor(mock_tensor *tensor, const mock_descriptor *pack)
{
    const mock_attribute *uids = required(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const uintptr_t *addresses = required(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)->values;
    for (int64_t i = 0; i < uids->count; i++) {
        if (((int64_t *)uids->values)[i] == tensor->uid)
            tensor->address = addresses[i];
    }
    if (tensor->is_virtual || !tensor->address)
        mock_fault("cuDNN's tensor %lld has no memory", (long long)tensor->uid);
    if (tensor->address % (uintptr_t)tensor->alignment)
        mock_fault("misaligned: cuDNN's tensor %lld is not as declared", (long long)tensor->uid);
}

uintptr_t mock_bind(mock_convolution *c, const mock_descriptor *pack)
{
    bind_tensor(&c->source, pack);
    bind_tensor(&c->filters, pack);
    bind_tensor(&c->result, pack);
    for (int s = 0; s < c->stage_count; s++) {
        if (!c->stages[s].is_relu)
            bind_tensor(&c->stages[s].addend, pack);
    }
    const mock_attribute *workspace = mock_find_attribute(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    return workspace ? *(uintptr_t *)workspace->values : 0;
}

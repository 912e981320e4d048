/* libcudnn.so.9. Real cuDNN checks the descriptors and makes the plans, for a device that is only
 * described to it. Handles and execution are simulated. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "descriptors.h"

#define DESCRIPTOR "cuDNN descriptor"
#define HANDLE "cuDNN handle"

enum {
    WORKSPACE_ALIGNMENT = 256
};

struct cudnnContext {
    mock_object object;
    CUstream stream;
};

typedef struct execution {
    cudnnHandle_t handle;
    const mock_descriptor *plan;
    mock_convolution convolution;
    uintptr_t workspace;
    int64_t workspace_bytes;
} execution;

static void *real_function(const char *name)
{
    void *library = dlopen(MOCK_REAL_CUDNN, RTLD_NOW);
    if (!library)
        library = dlopen("libcudnn.so.9", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        mock_fault("%s", dlerror());
    return function;
}

#define REAL(name) (__extension__(__typeof__(name) *) real_function(#name))

#define BEGIN()                                                                                    \
    MOCK_LOCKED;                                                                                   \
    if (mock_call_fails(__func__))                                                                 \
    return CUDNN_STATUS_INTERNAL_ERROR

static void require_context(const char *function)
{
    if (!mock_context_is_current())
        mock_fault("%s has no current context, so it would take the first device's", function);
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return REAL(cudnnGetErrorString)(status);
}

size_t cudnnGetVersion(void)
{
    return (size_t)mock_setting("AOTC_MOCK_CUDNN_VERSION", (long)REAL(cudnnGetVersion)());
}

size_t cudnnGetCudartVersion(void)
{
    return (size_t)mock_setting("AOTC_MOCK_CUDART_VERSION", (long)REAL(cudnnGetCudartVersion)());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    BEGIN();
    require_context(__func__);
    if (mock_forbid_in_capture(__func__) != CUDA_SUCCESS)
        return CUDNN_STATUS_INTERNAL_ERROR;
    /* NVRTC leaks whenever cuDNN unloads it, under no name that can be suppressed. */
    if (dlsym(RTLD_DEFAULT, "__lsan_do_leak_check"))
        dlopen(AOTC_CUDA_LIBRARY_DIR "/libnvrtc.so.13", RTLD_NOW);
    *handle = mock_create(HANDLE, sizeof **handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    MOCK_LOCKED;
    require_context(__func__);
    mock_destroy_idle(handle, HANDLE);
    mock_synchronize_device(__func__);
    if (handle->stream)
        mock_living(handle->stream, "stream");
    return mock_call_fails(__func__) ? CUDNN_STATUS_INTERNAL_ERROR : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    BEGIN();
    mock_living(handle, HANDLE);
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor)
{
    BEGIN();
    cudnnBackendDescriptor_t real;
    cudnnStatus_t status = REAL(cudnnBackendCreateDescriptor)(descriptorType, &real);
    if (status != CUDNN_STATUS_SUCCESS)
        return status;
    mock_descriptor *made = mock_create(DESCRIPTOR, sizeof *made);
    made->type = descriptorType;
    made->real = real;
    *descriptor = made;
    return status;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor)
{
    MOCK_LOCKED;
    mock_descriptor *ended = mock_living(descriptor, DESCRIPTOR);
    if (ended->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
        mock_destroy_idle(ended, DESCRIPTOR);
    else
        mock_destroy(ended, DESCRIPTOR);
    cudnnStatus_t status = REAL(cudnnBackendDestroyDescriptor)(ended->real);
    return mock_call_fails(__func__) ? CUDNN_STATUS_INTERNAL_ERROR : status;
}

static size_t size_of(cudnnBackendAttributeType_t type)
{
    switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    default: return 4;
    }
}

static cudnnBackendDescriptor_t *real_descriptors(mock_descriptor *const *given, int64_t count)
{
    cudnnBackendDescriptor_t *real = mock_zeroed((size_t)count * sizeof *real);
    for (int64_t i = 0; i < count; i++)
        real[i] = ((mock_descriptor *)mock_living(given[i], DESCRIPTOR))->real;
    return real;
}

/* For testing the tests: AOTC_MOCK_SWAP_STRIDES picks a tensor, by the order of their making. */
static void swap_strides_if_picked(int64_t *strides, int64_t count)
{
    static long tensors;
    if (++tensors != mock_setting("AOTC_MOCK_SWAP_STRIDES", 0))
        return;
    int64_t last = strides[count - 1];
    strides[count - 1] = strides[count - 2];
    strides[count - 2] = last;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements)
{
    BEGIN();
    mock_descriptor *self = mock_living(descriptor, DESCRIPTOR);
    if (attributeType == CUDNN_TYPE_HANDLE) {
        mock_living(*(void *const *)arrayOfElements, HANDLE);
        return CUDNN_STATUS_SUCCESS;
    }
    void *values = mock_duplicate(arrayOfElements, (size_t)elementCount * size_of(attributeType));
    if (attributeName == CUDNN_ATTR_TENSOR_STRIDES)
        swap_strides_if_picked(values, elementCount);
    bool names_others = attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && elementCount > 0;
    void *others = names_others ? real_descriptors(values, elementCount) : NULL;
    cudnnStatus_t status = REAL(cudnnBackendSetAttribute)(self->real, attributeName, attributeType,
                                                          elementCount, others ? others : values);
    free(others);
    if (names_others)
        self->convolution = (*(mock_descriptor **)values)->convolution;
    mock_attribute kept = {attributeName, attributeType, elementCount, values, self->attributes};
    self->attributes = mock_duplicate(&kept, sizeof kept);
    return status ? mock_misuse(status, "cuDNN refuses attribute %d: %d", attributeName, status)
                  : 0;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements)
{
    BEGIN();
    const mock_descriptor *self = mock_living(descriptor, DESCRIPTOR);
    bool fills_others = attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && arrayOfElements;
    void *others = fills_others ? real_descriptors(arrayOfElements, requestedElementCount) : NULL;
    cudnnStatus_t status = REAL(cudnnBackendGetAttribute)(self->real, attributeName, attributeType,
                                                          requestedElementCount, elementCount,
                                                          others ? others : arrayOfElements);
    for (int64_t i = 0; others && i < requestedElementCount; i++)
        ((mock_descriptor **)arrayOfElements)[i]->convolution = self->convolution;
    free(others);
    return status;
}

/* NVIDIA does not document these keys. The figures are typical ones, and only steer heuristics. */
static int write_profile(char *json, size_t room)
{
    static const int devices[][3] = {{75, 40, 65536},   {80, 108, 166912}, {86, 84, 101376},
                                     {89, 128, 101376}, {90, 132, 232448}, {100, 148, 232448},
                                     {120, 170, 101376}};
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        if (devices[i][0] != mock_setting("AOTC_MOCK_CUDNN_SM", mock_architecture()))
            continue;
        return snprintf(
            json, room,
            "{\"deviceName\":\"simulated\",\"deviceVer\":%d0,\"multiProcessorCount\":%d,"
            "\"maxSharedMemoryPerBlockOptin\":%d,\"maxSharedMemoryPerBlock\":49152,"
            "\"reservedSharedMemoryPerBlock\":1024,\"driverVer\":13000,\"isTccDriver\":0,"
            "\"cudaDeviceId\":0,\"pciDeviceId\":0,\"supportCoopLaunch\":1,\"warpSize\":32,"
            "\"maxBlockSize\":[1024,1024,64],\"maxGridSize\":[2147483647,65535,65535],"
            "\"maxThreadsPerBlock\":1024,\"maxThreadsPerSM\":2048,\"maxCtasPerSM\":32,"
            "\"regsPerBlock\":65536,\"maxRegistersPerSM\":65536,\"l2CacheSize\":52428800,"
            "\"totalGlobalMem\":17179869184,\"smClockRateKHz\":1980000,\"memClockRateKHz\":"
            "2619000}",
            devices[i][0], devices[i][1], devices[i][2]);
    }
    mock_fault("there is no profile of sm_%d for cuDNN", mock_architecture());
}

static cudnnStatus_t finalize_heuristics(cudnnBackendDescriptor_t heuristics)
{
    char json[1024];
    int length = write_profile(json, sizeof json);
    cudnnBackendDescriptor_t device;
    if (REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device) ||
        REAL(cudnnBackendSetAttribute)(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                       CUDNN_TYPE_CHAR, length, json) ||
        REAL(cudnnBackendFinalize)(device) ||
        REAL(cudnnBackendSetAttribute)(heuristics, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &device))
        mock_fault("this cuDNN does not accept the description of the device");
    cudnnStatus_t status = REAL(cudnnBackendFinalize)(heuristics);
    REAL(cudnnBackendDestroyDescriptor)(device);
    return status;
}

static bool has_note(const mock_descriptor *configuration, cudnnBackendNumericalNote_t note)
{
    cudnnBackendDescriptor_t engine;
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    int64_t count;
    if (REAL(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine) ||
        REAL(cudnnBackendGetAttribute)(configuration->real, CUDNN_ATTR_ENGINECFG_ENGINE,
                                       CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) ||
        REAL(cudnnBackendGetAttribute)(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                       CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT,
                                       &count, notes))
        mock_fault("cuDNN does not tell its engine's notes");
    REAL(cudnnBackendDestroyDescriptor)(engine);
    bool found = false;
    for (int64_t i = 0; i < count; i++)
        found |= notes[i] == note;
    return found;
}

/* An engine is taken to be as bad as its notes allow. */
static void follow_notes(const mock_descriptor *configuration, mock_convolution *c)
{
    c->uses_tf32 = has_note(configuration, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ||
                   has_note(configuration, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS);
    for (int s = 0; s < c->stage_count; s++)
        c->stages[s].keeps_nan &= has_note(configuration, CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP);
    if (has_note(configuration, CUDNN_NUMERICAL_NOTE_WINOGRAD) ||
        has_note(configuration, CUDNN_NUMERICAL_NOTE_FFT))
        mock_fault("a cuDNN engine that transforms its tiles is not simulated");
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor)
{
    BEGIN();
    mock_descriptor *self = mock_living(descriptor, DESCRIPTOR);
    bool asks_heuristics = self->type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR;
    bool is_plan = self->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR;
    if (asks_heuristics || is_plan)
        require_context(__func__);
    cudnnStatus_t status =
        asks_heuristics ? finalize_heuristics(self->real) : REAL(cudnnBackendFinalize)(self->real);
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_BAD_PARAM)
        return mock_misuse(status, "cuDNN refuses a descriptor of type %d: %d", self->type, status);
    if (status != CUDNN_STATUS_SUCCESS)
        return status;
    self->is_final = true;
    if (self->type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
        mock_convolution read = mock_read_graph(self);
        self->convolution = mock_duplicate(&read, sizeof read);
    } else if (is_plan) {
        mock_convolution planned = *self->convolution;
        follow_notes(mock_part(self, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG), &planned);
        self->convolution = mock_duplicate(&planned, sizeof planned);
    }
    return status;
}

static void run_execution(const void *arguments)
{
    const execution *run = arguments;
    mock_touch_object(run->handle, MOCK_WRITE);
    mock_touch_object(run->plan, MOCK_WRITE);
    mock_convolve(&run->convolution);
    mock_scribble(run->workspace, (size_t)run->workspace_bytes);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack)
{
    BEGIN();
    require_context(__func__);
    const mock_descriptor *plan = mock_living(executionPlan, DESCRIPTOR);
    const mock_descriptor *pack = mock_living(variantPack, DESCRIPTOR);
    if (plan->type != CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR || !plan->is_final ||
        pack->type != CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR || !pack->is_final)
        return mock_misuse(CUDNN_STATUS_BAD_PARAM, "cuDNN needs a final plan and variant pack");
    execution run = {mock_living(handle, HANDLE), plan, *plan->convolution};
    run.workspace = mock_bind(&run.convolution, pack);
    int64_t count;
    if (REAL(cudnnBackendGetAttribute)(plan->real, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                       CUDNN_TYPE_INT64, 1, &count, &run.workspace_bytes))
        mock_fault("cuDNN does not tell the size of its workspace");
    if (run.workspace_bytes && run.workspace % WORKSPACE_ALIGNMENT)
        mock_fault("misaligned: cuDNN's workspace");
    const char *name = run.convolution.stage_count ? "a fused convolution" : "a convolution";
    return mock_submit(handle->stream, &(mock_work){name, run_execution, &run, sizeof run})
               ? CUDNN_STATUS_EXECUTION_FAILED
               : CUDNN_STATUS_SUCCESS;
}

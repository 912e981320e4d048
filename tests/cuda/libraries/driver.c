/* libcuda.so.1. cuda.h renames these functions, so only the versioned names exist. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../device/device.h"

typedef struct copy_arguments {
    uintptr_t to, from;
    size_t bytes;
} copy_arguments;

typedef struct fill_arguments {
    uintptr_t to;
    uint32_t value;
    size_t width, count;
} fill_arguments;

typedef struct launch_arguments {
    const mock_kernel *kernel;
    unsigned blocks, threads, dynamic_bytes;
    void *parameters[MOCK_MAX_PARAMETERS];
} launch_arguments;

typedef enum prerequisite {
    NEEDS_INIT,
    NEEDS_CONTEXT,
    NEEDS_NO_CAPTURE
} prerequisite;

static bool initialised;

static CUresult check(const char *function, prerequisite needed)
{
    if (!initialised)
        return mock_misuse(CUDA_ERROR_NOT_INITIALIZED, "%s comes before cuInit", function);
    if (needed >= NEEDS_CONTEXT && !mock_context_is_current())
        return mock_misuse(CUDA_ERROR_INVALID_CONTEXT, "%s has no current context", function);
    return needed == NEEDS_NO_CAPTURE ? mock_forbid_in_capture(function) : CUDA_SUCCESS;
}

static CUresult injected(const char *function)
{
    return mock_call_fails(function) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Starts a call that does nothing if it is made to fail. */
#define BEGIN(needed)                                                                              \
    MOCK_LOCKED;                                                                                   \
    TRY(injected(__func__));                                                                       \
    TRY(check(__func__, needed))

/* Starts a release or a wait, which takes effect even then: its caller can do no more about it. */
#define BEGIN_FINAL(needed)                                                                        \
    MOCK_LOCKED;                                                                                   \
    const CUresult outcome = injected(__func__);                                                   \
    TRY(check(__func__, needed))

#define REQUIRE(condition)                                                                         \
    TRY((condition) ? CUDA_SUCCESS                                                                 \
                    : mock_misuse(CUDA_ERROR_INVALID_VALUE, "%s needs %s", __func__, #condition))

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define NAME(code)                                                                                 \
    case code: *pStr = #code; return CUDA_SUCCESS;
    switch (error) {
        NAME(CUDA_SUCCESS)
        NAME(CUDA_ERROR_INVALID_VALUE)
        NAME(CUDA_ERROR_OUT_OF_MEMORY)
        NAME(CUDA_ERROR_INVALID_DEVICE)
        NAME(CUDA_ERROR_INVALID_CONTEXT)
        NAME(CUDA_ERROR_UNKNOWN)
    default: *pStr = NULL; return CUDA_ERROR_INVALID_VALUE;
    }
#undef NAME
}

CUresult cuInit(unsigned Flags)
{
    MOCK_LOCKED;
    TRY(injected(__func__));
    REQUIRE(Flags == 0);
    initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    BEGIN(NEEDS_INIT);
    *device = 0;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    BEGIN(NEEDS_INIT);
    REQUIRE(dev == 0 && len > 0);
    snprintf(name, (size_t)len, "simulated sm_%d", mock_architecture());
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    BEGIN(NEEDS_INIT);
    REQUIRE(dev == 0);
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = mock_architecture() / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = mock_architecture() % 10; break;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: *pi = 1; break;
    default: mock_fault("device attribute %d is not simulated", attrib);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    BEGIN(NEEDS_INIT);
    REQUIRE(dev == 0);
    mock_retain_context();
    *pctx = mock_context();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    BEGIN_FINAL(NEEDS_INIT);
    REQUIRE(dev == 0);
    TRY(mock_release_context());
    return outcome;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    BEGIN(NEEDS_INIT);
    REQUIRE(ctx == mock_context());
    return mock_stack_context(1);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    BEGIN_FINAL(NEEDS_INIT);
    TRY(mock_stack_context(-1));
    if (pctx)
        *pctx = mock_context();
    return outcome;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(NEEDS_NO_CAPTURE);
    return mock_load_module(image, module);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN(NEEDS_CONTEXT);
    return mock_find_kernel(hmod, name, hfunc);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    BEGIN(NEEDS_CONTEXT);
    REQUIRE(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    REQUIRE(value >= 0 && value <= MOCK_MAX_DYNAMIC_BYTES);
    ((mock_kernel *)hfunc)->most_dynamic_bytes = (size_t)value;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    BEGIN_FINAL(NEEDS_NO_CAPTURE);
    mock_destroy_idle(hmod, "module");
    return outcome;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    BEGIN(NEEDS_NO_CAPTURE);
    uintptr_t address;
    TRY(mock_allocate(bytesize, true, &address));
    *dptr = address;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    BEGIN_FINAL(NEEDS_NO_CAPTURE);
    TRY(mock_free(dptr, true));
    return outcome;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    BEGIN(NEEDS_NO_CAPTURE);
    uintptr_t address;
    TRY(mock_allocate(bytesize, false, &address));
    *pp = (void *)address;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    BEGIN_FINAL(NEEDS_NO_CAPTURE);
    TRY(mock_free((uintptr_t)p, false));
    return outcome;
}

static void *reach(uintptr_t address, size_t bytes, mock_access access)
{
    if (mock_is_device(address))
        return mock_touch(address, bytes, access);
    mock_touch_host((void *)address, bytes, access);
    return (void *)address;
}

static void run_copy(const void *arguments)
{
    const copy_arguments *copy = arguments;
    memcpy(reach(copy->to, copy->bytes, MOCK_WRITE), reach(copy->from, copy->bytes, MOCK_READ),
           copy->bytes);
}

static bool is_whole(uintptr_t address, size_t bytes)
{
    if (mock_is_device(address))
        return mock_is_allocated(address, bytes);
    return address && mock_is_pinned(address, 1) == mock_is_pinned(address, bytes);
}

static bool is_pageable(uintptr_t address)
{
    return !mock_is_device(address) && !mock_is_pinned(address, 1);
}

/* The manual says only that a copy with pageable memory might be synchronous, so here it is not. */
CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    if (!ByteCount)
        return CUDA_SUCCESS;
    REQUIRE(is_whole(dst, ByteCount) && is_whole(src, ByteCount));
    if (dst < src + ByteCount && src < dst + ByteCount)
        mock_fault("a copy overlaps itself");
    if (is_pageable(dst) || is_pageable(src)) {
        if (mock_is_capturing(hStream))
            mock_fault("a copy with pageable memory is captured");
        mock_trace("- copies pageable memory");
    }
    if (mock_is_device(dst) && !mock_is_device(src))
        mock_note_upload(dst, ByteCount);
    copy_arguments copy = {dst, src, ByteCount};
    return mock_submit(hStream, &(mock_work){"a copy", run_copy, &copy, sizeof copy, true});
}

static void run_copy_of_rows(const void *arguments)
{
    const CUDA_MEMCPY2D *copy = arguments;
    bool sends = copy->srcMemoryType == CU_MEMORYTYPE_HOST;
    uintptr_t to = sends ? copy->dstDevice : (uintptr_t)copy->dstHost;
    uintptr_t from = sends ? (uintptr_t)copy->srcHost : copy->srcDevice;
    for (size_t row = 0; row < copy->Height; row++)
        run_copy(&(copy_arguments){to + row * copy->dstPitch, from + row * copy->srcPitch,
                                   copy->WidthInBytes});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    bool sends = pCopy->srcMemoryType == CU_MEMORYTYPE_HOST;
    REQUIRE(pCopy->dstMemoryType == (sends ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST));
    REQUIRE(pCopy->WidthInBytes <= pCopy->srcPitch && pCopy->WidthInBytes <= pCopy->dstPitch);
    mock_trace(sends ? "- sends rows" : "- fetches rows");
    return mock_submit(hStream,
                       &(mock_work){"a copy", run_copy_of_rows, pCopy, sizeof *pCopy, true});
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    BEGIN(NEEDS_INIT);
    unsigned type = mock_is_allocated(ptr, 1) ? CU_MEMORYTYPE_DEVICE
                    : mock_is_pinned(ptr, 1)  ? CU_MEMORYTYPE_HOST
                                              : 0;
    for (unsigned i = 0; i < numAttributes; i++) {
        switch (attributes[i]) {
        case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)data[i] = type; break;
        case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)data[i] = false; break;
        case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
            *(int *)data[i] = type ? 0 : CU_DEVICE_INVALID;
            break;
        case CU_POINTER_ATTRIBUTE_CONTEXT:
            *(CUcontext *)data[i] = type ? mock_context() : NULL;
            break;
        default: mock_fault("pointer attribute %d is not simulated", attributes[i]);
        }
    }
    return CUDA_SUCCESS;
}

typedef struct call_arguments {
    CUhostFn function;
    void *context;
} call_arguments;

static void run_call(const void *arguments)
{
    const call_arguments *call = arguments;
    call->function(call->context);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    BEGIN(NEEDS_CONTEXT);
    if (mock_is_capturing(hStream))
        mock_fault("a captured call of the host is not simulated");
    call_arguments call = {fn, userData};
    return mock_submit(hStream, &(mock_work){"a call", run_call, &call, sizeof call, true});
}

static void run_fill(const void *arguments)
{
    const fill_arguments *fill = arguments;
    void *to = mock_touch(fill->to, fill->count * fill->width, MOCK_WRITE);
    if (fill->width == 1)
        memset(to, (int)fill->value, fill->count);
    for (size_t i = 0; fill->width == 4 && i < fill->count; i++)
        ((uint32_t *)to)[i] = fill->value;
}

static CUresult submit_fill(fill_arguments fill, CUstream stream)
{
    if (!fill.count)
        return CUDA_SUCCESS;
    REQUIRE(fill.to % fill.width == 0 && mock_is_allocated(fill.to, fill.count * fill.width));
    return mock_submit(stream, &(mock_work){"a fill", run_fill, &fill, sizeof fill, true});
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return submit_fill((fill_arguments){dstDevice, uc, 1, N}, hStream);
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return submit_fill((fill_arguments){dstDevice, ui, 4, N}, hStream);
}

static void run_launch(const void *arguments)
{
    const launch_arguments *launch = arguments;
    mock_touch_object(launch->kernel->module, MOCK_READ);
    mock_run_grid(launch->kernel, launch->blocks, launch->threads, launch->dynamic_bytes,
                  (void **)launch->parameters);
}

static void check_early_launch(const mock_kernel *kernel, const CUlaunchConfig *config)
{
    if (config->numAttrs > 1 ||
        config->attrs->id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        mock_fault("no other attribute of a launch is simulated");
    if (!kernel->may_start_early)
        mock_fault("race: %s is launched early, and its code does not wait", kernel->name);
    if (!mock_follows_kernel(config->hStream))
        mock_fault("%s is launched early, after something that is no kernel", kernel->name);
    mock_trace("- launches early");
}

/* `out_work` refers to `out_launch`. */
static CUresult read_launch(const CUDA_KERNEL_NODE_PARAMS *given, launch_arguments *out_launch,
                            mock_work *out_work)
{
    const mock_kernel *kernel = (const mock_kernel *)given->func;
    unsigned blocks = given->gridDimX, threads = given->blockDimX;
    if (!kernel)
        return mock_misuse(CUDA_ERROR_INVALID_HANDLE, "a launch of no kernel");
    REQUIRE(kernel->parameter_count <= MOCK_MAX_PARAMETERS);
    REQUIRE(blocks >= 1 && blocks <= INT32_MAX);
    REQUIRE(threads >= 1 && threads <= 1024 && threads <= kernel->max_threads);
    if (given->gridDimY != 1 || given->gridDimZ != 1 || given->blockDimY != 1 ||
        given->blockDimZ != 1 || given->extra)
        mock_fault("only one-dimensional launches are simulated");
    REQUIRE(given->sharedMemBytes <= kernel->most_dynamic_bytes);
    *out_launch = (launch_arguments){kernel, blocks, threads, given->sharedMemBytes};
    for (unsigned i = 0; i < kernel->parameter_count; i++) {
        void **value = memcpy(&out_launch->parameters[i], given->kernelParams[i], sizeof(void *));
        uintptr_t address = (uintptr_t)*value;
        /* Any other address is a fault only if the kernel uses it. */
        if (kernel->is_pointer[i] && !mock_is_pinned(address, 1))
            *value = mock_is_device(address) ? mock_contents(address) : NULL;
    }
    *out_work = (mock_work){kernel->name, run_launch, out_launch,
                            offsetof(launch_arguments, parameters) +
                                kernel->parameter_count * sizeof(void *)};
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    BEGIN(NEEDS_CONTEXT);
    CUDA_KERNEL_NODE_PARAMS given = {
        .func = f,
        .gridDimX = config->gridDimX,
        .gridDimY = config->gridDimY,
        .gridDimZ = config->gridDimZ,
        .blockDimX = config->blockDimX,
        .blockDimY = config->blockDimY,
        .blockDimZ = config->blockDimZ,
        .sharedMemBytes = config->sharedMemBytes,
        .kernelParams = kernelParams,
        .extra = extra,
    };
    launch_arguments launch;
    mock_work work;
    TRY(read_launch(&given, &launch, &work));
    if (config->numAttrs > 0)
        check_early_launch((const mock_kernel *)f, config);
    return mock_submit(config->hStream, &work);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    BEGIN(NEEDS_CONTEXT);
    launch_arguments launch;
    mock_work work;
    TRY(read_launch(nodeParams, &launch, &work));
    return mock_replace_node(hGraphExec, hNode, &work);
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                /* NOLINTNEXTLINE(readability-non-const-parameter): cuda.h's */
                                cuuint64_t *id_out, CUgraph *graph_out,
                                const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    BEGIN(NEEDS_CONTEXT);
    if (id_out || graph_out)
        mock_fault("a capture's number and its unfinished graph are not simulated");
    /* Without the edges, the driver refuses to name those that early launches have. */
    REQUIRE(!dependencies_out == !edgeData_out);
    const CUgraphNode *latest = mock_latest_node(hStream);
    *captureStatus_out = latest ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (dependencies_out)
        *dependencies_out = latest;
    if (numDependencies_out)
        *numDependencies_out = latest != NULL;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    BEGIN(NEEDS_CONTEXT);
    if (Flags != CU_STREAM_NON_BLOCKING)
        mock_fault("a stream that blocks on stream 0 is not simulated");
    *phStream = mock_create_stream();
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    TRY(mock_destroy_stream(hStream));
    return outcome;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    TRY(mock_synchronize(hStream));
    return outcome;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    BEGIN(NEEDS_CONTEXT);
    REQUIRE(Flags == CU_EVENT_WAIT_DEFAULT);
    return mock_wait(hStream, hEvent);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    BEGIN(NEEDS_CONTEXT);
    REQUIRE(Flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    *phEvent = mock_create_event(!(Flags & CU_EVENT_DISABLE_TIMING));
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    mock_destroy(hEvent, "event");
    return outcome;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return mock_record(hEvent, hStream);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    TRY(mock_synchronize_event(hEvent));
    return outcome;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    BEGIN(NEEDS_CONTEXT);
    return mock_elapsed_time(hStart, hEnd, pMilliseconds);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    BEGIN(NEEDS_CONTEXT);
    return mock_begin_capture(hStream, mode);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    usleep((useconds_t)mock_setting("AOTC_MOCK_CAPTURE_MICROSECONDS", 0));
    BEGIN_FINAL(NEEDS_CONTEXT);
    TRY(mock_end_capture(hStream, phGraph));
    return outcome;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    BEGIN(NEEDS_CONTEXT);
    REQUIRE(flags == 0);
    *phGraphExec = mock_instantiate(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return mock_launch_graph(hGraphExec, hStream);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    mock_destroy(hGraph, "graph");
    return outcome;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    BEGIN_FINAL(NEEDS_CONTEXT);
    mock_destroy_executable(hGraphExec);
    return outcome;
}

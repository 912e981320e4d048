/* NVIDIA's libraries, opened at run time, and calls to them that keep the first failure. */
#ifndef AOTC_RUNTIME_CUDA_API_H
#define AOTC_RUNTIME_CUDA_API_H

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <stdbool.h>

#include "base/status.h"

/* cuda.h renames some of these, as to cuMemAlloc_v2. Symbols and types both follow the header. */
/* clang-format off */
#define AOTC_DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorName) X(cuDeviceGet) X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) \
    X(cuCtxPopCurrent) X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleUnload) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost) X(cuMemcpyAsync) \
    X(cuMemsetD8Async) X(cuMemsetD32Async) X(cuLaunchKernelEx) X(cuStreamCreate) \
    X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate) \
    X(cuEventDestroy) X(cuEventRecord) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
    X(cuGraphInstantiate) X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy) \
    X(cuEventElapsedTime) X(cuFuncSetAttribute) X(cuPointerGetAttributes) \
    X(cuMemcpy2DAsync) X(cuEventSynchronize) X(cuLaunchHostFunc) X(cuStreamGetCaptureInfo) \
    X(cuGraphExecKernelNodeSetParams)

#define AOTC_CUDNN_FUNCTIONS(X) \
    X(cudnnGetErrorString) X(cudnnCreate) X(cudnnDestroy) X(cudnnSetStream) \
    X(cudnnBackendCreateDescriptor) X(cudnnBackendDestroyDescriptor) \
    X(cudnnBackendSetAttribute) X(cudnnBackendGetAttribute) X(cudnnBackendFinalize) \
    X(cudnnBackendExecute) X(cudnnGetVersion) X(cudnnGetCudartVersion)

#define AOTC_CUBLASLT_FUNCTIONS(X) \
    X(cublasLtGetStatusName) X(cublasLtCreate) X(cublasLtDestroy) X(cublasLtMatmulDescCreate) \
    X(cublasLtMatmulDescSetAttribute) X(cublasLtMatmulDescDestroy) \
    X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutSetAttribute) \
    X(cublasLtMatrixLayoutDestroy) X(cublasLtMatmulPreferenceCreate) \
    X(cublasLtMatmulPreferenceSetAttribute) X(cublasLtMatmulPreferenceDestroy) \
    X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmulAlgoConfigGetAttribute) X(cublasLtMatmul)
/* clang-format on */

typedef struct aotc_cuda_api {
#define AOTC_DECLARE_CUDA(name) __typeof__(name) *(name);
    AOTC_DRIVER_FUNCTIONS(AOTC_DECLARE_CUDA)
    AOTC_CUDNN_FUNCTIONS(AOTC_DECLARE_CUDA)
    AOTC_CUBLASLT_FUNCTIONS(AOTC_DECLARE_CUDA)
#undef AOTC_DECLARE_CUDA
} aotc_cuda_api;

typedef enum aotc_cuda_library {
    AOTC_CUDA_DRIVER,
    AOTC_CUDA_CUDNN,
    AOTC_CUDA_CUBLASLT
} aotc_cuda_library;

/* A run of calls. The first that fails sets the status and the message. */
typedef struct aotc_cuda_calls {
    aotc_cuda_api *api;
    aotc_diag *diag;
    aotc_status status;
} aotc_cuda_calls;

/* Finds one library's functions. The library stays loaded. */
AOTC_INTERNAL void aotc_cuda_open(aotc_cuda_calls *calls, aotc_cuda_library library);

AOTC_INTERNAL void aotc_cuda_note(aotc_cuda_calls *calls, const char *function, int result);
/* The same, but a driver that has shut down has released everything already. */
AOTC_INTERNAL void aotc_cuda_note_release(aotc_cuda_calls *calls, const char *function, int result);

/* Makes the call whatever has failed before. */
#define AOTC_CUDA_ALWAYS(calls, function, ...)                                                     \
    aotc_cuda_note(calls, #function, (int)(calls)->api->function(__VA_ARGS__))
/* Makes the call unless an earlier one has failed. */
#define AOTC_CUDA(calls, function, ...)                                                            \
    ((calls)->status == AOTC_OK                                                                    \
         ? aotc_cuda_note(calls, #function, (int)(calls)->api->function(__VA_ARGS__))              \
         : (void)0)
/* Releases `object` unless it is null, whatever has failed before. */
#define AOTC_CUDA_RELEASE(calls, function, object)                                                 \
    ((object) ? aotc_cuda_note_release(calls, #function, (int)(calls)->api->function(object))      \
              : (void)0)
/* Fails for a reason of our own, unless something has already. */
#define AOTC_CUDA_FAIL(calls, failure, ...)                                                        \
    ((calls)->status == AOTC_OK                                                                    \
         ? (void)((calls)->status = aotc_fail((calls)->diag, failure, __VA_ARGS__))                \
         : (void)0)

#endif

#include "runtime/cuda/api.h"

#include <dlfcn.h>
#include <string.h>

#include "base/nvidia_library.h"

#define SPELL(text) #text
#define SPELL_EXPANDED(text) SPELL(text)

typedef struct cuda_symbol {
    const char *name;
    size_t offset;
} cuda_symbol;

#define LOCATE(name) {SPELL(name), offsetof(aotc_cuda_api, name)},
static const cuda_symbol driver_symbols[] = {AOTC_DRIVER_FUNCTIONS(LOCATE){NULL}};
static const cuda_symbol cudnn_symbols[] = {AOTC_CUDNN_FUNCTIONS(LOCATE){NULL}};
static const cuda_symbol cublaslt_symbols[] = {AOTC_CUBLASLT_FUNCTIONS(LOCATE){NULL}};

static const struct {
    const char *title, *file;
    const cuda_symbol *symbols;
} cuda_libraries[] = {
    [AOTC_CUDA_DRIVER] = {"the CUDA driver", "libcuda.so.1", driver_symbols},
    [AOTC_CUDA_CUDNN] = {"cuDNN", "libcudnn.so." SPELL_EXPANDED(CUDNN_MAJOR), cudnn_symbols},
    [AOTC_CUDA_CUBLASLT] = {"cuBLASLt", "libcublasLt.so." SPELL_EXPANDED(CUBLAS_VER_MAJOR),
                            cublaslt_symbols},
};

void aotc_cuda_open(aotc_cuda_calls *calls, aotc_cuda_library library)
{
    if (calls->status != AOTC_OK)
        return;
    const char *title = cuda_libraries[library].title, *file = cuda_libraries[library].file;
    void *handle = aotc_open_nvidia_library(file, AOTC_CUDA_LIBRARY_DIR);
    if (!handle) {
        const char *reason = dlerror();
        AOTC_CUDA_FAIL(calls, AOTC_ERR_LIBRARY,
                       "cannot open %s: %s; install it, name its folder in AOTC_CUDA_LIBRARY_PATH, "
                       "or compile with --target cpu",
                       title, reason ? reason : file);
        return;
    }
    for (const cuda_symbol *symbol = cuda_libraries[library].symbols; symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        memcpy((char *)calls->api + symbol->offset, &address, sizeof address);
        if (!address)
            AOTC_CUDA_FAIL(calls, AOTC_ERR_LIBRARY, "%s (%s) lacks %s; install a newer one", title,
                           file, symbol->name);
    }
}

static aotc_cuda_library library_of(const char *function)
{
    if (strncmp(function, "cudnn", strlen("cudnn")) == 0)
        return AOTC_CUDA_CUDNN;
    return strncmp(function, "cublas", strlen("cublas")) == 0 ? AOTC_CUDA_CUBLASLT
                                                              : AOTC_CUDA_DRIVER;
}

void aotc_cuda_note(aotc_cuda_calls *calls, const char *function, int result)
{
    if (result == 0 || calls->status != AOTC_OK)
        return;
    aotc_cuda_library library = library_of(function);
    const char *name = NULL; /* the driver leaves it so for a result that it does not know */
    bool memory = false;
    if (library == AOTC_CUDA_CUDNN) {
        name = calls->api->cudnnGetErrorString((cudnnStatus_t)result);
    } else if (library == AOTC_CUDA_CUBLASLT) {
        name = calls->api->cublasLtGetStatusName((cublasStatus_t)result);
    } else {
        calls->api->cuGetErrorName((CUresult)result, &name);
        memory = result == CUDA_ERROR_OUT_OF_MEMORY;
    }
    AOTC_CUDA_FAIL(calls, memory ? AOTC_ERR_MEMORY : AOTC_ERR_LIBRARY, "%s: %s failed with %s (%d)",
                   cuda_libraries[library].title, function, name ? name : "an error", result);
}

void aotc_cuda_note_release(aotc_cuda_calls *calls, const char *function, int result)
{
    if (result != CUDA_ERROR_DEINITIALIZED || library_of(function) != AOTC_CUDA_DRIVER)
        aotc_cuda_note(calls, function, result);
}

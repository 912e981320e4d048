#include "runtime/cuda/api.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static bool find_in_folders(const char *folders, const char *file, char path[PATH_MAX])
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (length > 0 &&
            snprintf(path, PATH_MAX, "%.*s/%s", (int)length, folders, file) < PATH_MAX &&
            access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static void *open_cuda_file(const char *file)
{
    const int mode = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    char path[PATH_MAX];
    if (find_in_folders(secure_getenv("AOTC_CUDA_LIBRARY_PATH"), file, path))
        return dlopen(path, mode);
    void *handle = dlopen(file, mode);
#ifdef AOTC_CUDA_LIBRARY_DIR
    if (!handle && find_in_folders(AOTC_CUDA_LIBRARY_DIR, file, path))
        handle = dlopen(path, mode);
#endif
    return handle;
}

void aotc_cuda_open(aotc_cuda_calls *calls, aotc_cuda_library library)
{
    if (calls->status != AOTC_OK)
        return;
    const char *title = cuda_libraries[library].title, *file = cuda_libraries[library].file;
    void *handle = open_cuda_file(file);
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

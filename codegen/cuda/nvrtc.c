#include "codegen/cuda/nvrtc.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nvidia_library.h"

typedef struct nvrtc_program nvrtc_program;
typedef int nvrtc_measure(nvrtc_program *program, size_t *out_size);
typedef int nvrtc_read(nvrtc_program *program, char *out_bytes);

struct aotc_nvrtc {
    int *architectures;
    int architecture_count;

    const char *(*GetErrorString)(int result);
    int (*GetNumSupportedArchs)(int *out_count);
    int (*GetSupportedArchs)(int *out_architectures);
    int (*CreateProgram)(nvrtc_program **out_program, const char *source, const char *name,
                         int header_count, const char *const *headers, const char *const *names);
    int (*CompileProgram)(nvrtc_program *program, int option_count, const char *const *options);
    int (*DestroyProgram)(nvrtc_program **program);
    nvrtc_measure *GetProgramLogSize, *GetCUBINSize, *GetPTXSize;
    nvrtc_read *GetProgramLog, *GetCUBIN, *GetPTX;
};

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define FUNCTION(name)                                                                             \
    {                                                                                              \
        "nvrtc" #name, offsetof(aotc_nvrtc, name)                                                  \
    }
    FUNCTION(GetErrorString),    FUNCTION(GetNumSupportedArchs), FUNCTION(GetSupportedArchs),
    FUNCTION(CreateProgram),     FUNCTION(CompileProgram),       FUNCTION(DestroyProgram),
    FUNCTION(GetProgramLogSize), FUNCTION(GetProgramLog),        FUNCTION(GetCUBINSize),
    FUNCTION(GetCUBIN),          FUNCTION(GetPTXSize),           FUNCTION(GetPTX),
#undef FUNCTION
};

static aotc_status check(const aotc_nvrtc *nvrtc, int result, const char *purpose, aotc_diag *diag)
{
    return result == 0 ? AOTC_OK
                       : aotc_fail(diag, AOTC_ERR_LIBRARY, "NVRTC could not %s: %s", purpose,
                                   nvrtc->GetErrorString(result));
}

/* NVRTC opens its builtins by their bare name, and NVIDIA's pip package has no run path. */
static void open_builtins_beside(void *file)
{
    int (*version)(int *major, int *minor), major = 0, minor = 0;
    void *address = dlsym(file, "nvrtcVersion");
    memcpy(&version, &address, sizeof address);
    Dl_info library;
    if (!address || !dladdr(address, &library) || version(&major, &minor) != 0)
        return;
    const char *slash = strrchr(library.dli_fname, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d",
             slash ? (int)(slash + 1 - library.dli_fname) : 0, library.dli_fname, major, minor);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static aotc_status open_file(void **out_file, aotc_diag *diag)
{
    const char *chosen = secure_getenv("AOTC_NVRTC");
    *out_file = chosen && *chosen
                    ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL)
                    : aotc_open_nvidia_library("libnvrtc.so.13", "/usr/local/cuda/lib64");
    if (!*out_file)
        return aotc_fail(diag, AOTC_ERR_LIBRARY,
                         "cannot open NVRTC: %s; install the CUDA 13 toolkit or the pip package "
                         "nvidia-cuda-nvrtc, or set AOTC_NVRTC to a libnvrtc.so.13",
                         dlerror());
    open_builtins_beside(*out_file);
    return AOTC_OK;
}

aotc_status aotc_nvrtc_open(aotc_arena *arena, aotc_nvrtc **out_nvrtc, aotc_diag *diag)
{
    void *file;
    AOTC_TRY(open_file(&file, diag));
    aotc_nvrtc *nvrtc = *out_nvrtc = aotc_arena_zeroed(arena, 1, sizeof *nvrtc);
    if (!nvrtc)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < AOTC_COUNT(functions); i++) {
        void *address = dlsym(file, functions[i].name);
        if (!address)
            return aotc_fail(diag, AOTC_ERR_LIBRARY,
                             "NVRTC lacks %s; set AOTC_NVRTC to a libnvrtc.so.13",
                             functions[i].name);
        memcpy((char *)nvrtc + functions[i].offset, &address, sizeof address);
    }
    const char *purpose = "list its architectures";
    AOTC_TRY(check(nvrtc, nvrtc->GetNumSupportedArchs(&nvrtc->architecture_count), purpose, diag));
    nvrtc->architectures = aotc_arena_zeroed(arena, (size_t)nvrtc->architecture_count, sizeof(int));
    if (!nvrtc->architectures)
        return aotc_out_of_memory(diag);
    return check(nvrtc, nvrtc->GetSupportedArchs(nvrtc->architectures), purpose, diag);
}

aotc_status aotc_nvrtc_check(const aotc_nvrtc *nvrtc, uint32_t architecture, aotc_diag *diag)
{
    for (int i = 0; i < nvrtc->architecture_count; i++) {
        if ((uint32_t)nvrtc->architectures[i] == architecture)
            return AOTC_OK;
    }
    aotc_diag_set(diag, "NVRTC does not compile for sm_%" PRIu32 "; choose from", architecture);
    for (int i = 0; i < nvrtc->architecture_count; i++)
        aotc_diag_append(diag, "%s sm_%d", i ? "," : "", nvrtc->architectures[i]);
    return AOTC_ERR_UNSUPPORTED;
}

/* A NUL follows the bytes. */
static aotc_status fetch(const aotc_nvrtc *nvrtc, nvrtc_program *program, nvrtc_measure *measure,
                         nvrtc_read *read, aotc_arena *arena, aotc_bytes *out_bytes,
                         aotc_diag *diag)
{
    size_t size = 0;
    AOTC_TRY(check(nvrtc, measure(program, &size), "measure its result", diag));
    char *bytes = aotc_arena_zeroed(arena, size + 1, 1);
    if (!bytes)
        return aotc_out_of_memory(diag);
    *out_bytes = (aotc_bytes){bytes, size};
    return check(nvrtc, read(program, bytes), "hand over its result", diag);
}

static aotc_status compile(const aotc_nvrtc *nvrtc, nvrtc_program *program, uint32_t architecture,
                           aotc_arena *arena, aotc_diag *diag)
{
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%" PRIu32, architecture);
    /* The IR says where a multiply and an add are one operation. The cache would load a driver. */
    const char *options[] = {target, "--fmad=false", "--no-cache", "-default-device"};
    int result = nvrtc->CompileProgram(program, AOTC_COUNT(options), options);
    aotc_status status = check(nvrtc, result, "compile the kernels", diag);
    aotc_bytes log;
    if (status != AOTC_OK && fetch(nvrtc, program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog,
                                   arena, &log, NULL) == AOTC_OK)
        aotc_diag_append(diag, ", for sm_%" PRIu32 ": %s", architecture, (const char *)log.data);
    return status;
}

aotc_status aotc_nvrtc_compile(const aotc_nvrtc *nvrtc, const char *source, uint32_t architecture,
                               aotc_arena *arena, aotc_bytes *out_cubin, aotc_bytes *out_ptx,
                               aotc_diag *diag)
{
    nvrtc_program *program;
    AOTC_TRY(check(nvrtc, nvrtc->CreateProgram(&program, source, "kernels.cu", 0, NULL, NULL),
                   "create a program", diag));
    aotc_status status = compile(nvrtc, program, architecture, arena, diag);
    if (status == AOTC_OK)
        status =
            fetch(nvrtc, program, nvrtc->GetCUBINSize, nvrtc->GetCUBIN, arena, out_cubin, diag);
    if (status == AOTC_OK)
        status = fetch(nvrtc, program, nvrtc->GetPTXSize, nvrtc->GetPTX, arena, out_ptx, diag);
    if (status == AOTC_OK)
        out_ptx->size = strlen(out_ptx->data);
    nvrtc->DestroyProgram(&program);
    return status;
}

/* Where AOTC_GPU_ENGINES names a file, each plan that cuDNN executes is added to it, as a line of
 * cuDNN's own JSON. The runtime looks its functions up with dlsym(), which the linker wraps. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cuda/api.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A stand-in for a function has nowhere else to keep this. */
static _Atomic(void *) cudnn; /* NOLINT(cppcoreguidelines-avoid-non-const-global-variables) */

#define REAL(name) (__extension__(__typeof__(name) *) __real_dlsym(cudnn, #name))

static const char *engines_file(void)
{
    return secure_getenv("AOTC_GPU_ENGINES");
}

static cudnnStatus_t describe(cudnnBackendDescriptor_t plan, int64_t *length, char *text)
{
    return REAL(cudnnBackendGetAttribute)(plan, CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION,
                                          CUDNN_TYPE_CHAR, *length, length, text);
}

static void note(cudnnBackendDescriptor_t plan)
{
    int64_t length = 0;
    char *text = describe(plan, &length, NULL) ? NULL : calloc((size_t)length + 1, 1);
    FILE *file = fopen(engines_file(), "a");
    if (file) {
        fprintf(file, "%s\n", text && !describe(plan, &length, text) ? text : "null");
        fclose(file);
    }
    free(text);
}

static cudnnStatus_t note_and_execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                      cudnnBackendDescriptor_t pack)
{
    note(plan);
    return REAL(cudnnBackendExecute)(handle, plan, pack);
}

void *__wrap_dlsym(void *library, const char *name)
{
    if (!engines_file() || strcmp(name, "cudnnBackendExecute") != 0)
        return __real_dlsym(library, name);
    cudnn = library;
    return __extension__(void *) note_and_execute;
}

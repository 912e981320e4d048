/* The lock, reports, settings, handles and the primary context. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

static struct {
    pthread_mutex_t lock;
    long calls, picked, misuses;
    bool needs_no_context;
    uint64_t draws;
    FILE *trace;
    mock_object *objects;
    int retained;
    int pushed; /* by all threads */
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local int pushed_here;

int mock_lock(void)
{
    return pthread_mutex_lock(&state.lock);
}

void mock_unlock(const int *held)
{
    (void)held;
    pthread_mutex_unlock(&state.lock);
}

static void report(const char *format, va_list arguments)
{
    fputs("simulated GPU: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

int mock_misuse(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    state.misuses++;
    return code;
}

void mock_fault(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    fflush(NULL);
    _exit(MOCK_EXIT_STATUS);
}

long mock_setting(const char *variable, long fallback)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : fallback;
}

int mock_architecture(void)
{
    return (int)mock_setting("AOTC_MOCK_SM", 90);
}

void mock_trace(const char *line)
{
    const char *path = getenv("AOTC_MOCK_TRACE");
    if (path && !state.trace && !(state.trace = fopen(path, "we")))
        mock_fault("cannot write %s", path);
    if (state.trace)
        fprintf(state.trace, "%s\n", line);
}

bool mock_call_fails(const char *function)
{
    long picked = mock_setting("AOTC_MOCK_FAIL", 0);
    if (picked != state.picked) {
        mock_trace("- counts anew");
        state.calls = 0;
        state.picked = picked;
    }
    mock_trace(function);
    const char *named = getenv("AOTC_MOCK_FAIL");
    if (++state.calls != picked && !(named && strcmp(named, function) == 0))
        return false;
    mock_invalidate_captures();
    /* Whoever cannot make the context current can still try to release what it holds. */
    state.needs_no_context = strstr(function, "CtxPush");
    return true;
}

/* SplitMix64. */
uint32_t mock_random(uint32_t bound)
{
    if (!state.draws)
        state.draws = (uint64_t)mock_setting("AOTC_MOCK_SEED", 0) << 32;
    uint64_t bits = ++state.draws * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (uint32_t)(bits >> 32) % bound;
}

void *mock_zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        mock_fault("the host has no room for %zu bytes", bytes);
    return memory;
}

void *mock_duplicate(const void *data, size_t bytes)
{
    void *copy = mock_zeroed(bytes);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

void *mock_create(const char *kind, size_t bytes)
{
    mock_object *object = mock_zeroed(bytes);
    *object = (mock_object){kind, true, state.objects};
    return state.objects = object;
}

void *mock_living(const void *handle, const char *kind)
{
    const mock_object *object = handle;
    if (!object || strcmp(object->kind, kind) != 0)
        mock_fault("%s was passed for a %s", object ? object->kind : "NULL", kind);
    if (!object->alive)
        mock_fault("a %s is used after its release", kind);
    return (void *)handle;
}

void mock_destroy(void *handle, const char *kind)
{
    ((mock_object *)mock_living(handle, kind))->alive = false;
}

void mock_destroy_idle(void *handle, const char *kind)
{
    mock_require_idle(kind, (uintptr_t)mock_living(handle, kind), 1);
    mock_destroy(handle, kind);
}

mock_object *mock_objects(void)
{
    return state.objects;
}

static void require_all_released(const char *when)
{
    for (const mock_object *object = state.objects; object; object = object->next) {
        if (object->alive)
            mock_fault("leak: a %s is still held when %s", object->kind, when);
    }
}

void mock_retain_context(void)
{
    state.retained++;
}

CUresult mock_release_context(void)
{
    if (!state.retained)
        return mock_misuse(CUDA_ERROR_INVALID_CONTEXT, "the context is released too often");
    state.needs_no_context = false;
    if (--state.retained == 0)
        require_all_released("the context ends");
    return CUDA_SUCCESS;
}

CUcontext mock_context(void)
{
    return (CUcontext)&state;
}

CUresult mock_stack_context(int change)
{
    if (change > 0 ? !state.retained : !pushed_here)
        return mock_misuse(CUDA_ERROR_INVALID_CONTEXT, "there is no context to push or pop");
    state.needs_no_context = false;
    pushed_here += change;
    state.pushed += change;
    return CUDA_SUCCESS;
}

bool mock_context_is_current(void)
{
    return state.retained && (pushed_here || state.needs_no_context);
}

__attribute__((destructor)) static void judge(void)
{
    require_all_released("the process ends");
    if (state.retained || state.pushed)
        mock_fault("leak: the context is still %s", state.retained ? "retained" : "current");
    if (state.misuses)
        mock_fault("%ld calls were misused", state.misuses);
}

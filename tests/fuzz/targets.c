#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    fuzz_function *run;
} targets[] = {
    {"graph", fuzz_graph},     {"attributes", fuzz_attributes},
    {"params", fuzz_params},   {"numpy", fuzz_numpy},
    {"ir", fuzz_ir},           {"plan", fuzz_plan},
    {"onnx", fuzz_onnx},       {"request", fuzz_request},
    {"picture", fuzz_picture}, {"labels", fuzz_labels},
};

aotc_status fuzz_run(const char *target, aotc_bytes input, aotc_diag *diag)
{
    size_t i = 0;
    while (strcmp(targets[i].name, target) != 0) {
        if (++i == AOTC_COUNT(targets))
            fuzz_abort("there is such a target", target);
    }
    aotc_arena arena = {0};
    diag->message[0] = '\0';
    aotc_status status = targets[i].run(input, &arena, diag);
    aotc_arena_release(&arena);
    if (status == AOTC_ERR_INTERNAL)
        fuzz_abort("bad input is no internal error", diag->message);
    if (status != AOTC_OK && !diag->message[0])
        fuzz_abort("a refusal has a message", target);
    return status;
}

void fuzz_abort(const char *promise, const char *detail)
{
    fprintf(stderr, "broken promise: %s\n%s\n", promise, detail);
    abort();
}

void fuzz_expect(aotc_status status, const char *promise, const aotc_diag *diag)
{
    if (status != AOTC_OK)
        fuzz_abort(promise, diag->message);
}

void *fuzz_allocated(void *memory)
{
    if (!memory)
        fuzz_abort("the target has memory", "");
    return memory;
}

char *fuzz_text(aotc_bytes input, aotc_arena *arena)
{
    char *text = fuzz_allocated(aotc_arena_zeroed(arena, input.size + 1, 1));
    return memcpy(text, input.data, input.size);
}

void fuzz_touch(const void *bytes, size_t size)
{
    const volatile unsigned char *range = bytes;
    if (size > 0)
        (void)(range[0] + range[size - 1]);
}

/* The parsers that are fuzzed. Each target takes any bytes, and aborts if a promise is broken. */
#ifndef AOTC_TESTS_FUZZ_TARGETS_H
#define AOTC_TESTS_FUZZ_TARGETS_H

#include "base/file.h"

/* Gives the parser's verdict. `arena` is for the target's own use. */
typedef aotc_status fuzz_function(aotc_bytes input, aotc_arena *arena, aotc_diag *diag);

fuzz_function fuzz_graph, fuzz_attributes, fuzz_params, fuzz_numpy, fuzz_ir, fuzz_plan, fuzz_onnx,
    fuzz_request, fuzz_picture, fuzz_labels;

/* Runs the target of that name, and checks that a refusal is one that a user may get. */
aotc_status fuzz_run(const char *target, aotc_bytes input, aotc_diag *diag);

_Noreturn void fuzz_abort(const char *promise, const char *detail);
/* Aborts unless `status` is AOTC_OK. */
void fuzz_expect(aotc_status status, const char *promise, const aotc_diag *diag);
/* Aborts on NULL. */
void *fuzz_allocated(void *memory);
/* The input with a NUL after it. */
char *fuzz_text(aotc_bytes input, aotc_arena *arena);
/* Reads the first and the last byte, so that AddressSanitizer checks the range. */
void fuzz_touch(const void *bytes, size_t size);

#endif

/* Attention in its usual spellings, as pieces of the IR's text. */
#ifndef AOTC_TESTS_CODEGEN_ATTENTION_TEXTS_H
#define AOTC_TESTS_CODEGEN_ATTENTION_TEXTS_H

#include "tests/codegen/plan_check.h"
#include "tests/passes/random_graph.h"

/* In the texts, $N items of $H heads are $B matrices. Each has $T queries and $L keys of $D
 * numbers, and $L values of $V. $Q is $H * $D, and $W is $H * $V. */
typedef struct sizes {
    int64_t items, heads, queries, keys, depth, width;
    const char *open; /* letters whose sizes above are only typical, or NULL */
} sizes;

#define INPUTS                                                                                     \
    "%bias: float32[$Q] = input w  %lengths: int32[$N] = input lengths\n"                          \
    "%flags: bool[$N, $L] = input flags\n"
#define HEAD "mod(i0, $H)"
#define ROW "i0, i1, i2"
#define GREATEST                                                                                   \
    "%g: float32[$N, $H, $T] = compute { over r0 < $L; greatest(r0, %m[" ROW ", r0]) }\n"
#define SOFTMAX                                                                                    \
    GREATEST "%t: float32[$N, $H, $T] = compute {\n"                                               \
             "    over r0 < $L; 1.0 / sum(r0, exp(%m[" ROW ", r0] - %g[" ROW "])) }\n"             \
             "%r: float32[$N, $H, $T, $L] = compute {\n"                                           \
             "    exp(%m[" ROW ", i3] - %g[" ROW "]) * %t[" ROW "] }\n"
#define LAST_PRODUCT                                                                               \
    "%p: float32[$B, $T, $L] = compute { %r[i0 / $H, " HEAD ", i1, i2] }\n"                        \
    "%o: float32[$B, $T, $V] = matmul(%p, %v)\n"

/* A text has INPUTS, one of each of the first three, LAST_PRODUCT and a placement. */
extern const char *const projections[3];
extern const char *const masks[4];
extern const char *const row_functions[3];
extern const char *const placements[3];

/* free() it. */
char *text_for(const sizes *s, const char *const *parts, size_t count);
#define TEXT_FOR(sizes, ...)                                                                       \
    text_for(sizes, (const char *[]){__VA_ARGS__}, AOTC_COUNT(((const char *[]){__VA_ARGS__})))
#define ONE_OF(state, list) (list)[random_below(state, AOTC_COUNT(list))]

sizes draw_sizes(uint64_t *state);

typedef struct summary {
    char labels[256];
    uint64_t arena_bytes, tasks;
} summary;

/* For a check's `see_plan`. */
void summarise(void *context, const aotc_plan *plan);

#endif

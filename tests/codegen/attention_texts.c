#include "tests/codegen/attention_texts.h"

#include <inttypes.h>
#include <string.h>

/* Each defines %s, the scores, and %o's right factor %v. */
const char *const projections[] = {
    /* Heads side by side, with a bias that the packing adds. */
    "%x: float32[$N, $T, $Q] = input x  %y: float32[$N, $L, $Q] = input y\n"
    "%z: float32[$N, $L, $W] = input z\n"
    "%q: float32[$B, $T, $D] = compute {\n"
    "    (%x[i0 / $H, i1, " HEAD " * $D + i2] + %bias[" HEAD " * $D + i2]) * 0.125 }\n"
    "%k: float32[$B, $D, $L] = compute { %y[i0 / $H, i2, " HEAD " * $D + i1] * 0.25 }\n"
    "%v: float32[$B, $L, $V] = compute { %z[i0 / $H, i1, " HEAD " * $V + i2] }\n"
    "%s: float32[$B, $T, $L] = matmul(%q, %k)\n",
    /* Time first. */
    "%x: float32[$T, $B, $D] = input x  %y: float32[$L, $B, 2, $D] = input y\n"
    "%z: float32[$L, $B, $V] = input z\n"
    "%q: float32[$B, $T, $D] = compute { %x[i1, i0, i2] / 32.0 }\n"
    "%k: float32[$B, $L, $D] = compute { %y[i1, i0, 1, i2] }\n"
    "%v: float32[$B, $L, $V] = compute { %z[i1, i0, i2] }\n"
    "%s: float32[$B, $T, $L] = matmul(%q, %k) transpose_b\n",
    /* Everything transposed, and one set of keys and values for all heads. */
    "%x: float32[$B, $D, $T] = input x  %y: float32[$N, $D, $L] = input y\n"
    "%z: float16[$N, $V, $L] = input z\n"
    "%k: float32[$B, $D, $L] = compute { %y[i0 / $H, i1, i2] / 32.0 }\n"
    "%v: float32[$B, $L, $V] = compute { %z[i0 / $H, i2, i1] }\n"
    "%s: float32[$B, $T, $L] = matmul(%x, %k) transpose_a\n",
};

/* Each makes %m from %s. */
const char *const masks[] = {
    "%m: float32[$N, $H, $T, $L] = compute { %s[i0 * $H + i1, i2, i3] }\n",
    "%a: float32[$N, 1, $T, $L] = compute { f32(%flags[i0, i3]) * -100.0 }\n"
    "%m: float32[$N, $H, $T, $L] = compute { %s[i0 * $H + i1, i2, i3] * 0.5 + %a[i0, 0, i2, i3] "
    "}\n",
    "%a: bool[$T, $L] = compute { int(i1 <= i0) }\n"
    "%m: float32[$N, $H, $T, $L] = compute {\n"
    "    select(flag(%a[i2, i3]), %s[i0 * $H + i1, i2, i3], -1e30) }\n",
    "%m: float32[$N, $H, $T, $L] = compute {\n"
    "    select(i3 < %lengths[i0] + 5, %s[i0 * $H + i1, i2, i3], -1e30) }\n",
};

/* Each makes %r from %m. */
const char *const row_functions[] = {
    SOFTMAX,
    GREATEST "%e: float32[$N, $H, $T, $L] = compute { exp(%m[" ROW ", i3] - %g[" ROW "]) }\n"
             "%t: float32[$N, $H, $T] = compute { over r0 < $L; sum(r0, %e[" ROW ", r0]) }\n"
             "%r: float32[$N, $H, $T, $L] = compute { %e[" ROW ", i3] / %t[" ROW "] }\n",
    "%r: float32[$N, $H, $T, $L] = compute { max(0.0, %m[" ROW ", $L - 1 - i3]) }\n",
};

const char *const placements[] = {
    "output y = %o\n",
    "%out: float32[$N, $T, $W] = compute { %o[i0 * $H + i2 / $V, i1, mod(i2, $V)] }\n"
    "output y = %out\n",
    "%out: float32[$T, $N, $W] = compute { %o[i1 * $H + i2 / $V, i0, mod(i2, $V)] + %bias[i2] }\n"
    "output y = %out\n",
};

static int64_t size_called(const sizes *s, char letter)
{
    static const char letters[] = "NHTLDV";
    const int64_t values[] = {s->items, s->heads, s->queries, s->keys, s->depth, s->width};
    return values[strchr(letters, letter) - letters];
}

static void put_size(FILE *out, const sizes *s, char letter, bool in_body)
{
    static const char *const products[] = {"BNH", "QHD", "WHV"};
    char factors[] = {letter, 0, 0};
    for (size_t i = 0; i < AOTC_COUNT(products); i++) {
        if (products[i][0] == letter)
            memcpy(factors, products[i] + 1, 2);
    }
    fputs(in_body ? "[" : "", out);
    for (const char *factor = factors; *factor; factor++) {
        fputs(factor > factors ? "*" : "", out);
        if (s->open && strchr(s->open, *factor))
            fputc(*factor, out);
        else
            fprintf(out, "%" PRId64, size_called(s, *factor));
    }
    fputs(in_body ? "]" : "", out);
}

char *text_for(const sizes *s, const char *const *parts, size_t count)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *letter = s->open; letter && *letter; letter++)
        fprintf(out, "extent %c = %" PRId64 "\n", *letter, size_called(s, *letter));
    for (size_t i = 0; i < count; i++) {
        bool in_body = false;
        for (const char *at = parts[i]; *at; at++) {
            in_body = *at == '{' || (in_body && *at != '}');
            if (*at == '$') {
                at++;
                put_size(out, s, *at, in_body && at[1] != ';');
            } else {
                fputc(*at, out);
            }
        }
    }
    fclose(out);
    return text;
}

sizes draw_sizes(uint64_t *state)
{
    static const int64_t few[] = {1, 2, 3}, queries[] = {1, 3, 7, 13, 70},
                         keys[] = {2, 7, 16, 45, 300}, widths[] = {2, 7, 16, 40};
    sizes s = {.items = ONE_OF(state, few)};
    s.heads = ONE_OF(state, few);
    s.queries = ONE_OF(state, queries);
    s.keys = ONE_OF(state, keys);
    s.depth = ONE_OF(state, widths);
    s.width = ONE_OF(state, widths);
    return s;
}

void summarise(void *context, const aotc_plan *plan)
{
    summary *s = context;
    const aotc_program *program = plan->programs;
    *s = (summary){.arena_bytes = program->record->arena_bytes, .tasks = program->steps->count};
    for (uint32_t i = 0; i < program->counts[AOTC_SECTION_STEPS]; i++) {
        size_t length = strlen(s->labels);
        snprintf(s->labels + length, sizeof s->labels - length, "%s%s", i ? ", " : "",
                 aotc_program_string(program, program->steps[i].label));
    }
}

#include "emit/template.h"

#include <stdbool.h>
#include <string.h>

typedef struct scope {
    const json_t *facts;
    const struct scope *outer;
} scope;

typedef struct tag {
    const char *start, *end;
    char sign; /* '#', '^', '/', or 0 for a value */
    char key[32];
} tag;

typedef struct filler {
    const char *text;
    FILE *out;
    aotc_diag *diag;
} filler;

static bool find_tag(const filler *f, const char *from, const char *end, tag *out_tag)
{
    const char *start = strstr(from, "{{");
    while (start && start[2] == '{')
        start++;
    const char *close = start && start < end ? strstr(start, "}}") : NULL;
    if (!close)
        return false;
    *out_tag = (tag){start, close + 2, strchr("#^/", start[2]) ? start[2] : 0};
    const char *key = start + 2 + (out_tag->sign != 0);
    snprintf(out_tag->key, sizeof out_tag->key, "%.*s", (int)(close - key), key);
    if (out_tag->sign && (start == f->text || start[-1] == '\n') && *out_tag->end == '\n')
        out_tag->end++;
    return true;
}

static const json_t *find_value(const scope *within, const char *key)
{
    const json_t *value = NULL;
    for (; within && !value; within = within->outer)
        value = json_object_get(within->facts, key);
    return value;
}

static aotc_status fill(const filler *f, const char *from, const char *end, const scope *within);

/* Moves the end of `opening` past the whole section. */
static aotc_status fill_section(const filler *f, tag *opening, const char *end, const json_t *value,
                                const scope *within)
{
    const char *inside = opening->end;
    tag closing = *opening;
    while (closing.sign != '/' || strcmp(closing.key, opening->key) != 0) {
        if (!find_tag(f, closing.end, end, &closing))
            return aotc_fail(f->diag, AOTC_ERR_INTERNAL, "a template's section '%s' has no end",
                             opening->key);
    }
    opening->end = closing.end;
    size_t count = json_is_array(value) ? json_array_size(value) : json_is_true(value);
    if (opening->sign == '^')
        return count ? AOTC_OK : fill(f, inside, closing.start, within);
    for (size_t i = 0; i < count; i++)
        AOTC_TRY(fill(f, inside, closing.start, &(scope){json_array_get(value, i), within}));
    return AOTC_OK;
}

static aotc_status fill(const filler *f, const char *from, const char *end, const scope *within)
{
    for (tag next; find_tag(f, from, end, &next); from = next.end) {
        fwrite(from, 1, (size_t)(next.start - from), f->out);
        const json_t *value = find_value(within, next.key);
        if (value && next.sign)
            AOTC_TRY(fill_section(f, &next, end, value, within));
        else if (json_is_string(value))
            fputs(json_string_value(value), f->out);
        else if (json_is_integer(value))
            fprintf(f->out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else
            return aotc_fail(f->diag, AOTC_ERR_INTERNAL, "a template's '%s' has no value",
                             next.key);
    }
    fwrite(from, 1, (size_t)(end - from), f->out);
    return AOTC_OK;
}

aotc_status aotc_template_write(const char *text, const json_t *facts, FILE *out, aotc_diag *diag)
{
    return fill(&(filler){text, out, diag}, text, text + strlen(text), &(scope){facts});
}

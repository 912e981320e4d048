#include "ir/text/scanner.h"

#include <string.h>

#include "base/number.h"
#include "ir/text/syntax.h"

enum {
    DEEPEST_NESTING = 256,
    QUOTED_CHARACTERS = 20
};

static void stop(aotc_scanner *s, aotc_status status)
{
    s->status = status;
    s->at += strlen(s->at);
}

void aotc_scan_fail(aotc_scanner *s, const char *format, ...)
{
    if (s->status != AOTC_OK)
        return;
    size_t line = 1;
    for (const char *c = s->text; c < s->at; c++)
        line += *c == '\n';
    aotc_diag_set(s->diag, "line %zu: ", line);
    va_list args;
    va_start(args, format);
    aotc_diag_vappend(s->diag, format, args);
    va_end(args);
    stop(s, AOTC_ERR_FORMAT);
}

static void fail_for_want_of(aotc_scanner *s, const char *quote, const char *wanted)
{
    int shown = 0;
    while (shown < QUOTED_CHARACTERS && s->at[shown] >= ' ' && s->at[shown] <= '~')
        shown++;
    if (*s->at)
        aotc_scan_fail(s, "expected %s%s%s at '%.*s'", quote, wanted, quote, shown, s->at);
    else
        aotc_scan_fail(s, "expected %s%s%s, but the text ends", quote, wanted, quote);
}

void aotc_scan_out_of_memory(aotc_scanner *s)
{
    if (s->status == AOTC_OK)
        stop(s, aotc_out_of_memory(s->diag));
}

bool aotc_scan_deeper(aotc_scanner *s)
{
    if (++s->nesting > DEEPEST_NESTING)
        aotc_scan_fail(s, "brackets are nested over %d deep", DEEPEST_NESTING);
    return s->status == AOTC_OK;
}

char aotc_scan_peek(aotc_scanner *s)
{
    for (s->at += strspn(s->at, " \t\r\n"); *s->at == '#'; s->at += strspn(s->at, " \t\r\n"))
        s->at += strcspn(s->at, "\n");
    return *s->at;
}

bool aotc_scan_accept(aotc_scanner *s, const char *token)
{
    size_t length = strlen(token);
    if (aotc_scan_peek(s) != *token || strncmp(s->at, token, length) != 0 ||
        (aotc_is_word_character(*token) && aotc_is_word_character(s->at[length])))
        return false;
    s->at += length;
    return true;
}

void aotc_scan_expect(aotc_scanner *s, const char *token)
{
    if (!aotc_scan_accept(s, token))
        fail_for_want_of(s, "'", token);
}

bool aotc_scan_item(aotc_scanner *s, size_t items_read, const char *closer)
{
    if (items_read == 0 ? aotc_scan_peek(s) != *closer : aotc_scan_accept(s, ","))
        return s->status == AOTC_OK;
    aotc_scan_expect(s, closer);
    return false;
}

const char *aotc_scan_word(aotc_scanner *s)
{
    if (!aotc_is_word_character(aotc_scan_peek(s)))
        fail_for_want_of(s, "", "a word");
    size_t length = 0;
    while (aotc_is_word_character(s->at[length]))
        length++;
    char *word = aotc_arena_zeroed(s->arena, length + 1, 1);
    if (!aotc_scan_allocated(s, word))
        return "";
    memcpy(word, s->at, length);
    s->at += length;
    return word;
}

static int hex_digit(char c)
{
    if (c >= 'a' && c <= 'f')
        return c - 'a' + 10;
    return c >= '0' && c <= '9' ? c - '0' : -1;
}

/* Reads what follows a backslash. */
static char scan_escape(aotc_scanner *s)
{
    const char *at = s->at;
    if (*at == '"' || *at == '\\')
        return *s->at++;
    if (*at != 'x' || hex_digit(at[1]) < 0 || hex_digit(at[2]) < 0 ||
        (at[1] == '0' && at[2] == '0')) {
        fail_for_want_of(s, "", "\\\", \\\\ or \\x01 to \\xff");
        return 0;
    }
    s->at += 3;
    return (char)(hex_digit(at[1]) * 16 + hex_digit(at[2]));
}

const char *aotc_scan_name(aotc_scanner *s)
{
    if (!aotc_scan_accept(s, "\""))
        return aotc_scan_word(s);
    size_t length = 0;
    while (s->at[length] && s->at[length] != '"')
        length += s->at[length] == '\\' && s->at[length + 1] ? 2 : 1;
    char *name = aotc_arena_zeroed(s->arena, length + 1, 1);
    if (!aotc_scan_allocated(s, name))
        return "";
    for (char *end = name; *s->at && *s->at != '"'; end++) {
        *end = *s->at++;
        if (*end == '\\')
            *end = scan_escape(s);
    }
    aotc_scan_expect(s, "\"");
    return name;
}

int64_t aotc_scan_int(aotc_scanner *s)
{
    int64_t value = 0;
    if (!aotc_scan_peek(s) || !aotc_parse_int(&s->at, &value))
        fail_for_want_of(s, "", "a 64-bit integer");
    return value;
}

double aotc_scan_real(aotc_scanner *s)
{
    double value = 0;
    if (!aotc_scan_peek(s) || !aotc_parse_double(&s->at, &value))
        fail_for_want_of(s, "", "a number");
    return value;
}

aotc_dtype aotc_scan_dtype(aotc_scanner *s)
{
    for (int dtype = 0; dtype < AOTC_VALUE_DTYPE_COUNT; dtype++) {
        if (aotc_scan_accept(s, aotc_dtype_name((aotc_dtype)dtype)))
            return (aotc_dtype)dtype;
    }
    fail_for_want_of(s, "", "a type such as float32");
    return AOTC_FLOAT32;
}

#include "io/json_text.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "io/sniff.h"

/* MXNet writes names byte for byte, and jansson wants UTF-8 without control characters. Each byte
 * that it would refuse travels through it as a private-use character: these two bytes of
 * UTF-8, and two that each carry half of it. */
#define STAND_IN "\xF4\x8F"

enum {
    STAND_IN_SIZE = 4,
    HIGH_HALF = 0xA0,
    LOW_HALF = 0x80
};

/* jansson recurses for each level, and takes up to some 250 bytes for a value of three. */
enum {
    MAX_NESTING = 128,
    MAX_VALUES = 1 << 23
};

typedef struct text_buffer {
    aotc_arena *arena;
    AOTC_LIST(unsigned char) bytes;
    bool failed;
} text_buffer;

static void put_bytes(text_buffer *out, const void *bytes, size_t count)
{
    if (out->failed || !aotc_list_reserve(out->arena, &out->bytes.items, &out->bytes.capacity,
                                          out->bytes.count + count + 1, 1)) {
        out->failed = true;
        return;
    }
    memcpy(out->bytes.items + out->bytes.count, bytes, count);
    out->bytes.count += count;
}

static void put_text(text_buffer *out, const char *text)
{
    put_bytes(out, text, strlen(text));
}

static bool is_stand_in(const unsigned char *at, size_t left)
{
    return left >= STAND_IN_SIZE && memcmp(at, STAND_IN, 2) == 0 && (at[2] & 0xF0) == HIGH_HALF &&
           (at[3] & 0xF0) == LOW_HALF && (at[2] != HIGH_HALF || at[3] != LOW_HALF);
}

static void put_stand_in(text_buffer *out, unsigned char byte)
{
    put_text(out, STAND_IN);
    put_bytes(out, (unsigned char[]){HIGH_HALF | byte >> 4, LOW_HALF | (byte & 0xF)}, 2);
}

/* JSON starts with an ASCII character, so UTF-16 shows even without a byte-order mark. */
static const char *utf16_order(aotc_bytes text)
{
    const unsigned char *in = text.data;
    if (text.size >= 2 && ((in[0] == 0xFF && in[1] == 0xFE) || (in[0] && !in[1])))
        return "UTF-16LE";
    if (text.size >= 2 && ((in[0] == 0xFE && in[1] == 0xFF) || (!in[0] && in[1])))
        return "UTF-16BE";
    return NULL;
}

static aotc_status convert_to_utf8(const char *encoding, aotc_bytes *text, aotc_arena *arena,
                                   aotc_diag *diag)
{
    size_t left = text->size, room = 2 * left;
    char *in = (char *)text->data, *start = aotc_arena_zeroed(arena, room, 1), *end = start;
    if (!start)
        return aotc_out_of_memory(diag);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return errno == ENOMEM
                   ? aotc_out_of_memory(diag)
                   : aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                               "it is %s, which this system's iconv lacks. Save it as UTF-8",
                               encoding);
    /* Half a character at the end is dropped. If more is missing, the parser says so. */
    bool is_valid = iconv(converter, &in, &left, &end, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    if (!is_valid)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "it is not valid %s at byte %zu", encoding,
                         text->size - left);
    *text = (aotc_bytes){start, (size_t)(end - start)};
    return AOTC_OK;
}

/* Each of these copies from `in`, and returns how many bytes it took. */
static size_t copy_string(const unsigned char *in, size_t left, text_buffer *out)
{
    size_t copied = 0;
    size_t at = 1;
    /* A line end is left for the parser, which then reports the missing quote where it is. */
    while (at < left && in[at] != '"' && in[at] != '\n' && in[at] != '\0') {
        uint32_t code = 0;
        size_t size = aotc_utf8_read(in + at, left - at, &code);
        if (size > 0 && code >= ' ' && !is_stand_in(in + at, left - at)) {
            at += code == '\\' && at + 1 < left ? 2 : size;
            continue;
        }
        put_bytes(out, in + copied, at - copied);
        put_stand_in(out, in[at]);
        copied = ++at;
    }
    at += at < left;
    put_bytes(out, in + copied, at - copied);
    return at;
}

static size_t copy_between_strings(const unsigned char *in, size_t left, text_buffer *out)
{
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t i = 0; i < AOTC_COUNT(words); i++) {
        size_t size = strlen(words[i]);
        if (size <= left && memcmp(in, words[i], size) == 0) {
            put_text(out, "\"");
            put_text(out, words[i]);
            put_text(out, "\"");
            return size;
        }
    }
    size_t at = 1;
    while (at < left && in[at] != '"' && in[at] != 'N' && in[at] != 'I' && in[at] != '-')
        at++;
    put_bytes(out, in, at);
    return at;
}

aotc_status aotc_text_as_utf8(aotc_bytes *text, aotc_arena *arena, aotc_diag *diag)
{
    const char *encoding = utf16_order(*text);
    if (encoding)
        AOTC_TRY(convert_to_utf8(encoding, text, arena, diag));
    const unsigned char *in = text->data;
    if (text->size >= 3 && memcmp(in, "\xEF\xBB\xBF", 3) == 0)
        *text = (aotc_bytes){in += 3, text->size - 3};
    /* DOS tools end a text with Ctrl-Z, and C programs with a NUL. */
    while (text->size > 0 && (in[text->size - 1] == '\0' || in[text->size - 1] == 0x1A))
        text->size--;
    return AOTC_OK;
}

static void make_strict(aotc_bytes text, text_buffer *out)
{
    const unsigned char *in = text.data;
    put_text(out, "");
    for (size_t at = 0; at < text.size;)
        at += (in[at] == '"' ? copy_string : copy_between_strings)(in + at, text.size - at, out);
}

static aotc_status check_structure(const text_buffer *text, aotc_diag *diag)
{
    int64_t depth = 0, values = 0;
    bool quoted = false;
    for (size_t at = 0; at < text->bytes.count; at++) {
        unsigned char c = text->bytes.items[at];
        quoted ^= c == '"';
        if (quoted) {
            at += c == '\\';
            continue;
        }
        bool opens = c == '[' || c == '{';
        depth += opens - (c == ']' || c == '}');
        values += opens || c == ',';
        if (depth > MAX_NESTING)
            return aotc_fail(diag, AOTC_ERR_LIMIT, "its JSON nests more than %d deep", MAX_NESTING);
        if (values > MAX_VALUES)
            return aotc_fail(diag, AOTC_ERR_LIMIT, "its JSON has over %d values", MAX_VALUES);
    }
    return AOTC_OK;
}

/* For most allocations that fail, Jansson sets no error at all. */
bool aotc_json_ran_out(const json_error_t *error)
{
    return !error->text[0] || json_error_code(error) == json_error_out_of_memory;
}

static aotc_status parse_strict(const text_buffer *text, json_t **out_json, aotc_diag *diag)
{
    AOTC_TRY(check_structure(text, diag));
    json_error_t error;
    *out_json = json_loadb((const char *)text->bytes.items, text->bytes.count, 0, &error);
    if (*out_json)
        return AOTC_OK;
    if (aotc_json_ran_out(&error))
        return aotc_out_of_memory(diag);
    bool cut = json_error_code(&error) == json_error_premature_end_of_input;
    return aotc_fail(diag, AOTC_ERR_FORMAT, "invalid JSON at line %d, column %d: %s%s", error.line,
                     error.column, error.text,
                     cut ? ". The file is truncated; download or copy it again" : "");
}

aotc_status aotc_json_load(aotc_bytes bytes, json_t **out_json, aotc_diag *diag)
{
    AOTC_TRY(aotc_check_file_size(bytes, bytes.size, diag));
    aotc_arena scratch = {0};
    aotc_status status = aotc_text_as_utf8(&bytes, &scratch, diag);
    if (status == AOTC_OK) {
        text_buffer strict = {.arena = &scratch};
        make_strict(bytes, &strict);
        status = strict.failed ? aotc_out_of_memory(diag) : parse_strict(&strict, out_json, diag);
    }
    aotc_arena_release(&scratch);
    return status;
}

const char *aotc_json_key_spelling(const char *key, aotc_arena *arena)
{
    unsigned char *text = (unsigned char *)aotc_arena_string(arena, key);
    if (!text)
        return NULL;
    size_t length = strlen(key);
    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        if (is_stand_in(text + at, length - at)) {
            text[kept++] = (unsigned char)(text[at + 2] << 4 | (text[at + 3] & 0xF));
            at += STAND_IN_SIZE;
        } else {
            text[kept++] = text[at++];
        }
    }
    text[kept] = '\0';
    return (const char *)text;
}

static const char *scalar_text(const json_t *value, aotc_arena *arena)
{
    switch (json_typeof(value)) {
    case JSON_STRING: return aotc_json_key_spelling(json_string_value(value), arena);
    case JSON_INTEGER:
        return aotc_arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    case JSON_REAL:
        return aotc_arena_string(arena, aotc_format_double(json_real_value(value)).text);
    case JSON_TRUE: return "True";
    case JSON_FALSE: return "False";
    case JSON_NULL: return "None";
    default: return NULL;
    }
}

const char *aotc_json_spelling(const json_t *value, aotc_arena *arena)
{
    if (!json_is_array(value))
        return value ? scalar_text(value, arena) : NULL;
    text_buffer out = {.arena = arena};
    put_text(&out, "(");
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *item = scalar_text(json_array_get(value, i), arena);
        if (!item)
            return NULL;
        put_text(&out, i > 0 ? ", " : "");
        put_text(&out, item);
    }
    put_text(&out, ")");
    return out.failed ? NULL : (const char *)out.bytes.items;
}

bool aotc_json_int(const json_t *value, int64_t *out_value)
{
    if (json_is_string(value)) {
        const char *cursor = json_string_value(value);
        return aotc_parse_int(&cursor, out_value) && *cursor == '\0';
    }
    if (json_is_integer(value)) {
        *out_value = json_integer_value(value);
        return true;
    }
    double real = json_real_value(value);
    if (!json_is_real(value) || real != floor(real) || fabs(real) > 0x1p53)
        return false;
    *out_value = (int64_t)real;
    return true;
}

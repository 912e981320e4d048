#include "serve/formats/numbers.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/number.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
/* From here on, a double no longer tells which integer was written. */
#define LEAST_AMBIGUOUS_INTEGER 0x1p53

enum {
    LONGEST_NUMBER = 400, /* "%f" of the largest double is a little shorter */
    SHOWN_CHARACTERS = 40,
    UNKNOWN = -1
};

typedef struct reader {
    const char *at, *end;
    char separator;
    aotc_dtype dtype;
    void *elements;
    int64_t count;
    aotc_shape shape;
    aotc_diag *diag;
} reader;

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || is_line_end(c);
}

static aotc_bytes trim_spaces(const char *start, const char *end)
{
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    return (aotc_bytes){start, (size_t)(end - start)};
}

aotc_bytes aotc_trim_text(aotc_bytes text)
{
    const char *start = text.data;
    size_t mark = strlen(BYTE_ORDER_MARK);
    bool is_marked = text.size >= mark && memcmp(start, BYTE_ORDER_MARK, mark) == 0;
    return trim_spaces(start + (is_marked ? mark : 0), start + text.size);
}

static bool store_integer(reader *r, int64_t value)
{
    aotc_element_set_int(r->dtype, r->elements, r->count, value);
    return aotc_element_as_int(r->dtype, r->elements, r->count) == value;
}

static bool store_real(reader *r, double value)
{
    if (!aotc_dtype_is_float(r->dtype))
        return fabs(value) < LEAST_AMBIGUOUS_INTEGER && value == floor(value) &&
               store_integer(r, (int64_t)value);
    aotc_element_set_double(r->dtype, r->elements, r->count, value);
    return isinf(value) || !isinf(aotc_element_as_double(r->dtype, r->elements, r->count));
}

/* False if `text` is no number. */
static bool store_number(reader *r, const char *text, bool *out_fits)
{
    const char *digits_end = text;
    int64_t integer = 0;
    if (!aotc_dtype_is_float(r->dtype) && aotc_parse_int(&digits_end, &integer) && !*digits_end) {
        *out_fits = store_integer(r, integer);
        return true;
    }
    /* Not aotc_parse_double(), which switches locales twice for each number. */
    char *end;
    errno = 0;
    double real = strtod(text, &end);
    if (end > text && !*end) {
        *out_fits = !(errno == ERANGE && isinf(real)) && store_real(r, real);
        return true;
    }
    bool is_true = strcasecmp(text, "true") == 0;
    *out_fits = store_real(r, is_true);
    return is_true || strcasecmp(text, "false") == 0;
}

static aotc_status take_element(reader *r, aotc_bytes word)
{
    if (word.size == 0)
        return aotc_fail(r->diag, AOTC_ERR_FORMAT, "a number is missing");
    char text[LONGEST_NUMBER + 1];
    size_t length = word.size < LONGEST_NUMBER ? word.size : LONGEST_NUMBER;
    memcpy(text, word.data, length);
    text[length] = '\0';
    bool fits = false;
    if (strlen(text) != word.size || !store_number(r, text, &fits))
        return aotc_fail(r->diag, AOTC_ERR_FORMAT, "'%.*s' is not a number", SHOWN_CHARACTERS,
                         text);
    if (!fits)
        return aotc_fail(r->diag, AOTC_ERR_ARGUMENT, "%s cannot hold %.*s",
                         aotc_dtype_name(r->dtype), SHOWN_CHARACTERS, text);
    r->count++;
    return AOTC_OK;
}

/* Every element but the last has a character of its own, and then a separator or a line end. */
static aotc_status start_reader(aotc_bytes text, char separator, aotc_dtype dtype,
                                aotc_arena *arena, reader *out_reader, aotc_diag *diag)
{
    const char *start = text.data, *end = start + text.size;
    int64_t most = 1;
    for (const char *at = start; at < end; at++)
        most += *at == separator || is_line_end(*at);
    most = aotc_min_i64(most, (int64_t)text.size / 2 + 1);
    *out_reader = (reader){
        .at = start,
        .end = end,
        .separator = separator,
        .dtype = dtype,
        .elements = aotc_arena_zeroed(arena, (size_t)most, aotc_dtype_size(dtype)),
        .diag = diag,
    };
    return out_reader->elements ? AOTC_OK : aotc_out_of_memory(diag);
}

static bool take_character(reader *r, char wanted)
{
    while (r->at < r->end && is_space(*r->at))
        r->at++;
    bool is_there = r->at < r->end && *r->at == wanted;
    r->at += is_there;
    return is_there;
}

static aotc_status refuse_ragged(const reader *r)
{
    return aotc_fail(r->diag, AOTC_ERR_FORMAT, "the arrays differ in length or depth");
}

static aotc_status take_innermost(reader *r, int axis)
{
    if (r->shape.rank != UNKNOWN && r->shape.rank != axis)
        return refuse_ragged(r);
    r->shape.rank = axis;
    const char *start = r->at;
    while (r->at < r->end && *r->at != ',' && *r->at != ']' && !is_space(*r->at))
        r->at++;
    return take_element(r, (aotc_bytes){start, (size_t)(r->at - start)});
}

static aotc_status take_nested(reader *r, int axis)
{
    if (!take_character(r, '['))
        return take_innermost(r, axis);
    if (axis == r->shape.rank)
        return refuse_ragged(r);
    if (axis == AOTC_MAX_RANK)
        return aotc_fail(r->diag, AOTC_ERR_FORMAT, "no plan takes over %d axes", AOTC_MAX_RANK);
    int64_t length = 0;
    for (; !take_character(r, ']'); length++) {
        if (length > 0 && !take_character(r, ','))
            return aotc_fail(r->diag, AOTC_ERR_FORMAT, "a comma or a bracket is missing");
        AOTC_TRY(take_nested(r, axis + 1));
    }
    if (r->shape.rank == UNKNOWN)
        r->shape.rank = axis + 1;
    if (r->shape.dims[axis] != UNKNOWN && r->shape.dims[axis] != length)
        return refuse_ragged(r);
    r->shape.dims[axis] = length;
    return AOTC_OK;
}

aotc_status aotc_read_nested_numbers(aotc_bytes text, aotc_dtype dtype, aotc_arena *arena,
                                     aotc_tensor *out_tensor, aotc_diag *diag)
{
    reader r;
    AOTC_TRY(start_reader(text, ',', dtype, arena, &r, diag));
    r.shape.rank = UNKNOWN;
    for (int axis = 0; axis < AOTC_MAX_RANK; axis++)
        r.shape.dims[axis] = UNKNOWN;
    aotc_status status = take_nested(&r, 0);
    if (status != AOTC_OK)
        return aotc_annotate(diag, status, "at element %" PRId64, r.count);
    *out_tensor = (aotc_tensor){.dtype = dtype, .shape = r.shape, .data = r.elements};
    return AOTC_OK;
}

static aotc_bytes take_field(reader *r)
{
    const char *start = r->at;
    while (r->at < r->end && *r->at != r->separator && !is_line_end(*r->at))
        r->at++;
    aotc_bytes field = trim_spaces(start, r->at);
    const char *text = field.data;
    bool is_quoted = field.size >= 2 && text[0] == '"' && text[field.size - 1] == '"';
    return is_quoted ? trim_spaces(text + 1, text + field.size - 1) : field;
}

/* Also takes the "\r\r\n" that Python's csv module writes on Windows. */
static void take_line_end(reader *r)
{
    const char *after = r->at;
    while (after < r->end && *after == '\r')
        after++;
    r->at = after < r->end && *after == '\n' ? after + 1 : r->at + (r->at < r->end);
}

/* Moves to the line's end if only spaces lie before it. */
static bool take_blank_rest(reader *r)
{
    const char *at = r->at;
    while (at < r->end && (*at == ' ' || *at == '\t'))
        at++;
    bool is_blank = at == r->end || is_line_end(*at);
    r->at = is_blank ? at : r->at;
    return is_blank;
}

static aotc_status take_row(reader *r, int64_t line)
{
    int64_t first = r->count;
    do {
        aotc_status status = take_element(r, take_field(r));
        if (status == AOTC_ERR_FORMAT)
            aotc_diag_append(r->diag,
                             "; send only numbers, with a point for decimals, and no header");
        if (status != AOTC_OK)
            return aotc_annotate(r->diag, status, "line %" PRId64 ", column %" PRId64, line,
                                 r->count - first + 1);
        r->at += r->at < r->end && *r->at == r->separator;
    } while (!take_blank_rest(r));
    if (first > 0 && r->count - first != r->shape.dims[1])
        return aotc_fail(r->diag, AOTC_ERR_FORMAT,
                         "line %" PRId64 " has %" PRId64 " numbers, and the first has %" PRId64,
                         line, r->count - first, r->shape.dims[1]);
    r->shape = AOTC_SHAPE(r->shape.dims[0] + 1, r->count - first);
    return AOTC_OK;
}

/* Where commas may be decimal ones, this leaves them in the fields, which are then refused. */
static char find_separator(aotc_bytes text)
{
    if (memchr(text.data, ';', text.size))
        return ';';
    return memchr(text.data, ',', text.size) ? ',' : '\t';
}

aotc_status aotc_read_csv(aotc_bytes text, aotc_dtype dtype, aotc_arena *arena,
                          aotc_tensor *out_tensor, aotc_diag *diag)
{
    text = aotc_trim_text(text);
    reader r;
    AOTC_TRY(start_reader(text, find_separator(text), dtype, arena, &r, diag));
    /* Spreadsheets end with rows of empty cells. To skip one elsewhere would shift the answers. */
    while (r.end > r.at && (r.end[-1] == r.separator || is_space(r.end[-1])))
        r.end--;
    r.shape = AOTC_SHAPE(0, 0);
    for (int64_t line = 1; r.at < r.end; line++) {
        /* In a single column, an empty line is a missing number. */
        if (r.shape.dims[1] == 1 || !take_blank_rest(&r))
            AOTC_TRY(take_row(&r, line));
        take_line_end(&r);
    }
    if (r.count == 0)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "the CSV has no numbers");
    *out_tensor = (aotc_tensor){.dtype = dtype, .shape = r.shape, .data = r.elements};
    return AOTC_OK;
}

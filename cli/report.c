#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_COLUMN = 48
};

static int print_character(FILE *out, unsigned char c)
{
    return fprintf(out, c < ' ' || c == 0x7f ? "\\x%02x" : "%c", c);
}

void aotc_print_text(FILE *out, const char *text, int width)
{
    for (; *text; text++) {
        int printed = print_character(out, (unsigned char)*text);
        bool continues_a_character = (*text & 0xc0) == 0x80;
        if (width > 0 && !continues_a_character)
            width -= printed;
    }
    fprintf(out, "%*s", width > 0 ? width : 0, "");
}

void aotc_print_lines(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\n')
            fputc('\n', out);
        else
            print_character(out, (unsigned char)*text);
    }
}

int aotc_widen_column(int width, const char *text)
{
    int length = (int)strnlen(text, WIDEST_COLUMN);
    return length > width ? length : width;
}

json_t *aotc_json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *utf8 = calloc(strlen(text) + 1, 2);
    if (!utf8)
        return NULL;
    for (char *end = utf8; *text; text++) {
        unsigned char c = (unsigned char)*text;
        if (c >= 0x80)
            *end++ = (char)(0xc0 | c >> 6);
        *end++ = (char)(c & (c >= 0x80 ? 0xbf : 0x7f));
    }
    string = json_string(utf8);
    free(utf8);
    return string;
}

json_t *aotc_json_shape(const aotc_shape *shape)
{
    json_t *extents = shape->rank < 0 ? json_null() : json_array();
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t extent = shape->dims[axis];
        extents = aotc_json_append(extents, extent < 0 ? json_null() : json_integer(extent));
    }
    return extents;
}

json_t *aotc_json_append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

aotc_status aotc_print_json(FILE *out, json_t *document, aotc_diag *diag)
{
    /* json_dumps() drops part of a key, and says nothing, if its buffer cannot grow just then. */
    const size_t style = JSON_INDENT(2) | JSON_REAL_PRECISION(9);
    size_t length = json_dumpb(document, NULL, 0, style);
    char *text = length > 0 ? calloc(length + 1, 1) : NULL;
    bool is_whole = text && json_dumpb(document, text, length, style) == length;
    json_decref(document);
    if (is_whole)
        fprintf(out, "%s\n", text);
    free(text);
    return is_whole ? AOTC_OK : aotc_out_of_memory(diag);
}

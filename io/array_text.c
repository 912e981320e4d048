#include "io/array_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/defaults.h"
#include "base/utf8.h"

enum {
    DELETE_CHARACTER = 0x7F
};

void aotc_write_json_string(FILE *out, const char *text)
{
    const unsigned char *at = (const unsigned char *)text, *end = at + strlen(text);
    fputc('"', out);
    while (at < end) {
        uint32_t code = 0;
        size_t length = aotc_utf8_read(at, (size_t)(end - at), &code);
        if (length == 0 || code < ' ' || code == DELETE_CHARACTER)
            fprintf(out, "\\u%04x", *at);
        else if (code == '"' || code == '\\')
            fprintf(out, "\\%c", *at);
        else
            fwrite(at, 1, length, out);
        at += length ? length : 1;
    }
    fputc('"', out);
}

/* In the "C" locale. Looking for the shortest spelling would take several times as long. */
static void write_number(FILE *out, const aotc_tensor *tensor, int64_t at)
{
    if (!aotc_dtype_is_float(tensor->dtype)) {
        fprintf(out, "%" PRId64, aotc_element_as_int(tensor->dtype, tensor->data, at));
        return;
    }
    double value = aotc_element_as_double(tensor->dtype, tensor->data, at);
    if (isnan(value))
        fputs("NaN", out);
    else if (isinf(value))
        fputs(value < 0 ? "-Infinity" : "Infinity", out);
    else if (value == 0) /* readers take "-0" for the integer, which has no sign */
        fputs(signbit(value) ? "-0.0" : "0.0", out);
    else
        fprintf(out, "%.*g", tensor->dtype == AOTC_FLOAT64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG,
                value);
}

/* Writes the part of `tensor` that has the axes from `axis` on and starts at element `*at`. */
static void write_nested(FILE *out, const aotc_tensor *tensor, int axis, int64_t *at)
{
    if (axis < tensor->shape.rank) {
        fputc('[', out);
        for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
            if (i > 0)
                fputc(',', out);
            write_nested(out, tensor, axis + 1, at);
        }
        fputc(']', out);
    } else if (tensor->dtype == AOTC_BOOL) {
        fputs(aotc_element_as_int(AOTC_BOOL, tensor->data, (*at)++) ? "true" : "false", out);
    } else {
        write_number(out, tensor, (*at)++);
    }
}

static void write_json(FILE *out, const aotc_tensor *tensor, int axis, int64_t at)
{
    aotc_host_settings host = aotc_enter_defaults();
    write_nested(out, tensor, axis, &at);
    aotc_leave_defaults(&host);
}

void aotc_write_json_element(FILE *out, const aotc_tensor *tensor, int64_t at)
{
    write_json(out, tensor, tensor->shape.rank, at);
}

void aotc_write_json_array(FILE *out, const aotc_tensor *tensor)
{
    write_json(out, tensor, 0, 0);
}

void aotc_write_csv(FILE *out, const aotc_tensor *tensor)
{
    int64_t rows = tensor->shape.rank > 0 ? tensor->shape.dims[0] : 1;
    int64_t width = aotc_shape_span(&tensor->shape, 1, tensor->shape.rank);
    aotc_host_settings host = aotc_enter_defaults();
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < width; column++) {
            if (column > 0)
                fputc(',', out);
            write_number(out, tensor, row * width + column);
        }
        fputc('\n', out);
    }
    aotc_leave_defaults(&host);
}

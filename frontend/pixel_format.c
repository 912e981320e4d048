#include "frontend/pixel_format.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

#define misspelt(diag, ...) aotc_fail(diag, AOTC_ERR_ARGUMENT, __VA_ARGS__)

enum {
    LONGEST_SIDE = 65535
};

/* The first is the default. */
static const aotc_pixel_filter filters[] = {
    {"bilinear", .radius = 1, .antialiases = true},
    {"bicubic", .radius = 2, .cubic_slope = -0.5, .antialiases = true, .clamps_between = true},
    {"opencv-linear", .radius = 1, .repeats_edge = true},
    {"opencv-cubic", .radius = 2, .cubic_slope = -0.75, .repeats_edge = true},
};

static bool skip(const char **cursor, const char *word)
{
    bool is_there = aotc_starts_with(*cursor, word);
    *cursor += is_there ? strlen(word) : 0;
    return is_there;
}

static bool ends_field(const char *cursor)
{
    return *cursor == ':' || *cursor == '\0';
}

static const char *read_order(const char **cursor, bool allows_alpha)
{
    static const char *const orders[] = {"rgb", "bgr", "rgba", "bgra"};
    for (size_t i = allows_alpha ? 4 : 2; i-- > 0;) {
        if (skip(cursor, orders[i]))
            return orders[i];
    }
    return NULL;
}

/* Both orders must be named: a lone "bgr" could mean either, and a wrong guess would not show. */
static bool read_orders(const char **cursor, aotc_pixel_format *format)
{
    if (skip(cursor, "gray")) {
        format->order = "gray";
        format->pixel_bytes = format->channels = 1;
        return true;
    }
    const char *given = read_order(cursor, true);
    const char *wanted = given && skip(cursor, "-to-") ? read_order(cursor, false) : NULL;
    if (!wanted)
        return false;
    format->order = given;
    format->pixel_bytes = (int)strlen(given);
    format->channels = AOTC_MAX_COLOURS;
    format->swaps_colours = given[0] != wanted[0];
    return true;
}

static bool read_quotient(const char **cursor, double *out_number)
{
    double divisor = 1;
    if (!aotc_parse_double(cursor, out_number) ||
        (skip(cursor, "/") && !aotc_parse_double(cursor, &divisor)))
        return false;
    *out_number /= divisor;
    return isfinite(divisor) && fabs(*out_number) <= FLT_MAX;
}

static aotc_status read_numbers(const char **cursor, const char *what, int channels,
                                double *out_numbers, aotc_diag *diag)
{
    int count = 0;
    do {
        double number = 0;
        if (!read_quotient(cursor, &number) || (**cursor != ',' && !ends_field(*cursor)))
            return misspelt(diag, "the %s takes finite numbers, such as 127.5 or 1/255", what);
        if (count < channels)
            out_numbers[count] = number;
        count++;
    } while (skip(cursor, ","));
    if (count != 1 && count != channels) {
        return misspelt(diag, "the %s has %d numbers; give one%s", what, count,
                        channels > 1 ? ", or one for each of the three colours" : "");
    }
    for (int c = count; c < channels; c++)
        out_numbers[c] = out_numbers[0];
    return AOTC_OK;
}

static bool read_side(const char **cursor, int64_t *out_side)
{
    return aotc_parse_int(cursor, out_side) && *out_side >= 1 && *out_side <= LONGEST_SIDE;
}

/* One number stands for both sides. */
static aotc_status read_sides(const char **cursor, const char *what, int64_t *out_sides,
                              bool *out_is_one, aotc_diag *diag)
{
    bool is_sound = read_side(cursor, &out_sides[0]);
    out_sides[1] = out_sides[0];
    *out_is_one = !skip(cursor, "x");
    if (!is_sound || (!*out_is_one && !read_side(cursor, &out_sides[1])) || !ends_field(*cursor))
        return misspelt(diag, "%s takes a side or HEIGHTxWIDTH, from 1 to %d, as in 224 or 480x640",
                        what, LONGEST_SIDE);
    return AOTC_OK;
}

static aotc_status read_filter(const char **cursor, aotc_pixel_format *format, aotc_diag *diag)
{
    aotc_diag choices = {""};
    for (size_t i = 0; i < AOTC_COUNT(filters); i++) {
        const char *rest = *cursor;
        if (skip(&rest, filters[i].name) && ends_field(rest)) {
            *cursor = rest;
            format->filter = &filters[i];
            return AOTC_OK;
        }
        aotc_diag_append(&choices, "%s%s", i > 0 ? ", " : "", filters[i].name);
    }
    return misspelt(diag, "the filter is one of %s", choices.message);
}

static aotc_status settle_sides(aotc_pixel_format *format, aotc_diag *diag)
{
    bool resizes = format->resized[0] > 0;
    if (format->filter && !resizes)
        return misspelt(diag, "a filter needs :resize");
    if (format->keeps_ratio && format->cropped[0] == 0)
        return misspelt(diag, "resize=SIDE sets the shorter side, so add :crop for the middle that "
                              "the model takes, or stretch with resize=HEIGHTxWIDTH");
    if (!format->filter)
        format->filter = filters;
    for (int i = 0; resizes && i < AOTC_PICTURE_SIDES; i++) {
        if (format->cropped[i] > format->resized[i])
            return misspelt(diag, "the crop is larger than what resize gives");
        if (format->cropped[i] == 0)
            format->cropped[i] = format->resized[i];
    }
    return AOTC_OK;
}

static aotc_status read_settings(const char *cursor, aotc_pixel_format *format, aotc_diag *diag)
{
    bool has_mean = false, has_scale = false, is_square = false;
    while (*cursor) {
        if (!has_mean && skip(&cursor, ":mean=")) {
            has_mean = true;
            AOTC_TRY(read_numbers(&cursor, "mean", format->channels, format->mean, diag));
        } else if (!has_scale && skip(&cursor, ":scale=")) {
            has_scale = true;
            AOTC_TRY(read_numbers(&cursor, "scale", format->channels, format->scale, diag));
        } else if (!format->channels_last && skip(&cursor, ":nhwc")) {
            format->channels_last = true;
        } else if (format->resized[0] == 0 && skip(&cursor, ":resize=")) {
            AOTC_TRY(read_sides(&cursor, "resize", format->resized, &format->keeps_ratio, diag));
        } else if (format->cropped[0] == 0 && skip(&cursor, ":crop=")) {
            AOTC_TRY(read_sides(&cursor, "crop", format->cropped, &is_square, diag));
        } else if (!format->filter && skip(&cursor, ":filter=")) {
            AOTC_TRY(read_filter(&cursor, format, diag));
        } else {
            return misspelt(diag,
                            "expected :resize=R, :filter=F, :crop=C, :mean=M, :scale=S or :nhwc, "
                            "each at most once, at '%s'",
                            cursor);
        }
    }
    return settle_sides(format, diag);
}

aotc_status aotc_pixel_format_parse(const char *text, aotc_pixel_format *out_format,
                                    aotc_diag *diag)
{
    const char *cursor = text + strcspn(text, "=");
    *out_format = (aotc_pixel_format){{text, (int)(cursor - text)}, .scale = {1, 1, 1}};
    if (cursor == text || !skip(&cursor, "="))
        return misspelt(diag, "expected a name and a format, as in data=bgr-to-rgb:scale=1/255");
    if (!read_orders(&cursor, out_format) || !ends_field(cursor)) {
        return misspelt(diag, "expected gray, or the order of the pixels (rgb, bgr, rgba or bgra) "
                              "and that of the model (rgb or bgr), as in bgr-to-rgb or rgb-to-rgb");
    }
    return read_settings(cursor, out_format, diag);
}

const char *aotc_pixel_order_of(const char *const *texts, size_t count, const char *input)
{
    for (size_t i = 0; i < count; i++) {
        aotc_pixel_format format;
        if (aotc_pixel_format_parse(texts[i], &format, NULL) == AOTC_OK &&
            strlen(input) == (size_t)format.name.length && aotc_starts_with(texts[i], input))
            return format.order;
    }
    return NULL;
}

/* Gives a decoded picture the order of colours that an input takes. */
#include <inttypes.h>
#include <string.h>

#include "io/image.h"

enum {
    ROW_AXIS = 1,
    COLUMN_AXIS = 2,
    PIXELS_RANK = 4,
    /* The weights of ITU-R BT.601, in units of 2^-16. */
    LUMA_SHIFT = 16,
    LUMA_RED = 19595,
    LUMA_GREEN = 38470,
    LUMA_BLUE = 7471
};

static void make_grey(const aotc_picture *colour, unsigned char *to)
{
    const unsigned char *from = colour->bytes;
    for (int64_t i = 0; i < colour->height * colour->width; i++, from += AOTC_RGB_BYTES) {
        int luma = LUMA_RED * from[0] + LUMA_GREEN * from[1] + LUMA_BLUE * from[2];
        to[i] = (unsigned char)((luma + (1 << (LUMA_SHIFT - 1))) >> LUMA_SHIFT);
    }
}

/* No plan reads a fourth byte. */
static void make_colours(const aotc_picture *picture, bool blue_first, int pixel_bytes,
                         unsigned char *to)
{
    const unsigned char *from = picture->bytes;
    int step = picture->channels == AOTC_RGB_BYTES;
    for (int64_t i = 0; i < picture->height * picture->width; i++) {
        for (int c = 0; c < AOTC_RGB_BYTES; c++)
            to[blue_first ? AOTC_RGB_BYTES - 1 - c : c] = from[step ? c : 0];
        from += picture->channels;
        to += pixel_bytes;
    }
}

aotc_status aotc_picture_as_pixels(const aotc_picture *picture, const char *order,
                                   const char *input_name, aotc_arena *arena,
                                   aotc_tensor *out_tensor, aotc_diag *diag)
{
    if (!order)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "this is a picture, and nothing says how the model wants its colours "
                         "ordered and scaled. Say so with --pixels when compiling, as in --pixels "
                         "%s=rgb-to-rgb:resize=256:crop=224:scale=1/255",
                         input_name);
    bool is_grey = strcmp(order, "gray") == 0, blue_first = order[0] == 'b';
    int pixel_bytes = is_grey ? AOTC_GREY_BYTES : AOTC_RGB_BYTES + (strchr(order, 'a') != NULL);
    *out_tensor =
        (aotc_tensor){.dtype = AOTC_UINT8,
                      .shape = AOTC_SHAPE(1, picture->height, picture->width, pixel_bytes),
                      .data = picture->bytes};
    if (pixel_bytes == picture->channels && !blue_first)
        return AOTC_OK;
    unsigned char *bytes =
        aotc_arena_zeroed(arena, (size_t)(picture->height * picture->width), (size_t)pixel_bytes);
    if (!bytes)
        return aotc_out_of_memory(diag);
    if (is_grey)
        make_grey(picture, bytes);
    else
        make_colours(picture, blue_first, pixel_bytes, bytes);
    out_tensor->data = bytes;
    return AOTC_OK;
}

static bool takes_side(const aotc_signature *input, size_t axis, int64_t side)
{
    return aotc_signature_axis_least(input, axis) <= side &&
           side <= aotc_signature_axis_most(input, axis);
}

static void append_side(const aotc_signature *input, size_t axis, const char *word, aotc_diag *diag)
{
    int64_t least = aotc_signature_axis_least(input, axis);
    int64_t most = aotc_signature_axis_most(input, axis);
    if (least < most)
        aotc_diag_append(diag, "%" PRId64 " to ", least);
    aotc_diag_append(diag, "%" PRId64 " %s", most, word);
}

static aotc_status check_size(const aotc_picture *picture, const aotc_plan *plan, size_t index,
                              aotc_diag *diag)
{
    size_t set_count = aotc_plan_shape_set_count(plan);
    for (size_t set = 0; set < set_count; set++) {
        const aotc_signature *input = aotc_plan_shape_set_input(plan, set, index);
        if (aotc_signature_rank(input) == PIXELS_RANK &&
            takes_side(input, ROW_AXIS, picture->height) &&
            takes_side(input, COLUMN_AXIS, picture->width))
            return AOTC_OK;
    }
    aotc_diag_set(diag, "the picture is %" PRId64 " wide and %" PRId64 " high, but the plan takes ",
                  picture->width, picture->height);
    append_side(aotc_plan_input(plan, index), COLUMN_AXIS, "wide and ", diag);
    append_side(aotc_plan_input(plan, index), ROW_AXIS, "high", diag);
    aotc_diag_append(diag,
                     "%s. For a plan that takes any size, leave --shape out and add to --pixels "
                     "the model's own resizing, such as :resize=256:crop=224",
                     set_count > 1 ? ", or its other shapes" : "");
    return AOTC_ERR_ARGUMENT;
}

aotc_status aotc_picture_as_input(const aotc_picture *picture, const aotc_plan *plan, size_t input,
                                  aotc_arena *arena, aotc_tensor *out_tensor, aotc_diag *diag)
{
    const aotc_signature *signature = aotc_plan_input(plan, input);
    if (!signature)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "this is a picture, which no state can be");
    const char *order = aotc_plan_pixel_order(plan, input);
    if (order)
        AOTC_TRY(check_size(picture, plan, input, diag));
    return aotc_picture_as_pixels(picture, order, aotc_signature_name(signature), arena, out_tensor,
                                  diag);
}

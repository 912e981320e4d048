#include "frontend/pixels.h"

#include <stdio.h>
#include <string.h>

#include "frontend/advice.h"
#include "frontend/open_shapes.h"
#include "frontend/pixel_format.h"
#include "frontend/pixel_resize.h"
#include "ir/builder.h"

enum {
    IMAGE_RANK = 4,
    TYPICAL_PHOTO_HEIGHT = 768,
    TYPICAL_PHOTO_WIDTH = 1024
};

typedef struct side_name {
    char text[sizeof "H" + 20]; /* with room for any number */
} side_name;

/* H and W for the first --pixels, H2 and W2 for the second, and so on. */
static side_name name_side(size_t flag, int side)
{
    side_name name = {{"HW"[side]}};
    if (flag > 0)
        snprintf(name.text + 1, sizeof name.text - 1, "%zu", flag + 1);
    return name;
}

static bool changes_size(const aotc_pixel_format *format)
{
    return format->cropped[0] > 0;
}

bool aotc_is_picture_side(const aotc_import_options *options, const char *name)
{
    for (size_t i = 0; i < options->pixel_count; i++) {
        aotc_pixel_format format;
        if (aotc_pixel_format_parse(options->pixels[i], &format, NULL) == AOTC_OK &&
            changes_size(&format) &&
            (strcmp(name, name_side(i, 0).text) == 0 || strcmp(name, name_side(i, 1).text) == 0))
            return true;
    }
    return false;
}

/* Where the model's tensor has its channels and its rows. The columns follow the rows. */
static int channel_axis(const aotc_pixel_format *format)
{
    return format->channels_last ? 3 : 1;
}

static int row_axis(const aotc_pixel_format *format)
{
    return format->channels_last ? 1 : 2;
}

static aotc_shape shape_of_pixels(const aotc_pixel_format *format, const aotc_shape *tensor)
{
    int rows = row_axis(format);
    return AOTC_SHAPE_OF(aotc_axis(tensor, 0), aotc_axis(tensor, rows), aotc_axis(tensor, rows + 1),
                         format->pixel_bytes);
}

static aotc_shape shape_of_tensor(const aotc_pixel_format *format, const aotc_shape *pixels)
{
    const int64_t *dims = pixels->dims;
    return format->channels_last ? AOTC_SHAPE(dims[0], dims[1], dims[2], format->channels)
                                 : AOTC_SHAPE(dims[0], format->channels, dims[1], dims[2]);
}

/* Shows the --shape that would do, with as much of `tensor` as fits the format. */
static aotc_status advise_shape(const aotc_variable *input, const aotc_shape *tensor,
                                aotc_diag *diag)
{
    const aotc_pixel_format *format = input->pixels;
    aotc_diag_append(diag, ". Pixels have the shape (N, H, W, %d)", format->pixel_bytes);
    if (tensor->rank == IMAGE_RANK && aotc_shape_is_whole(tensor) &&
        tensor->dims[channel_axis(format)] == format->channels) {
        aotc_shape pixels = shape_of_pixels(format, tensor);
        aotc_diag_append(diag, ", as in");
        aotc_advise_flag("--shape", input->name, aotc_shape_flag_text(&pixels).text, diag);
    }
    return AOTC_ERR_ARGUMENT;
}

/* The caller's shape and type are those of the pixels. */
static aotc_status take_given(aotc_variable *input, aotc_arena *arena, aotc_diag *diag)
{
    aotc_input_spec *spec = aotc_arena_copy(arena, input->given, 1, sizeof *spec);
    if (!spec)
        return aotc_out_of_memory(diag);
    if (spec->dtype_choice == AOTC_DTYPE_EXACT && spec->dtype != AOTC_UINT8) {
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "pixels are uint8, not %s",
                         aotc_dtype_name(spec->dtype));
    }
    if (spec->shape.rank != IMAGE_RANK || spec->shape.dims[3] != input->pixels->pixel_bytes ||
        spec->names.of[3]) {
        aotc_diag_set(diag, "the input has shape %s",
                      AOTC_NAMED_SHAPE_TEXT(&spec->shape, &spec->names));
        return advise_shape(input, &spec->shape, diag);
    }
    if (changes_size(input->pixels))
        input->picture = input->given;
    for (int side = 0; input->picture && side < AOTC_PICTURE_SIDES; side++) {
        spec->shape.dims[1 + side] = input->pixels->cropped[side];
        spec->names.of[1 + side] = NULL;
    }
    const char *const *names = spec->names.of;
    spec->dtype_choice = AOTC_DTYPE_FROM_MODEL;
    input->shape = spec->shape = shape_of_tensor(input->pixels, &spec->shape);
    if (!input->pixels->channels_last)
        spec->names = (aotc_axis_names){{names[0], NULL, names[1], names[2]}};
    input->names = spec->names;
    input->given = spec;
    return AOTC_OK;
}

/* A batch size that is only stated is the one that the model was trained with. */
static aotc_status take_any_size(aotc_variable *input, size_t flag, aotc_arena *arena,
                                 aotc_diag *diag)
{
    bool has_batch = input->is_shape_binding && input->shape.rank == IMAGE_RANK;
    aotc_input_spec spec = {
        .name = input->name,
        .shape = AOTC_SHAPE(has_batch ? input->shape.dims[0] : 1, 1, 1, input->pixels->pixel_bytes),
        .names.of = {has_batch ? input->names.of[0] : NULL,
                     aotc_arena_string(arena, name_side(flag, 0).text),
                     aotc_arena_string(arena, name_side(flag, 1).text)}};
    input->given = aotc_arena_copy(arena, &spec, 1, sizeof spec);
    if (!input->given || !spec.names.of[1] || !spec.names.of[2])
        return aotc_out_of_memory(diag);
    return take_given(input, arena, diag);
}

/* A shape from the graph or from a shapes file is that of the model's tensor. */
static aotc_status check_stated(const aotc_variable *input, aotc_diag *diag)
{
    const aotc_pixel_format *format = input->pixels;
    const aotc_shape *shape = &input->shape;
    if (!aotc_shape_is_whole(shape)) {
        aotc_diag_set(diag, "the model does not give the input's whole shape, so add --shape");
        return advise_shape(input, shape, diag);
    }
    if (shape->rank == IMAGE_RANK && shape->dims[channel_axis(format)] == format->channels)
        return AOTC_OK;
    aotc_diag_set(diag, "the model takes %s, which is not (N, ",
                  AOTC_NAMED_SHAPE_TEXT(shape, &input->names));
    aotc_diag_append(diag, format->channels_last ? "H, W, %d)" : "%d, H, W)", format->channels);
    if (shape->rank == IMAGE_RANK && shape->dims[3] == format->channels)
        aotc_diag_append(diag, ". Add :nhwc if it takes its channels last");
    return AOTC_ERR_ARGUMENT;
}

static aotc_status find_input(const aotc_variables *variables, const char *name,
                              aotc_variable **out_input, aotc_diag *diag)
{
    aotc_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < variables->count; i++) {
        *out_input = &variables->items[i];
        if ((*out_input)->role != AOTC_ROLE_INPUT)
            continue;
        if (strcmp((*out_input)->name, name) == 0)
            return AOTC_OK;
        aotc_nearest_offer(&nearest, (*out_input)->name);
    }
    aotc_diag_set(diag, "there is no input '%s'", name);
    aotc_nearest_suggest(&nearest, diag);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status declare(size_t flag, const aotc_import_options *options,
                           aotc_variables *variables, aotc_arena *arena, aotc_diag *diag)
{
    aotc_pixel_format *format = aotc_arena_zeroed(arena, 1, sizeof *format);
    if (!format)
        return aotc_out_of_memory(diag);
    AOTC_TRY(aotc_pixel_format_parse(options->pixels[flag], format, diag));
    const char *name = aotc_arena_format(arena, "%.*s", format->name.length, format->name.text);
    if (!name)
        return aotc_out_of_memory(diag);
    aotc_variable *input = NULL;
    AOTC_TRY(find_input(variables, name, &input, diag));
    if (input->pixels)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the input '%s' already has a format", name);
    if (input->constant)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "--constant names '%s' too", name);
    input->pixels = format;
    if (input->given)
        return take_given(input, arena, diag);
    if (!options->inputs_are_data)
        return changes_size(format) ? take_any_size(input, flag, arena, diag)
                                    : check_stated(input, diag);
    aotc_diag_set(diag, "the input has no values. Add");
    aotc_advise_flag("--input", name, "FILE.npy", diag);
    return AOTC_ERR_ARGUMENT;
}

aotc_status aotc_declare_pixels(const aotc_import_options *options, aotc_variables *variables,
                                aotc_arena *arena, aotc_diag *diag)
{
    for (size_t i = 0; i < options->pixel_count; i++) {
        aotc_status status = declare(i, options, variables, arena, diag);
        if (status != AOTC_OK)
            return aotc_annotate(diag, status, "--pixels %s", options->pixels[i]);
    }
    return AOTC_OK;
}

static bool all_equal(const double *numbers, int count, double value)
{
    for (int c = 0; c < count; c++) {
        if (numbers[c] != value)
            return false;
    }
    return true;
}

static aotc_expr of_channel(const double *numbers, int count, aotc_expr channel, aotc_type type)
{
    aotc_expr number = aotc_constant(channel.builder, type, numbers[0]);
    for (int c = 1; c < count && !all_equal(numbers, count, numbers[0]); c++) {
        number = aotc_select(aotc_eq_k(channel, c),
                             aotc_constant(channel.builder, type, numbers[c]), number);
    }
    return number;
}

static aotc_expr normalised(aotc_expr byte, const aotc_pixel_format *format, aotc_expr channel,
                            aotc_type type)
{
    aotc_expr x = aotc_cast(byte, type);
    if (!all_equal(format->mean, format->channels, 0))
        x = aotc_sub(x, of_channel(format->mean, format->channels, channel, type));
    if (!all_equal(format->scale, format->channels, 1))
        x = aotc_mul(x, of_channel(format->scale, format->channels, channel, type));
    return x;
}

static void check_dtype(aotc_graph *graph, const aotc_variable *input, aotc_dtype dtype)
{
    const aotc_pixel_format *format = input->pixels;
    bool is_raw = all_equal(format->mean, format->channels, 0) &&
                  all_equal(format->scale, format->channels, 1);
    if (aotc_dtype_is_float(dtype) || (is_raw && dtype != AOTC_INT8 && dtype != AOTC_BOOL))
        return;
    aotc_graph_fail(graph, AOTC_ERR_ARGUMENT,
                    "--pixels: the model takes '%s' as %s, which cannot hold %s", input->name,
                    aotc_dtype_name(dtype),
                    is_raw ? "0 to 255" : "the result of a mean or a scale");
}

static aotc_value_id add_picture(aotc_graph *graph, const aotc_import_options *options,
                                 const aotc_variable *input)
{
    aotc_shape shape = shape_of_pixels(input->pixels, &input->shape);
    if (input->picture)
        shape = aotc_open_shape(graph, options, &input->picture->shape, &input->picture->names,
                                &AOTC_SHAPE(1, TYPICAL_PHOTO_HEIGHT, TYPICAL_PHOTO_WIDTH, 1));
    return aotc_add_value(graph, AOTC_UINT8, &shape);
}

aotc_value_id aotc_add_pixels(aotc_graph *graph, const aotc_import_options *options,
                              const aotc_variable *input, aotc_dtype dtype, aotc_arena *scratch)
{
    const aotc_pixel_format *format = input->pixels;
    check_dtype(graph, input, dtype);

    aotc_value_id pixels = add_picture(graph, options, input);
    if (input->picture)
        pixels = aotc_add_resized_pixels((aotc_ops){graph, scratch}, pixels, format);
    aotc_builder *b = aotc_builder_create(graph, scratch, &input->shape);
    aotc_index at = aotc_output_index(b);
    aotc_expr channel = at.axes[channel_axis(format)];
    aotc_expr source =
        format->swaps_colours ? aotc_sub(aotc_int(b, AOTC_MAX_COLOURS - 1), channel) : channel;
    const aotc_expr *place = &at.axes[row_axis(format)];
    aotc_expr byte = aotc_load(b, pixels, &AOTC_INDEX(at.axes[0], place[0], place[1], source));
    /* Conversion to an integer rounds toward zero. */
    if (format->resized[0] > 0 && !aotc_dtype_is_float(dtype))
        byte = aotc_add_k(byte, 0.5);
    return aotc_add_compute(b, dtype, normalised(byte, format, channel, aotc_type_of(dtype)));
}

aotc_value_id aotc_pixels_behind(const aotc_graph *graph, aotc_value_id tensor)
{
    while (graph->values.items[tensor].producer != AOTC_NONE) {
        const aotc_node *node = &graph->nodes.items[graph->values.items[tensor].producer];
        /* The other input, if any, holds a filter's weights. */
        tensor = node->inputs[aotc_shape_of(graph, node->inputs[0])->rank != IMAGE_RANK];
    }
    return tensor;
}

void aotc_advise_on_pixels(const aotc_variable *input, aotc_diag *diag)
{
    aotc_diag_append(diag, "\n--pixels gives the model '%s' as %s; %s", input->name,
                     AOTC_NAMED_SHAPE_TEXT(&input->shape, &input->names),
                     input->pixels->channels_last ? "leave :nhwc out if it takes its channels first"
                                                  : "add :nhwc if it takes its channels last");
}

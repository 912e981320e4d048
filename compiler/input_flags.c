#include "compiler/input_flags.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/words.h"
#include "compiler/feeds.h"
#include "frontend/open_shapes.h"
#include "io/npy.h"

#define NAME_STARTS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

static aotc_status read_axis(aotc_flag_value value, const char **text, aotc_input_spec *spec)
{
    int axis = spec->shape.rank++;
    bool is_parted = axis == 0 || *(*text)++ == ',';
    if (is_parted && strspn(*text, NAME_STARTS) > 0) {
        int length = (int)strspn(*text, NAME_STARTS "0123456789");
        spec->names.of[axis] = aotc_arena_format(value.arena, "%.*s", length, *text);
        spec->shape.dims[axis] = 1;
        *text += length;
        return spec->names.of[axis] ? AOTC_OK : aotc_out_of_memory(value.diag);
    }
    if (!is_parted || !aotc_parse_int(text, &spec->shape.dims[axis]))
        return aotc_flag_refuse(value,
                                "expected whole numbers or names with commas, as in data=1,3,H,W");
    if (spec->shape.dims[axis] < 0)
        return aotc_flag_refuse(
            value, "no extent can be negative; to leave one open, name it, as in data=N,3,224,224");
    return AOTC_OK;
}

static aotc_status read_dtype(const char *text, aotc_dtype *out_dtype, aotc_diag *diag)
{
    if (aotc_dtype_from_name(text, out_dtype))
        return AOTC_OK;
    aotc_diag_set(diag, "there is no type '%s'; the types are", text);
    for (int dtype = 0; dtype < AOTC_DTYPE_COUNT; dtype++)
        aotc_diag_append(diag, "%s %s", dtype ? "," : "", aotc_dtype_name((aotc_dtype)dtype));
    return AOTC_ERR_ARGUMENT;
}

aotc_status aotc_take_shape(aotc_flag_value value)
{
    aotc_input_specs *shapes = value.field;
    const char *equals = strrchr(value.text, '=');
    if (!equals || equals == value.text)
        return aotc_flag_refuse(value, "expected a name and a shape, as in data=1,3,224,224");
    aotc_input_spec spec = {.name = aotc_flag_text_before(value, equals)};
    if (!spec.name)
        return aotc_out_of_memory(value.diag);
    const char *rest = equals + 1;
    while (*rest && *rest != ':') {
        if (spec.shape.rank == AOTC_MAX_RANK)
            return aotc_flag_refuse(value, "a shape has at most %d axes", AOTC_MAX_RANK);
        AOTC_TRY(read_axis(value, &rest, &spec));
    }
    if (!aotc_shape_valid(&spec.shape))
        return aotc_flag_refuse(value, "that is too many elements; the limit is 2^40");
    if (*rest == ':') {
        AOTC_TRY(read_dtype(rest + 1, &spec.dtype, value.diag));
        spec.dtype_choice = AOTC_DTYPE_EXACT;
    }
    return aotc_flag_push(value, shapes, spec);
}

static bool read_range(const char *text, aotc_extent_spec *spec)
{
    bool has_least = aotc_parse_int(&text, &spec->least);
    if (aotc_starts_with(text, "..")) {
        text += strlen("..");
        if (*text && *text != ':' && !aotc_parse_int(&text, &spec->most))
            return false;
    } else if (has_least) {
        spec->most = spec->least;
    } else if (*text != ':') {
        return false;
    }
    if (*text != ':')
        return *text == '\0';
    text++;
    return aotc_parse_int(&text, &spec->typical) && spec->typical > 0 && *text == '\0';
}

aotc_status aotc_take_extent(aotc_flag_value value)
{
    aotc_extent_specs *extents = value.field;
    const char *equals = strrchr(value.text, '=');
    aotc_extent_spec spec = {.most = AOTC_MAX_SYMBOL};
    if (!equals || equals == value.text || !read_range(equals + 1, &spec))
        return aotc_flag_refuse(value, "expected a name, a range and perhaps a typical size from 1 "
                                       "on, as in H=32..4096:480");
    if (spec.least < 0 || spec.least > spec.most || spec.most > AOTC_MAX_SYMBOL)
        return aotc_flag_refuse(value, "a range goes upward, within 0..%" PRId64, AOTC_MAX_SYMBOL);
    if (spec.typical > 0 && (spec.typical < spec.least || spec.typical > spec.most))
        return aotc_flag_refuse(value, "the typical size is outside the range");
    spec.name = aotc_flag_text_before(value, equals);
    if (!spec.name)
        return aotc_out_of_memory(value.diag);
    if (aotc_find_extent_spec(extents, spec.name))
        return aotc_flag_refuse(value, "'%s' is given twice", spec.name);
    return aotc_flag_push(value, extents, spec);
}

/* Leaves `out_values` without data if the text is anything but numbers with commas. */
static aotc_status read_numbers(aotc_flag_value value, const char *text, aotc_tensor *out_values)
{
    AOTC_LIST(double) numbers = {0};
    do {
        double number;
        if (!aotc_parse_double(&text, &number) || (*text && *text != ','))
            return AOTC_OK;
        AOTC_TRY(aotc_flag_push(value, &numbers, number));
    } while (*text++ == ',');
    *out_values = (aotc_tensor){.dtype = AOTC_FLOAT64, .data = numbers.items};
    if (numbers.count > 1)
        aotc_append_axis(&out_values->shape, (int64_t)numbers.count);
    return AOTC_OK;
}

aotc_status aotc_take_constant(aotc_flag_value value)
{
    aotc_constant_specs *constants = value.field;
    const char *equals = strchr(value.text, '=');
    if (!equals || equals == value.text || !equals[1])
        return aotc_flag_refuse(value,
                                "expected an input's name, and numbers or a .npy file, as in "
                                "im_info=600,800,1");
    aotc_constant_spec spec = {.name = aotc_flag_text_before(value, equals)};
    if (!spec.name)
        return aotc_out_of_memory(value.diag);
    if (aotc_find_constant(&(aotc_import_options){.constants = *constants}, spec.name))
        return aotc_flag_refuse(value, "'%s' is given twice", spec.name);
    AOTC_TRY(read_numbers(value, equals + 1, &spec.values));
    if (!spec.values.data) {
        aotc_bytes bytes;
        spec.path = equals + 1;
        AOTC_TRY(aotc_read_file(spec.path, value.arena, &bytes, value.diag));
        AOTC_TRY(aotc_npy_parse(bytes, value.arena, &spec.values, NULL, value.diag));
    }
    return aotc_flag_push(value, constants, spec);
}

aotc_status aotc_take_state(aotc_flag_value value)
{
    aotc_state_specs *states = value.field;
    const char *equals = strchr(value.text, '=');
    if (!equals || equals == value.text || !equals[1])
        return aotc_flag_refuse(value,
                                "expected an input's name and an output's, as in past=present");
    aotc_state_spec spec = {.input = aotc_flag_text_before(value, equals), .output = equals + 1};
    if (!spec.input)
        return aotc_out_of_memory(value.diag);
    if (!strchr(spec.input, '*') != !strchr(spec.output, '*'))
        return aotc_flag_refuse(value,
                                "expected a * on both sides or neither, as in past.*=present.*");
    return aotc_flag_push(value, states, spec);
}

aotc_status aotc_take_named_file(aotc_flag_value value)
{
    aotc_named_files *inputs = value.field;
    const char *equals = strchr(value.text, '=');
    if (!equals || equals == value.text || !equals[1])
        return aotc_flag_refuse(value, "expected a name and a file, as in data=image.npy");
    aotc_named_file file = {.name = aotc_flag_text_before(value, equals), .path = equals + 1};
    if (!file.name)
        return aotc_out_of_memory(value.diag);
    for (size_t i = 0; i < inputs->count; i++) {
        if (inputs->items[i].name && strcmp(inputs->items[i].name, file.name) == 0)
            return aotc_flag_refuse(value, "input '%s' is given twice", file.name);
    }
    return aotc_flag_push(value, inputs, file);
}

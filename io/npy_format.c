#include "io/npy_format.h"

#include <string.h>

#include "base/checked.h"
#include "base/number.h"
#include "base/words.h"
#include "io/elements.h"
#include "io/zip_writer.h"

#define NPY_MAGIC "\x93NUMPY"

enum {
    MAGIC_SIZE = sizeof NPY_MAGIC - 1,
    PREAMBLE_SIZE = MAGIC_SIZE + 4, /* then two bytes of version and two of length */
    HEADER_ALIGNMENT = 64,
    MAX_HEADER_SIZE = 512
};

bool aotc_is_npy(aotc_bytes bytes)
{
    return bytes.size >= MAGIC_SIZE && memcmp(bytes.data, NPY_MAGIC, MAGIC_SIZE) == 0;
}

aotc_status aotc_npy_take_header(aotc_bytes *bytes, aotc_bytes *out_header, aotc_diag *diag)
{
    if (!aotc_is_npy(*bytes))
        return aotc_fail(diag, AOTC_ERR_FORMAT, "this is not an array from numpy.save()");
    const void *magic;
    uint64_t version;
    uint64_t length;
    AOTC_TRY(aotc_take_bytes(bytes, MAGIC_SIZE, &magic, diag));
    AOTC_TRY(aotc_take_uint(bytes, 2, &version, diag));
    if (version < 1 || version > 3) {
        return aotc_fail(diag, AOTC_ERR_FORMAT, "version %d.%d of the .npy format is unknown",
                         (int)(version & 0xFF), (int)(version >> 8));
    }
    AOTC_TRY(aotc_take_uint(bytes, version == 1 ? 2 : 4, &length, diag));
    out_header->size = (size_t)length;
    return aotc_take_bytes(bytes, length, &out_header->data, diag);
}

/* What follows the quoted `key` and its colon in the header's dictionary, or "". */
static const char *value_after(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

/* "(3, 4)", or "(3L, 4L)" from Python 2. */
static bool parse_shape(const char *text, aotc_shape *out_shape)
{
    *out_shape = (aotc_shape){0};
    if (*text++ != '(')
        return false;
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) {
        if (out_shape->rank == AOTC_MAX_RANK ||
            !aotc_parse_int(&text, &out_shape->dims[out_shape->rank++]))
            return false;
    }
    return true;
}

static aotc_status parse_header(const char *header, aotc_arena *arena, aotc_stored_array *out_array,
                                aotc_diag *diag)
{
    const char *descr = value_after(header, "descr");
    const char *order = value_after(header, "fortran_order");
    const char *shape = value_after(header, "shape");
    descr = aotc_arena_format(arena, "%.*s", (int)strcspn(descr, "'\""), descr);
    if (!descr)
        return aotc_out_of_memory(diag);
    out_array->is_column_major = aotc_starts_with(order, "True");
    if (!descr[0] || (!out_array->is_column_major && !aotc_starts_with(order, "False")) ||
        !parse_shape(shape, &out_array->shape)) {
        return aotc_fail(diag, AOTC_ERR_FORMAT, "its header is damaged, or gives over %d axes",
                         AOTC_MAX_RANK);
    }
    out_array->is_big_endian = descr[0] == '>';
    out_array->type = aotc_stored_type_by_code(descr + strspn(descr, "<>|="));
    if (!out_array->type) {
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "its elements are of NumPy's type '%s', not plain floats, integers or "
                         "bools. Save array.astype(\"float32\") instead",
                         descr);
    }
    return AOTC_OK;
}

aotc_status aotc_npy_decode(aotc_bytes bytes, aotc_arena *arena, aotc_tensor *out_tensor,
                            const char **out_type_name, aotc_diag *diag)
{
    aotc_bytes header;
    AOTC_TRY(aotc_npy_take_header(&bytes, &header, diag));
    char text[MAX_HEADER_SIZE] = "";
    memcpy(text, header.data, header.size < sizeof text ? header.size : sizeof text - 1);
    aotc_stored_array array = {0};
    AOTC_TRY(parse_header(text, arena, &array, diag));
    if (out_type_name)
        *out_type_name = array.type->name;
    return aotc_take_elements(&array, &bytes, arena, out_tensor, diag);
}

static aotc_bytes format_header(const aotc_tensor *tensor, char header[MAX_HEADER_SIZE])
{
    const aotc_stored_type *type = aotc_stored_type_by_id(tensor->dtype);
    aotc_shape_text shape = aotc_shape_format(&tensor->shape);
    int used = PREAMBLE_SIZE;
    used += snprintf(header + used, MAX_HEADER_SIZE - PREAMBLE_SIZE,
                     "{'descr': '%c%s', 'fortran_order': False, 'shape': %.*s%s), }",
                     type->size == 1 ? '|' : '<', type->code, (int)strcspn(shape.text, ")"),
                     shape.text, tensor->shape.rank == 1 && !strchr(shape.text, ',') ? "," : "");
    size_t size = (size_t)aotc_round_up(used + 1, HEADER_ALIGNMENT);
    memset(header + used, ' ', size - (size_t)used);
    header[size - 1] = '\n';
    memcpy(header, NPY_MAGIC "\1\0", MAGIC_SIZE + 2);
    uint16_t length = (uint16_t)(size - PREAMBLE_SIZE);
    memcpy(header + MAGIC_SIZE + 2, &length, sizeof length);
    return (aotc_bytes){header, size};
}

void aotc_npy_write(FILE *out, const aotc_tensor *tensor)
{
    char text[MAX_HEADER_SIZE];
    aotc_bytes header = format_header(tensor, text);
    fwrite(header.data, 1, header.size, out);
    if (aotc_tensor_bytes(tensor) > 0)
        fwrite(tensor->data, 1, aotc_tensor_bytes(tensor), out);
}

static aotc_status write_members(FILE *out, const char *const *names, const aotc_tensor *tensors,
                                 size_t count, aotc_arena *scratch, aotc_diag *diag)
{
    aotc_zip_member *members = aotc_arena_zeroed(scratch, count, sizeof *members);
    char *headers = aotc_arena_zeroed(scratch, count, MAX_HEADER_SIZE);
    if (!members || !headers)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < count; i++) {
        members[i] =
            (aotc_zip_member){.name = aotc_npz_member_name(names[i], scratch),
                              .head = format_header(&tensors[i], headers + i * MAX_HEADER_SIZE),
                              .body = {tensors[i].data, aotc_tensor_bytes(&tensors[i])}};
        if (!members[i].name)
            return aotc_out_of_memory(diag);
    }
    return aotc_zip_write(out, members, count, diag);
}

aotc_status aotc_npz_write(FILE *out, const char *const *names, const aotc_tensor *tensors,
                           size_t count, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_status status = write_members(out, names, tensors, count, &scratch, diag);
    aotc_arena_release(&scratch);
    return status;
}

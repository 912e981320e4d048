#include <string.h>

#include "base/words.h"
#include "io/conversion.h"
#include "io/image.h"
#include "io/npy_format.h"
#include "serve/formats/document.h"
#include "serve/formats/form.h"
#include "serve/formats/numbers.h"
#include "serve/formats/plain.h"
#include "serve/formats/ports.h"

/* What clients of other servers call a model's only input. */
#define USUAL_NAMES "data body file image input inputs instances"

enum {
    SNIFFED_BYTES = 64
};

typedef enum content {
    CONTENT_EMPTY,
    CONTENT_PICTURE,
    CONTENT_NPY,
    CONTENT_JSON,
    CONTENT_CSV,
    CONTENT_OTHER
} content;

/* By bytes that no text in UTF-8 has. */
static bool is_binary(aotc_bytes bytes)
{
    const unsigned char *start = bytes.data;
    for (size_t i = 0; i < bytes.size && i < SNIFFED_BYTES; i++) {
        if (start[i] < '\t' || start[i] == UINT8_MAX)
            return true;
    }
    return false;
}

/* Clients' Content-Type is often wrong, and the formats cannot be taken for each other. */
static content sniff(aotc_bytes bytes)
{
    if (is_binary(bytes))
        return aotc_is_npy(bytes)       ? CONTENT_NPY
               : aotc_is_picture(bytes) ? CONTENT_PICTURE
                                        : CONTENT_OTHER;
    aotc_bytes text = aotc_trim_text(bytes);
    const char *start = text.data;
    if (text.size == 0)
        return CONTENT_EMPTY;
    return *start == '[' || *start == '{' ? CONTENT_JSON : CONTENT_CSV;
}

static bool takes_extent(const aotc_signature *port, size_t axis, int64_t extent)
{
    return aotc_signature_axis_kind(port, axis) != AOTC_AXIS_FIXED ||
           aotc_signature_shape(port)[axis] == extent;
}

/* Whether the port takes `shape`, perhaps but for the size of the batch. */
static bool takes_rows_of(const aotc_signature *port, const aotc_shape *shape)
{
    bool takes = aotc_signature_rank(port) == (size_t)shape->rank;
    for (int axis = 1; takes && axis < shape->rank; axis++)
        takes = takes_extent(port, (size_t)axis, shape->dims[axis]);
    return takes;
}

/* One sample, which lacks the port's first axes. */
static bool fit_sample(const aotc_signature *port, aotc_shape *shape)
{
    aotc_shape whole = {.rank = (int)aotc_signature_rank(port)};
    int added = whole.rank - shape->rank;
    for (int axis = 0; axis < whole.rank; axis++)
        whole.dims[axis] = axis < added ? 1 : shape->dims[axis - added];
    if (added <= 0 || !takes_rows_of(port, &whole))
        return false;
    *shape = whole;
    return true;
}

/* A sample's elements in one row, as CSV must have them. No array of more axes is reshaped, as
 * that would hide channels which are in the wrong place. */
static bool fit_flat_rows(const aotc_signature *port, aotc_shape *shape)
{
    aotc_shape whole = aotc_tensor_like(port).shape;
    if (shape->rank < 1 || shape->rank > 2 ||
        shape->dims[shape->rank - 1] != aotc_shape_span(&whole, 1, whole.rank))
        return false;
    for (int axis = 1; axis < whole.rank; axis++) {
        if (aotc_signature_axis_kind(port, (size_t)axis) != AOTC_AXIS_FIXED)
            return false;
    }
    whole.dims[0] = aotc_shape_span(shape, 0, shape->rank - 1);
    if (whole.rank == 0 && whole.dims[0] != 1)
        return false;
    *shape = whole;
    return true;
}

/* Gives an array the axes that the input has. One that fits no shape set is left as it is, for the
 * run to refuse. */
static void fit_array(aotc_inference *inference, size_t index)
{
    const aotc_plan *plan = inference->plan;
    aotc_shape *shape = &inference->inputs[index].shape;
    size_t sets = aotc_plan_shape_set_count(plan);
    for (size_t set = 0; set < sets; set++) {
        if (takes_rows_of(aotc_plan_shape_set_input(plan, set, index), shape))
            return;
    }
    for (size_t set = 0; set < sets; set++) {
        const aotc_signature *port = aotc_plan_shape_set_input(plan, set, index);
        bool is_vector = shape->rank == 1;
        if (fit_flat_rows(port, shape)) {
            inference->is_one_sample |= is_vector;
            return;
        }
        if (fit_sample(port, shape)) {
            inference->is_one_sample = true;
            return;
        }
        if (aotc_signature_rank(port) == 1 && shape->rank == 2 && shape->dims[0] == 1) {
            *shape = AOTC_SHAPE(shape->dims[1]);
            return;
        }
    }
}

static aotc_dtype dtype_of(const aotc_inference *inference, size_t index)
{
    return aotc_signature_dtype(aotc_plan_input(inference->plan, index));
}

static aotc_status finish_input(aotc_inference *inference, size_t index, aotc_status status,
                                aotc_diag *diag)
{
    const char *name = aotc_signature_name(aotc_plan_input(inference->plan, index));
    if (status != AOTC_OK)
        return aotc_annotate(diag, status, "input '%s'", name);
    fit_array(inference, index);
    return AOTC_OK;
}

static aotc_status read_json_array(aotc_bytes text, aotc_dtype dtype, aotc_arena *arena,
                                   aotc_tensor *out_tensor, aotc_diag *diag)
{
    aotc_document document;
    AOTC_TRY(aotc_document_parse(text, arena, &document, diag));
    aotc_status status = aotc_document_tensor(&document, document.root, dtype, out_tensor, diag);
    json_decref(document.root);
    return status;
}

static aotc_status read_picture(aotc_inference *inference, size_t index, aotc_bytes file,
                                aotc_diag *diag)
{
    aotc_arena *arena = &inference->arena;
    aotc_picture picture;
    aotc_status status =
        aotc_picture_decode(file, inference->limits->pixels, arena, &picture, diag);
    if (status == AOTC_ERR_LIMIT)
        aotc_diag_append(diag, " (--max-pixels)");
    AOTC_TRY(status);
    inference->is_one_sample = true;
    return aotc_picture_as_input(&picture, inference->plan, index, arena, &inference->inputs[index],
                                 diag);
}

static aotc_status decode_file(aotc_inference *inference, size_t index, aotc_bytes bytes,
                               aotc_diag *diag)
{
    aotc_arena *arena = &inference->arena;
    aotc_tensor *tensor = &inference->inputs[index];
    aotc_dtype dtype = dtype_of(inference, index);
    switch (sniff(bytes)) {
    case CONTENT_EMPTY: return aotc_fail(diag, AOTC_ERR_ARGUMENT, "nothing was sent for it");
    case CONTENT_PICTURE: return read_picture(inference, index, bytes, diag);
    case CONTENT_NPY:
        AOTC_TRY(aotc_npy_decode(bytes, arena, tensor, NULL, diag));
        return aotc_tensor_convert(tensor, dtype, arena, tensor, diag);
    case CONTENT_JSON: return read_json_array(bytes, dtype, arena, tensor, diag);
    case CONTENT_CSV: return aotc_read_csv(bytes, dtype, arena, tensor, diag);
    default:
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "this is not JPEG, PNG or .npy, nor JSON or CSV in UTF-8");
    }
}

static aotc_status read_file(aotc_inference *inference, size_t index, aotc_bytes bytes,
                             aotc_diag *diag)
{
    return finish_input(inference, index, decode_file(inference, index, bytes, diag), diag);
}

static aotc_status find_input(const aotc_inference *inference, const char *name, size_t *out_index,
                              aotc_diag *diag)
{
    if (aotc_plan_input_count(inference->plan) == 1 && aotc_has_word(USUAL_NAMES, name))
        name = aotc_signature_name(aotc_plan_input(inference->plan, 0));
    return aotc_find_unset_input(inference, name, out_index, diag);
}

static aotc_status read_fields(aotc_inference *inference, aotc_diag *diag)
{
    aotc_fields fields;
    AOTC_TRY(aotc_read_form(&inference->request, &inference->arena, &fields, diag));
    for (size_t i = 0; i < fields.count; i++) {
        const aotc_field *field = &fields.items[i];
        size_t index = 0;
        AOTC_TRY(find_input(inference, field->name, &index, diag));
        AOTC_TRY(read_file(inference, index, (aotc_bytes){field->value.items, field->value.count},
                           diag));
    }
    return AOTC_OK;
}

static aotc_status read_members(aotc_inference *inference, const aotc_document *document,
                                aotc_diag *diag)
{
    json_t *object = document->root;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        size_t index = 0;
        AOTC_TRY(find_input(inference, json_object_iter_key(at), &index, diag));
        aotc_status status =
            aotc_document_tensor(document, json_object_iter_value(at), dtype_of(inference, index),
                                 &inference->inputs[index], diag);
        AOTC_TRY(finish_input(inference, index, status, diag));
    }
    return AOTC_OK;
}

static aotc_status read_object(aotc_inference *inference, aotc_diag *diag)
{
    aotc_document document;
    AOTC_TRY(aotc_document_parse(inference->request.body, &inference->arena, &document, diag));
    aotc_status status = read_members(inference, &document, diag);
    json_decref(document.root);
    return status;
}

static aotc_status read_body(aotc_inference *inference, aotc_diag *diag)
{
    const aotc_request *request = &inference->request;
    aotc_status status = read_file(inference, 0, request->body, diag);
    bool is_file = aotc_is_picture(request->body) || aotc_is_npy(request->body);
    if (status == AOTC_ERR_FORMAT && is_file && aotc_is_sent_as_text(request))
        aotc_diag_append(diag, ". With curl, send a file by -T, as -d drops some of its bytes");
    return status;
}

aotc_status aotc_plain_read(aotc_inference *inference, aotc_diag *diag)
{
    aotc_bytes body = inference->request.body;
    if (aotc_is_form(&inference->request))
        return read_fields(inference, diag);
    if (sniff(body) == CONTENT_JSON && *(const char *)aotc_trim_text(body).data == '{')
        return read_object(inference, diag);
    aotc_ports inputs = aotc_inputs_of(inference->plan);
    if (inputs.count == 1)
        return read_body(inference, diag);
    if (inputs.count == 0 && body.size == 0)
        return AOTC_OK;
    aotc_diag_set(diag, "send a JSON object or a form that names each of the model's inputs: ");
    aotc_ports_list(&inputs, diag);
    return AOTC_ERR_ARGUMENT;
}

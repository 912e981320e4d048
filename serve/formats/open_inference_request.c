#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "io/elements.h"
#include "io/image.h"
#include "io/npy_format.h"
#include "serve/formats/document.h"
#include "serve/formats/open_inference.h"
#include "serve/formats/ports.h"
#include "serve/formats/ranking.h"

#define refuse(r, ...) aotc_fail((r)->diag, AOTC_ERR_ARGUMENT, __VA_ARGS__)

typedef struct request_reader {
    aotc_inference *inference;
    aotc_document document;
    aotc_bytes binary; /* what is left of the bytes after the JSON */
    bool wants_binary; /* for an output that does not say */
    aotc_diag *diag;
} request_reader;

/* Clients that are made from the protocol's schema send null for what they leave out. */
static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const json_t *parameter(const json_t *object, const char *key)
{
    return member(member(object, "parameters"), key);
}

static aotc_status take_binary(request_reader *r, aotc_tensor *tensor)
{
    aotc_stored_array stored = {.type = aotc_stored_type_by_id(tensor->dtype),
                                .shape = tensor->shape};
    return aotc_take_elements(&stored, &r->binary, &r->inference->arena, tensor, r->diag);
}

static aotc_status read_shape(request_reader *r, const json_t *input, aotc_shape *out_shape)
{
    aotc_tensor extents;
    aotc_status status =
        aotc_document_tensor(&r->document, member(input, "shape"), AOTC_INT64, &extents, r->diag);
    if (status != AOTC_OK)
        return aotc_annotate(r->diag, status, "\"shape\"");
    if (extents.shape.rank != 1 || extents.shape.dims[0] > AOTC_MAX_RANK)
        return refuse(r, "\"shape\" is not a list of up to %d extents", AOTC_MAX_RANK);
    *out_shape = (aotc_shape){.rank = (int)extents.shape.dims[0]};
    memcpy(out_shape->dims, extents.data, aotc_tensor_bytes(&extents));
    if (!aotc_shape_valid(out_shape))
        return refuse(r, "the shape %s has a negative extent, or too many elements",
                      AOTC_SHAPE_TEXT(out_shape));
    return AOTC_OK;
}

static aotc_status read_binary_data(request_reader *r, const json_t *size, aotc_tensor *tensor)
{
    size_t bytes = aotc_tensor_bytes(tensor);
    if (!json_is_integer(size) || json_integer_value(size) != (json_int_t)bytes)
        return refuse(r, "\"binary_data_size\" must be %zu, for %s of shape %s", bytes,
                      aotc_datatype_name(tensor->dtype), AOTC_SHAPE_TEXT(&tensor->shape));
    if (bytes > r->binary.size)
        return refuse(r,
                      "it takes %zu bytes, and %zu are left after the JSON, whose length is "
                      "the header " AOTC_JSON_LENGTH_HEADER,
                      bytes, r->binary.size);
    return take_binary(r, tensor);
}

static aotc_status read_json_data(request_reader *r, const json_t *data, aotc_tensor *tensor)
{
    aotc_tensor given;
    AOTC_TRY(aotc_document_tensor(&r->document, data, tensor->dtype, &given, r->diag));
    if (aotc_shape_size(&given.shape) != aotc_shape_size(&tensor->shape))
        return refuse(r, "\"data\" has %" PRId64 " elements, and the shape %s has %" PRId64,
                      aotc_shape_size(&given.shape), AOTC_SHAPE_TEXT(&tensor->shape),
                      aotc_shape_size(&tensor->shape));
    tensor->data = given.data;
    return AOTC_OK;
}

static aotc_status read_tensor(request_reader *r, const json_t *input, aotc_tensor *tensor)
{
    const char *datatype = json_string_value(member(input, "datatype"));
    const char *wanted = aotc_datatype_name(tensor->dtype);
    if (!datatype || strcmp(datatype, wanted) != 0)
        return refuse(r, "the model takes the datatype %s, and this is %s", wanted,
                      datatype ? datatype : "without one");
    AOTC_TRY(read_shape(r, input, &tensor->shape));
    const json_t *data = member(input, "data"), *size = parameter(input, "binary_data_size");
    if (!data == !size)
        return refuse(r, "it needs either \"data\" or the parameter \"binary_data_size\"");
    return data ? read_json_data(r, data, tensor) : read_binary_data(r, size, tensor);
}

static aotc_status read_name(request_reader *r, const json_t *port, const char *list,
                             const char **out_name)
{
    *out_name = json_string_value(member(port, "name"));
    if (!*out_name)
        return refuse(r, "each of \"%s\" must be an object with a \"name\"", list);
    if (parameter(port, "shared_memory_region"))
        return refuse(r, "'%s' is in shared memory, which this server does not use", *out_name);
    return AOTC_OK;
}

static aotc_status read_input(request_reader *r, const json_t *input)
{
    const char *name = NULL;
    size_t index = 0;
    AOTC_TRY(read_name(r, input, "inputs", &name));
    AOTC_TRY(aotc_find_unset_input(r->inference, name, &index, r->diag));
    aotc_tensor *tensor = &r->inference->inputs[index];
    tensor->dtype = aotc_signature_dtype(aotc_plan_input(r->inference->plan, index));
    aotc_status status = read_tensor(r, input, tensor);
    return status == AOTC_OK ? status : aotc_annotate(r->diag, status, "input '%s'", name);
}

static aotc_status read_output(request_reader *r, const json_t *output)
{
    aotc_inference *inference = r->inference;
    const char *name = NULL;
    AOTC_TRY(read_name(r, output, "outputs", &name));
    const json_t *binary = parameter(output, "binary_data");
    aotc_wanted_output wanted = {.is_binary = binary ? json_is_true(binary) : r->wants_binary};
    aotc_ports outputs = aotc_outputs_of(inference->plan);
    AOTC_TRY(aotc_ports_find(&outputs, name, &wanted.index, r->diag));
    for (size_t i = 0; i < inference->wanted.count; i++) {
        if (inference->wanted.items[i].index == wanted.index)
            return refuse(r, "output '%s' is asked for twice", name);
    }
    const json_t *top = parameter(output, "classification");
    wanted.top = (size_t)json_integer_value(top);
    if (top && (!json_is_integer(top) || wanted.top > AOTC_MOST_TOP_SCORES))
        return refuse(r, "\"classification\" must be a number of classes, up to %d",
                      AOTC_MOST_TOP_SCORES);
    return aotc_list_push(&inference->arena, &inference->wanted, wanted)
               ? AOTC_OK
               : aotc_out_of_memory(r->diag);
}

static aotc_status read_list(request_reader *r, const char *key,
                             aotc_status (*read_item)(request_reader *, const json_t *))
{
    const json_t *list = member(r->document.root, key);
    if (!list || aotc_document_is_empty_list(&r->document, list))
        return AOTC_OK;
    if (!json_is_array(list))
        return refuse(r, "\"%s\" is not a list", key);
    for (size_t i = 0; i < json_array_size(list); i++)
        AOTC_TRY(read_item(r, json_array_get(list, i)));
    return AOTC_OK;
}

static aotc_status read_document(request_reader *r)
{
    const json_t *root = r->document.root, *id = member(root, "id");
    if (!member(root, "inputs"))
        return refuse(r, "the request must be an object with \"inputs\". A bare array or a file "
                         "goes to /predictions/NAME");
    if (parameter(root, "sequence_id"))
        return refuse(r, "the request has a \"sequence_id\", and this server keeps no state");
    if (id && !json_is_string(id))
        return refuse(r, "\"id\" is not a string");
    if (id)
        r->inference->id = aotc_arena_string(&r->inference->arena, json_string_value(id));
    if (id && !r->inference->id)
        return aotc_out_of_memory(r->diag);
    r->wants_binary = json_is_true(parameter(root, "binary_data_output"));
    AOTC_TRY(read_list(r, "inputs", read_input));
    if (r->binary.size > 0)
        return refuse(r, "%zu bytes after the JSON belong to no input", r->binary.size);
    AOTC_TRY(read_list(r, "outputs", read_output));
    return aotc_want_all_outputs(r->inference, r->wants_binary, r->diag);
}

/* Without JSON, the body is the elements of the only input, and its size gives the one extent that
 * may vary. */
static aotc_status read_raw(request_reader *r)
{
    aotc_ports inputs = aotc_inputs_of(r->inference->plan);
    if (inputs.count != 1)
        return refuse(r, "a request without JSON is for a model of one input");
    aotc_tensor *tensor = r->inference->inputs;
    *tensor = (aotc_tensor){.dtype = aotc_signature_dtype(aotc_plan_input(inputs.plan, 0)),
                            .shape = aotc_ports_shape(&inputs, 0)};
    int64_t *open = NULL;
    for (int64_t *extent = tensor->shape.dims; extent < tensor->shape.dims + tensor->shape.rank;
         extent++) {
        if (*extent != AOTC_ANY_EXTENT)
            continue;
        if (open)
            return refuse(r, "the input has several extents that vary, so it needs a \"shape\"");
        open = extent;
        *open = 1;
    }
    size_t unit = aotc_tensor_bytes(tensor);
    if (open && unit > 0)
        *open = (int64_t)(r->binary.size / unit);
    if (aotc_tensor_bytes(tensor) != r->binary.size)
        return refuse(r, "the body has %zu bytes, and the input takes %s%zu", r->binary.size,
                      open ? "a multiple of " : "", unit);
    AOTC_TRY(take_binary(r, tensor));
    return aotc_want_all_outputs(r->inference, true, r->diag);
}

aotc_status aotc_open_inference_read(aotc_inference *inference, aotc_diag *diag)
{
    aotc_bytes body = inference->request.body;
    const char *header = inference->request.json_length;
    int64_t length = (int64_t)body.size;
    if (header && (!aotc_parse_int(&header, &length) || *header || (uint64_t)length > body.size))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         AOTC_JSON_LENGTH_HEADER " is '%s', and the body has %zu bytes",
                         inference->request.json_length, body.size);
    request_reader r = {.inference = inference,
                        .binary = {(const char *)body.data + length, body.size - (size_t)length},
                        .diag = diag};
    if (header && length == 0)
        return read_raw(&r);
    if (aotc_is_picture(body) || aotc_is_npy(body))
        return refuse(&r, "this address takes JSON; a file goes to /predictions/NAME");
    AOTC_TRY(aotc_document_parse((aotc_bytes){body.data, (size_t)length}, &inference->arena,
                                 &r.document, diag));
    aotc_status status = read_document(&r);
    json_decref(r.document.root);
    return status;
}

#include "serve/formats/ports.h"

#include <string.h>

#include "base/checked.h"
#include "base/words.h"

enum {
    SHOWN_CHARACTERS = 200
};

const char *aotc_served_version(const aotc_plan *plan)
{
    const char *version = aotc_plan_model_version(plan);
    return version ? version : "1";
}

aotc_ports aotc_inputs_of(const aotc_plan *plan)
{
    return (aotc_ports){.plan = plan,
                        .kind = "input",
                        .count = aotc_plan_input_count(plan),
                        .in_set = aotc_plan_shape_set_input};
}

aotc_ports aotc_outputs_of(const aotc_plan *plan)
{
    return (aotc_ports){.plan = plan,
                        .kind = "output",
                        .count = aotc_plan_output_count(plan),
                        .in_set = aotc_plan_shape_set_output};
}

static const char *name_of(const aotc_ports *ports, size_t index)
{
    return aotc_signature_name(ports->in_set(ports->plan, 0, index));
}

void aotc_ports_list(const aotc_ports *ports, aotc_diag *diag)
{
    aotc_name_list names = {.diag = diag, .count = ports->count};
    for (size_t i = 0; i < ports->count; i++)
        aotc_name_list_add(&names, name_of(ports, i));
    if (ports->count == 0)
        aotc_diag_append(diag, "none");
}

aotc_status aotc_ports_find(const aotc_ports *ports, const char *name, size_t *out_index,
                            aotc_diag *diag)
{
    for (*out_index = 0; *out_index < ports->count; ++*out_index) {
        if (strcmp(name_of(ports, *out_index), name) == 0)
            return AOTC_OK;
    }
    aotc_diag_set(diag, "the model has no %s '%.*s'; it has ", ports->kind, SHOWN_CHARACTERS, name);
    aotc_ports_list(ports, diag);
    return AOTC_ERR_ARGUMENT;
}

aotc_shape aotc_ports_shape(const aotc_ports *ports, size_t index)
{
    aotc_shape shape = aotc_tensor_like(ports->in_set(ports->plan, 0, index)).shape;
    for (size_t set = 0; set < aotc_plan_shape_set_count(ports->plan); set++) {
        const aotc_signature *port = ports->in_set(ports->plan, set, index);
        for (size_t axis = 0; axis < (size_t)shape.rank; axis++) {
            if (axis >= aotc_signature_rank(port) ||
                aotc_signature_axis_kind(port, axis) != AOTC_AXIS_FIXED ||
                aotc_signature_shape(port)[axis] != shape.dims[axis])
                shape.dims[axis] = AOTC_ANY_EXTENT;
        }
    }
    if (aotc_plan_takes_any_batch(ports->plan))
        shape.dims[0] = AOTC_ANY_EXTENT;
    return shape;
}

aotc_status aotc_find_unset_input(const aotc_inference *inference, const char *name,
                                  size_t *out_index, aotc_diag *diag)
{
    aotc_ports inputs = aotc_inputs_of(inference->plan);
    AOTC_TRY(aotc_ports_find(&inputs, name, out_index, diag));
    if (inference->inputs[*out_index].data)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "input '%s' is given twice", name);
    return AOTC_OK;
}

aotc_status aotc_want_all_outputs(aotc_inference *inference, bool is_binary, aotc_diag *diag)
{
    size_t count = inference->wanted.count == 0 ? aotc_plan_output_count(inference->plan) : 0;
    for (size_t i = 0; i < count; i++) {
        aotc_wanted_output wanted = {.index = i, .is_binary = is_binary};
        if (!aotc_list_push(&inference->arena, &inference->wanted, wanted))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

aotc_tensor aotc_tensor_like(const aotc_signature *signature)
{
    aotc_tensor tensor = {.dtype = aotc_signature_dtype(signature),
                          .shape.rank = (int)aotc_signature_rank(signature)};
    for (int axis = 0; axis < tensor.shape.rank; axis++)
        tensor.shape.dims[axis] = aotc_signature_shape(signature)[axis];
    return tensor;
}

uint64_t aotc_tensor_reach(const aotc_tensor *tensor)
{
    uint64_t bytes = aotc_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        if (!aotc_checked_mul(bytes, aotc_max_i64(tensor->shape.dims[axis], 1), &bytes))
            return UINT64_MAX;
    }
    return bytes;
}

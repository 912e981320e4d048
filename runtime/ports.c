/* Ties the caller's buffers to an instance's operands. */
#include <inttypes.h>
#include <string.h>

#include "runtime/instance.h"

static const char *port_kind(const aotc_plan *plan, size_t port)
{
    return port < aotc_plan_input_count(plan) ? "input" : "output";
}

static void append_type(aotc_diag *diag, aotc_dtype dtype, size_t rank, const int64_t *shape)
{
    bool known = (unsigned)dtype < AOTC_DTYPE_COUNT;
    aotc_diag_append(diag, "%s (", known ? aotc_dtype_name(dtype) : "an unknown type");
    for (size_t axis = 0; axis < rank; axis++)
        aotc_diag_append(diag, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    aotc_diag_append(diag, ")");
}

static aotc_status set_port(aotc_instance *instance, const aotc_signature *signature, void *data,
                            aotc_diag *diag)
{
    size_t port = (size_t)(signature - instance->plan->ports);
    size_t alignment = aotc_dtype_size(aotc_signature_dtype(signature));
    if (signature->bytes == 0)
        data = instance; /* an empty array may have any address, or none */
    if (!data || (uintptr_t)data % alignment != 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s '%s' needs a buffer that is aligned to %zu",
                         port_kind(instance->plan, port), signature->name, alignment);
    instance->bound &= instance->ports[port] == data;
    instance->ports[port] = data;
    return AOTC_OK;
}

aotc_status aotc_instance_set_input(aotc_instance *instance, size_t index, aotc_dtype dtype,
                                    size_t rank, const int64_t *shape, const void *data,
                                    aotc_diag *diag)
{
    if (!instance || (rank > 0 && !shape))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance or the shape is NULL");
    const aotc_signature *input = aotc_plan_input(instance->plan, index);
    if (!input)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no input %zu: the plan has %zu", index,
                         aotc_plan_input_count(instance->plan));
    const aotc_plan_tensor *tensor = input->tensor;
    if (dtype != tensor->dtype || rank != tensor->rank ||
        (rank > 0 && memcmp(shape, tensor->dims, rank * sizeof *shape) != 0)) {
        aotc_diag_set(diag, "input '%s' is ", input->name);
        append_type(diag, dtype, rank, shape);
        aotc_diag_append(diag, ", but the plan was built for ");
        append_type(diag, tensor->dtype, tensor->rank, tensor->dims);
        aotc_diag_append(diag, "; change the input, or compile with another --shape");
        return AOTC_ERR_ARGUMENT;
    }
    return set_port(instance, input, (void *)data, diag);
}

aotc_status aotc_instance_set_output(aotc_instance *instance, size_t index, void *data,
                                     size_t capacity, aotc_diag *diag)
{
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    const aotc_signature *output = aotc_plan_output(instance->plan, index);
    if (!output)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no output %zu: the plan has %zu", index,
                         aotc_plan_output_count(instance->plan));
    if (capacity < output->bytes)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "output '%s' needs %zu bytes, and its buffer has %zu", output->name,
                         output->bytes, capacity);
    return set_port(instance, output, data, diag);
}

static bool ports_overlap(const aotc_instance *instance, size_t a, size_t b)
{
    const aotc_signature *ports = instance->plan->ports;
    uintptr_t a_start = (uintptr_t)instance->ports[a], b_start = (uintptr_t)instance->ports[b];
    return a_start < b_start + ports[b].bytes && b_start < a_start + ports[a].bytes;
}

static aotc_status check_ports(const aotc_instance *instance, aotc_diag *diag)
{
    const aotc_plan *plan = instance->plan;
    size_t inputs = aotc_plan_input_count(plan);
    for (size_t port = 0; port < aotc_plan_port_count(plan); port++) {
        const char *kind = port_kind(plan, port), *name = plan->ports[port].name;
        if (!instance->ports[port])
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "%s '%s' is not set; call aotc_instance_set_%s() first", kind, name,
                             kind);
        for (size_t other = 0; port >= inputs && other < port; other++) {
            if (ports_overlap(instance, port, other))
                return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                                 "output '%s' overlaps %s '%s'; give it a buffer of its own", name,
                                 port_kind(plan, other), plan->ports[other].name);
        }
    }
    return AOTC_OK;
}

static void *space_start(const aotc_plan *plan, const aotc_spaces *spaces,
                         const aotc_plan_operand *operand)
{
    switch (operand->space) {
    case AOTC_SPACE_ARENA: return spaces->arena;
    case AOTC_SPACE_WEIGHTS: return spaces->weights;
    case AOTC_SPACE_HOST: return spaces->host;
    case AOTC_SPACE_INPUT: return spaces->ports[operand->port];
    default: return spaces->ports[plan->program->inputs.count + operand->port];
    }
}

void aotc_instance_locate_operands(aotc_instance *instance, const aotc_spaces *spaces)
{
    const aotc_plan *plan = instance->plan;
    for (size_t i = 0; i < plan->counts[AOTC_SECTION_OPERANDS]; i++) {
        unsigned char *start = space_start(plan, spaces, &plan->operands[i]);
        instance->addresses[i] = start ? start + plan->operands[i].offset : NULL;
    }
}

aotc_status aotc_instance_bind_ports(aotc_instance *instance, aotc_diag *diag)
{
    if (instance->bound)
        return AOTC_OK;
    AOTC_TRY(check_ports(instance, diag));
    aotc_spaces spaces = {instance->arena, (void *)instance->plan->weights, NULL, instance->ports};
    if (!instance->device) /* which works on copies that never move */
        aotc_instance_locate_operands(instance, &spaces);
    instance->bound = true;
    return AOTC_OK;
}

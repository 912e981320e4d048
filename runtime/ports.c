/* Ties the caller's buffers to an instance's operands. */
#include <string.h>

#include "base/checked.h"
#include "runtime/instance.h"
#include "runtime/overlap.h"
#include "runtime/tables/tables.h"

static aotc_status set_buffer(aotc_instance *instance, size_t port, void *data, size_t bytes,
                              size_t alignment, aotc_diag *diag)
{
    if (bytes == 0)
        data = instance; /* an empty array may have any address, or none */
    if (!data || (uintptr_t)data % alignment != 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s '%s' needs a buffer that is aligned to %zu",
                         aotc_port_kind(instance->program, port),
                         instance->program->ports[port].name, alignment);
    aotc_buffer *buffer = &instance->buffers[port];
    instance->checked &= buffer->data == data && buffer->capacity == bytes;
    buffer->data = data;
    buffer->capacity = bytes;
    return AOTC_OK;
}

/* Checks a shape for an input, and gives `*out_tensor`, whose type is set, that shape. */
static aotc_status admit_shape(const aotc_instance *instance, size_t index, size_t rank,
                               const int64_t *shape, aotc_plan_tensor *out_tensor,
                               uint64_t *out_bytes, aotc_diag *diag)
{
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    if (index >= aotc_plan_input_count(instance->plan))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no input %zu: the plan has %zu", index,
                         aotc_plan_input_count(instance->plan));
    return aotc_shapes_admit(instance->sets, index, rank, shape, out_tensor, out_bytes, diag);
}

static void keep_shape(aotc_instance *instance, size_t index, const aotc_plan_tensor *tensor,
                       uint64_t bytes)
{
    aotc_buffer *buffer = &instance->buffers[index];
    if (memcmp(&buffer->tensor, tensor, sizeof *tensor) != 0)
        instance->checked = instance->resolved = instance->has_results = false;
    buffer->tensor = *tensor;
    buffer->signature.name = instance->sets->ports[index].name;
    buffer->signature.tensor = &buffer->tensor;
    buffer->signature.bytes = bytes;
}

aotc_status aotc_instance_set_input(aotc_instance *instance, size_t index, aotc_dtype dtype,
                                    size_t rank, const int64_t *shape, const void *data,
                                    aotc_diag *diag)
{
    aotc_plan_tensor tensor = {.dtype = dtype};
    uint64_t bytes = 0;
    AOTC_TRY(admit_shape(instance, index, rank, shape, &tensor, &bytes, diag));
    AOTC_TRY(set_buffer(instance, index, (void *)data, bytes, aotc_dtype_size(dtype), diag));
    keep_shape(instance, index, &tensor, bytes);
    return AOTC_OK;
}

aotc_status aotc_instance_set_shape(aotc_instance *instance, size_t index, size_t rank,
                                    const int64_t *shape, aotc_diag *diag)
{
    const aotc_signature *input = instance ? aotc_plan_input(instance->plan, index) : NULL;
    aotc_plan_tensor tensor = {.dtype = input ? input->tensor->dtype : 0};
    uint64_t bytes = 0;
    AOTC_TRY(admit_shape(instance, index, rank, shape, &tensor, &bytes, diag));
    keep_shape(instance, index, &tensor, bytes);
    instance->buffers[index].data = NULL;
    instance->checked = false;
    return AOTC_OK;
}

static aotc_status find_output(const aotc_instance *instance, size_t index, size_t *out_port,
                               aotc_diag *diag)
{
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    if (index >= aotc_plan_output_count(instance->plan))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no output %zu: the plan has %zu", index,
                         aotc_plan_output_count(instance->plan));
    *out_port = aotc_program_input_count(instance->program) + index;
    return AOTC_OK;
}

static aotc_status check_capacity(const char *name, size_t bytes, size_t capacity, aotc_diag *diag)
{
    if (capacity < bytes)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "output '%s' needs %zu bytes, and its buffer has %zu", name, bytes,
                         capacity);
    return AOTC_OK;
}

aotc_status aotc_instance_set_output(aotc_instance *instance, size_t index, void *data,
                                     size_t capacity, aotc_diag *diag)
{
    size_t port = 0;
    AOTC_TRY(find_output(instance, index, &port, diag));
    const aotc_signature *output = &instance->program->ports[port];
    size_t least = aotc_shapes_least_bytes(instance->sets, port);
    AOTC_TRY(check_capacity(output->name, least, capacity, diag));
    return set_buffer(instance, port, data, !data && least == 0 ? 0 : capacity,
                      aotc_dtype_size(aotc_signature_dtype(output)), diag);
}

static aotc_status check_is_set(const aotc_instance *instance, size_t port, aotc_diag *diag)
{
    const char *kind = aotc_port_kind(instance->program, port);
    if (instance->buffers[port].data)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "%s '%s' is not set; call aotc_instance_set_%s() first", kind,
                     instance->program->ports[port].name, kind);
}

static aotc_status bind_set(aotc_instance *instance, uint32_t set, aotc_diag *diag)
{
    aotc_instance_program *kept = &instance->programs[set];
    instance->bound = NULL;
    AOTC_TRY(aotc_binding_take_inputs(kept->binding, instance->buffers, instance->grown.arena_limit,
                                      diag));
    if (!instance->device)
        return aotc_binding_find_room(kept->binding, instance->threads, &instance->grown,
                                      &kept->room, diag);
    aotc_instance_select_set(instance, set);
    return instance->device->bind(instance->device, diag);
}

/* A set of just the inputs' shapes comes first, then an open one, and then one that takes the batch
 * in parts. Where all refuse, the first open one says why. */
static aotc_status choose_set(aotc_instance *instance, uint32_t *out_set, aotc_diag *diag)
{
    const aotc_program *sets = instance->sets;
    const aotc_buffer *buffers = instance->buffers;
    for (*out_set = 0; *out_set < instance->plan->set_count; ++*out_set) {
        if (!aotc_program_is_open(&sets[*out_set]) && aotc_shapes_match(&sets[*out_set], buffers))
            return AOTC_OK;
    }
    bool refused = false;
    for (*out_set = 0; *out_set < instance->plan->set_count; ++*out_set) {
        if (!aotc_shapes_match(&sets[*out_set], buffers))
            continue;
        aotc_diag why;
        aotc_status status = bind_set(instance, *out_set, &why);
        if (status != AOTC_OK && (!refused || status != AOTC_ERR_ARGUMENT))
            aotc_diag_set(diag, "%s", why.message);
        if (status != AOTC_ERR_ARGUMENT)
            return status;
        refused = true;
    }
    *out_set = aotc_shapes_next_set(sets, buffers, buffers[0].tensor.dims[0]);
    if (*out_set != AOTC_PLAN_NONE)
        return AOTC_OK;
    return refused ? AOTC_ERR_ARGUMENT : aotc_shapes_refuse(sets, buffers, diag);
}

aotc_status aotc_instance_set_state(aotc_instance *instance, aotc_state *state, aotc_diag *diag)
{
    if (!instance || (state && state->plan != instance->plan))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "the instance is NULL, or the state is of another loaded plan");
    state = state ? state : instance->own_state;
    if (state)
        atomic_fetch_add(&state->holders, 1);
    aotc_state_release(instance->state);
    instance->state = state;
    return AOTC_OK;
}

aotc_state *aotc_instance_state(aotc_instance *instance)
{
    return instance ? instance->state : NULL;
}

/* A state may have changed without the instance's knowledge. */
static void follow_state(aotc_instance *instance)
{
    if (aotc_state_show(instance->state, instance->buffers))
        instance->checked = instance->resolved = instance->has_results = false;
}

aotc_status aotc_instance_bind(aotc_instance *instance, aotc_diag *diag)
{
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    follow_state(instance);
    if (instance->resolved)
        return AOTC_OK;
    for (size_t port = 0; port < aotc_program_input_count(instance->program); port++) {
        if (!instance->buffers[port].signature.name)
            return check_is_set(instance, port, diag);
    }
    AOTC_TRY(choose_set(instance, &instance->first_set, diag));
    AOTC_TRY(aotc_shapes_give_outputs(instance->programs[instance->first_set].program,
                                      instance->buffers, diag));
    instance->resolved = true;
    return AOTC_OK;
}

/* Finds an output for a call that gives its signature. */
static aotc_status find_buffer(const aotc_instance *instance, size_t index,
                               const aotc_signature **out, const aotc_buffer **out_buffer,
                               aotc_diag *diag)
{
    if (!out)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is nowhere to put the signature");
    *out = NULL;
    size_t port = 0;
    AOTC_TRY(find_output(instance, index, &port, diag));
    *out_buffer = &instance->buffers[port];
    return AOTC_OK;
}

aotc_status aotc_instance_output(aotc_instance *instance, size_t index, const aotc_signature **out,
                                 aotc_diag *diag)
{
    const aotc_buffer *buffer = NULL;
    AOTC_TRY(find_buffer(instance, index, out, &buffer, diag));
    AOTC_TRY(aotc_instance_bind(instance, diag));
    *out = &buffer->signature;
    return AOTC_OK;
}

aotc_status aotc_instance_result(aotc_instance *instance, size_t index, const aotc_signature **out,
                                 aotc_diag *diag)
{
    const aotc_buffer *buffer = NULL;
    AOTC_TRY(find_buffer(instance, index, out, &buffer, diag));
    if (!instance->has_results)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "no run has succeeded with these inputs");
    *out = aotc_program_varies(instance->program) ? &buffer->counted : &buffer->signature;
    return AOTC_OK;
}

aotc_status aotc_instance_check_buffers(aotc_instance *instance, aotc_diag *diag)
{
    follow_state(instance);
    if (instance->checked)
        return AOTC_OK;
    for (size_t port = 0; port < aotc_plan_input_count(instance->plan); port++)
        AOTC_TRY(check_is_set(instance, port, diag));
    AOTC_TRY(aotc_instance_bind(instance, diag));
    const aotc_program *program = instance->program;
    for (size_t port = aotc_program_input_count(program); port < aotc_state_output_port(program, 0);
         port++) {
        const aotc_buffer *output = &instance->buffers[port];
        const char *name = output->signature.name;
        AOTC_TRY(check_is_set(instance, port, diag));
        AOTC_TRY(check_capacity(name, output->signature.bytes, output->capacity, diag));
    }
    aotc_overlap overlap;
    if (aotc_find_overlap(instance->buffers, aotc_program_input_count(program),
                          aotc_program_port_count(program), instance->port_order, &overlap))
        return aotc_fail(
            diag, AOTC_ERR_ARGUMENT, "output '%s' overlaps %s '%s'; give it a buffer of its own",
            program->ports[overlap.output].name, aotc_port_kind(program, overlap.other),
            program->ports[overlap.other].name);
    instance->checked = true;
    return AOTC_OK;
}

static void *space_start(const aotc_program *program, const aotc_spaces *spaces,
                         const aotc_plan_operand *operand)
{
    switch (operand->space) {
    case AOTC_SPACE_ARENA: return spaces->arena;
    case AOTC_SPACE_WEIGHTS: return spaces->weights;
    case AOTC_SPACE_HOST: return spaces->host;
    case AOTC_SPACE_TABLES: return spaces->tables;
    case AOTC_SPACE_KEY: return spaces->key;
    case AOTC_SPACE_ARGUMENTS: return (void *)program->arguments;
    case AOTC_SPACE_INPUT: return spaces->ports[operand->port];
    default: return spaces->ports[program->record->inputs.count + operand->port];
    }
}

void aotc_instance_locate_operands(aotc_instance *instance, const aotc_spaces *spaces)
{
    const aotc_program *program = instance->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_OPERANDS]; i++) {
        unsigned char *start = space_start(program, spaces, &program->operands[i]);
        instance->addresses[i] = start ? start + program->operands[i].offset : NULL;
    }
}

aotc_part aotc_instance_part(const aotc_instance *instance, size_t port)
{
    const aotc_program *program = instance->program;
    aotc_part part = {instance->buffers[port].data, program->ports[port].bytes};
    if (aotc_program_rows(program) > 0) {
        size_t row_bytes = part.bytes / (size_t)aotc_program_rows(program);
        part.start += (size_t)instance->first_row * row_bytes;
        part.bytes = (size_t)instance->row_count * row_bytes;
    }
    return part;
}

static bool is_short_of_rows(const aotc_instance *instance)
{
    return instance->row_count < aotc_program_rows(instance->program);
}

/* Spare rows repeat real ones, which are sure to be valid input. */
static void fill_with_rows(unsigned char *to, size_t bytes, aotc_part part)
{
    for (size_t at = 0; at < bytes; at += part.bytes)
        memcpy(to + at, part.start, bytes - at < part.bytes ? bytes - at : part.bytes);
}

void aotc_instance_bind_part(aotc_instance *instance)
{
    const aotc_program *program = instance->program;
    unsigned char *spare = instance->spare_rows;
    bool moved = instance->bound != program;
    for (size_t port = 0; port < aotc_program_port_count(program); port++) {
        aotc_part part = aotc_instance_part(instance, port);
        void *start = is_short_of_rows(instance) ? spare : part.start;
        if (is_short_of_rows(instance)) {
            if (port < aotc_program_input_count(program))
                fill_with_rows(spare, program->ports[port].bytes, part);
            spare += aotc_round_up((int64_t)program->ports[port].bytes, AOTC_CACHE_LINE);
        }
        moved |= instance->ports[port] != start;
        instance->ports[port] = start;
    }
    aotc_spaces spaces = {.arena = instance->current->room.arena,
                          .weights = (void *)program->weights,
                          .ports = instance->ports,
                          .tables = aotc_tables_start(instance->plan->tables),
                          .key = &instance->seeding.key};
    if (moved)
        aotc_instance_locate_operands(instance, &spaces);
    instance->bound = program;
}

void aotc_instance_return_part(const aotc_instance *instance)
{
    const aotc_program *program = instance->program;
    if (!is_short_of_rows(instance))
        return;
    for (size_t port = aotc_program_input_count(program); port < aotc_program_port_count(program);
         port++) {
        aotc_part part = aotc_instance_part(instance, port);
        memcpy(part.start, instance->ports[port], part.bytes);
    }
}

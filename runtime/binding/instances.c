#include "runtime/binding/instances.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/plan/check.h"

/* As for a plan of fixed shapes. It also keeps the sums here from overflowing. */
#define MOST_BOUND_BYTES (UINT64_C(1) << 40)

enum {
    UNSET_SYMBOL = -1
};

static int64_t given_extent(const aotc_buffer *buffers, const aotc_plan_axis *axis)
{
    return buffers[axis->port].tensor.dims[axis->axis];
}

/* Of a blank state, only a cache's length is settled. */
static bool is_given(const aotc_program *program, const aotc_buffer *buffers, size_t port,
                     uint32_t axis)
{
    return port < aotc_program_input_count(program) &&
           (!buffers[port].is_blank || aotc_state_at(program, port)->axis == axis);
}

static aotc_status refuse_unequal(const aotc_program *program, const aotc_buffer *buffers,
                                  const aotc_plan_axis *axis, aotc_diag *diag)
{
    const aotc_plan_axis *first = program->axes;
    while (first->symbol != axis->symbol || !is_given(program, buffers, first->port, first->axis))
        first++;
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "axis %" PRIu32 " of %s '%s' is %" PRId64 " and axis %" PRIu32
                     " of %s '%s' is %" PRId64 ", but both are %s and must be equal",
                     first->axis, aotc_port_kind(program, first->port),
                     program->ports[first->port].name, given_extent(buffers, first), axis->axis,
                     aotc_port_kind(program, axis->port), program->ports[axis->port].name,
                     given_extent(buffers, axis), aotc_program_string(program, axis->name));
}

static aotc_status read_symbols(const aotc_binding *binding, const aotc_buffer *buffers,
                                aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++)
        binding->symbols[i] = UNSET_SYMBOL;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_AXES]; i++) {
        const aotc_plan_axis *axis = &program->axes[i];
        if (axis->symbol == AOTC_PLAN_NONE || !is_given(program, buffers, axis->port, axis->axis))
            continue;
        int64_t *value = &binding->symbols[axis->symbol];
        if (*value != UNSET_SYMBOL && *value != given_extent(buffers, axis))
            return refuse_unequal(program, buffers, axis, diag);
        *value = given_extent(buffers, axis);
    }
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++) {
        if (binding->symbols[i] == UNSET_SYMBOL)
            binding->symbols[i] = program->symbols[i].least;
    }
    return AOTC_OK;
}

/* A cache keeps its capacity for as long as that will do, and then gets twice what it needs. Those
 * that share a symbol get the most that any of them asks. */
static aotc_status choose_spare_rows(aotc_binding *binding, const aotc_buffer *buffers,
                                     aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    bool knows_lengths = false;
    for (size_t i = 0; i < aotc_program_state_count(program); i++) {
        const aotc_plan_state *state = &program->states[i];
        if (state->axis == AOTC_PLAN_NONE)
            continue;
        if (!knows_lengths)
            AOTC_TRY(aotc_binding_patch(binding, diag));
        knows_lengths = true;
        const aotc_signature *output = &program->ports[aotc_state_output_port(program, i)];
        int64_t length = aotc_max_i64(output->tensor->dims[state->axis], 0);
        int64_t room = buffers[aotc_state_input_port(program, i)].rows_of_room;
        int64_t spare = aotc_min_i64(room >= length ? room - length : length,
                                     program->symbols[state->symbol].most);
        binding->symbols[state->symbol] = aotc_max_i64(binding->symbols[state->symbol], spare);
    }
    return AOTC_OK;
}

/* An input's axis may also be a formula in the symbols of others. */
static aotc_status check_bound_inputs(const aotc_binding *binding, const aotc_buffer *buffers,
                                      aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    for (size_t port = 0; port < aotc_program_input_count(program); port++) {
        const aotc_plan_tensor *bound = program->ports[port].tensor, *given = &buffers[port].tensor;
        for (uint32_t axis = 0; axis < bound->rank; axis++) {
            if (given->dims[axis] == bound->dims[axis] || !is_given(program, buffers, port, axis))
                continue;
            aotc_diag_set(
                diag, "axis %" PRIu32 " of %s '%s' is %" PRId64 ", and must be %" PRId64 " with ",
                axis, aotc_port_kind(program, port), program->ports[port].name, given->dims[axis],
                bound->dims[axis]);
            aotc_binding_append_size(binding, diag);
            return AOTC_ERR_ARGUMENT;
        }
    }
    return AOTC_OK;
}

/* Blames the step that writes the most into the arena. */
static aotc_status refuse_arena(const aotc_binding *binding, uint64_t limit, aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    uint32_t greediest = AOTC_PLAN_NONE;
    uint64_t most = 0;
    for (uint32_t step = 0; step < program->record->steps.count; step++) {
        aotc_plan_range operands = program->steps[step].operands;
        for (uint32_t i = operands.first; i < operands.first + operands.count; i++) {
            const aotc_plan_operand *operand = &program->operands[i];
            if (operand->space == AOTC_SPACE_ARENA && operand->flags == AOTC_OPERAND_WRITTEN &&
                aotc_operand_bytes(operand) > most) {
                most = aotc_operand_bytes(operand);
                greediest = step;
            }
        }
    }
    aotc_diag_set(diag, "with ");
    aotc_binding_append_size(binding, diag);
    aotc_diag_append(diag, " the arena would take %" PRIu64 " bytes, and its limit is %" PRIu64,
                     program->record->arena_bytes, limit);
    if (greediest != AOTC_PLAN_NONE)
        aotc_blame_step(program, greediest, diag);
    return AOTC_ERR_LIMIT;
}

static uint64_t in_cache_lines(uint64_t bytes)
{
    return (uint64_t)aotc_round_up((int64_t)bytes, AOTC_CACHE_LINE);
}

static uint64_t within_bounds(uint64_t limit)
{
    return limit < MOST_BOUND_BYTES ? limit : MOST_BOUND_BYTES;
}

aotc_status aotc_binding_find_room(const aotc_binding *binding, uint32_t threads,
                                   aotc_growing_room *grown, aotc_room *out_room, aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    uint64_t arena = program->record->arena_bytes, limit = within_bounds(grown->arena_limit);
    uint64_t stride = in_cache_lines(program->scratch_bytes), scratch = threads * stride;
    aotc_pages *pages = &grown->pages;
    if (!pages->start || pages->size < scratch + arena) {
        uint64_t ample = scratch + arena + (scratch + arena) / AOTC_HEADROOM_DIVISOR;
        aotc_pages_release(pages);
        if (ample > scratch + limit || aotc_pages_reserve(ample, pages, NULL) != AOTC_OK)
            AOTC_TRY(aotc_pages_reserve(scratch + arena, pages, diag));
    }
    *out_room = (aotc_room){
        .arena = pages->start + scratch, .scratch = pages->start, .scratch_stride = stride};
    return AOTC_OK;
}

aotc_status aotc_binding_take_inputs(aotc_binding *binding, const aotc_buffer *buffers,
                                     uint64_t arena_limit, aotc_diag *diag)
{
    AOTC_TRY(read_symbols(binding, buffers, diag));
    AOTC_TRY(choose_spare_rows(binding, buffers, diag));
    AOTC_TRY(aotc_binding_apply(binding, diag));
    AOTC_TRY(check_bound_inputs(binding, buffers, diag));
    if (binding->program.record->arena_bytes > within_bounds(arena_limit))
        return refuse_arena(binding, within_bounds(arena_limit), diag);
    if (binding->program.scratch_bytes > MOST_BOUND_BYTES)
        return aotc_fail(diag, AOTC_ERR_LIMIT, "a step would take over 1 TiB of scratch");
    return AOTC_OK;
}

aotc_status aotc_count_outputs(const aotc_program *program, void *const *addresses,
                               const int64_t *fetched, aotc_buffer *buffers, aotc_diag *diag)
{
    if (!aotc_program_varies(program))
        return AOTC_OK;
    for (size_t port = aotc_program_input_count(program); port < aotc_program_port_count(program);
         port++) {
        aotc_buffer *output = &buffers[port];
        output->counted_tensor = output->tensor;
        output->counted = aotc_signature_of(program, &output->counted_tensor);
    }
    for (size_t i = 0; i < program->counts[AOTC_SECTION_AXES]; i++) {
        const aotc_plan_axis *axis = &program->axes[i];
        if (axis->count == AOTC_PLAN_NONE)
            continue;
        int64_t count = 0;
        REQUIRE(aotc_operand_extent(&program->operands[axis->count]) == sizeof count,
                "the plan is malformed: a count is no int64");
        memcpy(&count, fetched ? &fetched[i] : addresses[axis->count], sizeof count);
        aotc_buffer *output = &buffers[axis->port];
        if (count < 0 || count > output->tensor.dims[axis->axis])
            return aotc_fail(diag, AOTC_ERR_MODEL,
                             "output '%s' has a count of %" PRId64 ", and room for %" PRId64,
                             output->signature.name, count, output->tensor.dims[axis->axis]);
        output->counted_tensor.dims[axis->axis] = count;
        output->counted = aotc_signature_of(program, &output->counted_tensor);
    }
    return AOTC_OK;
}

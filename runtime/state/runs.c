/* A state's part in a run. A tensor that is appended to is its input and its output at once. Any
 * other has two blocks, which change places. */
#include <string.h>

#include "runtime/plan/check.h"
#include "runtime/plan/plan.h"
#include "runtime/state/state.h"

static aotc_status check_state(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_state *record = &program->states[index];
    const aotc_plan_tensor *input = program->ports[aotc_state_input_port(program, index)].tensor;
    const aotc_signature *output = &program->ports[aotc_state_output_port(program, index)];
    REQUIRE(input->dtype == output->tensor->dtype && input->rank == output->tensor->rank,
            "its input and its output differ in type or rank");
    for (size_t axis = 0; axis < input->rank; axis++)
        REQUIRE(aotc_signature_axis_kind(output, axis) != AOTC_AXIS_COUNTED,
                "its size depends on the data");
    if (record->axis == AOTC_PLAN_NONE)
        return AOTC_OK;
    size_t operands = program->counts[AOTC_SECTION_OPERANDS];
    REQUIRE(record->axis < input->rank && record->kept < operands && record->spare < operands &&
                record->symbol < program->counts[AOTC_SECTION_SYMBOLS] &&
                program->symbols[record->symbol].source == AOTC_SYMBOL_FROM_STATE,
            "its axis, symbol or operands do not exist");
    return AOTC_OK;
}

aotc_status aotc_program_check_states(const aotc_program *program, aotc_diag *diag)
{
    REQUIRE(aotc_program_state_count(program) == 0 ||
                !(program->record->flags & AOTC_PROGRAM_INDEPENDENT_ROWS),
            "a program with state is split into rows");
    aotc_record_check check = {.tag = AOTC_SECTION_STATES, .noun = "state", .check = check_state};
    return aotc_check_each(program, &check, 1, diag);
}

static bool have_one_shape(const aotc_plan_tensor *a, const aotc_plan_tensor *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

static void show_store(const aotc_store *store, aotc_buffer *input)
{
    input->tensor = store->tensor;
    input->signature = store->signature;
    input->signature.tensor = &input->tensor;
    input->is_blank = store->is_blank;
    input->rows_of_room = store->is_blank ? 0 : store->capacity;
}

bool aotc_state_show(const aotc_state *state, aotc_buffer *buffers)
{
    bool changed = false;
    for (size_t i = 0; state && i < state->count; i++) {
        const aotc_store *store = &state->stores[i];
        aotc_buffer *input = &buffers[aotc_state_input_port(state->plan->programs, i)];
        bool is_same = input->signature.name && input->is_blank == store->is_blank &&
                       (store->is_blank || (input->rows_of_room == store->capacity &&
                                            have_one_shape(&input->tensor, &store->tensor)));
        if (!is_same)
            show_store(store, input);
        changed |= !is_same;
        input->is_state = buffers[aotc_state_output_port(state->plan->programs, i)].is_state = true;
    }
    return changed;
}

static aotc_status make_room_to_append(aotc_store *store, const aotc_program *program, size_t index,
                                       aotc_diag *diag)
{
    const aotc_plan_state *record = &program->states[index];
    aotc_plan_tensor grown = *program->ports[aotc_state_output_port(program, index)].tensor;
    int64_t length = grown.dims[record->axis];
    grown.dims[record->axis] = store->tensor.dims[record->axis];
    uint64_t bytes = 0;
    REQUIRE(have_one_shape(&grown, &store->tensor) && grown.dims[record->axis] <= length &&
                aotc_state_room_bytes(program, index, &bytes),
            "the plan is malformed: a state does not just grow along its axis");
    return aotc_store_lay_out(store, record->axis, length + record->spare_rows, bytes, diag);
}

static aotc_status make_room_in_store(aotc_store *store, const aotc_program *program, size_t index,
                                      aotc_diag *diag)
{
    if (program->states[index].axis != AOTC_PLAN_NONE)
        return make_room_to_append(store, program, index, diag);
    AOTC_TRY(aotc_store_lay_out(store, AOTC_PLAN_NONE, 0, store->signature.bytes, diag));
    return aotc_store_reserve(&store->next,
                              program->ports[aotc_state_output_port(program, index)].bytes, diag);
}

/* A blank store has the run's shape only while its zeros are written. */
static aotc_status prepare_for_run(aotc_store *store, const aotc_program *program, size_t index,
                                   aotc_diag *diag)
{
    if (!store->is_blank)
        return make_room_in_store(store, program, index, diag);
    aotc_plan_tensor least = store->tensor;
    aotc_store_describe(store, program->ports[aotc_state_input_port(program, index)].tensor);
    aotc_status status = make_room_in_store(store, program, index, diag);
    aotc_store_describe(store, &least);
    return status;
}

aotc_status aotc_state_lend(aotc_state *state, const aotc_program *program, aotc_buffer *buffers,
                            aotc_diag *diag)
{
    for (size_t i = 0; state && i < state->count; i++) {
        aotc_store *store = &state->stores[i];
        AOTC_TRY(prepare_for_run(store, program, i, diag));
        bool appends = program->states[i].axis != AOTC_PLAN_NONE;
        buffers[aotc_state_input_port(program, i)].data = store->held.start;
        buffers[aotc_state_output_port(program, i)].data =
            appends ? store->held.start : store->next.start;
    }
    return AOTC_OK;
}

void aotc_state_advance(aotc_state *state, const aotc_program *program, aotc_buffer *buffers)
{
    for (size_t i = 0; state && i < state->count; i++) {
        const aotc_plan_state *record = &program->states[i];
        aotc_store *store = &state->stores[i];
        aotc_store_describe(store, program->ports[aotc_state_output_port(program, i)].tensor);
        store->is_blank = false;
        if (record->axis != AOTC_PLAN_NONE) {
            store->axis = record->axis;
            store->capacity = store->tensor.dims[record->axis] + record->spare_rows;
            continue;
        }
        aotc_store_block written = store->next;
        store->next = store->held;
        store->held = written;
        /* The program is still bound to it, though it may have been blank. */
        size_t port = aotc_state_input_port(program, i);
        if (have_one_shape(&store->tensor, program->ports[port].tensor))
            show_store(store, &buffers[port]);
    }
}

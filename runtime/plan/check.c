#include "runtime/plan/check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/concurrency.h"
#include "format/features.h"
#include "format/library_steps.h"
#include "format/routine.h"

static bool in_section(const aotc_program *program, aotc_section_tag tag, aotc_plan_range range)
{
    return aotc_fits(range.first, range.count, program->counts[tag]);
}

/* Before all else, as a feature may give any record a meaning that would seem wrong here. */
static aotc_status check_features(const aotc_program *program, aotc_diag *diag)
{
    size_t string_bytes = program->counts[AOTC_SECTION_STRINGS];
    REQUIRE(string_bytes > 0 && program->strings[string_bytes - 1] == '\0',
            "its strings do not end");
    for (size_t i = 0; i < program->counts[AOTC_SECTION_FEATURES]; i++) {
        REQUIRE(aotc_is_string(program, program->features[i]), "a feature is no string");
        const char *name = aotc_program_string(program, program->features[i]);
        if (!aotc_feature_is_known(name))
            return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                             "the plan needs the feature '%s', which this runtime (%s) lacks; use "
                             "a newer runtime, or compile it with this release",
                             name, aotc_version());
    }
    return AOTC_OK;
}

static aotc_status check_program(const aotc_program *program, aotc_diag *diag)
{
    REQUIRE(program->counts[AOTC_SECTION_PROGRAMS] == 1, "a program must have exactly one record");
    const aotc_plan_program *record = program->record;
    REQUIRE(aotc_is_string(program, record->triple) && aotc_is_string(program, record->cpu) &&
                aotc_is_string(program, record->features) &&
                aotc_is_string(program, record->compiler),
            "its target is no string");
    REQUIRE(in_section(program, AOTC_SECTION_TENSORS, record->inputs) &&
                in_section(program, AOTC_SECTION_TENSORS, record->outputs),
            "its inputs or outputs are out of range");
    REQUIRE(aotc_program_state_count(program) <= record->inputs.count &&
                aotc_program_state_count(program) <= record->outputs.count,
            "it has more states than inputs or outputs");
    REQUIRE(record->steps.first == 0 && record->steps.count == program->counts[AOTC_SECTION_STEPS],
            "its program does not hold all the steps");
    REQUIRE(record->stream_count <= AOTC_MAX_STREAMS && record->event_count <= record->steps.count,
            "it has too many streams or events");
    return AOTC_OK;
}

static aotc_status check_tensor(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    uint64_t bytes;
    REQUIRE(aotc_is_string(program, program->tensors[index].name), "its name is no string");
    REQUIRE(aotc_plan_tensor_bytes(&program->tensors[index], &bytes), "its type or shape is wrong");
    return AOTC_OK;
}

static aotc_status check_layer(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_layer *layer = &program->layers[index];
    REQUIRE(aotc_is_string(program, layer->name) && aotc_is_string(program, layer->operator_name),
            "its name is no string");
    return AOTC_OK;
}

static aotc_status check_kernel(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    REQUIRE(program->kernels[index] < program->counts[AOTC_SECTION_CODE],
            "it starts past the code");
    return AOTC_OK;
}

static bool space_bytes(const aotc_program *program, const aotc_plan_operand *operand,
                        uint64_t *out_bytes)
{
    aotc_plan_range ports;
    switch (operand->space) {
    case AOTC_SPACE_ARENA: *out_bytes = program->record->arena_bytes; return true;
    case AOTC_SPACE_WEIGHTS: *out_bytes = program->counts[AOTC_SECTION_WEIGHTS]; return true;
    case AOTC_SPACE_HOST: *out_bytes = program->record->host_bytes; return program->cuda;
    case AOTC_SPACE_TABLES: *out_bytes = program->table_bytes; return true;
    case AOTC_SPACE_KEY: *out_bytes = sizeof(int64_t); return true;
    case AOTC_SPACE_ARGUMENTS:
        *out_bytes = program->counts[AOTC_SECTION_ARGUMENTS] * sizeof(int64_t);
        return true;
    case AOTC_SPACE_INPUT: ports = program->record->inputs; break;
    case AOTC_SPACE_OUTPUT: ports = program->record->outputs; break;
    default: return false;
    }
    if (operand->port >= ports.count)
        return false;
    size_t first = operand->space == AOTC_SPACE_INPUT ? 0 : aotc_program_input_count(program);
    const aotc_plan_state *state = aotc_state_at(program, first + operand->port);
    if (state && state->axis != AOTC_PLAN_NONE)
        return aotc_state_room_bytes(program, (size_t)(state - program->states), out_bytes);
    return aotc_plan_tensor_bytes(&program->tensors[ports.first + operand->port], out_bytes);
}

static aotc_status check_operand(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_operand *operand = &program->operands[index];
    uint64_t room;
    int64_t bytes, extent = 0;
    REQUIRE(space_bytes(program, operand, &room), "its space or port does not exist");
    REQUIRE(aotc_checked_mul(operand->run_bytes, operand->run_count, &bytes) &&
                (bytes == 0 ||
                 (aotc_checked_mul(operand->run_count - 1, operand->run_stride, &extent) &&
                  aotc_checked_add(extent, operand->run_bytes, &extent))) &&
                aotc_fits(operand->offset, (uint64_t)extent, room),
            "it reaches past the end of its space");
    REQUIRE(operand->flags <= (AOTC_OPERAND_WRITTEN | AOTC_OPERAND_IN_PLACE),
            "its flags are unknown");
    REQUIRE(operand->flags == 0 || aotc_operand_is_writable(operand),
            "it writes to an input or a weight");
    REQUIRE(operand->tensor == AOTC_PLAN_NONE ||
                operand->tensor < program->counts[AOTC_SECTION_TENSORS],
            "its tensor does not exist");
    return AOTC_OK;
}

/* How far a call reaches into each of its operands, in bytes. */
typedef struct call_reach {
    uint64_t source, weights, result;
} call_reach;

static bool packed_bytes(int rank, const int64_t *dims, const aotc_plan_packing *packing,
                         size_t size, uint64_t *out_bytes)
{
    int64_t span;
    uint64_t unpacked;
    return aotc_packing_span(rank, dims, packing, &span) &&
           aotc_dense_bytes((size_t)rank, dims, size, &unpacked) &&
           aotc_checked_mul(span, size, out_bytes);
}

static bool measure_call(const aotc_plan_call *call, uint32_t flags, call_reach *reach)
{
    size_t factor_size = aotc_dtype_size(aotc_factor_dtype(flags));
    size_t result_size = aotc_dtype_size(aotc_result_dtype(flags));
    bool conv = call->kind == AOTC_CALL_CONV;
    if (call->kind > AOTC_CALL_MATMUL || call->rank < 3 || call->rank > (conv ? 5 : 3))
        return false;
    const int64_t *strides = call->source_strides;
    aotc_plan_packing source = {.strides = {strides[0], strides[1], strides[2]}};
    return (conv ? aotc_dense_bytes(call->rank, call->source_dims, factor_size, &reach->source)
                 : packed_bytes(3, call->source_dims, &source, factor_size, &reach->source)) &&
           packed_bytes(aotc_call_weight_rank(call), call->weight_dims, &call->packing, factor_size,
                        &reach->weights) &&
           aotc_dense_bytes(call->rank, call->result_dims, result_size, &reach->result) &&
           reach->source > 0 && reach->result > 0;
}

static aotc_status check_call(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    call_reach reach;
    REQUIRE(aotc_call_has_no_terms(program, &program->calls[index]) ||
                measure_call(&program->calls[index], 0, &reach),
            "its kind, dims or packing is wrong");
    return AOTC_OK;
}

static bool holds_floats(const aotc_plan_operand *operand, uint64_t offset, uint64_t bytes)
{
    return aotc_fits(offset, bytes, aotc_operand_extent(operand)) &&
           (operand->offset + offset) % sizeof(float) == 0;
}

static aotc_status check_library_step(const aotc_program *program, const aotc_plan_step *step,
                                      aotc_diag *diag)
{
    const aotc_plan_operand *operands = program->operands + step->operands.first;
    REQUIRE(step->operands.count >= 3, "it lacks a source, weights or an output");
    const aotc_plan_operand *output = aotc_step_output(program, step);
    REQUIRE(aotc_operand_is_writable(output), "it writes to an input or a weight");
    REQUIRE(aotc_fits(step->detail, step->count, program->counts[AOTC_SECTION_SLICES]),
            "its slices are out of range");
    for (uint64_t i = 0; i < step->count; i++) {
        const aotc_plan_slice *slice = &program->slices[step->detail + i];
        call_reach reach;
        REQUIRE(slice->call < program->counts[AOTC_SECTION_CALLS], "a slice's call does not exist");
        if (aotc_call_has_no_terms(program, &program->calls[slice->call]))
            continue;
        REQUIRE(measure_call(&program->calls[slice->call], step->flags, &reach),
                "a slice's call is too large");
        REQUIRE(holds_floats(&operands[0], slice->source_offset, reach.source),
                "a slice reads outside the source");
        REQUIRE(holds_floats(&operands[1], slice->weights_offset, reach.weights),
                "a slice reads outside the weights");
        REQUIRE(operands[1].space == AOTC_SPACE_WEIGHTS ||
                    program->calls[slice->call].packing.block_count == 0,
                "its weights are blocked but not constant");
        if (program->cuda ? step->scratch_bytes == 0 : step->kernel == AOTC_PLAN_NONE)
            REQUIRE(holds_floats(output, slice->output_offset, reach.result),
                    "a slice writes outside the output");
        else
            REQUIRE(reach.result <= step->scratch_bytes && slice->first_task <= slice->end_task &&
                        slice->end_task <= INT64_MAX,
                    "a slice's result does not fit the scratch, or its tasks are wrong");
    }
    return AOTC_OK;
}

static aotc_status check_typed_operand(const aotc_program *program,
                                       const aotc_plan_operand *operand, aotc_diag *diag)
{
    REQUIRE(operand->tensor != AOTC_PLAN_NONE, "an operand has no shape");
    const aotc_plan_tensor *tensor = &program->tensors[operand->tensor];
    uint64_t bytes;
    REQUIRE(aotc_plan_tensor_bytes(tensor, &bytes) && bytes <= aotc_operand_extent(operand) &&
                operand->offset % aotc_dtype_size(tensor->dtype) == 0,
            "an operand does not hold its tensor");
    return AOTC_OK;
}

static aotc_status check_routine_step(const aotc_program *program, const aotc_plan_step *step,
                                      size_t *out_scratch_bytes, aotc_diag *diag)
{
    REQUIRE(step->detail < program->counts[AOTC_SECTION_ROUTINES], "its routine does not exist");
    REQUIRE(step->operands.count <= AOTC_MAX_ROUTINE_OPERANDS, "it has too many operands");
    aotc_routine_operand shapes[AOTC_MAX_ROUTINE_OPERANDS] = {0};
    for (uint32_t i = 0; i < step->operands.count; i++) {
        const aotc_plan_operand *operand = &program->operands[step->operands.first + i];
        AOTC_TRY(check_typed_operand(program, operand, diag));
        const aotc_plan_tensor *tensor = &program->tensors[operand->tensor];
        shapes[i] = (aotc_routine_operand){tensor->dtype, (int)tensor->rank, tensor->dims, NULL};
    }
    aotc_status status = aotc_routine_check(&program->routines[step->detail], shapes,
                                            step->operands.count, out_scratch_bytes, diag);
    return status == AOTC_OK ? AOTC_OK : AOTC_ERR_FORMAT;
}

static aotc_status check_custom_step(const aotc_program *program, const aotc_plan_step *step,
                                     aotc_diag *diag)
{
    REQUIRE(aotc_fits(step->detail, 2 * step->count, program->counts[AOTC_SECTION_NUMBERS]),
            "its attributes are out of range");
    for (uint64_t i = 0; i < 2 * step->count; i++)
        REQUIRE(program->numbers[step->detail + i] < program->counts[AOTC_SECTION_STRINGS],
                "an attribute is no string");
    uint32_t input_count = aotc_step_input_count(program, step);
    REQUIRE(input_count < step->operands.count, "it has no output");
    for (uint32_t i = 0; i < step->operands.count; i++) {
        const aotc_plan_operand *operand = &program->operands[step->operands.first + i];
        REQUIRE(i < input_count || operand->flags == AOTC_OPERAND_WRITTEN,
                "its outputs do not follow its inputs");
        AOTC_TRY(check_typed_operand(program, operand, diag));
    }
    return AOTC_OK;
}

static bool is_scalar(const aotc_plan_operand *operand, size_t bytes)
{
    return operand->run_count == 1 && operand->run_bytes == bytes;
}

static aotc_status check_work(const aotc_program *program, const aotc_plan_step *step,
                              size_t *out_scratch_bytes, aotc_diag *diag)
{
    const aotc_plan_operand *operands = program->operands + step->operands.first;
    uint32_t count = step->operands.count;
    switch (step->kind) {
    case AOTC_STEP_KERNEL: REQUIRE(step->kernel != AOTC_PLAN_NONE, "it has no kernel"); break;
    case AOTC_STEP_LIBRARY: return check_library_step(program, step, diag);
    case AOTC_STEP_ROUTINE: return check_routine_step(program, step, out_scratch_bytes, diag);
    case AOTC_STEP_CUSTOM: return check_custom_step(program, step, diag);
    case AOTC_STEP_COPY:
        REQUIRE((count == 2 || count == 3) && aotc_operand_is_writable(&operands[1]) &&
                    (count == 3
                         ? is_scalar(&operands[2], sizeof(int64_t))
                         : aotc_operand_bytes(&operands[0]) == aotc_operand_bytes(&operands[1])),
                "its operands do not suit a copy");
        break;
    case AOTC_STEP_CLEAR:
        REQUIRE(count == 1 && aotc_operand_is_writable(&operands[0]), "it has nothing to clear");
        break;
    case AOTC_STEP_LOOP:
        REQUIRE((count == 1 || (count == 2 && is_scalar(&operands[1], 1))) &&
                    is_scalar(&operands[0], sizeof(int64_t)) &&
                    aotc_operand_is_writable(&operands[0]),
                "its operands do not suit a loop");
        break;
    case AOTC_STEP_BRANCH:
        REQUIRE(count == 1 && is_scalar(&operands[0], 1) && step->count <= step->detail,
                "its operand or its arms do not suit a branch");
        break;
    default: return aotc_fail(diag, AOTC_ERR_FORMAT, "its kind is unknown");
    }
    return AOTC_OK;
}

static aotc_status check_references(const aotc_program *program, const aotc_plan_step *step,
                                    aotc_diag *diag)
{
    REQUIRE(aotc_is_string(program, step->label), "its label is no string");
    REQUIRE(aotc_is_string(program, step->types), "its types are no string");
    uint32_t last_flag = program->cuda ? AOTC_STEP_ENDS_UNUSED : AOTC_STEP_FLUSH_DENORMALS;
    size_t kernels = program->counts[program->cuda ? AOTC_SECTION_LAUNCHES : AOTC_SECTION_KERNELS];
    REQUIRE(step->flags < 2 * last_flag, "its flags are unknown");
    REQUIRE(step->kernel == AOTC_PLAN_NONE || step->kernel < kernels, "its kernel does not exist");
    REQUIRE(step->stream < program->record->stream_count, "its stream does not exist");
    REQUIRE(step->count <= INT64_MAX, "its count is too large");
    REQUIRE(in_section(program, AOTC_SECTION_NUMBERS, step->waits) &&
                in_section(program, AOTC_SECTION_NUMBERS, step->layers) &&
                in_section(program, AOTC_SECTION_OPERANDS, step->operands),
            "its waits, layers or operands are out of range");
    for (uint32_t i = 0; i < step->layers.count; i++)
        REQUIRE(program->numbers[step->layers.first + i] < program->counts[AOTC_SECTION_LAYERS],
                "one of its layers does not exist");
    return AOTC_OK;
}

/* What the steps before the present one have left open. */
typedef struct step_order {
    bool *signalled; /* by event */
    /* Where each enclosing loop or branch ends, and where a branch's first arm does. */
    struct {
        uint64_t end, arm_end;
    } blocks[AOTC_PLAN_MAX_NESTING + 1];
    int depth;
} step_order;

static aotc_status check_order(const aotc_program *program, uint32_t index, step_order *order,
                               aotc_diag *diag)
{
    const aotc_plan_step *step = &program->steps[index];
    while (index == order->blocks[order->depth].end)
        order->depth--;
    REQUIRE(order->depth == 0 || (step->waits.count == 0 && step->signal == AOTC_PLAN_NONE),
            "it has events inside a loop or branch");
    uint32_t events = program->record->event_count;
    for (uint32_t i = 0; i < step->waits.count; i++) {
        uint32_t event = program->numbers[step->waits.first + i];
        REQUIRE(event < events && order->signalled[event],
                "it waits for an event that no earlier step signals");
    }
    if (step->signal != AOTC_PLAN_NONE) {
        REQUIRE(step->signal < events && !order->signalled[step->signal],
                "its event does not exist, or is signalled twice");
        order->signalled[step->signal] = true;
    }
    if (aotc_step_nested_count(step) == 0)
        return AOTC_OK;
    uint64_t arm_end = order->blocks[order->depth].arm_end, inside = (uint64_t)index + 1;
    uint64_t limit = index < arm_end ? arm_end : order->blocks[order->depth].end;
    REQUIRE(aotc_fits(inside, step->detail, limit), "its body reaches past what encloses it");
    REQUIRE(order->depth < AOTC_PLAN_MAX_NESTING, "it is nested too deeply");
    order->depth++;
    order->blocks[order->depth].end = inside + step->detail;
    order->blocks[order->depth].arm_end = step->kind == AOTC_STEP_BRANCH ? inside + step->count : 0;
    return AOTC_OK;
}

/* Without `order`, the order of the steps is taken to have been checked. */
static aotc_status check_steps(aotc_program *program, step_order *order, aotc_diag *diag)
{
    program->scratch_bytes = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        size_t routine_bytes = 0;
        aotc_status status = check_references(program, step, diag);
        if (status == AOTC_OK)
            status = check_work(program, step, &routine_bytes, diag);
        if (status == AOTC_OK && order)
            status = check_order(program, i, order, diag);
        if (status != AOTC_OK)
            return aotc_annotate(diag, status, "step %" PRIu32, i);
        if (program->scratch_bytes < step->scratch_bytes)
            program->scratch_bytes = step->scratch_bytes;
        if (program->scratch_bytes < routine_bytes)
            program->scratch_bytes = routine_bytes;
    }
    return AOTC_OK;
}

aotc_status aotc_check_each(const aotc_program *program, const aotc_record_check *checks,
                            size_t count, aotc_diag *diag)
{
    for (const aotc_record_check *kind = checks; kind < checks + count; kind++) {
        for (uint32_t i = 0; i < program->counts[kind->tag]; i++) {
            if (kind->check(program, i, diag) != AOTC_OK)
                return aotc_annotate(diag, AOTC_ERR_FORMAT, "%s %" PRIu32, kind->noun, i);
        }
    }
    return AOTC_OK;
}

static aotc_status check_contents(aotc_program *program, step_order *order, aotc_diag *diag)
{
    /* Each kind of record refers only to those before it. */
    static const aotc_record_check checks[] = {
        {AOTC_SECTION_TENSORS, "tensor", check_tensor},
        {AOTC_SECTION_LAYERS, "layer", check_layer},
        {AOTC_SECTION_KERNELS, "kernel", check_kernel},
        {AOTC_SECTION_OPERANDS, "operand", check_operand},
        {AOTC_SECTION_CALLS, "call", check_call},
    };
    AOTC_TRY(aotc_check_each(program, checks, AOTC_COUNT(checks), diag));
    return check_steps(program, order, diag);
}

aotc_status aotc_program_check_sizes(aotc_program *program, aotc_diag *diag)
{
    AOTC_TRY(check_contents(program, NULL, diag));
    return program->cuda ? aotc_program_check_cuda(program, diag) : AOTC_OK;
}

aotc_status aotc_program_check_records(aotc_program *program, aotc_diag *diag)
{
    AOTC_TRY(check_features(program, diag));
    AOTC_TRY(check_program(program, diag));
    AOTC_TRY(aotc_program_check_tables(program, diag));
    program->cuda =
        strcmp(aotc_program_string(program, program->record->triple), AOTC_CUDA_TRIPLE) == 0;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_OPERANDS]; i++)
        program->draws |= program->operands[i].space == AOTC_SPACE_KEY;
    step_order order = {.blocks = {{.end = program->record->steps.count}}};
    order.signalled = calloc((size_t)program->record->event_count + 1, sizeof(bool));
    if (!order.signalled)
        return aotc_out_of_memory(diag);
    aotc_status status = check_contents(program, &order, diag);
    free(order.signalled);
    AOTC_TRY(status);
    return program->cuda ? aotc_program_check_cuda(program, diag) : AOTC_OK;
}

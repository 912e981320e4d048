#include "runtime/binding/binding.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/binding/records.h"
#include "runtime/plan/check.h"

/* As in a plan of fixed shapes. */
#define MOST_BOUND_ELEMENTS (INT64_C(1) << 40)

/* Never empty, so that NULL means only that memory ran out. */
static void *copy_of_records(const void *records, size_t count, size_t record_bytes)
{
    void *copy = calloc(count + 1, record_bytes);
    return copy ? memcpy(copy, records, count * record_bytes) : NULL;
}

static bool copy_sections(aotc_binding *binding)
{
    aotc_program *program = &binding->program;
#define COPY_SECTION(member, tag)                                                                  \
    (program->member = binding->copies[tag] =                                                      \
         copy_of_records(program->member, program->counts[tag], sizeof *program->member))
    return COPY_SECTION(record, AOTC_SECTION_PROGRAMS) &&
           COPY_SECTION(tensors, AOTC_SECTION_TENSORS) && COPY_SECTION(steps, AOTC_SECTION_STEPS) &&
           COPY_SECTION(operands, AOTC_SECTION_OPERANDS) &&
           COPY_SECTION(arguments, AOTC_SECTION_ARGUMENTS) &&
           COPY_SECTION(launches, AOTC_SECTION_LAUNCHES) &&
           COPY_SECTION(calls, AOTC_SECTION_CALLS) && COPY_SECTION(states, AOTC_SECTION_STATES);
#undef COPY_SECTION
}

/* Of a bound port's axes, only the counted ones still vary. */
static void move_ports(aotc_program *program)
{
    for (size_t i = 0; i < aotc_program_port_count(program); i++) {
        aotc_signature *port = &program->ports[i];
        port->tensor = program->tensors + (port->tensor - program->origin->tensors);
        for (size_t axis = 0; axis < AOTC_MAX_RANK; axis++) {
            if (aotc_signature_axis_kind(port, axis) == AOTC_AXIS_OPEN)
                port->axes[axis] = NULL;
        }
    }
}

aotc_status aotc_binding_create(const aotc_program *origin, aotc_binding **out, aotc_diag *diag)
{
    *out = NULL;
    aotc_binding *binding = calloc(1, sizeof *binding);
    if (!binding)
        return aotc_out_of_memory(diag);
    aotc_program *program = &binding->program;
    *program = *origin;
    program->ports =
        copy_of_records(origin->ports, aotc_program_port_count(origin), sizeof *origin->ports);
    binding->symbols = calloc(origin->counts[AOTC_SECTION_SYMBOLS] + 1, sizeof(int64_t));
    binding->extents = calloc(origin->counts[AOTC_SECTION_EXTENTS] + 1, sizeof(int64_t));
    if (!program->ports || !binding->symbols || !binding->extents || !copy_sections(binding)) {
        aotc_binding_destroy(binding);
        return aotc_out_of_memory(diag);
    }
    move_ports(program);
    for (size_t i = 0; i < origin->counts[AOTC_SECTION_SYMBOLS]; i++)
        binding->symbols[i] = origin->symbols[i].typical;
    *out = binding;
    return AOTC_OK;
}

void aotc_binding_destroy(aotc_binding *binding)
{
    if (!binding)
        return;
    for (size_t tag = 0; tag < AOTC_SECTION_COUNT; tag++)
        free(binding->copies[tag]);
    free(binding->program.ports);
    free(binding->symbols);
    free(binding->extents);
    free(binding);
}

void aotc_binding_append_size(const aotc_binding *binding, aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++) {
        if (program->symbols[i].source == AOTC_SYMBOL_FROM_INPUT)
            aotc_diag_append(diag, "%s%s = %" PRId64, i ? ", " : "",
                             aotc_program_string(program, program->symbols[i].name),
                             binding->symbols[i]);
    }
}

static aotc_status check_ranges(const aotc_binding *binding, aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++) {
        const aotc_plan_symbol *symbol = &program->symbols[i];
        if (binding->symbols[i] < symbol->least || binding->symbols[i] > symbol->most)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "%s is %" PRId64 ", and the plan takes %" PRId64 " to %" PRId64
                             "; change the input, or compile with another --extent",
                             aotc_program_string(program, symbol->name), binding->symbols[i],
                             symbol->least, symbol->most);
    }
    return AOTC_OK;
}

/* False on overflow. */
static bool work_out_extent(const aotc_binding *binding, const aotc_plan_extent *extent,
                            int64_t *out)
{
    if (extent->op <= AOTC_EXTENT_SYMBOL) {
        *out = extent->op == AOTC_EXTENT_SYMBOL ? binding->symbols[extent->left] : extent->right;
        return true;
    }
    int64_t left = binding->extents[extent->left], right = binding->extents[extent->right];
    switch (extent->op) {
    case AOTC_EXTENT_ADD: return aotc_checked_add(left, right, out);
    case AOTC_EXTENT_MUL: return aotc_checked_mul(left, right, out);
    case AOTC_EXTENT_DIV: *out = right > 0 ? aotc_floor_div(left, right) : 0; return true;
    case AOTC_EXTENT_MIN: *out = aotc_min_i64(left, right); return true;
    default: *out = aotc_max_i64(left, right); return true;
    }
}

/* Returns how many are known: all, unless one overflows. */
static size_t work_out_extents(const aotc_binding *binding)
{
    const aotc_program *program = &binding->program;
    size_t known = 0;
    while (known < program->counts[AOTC_SECTION_EXTENTS] &&
           work_out_extent(binding, &program->extents[known], &binding->extents[known]))
        known++;
    return known;
}

static aotc_status refuse_huge_tensor(const aotc_binding *binding, aotc_diag *diag)
{
    aotc_diag_set(diag, "a tensor would be too large with ");
    aotc_binding_append_size(binding, diag);
    return AOTC_ERR_ARGUMENT;
}

/* A guard that fails may be the cause of an overflow, so those that can be tested come first. */
static aotc_status test_guards(const aotc_binding *binding, size_t known, aotc_diag *diag)
{
    const aotc_program *program = &binding->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_GUARDS]; i++) {
        const aotc_plan_guard *guard = &program->guards[i];
        if (guard->left >= known || guard->right >= known)
            break;
        int64_t left = binding->extents[guard->left], right = binding->extents[guard->right];
        bool asks_equal = guard->relation == AOTC_RELATION_EQUAL;
        if (asks_equal ? left == right : left <= right)
            continue;
        aotc_diag_set(diag, "%s; with ", aotc_program_string(program, guard->rule));
        aotc_binding_append_size(binding, diag);
        aotc_diag_append(diag, ", %" PRId64 " is %s %" PRId64, left,
                         asks_equal ? "not" : "more than", right);
        if (guard->layer != AOTC_PLAN_NONE)
            aotc_blame_layer(program, guard->layer, diag);
        return AOTC_ERR_ARGUMENT;
    }
    return known == program->counts[AOTC_SECTION_EXTENTS] ? AOTC_OK
                                                          : refuse_huge_tensor(binding, diag);
}

/* Undoes skip_empty_work(). An idle worker may still be reading the steps' other fields. */
static void restore_work(const aotc_binding *binding)
{
    const aotc_program *origin = binding->program.origin;
    aotc_plan_step *steps = binding->copies[AOTC_SECTION_STEPS];
    for (size_t i = 0; i < origin->counts[AOTC_SECTION_STEPS]; i++) {
        steps[i].count = origin->steps[i].count;
        steps[i].scratch_bytes = origin->steps[i].scratch_bytes;
    }
    memcpy(binding->copies[AOTC_SECTION_OPERANDS], origin->operands,
           origin->counts[AOTC_SECTION_OPERANDS] * sizeof *origin->operands);
}

/* False if a launch would have more blocks than a GPU takes. */
static bool apply_patches(const aotc_binding *binding)
{
    const aotc_program *program = &binding->program;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_PATCHES]; i++) {
        const aotc_plan_patch *patch = &program->patches[i];
        const aotc_patch_target *target = aotc_patch_target_of(patch->field);
        unsigned char *record = (unsigned char *)binding->copies[target->tag] +
                                (size_t)patch->record * target->record_bytes;
        const int64_t *value = &binding->extents[patch->extent];
        if (patch->field != AOTC_PATCH_BLOCKS)
            memcpy(record + target->offset + patch->axis * sizeof *value, value, sizeof *value);
        else if (*value <= INT32_MAX)
            ((aotc_plan_launch *)record)->blocks = (uint32_t)aotc_max_i64(*value, 0);
        else
            return false;
    }
    return true;
}

static void skip_empty_work(const aotc_binding *binding)
{
    const aotc_program *program = &binding->program;
    aotc_plan_operand *operands = binding->copies[AOTC_SECTION_OPERANDS];
    for (size_t i = 0; i < program->counts[AOTC_SECTION_OPERANDS]; i++) {
        if (operands[i].run_bytes == 0 || operands[i].run_count == 0)
            operands[i].offset = 0;
    }
    aotc_plan_step *steps = binding->copies[AOTC_SECTION_STEPS];
    for (size_t i = 0; i < program->counts[AOTC_SECTION_STEPS]; i++) {
        bool computes = steps[i].kind == AOTC_STEP_KERNEL || steps[i].kind == AOTC_STEP_LIBRARY;
        if (computes && steps[i].operands.count > 0 &&
            aotc_operand_bytes(aotc_step_output(program, &steps[i])) == 0)
            steps[i].count = steps[i].scratch_bytes = 0;
    }
}

/* A custom operator learns its shapes once, when the instance is made. */
static aotc_status check_custom_shapes(const aotc_program *program, aotc_diag *diag)
{
    for (size_t i = 0; i < program->counts[AOTC_SECTION_STEPS]; i++) {
        const aotc_plan_step *step = &program->steps[i];
        for (uint32_t j = 0; step->kind == AOTC_STEP_CUSTOM && j < step->operands.count; j++) {
            uint32_t tensor = program->operands[step->operands.first + j].tensor;
            REQUIRE(memcmp(&program->tensors[tensor], &program->origin->tensors[tensor],
                           sizeof *program->tensors) == 0,
                    "a custom step's shapes are open");
        }
    }
    return AOTC_OK;
}

/* An axis of 0 excuses no other, since strides are still products of the rest. */
static bool has_huge_tensor(const aotc_program *program)
{
    for (size_t i = 0; i < program->counts[AOTC_SECTION_TENSORS]; i++) {
        const aotc_plan_tensor *tensor = &program->tensors[i];
        int64_t elements = 1;
        for (uint32_t axis = 0; axis < tensor->rank; axis++) {
            if (!aotc_checked_mul(elements, aotc_max_i64(tensor->dims[axis], 1), &elements) ||
                elements > MOST_BOUND_ELEMENTS)
                return true;
        }
    }
    return false;
}

aotc_status aotc_binding_patch(aotc_binding *binding, aotc_diag *diag)
{
    AOTC_TRY(check_ranges(binding, diag));
    AOTC_TRY(test_guards(binding, work_out_extents(binding), diag));
    restore_work(binding);
    return apply_patches(binding) ? AOTC_OK : refuse_huge_tensor(binding, diag);
}

aotc_status aotc_binding_apply(aotc_binding *binding, aotc_diag *diag)
{
    aotc_program *program = &binding->program;
    AOTC_TRY(aotc_binding_patch(binding, diag));
    skip_empty_work(binding);
    if (aotc_program_check_sizes(program, diag) != AOTC_OK ||
        check_custom_shapes(program, diag) != AOTC_OK) {
        if (has_huge_tensor(program))
            return refuse_huge_tensor(binding, diag);
        aotc_diag_append(diag, ", with ");
        aotc_binding_append_size(binding, diag);
        return aotc_annotate(diag, AOTC_ERR_FORMAT, "the plan is malformed");
    }
    for (size_t i = 0; i < aotc_program_port_count(program); i++)
        program->ports[i].bytes = aotc_signature_of(program, program->ports[i].tensor).bytes;
    return AOTC_OK;
}

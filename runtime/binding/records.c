#include "runtime/binding/records.h"

#include "runtime/plan/check.h"

#define PATCHED(tag, type, field)                                                                  \
    {                                                                                              \
        AOTC_SECTION_##tag, sizeof(type), offsetof(type, field)                                    \
    }

static const aotc_patch_target patch_targets[AOTC_PATCH_FIELD_COUNT] = {
    [AOTC_PATCH_ARENA_BYTES] = PATCHED(PROGRAMS, aotc_plan_program, arena_bytes),
    [AOTC_PATCH_DIM] = PATCHED(TENSORS, aotc_plan_tensor, dims),
    [AOTC_PATCH_COUNT] = PATCHED(STEPS, aotc_plan_step, count),
    [AOTC_PATCH_SCRATCH_BYTES] = PATCHED(STEPS, aotc_plan_step, scratch_bytes),
    [AOTC_PATCH_FLOPS] = PATCHED(STEPS, aotc_plan_step, flops),
    [AOTC_PATCH_OFFSET] = PATCHED(OPERANDS, aotc_plan_operand, offset),
    [AOTC_PATCH_RUN_BYTES] = PATCHED(OPERANDS, aotc_plan_operand, run_bytes),
    [AOTC_PATCH_RUN_STRIDE] = PATCHED(OPERANDS, aotc_plan_operand, run_stride),
    [AOTC_PATCH_RUN_COUNT] = PATCHED(OPERANDS, aotc_plan_operand, run_count),
    [AOTC_PATCH_ARGUMENT] = {AOTC_SECTION_ARGUMENTS, sizeof(int64_t), 0},
    [AOTC_PATCH_SPARE_ROWS] = PATCHED(STATES, aotc_plan_state, spare_rows),
    [AOTC_PATCH_HOST_BYTES] = PATCHED(PROGRAMS, aotc_plan_program, host_bytes),
    [AOTC_PATCH_BLOCKS] = PATCHED(LAUNCHES, aotc_plan_launch, blocks),
    [AOTC_PATCH_CALL] = PATCHED(CALLS, aotc_plan_call, source_dims),
};

const aotc_patch_target *aotc_patch_target_of(aotc_patch_field field)
{
    return &patch_targets[field];
}

static bool is_record(const aotc_program *program, aotc_section_tag tag, uint32_t index)
{
    return index < program->counts[tag];
}

static bool is_record_or_none(const aotc_program *program, aotc_section_tag tag, uint32_t index)
{
    return index == AOTC_PLAN_NONE || is_record(program, tag, index);
}

static aotc_status check_symbol(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_symbol *symbol = &program->symbols[index];
    REQUIRE(aotc_is_string(program, symbol->name), "its name is no string");
    REQUIRE(symbol->source <= AOTC_SYMBOL_FROM_STATE, "its source is unknown");
    REQUIRE(0 <= symbol->least && symbol->least <= symbol->typical &&
                symbol->typical <= symbol->most,
            "its range is wrong");
    return AOTC_OK;
}

static aotc_status check_extent(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_extent *extent = &program->extents[index];
    REQUIRE(extent->op <= AOTC_EXTENT_MAX, "its operation is unknown");
    if (extent->op == AOTC_EXTENT_SYMBOL)
        REQUIRE(is_record(program, AOTC_SECTION_SYMBOLS, extent->left),
                "its symbol does not exist");
    else if (extent->op != AOTC_EXTENT_CONSTANT)
        REQUIRE(extent->left < index && (uint64_t)extent->right < index,
                "its operands do not come before it");
    return AOTC_OK;
}

static aotc_status check_guard(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_guard *guard = &program->guards[index];
    REQUIRE(guard->relation <= AOTC_RELATION_AT_MOST, "its relation is unknown");
    REQUIRE(is_record(program, AOTC_SECTION_EXTENTS, guard->left) &&
                is_record(program, AOTC_SECTION_EXTENTS, guard->right) &&
                is_record_or_none(program, AOTC_SECTION_LAYERS, guard->layer) &&
                aotc_is_string(program, guard->rule),
            "its extents, layer or rule do not exist");
    return AOTC_OK;
}

static aotc_status check_patch(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_patch *patch = &program->patches[index];
    REQUIRE(patch->field < AOTC_PATCH_FIELD_COUNT, "its field is unknown");
    REQUIRE(is_record(program, patch_targets[patch->field].tag, patch->record) &&
                is_record(program, AOTC_SECTION_EXTENTS, patch->extent),
            "its record or extent does not exist");
    size_t axes = patch->field == AOTC_PATCH_DIM    ? program->tensors[patch->record].rank
                  : patch->field == AOTC_PATCH_CALL ? AOTC_CALL_WORDS
                                                    : 1;
    REQUIRE(patch->axis < axes, "its axis does not exist");
    if (patch->field != AOTC_PATCH_COUNT)
        return AOTC_OK;
    uint32_t kind = program->steps[patch->record].kind;
    REQUIRE((kind == AOTC_STEP_KERNEL && !program->cuda) || kind == AOTC_STEP_LOOP,
            "its step's count must be fixed");
    return AOTC_OK;
}

static aotc_status check_axis(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_axis *axis = &program->axes[index];
    REQUIRE(axis->port < aotc_program_port_count(program) &&
                axis->axis < program->ports[axis->port].tensor->rank,
            "it is of no input or output");
    REQUIRE(aotc_is_string(program, axis->name) &&
                is_record_or_none(program, AOTC_SECTION_SYMBOLS, axis->symbol) &&
                is_record_or_none(program, AOTC_SECTION_OPERANDS, axis->count),
            "its name, symbol or count does not exist");
    REQUIRE(axis->count == AOTC_PLAN_NONE ? aotc_program_is_open(program)
                                          : axis->port >= aotc_program_input_count(program),
            "it is neither open nor an output's count");
    return AOTC_OK;
}

aotc_status aotc_program_read_extents(aotc_program *program, aotc_diag *diag)
{
    static const aotc_record_check checks[] = {
        {AOTC_SECTION_SYMBOLS, "symbol", check_symbol},
        {AOTC_SECTION_EXTENTS, "extent", check_extent},
        {AOTC_SECTION_GUARDS, "guard", check_guard},
        {AOTC_SECTION_PATCHES, "patch", check_patch},
        {AOTC_SECTION_AXES, "axis", check_axis},
    };
    AOTC_TRY(aotc_check_each(program, checks, AOTC_COUNT(checks), diag));
    const size_t *counts = program->counts;
    if (aotc_program_is_open(program))
        REQUIRE(counts[AOTC_SECTION_SLICES] == 0 || program->cuda,
                "an open program calls a library");
    else
        REQUIRE(counts[AOTC_SECTION_GUARDS] + counts[AOTC_SECTION_PATCHES] +
                        counts[AOTC_SECTION_ARGUMENTS] ==
                    0,
                "a program without symbols has guards, patches or arguments");
    REQUIRE(!aotc_program_has_independent_rows(program) || !aotc_program_varies(program) ||
                counts[AOTC_SECTION_SYMBOLS] == 1,
            "a program whose sizes vary is split into rows");
    for (size_t i = 0; i < counts[AOTC_SECTION_AXES]; i++) {
        const aotc_plan_axis *axis = &program->axes[i];
        const aotc_plan_axis **place = &program->ports[axis->port].axes[axis->axis];
        REQUIRE(!*place, "an axis is listed twice");
        *place = axis;
    }
    return AOTC_OK;
}

#include "codegen/plan/extent_records.h"

#include <string.h>

enum {
    LONGEST_AXIS_NAME = 255
};

aotc_open_operand aotc_fixed_operand(aotc_plan_operand record)
{
    return (aotc_open_operand){.record = record,
                               .offset = aotc_fixed((int64_t)record.offset),
                               .run_bytes = aotc_fixed((int64_t)record.run_bytes),
                               .run_stride = aotc_fixed((int64_t)record.run_stride),
                               .run_count = aotc_fixed((int64_t)record.run_count)};
}

aotc_open_operand aotc_with_examples(aotc_open_operand operand)
{
    aotc_plan_operand *record = &operand.record;
    record->run_bytes = (uint64_t)operand.run_bytes.example;
    record->run_stride = (uint64_t)operand.run_stride.example;
    record->run_count = (uint64_t)operand.run_count.example;
    /* An empty piece of a concat may have no bytes to be within. */
    bool is_empty = record->run_bytes == 0 || record->run_count == 0;
    record->offset = is_empty ? 0 : (uint64_t)operand.offset.example;
    return operand;
}

static void note_patch(aotc_image *image, aotc_plan_patch patch, aotc_extent extent)
{
    aotc_image_add(image, patches, patch);
    aotc_image_add(image, patched_extents, extent);
}

void aotc_image_patch_axis(aotc_image *image, aotc_patch_field field, uint32_t record, int axis,
                           aotc_extent extent)
{
    aotc_plan_patch patch = {.field = (uint16_t)field, .axis = (uint16_t)axis, .record = record};
    if (aotc_extent_is_open(extent))
        note_patch(image, patch, extent);
}

uint64_t aotc_image_patch(aotc_image *image, aotc_patch_field field, uint32_t record,
                          aotc_extent extent)
{
    aotc_image_patch_axis(image, field, record, 0, extent);
    return (uint64_t)extent.example;
}

uint32_t aotc_image_operand(aotc_image *image, const aotc_open_operand *operand)
{
    uint32_t number = aotc_image_add(image, operands, operand->record);
    /* An offset that gave way at the examples counts again at other sizes. */
    if (aotc_extent_is_open(operand->offset) ||
        operand->record.offset != (uint64_t)operand->offset.example)
        note_patch(image, (aotc_plan_patch){.field = AOTC_PATCH_OFFSET, .record = number},
                   operand->offset);
    aotc_image_patch(image, AOTC_PATCH_RUN_BYTES, number, operand->run_bytes);
    aotc_image_patch(image, AOTC_PATCH_RUN_STRIDE, number, operand->run_stride);
    aotc_image_patch(image, AOTC_PATCH_RUN_COUNT, number, operand->run_count);
    return number;
}

uint32_t aotc_image_tensor(aotc_image *image, const char *name, const aotc_tensor *tensor)
{
    const aotc_shape *shape = &tensor->shape;
    aotc_plan_tensor record = {.name = aotc_image_string(image, name),
                               .dtype = tensor->dtype,
                               .rank = (uint32_t)shape->rank};
    memcpy(record.dims, shape->dims, record.rank * sizeof *record.dims);
    uint32_t number = aotc_image_add(image, tensors, record);
    for (int axis = 0; axis < shape->rank; axis++)
        aotc_image_patch_axis(image, AOTC_PATCH_DIM, number, axis, aotc_axis(shape, axis));
    return number;
}

uint32_t aotc_image_arguments(aotc_image *image, const aotc_extent *extents, size_t count)
{
    aotc_plan_operand operand = {.space = AOTC_SPACE_ARGUMENTS,
                                 .tensor = AOTC_PLAN_NONE,
                                 .offset = image->arguments.count * sizeof(int64_t),
                                 .run_bytes = count * sizeof(int64_t),
                                 .run_stride = count * sizeof(int64_t),
                                 .run_count = 1};
    for (size_t i = 0; i < count; i++)
        aotc_image_patch(image, AOTC_PATCH_ARGUMENT,
                         aotc_image_add(image, arguments, extents[i].example), extents[i]);
    return aotc_image_add(image, operands, operand);
}

void aotc_image_axes(aotc_image *image, uint32_t port, const aotc_shape *shape,
                     const uint32_t *counts)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        const aotc_formula *formula = shape->formulas[axis];
        aotc_plan_axis record = {
            .port = port, .axis = (uint32_t)axis, .symbol = AOTC_PLAN_NONE, .count = counts[axis]};
        bool is_counted = record.count != AOTC_PLAN_NONE;
        if (!formula && !is_counted)
            continue;
        char text[LONGEST_AXIS_NAME + 1];
        aotc_extent_write((aotc_extent){shape->dims[axis], formula}, text, sizeof text);
        const char *name = is_counted ? aotc_arena_format(image->arena, "at most %s", text) : text;
        record.name = name ? aotc_image_string(image, name) : aotc_image_fail(image);
        /* For now its number in the graph's table. */
        if (!is_counted && formula->op == AOTC_FORMULA_SYMBOL)
            record.symbol = formula->symbol;
        aotc_image_add(image, axes, record);
    }
}

typedef struct extent_writer {
    const aotc_extents *table;
    aotc_image *image;
    bool *is_needed;   /* by formula */
    uint32_t *rows;    /* by formula: its number among the plan's extents */
    uint32_t *symbols; /* by the table's symbol: its number among the plan's */
    aotc_map constants;
} extent_writer;

static bool is_tested_on_binding(const aotc_extent_guard *guard)
{
    return !aotc_extent_is_counted(guard->a) && !aotc_extent_is_counted(guard->b);
}

static void need(const extent_writer *w, aotc_extent extent)
{
    if (extent.formula)
        w->is_needed[extent.formula->id] = true;
}

static void find_needed_formulas(const extent_writer *w)
{
    for (size_t i = 0; i < w->image->patched_extents.count; i++)
        need(w, w->image->patched_extents.items[i]);
    for (size_t i = 0; i < w->table->guards.count; i++) {
        const aotc_extent_guard *guard = &w->table->guards.items[i];
        if (is_tested_on_binding(guard)) {
            need(w, guard->a);
            need(w, guard->b);
        }
    }
    for (size_t id = w->table->formulas.count; id-- > 0;) {
        const aotc_formula *formula = w->table->formulas.items[id];
        if (w->is_needed[id] && formula->op != AOTC_FORMULA_SYMBOL) {
            need(w, formula->a);
            need(w, formula->b);
        }
    }
}

static bool is_given_by_an_input(const aotc_image *image, uint32_t symbol)
{
    for (size_t i = 0; i < image->axes.count; i++) {
        if (image->axes.items[i].symbol == symbol &&
            image->axes.items[i].port < image->program.inputs.count)
            return true;
    }
    return false;
}

static bool is_given_by_a_state(const aotc_image *image, uint32_t symbol)
{
    for (size_t i = 0; i < image->states.count; i++) {
        if (image->states.items[i].axis != AOTC_PLAN_NONE &&
            image->states.items[i].symbol == symbol)
            return true;
    }
    return false;
}

static aotc_status write_symbols(const extent_writer *w, aotc_diag *diag)
{
    aotc_image *image = w->image;
    for (uint32_t i = 0; i < w->table->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &w->table->symbols.items[i];
        if (!w->is_needed[symbol->formula->id])
            continue;
        bool is_spare = is_given_by_a_state(image, i);
        if (!is_spare && !is_given_by_an_input(image, i))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "no input has an axis of just '%s', so nothing would give its extent",
                             symbol->name);
        aotc_plan_symbol record = {.name = aotc_image_string(image, symbol->name),
                                   .source =
                                       is_spare ? AOTC_SYMBOL_FROM_STATE : AOTC_SYMBOL_FROM_INPUT,
                                   .least = symbol->low,
                                   .most = symbol->high,
                                   .typical = symbol->example};
        w->symbols[i] = aotc_image_add(image, symbols, record);
    }
    for (size_t i = 0; i < image->axes.count; i++) {
        uint32_t *symbol = &image->axes.items[i].symbol;
        *symbol = *symbol == AOTC_PLAN_NONE ? *symbol : w->symbols[*symbol];
    }
    for (size_t i = 0; i < image->states.count; i++) {
        aotc_plan_state *state = &image->states.items[i];
        state->symbol = state->axis == AOTC_PLAN_NONE ? 0 : w->symbols[state->symbol];
    }
    return AOTC_OK;
}

/* A formula has been written by now, and a number is when it is first met. */
static uint32_t row_of(extent_writer *w, aotc_extent extent)
{
    if (extent.formula)
        return w->rows[extent.formula->id];
    uint32_t *row =
        aotc_map_slot(&w->constants, w->image->arena, &extent.example, sizeof extent.example);
    if (!row)
        return aotc_image_fail(w->image);
    aotc_plan_extent constant = {.op = AOTC_EXTENT_CONSTANT, .right = extent.example};
    if (*row == AOTC_NONE)
        *row = aotc_image_add(w->image, extents, constant);
    return *row;
}

static void write_formula(extent_writer *w, const aotc_formula *formula)
{
    static const aotc_extent_op ops[] = {
        [AOTC_FORMULA_SYMBOL] = AOTC_EXTENT_SYMBOL, [AOTC_FORMULA_ADD] = AOTC_EXTENT_ADD,
        [AOTC_FORMULA_MUL] = AOTC_EXTENT_MUL,       [AOTC_FORMULA_DIV] = AOTC_EXTENT_DIV,
        [AOTC_FORMULA_MIN] = AOTC_EXTENT_MIN,       [AOTC_FORMULA_MAX] = AOTC_EXTENT_MAX};
    aotc_plan_extent record = {.op = ops[formula->op]};
    if (formula->op == AOTC_FORMULA_SYMBOL) {
        record.left = w->symbols[formula->symbol];
    } else {
        record.left = row_of(w, formula->a);
        record.right = row_of(w, formula->b);
    }
    w->rows[formula->id] = aotc_image_add(w->image, extents, record);
}

static void write_guard(extent_writer *w, const aotc_extent_guard *guard)
{
    aotc_image *image = w->image;
    aotc_plan_guard record = {.relation = guard->relation == AOTC_EQUAL ? AOTC_RELATION_EQUAL
                                                                        : AOTC_RELATION_AT_MOST,
                              .layer = AOTC_PLAN_NONE};
    record.left = row_of(w, guard->a);
    record.right = row_of(w, guard->b);
    record.rule = aotc_image_string(image, guard->rule);
    if (guard->layer) {
        aotc_plan_layer layer = {.name = aotc_image_string(image, guard->layer)};
        layer.operator_name = aotc_image_string(image, guard->operator_name);
        record.layer = aotc_image_add(image, layers, layer);
    }
    aotc_image_add(image, guards, record);
}

aotc_status aotc_write_extents(const aotc_graph *graph, aotc_image *image, aotc_diag *diag)
{
    const aotc_extents *table = graph->extents;
    if (!table)
        return AOTC_OK;
    extent_writer w = {
        .table = table,
        .image = image,
        .is_needed = aotc_arena_zeroed(image->arena, table->formulas.count, sizeof *w.is_needed),
        .rows = aotc_arena_zeroed(image->arena, table->formulas.count, sizeof *w.rows),
        .symbols = aotc_arena_zeroed(image->arena, table->symbols.count, sizeof *w.symbols)};
    if (!w.is_needed || !w.rows || !w.symbols || image->failed || table->ran_out)
        return aotc_out_of_memory(diag);
    find_needed_formulas(&w);
    AOTC_TRY(write_symbols(&w, diag));
    for (size_t id = 0; id < table->formulas.count; id++) {
        if (w.is_needed[id])
            write_formula(&w, table->formulas.items[id]);
    }
    for (size_t i = 0; i < table->guards.count; i++) {
        if (is_tested_on_binding(&table->guards.items[i]))
            write_guard(&w, &table->guards.items[i]);
    }
    for (size_t i = 0; i < image->patches.count; i++)
        image->patches.items[i].extent = row_of(&w, image->patched_extents.items[i]);
    return AOTC_OK;
}

#include "compiler/shape_sets.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "compiler/rows.h"
#include "frontend/open_shapes.h"

enum {
    IMAGE_RANK = 4,
    LARGEST_BATCH = INT32_MAX /* what exporters write for "to the end" */
};

/* The `wanted`-th spec of this name, or the last if there are fewer. */
static const aotc_input_spec *find_spec(const aotc_import_options *options, const char *name,
                                        size_t wanted, size_t *out_count)
{
    const aotc_input_spec *found = NULL;
    *out_count = 0;
    for (size_t i = 0; i < options->input_count; i++) {
        if (strcmp(options->inputs[i].name, name) == 0 && (*out_count)++ <= wanted)
            found = &options->inputs[i];
    }
    return found;
}

static aotc_status count_sets(const aotc_import_options *given, size_t *out_count, aotc_diag *diag)
{
    const char *leader = NULL;
    *out_count = 1;
    for (size_t i = 0; i < given->input_count; i++) {
        size_t count = 0;
        find_spec(given, given->inputs[i].name, 0, &count);
        if (count == 1)
            continue;
        if (leader && count != *out_count)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "input '%s' has %zu shapes and input '%s' has %zu; give each input "
                             "one shape for each set, or one for all",
                             leader, *out_count, given->inputs[i].name, count);
        leader = given->inputs[i].name;
        *out_count = count;
    }
    return AOTC_OK;
}

/* A type that is given with one of an input's shapes holds for all. */
static aotc_status spread_type(const aotc_import_options *given, aotc_input_spec *spec,
                               aotc_diag *diag)
{
    for (size_t i = 0; i < given->input_count; i++) {
        const aotc_input_spec *other = &given->inputs[i];
        if (other->dtype_choice != AOTC_DTYPE_EXACT || strcmp(other->name, spec->name) != 0)
            continue;
        if (spec->dtype_choice == AOTC_DTYPE_EXACT && spec->dtype != other->dtype)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "input '%s' is given as %s and as %s; in one plan it has one type",
                             spec->name, aotc_dtype_name(spec->dtype),
                             aotc_dtype_name(other->dtype));
        spec->dtype = other->dtype;
        spec->dtype_choice = AOTC_DTYPE_EXACT;
    }
    return AOTC_OK;
}

static aotc_import_options with_specs(const aotc_import_options *options, aotc_input_specs specs)
{
    aotc_import_options changed = *options;
    changed.inputs = specs.items;
    changed.input_count = specs.count;
    return changed;
}

static aotc_status pick_set(const aotc_import_options *given, size_t number, aotc_arena *arena,
                            aotc_import_options *out_set, aotc_diag *diag)
{
    aotc_input_specs specs = {0};
    for (size_t i = 0; i < given->input_count; i++) {
        size_t count = 0;
        if (find_spec(given, given->inputs[i].name, 0, &count) != &given->inputs[i])
            continue;
        aotc_input_spec spec = *find_spec(given, given->inputs[i].name, number, &count);
        AOTC_TRY(spread_type(given, &spec, diag));
        if (!aotc_list_push(arena, &specs, spec))
            return aotc_out_of_memory(diag);
    }
    *out_set = with_specs(given, specs);
    return AOTC_OK;
}

/* The spec that gives an input of `graph` again. False if an axis of it is a formula of others. */
static bool describe_input(const aotc_graph *graph, aotc_port port, aotc_arena *arena,
                           aotc_input_spec *out_spec)
{
    aotc_tensor input = aotc_tensor_of(graph, port.value);
    *out_spec = (aotc_input_spec){.name = aotc_arena_string(arena, port.name),
                                  .shape = input.shape,
                                  .dtype = input.dtype,
                                  .dtype_choice = AOTC_DTYPE_EXACT};
    for (int axis = 0; axis < input.shape.rank; axis++) {
        const aotc_formula *formula = input.shape.formulas[axis];
        if (!formula)
            continue;
        if (formula->op != AOTC_FORMULA_SYMBOL)
            return false;
        out_spec->names.of[axis] =
            aotc_arena_string(arena, formula->table->symbols.items[formula->symbol].name);
        aotc_set_axis(&out_spec->shape, axis, 1);
    }
    return true;
}

/* `graph` was imported with `set`, and also has the inputs whose shapes the model's files gave. */
static aotc_status with_batch(const aotc_import_options *set, const aotc_graph *graph,
                              int64_t batch, aotc_arena *arena, aotc_import_options *out_set,
                              aotc_diag *diag)
{
    aotc_input_specs specs = {0};
    for (size_t i = 0; i < set->input_count; i++) {
        if (aotc_find_constant(set, set->inputs[i].name) &&
            !aotc_list_push(arena, &specs, set->inputs[i]))
            return aotc_out_of_memory(diag);
    }
    for (size_t i = 0; i < graph->inputs.count; i++) {
        aotc_input_spec spec;
        if (!describe_input(graph, graph->inputs.items[i], arena, &spec))
            continue;
        spec.shape.dims[0] = batch;
        spec.names.of[0] = NULL;
        if (arena->ran_out || !aotc_list_push(arena, &specs, spec))
            return aotc_out_of_memory(diag);
        if (!aotc_shape_valid(&spec.shape))
            return aotc_fail(diag, AOTC_ERR_LIMIT, "input '%s' would have too many elements, as %s",
                             spec.name, AOTC_NAMED_SHAPE_TEXT(&spec.shape, &spec.names));
    }
    *out_set = with_specs(set, specs);
    return AOTC_OK;
}

static aotc_graph *probe(const aotc_model *model, const aotc_import_options *set,
                         const aotc_graph *graph, int64_t batch, aotc_arena *arena)
{
    aotc_import_options batched;
    aotc_graph *imported = NULL;
    aotc_diag ignored;
    aotc_status status = with_batch(set, graph, batch, arena, &batched, &ignored);
    if (status == AOTC_OK)
        status = aotc_model_import(model, &batched, arena, &imported, &ignored);
    arena->ran_out |= status == AOTC_ERR_MEMORY;
    return status == AOTC_OK ? imported : NULL;
}

static bool has_same_shapes(const aotc_import_options *a, const aotc_import_options *b)
{
    bool same = a->input_count == b->input_count;
    for (size_t i = 0; same && i < a->input_count; i++)
        same = aotc_shape_equal(&a->inputs[i].shape, &b->inputs[i].shape) &&
               aotc_names_equal(&a->inputs[i].names, &b->inputs[i].names);
    return same;
}

static aotc_status add_set(aotc_shape_sets *sets, const aotc_import_options *set, aotc_arena *arena,
                           aotc_diag *diag)
{
    for (size_t known = 0; known < sets->count; known++) {
        if (has_same_shapes(set, &sets->items[known])) {
            aotc_diag_set(diag, "two shape sets are the same,");
            aotc_append_shape_set(set, diag);
            return AOTC_ERR_ARGUMENT;
        }
    }
    return aotc_list_push(arena, sets, *set) ? AOTC_OK : aotc_out_of_memory(diag);
}

/* The first axis of every input, or 0 if they differ. */
static aotc_extent common_batch(const aotc_graph *graph)
{
    aotc_extent batch = aotc_fixed(0);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const aotc_shape *shape = aotc_shape_of(graph, graph->inputs.items[i].value);
        if (shape->rank == 0 || (i > 0 && !aotc_extent_equal(aotc_axis(shape, 0), batch)))
            return aotc_fixed(0);
        batch = aotc_axis(shape, 0);
    }
    return batch;
}

/* An open batch stays, beside the exact ones. */
static aotc_status add_batches(const aotc_import_options *set, const aotc_graph *graph,
                               const int64_t *batches, size_t batch_count, aotc_arena *arena,
                               aotc_shape_sets *sets, aotc_diag *diag)
{
    aotc_extent batch = graph->extents ? common_batch(graph) : aotc_fixed(aotc_batch_of(graph));
    if (aotc_extent_is_open(batch))
        AOTC_TRY(add_set(sets, set, arena, diag));
    if (aotc_extent_is(batch, 0))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "--batch sets the first extent of every input, but this model's inputs "
                         "have none in common; give --shape once for each batch size instead");
    for (size_t i = 0; i < batch_count; i++) {
        aotc_import_options batched;
        AOTC_TRY(with_batch(set, graph, batches[i], arena, &batched, diag));
        AOTC_TRY(add_set(sets, &batched, arena, diag));
    }
    return AOTC_OK;
}

/* Of other inputs than images, the first axis may as well be time, unless rows are independent. */
static aotc_status takes_one_row(const aotc_model *model, const aotc_import_options *set,
                                 const aotc_graph *graph, bool *out_does, aotc_diag *diag)
{
    if (aotc_tensor_of(graph, graph->inputs.items[0].value).shape.rank != IMAGE_RANK)
        AOTC_TRY(aotc_batch_can_be_split(model, set, graph, out_does, diag));
    else
        *out_does = true;
    aotc_arena arena = {0};
    *out_does = *out_does && probe(model, set, graph, 1, &arena);
    aotc_status status = arena.ran_out ? aotc_out_of_memory(diag) : AOTC_OK;
    aotc_arena_release(&arena);
    return status;
}

/* A batch size in a model's files is the one that it was trained with. Alone, it would make one row
 * take as long as all. It stays first, as callers that never set a shape count on it. */
static aotc_status add_found_shapes(const aotc_model *model, const aotc_import_options *set,
                                    const aotc_graph *graph, aotc_arena *arena,
                                    aotc_shape_sets *sets, aotc_diag *diag)
{
    const int64_t batches[] = {aotc_batch_of(graph), 1};
    bool adds_one = false;
    if (batches[0] > 1)
        AOTC_TRY(takes_one_row(model, set, graph, &adds_one, diag));
    if (!adds_one)
        return add_set(sets, set, arena, diag);
    aotc_model_notify(model, AOTC_NOTICE_CHOICE,
                      "compiling for a batch of 1 as well as the model's %" PRId64
                      "; --batch sets others",
                      batches[0]);
    return add_batches(set, graph, batches, AOTC_COUNT(batches), arena, sets, diag);
}

static aotc_status add_sets(const aotc_model *model, aotc_import_options *set,
                            const int64_t *batches, size_t batch_count, aotc_arena *arena,
                            aotc_shape_sets *sets, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_graph *graph = NULL;
    aotc_status status = aotc_model_settle_extents(model, set, arena, &scratch, &graph, diag);
    if (status == AOTC_OK && sets->count == 0)
        status = aotc_model_announce_inputs(model, set, graph, diag);
    if (status == AOTC_OK && batch_count > 0)
        status = add_batches(set, graph, batches, batch_count, arena, sets, diag);
    else if (status == AOTC_OK && set->input_count == 0 && !graph->extents)
        status = add_found_shapes(model, set, graph, arena, sets, diag);
    else if (status == AOTC_OK)
        status = add_set(sets, set, arena, diag);
    aotc_arena_release(&scratch);
    return status;
}

aotc_status aotc_list_shape_sets(const aotc_model *model, const aotc_import_options *given,
                                 const int64_t *batches, size_t batch_count, aotc_arena *arena,
                                 aotc_shape_sets *out_sets, aotc_diag *diag)
{
    *out_sets = (aotc_shape_sets){0};
    size_t count = 0;
    AOTC_TRY(count_sets(given, &count, diag));
    AOTC_TRY(aotc_model_check_extents(model, given, diag));
    for (size_t number = 0; number < count; number++) {
        aotc_import_options set;
        AOTC_TRY(pick_set(given, number, arena, &set, diag));
        aotc_status status = add_sets(model, &set, batches, batch_count, arena, out_sets, diag);
        if (status != AOTC_OK && count > 1 && status != AOTC_ERR_MEMORY) {
            aotc_diag_append(diag, "; that is in the shape set");
            aotc_append_shape_set(&set, diag);
        }
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

void aotc_append_shape_set(const aotc_import_options *set, aotc_diag *diag)
{
    for (size_t i = 0; i < set->input_count; i++)
        aotc_diag_append(diag, "%s '%s' as %s", i ? "," : " with", set->inputs[i].name,
                         AOTC_NAMED_SHAPE_TEXT(&set->inputs[i].shape, &set->inputs[i].names));
}

/* The largest batch at which no tensor has too many elements. */
static int64_t bound_batch(const aotc_graph *two, const aotc_graph *three)
{
    int64_t bound = LARGEST_BATCH;
    for (size_t v = 0; v < two->values.count; v++) {
        int64_t row = aotc_shape_size(&three->values.items[v].tensor.shape) -
                      aotc_shape_size(&two->values.items[v].tensor.shape);
        bound = row > 0 ? aotc_min_i64(bound, AOTC_MAX_ELEMENTS / row) : bound;
    }
    return bound;
}

/* The model at the largest batch that it takes, from that of `graph` up to `bound`. */
static const aotc_graph *probe_largest(const aotc_model *model, const aotc_import_options *set,
                                       const aotc_graph *graph, int64_t bound, aotc_arena *arena)
{
    int64_t taken = aotc_batch_of(graph), refused = bound + 1;
    for (int64_t batch = bound; batch > taken; batch = taken + (refused - taken) / 2) {
        const aotc_graph *imported = probe(model, set, graph, batch, arena);
        graph = imported ? imported : graph;
        *(imported ? &taken : &refused) = batch;
    }
    return graph;
}

/* Importing compares extents with an operator's attributes, as when it clamps a slice, and drops
 * tests that no row could meet. The outcome of each changes at most once as the batch grows. So a
 * graph that is the same at the least and the largest batch is the same at all that lie between. */
static bool is_alike_at_every_batch(const aotc_model *model, const aotc_import_options *set,
                                    const aotc_graph *graph, aotc_arena *arena)
{
    int64_t batch = aotc_batch_of(graph);
    /* A batch of one does not show which axes hold the rows. Two and three share no divisor. */
    const aotc_graph *two = batch == 2 ? graph : probe(model, set, graph, 2, arena);
    const aotc_graph *three = batch == 3 ? graph : probe(model, set, graph, 3, arena);
    if (!two || !three || !aotc_rows_are_independent(two, three, arena))
        return false;
    const aotc_graph *largest =
        probe_largest(model, set, batch > 3 ? graph : three, bound_batch(two, three), arena);
    if (!aotc_rows_are_independent(two, largest, arena))
        return false;
    const aotc_graph *one = batch == 1 ? graph : probe(model, set, graph, 1, arena);
    /* A model that loses a batch of one is still served by a plan that was made for more. */
    if (!one || !aotc_keeps_axes(one, two, arena))
        return batch > 1;
    return aotc_rows_are_independent(two, one, arena);
}

static bool is_open_only_in_batch(const aotc_graph *graph)
{
    return graph->extents && graph->extents->symbols.count == 1 && aotc_batch_of(graph) > 0 &&
           aotc_extent_is_open(common_batch(graph));
}

aotc_status aotc_batch_can_be_split(const aotc_model *model, const aotc_import_options *set,
                                    const aotc_graph *graph, bool *out_can, aotc_diag *diag)
{
    aotc_arena arena = {0};
    /* An open program does at each size what an exact one would. */
    const aotc_graph *exact =
        is_open_only_in_batch(graph) ? probe(model, set, graph, 1, &arena) : graph;
    *out_can = exact && !exact->extents && exact->states.count == 0 && aotc_batch_of(exact) > 0 &&
               is_alike_at_every_batch(model, set, exact, &arena);
    aotc_status status = arena.ran_out ? aotc_out_of_memory(diag) : AOTC_OK;
    aotc_arena_release(&arena);
    return status;
}

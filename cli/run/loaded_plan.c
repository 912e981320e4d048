#include "cli/run/loaded_plan.h"

#include <string.h>

#include "base/words.h"
#include "cli/run/axis_hints.h"
#include "compiler/feeds.h"
#include "compiler/plugins.h"
#include "compiler/ports.h"
#include "frontend/open_shapes.h"
#include "runtime/plan/plan.h"

/* On the command line, states are the last inputs and outputs. */
static const aotc_signature *input_of(const aotc_plan *plan, size_t set, size_t index)
{
    return &plan->programs[set].ports[index];
}

static aotc_tensor tensor_like(const aotc_signature *signature)
{
    aotc_tensor tensor = {aotc_signature_dtype(signature), {(int)aotc_signature_rank(signature)}};
    for (int axis = 0; axis < tensor.shape.rank; axis++)
        tensor.shape.dims[axis] = aotc_signature_shape(signature)[axis];
    return tensor;
}

static bool has_input(const aotc_plan *plan, const char *name)
{
    for (size_t i = 0; i < aotc_program_input_count(plan->programs); i++) {
        if (aotc_input_feeds(name, aotc_signature_name(input_of(plan, 0, i))))
            return true;
    }
    return false;
}

static aotc_status refuse_name(const aotc_plan *plan, const char *path, const char *name,
                               aotc_diag *diag)
{
    size_t count = aotc_program_input_count(plan->programs);
    aotc_nearest nearest = {.wanted = name};
    aotc_diag_set(diag, "%s has no input '%s'; it takes %s", path, name, count ? "" : "none");
    aotc_name_list names = {diag, count};
    for (size_t i = 0; i < count; i++) {
        const char *input = aotc_signature_name(input_of(plan, 0, i));
        aotc_name_list_add(&names, input);
        aotc_nearest_offer(&nearest, input);
    }
    if (count > 1)
        aotc_nearest_suggest(&nearest, diag);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status check_names(const aotc_plan *plan, const char *path,
                               const aotc_arguments *arguments, aotc_diag *diag)
{
    for (size_t given = 0; given < arguments->options.inputs.count; given++) {
        const char *name = arguments->options.inputs.items[given].name;
        if (name && !has_input(plan, name))
            return refuse_name(plan, path, name, diag);
    }
    return AOTC_OK;
}

/* Values stay below one, so that they are valid wherever they serve as indices. */
static aotc_status make_up(aotc_tensor *tensor, aotc_arena *arena, aotc_diag *diag)
{
    void *data = aotc_arena_zeroed(arena, aotc_tensor_bytes(tensor), 1);
    if (!data)
        return aotc_out_of_memory(diag);
    uint32_t state = 1;
    int64_t count = aotc_dtype_is_float(tensor->dtype) ? aotc_shape_size(&tensor->shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        aotc_element_set_double(tensor->dtype, data, i, (state >> 22) / 1024.0);
    }
    tensor->data = data;
    return AOTC_OK;
}

static aotc_status feed_shape(aotc_loaded_plan *loaded, const char *path,
                              const aotc_input_spec *spec, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_signature *input = NULL;
    for (size_t i = 0; i < aotc_program_input_count(loaded->plan->programs); i++) {
        if (strcmp(input_of(loaded->plan, 0, i)->name, spec->name) == 0)
            input = input_of(loaded->plan, 0, i);
    }
    if (!input)
        return refuse_name(loaded->plan, path, spec->name, diag);
    aotc_tensor values = {.dtype = aotc_signature_dtype(input), .shape = spec->shape};
    if (aotc_find_feed(&loaded->feeds, spec->name))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "input '%s' is given twice, by --shape or --input", spec->name);
    if (aotc_names_any(&spec->names))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "--shape: give '%s' a number for each axis, as it is to be run",
                         spec->name);
    if (spec->dtype_choice == AOTC_DTYPE_EXACT && spec->dtype != values.dtype)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "--shape: the plan takes '%s' as %s", spec->name,
                         aotc_dtype_name(values.dtype));
    AOTC_TRY(make_up(&values, arena, diag));
    aotc_feed feed = {
        .name = spec->name, .path = "--shape", .array = {.shape = values.shape, .values = values}};
    return aotc_list_push(arena, &loaded->feeds, feed) ? AOTC_OK : aotc_out_of_memory(diag);
}

static aotc_status read_feeds(aotc_loaded_plan *loaded, const char *path,
                              const aotc_arguments *arguments, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_options *options = &arguments->options;
    AOTC_TRY(check_names(loaded->plan, path, arguments, diag));
    AOTC_TRY(aotc_read_feeds(&options->inputs, (aotc_pixel_source){.plan = loaded->plan}, arena,
                             &loaded->feeds, diag));
    for (size_t i = 0; i < loaded->feeds.count; i++) {
        const aotc_feed *feed = &loaded->feeds.items[i];
        if (has_input(loaded->plan, feed->name))
            continue;
        refuse_name(loaded->plan, path, feed->name, diag);
        aotc_diag_append(diag,
                         "\nThat array is in %s. To take only some, name each: --input NAME=%s",
                         feed->path, feed->path);
        return AOTC_ERR_ARGUMENT;
    }
    for (size_t i = 0; i < options->shapes.count; i++)
        AOTC_TRY(feed_shape(loaded, path, &options->shapes.items[i], arena, diag));
    return AOTC_OK;
}

/* The extent that the files give to the axes of this name, or else `typical`. */
static int64_t fed_extent(const aotc_plan *plan, size_t set, const aotc_feeds *feeds,
                          const char *name, int64_t typical)
{
    for (size_t i = 0; i < aotc_program_input_count(plan->programs); i++) {
        const aotc_signature *input = input_of(plan, set, i);
        const aotc_feed *feed = aotc_find_feed(feeds, aotc_signature_name(input));
        if (!feed || strcmp(feed->name, aotc_signature_name(input)) != 0)
            continue;
        for (int axis = 0; axis < feed->array.shape.rank; axis++) {
            const char *own = aotc_signature_axis_name(input, (size_t)axis);
            if (own && strcmp(own, name) == 0)
                return feed->array.shape.dims[axis];
        }
    }
    return typical;
}

static aotc_tensor input_beside_feeds(const aotc_plan *plan, size_t set, size_t index,
                                      const aotc_feeds *feeds)
{
    const aotc_signature *signature = input_of(plan, set, index);
    aotc_tensor input = tensor_like(signature);
    for (int axis = 0; axis < input.shape.rank; axis++) {
        const char *name = aotc_signature_axis_name(signature, (size_t)axis);
        if (name)
            input.shape.dims[axis] = fed_extent(plan, set, feeds, name, input.shape.dims[axis]);
    }
    return input;
}

/* Where the plan takes any batch, that of the files holds for the other inputs too. */
static void follow_fed_batch(const aotc_plan *plan, const aotc_feeds *feeds, aotc_shape *shape)
{
    const aotc_shape *fed = feeds->count > 0 ? &feeds->items[0].array.shape : NULL;
    if (fed && fed->rank > 0 && aotc_plan_takes_any_batch(plan))
        shape->dims[0] = fed->dims[0];
}

/* The first shape set that fits all the files, for making up the other inputs; else the first. */
static size_t set_with_shapes(const aotc_plan *plan, size_t first, const aotc_feeds *feeds)
{
    for (size_t tried = 0; tried < plan->set_count; tried++) {
        size_t set = (first + tried) % plan->set_count;
        bool fits = true;
        for (size_t i = 0; i < aotc_program_input_count(plan->programs); i++) {
            const aotc_signature *signature = input_of(plan, set, i);
            const char *port = aotc_signature_name(signature);
            const aotc_feed *feed = aotc_find_feed(feeds, port);
            aotc_shape shape = input_beside_feeds(plan, set, i, feeds).shape;
            fits &= !feed || aotc_feed_fits(feed, port, &shape);
        }
        if (fits)
            return set;
    }
    return 0;
}

static aotc_status set_inputs(aotc_loaded_plan *loaded, aotc_missing_inputs missing,
                              aotc_arena *arena, aotc_diag *diag)
{
    aotc_feeds feeds = loaded->feeds;
    size_t set = set_with_shapes(loaded->plan, loaded->first_set, &feeds);
    int64_t last_size = 0;
    for (size_t i = 0; i < aotc_program_input_count(loaded->plan->programs); i++) {
        const aotc_signature *signature = input_of(loaded->plan, set, i);
        const char *name = aotc_signature_name(signature);
        aotc_tensor input = input_beside_feeds(loaded->plan, set, i, &feeds);
        bool is_missing = !aotc_find_feed(&feeds, name);
        if (is_missing && missing == AOTC_MISSING_INPUTS_FAIL &&
            i >= aotc_plan_input_count(loaded->plan))
            continue;
        if (is_missing && missing == AOTC_MISSING_INPUTS_MADE_UP) {
            follow_fed_batch(loaded->plan, &feeds, &input.shape);
            AOTC_TRY(make_up(&input, arena, diag));
            AOTC_TRY(aotc_make_up_row_starts(name, last_size, arena, &input, diag));
        } else {
            AOTC_TRY(aotc_feed_port(&feeds, name, arena, &input, diag));
        }
        last_size = aotc_shape_size(&input.shape);
        aotc_status status = aotc_feed_instance(loaded->instance, i, &input, diag);
        if (status == AOTC_ERR_ARGUMENT)
            aotc_hint_at_axes(loaded->plan, i, &input.shape, diag);
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

static aotc_status set_outputs(aotc_loaded_plan *loaded, aotc_arena *arena, aotc_diag *diag)
{
    size_t count = loaded->output_count = aotc_program_output_count(loaded->plan->programs);
    loaded->output_names = aotc_arena_zeroed(arena, count, sizeof *loaded->output_names);
    loaded->outputs = aotc_arena_zeroed(arena, count, sizeof *loaded->outputs);
    if (!loaded->output_names || !loaded->outputs)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < aotc_plan_output_count(loaded->plan); i++) {
        const aotc_signature *signature = NULL;
        AOTC_TRY(aotc_instance_output(loaded->instance, i, &signature, diag));
        size_t bytes = aotc_signature_bytes(signature);
        void *data = aotc_arena_zeroed(arena, bytes, 1);
        if (!data)
            return aotc_out_of_memory(diag);
        loaded->output_names[i] = aotc_signature_name(signature);
        loaded->outputs[i] = tensor_like(signature);
        loaded->outputs[i].data = data;
        AOTC_TRY(aotc_instance_set_output(loaded->instance, i, data, bytes, diag));
    }
    return AOTC_OK;
}

static aotc_status add_instance(aotc_loaded_plan *loaded, const aotc_arguments *arguments,
                                aotc_missing_inputs missing, aotc_arena *arena, aotc_diag *diag)
{
    AOTC_TRY(aotc_plugins_create_instance(loaded->plan, arguments->instance, &arguments->options,
                                          &loaded->instance, diag));
    if (arguments->seeding.has_seed)
        aotc_instance_set_seed(loaded->instance, arguments->seeding.seed);
    AOTC_TRY(set_inputs(loaded, missing, arena, diag));
    return set_outputs(loaded, arena, diag);
}

aotc_status aotc_loaded_plan_open(const char *path, const aotc_arguments *arguments,
                                  aotc_missing_inputs missing, aotc_arena *arena,
                                  aotc_loaded_plan *out_loaded, aotc_diag *diag)
{
    *out_loaded = (aotc_loaded_plan){0};
    AOTC_TRY(aotc_plan_load(path, &out_loaded->plan, diag));
    AOTC_TRY(read_feeds(out_loaded, path, arguments, arena, diag));
    return add_instance(out_loaded, arguments, missing, arena, diag);
}

aotc_status aotc_loaded_plan_share(const aotc_loaded_plan *first, const aotc_arguments *arguments,
                                   aotc_arena *arena, aotc_loaded_plan *out_loaded, aotc_diag *diag)
{
    *out_loaded = (aotc_loaded_plan){.plan = first->plan, .is_shared = true, .feeds = first->feeds};
    return add_instance(out_loaded, arguments, AOTC_MISSING_INPUTS_MADE_UP, arena, diag);
}

aotc_status aotc_loaded_plan_borrow(aotc_plan *plan, size_t set, const char *path,
                                    const aotc_arguments *arguments, aotc_arena *arena,
                                    aotc_loaded_plan *out_loaded, aotc_diag *diag)
{
    *out_loaded = (aotc_loaded_plan){.plan = plan, .is_shared = true, .first_set = set};
    AOTC_TRY(read_feeds(out_loaded, path, arguments, arena, diag));
    return add_instance(out_loaded, arguments, AOTC_MISSING_INPUTS_MADE_UP, arena, diag);
}

static aotc_status take_states(aotc_loaded_plan *loaded, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_state *state = aotc_instance_state(loaded->instance);
    for (size_t i = 0; i < aotc_plan_state_count(loaded->plan); i++) {
        size_t number = aotc_plan_output_count(loaded->plan) + i;
        const aotc_signature *held = aotc_state_signature(state, i);
        void *data = aotc_arena_zeroed(arena, held->bytes, 1);
        AOTC_TRY(data ? aotc_state_get(state, i, data, held->bytes, diag)
                      : aotc_out_of_memory(diag));
        loaded->output_names[number] = aotc_plan_state_output(loaded->plan, i)->name;
        loaded->outputs[number] = tensor_like(held);
        loaded->outputs[number].data = data;
    }
    return AOTC_OK;
}

aotc_status aotc_loaded_plan_take_results(aotc_loaded_plan *loaded, aotc_arena *arena,
                                          aotc_diag *diag)
{
    for (size_t i = 0; i < aotc_plan_output_count(loaded->plan); i++) {
        const aotc_signature *result = NULL;
        AOTC_TRY(aotc_instance_result(loaded->instance, i, &result, diag));
        loaded->outputs[i].shape = tensor_like(result).shape;
    }
    return take_states(loaded, arena, diag);
}

aotc_status aotc_loaded_plan_close(aotc_loaded_plan *loaded, aotc_status status, aotc_diag *diag)
{
    aotc_status closed = aotc_instance_close(loaded->instance, status == AOTC_OK ? diag : NULL);
    if (!loaded->is_shared)
        aotc_plan_release(loaded->plan);
    return status == AOTC_OK ? closed : status;
}

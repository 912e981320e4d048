#include "compiler/check/verify_model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/check/narrowing.h"
#include "compiler/check/sizes.h"
#include "frontend/open_shapes.h"
#include "ir/specialize.h"

enum {
    MOST_VERIFIED_SIZES = 4 /* the interpreter is slow */
};

typedef struct review {
    aotc_feeds feeds;
    aotc_verify_listener listener;
    aotc_stage_listener stages;
    size_t reviewed, verified;
} review;

static bool spec_takes(const aotc_input_spec *spec, const aotc_shape *shape)
{
    bool takes = spec->shape.rank == shape->rank;
    for (int axis = 0; takes && axis < shape->rank; axis++)
        takes = spec->names.of[axis] || spec->shape.dims[axis] == shape->dims[axis];
    return takes;
}

/* The spec of the feed's name that has its shape, or else any of its name. */
static const aotc_input_spec *closest_spec(const aotc_input_specs *specs, const aotc_feed *feed)
{
    const aotc_input_spec *found = NULL;
    for (size_t i = 0; i < specs->count; i++) {
        const aotc_input_spec *spec = &specs->items[i];
        if (strcmp(spec->name, feed->name) == 0 && (!found || spec_takes(spec, &feed->array.shape)))
            found = spec;
    }
    return found;
}

static aotc_status choose_shapes(const aotc_input_specs *given, const aotc_feeds *feeds,
                                 aotc_arena *arena, aotc_input_specs *out_shapes, aotc_diag *diag)
{
    *out_shapes = (aotc_input_specs){0};
    for (size_t i = 0; i < given->count; i++) {
        if (!aotc_list_push(arena, out_shapes, given->items[i]))
            return aotc_out_of_memory(diag);
    }
    for (size_t i = 0; i < feeds->count; i++) {
        const aotc_feed *feed = &feeds->items[i];
        const aotc_input_spec *spec = closest_spec(given, feed);
        if (spec && !spec_takes(spec, &feed->array.shape))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "input '%s': %s has shape %s, but --shape says %s; leave --shape out",
                             feed->name, feed->path, AOTC_SHAPE_TEXT(&feed->array.shape),
                             AOTC_NAMED_SHAPE_TEXT(&spec->shape, &spec->names));
        if (!spec && !aotc_list_push(arena, out_shapes, aotc_feed_spec(feed)))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

/* The files of --input only say what to check. Calibrating goes sample by sample, as it would
 * without them. */
static aotc_status shape_as_samples(aotc_options *options, aotc_arena *arena, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_feeds samples;
    aotc_status status =
        aotc_read_feeds(&options->samples, (aotc_pixel_source){0}, &scratch, &samples, diag);
    for (size_t i = 0; status == AOTC_OK && i < options->shapes.count; i++) {
        aotc_input_spec spec = options->shapes.items[i];
        const aotc_feed *feed = aotc_find_feed(&samples, spec.name);
        int skipped = feed ? feed->array.shape.rank - spec.shape.rank : -1;
        for (int axis = 0; (skipped == 0 || skipped == 1) && axis < spec.shape.rank; axis++)
            spec.shape.dims[axis] = axis + skipped > 0 ? feed->array.shape.dims[axis + skipped] : 1;
        if (!aotc_list_push(arena, &options->calibration_shapes, spec))
            status = aotc_out_of_memory(diag);
    }
    aotc_arena_release(&scratch);
    return status;
}

static aotc_status compare(const aotc_graph *reference, const aotc_program_request *program,
                           const int64_t *symbols, const review *r, aotc_arena *arena,
                           aotc_diag *diag)
{
    const void **inputs = aotc_arena_zeroed(arena, reference->inputs.count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(diag);
    const char *random_input = NULL;
    int name_length = 0;
    for (size_t i = reference->inputs.count; i-- > 0;) {
        aotc_port port = reference->inputs.items[i];
        aotc_tensor input = aotc_tensor_of(reference, port.value);
        const aotc_feed *feed = aotc_find_feed(&r->feeds, port.name);
        if (feed && aotc_feed_fits(feed, port.name, &input.shape)) {
            AOTC_TRY(aotc_feed_port(&r->feeds, port.name, arena, &input, diag));
        } else {
            aotc_tensor last =
                aotc_tensor_of(reference, i > 0 ? reference->inputs.items[i - 1].value : 0);
            AOTC_TRY(aotc_make_up_row_starts(port.name, aotc_shape_size(&last.shape), arena, &input,
                                             diag));
            random_input = port.name;
            name_length = aotc_feed_name_length(port.name, &input.shape);
        }
        inputs[i] = input.data;
    }
    aotc_verification result;
    aotc_status status = aotc_verify(reference, program->compiled, inputs, arena, &result, diag);
    /* Random values lie outside the ranges that were calibrated. */
    aotc_narrowing narrowing = program->compile->narrowing;
    if (status == AOTC_OK && aotc_narrows(narrowing) && !(narrowing.quantization && random_input))
        status = aotc_check_narrowing(program, symbols, &result, diag);
    if (status == AOTC_OK)
        r->listener.agree(&result);
    if (random_input && (status == AOTC_ERR_ARGUMENT || status == AOTC_ERR_MODEL)) {
        aotc_diag_append(diag,
                         "; random values may not suit this model, so try --input %.*s=FILE.npy",
                         name_length, random_input);
    }
    return status;
}

static void pick_size(const aotc_extents *table, uint32_t number, int64_t *out_symbols)
{
    for (size_t i = 0; i < table->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &table->symbols.items[i];
        aotc_plan_symbol range = {
            .least = symbol->low, .most = symbol->high, .typical = symbol->example};
        out_symbols[i] = aotc_trial_extent(symbol->is_count ? 0 : number, i, &range);
    }
}

/* Changes the symbols that the files give. False if they give none. */
static bool take_fed_size(const aotc_graph *graph, const aotc_feeds *feeds, int64_t *symbols)
{
    bool is_fed = false;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        aotc_port port = graph->inputs.items[i];
        const aotc_feed *feed = aotc_find_feed(feeds, port.name);
        aotc_shape shape = aotc_tensor_of(graph, port.value).shape;
        for (int axis = 0; feed && feed->array.shape.rank == shape.rank && axis < shape.rank;
             axis++) {
            const aotc_formula *formula = shape.formulas[axis];
            if (formula && formula->op == AOTC_FORMULA_SYMBOL) {
                symbols[formula->symbol] = feed->array.shape.dims[axis];
                is_fed = true;
            }
        }
    }
    return is_fed;
}

/* A size that the model refuses is passed over, unless it `is_required`. Counts it in `*verified`.
 */
static aotc_status compare_at(const aotc_graph *reference, const aotc_program_request *program,
                              const review *r, const int64_t *symbols, bool is_required,
                              size_t *verified, aotc_diag *diag)
{
    aotc_diag size = {""};
    for (size_t i = 0; i < reference->extents->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &reference->extents->symbols.items[i];
        if (!symbol->is_count)
            aotc_diag_append(&size, "%s%s = %" PRId64, *size.message ? ", " : "", symbol->name,
                             symbols[i]);
    }
    aotc_arena arena = {0};
    aotc_graph *fixed = NULL;
    aotc_status status = aotc_specialize(reference, symbols, &arena, &fixed, diag);
    if (status == AOTC_OK) {
        r->listener.resize(size.message, (*verified)++);
        status = compare(fixed, program, symbols, r, &arena, diag);
    } else if (status == AOTC_ERR_ARGUMENT && !is_required) {
        status = AOTC_OK;
    }
    aotc_arena_release(&arena);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "with %s", size.message);
}

static aotc_status compare_at_sizes(const aotc_graph *reference,
                                    const aotc_program_request *program, const review *r,
                                    aotc_arena *arena, aotc_diag *diag)
{
    size_t count = reference->extents->symbols.count, verified = 0;
    int64_t *sizes = aotc_arena_zeroed(arena, AOTC_TRIAL_SIZE_COUNT * count, sizeof *sizes);
    if (!sizes)
        return aotc_out_of_memory(diag);
    pick_size(reference->extents, 0, sizes);
    /* The files may be meant for another shape set. */
    if (take_fed_size(reference, &r->feeds, sizes))
        AOTC_TRY(compare_at(reference, program, r, sizes, program->count == 1, &verified, diag));
    size_t wanted = verified > 0 ? verified : MOST_VERIFIED_SIZES;
    for (uint32_t number = 0; number < AOTC_TRIAL_SIZE_COUNT && verified < wanted; number++) {
        int64_t *symbols = sizes + number * count;
        pick_size(reference->extents, number, symbols);
        const int64_t *same = sizes;
        while (memcmp(same, symbols, count * sizeof *same) != 0)
            same += count;
        if (same == symbols)
            AOTC_TRY(compare_at(reference, program, r, symbols, number == 0, &verified, diag));
    }
    return AOTC_OK;
}

static aotc_status verify_program(void *context, const aotc_program_request *program,
                                  aotc_diag *diag)
{
    review *r = context;
    /* The listener may print. */
    aotc_begin_stage(r->stages, "%s", "");
    r->listener.begin(program, r->reviewed++);
    bool is_last = r->reviewed == program->count;
    /* If nothing else has run, trying the last gives the reason. */
    if (!program->runs_here && (r->verified > 0 || !is_last))
        return AOTC_OK;
    r->verified++;
    aotc_arena arena = {0};
    aotc_graph *reference = NULL;
    aotc_status status = aotc_import_reference(program, &arena, &reference, diag);
    if (status == AOTC_OK && aotc_graph_is_open(reference))
        status = compare_at_sizes(reference, program, r, &arena, diag);
    else if (status == AOTC_OK)
        status = compare(reference, program, NULL, r, &arena, diag);
    aotc_arena_release(&arena);
    return status;
}

aotc_status aotc_verify_model(const aotc_model *model, const aotc_options *options,
                              aotc_verify_listener listener, aotc_diag *diag)
{
    aotc_arena arena = {0};
    review r = {.listener = listener, .stages = options->stages};
    aotc_program_hook hook = {.call = verify_program, .context = &r};
    aotc_options shaped = *options;
    aotc_compiled plan = {0};
    aotc_status status = aotc_read_model_feeds(options, &arena, &r.feeds, diag);
    if (status == AOTC_OK)
        status = choose_shapes(&options->shapes, &r.feeds, &arena, &shaped.shapes, diag);
    if (status == AOTC_OK && options->quantize &&
        options->shapes.count + options->batches.count == 0)
        status = shape_as_samples(&shaped, &arena, diag);
    if (status == AOTC_OK)
        status = aotc_compile_model(model, &shaped, hook, &plan, diag);
    free(plan.bytes);
    aotc_arena_release(&arena);
    return status;
}

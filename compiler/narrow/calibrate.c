/* The model is run in float32 for its ranges, then with a quantized twin beside each product for
 * that product's own error, and then quantized, with ever more of the worst layers left out. */
#include "compiler/narrow/calibrate.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "compiler/narrow/deviation.h"
#include "compiler/narrow/gains.h"
#include "compiler/narrow/samples.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reduction.h"
#include "ir/weights.h"
#include "passes/rewrite.h"

enum {
    KEPT_ASIDE = 4, /* one run in so many */
    MOST_KEPT_RUNS = 32,
    MOST_TWIN_RUNS = 8,
    MOST_TRIAL_RUNS = 16,
    MOST_TRIALS = 6,
    NAMED_LAYERS = 3
};

/* The relative errors above which layers stay float32: of one layer, and of the outputs. */
#define LAYER_BUDGET 0.1
#define MODEL_BUDGET 0.1

typedef struct candidate {
    size_t node; /* in the graph whose weights are settled */
    const char *name;
    uint32_t position;
    float *least, *greatest; /* by channel of its input */
    aotc_coding coding;
    aotc_deviation own;
    enum {
        QUANTIZED,
        NO_FASTER,
        HARMED,
        FATE_COUNT
    } fate;
} candidate;

typedef struct calibration {
    const aotc_model *model;
    const aotc_import_options *import;
    const aotc_target *target;
    const aotc_calibration_request *request;
    aotc_arena *arena; /* for the result */
    aotc_arena scratch;
    aotc_arena graph_arena; /* of the one graph that there is at a time */
    aotc_diag *diag;
    aotc_samples samples;
    int64_t seen_runs, trial_runs; /* the first so many; the rest are kept aside */
    AOTC_LIST(candidate) candidates;
    aotc_quantization *quantization;
    size_t output_count;
    const void **wanted;        /* by run and output, for trials and the runs kept aside */
    aotc_deviation *deviations; /* by output */
} calibration;

static aotc_status open_graph(calibration *c, aotc_graph **out_graph)
{
    aotc_arena_release(&c->graph_arena);
    AOTC_TRY(aotc_model_import(c->model, c->import, &c->graph_arena, out_graph, c->diag));
    return aotc_settle_weights(*out_graph, c->target, c->diag);
}

static aotc_status run_graph(calibration *c, aotc_graph *graph, aotc_sample_runs runs)
{
    runs.context = c;
    runs.stop = c->request->stop;
    AOTC_TRY(aotc_graph_status(graph, c->diag));
    return graph->outputs.count > 0 ? aotc_run_samples(graph, &c->samples, runs, c->diag) : AOTC_OK;
}

/* Takes out the products that gain nothing, now that others may have gone. */
static void weigh_gains(calibration *c, aotc_graph *graph)
{
    bool *is_chosen = aotc_graph_allocate(graph, graph->nodes.count, sizeof *is_chosen);
    if (!is_chosen)
        return;
    candidate *all = c->candidates.items;
    for (size_t i = 0; i < c->candidates.count; i++)
        is_chosen[all[i].node] = all[i].fate == QUANTIZED;
    aotc_keep_gains(graph, c->target, is_chosen);
    for (size_t i = 0; i < c->candidates.count; i++) {
        if (all[i].fate == QUANTIZED && !is_chosen[all[i].node])
            all[i].fate = NO_FASTER;
        c->quantization->codings[all[i].position] =
            all[i].fate == QUANTIZED ? &all[i].coding : NULL;
    }
}

static aotc_status list_candidates(calibration *c, aotc_graph *graph)
{
    const bool *can = aotc_find_quantizable(graph, &c->scratch);
    aotc_quantization *q = c->quantization;
    for (size_t n = 0; can && n < graph->nodes.count; n++) {
        if (!can[n])
            continue;
        const aotc_layer *layer = graph->nodes.items[n].layers[0];
        candidate found = {.node = n,
                           .name = aotc_arena_string(&c->scratch, layer->name),
                           .position = layer->position};
        if (!found.name || !aotc_list_push(c->arena, &c->candidates, found))
            return aotc_out_of_memory(c->diag);
        q->layer_count = layer->position < q->layer_count ? q->layer_count : layer->position + 1;
    }
    if (!(q->codings = aotc_arena_zeroed(c->arena, q->layer_count, sizeof(const aotc_coding *))))
        return aotc_out_of_memory(c->diag);
    weigh_gains(c, graph);
    return aotc_graph_status(graph, c->diag);
}

static size_t count_of(const calibration *c, int fate)
{
    size_t count = 0;
    for (size_t i = 0; i < c->candidates.count; i++)
        count += (int)c->candidates.items[i].fate == fate;
    return count;
}

/* Begins to reduce a value over all axes but one. */
static aotc_reduction by_channel(aotc_graph *graph, aotc_value_id value, int axis)
{
    const aotc_shape *shape = aotc_shape_of(graph, value);
    aotc_axis_set others = aotc_axis_range(0, shape->rank) & ~aotc_axis_range(axis, axis + 1);
    return aotc_begin_reduction((aotc_ops){graph, graph->arena}, value, others,
                                &AOTC_SHAPE(shape->dims[axis]));
}

static void probe(aotc_graph *graph, aotc_value_id value, int axis, aotc_reduction_kind kind)
{
    aotc_reduction r = by_channel(graph, value, axis);
    aotc_add_probe(graph, aotc_add_compute(r.b, AOTC_FLOAT32, aotc_reduced(&r, kind)));
}

static aotc_status widen_range(calibration *c, candidate *layer, const aotc_tensor extremes[2])
{
    size_t count = (size_t)extremes->shape.dims[0];
    if (!layer->least) {
        layer->coding.channels = (int64_t)count;
        layer->least = aotc_arena_zeroed(&c->scratch, count, sizeof(float));
        layer->greatest = aotc_arena_zeroed(&c->scratch, count, sizeof(float));
    }
    if (!layer->least || !layer->greatest)
        return aotc_out_of_memory(c->diag);
    const float *least = extremes[0].data, *greatest = extremes[1].data;
    for (size_t i = 0; i < count; i++) {
        layer->least[i] = isnan(least[i]) ? -INFINITY : fminf(layer->least[i], least[i]);
        layer->greatest[i] = fmaxf(layer->greatest[i], greatest[i]);
    }
    return AOTC_OK;
}

/* NULL for a run whose outputs are not needed. */
static const void **wanted_in(const calibration *c, int64_t run)
{
    if (run >= c->trial_runs && run < c->seen_runs)
        return NULL;
    int64_t place = run < c->trial_runs ? run : run - c->seen_runs + c->trial_runs;
    return c->wanted + (size_t)place * c->output_count;
}

static aotc_status see_ranges(void *context, int64_t run, const aotc_tensor *outputs,
                              aotc_diag *diag)
{
    const int64_t runs_between_news = 100;
    calibration *c = context;
    const void **wanted = wanted_in(c, run);
    for (size_t i = 0; wanted && i < c->output_count; i++) {
        if (!(wanted[i] =
                  aotc_arena_copy(&c->scratch, outputs[i].data, aotc_tensor_bytes(&outputs[i]), 1)))
            return aotc_out_of_memory(diag);
    }
    outputs += c->output_count;
    for (size_t i = 0; run < c->seen_runs && i < c->candidates.count; i++) {
        if (c->candidates.items[i].fate == QUANTIZED) {
            AOTC_TRY(widen_range(c, &c->candidates.items[i], outputs));
            outputs += 2;
        }
    }
    if ((run + 1) % runs_between_news == 0)
        aotc_begin_stage(c->request->stages, "calibrating: run %" PRId64 " of %" PRId64, run + 1,
                         c->samples.runs);
    return AOTC_OK;
}

static aotc_status measure_ranges(calibration *c, aotc_graph *graph)
{
    aotc_begin_stage(c->request->stages, "calibrating: the ranges of the layers' inputs");
    aotc_output_smooth_values(graph);
    c->output_count = graph->outputs.count;
    size_t kept_runs = (size_t)(c->trial_runs + c->samples.runs - c->seen_runs);
    c->wanted = aotc_arena_zeroed(&c->scratch, kept_runs * c->output_count, sizeof *c->wanted);
    c->deviations = aotc_arena_zeroed(&c->scratch, c->output_count, sizeof *c->deviations);
    if (!c->wanted || !c->deviations)
        return aotc_out_of_memory(c->diag);
    for (size_t i = 0; i < c->candidates.count; i++) {
        aotc_node product = graph->nodes.items[c->candidates.items[i].node];
        int axis = aotc_channel_axis(graph, &product);
        if (c->candidates.items[i].fate == QUANTIZED) {
            probe(graph, product.inputs[0], axis, AOTC_REDUCE_MINIMUM);
            probe(graph, product.inputs[0], axis, AOTC_REDUCE_MAXIMUM);
        }
    }
    return run_graph(c, graph, (aotc_sample_runs){.end = c->samples.runs, .see = see_ranges});
}

/* Of the channels' sums of squares. Their lengths are added, so that a few huge channels do not
 * hide what happens to the rest. */
static double total_of(const aotc_tensor *squares)
{
    double total = 0;
    for (int64_t i = 0; i < squares->shape.dims[0]; i++)
        total += sqrtf(((const float *)squares->data)[i]);
    return total * total;
}

static aotc_status see_twins(void *context, int64_t run, const aotc_tensor *outputs,
                             aotc_diag *diag)
{
    (void)run;
    (void)diag;
    calibration *c = context;
    for (size_t i = 0; i < c->candidates.count; i++) {
        candidate *layer = &c->candidates.items[i];
        if (layer->fate == QUANTIZED) {
            layer->own.noise += total_of(outputs++);
            layer->own.signal += total_of(outputs++);
        }
    }
    return AOTC_OK;
}

static aotc_status measure_layers(calibration *c)
{
    aotc_begin_stage(c->request->stages, "calibrating: each layer's own error");
    aotc_graph *graph;
    AOTC_TRY(open_graph(c, &graph));
    aotc_take_outputs(graph);
    for (size_t i = 0; i < c->candidates.count; i++) {
        candidate *layer = &c->candidates.items[i];
        aotc_node product = graph->nodes.items[layer->node];
        if (layer->fate == QUANTIZED &&
            !aotc_choose_coding(&product, layer->least, layer->greatest, layer->coding.channels,
                                c->arena, &layer->coding))
            layer->fate = HARMED;
        if (layer->fate != QUANTIZED)
            continue;
        aotc_value_id twin = aotc_add_quantized_twin(graph, &product, &layer->coding);
        aotc_value_id noise = aotc_add_zip((aotc_ops){graph, graph->arena}, twin,
                                           product.outputs[0], aotc_sub, AOTC_FLOAT32);
        AOTC_TRY(aotc_graph_status(graph, c->diag));
        probe(graph, noise, aotc_channel_axis(graph, &product), AOTC_REDUCE_SQUARE_SUM);
        probe(graph, product.outputs[0], aotc_channel_axis(graph, &product),
              AOTC_REDUCE_SQUARE_SUM);
    }
    if (c->arena->ran_out)
        return aotc_out_of_memory(c->diag);
    return run_graph(
        c, graph,
        (aotc_sample_runs){.end = aotc_min_i64(c->seen_runs, MOST_TWIN_RUNS), .see = see_twins});
}

static aotc_status see_outputs(void *context, int64_t run, const aotc_tensor *outputs,
                               aotc_diag *diag)
{
    (void)diag;
    calibration *c = context;
    for (size_t i = 0; i < c->output_count; i++) {
        aotc_tensor wanted = outputs[i];
        wanted.data = wanted_in(c, run)[i];
        aotc_add_deviation(&c->deviations[i], &wanted, outputs[i].data);
    }
    return AOTC_OK;
}

/* That of the worst output, with the layers that are quantized now. */
static aotc_status measure_error(calibration *c, int64_t first, int64_t end, double *out_error)
{
    aotc_graph *graph;
    AOTC_TRY(open_graph(c, &graph));
    weigh_gains(c, graph);
    aotc_output_smooth_values(graph);
    aotc_quantize(graph, c->quantization);
    for (size_t i = 0; i < c->output_count; i++)
        c->deviations[i] = (aotc_deviation){0};
    AOTC_TRY(
        run_graph(c, graph, (aotc_sample_runs){.first = first, .end = end, .see = see_outputs}));
    *out_error = 0;
    for (size_t i = 0; i < c->output_count; i++)
        *out_error = fmax(*out_error, aotc_relative_error(c->deviations[i]));
    return AOTC_OK;
}

/* The quantized layer with the largest error below `limit`, or NULL. */
static candidate *worst_below(const calibration *c, double limit)
{
    candidate *worst = NULL;
    for (size_t i = 0; i < c->candidates.count; i++) {
        candidate *layer = &c->candidates.items[i];
        double error = aotc_relative_error(layer->own);
        if (layer->fate == QUANTIZED && error < limit &&
            (!worst || error > aotc_relative_error(worst->own)))
            worst = layer;
    }
    return worst;
}

/* Leaves out the worst layers, until the rest have this share of the noise. Errors add as squares.
 */
static void spare_worst(calibration *c, double share)
{
    double total = 0;
    for (size_t i = 0; i < c->candidates.count; i++) {
        const candidate *layer = &c->candidates.items[i];
        total += layer->fate == QUANTIZED ? pow(aotc_relative_error(layer->own), 2) : 0;
    }
    candidate *worst;
    for (double left = total; left >= share * total && (worst = worst_below(c, INFINITY));) {
        worst->fate = HARMED;
        left -= pow(aotc_relative_error(worst->own), 2);
    }
}

static aotc_status meet_budget(calibration *c)
{
    for (size_t i = 0; i < c->candidates.count; i++) {
        candidate *layer = &c->candidates.items[i];
        if (layer->fate == QUANTIZED && aotc_relative_error(layer->own) > LAYER_BUDGET)
            layer->fate = HARMED;
    }
    for (int trial = 1; count_of(c, QUANTIZED) > 0; trial++) {
        double error;
        AOTC_TRY(measure_error(c, 0, c->trial_runs, &error));
        size_t count = count_of(c, QUANTIZED);
        aotc_begin_stage(c->request->stages,
                         "calibrating: with %zu layer%s in int8 the error is %.1f%%", count,
                         count == 1 ? "" : "s", 100 * error);
        if (error <= MODEL_BUDGET)
            break;
        /* A few layers often do most of the harm, so the steps start small. */
        spare_worst(c, 1 - (double)trial / MOST_TRIALS);
    }
    return AOTC_OK;
}

static aotc_status report(calibration *c)
{
    double error = 0;
    if (count_of(c, QUANTIZED) > 0)
        AOTC_TRY(measure_error(c, c->seen_runs, c->samples.runs, &error));
    aotc_model_notify(c->model, count_of(c, QUANTIZED) ? AOTC_NOTICE_CHOICE : AOTC_NOTICE_WARNING,
                      "layers in int8: %zu; left in float32: %zu that would be no faster, and %zu "
                      "that would lose too much",
                      count_of(c, QUANTIZED), count_of(c, NO_FASTER), count_of(c, HARMED));
    aotc_diag worst = {""};
    const candidate *layer = worst_below(c, INFINITY);
    for (int i = 0; layer && i < NAMED_LAYERS;
         i++, layer = worst_below(c, aotc_relative_error(layer->own)))
        aotc_diag_append(&worst, "%s'%s' (%.1f%%)", i ? ", " : "", layer->name,
                         100 * aotc_relative_error(layer->own));
    if (count_of(c, QUANTIZED) == 0) {
        c->quantization->layer_count = 0;
        return AOTC_OK;
    }
    aotc_model_notify(c->model, error > 2 * MODEL_BUDGET ? AOTC_NOTICE_WARNING : AOTC_NOTICE_CHOICE,
                      "the error against float32 is %.1f%% on the samples kept aside (%" PRId64
                      " of %" PRId64 " runs); the layers that lose most are %s",
                      100 * error, c->samples.runs - c->seen_runs, c->samples.runs, worst.message);
    return AOTC_OK;
}

static aotc_status calibrate(calibration *c)
{
    aotc_graph *graph;
    AOTC_TRY(open_graph(c, &graph));
    AOTC_TRY(aotc_read_samples(&c->request->samples, graph, &c->scratch, &c->samples, c->diag));
    c->seen_runs =
        c->samples.runs - aotc_min_i64(aotc_ceil_div(c->samples.runs, KEPT_ASIDE), MOST_KEPT_RUNS);
    c->trial_runs = aotc_min_i64(c->seen_runs, MOST_TRIAL_RUNS);
    AOTC_TRY(list_candidates(c, graph));
    if (c->candidates.count == 0) {
        aotc_model_notify(c->model, AOTC_NOTICE_WARNING,
                          "nothing is quantized: the model has no float convolution or dense layer "
                          "with constant weights outside its loops and recurrent layers");
        return AOTC_OK;
    }
    if (count_of(c, QUANTIZED) > 0) {
        AOTC_TRY(measure_ranges(c, graph));
        AOTC_TRY(measure_layers(c));
        AOTC_TRY(meet_budget(c));
    }
    return report(c);
}

aotc_status aotc_calibrate(const aotc_model *model, const aotc_import_options *import,
                           const aotc_target *target, const aotc_calibration_request *request,
                           aotc_arena *arena, aotc_quantization *out_quantization, aotc_diag *diag)
{
    *out_quantization = (aotc_quantization){0};
    calibration c = {.model = model,
                     .import = import,
                     .target = target,
                     .request = request,
                     .arena = arena,
                     .diag = diag,
                     .quantization = out_quantization};
    aotc_status status = calibrate(&c);
    aotc_arena_release(&c.graph_arena);
    aotc_arena_release(&c.scratch);
    return status;
}

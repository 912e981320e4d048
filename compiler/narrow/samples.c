#include "compiler/narrow/samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "compiler/custom_instance.h"
#include "ir/weights.h"

#define refuse(diag, ...) aotc_fail(diag, AOTC_ERR_ARGUMENT, __VA_ARGS__)

/* Gives `*array` the shape of one run's input. */
static bool cut_into_runs(const aotc_shape *port, aotc_tensor *array, int64_t *out_runs)
{
    aotc_shape all = array->shape, one = {port->rank};
    int skipped = all.rank - port->rank;
    if (all.rank == 0 || (skipped != 0 && skipped != 1))
        return false;
    for (int i = 0; i < port->rank; i++) {
        aotc_extent axis = aotc_axis(port, i);
        one.dims[i] =
            i + skipped > 0 ? all.dims[i + skipped] : aotc_max_i64(aotc_extent_low(axis), 1);
        if (!aotc_extent_is_open(axis) && one.dims[i] != axis.example)
            return false;
    }
    *out_runs = all.dims[0] / (skipped ? 1 : aotc_max_i64(one.dims[0], 1));
    array->shape = one;
    return true;
}

static aotc_status read_input(const aotc_feeds *feeds, const char *name, aotc_arena *arena,
                              aotc_tensor *input, int64_t *out_runs, aotc_diag *diag)
{
    const aotc_feed *feed = aotc_find_feed(feeds, name);
    if (!feed)
        return refuse(diag, "input '%s' has no samples; add --calibrate %s=FILE.npy", name, name);
    if (strcmp(feed->name, name) != 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED, "--calibrate takes no csr input, such as '%s'",
                         feed->name);
    aotc_shape port = input->shape;
    AOTC_TRY(aotc_feed_port(feeds, name, arena, input, diag));
    if (isinf(aotc_measure(input).greatest))
        return refuse(diag, "input '%s': %s holds a NaN or an infinity", name, feed->path);
    if (!cut_into_runs(&port, input, out_runs))
        return refuse(
            diag, "input '%s' is %s, and %s has shape %s; put samples along its first axis", name,
            AOTC_SHAPE_TEXT(&port), feed->path, AOTC_SHAPE_TEXT(&feed->array.shape));
    if (*out_runs < 2)
        return refuse(diag, "input '%s': %s fills %s; two are needed, to calibrate and to check",
                      name, feed->path, *out_runs ? "one run" : "no run");
    return AOTC_OK;
}

aotc_status aotc_read_samples(const aotc_named_files *files, const aotc_graph *graph,
                              aotc_arena *arena, aotc_samples *out_samples, aotc_diag *diag)
{
    const aotc_port_list *ports = &graph->inputs;
    for (size_t f = 0; f < files->count; f++) {
        size_t i = 0;
        while (i < ports->count && !aotc_input_feeds(files->items[f].name, ports->items[i].name))
            i++;
        if (i == ports->count)
            return refuse(diag, "--calibrate: the model has no input '%s'", files->items[f].name);
    }
    aotc_feeds feeds;
    AOTC_TRY(aotc_read_feeds(files, (aotc_pixel_source){0}, arena, &feeds, diag));
    aotc_tensor *inputs = aotc_arena_zeroed(arena, ports->count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(diag);
    *out_samples = (aotc_samples){.inputs = inputs};
    for (size_t i = 0; i < ports->count; i++) {
        int64_t runs = 0;
        inputs[i] = aotc_tensor_of(graph, ports->items[i].value);
        AOTC_TRY(read_input(&feeds, ports->items[i].name, arena, &inputs[i], &runs, diag));
        if (i > 0 && runs != out_samples->runs)
            return refuse(
                diag, "the samples fill %" PRId64 " runs of input '%s', and %" PRId64 " of '%s'",
                out_samples->runs, ports->items[0].name, runs, ports->items[i].name);
        out_samples->runs = runs;
    }
    return AOTC_OK;
}

/* Files are often sorted by class. Steps of the golden ratio spread any stretch of runs evenly over
 * the file, and with no common divisor they reach each place once. */
static size_t place_in_file(int64_t run, int64_t runs)
{
    const double golden_ratio = 1.618033988749895;
    int64_t step = (int64_t)((double)runs / golden_ratio);
    while (aotc_common_divisor(step, runs) != 1)
        step++;
    return (size_t)run * (size_t)step % (size_t)runs;
}

static aotc_status set_inputs(aotc_instance *instance, const aotc_graph *graph,
                              const aotc_samples *samples, int64_t run, aotc_diag *diag)
{
    size_t place = place_in_file(run, samples->runs);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const aotc_tensor *first = &samples->inputs[i];
        const char *data = (const char *)first->data + place * aotc_tensor_bytes(first);
        AOTC_TRY(aotc_instance_set_input(instance, i, first->dtype, (size_t)first->shape.rank,
                                         first->shape.dims, data, diag));
    }
    return aotc_instance_bind(instance, diag);
}

static aotc_status set_outputs(aotc_instance *instance, const aotc_graph *graph, aotc_arena *arena,
                               aotc_tensor *outputs, aotc_diag *diag)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const aotc_signature *signature = NULL;
        AOTC_TRY(aotc_instance_output(instance, i, &signature, diag));
        aotc_tensor port = aotc_tensor_of(graph, graph->outputs.items[i].value);
        outputs[i] = (aotc_tensor){port.dtype, {port.shape.rank}};
        for (int axis = 0; axis < port.shape.rank; axis++)
            outputs[i].shape.dims[axis] = aotc_signature_shape(signature)[axis];
        size_t bytes = aotc_tensor_bytes(&outputs[i]);
        void *data = aotc_arena_zeroed(arena, bytes, 1);
        if (!data)
            return aotc_out_of_memory(diag);
        outputs[i].data = data;
        AOTC_TRY(aotc_instance_set_output(instance, i, data, bytes, diag));
    }
    return AOTC_OK;
}

static aotc_status run_each(aotc_instance *instance, const aotc_graph *graph,
                            const aotc_samples *samples, aotc_sample_runs runs, aotc_diag *diag)
{
    aotc_tensor *outputs = aotc_arena_zeroed(graph->arena, graph->outputs.count, sizeof *outputs);
    if (!outputs)
        return aotc_out_of_memory(diag);
    for (int64_t run = runs.first; run < runs.end; run++) {
        AOTC_TRY(aotc_check_stop(runs.stop, diag));
        AOTC_TRY(set_inputs(instance, graph, samples, run, diag));
        if (run == runs.first)
            AOTC_TRY(set_outputs(instance, graph, graph->arena, outputs, diag));
        aotc_instance_set_seed(instance, (uint64_t)run);
        AOTC_TRY(aotc_instance_run(instance, diag));
        AOTC_TRY(runs.see(runs.context, run, outputs, diag));
    }
    return AOTC_OK;
}

aotc_status aotc_run_samples(aotc_graph *graph, const aotc_samples *samples, aotc_sample_runs runs,
                             aotc_diag *diag)
{
    /* Winograd's weights would take longer to prepare than a few runs gain from them. */
    aotc_compile_options options = {
        .standalone = true, .streams = 1, .products = AOTC_PRODUCTS_DIRECT, .stop = runs.stop};
    aotc_compiled compiled;
    AOTC_TRY(aotc_compile(graph, &options, &compiled, diag));
    aotc_plan *plan = NULL;
    aotc_instance *instance = NULL;
    aotc_status status = aotc_load_own_plan(
        &(aotc_plan_bytes){.bytes = compiled.bytes, .size = compiled.size}, &plan, diag);
    if (status == AOTC_OK)
        status = aotc_instance_for_graph(plan, graph, &instance, diag);
    if (status == AOTC_OK)
        status = run_each(instance, graph, samples, runs, diag);
    aotc_instance_destroy(instance);
    aotc_plan_release(plan);
    free(compiled.bytes);
    return status == AOTC_OK ? status
                             : aotc_annotate(diag, status, "on the samples of --calibrate");
}

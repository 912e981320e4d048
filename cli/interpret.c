/* aotc interpret */
#include <string.h>

#include "cli/command.h"
#include "cli/run/results.h"
#include "compiler/driver.h"
#include "ir/interpret/interpret.h"

static aotc_status import(const aotc_model *model, const aotc_arguments *arguments,
                          const aotc_feeds *feeds, aotc_arena *arena, aotc_graph **out_graph,
                          aotc_diag *diag)
{
    aotc_input_spec *specs = aotc_arena_zeroed(arena, feeds->count, sizeof *specs);
    if (!specs)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < feeds->count; i++)
        specs[i] = aotc_feed_spec(&feeds->items[i]);
    aotc_import_options options = aotc_import_options_of(&arguments->options);
    options.inputs = specs;
    options.input_count = feeds->count;
    options.inputs_are_data = true;
    return aotc_model_import(model, &options, arena, out_graph, diag);
}

static aotc_status evaluate(const aotc_graph *graph, const aotc_arguments *arguments,
                            const aotc_feeds *feeds, aotc_arena *arena, aotc_diag *diag)
{
    size_t count = graph->outputs.count;
    const void **inputs = aotc_arena_zeroed(arena, graph->inputs.count, sizeof *inputs);
    void **outputs = aotc_arena_zeroed(arena, count, sizeof *outputs);
    const char **names = aotc_arena_zeroed(arena, count, sizeof *names);
    aotc_tensor *results = aotc_arena_zeroed(arena, count, sizeof *results);
    if (!inputs || !outputs || !names || !results)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        aotc_port port = graph->inputs.items[i];
        aotc_tensor input = aotc_tensor_of(graph, port.value);
        AOTC_TRY(aotc_feed_port(feeds, port.name, arena, &input, diag));
        inputs[i] = input.data;
    }
    for (size_t i = 0; i < count; i++) {
        names[i] = graph->outputs.items[i].name;
        results[i] = aotc_tensor_of(graph, graph->outputs.items[i].value);
        results[i].data = outputs[i] = aotc_arena_zeroed(arena, aotc_tensor_bytes(&results[i]), 1);
        if (!outputs[i])
            return aotc_out_of_memory(diag);
    }
    aotc_seeding seeding = arguments->seeding;
    aotc_seeding_advance(&seeding);
    AOTC_TRY(aotc_interpret_with_key(graph, seeding.key, inputs, outputs, NULL, diag));
    for (; count > 0 && graph->outputs.items[count - 1].holds_shape_of > 0; count--) {
        aotc_shape *shape = &results[graph->outputs.items[count - 1].holds_shape_of - 1].shape;
        memcpy(shape->dims, outputs[count - 1], aotc_tensor_bytes(&results[count - 1]));
    }
    return aotc_deliver_results(arguments,
                                &(aotc_results){.count = count, .names = names, .tensors = results},
                                arena, diag);
}

static aotc_status interpret(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                             aotc_diag *diag)
{
    aotc_model *model = NULL;
    aotc_feeds feeds = {0};
    aotc_graph *graph = NULL;
    aotc_status status =
        aotc_open_source((aotc_model_source){.path = path}, &arguments->options, &model, diag);
    if (status == AOTC_OK)
        status = aotc_read_model_feeds(&arguments->options, arena, &feeds, diag);
    if (status == AOTC_OK)
        status = import(model, arguments, &feeds, arena, &graph, diag);
    if (status == AOTC_OK)
        status = evaluate(graph, arguments, &feeds, arena, diag);
    if (model)
        aotc_model_close(model);
    return status;
}

const aotc_command aotc_interpret_command = {
    .name = "interpret",
    .operand = "MODEL",
    .usage = "--input NAME=FILE... [-o OUT.npz] [flags]",
    .summary = "run a model in the reference interpreter",
    .details = "Runs a model without compiling it: slowly, with sums in double precision. Shapes\n"
               "come from the input files. Outputs are written or printed as by `aotc run`.",
    .flags = "-o --input --top --seed " AOTC_MODEL_FLAGS,
    .check_usage = aotc_check_results_usage,
    .run = interpret,
};

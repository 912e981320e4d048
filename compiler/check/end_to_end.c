#include "compiler/check/end_to_end.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/check/closeness.h"
#include "ir/interpret/interpret.h"
#include "passes/precision.h"

bool aotc_end_to_end_open(const aotc_graph *graph, double tolerance, aotc_arena *arena,
                          aotc_end_to_end *out_run)
{
    *out_run =
        (aotc_end_to_end){graph, arena, tolerance,
                          aotc_arena_zeroed(arena, graph->values.count, sizeof *out_run->values)};
    return out_run->values != NULL;
}

void aotc_end_to_end_forget(aotc_end_to_end *run, aotc_value_id value)
{
    free(run->values[value].elements);
    run->values[value].elements = NULL;
}

static bool has_jump(const aotc_graph *graph, aotc_graph *failures);

/* Whether the slightest change in that input can change the node's results outright. `failures`
 * learns if memory runs out. */
static bool jumps_with(const aotc_node *node, aotc_value_id input, aotc_graph *failures)
{
    switch (node->kind) {
    case AOTC_NODE_ROUTINE:
        return node->routine.kind != AOTC_ROUTINE_SCATTER &&
               node->routine.kind != AOTC_ROUTINE_GUARD &&
               node->routine.kind != AOTC_ROUTINE_CHOLESKY &&
               node->routine.kind != AOTC_ROUTINE_SOLVE;
    case AOTC_NODE_CUSTOM: return true;
    case AOTC_NODE_LOOP: return has_jump(node->subgraphs[0], failures);
    case AOTC_NODE_BRANCH:
        return has_jump(node->subgraphs[0], failures) || has_jump(node->subgraphs[1], failures);
    default: return aotc_jumps_with(failures, node, input);
    }
}

static bool has_jump(const aotc_graph *graph, aotc_graph *failures)
{
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        for (uint32_t i = 0; i < node->input_count; i++) {
            if (aotc_dtype_is_float(aotc_tensor_of(graph, node->inputs[i]).dtype) &&
                jumps_with(node, node->inputs[i], failures))
                return true;
        }
    }
    return false;
}

/* Gives each output elements of its own. */
static aotc_status run_node(aotc_end_to_end *run, const aotc_node *node,
                            const void *const *guided_inputs, aotc_arena *scratch, aotc_diag *diag)
{
    const void **inputs = aotc_arena_zeroed(scratch, node->input_count, sizeof *inputs);
    void **outputs = aotc_arena_zeroed(scratch, node->output_count, sizeof *outputs);
    if (!inputs || !outputs)
        return aotc_out_of_memory(diag);
    for (uint32_t i = 0; i < node->input_count; i++) {
        const void *own = run->values[node->inputs[i]].elements;
        inputs[i] = own ? own : guided_inputs[i];
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        aotc_tensor tensor = aotc_tensor_of(run->graph, node->outputs[i]);
        outputs[i] = run->values[node->outputs[i]].elements =
            malloc(aotc_tensor_bytes(&tensor) + 1);
        if (!outputs[i])
            return aotc_out_of_memory(diag);
    }
    return aotc_interpret_node(run->graph, node, inputs, outputs, diag);
}

static const char *describe_parting(const aotc_node *node, const aotc_diag *difference,
                                    aotc_arena *arena)
{
    const aotc_layer *layer = aotc_last_layer(node);
    return layer ? aotc_arena_format(arena, "in layer '%s' (%s), where %s", layer->name,
                                     layer->operator_name, difference->message)
                 : aotc_arena_format(arena, "where %s", difference->message);
}

static aotc_status judge_node(aotc_end_to_end *run, const aotc_node *node, void *const *outputs,
                              const double *const *magnitudes, aotc_arena *scratch, aotc_diag *diag)
{
    aotc_graph failures = {scratch};
    const char *earlier_parting = NULL;
    bool jumps = false, is_changed = false;
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_own_value input = run->values[node->inputs[i]];
        earlier_parting = earlier_parting ? earlier_parting : input.parting;
        jumps = jumps || (input.elements && jumps_with(node, node->inputs[i], &failures));
    }
    AOTC_TRY(aotc_graph_status(&failures, diag));
    /* Inputs that differ only by rounding have an equal right to either side of a jump. */
    bool may_be_tied = jumps && !earlier_parting;
    for (uint32_t i = 0; i < node->output_count; i++) {
        aotc_own_value *own = &run->values[node->outputs[i]];
        aotc_comparison both = {.wanted = aotc_tensor_of(run->graph, node->outputs[i]),
                                .found = outputs[i],
                                .magnitudes = magnitudes[i],
                                .wanted_by = "the interpreter"};
        both.wanted.data = own->elements;
        aotc_diag difference;
        double error;
        bool differs = aotc_compare(&both, run->tolerance, &error, &difference) != AOTC_OK;
        is_changed |= differs;
        if (may_be_tied || !memcmp(own->elements, outputs[i], aotc_tensor_bytes(&both.wanted))) {
            aotc_end_to_end_forget(run, node->outputs[i]);
        } else if (differs) {
            own->parting =
                earlier_parting ? earlier_parting : describe_parting(node, &difference, run->arena);
            if (!own->parting)
                return aotc_out_of_memory(diag);
        }
    }
    if (may_be_tied && is_changed && !aotc_list_push(run->arena, &run->ties, node))
        return aotc_out_of_memory(diag);
    return AOTC_OK;
}

aotc_status aotc_end_to_end_advance(aotc_end_to_end *run, const aotc_node *node,
                                    const void *const *inputs, void *const *outputs,
                                    const double *const *magnitudes, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_status status = run_node(run, node, inputs, &scratch, diag);
    if (status == AOTC_OK)
        status = judge_node(run, node, outputs, magnitudes, &scratch, diag);
    aotc_arena_release(&scratch);
    return status;
}

#include "compiler/check/verify.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/check/end_to_end.h"
#include "compiler/custom_instance.h"
#include "compiler/ports.h"
#include "ir/custom.h"
#include "ir/interpret/interpret.h"
#include "runtime/instance.h"
#include "runtime/observer.h"

/* What the plan held at a checkpoint, row-major. */
typedef struct capture {
    const aotc_checkpoint *checkpoint;
    void *elements;
    struct capture *next_of_step, *next_of_value;
} capture;

/* What is known of a value of the interpreter's run that the plan guides. */
typedef struct guided_value {
    double *magnitudes;
    bool is_from_plan; /* so later steps inherit no rounding from it */
    bool follows_loop; /* whose rounds' errors have added up in it */
    const char *miss;  /* where the plan first missed an exact value that leads to this one */
    size_t uses_left;
} guided_value;

typedef struct verifier {
    const aotc_graph *graph;
    const aotc_plan *plan;
    const aotc_compiled *compiled;
    const aotc_plan_operand *operands; /* at the graph's size, while there is an instance */
    aotc_arena *arena;                 /* for the result */
    aotc_arena scratch;
    aotc_diag *diag;
    const void **inputs;
    void **plan_outputs, **reference_outputs;
    capture **by_step, **by_value;
    guided_value *values;
    aotc_end_to_end end_to_end;
    aotc_verification *result;
} verifier;

static const aotc_tensor *tensor_of(const verifier *v, aotc_value_id value)
{
    return &v->graph->values.items[value].tensor;
}

/* Floats lie in [-1, 1). Integers are pixels if they are uint8, and else fit as indices. */
static void fill_at_random(const aotc_tensor *tensor, void *elements, uint64_t *state)
{
    for (int64_t i = aotc_shape_size(&tensor->shape); i-- > 0;) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        double unit = (double)(*state >> 40) * 0x1p-24;
        if (aotc_dtype_is_float(tensor->dtype))
            aotc_element_set_double(tensor->dtype, elements, i, 2 * unit - 1);
        else
            aotc_element_set_int(tensor->dtype, elements, i,
                                 (int64_t)(unit * (tensor->dtype == AOTC_UINT8 ? 256 : 2)));
    }
}

static void **allocate_ports(verifier *v, const aotc_port_list *ports, aotc_arena *arena)
{
    void **buffers = aotc_arena_zeroed(arena, ports->count, sizeof(void *));
    for (size_t i = 0; buffers && i < ports->count; i++) {
        size_t bytes = aotc_tensor_bytes(tensor_of(v, ports->items[i].value));
        if (!(buffers[i] = aotc_arena_zeroed(arena, bytes, 1)))
            return NULL;
    }
    return buffers;
}

static bool prepare_ports(verifier *v, const void *const *given)
{
    const aotc_port_list *ports = &v->graph->inputs;
    v->result->inputs = v->inputs = aotc_arena_copy(v->arena, given, ports->count, sizeof(void *));
    void **random = allocate_ports(v, ports, v->arena);
    v->plan_outputs = allocate_ports(v, &v->graph->outputs, &v->scratch);
    v->reference_outputs = allocate_ports(v, &v->graph->outputs, &v->scratch);
    if (!v->inputs || !random || !v->plan_outputs || !v->reference_outputs)
        return false;
    uint64_t state = 1;
    for (size_t i = 0; i < ports->count; i++) {
        if (!given[i]) {
            fill_at_random(tensor_of(v, ports->items[i].value), random[i], &state);
            v->inputs[i] = random[i];
        }
    }
    return true;
}

static aotc_status prepare_captures(verifier *v)
{
    const aotc_compiled *compiled = v->compiled;
    size_t step_count = v->plan->programs->record->steps.count;
    capture *captures =
        aotc_arena_zeroed(&v->scratch, compiled->checkpoints.count, sizeof *captures);
    v->by_step = aotc_arena_zeroed(&v->scratch, step_count, sizeof(capture *));
    v->by_value = aotc_arena_zeroed(&v->scratch, v->graph->values.count, sizeof(capture *));
    if (!captures || !v->by_step || !v->by_value)
        return aotc_out_of_memory(v->diag);
    for (size_t i = compiled->checkpoints.count; i-- > 0;) {
        const aotc_checkpoint *point = &compiled->checkpoints.items[i];
        const aotc_plan_step *step =
            point->step < step_count ? &v->plan->programs->steps[point->step] : NULL;
        if (!step || point->operand - step->operands.first >= step->operands.count ||
            point->source >= v->graph->values.count ||
            aotc_operand_bytes(&v->operands[point->operand]) !=
                (uint64_t)aotc_shape_size(&tensor_of(v, point->source)->shape) *
                    aotc_dtype_size(point->dtype))
            return aotc_fail(v->diag, AOTC_ERR_INTERNAL, "checkpoint %zu does not fit the model",
                             i);
        captures[i] = (capture){.checkpoint = point,
                                .next_of_step = v->by_step[point->step],
                                .next_of_value = v->by_value[point->source]};
        v->by_step[point->step] = v->by_value[point->source] = &captures[i];
    }
    return AOTC_OK;
}

/* Widens what the plan holds in a narrower type. */
static void copy_row_major(const aotc_tensor *tensor, const aotc_checkpoint *point,
                           const aotc_plan_operand *operand, const char *from, char *to)
{
    const uint8_t *order = point->order;
    size_t size = aotc_dtype_size(point->dtype);
    int64_t strides[AOTC_MAX_RANK];
    int64_t index[AOTC_MAX_RANK] = {0};
    aotc_shape_strides(&tensor->shape, strides);
    int64_t at = 0;
    for (uint64_t run = 0; run < operand->run_count; run++) {
        for (uint64_t byte = 0; byte < operand->run_bytes; byte += size) {
            const char *element = from + run * operand->run_stride + byte;
            if (point->dtype == tensor->dtype)
                memcpy(to + (size_t)at * size, element, size);
            else
                aotc_element_set_double(tensor->dtype, to, at,
                                        aotc_element_as_double(point->dtype, element, 0));
            for (int i = tensor->shape.rank; i-- > 0;) {
                at += strides[order[i]];
                if (++index[i] < tensor->shape.dims[order[i]])
                    break;
                at -= index[i] * strides[order[i]];
                index[i] = 0;
            }
        }
    }
}

static aotc_status capture_step(void *context, uint32_t step, void *const *operands)
{
    verifier *v = context;
    for (capture *c = v->by_step[step]; c; c = c->next_of_step) {
        const aotc_checkpoint *point = c->checkpoint;
        const aotc_tensor *tensor = tensor_of(v, point->source);
        c->elements = aotc_arena_zeroed(&v->scratch, aotc_tensor_bytes(tensor), 1);
        if (!c->elements)
            return aotc_out_of_memory(v->diag);
        copy_row_major(tensor, point, &v->operands[point->operand],
                       operands[point->operand - v->plan->programs->steps[step].operands.first],
                       c->elements);
    }
    return AOTC_OK;
}

static aotc_status set_inputs(const verifier *v, aotc_instance *instance)
{
    for (size_t i = 0; i < v->graph->inputs.count; i++) {
        aotc_tensor tensor = *tensor_of(v, v->graph->inputs.items[i].value);
        tensor.data = v->inputs[i];
        AOTC_TRY(aotc_feed_instance(instance, i, &tensor, v->diag));
    }
    return AOTC_OK;
}

static aotc_status check_output_shape(const verifier *v, size_t number, const aotc_signature *found)
{
    const aotc_port *port = &v->graph->outputs.items[number];
    const aotc_shape *wanted = &tensor_of(v, port->value)->shape;
    if (memcmp(aotc_signature_shape(found), wanted->dims, (size_t)wanted->rank * sizeof(int64_t)) ==
        0)
        return AOTC_OK;
    return aotc_fail(v->diag, AOTC_ERR_MISMATCH,
                     "output '%s' should be %s, and has another shape in the plan", port->name,
                     AOTC_SHAPE_TEXT(wanted));
}

static aotc_status open_instance(verifier *v, aotc_instance **out)
{
    AOTC_TRY(aotc_instance_for_graph(v->plan, v->graph, out, v->diag));
    aotc_instance *instance = *out;
    AOTC_TRY(set_inputs(v, instance));
    AOTC_TRY(aotc_instance_bind(instance, v->diag));
    v->operands = instance->programs->program->operands;
    for (size_t i = 0; i < aotc_plan_output_count(v->plan); i++) {
        const aotc_signature *output = NULL;
        AOTC_TRY(aotc_instance_output(instance, i, &output, v->diag));
        AOTC_TRY(check_output_shape(v, i, output));
        AOTC_TRY(aotc_instance_set_output(instance, i, v->plan_outputs[i], output->bytes, v->diag));
    }
    return AOTC_OK;
}

static aotc_status take_states(verifier *v, const aotc_state *state)
{
    for (size_t i = 0; i < aotc_plan_state_count(v->plan); i++) {
        size_t number = aotc_plan_output_count(v->plan) + i;
        const aotc_signature *held = aotc_state_signature(state, i);
        AOTC_TRY(check_output_shape(v, number, held));
        AOTC_TRY(aotc_state_get(state, i, v->plan_outputs[number], held->bytes, v->diag));
    }
    return AOTC_OK;
}

/* The graph's last outputs may hold the true shapes of others. */
static aotc_status take_true_shapes(verifier *v, aotc_instance *instance)
{
    for (size_t i = aotc_program_output_count(v->plan->programs); i < v->graph->outputs.count;
         i++) {
        const aotc_signature *result = NULL;
        AOTC_TRY(aotc_instance_result(instance, v->graph->outputs.items[i].holds_shape_of - 1,
                                      &result, v->diag));
        memcpy(v->plan_outputs[i], aotc_signature_shape(result),
               aotc_signature_rank(result) * sizeof(int64_t));
    }
    return AOTC_OK;
}

static aotc_status run_twice(verifier *v, aotc_instance **instance)
{
    AOTC_TRY(open_instance(v, instance));
    AOTC_TRY(prepare_captures(v));
    aotc_instance_set_seed(*instance, 0); /* as aotc_interpret() does */
    AOTC_TRY(aotc_instance_run_observed(*instance, capture_step, v, v->diag));
    /* A custom operator may remember that run, and the interpreter's will have seen none. */
    if (aotc_graph_has_custom(v->graph)) {
        aotc_instance_destroy(*instance);
        AOTC_TRY(open_instance(v, instance));
    }
    aotc_instance_set_seed(*instance, 0);
    AOTC_TRY(set_inputs(v, *instance));
    /* The outputs that count are those of an ordinary run, with its streams side by side. */
    AOTC_TRY(aotc_instance_run(*instance, v->diag));
    AOTC_TRY(take_states(v, aotc_instance_state(*instance)));
    return take_true_shapes(v, *instance);
}

static aotc_status run_plan(verifier *v)
{
    aotc_instance *instance = NULL;
    aotc_status status = run_twice(v, &instance);
    aotc_instance_destroy(instance);
    return status;
}

/* `elements` are the guided run's. */
static aotc_comparison comparison_of(const verifier *v, aotc_value_id value, const void *found,
                                     const void *elements)
{
    aotc_comparison both = {.wanted = *tensor_of(v, value),
                            .found = found,
                            .magnitudes = v->values[value].magnitudes,
                            .wanted_by = "the interpreter"};
    both.wanted.data = elements;
    return both;
}

static aotc_status compare_step(verifier *v, aotc_value_id value, const aotc_comparison *both,
                                double *out_error)
{
    bool is_rounded = aotc_precision_of(v->plan->programs->record) != AOTC_PRECISION_FLOAT32;
    bool has_added_up = is_rounded && v->values[value].follows_loop;
    aotc_status status =
        aotc_compare(both, has_added_up ? v->result->output_tolerance : v->result->tolerance,
                     out_error, v->diag);
    v->result->tensor_count++;
    double *largest = has_added_up ? &v->result->output_error : &v->result->error;
    *largest = fmax(*largest, *out_error);
    return status;
}

static aotc_status blame_miss(const verifier *v, aotc_value_id value)
{
    if (v->values[value].miss)
        aotc_diag_append(v->diag, "; before that, %s", v->values[value].miss);
    return AOTC_ERR_MISMATCH;
}

static void blame_step(const verifier *v, const aotc_layer *layer, uint32_t number)
{
    const aotc_plan_step *step = &v->plan->programs->steps[number];
    if (layer)
        aotc_diag_prefix(v->diag, "layer '%s' (%s) differs", layer->name, layer->operator_name);
    aotc_diag_append(v->diag, "; it comes from step %" PRIu32 " (%s)", number,
                     aotc_program_string(v->plan->programs, step->label));
    for (uint32_t i = 0; step->layers.count > 1 && i < step->layers.count; i++) {
        const aotc_plan_layer *fused =
            &v->plan->programs->layers[v->plan->programs->numbers[step->layers.first + i]];
        aotc_diag_append(v->diag, "%s'%s'", i ? ", " : ", which computes ",
                         aotc_program_string(v->plan->programs, fused->name));
    }
}

static bool record_error(verifier *v, const aotc_layer *layer, double error)
{
    size_t count = v->result->layers.count;
    aotc_layer_error *last = count > 0 ? &v->result->layers.items[count - 1] : NULL;
    if (!last || last->layer != layer)
        return aotc_list_push(v->arena, &v->result->layers, (aotc_layer_error){layer, error});
    last->error = fmax(last->error, error);
    return true;
}

/* Takes the plan's elements in place of those that were rounded. The exact ones stay, so that a
 * later step differs if missing them matters. Returns the position of one that the plan misses, a
 * zero if there is any, or else -1. */
static int64_t adopt(const aotc_comparison *both, char *elements)
{
    aotc_dtype dtype = both->wanted.dtype;
    size_t size = aotc_dtype_size(dtype);
    int64_t missed = -1, missed_zero = -1;
    for (int64_t i = aotc_shape_size(&both->wanted.shape); i-- > 0;) {
        double wanted = aotc_element_as_double(dtype, elements, i);
        if (both->magnitudes[i] == 0 && !isnan(wanted) &&
            wanted != aotc_element_as_double(dtype, both->found, i))
            *(wanted == 0 ? &missed_zero : &missed) = i;
        else
            memcpy(elements + (size_t)i * size, (const char *)both->found + (size_t)i * size, size);
    }
    return missed_zero >= 0 ? missed_zero : missed;
}

static aotc_status follow_plan(verifier *v, const aotc_layer *layer, guided_value *value,
                               const aotc_comparison *both, void *elements)
{
    int64_t missed = adopt(both, elements);
    value->is_from_plan = true;
    if (missed < 0 || value->miss) {
        value->miss = missed < 0 ? NULL : value->miss;
        return AOTC_OK;
    }
    aotc_diag text;
    aotc_describe_element(both, missed, &text);
    aotc_diag_prefix(&text, "layer '%s' (%s) misses an exact value", layer ? layer->name : "",
                     layer ? layer->operator_name : "");
    value->miss = aotc_arena_string(&v->scratch, text.message);
    return value->miss ? AOTC_OK : aotc_out_of_memory(v->diag);
}

static aotc_status check_value(verifier *v, const aotc_node *node, aotc_value_id value,
                               void *elements)
{
    const aotc_layer *layer = aotc_last_layer(node);
    aotc_comparison both = {0};
    for (const capture *c = v->by_value[value]; c; c = c->next_of_value) {
        /* The runtime does not show the steps inside loops and branches. */
        if (!c->elements)
            continue;
        both = comparison_of(v, value, c->elements, elements);
        double error;
        if (compare_step(v, value, &both, &error) != AOTC_OK) {
            blame_step(v, layer, c->checkpoint->step);
            return blame_miss(v, value);
        }
        if (layer && !record_error(v, layer, error))
            return aotc_out_of_memory(v->diag);
    }
    return both.found ? follow_plan(v, layer, &v->values[value], &both, elements) : AOTC_OK;
}

static void forget(verifier *v, aotc_value_id value)
{
    free(v->values[value].magnitudes);
    v->values[value].magnitudes = NULL;
    aotc_end_to_end_forget(&v->end_to_end, value);
}

/* `magnitudes` has room for those of the node's inputs, and then of its outputs. */
static aotc_status check_node(verifier *v, const aotc_node *node, const void *const *inputs,
                              void *const *outputs, const double **magnitudes)
{
    const char *miss = NULL;
    bool follows_loop = node->subgraphs[0];
    for (uint32_t i = 0; i < node->input_count; i++) {
        const guided_value *input = &v->values[node->inputs[i]];
        magnitudes[i] = input->is_from_plan ? NULL : input->magnitudes;
        miss = miss ? miss : input->miss;
        follows_loop |= input->follows_loop && !input->is_from_plan;
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        guided_value *value = &v->values[node->outputs[i]];
        aotc_tensor output = *tensor_of(v, node->outputs[i]);
        output.data = outputs[i];
        value->miss = miss;
        value->follows_loop = follows_loop;
        value->magnitudes = malloc(((size_t)aotc_shape_size(&output.shape) + 1) * sizeof(double));
        if (!value->magnitudes)
            return aotc_out_of_memory(v->diag);
        magnitudes[node->input_count + i] = value->magnitudes;
        AOTC_TRY(aotc_measure_magnitudes(v->graph, node, inputs, magnitudes, &output,
                                         value->magnitudes, v->diag));
        AOTC_TRY(check_value(v, node, node->outputs[i], outputs[i]));
    }
    return aotc_end_to_end_advance(&v->end_to_end, node, inputs, outputs,
                                   magnitudes + node->input_count, v->diag);
}

static aotc_status see_node(void *context, const aotc_node *node, const void *const *inputs,
                            void *const *outputs, aotc_diag *diag)
{
    verifier *v = context;
    const double **magnitudes =
        aotc_arena_zeroed(&v->scratch, node->input_count + node->output_count, sizeof *magnitudes);
    AOTC_TRY(magnitudes ? check_node(v, node, inputs, outputs, magnitudes)
                        : aotc_out_of_memory(diag));
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (--v->values[node->inputs[i]].uses_left == 0)
            forget(v, node->inputs[i]);
    }
    return AOTC_OK;
}

static bool prepare_values(verifier *v)
{
    const aotc_graph *graph = v->graph;
    if (!aotc_end_to_end_open(graph, v->result->output_tolerance, &v->scratch, &v->end_to_end) ||
        !(v->values = aotc_arena_zeroed(&v->scratch, graph->values.count, sizeof *v->values)))
        return false;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        for (uint32_t i = 0; i < graph->nodes.items[n].input_count; i++)
            v->values[graph->nodes.items[n].inputs[i]].uses_left++;
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        v->values[graph->outputs.items[i].value].uses_left++;
    return true;
}

/* Against the guided run, and then against the interpreter's own. */
static aotc_status check_output(verifier *v, size_t number)
{
    const aotc_port *port = &v->graph->outputs.items[number];
    aotc_comparison both =
        comparison_of(v, port->value, v->plan_outputs[number], v->reference_outputs[number]);
    double error;
    if (compare_step(v, port->value, &both, &error) != AOTC_OK) {
        aotc_diag_prefix(v->diag, "output '%s' differs", port->name);
        return blame_miss(v, port->value);
    }
    aotc_own_value own = v->end_to_end.values[port->value];
    both.wanted.data = own.elements ? own.elements : both.wanted.data;
    if (aotc_compare(&both, v->end_to_end.tolerance, &error, v->diag) != AOTC_OK) {
        aotc_diag_prefix(v->diag, "output '%s' differs end to end", port->name);
        if (own.parting)
            aotc_diag_append(v->diag, "; smaller errors first grow too large %s", own.parting);
        return AOTC_ERR_MISMATCH;
    }
    v->result->output_error = fmax(v->result->output_error, error);
    if (aotc_is_all_nan(&both.wanted) &&
        !aotc_list_push(v->arena, &v->result->nan_outputs, port->name))
        return aotc_out_of_memory(v->diag);
    return AOTC_OK;
}

static aotc_status record_ties(verifier *v)
{
    const aotc_layer *last = NULL;
    for (size_t i = 0; i < v->end_to_end.ties.count; i++) {
        const aotc_layer *layer = aotc_last_layer(v->end_to_end.ties.items[i]);
        if (layer && layer != last && !aotc_list_push(v->arena, &v->result->ties, layer))
            return aotc_out_of_memory(v->diag);
        last = layer;
    }
    return AOTC_OK;
}

static bool has_float16(const aotc_graph *graph)
{
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        for (uint32_t i = 0; i < node->output_count; i++) {
            if (aotc_tensor_of(graph, node->outputs[i]).dtype == AOTC_FLOAT16)
                return true;
        }
    }
    return false;
}

/* A GPU's products of float16 round their sums once, after the epilogue. */
static void choose_tolerances(const verifier *v)
{
    const aotc_program *program = v->plan->programs;
    bool is_half = has_float16(v->graph);
    aotc_tolerances allowed = aotc_tolerances_of(aotc_precision_of(program->record), is_half);
    if (program->cuda && is_half)
        allowed.step = fmax(allowed.step, aotc_tolerances_of(AOTC_PRECISION_FLOAT16, true).step);
    v->result->tolerance = allowed.step;
    v->result->output_tolerance = allowed.model;
}

static aotc_status run_both(verifier *v, const void *const *inputs)
{
    choose_tolerances(v);
    if (!prepare_ports(v, inputs) || !prepare_values(v))
        return aotc_out_of_memory(v->diag);
    AOTC_TRY(run_plan(v));
    aotc_node_observer observer = {see_node, v};
    AOTC_TRY(aotc_interpret(v->graph, v->inputs, v->reference_outputs, &observer, v->diag));
    for (size_t i = 0; i < v->graph->outputs.count; i++)
        AOTC_TRY(check_output(v, i));
    return record_ties(v);
}

aotc_status aotc_verify(const aotc_graph *reference, const aotc_compiled *compiled,
                        const void *const *inputs, aotc_arena *arena, aotc_verification *out_result,
                        aotc_diag *diag)
{
    *out_result = (aotc_verification){0};
    aotc_plan *plan;
    AOTC_TRY(aotc_plan_load_memory(compiled->bytes, compiled->size, &plan, diag));
    verifier v = {.graph = reference,
                  .plan = plan,
                  .compiled = compiled,
                  .arena = arena,
                  .diag = diag,
                  .result = out_result};
    aotc_status status = run_both(&v, inputs);
    for (aotc_value_id value = 0; v.values && value < reference->values.count; value++)
        forget(&v, value);
    aotc_arena_release(&v.scratch);
    aotc_plan_release(plan);
    return status;
}

#include "compiler/verify.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "compiler/custom_instance.h"
#include "ir/custom.h"
#include "ir/interpret.h"
#include "runtime/observer.h"
#include "runtime/plan.h"

/* What the plan held at a checkpoint, row-major. */
typedef struct capture {
    const aotc_checkpoint *checkpoint;
    void *elements;
    struct capture *next_of_step, *next_of_value;
} capture;

typedef struct verifier {
    const aotc_graph *graph;
    const aotc_plan *plan;
    aotc_arena *arena; /* for the result */
    aotc_arena scratch;
    aotc_diag *diag;
    const void **inputs;
    void **plan_outputs, **reference_outputs;
    capture **by_step, **by_value;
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

static void **allocate_ports(verifier *v, const aotc_port_list *ports)
{
    void **buffers = aotc_arena_zeroed(&v->scratch, ports->count, sizeof(void *));
    for (size_t i = 0; buffers && i < ports->count; i++) {
        size_t bytes = aotc_tensor_bytes(tensor_of(v, ports->items[i].value));
        if (!(buffers[i] = aotc_arena_zeroed(&v->scratch, bytes, 1)))
            return NULL;
    }
    return buffers;
}

static bool prepare_ports(verifier *v, const void *const *given)
{
    const aotc_port_list *ports = &v->graph->inputs;
    v->inputs = aotc_arena_copy(&v->scratch, given, ports->count, sizeof(void *));
    void **random = allocate_ports(v, ports);
    v->plan_outputs = allocate_ports(v, &v->graph->outputs);
    v->reference_outputs = allocate_ports(v, &v->graph->outputs);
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

static aotc_status prepare_captures(verifier *v, const aotc_compiled *compiled)
{
    size_t step_count = v->plan->program->steps.count;
    capture *captures =
        aotc_arena_zeroed(&v->scratch, compiled->checkpoints.count, sizeof *captures);
    v->by_step = aotc_arena_zeroed(&v->scratch, step_count, sizeof(capture *));
    v->by_value = aotc_arena_zeroed(&v->scratch, v->graph->values.count, sizeof(capture *));
    if (!captures || !v->by_step || !v->by_value)
        return aotc_out_of_memory(v->diag);
    for (size_t i = compiled->checkpoints.count; i-- > 0;) {
        const aotc_checkpoint *point = &compiled->checkpoints.items[i];
        const aotc_plan_step *step = point->step < step_count ? &v->plan->steps[point->step] : NULL;
        if (!step || point->operand - step->operands.first >= step->operands.count ||
            point->source >= v->graph->values.count ||
            aotc_operand_bytes(&v->plan->operands[point->operand]) !=
                aotc_tensor_bytes(tensor_of(v, point->source)))
            return aotc_fail(v->diag, AOTC_ERR_INTERNAL, "checkpoint %zu does not fit the model",
                             i);
        captures[i] = (capture){point, NULL, v->by_step[point->step], v->by_value[point->source]};
        v->by_step[point->step] = v->by_value[point->source] = &captures[i];
    }
    return AOTC_OK;
}

static void copy_row_major(const aotc_tensor *tensor, const uint8_t *order,
                           const aotc_plan_operand *operand, const char *from, char *to)
{
    size_t size = aotc_dtype_size(tensor->dtype);
    int64_t strides[AOTC_MAX_RANK];
    int64_t index[AOTC_MAX_RANK] = {0};
    aotc_shape_strides(&tensor->shape, strides);
    int64_t at = 0;
    for (uint64_t run = 0; run < operand->run_count; run++) {
        for (uint64_t byte = 0; byte < operand->run_bytes; byte += size) {
            memcpy(to + (size_t)at * size, from + run * operand->run_stride + byte, size);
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
        copy_row_major(tensor, point->order, &v->plan->operands[point->operand],
                       operands[point->operand - v->plan->steps[step].operands.first], c->elements);
    }
    return AOTC_OK;
}

static aotc_status open_instance(verifier *v, aotc_instance **out)
{
    AOTC_TRY(aotc_instance_for_graph(v->plan, v->graph, out, v->diag));
    aotc_instance *instance = *out;
    for (size_t i = 0; i < v->graph->inputs.count; i++) {
        const aotc_tensor *tensor = tensor_of(v, v->graph->inputs.items[i].value);
        AOTC_TRY(aotc_instance_set_input(instance, i, tensor->dtype, (size_t)tensor->shape.rank,
                                         tensor->shape.dims, v->inputs[i], v->diag));
    }
    for (size_t i = 0; i < v->graph->outputs.count; i++) {
        size_t bytes = aotc_tensor_bytes(tensor_of(v, v->graph->outputs.items[i].value));
        AOTC_TRY(aotc_instance_set_output(instance, i, v->plan_outputs[i], bytes, v->diag));
    }
    return AOTC_OK;
}

static aotc_status run_twice(verifier *v, aotc_instance **instance)
{
    AOTC_TRY(open_instance(v, instance));
    AOTC_TRY(aotc_instance_run_observed(*instance, capture_step, v, v->diag));
    /* A custom operator may remember that run, and the interpreter's will have seen none. */
    if (aotc_graph_has_custom(v->graph)) {
        aotc_instance_destroy(*instance);
        AOTC_TRY(open_instance(v, instance));
    }
    /* The outputs that count are those of an ordinary run, with its streams side by side. */
    return aotc_instance_run(*instance, v->diag);
}

static aotc_status run_plan(verifier *v)
{
    aotc_instance *instance = NULL;
    aotc_status status = run_twice(v, &instance);
    aotc_instance_destroy(instance);
    return status;
}

/* Infinite where a NaN or an infinity is not matched. */
static double distance(aotc_dtype dtype, const void *found, const void *wanted, int64_t at)
{
    double a = aotc_element_as_double(dtype, found, at);
    double b = aotc_element_as_double(dtype, wanted, at);
    if (!aotc_dtype_is_float(dtype)) {
        bool equal =
            aotc_element_as_int(dtype, found, at) == aotc_element_as_int(dtype, wanted, at);
        return equal ? 0 : fmax(1, fabs(a - b));
    }
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    if (!isfinite(a) || !isfinite(b))
        return INFINITY;
    /* Nearly equal floats may round to neighbouring halves, and plans may flush denormals. */
    if (dtype == AOTC_FLOAT16)
        return abs(((const uint16_t *)found)[at] - ((const uint16_t *)wanted)[at]) == 1
                   ? 0
                   : fabs(a - b);
    return dtype == AOTC_FLOAT32 && fabs(a - b) < FLT_MIN ? 0 : fabs(a - b);
}

static aotc_number_text format_element(aotc_dtype dtype, const void *elements, int64_t at)
{
    aotc_number_text number;
    double real = aotc_element_as_double(dtype, elements, at);
    if (aotc_dtype_is_float(dtype))
        return dtype == AOTC_FLOAT64 ? aotc_format_double(real) : aotc_format_float((float)real);
    snprintf(number.text, sizeof number.text, "%" PRId64, aotc_element_as_int(dtype, elements, at));
    return number;
}

/* To three significant digits. */
static aotc_number_text format_roughly(double positive)
{
    double unit = pow(10, floor(log10(positive)) - 2);
    return aotc_format_float((float)(round(positive / unit) * unit));
}

static aotc_shape position_of(const aotc_shape *shape, int64_t at)
{
    aotc_shape position = *shape;
    for (int i = shape->rank; i-- > 0; at /= shape->dims[i])
        position.dims[i] = at % shape->dims[i];
    return position;
}

/* Integers must be equal. A mismatch's message is to be prefixed with what differs. */
static aotc_status compare(verifier *v, const aotc_tensor *tensor, const void *found,
                           const void *wanted, double *out_error)
{
    double scale = 0, worst = 0;
    int64_t worst_at = 0;
    for (int64_t i = 0, size = aotc_shape_size(&tensor->shape); i < size; i++) {
        double magnitude = fabs(aotc_element_as_double(tensor->dtype, wanted, i));
        double gap = distance(tensor->dtype, found, wanted, i);
        scale = isfinite(magnitude) && magnitude > scale ? magnitude : scale;
        worst_at = gap > worst ? i : worst_at;
        worst = gap > worst ? gap : worst;
    }
    *out_error = worst > 0 ? worst / scale : 0;
    v->result->tensor_count++;
    v->result->error = fmax(v->result->error, *out_error);
    double allowed = aotc_dtype_is_float(tensor->dtype) ? AOTC_VERIFY_TOLERANCE : 0;
    if (*out_error <= allowed)
        return AOTC_OK;
    aotc_shape position = position_of(&tensor->shape, worst_at);
    aotc_diag_set(v->diag, "at %s of %s the plan has %s and the interpreter %s",
                  AOTC_SHAPE_TEXT(&position), AOTC_SHAPE_TEXT(&tensor->shape),
                  format_element(tensor->dtype, found, worst_at).text,
                  format_element(tensor->dtype, wanted, worst_at).text);
    if (isfinite(*out_error) && allowed > 0) {
        aotc_diag_append(v->diag, ", an error of %s of the largest magnitude, where %s is allowed",
                         format_roughly(*out_error).text, aotc_format_double(allowed).text);
    }
    return AOTC_ERR_MISMATCH;
}

static aotc_status blame_step(const verifier *v, const aotc_layer *layer, uint32_t number)
{
    const aotc_plan_step *step = &v->plan->steps[number];
    if (layer)
        aotc_diag_prefix(v->diag, "layer '%s' (%s) differs", layer->name, layer->operator_name);
    aotc_diag_append(v->diag, "; it comes from step %" PRIu32 " (%s)", number,
                     aotc_plan_string(v->plan, step->label));
    for (uint32_t i = 0; step->layers.count > 1 && i < step->layers.count; i++) {
        const aotc_plan_layer *fused = &v->plan->layers[v->plan->numbers[step->layers.first + i]];
        aotc_diag_append(v->diag, "%s'%s'", i ? ", " : ", which computes ",
                         aotc_plan_string(v->plan, fused->name));
    }
    return AOTC_ERR_MISMATCH;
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

static aotc_status compare_value(void *context, const aotc_node *node, aotc_value_id value,
                                 void *elements, aotc_diag *diag)
{
    verifier *v = context;
    const aotc_layer *layer = node->layer_count > 0 ? node->layers[node->layer_count - 1] : NULL;
    const void *captured = NULL;
    for (const capture *c = v->by_value[value]; c; c = c->next_of_value) {
        /* The runtime does not show the steps inside loops and branches. */
        if (!c->elements)
            continue;
        double error;
        if (compare(v, tensor_of(v, value), c->elements, elements, &error) != AOTC_OK)
            return blame_step(v, layer, c->checkpoint->step);
        if (layer && !record_error(v, layer, error))
            return aotc_out_of_memory(diag);
        captured = c->elements;
    }
    if (captured)
        memcpy(elements, captured, aotc_tensor_bytes(tensor_of(v, value)));
    return AOTC_OK;
}

static aotc_status run_both(verifier *v, const aotc_compiled *compiled, const void *const *inputs)
{
    if (!prepare_ports(v, inputs))
        return aotc_out_of_memory(v->diag);
    AOTC_TRY(prepare_captures(v, compiled));
    AOTC_TRY(run_plan(v));
    aotc_value_observer observer = {compare_value, v};
    AOTC_TRY(aotc_interpret(v->graph, v->inputs, v->reference_outputs, &observer, v->diag));
    for (size_t i = 0; i < v->graph->outputs.count; i++) {
        const aotc_port *port = &v->graph->outputs.items[i];
        double error;
        if (compare(v, tensor_of(v, port->value), v->plan_outputs[i], v->reference_outputs[i],
                    &error) != AOTC_OK)
            return aotc_annotate(v->diag, AOTC_ERR_MISMATCH, "output '%s' differs", port->name);
    }
    return AOTC_OK;
}

aotc_status aotc_verify(const aotc_graph *reference, const aotc_compiled *compiled,
                        const void *const *inputs, aotc_arena *arena, aotc_verification *out_result,
                        aotc_diag *diag)
{
    *out_result = (aotc_verification){0};
    aotc_plan *plan;
    AOTC_TRY(aotc_plan_load_memory(compiled->bytes, compiled->size, &plan, diag));
    verifier v = {reference, plan, arena, .diag = diag, .result = out_result};
    aotc_status status = run_both(&v, compiled, inputs);
    aotc_arena_release(&v.scratch);
    aotc_plan_release(plan);
    return status;
}

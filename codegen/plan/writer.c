#include "codegen/plan/writer.h"

#include <string.h>

#include "base/checked.h"
#include "codegen/plan/feature_records.h"
#include "codegen/plan/guards.h"
#include "codegen/plan/port_records.h"
#include "codegen/plan/renaming.h"
#include "codegen/plan/table_records.h"
#include "ir/custom.h"
#include "target/cost.h"

typedef struct writer {
    const aotc_plan_source *source;
    aotc_back_end *back_end;
    aotc_image *image;
    aotc_compiled *compiled;
    uint32_t buffer_count;
    aotc_extent host_bytes;
    bool guards_wait;
    aotc_diag *diag;
} writer;

static aotc_status write_node(writer *w, const aotc_frame *f, uint32_t number);

static aotc_frame open_frame(writer *w, aotc_graph *graph, const aotc_placement *placement)
{
    aotc_frame f = {graph, placement, placement->arena_offset, w->buffer_count};
    w->buffer_count += (uint32_t)graph->values.count;
    return f;
}

static bool is_empty(const aotc_open_operand *operand)
{
    return aotc_extent_is(operand->run_bytes, 0);
}

static aotc_open_operand written(aotc_open_operand operand)
{
    operand.record.flags = AOTC_OPERAND_WRITTEN;
    return operand;
}

static aotc_plan_range add_layers(writer *w, const aotc_node *node)
{
    aotc_image *image = w->image;
    aotc_plan_range range = {(uint32_t)image->numbers.count, node->layer_count};
    for (uint32_t i = 0; i < node->layer_count; i++) {
        uint32_t number = aotc_image_layer(image, node->layers[i]);
        aotc_image_add(image, numbers, number);
    }
    return range;
}

/* A step's operands are those added between these two calls. */
static aotc_plan_step begin_step(writer *w, const aotc_frame *f, const aotc_node *node)
{
    return (aotc_plan_step){.kernel = AOTC_PLAN_NONE,
                            .stream = f->stream,
                            .signal = AOTC_PLAN_NONE,
                            .layers = add_layers(w, node),
                            .operands.first = (uint32_t)w->image->operands.count};
}

static void add_operand(writer *w, aotc_open_operand operand)
{
    aotc_image_operand(w->image, &operand);
}

/* Of the step that is about to end. */
static uint64_t patch_step(const writer *w, aotc_patch_field field, aotc_extent extent)
{
    return aotc_image_patch(w->image, field, (uint32_t)w->image->steps.count, extent);
}

static uint32_t end_step(writer *w, aotc_plan_step step)
{
    step.operands.count = (uint32_t)w->image->operands.count - step.operands.first;
    return aotc_image_add(w->image, steps, step);
}

static uint32_t add_plain_step(writer *w, const aotc_frame *f, const aotc_node *node,
                               aotc_step_kind kind, const aotc_open_operand *operands,
                               int operand_count)
{
    static const char *const labels[] = {[AOTC_STEP_COPY] = "copy",
                                         [AOTC_STEP_CLEAR] = "clear",
                                         [AOTC_STEP_LOOP] = "loop",
                                         [AOTC_STEP_BRANCH] = "branch"};
    const char *label = labels[kind];
    if (kind == AOTC_STEP_COPY && operands[0].record.space == AOTC_SPACE_HOST)
        label = "copy to device";
    else if (kind == AOTC_STEP_COPY && operands[1].record.space == AOTC_SPACE_HOST)
        label = "copy to host";
    aotc_plan_step step = begin_step(w, f, node);
    step.kind = kind;
    step.label = aotc_image_string(w->image, label);
    for (int i = 0; i < operand_count; i++)
        add_operand(w, operands[i]);
    return end_step(w, step);
}

static void add_copy(writer *w, const aotc_frame *f, const aotc_node *node, aotc_open_operand from,
                     aotc_open_operand to)
{
    add_plain_step(w, f, node, AOTC_STEP_COPY, (aotc_open_operand[]){from, written(to)}, 2);
}

/* Bytes on the host for a copy of the operand. They are few, so they are never used again. */
static aotc_open_operand add_host_twin(writer *w, aotc_open_operand operand)
{
    aotc_open_operand twin = {
        .record = {.space = AOTC_SPACE_HOST, .tensor = AOTC_PLAN_NONE, .buffer = w->buffer_count++},
        .offset = is_empty(&operand) ? aotc_fixed(0) : w->host_bytes,
        .run_bytes = operand.run_bytes,
        .run_stride = operand.run_bytes,
        .run_count = aotc_fixed(1)};
    w->host_bytes =
        aotc_extent_add(w->host_bytes, aotc_extent_round_up(twin.run_bytes, AOTC_PLAN_ALIGNMENT));
    return aotc_with_examples(twin);
}

/* The operand where the host can read it, which on a device takes a copy. */
static aotc_open_operand bring_to_host(writer *w, const aotc_frame *f, const aotc_node *node,
                                       aotc_open_operand operand)
{
    if (!w->back_end->on_device)
        return operand;
    aotc_open_operand twin = add_host_twin(w, operand);
    if (!is_empty(&operand))
        add_copy(w, f, node, operand, twin);
    return twin;
}

/* The last step has left `value` in the plan's operand number `operand`. */
static void add_checkpoint(writer *w, const aotc_frame *f, aotc_value_id value, size_t operand)
{
    const aotc_value *held = &f->graph->values.items[value];
    aotc_checkpoint checkpoint = {(uint32_t)w->image->steps.count - 1, (uint32_t)operand,
                                  held->source, .dtype = held->tensor.dtype};
    memcpy(checkpoint.order, held->source_order, sizeof checkpoint.order);
    if (!f->inputs && held->source < w->source->imported_values)
        w->image->failed |= !aotc_list_push(f->graph->arena, &w->compiled->checkpoints, checkpoint);
}

static aotc_open_operand kernel_input(writer *w, const aotc_frame *f, aotc_value_id value,
                                      const aotc_open_operand *output)
{
    aotc_open_operand input = aotc_operand_of(w->image, f, value);
    if (f->placement->homes[value].overwritten && input.record.space == output->record.space &&
        aotc_extent_equal(input.offset, output->offset))
        input.record.flags = AOTC_OPERAND_IN_PLACE;
    return input;
}

/* What a back end has put in place of a node's input is fixed. */
static void add_drafted_inputs(writer *w, const aotc_step_draft *draft,
                               const aotc_open_operand *own, size_t own_count)
{
    for (size_t i = 0; i < draft->inputs.count; i++) {
        const aotc_plan_operand *drafted = &draft->inputs.items[i];
        bool is_kept = i < own_count && memcmp(drafted, &own[i].record, sizeof *drafted) == 0;
        add_operand(w, is_kept ? own[i] : aotc_fixed_operand(*drafted));
    }
}

/* Each type once. Constants count only if they are a product's weights, or narrow. */
static uint32_t add_types(writer *w, const aotc_graph *graph, const aotc_node *node,
                          const char *weights_type)
{
    aotc_diag text = {""};
    const char *named[AOTC_VALUE_DTYPE_COUNT + 1];
    size_t count = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const aotc_tensor *input = &graph->values.items[node->inputs[i]].tensor;
        bool is_weights = i == 1 && aotc_is_product(node);
        const char *name =
            is_weights && weights_type ? weights_type : aotc_dtype_name(input->dtype);
        bool is_new = is_weights || !input->data || aotc_dtype_size(input->dtype) < sizeof(float);
        for (size_t j = 0; j < count; j++)
            is_new &= strcmp(named[j], name) != 0;
        if (is_new) {
            aotc_diag_append(&text, "%s%s", count ? ", " : "", name);
            named[count++] = name;
        }
    }
    aotc_diag_append(&text, "%s-> %s", count ? " " : "",
                     aotc_dtype_name(aotc_tensor_of(graph, node->outputs[0]).dtype));
    return aotc_image_string(w->image, text.message);
}

static aotc_status add_kernel_step(writer *w, const aotc_frame *f, const aotc_site *site,
                                   const aotc_open_operand *output)
{
    const aotc_node *node = site->node;
    aotc_step_draft draft = {
        .output = output->record, .open_output = output, .passed_round = f->passed_round};
    aotc_open_operand *inputs = aotc_arena_zeroed(site->scratch, node->input_count, sizeof *inputs);
    for (uint32_t i = 0; i < node->input_count; i++) {
        /* Naming a constant stores it, and a product's weights may be replaced by a packed copy. */
        if (inputs && (i != 1 || !aotc_is_product(node)))
            inputs[i] = kernel_input(w, f, node->inputs[i], output);
        if (!inputs || !aotc_list_push(site->scratch, &draft.inputs, inputs[i].record))
            return aotc_out_of_memory(w->diag);
    }
    draft.step = begin_step(w, f, node);
    AOTC_TRY(aotc_check_stop(w->back_end->stop, w->diag));
    AOTC_TRY(w->back_end->make_step(w->back_end, site, &draft, w->diag));
    if (aotc_is_product(node) && draft.inputs.items[1].run_count == 0) {
        inputs[1] = kernel_input(w, f, node->inputs[1], output);
        draft.inputs.items[1] = inputs[1].record;
    }
    add_drafted_inputs(w, &draft, inputs, node->input_count);
    uint32_t result = aotc_image_operand(w->image, output);
    for (uint32_t i = 1; i < node->output_count; i++)
        add_operand(w, written(aotc_operand_of(w->image, f, node->outputs[i])));
    if (aotc_is_guard(node))
        add_operand(w, written(add_host_twin(w, (aotc_open_operand){.run_bytes = aotc_fixed(1)})));
    if (draft.extent_count > 0)
        aotc_image_arguments(w->image, draft.extents, draft.extent_count);
    if (draft.step.kind == AOTC_STEP_KERNEL && !w->back_end->on_device)
        draft.step.count = patch_step(w, AOTC_PATCH_COUNT, draft.tasks);
    if (draft.step.kind == AOTC_STEP_KERNEL || w->back_end->on_device)
        draft.step.scratch_bytes = patch_step(w, AOTC_PATCH_SCRATCH_BYTES, draft.scratch_bytes);
    draft.step.flops = patch_step(w, AOTC_PATCH_FLOPS, aotc_open_flops(f->graph, node));
    draft.step.types = add_types(w, f->graph, node, draft.weights_type);
    end_step(w, draft.step);
    for (uint32_t i = 0; i < node->output_count; i++)
        add_checkpoint(w, f, node->outputs[i], result + i);
    return AOTC_OK;
}

static aotc_status write_kernel(writer *w, const aotc_frame *f, const aotc_node *node)
{
    aotc_open_operand output = written(aotc_operand_of(w->image, f, node->outputs[0]));
    aotc_open_operand last = aotc_operand_of(w->image, f, node->outputs[node->output_count - 1]);
    if (is_empty(&output) && is_empty(&last) && !aotc_is_guard(node)) {
        for (uint32_t i = 0; i < node->output_count; i++) {
            output = written(aotc_operand_of(w->image, f, node->outputs[i]));
            add_plain_step(w, f, node, AOTC_STEP_CLEAR, &output, 1);
        }
        return AOTC_OK;
    }
    aotc_arena scratch = {0};
    aotc_site site = {f->graph, node, f->placement->homes[node->outputs[0]].strides, &scratch};
    aotc_status status = add_kernel_step(w, f, &site, &output);
    aotc_arena_release(&scratch);
    if (status == AOTC_OK || node->layer_count == 0)
        return status;
    return aotc_annotate(w->diag, status, "node '%s'", node->layers[node->layer_count - 1]->name);
}

/* `operands` and `tensors` list the node's inputs and then its outputs. */
static aotc_status add_routine_step(writer *w, const aotc_frame *f, const aotc_node *node,
                                    aotc_open_operand *operands, const aotc_tensor *tensors)
{
    aotc_plan_step step = begin_step(w, f, node);
    aotc_routine_operand shapes[AOTC_MAX_ROUTINE_OPERANDS];
    uint32_t count = node->input_count + node->output_count;
    for (uint32_t i = 0; i < count; i++) {
        const aotc_tensor *tensor = &tensors[i];
        shapes[i] = (aotc_routine_operand){tensor->dtype, tensor->shape.rank, tensor->shape.dims};
        aotc_open_operand operand = i < node->input_count ? operands[i] : written(operands[i]);
        operand.record.tensor = aotc_image_tensor(w->image, "", tensor);
        add_operand(w, operand);
    }
    size_t scratch_bytes;
    AOTC_TRY(aotc_routine_check(&node->routine, shapes, count, &scratch_bytes, w->diag));
    step.kind = AOTC_STEP_ROUTINE;
    step.label = aotc_image_string(w->image, aotc_routine_name(node->routine.kind));
    step.detail = aotc_image_add(w->image, routines, node->routine);
    /* At each open size, the loader's check works the scratch out again. */
    step.scratch_bytes = aotc_graph_is_open(w->source->graph) ? 0 : scratch_bytes;
    step.flops = patch_step(w, AOTC_PATCH_FLOPS, aotc_open_flops(f->graph, node));
    end_step(w, step);
    return AOTC_OK;
}

static aotc_status write_routine(writer *w, const aotc_frame *f, const aotc_node *node)
{
    bool on_device = w->back_end->on_device;
    if (aotc_is_guard(node) ? w->guards_wait
                            : on_device && w->back_end->has_routine(f->graph, node))
        return write_kernel(w, f, node);
    /* The host needs only a guard's faults. Its data stays on the device. */
    bool data_stays = on_device && aotc_is_guard(node);
    aotc_open_operand operands[AOTC_MAX_ROUTINE_OPERANDS];
    aotc_tensor tensors[AOTC_MAX_ROUTINE_OPERANDS];
    for (uint32_t i = 0; i < node->input_count + node->output_count; i++) {
        bool is_input = i < node->input_count;
        aotc_value_id value = is_input ? node->inputs[i] : node->outputs[i - node->input_count];
        tensors[i] = aotc_tensor_of(f->graph, value);
        operands[i] = aotc_operand_of(w->image, f, value);
        if (data_stays && (i == 0 || !is_input)) {
            aotc_set_axis(&tensors[i].shape, 0, aotc_fixed(0));
            operands[i].run_bytes = aotc_fixed(0);
            operands[i].record.run_bytes = 0;
        }
        if (on_device)
            operands[i] =
                is_input ? bring_to_host(w, f, node, operands[i]) : add_host_twin(w, operands[i]);
    }
    AOTC_TRY(add_routine_step(w, f, node, operands, tensors));
    for (uint32_t i = 0; i < node->output_count; i++) {
        if (on_device)
            add_copy(w, f, node,
                     data_stays ? aotc_operand_of(w->image, f, node->inputs[0])
                                : operands[node->input_count + i],
                     aotc_operand_of(w->image, f, node->outputs[i]));
        add_checkpoint(w, f, node->outputs[i],
                       w->image->operands.count - (on_device ? 1 : node->output_count - i));
    }
    return AOTC_OK;
}

/* `operands` lists the node's inputs and then its outputs. */
static void add_custom_step(writer *w, const aotc_frame *f, const aotc_node *node,
                            const aotc_open_operand *operands)
{
    aotc_image *image = w->image;
    aotc_plan_step step = begin_step(w, f, node);
    step.kind = AOTC_STEP_CUSTOM;
    step.label = aotc_image_string(image, node->custom->op.name);
    step.detail = (uint32_t)image->numbers.count;
    step.count = node->custom->attributes.count;
    for (size_t i = 0; i < step.count; i++) {
        const aotc_custom_attribute *attribute = &node->custom->attributes.items[i];
        aotc_image_add(image, numbers, aotc_image_string(image, attribute->name));
        aotc_image_add(image, numbers, aotc_image_string(image, attribute->value));
    }
    for (uint32_t i = 0; i < node->input_count + node->output_count; i++) {
        bool is_input = i < node->input_count;
        aotc_value_id value = is_input ? node->inputs[i] : node->outputs[i - node->input_count];
        aotc_open_operand operand = is_input ? operands[i] : written(operands[i]);
        operand.record.tensor =
            aotc_image_tensor(w->image, "", &f->graph->values.items[value].tensor);
        add_operand(w, operand);
    }
    end_step(w, step);
}

static aotc_status write_custom(writer *w, const aotc_frame *f, const aotc_node *node)
{
    const aotc_custom_operator *op = &node->custom->op;
    if (!w->back_end->on_device && op->forward_cuda && !op->forward)
        return aotc_fail(w->diag, AOTC_ERR_UNSUPPORTED,
                         "operator '%s' has only forward_cuda, so it needs --target cuda",
                         op->name);
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_shape shape = aotc_tensor_of(f->graph, node->inputs[i]).shape;
        if (aotc_shape_is_open(&shape))
            return aotc_fail(
                w->diag, AOTC_ERR_UNSUPPORTED,
                "operator '%s' is a custom one, whose shapes must be fixed, and gets %s", op->name,
                AOTC_SHAPE_TEXT(&shape));
    }
    bool staged = w->back_end->on_device && !op->forward_cuda;
    aotc_open_operand *inputs = aotc_arena_zeroed(
        w->image->arena, (size_t)node->input_count + node->output_count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(w->diag);
    aotc_open_operand *outputs = inputs + node->input_count;
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_open_operand input = aotc_operand_of(w->image, f, node->inputs[i]);
        inputs[i] = staged ? bring_to_host(w, f, node, input) : input;
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        aotc_open_operand output = aotc_operand_of(w->image, f, node->outputs[i]);
        outputs[i] = staged ? add_host_twin(w, output) : output;
    }
    add_custom_step(w, f, node, inputs);
    for (uint32_t i = 0; i < node->output_count; i++) {
        if (staged)
            add_copy(w, f, node, outputs[i], aotc_operand_of(w->image, f, node->outputs[i]));
        add_checkpoint(w, f, node->outputs[i],
                       w->image->operands.count - (staged ? 1 : node->output_count - i));
    }
    return AOTC_OK;
}

/* A loop's carried values live in its outputs. */
static aotc_status open_subgraph(writer *w, const aotc_frame *f, uint32_t number, int which,
                                 aotc_frame *out)
{
    const aotc_node *node = &f->graph->nodes.items[number];
    aotc_graph *graph = node->subgraphs[which];
    aotc_open_operand *inputs =
        aotc_arena_zeroed(w->image->arena, graph->inputs.count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(w->diag);
    bool is_loop = node->kind == AOTC_NODE_LOOP;
    for (uint32_t i = !is_loop; i < node->input_count; i++) {
        bool carried = is_loop && i < node->loop.carried_count;
        inputs[is_loop ? i + 1 : i - 1] =
            aotc_operand_of(w->image, f, carried ? node->outputs[i] : node->inputs[i]);
    }
    *out = open_frame(w, graph, &f->placement->nested[number][which]);
    out->arena_start = aotc_extent_add(out->arena_start, f->arena_start);
    out->stream = f->stream;
    out->inputs = inputs;
    return AOTC_OK;
}

/* Writes a subgraph's steps, and copies its results to the node's outputs: those from `stacked` on
 * to this round's place. */
static aotc_status write_subgraph(writer *w, const aotc_frame *f, const aotc_node *node,
                                  const aotc_frame *inner, uint32_t stacked)
{
    for (uint32_t n = 0; n < inner->graph->nodes.count; n++)
        AOTC_TRY(write_node(w, inner, n));
    for (uint32_t i = 0; i < node->output_count; i++) {
        aotc_open_operand operands[3] = {
            aotc_operand_of(w->image, inner, inner->graph->outputs.items[i].value)};
        operands[1] = written(aotc_operand_of(w->image, f, node->outputs[i]));
        if (i >= stacked)
            operands[2] = aotc_operand_of(w->image, inner, inner->graph->inputs.items[0].value);
        if (!is_empty(&operands[1]))
            add_plain_step(w, f, node, AOTC_STEP_COPY, operands, i < stacked ? 2 : 3);
    }
    return AOTC_OK;
}

/* Makes the step own all those written since. */
static aotc_status enclose(writer *w, const aotc_frame *f, const aotc_node *node, uint32_t step,
                           aotc_extent count)
{
    if (w->image->failed)
        return aotc_out_of_memory(w->diag);
    aotc_plan_step *head = &w->image->steps.items[step];
    head->detail = (uint32_t)w->image->steps.count - step - 1;
    head->count = aotc_image_patch(w->image, AOTC_PATCH_COUNT, step, count);
    head->flops =
        aotc_image_patch(w->image, AOTC_PATCH_FLOPS, step, aotc_open_flops(f->graph, node));
    return AOTC_OK;
}

static aotc_status write_loop(writer *w, const aotc_frame *f, uint32_t number)
{
    const aotc_node *node = &f->graph->nodes.items[number];
    for (uint32_t i = 0; i < node->output_count; i++) {
        aotc_open_operand output = written(aotc_operand_of(w->image, f, node->outputs[i]));
        if (i < node->loop.carried_count)
            add_copy(w, f, node, aotc_operand_of(w->image, f, node->inputs[i]), output);
        else if (node->loop.conditional)
            add_plain_step(w, f, node, AOTC_STEP_CLEAR, &output, 1);
    }
    aotc_frame body;
    AOTC_TRY(open_subgraph(w, f, number, 0, &body));
    aotc_open_operand operands[2] = {
        written(aotc_operand_of(w->image, &body, body.graph->inputs.items[0].value))};
    if (node->loop.conditional)
        operands[1] = bring_to_host(w, f, node, body.inputs[1]);
    uint32_t step =
        add_plain_step(w, f, node, AOTC_STEP_LOOP, operands, 1 + node->loop.conditional);
    if (w->back_end->on_device && !w->image->failed && aotc_can_pass_round(body.graph)) {
        body.passed_round = body.graph->inputs.items[0].value;
        w->image->steps.items[step].flags = AOTC_STEP_PASSES_ROUND;
    }
    AOTC_TRY(write_subgraph(w, f, node, &body, node->loop.carried_count));
    if (w->back_end->on_device)
        aotc_mark_renamings(w->image, step, f->graph, node);
    if (node->loop.conditional && w->back_end->on_device)
        add_copy(w, f, node, body.inputs[1], operands[1]);
    return enclose(w, f, node, step, node->loop.rounds);
}

static aotc_status write_branch(writer *w, const aotc_frame *f, uint32_t number)
{
    const aotc_node *node = &f->graph->nodes.items[number];
    aotc_open_operand condition =
        bring_to_host(w, f, node, aotc_operand_of(w->image, f, node->inputs[0]));
    uint32_t step = add_plain_step(w, f, node, AOTC_STEP_BRANCH, &condition, 1);
    size_t steps_if_true = 0;
    for (int which = 0; which < 2; which++) {
        steps_if_true = w->image->steps.count - step - 1;
        aotc_frame arm;
        AOTC_TRY(open_subgraph(w, f, number, which, &arm));
        AOTC_TRY(write_subgraph(w, f, node, &arm, node->output_count));
    }
    return enclose(w, f, node, step, aotc_fixed((int64_t)steps_if_true));
}

static aotc_status write_node(writer *w, const aotc_frame *f, uint32_t number)
{
    const aotc_node *node = &f->graph->nodes.items[number];
    switch (node->kind) {
    case AOTC_NODE_CONCAT:
    case AOTC_NODE_VIEW: return AOTC_OK;
    case AOTC_NODE_ROUTINE: return write_routine(w, f, node);
    case AOTC_NODE_CUSTOM: return write_custom(w, f, node);
    case AOTC_NODE_LOOP: return write_loop(w, f, number);
    case AOTC_NODE_BRANCH: return write_branch(w, f, number);
    default: return write_kernel(w, f, node);
    }
}

/* The first of a node's steps waits, and the last that is not inside another signals. */
static void attach_events(aotc_image *image, size_t first, const aotc_slot *slot)
{
    if (image->failed || first == image->steps.count)
        return;
    aotc_plan_step *step = &image->steps.items[first];
    step->waits = (aotc_plan_range){(uint32_t)image->numbers.count, slot->wait_count};
    for (uint32_t i = 0; i < slot->wait_count; i++)
        aotc_image_add(image, numbers, slot->waits[i]);
    while (step->kind != AOTC_STEP_LOOP && step->kind != AOTC_STEP_BRANCH &&
           step + 1 < image->steps.items + image->steps.count)
        step++;
    step->signal = slot->signal;
}

static void describe_program(writer *w, const aotc_frame *outermost)
{
    const aotc_plan_source *source = w->source;
    aotc_plan_program *program = &w->image->program;
    program->compiler = aotc_image_string(w->image, AOTC_VERSION);
    aotc_write_ports(w->image, outermost);
    program->steps.count = (uint32_t)w->image->steps.count;
    program->stream_count = source->schedule->stream_count;
    program->event_count = source->schedule->event_count;
    program->arena_bytes =
        aotc_image_patch(w->image, AOTC_PATCH_ARENA_BYTES, 0, source->placement->arena_bytes);
    program->host_bytes = aotc_image_patch(w->image, AOTC_PATCH_HOST_BYTES, 0, w->host_bytes);
    program->peak_live_bytes = source->placement->peak_live_bytes;
}

static aotc_status write_steps(writer *w, aotc_frame outermost)
{
    const aotc_plan_source *source = w->source;
    for (uint32_t n = 0; n < source->graph->nodes.count; n++) {
        size_t first = w->image->steps.count;
        outermost.stream = source->schedule->slots[n].stream;
        AOTC_TRY(write_node(w, &outermost, n));
        attach_events(w->image, first, &source->schedule->slots[n]);
    }
    return AOTC_OK;
}

aotc_status aotc_write_plan(const aotc_plan_source *source, aotc_compiled *out_compiled,
                            aotc_diag *diag)
{
    *out_compiled = (aotc_compiled){0};
    writer w = {source, source->back_end, &source->back_end->image, out_compiled, .diag = diag};
    w.guards_wait = aotc_guards_can_wait(source->back_end, source->graph);
    aotc_frame outermost = open_frame(&w, source->graph, source->placement);
    AOTC_TRY(write_steps(&w, outermost));
    aotc_write_tables(source->graph, w.image);
    describe_program(&w, &outermost);
    /* A back end would find records missing, and blame something else. */
    if (w.image->failed)
        return aotc_out_of_memory(diag);
    AOTC_TRY(source->back_end->finish(source->back_end, diag));
    AOTC_TRY(aotc_write_extents(source->graph, w.image, diag));
    aotc_write_features(w.image, source->back_end->on_device);
    for (size_t i = 0; i < w.image->weights.count; i++) {
        if (!aotc_list_push(source->graph->arena, &out_compiled->weight_starts,
                            w.image->weights.items[i].offset))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

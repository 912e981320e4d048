#include "codegen/plan/port_records.h"

/* By axis: an operand for its true extent, if the output's size there depends on the data. */
static void add_counts(aotc_image *image, const aotc_frame *f, uint32_t output,
                       uint32_t *out_counts)
{
    const aotc_port_list *ports = &f->graph->outputs;
    for (size_t i = ports->count; i-- > 0 && ports->items[i].holds_shape_of > 0;) {
        const aotc_port *port = &ports->items[i];
        for (int axis = 0; port->holds_shape_of == output + 1 && axis < AOTC_MAX_RANK; axis++) {
            if (!(port->counted_axes >> axis & 1))
                continue;
            aotc_open_operand count = aotc_operand_of(image, f, port->value);
            count.offset = aotc_extent_add(count.offset, axis * (int64_t)sizeof(int64_t));
            count.run_bytes = count.run_stride = aotc_fixed(sizeof(int64_t));
            count = aotc_with_examples(count);
            out_counts[axis] = aotc_image_operand(image, &count);
        }
    }
}

/* A cache's output is described without its spare rows. */
static aotc_tensor tensor_at_port(const aotc_graph *graph, const aotc_port *port)
{
    aotc_tensor tensor = aotc_tensor_of(graph, port->value);
    for (size_t i = 0; i < graph->states.count; i++) {
        const aotc_carried *state = &graph->states.items[i];
        if (state->spare && port == &graph->outputs.items[state->output])
            aotc_set_axis(&tensor.shape, state->axis, state->length);
    }
    return tensor;
}

/* Of the list's first `most`, those that are the model's. */
static aotc_plan_range add_ports(aotc_image *image, const aotc_frame *f,
                                 const aotc_port_list *ports, size_t most, uint32_t first_port)
{
    aotc_plan_range range = {.first = (uint32_t)image->tensors.count};
    for (; range.count < most && !ports->items[range.count].holds_shape_of; range.count++) {
        const aotc_port *port = &ports->items[range.count];
        uint32_t counts[AOTC_MAX_RANK];
        for (int axis = 0; axis < AOTC_MAX_RANK; axis++)
            counts[axis] = AOTC_PLAN_NONE;
        if (ports == &f->graph->outputs)
            add_counts(image, f, range.count, counts);
        aotc_tensor tensor = tensor_at_port(f->graph, port);
        aotc_image_tensor(image, port->name, &tensor);
        aotc_image_axes(image, first_port + range.count, &tensor.shape, counts);
    }
    return range;
}

static uint32_t add_resident_piece(aotc_image *image, const aotc_frame *f, aotc_value_id value)
{
    aotc_open_operand piece = aotc_operand_of(image, f, value);
    piece.record.flags = AOTC_OPERAND_WRITTEN;
    return aotc_image_operand(image, &piece);
}

static void add_state(aotc_image *image, const aotc_frame *f, const aotc_carried *state)
{
    aotc_plan_state record = {.axis = AOTC_PLAN_NONE};
    if (state->spare) {
        record.axis = (uint32_t)state->axis;
        /* For now its number in the graph's table. */
        record.symbol = state->spare_rows.formula->symbol;
        record.kept = add_resident_piece(image, f, f->graph->inputs.items[state->input].value);
        record.spare = add_resident_piece(image, f, state->spare);
        record.spare_rows = (int64_t)aotc_image_patch(
            image, AOTC_PATCH_SPARE_ROWS, (uint32_t)image->states.count, state->spare_rows);
    }
    aotc_image_add(image, states, record);
}

void aotc_write_ports(aotc_image *image, const aotc_frame *outermost)
{
    const aotc_graph *graph = outermost->graph;
    aotc_plan_program *program = &image->program;
    size_t states = graph->states.count;
    size_t inputs = states > 0 ? graph->states.items[states - 1].input + 1 : graph->inputs.count;
    program->inputs = add_ports(image, outermost, &graph->inputs, inputs, 0);
    program->outputs =
        add_ports(image, outermost, &graph->outputs, graph->outputs.count, program->inputs.count);
    for (size_t i = 0; i < states; i++)
        add_state(image, outermost, &graph->states.items[i]);
}

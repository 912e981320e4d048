/* Puts the channels of every convolution last, and lets each compute and concat keep the order of
 * axes that its largest input has, so that a network is transposed only where it starts and ends.
 * Needs convolutions without epilogues. */
#include <string.h>

#include "ir/access.h"
#include "ir/replay.h"
#include "ir/states.h"
#include "ir/views.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

/* Axis i in memory is axis axes[i] of the value. Entries past the rank stay in place. */
typedef struct order {
    int axes[AOTC_MAX_RANK];
} order;

typedef struct form {
    order order;
    aotc_value_id holder; /* 0 if there is no such form */
} form;

/* The forms in which a value of the old graph exists. In plain order it holds itself. */
typedef struct forms {
    form made;   /* by its producer, if not in plain order */
    form copied; /* last, for a consumer */
    bool plain_exists;
} forms;

typedef struct layouts {
    aotc_graph *graph;
    forms *of;
    const aotc_target *target;
} layouts;

static order plain_order(void)
{
    order plain;
    for (int i = 0; i < AOTC_MAX_RANK; i++)
        plain.axes[i] = i;
    return plain;
}

static bool same_order(order a, order b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static int position_in(order of, int axis)
{
    int position = 0;
    while (of.axes[position] != axis)
        position++;
    return position;
}

static form made_form(const layouts *l, aotc_value_id value)
{
    return l->of[value].made.holder ? l->of[value].made : (form){plain_order(), value};
}

static void record_source(aotc_graph *graph, form new_form, aotc_value_id value)
{
    aotc_value *holder = &graph->values.items[new_form.holder];
    holder->source = graph->values.items[value].source;
    for (int i = 0; i < AOTC_MAX_RANK; i++)
        holder->source_order[i] = (uint8_t)new_form.order.axes[i];
}

/* The value that is to receive `value` in this order. */
static aotc_value_id make_in(layouts *l, aotc_value_id value, order wanted)
{
    if (same_order(wanted, plain_order()))
        return value;
    aotc_tensor tensor = aotc_tensor_of(l->graph, value);
    aotc_shape shape = {tensor.shape.rank};
    for (int i = 0; i < shape.rank; i++)
        aotc_set_axis(&shape, i, aotc_axis(&tensor.shape, wanted.axes[i]));
    l->of[value].made = (form){wanted, aotc_add_value(l->graph, tensor.dtype, &shape)};
    record_source(l->graph, l->of[value].made, value);
    return l->of[value].made.holder;
}

/* The value that holds `value` in this order, after a transposition if need be. */
static aotc_value_id obtain_in(layouts *l, aotc_value_id value, order wanted)
{
    forms *known = &l->of[value];
    form made = made_form(l, value);
    bool plain = same_order(wanted, plain_order());
    if (same_order(wanted, made.order))
        return made.holder;
    if (plain && known->plain_exists)
        return value;
    if (known->copied.holder && same_order(wanted, known->copied.order))
        return known->copied.holder;
    int steps[AOTC_MAX_RANK];
    for (int i = 0; i < AOTC_MAX_RANK; i++)
        steps[i] = position_in(made.order, wanted.axes[i]);
    aotc_value_id copy = aotc_add_transpose(l->graph, made.holder, steps);
    if (plain) {
        aotc_rename_result(l->graph, copy, value);
        known->plain_exists = true;
        return value;
    }
    known->copied = (form){wanted, copy};
    record_source(l->graph, known->copied, value);
    return copy;
}

/* The largest input's number; among equals, one that is not in plain order. */
static uint32_t leading_input(const layouts *l, const aotc_node *node)
{
    uint32_t leader = 0;
    int64_t best = -1;
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_value_id input = node->inputs[i];
        int64_t weight = 2 * aotc_size_of(l->graph, input) + (l->of[input].made.holder != 0);
        if (weight > best) {
            best = weight;
            leader = i;
        }
    }
    return leader;
}

/* Orders the output's axes by the outermost axis in memory that each one moves along in `load`. */
static order follow_load(const aotc_body *body, const aotc_term *load, order source, int rank)
{
    uint32_t axes[AOTC_MAX_RANK];
    int load_rank = aotc_load_axes(body->terms, load, axes);
    bool axis_for_axis = load_rank == rank;
    int depth[AOTC_MAX_RANK] = {0};
    for (int position = load_rank; position-- > 0;) {
        uint64_t vars = body->terms[axes[source.axes[position]]].vars;
        for (int var = 0; var < rank; var++) {
            if (vars >> var & 1) {
                depth[var] = position + 1;
                axis_for_axis &= var == source.axes[position];
            }
        }
    }
    if (axis_for_axis)
        return source;
    order sorted = plain_order();
    for (int i = 1; i < rank; i++) {
        for (int j = i; j > 0 && depth[sorted.axes[j - 1]] > depth[i]; j--) {
            sorted.axes[j] = sorted.axes[j - 1];
            sorted.axes[j - 1] = i;
        }
    }
    return sorted;
}

static aotc_expr load_as_made(void *context, aotc_builder *b, aotc_value_id value,
                              const aotc_index *at)
{
    form made = made_form(context, value);
    aotc_index moved = {at->rank};
    for (int i = 0; i < at->rank; i++)
        moved.axes[i] = at->axes[made.order.axes[i]];
    return aotc_load(b, made.holder, &moved);
}

/* A gather's work on its indices then serves a whole vector. Later nodes see that form as made. */
static void turn_for_gather(layouts *l, const aotc_node *node, aotc_value_id value)
{
    int axis = aotc_axis_gathered_whole(l->graph, node, value);
    aotc_tensor tensor = aotc_tensor_of(l->graph, value);
    if (axis < 0 || axis == tensor.shape.rank - 1 || tensor.data || l->of[value].made.holder)
        return;
    order wanted = plain_order();
    for (int i = axis; i < tensor.shape.rank; i++)
        wanted.axes[i] = i + 1 < tensor.shape.rank ? i + 1 : axis;
    l->of[value].made = (form){wanted, obtain_in(l, value, wanted)};
    l->of[value].plain_exists = true;
}

static void lay_out_compute(layouts *l, aotc_node *node)
{
    if (node->input_count > 0)
        turn_for_gather(l, node, node->inputs[leading_input(l, node)]);
    bool touched = false;
    for (uint32_t i = 0; i < node->input_count; i++)
        touched |= l->of[node->inputs[i]].made.holder != 0;
    if (!touched)
        return;
    uint32_t leader = leading_input(l, node);
    const aotc_body *body = &node->body;
    int rank = aotc_tensor_of(l->graph, node->outputs[0]).shape.rank;
    form source = l->of[node->inputs[leader]].made;
    order chosen = plain_order();
    for (uint32_t i = 0; source.holder && i < body->term_count; i++) {
        if (body->terms[i].op == AOTC_OP_LOAD && body->terms[i].integer == leader)
            chosen = follow_load(body, &body->terms[i], source.order, rank);
    }
    node->outputs[0] = make_in(l, node->outputs[0], chosen);

    aotc_arena scratch = {0};
    aotc_shape shape = aotc_tensor_of(l->graph, node->outputs[0]).shape;
    aotc_builder *b = aotc_builder_create(l->graph, &scratch, &shape);
    aotc_index in_memory = aotc_output_index(b), at = {rank};
    for (int i = 0; i < rank; i++)
        at.axes[chosen.axes[i]] = in_memory.axes[i];
    aotc_expr element = aotc_replay(b, node, &at, &(aotc_replay_hooks){load_as_made, l});
    node->input_count = 0;
    aotc_builder_finish(b, element, node);
    aotc_arena_release(&scratch);
}

/* cuDNN's engines for true float32 transpose an image that has its channels last, and its result.
 */
static bool keeps_channels_first(const layouts *l, const aotc_node *conv)
{
    return l->target->prefers_library && l->target->precision == AOTC_PRECISION_FLOAT32 &&
           aotc_tensor_of(l->graph, conv->inputs[0]).dtype == AOTC_FLOAT32;
}

static void lay_out_conv(layouts *l, aotc_node *node)
{
    int rank = aotc_tensor_of(l->graph, node->inputs[0]).shape.rank;
    order channels_last = plain_order();
    for (int i = 1; i < rank; i++)
        channels_last.axes[i] = i + 1 < rank ? i + 1 : 1;
    node->inputs[0] = obtain_in(l, node->inputs[0], channels_last);
    node->inputs[1] = obtain_in(l, node->inputs[1], plain_order());
    node->outputs[0] = make_in(l, node->outputs[0], channels_last);
    node->conv.channels_last = true;
}

static void lay_out_concat(layouts *l, aotc_node *node)
{
    order chosen = made_form(l, node->inputs[leading_input(l, node)]).order;
    /* A cache can grow in place only in the order that it has. */
    for (size_t i = 0; i < l->graph->states.count; i++) {
        if (aotc_appends_to(l->graph, node, &l->graph->states.items[i]))
            chosen = plain_order();
    }
    for (uint32_t i = 0; i < node->input_count; i++)
        node->inputs[i] = obtain_in(l, node->inputs[i], chosen);
    node->outputs[0] = make_in(l, node->outputs[0], chosen);
    node->axis = position_in(chosen, node->axis);
}

void aotc_pass_assign_layouts(aotc_graph *graph, const aotc_pass_context *context)
{
    layouts l = {graph,
                 aotc_pass_allocate(graph, context->scratch, graph->values.count, sizeof *l.of),
                 context->target};
    if (!l.of)
        return;
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (size_t n = 0; n < nodes.count && graph->status == AOTC_OK; n++) {
        aotc_node *node = &nodes.items[n];
        aotc_work_for(graph, node);
        if (node->kind == AOTC_NODE_COMPUTE) {
            lay_out_compute(&l, node);
        } else if (node->kind == AOTC_NODE_CONV && !node->conv.channels_last &&
                   !keeps_channels_first(&l, node)) {
            lay_out_conv(&l, node);
        } else if (node->kind == AOTC_NODE_CONCAT) {
            lay_out_concat(&l, node);
        } else {
            for (uint32_t i = 0; i < node->input_count; i++)
                node->inputs[i] = obtain_in(&l, node->inputs[i], plain_order());
        }
        aotc_add_node(graph, node);
    }
    for (size_t i = 0; i < graph->outputs.count && graph->status == AOTC_OK; i++) {
        aotc_value_id output = graph->outputs.items[i].value;
        if (l.of[output].made.holder) {
            aotc_work_for(graph, aotc_producer_of(graph, l.of[output].made.holder));
            obtain_in(&l, output, plain_order());
        }
    }
}

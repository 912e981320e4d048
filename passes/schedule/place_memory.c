/* Finds the buffer behind each value, works out from the schedule when each buffer of the arena is
 * in use, and has them packed. A buffer whose bytes a step overwrites in place shares one block
 * with that step's output. */

#include <inttypes.h>

#include "base/checked.h"
#include "ir/tables.h"
#include "passes/schedule/pack_blocks.h"
#include "passes/schedule/schedule.h"
#include "passes/schedule/stack_blocks.h"

/* Small enough that no offset within a packing can overflow. */
#define MOST_BYTES ((uint64_t)1 << 62)
#define MOST_ARENA_BYTES ((uint64_t)1 << 40)

/* The nodes of one stream. The packer's moments are the streams' nodes, one stream after another,
 * with one more moment at the end of each. */
typedef struct lane {
    AOTC_LIST(uint32_t) nodes;
    uint32_t first_moment;
} lane;

/* The life of a buffer, or of the arena of a node's subgraphs. */
typedef struct lifetime {
    aotc_extent bytes;
    uint32_t first_node, last_node;
    /* By stream: 1 + the first node there that writes it and the last that uses it, or 0. */
    uint32_t *first_writes, *last_uses;
    bool lasts;     /* until the graph has run */
    uint32_t block; /* its own, or that of the buffer that it overwrites */
} lifetime;

typedef struct placer {
    const aotc_graph *graph;
    const aotc_node *owner;        /* of a subgraph, else NULL */
    const aotc_schedule *schedule; /* NULL for a subgraph, which has one stream */
    aotc_placement_rules rules;
    aotc_placement *placement;
    aotc_arena scratch;
    uint32_t stream_count;
    lane *lanes;
    /* By node and stream: 1 + the last node there that has ended when this one starts, or 0. */
    uint32_t *clocks;
    lifetime **lifetimes;        /* by value, for the buffers in the arena */
    lifetime **nested_lifetimes; /* by node */
    AOTC_LIST(lifetime *) block_lifetimes;
} placer;

static aotc_status place_graph(placer *p, aotc_diag *diag);

static const aotc_tensor *tensor_of(const placer *p, aotc_value_id value)
{
    return &p->graph->values.items[value].tensor;
}

static aotc_extent bytes_of(const placer *p, aotc_value_id value)
{
    const aotc_tensor *tensor = tensor_of(p, value);
    return aotc_bytes_of(tensor->dtype, aotc_shape_count(&tensor->shape));
}

static uint32_t stream_of(const placer *p, size_t node)
{
    return p->schedule ? p->schedule->slots[node].stream : 0;
}

static uint32_t *clock_of(const placer *p, size_t node)
{
    return p->clocks + node * p->stream_count;
}

static void start_after(const placer *p, size_t node, uint32_t earlier)
{
    uint32_t *clock = clock_of(p, node);
    aotc_raise_clock(clock, clock_of(p, earlier), p->stream_count);
    if (clock[stream_of(p, earlier)] <= earlier)
        clock[stream_of(p, earlier)] = earlier + 1;
}

static bool follow_schedule(placer *p)
{
    size_t event_count = p->schedule ? p->schedule->event_count : 0;
    uint32_t *signallers = aotc_arena_zeroed(&p->scratch, event_count, sizeof *signallers);
    if (!signallers)
        return false;
    for (uint32_t n = 0; n < p->graph->nodes.count; n++) {
        lane *own = &p->lanes[stream_of(p, n)];
        if (own->nodes.count > 0)
            start_after(p, n, own->nodes.items[own->nodes.count - 1]);
        if (!aotc_list_push(&p->scratch, &own->nodes, n))
            return false;
        const aotc_slot *slot = event_count ? &p->schedule->slots[n] : NULL;
        for (uint32_t i = 0; slot && i < slot->wait_count; i++)
            start_after(p, n, signallers[slot->waits[i]]);
        if (slot && slot->signal != AOTC_NONE)
            signallers[slot->signal] = n;
    }
    for (uint32_t s = 1; s < p->stream_count; s++) {
        const lane *before = &p->lanes[s - 1];
        p->lanes[s].first_moment = before->first_moment + (uint32_t)before->nodes.count + 1;
    }
    return true;
}

static void place_pieces(const placer *p, const aotc_node *concat)
{
    aotc_home *homes = p->placement->homes;
    aotc_home next = homes[concat->outputs[0]];
    next.dense_from = concat->axis;
    for (uint32_t i = 0; i < concat->input_count; i++) {
        const aotc_tensor *piece = tensor_of(p, concat->inputs[i]);
        homes[concat->inputs[i]] = next;
        aotc_extent elements =
            aotc_extent_mul(aotc_axis(&piece->shape, concat->axis), next.strides[concat->axis]);
        next.offset = aotc_extent_add(next.offset, aotc_bytes_of(piece->dtype, elements));
    }
}

/* Gives each value its buffer, and its place in that. Only buffers get their space here. */
static void find_buffers(const placer *p)
{
    const aotc_graph *graph = p->graph;
    aotc_home *homes = p->placement->homes;
    for (aotc_value_id v = 0; v < graph->values.count; v++) {
        bool constant = tensor_of(p, v)->data;
        homes[v] =
            (aotc_home){constant ? AOTC_SPACE_WEIGHTS : AOTC_SPACE_ARENA, constant ? v : 0, v};
        if (aotc_table_holding(graph, v, &(int){0}))
            homes[v].space = AOTC_SPACE_TABLES;
        aotc_strides_of(&tensor_of(p, v)->shape, homes[v].strides);
    }
    if (graph->draws.key)
        homes[graph->draws.key].space = AOTC_SPACE_KEY;
    bool has_round = p->owner && p->owner->kind == AOTC_NODE_LOOP;
    for (uint32_t i = has_round ? 1 : 0; i < graph->inputs.count; i++) {
        homes[graph->inputs.items[i].value].space = AOTC_SPACE_INPUT;
        homes[graph->inputs.items[i].value].port = i;
    }
    for (size_t i = 0; i < graph->states.count; i++) {
        if (graph->states.items[i].room)
            homes[graph->states.items[i].room].port = graph->states.items[i].input;
    }
    /* Backwards, so that a concat is inside its own concat before its pieces go inside it. */
    for (size_t n = graph->nodes.count; n-- > 0;) {
        if (graph->nodes.items[n].kind == AOTC_NODE_CONCAT)
            place_pieces(p, &graph->nodes.items[n]);
    }
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        if (node->kind != AOTC_NODE_VIEW)
            continue;
        aotc_dtype dtype = tensor_of(p, node->inputs[0])->dtype;
        const aotc_home *viewed = &homes[node->inputs[0]];
        homes[node->outputs[0]].buffer = viewed->buffer;
        homes[node->outputs[0]].offset =
            aotc_extent_add(viewed->offset, aotc_bytes_of(dtype, node->view_offset));
    }
}

static bool fills_its_buffer(const placer *p, aotc_value_id value)
{
    return aotc_extent_equal(bytes_of(p, value), bytes_of(p, p->placement->homes[value].buffer));
}

static aotc_status place_outputs(const placer *p, aotc_diag *diag)
{
    aotc_home *homes = p->placement->homes;
    for (uint32_t i = 0; i < p->graph->outputs.count; i++) {
        const aotc_port *port = &p->graph->outputs.items[i];
        aotc_home *buffer = &homes[homes[port->value].buffer];
        if (port->holds_shape_of) /* the runtime reads it from the arena */
            continue;
        if (buffer->space == AOTC_SPACE_ARENA && fills_its_buffer(p, port->value)) {
            buffer->space = AOTC_SPACE_OUTPUT;
            buffer->port = i;
        } else if (!aotc_shape_is_empty(&tensor_of(p, port->value)->shape)) {
            return aotc_fail(diag, AOTC_ERR_INTERNAL, "output '%s' has no buffer of its own",
                             port->name);
        }
    }
    return AOTC_OK;
}

/* Records that `node` uses the bytes whose lifetime is at `place`, which starts out NULL. */
static bool record_use(placer *p, lifetime **place, aotc_extent bytes, uint32_t node, bool writes)
{
    if (!*place) {
        uint32_t *nodes = aotc_arena_zeroed(&p->scratch, p->stream_count, 2 * sizeof *nodes);
        *place = nodes ? aotc_arena_zeroed(&p->scratch, 1, sizeof **place) : NULL;
        if (!*place)
            return false;
        **place = (lifetime){.bytes = aotc_extent_round_up(bytes, p->rules.alignment),
                             .first_node = node,
                             .first_writes = nodes,
                             .last_uses = nodes + p->stream_count,
                             .block = AOTC_NONE};
    }
    lifetime *life = *place;
    uint32_t stream = stream_of(p, node);
    if (writes && life->first_writes[stream] == 0)
        life->first_writes[stream] = node + 1;
    life->last_uses[stream] = node + 1;
    life->last_node = node;
    return true;
}

static bool record_value_use(placer *p, aotc_value_id value, uint32_t node, bool writes)
{
    aotc_value_id buffer = p->placement->homes[value].buffer;
    return p->placement->homes[buffer].space != AOTC_SPACE_ARENA ||
           record_use(p, &p->lifetimes[buffer], bytes_of(p, buffer), node, writes);
}

/* The subgraphs of a branch share their bytes, since only one of them runs. */
static aotc_status place_subgraphs(placer *p, uint32_t n, aotc_diag *diag)
{
    const aotc_node *node = &p->graph->nodes.items[n];
    size_t count = node->kind == AOTC_NODE_BRANCH ? 2 : 1;
    aotc_placement *nested = aotc_arena_zeroed(p->graph->arena, count, sizeof *nested);
    if (!nested)
        return aotc_out_of_memory(diag);
    p->placement->nested[n] = nested;
    aotc_extent bytes = aotc_fixed(0);
    for (size_t i = 0; i < count; i++) {
        placer inner = {node->subgraphs[i], node, NULL, p->rules, &nested[i]};
        AOTC_TRY(place_graph(&inner, diag));
        bytes = i > 0 ? aotc_extent_max(bytes, nested[i].arena_bytes) : nested[i].arena_bytes;
    }
    return record_use(p, &p->nested_lifetimes[n], bytes, n, true) ? AOTC_OK
                                                                  : aotc_out_of_memory(diag);
}

static aotc_status find_lifetimes(placer *p, aotc_diag *diag)
{
    const aotc_graph *graph = p->graph;
    bool recorded = true;
    if (p->owner && p->owner->kind == AOTC_NODE_LOOP) {
        aotc_value_id round = graph->inputs.items[0].value;
        if (!record_value_use(p, round, 0, true))
            return aotc_out_of_memory(diag);
        p->lifetimes[round]->lasts = true;
        for (size_t i = 0; p->rules.keeps_results_apart && i < graph->outputs.count; i++)
            recorded &= record_value_use(p, graph->outputs.items[i].value, 0, true);
    }
    for (uint32_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        if (!aotc_is_step(node))
            continue;
        for (uint32_t i = 0; i < node->input_count; i++)
            recorded &= record_value_use(p, node->inputs[i], n, false);
        for (uint32_t i = 0; i < node->output_count; i++)
            recorded &= record_value_use(p, node->outputs[i], n, true);
        if (node->kind == AOTC_NODE_LOOP || node->kind == AOTC_NODE_BRANCH)
            AOTC_TRY(place_subgraphs(p, n, diag));
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        lifetime *life = p->lifetimes[p->placement->homes[graph->outputs.items[i].value].buffer];
        if (life)
            life->lasts = true;
    }
    return recorded ? AOTC_OK : aotc_out_of_memory(diag);
}

static bool loads_own_element(const aotc_body *body, const aotc_term *load, const aotc_shape *shape)
{
    uint32_t axes[AOTC_MAX_RANK];
    for (int i = aotc_load_axes(body->terms, load, axes); i-- > 0;) {
        const aotc_term *index = &body->terms[axes[i]];
        if (!aotc_extent_is(aotc_axis(shape, i), 1) &&
            (index->op != AOTC_OP_VAR || index->integer != i))
            return false;
    }
    return true;
}

/* By input: whether the node reads it other than once at the element that it is writing. */
static bool *find_stray_reads(placer *p, const aotc_node *node)
{
    const aotc_body *body = &node->body;
    const aotc_shape *shape = &tensor_of(p, node->outputs[0])->shape;
    bool *strays = aotc_arena_zeroed(&p->scratch, node->input_count, sizeof *strays);
    bool *reduced = aotc_arena_zeroed(&p->scratch, body->term_count, sizeof *reduced);
    if (!strays || !reduced)
        return NULL;
    for (uint32_t i = 0; i < node->input_count; i++) {
        strays[i] = (node->kind != AOTC_NODE_COMPUTE && i < 2) ||
                    !aotc_shape_equal(&tensor_of(p, node->inputs[i])->shape, shape);
    }
    for (uint32_t t = body->term_count; t-- > 0;) {
        const aotc_term *term = &body->terms[t];
        for (size_t i = 0; i < AOTC_COUNT(term->args); i++) {
            if (term->args[i] != AOTC_NONE)
                reduced[term->args[i]] |= reduced[t] || aotc_op_is_reduction(term->op);
        }
        if (term->op == AOTC_OP_LOAD && !strays[term->integer])
            strays[term->integer] = reduced[t] || !loads_own_element(body, term, shape);
    }
    return strays;
}

static bool may_overwrite(const placer *p, uint32_t n, uint32_t input)
{
    const aotc_node *node = &p->graph->nodes.items[n];
    const aotc_home *homes = p->placement->homes;
    aotc_value_id value = node->inputs[input];
    const lifetime *life = p->lifetimes[homes[value].buffer];
    if (!life || life->lasts || life->last_node != n || !fills_its_buffer(p, value) ||
        !aotc_extent_equal(bytes_of(p, value), bytes_of(p, node->outputs[0])))
        return false;
    for (uint32_t s = 0; s < p->stream_count; s++) {
        if (s != stream_of(p, n) && life->last_uses[s] > clock_of(p, n)[s])
            return false;
    }
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (i != input && homes[node->inputs[i]].buffer == homes[value].buffer)
            return false;
    }
    return true;
}

/* Lets the output of node `n` join the block of an input, if it may overwrite one. */
static bool try_in_place(placer *p, uint32_t n)
{
    const aotc_node *node = &p->graph->nodes.items[n];
    lifetime *output = node->body.term_count > 0 ? p->lifetimes[node->outputs[0]] : NULL;
    if (!output || aotc_extent_is(output->bytes, 0))
        return true;
    const bool *strays = find_stray_reads(p, node);
    for (uint32_t i = 0; strays && i < node->input_count; i++) {
        if (strays[i] || !may_overwrite(p, n, i))
            continue;
        aotc_home *home = &p->placement->homes[node->inputs[i]];
        home->overwritten = true;
        output->block = p->lifetimes[home->buffer]->block;
        lifetime *shared = p->block_lifetimes.items[output->block];
        aotc_raise_clock(shared->last_uses, output->last_uses, p->stream_count);
        shared->last_node = output->last_node;
        shared->lasts = output->lasts;
        break;
    }
    return strays;
}

static bool ensure_block(placer *p, lifetime *life)
{
    if (!life || life->block != AOTC_NONE)
        return true;
    life->block = (uint32_t)p->block_lifetimes.count;
    return aotc_list_push(&p->scratch, &p->block_lifetimes, life);
}

static bool form_blocks(placer *p)
{
    const aotc_graph *graph = p->graph;
    bool formed = true;
    for (size_t i = 0; i < graph->inputs.count; i++)
        formed &= ensure_block(p, p->lifetimes[graph->inputs.items[i].value]);
    for (uint32_t n = 0; formed && n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        if (p->rules.overwrite_inputs)
            formed &= try_in_place(p, n);
        for (uint32_t i = 0; i < node->output_count; i++)
            formed &= ensure_block(p, p->lifetimes[p->placement->homes[node->outputs[i]].buffer]);
        formed &= ensure_block(p, p->nested_lifetimes[n]);
    }
    return formed;
}

/* The moment of the lane's first node that is `node` or a later one. With a stream to watch, of its
 * first node that starts after that stream's nodes before `node` have ended. */
static uint32_t first_moment(const placer *p, const lane *own, uint32_t node, uint32_t watched)
{
    size_t low = 0;
    for (size_t high = own->nodes.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint32_t candidate = own->nodes.items[middle];
        if ((watched == AOTC_NONE ? candidate : clock_of(p, candidate)[watched]) >= node)
            high = middle;
        else
            low = middle + 1;
    }
    return own->first_moment + (uint32_t)low;
}

/* On each stream a block is held from its first write until a node is sure to follow every use. */
static bool describe_block(placer *p, const lifetime *life, aotc_block *block)
{
    *block = (aotc_block){(uint64_t)life->bytes.example, life->first_node, life->last_node};
    if (life->lasts)
        block->last_node = (uint32_t)p->graph->nodes.count;
    block->hold_count = p->stream_count;
    block->holds = aotc_arena_zeroed(&p->scratch, p->stream_count, sizeof *block->holds);
    block->writes = aotc_arena_zeroed(&p->scratch, p->stream_count, sizeof *block->writes);
    if (!block->holds || !block->writes)
        return false;
    for (uint32_t s = 0; s < p->stream_count; s++) {
        const lane *own = &p->lanes[s];
        if (life->first_writes[s] > 0) {
            block->writes[block->write_count++] =
                first_moment(p, own, life->first_writes[s] - 1, AOTC_NONE);
        }
        aotc_period *hold = &block->holds[s];
        hold->first = first_moment(p, own, life->first_node, AOTC_NONE);
        hold->end = life->lasts ? own->first_moment + (uint32_t)own->nodes.count + 1 : hold->first;
        for (uint32_t user = 0; user < p->stream_count; user++) {
            uint32_t last = life->last_uses[user];
            uint32_t end = last > 0 ? first_moment(p, own, last, user) : 0;
            hold->end = end > hold->end ? end : hold->end;
        }
    }
    return true;
}

static aotc_status measure_peak(placer *p, const aotc_block *blocks, aotc_diag *diag)
{
    size_t node_count = p->graph->nodes.count;
    uint64_t *growth = aotc_arena_zeroed(&p->scratch, node_count + 2, sizeof *growth);
    if (!growth)
        return aotc_out_of_memory(diag);
    uint64_t total = 0;
    for (size_t i = 0; i < p->block_lifetimes.count; i++) {
        total += blocks[i].bytes;
        if (total > MOST_BYTES)
            return aotc_fail(diag, AOTC_ERR_LIMIT, "the tensors add up to over 2^62 bytes");
        growth[blocks[i].first_node] += blocks[i].bytes;
        growth[blocks[i].last_node + 1] -= blocks[i].bytes;
    }
    uint64_t live = 0;
    for (size_t n = 0; n <= node_count; n++) {
        live += growth[n];
        if (live > p->placement->peak_live_bytes)
            p->placement->peak_live_bytes = live;
    }
    return AOTC_OK;
}

static void settle_homes(const placer *p, const aotc_extent *offsets)
{
    aotc_home *homes = p->placement->homes;
    for (aotc_value_id v = 0; v < p->graph->values.count; v++) {
        aotc_value_id buffer = homes[v].buffer;
        homes[v].space = homes[buffer].space;
        homes[v].port = homes[buffer].port;
        if (p->lifetimes[buffer])
            homes[v].offset =
                aotc_extent_add(homes[v].offset, offsets[p->lifetimes[buffer]->block]);
    }
    for (size_t n = 0; n < p->graph->nodes.count; n++) {
        if (!p->nested_lifetimes[n])
            continue;
        aotc_placement *nested = p->placement->nested[n];
        nested[0].arena_offset = offsets[p->nested_lifetimes[n]->block];
        if (p->graph->nodes.items[n].kind == AOTC_NODE_BRANCH)
            nested[1].arena_offset = nested[0].arena_offset;
    }
}

/* Where all sizes are fixed, the packing is the answer. Otherwise only its order is. */
static bool settle_blocks(placer *p, const aotc_block *blocks, uint32_t moment_count)
{
    size_t count = p->block_lifetimes.count;
    aotc_extent *sizes = aotc_arena_zeroed(&p->scratch, count, sizeof *sizes);
    aotc_extent *offsets = aotc_arena_zeroed(&p->scratch, count, sizeof *offsets);
    if (!sizes || !offsets)
        return false;
    bool is_open = false;
    for (size_t i = 0; i < count; i++) {
        sizes[i] = p->block_lifetimes.items[i]->bytes;
        offsets[i] = aotc_fixed((int64_t)blocks[i].offset);
        is_open |= aotc_extent_is_open(sizes[i]);
    }
    if (is_open &&
        !aotc_stack_blocks(blocks, sizes, count, moment_count, offsets, &p->placement->arena_bytes))
        return false;
    settle_homes(p, offsets);
    return true;
}

static aotc_status pack(placer *p, aotc_diag *diag)
{
    size_t count = p->block_lifetimes.count;
    aotc_block *blocks = aotc_arena_zeroed(&p->scratch, count, sizeof *blocks);
    if (!blocks)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < count; i++) {
        if (!describe_block(p, p->block_lifetimes.items[i], &blocks[i]))
            return aotc_out_of_memory(diag);
    }
    AOTC_TRY(measure_peak(p, blocks, diag));
    uint32_t moment_count = (uint32_t)p->graph->nodes.count + p->stream_count;
    uint64_t arena_bytes;
    if (!aotc_pack_blocks(blocks, count, moment_count, p->placement->peak_live_bytes, &arena_bytes))
        return aotc_out_of_memory(diag);
    if (arena_bytes > MOST_ARENA_BYTES) {
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "a run would need %" PRIu64 " bytes for its intermediate tensors, and the "
                         "limit is 1 TiB; use smaller shapes",
                         arena_bytes);
    }
    p->placement->arena_bytes = aotc_fixed((int64_t)arena_bytes);
    return settle_blocks(p, blocks, moment_count) ? AOTC_OK : aotc_out_of_memory(diag);
}

static aotc_status plan_homes(placer *p, aotc_diag *diag)
{
    size_t node_count = p->graph->nodes.count;
    size_t value_count = p->graph->values.count;
    *p->placement = (aotc_placement){
        .homes = aotc_arena_zeroed(p->graph->arena, value_count, sizeof(aotc_home)),
        .nested = aotc_arena_zeroed(p->graph->arena, node_count, sizeof(aotc_placement *))};
    p->stream_count = p->schedule ? p->schedule->stream_count : 1;
    p->lanes = aotc_arena_zeroed(&p->scratch, p->stream_count, sizeof *p->lanes);
    p->clocks = aotc_arena_zeroed(&p->scratch, node_count, p->stream_count * sizeof *p->clocks);
    p->lifetimes = aotc_arena_zeroed(&p->scratch, value_count, sizeof(lifetime *));
    p->nested_lifetimes = aotc_arena_zeroed(&p->scratch, node_count, sizeof(lifetime *));
    if (!p->placement->homes || !p->placement->nested || !p->lanes || !p->clocks || !p->lifetimes ||
        !p->nested_lifetimes || !follow_schedule(p))
        return aotc_out_of_memory(diag);
    find_buffers(p);
    if (!p->owner)
        AOTC_TRY(place_outputs(p, diag));
    AOTC_TRY(find_lifetimes(p, diag));
    return form_blocks(p) ? pack(p, diag) : aotc_out_of_memory(diag);
}

static aotc_status place_graph(placer *p, aotc_diag *diag)
{
    aotc_status status = plan_homes(p, diag);
    aotc_arena_release(&p->scratch);
    return status;
}

aotc_status aotc_place_memory(const aotc_graph *graph, const aotc_schedule *schedule,
                              aotc_placement_rules rules, aotc_placement *out_placement,
                              aotc_diag *diag)
{
    if (rules.alignment < AOTC_PLAN_ALIGNMENT)
        rules.alignment = AOTC_PLAN_ALIGNMENT;
    placer p = {graph, NULL, schedule, rules, out_placement};
    return place_graph(&p, diag);
}

#include "passes/narrow/flows.h"

#include "ir/matrices.h"
#include "passes/precision.h"
#include "passes/rewrite.h"

enum {
    /* A value that is spread over this many times its elements is a statistic. */
    STATISTIC_SPREAD = 8
};

/* The roles among `passed` go back from a result to what it is made of. */
typedef struct flow {
    uint32_t source, result;
    unsigned passed;
} flow;

typedef struct tracer {
    aotc_graph *outermost;
    aotc_arena *scratch;
    aotc_dtype dtype;
    aotc_members members;
    AOTC_LIST(flow) flows;
} tracer;

/* A graph's values are members from `first` on. */
typedef struct scope {
    aotc_graph *graph;
    uint32_t first;
} scope;

static bool has_failed(const tracer *t)
{
    return t->outermost->status != AOTC_OK;
}

static void need(tracer *t, bool has_memory)
{
    if (!has_memory)
        aotc_graph_fail(t->outermost, AOTC_ERR_MEMORY, "out of memory");
}

static aotc_member *member_at(const tracer *t, scope s, aotc_value_id value)
{
    return &t->members.items[s.first + value];
}

static aotc_member *head_of(const tracer *t, uint32_t member)
{
    aotc_member *all = t->members.items;
    while (all[member].family != member)
        member = all[member].family = all[all[member].family].family;
    return &all[member];
}

/* What no node makes is data, unless it is constant. */
static aotc_reach reach_of(const tracer *t, scope s, aotc_value_id value)
{
    aotc_member *member = member_at(t, s, value);
    if (!member->has_reach) {
        aotc_tensor tensor = aotc_tensor_of(s.graph, value);
        member->reach =
            tensor.data ? aotc_constant_reach(&tensor) : aotc_ordinary_reach(AOTC_FROM_DATA);
        member->has_reach = true;
    }
    return member->reach;
}

static void set_reach(const tracer *t, scope s, aotc_value_id value, aotc_reach reach)
{
    aotc_member *member = member_at(t, s, value);
    member->reach = reach;
    member->has_reach = true;
    if (reach.origin == AOTC_FROM_PRODUCTS)
        member->roles |= AOTC_IS_COMPUTED;
    if (reach.origin == AOTC_FROM_DATA && !aotc_reach_is_normalised(reach))
        member->roles |= AOTC_IS_DATA;
    if (!aotc_reach_fits_float16(reach))
        member->roles |= AOTC_MAY_OVERFLOW;
}

static uint32_t add_member(tracer *t, aotc_member member)
{
    member.family = (uint32_t)t->members.count;
    if (aotc_tensor_of(member.graph, member.value).dtype != AOTC_FLOAT32)
        member.roles |= AOTC_KEEPS_TYPE;
    need(t, aotc_list_push(t->scratch, &t->members, member));
    return has_failed(t) ? 0 : member.family;
}

static scope open_scope(tracer *t, aotc_graph *graph)
{
    scope s = {.graph = graph, .first = (uint32_t)t->members.count};
    for (aotc_value_id value = 0; value < graph->values.count && !has_failed(t); value++) {
        bool is_made = aotc_producer_of(graph, value);
        add_member(t, (aotc_member){
                          .graph = graph, .value = value, .roles = is_made ? 0 : AOTC_KEEPS_TYPE});
    }
    return s;
}

static uint32_t member_for(tracer *t, scope s, aotc_value_id *use)
{
    aotc_tensor tensor = aotc_tensor_of(s.graph, *use);
    if (!tensor.data)
        return s.first + *use;
    unsigned roles = aotc_weights_fit(&tensor, t->dtype) ? 0 : AOTC_KEEPS_TYPE;
    return add_member(t,
                      (aotc_member){.graph = s.graph, .value = *use, .use = use, .roles = roles});
}

static void relate(tracer *t, scope s, aotc_value_id *use, uint32_t other)
{
    uint32_t member = member_for(t, s, use);
    head_of(t, member)->family = head_of(t, other)->family;
}

/* `value` gets the elements at `use`, beside any others. */
static void pass_on(tracer *t, scope from, aotc_value_id *use, scope to, aotc_value_id value)
{
    aotc_reach reach = reach_of(t, from, *use);
    const aotc_member *whole = member_at(t, to, value);
    set_reach(t, to, value, whole->has_reach ? aotc_join_reaches(whole->reach, reach) : reach);
    relate(t, from, use, to.first + value);
}

/* Rounding a large angle changes these as much as it does a jump. */
static bool is_periodic(aotc_op op)
{
    return op == AOTC_OP_SIN || op == AOTC_OP_COS || op == AOTC_OP_TAN;
}

/* Marks each input with what the body does to it. */
static void trace_loads(tracer *t, scope s, const aotc_node *node, unsigned *term_roles)
{
    const aotc_body *body = &node->body;
    for (uint32_t i = body->term_count; i-- > 0;) {
        const aotc_term *term = &body->terms[i];
        unsigned roles = term_roles[i];
        if (term->op == AOTC_OP_LOAD) {
            member_at(t, s, node->inputs[term->integer])->roles |= roles;
            continue;
        }
        if (aotc_term_jumps(body->terms, term) || is_periodic(term->op))
            roles |= AOTC_FEEDS_JUMP;
        if (aotc_op_is_math(term->op) && term->op != AOTC_OP_SQRT && term->op != AOTC_OP_POW)
            roles |= AOTC_IS_DELICATE;
        for (int a = 0; a < 3 && term->args[a] != AOTC_NONE; a++)
            term_roles[term->args[a]] |= roles;
    }
}

static void trace_body(tracer *t, scope s, const aotc_node *node, aotc_reach product)
{
    aotc_arena arena = {0};
    uint32_t term_count = node->body.term_count;
    aotc_reach *reaches =
        aotc_arena_zeroed(&arena, node->input_count + term_count, sizeof *reaches);
    unsigned *term_roles = aotc_arena_zeroed(&arena, term_count, sizeof *term_roles);
    need(t, reaches && term_roles);
    aotc_value_id result = node->outputs[0];
    bool is_product = aotc_is_product(node);
    for (uint32_t i = is_product ? 2 : 0; reaches && i < node->input_count; i++) {
        aotc_value_id input = node->inputs[i];
        reaches[i] = reach_of(t, s, input);
        if (STATISTIC_SPREAD * aotc_size_of(s.graph, input) <= aotc_size_of(s.graph, result))
            member_at(t, s, input)->roles |= AOTC_IS_DELICATE;
        flow read = {.source = s.first + input,
                     .result = s.first + result,
                     .passed = AOTC_FEEDS_FACTOR | (is_product ? 0 : AOTC_FEEDS_JUMP)};
        need(t, aotc_list_push(t->scratch, &t->flows, read));
    }
    if (reaches && term_roles) {
        trace_loads(t, s, node, term_roles);
        set_reach(t, s, result,
                  aotc_body_reach(&node->body, reaches, product, reaches + node->input_count));
    }
    aotc_arena_release(&arena);
}

/* Constant weights stay float32, and the back end rounds them to the type of the source. */
static void trace_product(tracer *t, scope s, aotc_node *node)
{
    uint32_t source = member_for(t, s, &node->inputs[0]);
    aotc_tensor weights = aotc_tensor_of(s.graph, node->inputs[1]);
    bool weights_fit = !weights.data || aotc_weights_fit(&weights, t->dtype);
    bool is_image = node->kind == AOTC_NODE_CONV && weights.shape.rank > 3;
    bool keeps_source = !weights_fit || aotc_is_shallow_matmul(s.graph, node);
    t->members.items[source].roles |= AOTC_IS_FACTOR | AOTC_FEEDS_FACTOR |
                                      (is_image ? AOTC_IS_IMAGE : 0) |
                                      (keeps_source ? AOTC_KEEPS_TYPE : 0);
    if (!weights.data)
        relate(t, s, &node->inputs[1], source);
    /* Whole numbers that a product adds up on their way to a jump are to stay exact. */
    flow exact = {
        .source = source, .result = s.first + node->outputs[0], .passed = AOTC_FEEDS_JUMP};
    if (reach_of(t, s, node->inputs[0]).origin != AOTC_FROM_PRODUCTS)
        need(t, aotc_list_push(t->scratch, &t->flows, exact));
    trace_body(t, s, node, aotc_ordinary_reach(AOTC_FROM_PRODUCTS));
    if (!weights_fit)
        member_at(t, s, node->outputs[0])->roles |= AOTC_KEEPS_TYPE;
}

static void trace_nodes(tracer *t, scope s);

static void trace_subgraph(tracer *t, scope s, aotc_node *node, aotc_graph *graph)
{
    scope inner = open_scope(t, graph);
    uint32_t carried = node->kind == AOTC_NODE_LOOP ? node->loop.carried_count : 0;
    uint32_t first_input = node->kind == AOTC_NODE_BRANCH;
    aotc_port *ports = graph->inputs.items + (node->kind == AOTC_NODE_LOOP);
    for (uint32_t i = 0; first_input + i < node->input_count && !has_failed(t); i++) {
        aotc_value_id value = ports[i].value;
        if (aotc_tensor_of(graph, value).dtype == AOTC_FLOAT32)
            member_at(t, inner, value)->roles = i < carried ? AOTC_IS_DELICATE : 0;
        if (i < carried)
            set_reach(t, inner, value, aotc_ordinary_reach(AOTC_FROM_PRODUCTS));
        pass_on(t, s, &node->inputs[first_input + i], inner, value);
    }
    trace_nodes(t, inner);
    for (uint32_t i = 0; i < node->output_count && !has_failed(t); i++) {
        pass_on(t, inner, &graph->outputs.items[i].value, s, node->outputs[i]);
        if (i < carried)
            relate(t, s, &node->outputs[i], inner.first + ports[i].value);
    }
}

static void trace_opaque(const tracer *t, scope s, const aotc_node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++)
        member_at(t, s, node->inputs[i])->roles |= AOTC_FEEDS_JUMP;
    for (uint32_t i = 0; i < node->output_count; i++)
        member_at(t, s, node->outputs[i])->roles |= AOTC_KEEPS_TYPE;
}

static void trace_nodes(tracer *t, scope s)
{
    for (size_t n = 0; n < s.graph->nodes.count && !has_failed(t); n++) {
        aotc_node *node = &s.graph->nodes.items[n];
        if (node->kind == AOTC_NODE_COMPUTE) {
            trace_body(t, s, node, (aotc_reach){0});
        } else if (aotc_is_product(node)) {
            trace_product(t, s, node);
        } else if (node->kind == AOTC_NODE_VIEW || node->kind == AOTC_NODE_CONCAT) {
            for (uint32_t i = 0; i < node->input_count; i++)
                pass_on(t, s, &node->inputs[i], s, node->outputs[0]);
        } else if (node->subgraphs[0]) {
            for (int i = 0; i < 2 && node->subgraphs[i]; i++)
                trace_subgraph(t, s, node, node->subgraphs[i]);
        } else {
            trace_opaque(t, s, node);
        }
    }
}

/* One sweep would do, but for loops. */
static void share_roles(const tracer *t)
{
    aotc_member *members = t->members.items;
    for (uint32_t i = 0; i < t->members.count; i++)
        head_of(t, i)->roles |= members[i].roles;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = t->flows.count; i-- > 0;) {
            flow f = t->flows.items[i];
            aotc_member *source = head_of(t, f.source);
            unsigned passed = head_of(t, f.result)->roles & f.passed;
            has_changed |= (passed & ~source->roles) != 0;
            source->roles |= passed;
        }
    }
    for (uint32_t i = 0; i < t->members.count; i++)
        members[i].roles = head_of(t, i)->roles;
}

aotc_members aotc_trace_flows(aotc_graph *graph, aotc_dtype dtype, aotc_arena *scratch)
{
    tracer t = {.outermost = graph, .scratch = scratch, .dtype = dtype};
    scope s = open_scope(&t, graph);
    trace_nodes(&t, s);
    if (has_failed(&t))
        return (aotc_members){0};
    for (size_t i = 0; i < graph->outputs.count; i++)
        member_at(&t, s, graph->outputs.items[i].value)->roles |= AOTC_KEEPS_TYPE;
    share_roles(&t);
    return t.members;
}

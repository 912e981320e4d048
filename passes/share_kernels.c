/* Where many nodes differ only in scalars, or in the offsets of their loads, has them load those
 * numbers, so that one kernel serves all. A few such nodes keep their constants, which are a little
 * faster. Comes after all passes that look at constants. */
#include <string.h>

#include "base/checked.h"
#include "ir/access.h"
#include "ir/replay.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

enum {
    MIN_VARIANTS = 8
};

/* What a constant is across a family, as bits. */
typedef struct spread {
    int64_t low, high;
} spread;

/* Nodes whose terms differ only in constants that could be loaded. */
typedef struct family {
    spread *spreads; /* by term; zero for the others */
    uint32_t variants;
} family;

typedef struct sharing {
    aotc_graph *graph;
    aotc_arena *scratch;
    AOTC_LIST(family) families;
    aotc_map known_families, known_variants, known_numbers;
} sharing;

/* Whether `term` would stay as cheap, and give the same bits, if this operand were not known.
 * `is_pinned` says that it is itself used where it must be known. */
static bool takes_any(const aotc_term *term, const aotc_term *operand, bool is_pinned)
{
    /* The limits of what is rounded show that it fits narrow integers. */
    bool is_limit = is_pinned && (term->op == AOTC_OP_MIN || term->op == AOTC_OP_MAX);
    if (aotc_type_is_float(operand->type))
        return !aotc_op_is_math(term->op) && !is_limit;
    return operand->type == AOTC_TYPE_INT &&
           (term->op == AOTC_OP_AXIS || (term->op == AOTC_OP_ADD && !is_pinned));
}

/* By term: whether it is a constant that could be loaded instead. NULL if the graph has failed. */
static bool *find_loose_constants(aotc_graph *graph, aotc_arena *arena, const aotc_body *body)
{
    bool *pinned = aotc_pass_allocate(graph, arena, body->term_count, sizeof *pinned);
    bool *loose = aotc_pass_allocate(graph, arena, body->term_count, sizeof *loose);
    if (!pinned || !loose)
        return NULL;
    for (uint32_t i = body->term_count; i-- > 0;) {
        const aotc_term *term = &body->terms[i];
        for (int a = 0; a < 3 && term->args[a] != AOTC_NONE; a++)
            pinned[term->args[a]] |= !takes_any(term, &body->terms[term->args[a]], pinned[i]);
        loose[i] = term->op == AOTC_OP_CONST && !pinned[i];
    }
    return loose;
}

static uint32_t *slot_for(sharing *s, aotc_map *map, const void *key, size_t size)
{
    uint32_t *slot = aotc_map_slot(map, s->scratch, key, size);
    if (!slot)
        aotc_graph_fail(s->graph, AOTC_ERR_MEMORY, "out of memory");
    return slot;
}

/* The node's description with its loose constants blanked out, or with them in. */
static uint32_t *slot_of_node(sharing *s, aotc_map *map, aotc_node node, const bool *blanks,
                              aotc_arena *arena)
{
    aotc_term *terms = aotc_arena_copy(arena, node.body.terms, node.body.term_count, sizeof *terms);
    for (uint32_t i = 0; terms && blanks && i < node.body.term_count; i++) {
        terms[i].integer = blanks[i] ? 0 : terms[i].integer;
        terms[i].low = terms[i].high = 0;
        terms[i].open_low = terms[i].open_high = NULL;
    }
    node.body.terms = terms;
    aotc_key key = {0};
    if (terms && aotc_describe_node(s->graph, &node, arena, &key))
        return slot_for(s, map, key.items, key.count * sizeof *key.items);
    aotc_graph_fail(s->graph, AOTC_ERR_MEMORY, "out of memory");
    return NULL;
}

/* Gives the number of the node's family, or AOTC_NONE. */
static uint32_t join_family(sharing *s, const aotc_node *node, aotc_arena *arena)
{
    const aotc_body *body = &node->body;
    const bool *loose = find_loose_constants(s->graph, arena, body);
    uint32_t *number = loose ? slot_of_node(s, &s->known_families, *node, loose, arena) : NULL;
    uint32_t *variant = number ? slot_of_node(s, &s->known_variants, *node, NULL, arena) : NULL;
    if (!variant)
        return AOTC_NONE;
    if (*number == AOTC_NONE) {
        family added = {.spreads = aotc_arena_zeroed(s->scratch, body->term_count, sizeof(spread))};
        if (!added.spreads || !aotc_list_push(s->scratch, &s->families, added)) {
            aotc_graph_fail(s->graph, AOTC_ERR_MEMORY, "out of memory");
            return AOTC_NONE;
        }
        *number = (uint32_t)s->families.count - 1;
    }
    family *f = &s->families.items[*number];
    for (uint32_t i = 0; i < body->term_count; i++) {
        int64_t bits = loose[i] ? body->terms[i].integer : 0;
        spread known = f->variants > 0 ? f->spreads[i] : (spread){bits, bits};
        f->spreads[i] = (spread){aotc_min_i64(known.low, bits), aotc_max_i64(known.high, bits)};
    }
    f->variants += *variant == AOTC_NONE;
    *variant = *number;
    return *number;
}

/* A tensor that holds the constant. Each place in a body has its own, so that none are merged. */
static aotc_value_id add_number(sharing *s, const aotc_term *constant, uint32_t place)
{
    int64_t key[] = {constant->type, constant->integer, place};
    uint32_t *known = slot_for(s, &s->known_numbers, key, sizeof key);
    if (!known || *known != AOTC_NONE)
        return known ? *known : 0;
    void *data = aotc_graph_allocate(s->graph, 1, sizeof constant->integer);
    if (!data)
        return 0;
    aotc_dtype dtype = constant->type == AOTC_TYPE_INT   ? AOTC_INT64
                       : constant->type == AOTC_TYPE_F32 ? AOTC_FLOAT32
                                                         : AOTC_FLOAT64;
    if (dtype == AOTC_FLOAT32)
        aotc_element_set_double(dtype, data, 0, constant->real);
    else
        memcpy(data, &constant->integer, sizeof constant->integer);
    return *known = aotc_add_constant(s->graph, &(aotc_tensor){.dtype = dtype, .data = data});
}

typedef struct loosening {
    aotc_node draft; /* has a load in place of each constant that varies, from a further input */
    uint32_t first_number;
    spread *spreads; /* by input */
} loosening;

/* An offset is clamped to its family's, which shows that the index needs no clamp of its own. */
static aotc_expr load_bounded(void *context, aotc_builder *b, aotc_value_id value,
                              const aotc_index *at)
{
    const loosening *l = context;
    aotc_expr loaded = aotc_load(b, value, at);
    for (uint32_t i = l->first_number; i < l->draft.input_count; i++) {
        if (l->draft.inputs[i] == value && aotc_expr_type(loaded) == AOTC_TYPE_INT) {
            return aotc_min(aotc_max(loaded, aotc_int(b, l->spreads[i].low)),
                            aotc_int(b, l->spreads[i].high));
        }
    }
    return loaded;
}

static void load_constants(sharing *s, aotc_node *node, const family *f, aotc_arena *arena)
{
    size_t count = node->body.term_count, most_inputs = node->input_count + count;
    loosening l = {.draft = *node, .first_number = node->input_count};
    aotc_term *terms = aotc_pass_allocate(s->graph, arena, count, sizeof *terms);
    l.draft.inputs = aotc_pass_allocate(s->graph, arena, most_inputs, sizeof *l.draft.inputs);
    l.spreads = aotc_pass_allocate(s->graph, arena, most_inputs, sizeof *l.spreads);
    if (!terms || !l.draft.inputs || !l.spreads)
        return;
    l.draft.body.terms = memcpy(terms, node->body.terms, count * sizeof *terms);
    for (uint32_t i = 0; i < node->input_count; i++)
        l.draft.inputs[i] = node->inputs[i];
    for (uint32_t i = 0; i < count; i++) {
        if (f->spreads[i].low == f->spreads[i].high)
            continue;
        l.spreads[l.draft.input_count] = f->spreads[i];
        l.draft.inputs[l.draft.input_count] = add_number(s, &terms[i], i);
        terms[i].op = AOTC_OP_LOAD;
        terms[i].integer = l.draft.input_count++;
    }
    aotc_shape shape = aotc_tensor_of(s->graph, node->outputs[0]).shape;
    aotc_builder *b = aotc_builder_create(s->graph, arena, &shape);
    aotc_index at = aotc_output_index(b);
    aotc_expr element =
        aotc_replay(b, &l.draft, &at, &(aotc_replay_hooks){.load = load_bounded, .context = &l});
    node->input_count = aotc_is_product(node) ? 2 : 0;
    aotc_builder_finish(b, element, node);
}

void aotc_pass_share_kernels(aotc_graph *graph, const aotc_pass_context *context)
{
    sharing s = {.graph = graph, .scratch = context->scratch};
    uint32_t *numbers = aotc_pass_allocate(graph, s.scratch, graph->nodes.count, sizeof *numbers);
    for (size_t n = 0; n < graph->nodes.count && graph->status == AOTC_OK; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        bool is_kernel = node->kind == AOTC_NODE_COMPUTE || aotc_is_product(node);
        aotc_arena arena = {0};
        numbers[n] =
            is_kernel && node->body.term_count > 0 ? join_family(&s, node, &arena) : AOTC_NONE;
        aotc_arena_release(&arena);
    }
    for (size_t n = 0; n < graph->nodes.count && graph->status == AOTC_OK; n++) {
        if (numbers[n] >= s.families.count || s.families.items[numbers[n]].variants < MIN_VARIANTS)
            continue;
        aotc_arena arena = {0};
        load_constants(&s, &graph->nodes.items[n], &s.families.items[numbers[n]], &arena);
        aotc_arena_release(&arena);
    }
}

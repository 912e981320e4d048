/* Picks the size that a graph with open extents is optimised for. An import goes only as far as the
 * first guard that its examples miss, so this moves them to meet that one too, and tries again. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/words.h"
#include "frontend/frontend.h"
#include "frontend/open_shapes.h"
#include "frontend/pixels.h"

enum {
    MOST_IMPORTS = 64,
    NEAR_MOVE = 96,
    FARTHEST_MOVE = 4096
};

/* Round sizes come first: they are the likeliest to meet the guards that are still to come. */
static const int64_t grids[] = {32, 8, 1};

typedef struct settling {
    const aotc_model *model;
    const aotc_import_options *asked;
    aotc_import_options options;
    aotc_arena *options_arena;
    aotc_arena scratch;
    const aotc_extents *table;
    int64_t *values;     /* by formula, at the size that is being tried */
    uint32_t *symbol_of; /* by formula: the one symbol that it uses, or AOTC_NONE for several */
    bool is_trial;       /* other sizes are known to work, so none may become fixed */
} settling;

static int64_t value_of(const settling *s, aotc_extent a)
{
    return a.formula ? s->values[a.formula->id] : a.example;
}

/* Symbols that move together have one example, as a height and a width usually do. */
typedef struct move {
    size_t symbol;
    bool together;
    int64_t to;
    int64_t least;   /* that is worth trying */
    int64_t divisor; /* if not 0, every free symbol is divided by it instead */
} move;

static bool is_free(const settling *s, const aotc_extent_symbol *symbol)
{
    const aotc_extent_spec *asked = aotc_find_extent_spec(&s->asked->extents, symbol->name);
    return !symbol->is_count && !(asked && asked->typical > 0);
}

static int64_t after_move(const settling *s, size_t number, move m)
{
    const aotc_extent_symbol *symbol = &s->table->symbols.items[number];
    if (m.divisor > 0 && is_free(s, symbol))
        return aotc_max_i64(aotc_ceil_div(symbol->example, m.divisor), symbol->low);
    bool follows = m.together && is_free(s, symbol) &&
                   symbol->example == s->table->symbols.items[m.symbol].example;
    bool fits = m.to >= symbol->low && m.to <= symbol->high;
    return (number == m.symbol || follows) && fits ? m.to : symbol->example;
}

static void evaluate(settling *s, move m)
{
    for (size_t i = 0; i < s->table->formulas.count; i++) {
        const aotc_formula *row = s->table->formulas.items[i];
        const aotc_sizes earlier = {s->values, i};
        if (row->op != AOTC_FORMULA_SYMBOL)
            s->values[i] = aotc_extent_at(aotc_formula_extent(row), &earlier);
        else if (row->is_counted) /* whose example is its capacity */
            s->values[i] = aotc_extent_at(s->table->symbols.items[row->symbol].capacity, &earlier);
        else
            s->values[i] = after_move(s, row->symbol, m);
    }
}

static bool holds(const settling *s, const aotc_extent_guard *guard)
{
    int64_t a = value_of(s, guard->a), b = value_of(s, guard->b);
    return a == b || (guard->relation == AOTC_AT_MOST && a < b);
}

static bool meets_guards(settling *s, move m)
{
    evaluate(s, m);
    bool meets = holds(s, &s->table->missed);
    for (size_t i = 0; meets && i < s->table->guards.count; i++)
        meets = holds(s, &s->table->guards.items[i]);
    return meets;
}

/* Tries the sizes on the grid that are `distance` from each example, the lower one first. */
static bool find_move_of(settling *s, int64_t grid, int64_t distance, move *m)
{
    for (m->symbol = 0; m->symbol < s->table->symbols.count; m->symbol++) {
        const aotc_extent_symbol *symbol = &s->table->symbols.items[m->symbol];
        for (int sign = -1; sign <= 1 && is_free(s, symbol); sign += 2) {
            m->to = symbol->example / grid * grid + sign * distance;
            /* A batch grows only by single rows. */
            if (m->to >= m->least && (grid == 1 || symbol->example >= grid) && meets_guards(s, *m))
                return true;
        }
    }
    return false;
}

static bool find_move_within(settling *s, int64_t reach, move *m)
{
    for (size_t i = 0; i < AOTC_COUNT(grids); i++) {
        for (int64_t distance = 0; distance <= reach; distance += grids[i]) {
            if (find_move_of(s, grids[i], distance, m))
                return true;
        }
    }
    return false;
}

/* For a limit on several sizes at once. Any earlier guard that this upsets is met anew. */
static bool find_shrinking(settling *s, move *out_move)
{
    for (int64_t divisor = 2; divisor <= FARTHEST_MOVE; divisor *= 2) {
        *out_move = (move){.to = -1, .divisor = divisor};
        evaluate(s, *out_move);
        if (holds(s, &s->table->missed))
            return true;
    }
    return false;
}

/* A size of 1 comes last: it broadcasts to any other, and so meets guards by chance. */
static bool find_move(settling *s, move *out_move)
{
    static const move kinds[] = {
        {.together = true, .least = 2}, {.least = 2}, {.together = true, .least = 1}, {.least = 1}};
    for (size_t i = 0; i < AOTC_COUNT(kinds); i++) {
        *out_move = kinds[i];
        if (find_move_within(s, NEAR_MOVE, out_move) ||
            find_move_within(s, FARTHEST_MOVE, out_move))
            return true;
    }
    return s->table->missed.relation == AOTC_AT_MOST && find_shrinking(s, out_move);
}

/* NULL when memory runs out. */
static aotc_extent_spec *spec_of(settling *s, const aotc_extent_symbol *symbol)
{
    aotc_extent_specs *specs = &s->options.extents;
    aotc_extent_spec added = {.least = symbol->low, .most = symbol->high};
    if (!aotc_find_extent_spec(specs, symbol->name) &&
        (added.name = aotc_arena_string(s->options_arena, symbol->name)))
        (void)aotc_list_push(s->options_arena, specs, added);
    return aotc_find_extent_spec(specs, symbol->name);
}

static aotc_status keep_sizes(settling *s, move m, aotc_diag *diag)
{
    for (size_t i = 0; i < s->table->symbols.count; i++) {
        if (s->table->symbols.items[i].is_count)
            continue;
        aotc_extent_spec *spec = spec_of(s, &s->table->symbols.items[i]);
        if (!spec)
            return aotc_out_of_memory(diag);
        spec->typical = after_move(s, i, m);
    }
    return AOTC_OK;
}

static uint32_t only_symbol(const settling *s, aotc_extent a, aotc_extent b)
{
    uint32_t first = s->symbol_of[(a.formula ? a : b).formula->id];
    return !b.formula || s->symbol_of[b.formula->id] == first ? first : AOTC_NONE;
}

static aotc_status study(settling *s, const aotc_extents *table, aotc_diag *diag)
{
    s->table = table;
    s->values = aotc_arena_zeroed(&s->scratch, table->formulas.count, sizeof *s->values);
    s->symbol_of = aotc_arena_zeroed(&s->scratch, table->formulas.count, sizeof *s->symbol_of);
    if (!s->values || !s->symbol_of)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < table->formulas.count; i++) {
        const aotc_formula *row = table->formulas.items[i];
        s->symbol_of[i] =
            row->op == AOTC_FORMULA_SYMBOL ? row->symbol : only_symbol(s, row->a, row->b);
    }
    return AOTC_OK;
}

/* The place of the first guard on this symbol alone that refuses the size, or AOTC_NONE. */
static uint32_t first_objection(settling *s, size_t symbol, int64_t size)
{
    evaluate(s, (move){.symbol = symbol, .to = size});
    for (uint32_t i = 0; i < s->table->guards.count; i++) {
        const aotc_extent_guard *guard = &s->table->guards.items[i];
        if (only_symbol(s, guard->a, guard->b) == symbol && !holds(s, guard))
            return i;
    }
    return AOTC_NONE;
}

/* The guard after which a symbol has no size left but its example, or NULL. A size of 1, which
 * broadcasts to any other, does not make an extent open. */
static const aotc_extent_guard *find_pin(settling *s, size_t number)
{
    const aotc_extent_symbol *symbol = &s->table->symbols.items[number];
    int64_t first = aotc_max_i64(symbol->example > 2 ? 2 : 1, symbol->example - FARTHEST_MOVE);
    int64_t last = aotc_min_i64(symbol->high, symbol->example + FARTHEST_MOVE);
    const aotc_extent_guard *pin = NULL;
    for (int64_t size = aotc_max_i64(first, symbol->low); size <= last; size++) {
        if (size == symbol->example)
            continue;
        uint32_t place = first_objection(s, number, size);
        if (place == AOTC_NONE)
            return NULL;
        if (!pin || pin < &s->table->guards.items[place])
            pin = &s->table->guards.items[place];
    }
    return pin;
}

static bool is_named_by(const aotc_axis_names *names, const char *name)
{
    for (int axis = 0; axis < AOTC_MAX_RANK; axis++) {
        if (names->of[axis] && strcmp(names->of[axis], name) == 0)
            return true;
    }
    return false;
}

static bool is_callers(const aotc_import_options *options, const char *name)
{
    for (size_t i = 0; i < options->input_count; i++) {
        if (is_named_by(&options->inputs[i].names, name))
            return true;
    }
    return false;
}

/* Many models are made for one image at a time, and are still worth opening in height and width. */
static aotc_status fix_pinned(settling *s, const aotc_extent_symbol *symbol,
                              const aotc_extent_guard *pin, aotc_diag *diag)
{
    aotc_diag words = {""};
    aotc_diag_set(&words, "%s can only be %" PRId64 ", because ", symbol->name, symbol->example);
    if (pin->layer)
        aotc_diag_append(&words, "in node '%s' (%s) ", pin->layer, pin->operator_name);
    aotc_diag_append(&words, "%s", pin->rule);
    if (symbol->example > 1 && is_callers(s->asked, symbol->name)) {
        if (s->model->frontend->locate_size)
            s->model->frontend->locate_size(s->model, symbol->example, &words);
        return aotc_fail(diag, AOTC_ERR_MODEL,
                         "%s.\nPut %" PRId64
                         " in place of %s, or export the model without that size",
                         words.message, symbol->example, symbol->name);
    }
    aotc_model_notify(s->model, AOTC_NOTICE_WARNING, "%s; so it is fixed", words.message);
    aotc_extent_spec *spec = spec_of(s, symbol);
    if (!spec)
        return aotc_out_of_memory(diag);
    spec->least = spec->most = symbol->example;
    return AOTC_OK;
}

static aotc_status review(settling *s, bool *out_again, aotc_diag *diag)
{
    bool has_fixed = false;
    AOTC_TRY(keep_sizes(s, (move){.to = -1}, diag)); /* outside every range, so nothing moves */
    for (size_t i = 0; i < s->table->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &s->table->symbols.items[i];
        const aotc_extent_guard *pin = symbol->is_count ? NULL : find_pin(s, i);
        if (pin && s->is_trial)
            return AOTC_ERR_MODEL;
        if (pin)
            AOTC_TRY(fix_pinned(s, symbol, pin, diag));
        has_fixed |= pin != NULL;
    }
    *out_again = has_fixed;
    return AOTC_OK;
}

static void append_sizes(const settling *s, bool only_picked, aotc_diag *diag)
{
    for (size_t i = 0; i < s->table->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &s->table->symbols.items[i];
        if (only_picked ? is_free(s, symbol) : !symbol->is_count)
            aotc_diag_append(diag, " %s=%" PRId64, symbol->name, symbol->example);
    }
}

static bool is_symbol(const aotc_formula *formula)
{
    return formula && formula->op == AOTC_FORMULA_SYMBOL && !formula->is_counted;
}

static const aotc_node *producer_of(const aotc_graph *graph, aotc_value_id value)
{
    uint32_t producer = graph->values.items[value].producer;
    return producer == AOTC_NONE ? NULL : &graph->nodes.items[producer];
}

/* A decoder's cache is an output that appends to an input. Gives how much, or NULL. */
static const aotc_extent_symbol *find_new_tokens(const aotc_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const aotc_node *node = producer_of(graph, graph->outputs.items[i].value);
        if (!node || node->kind != AOTC_NODE_CONCAT || node->input_count != 2 ||
            producer_of(graph, node->inputs[0]) || !producer_of(graph, node->inputs[1]))
            continue;
        const aotc_formula *past = aotc_shape_of(graph, node->inputs[0])->formulas[node->axis];
        const aotc_formula *added = aotc_shape_of(graph, node->inputs[1])->formulas[node->axis];
        if (is_symbol(past) && is_symbol(added) && past != added)
            return &graph->extents->symbols.items[added->symbol];
    }
    return NULL;
}

static aotc_status try_import(settling *s, aotc_arena *arena, aotc_graph **out_graph,
                              bool *out_again, aotc_diag *diag)
{
    *out_graph = NULL;
    *out_again = false;
    aotc_status status = s->model->frontend->import(s->model, &s->options, arena, out_graph, diag);
    const aotc_extents *table = *out_graph ? (*out_graph)->extents : NULL;
    s->table = NULL;
    if (!table || status == AOTC_ERR_MEMORY || (status != AOTC_OK && !table->missed.rule))
        return status;
    AOTC_TRY(study(s, table, diag));
    if (status == AOTC_OK)
        return review(s, out_again, diag);
    move m;
    if (find_move(s, &m)) {
        AOTC_TRY(keep_sizes(s, m, diag));
        *out_again = true;
    }
    aotc_diag_append(diag, "\nThat is at the typical size,");
    append_sizes(s, false, diag);
    aotc_diag_append(diag, ". If the model takes another, give it as in --extent %s=:SIZE",
                     table->symbols.items[0].name);
    return status;
}

static aotc_status start_from(settling *s, aotc_extent_specs specs, aotc_diag *diag)
{
    s->options.extents = (aotc_extent_specs){0};
    for (size_t i = 0; i < specs.count; i++) {
        if (!aotc_list_push(s->options_arena, &s->options.extents, specs.items[i]))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

static aotc_status search(settling *s, aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    aotc_status status = AOTC_OK;
    bool again = true;
    for (int tries = 0; again && (status == AOTC_OK || tries < MOST_IMPORTS); tries++) {
        aotc_arena_release(arena);
        status = try_import(s, arena, out_graph, &again, diag);
    }
    return status;
}

/* Nearly all of a decoder's runs are for one new token, so the search starts again from there. */
static aotc_status favour_decoding(settling *s, aotc_arena *arena, aotc_graph **graph,
                                   aotc_diag *diag)
{
    const aotc_extent_symbol *tokens = s->table ? find_new_tokens(*graph) : NULL;
    if (!tokens || !is_free(s, tokens) || tokens->example == 1 || tokens->low > 1)
        return AOTC_OK;
    aotc_extent_specs settled = s->options.extents;
    AOTC_TRY(start_from(s, settled, diag));
    for (size_t i = 0; i < s->table->symbols.count; i++) {
        const aotc_extent_symbol *symbol = &s->table->symbols.items[i];
        if (is_free(s, symbol))
            aotc_find_extent_spec(&s->options.extents, symbol->name)->typical =
                symbol == tokens ? 1 : 0;
    }
    s->is_trial = true;
    aotc_status status = search(s, arena, graph, diag);
    if (status == AOTC_OK || status == AOTC_ERR_MEMORY)
        return status;
    s->options.extents = settled;
    return search(s, arena, graph, diag);
}

static aotc_status settle(settling *s, aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    AOTC_TRY(start_from(s, s->asked->extents, diag));
    AOTC_TRY(search(s, arena, out_graph, diag));
    AOTC_TRY(favour_decoding(s, arena, out_graph, diag));
    aotc_diag picked = {""};
    if (s->table)
        append_sizes(s, true, &picked);
    if (picked.message[0])
        aotc_model_notify(s->model, AOTC_NOTICE_CHOICE,
                          "optimising for%s; --extent sets other typical sizes", picked.message);
    return AOTC_OK;
}

aotc_status aotc_model_settle_extents(const aotc_model *model, aotc_import_options *options,
                                      aotc_arena *options_arena, aotc_arena *arena,
                                      aotc_graph **out_graph, aotc_diag *diag)
{
    settling s = {
        .model = model, .asked = options, .options = *options, .options_arena = options_arena};
    aotc_status status = settle(&s, arena, out_graph, diag);
    aotc_arena_release(&s.scratch);
    if (status != AOTC_OK) {
        *out_graph = NULL;
        return aotc_annotate(diag, status, "%s", model->sources.graph);
    }
    *options = s.options;
    return AOTC_OK;
}

static aotc_status check_known(const aotc_import_options *options,
                               const aotc_model_summary *summary, const char *name, aotc_diag *diag)
{
    bool is_known = is_callers(options, name) || aotc_is_picture_side(options, name);
    for (size_t i = 0; i < summary->variables.count; i++)
        is_known |= is_named_by(&summary->variables.items[i].names, name);
    if (is_known)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "--extent names '%s', which is in no input's shape; name an axis as in "
                     "--shape data=N,3,H,W",
                     name);
}

aotc_status aotc_model_check_extents(const aotc_model *model, const aotc_import_options *options,
                                     aotc_diag *diag)
{
    if (options->extents.count == 0)
        return AOTC_OK;
    aotc_arena arena = {0};
    aotc_model_summary summary;
    aotc_status status = aotc_model_summarize(model, &arena, &summary, diag);
    for (size_t i = 0; status == AOTC_OK && i < options->extents.count; i++)
        status = check_known(options, &summary, options->extents.items[i].name, diag);
    aotc_arena_release(&arena);
    return status;
}

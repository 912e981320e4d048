#include "codegen/cuda/one_row.h"

#include "codegen/cuda/loops.h"

static uint64_t bit_of(int var)
{
    return (uint64_t)1 << var;
}

/* Gives a bit for each variable that goes along the row. No term uses two of them. */
static uint64_t find_sweeps(const aotc_nest *nest)
{
    const aotc_body *body = &nest->flat.body;
    uint64_t sweeps = 0, within = bit_of(nest->box.rank) - 1;
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        if (!aotc_op_is_reduction(term->op))
            continue;
        if (term->vars >> nest->box.rank || !aotc_reduction_is_whole(body->terms, term) ||
            aotc_op_is_reduction(body->terms[term->args[0]].op))
            return 0;
        sweeps |= body->terms[term->args[1]].vars;
        within &= ~term->vars;
    }
    if (sweeps == 0 || __builtin_popcountll(within) > 1)
        return 0;
    sweeps |= within;
    aotc_extent length = aotc_var_extent(body, __builtin_ctzll(sweeps));
    for (uint64_t rest = sweeps; rest != 0; rest &= rest - 1) {
        if (!aotc_extent_equal(aotc_var_extent(body, __builtin_ctzll(rest)), length))
            return 0;
    }
    return sweeps;
}

int aotc_cuda_unite_row_variables(const aotc_site *site, aotc_nest *nest)
{
    uint64_t sweeps = find_sweeps(nest);
    if (__builtin_popcountll(sweeps) < 2)
        return -1;
    int var = __builtin_ctzll(sweeps);
    const aotc_body *body = &nest->flat.body;
    aotc_term *terms = aotc_arena_zeroed(site->scratch, body->term_count, sizeof *terms);
    uint32_t *numbers = aotc_arena_zeroed(site->scratch, body->term_count, sizeof *numbers);
    aotc_map known = {0};
    uint32_t count = 0;
    for (uint32_t id = 0; id < body->term_count; id++) {
        aotc_term term = body->terms[id];
        for (int i = 0; numbers && i < 3 && term.args[i] != AOTC_NONE; i++)
            term.args[i] = numbers[term.args[i]];
        if (term.vars & sweeps) {
            term.vars = (term.vars & ~sweeps) | bit_of(var);
            term.integer = term.op == AOTC_OP_VAR ? var : term.integer;
        }
        uint32_t *number = aotc_map_slot(&known, site->scratch, &term, offsetof(aotc_term, vars));
        if (!terms || !numbers || !number) {
            aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
            return -1;
        }
        if (*number == AOTC_NONE) {
            *number = count;
            terms[count++] = term;
        }
        numbers[id] = *number;
    }
    nest->flat.body.terms = terms;
    nest->flat.body.term_count = count;
    nest->value = numbers[nest->value];
    nest->offset = numbers[nest->offset];
    return var;
}

#include "ir/linear.h"

#include "base/checked.h"

static bool add_atom(aotc_linear *sum, uint32_t atom, int64_t factor)
{
    for (int i = 0; i < sum->count; i++) {
        if (sum->parts[i].atom != atom)
            continue;
        if (!aotc_checked_add(sum->parts[i].factor, factor, &sum->parts[i].factor))
            return false;
        if (sum->parts[i].factor == 0)
            sum->parts[i] = sum->parts[--sum->count];
        return true;
    }
    if (sum->count == AOTC_MAX_ATOMS)
        return false;
    sum->parts[sum->count++] = (struct aotc_linear_part){atom, factor};
    return true;
}

/* The budget keeps sums that share their parts from taking exponential time. */
static bool add_term(aotc_linear *sum, const aotc_term *terms, uint32_t id, int64_t factor,
                     int *budget)
{
    const aotc_term *term = &terms[id];
    if (factor == 0)
        return true;
    if (--*budget < 0)
        return false;
    if (term->op == AOTC_OP_CONST) {
        return aotc_checked_mul(term->integer, factor, &factor) &&
               aotc_checked_add(sum->constant, factor, &sum->constant);
    }
    if (term->op == AOTC_OP_ADD) {
        return add_term(sum, terms, term->args[0], factor, budget) &&
               add_term(sum, terms, term->args[1], factor, budget);
    }
    if (term->op == AOTC_OP_MUL && terms[term->args[1]].op == AOTC_OP_CONST) {
        return aotc_checked_mul(terms[term->args[1]].integer, factor, &factor) &&
               add_term(sum, terms, term->args[0], factor, budget);
    }
    return add_atom(sum, id, factor);
}

bool aotc_linear_add(aotc_linear *sum, const aotc_term *terms, uint32_t term, int64_t factor)
{
    int budget = 4 * AOTC_MAX_ATOMS;
    return add_term(sum, terms, term, factor, &budget);
}

static bool is_moderate(int64_t value)
{
    const int64_t limit = (int64_t)1 << 56;
    return value > -limit && value < limit;
}

bool aotc_linear_bounds(const aotc_linear *sum, const aotc_term *terms, int64_t *out_low,
                        int64_t *out_high)
{
    if (!is_moderate(sum->constant))
        return false;
    *out_low = *out_high = sum->constant;
    for (int i = 0; i < sum->count; i++) {
        const aotc_term *atom = &terms[sum->parts[i].atom];
        int64_t factor = sum->parts[i].factor;
        int64_t a, b;
        if (!is_moderate(factor) || !aotc_checked_mul(atom->low, factor, &a) ||
            !aotc_checked_mul(atom->high, factor, &b) || !is_moderate(a) || !is_moderate(b))
            return false;
        *out_low += aotc_min_i64(a, b);
        *out_high += aotc_max_i64(a, b);
    }
    return true;
}

bool aotc_term_slope(const aotc_term *terms, uint32_t term, int var, int64_t *out_slope)
{
    aotc_linear sum = {0};
    *out_slope = 0;
    if (!aotc_linear_add(&sum, terms, term, 1))
        return !(terms[term].vars >> var & 1);
    for (int i = 0; i < sum.count; i++) {
        const aotc_term *atom = &terms[sum.parts[i].atom];
        if (!(atom->vars >> var & 1))
            continue;
        if (atom->op != AOTC_OP_VAR)
            return false;
        *out_slope = sum.parts[i].factor;
    }
    return true;
}

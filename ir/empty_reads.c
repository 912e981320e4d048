#include "ir/empty_reads.h"

enum {
    /* How many times longer than an axis a loop over it is taken to be, at most. */
    MOST_STRETCH = 1 << 10
};

/* Whether a loop of so many rounds has none where `axis` is 0. */
static bool is_empty_with(aotc_extent rounds, aotc_extent axis)
{
    return aotc_extent_is_open(rounds) &&
           (aotc_extent_divides(axis, rounds, NULL) ||
            aotc_extent_at_most(rounds, aotc_extent_mul(axis, MOST_STRETCH)));
}

/* A load is reached only if the output has elements, and each of its variables has a value. */
static bool is_filled(const aotc_shape *output, const aotc_body *body, const aotc_term *load,
                      aotc_extent axis)
{
    bool filled = aotc_extent_at_most(1, axis) || is_empty_with(aotc_shape_count(output), axis);
    for (int i = 0; !filled && i < output->rank; i++)
        filled = is_empty_with(aotc_axis(output, i), axis);
    for (uint64_t vars = load->vars; !filled && vars != 0; vars &= vars - 1)
        filled = is_empty_with(aotc_var_extent(body, __builtin_ctzll(vars)), axis);
    return filled;
}

bool aotc_may_read_empty(const aotc_graph *graph, const aotc_node *reader, aotc_value_id value,
                         aotc_value_id output)
{
    const aotc_body *body = &reader->body;
    const aotc_shape *shape = aotc_shape_of(graph, value);
    for (uint32_t i = 0; aotc_shape_is_open(shape) && i < body->term_count; i++) {
        const aotc_term *term = &body->terms[i];
        if (term->op != AOTC_OP_LOAD || reader->inputs[term->integer] != value)
            continue;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (!is_filled(aotc_shape_of(graph, output), body, term, aotc_axis(shape, axis)))
                return true;
        }
    }
    return false;
}

/* An INT term seen as a constant plus multiples of atoms, which are terms that are not sums. */
#ifndef AOTC_IR_LINEAR_H
#define AOTC_IR_LINEAR_H

#include "ir/expr.h"

enum {
    AOTC_MAX_ATOMS = 32
};

typedef struct aotc_linear {
    int count;
    int64_t constant;
    struct aotc_linear_part {
        uint32_t atom;
        int64_t factor; /* never zero */
    } parts[AOTC_MAX_ATOMS];
} aotc_linear;

/* Adds `factor` times a term. On overflow of any kind it returns false, and `sum` is useless. */
bool aotc_linear_add(aotc_linear *sum, const aotc_term *terms, uint32_t term, int64_t factor);
/* False where the sum is too large to reason about without wrapping. */
bool aotc_linear_bounds(const aotc_linear *sum, const aotc_term *terms, int64_t *out_low,
                        int64_t *out_high);
/* How much a term grows when variable `var` grows by one; false if that is not a constant. */
bool aotc_term_slope(const aotc_term *terms, uint32_t term, int var, int64_t *out_slope);

#endif

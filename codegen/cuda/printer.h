/* Prints a nest's terms as CUDA statements. Each result gets a number N and the name tN, so the
 * source holds nothing that came from a model but numbers. */
#ifndef AOTC_CODEGEN_CUDA_PRINTER_H
#define AOTC_CODEGEN_CUDA_PRINTER_H

#include <stdio.h>

#include "codegen/cuda/kernel.h"
#include "codegen/cuda/mapping.h"

/* All that a block of statements knows. Names are numbers from 1 on, and 0 is none. */
typedef struct aotc_cuda_scope {
    unsigned (*names)[AOTC_CUDA_MAX_LANES]; /* by term and lane */
    unsigned var_names[AOTC_MAX_VARS];
    uint64_t bound;
    int vector_var;  /* or -1 */
    int lanes;       /* of that variable */
    unsigned exists; /* the name of a flag, where a turn may only repeat another. Otherwise 0. */
    int depth;       /* of indentation */
    /* NULL in a loop, and wherever else a thread works alone. */
    const struct aotc_cuda_sharing *sharing;
} aotc_cuda_scope;

typedef struct aotc_cuda_printer {
    FILE *out;
    const aotc_cuda_kernel *kernel;
    const aotc_site *site;
    const aotc_nest *nest;
    const aotc_term *terms;
    const unsigned *parameters; /* by input of the nest: the N of its pointer, pN */
    unsigned name_count;
    aotc_cuda_scope scope;
    unsigned *visits; /* by term, for hoisting */
    unsigned visit;
} aotc_cuda_printer;

const char *aotc_cuda_storage_type(aotc_dtype dtype);
/* The narrowest type for a counter that stays below `end`, with room for one more step. */
const char *aotc_cuda_counter_type(aotc_extent end);
#define aotc_cuda_counter_type(end) aotc_cuda_counter_type(AOTC_EXTENT(end))
const char *aotc_cuda_term_type(const aotc_term *term);

/* On false the graph has failed. */
bool aotc_cuda_printer_start(aotc_cuda_printer *p, const aotc_cuda_kernel *kernel,
                             const aotc_nest *nest);
void aotc_cuda_line(const aotc_cuda_printer *p, const char *format, ...) AOTC_PRINTF(2, 3);
/* Prints "const TYPE tN = ...;" and returns N. */
unsigned aotc_cuda_define(aotc_cuda_printer *p, const char *type, const char *format, ...)
    AOTC_PRINTF(3, 4);

/* Statements between these two run only if the flag of that name is true, or if the name is 0. */
void aotc_cuda_begin_if(aotc_cuda_printer *p, unsigned flag);
void aotc_cuda_end_if(aotc_cuda_printer *p, unsigned flag);

/* Names the lowest digit of the number that `*number` names, and puts the rest in its place. `end`
 * decides the width of the division: the number is below it, or is an int. */
unsigned aotc_cuda_take_digit(aotc_cuda_printer *p, unsigned *number, aotc_extent base,
                              aotc_extent end);
/* Gives the loop's variables their values for round `counter`. */
void aotc_cuda_bind(aotc_cuda_printer *p, const aotc_cuda_loop *loop, unsigned counter);
/* Starts a scope of the thread's own, which knows all that this one does. Returns this one. */
aotc_cuda_scope aotc_cuda_fork_scope(aotc_cuda_printer *p);
/* Opens a loop in a new scope, and names its counter. That goes from `first` to `rounds`, and also
 * ends at `limit` unless that is 0. `first` and `limit` are names. */
unsigned aotc_cuda_begin_loop(aotc_cuda_printer *p, unsigned first, aotc_extent rounds,
                              aotc_extent step, unsigned limit, aotc_cuda_scope *out_outside);
void aotc_cuda_end_loop(aotc_cuda_printer *p, const aotc_cuda_scope *outside);

static inline int aotc_cuda_lanes_of(const aotc_cuda_printer *p, const aotc_term *term)
{
    return aotc_term_uses(term, p->scope.vector_var) ? p->scope.lanes : 1;
}

/* The name of one lane of a term, which is printed unless it is in scope already. */
unsigned aotc_cuda_evaluate(aotc_cuda_printer *p, uint32_t id, int lane);
void aotc_cuda_evaluate_lanes(aotc_cuda_printer *p, uint32_t id);
/* Prints the loads of constants that the scope allows, and that need no other kernel's results. */
void aotc_cuda_load_early(aotc_cuda_printer *p);
/* Prints the parts of a term that depend only on bound variables, other than `changing`. */
void aotc_cuda_hoist(aotc_cuda_printer *p, uint32_t id, uint64_t changing);
/* Stores the nest's element, or its lanes, through the pointer `output`. */
void aotc_cuda_store(aotc_cuda_printer *p);
/* The same for values that are named already, one for each lane. */
void aotc_cuda_store_values(aotc_cuda_printer *p, const unsigned *values);

#endif

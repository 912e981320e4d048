/* Rounds of a loop that a thread takes side by side, with no loop in the source. All their loads
 * can then be under way at once, and their terms stay in registers. */
#ifndef AOTC_CODEGEN_CUDA_TURNS_H
#define AOTC_CODEGEN_CUDA_TURNS_H

#include "codegen/cuda/printer.h"

typedef struct aotc_cuda_turns {
    int count;
    uint64_t vars; /* that differ between them */
    aotc_cuda_scope scopes[AOTC_CUDA_MAX_TURNS];
    /* The name of a flag, or 0 for always. A turn that does not exist repeats one that does, so it
     * may load, but must have no effect. */
    unsigned exists[AOTC_CUDA_MAX_TURNS];
} aotc_cuda_turns;

/* A thread's rounds are `count`, from the one named `first` on, and `step` apart. */
typedef struct aotc_cuda_share {
    unsigned first;
    aotc_extent first_end; /* `first` is below this in all threads */
    aotc_extent step;
    int count;
} aotc_cuda_share;

/* The loop must have a round. */
void aotc_cuda_take_turns(aotc_cuda_printer *p, const aotc_cuda_loop *loop, aotc_cuda_share share,
                          aotc_cuda_turns *out_turns);
/* Makes a turn's scope the printer's, with all that is known outside it. Returns the scope outside,
 * for the caller to put back. */
aotc_cuda_scope aotc_cuda_enter_turn(aotc_cuda_printer *p, aotc_cuda_turns *turns, int turn);
/* Prints what each turn can load before earlier kernels have ended. */
void aotc_cuda_load_turns_early(aotc_cuda_printer *p, aotc_cuda_turns *turns);
/* Works out the nest's element in all turns, and only then stores them. */
void aotc_cuda_store_turns(aotc_cuda_printer *p, aotc_cuda_turns *turns);

#endif

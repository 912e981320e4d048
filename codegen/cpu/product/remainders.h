/* Lets x86 sum int8 weights in 16 bits although a few of them could saturate that. Those are cut
 * down, and a tile makes up for it with some extra steps, which are listed for each panel and run.
 */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_REMAINDERS_H
#define AOTC_CODEGEN_CPU_PRODUCT_REMAINDERS_H

#include "codegen/cpu/product/product.h"

/* Sets `short_words` to what is fastest, and `remainder_share`, where they matter. */
void aotc_choose_short_words(aotc_geometry *g, const aotc_target *target);
/* Of the extra steps of one panel, for each of its sums. */
double aotc_remainder_slots(const aotc_geometry *g, int64_t width);

/* In words. */
typedef struct aotc_panels {
    int64_t count, width, pitch;
    int64_t runs, run_steps; /* a tile reads each run from other addresses */
} aotc_panels;

/* The room for the list. */
int64_t aotc_remainder_words(const aotc_geometry *g, const aotc_panels *panels);
/* Cuts down the weights that are packed from `steps` on, and writes the list. */
void aotc_pack_remainders(const aotc_geometry *g, const aotc_panels *panels, float *steps,
                          float *list);
/* `run` counts those of all panels. */
void aotc_add_remainders(const aotc_tile *tile, const LLVMValueRef *sources,
                         const aotc_panels *panels, LLVMValueRef list, LLVMValueRef run);

#endif

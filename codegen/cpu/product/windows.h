/* Where the rows of a product read the image. A row's window is a few runs of memory, and a run
 * that falls into the padding reads zeros instead. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_WINDOWS_H
#define AOTC_CODEGEN_CPU_PRODUCT_WINDOWS_H

#include "codegen/cpu/product/product.h"

enum {
    AOTC_RUN_SLOTS = 16 /* to point a tile at its next run, measured on Zen 4 */
};

/* The floats in one run: its channels, or those of a whole line of taps. */
int64_t aotc_run_depth(const aotc_geometry *g);
/* Into how many equal parts the runs can be cut, along their outermost axis. */
int64_t aotc_run_parts(const aotc_geometry *g);

typedef struct aotc_windows {
    const aotc_emitter *e;
    const aotc_geometry *g;
    LLVMValueRef image, zeros;
    LLVMValueRef first_row; /* a multiple of `rows` */
    int rows;               /* those past the product's last row repeat it */
    LLVMValueRef part;      /* the only one of those parts to visit, or NULL for all */
    /* `sources` has an address for each row. Runs are numbered in the order of their taps. */
    void (*visit)(void *context, const LLVMValueRef *sources, LLVMValueRef run);
    void *context;
} aotc_windows;

void aotc_visit_runs(const aotc_windows *windows);

#endif

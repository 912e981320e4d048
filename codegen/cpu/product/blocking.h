/* A method's decisions for one product, and the steps that the tiled methods take to reach them. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_BLOCKING_H
#define AOTC_CODEGEN_CPU_PRODUCT_BLOCKING_H

#include "base/checked.h"
#include "codegen/cpu/product/product.h"
#include "codegen/cpu/product/schedule.h"

/* It has no padding, so that it can be compared as bytes. */
typedef struct aotc_blocking {
    /* The packing, which is fixed in the weights. */
    const struct aotc_method *method; /* NULL stands for the library */
    const aotc_tile_format *format;   /* NULL unless the method has several */
    int64_t lanes, tile_vectors;
    int64_t patch[2];      /* Winograd: the outputs that one transform yields */
    int64_t packed_panels; /* Winograd: the panels of a task, which lie together */
    int64_t weight_floats;
    int64_t has_remainders; /* a flag: their list follows those floats */
    /* The schedule, which may vary with the size. */
    int64_t lean;   /* an aotc_lean */
    int64_t widens; /* a flag: narrow weights are widened a panel at a time, in the scratch */
    int64_t tile_rows, tiles;
    aotc_cuts cuts;
    aotc_grid grid; /* of a method that packs; the rest is for the typical size */
    int64_t tasks, scratch_floats;
    double cycles; /* comes last, since no kernel depends on it */
} aotc_blocking;

/* For a method to plan from, so that it packs the weights as `b` does. */
static inline aotc_blocking aotc_packed_like(const aotc_blocking *b)
{
    return (aotc_blocking){.method = b->method,
                           .lanes = b->lanes,
                           .tile_vectors = b->tile_vectors,
                           .packed_panels = b->packed_panels};
}

static inline bool aotc_is_same_variant(const aotc_blocking *a, const aotc_blocking *b)
{
    return a->format == b->format && a->patch[0] == b->patch[0] && a->patch[1] == b->patch[1];
}

/* The weights' type where it is not float32, and else NULL. */
static inline const char *aotc_narrow_type(const aotc_blocking *b)
{
    return b->format ? b->format->name : NULL;
}

/* The same, but it names float32 too. */
static inline const char *aotc_stored_type(const aotc_blocking *b)
{
    return aotc_narrow_type(b) ? aotc_narrow_type(b) : aotc_dtype_name(AOTC_FLOAT32);
}

/* An odd number of cache lines, so that such pieces do not all compete for one set of the cache. */
static inline int64_t aotc_staggered(int64_t floats)
{
    return (aotc_ceil_div(floats, AOTC_LINE_FLOATS) | 1) * AOTC_LINE_FLOATS;
}

enum {
    AOTC_LEAST_PLANNED_ROWS = 48
};

/* The rows to plan for. Where they are open, a typical size of very few would give tiles and blocks
 * that are bad for all others. */
int64_t aotc_planned_rows(aotc_extent rows, int64_t least);
/* Adopts the tiling, which is for one group. The caller adds what is particular to its method. */
aotc_workload aotc_begin_workload(const aotc_geometry *g, aotc_tiling tiling, int64_t rows,
                                  aotc_blocking *b);
/* Sets the cuts, the grid, the tasks and the cycles. */
void aotc_settle_cuts(const aotc_workload *work, aotc_extent rows, const aotc_target *target,
                      aotc_blocking *b);

/* Keeps in `b` the best that `schedule` makes of it, over the widths of panel that the request
 * allows. Narrow panels make slower tiles, but more tasks. */
typedef void aotc_scheduler(const aotc_geometry *g, aotc_tiling tiling, int64_t rows,
                            const aotc_target *target, aotc_blocking *b);
void aotc_choose_width(const aotc_geometry *g, aotc_tiling_request request,
                       aotc_scheduler *schedule, const aotc_target *target, aotc_blocking *b);

/* Where a tile is, among the work of its task. */
typedef struct aotc_ahead {
    LLVMValueRef image, next_panel;
    int64_t panel_step; /* in floats, as the panel is stored */
    const aotc_task *task;
    LLVMValueRef tile, panel; /* numbers */
} aotc_ahead;

/* Has the tile fetch its share of the next panel or, if the weights stay in cache, of the next
 * block's rows. */
void aotc_fetch_ahead(aotc_tile *tile, const aotc_geometry *g, const aotc_blocking *b,
                      const aotc_ahead *at);

#endif

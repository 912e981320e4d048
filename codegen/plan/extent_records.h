/* Writes what binds an open plan: its symbols, extents, guards, patches and axes. */
#ifndef AOTC_CODEGEN_PLAN_EXTENT_RECORDS_H
#define AOTC_CODEGEN_PLAN_EXTENT_RECORDS_H

#include "codegen/plan/image.h"
#include "ir/graph.h"

/* The bytes that a step may touch. `record` has their examples. */
typedef struct aotc_open_operand {
    aotc_plan_operand record;
    aotc_extent offset, run_bytes, run_stride, run_count;
} aotc_open_operand;

aotc_open_operand aotc_fixed_operand(aotc_plan_operand record);
/* Brings the record up to date with the extents. */
aotc_open_operand aotc_with_examples(aotc_open_operand operand);

/* These append a record, note the patches that it needs, and give its number. */
uint32_t aotc_image_operand(aotc_image *image, const aotc_open_operand *operand);
uint32_t aotc_image_tensor(aotc_image *image, const char *name, const aotc_tensor *tensor);
/* An operand that holds the extents, as int64. */
uint32_t aotc_image_arguments(aotc_image *image, const aotc_extent *extents, size_t count);

/* Notes that a field of a record is this extent, and gives the value to store there meanwhile. */
uint64_t aotc_image_patch(aotc_image *image, aotc_patch_field field, uint32_t record,
                          aotc_extent extent);
void aotc_image_patch_axis(aotc_image *image, aotc_patch_field field, uint32_t record, int axis,
                           aotc_extent extent);

/* Lists the axes of an input or output that vary. `counts` has for each axis the
 * operand that counts it, or AOTC_PLAN_NONE. */
void aotc_image_axes(aotc_image *image, uint32_t port, const aotc_shape *shape,
                     const uint32_t *counts);

/* Once all else is noted. Writes only the formulas that something needs. */
aotc_status aotc_write_extents(const aotc_graph *graph, aotc_image *image, aotc_diag *diag);

#endif

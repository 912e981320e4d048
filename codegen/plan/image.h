/* A plan under construction: its records, and how to make its weights. */
#ifndef AOTC_CODEGEN_PLAN_IMAGE_H
#define AOTC_CODEGEN_PLAN_IMAGE_H

#include "base/map.h"
#include "codegen/plan/file.h"
#include "ir/graph.h"

typedef struct aotc_code {
    AOTC_LIST(unsigned char) bytes;
    AOTC_LIST(uint64_t) entries; /* where each kernel starts */
    bool calls[AOTC_MATH_COUNT]; /* which of AOTC_KERNEL_MATH */
} aotc_code;

/* Running out of memory is noted in `failed`, for aotc_write_plan() to report. */
typedef struct aotc_image {
    aotc_arena *arena;
    uint32_t alignment; /* of weights and arena blocks */
    bool failed;
    aotc_plan_program program;
    AOTC_LIST(char) strings;
    AOTC_LIST(uint32_t) numbers;
    AOTC_LIST(aotc_plan_tensor) tensors;
    AOTC_LIST(aotc_plan_step) steps;
    AOTC_LIST(aotc_plan_operand) operands;
    AOTC_LIST(aotc_plan_layer) layers;
    aotc_code code;
    AOTC_LIST(aotc_plan_call) calls;
    AOTC_LIST(aotc_plan_slice) slices;
    AOTC_LIST(aotc_routine) routines;
    AOTC_LIST(aotc_plan_module) modules;
    AOTC_LIST(aotc_plan_launch) launches;
    AOTC_LIST(aotc_plan_table_record) tables;
    AOTC_LIST(uint32_t) features;
    AOTC_LIST(aotc_plan_symbol) symbols;
    AOTC_LIST(aotc_plan_extent) extents;
    AOTC_LIST(aotc_plan_guard) guards;
    AOTC_LIST(aotc_plan_patch) patches;
    AOTC_LIST(aotc_extent) patched_extents; /* by patch, until the extents are written */
    AOTC_LIST(int64_t) arguments;
    AOTC_LIST(aotc_plan_axis) axes;
    AOTC_LIST(aotc_plan_state) states;
    AOTC_LIST(aotc_plan_note) notes;
    AOTC_LIST(aotc_plan_vertex) outline;
    AOTC_LIST(aotc_weights_order) weights;
    uint64_t weights_bytes;
    aotc_map known_strings, known_calls, known_layers, known_weights;
} aotc_image;

/* Appends a record to one of the image's lists, and gives its number. */
#define aotc_image_add(image, list, ...)                                                           \
    (aotc_list_push((image)->arena, &(image)->list, __VA_ARGS__)                                   \
         ? (uint32_t)(image)->list.count - 1                                                       \
         : aotc_image_fail(image))
uint32_t aotc_image_fail(aotc_image *image);

/* Each of these is stored once, however often it is asked for. */
uint32_t aotc_image_string(aotc_image *image, const char *text);
uint32_t aotc_image_call(aotc_image *image, const aotc_plan_call *call);
uint32_t aotc_image_layer(aotc_image *image, const aotc_layer *layer);
/* Returns the weights' offset. The recipe is copied, and compared as bytes. */
uint64_t aotc_image_weights(aotc_image *image, aotc_weights_maker *make, const void *recipe,
                            size_t recipe_size, uint64_t bytes);
uint64_t aotc_image_constant(aotc_image *image, const void *data, uint64_t bytes);

static inline aotc_plan_operand aotc_weights_operand(uint64_t offset, uint64_t bytes)
{
    return (aotc_plan_operand){AOTC_SPACE_WEIGHTS, .tensor = AOTC_PLAN_NONE, .offset = offset,
                               .run_bytes = bytes, .run_stride = bytes,      .run_count = 1};
}

/* As aotc_make_plan_file(). */
aotc_status aotc_image_finish(const aotc_image *image, aotc_output_file *file,
                              aotc_plan_bytes *out_plan, aotc_diag *diag);

#endif

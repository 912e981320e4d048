#include "codegen/plan/feature_records.h"

#include "format/features.h"
#include "format/library_steps.h"

static void require_feature(aotc_image *image, const char *prefix, const char *name)
{
    const char *whole = aotc_arena_format(image->arena, "%s%s", prefix, name);
    uint32_t string = whole ? aotc_image_string(image, whole) : aotc_image_fail(image);
    for (size_t i = 0; i < image->features.count; i++) {
        if (image->features.items[i] == string)
            return;
    }
    aotc_image_add(image, features, string);
}

void aotc_write_features(aotc_image *image, bool on_device)
{
#define MATH_NAME(name) #name,
    static const char *const math_names[] = {AOTC_KERNEL_MATH(MATH_NAME)};
#undef MATH_NAME
    if (image->symbols.count > 0)
        require_feature(image, "", AOTC_FEATURE_OPEN_EXTENTS);
    if (image->notes.count + image->outline.count > 0)
        require_feature(image, "", AOTC_FEATURE_NOTES);
    if (image->states.count > 0)
        require_feature(image, "", AOTC_FEATURE_STATE);
    if (image->launches.count > 0)
        require_feature(image, "", AOTC_FEATURE_CUDA_LAUNCHES);
    if (image->program.flags & AOTC_PROGRAM_PRECISION)
        require_feature(image, "",
                        on_device ? AOTC_FEATURE_CUDA_PRECISIONS : AOTC_FEATURE_CPU_PRECISIONS);
    for (size_t i = 0; i < image->steps.count; i++) {
        if (image->steps.items[i].flags & AOTC_STEP_FORM_FLAGS)
            require_feature(image, "", AOTC_FEATURE_CUDA_PRECISIONS);
        if (image->steps.items[i].flags & AOTC_STEP_GUARD)
            require_feature(image, "", AOTC_FEATURE_CUDA_GUARDS);
        if (image->steps.items[i].flags & (AOTC_STEP_PASSES_ROUND | AOTC_STEP_RENAMES))
            require_feature(image, "", AOTC_FEATURE_CUDA_LOOPS);
    }
    for (size_t i = 0; i < image->axes.count; i++) {
        if (image->axes.items[i].count != AOTC_PLAN_NONE)
            require_feature(image, "", AOTC_FEATURE_COUNTED_AXES);
    }
    for (size_t i = 0; i < image->operands.count; i++) {
        if (image->operands.items[i].space == AOTC_SPACE_KEY)
            require_feature(image, "", AOTC_FEATURE_DRAWS);
    }
    for (size_t i = 0; i < image->routines.count; i++)
        require_feature(image, AOTC_FEATURE_ROUTINE,
                        aotc_routine_name(image->routines.items[i].kind));
    for (size_t i = 0; i < AOTC_MATH_COUNT; i++) {
        if (image->code.calls[i])
            require_feature(image, AOTC_FEATURE_MATH, math_names[i]);
    }
}

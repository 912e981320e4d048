#include "format/features.h"

#include <string.h>

#include "format/plan.h"

/* Each name ends with a NUL, and an empty one ends the list. */
#define LISTED(name) name "\0"
#define LISTED_MATH(name) LISTED(#name)
static const char plain_features[] =
    LISTED(AOTC_FEATURE_OPEN_EXTENTS) LISTED(AOTC_FEATURE_COUNTED_AXES) LISTED(AOTC_FEATURE_DRAWS)
        LISTED(AOTC_FEATURE_STATE) LISTED(AOTC_FEATURE_NOTES) LISTED(AOTC_FEATURE_CUDA_LAUNCHES)
            LISTED(AOTC_FEATURE_CUDA_PRECISIONS) LISTED(AOTC_FEATURE_CUDA_GUARDS)
                LISTED(AOTC_FEATURE_CUDA_LOOPS) LISTED(AOTC_FEATURE_CPU_PRECISIONS);
static const char math_features[] = AOTC_KERNEL_MATH(LISTED_MATH);
#undef LISTED

static bool lists_feature(const char *list, const char *name)
{
    while (*list && strcmp(list, name) != 0)
        list += strlen(list) + 1;
    return *list;
}

static bool names_routine(const char *name)
{
    uint32_t kind = 0;
    while (aotc_routine_name(kind) && strcmp(aotc_routine_name(kind), name) != 0)
        kind++;
    return aotc_routine_name(kind);
}

bool aotc_feature_is_known(const char *name)
{
    if (strncmp(name, AOTC_FEATURE_MATH, strlen(AOTC_FEATURE_MATH)) == 0)
        return lists_feature(math_features, name + strlen(AOTC_FEATURE_MATH));
    if (strncmp(name, AOTC_FEATURE_ROUTINE, strlen(AOTC_FEATURE_ROUTINE)) == 0)
        return names_routine(name + strlen(AOTC_FEATURE_ROUTINE));
    return lists_feature(plain_features, name);
}

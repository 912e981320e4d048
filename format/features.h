/* The names by which a plan lists what it needs beyond format 1, so that a runtime that lacks
 * something can say what. A new section, kind or flag needs no new format: only a name here. */
#ifndef AOTC_FORMAT_FEATURES_H
#define AOTC_FORMAT_FEATURES_H

#include <stdbool.h>

#include "base/linkage.h"

#define AOTC_FEATURE_OPEN_EXTENTS "open-extents"
#define AOTC_FEATURE_COUNTED_AXES "counted-axes"
#define AOTC_FEATURE_DRAWS "draws"
#define AOTC_FEATURE_STATE "state"
#define AOTC_FEATURE_NOTES "notes" /* or an outline */
/* CUDA steps may have several launches, scratch and dynamic shared memory. Each kernel itself waits
 * for those before it, and so may be launched early. */
#define AOTC_FEATURE_CUDA_LAUNCHES "cuda-launches"
/* A program names its precision, or its library steps have 16-bit types or channels first. */
#define AOTC_FEATURE_CUDA_PRECISIONS "cuda-precisions"
/* CUDA steps have the flag AOTC_STEP_GUARD. */
#define AOTC_FEATURE_CUDA_GUARDS "cuda-guards"
/* A CUDA loop passes its round, or renames. */
#define AOTC_FEATURE_CUDA_LOOPS "cuda-loops"
/* A program for a CPU names its precision. Other variants in the plan may have another. */
#define AOTC_FEATURE_CPU_PRECISIONS "cpu-precisions"
/* These go before the name of a function of AOTC_KERNEL_MATH, and that of a routine. */
#define AOTC_FEATURE_MATH "libm:"
#define AOTC_FEATURE_ROUTINE "routine:"

AOTC_INTERNAL bool aotc_feature_is_known(const char *name);

#endif

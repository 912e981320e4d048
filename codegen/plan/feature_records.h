/* Lists in a plan the features of format/features.h that it needs. */
#ifndef AOTC_CODEGEN_PLAN_FEATURE_RECORDS_H
#define AOTC_CODEGEN_PLAN_FEATURE_RECORDS_H

#include "codegen/plan/image.h"

/* They follow from the image's other records and its code, which must be complete. */
void aotc_write_features(aotc_image *image, bool on_device);

#endif

/* Decides, from samples, which layers of a float32 model become int8 and how. */
#ifndef AOTC_COMPILER_NARROW_CALIBRATE_H
#define AOTC_COMPILER_NARROW_CALIBRATE_H

#include "compiler/compile.h"
#include "compiler/feeds.h"

typedef struct aotc_calibration_request {
    aotc_named_files samples; /* none: nothing is quantized */
    aotc_stage_listener stages;
    aotc_stop stop;
} aotc_calibration_request;

/* The model runs on this machine, and layers are chosen for `target`. The model's listener hears
 * the outcome. The result lives in `arena`. */
aotc_status aotc_calibrate(const aotc_model *model, const aotc_import_options *import,
                           const aotc_target *target, const aotc_calibration_request *request,
                           aotc_arena *arena, aotc_quantization *out_quantization, aotc_diag *diag);

#endif

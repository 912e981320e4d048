/* The Open Inference Protocol, with Triton's extensions for binary tensors and classification. */
#ifndef AOTC_SERVE_FORMATS_OPEN_INFERENCE_H
#define AOTC_SERVE_FORMATS_OPEN_INFERENCE_H

#include "serve/formats/inference.h"

#define AOTC_JSON_LENGTH_HEADER "Inference-Header-Content-Length"

/* The protocol's name for it, such as "FP32". */
const char *aotc_datatype_name(aotc_dtype dtype);

aotc_status aotc_open_inference_read(aotc_inference *inference, aotc_diag *diag);
/* Writes the body to `text`, and sets what else `reply` needs. */
aotc_status aotc_open_inference_answer(const aotc_inference *inference, aotc_text_stream *text,
                                       aotc_reply *reply, aotc_diag *diag);

void aotc_write_model_metadata(FILE *out, const char *name, const aotc_plan *plan);
/* As much of Triton's model configuration as its clients need. */
void aotc_write_model_config(FILE *out, const char *name, const aotc_plan *plan);

#endif

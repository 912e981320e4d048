/* Reads a request and writes its answer, in whichever format. These expect the "C" locale. */
#ifndef AOTC_SERVE_FORMATS_FORMATS_H
#define AOTC_SERVE_FORMATS_FORMATS_H

#include "serve/formats/inference.h"

/* Gives every input the plan's type. Whether the plan takes their shapes is left to the run.
 * Failure: AOTC_ERR_MISMATCH if the answer cannot have a form that the client accepts. */
aotc_status aotc_inference_read(aotc_inference *inference, aotc_diag *diag);
/* Once the outputs are set. */
aotc_status aotc_inference_answer(const aotc_inference *inference, aotc_reply *out_reply,
                                  aotc_diag *diag);
void aotc_inference_release(aotc_inference *inference);

#endif

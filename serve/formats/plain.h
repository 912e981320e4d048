/* SageMaker's and Model Server's requests, which are a file or a form of files, and their
 * answers. */
#ifndef AOTC_SERVE_FORMATS_PLAIN_H
#define AOTC_SERVE_FORMATS_PLAIN_H

#include "serve/formats/inference.h"

aotc_status aotc_plain_read(aotc_inference *inference, aotc_diag *diag);

/* Reads the request's Accept header and its query. */
aotc_status aotc_plain_choose_answer(aotc_inference *inference, aotc_diag *diag);
/* Writes the body to `out`, and sets the type of `reply`. */
aotc_status aotc_plain_answer(const aotc_inference *inference, FILE *out, aotc_reply *reply,
                              aotc_diag *diag);

#endif

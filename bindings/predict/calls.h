/* What the files that define MXNet's calls share. */
#ifndef AOTC_PREDICT_CALLS_H
#define AOTC_PREDICT_CALLS_H

#include "base/status.h"
#include "bindings/predict/mxnet/c_predict_api.h"

/* A call's result. After a failure, MXGetLastError() gives the message, under the call's name. */
int aotc_predict_result(const char *call, aotc_status status, const aotc_diag *diag);
/* The same for a call that was given a NULL handle or pointer. */
int aotc_predict_refuse_null(const char *call);

#endif

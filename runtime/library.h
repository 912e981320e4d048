/* oneDNN, opened at run time. It only ever runs on the calling thread. */
#ifndef AOTC_RUNTIME_LIBRARY_H
#define AOTC_RUNTIME_LIBRARY_H

#include "base/status.h"
#include "runtime/plan_format.h"

typedef struct aotc_library aotc_library;

/* Opens the file that the environment's AOTC_DNNL names, else the one that the macro
 * AOTC_DNNL_LIBRARY does, else libdnnl.so.3. Fails with AOTC_ERR_LIBRARY. */
aotc_status aotc_library_open(aotc_library **out, aotc_diag *diag);
/* Accepts NULL. The file stays mapped, because threads may hold its destructors. */
void aotc_library_close(aotc_library *library);

/* How the library wants a call's constant weights on this machine; `call->packing` is not read.
 * AOTC_ERR_LIBRARY if it does not take the call. */
aotc_status aotc_library_preferred_packing(const aotc_library *library, const aotc_plan_call *call,
                                           aotc_plan_packing *out_packing, aotc_diag *diag);

#endif

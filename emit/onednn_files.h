/* The shared libraries that a program must carry to use oneDNN on another machine. */
#ifndef AOTC_EMIT_ONEDNN_FILES_H
#define AOTC_EMIT_ONEDNN_FILES_H

#include "base/arena.h"

typedef struct aotc_shared_library {
    const char *name; /* by which it is asked for */
    const char *path;
} aotc_shared_library;

typedef AOTC_LIST(aotc_shared_library) aotc_shared_libraries;

/* The oneDNN that this process would run a plan with, and all that it needs beyond glibc. */
aotc_status aotc_onednn_files(aotc_arena *arena, aotc_shared_libraries *out_libraries,
                              aotc_diag *diag);

#endif

/* The files that the build puts into aotc: the runtime's sources, and emit/templates. */
#ifndef AOTC_EMIT_EMBEDDED_H
#define AOTC_EMIT_EMBEDDED_H

#include "base/embedded_file.h"

/* In the order of their paths. */
extern const aotc_embedded_file aotc_embedded_files[];

#endif

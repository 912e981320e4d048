/* libarchive reads gzip without looking at its checksums, so damaged weights would pass. */
#ifndef AOTC_FRONTEND_GZIP_H
#define AOTC_FRONTEND_GZIP_H

#include "base/file.h"

/* Inflates `file` and keeps nothing. A file that is not gzip passes. */
aotc_status aotc_check_gzip(aotc_bytes file, size_t most_bytes, aotc_diag *diag);

#endif

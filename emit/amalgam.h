/* Joins the runtime's sources into one header and one C file, for one model.
 *
 * Only the public functions stay external. They, aotc_plan and aotc_instance get the model's name
 * in place of "aotc", so that a program can hold any number of such runtimes. A name that two
 * files use for things of their own is numbered. */
#ifndef AOTC_EMIT_AMALGAM_H
#define AOTC_EMIT_AMALGAM_H

#include <stdio.h>

#include "base/arena.h"
#include "emit/embedded.h"

/* Something that the model does not need. Each function of it that a remaining header declares
 * becomes a stub, which fails if it returns a status, and otherwise gives zero. */
typedef struct aotc_omission {
    const char *what;   /* as it follows "without" in a message */
    const char *prefix; /* of files' paths, or of functions' names */
} aotc_omission;

typedef struct aotc_amalgam_options {
    const aotc_embedded_file *files;
    const char *name;
    const aotc_omission *omissions;
    size_t omission_count;
    /* Both end with NULL. */
    const char *const *withheld; /* public functions that are to be private */
    const char *const *reserved; /* what the caller will declare, after the name and '_' */
} aotc_amalgam_options;

typedef struct aotc_amalgam aotc_amalgam;

/* The result lies in `arena`, and refers to what the options do. */
aotc_status aotc_amalgam_create(const aotc_amalgam_options *options, aotc_arena *arena,
                                aotc_amalgam **out, aotc_diag *diag);

/* The public headers as they are, which all models share. */
void aotc_amalgam_write_common(const aotc_amalgam *amalgam, FILE *out);
/* The declarations under the model's name. */
void aotc_amalgam_write_declarations(const aotc_amalgam *amalgam, FILE *out);
/* All the rest. It needs both of the above. */
void aotc_amalgam_write_source(const aotc_amalgam *amalgam, FILE *out);

#endif

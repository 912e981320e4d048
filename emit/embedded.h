/* The files that the build puts into aotc: the runtime's sources, and emit/templates. */
#ifndef AOTC_EMIT_EMBEDDED_H
#define AOTC_EMIT_EMBEDDED_H

typedef struct aotc_embedded_file {
    const char *path; /* from the top of the source tree */
    const char *text;
} aotc_embedded_file;

/* In the order of their paths. The last has a NULL path. */
extern const aotc_embedded_file aotc_embedded_files[];

#endif

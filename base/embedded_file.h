/* A file that the build has put into the program: see cmake/embed_files.cmake. */
#ifndef AOTC_BASE_EMBEDDED_FILE_H
#define AOTC_BASE_EMBEDDED_FILE_H

typedef struct aotc_embedded_file {
    const char *path; /* from the top of the source tree; NULL ends a table */
    const char *text;
} aotc_embedded_file;

#endif

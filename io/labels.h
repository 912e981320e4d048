/* The names of a classifier's classes, from the files in which users keep them. */
#ifndef AOTC_IO_LABELS_H
#define AOTC_IO_LABELS_H

#include "base/file.h"

enum {
    AOTC_MOST_LABELS = 1 << 22,
    AOTC_MOST_LABEL_FILE_BYTES = 1 << 28
};

typedef AOTC_LIST(const char *) aotc_labels; /* by class */

/* Takes a label on each line, as in synset.txt, or JSON: a list, a map from numbers to labels or
 * the other way round, or a config.json with such a map as `id2label`. The text is UTF-8 or UTF-16.
 */
aotc_status aotc_labels_parse(aotc_bytes file, aotc_arena *arena, aotc_labels *out_labels,
                              aotc_diag *diag);
/* The same from a file, which messages name. One that is called *.json must be JSON. */
aotc_status aotc_labels_read(const char *path, aotc_arena *arena, aotc_labels *out_labels,
                             aotc_diag *diag);

#endif

/* Gathers what a plan is to say of its model: labels, a version, a digest and its pixels' order. */
#ifndef AOTC_COMPILER_NOTES_H
#define AOTC_COMPILER_NOTES_H

#include "codegen/plan/note_records.h"
#include "frontend/model.h"

typedef struct aotc_label_file {
    const char *output; /* NULL for each that has as many scores as there are labels */
    const char *path;
    aotc_labels labels;
} aotc_label_file;

typedef AOTC_LIST(aotc_label_file) aotc_label_files;

/* What the caller says. Without files of labels, those that lie with the model are tried. */
typedef struct aotc_annotations {
    const char *version;
    aotc_label_files label_files;
} aotc_annotations;

/* Gives `annotations` a list of its own, whose labels are read. */
aotc_status aotc_read_label_files(aotc_annotations *annotations, aotc_arena *arena,
                                  aotc_diag *diag);

/* `graph` was imported with `import`. Labels that the caller gave must fit an output. */
aotc_status aotc_gather_notes(const aotc_model *model, const aotc_import_options *import,
                              const aotc_annotations *annotations, const aotc_graph *graph,
                              aotc_notes *out_notes, aotc_diag *diag);

#endif

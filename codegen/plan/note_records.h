/* What a plan says of its model, for people and for servers. No step depends on it. */
#ifndef AOTC_CODEGEN_PLAN_NOTE_RECORDS_H
#define AOTC_CODEGEN_PLAN_NOTE_RECORDS_H

#include "codegen/plan/image.h"
#include "ir/graph.h"

typedef struct aotc_note {
    aotc_note_kind kind;
    uint32_t port;
    const char *const *texts;
    size_t count;
} aotc_note;

typedef AOTC_LIST(aotc_note) aotc_notes;

void aotc_write_notes(aotc_image *image, const aotc_notes *notes);
/* Call it before any pass, while the nodes are still those of the model's layers. */
void aotc_write_outline(aotc_image *image, const aotc_graph *graph);

#endif

/* A request's JSON. Jansson would take twenty times the text's size for its numbers, and refuses
 * NaN. So it gets only an outline, in which each array of numbers is replaced by its own number,
 * and those arrays are read when their type is known. */
#ifndef AOTC_SERVE_FORMATS_DOCUMENT_H
#define AOTC_SERVE_FORMATS_DOCUMENT_H

#include <jansson.h>

#include "base/file.h"
#include "ir/tensor.h"

typedef struct aotc_document {
    json_t *root; /* json_decref() it */
    AOTC_LIST(aotc_bytes) arrays;
    aotc_arena *arena;
} aotc_document;

/* `text` outlives the document. */
aotc_status aotc_document_parse(aotc_bytes text, aotc_arena *arena, aotc_document *out_document,
                                aotc_diag *diag);

/* Reads one of the document's values, which is a number or arrays of them. */
aotc_status aotc_document_tensor(const aotc_document *document, const json_t *value,
                                 aotc_dtype dtype, aotc_tensor *out_tensor, aotc_diag *diag);

/* Whether `value` was "[]" in the text. In the outline it has an element. */
bool aotc_document_is_empty_list(const aotc_document *document, const json_t *value);

#endif

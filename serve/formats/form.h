/* Splits a form, as `curl -F` and `curl -d NAME=VALUE` send it, into its fields. */
#ifndef AOTC_SERVE_FORMATS_FORM_H
#define AOTC_SERVE_FORMATS_FORM_H

#include "serve/formats/inference.h"

typedef struct aotc_field {
    const char *name;
    AOTC_LIST(char) value;
} aotc_field;

typedef AOTC_LIST(aotc_field) aotc_fields;

/* curl calls whatever it sends a form, so this looks at the body too. */
bool aotc_is_form(const aotc_request *request);
/* Whether it has the Content-Type that curl's -d gives, and --data-binary too. */
bool aotc_is_sent_as_text(const aotc_request *request);
aotc_status aotc_read_form(const aotc_request *request, aotc_arena *arena, aotc_fields *out_fields,
                           aotc_diag *diag);

#endif

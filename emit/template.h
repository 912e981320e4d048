/* Fills in a text template from a JSON object.
 *
 *     {{key}}             a string or an integer, written as it is
 *     {{#key}}...{{/key}} once for each object of an array, or once if the value is true
 *     {{^key}}...{{/key}} once if that would be never
 *
 * A key is looked for in the innermost object first. A line that holds only a section's start or
 * end is left out. Sections of one key do not nest. */
#ifndef AOTC_EMIT_TEMPLATE_H
#define AOTC_EMIT_TEMPLATE_H

#include <jansson.h>
#include <stdio.h>

#include "base/status.h"

/* Templates are aotc's own, so an unknown key or an open section is AOTC_ERR_INTERNAL. */
aotc_status aotc_template_write(const char *text, const json_t *facts, FILE *out, aotc_diag *diag);

#endif

/* Turns a graph file, as MXNet or an editor saved it, into JSON that a strict parser takes. */
#ifndef AOTC_IO_JSON_TEXT_H
#define AOTC_IO_JSON_TEXT_H

#include <jansson.h>

#include "base/file.h"

/* Converts UTF-16, and leaves out the marks that editors put before and after a text. */
aotc_status aotc_text_as_utf8(aotc_bytes *text, aotc_arena *arena, aotc_diag *diag);
/* Takes UTF-8 and UTF-16, byte-order marks, NaN and Infinity, and any bytes inside strings.
 * json_decref() the result. */
aotc_status aotc_json_load(aotc_bytes bytes, json_t **out_json, aotc_diag *diag);
/* Whether Jansson failed to parse a text for want of memory. */
bool aotc_json_ran_out(const json_error_t *error);
/* A string's own bytes, or another value spelt as MXNet would: 3, True, None or (1, 2).
 * NULL for an object or a nested array, and when memory runs out. */
const char *aotc_json_spelling(const json_t *value, aotc_arena *arena);
/* The same for an object's key. */
const char *aotc_json_key_spelling(const char *key, aotc_arena *arena);
/* Also takes a whole number that is written as a float or a string. */
bool aotc_json_int(const json_t *value, int64_t *out_value);

#endif

/* Printing text that comes from a user's files, and so may hold any bytes. */
#ifndef AOTC_CLI_REPORT_H
#define AOTC_CLI_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "base/status.h"
#include "ir/tensor.h"

/* Spells control characters as \xNN, so that no name drives the terminal, and pads to `width`. */
void aotc_print_text(FILE *out, const char *text, int width);
/* The same, but line ends stay. */
void aotc_print_lines(FILE *out, const char *text);
/* How wide a column must be to hold `text` as well as what made it `width` wide. */
int aotc_widen_column(int width, const char *text);

/* JSON's null for NULL. Text that is not UTF-8 is read as Latin-1. */
json_t *aotc_json_text(const char *text);
/* Null stands for an unknown rank or extent. */
json_t *aotc_json_shape(const aotc_shape *shape);
/* Appends `item`. On failure both are released and the result is NULL, which may be passed on. */
json_t *aotc_json_append(json_t *array, json_t *item);
/* Prints and releases `document`; NULL means that memory ran out while it was built. */
aotc_status aotc_print_json(FILE *out, json_t *document, aotc_diag *diag);

#endif

/* Writes arrays and names as JSON or CSV, in time and memory that grow only with the text. The
 * caller checks `out` for errors. */
#ifndef AOTC_IO_ARRAY_TEXT_H
#define AOTC_IO_ARRAY_TEXT_H

#include <stdio.h>

#include "ir/tensor.h"

/* With its quotes. A byte that is no part of a UTF-8 character is read as Latin-1. */
void aotc_write_json_string(FILE *out, const char *text);

/* Numbers read back as the same bits. Those that JSON lacks are spelt as Python spells them: NaN,
 * Infinity and -Infinity. */
void aotc_write_json_element(FILE *out, const aotc_tensor *tensor, int64_t at);
/* Arrays within arrays, as NumPy's tolist() gives. */
void aotc_write_json_array(FILE *out, const aotc_tensor *tensor);
/* A line for each position on the first axis. Bools are 0 and 1. */
void aotc_write_csv(FILE *out, const aotc_tensor *tensor);

#endif

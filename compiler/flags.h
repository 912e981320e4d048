/* Reads flags into structs, by tables that say how each flag is spelt, stored and explained. */
#ifndef AOTC_COMPILER_FLAGS_H
#define AOTC_COMPILER_FLAGS_H

#include <stdio.h>

#include "base/arena.h"

/* One flag's value, on its way into its field. */
typedef struct aotc_flag_value {
    const char *text; /* NULL for a flag without a value */
    void *field;
    aotc_arena *arena;
    aotc_diag *diag;
} aotc_flag_value;

typedef struct aotc_flag {
    const char *spelling;
    const char *placeholder; /* NULL for a flag without a value */
    const char *help;
    size_t field; /* an offset into the table's struct */
    /* Without this, the field is a string that gets the value or, if there is none, a bool. */
    aotc_status (*take)(aotc_flag_value value);
    const char *group; /* a word that stands for this flag and others; may be NULL */
    bool repeats;
} aotc_flag;

typedef struct aotc_flag_table {
    const aotc_flag *rows;
    size_t count;
    void *fields;
} aotc_flag_table;

typedef struct aotc_flag_reader {
    const aotc_flag_table *tables;
    size_t table_count;
    const char *accepted; /* spellings and groups, with spaces between */
    aotc_arena *arena;
} aotc_flag_reader;

/* What a line held, in its order. */
typedef struct aotc_flag_line {
    AOTC_LIST(const aotc_flag *) flags;
    AOTC_LIST(const char *) operands;
} aotc_flag_line;

/* `words` ends with NULL, and must outlive the fields. Wrong usage is AOTC_ERR_ARGUMENT. */
aotc_status aotc_read_flags(const aotc_flag_reader *reader, const char *const *words,
                            aotc_flag_line *out_line, aotc_diag *diag);

/* Whether `selection` has the flag's spelling or its group. */
bool aotc_flag_is_in(const aotc_flag *flag, const char *selection);

/* Prints its line of the help. */
void aotc_flag_explain(const aotc_flag *flag, FILE *out);

/* For `take` functions. */
#define aotc_flag_refuse(value, ...) aotc_fail((value).diag, AOTC_ERR_ARGUMENT, __VA_ARGS__)
#define aotc_flag_push(value, list, ...)                                                           \
    (aotc_list_push((value).arena, list, __VA_ARGS__) ? AOTC_OK : aotc_out_of_memory((value).diag))
/* Into a uint32_t, from 1 to `most`. */
aotc_status aotc_flag_take_count(aotc_flag_value value, int most);
/* Into a double, up to a day. */
aotc_status aotc_flag_take_seconds(aotc_flag_value value);
/* A copy of the value up to `end`, or NULL if memory runs out. */
const char *aotc_flag_text_before(aotc_flag_value value, const char *end);

#endif

/* Small work on names: word lists, affixes, and guessing what a misspelt name meant. */
#ifndef AOTC_BASE_WORDS_H
#define AOTC_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* Part of a string. Print it with "%.*s". */
typedef struct aotc_word {
    const char *text;
    int length;
} aotc_word;

/* Takes the next word of a list that spaces or bars separate. `*cursor` may be NULL. */
bool aotc_next_word(const char **cursor, aotc_word *out_word);
/* The word's position in the list, or -1. */
int aotc_word_position(const char *list, const char *word);
bool aotc_has_word(const char *list, const char *word);
bool aotc_starts_with(const char *text, const char *prefix);
bool aotc_ends_with(const char *text, const char *suffix);

enum {
    AOTC_NEAREST_COUNT = 3
};

/* The few names most like `wanted`, of those that are offered. Start it as {.wanted = name}. */
typedef struct aotc_nearest {
    const char *wanted;
    const char *names[AOTC_NEAREST_COUNT];
    size_t distances[AOTC_NEAREST_COUNT];
} aotc_nearest;

void aotc_nearest_offer(aotc_nearest *nearest, const char *name);
/* Forgets the names that are less like it than the nearest. */
void aotc_nearest_keep_best(aotc_nearest *nearest);
/* Appends ". Did you mean 'a' or 'b'?", and says whether any name was close enough for that. */
bool aotc_nearest_suggest(const aotc_nearest *nearest, aotc_diag *diag);

/* Appends `count` names to a message, one by one. A list that would leave no room for the rest of
 * the message ends in "and 12 more". Start it as {diag, count}. */
typedef struct aotc_name_list {
    aotc_diag *diag;
    size_t count, listed;
    bool is_cut;
} aotc_name_list;

void aotc_name_list_add(aotc_name_list *list, const char *name);

#endif

#include "base/words.h"

#include <string.h>

enum {
    COMPARED_LENGTH = 128,
    LIST_BYTES = 2000
};

bool aotc_next_word(const char **cursor, aotc_word *out_word)
{
    if (!*cursor)
        return false;
    const char *start = *cursor + strspn(*cursor, " |");
    *out_word = (aotc_word){start, (int)strcspn(start, " |")};
    *cursor = start + out_word->length;
    return out_word->length > 0;
}

int aotc_word_position(const char *list, const char *word)
{
    aotc_word listed;
    for (int i = 0; aotc_next_word(&list, &listed); i++) {
        if (strncmp(word, listed.text, (size_t)listed.length) == 0 && word[listed.length] == '\0')
            return i;
    }
    return -1;
}

bool aotc_has_word(const char *list, const char *word)
{
    return aotc_word_position(list, word) >= 0;
}

bool aotc_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool aotc_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static int folded(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance, blind to case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, COMPARED_LENGTH);
    size_t b_length = strnlen(b, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (folded(a[i]) != folded(b[j]));
            diagonal = row[j + 1];
            row[j + 1] = least(replaced, least(row[j], row[j + 1]) + 1);
        }
    }
    return row[b_length];
}

void aotc_nearest_offer(aotc_nearest *nearest, const char *name)
{
    size_t distance = edit_distance(nearest->wanted, name);
    size_t tolerated = 1 + strlen(nearest->wanted) / 3;
    /* Gluon puts long prefixes before the names that people remember. */
    if (distance > tolerated && (!nearest->wanted[0] || !strstr(name, nearest->wanted)))
        return;
    for (size_t i = 0; i < AOTC_NEAREST_COUNT && name; i++) {
        const char *held = nearest->names[i];
        size_t held_distance = nearest->distances[i];
        if (held && strcmp(held, name) == 0)
            return;
        if (!held || distance < held_distance) {
            nearest->names[i] = name;
            nearest->distances[i] = distance;
            name = held;
            distance = held_distance;
        }
    }
}

void aotc_nearest_keep_best(aotc_nearest *nearest)
{
    for (size_t i = 1; i < AOTC_NEAREST_COUNT; i++) {
        if (nearest->distances[i] > nearest->distances[0])
            nearest->names[i] = NULL;
    }
}

bool aotc_nearest_suggest(const aotc_nearest *nearest, aotc_diag *diag)
{
    size_t count = 0;
    while (count < AOTC_NEAREST_COUNT && nearest->names[count])
        count++;
    for (size_t i = 0; i < count; i++) {
        const char *later = i + 1 < count ? ", " : " or ";
        aotc_diag_append(diag, "%s'%s'%s", i == 0 ? ". Did you mean " : later, nearest->names[i],
                         i + 1 == count ? "?" : "");
    }
    return count > 0;
}

void aotc_name_list_add(aotc_name_list *list, const char *name)
{
    if (!list->diag || list->is_cut)
        return;
    const char *later = list->listed + 1 < list->count ? ", " : " and ";
    list->is_cut = list->listed > 0 && strlen(list->diag->message) > LIST_BYTES;
    if (list->is_cut)
        aotc_diag_append(list->diag, " and %zu more", list->count - list->listed);
    else
        aotc_diag_append(list->diag, "%s'%s'", list->listed == 0 ? "" : later, name);
    list->listed++;
}

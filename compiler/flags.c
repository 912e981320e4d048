#include "compiler/flags.h"

#include <string.h>

#include "base/number.h"
#include "base/words.h"

#define misuse(diag, ...) aotc_fail(diag, AOTC_ERR_ARGUMENT, __VA_ARGS__)

enum {
    MAX_SECONDS = 86400,
    HELP_COLUMN = 31
};

bool aotc_flag_is_in(const aotc_flag *flag, const char *selection)
{
    return aotc_has_word(selection, flag->spelling) ||
           (flag->group && aotc_has_word(selection, flag->group));
}

void aotc_flag_explain(const aotc_flag *flag, FILE *out)
{
    int width = fprintf(out, "  %s %s%s", flag->spelling,
                        flag->placeholder ? flag->placeholder : "", flag->repeats ? "..." : "");
    fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
}

aotc_status aotc_flag_take_seconds(aotc_flag_value value)
{
    double *seconds = value.field;
    if (!aotc_parse_double(&value.text, seconds) || *value.text ||
        !(*seconds > 0 && *seconds <= MAX_SECONDS))
        return aotc_flag_refuse(value, "expected a number above 0 and at most %d", MAX_SECONDS);
    return AOTC_OK;
}

aotc_status aotc_flag_take_count(aotc_flag_value value, int most)
{
    int64_t count = 0;
    if (!aotc_parse_int(&value.text, &count) || *value.text || count < 1 || count > most)
        return aotc_flag_refuse(value, "expected a whole number from 1 to %d", most);
    *(uint32_t *)value.field = (uint32_t)count;
    return AOTC_OK;
}

const char *aotc_flag_text_before(aotc_flag_value value, const char *end)
{
    return aotc_arena_format(value.arena, "%.*s", (int)(end - value.text), value.text);
}

static const aotc_flag *find_flag(const aotc_flag_reader *reader, const char *word, size_t length,
                                  void **out_field)
{
    for (size_t i = 0; i < reader->table_count; i++) {
        const aotc_flag_table *table = &reader->tables[i];
        for (const aotc_flag *flag = table->rows; flag < table->rows + table->count; flag++) {
            if (strlen(flag->spelling) == length && strncmp(flag->spelling, word, length) == 0) {
                *out_field = (char *)table->fields + flag->field;
                return flag;
            }
        }
    }
    return NULL;
}

static bool was_given(const aotc_flag_line *line, const aotc_flag *flag)
{
    for (size_t i = 0; i < line->flags.count; i++) {
        if (line->flags.items[i] == flag)
            return true;
    }
    return false;
}

static aotc_status store(const aotc_flag *flag, aotc_flag_value value)
{
    if (flag->take) {
        aotc_status status = flag->take(value);
        if (status != AOTC_OK && value.text)
            aotc_diag_prefix(value.diag, "%s %s", flag->spelling, value.text);
        return status;
    }
    if (value.text)
        *(const char **)value.field = value.text;
    else
        *(bool *)value.field = true;
    return AOTC_OK;
}

static aotc_status refuse_unknown(const aotc_flag_reader *reader, const char *word, size_t length,
                                  aotc_diag *diag)
{
    aotc_nearest nearest = {.wanted = aotc_arena_format(reader->arena, "%.*s", (int)length, word)};
    if (!nearest.wanted)
        return aotc_out_of_memory(diag);
    for (const aotc_flag_table *table = reader->tables;
         table < reader->tables + reader->table_count; table++) {
        for (const aotc_flag *flag = table->rows; flag < table->rows + table->count; flag++) {
            if (flag->help && aotc_flag_is_in(flag, reader->accepted))
                aotc_nearest_offer(&nearest, flag->spelling);
        }
    }
    aotc_diag_set(diag, "there is no flag %s", nearest.wanted);
    aotc_nearest_keep_best(&nearest);
    aotc_nearest_suggest(&nearest, diag);
    return AOTC_ERR_ARGUMENT;
}

/* Leaves `*words` at the flag's last word. */
static aotc_status read_flag(const aotc_flag_reader *reader, const char *const **words,
                             aotc_flag_line *line, aotc_diag *diag)
{
    const char *word = **words;
    size_t length = strcspn(word, "=");
    aotc_flag_value value = {.arena = reader->arena, .diag = diag};
    const aotc_flag *flag = find_flag(reader, word, length, &value.field);
    if (!flag)
        return refuse_unknown(reader, word, length, diag);
    const char *spelling = flag->spelling;
    if (!aotc_flag_is_in(flag, reader->accepted))
        return misuse(diag, "this command does not take %s", spelling);
    bool repeated = was_given(line, flag);
    if (!repeated && !aotc_list_push(reader->arena, &line->flags, flag))
        return aotc_out_of_memory(diag);
    if (!flag->placeholder)
        return word[length] ? misuse(diag, "%s takes no value", spelling) : store(flag, value);

    value.text = word[length] ? word + length + 1 : *++*words;
    if (!value.text || !*value.text)
        return misuse(diag, "%s needs a value: %s %s", spelling, spelling, flag->placeholder);
    if (repeated && !flag->repeats)
        return misuse(diag, "%s is given twice", spelling);
    return store(flag, value);
}

aotc_status aotc_read_flags(const aotc_flag_reader *reader, const char *const *words,
                            aotc_flag_line *out_line, aotc_diag *diag)
{
    *out_line = (aotc_flag_line){0};
    for (bool flags_ended = false; *words; words++) {
        if (!flags_ended && strcmp(*words, "--") == 0)
            flags_ended = true;
        else if (!flags_ended && (*words)[0] == '-')
            AOTC_TRY(read_flag(reader, &words, out_line, diag));
        else if (!aotc_list_push(reader->arena, &out_line->operands, *words))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

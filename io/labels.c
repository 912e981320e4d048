#include "io/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "base/words.h"
#include "io/json_text.h"
#include "io/sniff.h"

#define BLANKS " \t"
#define SPACE BLANKS "\r\n"

static aotc_status refuse_count(aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_LIMIT, "it has over %d labels", AOTC_MOST_LABELS);
}

/* Nothing says which of the older encodings a file has, and a wrong guess would misspell a label.
 */
static aotc_status check_labels(const aotc_labels *labels, aotc_diag *diag)
{
    if (labels->count == 0)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "it has no labels");
    for (size_t i = 0; i < labels->count; i++) {
        if (!aotc_is_utf8(labels->items[i]))
            return aotc_fail(diag, AOTC_ERR_FORMAT,
                             "the label of class %zu is not UTF-8; save the file as UTF-8", i);
    }
    return AOTC_OK;
}

/* An empty line among others is a class without a name, so that the later ones keep their places.
 */
static aotc_status split_lines(char *text, aotc_arena *arena, aotc_labels *labels, aotc_diag *diag)
{
    for (char *end = strchr(text, '\0'); end > text && strchr(SPACE, end[-1]);)
        *--end = '\0';
    while (*text) {
        char *line = text + strspn(text, BLANKS), *end = line + strcspn(line, "\r\n");
        text = end + strspn(end, "\r");
        text = *text == '\n' ? text + 1 : end + (*end != '\0');
        while (end > line && strchr(BLANKS, end[-1]))
            end--;
        *end = '\0';
        if (labels->count == AOTC_MOST_LABELS)
            return refuse_count(diag);
        if (!aotc_list_push(arena, labels, line))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

/* Keras and TorchServe give each class an id and a name, which synset.txt has on one line. */
static const char *label_of(const json_t *value, aotc_arena *arena)
{
    if (json_is_string(value) || json_is_integer(value))
        return aotc_json_spelling(value, arena);
    const char *joined = NULL;
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_t *part = json_array_get(value, i);
        const char *word = json_is_string(part) ? aotc_json_spelling(part, arena) : NULL;
        joined = word && i > 0 ? aotc_arena_format(arena, "%s %s", joined, word) : word;
        if (!joined || i > 1)
            return NULL;
    }
    return joined;
}

static aotc_status place(aotc_labels *labels, int64_t number, const char *label, aotc_diag *diag)
{
    if (!label)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "the label of class %" PRId64 " is no text",
                         number);
    if (number < 0 || (size_t)number >= labels->count || labels->items[number])
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "it has a class %" PRId64
                         ", but its %zu labels must be numbered from 0 to "
                         "%zu, each once",
                         number, labels->count, labels->count - 1);
    labels->items[number] = label;
    return AOTC_OK;
}

static bool read_class_number(const char *key, int64_t *out_number)
{
    return aotc_parse_int(&key, out_number) && !*key;
}

/* Labels may be numerals too, so the values say which way round a map is. */
static aotc_status read_map(json_t *map, aotc_arena *arena, aotc_labels *labels, aotc_diag *diag)
{
    const char *key;
    json_t *value;
    json_object_foreach(map, key, value)
    {
        int64_t number = json_integer_value(value);
        if (json_is_integer(value)) {
            AOTC_TRY(place(labels, number, aotc_json_key_spelling(key, arena), diag));
        } else if (read_class_number(key, &number)) {
            AOTC_TRY(place(labels, number, label_of(value, arena), diag));
        } else {
            return aotc_fail(diag, AOTC_ERR_FORMAT,
                             "neither its key '%s' nor that key's value is a class's number", key);
        }
    }
    return AOTC_OK;
}

static aotc_status read_json(json_t *json, aotc_arena *arena, aotc_labels *labels, aotc_diag *diag)
{
    if (json_is_object(json_object_get(json, "id2label")))
        json = json_object_get(json, "id2label");
    labels->count = json_array_size(json) + json_object_size(json);
    if (labels->count > AOTC_MOST_LABELS)
        return refuse_count(diag);
    labels->items = aotc_arena_zeroed(arena, labels->count, sizeof *labels->items);
    if (!labels->items)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < json_array_size(json); i++)
        AOTC_TRY(place(labels, (int64_t)i, label_of(json_array_get(json, i), arena), diag));
    return read_map(json, arena, labels, diag);
}

/* A vocabulary's first line may be "[PAD]". */
static bool starts_as_json(const char *text)
{
    text += strspn(text, SPACE);
    if (*text != '[')
        return *text == '{';
    text += 1 + strspn(text + 1, SPACE);
    return *text && strchr("\"'[]{0123456789", *text);
}

static aotc_status parse_text(char *text, bool is_json, aotc_arena *arena, aotc_labels *labels,
                              aotc_diag *diag)
{
    if (!is_json && !starts_as_json(text))
        return split_lines(text, arena, labels, diag);
    json_t *json = NULL;
    aotc_status status = aotc_json_load((aotc_bytes){text, strlen(text)}, &json, diag);
    /* ImageNet's names go round as what Python prints for a dict. */
    if (status == AOTC_ERR_FORMAT && strchr(text, '\''))
        aotc_diag_append(diag, ". If this is a dict or a list of Python's, save it with json.dump");
    AOTC_TRY(status);
    status = read_json(json, arena, labels, diag);
    json_decref(json);
    return arena->ran_out ? aotc_out_of_memory(diag) : status;
}

static aotc_status check_size(aotc_bytes start, size_t size, aotc_diag *diag)
{
    (void)start;
    if (size > AOTC_MOST_LABEL_FILE_BYTES)
        return aotc_fail(diag, AOTC_ERR_LIMIT, "a file of labels has at most %d bytes",
                         AOTC_MOST_LABEL_FILE_BYTES);
    return AOTC_OK;
}

static aotc_status parse(aotc_bytes file, bool is_json, aotc_arena *arena, aotc_labels *out_labels,
                         aotc_diag *diag)
{
    *out_labels = (aotc_labels){0};
    AOTC_TRY(check_size(file, file.size, diag));
    aotc_content content = aotc_sniff(file);
    if (content == AOTC_CONTENT_LFS_POINTER || content == AOTC_CONTENT_WEB_PAGE ||
        content == AOTC_CONTENT_ZIP || content == AOTC_CONTENT_PICKLE)
        return aotc_wrong_content(content, "a text of labels", diag);
    AOTC_TRY(aotc_text_as_utf8(&file, arena, diag));
    if (memchr(file.data, '\0', file.size))
        return aotc_fail(diag, AOTC_ERR_FORMAT, "it is no text, as a file of labels must be");
    char *text = aotc_arena_format(arena, "%.*s", (int)file.size, (const char *)file.data);
    AOTC_TRY(text ? parse_text(text, is_json, arena, out_labels, diag) : aotc_out_of_memory(diag));
    return check_labels(out_labels, diag);
}

aotc_status aotc_labels_parse(aotc_bytes file, aotc_arena *arena, aotc_labels *out_labels,
                              aotc_diag *diag)
{
    return parse(file, false, arena, out_labels, diag);
}

aotc_status aotc_labels_read(const char *path, aotc_arena *arena, aotc_labels *out_labels,
                             aotc_diag *diag)
{
    aotc_bytes file;
    AOTC_TRY(aotc_read_checked_file(path, check_size, arena, &file, diag));
    aotc_status status = parse(file, aotc_ends_with(path, ".json"), arena, out_labels, diag);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", path);
}

#include "serve/formats/document.h"

#include <stdio.h>
#include <string.h>

#include "serve/formats/numbers.h"

enum {
    MOST_OUTLINE_BYTES = 256 * 1024,
    LONGEST_SCALAR = 40
};

typedef struct outliner {
    const char *at, *end;
    AOTC_LIST(char) outline;
    aotc_document *document;
    aotc_diag *diag;
} outliner;

static aotc_status append(outliner *o, const char *text, size_t size)
{
    if (size > MOST_OUTLINE_BYTES - o->outline.count)
        return aotc_fail(o->diag, AOTC_ERR_LIMIT,
                         "the JSON has over %d bytes besides its arrays of numbers. Send tensors "
                         "as such arrays, and a file as its own bytes",
                         MOST_OUTLINE_BYTES);
    if (!aotc_list_reserve(o->document->arena, &o->outline.items, &o->outline.capacity,
                           o->outline.count + size, 1))
        return aotc_out_of_memory(o->diag);
    memcpy(o->outline.items + o->outline.count, text, size);
    o->outline.count += size;
    return AOTC_OK;
}

static aotc_status copy_up_to(outliner *o, const char *end)
{
    const char *start = o->at;
    o->at = end;
    return append(o, start, (size_t)(end - start));
}

static aotc_status take_string(outliner *o)
{
    const char *at = o->at + 1;
    while (at < o->end && *at != '"')
        at += *at == '\\' && at + 1 < o->end ? 2 : 1;
    return copy_up_to(o, at + (at < o->end));
}

/* An array that holds a string or an object is copied as far as that. */
static aotc_status take_array(outliner *o)
{
    const char *at = o->at + 1;
    size_t depth = 1;
    for (; at < o->end && depth > 0 && *at != '"' && *at != '{'; at++)
        depth += (size_t)(*at == '[') - (size_t)(*at == ']');
    if (depth > 0 && at == o->end)
        return aotc_fail(o->diag, AOTC_ERR_FORMAT, "the JSON ends inside an array");
    if (depth > 0)
        return copy_up_to(o, at);
    aotc_document *document = o->document;
    char number[LONGEST_SCALAR];
    int length = snprintf(number, sizeof number, "[%zu]", document->arrays.count);
    aotc_bytes array = {o->at, (size_t)(at - o->at)};
    if (!aotc_list_push(document->arena, &document->arrays, array))
        return aotc_out_of_memory(o->diag);
    o->at = at;
    return append(o, number, (size_t)length);
}

static aotc_status take_other(outliner *o)
{
    const char *at = o->at;
    while (at < o->end && *at != '"' && *at != '[')
        at++;
    return copy_up_to(o, at);
}

aotc_status aotc_document_parse(aotc_bytes text, aotc_arena *arena, aotc_document *out_document,
                                aotc_diag *diag)
{
    *out_document = (aotc_document){.arena = arena};
    text = aotc_trim_text(text);
    if (text.size == 0)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "the JSON is empty");
    outliner o = {.at = text.data,
                  .end = (const char *)text.data + text.size,
                  .document = out_document,
                  .diag = diag};
    while (o.at < o.end)
        AOTC_TRY(*o.at == '"' ? take_string(&o) : *o.at == '[' ? take_array(&o) : take_other(&o));
    json_error_t error;
    out_document->root = json_loadb(o.outline.items, o.outline.count,
                                    JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if (!out_document->root)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "this is not valid JSON: %s", error.text);
    return AOTC_OK;
}

/* The text of an array of numbers, or NULL for any other value. */
static const aotc_bytes *find_array(const aotc_document *document, const json_t *value)
{
    const json_t *first = json_array_get(value, 0);
    size_t number = (size_t)json_integer_value(first);
    bool is_one = json_array_size(value) == 1 && json_is_integer(first);
    return is_one && number < document->arrays.count ? &document->arrays.items[number] : NULL;
}

aotc_status aotc_document_tensor(const aotc_document *document, const json_t *value,
                                 aotc_dtype dtype, aotc_tensor *out_tensor, aotc_diag *diag)
{
    const aotc_bytes *array = find_array(document, value);
    if (array)
        return aotc_read_nested_numbers(*array, dtype, document->arena, out_tensor, diag);
    if (!json_is_number(value) && !json_is_boolean(value))
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "expected an array of numbers, without strings or objects");
    char text[LONGEST_SCALAR];
    size_t length = json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY);
    if (length == 0 || length > sizeof text)
        return aotc_out_of_memory(diag);
    return aotc_read_nested_numbers((aotc_bytes){text, length}, dtype, document->arena, out_tensor,
                                    diag);
}

bool aotc_document_is_empty_list(const aotc_document *document, const json_t *value)
{
    const aotc_bytes *array = find_array(document, value);
    return array &&
           aotc_trim_text((aotc_bytes){(const char *)array->data + 1, array->size - 2}).size == 0;
}

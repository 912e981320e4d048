#include "serve/formats/form.h"

#include <ctype.h>
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"

enum {
    BUFFER_BYTES = 16 * 1024, /* for a field's headers */
    MOST_FIELDS = 1024,
    LONGEST_NAME = 256
};

typedef struct form_reader {
    aotc_arena *arena;
    aotc_fields *fields;
} form_reader;

static bool has_type(const aotc_request *request, const char *type)
{
    return request->content_type && strncasecmp(request->content_type, type, strlen(type)) == 0;
}

static bool starts_with_name(aotc_bytes body)
{
    const unsigned char *text = body.data;
    size_t most = (size_t)aotc_min_i64((int64_t)body.size, LONGEST_NAME), length = 0;
    while (length < most &&
           (isalnum(text[length]) || (text[length] && strchr("_-.%", text[length]))))
        length++;
    return length > 0 && length < most && text[length] == '=';
}

bool aotc_is_sent_as_text(const aotc_request *request)
{
    return has_type(request, MHD_HTTP_POST_ENCODING_FORM_URLENCODED);
}

bool aotc_is_form(const aotc_request *request)
{
    return request->connection &&
           (has_type(request, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA) ||
            (aotc_is_sent_as_text(request) && starts_with_name(request->body)));
}

/* A field may come in several pieces, of which the first may be empty. */
static aotc_field *field_for(const form_reader *r, const char *name, uint64_t offset)
{
    aotc_fields *fields = r->fields;
    aotc_field *last = fields->count > 0 ? &fields->items[fields->count - 1] : NULL;
    if (last && last->value.count == offset && strcmp(last->name, name) == 0)
        return last;
    aotc_field field = {.name = aotc_arena_string(r->arena, name)};
    if (!field.name || fields->count == MOST_FIELDS || !aotc_list_push(r->arena, fields, field))
        return NULL;
    return &fields->items[fields->count - 1];
}

static enum MHD_Result take_piece(void *context, enum MHD_ValueKind kind, const char *name,
                                  const char *file_name, const char *type, const char *encoding,
                                  const char *piece, uint64_t offset, size_t size)
{
    (void)kind, (void)file_name, (void)type, (void)encoding;
    const form_reader *r = context;
    aotc_field *field = field_for(r, name ? name : "", offset);
    if (!field || !aotc_list_reserve(r->arena, &field->value.items, &field->value.capacity,
                                     field->value.count + size + 1, 1))
        return MHD_NO;
    if (size > 0)
        memcpy(field->value.items + field->value.count, piece, size);
    field->value.count += size;
    return MHD_YES;
}

aotc_status aotc_read_form(const aotc_request *request, aotc_arena *arena, aotc_fields *out_fields,
                           aotc_diag *diag)
{
    *out_fields = (aotc_fields){0};
    form_reader r = {.arena = arena, .fields = out_fields};
    struct MHD_PostProcessor *parser =
        MHD_create_post_processor(request->connection, BUFFER_BYTES, take_piece, &r);
    if (!parser)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "the form's Content-Type has no usable boundary");
    bool is_whole = MHD_post_process(parser, request->body.data, request->body.size) == MHD_YES;
    is_whole &= MHD_destroy_post_processor(parser) == MHD_YES;
    if (arena->ran_out)
        return aotc_out_of_memory(diag);
    if (!is_whole)
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "the form is damaged or cut short, or has over %d fields", MOST_FIELDS);
    return AOTC_OK;
}

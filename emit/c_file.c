#include "emit/c_file.h"

#include <stdint.h>
#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

bool aotc_c_token_is(const aotc_c_token *token, const char *text)
{
    return token->size == strlen(text) && memcmp(token->text, text, token->size) == 0;
}

static bool is_one_of(const aotc_c_token *token, const char *characters)
{
    return token->kind == AOTC_C_OTHER && token->size == 1 && strchr(characters, *token->text);
}

static size_t quoted_size(const char *text)
{
    size_t size = 1;
    while (text[size] && text[size] != *text)
        size += text[size] == '\\' && text[size + 1] ? 2 : 1;
    return size + (text[size] != '\0');
}

/* Each newline is a token of its own, unless a backslash joins the lines. */
static aotc_c_token token_at(const char *text)
{
    size_t word = strspn(text, WORD_CHARACTERS), spaces = strspn(text, " \t");
    const char *comment_end = strncmp(text, "/*", 2) == 0 ? strstr(text + 2, "*/") : NULL;
    if (word)
        return (aotc_c_token){text, word, *text <= '9' ? AOTC_C_OTHER : AOTC_C_WORD};
    if (spaces || *text == '\n')
        return (aotc_c_token){text, spaces ? spaces : 1, AOTC_C_BLANK};
    if (comment_end)
        return (aotc_c_token){text, (size_t)(comment_end + 2 - text), AOTC_C_BLANK};
    if (strncmp(text, "//", 2) == 0)
        return (aotc_c_token){text, strcspn(text, "\n"), AOTC_C_BLANK};
    if (strncmp(text, "\\\n", 2) == 0)
        return (aotc_c_token){text, 2, AOTC_C_BLANK};
    if (*text == '"' || *text == '\'')
        return (aotc_c_token){text, quoted_size(text), AOTC_C_STRING};
    return (aotc_c_token){text, strncmp(text, "->", 2) == 0 ? 2 : 1, AOTC_C_OTHER};
}

/* An empty token stands at each end, so that every other has neighbours. */
static bool read_tokens(const char *text, aotc_arena *arena, aotc_c_file *file)
{
    const aotc_c_token edge = {"", 0, AOTC_C_OTHER};
    bool good = aotc_list_push(arena, &file->tokens, edge), in_directive = false;
    while (good && *text) {
        aotc_c_token token = token_at(text);
        in_directive = (in_directive || *text == '#') && *text != '\n';
        token.in_directive = in_directive;
        good = aotc_list_push(arena, &file->tokens, token);
        text += token.size;
    }
    return good && aotc_list_push(arena, &file->tokens, edge);
}

/* The nearest token that is not blank, going forward (1) or back (-1). */
static const aotc_c_token *neighbour(const aotc_c_token *token, int step)
{
    do
        token += step;
    while (token->kind == AOTC_C_BLANK);
    return token;
}

/* Whether this brace follows `keyword`, with or without a tag. */
static bool opens(const aotc_c_token *brace, const char *keyword)
{
    const aotc_c_token *before = neighbour(brace, -1);
    return aotc_c_token_is(before, keyword) ||
           (before->kind == AOTC_C_WORD && aotc_c_token_is(neighbour(before, -1), keyword));
}

static void mark_members(aotc_c_file *file)
{
    uint64_t in_struct = 0; /* a bit for each open brace, the innermost lowest */
    for (aotc_c_token *token = file->tokens.items + 1; token->size; token++) {
        if (is_one_of(token, "{"))
            in_struct = in_struct << 1 | (opens(token, "struct") || opens(token, "union"));
        else if (is_one_of(token, "}"))
            in_struct >>= 1;
        if (token->kind != AOTC_C_WORD)
            continue;
        const aotc_c_token *before = neighbour(token, -1), *after = neighbour(token, 1);
        bool declared = is_one_of(after, ";,[:") ||
                        (is_one_of(before, "*") && is_one_of(neighbour(before, -1), "("));
        if (is_one_of(before, ".") || aotc_c_token_is(before, "->") || (in_struct & 1 && declared))
            token->kind = AOTC_C_MEMBER;
    }
}

static void read_directive(aotc_c_item *item)
{
    const aotc_c_token *word = neighbour(item->start, 1);
    for (item->end = item->start; item->end->in_directive;)
        item->end++;
    if (aotc_c_token_is(word, "define"))
        item->kind = AOTC_C_DEFINE;
    else if (aotc_c_token_is(word, "include") && neighbour(word, 1)->kind == AOTC_C_STRING)
        item->kind = AOTC_C_INCLUDE;
    if (item->kind != AOTC_C_PLAIN)
        item->name = neighbour(word, 1);
}

/* The token after the bracket that closes this one. */
static const aotc_c_token *past_brackets(const aotc_c_token *token)
{
    int depth = 0;
    do {
        depth += token->in_directive ? 0 : is_one_of(token, "([{") - is_one_of(token, ")]}");
        token++;
    } while (depth > 0 && token->size);
    return token;
}

static bool note_constants(const aotc_c_token *brace, aotc_arena *arena, aotc_c_file *file)
{
    const aotc_c_token *end = past_brackets(brace);
    for (const aotc_c_token *token = brace + 1; token < end;) {
        if (token->kind == AOTC_C_WORD && is_one_of(neighbour(token, -1), "{,") &&
            !aotc_list_push(arena, &file->names, token))
            return false;
        token = past_brackets(token);
    }
    return true;
}

static bool is_annotation(const aotc_c_token *word)
{
    return aotc_c_token_is(word, "__attribute__") || aotc_c_token_is(word, "alignas") ||
           aotc_c_token_is(word, "_Alignas") || aotc_c_token_is(word, "AOTC_PRINTF");
}

static bool is_tag_keyword(const aotc_c_token *word)
{
    return aotc_c_token_is(word, "struct") || aotc_c_token_is(word, "union") ||
           aotc_c_token_is(word, "enum");
}

/* The name that is declared at this token, which is outside all brackets, or NULL. */
static const aotc_c_token *declared_at(const aotc_c_token *token)
{
    const aotc_c_token *next = neighbour(token, 1);
    if (token->kind != AOTC_C_WORD || is_annotation(token) || !is_one_of(next, "([=;,"))
        return NULL;
    if (!is_one_of(next, "(") || !is_one_of(neighbour(next, 1), "*"))
        return is_tag_keyword(neighbour(token, -1)) ? NULL : token;
    /* As in `void (*const table[])(void)`. */
    for (next = neighbour(next, 1); is_one_of(next, "*") || aotc_c_token_is(next, "const");)
        next = neighbour(next, 1);
    return next;
}

static bool note_type(const aotc_c_token *brace, aotc_arena *arena, aotc_c_file *file)
{
    const aotc_c_token *tag = neighbour(brace, -1);
    if (opens(brace, "enum") && !note_constants(brace, arena, file))
        return false;
    return is_tag_keyword(tag) || aotc_list_push(arena, &file->names, tag);
}

static bool read_declaration(aotc_c_item *item, aotc_arena *arena, aotc_c_file *file)
{
    aotc_c_item_kind kind = AOTC_C_EXTERNAL;
    bool in_value = false, good = true;
    const aotc_c_token *token = item->start;
    for (; token->size && !item->body && !is_one_of(token, ";"); token = past_brackets(token)) {
        in_value = is_one_of(token, "=") || (in_value && !is_one_of(token, ","));
        if (in_value || token->in_directive)
            continue;
        const aotc_c_token *name = declared_at(token);
        if (name) {
            good &= aotc_list_push(arena, &file->names, name);
            item->name = item->name ? item->name : name;
        } else if (aotc_c_token_is(token, "static")) {
            kind = AOTC_C_STATIC;
        } else if (aotc_c_token_is(token, "typedef")) {
            kind = AOTC_C_TYPEDEF;
        } else if (is_one_of(token, "{") && item->name) {
            item->body = token;
        } else if (is_one_of(token, "{")) {
            good &= note_type(token, arena, file);
        }
    }
    item->end = token + (!item->body && token->size);
    item->kind = item->name ? kind : AOTC_C_PLAIN;
    return good;
}

static bool read_item(aotc_c_item *item, aotc_arena *arena, aotc_c_file *file)
{
    const aotc_c_token *start = item->start;
    if (!start->size || is_one_of(start, "}")) {
        item->end = start + start->size;
        return true;
    }
    const aotc_c_token *next = neighbour(start, 1);
    if (start->in_directive)
        read_directive(item);
    else if (aotc_c_token_is(start, "extern") && next->kind == AOTC_C_STRING)
        item->end = neighbour(next, 1) + 1;
    else if (is_one_of(next, "(") && !is_annotation(start))
        item->end = past_brackets(next);
    else
        return read_declaration(item, arena, file);
    return true;
}

bool aotc_c_file_read(const char *text, aotc_arena *arena, aotc_c_file *out_file)
{
    *out_file = (aotc_c_file){0};
    if (!read_tokens(text, arena, out_file))
        return false;
    mark_members(out_file);
    for (const aotc_c_token *token = out_file->tokens.items + 1; token->size;) {
        aotc_c_item item = {.first = token, .start = neighbour(token - 1, 1)};
        if (!read_item(&item, arena, out_file) || !aotc_list_push(arena, &out_file->items, item))
            return false;
        token = item.end;
    }
    return true;
}

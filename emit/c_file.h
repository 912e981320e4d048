/* One of the runtime's own source files, cut into tokens and top-level items. This is no parser of
 * C in general: it reads the plain style of this project, and expands no macros. */
#ifndef AOTC_EMIT_C_FILE_H
#define AOTC_EMIT_C_FILE_H

#include "base/arena.h"

typedef enum aotc_c_token_kind {
    AOTC_C_BLANK, /* spaces or a comment */
    AOTC_C_WORD,
    AOTC_C_MEMBER, /* a word that names a member of a struct */
    AOTC_C_STRING,
    AOTC_C_OTHER
} aotc_c_token_kind;

typedef struct aotc_c_token {
    const char *text; /* without a NUL */
    size_t size;
    aotc_c_token_kind kind;
    bool in_directive;
} aotc_c_token;

typedef enum aotc_c_item_kind {
    AOTC_C_PLAIN, /* a type, a macro's use, or a directive that is not listed here */
    AOTC_C_TYPEDEF,
    AOTC_C_INCLUDE, /* of a file in quotes */
    AOTC_C_DEFINE,
    AOTC_C_STATIC,
    AOTC_C_EXTERNAL /* a function or an object that other files can use */
} aotc_c_item_kind;

/* A declaration, a definition or a directive, with the blanks and comments before it. */
typedef struct aotc_c_item {
    aotc_c_item_kind kind;
    const aotc_c_token *first, *start, *end; /* `start` is past those blanks */
    const aotc_c_token *name;                /* may be NULL if it is plain; a string if included */
    const aotc_c_token *body;                /* the brace that opens a function's, or NULL */
} aotc_c_item;

typedef struct aotc_c_file {
    AOTC_LIST(aotc_c_token) tokens;
    AOTC_LIST(aotc_c_item) items;
    AOTC_LIST(const aotc_c_token *) names; /* all that it declares at file scope, but no macros */
} aotc_c_file;

/* The result points into `text`. False when memory runs out. */
bool aotc_c_file_read(const char *text, aotc_arena *arena, aotc_c_file *out_file);

bool aotc_c_token_is(const aotc_c_token *token, const char *text);

#endif

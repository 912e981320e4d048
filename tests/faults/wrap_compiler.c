/* The objects that the compiler has Jansson, libarchive and LLVM make. */
#include <archive.h>
#include <archive_entry.h>
#include <jansson.h>
#include <llvm-c/Core.h>
#include <stdlib.h>

#include "tests/faults/injection.h"

/* Jansson's parser goes on after some failed allocations, so it fails whole or not at all. */
static bool is_parsing;

void *real_malloc(size_t size) __asm__("__real_malloc");

static void *allocate_for_json(size_t size)
{
    if (!is_parsing && fault_strikes(FAULT_MEMORY, __func__))
        return NULL;
    fault_hold(HELD_BLOCKS, 1);
    return real_malloc(size);
}

__attribute__((constructor)) static void choose_allocator(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
}

/* Out of memory, it leaves the error as it was cleared: without a text or a code. */
WRAP(json_t *, json_loadb, const char *text, size_t size, size_t flags, json_error_t *error)
{
    if (fault_strikes(FAULT_MEMORY, __func__)) {
        *error = (json_error_t){.line = -1, .column = -1};
        return NULL;
    }
    is_parsing = true;
    json_t *document = real_json_loadb(text, size, flags, error);
    is_parsing = false;
    return document;
}

static void *made(void *object)
{
    fault_hold(HELD_OBJECTS, object != NULL);
    return object;
}

WRAP(struct archive *, archive_read_new, void)
{
    return fault_strikes(FAULT_MEMORY, __func__) ? NULL : made(real_archive_read_new());
}

WRAP(int, archive_read_free, struct archive *reader)
{
    fault_hold(HELD_OBJECTS, -(reader != NULL));
    return real_archive_read_free(reader);
}

WRAP(struct archive *, archive_write_new, void)
{
    return fault_strikes(FAULT_MEMORY, __func__) ? NULL : made(real_archive_write_new());
}

WRAP(int, archive_write_free, struct archive *writer)
{
    fault_hold(HELD_OBJECTS, -(writer != NULL));
    return real_archive_write_free(writer);
}

WRAP(struct archive_entry *, archive_entry_new, void)
{
    return fault_strikes(FAULT_MEMORY, __func__) ? NULL : made(real_archive_entry_new());
}

WRAP(void, archive_entry_free, struct archive_entry *entry)
{
    fault_hold(HELD_OBJECTS, -(entry != NULL));
    real_archive_entry_free(entry);
}

WRAP(LLVMContextRef, LLVMContextCreate, void)
{
    return made(real_LLVMContextCreate());
}

WRAP(void, LLVMContextDispose, LLVMContextRef context)
{
    fault_hold(HELD_OBJECTS, -1);
    real_LLVMContextDispose(context);
}

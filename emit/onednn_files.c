#include "emit/onednn_files.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "runtime/onednn/file.h"
#include "runtime/onednn/library.h"

/* glibc, and what it needs itself. cmake/package/carried.cmake has the same list. */
static const char *const everywhere[] = {"ld-linux", "libc.so",       "libm.so",    "libdl.so",
                                         "librt.so", "libpthread.so", "libgcc_s.so"};

static bool is_wanted(const char *name, const aotc_shared_libraries *libraries)
{
    for (size_t i = 0; i < AOTC_COUNT(everywhere); i++) {
        if (strncmp(name, everywhere[i], strlen(everywhere[i])) == 0)
            return false;
    }
    for (size_t i = 0; i < libraries->count; i++) {
        if (strcmp(name, libraries->items[i].name) == 0)
            return false;
    }
    return true;
}

static const char *string_table(const struct link_map *map)
{
    const ElfW(Dyn) *entry = map->l_ld;
    while (entry->d_tag != DT_STRTAB)
        entry++;
    /* The loader makes it an address, unless the section is read-only. */
    ElfW(Addr) address = entry->d_un.d_ptr;
    return (const char *)(address < map->l_addr ? map->l_addr + address : address);
}

static aotc_status add_library(const char *name, void *handle, aotc_arena *arena,
                               aotc_shared_libraries *libraries, aotc_diag *diag)
{
    struct link_map *map = NULL;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 || strchr(name, '/'))
        return aotc_fail(diag, AOTC_ERR_LIBRARY, "oneDNN needs %s, which cannot be carried", name);
    aotc_shared_library library = {aotc_arena_string(arena, name),
                                   aotc_arena_string(arena, map->l_name)};
    if (!library.name || !library.path || !aotc_list_push(arena, libraries, library))
        return aotc_out_of_memory(diag);
    aotc_status status = AOTC_OK;
    for (const ElfW(Dyn) *entry = map->l_ld; status == AOTC_OK && entry->d_tag; entry++) {
        const char *needed =
            entry->d_tag == DT_NEEDED ? string_table(map) + entry->d_un.d_val : NULL;
        if (!needed || !is_wanted(needed, libraries))
            continue;
        void *loaded = dlopen(needed, RTLD_NOW | RTLD_NOLOAD);
        status = add_library(needed, loaded, arena, libraries, diag);
        if (loaded)
            dlclose(loaded);
    }
    return status;
}

aotc_status aotc_onednn_files(aotc_arena *arena, aotc_shared_libraries *out_libraries,
                              aotc_diag *diag)
{
    *out_libraries = (aotc_shared_libraries){0};
    aotc_library *onednn = NULL;
    AOTC_TRY(aotc_library_open(&onednn, diag));
    aotc_status status = add_library(AOTC_ONEDNN_FILE, onednn->file, arena, out_libraries, diag);
    aotc_library_close(onednn);
    return status;
}

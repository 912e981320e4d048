#include "base/nvidia_library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define PIP_FOLDERS "nvidia/*/lib/"
#define PIP_FOLDERS_OF_PREFIX "lib*/python3*/*-packages/" PIP_FOLDERS

enum {
    MOST_FOLDERS_BELOW_PACKAGES = 3 /* as in site-packages/aotc/bin/aotc */
};

typedef struct library_search {
    const char *file;
    char path[PATH_MAX];
} library_search;

static bool extend_path(library_search *search, size_t length, const char *name)
{
    size_t room = PATH_MAX - length;
    return (size_t)snprintf(search->path + length, room, "/%s", name) < room;
}

/* Each part of `pattern` names folders, and ends in a slash. What is in the path already is taken
 * as it stands, which glob() would not do. */
static bool find_below(library_search *search, const char *pattern)
{
    size_t length = strlen(search->path), part_length = strcspn(pattern, "/");
    if (!*pattern)
        return extend_path(search, length, search->file) && access(search->path, F_OK) == 0;
    char part[NAME_MAX];
    snprintf(part, sizeof part, "%.*s", (int)part_length, pattern);
    struct dirent **entries = NULL;
    int count = scandir(search->path, &entries, NULL, alphasort);
    bool found = false;
    for (int i = 0; i < count; i++) {
        found = found || (fnmatch(part, entries[i]->d_name, FNM_PERIOD) == 0 &&
                          extend_path(search, length, entries[i]->d_name) &&
                          find_below(search, pattern + part_length + 1));
        free(entries[i]);
    }
    free(entries);
    return found;
}

static bool find_in_folder(library_search *search, const char *folder, size_t length,
                           const char *suffix, const char *pattern)
{
    return length > 0 &&
           snprintf(search->path, PATH_MAX, "%.*s%s", (int)length, folder, suffix) < PATH_MAX &&
           find_below(search, pattern);
}

static bool find_in_list(library_search *search, const char *folders)
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (find_in_folder(search, folders, length, "", ""))
            return true;
    }
    return false;
}

static size_t parent_length(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? (size_t)(slash - path) : 0;
}

static bool find_in_own_python(library_search *search)
{
    Dl_info own;
    const char *path = dladdr(PIP_FOLDERS, &own) && own.dli_fname ? own.dli_fname : "";
    size_t length = parent_length(path, strlen(path));
    for (int i = 0; *path == '/' && i < MOST_FOLDERS_BELOW_PACKAGES; i++) {
        length = parent_length(path, length);
        if (length > strlen("-packages") &&
            memcmp(path + length - strlen("-packages"), "-packages", strlen("-packages")) == 0)
            return find_in_folder(search, path, length, "", PIP_FOLDERS);
    }
    /* Unlike /proc/self/exe, this has not followed a virtual environment's link. */
    path = getauxval(AT_SECURE) ? NULL : (const char *)getauxval(AT_EXECFN);
    return path && find_in_folder(search, path, parent_length(path, strlen(path)), "/..",
                                  PIP_FOLDERS_OF_PREFIX);
}

static bool find_in_other_pythons(library_search *search)
{
    const char *folders = secure_getenv("PATH"), *home = secure_getenv("HOME");
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (*folders == '/' &&
            find_in_folder(search, folders, length, "/..", PIP_FOLDERS_OF_PREFIX))
            return true;
    }
    return home && find_in_folder(search, home, strlen(home), "/.local", PIP_FOLDERS_OF_PREFIX);
}

void *aotc_open_nvidia_library(const char *file, const char *toolkit)
{
    const int mode = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;
    library_search search = {.file = file};
    if (find_in_list(&search, secure_getenv("AOTC_CUDA_LIBRARY_PATH")))
        return dlopen(search.path, mode);
    void *handle = dlopen(file, mode);
    if (handle)
        return handle;
    bool found = find_in_own_python(&search) || find_in_list(&search, toolkit) ||
                 find_in_other_pythons(&search);
    return dlopen(found ? search.path : file, mode);
}

#include "emit/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/system.h"

static char *path_in(const aotc_folder *folder, const char *name)
{
    return aotc_arena_format(folder->arena, "%s/%s", folder->path, name);
}

bool aotc_folder_has_marked(const aotc_folder *folder, const char *name, const char *mark)
{
    const char *path = path_in(folder, name);
    struct stat facts;
    FILE *file =
        path && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return false;
    char line[256];
    bool marked = fgets(line, sizeof line, file) && strstr(line, mark);
    fclose(file);
    return marked;
}

static aotc_status make_parents(aotc_folder *folder, const char *path, aotc_diag *diag)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *parent = aotc_arena_format(folder->arena, "%.*s", (int)(slash - path), path);
        if (parent && access(parent, F_OK) == 0)
            continue;
        if (!parent || !aotc_list_push(folder->arena, &folder->made, parent))
            return aotc_out_of_memory(diag);
        if (mkdir(parent, 0777) != 0 && errno != EEXIST)
            return aotc_fail(diag, AOTC_ERR_IO, "cannot make the folder %s: %s", parent,
                             strerror(errno));
    }
    return AOTC_OK;
}

aotc_status aotc_folder_add(aotc_folder *folder, const char *name, bool may_replace,
                            FILE **out_stream, aotc_diag *diag)
{
    const char *path = path_in(folder, name);
    if (!path || !aotc_list_reserve(folder->arena, &folder->files.items, &folder->files.capacity,
                                    folder->files.count + 1, sizeof *folder->files.items))
        return aotc_out_of_memory(diag);
    struct stat existing;
    if (!may_replace && lstat(path, &existing) == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%s would be replaced, and was not emitted for this model; give each "
                         "model a folder of its own",
                         path);
    AOTC_TRY(make_parents(folder, path, diag));
    aotc_output_file *file = &folder->files.items[folder->files.count];
    AOTC_TRY(aotc_output_file_open(path, folder->arena, file, diag));
    folder->files.count++;
    *out_stream = file->stream;
    return AOTC_OK;
}

aotc_status aotc_folder_copy(aotc_folder *folder, const char *name, bool may_replace,
                             const char *source, aotc_diag *diag)
{
    if (aotc_output_file_spare(path_in(folder, name), source, NULL) != AOTC_OK)
        return AOTC_OK;
    FILE *stream = NULL;
    AOTC_TRY(aotc_folder_add(folder, name, may_replace, &stream, diag));
    aotc_pages pages;
    aotc_status status = aotc_pages_of_file(source, &pages, diag);
    if (status != AOTC_OK)
        return aotc_annotate(diag, status, "%s", source);
    fwrite(pages.start, 1, pages.size, stream);
    aotc_pages_release(&pages);
    return AOTC_OK;
}

aotc_status aotc_folder_finish(aotc_folder *folder, aotc_status status, aotc_diag *diag)
{
    for (size_t i = 0; status == AOTC_OK && i < folder->files.count; i++) {
        const aotc_output_file *file = &folder->files.items[i];
        if (fflush(file->stream) != 0 || ferror(file->stream))
            status =
                aotc_fail(diag, AOTC_ERR_IO, "cannot write %s: %s", file->path, strerror(errno));
    }
    for (size_t i = 0; i < folder->files.count; i++) {
        aotc_status finished = aotc_output_file_finish(&folder->files.items[i], status,
                                                       status == AOTC_OK ? diag : NULL);
        status = status == AOTC_OK ? finished : status;
    }
    for (size_t i = folder->made.count; status != AOTC_OK && i-- > 0;)
        rmdir(folder->made.items[i]);
    return status;
}

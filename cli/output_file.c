#include "cli/output_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static aotc_status cannot_write(const char *path, aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_IO, "cannot write %s: %s", path, strerror(errno));
}

aotc_status aotc_output_file_spare(const char *path, const char *source, aotc_diag *diag)
{
    struct stat a, b;
    if (path && source && stat(path, &a) == 0 && stat(source, &b) == 0 && S_ISREG(a.st_mode) &&
        a.st_dev == b.st_dev && a.st_ino == b.st_ino)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "the result would replace %s, which is being read; choose another name",
                         source);
    return AOTC_OK;
}

static const char *follow_links(const char *path, aotc_arena *arena)
{
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? aotc_arena_string(arena, resolved) : path;
    free(resolved);
    return target;
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* It stands beside the target, because rename() does not cross file systems. */
static aotc_status open_temporary(aotc_output_file *file, mode_t mode, aotc_arena *arena,
                                  aotc_diag *diag)
{
    file->target = follow_links(file->path, arena);
    if (!file->target)
        return aotc_out_of_memory(diag);
    const char *slash = strrchr(file->target, '/');
    int folder_length = slash ? (int)(slash - file->target) + 1 : 0;
    char *temporary = aotc_arena_format(arena, "%.*s.aotc-XXXXXX", folder_length, file->target);
    if (!temporary)
        return aotc_out_of_memory(diag);
    int descriptor = mkstemp(temporary);
    if (descriptor < 0)
        return cannot_write(file->path, diag);
    (void)fchmod(descriptor, mode); /* some file systems have no modes */
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream) {
        aotc_status status = cannot_write(file->path, diag);
        close(descriptor);
        unlink(temporary);
        return status;
    }
    file->temporary = temporary;
    return AOTC_OK;
}

aotc_status aotc_output_file_open(const char *path, aotc_arena *arena, aotc_output_file *out_file,
                                  aotc_diag *diag)
{
    *out_file = (aotc_output_file){.path = path};
    struct stat existing;
    if (stat(path, &existing) != 0)
        return open_temporary(out_file, new_file_mode(), arena, diag);
    if (S_ISREG(existing.st_mode))
        return open_temporary(out_file, existing.st_mode & 0777, arena, diag);
    out_file->stream = fopen(path, "wb");
    return out_file->stream ? AOTC_OK : cannot_write(path, diag);
}

aotc_status aotc_output_file_finish(aotc_output_file *file, aotc_status status, aotc_diag *diag)
{
    if (ferror(file->stream))
        status = cannot_write(file->path, diag);
    if (fclose(file->stream) != 0 && status == AOTC_OK)
        status = cannot_write(file->path, diag);
    if (!file->temporary)
        return status;
    if (status == AOTC_OK && rename(file->temporary, file->target) != 0)
        status = cannot_write(file->path, diag);
    if (status != AOTC_OK)
        unlink(file->temporary);
    return status;
}

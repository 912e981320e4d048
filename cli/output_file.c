#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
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

/* Unlike mkstemp(), this lets the umask apply, which no thread can read without changing it. */
static aotc_status create_beside(aotc_output_file *file, mode_t mode, aotc_arena *arena,
                                 int *out_descriptor, aotc_diag *diag)
{
    const char *slash = strrchr(file->target, '/');
    int folder_length = slash ? (int)(slash - file->target) + 1 : 0;
    uint64_t tag = 0;
    if (getentropy(&tag, sizeof tag) != 0)
        return cannot_write(file->path, diag);
    file->temporary =
        aotc_arena_format(arena, "%.*s.aotc-%016" PRIx64, folder_length, file->target, tag);
    if (!file->temporary)
        return aotc_out_of_memory(diag);
    *out_descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return *out_descriptor < 0 ? cannot_write(file->path, diag) : AOTC_OK;
}

/* It stands beside the target, because rename() does not cross file systems. */
static aotc_status open_temporary(aotc_output_file *file, const struct stat *replaced,
                                  aotc_arena *arena, aotc_diag *diag)
{
    file->target = follow_links(file->path, arena);
    if (!file->target)
        return aotc_out_of_memory(diag);
    mode_t mode = replaced ? replaced->st_mode & 0777 : 0666;
    int descriptor = -1;
    AOTC_TRY(create_beside(file, mode, arena, &descriptor, diag));
    if (replaced)
        (void)fchmod(descriptor, mode); /* some file systems have no modes */
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream) {
        aotc_status status = cannot_write(file->path, diag);
        close(descriptor);
        unlink(file->temporary);
        return status;
    }
    return AOTC_OK;
}

aotc_status aotc_output_file_open(const char *path, aotc_arena *arena, aotc_output_file *out_file,
                                  aotc_diag *diag)
{
    *out_file = (aotc_output_file){.path = path};
    struct stat existing;
    if (stat(path, &existing) != 0)
        return open_temporary(out_file, NULL, arena, diag);
    if (S_ISREG(existing.st_mode))
        return open_temporary(out_file, &existing, arena, diag);
    out_file->stream = fopen(path, "wbe");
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

aotc_status aotc_output_file_write(const char *path, aotc_bytes bytes, aotc_arena *arena,
                                   aotc_diag *diag)
{
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    /* Writing past the limit raises SIGXFSZ, which a library's host may not ignore. */
    struct rlimit limit;
    if (file.temporary && getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size > limit.rlim_cur) {
        errno = EFBIG;
        return aotc_output_file_finish(&file, cannot_write(path, diag), diag);
    }
    fwrite(bytes.data, 1, bytes.size, file.stream);
    return aotc_output_file_finish(&file, AOTC_OK, diag);
}

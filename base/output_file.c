/* The bytes go to a file without a name, which a killed process does not leave behind. Once whole,
 * it gets a hidden name beside its target, and is renamed over that. */
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

enum {
    OUTPUT_BUFFER_BYTES = 64 * 1024
};

struct aotc_output_draft {
    int descriptor;
    int error; /* the first */
    pid_t writer;
    uint64_t size, size_limit;
    const char *target; /* with its links followed; NULL for what is written in place */
    const char *hidden;
    bool has_name;
    char resolved[PATH_MAX], buffer[OUTPUT_BUFFER_BYTES];
};

static void note_error(struct aotc_output_draft *draft, bool failed)
{
    if (failed && draft->error == 0)
        draft->error = errno;
}

static aotc_status status_of_output(const aotc_output_file *file, aotc_diag *diag)
{
    int error = file->draft->error;
    if (error == 0)
        return AOTC_OK;
    return aotc_fail(diag, error == ENOMEM ? AOTC_ERR_MEMORY : AOTC_ERR_IO, "cannot write %s: %s",
                     file->path, strerror(error));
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

static ssize_t store_bytes(void *cookie, const char *bytes, size_t size)
{
    struct aotc_output_draft *draft = cookie;
    draft->size += size;
    /* Writing past the limit raises SIGXFSZ, which a library's host may not ignore. */
    if (draft->size > draft->size_limit && draft->error == 0)
        draft->error = EFBIG;
    /* The child of a fork() flushes its copy of the buffer as it exits. */
    bool is_ours = draft->writer == getpid();
    for (size_t done = 0; is_ours && done < size && draft->error == 0;) {
        ssize_t written = write(draft->descriptor, bytes + done, size - done);
        note_error(draft, written < 0 && errno != EINTR);
        done += written > 0 ? (size_t)written : 0;
    }
    return (ssize_t)size;
}

/* Enough of seeking for ftell(). */
static int tell_position(void *cookie, off_t *offset, int whence)
{
    if (whence != SEEK_CUR || *offset != 0)
        return -1;
    *offset = (off_t)((const struct aotc_output_draft *)cookie)->size;
    return 0;
}

/* It stands beside the target, because rename() does not cross file systems. Unlike mkstemp(),
 * this lets the umask apply, which no thread can read without changing it. */
static void create_draft(struct aotc_output_draft *draft, mode_t mode, aotc_arena *arena)
{
    const char *slash = strrchr(draft->target, '/');
    int length = slash ? (int)(slash - draft->target) + 1 : 0;
    uint64_t tag = 0;
    note_error(draft, getentropy(&tag, sizeof tag) != 0);
    const char *folder = aotc_arena_format(arena, "%.*s.", length, draft->target);
    draft->hidden = folder ? aotc_arena_format(arena, "%saotc-%016" PRIx64, folder, tag) : NULL;
    if (!draft->hidden)
        draft->error = ENOMEM;
    if (draft->error != 0)
        return;
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        draft->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (draft->descriptor < 0) {
        draft->descriptor = open(draft->hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        draft->has_name = draft->descriptor >= 0;
        note_error(draft, !draft->has_name);
    }
}

/* NULL where a link leads to a file that has no name, as /dev/stdout may. */
static const char *follow_links(struct aotc_output_draft *draft, const char *path)
{
    struct stat facts;
    if (lstat(path, &facts) == 0 && !S_ISLNK(facts.st_mode))
        return path;
    const char *target = realpath(path, draft->resolved);
    note_error(draft, !target && errno != ENOENT);
    return target;
}

static void open_descriptor(aotc_output_file *file, aotc_arena *arena)
{
    struct aotc_output_draft *draft = file->draft;
    struct stat old;
    file->is_new = stat(file->path, &old) != 0;
    note_error(draft, file->is_new && errno != ENOENT);
    if (file->is_new)
        draft->target = file->path;
    else if (S_ISREG(old.st_mode))
        draft->target = follow_links(draft, file->path);
    if (draft->error != 0)
        return;
    if (!draft->target) {
        draft->descriptor = open(file->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
        note_error(draft, draft->descriptor < 0);
        return;
    }
    mode_t mode = file->is_new ? 0666 : old.st_mode & 0777;
    create_draft(draft, mode, arena);
    if (!file->is_new && draft->descriptor >= 0)
        (void)fchmod(draft->descriptor, mode); /* some file systems have no modes */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
        draft->size_limit = limit.rlim_cur;
}

aotc_status aotc_output_file_open(const char *path, aotc_arena *arena, aotc_output_file *out_file,
                                  aotc_diag *diag)
{
    struct aotc_output_draft *draft = aotc_arena_zeroed(arena, 1, sizeof *draft);
    *out_file = (aotc_output_file){.path = path, .draft = draft};
    if (!draft)
        return aotc_out_of_memory(diag);
    draft->descriptor = -1;
    draft->writer = getpid();
    draft->size_limit = UINT64_MAX;
    open_descriptor(out_file, arena);
    AOTC_TRY(status_of_output(out_file, diag));
    cookie_io_functions_t functions = {.write = store_bytes, .seek = tell_position};
    out_file->stream = fopencookie(draft, "w", functions);
    if (!out_file->stream)
        return aotc_output_file_finish(out_file, aotc_out_of_memory(diag), diag);
    setvbuf(out_file->stream, draft->buffer, _IOFBF, sizeof draft->buffer);
    return AOTC_OK;
}

static void close_output(aotc_output_file *file, bool is_wanted)
{
    struct aotc_output_draft *draft = file->draft;
    if (file->stream)
        fclose(file->stream);
    file->stream = NULL;
    if (draft->descriptor < 0)
        return;
    if (is_wanted && file->is_durable)
        note_error(draft, fsync(draft->descriptor) != 0 && errno != EINVAL);
    if (is_wanted && draft->target && !draft->has_name && draft->error == 0) {
        char own[sizeof OWN_DESCRIPTORS + 16];
        snprintf(own, sizeof own, OWN_DESCRIPTORS "/%d", draft->descriptor);
        draft->has_name = linkat(AT_FDCWD, own, AT_FDCWD, draft->hidden, AT_SYMLINK_FOLLOW) == 0;
        note_error(draft, !draft->has_name);
    }
    note_error(draft, close(draft->descriptor) != 0);
    draft->descriptor = -1;
}

aotc_status aotc_output_file_seal(aotc_output_file *file, aotc_diag *diag)
{
    close_output(file, true);
    return status_of_output(file, diag);
}

aotc_status aotc_output_file_finish(aotc_output_file *file, aotc_status status, aotc_diag *diag)
{
    struct aotc_output_draft *draft = file->draft;
    close_output(file, status == AOTC_OK);
    if (status == AOTC_OK && draft->target && draft->error == 0)
        note_error(draft, rename(draft->hidden, draft->target) != 0);
    if (status == AOTC_OK)
        status = status_of_output(file, diag);
    if (status != AOTC_OK && draft->has_name)
        unlink(draft->hidden);
    return status;
}

aotc_status aotc_output_file_write(const char *path, aotc_bytes bytes, aotc_arena *arena,
                                   aotc_diag *diag)
{
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    fwrite(bytes.data, 1, bytes.size, file.stream);
    return aotc_output_file_finish(&file, AOTC_OK, diag);
}

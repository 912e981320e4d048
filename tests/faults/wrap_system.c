/* Memory, files and threads that fail. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "tests/faults/injection.h"

/* What fails, or else is `result`. */
#define UNLESS(kind, failure, result) (fault_strikes(kind, __func__) ? (failure) : (result))

static void *held(resource what, void *thing)
{
    fault_hold(what, thing != NULL);
    return thing;
}

WRAP(void *, malloc, size_t size)
{
    return UNLESS(FAULT_MEMORY, NULL, held(HELD_BLOCKS, real_malloc(size)));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return UNLESS(FAULT_MEMORY, NULL, held(HELD_BLOCKS, real_calloc(count, size)));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return UNLESS(FAULT_MEMORY, NULL, held(HELD_BLOCKS, real_aligned_alloc(alignment, size)));
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (!block)
        return wrapped_malloc(size);
    return UNLESS(FAULT_MEMORY, NULL, real_realloc(block, size));
}

WRAP(void, free, void *block)
{
    fault_hold(HELD_BLOCKS, -(block != NULL));
    real_free(block);
}

/* Few of an arena's calls need a new block, but in a larger model any of them could. */
static bool runs_out(aotc_arena *arena, bool strikes)
{
    arena->ran_out |= strikes;
    return strikes;
}

#define RUNS_OUT(arena) runs_out(arena, fault_strikes(FAULT_MEMORY, __func__))

WRAP(void *, aotc_arena_zeroed, aotc_arena *arena, size_t count, size_t size)
{
    return RUNS_OUT(arena) ? NULL : real_aotc_arena_zeroed(arena, count, size);
}

WRAP(void *, aotc_arena_copy, aotc_arena *arena, const void *items, size_t count, size_t size)
{
    return RUNS_OUT(arena) ? NULL : real_aotc_arena_copy(arena, items, count, size);
}

WRAP(char *, aotc_arena_string, aotc_arena *arena, const char *text)
{
    return RUNS_OUT(arena) ? NULL : real_aotc_arena_string(arena, text);
}

WRAP(char *, aotc_arena_format, aotc_arena *arena, const char *format, ...)
{
    if (RUNS_OUT(arena))
        return NULL;
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    char *text = real_aotc_arena_zeroed(arena, size, 1);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(args);
    return text;
}

WRAP(bool, aotc_list_reserve, aotc_arena *arena, void *items, size_t *capacity, size_t wanted,
     size_t size)
{
    return RUNS_OUT(arena) ? false : real_aotc_list_reserve(arena, items, capacity, wanted, size);
}

static long pages_in(size_t size)
{
    long page = sysconf(_SC_PAGESIZE);
    return ((long)size + page - 1) / page;
}

WRAP(void *, mmap, void *address, size_t size, int access, int flags, int file, off_t offset)
{
    void *start =
        UNLESS(FAULT_MEMORY, MAP_FAILED, real_mmap(address, size, access, flags, file, offset));
    fault_hold(HELD_PAGES, start == MAP_FAILED ? 0 : pages_in(size));
    return start;
}

WRAP(int, mprotect, void *start, size_t size, int access)
{
    return UNLESS(FAULT_MEMORY, -1, real_mprotect(start, size, access));
}

WRAP(int, munmap, void *start, size_t size)
{
    fault_hold(HELD_PAGES, -pages_in(size));
    return real_munmap(start, size);
}

WRAP(int, open, const char *path, int flags, ...)
{
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    va_list args;
    va_start(args, flags);
    mode_t mode = creates ? va_arg(args, mode_t) : 0;
    va_end(args);
    int file = UNLESS(creates ? FAULT_DISK_FULL : FAULT_FILE, -1, real_open(path, flags, mode));
    fault_hold(HELD_FILES, file >= 0);
    return file;
}

WRAP(int, fstat, int file, struct stat *facts)
{
    return UNLESS(FAULT_FILE, -1, real_fstat(file, facts));
}

WRAP(ssize_t, read, int file, void *bytes, size_t size)
{
    return UNLESS(FAULT_FILE, -1, real_read(file, bytes, size));
}

WRAP(ssize_t, pread, int file, void *bytes, size_t size, off_t offset)
{
    return UNLESS(FAULT_FILE, -1, real_pread(file, bytes, size, offset));
}

/* A large write is a short one, so that the next can fail with part of the bytes stored. */
WRAP(ssize_t, write, int file, const void *bytes, size_t size)
{
    return UNLESS(FAULT_DISK_FULL, -1, real_write(file, bytes, size > 256 ? size / 8 * 7 : size));
}

WRAP(int, fsync, int file)
{
    return UNLESS(FAULT_DISK_FULL, -1, real_fsync(file));
}

/* Linux releases the descriptor even when it reports a write that failed. */
WRAP(int, close, int file)
{
    fault_hold(HELD_FILES, -1);
    int result = real_close(file);
    return UNLESS(FAULT_DISK_FULL, -1, result);
}

WRAP(int, linkat, int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return UNLESS(FAULT_DISK_FULL, -1, real_linkat(from_folder, from, to_folder, to, flags));
}

WRAP(int, rename, const char *from, const char *to)
{
    return UNLESS(FAULT_DISK_FULL, -1, real_rename(from, to));
}

WRAP(int, mkdir, const char *path, mode_t mode)
{
    return UNLESS(FAULT_DISK_FULL, -1, real_mkdir(path, mode));
}

WRAP(DIR *, opendir, const char *path)
{
    return UNLESS(FAULT_FILE, NULL, held(HELD_FILES, real_opendir(path)));
}

/* Its caller frees the list and each entry. */
WRAP(int, scandir, const char *path, struct dirent ***out_entries,
     int (*wanted)(const struct dirent *),
     int (*compare)(const struct dirent **, const struct dirent **))
{
    int count = real_scandir(path, out_entries, wanted, compare);
    if (count > 0)
        fault_hold(HELD_BLOCKS, count + 1);
    return count;
}

/* In place of the listing's end, as any earlier failure looks the same. */
WRAP(struct dirent *, readdir, DIR *listing)
{
    struct dirent *entry = real_readdir(listing);
    if (!entry)
        fault_strikes(FAULT_FILE, __func__);
    return entry;
}

WRAP(int, closedir, DIR *listing)
{
    fault_hold(HELD_FILES, -1);
    return real_closedir(listing);
}

WRAP(FILE *, fopen, const char *path, const char *mode)
{
    return UNLESS(FAULT_FILE, NULL, held(HELD_FILES, real_fopen(path, mode)));
}

WRAP(FILE *, fopencookie, void *cookie, const char *mode, cookie_io_functions_t functions)
{
    return UNLESS(FAULT_MEMORY, NULL, held(HELD_FILES, real_fopencookie(cookie, mode, functions)));
}

WRAP(int, fclose, FILE *stream)
{
    fault_hold(HELD_FILES, -1);
    return real_fclose(stream);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *argument)
{
    int error =
        UNLESS(FAULT_THREAD, EAGAIN, real_pthread_create(thread, attributes, start, argument));
    fault_hold(HELD_THREADS, error == 0);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    fault_hold(HELD_THREADS, -1);
    return real_pthread_join(thread, result);
}

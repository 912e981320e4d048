/* Writes a table as an MXNet parameter file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/tables.h"

#define RECORD_V2 0xF993FAC9U

enum {
    LIST_MAGIC = 0x112,
    DEVICE_CPU = 1,
    BUFFER_BYTES = 64 * 1024
};

/* Not stdio, whose buffer a forked child would write a second time as it exits. */
typedef struct output {
    int file;
    int error; /* the first */
    size_t used;
    char target[PATH_MAX], temporary[PATH_MAX + 32];
    unsigned char buffer[BUFFER_BYTES];
} output;

static void note_error(output *out, bool failed)
{
    if (failed && out->error == 0)
        out->error = errno;
}

static void flush(output *out)
{
    for (size_t done = 0; done < out->used && out->error == 0;) {
        ssize_t written = write(out->file, out->buffer + done, out->used - done);
        note_error(out, written < 0 && errno != EINTR);
        done += written > 0 ? (size_t)written : 0;
    }
    out->used = 0;
}

static void put(output *out, const void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        piece = (size_t)aotc_min_i64((int64_t)(size - done), BUFFER_BYTES - (int64_t)out->used);
        memcpy(out->buffer + out->used, (const unsigned char *)bytes + done, piece);
        out->used += piece;
        if (out->used == BUFFER_BYTES)
            flush(out);
    }
}

#define PUT(out, type, ...) put(out, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void put_shape(output *out, const aotc_plan_tensor *tensor, int64_t rows)
{
    PUT(out, uint32_t, tensor->rank);
    PUT(out, int64_t, rows);
    put(out, tensor->dims + 1, (tensor->rank - 1) * sizeof *tensor->dims);
}

/* MXNet wants the rows in the order of their ids. */
static void put_stored_rows(output *out, const aotc_table *table, size_t count)
{
    aotc_row_place *places = calloc(count + 1, sizeof *places);
    note_error(out, !places);
    if (!places)
        return;
    for (size_t slot = 0; slot < count; slot++)
        places[slot] = (aotc_row_place){table->index.ids[slot], (int64_t)slot};
    qsort(places, count, sizeof *places, aotc_compare_row_places);
    PUT(out, uint32_t, AOTC_INT64, 1);
    PUT(out, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        put(out, table->rows + (size_t)places[i].slot * table->row_bytes, table->row_bytes);
    for (size_t i = 0; i < count; i++)
        PUT(out, int64_t, places[i].id);
    free(places);
}

static void put_table(output *out, const aotc_table *table)
{
    const aotc_plan_tensor *tensor = table->signature.tensor;
    bool is_row_sparse = table->index.bucket_count > 0;
    size_t count = aotc_table_stored_rows(table);
    PUT(out, uint64_t, LIST_MAGIC, 0, 1);
    PUT(out, uint32_t, RECORD_V2, is_row_sparse);
    if (is_row_sparse)
        put_shape(out, tensor, (int64_t)count);
    put_shape(out, tensor, tensor->dims[0]);
    PUT(out, uint32_t, DEVICE_CPU, 0, tensor->dtype);
    if (is_row_sparse)
        put_stored_rows(out, table, count);
    else
        put(out, table->rows, table->signature.bytes);
    const char *key = aotc_plan_string(table->owner->plan, table->record->key);
    PUT(out, uint64_t, 1, strlen(key));
    put(out, key, strlen(key));
    flush(out);
}

/* A model's own file, say, whose other weights would be lost. */
static bool holds_several_tensors(const char *path)
{
    uint64_t head[3] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_whole = read(file, head, sizeof head) == sizeof head;
    close(file);
    return is_whole && head[0] == LIST_MAGIC && head[2] > 1;
}

/* The new file stands beside the target until it is whole. */
static aotc_status open_output(output *out, const char *path, aotc_diag *diag)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return aotc_fail(diag, AOTC_ERR_IO, "%s is not a regular file", path);
    if (exists && holds_several_tensors(path))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%s holds several tensors, which would be lost; choose another name",
                         path);
    if ((!exists || !realpath(path, out->target)) &&
        snprintf(out->target, sizeof out->target, "%s", path) >= (int)sizeof out->target)
        return aotc_fail(diag, AOTC_ERR_IO, "the path is too long");
    unsigned attempt = 0;
    do {
        snprintf(out->temporary, sizeof out->temporary, "%s.%u.new", out->target, attempt++);
        out->file = open(out->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (out->file < 0 && errno == EEXIST);
    note_error(out, out->file < 0);
    if (exists && out->file >= 0)
        (void)fchmod(out->file, old.st_mode & 0777); /* some file systems have no modes */
    return AOTC_OK;
}

static aotc_status save(output *out, const aotc_table *table, const char *path, aotc_diag *diag)
{
    AOTC_TRY(aotc_tables_open(table->owner, diag));
    AOTC_TRY(open_output(out, path, diag));
    if (out->file >= 0) {
        aotc_begin_reading(&table->owner->pushing);
        put_table(out, table);
        aotc_end_reading(&table->owner->pushing);
        note_error(out, fsync(out->file) != 0 && errno != EINVAL);
        note_error(out, close(out->file) != 0);
        note_error(out, out->error == 0 && rename(out->temporary, out->target) != 0);
        if (out->error != 0)
            unlink(out->temporary);
    }
    if (out->error == 0)
        return AOTC_OK;
    aotc_diag_set(diag, "cannot write %s", path);
    aotc_diag_append_error(diag, out->error);
    return out->error == ENOMEM ? AOTC_ERR_MEMORY : AOTC_ERR_IO;
}

aotc_status aotc_table_save(const aotc_table *table, const char *path, aotc_diag *diag)
{
    if (!table || !path)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the table or the path is NULL");
    output *out = calloc(1, sizeof *out);
    aotc_status status = out ? save(out, table, path, diag) : aotc_out_of_memory(diag);
    free(out);
    return status;
}

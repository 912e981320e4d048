/* Writes a table as an MXNet parameter file. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output_file.h"
#include "runtime/tables.h"

#define RECORD_V2 0xF993FAC9U

enum {
    LIST_MAGIC = 0x112,
    DEVICE_CPU = 1
};

static void put(FILE *out, const void *bytes, size_t size)
{
    if (size > 0)
        fwrite(bytes, 1, size, out);
}

#define PUT(out, type, ...) put(out, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void put_shape(FILE *out, const aotc_plan_tensor *tensor, int64_t rows)
{
    PUT(out, uint32_t, tensor->rank);
    PUT(out, int64_t, rows);
    put(out, tensor->dims + 1, (tensor->rank - 1) * sizeof *tensor->dims);
}

/* MXNet wants the rows in the order of their ids. */
static aotc_status put_stored_rows(FILE *out, const aotc_table *table, size_t count,
                                   aotc_diag *diag)
{
    aotc_row_place *places = calloc(count + 1, sizeof *places);
    if (!places)
        return aotc_out_of_memory(diag);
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
    return AOTC_OK;
}

static aotc_status put_table(FILE *out, const aotc_table *table, aotc_diag *diag)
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
        AOTC_TRY(put_stored_rows(out, table, count, diag));
    else
        put(out, table->rows, table->signature.bytes);
    const char *key = aotc_plan_string(table->owner->plan, table->record->key);
    PUT(out, uint64_t, 1, strlen(key));
    put(out, key, strlen(key));
    return AOTC_OK;
}

/* A model's own file, say, has other weights, which would be lost. */
static aotc_status check_replaceable(const char *path, aotc_diag *diag)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno == ENOENT)
        return AOTC_OK;
    if (exists && !S_ISREG(old.st_mode))
        return aotc_fail(diag, AOTC_ERR_IO, "%s is not a regular file", path);
    uint64_t head[3] = {0};
    int file = exists ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    int error = file < 0 || read(file, head, sizeof head) < 0 ? errno : 0;
    if (file >= 0)
        close(file);
    if (error != 0)
        return aotc_fail(diag, AOTC_ERR_IO, "cannot tell what %s holds: %s", path, strerror(error));
    if (head[0] == LIST_MAGIC && head[2] > 1)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%s holds several tensors, which would be lost; choose another name",
                         path);
    return AOTC_OK;
}

static aotc_status save(const aotc_table *table, const char *path, aotc_arena *arena,
                        aotc_diag *diag)
{
    AOTC_TRY(aotc_tables_open(table->owner, diag));
    AOTC_TRY(check_replaceable(path, diag));
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    file.is_durable = true; /* unlike a plan, pushed rows cannot be made again */
    aotc_begin_reading(&table->owner->pushing);
    aotc_status status = put_table(file.stream, table, diag);
    aotc_end_reading(&table->owner->pushing);
    return aotc_output_file_finish(&file, status, diag);
}

aotc_status aotc_table_save(const aotc_table *table, const char *path, aotc_diag *diag)
{
    if (!table || !path)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the table or the path is NULL");
    aotc_arena arena = {0};
    aotc_status status = save(table, path, &arena, diag);
    aotc_arena_release(&arena);
    return status;
}

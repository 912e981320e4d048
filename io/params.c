#include "io/params.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/map.h"
#include "base/words.h"
#include "io/bundle.h"
#include "io/elements.h"
#include "io/held_file.h"
#include "io/npy.h"
#include "io/sniff.h"

/* A record of version 0 starts with its rank instead. */
#define RECORD_V1 0xF993FAC8U
#define RECORD_V2 0xF993FAC9U
#define RECORD_V3 0xF993FACAU

enum {
    CONTEXT_SIZE = 8,
    MAX_AUX_ARRAYS = 2,
    MAX_TENSORS = 1 << 20,
    WINDOW_BYTES = 4096
};

struct aotc_param_file {
    aotc_held_file held;
    aotc_arena *arena;
};

typedef struct reader {
    aotc_bytes rest;
    aotc_arena *arena;
    aotc_diag *diag;
    /* With a file, `rest` is only what `window` has of it, and ends at `window_end`. */
    const aotc_param_file *file;
    AOTC_LIST(char) window;
    uint64_t window_end;
} reader;

#define damaged(r, format, ...)                                                                    \
    aotc_fail((r)->diag, AOTC_ERR_FORMAT, format ", so the file is damaged", __VA_ARGS__)

const char *aotc_storage_name(aotc_storage storage)
{
    static const char *const names[] = {"dense", "row_sparse", "csr"};
    return names[storage];
}

bool aotc_params_recognize(aotc_bytes start)
{
    aotc_content content = aotc_sniff(start);
    return content == AOTC_CONTENT_PARAMS || content == AOTC_CONTENT_ZIP ||
           content == AOTC_CONTENT_NPY;
}

static void set_key(aotc_param *param, const char *key)
{
    bool has_prefix = aotc_starts_with(key, "arg:") || aotc_starts_with(key, "aux:");
    param->key = key;
    param->name = key + (has_prefix ? strlen("arg:") : 0);
}

/* Checks that there are `count` indices, each from 0 to `most`. */
static aotc_status read_indices(reader *r, const aotc_tensor *stored, int64_t count, int64_t most,
                                const int64_t **out_indices)
{
    aotc_tensor indices;
    AOTC_TRY(aotc_tensor_convert(stored, AOTC_INT64, r->arena, &indices, r->diag));
    if (!indices.data || aotc_shape_size(&indices.shape) != count) {
        return damaged(r, "it has indices of shape %s where %" PRId64 " are needed",
                       AOTC_SHAPE_TEXT(&indices.shape), count);
    }
    const int64_t *items = indices.data;
    for (int64_t i = 0; i < count; i++) {
        if (items[i] < 0 || items[i] > most)
            return damaged(r, "its index %" PRId64 " is outside 0 to %" PRId64, items[i], most);
    }
    *out_indices = items;
    return AOTC_OK;
}

static aotc_status check_sparse(reader *r, const aotc_tensor *indices,
                                const aotc_tensor *row_starts, aotc_param *param)
{
    const aotc_shape *shape = &param->shape;
    if (!aotc_shape_valid(shape) || shape->rank == 0 ||
        (param->storage == AOTC_STORAGE_CSR && shape->rank != 2))
        return damaged(r, "it is sparse with shape %s", AOTC_SHAPE_TEXT(shape));
    int64_t stored = aotc_shape_size(&param->values.shape);
    int64_t row_size = aotc_shape_span(shape, 1, shape->rank);
    if (stored == 0)
        return AOTC_OK;
    if (param->storage == AOTC_STORAGE_ROW_SPARSE) {
        if (row_size == 0 || stored % row_size != 0)
            return damaged(r, "its %" PRId64 " values are not whole rows", stored);
        return read_indices(r, indices, stored / row_size, shape->dims[0] - 1, &param->indices);
    }
    int64_t rows = shape->dims[0];
    AOTC_TRY(read_indices(r, indices, stored, row_size - 1, &param->indices));
    AOTC_TRY(read_indices(r, row_starts, rows + 1, stored, &param->row_starts));
    for (int64_t row = 0; row < rows; row++) {
        if (param->row_starts[row] > param->row_starts[row + 1])
            return damaged(r, "its row %" PRId64 " ends before it starts", row);
    }
    return AOTC_OK;
}

static uint64_t file_position(const reader *r)
{
    return r->window_end - r->rest.size;
}

/* Brings the next `size` bytes of a file into `rest`. */
static aotc_status read_ahead(reader *r, uint64_t size)
{
    if (!r->file || size <= r->rest.size)
        return AOTC_OK;
    uint64_t start = file_position(r), left = r->file->held.size - start;
    AOTC_TRY(aotc_check_bytes_left(size, left, r->diag));
    size_t count = (size_t)aotc_min_i64(aotc_max_i64((int64_t)size, WINDOW_BYTES), (int64_t)left);
    if (!aotc_list_reserve(r->arena, &r->window.items, &r->window.capacity, count, 1))
        return aotc_out_of_memory(r->diag);
    r->rest = (aotc_bytes){r->window.items, count};
    r->window_end = start + count;
    return aotc_held_file_read(&r->file->held, start, r->window.items, count, r->diag);
}

static aotc_status take_bytes(reader *r, uint64_t size, const void **out_start)
{
    AOTC_TRY(read_ahead(r, size));
    return aotc_take_bytes(&r->rest, size, out_start, r->diag);
}

static aotc_status take_uint(reader *r, size_t size, uint64_t *out_value)
{
    AOTC_TRY(read_ahead(r, size));
    return aotc_take_uint(&r->rest, size, out_value, r->diag);
}

/* In a file, it only notes where they are. */
static aotc_status take_values(reader *r, const aotc_stored_array *array, aotc_param *param)
{
    if (!r->file)
        return aotc_take_elements(array, &r->rest, r->arena, &param->values, r->diag);
    size_t size;
    uint64_t start = file_position(r);
    AOTC_TRY(aotc_measure_elements(array, &size, r->diag));
    AOTC_TRY(aotc_check_bytes_left(size, r->file->held.size - start, r->diag));
    param->values = (aotc_tensor){array->type->dtype, array->shape};
    param->file_type = array->type;
    param->file_offset = start;
    const void *skipped;
    if (size <= r->rest.size)
        return take_bytes(r, size, &skipped);
    r->rest.size = 0;
    r->window_end = start + size;
    return AOTC_OK;
}

static aotc_status take_indices(reader *r, const aotc_stored_array *array, aotc_tensor *out_indices)
{
    aotc_param indices = {0};
    AOTC_TRY(take_values(r, array, &indices));
    AOTC_TRY(aotc_param_load(r->file, &indices, r->diag));
    *out_indices = indices.values;
    return AOTC_OK;
}

static aotc_status take_int32(reader *r, int64_t *out_value)
{
    uint64_t bits;
    AOTC_TRY(take_uint(r, sizeof(int32_t), &bits));
    *out_value = (int32_t)bits;
    return AOTC_OK;
}

static aotc_status take_extents(reader *r, int64_t rank, size_t extent_size, aotc_shape *out_shape)
{
    if (rank < -1 || rank > AOTC_MAX_RANK)
        return damaged(r, "it has %" PRId64 " axes where the most is %d", rank, AOTC_MAX_RANK);
    *out_shape = (aotc_shape){(int)rank};
    for (int i = 0; i < rank; i++) {
        uint64_t extent;
        AOTC_TRY(take_uint(r, extent_size, &extent));
        out_shape->dims[i] = (int64_t)extent;
    }
    return AOTC_OK;
}

static aotc_status take_shape(reader *r, aotc_shape *out_shape)
{
    int64_t rank;
    AOTC_TRY(take_int32(r, &rank));
    return take_extents(r, rank, sizeof(int64_t), out_shape);
}

static aotc_status take_type(reader *r, aotc_stored_array *array)
{
    int64_t id;
    AOTC_TRY(take_int32(r, &id));
    array->type = aotc_stored_type_by_id(id);
    return array->type ? AOTC_OK : damaged(r, "its type number is %" PRId64, id);
}

/* Everything before the context. A sparse record has the shape of its values first. */
static aotc_status take_record_shapes(reader *r, aotc_param *param, aotc_shape *values_shape)
{
    int64_t first;
    AOTC_TRY(take_int32(r, &first));
    uint32_t version = (uint32_t)first;
    if (version == RECORD_V2 || version == RECORD_V3) {
        int64_t storage;
        AOTC_TRY(take_int32(r, &storage));
        /* A placeholder's storage is -1. */
        if (storage < -1 || storage > AOTC_STORAGE_CSR)
            return damaged(r, "its storage kind is %" PRId64, storage);
        if (storage > AOTC_STORAGE_DENSE) {
            param->storage = (aotc_storage)storage;
            AOTC_TRY(take_shape(r, values_shape));
        }
    }
    AOTC_TRY(version >= RECORD_V1 && version <= RECORD_V3
                 ? take_shape(r, &param->shape)
                 : take_extents(r, first, sizeof(uint32_t), &param->shape));
    if (param->shape.rank == 0 && version != RECORD_V3)
        param->shape.rank = -1;
    for (int i = 0; version == RECORD_V3 && i < param->shape.rank; i++) {
        if (param->shape.dims[i] == -1)
            param->shape.rank = -1;
    }
    if (param->storage == AOTC_STORAGE_DENSE)
        *values_shape = param->shape;
    return AOTC_OK;
}

static aotc_status take_record(reader *r, aotc_param *param)
{
    aotc_stored_array values = {0};
    *param = (aotc_param){.key = "", .name = "", .type_name = "none"};
    AOTC_TRY(take_record_shapes(r, param, &values.shape));
    if (param->shape.rank < 0)
        return AOTC_OK;
    const void *context;
    AOTC_TRY(take_bytes(r, CONTEXT_SIZE, &context));
    AOTC_TRY(take_type(r, &values));
    param->type_name = values.type->name;
    /* row_sparse has its indices; csr has its row starts and then its indices. */
    int aux_count = (int)param->storage;
    aotc_stored_array aux_arrays[MAX_AUX_ARRAYS] = {0};
    aotc_tensor aux[MAX_AUX_ARRAYS] = {0};
    for (int i = 0; i < aux_count; i++) {
        AOTC_TRY(take_type(r, &aux_arrays[i]));
        AOTC_TRY(take_shape(r, &aux_arrays[i].shape));
    }
    AOTC_TRY(take_values(r, &values, param));
    for (int i = 0; i < aux_count; i++)
        AOTC_TRY(take_indices(r, &aux_arrays[i], &aux[i]));
    return aux_count > 0 ? check_sparse(r, &aux[aux_count - 1], &aux[0], param) : AOTC_OK;
}

static aotc_status take_names(reader *r, aotc_params *params)
{
    uint64_t count;
    AOTC_TRY(take_uint(r, sizeof count, &count));
    if (count != 0 && count != params->count)
        return damaged(r, "it has %" PRIu64 " names for %zu tensors", count, params->count);
    for (size_t i = 0; i < count; i++) {
        uint64_t length;
        const void *text;
        AOTC_TRY(take_uint(r, sizeof length, &length));
        AOTC_TRY(take_bytes(r, length, &text));
        char *key = aotc_arena_zeroed(r->arena, (size_t)length + 1, 1);
        if (!key)
            return aotc_out_of_memory(r->diag);
        set_key(&params->items[i], memcpy(key, text, (size_t)length));
    }
    return AOTC_OK;
}

static aotc_status parse_list(reader *r, aotc_params *params)
{
    const void *magic;
    uint64_t count;
    AOTC_TRY(take_bytes(r, 2 * sizeof(uint64_t), &magic));
    AOTC_TRY(take_uint(r, sizeof count, &count));
    if (count > MAX_TENSORS)
        return damaged(r, "it claims %" PRIu64 " tensors where the most is %d", count, MAX_TENSORS);
    for (uint64_t i = 0; i < count; i++) {
        aotc_param param;
        aotc_status status = take_record(r, &param);
        if (status != AOTC_OK)
            return aotc_annotate(r->diag, status, "tensor %" PRIu64 " of %" PRIu64, i + 1, count);
        if (!aotc_list_push(r->arena, params, param))
            return aotc_out_of_memory(r->diag);
    }
    return take_names(r, params);
}

static aotc_status parse_npy(reader *r, aotc_bytes bytes, aotc_param *param)
{
    AOTC_TRY(aotc_npy_parse(bytes, r->arena, &param->values, &param->type_name, r->diag));
    param->shape = param->values.shape;
    return AOTC_OK;
}

/* An .npz keeps a sparse array as a folder of these members. */
static const char sparse_parts[] = "format data indices indptr shape";

enum {
    PART_FORMAT,
    PART_DATA,
    PART_INDICES,
    PART_ROW_STARTS,
    PART_SHAPE,
    PART_COUNT
};

typedef struct npz_array {
    const char *key;
    aotc_bytes whole, parts[PART_COUNT];
} npz_array;

static aotc_status parse_sparse_npz(reader *r, const aotc_bytes *parts, aotc_param *param)
{
    aotc_bytes format = parts[PART_FORMAT];
    aotc_bytes header;
    AOTC_TRY(aotc_npy_take_header(&format, &header, r->diag));
    bool is_csr = format.size >= strlen("csr") && aotc_starts_with(format.data, "csr");
    if (!is_csr && !aotc_starts_with(format.data, "row_sparse"))
        return aotc_fail(r->diag, AOTC_ERR_FORMAT,
                         "its sparse format is '%.16s', not csr or row_sparse",
                         (const char *)format.data);
    param->storage = is_csr ? AOTC_STORAGE_CSR : AOTC_STORAGE_ROW_SPARSE;
    aotc_tensor tensors[PART_COUNT] = {0};
    for (int part = PART_INDICES; part < PART_COUNT; part++) {
        if (is_csr || part != PART_ROW_STARTS)
            AOTC_TRY(aotc_npy_parse(parts[part], r->arena, &tensors[part], NULL, r->diag));
    }
    AOTC_TRY(parse_npy(r, parts[PART_DATA], param));
    int64_t rank = aotc_shape_size(&tensors[PART_SHAPE].shape);
    if (rank > AOTC_MAX_RANK)
        return damaged(r, "it has %" PRId64 " axes where the most is %d", rank, AOTC_MAX_RANK);
    param->shape.rank = (int)rank;
    for (int i = 0; i < rank; i++) {
        param->shape.dims[i] =
            aotc_element_as_int(tensors[PART_SHAPE].dtype, tensors[PART_SHAPE].data, i);
    }
    return check_sparse(r, &tensors[PART_INDICES], &tensors[PART_ROW_STARTS], param);
}

/* Which part of a sparse array `key` is, or -1. Its folder is then cut from the key. */
static int split_sparse_key(char *key, const aotc_map *sparse_folders)
{
    char *slash = strrchr(key, '/');
    if (!slash || aotc_map_get(sparse_folders, key, (size_t)(slash - key)) == AOTC_NONE)
        return -1;
    int part = aotc_word_position(sparse_parts, slash + 1);
    if (part >= 0)
        *slash = '\0';
    return part;
}

typedef AOTC_LIST(npz_array) npz_arrays;

static aotc_status gather_member(reader *r, const aotc_member *member, aotc_map *sparse_folders,
                                 npz_arrays *arrays)
{
    size_t length = strlen(member->name) - (aotc_ends_with(member->name, ".npy") ? 4 : 0);
    char *key = aotc_arena_format(r->arena, "%.*s", (int)length, member->name);
    if (!key)
        return aotc_out_of_memory(r->diag);
    int part = split_sparse_key(key, sparse_folders);
    if (part < 0) {
        bool added = aotc_list_push(r->arena, arrays, (npz_array){key, member->bytes});
        return added ? AOTC_OK : aotc_out_of_memory(r->diag);
    }
    /* The folder's number is one more than its array's position, once it has one. */
    uint32_t *number = aotc_map_slot(sparse_folders, r->arena, key, strlen(key));
    if (!number || (*number == 0 && !aotc_list_push(r->arena, arrays, (npz_array){key})))
        return aotc_out_of_memory(r->diag);
    if (*number == 0)
        *number = (uint32_t)arrays->count;
    assert(*number <= arrays->count);
    arrays->items[*number - 1].parts[part] = member->bytes;
    return AOTC_OK;
}

/* SciPy puts the parts of its one matrix in no folder. */
static bool gather_lone_matrix(const aotc_bundle *zip, npz_array *out_array)
{
    *out_array = (npz_array){""};
    for (size_t i = 0; i < zip->members.count; i++) {
        int part = aotc_word_position("format.npy data.npy indices.npy indptr.npy shape.npy",
                                      zip->members.items[i].name);
        if (part >= 0)
            out_array->parts[part] = zip->members.items[i].bytes;
    }
    return out_array->parts[PART_FORMAT].data && out_array->parts[PART_DATA].data &&
           out_array->parts[PART_SHAPE].data;
}

static aotc_status gather_arrays(reader *r, npz_arrays *arrays)
{
    aotc_bundle zip;
    AOTC_TRY(aotc_bundle_open_archive("", r->rest, r->arena, &zip, r->diag));
    for (size_t i = 0; i < zip.members.count; i++)
        AOTC_TRY(aotc_bundle_read(&zip, &zip.members.items[i], r->diag));
    npz_array matrix;
    if (gather_lone_matrix(&zip, &matrix))
        return aotc_list_push(r->arena, arrays, matrix) ? AOTC_OK : aotc_out_of_memory(r->diag);
    aotc_map sparse_folders = {0};
    for (size_t i = 0; i < zip.members.count; i++) {
        const char *name = zip.members.items[i].name;
        if (!aotc_ends_with(name, "/format.npy"))
            continue;
        uint32_t *number =
            aotc_map_slot(&sparse_folders, r->arena, name, strlen(name) - strlen("/format.npy"));
        if (!number)
            return aotc_out_of_memory(r->diag);
        *number = 0;
    }
    for (size_t i = 0; i < zip.members.count; i++)
        AOTC_TRY(gather_member(r, &zip.members.items[i], &sparse_folders, arrays));
    return AOTC_OK;
}

static aotc_status parse_npz(reader *r, aotc_params *params)
{
    npz_arrays arrays = {0};
    AOTC_TRY(gather_arrays(r, &arrays));
    for (size_t i = 0; i < arrays.count; i++) {
        const npz_array *array = &arrays.items[i];
        aotc_param param = {0};
        set_key(&param, array->key);
        aotc_status status = array->whole.data ? parse_npy(r, array->whole, &param)
                                               : parse_sparse_npz(r, array->parts, &param);
        if (status != AOTC_OK && array->key[0])
            aotc_diag_prefix(r->diag, "member '%s'", array->key);
        AOTC_TRY(status);
        if (!aotc_list_push(r->arena, params, param))
            return aotc_out_of_memory(r->diag);
    }
    return AOTC_OK;
}

aotc_status aotc_params_parse(aotc_bytes bytes, aotc_arena *arena, aotc_params *out_params,
                              aotc_diag *diag)
{
    reader r = {.rest = bytes, .arena = arena, .diag = diag};
    *out_params = (aotc_params){0};
    aotc_content content = aotc_sniff(bytes);
    if (content == AOTC_CONTENT_PARAMS)
        return parse_list(&r, out_params);
    if (content == AOTC_CONTENT_ZIP)
        return parse_npz(&r, out_params);
    if (content != AOTC_CONTENT_NPY)
        return aotc_wrong_content(content, "an MXNet parameter file", diag);
    aotc_param param = {.key = "", .name = ""};
    AOTC_TRY(parse_npy(&r, bytes, &param));
    return aotc_list_push(arena, out_params, param) ? AOTC_OK : aotc_out_of_memory(diag);
}

static aotc_status read_whole(const char *path, aotc_arena *arena, aotc_digest *digest,
                              aotc_params *out_params, aotc_diag *diag)
{
    aotc_bytes bytes;
    AOTC_TRY(aotc_read_checked_file(path, aotc_check_file_size, arena, &bytes, diag));
    aotc_digest_add(digest, bytes);
    aotc_status status = aotc_params_parse(bytes, arena, out_params, diag);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", path);
}

aotc_status aotc_params_read(const char *path, aotc_arena *arena, aotc_params *out_params,
                             aotc_diag *diag)
{
    return read_whole(path, arena, NULL, out_params, diag);
}

/* Each member is unpacked into the arena, so the archive itself need not stay. */
static aotc_status parse_held_npz(reader *r, const aotc_held_file *file, aotc_digest *digest,
                                  aotc_params *params)
{
    void *archive = malloc(file->size);
    if (!archive)
        return aotc_out_of_memory(r->diag);
    r->rest = (aotc_bytes){archive, file->size};
    aotc_status status = aotc_held_file_read(file, 0, archive, file->size, r->diag);
    if (status == AOTC_OK) {
        aotc_digest_add(digest, r->rest);
        status = parse_npz(r, params);
    }
    free(archive);
    return status;
}

static aotc_content sniff_held(const aotc_held_file *file)
{
    char start[sizeof(uint64_t)];
    if (aotc_held_file_read(file, 0, start, sizeof start, NULL) != AOTC_OK)
        return AOTC_CONTENT_UNKNOWN;
    return aotc_sniff((aotc_bytes){start, sizeof start});
}

aotc_status aotc_params_open(const char *path, aotc_arena *arena, aotc_digest *digest,
                             aotc_params *out_params, aotc_param_file **out_file, aotc_diag *diag)
{
    *out_params = (aotc_params){0};
    *out_file = NULL;
    aotc_param_file *file = aotc_arena_zeroed(arena, 1, sizeof *file);
    if (!file)
        return aotc_out_of_memory(diag);
    if (!aotc_hold_file(path, &file->held))
        return read_whole(path, arena, digest, out_params, diag);
    aotc_content content = sniff_held(&file->held);
    if (content != AOTC_CONTENT_PARAMS && content != AOTC_CONTENT_ZIP) {
        aotc_param_file_close(file);
        return read_whole(path, arena, digest, out_params, diag);
    }
    file->arena = arena;
    reader r = {.arena = arena, .diag = diag, .file = content == AOTC_CONTENT_PARAMS ? file : NULL};
    aotc_status status =
        r.file ? parse_list(&r, out_params) : parse_held_npz(&r, &file->held, digest, out_params);
    if (status == AOTC_OK && r.file)
        *out_file = file;
    else
        aotc_param_file_close(file);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", path);
}

aotc_status aotc_param_load(const aotc_param_file *file, aotc_param *param, aotc_diag *diag)
{
    if (!file || !param->file_type || param->values.data)
        return AOTC_OK;
    aotc_stored_array array = {.type = param->file_type, .shape = param->values.shape};
    size_t size;
    AOTC_TRY(aotc_measure_elements(&array, &size, diag));
    void *stored = aotc_arena_zeroed(file->arena, size, 1);
    if (!stored)
        return aotc_fail(diag, AOTC_ERR_MEMORY, "out of memory for %zu bytes of '%s'", size,
                         param->key);
    AOTC_TRY(aotc_held_file_read(&file->held, param->file_offset, stored, size, diag));
    AOTC_TRY(
        aotc_take_elements(&array, &(aotc_bytes){stored, size}, file->arena, &param->values, diag));
    return AOTC_OK;
}

aotc_status aotc_param_file_digest(const aotc_param_file *file, aotc_digest *digest,
                                   aotc_diag *diag)
{
    return aotc_digest_add_file(digest, &file->held, diag);
}

void aotc_param_file_close(const aotc_param_file *file)
{
    if (file)
        aotc_held_file_close(&file->held);
}

int64_t aotc_param_stored_count(const aotc_param *param)
{
    if (!param->indices)
        return 0;
    int64_t elements = aotc_shape_size(&param->values.shape);
    if (param->storage == AOTC_STORAGE_CSR)
        return elements;
    return elements / aotc_shape_span(&param->shape, 1, param->shape.rank);
}

static void scatter(const aotc_param *param, char *dense)
{
    const char *values = param->values.data;
    size_t size = aotc_dtype_size(param->values.dtype);
    size_t row_bytes = (size_t)aotc_shape_span(&param->shape, 1, param->shape.rank) * size;
    if (param->storage == AOTC_STORAGE_ROW_SPARSE) {
        for (size_t i = 0; i < aotc_tensor_bytes(&param->values) / row_bytes; i++)
            memcpy(dense + (size_t)param->indices[i] * row_bytes, values + i * row_bytes,
                   row_bytes);
        return;
    }
    for (int64_t row = 0; row < param->shape.dims[0]; row++, dense += row_bytes) {
        for (int64_t i = param->row_starts[row]; i < param->row_starts[row + 1]; i++)
            memcpy(dense + (size_t)param->indices[i] * size, values + (size_t)i * size, size);
    }
}

aotc_status aotc_param_dense(const aotc_param *param, aotc_arena *arena, aotc_tensor *out_tensor,
                             aotc_diag *diag)
{
    if (param->shape.rank < 0)
        return aotc_fail(diag, AOTC_ERR_MODEL, "'%s' is a placeholder without values", param->key);
    *out_tensor = (aotc_tensor){param->values.dtype, param->shape, param->values.data};
    if (param->storage == AOTC_STORAGE_DENSE)
        return AOTC_OK;
    size_t bytes = aotc_tensor_bytes(out_tensor);
    if (bytes > AOTC_MOST_DENSIFIED_BYTES) {
        return aotc_fail(
            diag, AOTC_ERR_LIMIT,
            "the sparse weight '%s' has shape %s, and would take over 4 GiB when dense", param->key,
            AOTC_SHAPE_TEXT(&param->shape));
    }
    char *dense = aotc_arena_zeroed(arena, bytes, 1);
    if (!dense)
        return aotc_out_of_memory(diag);
    if (param->indices)
        scatter(param, dense);
    out_tensor->data = dense;
    return AOTC_OK;
}

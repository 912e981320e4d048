#include "compiler/feeds.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/words.h"
#include "frontend/pixel_format.h"
#include "io/image.h"
#include "io/npy.h"
#include "io/sniff.h"

typedef struct feed_reader {
    aotc_pixel_source pixels;
    aotc_arena *arena;
    aotc_feeds *feeds;
    aotc_diag *diag;
} feed_reader;

static aotc_status add_feed(const feed_reader *r, aotc_feed feed)
{
    for (size_t i = 0; i < r->feeds->count; i++) {
        if (strcmp(r->feeds->items[i].name, feed.name) == 0)
            return aotc_fail(r->diag, AOTC_ERR_ARGUMENT, "'%s' already has values, from %s",
                             feed.name, r->feeds->items[i].path);
    }
    return aotc_list_push(r->arena, r->feeds, feed) ? AOTC_OK : aotc_out_of_memory(r->diag);
}

static aotc_status add_dense(const feed_reader *r, aotc_named_file file, const aotc_tensor *values)
{
    aotc_param array = {.key = "", .name = "", .shape = values->shape, .values = *values};
    return add_feed(r, (aotc_feed){.name = file.name, .path = file.path, .array = array});
}

static aotc_status add_picture(const feed_reader *r, aotc_named_file file, aotc_bytes bytes)
{
    aotc_picture picture;
    AOTC_TRY(aotc_picture_decode(bytes, AOTC_MOST_PICTURE_PIXELS, r->arena, &picture, r->diag));
    aotc_tensor values;
    const aotc_plan *plan = r->pixels.plan;
    if (plan) {
        size_t input = 0;
        while (input < aotc_plan_input_count(plan) &&
               strcmp(aotc_signature_name(aotc_plan_input(plan, input)), file.name) != 0)
            input++;
        AOTC_TRY(aotc_picture_as_input(&picture, plan, input, r->arena, &values, r->diag));
    } else {
        const char *order = aotc_pixel_order_of(r->pixels.flags, r->pixels.flag_count, file.name);
        AOTC_TRY(aotc_picture_as_pixels(&picture, order, file.name, r->arena, &values, r->diag));
    }
    return add_dense(r, file, &values);
}

static aotc_status add_member(const feed_reader *r, aotc_named_file file, const aotc_param *array)
{
    if (array->shape.rank < 0)
        return aotc_fail(r->diag, AOTC_ERR_FORMAT, "its array '%s' holds nothing", array->key);
    return add_feed(r, (aotc_feed){.name = file.name, .path = file.path, .array = *array});
}

static aotc_status add_chosen(const feed_reader *r, aotc_named_file file, const aotc_params *arrays)
{
    for (size_t i = 0; i < arrays->count; i++) {
        if (arrays->count == 1 || strcmp(arrays->items[i].key, file.name) == 0)
            return add_member(r, file, &arrays->items[i]);
    }
    aotc_diag_set(r->diag, "it has %zu arrays, and none of that name%s", arrays->count,
                  arrays->count > 0 ? ": " : "");
    aotc_name_list names = {r->diag, arrays->count};
    for (size_t i = 0; i < arrays->count; i++)
        aotc_name_list_add(&names, arrays->items[i].key);
    return AOTC_ERR_ARGUMENT;
}

/* numpy.savez() names an array arr_0 if it is given without a name. */
static aotc_status add_all(const feed_reader *r, const char *path, const aotc_params *arrays)
{
    if (arrays->count == 0)
        return aotc_fail(r->diag, AOTC_ERR_ARGUMENT, "it has no arrays");
    for (const aotc_param *array = arrays->items; array < arrays->items + arrays->count; array++) {
        if (!array->key[0] || strcmp(array->key, "arr_0") == 0)
            return aotc_fail(r->diag, AOTC_ERR_ARGUMENT,
                             "its arrays have no names; save them as in savez(data=x), or give one "
                             "as --input NAME=%s",
                             path);
        AOTC_TRY(add_member(r, (aotc_named_file){.name = array->key, .path = path}, array));
    }
    return AOTC_OK;
}

static aotc_status parse_file(const feed_reader *r, aotc_named_file file, aotc_bytes bytes)
{
    if (!file.name || (aotc_params_recognize(bytes) && !aotc_is_npy(bytes))) {
        aotc_params arrays;
        AOTC_TRY(aotc_params_parse(bytes, r->arena, &arrays, r->diag));
        return file.name ? add_chosen(r, file, &arrays) : add_all(r, file.path, &arrays);
    }
    if (aotc_is_picture(bytes))
        return add_picture(r, file, bytes);
    if (!aotc_is_npy(bytes))
        return aotc_wrong_content(aotc_sniff(bytes),
                                  "an array from numpy.save(), or a JPEG or PNG picture", r->diag);
    aotc_tensor values;
    AOTC_TRY(aotc_npy_decode(bytes, r->arena, &values, NULL, r->diag));
    return add_dense(r, file, &values);
}

static aotc_status read_file(const feed_reader *r, aotc_named_file file)
{
    aotc_bytes bytes;
    AOTC_TRY(aotc_read_file(file.path, r->arena, &bytes, r->diag));
    aotc_status status = parse_file(r, file, bytes);
    return status == AOTC_OK ? status : aotc_annotate(r->diag, status, "%s", file.path);
}

aotc_status aotc_read_feeds(const aotc_named_files *files, aotc_pixel_source pixels,
                            aotc_arena *arena, aotc_feeds *out_feeds, aotc_diag *diag)
{
    *out_feeds = (aotc_feeds){0};
    feed_reader r = {.pixels = pixels, .arena = arena, .feeds = out_feeds, .diag = diag};
    for (size_t i = 0; i < files->count; i++) {
        aotc_status status = read_file(&r, files->items[i]);
        if (status != AOTC_OK && files->items[i].name)
            aotc_diag_prefix(diag, "input '%s'", files->items[i].name);
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

static int length_without_part(const char *port)
{
    const char *part = strrchr(port, '/');
    bool is_part =
        part && aotc_has_word(AOTC_CSR_DATA " " AOTC_CSR_INDICES " " AOTC_CSR_INDPTR, part);
    return is_part ? (int)(part - port) : (int)strlen(port);
}

/* A dense input's name may end as a part's does, but the parts are all vectors. */
int aotc_feed_name_length(const char *port, const aotc_shape *shape)
{
    return shape->rank == 1 ? length_without_part(port) : (int)strlen(port);
}

bool aotc_input_feeds(const char *name, const char *port)
{
    return strcmp(name, port) == 0 ||
           ((int)strlen(name) == length_without_part(port) && aotc_starts_with(port, name));
}

const aotc_feed *aotc_find_feed(const aotc_feeds *feeds, const char *port)
{
    const aotc_feed *found = NULL;
    for (size_t i = 0; i < feeds->count; i++) {
        const aotc_feed *feed = &feeds->items[i];
        if (strcmp(feed->name, port) == 0)
            return feed;
        if (aotc_input_feeds(feed->name, port))
            found = feed;
    }
    return found;
}

bool aotc_feed_fits(const aotc_feed *feed, const char *port, const aotc_shape *shape)
{
    if (strcmp(feed->name, port) == 0)
        return aotc_shape_equal(&feed->array.shape, shape);
    return !aotc_ends_with(port, AOTC_CSR_INDPTR) ||
           feed->array.shape.dims[0] + 1 == shape->dims[0];
}

aotc_input_spec aotc_feed_spec(const aotc_feed *feed)
{
    return (aotc_input_spec){.name = feed->name,
                             .shape = feed->array.shape,
                             .dtype = feed->array.values.dtype,
                             .dtype_choice = AOTC_DTYPE_PREFERRED};
}

/* Keeps the elements that are not zero. */
static aotc_status compress(const aotc_tensor *dense, aotc_arena *arena, aotc_param *out_matrix,
                            aotc_diag *diag)
{
    int64_t height = dense->shape.dims[0], width = dense->shape.dims[1], count = 0;
    for (int64_t at = 0; at < height * width; at++)
        count += aotc_element_as_double(dense->dtype, dense->data, at) != 0;
    size_t size = aotc_dtype_size(dense->dtype);
    char *elements = aotc_arena_zeroed(arena, (size_t)count, size);
    int64_t *columns = aotc_arena_zeroed(arena, (size_t)count, sizeof *columns);
    int64_t *starts = aotc_arena_zeroed(arena, (size_t)height + 1, sizeof *starts);
    if (!elements || !columns || !starts)
        return aotc_out_of_memory(diag);
    for (int64_t at = 0, kept = 0; at < height * width; at++) {
        if (aotc_element_as_double(dense->dtype, dense->data, at) != 0) {
            memcpy(elements + (size_t)kept * size, (const char *)dense->data + (size_t)at * size,
                   size);
            columns[kept++] = at % width;
        }
        starts[at / width + 1] = kept;
    }
    *out_matrix = (aotc_param){.shape = dense->shape,
                               .storage = AOTC_STORAGE_CSR,
                               .values = {dense->dtype, AOTC_SHAPE(count), elements},
                               .indices = columns,
                               .row_starts = starts};
    return AOTC_OK;
}

/* Gives `*tensor` the first `count` of its elements, and zeros for the rest. */
static aotc_status pad(const void *elements, int64_t count, aotc_arena *arena, aotc_tensor *tensor,
                       aotc_diag *diag)
{
    void *padded = aotc_arena_zeroed(arena, aotc_tensor_bytes(tensor), 1);
    if (!padded)
        return aotc_out_of_memory(diag);
    if (elements)
        memcpy(padded, elements, (size_t)count * aotc_dtype_size(tensor->dtype));
    tensor->data = padded;
    return AOTC_OK;
}

static aotc_status take_csr_part(const aotc_param *matrix, const char *port, aotc_arena *arena,
                                 aotc_tensor *tensor, aotc_diag *diag)
{
    if (tensor->shape.rank != 1)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the input's whole name is '%s'", port);
    if (matrix->shape.rank != 2)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "it has shape %s, and a csr input is a matrix",
                         AOTC_SHAPE_TEXT(&matrix->shape));
    aotc_param csr = *matrix;
    if (matrix->storage != AOTC_STORAGE_CSR) {
        aotc_tensor dense;
        AOTC_TRY(aotc_param_dense(matrix, arena, &dense, diag));
        AOTC_TRY(compress(&dense, arena, &csr, diag));
    }
    if (aotc_ends_with(port, AOTC_CSR_INDPTR)) {
        *tensor = (aotc_tensor){AOTC_INT64, AOTC_SHAPE(csr.shape.dims[0] + 1)};
        return pad(csr.row_starts, tensor->shape.dims[0], arena, tensor, diag);
    }
    int64_t count = aotc_param_stored_count(&csr), capacity = aotc_shape_size(&tensor->shape);
    if (count > capacity)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "it stores %" PRId64 " values, and --csr allows %" PRId64, count,
                         capacity);
    aotc_tensor part = {AOTC_INT64, AOTC_SHAPE(count), csr.indices};
    if (aotc_ends_with(port, AOTC_CSR_DATA))
        part = (aotc_tensor){csr.values.dtype, AOTC_SHAPE(count), csr.values.data};
    if (count > 0)
        AOTC_TRY(aotc_tensor_convert(&part, tensor->dtype, arena, &part, diag));
    return pad(part.data, count, arena, tensor, diag);
}

static aotc_status take_whole(const aotc_param *array, aotc_arena *arena, aotc_tensor *tensor,
                              aotc_diag *diag)
{
    aotc_tensor dense;
    aotc_status status = aotc_param_dense(array, arena, &dense, diag);
    if (status == AOTC_ERR_LIMIT)
        aotc_diag_set(diag, "it would take over 4 GiB when dense; keep it sparse with --csr");
    AOTC_TRY(status);
    return aotc_tensor_convert(&dense, tensor->dtype, arena, tensor, diag);
}

aotc_status aotc_feed_port(const aotc_feeds *feeds, const char *port, aotc_arena *arena,
                           aotc_tensor *tensor, aotc_diag *diag)
{
    const aotc_feed *feed = aotc_find_feed(feeds, port);
    if (!feed)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "input '%s' has no values; add --input %.*s=FILE.npy", port,
                         aotc_feed_name_length(port, &tensor->shape), port);
    aotc_status status = strcmp(feed->name, port) == 0
                             ? take_whole(&feed->array, arena, tensor, diag)
                             : take_csr_part(&feed->array, port, arena, tensor, diag);
    if (status != AOTC_OK)
        aotc_diag_prefix(diag, "input '%s': %s", feed->name, feed->path);
    return status;
}

aotc_status aotc_make_up_row_starts(const char *port, int64_t capacity, aotc_arena *arena,
                                    aotc_tensor *tensor, aotc_diag *diag)
{
    int64_t height = aotc_shape_size(&tensor->shape) - 1;
    if (!aotc_ends_with(port, AOTC_CSR_INDPTR) || tensor->dtype != AOTC_INT64 || height < 1)
        return AOTC_OK;
    int64_t *starts = aotc_arena_zeroed(arena, (size_t)height + 1, sizeof *starts);
    if (!starts)
        return aotc_out_of_memory(diag);
    for (int64_t row = 0; row <= height; row++)
        starts[row] = aotc_min_i64(row * aotc_ceil_div(capacity, height), capacity);
    tensor->data = starts;
    return AOTC_OK;
}

/* How MXNet, SageMaker and Model Server name a model's files, and their lists of input shapes. */
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "frontend/encoding.h"
#include "frontend/model_parts.h"

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* macOS puts a "._" twin beside each file that it archives. */
static bool is_visible(const aotc_member *member, const char *suffix)
{
    return base_name(member->name)[0] != '.' && aotc_ends_with(member->name, suffix);
}

static aotc_status refuse_several(const aotc_bundle *bundle, const bool *is_graph, size_t count,
                                  aotc_diag *diag)
{
    aotc_diag_set(diag, "it holds several graphs: ");
    aotc_name_list list = {diag, count};
    for (size_t i = 0; i < bundle->members.count; i++) {
        if (is_graph[i])
            aotc_name_list_add(&list, bundle->members.items[i].name);
    }
    aotc_diag_append(diag, ". %s the one that you want",
                     bundle->archive.data ? "Unpack it, and name" : "Name");
    return AOTC_ERR_ARGUMENT;
}

static bool looks_like_graph(aotc_bytes text)
{
    return memmem(text.data, text.size, "\"nodes\"", strlen("\"nodes\"")) &&
           memmem(text.data, text.size, "\"heads\"", strlen("\"heads\""));
}

/* A file that is damaged, too large or forbidden is no graph. One that failed to be read may be. */
static aotc_status look_inside(aotc_bundle *bundle, aotc_member *member, bool *out_is_graph,
                               aotc_diag *diag)
{
    aotc_status status = aotc_bundle_read(bundle, member, diag);
    *out_is_graph = status == AOTC_OK && looks_like_graph(member->bytes);
    bool failed =
        status == AOTC_ERR_MEMORY || (status == AOTC_ERR_IO && access(member->path, R_OK) == 0);
    return failed ? status : AOTC_OK;
}

aotc_status aotc_find_graph(aotc_bundle *bundle, aotc_member **out_graph, aotc_diag *diag)
{
    *out_graph = NULL;
    bool *is_graph = aotc_arena_zeroed(bundle->arena, bundle->members.count, sizeof *is_graph);
    if (!is_graph)
        return aotc_out_of_memory(diag);
    size_t count = 0;
    /* By name if that finds any, else by what is inside. */
    for (int by_content = 0; by_content < 2 && count == 0; by_content++) {
        for (size_t i = 0; i < bundle->members.count; i++) {
            aotc_member *member = &bundle->members.items[i];
            if (!is_visible(member, by_content ? ".json" : "symbol.json"))
                continue;
            is_graph[i] = !by_content || strcmp(base_name(member->name), "model.json") == 0;
            if (!is_graph[i])
                AOTC_TRY(look_inside(bundle, member, &is_graph[i], diag));
            count += is_graph[i];
            *out_graph = is_graph[i] ? member : *out_graph;
        }
    }
    return count > 1 ? refuse_several(bundle, is_graph, count, diag) : AOTC_OK;
}

static aotc_member *only_member(const aotc_bundle *bundle, const char *const *suffixes)
{
    aotc_member *found = NULL;
    for (size_t i = 0; i < bundle->members.count; i++) {
        for (const char *const *suffix = suffixes; *suffix; suffix++) {
            if (!is_visible(&bundle->members.items[i], *suffix))
                continue;
            if (found)
                return NULL;
            found = &bundle->members.items[i];
        }
    }
    return found;
}

aotc_member *aotc_find_inner_archive(const aotc_bundle *bundle)
{
    /* The last is the zip that SageMaker's built-in algorithms write. */
    return only_member(bundle, (const char *const[]){".tar.gz", ".tgz", ".tar", ".zip", ".mar",
                                                     "model_algo-1", NULL});
}

/* The member that is named by the first `length` bytes of `start`, and then `rest`. */
static aotc_member *member_named(const aotc_bundle *bundle, const char *start, size_t length,
                                 const char *rest)
{
    for (size_t i = 0; i < bundle->members.count; i++) {
        aotc_member *member = &bundle->members.items[i];
        if (strncmp(member->name, start, length) == 0 && strcmp(member->name + length, rest) == 0)
            return member;
    }
    return NULL;
}

static size_t length_without(const char *name, const char *suffix)
{
    return strlen(name) - (aotc_ends_with(name, suffix) ? strlen(suffix) : 0);
}

static size_t prefix_length(const char *graph_name)
{
    return length_without(graph_name,
                          aotc_ends_with(graph_name, "-symbol.json") ? "-symbol.json" : ".json");
}

static size_t folder_length(const char *graph_name)
{
    return (size_t)(base_name(graph_name) - graph_name);
}

static aotc_member *last_epoch(const aotc_bundle *bundle, const char *graph_name)
{
    size_t length = prefix_length(graph_name);
    aotc_member *last = NULL;
    int64_t highest = -1;
    for (size_t i = 0; i < bundle->members.count; i++) {
        aotc_member *member = &bundle->members.items[i];
        if (strncmp(member->name, graph_name, length) != 0 || member->name[length] != '-')
            continue;
        const char *cursor = member->name + length + 1;
        int64_t epoch;
        if (aotc_parse_int(&cursor, &epoch) && strcmp(cursor, ".params") == 0 && epoch > highest) {
            highest = epoch;
            last = member;
        }
    }
    return last;
}

static aotc_member *first_of(aotc_member *const *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (candidates[i])
            return candidates[i];
    }
    return NULL;
}

aotc_member *aotc_find_params(const aotc_bundle *bundle, const char *graph_name, bool alone)
{
    aotc_member *candidates[] = {
        member_named(bundle, graph_name, length_without(graph_name, ".json"), ".params"),
        last_epoch(bundle, graph_name),
        member_named(bundle, graph_name, prefix_length(graph_name), ".params"),
        member_named(bundle, graph_name, folder_length(graph_name), "model.params"),
        alone ? only_member(bundle, (const char *const[]){".params", NULL}) : NULL};
    return first_of(candidates, AOTC_COUNT(candidates));
}

aotc_member *aotc_find_shapes(const aotc_bundle *bundle, const char *graph_name)
{
    aotc_member *candidates[] = {
        member_named(bundle, graph_name, prefix_length(graph_name), "-shapes.json"),
        member_named(bundle, graph_name, prefix_length(graph_name), "-signature.json"),
        member_named(bundle, graph_name, folder_length(graph_name), "model-shapes.json"),
        member_named(bundle, graph_name, folder_length(graph_name), "signature.json")};
    return first_of(candidates, AOTC_COUNT(candidates));
}

static const json_t *either_member(const json_t *object, const char *key, const char *other_key)
{
    const json_t *value = json_object_get(object, key);
    return value ? value : json_object_get(object, other_key);
}

static bool read_shape(const json_t *extents, aotc_shape *out_shape)
{
    if (json_array_size(extents) == 0 || json_array_size(extents) > AOTC_MAX_RANK)
        return false;
    *out_shape = (aotc_shape){(int)json_array_size(extents)};
    for (int i = 0; i < out_shape->rank; i++) {
        int64_t *extent = &out_shape->dims[i];
        if (!aotc_json_int(json_array_get(extents, (size_t)i), extent))
            return false;
        /* Model Server writes 0 for any batch size, and then serves one item at a time. */
        if (*extent <= 0)
            *extent = i == 0 ? 1 : AOTC_UNKNOWN;
    }
    return true;
}

static bool read_listed_shapes(aotc_model *model, const json_t *json)
{
    const json_t *list = json_is_array(json) ? json : json_object_get(json, "inputs");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        aotc_listed_shape listed = {
            aotc_json_spelling(either_member(item, "name", "data_name"), &model->arena)};
        if (!listed.name ||
            !read_shape(either_member(item, "shape", "data_shape"), &listed.shape) ||
            !aotc_list_push(&model->arena, &model->listed_shapes, listed))
            return false;
    }
    return json_is_array(list);
}

aotc_status aotc_read_shapes(aotc_model *model, aotc_bytes text, aotc_diag *diag)
{
    json_t *json;
    AOTC_TRY(aotc_json_load(text, &json, diag));
    bool understood = read_listed_shapes(model, json);
    json_decref(json);
    if (understood)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_FORMAT,
                     "it is no list like [{\"name\": \"data\", \"shape\": [1, 3, 224, 224]}]");
}

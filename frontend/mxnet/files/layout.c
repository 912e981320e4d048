/* How MXNet, SageMaker and Model Server name a model's files, and their lists of input shapes. */
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "frontend/mxnet/files/layout.h"
#include "io/json_text.h"
#include "io/sniff.h"

static const char *base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static size_t folder_length(const char *name)
{
    return (size_t)(base_name(name) - name);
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

/* The graph that has all others in folders below its own, which is the one that its folder would
 * give once unpacked. */
static aotc_member *topmost(const aotc_bundle *bundle, const bool *is_graph)
{
    aotc_member *top = NULL, *members = bundle->members.items;
    for (size_t i = 0; i < bundle->members.count; i++) {
        if (is_graph[i] && (!top || folder_length(members[i].name) < folder_length(top->name)))
            top = &members[i];
    }
    size_t length = top ? folder_length(top->name) : 0;
    for (size_t i = 0; top && i < bundle->members.count; i++) {
        if (is_graph[i] && &members[i] != top &&
            (folder_length(members[i].name) == length ||
             strncmp(members[i].name, top->name, length) != 0))
            return NULL;
    }
    return top;
}

aotc_status aotc_find_graph(aotc_layout *layout, aotc_diag *diag)
{
    aotc_bundle *bundle = &layout->bundle;
    if (layout->manifest.graph) {
        AOTC_TRY(aotc_bundle_find(bundle, layout->manifest.graph, &layout->graph, diag));
        if (layout->graph)
            return AOTC_OK;
    }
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
        }
    }
    layout->graph = topmost(bundle, is_graph);
    return count > 0 && !layout->graph ? refuse_several(bundle, is_graph, count, diag) : AOTC_OK;
}

static aotc_member *only_member(const aotc_bundle *bundle, const char *suffix)
{
    aotc_member *found = NULL;
    for (size_t i = 0; i < bundle->members.count; i++) {
        if (!is_visible(&bundle->members.items[i], suffix))
            continue;
        if (found)
            return NULL;
        found = &bundle->members.items[i];
    }
    return found;
}

/* The number that stands in `name` between the first `length` bytes of `start` with a dash, and
 * `suffix`. Negative if there is none. */
static int64_t number_in(const char *name, const char *start, size_t length, const char *suffix)
{
    if (strncmp(name, start, length) != 0 || name[length] != '-')
        return -1;
    const char *cursor = name + length + 1;
    int64_t number;
    return aotc_parse_int(&cursor, &number) && strcmp(cursor, suffix) == 0 ? number : -1;
}

/* SageMaker's built-in algorithms write model_algo-N on each training host. */
static aotc_member *first_host(const aotc_bundle *bundle)
{
    aotc_member *first = NULL;
    int64_t lowest = INT64_MAX;
    for (size_t i = 0; i < bundle->members.count; i++) {
        aotc_member *member = &bundle->members.items[i];
        int64_t host = number_in(base_name(member->name), "model_algo", strlen("model_algo"), "");
        if (host >= 0 && host < lowest) {
            lowest = host;
            first = member;
        }
    }
    return first;
}

static bool is_named_as_archive(const aotc_member *member)
{
    const char *name = base_name(member->name), *dot = strrchr(name, '.');
    return name[0] != '.' && dot &&
           (strstr(name, ".tar.") || aotc_has_word("tar tgz tbz tbz2 txz tzst zip mar", dot + 1));
}

aotc_status aotc_find_inner_archive(aotc_bundle *bundle, aotc_member **out_inner, aotc_diag *diag)
{
    *out_inner = first_host(bundle);
    if (*out_inner)
        return aotc_bundle_read(bundle, *out_inner, diag);
    aotc_member *named = NULL;
    size_t named_count = 0, archive_count = 0;
    for (size_t i = 0; i < bundle->members.count && archive_count < 2; i++) {
        if (!is_named_as_archive(&bundle->members.items[i]))
            continue;
        named = &bundle->members.items[i];
        named_count++;
        AOTC_TRY(aotc_bundle_read(bundle, named, diag));
        /* A checksum or a signature may stand beside it, as model.tar.gz.md5. */
        if (aotc_is_archive(named->bytes))
            *out_inner = archive_count++ == 0 ? named : NULL;
    }
    if (named_count == 1)
        *out_inner = named;
    return AOTC_OK;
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

typedef struct checkpoints {
    size_t count;
    aotc_member *zero, *last;
} checkpoints;

static checkpoints list_epochs(const aotc_bundle *bundle, const char *graph_name)
{
    checkpoints found = {0};
    int64_t highest = -1;
    size_t length = prefix_length(graph_name);
    for (size_t i = 0; i < bundle->members.count; i++) {
        aotc_member *member = &bundle->members.items[i];
        int64_t epoch = number_in(member->name, graph_name, length, ".params");
        found.count += epoch >= 0;
        found.zero = epoch == 0 ? member : found.zero;
        found.last = epoch > highest ? member : found.last;
        highest = epoch > highest ? epoch : highest;
    }
    return found;
}

static aotc_member *first_of(aotc_member *const *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (candidates[i])
            return candidates[i];
    }
    return NULL;
}

/* It may speak of another graph, or of one that is not there. */
static bool manifest_applies(const aotc_layout *layout)
{
    const aotc_manifest *manifest = &layout->manifest;
    const char *name = layout->graph->name;
    if (manifest->graph && member_named(&layout->bundle, "", 0, manifest->graph))
        return strcmp(manifest->graph, name) == 0;
    return manifest->path && aotc_starts_with(name, manifest->folder);
}

static aotc_status ask_for_epoch(const checkpoints *epochs, const char *reason, aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "there are %zu epochs up to %s, and they are laid out for a server, %s. Name "
                     "the one that is served with --params",
                     epochs->count, epochs->last->path, reason);
}

/* SageMaker and Model Server load epoch 0, whatever later ones training left beside it. */
static aotc_status find_served_epoch(const aotc_layout *layout, const checkpoints *epochs,
                                     aotc_member **out_params, aotc_diag *diag)
{
    const aotc_bundle *bundle = &layout->bundle;
    const char *name = layout->graph->name;
    const char *script_name =
        aotc_arena_format(bundle->arena, "%.*scode/inference.py", (int)folder_length(name), name);
    aotc_member *script = NULL;
    AOTC_TRY(script_name ? aotc_bundle_find(bundle, script_name, &script, diag)
                         : aotc_out_of_memory(diag));
    if (epochs->count > 1 && script)
        return ask_for_epoch(epochs, "whose code/inference.py may load any", diag);
    bool is_served =
        aotc_find_shapes(layout) || (layout->manifest.is_for_server && manifest_applies(layout));
    if (epochs->count > 1 && is_served && !epochs->zero)
        return ask_for_epoch(epochs, "but its epoch 0000 is not among them", diag);
    is_served |= aotc_ends_with(bundle->prefix, ".mar:") ||
                 (aotc_ends_with(bundle->prefix, "model.tar.gz:") &&
                  strcmp(base_name(name), "model-symbol.json") == 0);
    *out_params = is_served ? epochs->zero : NULL;
    return AOTC_OK;
}

aotc_status aotc_find_params(const aotc_layout *layout, aotc_member **out_params, aotc_diag *diag)
{
    const aotc_bundle *bundle = &layout->bundle;
    const aotc_manifest *manifest = &layout->manifest;
    if (manifest->params && manifest_applies(layout)) {
        AOTC_TRY(aotc_bundle_find(bundle, manifest->params, out_params, diag));
        return *out_params ? AOTC_OK
                           : aotc_fail(diag, AOTC_ERR_FORMAT,
                                       "%s names %s, which is not there. Give the weights with "
                                       "--params",
                                       manifest->path, manifest->params);
    }
    if (manifest->is_unreadable && manifest_applies(layout) && !only_member(bundle, ".params"))
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "%s, which would name them, is damaged. Give the weights with --params",
                         manifest->path);
    const char *name = layout->graph->name;
    checkpoints epochs = list_epochs(bundle, name);
    aotc_member *served = NULL;
    AOTC_TRY(find_served_epoch(layout, &epochs, &served, diag));
    aotc_member *candidates[] = {
        served,
        member_named(bundle, name, length_without(name, ".json"), ".params"),
        epochs.last,
        member_named(bundle, name, prefix_length(name), ".params"),
        member_named(bundle, name, folder_length(name), "model.params"),
        layout->is_alone ? only_member(bundle, ".params") : NULL,
        member_named(bundle, name, folder_length(name), "params")};
    *out_params = first_of(candidates, AOTC_COUNT(candidates));
    return AOTC_OK;
}

aotc_member *aotc_find_shapes(const aotc_layout *layout)
{
    const aotc_bundle *bundle = &layout->bundle;
    const char *name = layout->graph->name;
    const char *named = manifest_applies(layout) ? layout->manifest.shapes : NULL;
    aotc_member *candidates[] = {
        named ? member_named(bundle, "", 0, named) : NULL,
        member_named(bundle, name, prefix_length(name), "-shapes.json"),
        member_named(bundle, name, prefix_length(name), "-signature.json"),
        member_named(bundle, name, folder_length(name), "model-shapes.json"),
        member_named(bundle, name, folder_length(name), "signature.json")};
    return first_of(candidates, AOTC_COUNT(candidates));
}

aotc_member *aotc_find_labels(const aotc_layout *layout)
{
    const char *name = layout->graph->name;
    return member_named(&layout->bundle, name, folder_length(name), "synset.txt");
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

static bool read_listed_shapes(aotc_mxnet_model *model, const json_t *json)
{
    const json_t *list = json_is_array(json) ? json : json_object_get(json, "inputs");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        aotc_listed_shape listed = {
            aotc_json_spelling(either_member(item, "name", "data_name"), &model->common.arena)};
        if (!listed.name ||
            !read_shape(either_member(item, "shape", "data_shape"), &listed.shape) ||
            !aotc_list_push(&model->common.arena, &model->listed_shapes, listed))
            return false;
    }
    return json_is_array(list);
}

aotc_status aotc_read_shapes(aotc_mxnet_model *model, aotc_bytes text, aotc_diag *diag)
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

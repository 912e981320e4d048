/* Opens a model: reads its graph, and the weights and shapes that go with it. */
#include <string.h>
#include <unistd.h>

#include "frontend/mxnet/files/layout.h"
#include "io/sniff.h"

/* A folder may hold SageMaker's model.tar.gz, and that in turn a zip. */
enum {
    MAX_ARCHIVE_DEPTH = 2
};

static aotc_status in_file(const char *path, aotc_status status, aotc_diag *diag)
{
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", path);
}

static aotc_status load_graph(aotc_mxnet_model *model, const char *path, aotc_bytes text,
                              aotc_diag *diag)
{
    aotc_arena *arena = &model->common.arena;
    model->common.sources.graph = aotc_arena_string(arena, path);
    if (!model->common.sources.graph)
        return aotc_out_of_memory(diag);
    aotc_digest_add(&model->common.digest, text);
    AOTC_TRY(aotc_operator_table_create(arena, &model->operators, diag));
    AOTC_TRY(in_file(path, aotc_symbol_parse(text, &model->operators, arena, &model->symbol, diag),
                     diag));
    for (uint32_t n = 0; n < model->symbol.nodes.count; n++) {
        const aotc_symbol_node *node = &model->symbol.nodes.items[n];
        if (!aotc_is_variable(node))
            continue;
        uint32_t *slot = aotc_map_slot(&model->variables, arena, node->name, strlen(node->name));
        if (!slot)
            return aotc_out_of_memory(diag);
        *slot = n;
    }
    return AOTC_OK;
}

static bool same_values(const aotc_param *a, const aotc_param *b)
{
    return a->storage == AOTC_STORAGE_DENSE && b->storage == AOTC_STORAGE_DENSE &&
           a->values.dtype == b->values.dtype && aotc_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->values.data, b->values.data, aotc_tensor_bytes(&a->values)) == 0;
}

static aotc_status check_twins(const aotc_mxnet_model *model, aotc_param *a, aotc_param *b,
                               aotc_diag *diag)
{
    AOTC_TRY(aotc_param_load(model->param_file, a, diag));
    AOTC_TRY(aotc_param_load(model->param_file, b, diag));
    if (same_values(a, b))
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_MODEL,
                     "'%s' and '%s' are two different values for one variable. Remove one", a->key,
                     b->key);
}

static aotc_status index_params(aotc_mxnet_model *model, const aotc_params *params, aotc_diag *diag)
{
    aotc_map positions = {0};
    for (uint32_t i = 0; i < params->count; i++) {
        aotc_param *param = &params->items[i];
        size_t length = strlen(param->name);
        if (!param->key[0] || param->shape.rank < 0 ||
            aotc_map_get(&model->variables, param->name, length) == AOTC_NONE)
            continue;
        uint32_t *slot = aotc_map_slot(&positions, &model->common.arena, param->name, length);
        if (!slot)
            return aotc_out_of_memory(diag);
        if (*slot != AOTC_NONE)
            AOTC_TRY(check_twins(model, &params->items[*slot], param, diag));
        *slot = i;
    }
    model->is_used = aotc_arena_zeroed(&model->common.arena, params->count, sizeof(bool));
    if (!model->is_used)
        return aotc_out_of_memory(diag);
    model->params = *params;
    model->param_positions = positions;
    return AOTC_OK;
}

/* Without `bytes`, they come from the file at `path`. */
static aotc_status load_params(aotc_mxnet_model *model, const char *path, aotc_bytes bytes,
                               aotc_diag *diag)
{
    model->common.sources.params = aotc_arena_string(&model->common.arena, path);
    if (!model->common.sources.params)
        return aotc_out_of_memory(diag);
    aotc_params params;
    aotc_arena *arena = &model->common.arena;
    aotc_digest digest = model->common.digest;
    if (bytes.data && aotc_sniff(bytes) == AOTC_CONTENT_ZIP)
        aotc_digest_add(&digest, bytes);
    else
        model->param_bytes = bytes;
    AOTC_TRY(bytes.data
                 ? in_file(path, aotc_params_parse(bytes, arena, &params, diag), diag)
                 : aotc_params_open(path, arena, &digest, &params, &model->param_file, diag));
    AOTC_TRY(in_file(path, index_params(model, &params, diag), diag));
    if (aotc_has_weights(model))
        model->common.digest = digest;
    return AOTC_OK;
}

/* A fault in a file that was only found is kept for whatever turns out to need that file. */
static aotc_status keep_problem(aotc_mxnet_model *model, aotc_status status,
                                const aotc_diag *problem, const char **kept, aotc_diag *diag)
{
    if (status == AOTC_OK)
        return AOTC_OK;
    if (status == AOTC_ERR_MEMORY)
        return aotc_fail(diag, status, "%s", problem->message);
    *kept = aotc_arena_string(&model->common.arena, problem->message);
    return *kept ? AOTC_OK : aotc_out_of_memory(diag);
}

static aotc_status load_found_params(aotc_mxnet_model *model, aotc_layout *layout, aotc_diag *diag)
{
    aotc_diag problem;
    aotc_member *found = NULL;
    aotc_status status = aotc_find_params(layout, &found, &problem);
    if (found)
        model->common.sources.params = aotc_arena_string(&model->common.arena, found->path);
    if (found && layout->bundle.archive.data)
        status = aotc_bundle_read(&layout->bundle, found, &problem);
    /* Tensors point into these bytes, unless they are an .npz and so are unpacked. */
    if (found && found->bytes.data && aotc_sniff(found->bytes) != AOTC_CONTENT_ZIP)
        aotc_arena_adopt(&model->common.arena, layout->bundle.arena, found->bytes.data);
    if (found && status == AOTC_OK)
        status = load_params(model, found->path, found->bytes, &problem);
    model->params_status = status;
    return keep_problem(model, status, &problem, &model->common.sources.params_problem, diag);
}

static aotc_status load_found_shapes(aotc_mxnet_model *model, aotc_bundle *bundle,
                                     aotc_member *found, aotc_diag *diag)
{
    if (!found)
        return AOTC_OK;
    aotc_diag problem;
    aotc_status status = aotc_bundle_read(bundle, found, &problem);
    if (status == AOTC_OK)
        status = in_file(found->path, aotc_read_shapes(model, found->bytes, &problem), &problem);
    if (status == AOTC_OK)
        model->common.sources.shapes = aotc_arena_string(&model->common.arena, found->path);
    else
        model->listed_shapes.count = 0;
    return keep_problem(model, status, &problem, &model->common.shapes_problem, diag);
}

static aotc_status load_found_labels(aotc_mxnet_model *model, aotc_bundle *bundle,
                                     aotc_member *found, aotc_diag *diag)
{
    if (!found)
        return AOTC_OK;
    aotc_model_sources *sources = &model->common.sources;
    aotc_arena *arena = &model->common.arena;
    aotc_diag problem;
    aotc_status status = aotc_bundle_read(bundle, found, &problem);
    if (status == AOTC_OK)
        status = in_file(found->path,
                         aotc_labels_parse(found->bytes, arena, &sources->class_names, &problem),
                         &problem);
    if (status == AOTC_OK)
        sources->labels = aotc_arena_string(arena, found->path);
    return keep_problem(model, status, &problem, &sources->labels_problem, diag);
}

static aotc_status refuse_graphless(const char *path, const aotc_bundle *bundle, aotc_diag *diag)
{
    aotc_diag_set(diag, "%s holds no MXNet graph, which is usually called PREFIX-symbol.json. %s",
                  path, bundle->members.count ? "It holds " : "It holds no files");
    aotc_name_list list = {diag, bundle->members.count};
    for (size_t i = 0; i < list.count; i++)
        aotc_name_list_add(&list, bundle->members.items[i].name);
    for (size_t i = 0; i < list.count; i++) {
        if (aotc_ends_with(bundle->members.items[i].name, ".onnx")) {
            aotc_diag_append(diag, ". An ONNX model is given as its own file");
            break;
        }
    }
    return AOTC_ERR_FORMAT;
}

static aotc_status enter(aotc_bundle *bundle, const aotc_member *inner, aotc_diag *diag)
{
    if (aotc_is_archive(inner->bytes))
        return aotc_bundle_enter(bundle, inner, diag);
    aotc_content content = aotc_sniff(inner->bytes);
    if (content == AOTC_CONTENT_PARAMS)
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "it holds arrays and no graph, as SageMaker's PCA and k-means models do, "
                         "so there is no network to compile. Once it is unpacked, `aotc inspect` "
                         "lists the arrays");
    if (content == AOTC_CONTENT_UNKNOWN || content == AOTC_CONTENT_JSON)
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "it is in a format other than MXNet's, and no graph stands beside it");
    return aotc_wrong_content(content, "an archive with an MXNet graph", diag);
}

/* `path` becomes that of the archive in which the graph is. */
static aotc_status descend_to_graph(const char *path, aotc_layout *layout, aotc_diag *diag)
{
    aotc_bundle *bundle = &layout->bundle;
    for (int depth = 0;; depth++) {
        if (bundle->archive.data)
            AOTC_TRY(in_file(path, aotc_bundle_unpack(bundle, diag), diag));
        AOTC_TRY(aotc_read_manifest(bundle, &layout->manifest, diag));
        AOTC_TRY(in_file(path, aotc_find_graph(layout, diag), diag));
        if (layout->graph)
            return aotc_bundle_read(bundle, layout->graph, diag);
        aotc_member *inner = NULL;
        if (depth < MAX_ARCHIVE_DEPTH)
            AOTC_TRY(aotc_find_inner_archive(bundle, &inner, diag));
        if (!inner)
            return refuse_graphless(path, bundle, diag);
        path = inner->path;
        AOTC_TRY(in_file(path, enter(bundle, inner, diag), diag));
    }
}

/* Gives either a bundle that is the model, or the text of a graph and the folder that it is in. */
static aotc_status open_path(const char *path, aotc_bytes bytes, aotc_arena *arena,
                             aotc_bundle *bundle, aotc_member *graph, aotc_diag *diag)
{
    if (!bytes.data) {
        const char *prefix =
            aotc_arena_format(arena, "%s%s", path, aotc_ends_with(path, "/") ? "" : "/");
        return prefix ? aotc_bundle_open_folder(prefix, arena, bundle, diag)
                      : aotc_out_of_memory(diag);
    }
    if (aotc_is_archive(bytes))
        return in_file(path, aotc_bundle_open_archive(path, bytes, arena, bundle, diag), diag);
    const char *slash = strrchr(path, '/');
    *graph = (aotc_member){.name = slash ? slash + 1 : path, .path = path, .bytes = bytes};
    const char *prefix = aotc_arena_format(arena, "%.*s", (int)(graph->name - path), path);
    if (!prefix)
        return aotc_out_of_memory(diag);
    /* A folder that may not be listed just has nothing to offer. */
    *bundle = (aotc_bundle){arena, .prefix = prefix};
    if (access(*prefix ? prefix : ".", R_OK) != 0)
        return AOTC_OK;
    return aotc_bundle_open_folder(prefix, arena, bundle, diag);
}

static aotc_status load_files(aotc_mxnet_model *model, aotc_arena *scratch, const char *path,
                              aotc_bytes content, const char *params_path, aotc_diag *diag)
{
    aotc_layout layout = {0};
    aotc_bundle *bundle = &layout.bundle;
    aotc_member named = {0};
    AOTC_TRY(open_path(path, content, scratch, bundle, &named, diag));
    layout.is_alone = !named.name;
    layout.graph = named.name ? &named : NULL;
    AOTC_TRY(named.name ? aotc_read_manifest(bundle, &layout.manifest, diag)
                        : descend_to_graph(path, &layout, diag));
    AOTC_TRY(load_graph(model, layout.graph->path, layout.graph->bytes, diag));
    AOTC_TRY(load_found_shapes(model, bundle, aotc_find_shapes(&layout), diag));
    AOTC_TRY(load_found_labels(model, bundle, aotc_find_labels(&layout), diag));
    return params_path ? load_params(model, params_path, (aotc_bytes){0}, diag)
                       : load_found_params(model, &layout, diag);
}

/* Inner archives and the members that the model has no use for end with `scratch`. */
aotc_status aotc_mxnet_open(aotc_model *common, const char *path, aotc_bytes content,
                            const char *params_path, aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_status status =
        load_files((aotc_mxnet_model *)common, &scratch, path, content, params_path, diag);
    common->arena.ran_out |= scratch.ran_out;
    aotc_arena_release(&scratch);
    return status;
}

aotc_status aotc_mxnet_open_memory(aotc_model *common, aotc_bytes graph, aotc_bytes params,
                                   const char *params_path, aotc_diag *diag)
{
    aotc_mxnet_model *model = (aotc_mxnet_model *)common;
    AOTC_TRY(load_graph(model, "the graph", graph, diag));
    if (params_path)
        return load_params(model, params_path, (aotc_bytes){0}, diag);
    return params.data ? load_params(model, "the parameter file", params, diag) : AOTC_OK;
}

/* Opens a model from a file or from memory. Weights stay in a file until an import needs them. */
#include <string.h>

#include "base/words.h"
#include "frontend/onnx/files/tensors.h"
#include "frontend/onnx/model.h"
#include "io/sniff.h"

enum {
    COMPARED_BYTES = 1 << 16
};

/* The name counts where the content is damaged, so that this reader explains it. */
bool aotc_onnx_recognizes(const char *path, aotc_bytes content)
{
    if (!content.data)
        return false;
    aotc_content kind = aotc_sniff(content);
    bool is_named = path && aotc_ends_with(path, ".onnx");
    return kind == AOTC_CONTENT_ONNX || (is_named && kind != AOTC_CONTENT_JSON);
}

static bool holds(const aotc_held_file *file, aotc_bytes content)
{
    char bytes[COMPARED_BYTES];
    for (size_t at = 0; at < content.size; at += sizeof bytes) {
        size_t size = content.size - at < sizeof bytes ? content.size - at : sizeof bytes;
        if (aotc_held_file_read(file, at, bytes, size, NULL) != AOTC_OK ||
            memcmp(bytes, (const char *)content.data + at, size) != 0)
            return false;
    }
    return true;
}

/* Holds nothing for a pipe, or where another file has taken the name since it was read. */
static void hold(aotc_onnx_model *model, const char *path, aotc_bytes content)
{
    aotc_held_file file;
    if (!aotc_hold_file(path, &file))
        return;
    if (holds(&file, content))
        model->file = aotc_arena_copy(&model->common.arena, &file, 1, sizeof file);
    if (!model->file)
        aotc_held_file_close(&file);
}

static aotc_status note_external_data(aotc_onnx_model *model, aotc_diag *diag)
{
    aotc_arena *arena = &model->common.arena;
    aotc_model_sources *sources = &model->common.sources;
    const char *slash = strrchr(sources->graph, '/'), *last = "";
    int folder_length = slash ? (int)(slash - sources->graph) + 1 : 0;
    for (size_t i = 0; model->file && i < model->tensors.count; i++) {
        const char *location = model->tensors.items[i]->location;
        if (!location || strcmp(location, last) == 0)
            continue;
        last = location;
        char *path = aotc_arena_format(arena, "%.*s%s", folder_length, sources->graph, location);
        if (!path || !aotc_list_push(arena, &sources->named, path))
            return aotc_out_of_memory(diag);
    }
    sources->params = sources->named.count == 1 ? sources->named.items[0] : NULL;
    return AOTC_OK;
}

static aotc_status read_model(aotc_onnx_model *model, aotc_bytes content, bool has_params,
                              aotc_diag *diag)
{
    aotc_content kind = aotc_sniff(content);
    if (kind != AOTC_CONTENT_ONNX && kind != AOTC_CONTENT_UNKNOWN)
        return aotc_wrong_content(kind, "an ONNX model", diag);
    if (has_params)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "an ONNX model holds its weights or names their files, so --params does "
                         "not apply");
    if (!model->file)
        aotc_digest_add(&model->common.digest, content);
    model->weights = &model->common.arena;
    AOTC_TRY(aotc_onnx_read(model, content, diag));
    AOTC_TRY(note_external_data(model, diag));
    return aotc_onnx_link(model, diag);
}

static aotc_status open_named(aotc_onnx_model *model, const char *name, aotc_bytes content,
                              bool has_params, aotc_diag *diag)
{
    model->common.sources.graph = aotc_arena_string(&model->common.arena, name);
    if (!model->common.sources.graph)
        return aotc_out_of_memory(diag);
    aotc_status status = read_model(model, content, has_params, diag);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", name);
}

aotc_status aotc_onnx_open(aotc_model *common, const char *path, aotc_bytes content,
                           const char *params_path, aotc_diag *diag)
{
    aotc_onnx_model *model = (aotc_onnx_model *)common;
    hold(model, path, content);
    return open_named(model, path, content, params_path, diag);
}

aotc_status aotc_onnx_open_memory(aotc_model *common, aotc_bytes graph, aotc_bytes params,
                                  const char *params_path, aotc_diag *diag)
{
    return open_named((aotc_onnx_model *)common, "the model", graph, params.size > 0 || params_path,
                      diag);
}

/* One that cannot be opened is left out. If it is needed, importing says what is wrong with it. */
static aotc_status digest_external(const aotc_onnx_model *model, const char *location,
                                   aotc_digest *digest, aotc_diag *diag)
{
    aotc_held_file file;
    if (aotc_onnx_hold_external(model->common.sources.graph, location, &file, NULL) != AOTC_OK)
        return AOTC_OK;
    aotc_status status = aotc_digest_add_file(digest, &file, diag);
    aotc_held_file_close(&file);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", location);
}

aotc_status aotc_onnx_complete_digest(const aotc_model *common, aotc_digest *digest,
                                      aotc_diag *diag)
{
    const aotc_onnx_model *model = (const aotc_onnx_model *)common;
    if (!model->file)
        return AOTC_OK;
    aotc_arena scratch = {0};
    aotc_map seen = {0};
    aotc_status status = aotc_digest_add_file(digest, model->file, diag);
    for (size_t i = 0; status == AOTC_OK && i < model->tensors.count; i++) {
        const char *location = model->tensors.items[i]->location;
        if (!location || aotc_map_get(&seen, location, strlen(location)) != AOTC_NONE)
            continue;
        uint32_t *mark = aotc_map_slot(&seen, &scratch, location, strlen(location));
        if (mark)
            *mark = 0;
        status = mark ? digest_external(model, location, digest, diag) : aotc_out_of_memory(diag);
    }
    aotc_arena_release(&scratch);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", common->sources.graph);
}

#include "frontend/mxnet/model.h"

#include <string.h>

const aotc_param *aotc_stored_value(const aotc_mxnet_model *model, const char *name)
{
    uint32_t position = aotc_map_get(&model->param_positions, name, strlen(name));
    return position == AOTC_NONE ? NULL : &model->params.items[position];
}

aotc_status aotc_use_weights(const aotc_mxnet_model *model, const aotc_variables *variables,
                             aotc_diag *diag)
{
    for (size_t i = 0; i < variables->count; i++) {
        if (variables->items[i].role != AOTC_ROLE_WEIGHT)
            continue;
        ptrdiff_t position = variables->items[i].stored - model->params.items;
        aotc_status status =
            aotc_param_load(model->param_file, &model->params.items[position], diag);
        if (status != AOTC_OK)
            return aotc_annotate(diag, status, "%s", model->common.sources.params);
        model->is_used[position] = true;
    }
    return AOTC_OK;
}

static void visit_used_weights(const aotc_model *common, aotc_weight_visitor *visit, void *context)
{
    const aotc_mxnet_model *model = aotc_as_mxnet(common);
    for (size_t i = 0; i < model->params.count; i++) {
        const aotc_param *weight = &model->params.items[i];
        if (model->is_used[i] && weight->values.data)
            visit(context, weight->name, &weight->shape, &weight->values);
    }
}

static void forget_weights(const aotc_model *common, aotc_weight_visitor *visit, void *context)
{
    const aotc_mxnet_model *model = aotc_as_mxnet(common);
    for (size_t i = 0; i < model->params.count; i++) {
        aotc_param *weight = &model->params.items[i];
        if (weight->file_type && weight->storage == AOTC_STORAGE_DENSE && weight->values.data) {
            visit(context, weight->name, &weight->shape, &weight->values);
            weight->values.data = NULL;
        }
    }
}

static aotc_status complete_digest(const aotc_model *common, aotc_digest *digest, aotc_diag *diag)
{
    const aotc_mxnet_model *model = aotc_as_mxnet(common);
    if (!aotc_has_weights(model))
        return AOTC_OK;
    aotc_digest_add(digest, model->param_bytes);
    if (!model->param_file)
        return AOTC_OK;
    aotc_status status = aotc_param_file_digest(model->param_file, digest, diag);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", common->sources.params);
}

static void close_model(aotc_model *common)
{
    aotc_param_file_close(aotc_as_mxnet(common)->param_file);
}

static aotc_status list_operators(aotc_arena *arena, aotc_operator_entries *entries,
                                  aotc_diag *diag)
{
    aotc_operator_table table;
    AOTC_TRY(aotc_operator_table_create(arena, &table, diag));
    bool fits = true;
    for (size_t i = 0; fits && i < table.rows.count; i++) {
        const aotc_operator *op = table.rows.items[i];
        aotc_operator_entry entry = {.name = op->name,
                                     .aliases = op->aliases,
                                     .refusal = op->refusal,
                                     .note = op->note,
                                     .takes_open = op->takes_open};
        for (const aotc_attr_spec *attr = op->attrs; fits && attr && attr->name; attr++)
            fits = aotc_list_push(arena,
                                  attr->kind == AOTC_ATTR_IGNORED ? &entry.ignored_attributes
                                                                  : &entry.attributes,
                                  attr->name);
        fits = fits && aotc_list_push(arena, entries, entry);
    }
    return fits ? AOTC_OK : aotc_out_of_memory(diag);
}

const aotc_frontend aotc_mxnet_frontend = {
    .format = "MXNet",
    .model_size = sizeof(aotc_mxnet_model),
    .open = aotc_mxnet_open,
    .open_memory = aotc_mxnet_open_memory,
    .close = close_model,
    .complete_digest = complete_digest,
    .supply = aotc_mxnet_supply,
    .summarize = aotc_mxnet_summarize,
    .import = aotc_mxnet_import,
    .announce_graph = aotc_mxnet_announce_graph,
    .announce_inputs = aotc_mxnet_announce_inputs,
    .visit_used_weights = visit_used_weights,
    .forget_weights = forget_weights,
    .locate_size = aotc_mxnet_locate_size,
    .list_operators = list_operators,
};

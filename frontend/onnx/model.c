#include "frontend/onnx/model.h"

#include "frontend/onnx/operators.h"

static void close_model(aotc_model *common)
{
    if (aotc_as_onnx(common)->file)
        aotc_held_file_close(aotc_as_onnx(common)->file);
}

static aotc_status announce_graph(const aotc_model *common, aotc_diag *diag)
{
    (void)diag;
    int opset = aotc_as_onnx(common)->opset;
    if (opset > AOTC_ONNX_LAST_OPSET)
        aotc_model_notify(
            common, AOTC_NOTICE_WARNING,
            "opset %d is newer than aotc, which reads its operators as those of opset %d", opset,
            AOTC_ONNX_LAST_OPSET);
    return AOTC_OK;
}

/* A lone number, or one among the nodes, is often an infinity that fills a mask. */
static void visit_used_weights(const aotc_model *common, aotc_weight_visitor *visit, void *context)
{
    const aotc_onnx_graph *graph = &aotc_as_onnx(common)->graph;
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const aotc_onnx_tensor *weight = graph->initializers.items[i];
        if (weight->is_used && weight->values.data && aotc_shape_size(&weight->values.shape) > 1)
            visit(context, weight->name.text, &weight->values.shape, &weight->values);
    }
}

static void forget_weights(const aotc_model *common, aotc_weight_visitor *visit, void *context)
{
    const aotc_onnx_model *model = aotc_as_onnx(common);
    for (size_t i = 0; i < model->tensors.count; i++) {
        aotc_onnx_tensor *weight = model->tensors.items[i];
        if (weight->is_in_file && weight->values.data) {
            visit(context, weight->name.text, &weight->values.shape, &weight->values);
            weight->values.data = NULL;
        }
    }
}

const aotc_frontend aotc_onnx_frontend = {
    .format = "ONNX",
    .model_size = sizeof(aotc_onnx_model),
    .recognizes = aotc_onnx_recognizes,
    .open = aotc_onnx_open,
    .open_memory = aotc_onnx_open_memory,
    .close = close_model,
    .complete_digest = aotc_onnx_complete_digest,
    .summarize = aotc_onnx_summarize,
    .import = aotc_onnx_import,
    .announce_graph = announce_graph,
    .visit_used_weights = visit_used_weights,
    .forget_weights = forget_weights,
    .list_operators = aotc_onnx_list_operators,
};

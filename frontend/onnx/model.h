/* An ONNX model, and the parts of its frontend. frontend/model.h says what most of them do. */
#ifndef AOTC_FRONTEND_ONNX_MODEL_H
#define AOTC_FRONTEND_ONNX_MODEL_H

#include "frontend/census.h"
#include "frontend/frontend.h"
#include "frontend/onnx/graph.h"
#include "frontend/variables.h"

typedef struct aotc_onnx_model {
    aotc_model common;
    int opset;
    aotc_onnx_graph graph;
    AOTC_LIST(aotc_onnx_function) functions;
    AOTC_LIST(aotc_onnx_tensor *) tensors; /* of every graph and attribute */
    uint32_t slot_count;
    aotc_arena *weights;        /* where importing puts the tensors that it loads */
    const aotc_held_file *file; /* NULL for a pipe, and for a model in memory */
} aotc_onnx_model;

static inline const aotc_onnx_model *aotc_as_onnx(const aotc_model *model)
{
    return (const aotc_onnx_model *)model;
}

/* Fills in the graphs, which are not linked yet. `content` is all of the model's file. */
aotc_status aotc_onnx_read(aotc_onnx_model *model, aotc_bytes content, aotc_diag *diag);
/* Turns names into slots, operators and functions, and sorts the nodes. */
aotc_status aotc_onnx_link(aotc_onnx_model *model, aotc_diag *diag);
/* Gives the tensor its data, unless it has them. Messages name the tensor. */
aotc_status aotc_onnx_load_tensor(const aotc_onnx_model *model, aotc_onnx_tensor *tensor,
                                  aotc_diag *diag);

bool aotc_onnx_recognizes(const char *path, aotc_bytes content);
aotc_status aotc_onnx_open(aotc_model *common, const char *path, aotc_bytes content,
                           const char *params_path, aotc_diag *diag);
aotc_status aotc_onnx_complete_digest(const aotc_model *common, aotc_digest *digest,
                                      aotc_diag *diag);
aotc_status aotc_onnx_open_memory(aotc_model *common, aotc_bytes graph, aotc_bytes params,
                                  const char *params_path, aotc_diag *diag);
aotc_status aotc_onnx_summarize(const aotc_model *common, aotc_arena *arena,
                                aotc_model_summary *out_summary, aotc_diag *diag);
aotc_status aotc_onnx_import(const aotc_model *common, const aotc_import_options *options,
                             aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag);

/* The values that `options` names as outputs, or else the graph's own. */
aotc_status aotc_onnx_choose_outputs(const aotc_onnx_model *model,
                                     const aotc_import_options *options, aotc_arena *arena,
                                     aotc_onnx_names *out_chosen, aotc_diag *diag);

/* Counts the operators of the needed nodes, with those of their subgraphs and functions. */
aotc_status aotc_onnx_count_operators(const aotc_onnx_model *model, const aotc_onnx_needs *needs,
                                      aotc_census *census, aotc_diag *diag);
/* Fails, with all of them, if any is unsupported. */
aotc_status aotc_onnx_check_support(const aotc_onnx_model *model, const aotc_onnx_needs *needs,
                                    aotc_arena *arena, aotc_diag *diag);

#endif

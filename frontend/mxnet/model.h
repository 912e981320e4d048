/* What an open MXNet model holds, and the steps that importing and summarizing it share. */
#ifndef AOTC_FRONTEND_MXNET_MODEL_H
#define AOTC_FRONTEND_MXNET_MODEL_H

#include "frontend/advice.h"
#include "frontend/census.h"
#include "frontend/frontend.h"
#include "frontend/mxnet/symbol.h"
#include "frontend/variables.h"

typedef struct aotc_listed_shape {
    const char *name;
    aotc_shape shape;
} aotc_listed_shape;

typedef struct aotc_mxnet_model {
    aotc_model common;
    aotc_status params_status; /* goes with sources.params_problem */
    aotc_operator_table operators;
    aotc_symbol symbol;
    aotc_map variables; /* from names to nodes */
    aotc_params params;
    aotc_param_file *param_file; /* has the values that are not read yet; else NULL */
    aotc_bytes param_bytes;      /* the whole file, where that stays in memory */
    bool *is_used;               /* by position among `params`: some import has needed it */
    aotc_map param_positions;    /* from names without their prefix */
    AOTC_LIST(aotc_listed_shape) listed_shapes;
} aotc_mxnet_model;

/* `model` must be one of MXNet's. */
static inline const aotc_mxnet_model *aotc_as_mxnet(const aotc_model *model)
{
    return (const aotc_mxnet_model *)model;
}

/* A file that gives the graph nothing is no part of the model, whether or not it can be read. */
static inline bool aotc_has_weights(const aotc_mxnet_model *model)
{
    return model->param_positions.count > 0;
}

/* The members of aotc_mxnet_frontend. */
aotc_status aotc_mxnet_open(aotc_model *common, const char *path, aotc_bytes content,
                            const char *params_path, aotc_diag *diag);
aotc_status aotc_mxnet_open_memory(aotc_model *common, aotc_bytes graph, aotc_bytes params,
                                   const char *params_path, aotc_diag *diag);
aotc_status aotc_mxnet_supply(aotc_model *common, const aotc_registry *registry, aotc_diag *diag);
aotc_status aotc_mxnet_summarize(const aotc_model *common, aotc_arena *arena,
                                 aotc_model_summary *out_summary, aotc_diag *diag);
aotc_status aotc_mxnet_import(const aotc_model *common, const aotc_import_options *options,
                              aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag);
aotc_status aotc_mxnet_announce_graph(const aotc_model *common, aotc_diag *diag);
aotc_status aotc_mxnet_announce_inputs(const aotc_model *common, const aotc_import_options *options,
                                       const aotc_graph *graph, aotc_diag *diag);
void aotc_mxnet_locate_size(const aotc_model *common, int64_t size, aotc_diag *diag);

/* import/outputs.c. In a chosen entry, this output number stands for all of the node's. */
#define AOTC_ALL_OUTPUTS AOTC_NONE

aotc_status aotc_choose_outputs(const aotc_mxnet_model *model, const aotc_import_options *options,
                                aotc_arena *arena, aotc_entry_list *out_chosen, aotc_diag *diag);
/* What to give `--output` to mean this node. NULL when memory runs out. */
const char *aotc_node_selector(const aotc_symbol *symbol, uint32_t node, aotc_arena *arena);
/* MXNet's name for one of a node's `output_count` outputs, made to differ from those in `taken`,
 * which it joins. NULL when memory runs out. */
const char *aotc_name_output(const aotc_symbol *symbol, aotc_entry entry, size_t output_count,
                             aotc_map *taken, aotc_arena *arena);

/* import/loss_heads.c: the outputs, where the options name none. */
aotc_status aotc_choose_heads(const aotc_mxnet_model *model, const aotc_import_options *options,
                              aotc_arena *arena, aotc_entry_list *out_chosen, aotc_diag *diag);

/* import/support.c */
/* The operators of the needed nodes and their subgraphs, in order of first use. */
aotc_status aotc_count_operators(const aotc_symbol *symbol, const bool *needed, aotc_census *census,
                                 aotc_diag *diag);
/* Refuses all unsupported operators at once, and names outputs that do without them. */
aotc_status aotc_check_support(const aotc_mxnet_model *model, const bool *needed, aotc_arena *arena,
                               aotc_diag *diag);

/* import/variables.c */
/* All of the model's variables, in argument order. */
aotc_status aotc_classify_variables(const aotc_mxnet_model *model,
                                    const aotc_import_options *options, const bool *needed,
                                    aotc_arena *arena, aotc_variables *out_variables,
                                    aotc_diag *diag);
/* Refuses all missing weights at once, and stored values that the graph cannot take. */
aotc_status aotc_check_weights(const aotc_mxnet_model *model, const aotc_variables *variables,
                               aotc_diag *diag);

/* import/advice.c: what to try, appended to a message. */
/* Fills in what an input's first users say of it, such as a convolution's channels. */
void aotc_guess_input_shape(const aotc_mxnet_model *model, uint32_t variable, aotc_shape *shape);
void aotc_advise_on_old_pooling(const aotc_symbol *symbol, uint32_t failed_node,
                                aotc_arena *scratch, aotc_diag *diag);

/* NULL where the model stores no value under this name. */
const aotc_param *aotc_stored_value(const aotc_mxnet_model *model, const char *name);
/* Gives the variables' weights their values, where those are still in the file. */
aotc_status aotc_use_weights(const aotc_mxnet_model *model, const aotc_variables *variables,
                             aotc_diag *diag);

#endif

/* A model in any format: its graph, its weights, and the way from them to the IR. */
#ifndef AOTC_FRONTEND_MODEL_H
#define AOTC_FRONTEND_MODEL_H

#include "aotc/compiler.h"
#include "aotc/custom.h"
#include "io/labels.h"
#include "io/params.h"
#include "ir/graph.h"

typedef struct aotc_model aotc_model;

/* `path` is a graph's file, a folder or an archive, and its content picks the frontend. Without
 * `params_path` the weights are looked for beside the graph; if those cannot be read, only
 * importing fails. A model is for one thread at a time.
 * Every message of this header's functions names the file. */
aotc_status aotc_model_open(const char *path, const char *params_path, aotc_model **out_model,
                            aotc_diag *diag);
/* The weights are in the file at `params_path`, else in `params`, and both may be NULL. `params` is
 * not copied, so it must outlive the model; `graph` need not. */
aotc_status aotc_model_open_memory(aotc_bytes graph, aotc_bytes params, const char *params_path,
                                   aotc_model **out_model, aotc_diag *diag);
void aotc_model_close(aotc_model *model);

/* Gives each unsupported node the registry's custom operator of its name. The model keeps copies.
 * `registry` may be NULL. */
aotc_status aotc_model_supply(aotc_model *model, const aotc_registry *registry, aotc_diag *diag);

/* Says who hears of what is picked or noticed in this model. At first nobody does. */
void aotc_model_listen(aotc_model *model, aotc_notice_function *notice, void *context);
/* A model is imported many times for one plan, so importing never calls this. */
void aotc_model_notify(const aotc_model *model, aotc_notice_kind kind, const char *format, ...)
    AOTC_PRINTF(3, 4);
/* Warns of whatever meant something else when the graph was saved. */
aotc_status aotc_model_announce_graph(const aotc_model *model, aotc_diag *diag);
/* Names, in notices, the weights that imports so far have used and that hold a NaN or an
 * infinity. */
void aotc_notice_weights_not_finite(const aotc_model *model);

/* Where the parts came from, for telling the user. Each is NULL where there is none. */
typedef struct aotc_model_sources {
    const char *graph, *params;
    const char *shapes;                  /* a SageMaker or Model Server file */
    const char *params_problem;          /* why the weights that were found cannot be used */
    AOTC_LIST(const char *) named;       /* the files of weights that the graph itself names */
    const char *labels, *labels_problem; /* a synset.txt, or why one was ignored */
    aotc_labels class_names;             /* which that holds */
} aotc_model_sources;

aotc_model_sources aotc_model_sources_of(const aotc_model *model);
/* Of the graph's bytes and then those of its weights' files, whether they came from a folder, an
 * archive or memory. */
aotc_status aotc_model_digest(const aotc_model *model, aotc_digest_text *out_digest,
                              aotc_diag *diag);

/* The names of a shape's open axes, and NULL for the others. Equal names are equal extents. */
typedef struct aotc_axis_names {
    const char *of[AOTC_MAX_RANK];
} aotc_axis_names;

typedef enum aotc_variable_role {
    AOTC_ROLE_INPUT,
    AOTC_ROLE_WEIGHT,         /* has a stored value */
    AOTC_ROLE_MISSING_WEIGHT, /* a learnt parameter without one */
    AOTC_ROLE_UNUSED          /* no output depends on it at inference: a label */
} aotc_variable_role;

typedef struct aotc_variable_summary {
    const char *name;
    aotc_variable_role role;
    const char *type_name; /* NULL where nothing says */
    aotc_shape shape;      /* the rank or an extent is -1 where nothing says */
    aotc_axis_names names; /* of the axes that the model itself leaves open */
} aotc_variable_summary;

typedef struct aotc_operator_summary {
    const char *name; /* as the graph spells it */
    size_t count;
    const char *refusal; /* NULL where it is supported */
} aotc_operator_summary;

typedef struct aotc_model_summary {
    const char *format; /* with its version, as in "ONNX's opset 17" */
    int mxnet_version;  /* 10901 is 1.9.1; a graph that does not say counts as 800. Else 0. */
    bool holds_weights; /* in the graph's own file, unless the sources name another */
    size_t node_count;
    AOTC_LIST(aotc_variable_summary) variables; /* in the model's own order */
    AOTC_LIST(const char *) outputs;
    AOTC_LIST(aotc_operator_summary) operators; /* the commonest first, subgraphs included */
} aotc_model_summary;

/* Needs no weights or shapes, and accepts unsupported operators. The summary lasts as long as
 * both the model and `arena`. */
aotc_status aotc_model_summarize(const aotc_model *model, aotc_arena *arena,
                                 aotc_model_summary *out_summary, aotc_diag *diag);

typedef enum aotc_dtype_choice {
    AOTC_DTYPE_FROM_MODEL, /* the variable's own, else float32, else that of the weights */
    AOTC_DTYPE_PREFERRED,  /* `dtype` if the model takes it: for data that can be converted */
    AOTC_DTYPE_EXACT
} aotc_dtype_choice;

typedef struct aotc_input_spec {
    const char *name;
    aotc_shape shape;
    aotc_dtype dtype;
    aotc_dtype_choice dtype_choice;
    aotc_axis_names names; /* `shape` has 1 for each of these axes */
} aotc_input_spec;

typedef AOTC_LIST(aotc_input_spec) aotc_input_specs;

/* What is asked of an open extent. A range of one size fixes it. */
typedef struct aotc_extent_spec {
    const char *name;
    int64_t least, most;
    int64_t typical; /* the size to optimise for, or 0 to have one picked */
} aotc_extent_spec;

typedef AOTC_LIST(aotc_extent_spec) aotc_extent_specs;

/* An input whose values are known when compiling. They are broadcast to the input's shape. */
typedef struct aotc_constant_spec {
    const char *name;
    aotc_tensor values;
    const char *path; /* NULL for a list of numbers, which says nothing of a type or a shape */
} aotc_constant_spec;

typedef AOTC_LIST(aotc_constant_spec) aotc_constant_specs;

/* An output that each run hands to an input of the next. A star in both stands for any text. */
typedef struct aotc_state_spec {
    const char *input, *output;
} aotc_state_spec;

typedef AOTC_LIST(aotc_state_spec) aotc_state_specs;

typedef struct aotc_named_count {
    const char *name;
    int64_t count;
} aotc_named_count;

typedef AOTC_LIST(aotc_named_count) aotc_named_counts;

/* A csr input is three inputs of the graph, whose names end in these. */
#define AOTC_CSR_DATA "/data"
#define AOTC_CSR_INDICES "/indices"
#define AOTC_CSR_INDPTR "/indptr"

typedef struct aotc_import_options {
    const aotc_input_spec *inputs;
    size_t input_count;
    const char *const *outputs; /* NODE or NODE_output; none means the graph's own */
    size_t output_count;
    /* As --pixels spells them. The spec of such an input describes its pixels. */
    const char *const *pixels;
    size_t pixel_count;
    /* The inputs come from `--input`, not `--shape`: each must be given, and errors say so. */
    bool inputs_are_data;
    /* As in MXNet's predict API, an input that nothing names takes the shape that is inferred. */
    bool infers_inputs;
    aotc_named_counts csr_inputs; /* each with the most values that it may store */
    aotc_named_counts mutables;   /* each with its room for rows, or 0 for the default */
    aotc_extent_specs extents;
    aotc_constant_specs constants;
    aotc_state_specs states;
} aotc_import_options;

/* The graph lives in `arena`, and its constants point into the model, which must outlive it.
 * Its inputs are in the model's own order, with the states last, and include every one that
 * `options` names, needed or not. Importing twice numbers the values alike. A weight is read when
 * an import first needs it, which fails if its file has been written to since the model was opened.
 */
aotc_status aotc_model_import(const aotc_model *model, const aotc_import_options *options,
                              aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag);

/* The same, but first gives `options` a typical size for each open extent, such that the model
 * takes them together. An extent that the model leaves one size is fixed at it, or refused. What is
 * added to `options` lives in `options_arena`, and what was picked is announced. `arena` must be
 * empty. */
aotc_status aotc_model_settle_extents(const aotc_model *model, aotc_import_options *options,
                                      aotc_arena *options_arena, aotc_arena *arena,
                                      aotc_graph **out_graph, aotc_diag *diag);
/* Refuses an item of options->extents that is no name in `options` or in the model. */
aotc_status aotc_model_check_extents(const aotc_model *model, const aotc_import_options *options,
                                     aotc_diag *diag);

/* Lets passes write over the graph's weights. No other graph of this model may be in use, and a
 * later import reads them again. */
aotc_status aotc_model_hand_over(const aotc_model *model, aotc_graph *graph, aotc_diag *diag);

/* Tells of the inputs, shapes and types that `options` left open in importing `graph`. */
aotc_status aotc_model_announce_inputs(const aotc_model *model, const aotc_import_options *options,
                                       const aotc_graph *graph, aotc_diag *diag);

typedef struct aotc_operator_entry {
    const char *name;
    const char *aliases; /* a list of words, or NULL */
    const char *refusal; /* NULL where it is supported */
    const char *note;    /* its limits, or NULL */
    AOTC_LIST(const char *) attributes, ignored_attributes;
    bool takes_open; /* extents */
} aotc_operator_entry;

typedef AOTC_LIST(aotc_operator_entry) aotc_operator_entries;

/* Every operator of a format, such as "ONNX", by name. */
aotc_status aotc_list_operators(const char *format, aotc_arena *arena,
                                aotc_operator_entries *out_entries, aotc_diag *diag);

#endif

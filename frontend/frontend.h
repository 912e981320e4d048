/* What a frontend provides, so that frontend/model.h works for its format. */
#ifndef AOTC_FRONTEND_FRONTEND_H
#define AOTC_FRONTEND_FRONTEND_H

#include "frontend/model.h"

/* The first member of each frontend's own struct. */
struct aotc_model {
    const struct aotc_frontend *frontend;
    aotc_arena arena;
    aotc_model_sources sources;
    const char *shapes_problem; /* why a shapes file was ignored */
    aotc_digest digest; /* of the first files, whose bytes were at hand only while opening */
    aotc_notice_function *notice;
    void *notice_context;
};

/* `stored` has fewer elements than `shape` where the weight is sparse. */
typedef void aotc_weight_visitor(void *context, const char *name, const aotc_shape *shape,
                                 const aotc_tensor *stored);

/* Each does what model.h says of the function of its name. */
typedef struct aotc_frontend {
    const char *format; /* its name */
    size_t model_size;
    /* NULL in the last frontend, which gets whatever is left and says what is wrong with it.
     * `path` is NULL for a model in memory. */
    bool (*recognizes)(const char *path, aotc_bytes content);
    /* Both get a zeroed model. `content` lasts only for the call, and has no data for a folder. */
    aotc_status (*open)(aotc_model *model, const char *path, aotc_bytes content,
                        const char *params_path, aotc_diag *diag);
    aotc_status (*open_memory)(aotc_model *model, aotc_bytes graph, aotc_bytes params,
                               const char *params_path, aotc_diag *diag);
    /* Releases what is not in the model's arena, also after opening has failed. */
    void (*close)(aotc_model *model);
    /* Adds the files that are not in the model's own digest. */
    aotc_status (*complete_digest)(const aotc_model *model, aotc_digest *digest, aotc_diag *diag);
    /* Optional, as is announce_inputs. */
    aotc_status (*supply)(aotc_model *model, const aotc_registry *registry, aotc_diag *diag);
    aotc_status (*summarize)(const aotc_model *model, aotc_arena *arena,
                             aotc_model_summary *out_summary, aotc_diag *diag);
    /* After a failure `*out_graph` is the graph as far as it got, if any: its guards say which
     * other sizes to try. */
    aotc_status (*import)(const aotc_model *model, const aotc_import_options *options,
                          aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag);
    aotc_status (*announce_graph)(const aotc_model *model, aotc_diag *diag);
    aotc_status (*announce_inputs)(const aotc_model *model, const aotc_import_options *options,
                                   const aotc_graph *graph, aotc_diag *diag);
    void (*visit_used_weights)(const aotc_model *model, aotc_weight_visitor *visit, void *context);
    /* Shows the weights that it could read again, and forgets them. Their memory stays. */
    void (*forget_weights)(const aotc_model *model, aotc_weight_visitor *visit, void *context);
    /* Optional. Appends to a message the places where the model has this size written into it. */
    void (*locate_size)(const aotc_model *model, int64_t size, aotc_diag *diag);
    /* Appends to `entries`. */
    aotc_status (*list_operators)(aotc_arena *arena, aotc_operator_entries *entries,
                                  aotc_diag *diag);
} aotc_frontend;

extern const aotc_frontend aotc_mxnet_frontend, aotc_onnx_frontend;
/* Ends with NULL. */
extern const aotc_frontend *const aotc_frontends[];

#endif

/* Which file of a folder or archive is which. */
#ifndef AOTC_FRONTEND_MXNET_FILES_LAYOUT_H
#define AOTC_FRONTEND_MXNET_FILES_LAYOUT_H

#include "frontend/mxnet/model.h"
#include "io/bundle.h"

/* manifest.c. Each name is the bundle's for that file, or NULL. */
typedef struct aotc_manifest {
    const char *path, *folder; /* NULL where there is no manifest */
    bool is_for_server, is_unreadable;
    const char *graph, *params, *shapes;
} aotc_manifest;

aotc_status aotc_read_manifest(aotc_bundle *bundle, aotc_manifest *out_manifest, aotc_diag *diag);

/* Each search gives NULL where there is none. */
typedef struct aotc_layout {
    aotc_bundle bundle;
    aotc_manifest manifest;
    aotc_member *graph;
    bool is_alone; /* the bundle was given as the model, so any one parameter file will do */
} aotc_layout;

aotc_status aotc_find_graph(aotc_layout *layout, aotc_diag *diag);
aotc_status aotc_find_inner_archive(aotc_bundle *bundle, aotc_member **out_inner, aotc_diag *diag);
/* Fails where only the user can tell. */
aotc_status aotc_find_params(const aotc_layout *layout, aotc_member **out_params, aotc_diag *diag);
aotc_member *aotc_find_shapes(const aotc_layout *layout);
aotc_member *aotc_find_labels(const aotc_layout *layout);
aotc_status aotc_read_shapes(aotc_mxnet_model *model, aotc_bytes text, aotc_diag *diag);

#endif

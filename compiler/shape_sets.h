/* Turns the shapes and batch sizes that a user lists into one import for each shape set. */
#ifndef AOTC_COMPILER_SHAPE_SETS_H
#define AOTC_COMPILER_SHAPE_SETS_H

#include "frontend/model.h"

typedef AOTC_LIST(aotc_import_options) aotc_shape_sets;

/* `given` may name an input several times: its k-th shape is for the k-th set, and an input that is
 * named once has that shape in all. With batch sizes, each such set is made once for each. With
 * neither, a batch size that the model states is joined by 1. What was picked is announced. */
aotc_status aotc_list_shape_sets(const aotc_model *model, const aotc_import_options *given,
                                 const int64_t *batches, size_t batch_count, aotc_arena *arena,
                                 aotc_shape_sets *out_sets, aotc_diag *diag);

/* Appends the set's shapes, if it gives any: " with 'data' as (4, 3)". */
void aotc_append_shape_set(const aotc_import_options *set, aotc_diag *diag);

/* Whether batches may be split and joined for `graph`, which `set` has just imported. That is shown
 * only where no extent but the batch is open. */
aotc_status aotc_batch_can_be_split(const aotc_model *model, const aotc_import_options *set,
                                    const aotc_graph *graph, bool *out_can, aotc_diag *diag);

#endif

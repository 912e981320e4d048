/* Passes rewrite one graph in place; the pipeline takes them into subgraphs. All need and keep
 * topological order. A pass that cannot go on leaves its failure in the graph's status. */
#ifndef AOTC_PASSES_PASSES_H
#define AOTC_PASSES_PASSES_H

#include <stdio.h>

#include "base/stop.h"
#include "ir/graph.h"
#include "target/target.h"

typedef struct aotc_pass_context {
    const aotc_target *target;
    aotc_arena *scratch; /* released after the pass */
} aotc_pass_context;

typedef void aotc_pass(aotc_graph *graph, const aotc_pass_context *context);

aotc_pass aotc_pass_drop_dead;
aotc_pass aotc_pass_keep_tables_narrow;
aotc_pass aotc_pass_fold_constants;
aotc_pass aotc_pass_merge_common;
aotc_pass aotc_pass_fold_scales;
aotc_pass aotc_pass_fold_padding;
aotc_pass aotc_pass_keep_products_narrow;
aotc_pass aotc_pass_merge_siblings;
aotc_pass aotc_pass_defer_scales;
aotc_pass aotc_pass_widen_products;
aotc_pass aotc_pass_unfold_convolutions;
aotc_pass aotc_pass_expand_products;
aotc_pass aotc_pass_pad_thin_images;
aotc_pass aotc_pass_assign_layouts;
aotc_pass aotc_pass_append_in_place;
aotc_pass aotc_pass_fuse_computes;
aotc_pass aotc_pass_fuse_epilogues;
aotc_pass aotc_pass_pad_byte_images;
aotc_pass aotc_pass_flush_denormals;
aotc_pass aotc_pass_fuse_products;
aotc_pass aotc_pass_fuse_gates;
aotc_pass aotc_pass_make_views;
aotc_pass aotc_pass_narrow_activations;
aotc_pass aotc_pass_share_kernels;
aotc_pass aotc_pass_align_views;
aotc_pass aotc_pass_separate;

/* The name of each pass in order, then NULL. */
const char *aotc_pass_name(size_t index);

/* Runs one pass over the graph and its subgraphs, then drops dead nodes and verifies. */
aotc_status aotc_run_pass(aotc_graph *graph, const char *name, const aotc_target *target,
                          aotc_diag *diag);

typedef struct aotc_pipeline_options {
    bool optimise; /* else only the passes that a plan cannot do without are run */
    const aotc_target *target;
    const char *dump_after; /* a pass's name, "import", "all" or NULL */
    FILE *dump;
    aotc_stop stop;
} aotc_pipeline_options;

aotc_status aotc_run_pipeline(aotc_graph *graph, const aotc_pipeline_options *options,
                              aotc_diag *diag);

#endif

#include <string.h>

#include "ir/text/text.h"
#include "ir/verify.h"
#include "passes/passes.h"

static const struct {
    const char *name;
    aotc_pass *run;
    bool optional;
    enum {
        ANY_TARGET,
        CPU_ONLY,
        CUDA_ONLY
    } targets;
} passes[] = {
    {"drop-dead", aotc_pass_drop_dead, false},
    {"merge-common", aotc_pass_merge_common, true},
    {"keep-tables-narrow", aotc_pass_keep_tables_narrow, true},
    {"fold-constants", aotc_pass_fold_constants, true},
    {"fold-scales", aotc_pass_fold_scales, true},
    {"fold-padding", aotc_pass_fold_padding, true, CPU_ONLY},
    {"keep-products-narrow", aotc_pass_keep_products_narrow, true, CUDA_ONLY},
    {"merge-siblings", aotc_pass_merge_siblings, true},
    {"defer-scales", aotc_pass_defer_scales, true, CPU_ONLY},
    {"widen-products", aotc_pass_widen_products, true},
    {"unfold-convolutions", aotc_pass_unfold_convolutions, true, CPU_ONLY},
    {"expand-products", aotc_pass_expand_products, false},
    {"pad-thin-images", aotc_pass_pad_thin_images, true, CPU_ONLY},
    {"assign-layouts", aotc_pass_assign_layouts, false},
    {"append-in-place", aotc_pass_append_in_place, false},
    {"fuse-computes", aotc_pass_fuse_computes, true},
    {"fuse-epilogues", aotc_pass_fuse_epilogues, true},
    {"pad-byte-images", aotc_pass_pad_byte_images, true, CPU_ONLY},
    {"flush-denormals", aotc_pass_flush_denormals, true, CPU_ONLY},
    {"fuse-products", aotc_pass_fuse_products, true},
    {"fuse-gates", aotc_pass_fuse_gates, true, CUDA_ONLY},
    {"make-views", aotc_pass_make_views, true},
    {"narrow-activations", aotc_pass_narrow_activations, false, CUDA_ONLY},
    {"share-kernels", aotc_pass_share_kernels, true},
    {"align-views", aotc_pass_align_views, false, CUDA_ONLY},
    {"separate", aotc_pass_separate, false},
};

const char *aotc_pass_name(size_t index)
{
    return index < AOTC_COUNT(passes) ? passes[index].name : NULL;
}

/* Outer graphs go first, so that what they hand to a subgraph is there when its turn comes. */
static aotc_status apply(aotc_graph *graph, aotc_pass *pass, const aotc_target *target,
                         aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_pass_context context = {.target = target, .scratch = &scratch};
    pass(graph, &context);
    if (graph->status == AOTC_OK)
        aotc_pass_drop_dead(graph, &context);
    aotc_arena_release(&scratch);
    AOTC_TRY(aotc_graph_status(graph, diag));
    /* These look at the whole model, so they have been through the subgraphs themselves. */
    bool is_global = pass == aotc_pass_fold_constants || pass == aotc_pass_flush_denormals ||
                     pass == aotc_pass_narrow_activations;
    aotc_pass *inner = is_global ? aotc_pass_drop_dead : pass;
    for (size_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *node = &graph->nodes.items[n];
        for (int i = 0; i < 2 && node->subgraphs[i] && node->kind != AOTC_NODE_FUSED; i++)
            AOTC_TRY(apply(node->subgraphs[i], inner, target, diag));
    }
    return AOTC_OK;
}

aotc_status aotc_run_pass(aotc_graph *graph, const char *name, const aotc_target *target,
                          aotc_diag *diag)
{
    for (size_t i = 0; i < AOTC_COUNT(passes); i++) {
        if (strcmp(name, passes[i].name) != 0)
            continue;
        AOTC_TRY(apply(graph, passes[i].run, target, diag));
        aotc_status status = aotc_graph_verify(graph, diag);
        return status == AOTC_OK ? status : aotc_annotate(diag, status, "after pass '%s'", name);
    }
    return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no pass '%s'", name);
}

static aotc_status dump_if_wanted(const aotc_graph *graph, const char *stage,
                                  const aotc_pipeline_options *options, aotc_diag *diag)
{
    const char *wanted = options->dump_after;
    if (!wanted || (strcmp(wanted, stage) != 0 && strcmp(wanted, "all") != 0))
        return AOTC_OK;
    fprintf(options->dump, "# after %s\n", stage);
    return aotc_graph_print(graph, options->dump, diag);
}

aotc_status aotc_run_pipeline(aotc_graph *graph, const aotc_pipeline_options *options,
                              aotc_diag *diag)
{
    AOTC_TRY(aotc_graph_verify(graph, diag));
    AOTC_TRY(dump_if_wanted(graph, "import", options, diag));
    for (size_t i = 0; i < AOTC_COUNT(passes); i++) {
        AOTC_TRY(aotc_check_stop(options->stop, diag));
        bool suits_target = passes[i].targets != (options->target->is_gpu ? CPU_ONLY : CUDA_ONLY);
        if (suits_target && (options->optimise || !passes[i].optional))
            AOTC_TRY(aotc_run_pass(graph, passes[i].name, options->target, diag));
        AOTC_TRY(dump_if_wanted(graph, passes[i].name, options, diag));
    }
    return AOTC_OK;
}

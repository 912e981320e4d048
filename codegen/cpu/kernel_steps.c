#include "codegen/cpu/kernel_steps.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#include "codegen/cpu/compute/kernel.h"
#include "codegen/cpu/product/choice.h"
#include "codegen/cpu/product/library_call.h"
#include "codegen/cpu/product/matrix/kernels.h"
#include "codegen/cpu/product/remainders.h"
#include "ir/access.h"

static bool describe_strides(const aotc_site *site, aotc_key *key)
{
    bool described = true;
    for (int i = 0; i < aotc_tensor_of(site->graph, site->node->outputs[0]).shape.rank; i++) {
        aotc_extent stride = site->output_strides[i];
        const int64_t words[] = {stride.example, stride.formula ? stride.formula->id : AOTC_NONE};
        described &= aotc_key_append(site->scratch, key, words, sizeof words);
    }
    return described;
}

/* A value that is several of a node's inputs is loaded through only one of those operands. */
static bool describe_repeats(const aotc_site *site, aotc_key *key)
{
    const aotc_node *node = site->node;
    bool described = true;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t first = 0;
        while (node->inputs[first] != node->inputs[i])
            first++;
        described &= aotc_key_append(site->scratch, key, &first, sizeof first);
    }
    return described;
}

/* All that a kernel's code follows from. An advisor may give equal products different blockings. */
static bool describe_site(const aotc_site *site, const aotc_blocking *blocking, aotc_key *key)
{
    const aotc_node *node = site->node;
    bool constant_weights =
        aotc_is_product(node) && aotc_tensor_of(site->graph, node->inputs[1]).data;
    return aotc_describe_node(site->graph, node, site->scratch, key) &&
           describe_strides(site, key) && describe_repeats(site, key) &&
           aotc_key_append(site->scratch, key, &constant_weights, sizeof constant_weights) &&
           aotc_key_append(site->scratch, key, blocking,
                           blocking ? offsetof(aotc_blocking, cycles) : 0);
}

/* Finds the site's kernel, or else begins it and sets `*out_is_new`. Only a generated product
 * has a blocking. */
static aotc_status open_kernel(aotc_kernel_maker *maker, const aotc_site *site,
                               const aotc_blocking *blocking, aotc_kernel_record **out_kernel,
                               bool *out_is_new, aotc_diag *diag)
{
    aotc_arena *arena = maker->image->arena;
    aotc_key key = {0};
    uint32_t *known =
        describe_site(site, blocking, &key)
            ? aotc_map_slot(&maker->known, arena, key.items, key.count * sizeof *key.items)
            : NULL;
    if (!known)
        return aotc_out_of_memory(diag);
    *out_is_new = *known == AOTC_NONE;
    if (*out_is_new) {
        AOTC_TRY(aotc_begin_kernel(&maker->machine, known, diag));
        aotc_kernel_record kernel = {*known, .extents = {arena, site->node->input_count + 1}};
        if (!aotc_list_push(arena, &maker->kernels, kernel))
            return aotc_out_of_memory(diag);
        maker->machine.emitter.extents = &maker->kernels.items[*known].extents;
    }
    *out_kernel = &maker->kernels.items[*known];
    return AOTC_OK;
}

static aotc_status close_kernel(aotc_kernel_maker *maker, const aotc_site *site, aotc_diag *diag)
{
    AOTC_TRY(aotc_graph_status(site->graph, diag));
    if (maker->machine.emitter.extents->ran_out)
        return aotc_out_of_memory(diag);
    return aotc_end_kernel(&maker->machine, diag);
}

static void call_kernel(const aotc_kernel_record *kernel, aotc_step_draft *draft)
{
    draft->step.kind = AOTC_STEP_KERNEL;
    draft->step.kernel = kernel->number;
    draft->extents = kernel->extents.list.items;
    draft->extent_count = kernel->extents.list.count;
}

/* For the kernels that say what they need as they are emitted. Attention has no blocking. */
static aotc_status make_from_site(aotc_kernel_maker *maker, const aotc_site *site,
                                  const aotc_blocking *blocking, aotc_step_draft *draft,
                                  aotc_diag *diag)
{
    aotc_kernel_record *kernel;
    bool is_new;
    AOTC_TRY(open_kernel(maker, site, blocking, &kernel, &is_new, diag));
    if (is_new) {
        const aotc_emitter *e = &maker->machine.emitter;
        if (blocking)
            kernel->needs = blocking->method->emit_site(e, site, blocking);
        else if (site->node->kind == AOTC_NODE_FUSED)
            kernel->needs = aotc_emit_attention(e, site);
        else
            kernel->needs = aotc_emit_compute(e, site);
        AOTC_TRY(close_kernel(maker, site, diag));
    }
    call_kernel(kernel, draft);
    draft->tasks = kernel->needs.tasks;
    draft->scratch_bytes = aotc_extent_mul(kernel->needs.scratch_floats, (int64_t)sizeof(float));
    return AOTC_OK;
}

static const char *compute_label(const aotc_body *body)
{
    if (aotc_body_reduces(body))
        return "reduction";
    return aotc_body_result(body)->op == AOTC_OP_LOAD ? "move" : "element-wise";
}

static bool is_dense(const aotc_site *site)
{
    aotc_shape shape = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int64_t dense[AOTC_MAX_RANK];
    aotc_shape_strides(&shape, dense);
    for (int i = 0; i < shape.rank; i++) {
        if (!aotc_extent_is(site->output_strides[i], dense[i]))
            return false;
    }
    return true;
}

static aotc_status make_library_call(aotc_kernel_maker *maker, const aotc_site *site,
                                     const aotc_geometry *g, aotc_plan_step *step,
                                     aotc_plan_operand *weights, aotc_diag *diag)
{
    const aotc_target *target = maker->machine.target;
    aotc_slicing slicing = aotc_choose_slicing(g, site->node, target);
    step->kind = AOTC_STEP_LIBRARY;
    if (site->node->body.term_count > 0 || !is_dense(site) ||
        slicing.columns < aotc_result_columns(g)) {
        aotc_kernel_record *kernel;
        bool is_new;
        AOTC_TRY(open_kernel(maker, site, NULL, &kernel, &is_new, diag));
        aotc_epilogue epilogue;
        if (is_new && aotc_epilogue_start(&epilogue, &maker->machine.emitter, site, g))
            aotc_emit_slice_epilogue(&epilogue, &slicing);
        if (is_new)
            AOTC_TRY(close_kernel(maker, site, diag));
        step->kernel = kernel->number;
        step->scratch_bytes = slicing.result_bytes;
    }
    /* What the library wants here says nothing about another processor. */
    if (target->is_host && !maker->library && aotc_weights_are_packable(g))
        AOTC_TRY(aotc_library_open(&maker->library, diag));
    return aotc_add_slices(maker->image, &slicing, maker->library, step, weights, diag);
}

typedef struct weights_recipe {
    aotc_geometry geometry;
    aotc_blocking blocking;
} weights_recipe;

static aotc_status pack_weights(const void *recipe, void *to, aotc_diag *diag)
{
    (void)diag;
    const weights_recipe *r = recipe;
    r->blocking.method->pack(&r->geometry, &r->blocking, to);
    return AOTC_OK;
}

static aotc_status make_generated(aotc_kernel_maker *maker, const aotc_site *site,
                                  const weights_recipe *recipe, aotc_step_draft *draft,
                                  aotc_diag *diag)
{
    const aotc_blocking *blocking = &recipe->blocking;
    if (blocking->method->emit_site)
        return make_from_site(maker, site, blocking, draft, diag);
    aotc_kernel_record *kernel;
    bool is_new;
    AOTC_TRY(open_kernel(maker, site, blocking, &kernel, &is_new, diag));
    if (is_new && blocking->format && blocking->format->feature) {
        maker->extra_feature = blocking->format->feature;
        aotc_kernel_uses(&maker->machine, maker->extra_feature);
    }
    const char *bfloat16_feature = maker->machine.target->bfloat16_feature;
    if (is_new && blocking->format && blocking->format->rounds && bfloat16_feature)
        aotc_kernel_uses(&maker->machine, bfloat16_feature);
    aotc_epilogue epilogue;
    if (is_new && aotc_epilogue_start(&epilogue, &maker->machine.emitter, site, &recipe->geometry))
        blocking->method->emit(&epilogue, &recipe->geometry, blocking);
    if (is_new)
        AOTC_TRY(close_kernel(maker, site, diag));
    call_kernel(kernel, draft);
    draft->tasks =
        blocking->method->pack ? aotc_grid_tasks(&blocking->grid) : aotc_fixed(blocking->tasks);
    draft->scratch_bytes = aotc_extent_mul(blocking->scratch_floats, (int64_t)sizeof(float));
    int64_t floats = blocking->weight_floats;
    if (blocking->method->more_floats)
        floats += blocking->method->more_floats(&recipe->geometry, blocking);
    uint64_t bytes = (uint64_t)floats * sizeof(float);
    draft->inputs.items[1] = aotc_weights_operand(
        aotc_image_weights(maker->image, pack_weights, recipe, sizeof *recipe, bytes), bytes);
    return AOTC_OK;
}

static uint32_t product_label(aotc_image *image, const aotc_site *site, const aotc_geometry *g,
                              const aotc_blocking *blocking)
{
    aotc_diag text = {""};
    aotc_diag_append(&text, site->node->kind == AOTC_NODE_CONV ? "conv" : "matmul");
    int spatial = aotc_tensor_of(site->graph, site->node->inputs[0]).shape.rank - 2;
    for (int i = 0; site->node->kind == AOTC_NODE_CONV && i < spatial; i++)
        aotc_diag_append(&text, "%c%" PRId64, i ? 'x' : ' ', g->taps[3 - spatial + i]);
    if (aotc_narrow_type(blocking))
        aotc_diag_append(&text, " %s", aotc_narrow_type(blocking));
    aotc_diag_append(&text, " %s", aotc_method_name(blocking));
    return aotc_image_string(image, text.message);
}

aotc_status aotc_make_kernel_step(aotc_kernel_maker *maker, const aotc_site *site,
                                  aotc_step_draft *draft, aotc_diag *diag)
{
    aotc_plan_step *step = &draft->step;
    const aotc_node *node = site->node;
    aotc_products products = aotc_products_of(site);
    if (node->kind == AOTC_NODE_COMPUTE || products.first != products.last) {
        step->label = aotc_image_string(maker->image, node->kind == AOTC_NODE_COMPUTE
                                                          ? compute_label(&node->body)
                                                          : "matmul attention");
        return make_from_site(maker, site, NULL, draft, diag);
    }
    if (node->flushes == AOTC_FLUSHES_ALL)
        step->flags |= AOTC_STEP_FLUSH_DENORMALS;
    bool is_fused = node->kind == AOTC_NODE_FUSED;
    aotc_geometry g =
        is_fused ? aotc_fused_geometry(&products) : aotc_geometry_of(site->graph, node);
    aotc_choose_short_words(&g, maker->machine.target);
    weights_recipe recipe = {g};
    recipe.blocking = aotc_choose_method(&g, node->body.term_count > 0, maker->machine.target,
                                         is_fused ? AOTC_PRODUCTS_GENERATED : maker->products,
                                         maker->advisor, (uint32_t)maker->image->steps.count);
    step->label = product_label(maker->image, site, &g, &recipe.blocking);
    draft->weights_type = aotc_stored_type(&recipe.blocking);
    if (recipe.blocking.method)
        return make_generated(maker, site, &recipe, draft, diag);
    if (maker->machine.target->standalone)
        return aotc_fail(diag, AOTC_ERR_INTERNAL, "no generated kernel takes a product");
    return make_library_call(maker, site, &g, step, &draft->inputs.items[1], diag);
}

void aotc_kernel_maker_close(aotc_kernel_maker *maker)
{
    aotc_machine_close(&maker->machine);
    aotc_library_close(maker->library);
}

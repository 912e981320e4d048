#include "codegen/cuda/back_end.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "codegen/cuda/attention.h"
#include "codegen/cuda/binaries.h"
#include "codegen/cuda/depthwise.h"
#include "codegen/cuda/library_call.h"
#include "codegen/cuda/module.h"
#include "codegen/cuda/nest_kernel.h"
#include "codegen/cuda/product/choice.h"
#include "codegen/cuda/product/step.h"
#include "codegen/cuda/routines/routines.h"
#include "ir/access.h"
#include "ir/fused.h"

enum {
    FIRST_ARCHITECTURE_WITH_BFLOAT16 = 80
};

/* A cubin also serves the later GPUs of its generation. */
static const uint32_t default_architectures[] = {75, 80, 90, 100, 120};

typedef struct cuda_back_end {
    aotc_back_end base;
    aotc_cuda_options options;
    const aotc_target *target;
    aotc_nvrtc *nvrtc;
    aotc_cuda_module module;
    aotc_diag architecture_names;
    aotc_cuda_chooser chooser;
} cuda_back_end;

static const char *kernel_label(const aotc_node *node)
{
    if (aotc_body_reduces(&node->body))
        return "reduction";
    return aotc_body_result(&node->body)->op == AOTC_OP_LOAD ? "move" : "element-wise";
}

static bool is_aligned(aotc_extent offset)
{
    return aotc_extent_divides(AOTC_CUDA_OPERAND_ALIGNMENT, offset, &offset);
}

static aotc_status fill_step(cuda_back_end *cuda, const aotc_site *site, aotc_step_draft *draft,
                             aotc_diag *diag)
{
    aotc_back_end *self = &cuda->base;
    const aotc_node *node = site->node;
    aotc_plan_step *step = &draft->step;
    for (size_t i = 0; i < draft->inputs.count; i++)
        assert(is_aligned(aotc_fixed((int64_t)draft->inputs.items[i].offset)) &&
               draft->inputs.items[i].flags == 0);
    aotc_cuda_kernel kernel = {.site = site,
                               .inputs = node->inputs,
                               .input_count = node->input_count,
                               .passed_round = draft->passed_round,
                               .output_is_aligned = is_aligned(draft->open_output->offset)};
    if (node->kind == AOTC_NODE_FUSED && !aotc_is_gated_product(node))
        return aotc_cuda_make_attention(&cuda->module, draft, kernel, cuda->target->precision,
                                        diag);
    if (node->kind == AOTC_NODE_ROUTINE)
        return aotc_cuda_make_routine(&cuda->module, step, kernel, diag);
    if (aotc_cuda_is_depthwise(site) && !cuda->target->prefers_library)
        return aotc_cuda_make_depthwise(&cuda->module, draft, kernel, diag);
    if (aotc_is_product(node) || aotc_is_gated_product(node)) {
        aotc_cuda_method method = aotc_cuda_choose_method(&cuda->chooser, site->graph, node,
                                                          (uint32_t)self->image.steps.count);
        if (method.tiling.tile)
            return aotc_cuda_make_product(&cuda->module, draft, kernel, &method.layer,
                                          &method.tiling, diag);
        aotc_precision factors =
            aotc_cuda_product_precision(site->graph, node, cuda->target->precision);
        step->flags = factors == AOTC_PRECISION_TF32 ? AOTC_STEP_TF32 : 0;
        aotc_cuda_make_library_call(&self->image, site, method.engine, draft, &kernel);
        AOTC_TRY(aotc_graph_status(site->graph, diag));
        if (!kernel.follows_library)
            return AOTC_OK;
    } else {
        step->kind = AOTC_STEP_KERNEL;
        step->label = aotc_image_string(&self->image, kernel_label(node));
    }
    return aotc_cuda_add_nest(&cuda->module, step, kernel, diag);
}

static aotc_status make_step(aotc_back_end *self, const aotc_site *site, aotc_step_draft *draft,
                             aotc_diag *diag)
{
    cuda_back_end *cuda = (cuda_back_end *)self;
    aotc_status status = fill_step(cuda, site, draft, diag);
    aotc_cuda_end_step(&cuda->module, draft);
    return status;
}

static aotc_status finish(aotc_back_end *self, aotc_diag *diag)
{
    cuda_back_end *cuda = (cuda_back_end *)self;
    const aotc_cuda_options *options = &cuda->options;
    aotc_image *image = &self->image;
    image->program.triple = aotc_image_string(image, AOTC_CUDA_TRIPLE);
    image->program.cpu = aotc_image_string(image, cuda->architecture_names.message);
    image->program.features = aotc_image_string(image, "");
    if (image->launches.count == 0)
        return AOTC_OK;
    return aotc_cuda_add_binaries(&cuda->module, cuda->nvrtc, options->architectures,
                                  options->architecture_count, self->stop, diag);
}

static void close_back_end(aotc_back_end *self)
{
    aotc_cuda_module *module = &((cuda_back_end *)self)->module;
    aotc_text_stream_close(&module->headers);
    aotc_text_stream_close(&module->source);
}

static int compare_architectures(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static aotc_status settle_architectures(aotc_cuda_options *options, aotc_precision precision,
                                        aotc_diag *diag)
{
    uint32_t oldest = precision == AOTC_PRECISION_BFLOAT16 ? FIRST_ARCHITECTURE_WITH_BFLOAT16 : 0;
    bool are_given = options->architecture_count > 0;
    for (size_t i = 0; !are_given && i < AOTC_COUNT(default_architectures); i++) {
        if (default_architectures[i] >= oldest)
            options->architectures[options->architecture_count++] = default_architectures[i];
    }
    qsort(options->architectures, options->architecture_count, sizeof(uint32_t),
          compare_architectures);
    if (options->architectures[0] < oldest)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "sm_%" PRIu32 " has no bfloat16; leave it out of --arch, or use "
                         "--precision float16",
                         options->architectures[0]);
    return AOTC_OK;
}

aotc_status aotc_open_cuda_back_end(const aotc_cuda_options *options, const aotc_target *target,
                                    aotc_product_advisor advisor, aotc_arena *arena,
                                    aotc_back_end **out_back_end, aotc_diag *diag)
{
    cuda_back_end *cuda = aotc_arena_zeroed(arena, 1, sizeof *cuda);
    if (!cuda)
        return aotc_out_of_memory(diag);
    cuda->base =
        (aotc_back_end){{arena, AOTC_CUDA_ALIGNMENT}, true, make_step, finish, close_back_end};
    cuda->base.has_routine = aotc_cuda_has_routine;
    *out_back_end = &cuda->base;
    aotc_cuda_options *own = &cuda->options;
    *own = *options;
    AOTC_TRY(settle_architectures(own, target->precision, diag));
    AOTC_TRY(aotc_nvrtc_open(arena, &cuda->nvrtc, diag));
    for (uint32_t i = 0; i < own->architecture_count; i++)
        AOTC_TRY(aotc_nvrtc_check(cuda->nvrtc, own->architectures[i], diag));
    for (uint32_t i = 0; i < own->architecture_count; i++)
        aotc_diag_append(&cuda->architecture_names, "%ssm_%" PRIu32, i ? "," : "",
                         own->architectures[i]);
    cuda->target = target;
    cuda->chooser = (aotc_cuda_chooser){
        .target = target, .advisor = advisor, .machine = cuda->architecture_names.message};
    cuda->module.image = &cuda->base.image;
    AOTC_TRY(aotc_text_stream_open(&cuda->module.headers, diag));
    return aotc_text_stream_open(&cuda->module.source, diag);
}

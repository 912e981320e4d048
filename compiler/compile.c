#include "compiler/compile.h"

#include "codegen/cpu/back_end.h"
#include "compiler/check/sizes.h"
#include "runtime/plan/load.h"
#include "runtime/plan/plan.h"

aotc_status aotc_compile_target(const aotc_compile_options *options, aotc_target *out_target,
                                aotc_diag *diag)
{
    if (options->for_cuda) {
        *out_target = aotc_gpu_target();
        out_target->precision = options->precision;
        out_target->prefers_library = options->products == AOTC_PRODUCTS_LIBRARY;
        return AOTC_OK;
    }
    aotc_target_request request = {options->triple, options->cpu, options->vector_lanes,
                                   options->standalone,
                                   options->precision == AOTC_PRECISION_BFLOAT16};
    AOTC_TRY(aotc_target_resolve(&request, out_target, diag));
    if (out_target->standalone && options->products == AOTC_PRODUCTS_LIBRARY)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%s calls no library, so leave --prefer-library out",
                         options->standalone ? "a standalone plan" : "a plan for AArch64");
    return AOTC_OK;
}

static aotc_status open_back_end(const aotc_compile_options *options, const aotc_target *target,
                                 aotc_arena *arena, aotc_back_end **out_back_end, aotc_diag *diag)
{
    if (options->for_cuda)
        return aotc_open_cuda_back_end(&options->cuda, target, options->advisor, arena,
                                       out_back_end, diag);
    aotc_product_choice products = options->products;
    if (options->unoptimised && products == AOTC_PRODUCTS_FASTEST)
        products = AOTC_PRODUCTS_DIRECT;
    return aotc_open_cpu_back_end(target, products, options->advisor, arena, out_back_end, diag);
}

static uint32_t most_streams(const aotc_compile_options *options)
{
    if (options->streams > 0)
        return options->streams;
    return options->unoptimised ? 1 : 0;
}

static aotc_status make_plan(aotc_graph *graph, const aotc_compile_options *options,
                             const aotc_target *target, aotc_back_end *back_end,
                             aotc_compiled *out_compiled, aotc_diag *diag)
{
    bool optimise = !options->unoptimised;
    aotc_pipeline_options pipeline = {.optimise = optimise,
                                      .target = target,
                                      .dump_after = options->dump_after,
                                      .dump = options->dump,
                                      .stop = options->stop};
    aotc_placement_rules rules = {.overwrite_inputs = optimise && !back_end->on_device,
                                  .alignment = back_end->image.alignment,
                                  .keeps_results_apart = back_end->on_device};
    aotc_schedule schedule;
    aotc_placement placement;
    aotc_plan_source source = {graph, &schedule, &placement, back_end, graph->values.count};

    back_end->stop = options->stop;
    back_end->image.program.flags = options->independent_rows ? AOTC_PROGRAM_INDEPENDENT_ROWS : 0;
    back_end->image.program.flags |= (uint32_t)target->precision << AOTC_PROGRAM_PRECISION_SHIFT;
    aotc_write_notes(&back_end->image, &options->notes);
    if (options->has_outline)
        aotc_write_outline(&back_end->image, graph);
    aotc_begin_stage(options->stages, "optimising %zu nodes", graph->nodes.count);
    AOTC_TRY(aotc_run_pipeline(graph, &pipeline, diag));
    if (!options->for_cuda)
        AOTC_TRY(aotc_settle_library_use(back_end, graph, diag));
    aotc_begin_stage(options->stages, "planning streams and memory");
    AOTC_TRY(aotc_assign_streams(graph, target, most_streams(options), &schedule, diag));
    AOTC_TRY(aotc_place_memory(graph, &schedule, rules, &placement, diag));
    aotc_begin_stage(options->stages, "generating kernels");
    return aotc_write_plan(&source, out_compiled, diag);
}

aotc_precision aotc_precision_of(const aotc_plan_program *program)
{
    return (program->flags & AOTC_PROGRAM_PRECISION) >> AOTC_PROGRAM_PRECISION_SHIFT;
}

aotc_status aotc_load_own_plan(const aotc_plan_bytes *made, aotc_plan **out_plan, aotc_diag *diag)
{
    const aotc_plan_header *header = made->bytes;
    return aotc_plan_load_summed(made->bytes, made->size, header->checksum, out_plan, diag);
}

/* The loader refuses writes to inputs and weights, and waits without an earlier signal. */
static aotc_status check_plan(const aotc_plan_bytes *made, aotc_plan_viewer viewer, aotc_diag *diag)
{
    aotc_plan *plan;
    aotc_status status = aotc_load_own_plan(made, &plan, diag);
    if (status != AOTC_OK)
        return status == AOTC_ERR_FORMAT ? AOTC_ERR_INTERNAL : status;
    status = aotc_check_races_at_sizes(plan->programs, diag);
    if (status == AOTC_OK && viewer.view)
        status = viewer.view(viewer.context, plan, diag);
    aotc_plan_release(plan);
    return status;
}

aotc_status aotc_compile(aotc_graph *graph, const aotc_compile_options *options,
                         aotc_compiled *out_compiled, aotc_diag *diag)
{
    *out_compiled = (aotc_compiled){0};
    aotc_arena arena = {0};
    aotc_back_end *back_end = NULL;
    aotc_plan_bytes made = {0};
    aotc_target target;
    AOTC_TRY(aotc_compile_target(options, &target, diag));
    AOTC_TRY(aotc_narrow_graph(graph, options->narrowing, &target, diag));
    aotc_status status = open_back_end(options, &target, &arena, &back_end, diag);
    if (status == AOTC_OK)
        status = make_plan(graph, options, &target, back_end, out_compiled, diag);
    if (status == AOTC_OK) {
        aotc_begin_stage(options->stages, "packing the weights");
        status = aotc_image_finish(&back_end->image, options->file, &made, diag);
    }
    if (back_end)
        back_end->close(back_end);
    aotc_arena_release(&arena);
    if (status == AOTC_OK)
        status = check_plan(&made, options->viewer, diag);
    if (status != AOTC_OK || options->file)
        aotc_plan_bytes_release(&made);
    out_compiled->bytes = made.bytes;
    out_compiled->size = made.size;
    return status;
}

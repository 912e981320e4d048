#include "compiler/build.h"

#include <stdlib.h>
#include <string.h>

#include "aotc/runtime.h"
#include "codegen/plan/merger.h"
#include "compiler/shape_sets.h"
#include "frontend/model.h"
#include "runtime/host/cpu.h"

typedef struct processor {
    const char *name;
    aotc_target target;
} processor;

typedef struct build {
    const aotc_build_request *request;
    aotc_arena arena;
    aotc_shape_sets sets;
    AOTC_LIST(processor) processors;           /* the most capable first */
    bool can_be_split[AOTC_PLAN_MAX_PROGRAMS]; /* by shape set, for as many as are judged */
    uint32_t judged_sets;
    size_t begun_programs;
    aotc_annotations annotations;
    aotc_quantization quantization;
    aotc_plan_merger merger;
    aotc_output_file *file;
    aotc_compiled *plan;
    aotc_diag *diag;
} build;

static int rank_of(const processor *p)
{
    return 2 * p->target.rank + (p->target.precision != AOTC_PRECISION_FLOAT32);
}

static void warn_of_precision(const build *b, const aotc_target *target)
{
    if (target->precision != b->request->compile.precision)
        aotc_model_notify(b->request->model, AOTC_NOTICE_WARNING,
                          "%s has no bfloat16 arithmetic, so its code works in float32",
                          target->is_host ? "this processor" : target->name);
    else if (!target->is_gpu && target->precision != AOTC_PRECISION_FLOAT32 &&
             !target->bfloat16_feature)
        aotc_model_notify(b->request->model, AOTC_NOTICE_WARNING,
                          "with --vector-lanes, bfloat16 arithmetic is only imitated, and slow");
}

/* Two names for one level and precision get one variant. That is the first's, unless only it has a
 * dot product: the plan is to run on both. */
static aotc_status add_processor(build *b, const char *name)
{
    aotc_compile_options options = b->request->compile;
    options.cpu = name;
    processor added = {.name = name};
    AOTC_TRY(aotc_compile_target(&options, &added.target, b->diag));
    warn_of_precision(b, &added.target);
    size_t at = 0, count = b->processors.count;
    while (at < count && rank_of(&b->processors.items[at]) > rank_of(&added))
        at++;
    if (at < count && rank_of(&b->processors.items[at]) == rank_of(&added)) {
        if (b->processors.items[at].target.core.dot_product && !added.target.core.dot_product)
            b->processors.items[at] = added;
        return AOTC_OK;
    }
    if (!aotc_list_push(&b->arena, &b->processors, added))
        return aotc_out_of_memory(b->diag);
    memmove(b->processors.items + at + 1, b->processors.items + at, (count - at) * sizeof added);
    b->processors.items[at] = added;
    return AOTC_OK;
}

static aotc_status list_processors(build *b)
{
    const char *list = b->request->compile.cpu;
    if (!list)
        return add_processor(b, NULL);
    for (const char *rest = list;; rest++) {
        int length = (int)strcspn(rest, ",");
        if (length == 0)
            return aotc_fail(b->diag, AOTC_ERR_ARGUMENT,
                             "--cpu %s: expected names with commas, as in x86-64-v2,x86-64-v3",
                             list);
        const char *name = aotc_arena_format(&b->arena, "%.*s", length, rest);
        AOTC_TRY(name ? add_processor(b, name) : aotc_out_of_memory(b->diag));
        rest += length;
        if (!*rest)
            return AOTC_OK;
    }
}

static aotc_status call_hook(aotc_program_hook hook, const aotc_program_request *program,
                             aotc_diag *diag)
{
    return hook.call ? hook.call(hook.context, program, diag) : AOTC_OK;
}

static aotc_status keep(build *b, aotc_program_request *program, aotc_compiled *compiled)
{
    program->compiled = compiled;
    AOTC_TRY(call_hook(b->request->after, program, b->diag));
    if (program->count > 1)
        return aotc_plan_merger_add(&b->merger, compiled, program->shape_set, b->diag);
    *b->plan = (aotc_compiled){compiled->bytes, compiled->size};
    compiled->bytes = NULL;
    return AOTC_OK;
}

static aotc_status build_program(build *b, aotc_program_request program, aotc_arena *arena)
{
    AOTC_TRY(call_hook(b->request->before, &program, b->diag));
    aotc_diag which;
    aotc_diag_set(&which, "program %zu of %zu: ", ++b->begun_programs, program.count);
    aotc_stage_listener stages = b->request->stages;
    stages.prefix = program.count > 1 ? which.message : NULL;
    aotc_begin_stage(stages, "importing the graph");
    aotc_graph *graph = NULL;
    AOTC_TRY(aotc_model_import(program.model, program.import, arena, &graph, b->diag));
    aotc_compile_options options = *program.compile;
    options.has_outline = true;
    options.stages = stages;
    if (program.count == 1)
        options.viewer = b->request->viewer;
    if (b->judged_sets == 0) {
        aotc_notice_weights_not_finite(program.model);
        AOTC_TRY(aotc_gather_notes(program.model, program.import, &b->annotations, graph,
                                   &options.notes, b->diag));
    }
    if (program.shape_set == b->judged_sets)
        AOTC_TRY(aotc_batch_can_be_split(program.model, program.import, graph,
                                         &b->can_be_split[b->judged_sets++], b->diag));
    options.independent_rows = b->can_be_split[program.shape_set];
    options.file = program.count == 1 ? b->file : NULL;
    if (options.file)
        AOTC_TRY(aotc_model_hand_over(program.model, graph, b->diag));
    aotc_compiled compiled;
    AOTC_TRY(aotc_compile(graph, &options, &compiled, b->diag));
    aotc_status status = keep(b, &program, &compiled);
    free(compiled.bytes);
    return status;
}

static aotc_status build_for_processor(build *b, size_t number)
{
    const processor *chosen = &b->processors.items[number];
    aotc_packing_memory packings = {&b->arena};
    aotc_compile_options options = b->request->compile;
    options.cpu = chosen->name;
    options.narrowing.quantization =
        b->request->calibration.samples.count > 0 ? &b->quantization : NULL;
    options.advisor.packings = b->sets.count > 1 ? &packings : NULL;
    aotc_program_request program = {b->request->model, .compile = &options,
                                    .count = b->processors.count * b->sets.count};
    program.runs_here =
        options.for_cuda ||
        aotc_cpu_check(chosen->target.triple, chosen->target.features, NULL) == AOTC_OK;
    for (uint32_t set = 0; set < b->sets.count; set++) {
        program.import = &b->sets.items[set];
        program.shape_set = set;
        aotc_arena arena = {0};
        aotc_status status = build_program(b, program, &arena);
        aotc_arena_release(&arena);
        if (status != AOTC_OK && b->sets.count > 1) {
            aotc_diag_append(b->diag, "; that is in the shape set");
            aotc_append_shape_set(program.import, b->diag);
        }
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

static aotc_status merge(build *b)
{
    aotc_begin_stage(b->request->stages, "joining the programs");
    aotc_plan_bytes made;
    AOTC_TRY(aotc_plan_merger_finish(&b->merger, b->file, &made, b->diag));
    /* The loader's checks are the ones that say whether the programs go together. */
    aotc_plan *loaded = NULL;
    aotc_status status = aotc_load_own_plan(&made, &loaded, b->diag);
    aotc_plan_viewer viewer = b->request->viewer;
    if (status == AOTC_OK && viewer.view)
        status = viewer.view(viewer.context, loaded, b->diag);
    aotc_plan_release(loaded);
    if (status != AOTC_OK || b->file)
        aotc_plan_bytes_release(&made);
    *b->plan = (aotc_compiled){.bytes = made.bytes, .size = made.size};
    return status;
}

static aotc_status calibrate(build *b)
{
    const aotc_build_request *request = b->request;
    aotc_import_options set = b->sets.items[0], wished = set;
    wished.inputs = request->calibration_shapes.items;
    wished.input_count = request->calibration_shapes.count;
    if (wished.input_count > 0) {
        aotc_arena scratch = {0};
        aotc_graph *graph = NULL;
        aotc_status status = aotc_model_import(request->model, &wished, &scratch, &graph, b->diag);
        aotc_arena_release(&scratch);
        if (status == AOTC_ERR_MEMORY)
            return status;
        set = status == AOTC_OK ? wished : set;
    }
    return aotc_calibrate(request->model, &set, &b->processors.items->target, &request->calibration,
                          &b->arena, &b->quantization, b->diag);
}

static aotc_status build_all(build *b)
{
    const aotc_build_request *request = b->request;
    AOTC_TRY(list_processors(b));
    b->annotations = request->annotations;
    AOTC_TRY(aotc_read_label_files(&b->annotations, &b->arena, b->diag));
    AOTC_TRY(aotc_list_shape_sets(request->model, &request->import, request->batches,
                                  request->batch_count, &b->arena, &b->sets, b->diag));
    size_t count = b->processors.count * b->sets.count;
    if (count > AOTC_PLAN_MAX_PROGRAMS)
        return aotc_fail(b->diag, AOTC_ERR_LIMIT,
                         "these shape sets and processors make %zu programs; a plan has at most %d",
                         count, AOTC_PLAN_MAX_PROGRAMS);
    if (request->calibration.samples.count > 0)
        AOTC_TRY(calibrate(b));
    for (size_t i = 0; i < b->processors.count; i++)
        AOTC_TRY(build_for_processor(b, i));
    return count == 1 ? AOTC_OK : merge(b);
}

aotc_status aotc_build_plan(const aotc_build_request *request, aotc_compiled *out_plan,
                            aotc_diag *diag)
{
    *out_plan = (aotc_compiled){0};
    aotc_output_file file;
    build b = {.request = request, .plan = out_plan, .diag = diag};
    aotc_status status = AOTC_OK;
    if (request->destination) {
        status = aotc_output_file_open(request->destination, &b.arena, &file, diag);
        b.file = status == AOTC_OK ? &file : NULL;
    }
    if (status == AOTC_OK)
        status = build_all(&b);
    if (b.file)
        status = aotc_output_file_finish(b.file, status, diag);
    aotc_arena_release(&b.merger.arena);
    aotc_arena_release(&b.arena);
    return status;
}

#include "compiler/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/output_file.h"
#include "compiler/plugins.h"
#include "compiler/tune.h"

static aotc_status prepare(aotc_model *model, const char *path, const aotc_options *options,
                           aotc_diag *diag)
{
    aotc_model_listen(model, options->notice, options->notice_context);
    aotc_model_sources sources = aotc_model_sources_of(model);
    if (path && strcmp(sources.graph, path) != 0)
        aotc_model_notify(model, AOTC_NOTICE_CHOICE, "using the graph in %s", sources.graph);
    if (path && sources.params && !options->params)
        aotc_model_notify(model, AOTC_NOTICE_CHOICE, "using the weights in %s", sources.params);
    if (sources.shapes && options->shapes.count == 0 && options->inputs.count == 0)
        aotc_model_notify(model, AOTC_NOTICE_CHOICE, "using the shapes in %s", sources.shapes);
    const char *const read[] = {path,           options->params, sources.graph,
                                sources.params, sources.shapes,  sources.labels};
    for (size_t i = 0; i < AOTC_COUNT(read); i++)
        AOTC_TRY(aotc_output_file_spare(options->destination, read[i], diag));
    for (size_t i = 0; i < sources.named.count; i++)
        AOTC_TRY(aotc_output_file_spare(options->destination, sources.named.items[i], diag));
    for (size_t i = 0; i < options->constants.count; i++)
        AOTC_TRY(
            aotc_output_file_spare(options->destination, options->constants.items[i].path, diag));
    for (size_t i = 0; i < options->samples.count; i++)
        AOTC_TRY(
            aotc_output_file_spare(options->destination, options->samples.items[i].path, diag));
    const aotc_label_files *labels = &options->annotations.label_files;
    for (size_t i = 0; i < labels->count; i++)
        AOTC_TRY(aotc_output_file_spare(options->destination, labels->items[i].path, diag));
    AOTC_TRY(aotc_model_announce_graph(model, diag));
    return aotc_plugins_supply(model, options, diag);
}

aotc_status aotc_open_source(aotc_model_source source, const aotc_options *options,
                             aotc_model **out_model, aotc_diag *diag)
{
    *out_model = NULL;
    aotc_model *model = NULL;
    AOTC_TRY(source.path ? aotc_model_open(source.path, options->params, &model, diag)
                         : aotc_model_open_memory(source.graph, source.params, options->params,
                                                  &model, diag));
    aotc_status status = prepare(model, source.path, options, diag);
    if (status == AOTC_OK)
        *out_model = model;
    else
        aotc_model_close(model);
    return status;
}

typedef struct tuning {
    const aotc_options *options;
    const char *path; /* may be NULL */
    aotc_tuning_records *records;
} tuning;

static void show_progress(void *context, size_t round, size_t rounds, size_t products)
{
    const tuning *t = context;
    aotc_begin_stage(t->options->stages, "tuning round %zu of %zu: timing %zu layer%s", round,
                     rounds, products, products == 1 ? "" : "s");
}

static aotc_status read_records(const tuning *t, aotc_diag *diag)
{
    if (!t->path)
        return AOTC_OK;
    if (!t->options->tune)
        return aotc_tuning_records_read(t->records, t->path, diag);
    struct stat facts;
    if (stat(t->path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return aotc_fail(diag, AOTC_ERR_IO, "--tune cannot add to %s, which is not a regular file",
                         t->path);
    return aotc_tuning_records_read_if_any(t->records, t->path, diag);
}

static aotc_status keep_records(void *context, aotc_diag *diag)
{
    const tuning *t = context;
    return t->path ? aotc_tuning_records_merge(t->records, t->path, diag) : AOTC_OK;
}

/* On a processor, later shape sets follow the first one's choices. Only what runs here can be
 * measured. */
static aotc_status tune_program(void *context, const aotc_program_request *program, aotc_diag *diag)
{
    const tuning *t = context;
    if ((program->shape_set > 0 && !program->compile->for_cuda) ||
        (!program->runs_here && program->count > 1))
        return AOTC_OK;
    aotc_tuning_job job = {.model = program->model,
                           .import = program->import,
                           .compile = program->compile,
                           .records = t->records,
                           .progress = show_progress,
                           .keep = keep_records,
                           .context = context};
    AOTC_TRY(aotc_tune(&job, diag));
    /* The file is made even if there was nothing to measure. */
    AOTC_TRY(keep_records(context, diag));
    if (t->path)
        aotc_model_notify(
            program->model, AOTC_NOTICE_CHOICE,
            "the measurements are in %s; give that file to --tuning to use them again", t->path);
    return AOTC_OK;
}

static aotc_status open_tuning(const aotc_options *options, aotc_arena *arena, tuning *out_tuning,
                               aotc_diag *diag)
{
    const char *path = options->tuning, *plan_path = options->destination;
    if (path && plan_path && strcmp(path, plan_path) == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "-o and --tuning name the same file, %s", path);
    AOTC_TRY(aotc_output_file_spare(plan_path, path, diag));
    if (options->tune && !path && plan_path &&
        !(path = aotc_arena_format(arena, "%s.tuning.json", plan_path)))
        return aotc_out_of_memory(diag);
    *out_tuning = (tuning){.options = options, .path = path};
    AOTC_TRY(aotc_tuning_records_create(&out_tuning->records, diag));
    return read_records(out_tuning, diag);
}

static aotc_status build(const aotc_model *model, tuning *t, aotc_program_hook review,
                         aotc_compiled *out_plan, aotc_diag *diag)
{
    const aotc_options *options = t->options;
    aotc_build_request request = {
        .model = model,
        .import = aotc_import_options_of(options),
        .batches = options->batches.items,
        .batch_count = options->batches.count,
        .compile = options->compile,
        .calibration = {.samples = options->samples,
                        .stages = options->stages,
                        .stop = options->compile.stop},
        .annotations = options->annotations,
        .calibration_shapes = options->calibration_shapes,
        .stages = options->stages,
        .viewer = options->viewer,
        .before = {.call = options->tune ? tune_program : NULL, .context = t},
        .after = review,
        .destination = options->destination};
    if (options->tune || t->path)
        request.compile.advisor = aotc_advisor_of(t->records);
    return aotc_build_plan(&request, out_plan, diag);
}

aotc_status aotc_compile_model(const aotc_model *model, const aotc_options *options,
                               aotc_program_hook review, aotc_compiled *out_plan, aotc_diag *diag)
{
    *out_plan = (aotc_compiled){0};
    aotc_arena arena = {0};
    tuning t = {0};
    aotc_status status = open_tuning(options, &arena, &t, diag);
    if (status == AOTC_OK)
        status = build(model, &t, review, out_plan, diag);
    aotc_tuning_records_destroy(t.records);
    aotc_arena_release(&arena);
    return status;
}

aotc_status aotc_compile_source(aotc_model_source source, const aotc_options *options,
                                aotc_compiled *out_plan, aotc_diag *diag)
{
    *out_plan = (aotc_compiled){0};
    aotc_model *model = NULL;
    AOTC_TRY(aotc_open_source(source, options, &model, diag));
    aotc_status status = aotc_compile_model(model, options, (aotc_program_hook){0}, out_plan, diag);
    aotc_model_close(model);
    return status;
}

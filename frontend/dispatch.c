/* Picks a model's frontend, and hands each call of frontend/model.h to it. */
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "frontend/frontend.h"
#include "frontend/states.h"
#include "io/sniff.h"
#include "ir/counts.h"

/* NULL when memory runs out. */
static aotc_model *create_for(const char *path, aotc_bytes content)
{
    const aotc_frontend *const *frontend = aotc_frontends;
    while (frontend[1] && !(*frontend)->recognizes(path, content))
        frontend++;
    aotc_model *model = calloc(1, (*frontend)->model_size);
    if (model)
        *model = (aotc_model){.frontend = *frontend, .digest = aotc_digest_begin()};
    return model;
}

static aotc_status hand_over(aotc_model *model, aotc_status status, aotc_model **out_model,
                             aotc_diag *diag)
{
    /* A text that there was no room for looks like one that the file lacks. */
    if (model && model->arena.ran_out && status != AOTC_ERR_MEMORY)
        status = aotc_out_of_memory(diag);
    if (status != AOTC_OK)
        aotc_model_close(model);
    *out_model = status == AOTC_OK ? model : NULL;
    return status;
}

aotc_status aotc_model_open(const char *path, const char *params_path, aotc_model **out_model,
                            aotc_diag *diag)
{
    aotc_arena scratch = {0};
    aotc_bytes content = {0};
    aotc_model *model = NULL;
    aotc_status status = AOTC_OK;
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode))
        status = aotc_read_checked_file(path, aotc_check_file_size, &scratch, &content, diag);
    if (status == AOTC_OK) {
        model = create_for(path, content);
        status = model ? model->frontend->open(model, path, content, params_path, diag)
                       : aotc_out_of_memory(diag);
    }
    aotc_arena_release(&scratch);
    return hand_over(model, status, out_model, diag);
}

aotc_status aotc_model_open_memory(aotc_bytes graph, aotc_bytes params, const char *params_path,
                                   aotc_model **out_model, aotc_diag *diag)
{
    aotc_model *model = create_for(NULL, graph);
    aotc_status status = model
                             ? model->frontend->open_memory(model, graph, params, params_path, diag)
                             : aotc_out_of_memory(diag);
    return hand_over(model, status, out_model, diag);
}

void aotc_model_close(aotc_model *model)
{
    if (!model)
        return;
    model->frontend->close(model);
    aotc_arena_release(&model->arena);
    free(model);
}

aotc_model_sources aotc_model_sources_of(const aotc_model *model)
{
    return model->sources;
}

aotc_status aotc_model_digest(const aotc_model *model, aotc_digest_text *out_digest,
                              aotc_diag *diag)
{
    aotc_digest digest = model->digest;
    AOTC_TRY(model->frontend->complete_digest(model, &digest, diag));
    *out_digest = aotc_digest_end(digest);
    return AOTC_OK;
}

aotc_status aotc_model_supply(aotc_model *model, const aotc_registry *registry, aotc_diag *diag)
{
    return model->frontend->supply ? model->frontend->supply(model, registry, diag) : AOTC_OK;
}

aotc_status aotc_model_summarize(const aotc_model *model, aotc_arena *arena,
                                 aotc_model_summary *out_summary, aotc_diag *diag)
{
    return model->frontend->summarize(model, arena, out_summary, diag);
}

aotc_status aotc_model_import(const aotc_model *model, const aotc_import_options *options,
                              aotc_arena *arena, aotc_graph **out_graph, aotc_diag *diag)
{
    *out_graph = NULL;
    aotc_status status = model->frontend->import(model, options, arena, out_graph, diag);
    if (status == AOTC_OK) {
        aotc_settle_counts(*out_graph);
        status = aotc_graph_status(*out_graph, diag);
    }
    if (status == AOTC_OK)
        status = aotc_tie_states(*out_graph, &options->states, diag);
    if (status == AOTC_OK)
        return status;
    *out_graph = NULL;
    return aotc_annotate(diag, status, "%s", model->sources.graph);
}

aotc_status aotc_model_announce_graph(const aotc_model *model, aotc_diag *diag)
{
    return model->frontend->announce_graph(model, diag);
}

aotc_status aotc_model_announce_inputs(const aotc_model *model, const aotc_import_options *options,
                                       const aotc_graph *graph, aotc_diag *diag)
{
    if (!model->frontend->announce_inputs)
        return AOTC_OK;
    return model->frontend->announce_inputs(model, options, graph, diag);
}

aotc_status aotc_list_operators(const char *format, aotc_arena *arena,
                                aotc_operator_entries *out_entries, aotc_diag *diag)
{
    *out_entries = (aotc_operator_entries){0};
    for (const aotc_frontend *const *frontend = aotc_frontends; *frontend; frontend++) {
        if (strcasecmp((*frontend)->format, format) == 0)
            return (*frontend)->list_operators(arena, out_entries, diag);
    }
    aotc_diag_set(diag, "there is no format '%s'; choose from", format);
    for (const aotc_frontend *const *frontend = aotc_frontends; *frontend; frontend++)
        aotc_diag_append(diag, "%s %s", frontend == aotc_frontends ? "" : ",", (*frontend)->format);
    return AOTC_ERR_ARGUMENT;
}

#include "compiler/notes.h"

#include <inttypes.h>
#include <string.h>

#include "frontend/pixel_format.h"
#include "io/scores.h"

typedef struct gathering {
    const aotc_graph *graph;
    aotc_notes *notes;
    aotc_diag *diag;
} gathering;

aotc_status aotc_read_label_files(aotc_annotations *annotations, aotc_arena *arena, aotc_diag *diag)
{
    aotc_label_files given = annotations->label_files;
    annotations->label_files = (aotc_label_files){0};
    for (size_t i = 0; i < given.count; i++) {
        aotc_label_file file = given.items[i];
        aotc_status status = aotc_labels_read(file.path, arena, &file.labels, diag);
        if (status != AOTC_OK)
            return aotc_annotate(diag, status, "--labels");
        if (!aotc_list_push(arena, &annotations->label_files, file))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

static aotc_status add_note(const gathering *g, aotc_note note)
{
    return note.texts && aotc_list_push(g->graph->arena, g->notes, note)
               ? AOTC_OK
               : aotc_out_of_memory(g->diag);
}

static aotc_status add_text(const gathering *g, aotc_note_kind kind, size_t port, const char *text)
{
    const char *copy = aotc_arena_string(g->graph->arena, text);
    const char **texts = copy ? aotc_arena_copy(g->graph->arena, &copy, 1, sizeof copy) : NULL;
    return add_note(g,
                    (aotc_note){.kind = kind, .port = (uint32_t)port, .texts = texts, .count = 1});
}

/* Those that a caller gets: neither states nor true shapes, which come last. */
static size_t count_outputs(const aotc_graph *graph)
{
    size_t count = graph->outputs.count;
    while (count > 0 && graph->outputs.items[count - 1].holds_shape_of > 0)
        count--;
    return count - graph->states.count;
}

static int64_t count_scores(const aotc_graph *graph, size_t output)
{
    return aotc_score_count(aotc_shape_of(graph, graph->outputs.items[output].value));
}

static bool has_labels(const aotc_notes *notes, size_t output)
{
    for (size_t i = 0; i < notes->count; i++) {
        if (notes->items[i].kind == AOTC_NOTE_LABELS && notes->items[i].port == output)
            return true;
    }
    return false;
}

static aotc_status refuse_labels(const gathering *g, const aotc_label_file *file)
{
    size_t count = file->labels.count;
    aotc_diag_set(g->diag, "%s has %zu label%s, and no output", file->path, count,
                  count == 1 ? "" : "s");
    if (file->output)
        aotc_diag_append(g->diag, " called '%s'", file->output);
    aotc_diag_append(g->diag, " has as many scores along its last axis:");
    bool is_one_off = false;
    for (size_t i = 0; i < count_outputs(g->graph); i++) {
        aotc_port port = g->graph->outputs.items[i];
        aotc_diag_append(g->diag, "%s '%s' is %s", i > 0 ? "," : "", port.name,
                         AOTC_SHAPE_TEXT(aotc_shape_of(g->graph, port.value)));
        is_one_off |= imaxabs(count_scores(g->graph, i) - (int64_t)count) == 1;
    }
    if (is_one_off)
        aotc_diag_append(g->diag,
                         ". Look for a heading in the file, or a class for the background");
    return AOTC_ERR_ARGUMENT;
}

static aotc_status add_labels(const gathering *g, const aotc_label_file *file)
{
    size_t known = g->notes->count;
    for (size_t i = 0; i < count_outputs(g->graph); i++) {
        const char *name = g->graph->outputs.items[i].name;
        if (count_scores(g->graph, i) != (int64_t)file->labels.count ||
            (file->output && strcmp(file->output, name) != 0))
            continue;
        if (has_labels(g->notes, i))
            return aotc_fail(g->diag, AOTC_ERR_ARGUMENT,
                             "output '%s' would get two files of labels; say which is whose, as in "
                             "--labels %s=%s",
                             name, name, file->path);
        AOTC_TRY(add_note(g, (aotc_note){.kind = AOTC_NOTE_LABELS,
                                         .port = (uint32_t)i,
                                         .texts = file->labels.items,
                                         .count = file->labels.count}));
    }
    return g->notes->count > known ? AOTC_OK : refuse_labels(g, file);
}

/* They may be a detector's, or be for an output that was not chosen. */
static aotc_status try_found_labels(gathering g, const aotc_model *model)
{
    aotc_model_sources sources = aotc_model_sources_of(model);
    if (sources.labels_problem)
        aotc_model_notify(model, AOTC_NOTICE_WARNING, "a file of labels was ignored: %s",
                          sources.labels_problem);
    if (!sources.labels)
        return AOTC_OK;
    aotc_diag *diag = g.diag, misfit;
    g.diag = &misfit;
    aotc_status status =
        add_labels(&g, &(aotc_label_file){.path = sources.labels, .labels = sources.class_names});
    if (status == AOTC_ERR_MEMORY)
        return aotc_out_of_memory(diag);
    if (status == AOTC_OK)
        aotc_model_notify(model, AOTC_NOTICE_CHOICE, "using the labels in %s", sources.labels);
    else
        aotc_model_notify(model, AOTC_NOTICE_CHOICE, "the plan gets no labels: %s", misfit.message);
    return AOTC_OK;
}

aotc_status aotc_gather_notes(const aotc_model *model, const aotc_import_options *import,
                              const aotc_annotations *annotations, const aotc_graph *graph,
                              aotc_notes *out_notes, aotc_diag *diag)
{
    *out_notes = (aotc_notes){0};
    gathering g = {.graph = graph, .notes = out_notes, .diag = diag};
    for (size_t i = 0; i < annotations->label_files.count; i++)
        AOTC_TRY(add_labels(&g, &annotations->label_files.items[i]));
    if (annotations->label_files.count == 0)
        AOTC_TRY(try_found_labels(g, model));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const char *order =
            aotc_pixel_order_of(import->pixels, import->pixel_count, graph->inputs.items[i].name);
        if (order)
            AOTC_TRY(add_text(&g, AOTC_NOTE_PIXELS, i, order));
    }
    if (annotations->version)
        AOTC_TRY(add_text(&g, AOTC_NOTE_VERSION, 0, annotations->version));
    aotc_digest_text digest;
    AOTC_TRY(aotc_model_digest(model, &digest, diag));
    return add_text(&g, AOTC_NOTE_DIGEST, 0, digest.text);
}

#include "serve/models/models.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/utf8.h"
#include "base/words.h"
#include "serve/formats/ports.h"
#include "serve/models/batch.h"

#define SUFFIX ".plan"

enum {
    /* Asking works where notification does not: on NFS, and through a link that is swapped. */
    LOOK_NANOSECONDS = 200000000,
    NANOSECONDS_PER_SECOND = 1000000000
};

typedef AOTC_LIST(const char *) path_list;

static int is_plan_entry(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && aotc_ends_with(entry->d_name, SUFFIX);
}

static aotc_status list_folder(const char *folder, aotc_arena *arena, path_list *paths,
                               aotc_diag *diag)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_plan_entry, alphasort);
    if (count < 0)
        return aotc_fail(diag, AOTC_ERR_IO, "%s: %s", folder, strerror(errno));
    bool is_whole = true;
    for (int i = 0; i < count; i++) {
        const char *path = aotc_arena_format(
            arena, "%s%s%s", folder, aotc_ends_with(folder, "/") ? "" : "/", entries[i]->d_name);
        is_whole &= path && aotc_list_push(arena, paths, path);
        free(entries[i]);
    }
    free(entries);
    if (count == 0)
        return aotc_fail(diag, AOTC_ERR_IO, "%s: this folder has no file that ends in " SUFFIX,
                         folder);
    return is_whole ? AOTC_OK : aotc_out_of_memory(diag);
}

static aotc_status list_paths(const aotc_serve_options *options, aotc_arena *arena,
                              path_list *paths, aotc_diag *diag)
{
    for (size_t i = 0; i < options->path_count; i++) {
        const char *path = options->paths[i];
        struct stat file;
        if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
            AOTC_TRY(list_folder(path, arena, paths, diag));
        else if (!aotc_list_push(arena, paths, path))
            return aotc_out_of_memory(diag);
    }
    return AOTC_OK;
}

static aotc_status add_model(aotc_served_models *models, const char *path, aotc_diag *diag)
{
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    size_t length = strlen(file) - (aotc_ends_with(file, SUFFIX) ? strlen(SUFFIX) : 0);
    const char *name = aotc_arena_format(&models->arena, "%.*s", (int)length, file);
    if (!name)
        return aotc_out_of_memory(diag);
    if (!*name || !aotc_is_utf8(name))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%s: a model is named after its file, which needs a name in UTF-8", path);
    for (size_t i = 0; i < models->count; i++) {
        if (strcmp(models->items[i].name, name) == 0)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "%s and %s would both be the model '%s'; rename one",
                             models->items[i].path, path, name);
    }
    models->items[models->count++] =
        (aotc_served_model){.name = name, .path = path, .lock = PTHREAD_MUTEX_INITIALIZER};
    return AOTC_OK;
}

static aotc_file_stamp stamp_of(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return (aotc_file_stamp){0};
    return (aotc_file_stamp){.device = file.st_dev,
                             .inode = file.st_ino,
                             .size = (uint64_t)file.st_size,
                             .modified = file.st_mtim,
                             .changed = file.st_ctim};
}

static bool is_same_stamp(const aotc_file_stamp *a, const aotc_file_stamp *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static void announce(const aotc_served_models *models, const aotc_served_model *model,
                     const char *verb)
{
    const aotc_revision *revision = model->revision;
    aotc_diag batches = {""};
    if (revision->most_batch > 1)
        aotc_diag_set(&batches, ", in batches of up to %" PRId64, revision->most_batch);
    else if (revision->why_alone)
        aotc_diag_set(&batches, ", without batches: %s. --max-batch allows them",
                      revision->why_alone);
    aotc_serve_say(models->options, "%s '%s', version %s, from %s%s", verb, model->name,
                   aotc_served_version(revision->plan), model->path, batches.message);
}

/* The stamp is taken first, so a change during the load leads to another. */
static aotc_status load(const aotc_served_models *models, aotc_served_model *model, aotc_diag *diag)
{
    model->tried = model->seen = stamp_of(model->path);
    aotc_revision *fresh = NULL;
    AOTC_TRY(aotc_revision_load(model->path, models->options, &fresh, diag));
    aotc_status status = aotc_batch_settle(fresh, models->options->most_batch, diag);
    if (status != AOTC_OK) {
        aotc_revision_release(fresh);
        return aotc_annotate(diag, status, "%s", model->path);
    }
    pthread_mutex_lock(&model->lock);
    aotc_revision *old = model->revision;
    model->revision = fresh;
    pthread_mutex_unlock(&model->lock);
    aotc_revision_release(old);
    return AOTC_OK;
}

static void reload(const aotc_served_models *models, aotc_served_model *model)
{
    aotc_diag diag;
    if (load(models, model, &diag) == AOTC_OK) {
        model->reloads++;
        announce(models, model, "reloaded");
    } else {
        model->failed_reloads++;
        aotc_serve_say(models->options, "'%s' keeps its old plan: %s", model->name, diag.message);
    }
}

/* A file that is still being written differs from one look to the next. */
static bool has_settled_anew(aotc_served_model *model)
{
    aotc_file_stamp before = model->seen;
    model->seen = stamp_of(model->path);
    return is_same_stamp(&model->seen, &before) && !is_same_stamp(&model->seen, &model->tried);
}

/* Returns whether someone asked for a reload, or to stop. */
static bool wait_to_look(aotc_served_models *models)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += LOOK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / NANOSECONDS_PER_SECOND;
    until.tv_nsec %= NANOSECONDS_PER_SECOND;
    return sem_timedwait(&models->wake, &until) == 0;
}

static void *watch(void *context)
{
    aotc_served_models *models = context;
    while (!models->should_stop) {
        bool is_asked = wait_to_look(models);
        for (size_t i = 0; i < models->count && !models->should_stop; i++) {
            if (is_asked || has_settled_anew(&models->items[i]))
                reload(models, &models->items[i]);
        }
    }
    return NULL;
}

aotc_status aotc_served_models_open(aotc_served_models *models, const aotc_serve_options *options,
                                    aotc_diag *diag)
{
    models->options = options;
    path_list paths = {0};
    AOTC_TRY(list_paths(options, &models->arena, &paths, diag));
    models->items = aotc_arena_zeroed(&models->arena, paths.count, sizeof *models->items);
    if (!models->items)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < paths.count; i++)
        AOTC_TRY(add_model(models, paths.items[i], diag));
    for (size_t i = 0; i < models->count; i++) {
        AOTC_TRY(load(models, &models->items[i], diag));
        announce(models, &models->items[i], "loaded");
    }
    sem_init(&models->wake, 0, 0);
    models->is_watched = pthread_create(&models->watcher, NULL, watch, models) == 0;
    return models->is_watched ? AOTC_OK : aotc_fail(diag, AOTC_ERR_MEMORY, "cannot start a thread");
}

void aotc_served_models_close(aotc_served_models *models)
{
    if (models->is_watched) {
        models->should_stop = true;
        sem_post(&models->wake);
        pthread_join(models->watcher, NULL);
        sem_destroy(&models->wake);
    }
    for (size_t i = 0; i < models->count; i++)
        aotc_revision_release(models->items[i].revision);
    aotc_arena_release(&models->arena);
}

void aotc_served_models_reload(aotc_served_models *models)
{
    sem_post(&models->wake);
}

aotc_revision *aotc_served_model_hold(aotc_served_model *model)
{
    pthread_mutex_lock(&model->lock);
    aotc_revision *revision = aotc_revision_hold(model->revision);
    pthread_mutex_unlock(&model->lock);
    return revision;
}

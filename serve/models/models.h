/* The models that a server was started with, and the thread that reloads them. */
#ifndef AOTC_SERVE_MODELS_MODELS_H
#define AOTC_SERVE_MODELS_MODELS_H

#include <semaphore.h>

#include "serve/models/revision.h"

/* What tells one content of a file from another. All zero if there is no such file. */
typedef struct aotc_file_stamp {
    uint64_t device, inode, size;
    struct timespec modified, changed;
} aotc_file_stamp;

typedef struct aotc_served_model {
    const char *name, *path;
    atomic_ullong runs, run_nanoseconds, batched_requests, reloads, failed_reloads;

    pthread_mutex_t lock;
    aotc_revision *revision; /* under the lock */
    aotc_file_stamp tried, seen;
} aotc_served_model;

/* A zeroed one is empty. The list does not change once it is open. */
typedef struct aotc_served_models {
    aotc_served_model *items;
    size_t count;

    const aotc_serve_options *options;
    aotc_arena arena;
    pthread_t watcher;
    sem_t wake;
    bool is_watched;
    atomic_bool should_stop;
} aotc_served_models;

/* Loads every plan, or fails. Close them even then. */
aotc_status aotc_served_models_open(aotc_served_models *models, const aotc_serve_options *options,
                                    aotc_diag *diag);
void aotc_served_models_close(aotc_served_models *models);

/* Has every plan loaded again, whether its file has changed or not. Returns at once. */
void aotc_served_models_reload(aotc_served_models *models);

/* The revision that a request which arrives now gets. aotc_revision_release() it. */
aotc_revision *aotc_served_model_hold(aotc_served_model *model);

#endif

/* One loaded plan of a model, and its instances. It lasts as long as a request has it. */
#ifndef AOTC_SERVE_MODELS_REVISION_H
#define AOTC_SERVE_MODELS_REVISION_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "ir/tensor.h"
#include "serve/options.h"

typedef struct aotc_revision {
    aotc_plan *plan;
    bool is_cuda;
    int64_t most_batch;     /* rows; 1 if requests run alone */
    int64_t open_batch;     /* the most rows for a set whose batch is open; 0 if none is used */
    const char *why_alone;  /* if its rows are independent and they do; else NULL */
    uint32_t most_runs;     /* at once */
    uint32_t runs;          /* now; the queue's lock guards it */
    atomic_bool is_failing; /* the GPU failed in the last run, which often only a restart cures */
    bool joins_only_exact_sizes;

    aotc_instance_options settings;
    uint32_t wide_threads; /* for a run that has the machine to itself; 0 if there are none */
    size_t kept_bytes;     /* of an idle instance's grown arena */
    atomic_uint holders;
    atomic_bool is_long; /* enough for more threads to be worth waking */
    pthread_mutex_t lock;
    struct aotc_runner *idle_runners;
} aotc_revision;

/* Fails unless an instance of the plan can be made, and the plan can be served. */
aotc_status aotc_revision_load(const char *path, const aotc_serve_options *options,
                               aotc_revision **out, aotc_diag *diag);
aotc_revision *aotc_revision_hold(aotc_revision *revision);
/* Accepts NULL. */
void aotc_revision_release(aotc_revision *revision);

/* What one run works on. The outputs are put in `arena`. */
typedef struct aotc_run {
    const aotc_tensor *inputs;
    aotc_tensor *outputs;
    aotc_arena *arena;
    uint64_t most_output_bytes;
    bool has_machine; /* nothing else runs or waits */
} aotc_run;

/* Threads: any number may call it at once. Each gets an instance, which is kept for the next. */
aotc_status aotc_revision_run(aotc_revision *revision, const aotc_run *run, aotc_diag *diag);

#endif

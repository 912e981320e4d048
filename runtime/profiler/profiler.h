/* The profiler, as the rest of the runtime and the command use it. */
#ifndef AOTC_RUNTIME_PROFILER_PROFILER_H
#define AOTC_RUNTIME_PROFILER_PROFILER_H

#include <stdatomic.h>
#include <stdio.h>

#include "aotc/profiler.h"
#include "base/clock.h"
#include "runtime/profiler/recording.h"

enum {
    AOTC_PROFILER_MOST_KEPT = 1024
};

typedef enum aotc_profiler_state {
    AOTC_PROFILER_STOPPED,
    AOTC_PROFILER_PAUSED,
    AOTC_PROFILER_RECORDING
} aotc_profiler_state;

/* An open task, or a counter that is not zero. These outlast recordings. */
typedef struct aotc_kept {
    uint64_t id, domain_id;
    int64_t value;    /* the counter's, or when the task began: zero if it is not to be recorded */
    uint32_t thread;  /* zero for a counter */
    uint32_t subject; /* a task's, in the recording in which it began */
    uint32_t lane;    /* likewise */
} aotc_kept;

struct aotc_profiler {
    atomic_uint state; /* changed under the lock, and read without it */
    atomic_uint holders, instances_seen;
    atomic_uint lock;
    aotc_recording recording;
    size_t kept_count;
    aotc_kept kept[AOTC_PROFILER_MOST_KEPT]; /* the oldest first */
};

/* These two accept NULL, and are all that a run pays while nothing is recorded. */
static inline bool aotc_profiler_is_on(const aotc_profiler *profiler)
{
    return profiler &&
           atomic_load_explicit(&profiler->state, memory_order_relaxed) == AOTC_PROFILER_RECORDING;
}

/* Zero unless it is on. */
static inline int64_t aotc_profiler_clock(const aotc_profiler *profiler)
{
    return aotc_profiler_is_on(profiler) ? aotc_nanoseconds() : 0;
}

/* Loops and branches are not timed themselves: the steps inside them are. A renaming is no work. */
static inline bool aotc_step_is_timed(const aotc_plan_step *step)
{
    return step->kind != AOTC_STEP_LOOP && step->kind != AOTC_STEP_BRANCH &&
           !aotc_step_renames(step);
}

/* Which lanes show a span of a step. */
enum {
    AOTC_ON_STREAM = 1, /* only such a span counts in the tables */
    AOTC_ON_THREAD = 2  /* the calling one */
};

typedef struct aotc_step_span {
    uint32_t step, stream, lanes;
    int64_t began, ended;
    const char *choice; /* of a library, which follows the step's label; or NULL */
} aotc_step_span;

/* `instance` is the number of the one that ran the step. */
AOTC_INTERNAL void aotc_profile_step(aotc_profiler *profiler, uint32_t instance,
                                     const aotc_program *program, const aotc_step_span *span);
/* Records a run that ends now. `began` is from aotc_profiler_clock(), and not zero. */
AOTC_INTERNAL void aotc_profile_run(aotc_profiler *profiler, int64_t began);

/* A copy of the recording, to be read at leisure. free() its `events`. */
AOTC_INTERNAL aotc_status aotc_profiler_snapshot(aotc_profiler *profiler, aotc_recording *out_copy,
                                                 aotc_diag *diag);

/* aotc_profiler_report() into a stream, whose errors are the caller's to check. */
AOTC_INTERNAL aotc_status aotc_profiler_write(aotc_profiler *profiler, aotc_report report,
                                              FILE *out, aotc_diag *diag);
/* Spells out control characters and stray bytes, and cuts a long name. */
AOTC_INTERNAL void aotc_write_row_name(FILE *out, const char *name);

#endif

/* An instance: the memory and threads in which a plan's steps run. */
#ifndef AOTC_RUNTIME_INSTANCE_H
#define AOTC_RUNTIME_INSTANCE_H

#include <stdalign.h>

#include "runtime/binding/instances.h"
#include "runtime/custom/steps.h"
#include "runtime/device.h"
#include "runtime/onednn/calls.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/shapes.h"
#include "runtime/profiler/profiler.h"
#include "runtime/seed.h"
#include "runtime/state/state.h"
#include "runtime/streams/streams.h"

/* What belongs to one of the pool's threads. */
typedef struct aotc_workspace {
    /* Names each run of a step: the last that this thread began, and the last to use its scratch.
     */
    alignas(AOTC_CACHE_LINE) uint64_t steps_begun;
    uint64_t scratch_user;
    bool flushing;     /* the thread's present floating-point mode */
    bool in_odd_round; /* of the loop whose steps it is running */
} aotc_workspace;

/* What an instance keeps for one shape set. */
typedef struct aotc_instance_program {
    const aotc_program *program; /* the plan's, or the binding's */
    aotc_binding *binding;       /* NULL unless it is open */
    aotc_room room;
    void **addresses;      /* by operand */
    aotc_caller **callers; /* by thread; NULL without library steps for the CPU */
    aotc_streams *engine;  /* NULL for the serial one, and on a device */
    aotc_custom_steps customs;
} aotc_instance_program;

/* How an instance reaches its profiler. Only aotc_instance_set_profiler() refers to the functions,
 * so a program that never calls it need not hold them. */
typedef struct aotc_timer {
    /* Runs a step on the CPU with `run`, and records it and each thread's share of it. */
    aotc_status (*time_step)(aotc_instance *instance, uint32_t step, uint32_t thread,
                             aotc_status (*run)(void *, uint32_t, uint32_t, aotc_diag *),
                             aotc_diag *diag);
    void (*record_step)(const aotc_instance *instance, const aotc_step_span *span);
    /* Of a run that ends now. `began` is from aotc_profiler_clock(), and not zero. */
    void (*record_run)(aotc_profiler *profiler, int64_t began);
} aotc_timer;

struct aotc_instance {
    aotc_plan *plan;
    const aotc_program *sets;        /* the plan's programs for this processor */
    aotc_instance_program *programs; /* by shape set */
    aotc_buffer *buffers;            /* the caller's inputs, then its outputs */
    size_t *port_order;              /* room to sort them in */
    bool resolved;           /* whether the outputs have the shapes that the inputs give them */
    bool checked;            /* whether no buffer has changed since the last run */
    bool has_results;        /* whether the last run succeeded, and had the present shapes */
    uint32_t first_set;      /* that a run of those buffers starts with */
    aotc_profiler *profiler; /* may be NULL */
    const aotc_timer *timer; /* with a profiler */
    uint32_t number_in_profile;
    aotc_seeding seeding;
    aotc_state *state, *own_state; /* NULL if the plan has none */
    const aotc_state *last_state;  /* that it ran; only to compare with, as it may be gone */
    bool rehearses;                /* runs leave the state as it was */

    aotc_device *device; /* for a CUDA plan */

    /* The program that is being made, run or released, and two of its members. */
    aotc_instance_program *current;
    const aotc_program *program;
    void **addresses;
    int64_t first_row, row_count; /* its part of the batch, if its rows are independent */

    /* The rest is for the CPU. */
    void **ports; /* where the inputs and outputs were when operands were last located */
    const aotc_program *bound; /* and for which program that was */
    aotc_pages memory;         /* the workspaces, their scratch, the arena and the spare rows */
    aotc_growing_room grown;
    aotc_workspace *workspaces;
    unsigned char *spare_rows; /* stand in for the caller's buffers where a batch is too small */
    uint32_t threads;
    aotc_pool *pool;
};

static inline void *aotc_instance_scratch(const aotc_instance *instance, uint32_t thread)
{
    const aotc_room *room = &instance->current->room;
    return room->scratch + thread * room->scratch_stride;
}

static inline void aotc_instance_select_set(aotc_instance *instance, uint32_t set)
{
    instance->current = &instance->programs[set];
    instance->program = instance->current->program;
    instance->addresses = instance->current->addresses;
}

/* Where each space starts. */
typedef struct aotc_spaces {
    void *arena, *weights, *host;
    void *const *ports;
    void *tables, *key;
} aotc_spaces;

AOTC_INTERNAL void aotc_instance_locate_operands(aotc_instance *instance,
                                                 const aotc_spaces *spaces);

/* Fails if a buffer is not set, does not fit the others, or overlaps an output. */
AOTC_INTERNAL aotc_status aotc_instance_check_buffers(aotc_instance *instance, aotc_diag *diag);

/* The share of a caller's buffer that the current program is to read or write. It may be smaller
 * than the program's port. */
typedef struct aotc_part {
    unsigned char *start;
    size_t bytes;
} aotc_part;

AOTC_INTERNAL aotc_part aotc_instance_part(const aotc_instance *instance, size_t port);
/* Before and after a program runs on the CPU. */
AOTC_INTERNAL void aotc_instance_bind_part(aotc_instance *instance);
AOTC_INTERNAL void aotc_instance_return_part(const aotc_instance *instance);

/* An aotc_step_runner's function, whose context is an instance. */
AOTC_INTERNAL aotc_status aotc_run_step(void *instance, uint32_t step, uint32_t thread,
                                        aotc_diag *diag);

/* The parts of running a step that are the same on every device. */
AOTC_INTERNAL aotc_status aotc_run_routine_step(const aotc_program *program,
                                                const aotc_plan_step *step, void *const *addresses,
                                                void *scratch, aotc_diag *diag);
/* `stream` is that of a step on a device, and else NULL. */
AOTC_INTERNAL aotc_status aotc_run_custom_step(const aotc_instance *instance, uint32_t step,
                                               void *stream, aotc_diag *diag);
AOTC_INTERNAL aotc_status aotc_find_piece(int64_t piece, uint64_t piece_bytes, uint64_t all_bytes,
                                          uint64_t *out_start, aotc_diag *diag);

/* Puts the calling thread, whose workspace this is, in the given mode. */
AOTC_INTERNAL void aotc_workspace_set_mode(aotc_workspace *workspace, bool flush);

#endif

/* An instance: the memory and threads in which a plan's steps run. */
#ifndef AOTC_RUNTIME_INSTANCE_H
#define AOTC_RUNTIME_INSTANCE_H

#include <stdalign.h>

#include "runtime/device.h"
#include "runtime/shared.h"
#include "runtime/streams/streams.h"

/* What belongs to one of the pool's threads. */
typedef struct aotc_workspace {
    alignas(AOTC_CACHE_LINE) void *scratch;
    /* Names each run of a step: the last that this thread began, and the last to use its scratch.
     */
    uint64_t steps_begun, scratch_user;
    aotc_caller *caller;
    bool flushing; /* the thread's present floating-point mode */
} aotc_workspace;

struct aotc_instance {
    aotc_plan *plan;
    void **addresses;    /* by operand */
    void **ports;        /* the caller's inputs, then its outputs; NULL until set */
    bool bound;          /* whether no port has moved since the last run */
    aotc_device *device; /* for a CUDA plan, which uses none of the rest */

    aotc_pages memory; /* the workspaces, their scratch, and the arena */
    aotc_workspace *workspaces;
    unsigned char *arena;
    uint32_t threads;
    aotc_pool *pool;
    aotc_streams *engine; /* NULL for the serial one */
};

/* Where each space starts. */
typedef struct aotc_spaces {
    void *arena, *weights, *host;
    void *const *ports;
} aotc_spaces;

void aotc_instance_locate_operands(aotc_instance *instance, const aotc_spaces *spaces);

/* Takes up ports that have moved. Fails if one is not set, or overlaps an output. */
aotc_status aotc_instance_bind_ports(aotc_instance *instance, aotc_diag *diag);

/* An aotc_step_runner's function, whose context is an instance. */
aotc_status aotc_run_step(void *instance, uint32_t step, uint32_t thread, aotc_diag *diag);

/* The parts of running a step that are the same on every device. */
aotc_status aotc_run_routine_step(const aotc_plan *plan, const aotc_plan_step *step,
                                  void *const *addresses, void *scratch, aotc_diag *diag);
aotc_status aotc_find_piece(int64_t piece, uint64_t piece_bytes, uint64_t all_bytes,
                            uint64_t *out_start, aotc_diag *diag);
/* Starts the message with the step's first layer. */
void aotc_blame_step(const aotc_plan *plan, uint32_t step, aotc_diag *diag);

/* Puts the calling thread, whose workspace this is, in the given mode. */
void aotc_workspace_set_mode(aotc_workspace *workspace, bool flush);

#endif

/* An instance: the memory and threads in which a plan's steps run. */
#ifndef AOTC_RUNTIME_INSTANCE_H
#define AOTC_RUNTIME_INSTANCE_H

#include <stdalign.h>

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
    aotc_pages memory; /* the workspaces, their scratch, and the arena */
    aotc_workspace *workspaces;
    unsigned char *arena;
    uint32_t threads;
    void **addresses; /* by operand */
    void **ports;     /* the inputs, then the outputs; NULL until set */
    bool bound;       /* whether `addresses` is up to date with `ports` */
    aotc_pool *pool;
    aotc_streams *engine; /* NULL for the serial one */
};

/* Brings the operands' addresses up to date. Fails if a port is not set or overlaps an output. */
aotc_status aotc_instance_bind_ports(aotc_instance *instance, aotc_diag *diag);

/* An aotc_step_runner's function, whose context is an instance. */
aotc_status aotc_run_step(void *instance, uint32_t step, uint32_t thread, aotc_diag *diag);

/* Puts the calling thread, whose workspace this is, in the given mode. */
void aotc_workspace_set_mode(aotc_workspace *workspace, bool flush);

#endif

/* What an aotc_state holds, and how it stands in for the caller's buffers at a program's last
 * inputs and outputs. The functions here accept NULL, the state of a plan that has none. */
#ifndef AOTC_RUNTIME_STATE_STATE_H
#define AOTC_RUNTIME_STATE_STATE_H

#include <stdatomic.h>

#include "aotc/state.h"
#include "runtime/plan/shapes.h"
#include "runtime/state/store.h"

struct aotc_state {
    aotc_plan *plan;
    atomic_uint holders;                /* the caller, and each instance */
    const aotc_instance *last_instance; /* to run it, unless it has been changed since */
    size_t count;
    aotc_store stores[];
};

/* Checks the states of a program whose other records have been checked. */
AOTC_INTERNAL aotc_status aotc_program_check_states(const aotc_program *program, aotc_diag *diag);

/* Gives the inputs' buffers the state's shapes. True if they had others. */
AOTC_INTERNAL bool aotc_state_show(const aotc_state *state, aotc_buffer *buffers);
/* Before a run of `program`, which is bound to those shapes: makes room for what it will write, and
 * points the buffers there. After a failure the state holds what it did. */
AOTC_INTERNAL aotc_status aotc_state_lend(aotc_state *state, const aotc_program *program,
                                          aotc_buffer *buffers, aotc_diag *diag);
/* After that run has succeeded. */
AOTC_INTERNAL void aotc_state_advance(aotc_state *state, const aotc_program *program,
                                      aotc_buffer *buffers);

#endif

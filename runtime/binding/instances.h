/* What an instance needs for a shape set whose sizes vary. */
#ifndef AOTC_RUNTIME_BINDING_INSTANCES_H
#define AOTC_RUNTIME_BINDING_INSTANCES_H

#include "runtime/binding/binding.h"
#include "runtime/host/system.h"
#include "runtime/plan/shapes.h"

/* Where a program's steps work on the CPU. */
typedef struct aotc_room {
    unsigned char *arena;
    unsigned char *scratch; /* the first thread's */
    size_t scratch_stride;
} aotc_room;

enum {
    /* Room grows by this share more than it must, so that rising sizes seldom move it. */
    AOTC_HEADROOM_DIVISOR = 2
};

/* The scratch and arena that an instance's open programs share. */
typedef struct aotc_growing_room {
    aotc_pages pages;
    uint64_t arena_limit;
} aotc_growing_room;

/* Binds the program to the inputs, which match it, unless its arena would pass the limit. */
AOTC_INTERNAL aotc_status aotc_binding_take_inputs(aotc_binding *binding,
                                                   const aotc_buffer *buffers, uint64_t arena_limit,
                                                   aotc_diag *diag);
AOTC_INTERNAL aotc_status aotc_binding_find_room(const aotc_binding *binding, uint32_t threads,
                                                 aotc_growing_room *grown, aotc_room *out_room,
                                                 aotc_diag *diag);
/* After any program has run: if its sizes vary, gives each output its true shape. The counts are at
 * `addresses`, by operand, unless they have been `fetched` from a device, by axis. */
AOTC_INTERNAL aotc_status aotc_count_outputs(const aotc_program *program, void *const *addresses,
                                             const int64_t *fetched, aotc_buffer *buffers,
                                             aotc_diag *diag);

#endif

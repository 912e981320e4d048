/* What an instance of a CUDA plan holds, and the parts that work on it. Device addresses are kept
 * as void pointers, which is how the libraries take them. All of these functions need the context
 * to be current, and those that create do nothing once `calls` has failed. */
#ifndef AOTC_RUNTIME_CUDA_STATE_H
#define AOTC_RUNTIME_CUDA_STATE_H

#include <sys/types.h>

#include "base/checked.h"
#include "runtime/cuda/api.h"
#include "runtime/instance.h"

/* A plan's mutable tables on one device. */
typedef struct aotc_mirror {
    CUdeviceptr memory;
    CUstream stream;          /* for the copies; it waits for every run that has been enqueued */
    _Atomic uint64_t version; /* of the host's tables, when they were last copied */
} aotc_mirror;

/* The weights and kernels of one program on one device, which its instances there share. */
typedef struct aotc_resident {
    struct aotc_resident *next;
    CUdevice device;
    size_t users;
    CUdeviceptr weights;
    aotc_mirror *mirror;  /* NULL without tables; it goes with the weights */
    bool borrows_weights; /* from the first shape set, which every instance also holds */
    bool launches_early;  /* its kernels wait for those before them, so the stream need not */
    CUmodule *modules;    /* by part */
    size_t module_count;
    CUfunction functions[]; /* by launch */
} aotc_resident;

/* One stream, with all that must not be shared between streams. */
typedef struct aotc_lane {
    CUstream stream;
    cudnnHandle_t cudnn;
    cublasLtHandle_t cublas;
    void *scratch, *tickets, *workspace;
    CUevent joint; /* forks the others from the first lane, or joins this one to it */
    bool is_forked;
    bool follows_kernel; /* whether nothing but a kernel comes just before what is queued next */
} aotc_lane;

/* A library step, planned. Each kind keeps this as its first member. */
typedef struct aotc_product aotc_product;
struct aotc_product {
    /* Once the lane has its workspace. NULL if there is nothing to do. */
    void (*bind)(aotc_cuda_calls *calls, aotc_product *product);
    void (*issue)(aotc_cuda_calls *calls, const aotc_product *product);
    void (*destroy)(aotc_cuda_calls *calls, aotc_product *product);
    const aotc_plan_call *call;
    aotc_lane *lane;
    uint32_t flags;  /* the step's, without any epilogue that is left to its kernel */
    uint32_t engine; /* as in its slice */
    void *source, *weights, *bias, *residual, *result;
    uint64_t workspace_bytes;
    char choice[64]; /* the library's, to follow the step's label in a profile */
};

/* Plan `wanted`, whose functions are not set. They give NULL, and fail, if the library cannot. */
AOTC_INTERNAL aotc_product *aotc_cuda_plan_conv(aotc_cuda_calls *calls, const aotc_product *wanted);
AOTC_INTERNAL aotc_product *aotc_cuda_plan_matmul(aotc_cuda_calls *calls,
                                                  const aotc_product *wanted);

enum {
    AOTC_CUDA_TIMED_STEPS = 1024 /* in a batch */
};

/* Its events are made when they are first needed. */
typedef struct aotc_timed_step {
    CUevent before, after;
    uint32_t step;
} aotc_timed_step;

typedef struct aotc_cuda_timing {
    bool wanted; /* only while a profiled run is being issued */
    CUevent origin;
    int64_t origin_time;
    uint32_t count;
    aotc_timed_step steps[AOTC_CUDA_TIMED_STEPS];
} aotc_cuda_timing;

/* Memory of the device, or pinned memory of the host. */
typedef struct aotc_cuda_block {
    void *start;
    uint64_t bytes;
} aotc_cuda_block;

/* Where steps work. All fixed shape sets share one room, and all open ones another, which grows. */
typedef struct aotc_cuda_room {
    aotc_cuda_block memory; /* the arena, the scratch, and stand-ins for the inputs and outputs */
    aotc_cuda_block workspaces;
    aotc_cuda_block host; /* AOTC_SPACE_HOST */
    aotc_pages routine_scratch;
} aotc_cuda_room;

/* Steps that one graph holds or, without one, that are issued one by one. */
typedef struct aotc_stretch {
    uint32_t first, end;
    CUgraph graph;
    CUgraphExec executable;
} aotc_stretch;

/* A captured launch that must be told when an input or output moves. */
typedef struct aotc_port_launch {
    const aotc_stretch *stretch;
    CUgraphNode node;
    uint32_t step, launch;
} aotc_port_launch;

/* What is made for a shape set at one size. */
typedef struct aotc_variant {
    struct aotc_variant *next;
    aotc_product **products; /* by step */
    bool has_run, was_captured;
    aotc_stretch *stretches; /* NULL unless the capture succeeded */
    uint32_t stretch_count, graph_count;
    aotc_port_launch *port_launches;
    uint32_t port_launch_count;
    void **captured_ports; /* where the graphs take the inputs and outputs to be */
    int64_t symbols[];
} aotc_variant;

typedef struct aotc_cuda_set {
    aotc_resident *resident;
    bool *is_movable;       /* by port: only a few launches touch it, so it may be anywhere */
    aotc_variant *variants; /* the one in use, and then those that were, the latest first */
} aotc_cuda_set;

/* An input or an output in the present run. */
typedef struct aotc_cuda_port {
    void *stand_in; /* in the room */
    aotc_part callers;
    bool is_pageable;
    void *staged; /* where an output waits for the host to take it, or NULL */
    /* Where a state's cache was in the last run, and how many rows it had room for. */
    void *cached_at;
    int64_t cached_capacity;
} aotc_cuda_port;

/* Where the last run is, if the host has not waited for it. */
typedef enum aotc_cuda_backlog {
    AOTC_BACKLOG_NONE,
    AOTC_BACKLOG_ON_LANES,
    AOTC_BACKLOG_ON_CALLERS_STREAM
} aotc_cuda_backlog;

typedef struct aotc_cuda_state {
    aotc_device base;
    aotc_instance *instance;
    aotc_cuda_api api;
    pid_t process;
    CUdevice device;
    CUcontext context;
    bool wants_graphs;
    aotc_cuda_set *sets;

    aotc_lane *lanes; /* runs begin and end on the first */
    uint32_t lane_count, event_count;
    CUevent *events;     /* the plan's */
    bool *is_signalled;  /* by event: among the steps that are being issued together */
    CUevent entry, exit; /* tie a run to the caller's stream */
    aotc_cuda_backlog backlog;

    aotc_cuda_room fixed_room, open_room;
    aotc_cuda_block tickets; /* each lane's, and then the key */
    aotc_cuda_block staging; /* pinned, for the caller's pageable memory */
    uint64_t staged_bytes;
    void *key; /* AOTC_SPACE_KEY */

    const aotc_variant *placed; /* whose places the arena, the ports and the lanes have */
    void *arena;
    aotc_cuda_port *ports;
    void **port_addresses; /* where the steps find them */
    void **parameters;     /* room for any kernel's */
    int64_t *counts;       /* by axis: those of outputs whose size depends on the data */
    int64_t round;         /* of the innermost loop that is being issued */
    const aotc_stretch *capturing;
    aotc_status capture_status;
    aotc_diag capture_diag;
    aotc_cuda_timing timing;
} aotc_cuda_state;

/* These three go by the instance's current shape set. */
static inline aotc_cuda_set *aotc_cuda_set_of(const aotc_cuda_state *state)
{
    return &state->sets[state->instance->current - state->instance->programs];
}

static inline aotc_variant *aotc_variant_of(const aotc_cuda_state *state)
{
    return aotc_cuda_set_of(state)->variants;
}

static inline aotc_cuda_room *aotc_cuda_room_of(aotc_cuda_state *state)
{
    return aotc_program_is_open(state->instance->program) ? &state->open_room : &state->fixed_room;
}

static inline bool aotc_port_is_cache(const aotc_program *program, size_t port)
{
    const aotc_plan_state *carried = aotc_state_at(program, port);
    return carried && carried->axis != AOTC_PLAN_NONE;
}

/* The input or output that an operand lies in, or AOTC_PLAN_NONE. */
static inline uint32_t aotc_port_of(const aotc_program *program, const aotc_plan_operand *operand)
{
    if (operand->space == AOTC_SPACE_OUTPUT)
        return program->record->inputs.count + operand->port;
    return operand->space == AOTC_SPACE_INPUT ? operand->port : AOTC_PLAN_NONE;
}

static inline aotc_lane *aotc_lane_of(const aotc_cuda_state *state, const aotc_plan_step *step)
{
    return &state->lanes[step->stream % state->lane_count];
}

static inline CUdeviceptr aotc_device_address(const void *address)
{
    return (CUdeviceptr)(uintptr_t)address;
}

static inline void *aotc_device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

/* Zeroed host memory, or NULL and a failure. */
AOTC_INTERNAL void *aotc_cuda_calloc(aotc_cuda_calls *calls, size_t count, size_t size);
/* Between any two kinds of memory. Accepts zero bytes. */
AOTC_INTERNAL void aotc_cuda_copy(aotc_cuda_calls *calls, void *to, const void *from,
                                  uint64_t bytes, CUstream stream);
/* Unlike a copy from the host, this keeps its value in a captured graph, and in a queue. */
AOTC_INTERNAL void aotc_cuda_set_int64(aotc_cuda_calls *calls, void *to, uint64_t value,
                                       CUstream stream);

/* resident.c: for the current shape set. */
AOTC_INTERNAL void aotc_resident_join(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_resident_leave(aotc_cuda_calls *calls, aotc_cuda_state *state);

/* mirror.c. Refreshing needs the tables to be held, and comes before a run's first step. */
AOTC_INTERNAL aotc_mirror *aotc_mirror_create(aotc_cuda_calls *calls, const aotc_program *program);
AOTC_INTERNAL void aotc_mirror_destroy(aotc_cuda_calls *calls, aotc_mirror *mirror);
AOTC_INTERNAL void aotc_mirror_refresh(aotc_cuda_calls *calls, const aotc_cuda_state *state);
/* The weights, less those at their end that only the tables are filled from. */
AOTC_INTERNAL size_t aotc_weight_bytes_for_steps(const aotc_program *program);

/* prepare.c: lanes, and all that the fixed shape sets need. Releasing accepts a state that is half
 * made. */
AOTC_INTERNAL void aotc_cuda_prepare(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_release(aotc_cuda_calls *calls, aotc_cuda_state *state);

/* rooms.c. A block that must grow loses its contents. */
AOTC_INTERNAL void aotc_cuda_reserve(aotc_cuda_calls *calls, aotc_cuda_block *block, uint64_t bytes,
                                     bool on_host);
AOTC_INTERNAL void aotc_cuda_free(aotc_cuda_calls *calls, aotc_cuda_block *block, bool on_host);

typedef struct aotc_room_needs {
    uint64_t memory, workspaces, host, routine_scratch;
} aotc_room_needs;

/* Gives the current variant its places in its room, and raises `needs` to what they take. */
AOTC_INTERNAL void aotc_cuda_place(aotc_cuda_state *state, aotc_room_needs *needs);
AOTC_INTERNAL void aotc_cuda_locate_operands(aotc_cuda_state *state);
AOTC_INTERNAL bool aotc_room_holds(const aotc_cuda_room *room, aotc_room_needs needs);
AOTC_INTERNAL void aotc_room_grow(aotc_cuda_calls *calls, aotc_cuda_room *room,
                                  aotc_room_needs needs);
AOTC_INTERNAL void aotc_room_release(aotc_cuda_calls *calls, aotc_cuda_room *room);

/* variants.c */
AOTC_INTERNAL void aotc_cuda_make_fixed_variants(aotc_cuda_calls *calls, aotc_cuda_state *state);
/* For an open shape set that has just been bound. */
AOTC_INTERNAL void aotc_cuda_choose_variant(aotc_cuda_calls *calls, aotc_cuda_state *state);
/* Those of all open shape sets, or of all fixed ones, and their room. The device is idle. */
AOTC_INTERNAL void aotc_cuda_drop_variants(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                           bool open);

/* products.c: the current variant's. Planning needs its memory, and binding its workspaces too. */
AOTC_INTERNAL void aotc_cuda_plan_products(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_bind_products(aotc_cuda_calls *calls, aotc_cuda_state *state);
/* The libraries load and allocate on their first call, which a capture forbids. */
AOTC_INTERNAL void aotc_cuda_warm_up_products(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_destroy_handles(aotc_cuda_calls *calls, aotc_lane *lane);

/* graphs.c: the current variant's. A failed capture only leaves its reason in the state. */
AOTC_INTERNAL void aotc_cuda_capture(aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_find_movable_ports(aotc_cuda_calls *calls, aotc_cuda_state *state);
/* After a kernel step's launch, while it is being captured. */
AOTC_INTERNAL void aotc_cuda_note_launch(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                         uint32_t step, uint32_t launch);
/* Tells the graphs of the inputs and outputs that have moved. Queued runs stay as they are. */
AOTC_INTERNAL void aotc_cuda_follow_ports(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_release_graphs(aotc_cuda_calls *calls, aotc_variant *variant);
/* No instance in the process captures between these two. */
AOTC_INTERNAL void aotc_cuda_hold_off_captures(void);
AOTC_INTERNAL void aotc_cuda_allow_captures(void);

/* transfers.c: between the caller's buffers and the device. */
typedef struct aotc_cuda_route {
    CUstream stream;
    bool host_waits; /* for the run's end, and has waited for all before it */
} aotc_cuda_route;

AOTC_INTERNAL void aotc_cuda_reserve_staging(aotc_cuda_calls *calls, aotc_cuda_state *state);
/* Decides where the steps find the inputs and outputs, and locates their operands. */
AOTC_INTERNAL void aotc_cuda_place_ports(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_send_inputs(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                         aotc_cuda_route route);
AOTC_INTERNAL void aotc_cuda_fetch_outputs(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                           aotc_cuda_route route);
/* Once the host has waited. */
AOTC_INTERNAL void aotc_cuda_take_staged_outputs(const aotc_cuda_state *state);

/* caches.c: before and after a run's steps. The host must wait for both. */
AOTC_INTERNAL void aotc_cuda_send_caches(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                         CUstream stream);
AOTC_INTERNAL void aotc_cuda_fetch_caches(aotc_cuda_calls *calls, const aotc_cuda_state *state,
                                          CUstream stream);

/* run.c */
AOTC_INTERNAL void aotc_cuda_run(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                 aotc_observer *observer, void *context);
AOTC_INTERNAL void aotc_cuda_enqueue(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                     CUstream stream);

/* observe.c: runs the steps one at a time, and shows each to the observer. */
AOTC_INTERNAL void aotc_cuda_observe_steps(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                           aotc_observer *observer, void *context);

/* guards.c. Checking needs the device to be idle. */
AOTC_INTERNAL bool aotc_cuda_has_guards(const aotc_program *program);
AOTC_INTERNAL void aotc_cuda_clear_guards(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_check_guards(aotc_cuda_calls *calls, const aotc_cuda_state *state);

/* issue.c: queues the step on its lane, and waits for that only where the host has to read
 * something. */
AOTC_INTERNAL aotc_status aotc_cuda_issue_step(aotc_cuda_state *state, uint32_t step,
                                               aotc_diag *diag);
/* One of a step's launches. Its parameters last until the next is described. */
AOTC_INTERNAL CUDA_KERNEL_NODE_PARAMS aotc_cuda_describe_launch(const aotc_cuda_state *state,
                                                                uint32_t step, uint32_t launch);

/* timing.c: queues a step with `issue`, between two events. Reading them waits for the device. */
AOTC_INTERNAL aotc_status aotc_cuda_time_step(aotc_cuda_state *state, uint32_t step,
                                              aotc_status (*issue)(aotc_cuda_state *, uint32_t,
                                                                   aotc_diag *),
                                              aotc_diag *diag);
AOTC_INTERNAL void aotc_cuda_read_timing(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_release_timing(aotc_cuda_calls *calls, aotc_cuda_timing *timing);

/* measure.c: in nanoseconds. It spoils what the last run left in the device's memory. */
AOTC_INTERNAL int64_t aotc_cuda_measure_step(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                             uint32_t step);

/* streams.c: queues steps on their lanes, after what is on the first and before what will be. */
AOTC_INTERNAL void aotc_cuda_issue_steps(aotc_cuda_calls *calls, aotc_cuda_state *state,
                                         uint32_t first, uint32_t end);
/* Leaves nothing of the instance's running, whatever has failed before. */
AOTC_INTERNAL void aotc_cuda_wait_until_idle(aotc_cuda_calls *calls, aotc_cuda_state *state);

/* loops.c */

AOTC_INTERNAL void aotc_cuda_enter_round(aotc_instance *instance, const aotc_plan_step *head,
                                         uint64_t round);
/* Brings carried values to where the plan has them. Returns whether that took a copy. */
AOTC_INTERNAL bool aotc_cuda_leave_loop(aotc_cuda_calls *calls, aotc_instance *instance,
                                        const aotc_plan_step *head, CUstream stream);

#endif

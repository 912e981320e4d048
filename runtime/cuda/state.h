/* What an instance of a CUDA plan holds, and the parts that work on it. Device addresses are kept
 * as void pointers, which is how the libraries take them. All of these functions need the context
 * to be current, and those that create do nothing once `calls` has failed. */
#ifndef AOTC_RUNTIME_CUDA_STATE_H
#define AOTC_RUNTIME_CUDA_STATE_H

#include <sys/types.h>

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
    CUmodule module;
    CUfunction functions[]; /* by launch */
} aotc_resident;

/* One stream, with all that must not be shared between streams. */
typedef struct aotc_lane {
    CUstream stream;
    cudnnHandle_t cudnn;
    cublasLtHandle_t cublas;
    void *scratch, *tickets, *workspace;
    uint64_t scratch_bytes, workspace_bytes;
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
    uint32_t flags; /* the step's, without any epilogue that is left to its kernel */
    void *source, *weights, *bias, *residual, *result;
    uint64_t workspace_bytes;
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

typedef struct aotc_cuda_state {
    aotc_device base;
    aotc_instance *instance;
    aotc_cuda_api api;
    pid_t process;
    CUdevice device;
    CUcontext context;
    aotc_resident *resident;

    aotc_lane *lanes; /* runs begin and end on the first */
    uint32_t lane_count;
    aotc_streams *engine; /* NULL with one lane */
    CUevent entry, exit;  /* tie a run to the caller's stream */
    CUgraphExec graph;    /* NULL where the steps are issued one by one */
    aotc_status capture_status;
    aotc_diag capture_diag;

    CUdeviceptr memory, workspaces;
    void *key;    /* AOTC_SPACE_KEY */
    void *host;   /* pinned: AOTC_SPACE_HOST */
    void **ports; /* the device's own copies of the inputs, then of the outputs */
    aotc_pages routine_scratch;
    aotc_product **products; /* by step */
    void **parameters;       /* room for any kernel's */
    int64_t round;           /* of the innermost loop that is being issued */
    aotc_cuda_timing timing;
} aotc_cuda_state;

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

/* resident.c */
AOTC_INTERNAL void aotc_resident_join(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_resident_leave(aotc_cuda_calls *calls, aotc_cuda_state *state);

/* mirror.c. Refreshing needs the tables to be held, and comes before a run's first step. */
AOTC_INTERNAL aotc_mirror *aotc_mirror_create(aotc_cuda_calls *calls, const aotc_program *program);
AOTC_INTERNAL void aotc_mirror_destroy(aotc_cuda_calls *calls, aotc_mirror *mirror);
AOTC_INTERNAL void aotc_mirror_refresh(aotc_cuda_calls *calls, const aotc_cuda_state *state);
/* The weights, less those at their end that only the tables are filled from. */
AOTC_INTERNAL size_t aotc_weight_bytes_for_steps(const aotc_program *program);

/* prepare.c: lanes, memory and products. Releasing accepts a state that is half made. */
AOTC_INTERNAL void aotc_cuda_prepare(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_release(aotc_cuda_calls *calls, aotc_cuda_state *state);

/* issue.c: an aotc_step_runner's function, whose context is a state. It queues the step on its
 * lane, and waits for that only where the host has to read something. */
AOTC_INTERNAL aotc_status aotc_cuda_issue_step(void *state, uint32_t step, uint32_t unused,
                                               aotc_diag *diag);

/* timing.c: queues a step with `issue`, between two events. Reading them waits for the device. */
AOTC_INTERNAL aotc_status aotc_cuda_time_step(aotc_cuda_state *state, uint32_t step,
                                              aotc_status (*issue)(aotc_cuda_state *, uint32_t,
                                                                   aotc_diag *),
                                              aotc_diag *diag);
AOTC_INTERNAL void aotc_cuda_read_timing(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_release_timing(aotc_cuda_calls *calls, aotc_cuda_timing *timing);

/* streams.c: the engine. Its runs return once all is queued, and joined to the first lane. */
AOTC_INTERNAL void aotc_cuda_streams_create(aotc_cuda_calls *calls, aotc_cuda_state *state);
AOTC_INTERNAL void aotc_cuda_streams_release(aotc_cuda_calls *calls, aotc_cuda_state *state);

#endif

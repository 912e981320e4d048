/* The aotc runtime: loads a plan and runs it.
 *
 *     aotc_plan_load -> aotc_instance_create -> aotc_instance_set_input and _set_output
 *                    -> aotc_instance_run, as often as you like -> aotc_instance_destroy
 *                    -> aotc_plan_release
 *
 * Where a plan has open extents, ask aotc_instance_output() for the outputs' sizes once the inputs
 * are set.
 *
 * No call aborts, exits or prints. A call that fails returns a status, says why in `diag` unless
 * that is NULL, sets its `out` pointer to NULL and holds nothing. Any thread may release any
 * object, and nothing has to be released before the process exits. */
#ifndef AOTC_RUNTIME_H
#define AOTC_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "aotc/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct aotc_plan aotc_plan;
typedef struct aotc_signature aotc_signature;
typedef struct aotc_instance aotc_instance;

/* This runtime's release, such as "0.1.0". */
AOTC_API const char *aotc_version(void);

/* Reads and checks a plan file, which the plan then no longer needs. A plan holds machine code:
 * trust it as you would a shared library.
 * Threads:   a loaded plan may be used by any number of threads at once.
 * Failure:   AOTC_ERR_IO; AOTC_ERR_FORMAT for a damaged file; AOTC_ERR_UNSUPPORTED for a plan
 *            that is newer than this runtime; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_plan_load(const char *path, aotc_plan **out,
                                                  aotc_diag *diag);

/* The same, but maps the file, so that processes which load it share one copy of the weights.
 * Ownership: nobody writes into the file, as cp would, until the plan and its instances end. It may
 *            be deleted, or have another renamed over it. */
AOTC_API AOTC_MUST_USE aotc_status aotc_plan_load_mapped(const char *path, aotc_plan **out,
                                                         aotc_diag *diag);

/* The same for a plan in memory.
 * Ownership: `bytes` is aligned to 64 and stays as it is until the plan and its instances end. */
AOTC_API AOTC_MUST_USE aotc_status aotc_plan_load_memory(const void *bytes, size_t size,
                                                         aotc_plan **out, aotc_diag *diag);

/* Gives up the caller's hold on the plan, which ends with its last instance. Accepts NULL. */
AOTC_API void aotc_plan_release(aotc_plan *plan);

/* The plan's inputs and outputs, in its first shape set. A signature lasts as long as its plan; an
 * index past the last gives NULL. An open axis has its typical extent there. */
AOTC_API size_t aotc_plan_input_count(const aotc_plan *plan);
AOTC_API size_t aotc_plan_output_count(const aotc_plan *plan);
AOTC_API const aotc_signature *aotc_plan_input(const aotc_plan *plan, size_t index);
AOTC_API const aotc_signature *aotc_plan_output(const aotc_plan *plan, size_t index);

/* The same for each set of shapes that the plan was compiled for. Names and types are the same in
 * all sets. */
AOTC_API size_t aotc_plan_shape_set_count(const aotc_plan *plan);
AOTC_API const aotc_signature *aotc_plan_shape_set_input(const aotc_plan *plan, size_t set,
                                                         size_t index);
AOTC_API const aotc_signature *aotc_plan_shape_set_output(const aotc_plan *plan, size_t set,
                                                          size_t index);
/* Whether every set also takes any other extent, the same for all inputs, along their first axis.
 * That is so where the compiler has shown that no row affects another's results. */
AOTC_API bool aotc_plan_takes_any_batch(const aotc_plan *plan);

/* Whether it runs on a GPU, and so takes buffers there too. */
AOTC_API bool aotc_plan_is_for_cuda(const aotc_plan *plan);

/* What the plan says of its model. Each text lasts as long as the plan, and is NULL where the plan
 * has none. The version is that of --model-version. The digest is "sha256:" and that of the graph's
 * file followed by those of its weights. */
AOTC_API const char *aotc_plan_model_version(const aotc_plan *plan);
AOTC_API const char *aotc_plan_source_digest(const aotc_plan *plan);
/* An output's labels name the positions on its last axis that is not 1. They are UTF-8, and may
 * hold any character: escape them where you write them. */
AOTC_API size_t aotc_plan_label_count(const aotc_plan *plan, size_t output);
AOTC_API const char *aotc_plan_label(const aotc_plan *plan, size_t output, size_t index);
/* For an input that --pixels made: "rgb", "bgr", "rgba", "bgra" or "gray". */
AOTC_API const char *aotc_plan_pixel_order(const aotc_plan *plan, size_t input);

AOTC_API const char *aotc_signature_name(const aotc_signature *signature);
AOTC_API aotc_dtype aotc_signature_dtype(const aotc_signature *signature);
AOTC_API size_t aotc_signature_rank(const aotc_signature *signature);
AOTC_API const int64_t *aotc_signature_shape(const aotc_signature *signature);
AOTC_API size_t aotc_signature_bytes(const aotc_signature *signature);

typedef enum aotc_axis_kind {
    AOTC_AXIS_FIXED = 0,
    AOTC_AXIS_OPEN = 1,   /* an input's that the caller chooses, or an output's that follows */
    AOTC_AXIS_COUNTED = 2 /* an output's that depends on the data: the shape gives its capacity */
} aotc_axis_kind;

/* These describe a plan's signatures. In an instance's, only counted axes are not fixed. */
AOTC_API aotc_axis_kind aotc_signature_axis_kind(const aotc_signature *signature, size_t axis);
/* A name such as "H", or for an output perhaps a formula in names; NULL for a fixed axis. Axes of
 * one name have one extent. */
AOTC_API const char *aotc_signature_axis_name(const aotc_signature *signature, size_t axis);
/* Bounds on an axis. Within those of an input, a layer may still refuse a size. */
AOTC_API int64_t aotc_signature_axis_least(const aotc_signature *signature, size_t axis);
AOTC_API int64_t aotc_signature_axis_most(const aotc_signature *signature, size_t axis);

/* Results are the same, bit for bit, under every engine and with any number of threads. */
typedef enum aotc_engine {
    AOTC_ENGINE_DEFAULT = 0, /* streams, if there are several of them and several threads */
    AOTC_ENGINE_SERIAL = 1,  /* one step at a time, each spread over the threads */
    AOTC_ENGINE_STREAMS = 2  /* the plan's streams side by side */
} aotc_engine;

enum {
    AOTC_INSTANCE_NO_GRAPH = 1 /* issue a CUDA plan's steps one by one, not as a CUDA graph */
};

/* Zero it, set `size`, then set what you need: zero always means the default. */
typedef struct aotc_instance_options {
    uint32_t size;    /* sizeof(aotc_instance_options) */
    uint32_t threads; /* to 256, the caller's included; by default, one for each processor */
    uint32_t engine;  /* an aotc_engine */
    uint32_t device;  /* which GPU runs a CUDA plan */
    uint32_t flags;   /* AOTC_INSTANCE_ flags */
    uint32_t reserved;
    const struct aotc_registry *registry; /* the plan's custom operators: see aotc/custom.h */
    uint64_t arena_limit; /* the most bytes that a run's intermediate tensors may take */
} aotc_instance_options;

/* Reserves the memory and threads that running `plan` takes. `options` may be NULL.
 * Threads:   instances may share a plan; each is used by one thread at a time.
 * Failure:   AOTC_ERR_UNSUPPORTED, naming the instructions that this processor lacks or a custom
 *            operator that is not registered; AOTC_ERR_LIBRARY; AOTC_ERR_MEMORY;
 *            AOTC_ERR_LIMIT; AOTC_ERR_ARGUMENT; whatever a custom operator returns. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_create(const aotc_plan *plan,
                                                        const aotc_instance_options *options,
                                                        aotc_instance **out, aotc_diag *diag);

/* Accepts NULL. */
AOTC_API void aotc_instance_destroy(aotc_instance *instance);

/* The same, for a caller who wants to know whether NVIDIA's libraries let go of everything.
 * Failure:   AOTC_ERR_LIBRARY, naming the first call that failed. The instance is gone even so. */
AOTC_API aotc_status aotc_instance_close(aotc_instance *instance, aotc_diag *diag);

/* Says where runs find an input: dense, row-major, and aligned for its type. The inputs'
 * shapes choose the shape set: one of just those shapes, or else the first open one that takes
 * them. For a CUDA plan, inputs and outputs may each be in the host's memory or in the device's.
 * Ownership: `data` is read anew during each run, and is never changed.
 * Failure:   AOTC_ERR_ARGUMENT if the type or the shape is not one that the plan was built for. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_set_input(aotc_instance *instance, size_t index,
                                                           aotc_dtype dtype, size_t rank,
                                                           const int64_t *shape, const void *data,
                                                           aotc_diag *diag);

/* Gives an input a shape and no data yet, so that sizes can be bound before there are buffers. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_set_shape(aotc_instance *instance, size_t index,
                                                           size_t rank, const int64_t *shape,
                                                           aotc_diag *diag);

/* Makes the instance ready for the shapes that its inputs now have, and grows its arena if it must.
 * Asking for an output, or running, does so too. After a failure other shapes may be set.
 * Failure:   AOTC_ERR_ARGUMENT if an input has no shape, no one shape set takes them all, an extent
 *            is out of its range, axes of one name differ, or a layer cannot take the size;
 *            AOTC_ERR_LIMIT past the arena's limit; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_bind(aotc_instance *instance, aotc_diag *diag);

/* An output's signature for the inputs that are now set. Its buffer needs that many bytes.
 * Ownership: it lasts until an input is set again.
 * Failure:   as for aotc_instance_bind(). */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_output(aotc_instance *instance, size_t index,
                                                        const aotc_signature **out,
                                                        aotc_diag *diag);

/* What the last run wrote to an output, dense from the start of its buffer. It is smaller than the
 * output's signature only along counted axes.
 * Ownership: it lasts until the next run, or until an input is set again.
 * Failure:   AOTC_ERR_ARGUMENT unless the last run succeeded, and had the present shapes. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_result(aotc_instance *instance, size_t index,
                                                        const aotc_signature **out,
                                                        aotc_diag *diag);

/* The bytes of arena and scratch that binding open extents has reserved. They only grow, until
 * aotc_instance_trim() gives them back; the next run then reserves what it needs. */
AOTC_API size_t aotc_instance_grown_bytes(const aotc_instance *instance);
AOTC_API void aotc_instance_trim(aotc_instance *instance);

/* Says where runs write an output. The buffer is aligned for its type and overlaps no other.
 * Failure:   AOTC_ERR_ARGUMENT if `capacity`, in bytes, is too small for any run. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_set_output(aotc_instance *instance, size_t index,
                                                            void *data, size_t capacity,
                                                            aotc_diag *diag);

/* For a model that draws random numbers: starts the sequence of runs that `seed` names. Each run
 * draws afresh, and the same seed gives the same runs again. Without a seed, no run of any instance
 * or process repeats another. Accepts NULL. */
AOTC_API void aotc_instance_set_seed(aotc_instance *instance, uint64_t seed);

/* Runs the plan once, and returns when the outputs are written. It allocates nothing unless it
 * must grow the arena or a state (see aotc/state.h), and leaves the caller's floating-point mode as
 * it was. The instance stays usable after a failure.
 * Threads:   after a fork(), the child may go on using the instance, which then has one thread;
 *            for a CUDA plan it gets AOTC_ERR_UNSUPPORTED.
 * Failure:   as for aotc_instance_bind(); AOTC_ERR_ARGUMENT if an input or output is not set, or an
 *            output is too small or overlaps another buffer; AOTC_ERR_MODEL if a layer
 *            has no answer for its data (an index out of range, say); AOTC_ERR_LIBRARY and
 *            AOTC_ERR_MEMORY from a library; whatever a custom operator returns. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_run(aotc_instance *instance, aotc_diag *diag);

/* Queues a run of a CUDA plan after the work that is on `stream`, a CUstream or cudaStream_t of the
 * device's primary context, and before what is put there later. It may return before the outputs
 * are written, and waits only if the plan has work for the host, or checks its data.
 * Ownership: the buffers stay as they are until `stream` has got past the run.
 * Failure:   as for aotc_instance_run(); AOTC_ERR_ARGUMENT for any other plan;
 *            AOTC_ERR_UNSUPPORTED while `stream` is being captured. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_enqueue(aotc_instance *instance, void *stream,
                                                         aotc_diag *diag);

/* How many CUDA graphs the last run replayed, or before any, a run of the first shape set will: one
 * for a whole plan, more where the host has work between them, and none if steps go one by one.
 * Failure:   AOTC_ERR_LIBRARY, saying why, if a capture failed. Runs are then right, but slower. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_graph_count(const aotc_instance *instance,
                                                             size_t *out_count, aotc_diag *diag);

#ifdef __cplusplus
}
#endif

#endif

/* A simulated GPU, shared by the stand-ins for NVIDIA's three libraries.
 *
 * A misuse is what the real libraries answer with an error: so does this, and the process fails
 * when it exits. A fault is what they would let pass, such as a race: it ends the process. */
#ifndef AOTC_TESTS_CUDA_DEVICE_H
#define AOTC_TESTS_CUDA_DEVICE_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOCK_EXIT_STATUS = 86,
    MOCK_QUEUES = 256,
    MOCK_WORD = 4,
    MOCK_WARP = 32,
    MOCK_MAX_DYNAMIC_BYTES = 64 << 10 /* of shared memory, as on sm_75 */
};

/* state.c */

int mock_lock(void);
void mock_unlock(const int *held);
/* Holds the device's lock to the end of the block. */
#define MOCK_LOCKED __attribute__((cleanup(mock_unlock), unused)) const int held = mock_lock()

/* Counts and traces a call, and says whether it is the one that AOTC_MOCK_FAIL picks. */
bool mock_call_fails(const char *function);
void mock_trace(const char *line);
long mock_setting(const char *variable, long fallback);
int mock_architecture(void);
uint32_t mock_random(uint32_t bound);
void *mock_zeroed(size_t bytes);
void *mock_duplicate(const void *data, size_t bytes);

/* Returns `code`. */
__attribute__((format(printf, 2, 3))) int mock_misuse(int code, const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void mock_fault(const char *format, ...);

/* The start of everything that has a handle. It is never freed, so stale handles are noticed. */
typedef struct mock_object {
    const char *kind;
    bool alive;
    struct mock_object *next;
} mock_object;

void *mock_create(const char *kind, size_t bytes);
/* Returns `handle`, which must be a living object of this kind. */
void *mock_living(const void *handle, const char *kind);
void mock_destroy(void *handle, const char *kind);
/* The same for something that queued work uses: the host must have waited for that work. */
void mock_destroy_idle(void *handle, const char *kind);
mock_object *mock_objects(void);

void mock_retain_context(void);
CUresult mock_release_context(void);
CUcontext mock_context(void);
/* `change` is 1 for a push and -1 for a pop. */
CUresult mock_stack_context(int change);
bool mock_context_is_current(void);

/* memory.c */

typedef enum mock_access {
    MOCK_READ = 2,
    MOCK_WRITE = 4,
    MOCK_WRITE_APART = 12 /* to device memory that the running work has not touched yet */
} mock_access;

typedef struct mock_span {
    uintptr_t begin, end;
} mock_span;

/* What one piece of work touched, each list in ascending order. */
typedef struct mock_footprint {
    mock_span *spans[2]; /* read, written */
    size_t counts[2];
} mock_footprint;

/* The thread of a kernel that last wrote a word, and when. */
typedef struct mock_writer {
    uint32_t thread, phase;
} mock_writer;

CUresult mock_allocate(size_t bytes, bool on_device, uintptr_t *out);
CUresult mock_free(uintptr_t address, bool on_device);
bool mock_is_device(uintptr_t address);
bool mock_is_pinned(uintptr_t address, size_t bytes);
bool mock_is_allocated(uintptr_t address, size_t bytes);
/* A buffer is constant once one copy from the host has filled it. */
void mock_note_upload(uintptr_t address, size_t bytes);
bool mock_is_constant(const void *contents);
/* Where the contents of a device address are really kept. */
void *mock_contents(uintptr_t address);
/* Checks and notes an access by the running work. False if `contents` is not the device's. */
bool mock_touch_contents(const void *contents, size_t bytes, mock_access access);
/* One for each word from `contents` on, or NULL if the running work has not written there. */
mock_writer *mock_writers(const void *contents);
/* Checks and notes an access to a device address, whose contents it returns. */
void *mock_touch(uintptr_t address, size_t bytes, mock_access access);
/* What a library may do to its workspace. */
void mock_scribble(uintptr_t address, size_t bytes);
void mock_touch_host(const void *data, size_t bytes, mock_access access);
/* Notes that the running work needs `object`: alone, if `access` is MOCK_WRITE. */
void mock_touch_object(const void *object, mock_access access);
mock_footprint mock_take_footprint(void);
/* An address that one wrote and the other touched, or 0. */
uintptr_t mock_conflict(const mock_footprint *a, const mock_footprint *b);

/* queues.c */

/* For each queue, how many of its pieces of work come before. */
typedef struct mock_clock {
    uint32_t ticks[MOCK_QUEUES];
} mock_clock;

typedef struct mock_work {
    const char *name;
    void (*run)(const void *arguments); /* may be NULL */
    const void *arguments;              /* copied when the work is queued */
    size_t argument_bytes;
    bool computes_nothing; /* as a copy or a fill */
} mock_work;

void mock_join(mock_clock *clock, const mock_clock *other);
/* Returns the number of an unused queue, never 0, which is the default stream's. */
int mock_open_queue(void);
void mock_close_queue(int queue);
/* Queues work behind `clock` and all that the host has waited for, and moves `clock` past it. */
void mock_enqueue(int queue, mock_clock *clock, const mock_work *work);
/* The host waits for `clock`. Other work may or may not have run by then. */
void mock_await(const mock_clock *clock);
void mock_await_all(void);
/* Faults unless the host has waited for all work that touches these bytes. */
void mock_require_idle(const char *what, uintptr_t address, size_t bytes);
const char *mock_running(void);
bool mock_was_awaited(const mock_clock *clock);
/* The device's time, in which every piece of work takes 100 ns, whatever its queue. */
int64_t mock_nanoseconds(void);

/* streams.c */

CUstream mock_create_stream(void);
CUresult mock_destroy_stream(CUstream handle);
CUevent mock_create_event(bool timed);
CUresult mock_elapsed_time(CUevent first, CUevent second, float *out_milliseconds);
CUresult mock_submit(CUstream handle, const mock_work *work);
CUresult mock_record(CUevent handle, CUstream stream_handle);
CUresult mock_wait(CUstream handle, CUevent event_handle);
CUresult mock_synchronize(CUstream handle);
/* Whether the latest thing on the stream, records of events aside, is computation. */
bool mock_follows_kernel(CUstream handle);
CUresult mock_synchronize_event(CUevent handle);
/* As destroying a library's handle does. It spoils every thread's capture. */
void mock_synchronize_device(const char *function);
/* NULL outside a capture. */
const CUgraphNode *mock_latest_node(CUstream handle);
bool mock_is_capturing(CUstream handle);
/* For the calls that a capture forbids, such as allocations. */
CUresult mock_forbid_in_capture(const char *function);
void mock_invalidate_captures(void);
CUresult mock_begin_capture(CUstream handle, CUstreamCaptureMode mode);
CUresult mock_end_capture(CUstream handle, CUgraph *out);
CUgraphExec mock_instantiate(CUgraph handle);
CUresult mock_launch_graph(CUgraphExec handle, CUstream stream_handle);
CUresult mock_replace_node(CUgraphExec handle, CUgraphNode node_handle, const mock_work *work);
void mock_destroy_executable(CUgraphExec handle);

/* modules.c and threads.c */

enum {
    MOCK_MAX_PARAMETERS = 512 /* 4 KB of pointers */
};

typedef struct mock_kernel {
    char name[64];
    CUmodule module;
    void (*run)(void **parameters);
    unsigned parameter_count, max_threads;
    bool is_pointer[MOCK_MAX_PARAMETERS]; /* the others are int64 */
    bool awaits; /* its module waits for earlier kernels, on this architecture or another */
    bool may_start_early;
    bool cooperates; /* has barriers or shuffles */
    char *shared;
    size_t shared_bytes, most_dynamic_bytes;
} mock_kernel;

CUresult mock_load_module(const void *image, CUmodule *out);
CUresult mock_find_kernel(CUmodule handle, const char *name, CUfunction *out);
void mock_run_grid(const mock_kernel *kernel, unsigned blocks, unsigned threads,
                   size_t dynamic_bytes, void **parameters);
/* Gets what each lane of a warp offers. */
typedef void mock_warp_work(void *const *lanes);
/* Returns once the whole warp has come here, and `work` has run. */
void mock_meet_warp(int line, mock_warp_work *work, void *offer);

/* product.c */

/* A matrix whose rows are padded with zeros to whole vectors. */
typedef struct mock_matrix {
    float *values;
    int64_t rows, pitch;
} mock_matrix;

mock_matrix mock_new_matrix(int64_t rows, int64_t columns);
void mock_round_to_tf32(mock_matrix *matrix);
/* out[i * right->rows + j] = row i of `left` times row j of `right` */
void mock_multiply(const mock_matrix *left, const mock_matrix *right, float *out);

#endif

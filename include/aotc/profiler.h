/* The profiler: records the steps of the instances that are attached to it, and the program's own
 * tasks, counters and markers, as a Chrome trace and as tables.
 *
 *     aotc_profiler_create -> aotc_instance_set_profiler -> aotc_profiler_start -> runs
 *                          -> aotc_profiler_stop -> aotc_profiler_dump -> aotc_profiler_release
 *
 * Any thread may make any call on a profiler at any time, also during a run and from a custom
 * operator. Failures are reported as in runtime.h; a NULL profiler or name is AOTC_ERR_ARGUMENT.
 * The child of a fork() has a profiler of its own, with a copy of what was recorded. */
#ifndef AOTC_PROFILER_H
#define AOTC_PROFILER_H

#include "aotc/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct aotc_profiler aotc_profiler;

/* A stopped profiler, whose recording never takes more than `memory_bytes`: from 64 KiB to 4 GiB,
 * or zero for 16 MiB.
 * Failure:   AOTC_ERR_ARGUMENT; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_profiler_create(size_t memory_bytes, aotc_profiler **out,
                                                        aotc_diag *diag);

/* Gives up the caller's hold on the profiler, which ends with its last instance. Accepts NULL. */
AOTC_API void aotc_profiler_release(aotc_profiler *profiler);

/* Has the instance's runs recorded by `profiler` in place of any other, or by none if it is NULL.
 * Threads:   this is a use of the instance, so not during its run. */
AOTC_API AOTC_MUST_USE aotc_status aotc_instance_set_profiler(aotc_instance *instance,
                                                              aotc_profiler *profiler,
                                                              aotc_diag *diag);

/* Starting a stopped profiler begins a new recording in place of the last; starting a paused one
 * goes on with its recording. A step or task is recorded if it begins while the profiler is
 * recording, and ends before it is stopped.
 * Failure:   AOTC_ERR_ARGUMENT, and no change, for starting one that is recording, pausing one
 *            that is not, or stopping one that is stopped. */
AOTC_API aotc_status aotc_profiler_start(aotc_profiler *profiler, aotc_diag *diag);
AOTC_API aotc_status aotc_profiler_pause(aotc_profiler *profiler, aotc_diag *diag);
AOTC_API aotc_status aotc_profiler_stop(aotc_profiler *profiler, aotc_diag *diag);

/* A domain is a name for a group of tasks, counters and markers. Names are copied, and may hold
 * any bytes. Open tasks and counters' values are kept whether or not the profiler is recording. */

/* A task is a span of time. Ending takes the latest open task of that name, the calling thread's
 * if it has one. With a NULL `name` it takes the calling thread's latest in the domain.
 * Failure:   AOTC_ERR_ARGUMENT for ending a task that is not open; AOTC_ERR_LIMIT beyond 1,024
 *            open tasks and counters that are not zero, together. */
AOTC_API aotc_status aotc_profiler_begin_task(aotc_profiler *profiler, const char *domain,
                                              const char *name, aotc_diag *diag);
AOTC_API aotc_status aotc_profiler_end_task(aotc_profiler *profiler, const char *domain,
                                            const char *name, aotc_diag *diag);

/* A counter starts at zero.
 * Failure:   AOTC_ERR_LIMIT as above, or if the sum would overflow. */
AOTC_API aotc_status aotc_profiler_set_counter(aotc_profiler *profiler, const char *domain,
                                               const char *name, int64_t value, aotc_diag *diag);
AOTC_API aotc_status aotc_profiler_add_to_counter(aotc_profiler *profiler, const char *domain,
                                                  const char *name, int64_t amount,
                                                  aotc_diag *diag);

/* A marker is an instant. */
AOTC_API aotc_status aotc_profiler_mark(aotc_profiler *profiler, const char *domain,
                                        const char *name, aotc_diag *diag);

/* How many events of this recording are missing from its trace for lack of memory. */
AOTC_API uint64_t aotc_profiler_dropped(aotc_profiler *profiler);

typedef enum aotc_report {
    AOTC_REPORT_TRACE = 0,  /* a Chrome trace */
    AOTC_REPORT_TABLES = 1, /* by layer, by operator and by task, for people */
    /* {"layers": [ROW], "operators": [ROW], "tasks": [ROW], "dropped": N}, where a ROW has name,
     * count, total_ms, min_ms, max_ms, mean_ms, share_percent and gflops. The last two are zero
     * for a task. */
    AOTC_REPORT_JSON = 2
} aotc_report;

/* What has been recorded so far, in any state, as UTF-8 that ends with NUL. Nothing is cleared.
 * Ownership: release `*out_text` with aotc_profiler_free_report(), which accepts NULL.
 * Failure:   AOTC_ERR_ARGUMENT; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_profiler_report(aotc_profiler *profiler, aotc_report report,
                                                        char **out_text, aotc_diag *diag);
AOTC_API void aotc_profiler_free_report(char *text);

/* Writes the trace to a file, in any state.
 * Failure:   AOTC_ERR_IO; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_profiler_dump(aotc_profiler *profiler, const char *path,
                                                      aotc_diag *diag);

#ifdef __cplusplus
}
#endif

#endif

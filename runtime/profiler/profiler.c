/* The profiler object: its state, its lock, and all that adds to its recording. */
#include "runtime/profiler/profiler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/checked.h"
#include "runtime/host/system.h"

enum {
    LEAST_BYTES = 64 << 10,
    DEFAULT_BYTES = 16 << 20,
    /* The lock is zero, or twice the number of the process that holds it, plus this. */
    CONTENDED = 1
};

#define MOST_BYTES (UINT64_C(4) << 30)

static void lock(aotc_profiler *profiler)
{
    unsigned held = 2 * (unsigned)getpid(), seen = 0;
    if (atomic_compare_exchange_strong(&profiler->lock, &seen, held))
        return;
    held |= CONTENDED;
    while (((seen = atomic_exchange(&profiler->lock, held)) | CONTENDED) == held)
        aotc_sleep_on(&profiler->lock, held);
    if (seen != 0) {
        /* Its holder was left behind by a fork(), and may have been halfway through a change. */
        uint64_t lost = profiler->recording.dropped + profiler->recording.event_count;
        aotc_recording_clear(&profiler->recording);
        profiler->recording.dropped = lost;
    }
}

static void unlock(aotc_profiler *profiler)
{
    if (atomic_exchange(&profiler->lock, 0) & CONTENDED)
        aotc_wake_all(&profiler->lock);
}

static uint32_t calling_thread(void)
{
    return (uint32_t)syscall(SYS_gettid);
}

static aotc_status check_profiler(const aotc_profiler *profiler, aotc_diag *diag)
{
    return profiler ? AOTC_OK : aotc_fail(diag, AOTC_ERR_ARGUMENT, "the profiler is NULL");
}

aotc_status aotc_profiler_create(size_t memory_bytes, aotc_profiler **out, aotc_diag *diag)
{
    if (!out)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "a profiler needs a place to be put");
    *out = NULL;
    size_t bytes = memory_bytes ? memory_bytes : DEFAULT_BYTES;
    if (bytes < LEAST_BYTES || bytes > MOST_BYTES)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "a profiler takes from 64 KiB to 4 GiB, not %zu bytes", bytes);
    aotc_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler || !aotc_recording_create(bytes, &profiler->recording)) {
        free(profiler);
        return aotc_out_of_memory(diag);
    }
    atomic_init(&profiler->holders, 1);
    *out = profiler;
    return AOTC_OK;
}

void aotc_profiler_release(aotc_profiler *profiler)
{
    if (profiler && atomic_fetch_sub(&profiler->holders, 1) == 1) {
        free(profiler->recording.events);
        free(profiler);
    }
}

static aotc_status change_state(aotc_profiler *profiler, aotc_profiler_state wanted,
                                const char *verb, aotc_diag *diag)
{
    AOTC_TRY(check_profiler(profiler, diag));
    lock(profiler);
    unsigned state = atomic_load(&profiler->state);
    bool stopped = state == AOTC_PROFILER_STOPPED;
    bool balanced = stopped ? wanted == AOTC_PROFILER_RECORDING : wanted != state;
    if (balanced && stopped)
        aotc_recording_clear(&profiler->recording);
    if (balanced)
        atomic_store(&profiler->state, wanted);
    unlock(profiler);
    static const char *const words[] = {"stopped", "paused", "recording"};
    return balanced ? AOTC_OK
                    : aotc_fail(diag, AOTC_ERR_ARGUMENT, "cannot %s a profiler that is %s", verb,
                                words[state]);
}

aotc_status aotc_profiler_start(aotc_profiler *profiler, aotc_diag *diag)
{
    return change_state(profiler, AOTC_PROFILER_RECORDING, "start", diag);
}

aotc_status aotc_profiler_pause(aotc_profiler *profiler, aotc_diag *diag)
{
    return change_state(profiler, AOTC_PROFILER_PAUSED, "pause", diag);
}

aotc_status aotc_profiler_stop(aotc_profiler *profiler, aotc_diag *diag)
{
    return change_state(profiler, AOTC_PROFILER_STOPPED, "stop", diag);
}

uint64_t aotc_profiler_dropped(aotc_profiler *profiler)
{
    if (!profiler)
        return 0;
    lock(profiler);
    uint64_t dropped = profiler->recording.dropped;
    unlock(profiler);
    return dropped;
}

aotc_status aotc_profiler_snapshot(aotc_profiler *profiler, aotc_recording *out_copy,
                                   aotc_diag *diag)
{
    AOTC_TRY(check_profiler(profiler, diag));
    lock(profiler);
    bool copied = aotc_recording_copy(&profiler->recording, out_copy);
    unlock(profiler);
    return copied ? AOTC_OK : aotc_out_of_memory(diag);
}

/* Whether a span belongs to the present recording. */
static bool takes_span(const aotc_profiler *profiler, int64_t began)
{
    return atomic_load(&profiler->state) != AOTC_PROFILER_STOPPED &&
           began > profiler->recording.origin;
}

void aotc_profile_step(aotc_profiler *profiler, uint32_t instance, const aotc_program *program,
                       const aotc_step_span *span)
{
    aotc_recording *recording = &profiler->recording;
    uint32_t thread = calling_thread();
    aotc_event event = {span->began, span->ended - span->began, AOTC_EVENT_SHARE};
    lock(profiler);
    if (takes_span(profiler, span->began)) {
        event.subject =
            aotc_note_step(recording, program, span->step, span->choice ? span->choice : "");
        if (span->lanes & AOTC_ON_THREAD)
            event.thread = aotc_note_thread(recording, thread);
        if (span->lanes & AOTC_ON_STREAM) {
            event.kind = AOTC_EVENT_STEP;
            event.stream = aotc_note_stream(recording, instance, span->stream);
        }
        aotc_recording_add(recording, &event);
    }
    unlock(profiler);
}

static void add_user_event(aotc_profiler *profiler, const char *domain, const char *name,
                           aotc_event *event)
{
    event->subject = aotc_note_user(&profiler->recording, domain, name);
    event->thread = aotc_note_thread(&profiler->recording, calling_thread());
    aotc_recording_add(&profiler->recording, event);
}

void aotc_profile_run(aotc_profiler *profiler, int64_t began)
{
    aotc_event event = {began, aotc_nanoseconds() - began, AOTC_EVENT_TASK};
    lock(profiler);
    if (takes_span(profiler, began))
        add_user_event(profiler, "aotc", "run", &event);
    unlock(profiler);
}

/* What follows is the program's own tasks, counters and markers. */

static aotc_status lock_for_user(aotc_profiler *profiler, const char *domain, const char *name,
                                 aotc_diag *diag)
{
    AOTC_TRY(check_profiler(profiler, diag));
    if (!domain || !name)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the %s is NULL", domain ? "name" : "domain");
    lock(profiler);
    return AOTC_OK;
}

static aotc_status keep(aotc_profiler *profiler, const aotc_kept *kept, aotc_diag *diag)
{
    if (profiler->kept_count == AOTC_PROFILER_MOST_KEPT)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "a profiler holds at most %d open tasks and counters that are not zero",
                         AOTC_PROFILER_MOST_KEPT);
    profiler->kept[profiler->kept_count++] = *kept;
    return AOTC_OK;
}

static void forget(aotc_profiler *profiler, aotc_kept *kept)
{
    const aotc_kept *last = profiler->kept + --profiler->kept_count;
    memmove(kept, kept + 1, (size_t)(last - kept) * sizeof *kept);
}

aotc_status aotc_profiler_begin_task(aotc_profiler *profiler, const char *domain, const char *name,
                                     aotc_diag *diag)
{
    AOTC_TRY(lock_for_user(profiler, domain, name, diag));
    aotc_kept task = {.id = aotc_user_id(domain, name),
                      .domain_id = aotc_user_id(domain, ""),
                      .thread = calling_thread()};
    if (aotc_profiler_is_on(profiler)) {
        task.subject = aotc_note_user(&profiler->recording, domain, name);
        task.lane = aotc_note_thread(&profiler->recording, task.thread);
        task.value = aotc_nanoseconds();
    }
    aotc_status status = keep(profiler, &task, diag);
    unlock(profiler);
    return status;
}

/* `*out_nests` says whether it is the innermost of the calling thread's. */
static aotc_kept *find_task(aotc_profiler *profiler, const char *domain, const char *name,
                            bool *out_nests)
{
    uint64_t id = aotc_user_id(domain, name ? name : "");
    uint32_t thread = calling_thread();
    aotc_kept *elsewhere = NULL;
    *out_nests = true;
    for (size_t i = profiler->kept_count; i-- > 0;) {
        aotc_kept *task = &profiler->kept[i];
        if (task->thread == thread) {
            if (id == (name ? task->id : task->domain_id))
                return task;
            *out_nests = false;
        } else if (name && task->thread && task->id == id && !elsewhere) {
            elsewhere = task;
        }
    }
    *out_nests = false;
    return elsewhere;
}

aotc_status aotc_profiler_end_task(aotc_profiler *profiler, const char *domain, const char *name,
                                   aotc_diag *diag)
{
    AOTC_TRY(lock_for_user(profiler, domain, "", diag));
    int64_t now = aotc_nanoseconds();
    bool nests;
    aotc_kept *task = find_task(profiler, domain, name, &nests);
    if (task && takes_span(profiler, task->value)) {
        aotc_event event = {.time = task->value,
                            .value = now - task->value,
                            .kind = nests ? AOTC_EVENT_TASK : AOTC_EVENT_LOOSE_TASK,
                            .subject = task->subject,
                            .thread = task->lane};
        aotc_recording_add(&profiler->recording, &event);
    }
    if (task)
        forget(profiler, task);
    unlock(profiler);
    if (task)
        return AOTC_OK;
    return name
               ? aotc_fail(diag, AOTC_ERR_ARGUMENT, "no task '%s' is open in '%s'", name, domain)
               : aotc_fail(diag, AOTC_ERR_ARGUMENT, "this thread has no open task in '%s'", domain);
}

/* `*value` is what to set or add, and then the counter's new value. */
static aotc_status store_counter(aotc_profiler *profiler, uint64_t id, bool adds, int64_t *value,
                                 aotc_diag *diag)
{
    aotc_kept *counter = profiler->kept, *end = counter + profiler->kept_count;
    while (counter != end && (counter->thread || counter->id != id))
        counter++;
    if (counter == end)
        return *value ? keep(profiler, &(aotc_kept){id, .value = *value}, diag) : AOTC_OK;
    if (adds && !aotc_checked_add(counter->value, *value, value))
        return aotc_fail(diag, AOTC_ERR_LIMIT, "the counter would overflow");
    counter->value = *value;
    if (*value == 0)
        forget(profiler, counter);
    return AOTC_OK;
}

static aotc_status change_counter(aotc_profiler *profiler, const char *domain, const char *name,
                                  bool adds, int64_t value, aotc_diag *diag)
{
    AOTC_TRY(lock_for_user(profiler, domain, name, diag));
    aotc_status status = store_counter(profiler, aotc_user_id(domain, name), adds, &value, diag);
    if (status == AOTC_OK && aotc_profiler_is_on(profiler))
        add_user_event(profiler, domain, name,
                       &(aotc_event){aotc_nanoseconds(), value, AOTC_EVENT_COUNTER});
    unlock(profiler);
    return status;
}

aotc_status aotc_profiler_set_counter(aotc_profiler *profiler, const char *domain, const char *name,
                                      int64_t value, aotc_diag *diag)
{
    return change_counter(profiler, domain, name, false, value, diag);
}

aotc_status aotc_profiler_add_to_counter(aotc_profiler *profiler, const char *domain,
                                         const char *name, int64_t amount, aotc_diag *diag)
{
    return change_counter(profiler, domain, name, true, amount, diag);
}

aotc_status aotc_profiler_mark(aotc_profiler *profiler, const char *domain, const char *name,
                               aotc_diag *diag)
{
    AOTC_TRY(lock_for_user(profiler, domain, name, diag));
    if (aotc_profiler_is_on(profiler))
        add_user_event(profiler, domain, name,
                       &(aotc_event){.time = aotc_nanoseconds(), .kind = AOTC_EVENT_MARKER});
    unlock(profiler);
    return AOTC_OK;
}

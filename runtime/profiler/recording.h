/* What a profiler has recorded: events, and the subjects that they are about, in a block of memory
 * that never grows. Nothing here locks, and nothing refers to a plan, which may end first. */
#ifndef AOTC_RUNTIME_PROFILER_RECORDING_H
#define AOTC_RUNTIME_PROFILER_RECORDING_H

#include "runtime/plan/program.h"

typedef enum aotc_subject_kind {
    AOTC_SUBJECT_THREAD,
    AOTC_SUBJECT_STREAM,
    AOTC_SUBJECT_STEP,
    AOTC_SUBJECT_USER /* a task, counter or marker */
} aotc_subject_kind;

/* A step has all three. Its name lists its layers, and its domain their operators. */
typedef enum aotc_subject_text {
    AOTC_TEXT_NAME,
    AOTC_TEXT_DOMAIN,
    AOTC_TEXT_LABEL
} aotc_subject_text;

/* Durations, in nanoseconds. */
typedef struct aotc_tally {
    int64_t count, total, least, most;
} aotc_tally;

typedef struct aotc_subject {
    uint64_t id;
    uint32_t next_in_bucket, bytes;
    uint32_t kind;
    uint32_t number;  /* the system's for a thread, and the plan's for a step */
    aotc_tally tally; /* which goes on counting when there is no room for events */
    uint64_t flops, tasks;
    uint32_t step_kind;
    char texts[];
} aotc_subject;

typedef enum aotc_event_kind {
    AOTC_EVENT_STEP,
    AOTC_EVENT_SHARE, /* a thread's part in a step that it does not run itself */
    AOTC_EVENT_TASK,
    AOTC_EVENT_LOOSE_TASK, /* one that does not nest with the others on its thread */
    AOTC_EVENT_COUNTER,
    AOTC_EVENT_MARKER
} aotc_event_kind;

/* Subjects are referred to by their offsets, and zero is none. */
typedef struct aotc_event {
    int64_t time;  /* by aotc_nanoseconds() */
    int64_t value; /* a duration, or a counter's */
    uint32_t kind;
    uint32_t subject, thread, stream;
} aotc_event;

typedef struct aotc_recording {
    int64_t origin; /* when it began */
    uint64_t dropped;
    aotc_event *events; /* the start of the block */
    size_t event_count, event_room;
    char *subjects; /* after the buckets, which find them by id */
    size_t bucket_count, subject_count, subject_bytes, subject_room;
} aotc_recording;

/* These two return false without memory. free() releases `events`, and with it all. */
AOTC_INTERNAL bool aotc_recording_create(size_t bytes, aotc_recording *out_recording);
AOTC_INTERNAL bool aotc_recording_copy(const aotc_recording *recording, aotc_recording *out_copy);
AOTC_INTERNAL void aotc_recording_clear(aotc_recording *recording);

AOTC_INTERNAL uint64_t aotc_user_id(const char *domain, const char *name);

/* Each finds or adds a subject, and gives zero if there is no room. */
AOTC_INTERNAL uint32_t aotc_note_thread(aotc_recording *recording, uint32_t calling_thread);
AOTC_INTERNAL uint32_t aotc_note_stream(aotc_recording *recording, uint32_t instance,
                                        uint32_t stream);
AOTC_INTERNAL uint32_t aotc_note_step(aotc_recording *recording, const aotc_program *program,
                                      uint32_t step, const char *choice);
AOTC_INTERNAL uint32_t aotc_note_user(aotc_recording *recording, const char *domain,
                                      const char *name);

/* Counts the event as dropped if there is no room for it, or if it lacks a subject or a lane. */
AOTC_INTERNAL void aotc_recording_add(aotc_recording *recording, const aotc_event *event);

AOTC_INTERNAL void aotc_tally_add(aotc_tally *sum, const aotc_tally *more);

static inline aotc_subject *aotc_subject_at(const aotc_recording *recording, size_t offset)
{
    return (aotc_subject *)(void *)(recording->subjects + offset);
}

/* The first subject for NULL, and NULL after the last. */
AOTC_INTERNAL aotc_subject *aotc_next_subject(const aotc_recording *recording,
                                              const aotc_subject *subject);
AOTC_INTERNAL const char *aotc_text_of(const aotc_subject *subject, aotc_subject_text which);

#endif

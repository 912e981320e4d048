#include "runtime/profiler/recording.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/checked.h"
#include "base/clock.h"

enum {
    SUBJECTS_PART = 4, /* of the block; the events have the rest */
    BYTES_PER_BUCKET = 1024,
    LANE_NAME_BYTES = 48
};

static size_t first_subject(const aotc_recording *recording)
{
    return recording->bucket_count * sizeof(uint32_t);
}

bool aotc_recording_create(size_t bytes, aotc_recording *out_recording)
{
    aotc_recording made = {.events = malloc(bytes)};
    if (!made.events)
        return false;
    made.event_room = (bytes - bytes / SUBJECTS_PART) / sizeof(aotc_event);
    made.subjects = (char *)(made.events + made.event_room);
    made.subject_room = bytes / SUBJECTS_PART;
    made.bucket_count = bytes / BYTES_PER_BUCKET / 2 * 2; /* even, to keep subjects aligned */
    aotc_recording_clear(&made);
    *out_recording = made;
    return true;
}

bool aotc_recording_copy(const aotc_recording *recording, aotc_recording *out_copy)
{
    size_t event_bytes = recording->event_count * sizeof(aotc_event);
    *out_copy = *recording;
    out_copy->events = malloc(event_bytes + recording->subject_bytes);
    if (!out_copy->events)
        return false;
    out_copy->subjects = (char *)out_copy->events + event_bytes;
    out_copy->event_room = recording->event_count;
    out_copy->subject_room = recording->subject_bytes;
    memcpy(out_copy->events, recording->events, event_bytes);
    memcpy(out_copy->subjects, recording->subjects, recording->subject_bytes);
    return true;
}

void aotc_recording_clear(aotc_recording *recording)
{
    recording->subject_bytes = first_subject(recording);
    memset(recording->subjects, 0, recording->subject_bytes);
    recording->subject_count = recording->event_count = 0;
    recording->dropped = 0;
    recording->origin = aotc_nanoseconds();
}

aotc_subject *aotc_next_subject(const aotc_recording *recording, const aotc_subject *subject)
{
    size_t offset = subject ? (size_t)((const char *)subject - recording->subjects) + subject->bytes
                            : first_subject(recording);
    return offset < recording->subject_bytes ? aotc_subject_at(recording, offset) : NULL;
}

const char *aotc_text_of(const aotc_subject *subject, aotc_subject_text which)
{
    const char *text = subject->texts;
    for (unsigned skipped = 0; skipped < which; skipped++)
        text += strlen(text) + 1;
    return text;
}

/* An id is a 64-bit hash of all that tells one subject from another. */
static uint64_t mix_into_id(uint64_t id, uint64_t value)
{
    id = (id + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return id ^ id >> 32;
}

static uint64_t mix_text(uint64_t id, const char *text)
{
    while (*text)
        id = mix_into_id(id, (unsigned char)*text++);
    return mix_into_id(id, 0);
}

uint64_t aotc_user_id(const char *domain, const char *name)
{
    return mix_text(mix_text(mix_into_id(0, AOTC_SUBJECT_USER), domain), name);
}

static uint32_t *bucket_of(const aotc_recording *recording, uint64_t id)
{
    return (uint32_t *)(void *)recording->subjects + id % recording->bucket_count;
}

static uint32_t find(const aotc_recording *recording, uint64_t id)
{
    uint32_t offset = *bucket_of(recording, id);
    while (offset && aotc_subject_at(recording, offset)->id != id)
        offset = aotc_subject_at(recording, offset)->next_in_bucket;
    return offset;
}

/* A new subject's texts are written first, into the free room. `*length` counts on past its end. */
static void append(aotc_recording *recording, size_t *length, const char *text, bool ends)
{
    size_t at = recording->subject_bytes + offsetof(aotc_subject, texts) + *length;
    size_t bytes = strlen(text) + ends;
    if (at + bytes <= recording->subject_room)
        memcpy(recording->subjects + at, text, bytes);
    *length += bytes;
}

static uint32_t commit(aotc_recording *recording, aotc_subject *subject, size_t length)
{
    size_t offset = recording->subject_bytes;
    size_t bytes = (size_t)aotc_round_up((int64_t)(offsetof(aotc_subject, texts) + length),
                                         alignof(aotc_subject));
    if (offset + bytes > recording->subject_room)
        return 0;
    uint32_t *bucket = bucket_of(recording, subject->id);
    subject->next_in_bucket = *bucket;
    subject->bytes = (uint32_t)bytes;
    memcpy(recording->subjects + offset, subject, offsetof(aotc_subject, texts));
    recording->subject_bytes += bytes;
    recording->subject_count++;
    *bucket = (uint32_t)offset;
    return *bucket;
}

static uint32_t add_subject(aotc_recording *recording, aotc_subject *subject, const char *domain,
                            const char *name)
{
    size_t length = 0;
    append(recording, &length, name, true);
    append(recording, &length, domain, true);
    return commit(recording, subject, length);
}

uint32_t aotc_note_thread(aotc_recording *recording, uint32_t calling_thread)
{
    aotc_subject lane = {.kind = AOTC_SUBJECT_THREAD, .number = calling_thread};
    lane.id = mix_into_id(mix_into_id(0, lane.kind), calling_thread);
    uint32_t found = find(recording, lane.id);
    if (found)
        return found;
    char name[LANE_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    return add_subject(recording, &lane, "", name);
}

uint32_t aotc_note_stream(aotc_recording *recording, uint32_t instance, uint32_t stream)
{
    aotc_subject lane = {.kind = AOTC_SUBJECT_STREAM};
    lane.id = mix_into_id(mix_into_id(mix_into_id(0, lane.kind), instance), stream);
    uint32_t found = find(recording, lane.id);
    if (found)
        return found;
    char name[LANE_NAME_BYTES];
    snprintf(name, sizeof name, "instance %" PRIu32 " stream %" PRIu32, instance, stream);
    return add_subject(recording, &lane, "", name);
}

uint32_t aotc_note_user(aotc_recording *recording, const char *domain, const char *name)
{
    aotc_subject user = {aotc_user_id(domain, name), .kind = AOTC_SUBJECT_USER};
    uint32_t found = find(recording, user.id);
    return found ? found : add_subject(recording, &user, domain, name);
}

static const char *layer_text(const aotc_program *program, const aotc_plan_step *step,
                              uint32_t index, aotc_subject_text which)
{
    const aotc_plan_layer *layer = &program->layers[program->numbers[step->layers.first + index]];
    return aotc_program_string(program,
                               which == AOTC_TEXT_NAME ? layer->name : layer->operator_name);
}

/* Each text once, joined by plus signs. The label stands in where a step has no layers. */
static void append_layers(aotc_recording *recording, size_t *length, const aotc_program *program,
                          const aotc_plan_step *step, aotc_subject_text which)
{
    for (uint32_t i = 0; i < step->layers.count; i++) {
        const char *text = layer_text(program, step, i, which);
        uint32_t first = 0;
        while (strcmp(layer_text(program, step, first, which), text) != 0)
            first++;
        if (first == i) {
            append(recording, length, i > 0 ? " + " : "", false);
            append(recording, length, text, false);
        }
    }
    append(recording, length, step->layers.count ? "" : aotc_program_string(program, step->label),
           true);
}

/* An open step is one subject at all sizes, with its mean work and its latest tasks. */
static void note_size(aotc_subject *subject, const aotc_plan_step *bound)
{
    int64_t change = (int64_t)(bound->flops - subject->flops);
    subject->flops += (uint64_t)(change / (subject->tally.count + 1));
    subject->tasks = bound->count;
}

/* Known by its contents: another plan may come to lie at the same address. */
uint32_t aotc_note_step(aotc_recording *recording, const aotc_program *program, uint32_t step,
                        const char *choice)
{
    const aotc_plan_step *facts = &program->origin->steps[step], *bound = &program->steps[step];
    const char *label = aotc_program_string(program, facts->label);
    uint64_t id =
        mix_into_id(mix_into_id(mix_into_id(mix_into_id(0, AOTC_SUBJECT_STEP), step), facts->flops),
                    facts->count);
    id = mix_text(mix_text(id, label), choice);
    for (uint32_t i = 0; i < facts->layers.count; i++) {
        id = mix_text(id, layer_text(program, facts, i, AOTC_TEXT_NAME));
        id = mix_text(id, layer_text(program, facts, i, AOTC_TEXT_DOMAIN));
    }
    uint32_t found = find(recording, id);
    if (found) {
        note_size(aotc_subject_at(recording, found), bound);
        return found;
    }
    size_t length = 0;
    append_layers(recording, &length, program, facts, AOTC_TEXT_NAME);
    append_layers(recording, &length, program, facts, AOTC_TEXT_DOMAIN);
    append(recording, &length, label, false);
    append(recording, &length, choice, true);
    aotc_subject subject = {id,
                            .kind = AOTC_SUBJECT_STEP,
                            .number = step,
                            .flops = bound->flops,
                            .tasks = bound->count,
                            .step_kind = facts->kind};
    return commit(recording, &subject, length);
}

void aotc_tally_add(aotc_tally *sum, const aotc_tally *more)
{
    sum->least = sum->count ? aotc_min_i64(sum->least, more->least) : more->least;
    sum->most = aotc_max_i64(sum->most, more->most);
    sum->count += more->count;
    sum->total += more->total;
}

void aotc_recording_add(aotc_recording *recording, const aotc_event *event)
{
    bool tallied = event->kind == AOTC_EVENT_STEP || event->kind == AOTC_EVENT_TASK ||
                   event->kind == AOTC_EVENT_LOOSE_TASK;
    if (tallied && event->subject)
        aotc_tally_add(&aotc_subject_at(recording, event->subject)->tally,
                       &(aotc_tally){1, event->value, event->value, event->value});
    uint32_t lane = event->kind == AOTC_EVENT_STEP ? event->stream : event->thread;
    if (event->subject && lane && recording->event_count < recording->event_room)
        recording->events[recording->event_count++] = *event;
    else
        recording->dropped++;
}

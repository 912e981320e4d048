/* Deferred work, run in a seeded random order that its clocks allow. What each piece touched is
 * compared with all that is not ordered before it, so a race shows whichever order ran. */
#include <stdio.h>
#include <stdlib.h>

#include "device.h"

typedef struct task {
    mock_work work;
    mock_clock clock;
    mock_footprint footprint;
    struct task *next;
} task;

typedef struct task_queue {
    bool open;
    uint32_t issued, done;
    task *first, *last; /* waiting */
    task *history;      /* done, the latest first */
} task_queue;

static struct {
    task_queue queues[MOCK_QUEUES];
    int count; /* of queues that were ever opened, and the default one */
    mock_clock host;
    const char *running;
} device = {.count = 1};

void mock_join(mock_clock *clock, const mock_clock *other)
{
    for (int q = 0; q < MOCK_QUEUES; q++)
        clock->ticks[q] = clock->ticks[q] > other->ticks[q] ? clock->ticks[q] : other->ticks[q];
}

int mock_open_queue(void)
{
    for (int q = 1; q < MOCK_QUEUES; q++) {
        /* Work that is still unfinished would be ordered before the new owner's. */
        if (device.queues[q].open || device.queues[q].issued > device.host.ticks[q])
            continue;
        device.queues[q].open = true;
        device.count = q < device.count ? device.count : q + 1;
        return q;
    }
    mock_fault("more than %d streams are not simulated", MOCK_QUEUES);
}

void mock_close_queue(int queue)
{
    device.queues[queue].open = false;
}

const char *mock_running(void)
{
    return device.running;
}

bool mock_was_awaited(const mock_clock *clock)
{
    for (int q = 0; q < device.count; q++) {
        if (clock->ticks[q] > device.host.ticks[q])
            return false;
    }
    return true;
}

int64_t mock_nanoseconds(void)
{
    int64_t done = 0;
    for (int q = 0; q < device.count; q++)
        done += device.queues[q].done;
    return 100 * done;
}

static const task *rival_of(const mock_footprint *footprint, const mock_clock *clock)
{
    for (int q = 0; q < device.count; q++) {
        const task *other = device.queues[q].history;
        for (; other && other->clock.ticks[q] > clock->ticks[q]; other = other->next) {
            if (mock_conflict(footprint, &other->footprint))
                return other;
        }
    }
    return NULL;
}

static void run_first(int q)
{
    task_queue *queue = &device.queues[q];
    task *next = queue->first;
    queue->first = next->next;
    device.running = next->work.name;
    if (next->work.run) {
        char line[128];
        snprintf(line, sizeof line, "- %s runs on queue %d", next->work.name, q);
        mock_trace(line);
        next->work.run(next->work.arguments);
    }
    free((void *)next->work.arguments);
    next->footprint = mock_take_footprint();
    const task *rival = rival_of(&next->footprint, &next->clock);
    if (rival)
        mock_fault("race: nothing orders %s and %s, which touch the same %s", rival->work.name,
                   next->work.name,
                   mock_is_device(mock_conflict(&next->footprint, &rival->footprint))
                       ? "device memory"
                       : "handle or host memory");
    next->next = queue->history;
    queue->history = next;
    queue->done++;
}

static bool is_reached(const mock_clock *clock, int except)
{
    for (int q = 0; q < device.count; q++) {
        if (q != except && device.queues[q].done < clock->ticks[q])
            return false;
    }
    return true;
}

static bool is_ready(int q)
{
    return device.queues[q].first && is_reached(&device.queues[q].first->clock, q);
}

/* Lets one queue run, sometimes far ahead of the others. False if none has work. */
static bool run_some(void)
{
    int ready[MOCK_QUEUES];
    uint32_t count = 0;
    for (int q = 0; q < device.count; q++) {
        if (is_ready(q))
            ready[count++] = q;
    }
    if (!count)
        return false;
    int q = ready[mock_random(count)];
    for (int burst = mock_random(4) ? 1 : 32; burst && is_ready(q); burst--)
        run_first(q);
    return true;
}

void mock_enqueue(int q, mock_clock *clock, const mock_work *work)
{
    task_queue *queue = &device.queues[q];
    mock_join(clock, &device.host);
    clock->ticks[q] = ++queue->issued;
    task *added = mock_zeroed(sizeof *added);
    added->work = *work;
    added->work.arguments = mock_duplicate(work->arguments, work->argument_bytes);
    added->clock = *clock;
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    /* Under an even seed nothing runs until the host waits. */
    if (mock_setting("AOTC_MOCK_SEED", 0) % 2 && mock_random(3) == 0)
        run_some();
}

static void forget_if_all_awaited(void)
{
    for (int q = 0; q < device.count; q++) {
        if (device.queues[q].issued > device.host.ticks[q])
            return;
    }
    for (int q = 0; q < device.count; q++) {
        while (device.queues[q].history) {
            task *old = device.queues[q].history;
            device.queues[q].history = old->next;
            free(old->footprint.spans[0]);
            free(old->footprint.spans[1]);
            free(old);
        }
    }
}

void mock_await(const mock_clock *clock)
{
    while (!is_reached(clock, -1))
        run_some();
    mock_join(&device.host, clock);
    forget_if_all_awaited();
}

void mock_await_all(void)
{
    mock_clock all = {0};
    for (int q = 0; q < device.count; q++)
        all.ticks[q] = device.queues[q].issued;
    mock_await(&all);
}

void mock_require_idle(const char *what, uintptr_t address, size_t bytes)
{
    while (run_some())
        continue;
    mock_span span = {address, address + bytes};
    const task *user = rival_of(&(mock_footprint){{NULL, &span}, {0, 1}}, &device.host);
    if (user)
        mock_fault("a %s is released while %s may be using it", what, user->work.name);
}

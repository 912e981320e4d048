/* Deals steps out to streams in the graph's order, each to where it is estimated to start first,
 * then adds the events that the order of the streams does not imply. */
#include <math.h>
#include <string.h>

#include "passes/schedule/schedule.h"
#include "target/cost.h"
#include "target/gpu.h"

enum {
    MOST_STREAMS = 32,
    /* The machine that the default is chosen for. A plan runs on any. */
    ASSUMED_THREADS = 4,
    EVENT_NANOSECONDS = 2000,
    LEAST_GAIN_NANOSECONDS = 20000,
    LEAST_GAIN_PERCENT = 15,
    /* Streams cost a GPU no threads, only some memory. */
    LEAST_GAIN_PERCENT_ON_GPU = 5
};

#define SEVERAL (AOTC_NONE - 1)

typedef struct task {
    double duration;
    double exclusive; /* how much of the duration keeps every thread busy */
    double remaining; /* along the longest path from its start to the graph's end */
    double chain;     /* its duration and that of its heirs */
    double finish;
    uint32_t parent; /* the only step that it needs, or AOTC_NONE or SEVERAL */
    uint32_t heir;   /* the most critical step whose parent it is, which gets its stream */
} task;

typedef struct scheduler {
    const aotc_graph *graph;
    const aotc_target *target;
    task *tasks; /* by node */
    aotc_slot *slots;
    uint32_t stream_count;
    /* By node and stream: 1 + the last step there whose result the node holds or reads, or 0. */
    uint32_t *needs;
    double event_cost;
    bool every_event_costs; /* and not only those that a step has to wait for */
    /* By stream: when its last step ends, and how long the chains that it has begun go on. */
    double free_at[MOST_STREAMS], booked[MOST_STREAMS];
    double threads_free_at;
} scheduler;

static uint32_t producer_of(const scheduler *s, const aotc_node *node, uint32_t input)
{
    return s->graph->values.items[node->inputs[input]].producer;
}

static uint32_t find_parent(const scheduler *s, const aotc_node *node)
{
    uint32_t parent = AOTC_NONE;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t step = producer_of(s, node, i);
        if (step != AOTC_NONE && !aotc_is_step(&s->graph->nodes.items[step]))
            step = s->tasks[step].parent;
        if (step != AOTC_NONE && step != parent)
            parent = parent == AOTC_NONE ? step : SEVERAL;
    }
    return parent;
}

static void estimate_tasks(scheduler *s, bool steps_share_threads)
{
    const aotc_node *nodes = s->graph->nodes.items;
    double threads = s->target->is_gpu ? 1 : ASSUMED_THREADS;
    for (size_t n = 0; n < s->graph->nodes.count; n++) {
        aotc_cost cost = aotc_node_cost(s->graph, &nodes[n], s->target);
        double divided = steps_share_threads ? cost.divisible : 0;
        s->tasks[n] = (task){.duration = cost.nanoseconds - divided + divided / threads,
                             .exclusive = divided / threads,
                             .parent = find_parent(s, &nodes[n]),
                             .heir = AOTC_NONE};
    }
    for (size_t n = s->graph->nodes.count; n-- > 0;) {
        task *t = &s->tasks[n];
        t->remaining += t->duration;
        t->chain = t->duration + (t->heir == AOTC_NONE ? 0 : s->tasks[t->heir].chain);
        for (uint32_t i = 0; i < nodes[n].input_count; i++) {
            uint32_t producer = producer_of(s, &nodes[n], i);
            if (producer != AOTC_NONE)
                s->tasks[producer].remaining = fmax(s->tasks[producer].remaining, t->remaining);
        }
        if (aotc_is_step(&nodes[n]) && t->parent < SEVERAL) {
            task *parent = &s->tasks[t->parent];
            if (parent->heir == AOTC_NONE || s->tasks[parent->heir].remaining <= t->remaining)
                parent->heir = (uint32_t)n;
        }
    }
}

static uint32_t *needs_of(const scheduler *s, size_t node)
{
    return s->needs + node * s->stream_count;
}

static void gather_needs(scheduler *s, size_t n)
{
    const aotc_node *node = &s->graph->nodes.items[n];
    uint32_t *needs = memset(needs_of(s, n), 0, s->stream_count * sizeof *needs);
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t producer = producer_of(s, node, i);
        if (producer == AOTC_NONE)
            continue;
        if (!aotc_is_step(&s->graph->nodes.items[producer]))
            aotc_raise_clock(needs, needs_of(s, producer), s->stream_count);
        else if (needs[s->slots[producer].stream] <= producer)
            needs[s->slots[producer].stream] = producer + 1;
    }
}

/* When step `n` could start on a stream that is free at `time`. */
static double start_on(const scheduler *s, size_t n, uint32_t stream, double time)
{
    if (s->tasks[n].exclusive > 0)
        time = fmax(time, s->threads_free_at);
    bool waits = false;
    for (uint32_t other = 0; other < s->stream_count; other++) {
        uint32_t need = needs_of(s, n)[other];
        if (other != stream && need > 0 &&
            (s->every_event_costs || s->tasks[need - 1].finish >= s->free_at[stream])) {
            time = fmax(time, s->tasks[need - 1].finish);
            waits = true;
        }
    }
    return waits ? time + s->event_cost : time;
}

static uint32_t choose_stream(scheduler *s, size_t n)
{
    uint32_t parent = s->tasks[n].parent;
    if (parent < SEVERAL && s->tasks[parent].heir == n)
        return s->slots[parent].stream;
    uint32_t best = 0;
    double earliest = INFINITY;
    for (uint32_t stream = 0; stream < s->stream_count; stream++) {
        double start = start_on(s, n, stream, s->free_at[stream] + s->booked[stream]);
        if (start < earliest) {
            earliest = start;
            best = stream;
        }
    }
    s->booked[best] += s->tasks[n].chain;
    return best;
}

/* Gives each step one of `stream_count` streams, and returns the estimated time of a run. */
static double deal(scheduler *s, uint32_t stream_count)
{
    s->stream_count = stream_count;
    s->threads_free_at = 0;
    memset(s->free_at, 0, sizeof s->free_at);
    memset(s->booked, 0, sizeof s->booked);
    double end = 0;
    for (size_t n = 0; n < s->graph->nodes.count; n++) {
        s->slots[n] = (aotc_slot){.signal = AOTC_NONE};
        gather_needs(s, n);
        if (!aotc_is_step(&s->graph->nodes.items[n]))
            continue;
        task *t = &s->tasks[n];
        uint32_t stream = s->slots[n].stream = choose_stream(s, n);
        double start = start_on(s, n, stream, s->free_at[stream]);
        if (t->exclusive > 0)
            s->threads_free_at = start + t->exclusive;
        s->free_at[stream] = t->finish = start + t->duration;
        s->booked[stream] = fmax(0, s->booked[stream] - t->duration);
        end = fmax(end, t->finish);
    }
    return end;
}

static uint32_t count_gainful_streams(scheduler *s)
{
    uint32_t best = 1;
    bool is_gpu = s->target->is_gpu;
    double shortest = deal(s, 1);
    double least = is_gpu ? aotc_nominal_gpu.branching_nanoseconds : LEAST_GAIN_NANOSECONDS;
    double percent = is_gpu ? LEAST_GAIN_PERCENT_ON_GPU : LEAST_GAIN_PERCENT;
    for (uint32_t count = 2; count <= ASSUMED_THREADS; count *= 2) {
        double time = deal(s, count);
        if (shortest - time > fmax(least, shortest * percent / 100)) {
            best = count;
            shortest = time;
        }
    }
    return best;
}

/* Lists the steps that `n` must wait for, and advances `clock` past them. The latest goes first,
 * because waiting for it may make waiting for an earlier one needless, but never the reverse. */
static uint32_t find_waits(const scheduler *s, size_t n, const uint32_t *clocks, uint32_t *clock,
                           uint32_t *out_steps)
{
    const uint32_t *needs = needs_of(s, n);
    for (uint32_t count = 0;; count++) {
        uint32_t latest = 0;
        for (uint32_t stream = 0; stream < s->stream_count; stream++) {
            if (needs[stream] > clock[stream] && needs[stream] > latest)
                latest = needs[stream];
        }
        if (latest == 0)
            return count;
        out_steps[count] = latest - 1;
        aotc_raise_clock(clock, clocks + (size_t)(latest - 1) * s->stream_count, s->stream_count);
    }
}

/* `clocks`, by node and stream, gets 1 + the last step there that has ended when the node has. */
static bool add_events(const scheduler *s, uint32_t *clocks, aotc_schedule *schedule)
{
    uint32_t previous[MOST_STREAMS] = {0};
    for (size_t n = 0; n < s->graph->nodes.count; n++) {
        if (!aotc_is_step(&s->graph->nodes.items[n]))
            continue;
        aotc_slot *slot = &s->slots[n];
        uint32_t *clock = clocks + n * s->stream_count;
        if (previous[slot->stream] > 0) {
            aotc_raise_clock(clock, clocks + (size_t)(previous[slot->stream] - 1) * s->stream_count,
                             s->stream_count);
        }
        uint32_t waits[MOST_STREAMS];
        slot->wait_count = find_waits(s, n, clocks, clock, waits);
        for (uint32_t i = 0; i < slot->wait_count; i++) {
            uint32_t *signal = &s->slots[waits[i]].signal;
            if (*signal == AOTC_NONE)
                *signal = schedule->event_count++;
            waits[i] = *signal;
        }
        slot->waits = aotc_arena_copy(s->graph->arena, waits, slot->wait_count, sizeof *waits);
        if (!slot->waits)
            return false;
        clock[slot->stream] = previous[slot->stream] = (uint32_t)n + 1;
        if (slot->stream >= schedule->stream_count)
            schedule->stream_count = slot->stream + 1;
    }
    return true;
}

aotc_status aotc_assign_streams(const aotc_graph *graph, const aotc_target *target,
                                uint32_t max_streams, aotc_schedule *out_schedule, aotc_diag *diag)
{
    bool automatic = max_streams == 0;
    uint32_t most = automatic ? ASSUMED_THREADS : max_streams;
    most = most < MOST_STREAMS ? most : MOST_STREAMS;
    size_t count = graph->nodes.count;
    aotc_arena scratch = {0};
    /* Whoever asks for streams gets them wherever there is work to overlap, however little. */
    double event_cost = target->is_gpu ? aotc_nominal_gpu.event_nanoseconds : EVENT_NANOSECONDS;
    scheduler s = {.graph = graph,
                   .target = target,
                   .event_cost = automatic ? event_cost : 1,
                   .every_event_costs = automatic && target->is_gpu};
    s.slots = aotc_arena_zeroed(graph->arena, count, sizeof *s.slots);
    s.tasks = aotc_arena_zeroed(&scratch, count, sizeof *s.tasks);
    s.needs = aotc_arena_zeroed(&scratch, count, most * sizeof *s.needs);
    uint32_t *clocks = aotc_arena_zeroed(&scratch, count, most * sizeof *clocks);
    *out_schedule = (aotc_schedule){.stream_count = 1, .slots = s.slots};
    bool done = s.slots && s.tasks && s.needs && clocks;
    if (done) {
        estimate_tasks(&s, automatic);
        deal(&s, automatic ? count_gainful_streams(&s) : most);
        done = add_events(&s, clocks, out_schedule);
    }
    aotc_arena_release(&scratch);
    return done ? AOTC_OK : aotc_out_of_memory(diag);
}

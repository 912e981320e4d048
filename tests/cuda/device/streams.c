/* Streams, events, capture and graphs. An event is a clock. A capture keeps clocks of its own, over
 * its streams' lanes, which become queues of the stream that the graph is launched on. */
#include <pthread.h>
#include <stdlib.h>

#include "device.h"

typedef struct graph_node {
    mock_work work;
    int lane;
    mock_clock clock;
    struct graph_node *next;
} graph_node;

typedef struct graph {
    mock_object object;
    struct stream *origin; /* NULL once the capture has ended */
    struct stream *lanes[MOCK_QUEUES];
    int lane_count;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalid;
    graph_node *first, **end;
    struct graph *next_capture;
} graph;

typedef struct stream {
    mock_object object;
    int queue;
    mock_clock clock;
    graph *capture;
    int lane;
    mock_clock captured;
    bool follows_kernel;
    CUgraphNode latest;
    int side_queues[MOCK_QUEUES]; /* for the lanes of graphs; 0 until one is needed */
} stream;

typedef struct event {
    mock_object object;
    bool recorded, timed;
    int64_t nanoseconds;
    graph *capture;
    mock_clock clock;
} event;

typedef struct executable {
    mock_object object;
    const graph *graph;
    mock_clock finish; /* of the latest launch */
} executable;

static struct {
    stream default_stream;
    graph *captures;
    long waits;
} streams;

static stream *stream_of(CUstream handle)
{
    if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD)
        return &streams.default_stream;
    return mock_living(handle, "stream");
}

CUstream mock_create_stream(void)
{
    stream *made = mock_create("stream", sizeof *made);
    made->queue = mock_open_queue();
    return (CUstream)made;
}

CUresult mock_destroy_stream(CUstream handle)
{
    stream *ended = mock_living(handle, "stream");
    if (ended->capture)
        mock_fault("a stream is destroyed during its capture");
    mock_close_queue(ended->queue);
    for (int lane = 0; ended->side_queues[lane]; lane++)
        mock_close_queue(ended->side_queues[lane]);
    mock_destroy(ended, "stream");
    return CUDA_SUCCESS;
}

CUevent mock_create_event(bool timed)
{
    event *made = mock_create("event", sizeof *made);
    made->timed = timed;
    return (CUevent)made;
}

CUresult mock_elapsed_time(CUevent first, CUevent second, float *out_milliseconds)
{
    const event *ends[] = {mock_living(first, "event"), mock_living(second, "event")};
    for (int i = 0; i < 2; i++) {
        if (!ends[i]->timed || !ends[i]->recorded || ends[i]->capture)
            return mock_misuse(CUDA_ERROR_INVALID_HANDLE, "an event that is read holds no time");
        if (!mock_was_awaited(&ends[i]->clock))
            return mock_misuse(CUDA_ERROR_NOT_READY, "an event is read before it is awaited");
    }
    *out_milliseconds = (float)(ends[1]->nanoseconds - ends[0]->nanoseconds) / 1e6F;
    return CUDA_SUCCESS;
}

static void take_time(const void *arguments)
{
    (*(event *const *)arguments)->nanoseconds = mock_nanoseconds();
}

static void add_node(stream *on, const mock_work *work)
{
    graph_node *node = mock_zeroed(sizeof *node);
    on->captured.ticks[on->lane]++;
    *node = (graph_node){*work, on->lane, on->captured};
    node->work.arguments = mock_duplicate(work->arguments, work->argument_bytes);
    on->latest = (CUgraphNode)node;
    *on->capture->end = node;
    on->capture->end = &node->next;
}

/* The empty node means that even a stream without work has to be joined again. */
static void add_lane(graph *capture, stream *added)
{
    added->capture = capture;
    added->lane = capture->lane_count;
    added->follows_kernel = false;
    added->captured = (mock_clock){0};
    capture->lanes[capture->lane_count++] = added;
    add_node(added, &(mock_work){"a fork"});
}

static CUresult spoil(graph *capture, CUresult code, const char *why)
{
    capture->invalid = true;
    return mock_misuse(code, "%s during a capture", why);
}

static bool is_spoilt(const stream *on)
{
    return on->capture && on->capture->invalid;
}

CUresult mock_submit(CUstream handle, const mock_work *work)
{
    stream *on = stream_of(handle);
    if (is_spoilt(on))
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    on->follows_kernel = !work->computes_nothing;
    if (on->capture)
        add_node(on, work);
    else
        mock_enqueue(on->queue, &on->clock, work);
    return CUDA_SUCCESS;
}

CUresult mock_record(CUevent handle, CUstream stream_handle)
{
    event *recorded = mock_living(handle, "event");
    const stream *on = stream_of(stream_handle);
    if (is_spoilt(on))
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (recorded->timed && !on->capture)
        mock_submit(stream_handle,
                    &(mock_work){"a timestamp", take_time, &recorded, sizeof(event *), true});
    recorded->recorded = true;
    recorded->capture = on->capture;
    recorded->clock = on->capture ? on->captured : on->clock;
    return CUDA_SUCCESS;
}

CUresult mock_wait(CUstream handle, CUevent event_handle)
{
    const event *awaited = mock_living(event_handle, "event");
    stream *on = stream_of(handle);
    on->follows_kernel = false;
    if (++streams.waits == mock_setting("AOTC_MOCK_DROP_WAIT", 0))
        return CUDA_SUCCESS;
    if (is_spoilt(on))
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (!awaited->recorded)
        mock_fault("a wait for an event that was never recorded waits for nothing");
    if (awaited->capture && !awaited->capture->origin)
        return mock_misuse(CUDA_ERROR_CAPTURED_EVENT, "a wait for an event of a past capture");
    if (on->capture && !awaited->capture)
        return spoil(on->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a wait for outside work");
    if (on->capture && on->capture != awaited->capture)
        return spoil(on->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "a wait for another capture");
    if (awaited->capture && on == &streams.default_stream)
        return spoil(awaited->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a wait on stream 0");
    if (awaited->capture && !on->capture)
        add_lane(awaited->capture, on);
    mock_join(on->capture ? &on->captured : &on->clock, &awaited->clock);
    return CUDA_SUCCESS;
}

CUresult mock_synchronize(CUstream handle)
{
    stream *on = stream_of(handle);
    if (on->capture)
        return spoil(on->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a synchronisation");
    mock_await(&on->clock);
    return CUDA_SUCCESS;
}

CUresult mock_synchronize_event(CUevent handle)
{
    const event *awaited = mock_living(handle, "event");
    if (awaited->capture)
        return mock_misuse(CUDA_ERROR_CAPTURED_EVENT, "the host waits for a captured event");
    mock_await(&awaited->clock);
    return CUDA_SUCCESS;
}

void mock_synchronize_device(const char *function)
{
    for (graph *capture = streams.captures; capture; capture = capture->next_capture)
        spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, function);
    mock_await_all();
}

const CUgraphNode *mock_latest_node(CUstream handle)
{
    return stream_of(handle)->capture ? &stream_of(handle)->latest : NULL;
}

bool mock_follows_kernel(CUstream handle)
{
    return stream_of(handle)->follows_kernel;
}

bool mock_is_capturing(CUstream handle)
{
    return stream_of(handle)->capture;
}

static bool is_mine(const graph *capture)
{
    return pthread_equal(capture->thread, pthread_self());
}

CUresult mock_forbid_in_capture(const char *function)
{
    for (graph *capture = streams.captures; capture; capture = capture->next_capture) {
        if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
            (capture->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && is_mine(capture)))
            return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, function);
    }
    return CUDA_SUCCESS;
}

void mock_invalidate_captures(void)
{
    for (graph *capture = streams.captures; capture; capture = capture->next_capture)
        capture->invalid |= is_mine(capture);
}

CUresult mock_begin_capture(CUstream handle, CUstreamCaptureMode mode)
{
    stream *origin = stream_of(handle);
    if (origin == &streams.default_stream)
        return mock_misuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "stream 0 cannot be captured");
    if (origin->capture)
        return mock_misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
    graph *capture = mock_create("graph", sizeof *capture);
    capture->origin = origin;
    capture->mode = mode;
    capture->thread = pthread_self();
    capture->end = &capture->first;
    capture->next_capture = streams.captures;
    streams.captures = capture;
    add_lane(capture, origin);
    return CUDA_SUCCESS;
}

static CUresult close_capture(graph *capture)
{
    bool joined = true;
    for (int lane = 0; lane < capture->lane_count; lane++) {
        joined &=
            capture->lanes[lane]->captured.ticks[lane] == capture->origin->captured.ticks[lane];
        capture->lanes[lane]->capture = NULL;
    }
    capture->origin = NULL;
    graph **link = &streams.captures;
    while (*link != capture)
        link = &(*link)->next_capture;
    *link = capture->next_capture;
    if (capture->invalid)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !is_mine(capture))
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "a change of thread");
    if (!joined)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "a stream is left unjoined");
    return CUDA_SUCCESS;
}

CUresult mock_end_capture(CUstream handle, CUgraph *out)
{
    stream *origin = stream_of(handle);
    graph *capture = origin->capture;
    *out = NULL;
    if (!capture)
        return mock_misuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    if (capture->origin != origin)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "an end on a side stream");
    CUresult result = close_capture(capture);
    if (result == CUDA_SUCCESS)
        *out = (CUgraph)capture;
    else
        mock_destroy(capture, "graph");
    return result;
}

CUgraphExec mock_instantiate(CUgraph handle)
{
    executable *made = mock_create("graph executable", sizeof *made);
    made->graph = mock_living(handle, "graph");
    return (CUgraphExec)made;
}

CUresult mock_launch_graph(CUgraphExec handle, CUstream stream_handle)
{
    executable *launched = mock_living(handle, "graph executable");
    stream *on = stream_of(stream_handle);
    if (on->capture)
        return spoil(on->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a graph's launch");
    /* Launches of one graph never overlap. */
    mock_clock start = on->clock;
    mock_join(&start, &launched->finish);
    for (int lane = 0; lane < launched->graph->lane_count; lane++) {
        if (!on->side_queues[lane])
            on->side_queues[lane] = mock_open_queue();
        mock_enqueue(on->side_queues[lane], &start, &(mock_work){"a graph's start"});
    }
    on->follows_kernel = false;
    for (const graph_node *node = launched->graph->first; node; node = node->next) {
        mock_clock clock = start;
        for (int lane = 0; lane < launched->graph->lane_count; lane++)
            clock.ticks[on->side_queues[lane]] += node->clock.ticks[lane];
        mock_enqueue(on->side_queues[node->lane], &clock, &node->work);
        mock_join(&launched->finish, &clock);
    }
    mock_join(&on->clock, &launched->finish);
    return CUDA_SUCCESS;
}

CUresult mock_replace_node(CUgraphExec handle, CUgraphNode node_handle, const mock_work *work)
{
    const executable *changed = mock_living(handle, "graph executable");
    graph_node *node = ((graph *)mock_living(changed->graph, "graph"))->first;
    while (node && node != (graph_node *)node_handle)
        node = node->next;
    if (!node || node->work.name != work->name)
        return mock_misuse(CUDA_ERROR_INVALID_VALUE, "the graph has no such node of that kernel");
    free((void *)node->work.arguments);
    node->work.arguments = mock_duplicate(work->arguments, work->argument_bytes);
    return CUDA_SUCCESS;
}

void mock_destroy_executable(CUgraphExec handle)
{
    mock_destroy(handle, "graph executable");
}

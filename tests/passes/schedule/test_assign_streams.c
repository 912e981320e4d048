
#include "passes/schedule/schedule.h"
#include "target/cost.h"
#include "tests/ir/graph_text.h"
#include "tests/passes/random_graph.h"
#include "tests/passes/rewrites.h"

static aotc_schedule schedule_of(const aotc_graph *graph, uint32_t max_streams)
{
    aotc_schedule schedule;
    aotc_diag diag;
    assert_succeeds(aotc_assign_streams(graph, portable_target(), max_streams, &schedule, &diag),
                    &diag);
    return schedule;
}

/* `streams` has a digit for each node. */
static void assert_dealt(const char *text, uint32_t max_streams, const char *streams,
                         uint32_t event_count)
{
    aotc_arena arena = {0};
    aotc_graph *graph = graph_from_text(&arena, text);
    aotc_schedule schedule = schedule_of(graph, max_streams);
    char *found = aotc_arena_zeroed(&arena, graph->nodes.count + 1, 1);
    for (size_t n = 0; n < graph->nodes.count; n++)
        found[n] = (char)('0' + schedule.slots[n].stream);
    assert_string_equal(found, streams);
    assert_int_equal(schedule.event_count, event_count);
    aotc_arena_release(&arena);
}

#define DIAMOND(size)                                                                              \
    "%x: float32[" size "] = input x\n"                                                            \
    "%fork: float32[" size "] = compute { exp(%x[i0]) }\n"                                         \
    "%short: float32[" size "] = compute { exp(%fork[i0]) }\n"                                     \
    "%long: float32[" size "] = compute { log(%fork[i0]) }\n"                                      \
    "%longer: float32[" size "] = compute { log(%long[i0]) }\n"                                    \
    "%join: float32[" size "] = compute { %short[i0] + %longer[i0] }\n"                            \
    "output y = %join"

static void the_critical_path_keeps_its_stream(void **state)
{
    (void)state;
    assert_dealt(DIAMOND("8"), 4, "01000", 2);
    assert_dealt(DIAMOND("8"), 1, "00000", 0);
}

static void a_chain_with_a_shortcut_needs_one_stream(void **state)
{
    (void)state;
    assert_dealt("%x: float32[8] = input x\n"
                 "%a: float32[8] = compute { exp(%x[i0]) }\n"
                 "%v: float32[8] = view(%a)\n"
                 "%b: float32[8] = compute { exp(%v[i0]) }\n"
                 "%c: float32[8] = compute { %a[i0] + %b[i0] }\n"
                 "output y = %c",
                 4, "0000", 0);
}

static void by_default_only_a_gain_earns_streams(void **state)
{
    (void)state;
    assert_dealt(DIAMOND("8"), 0, "00000", 0);
    assert_dealt(DIAMOND("10000000"), 0, "00000", 0);
    assert_dealt("%x: float32[1, 100000] = input x\n"
                 "%up: int64[1, 100000] = routine argsort(%x)\n"
                 "%down: int64[1, 100000] = routine argsort(%x) flags=1\n"
                 "output up = %up output down = %down",
                 0, "01", 0);
}

/* Of two chains of `length` steps each, between a fork and a join. */
static uint32_t streams_on_gpu(int length, int size)
{
    aotc_arena arena = {0};
    const char *type = aotc_arena_format(&arena, "float32[%d]", size);
    const char *text = aotc_arena_format(&arena, "%%x: %s = input x", type);
    for (const char *chain = "ab"; *chain; chain++) {
        text = aotc_arena_format(&arena, "%s %%%c1: %s = compute { exp(%%x[i0]) }", text, *chain,
                                 type);
        for (int i = 1; i < length; i++)
            text = aotc_arena_format(&arena, "%s %%%c%d: %s = compute { exp(%%%c%d[i0]) }", text,
                                     *chain, i + 1, type, *chain, i);
    }
    text =
        aotc_arena_format(&arena, "%s %%y: %s = compute { %%a%d[i0] + %%b%d[i0] } output y = %%y",
                          text, type, length, length);
    aotc_target gpu = aotc_gpu_target();
    aotc_schedule schedule;
    aotc_diag diag;
    assert_succeeds(aotc_assign_streams(graph_from_text(&arena, text), &gpu, 0, &schedule, &diag),
                    &diag);
    aotc_arena_release(&arena);
    return schedule.stream_count;
}

static void a_gpu_overlaps_only_many_steps_that_do_not_fill_it(void **state)
{
    (void)state;
    assert_int_equal(streams_on_gpu(20, 1000), 2);
    assert_int_equal(streams_on_gpu(2, 1000), 1);
    assert_int_equal(streams_on_gpu(20, 100000000), 1);
}

static void flops_are_counted(void **state)
{
    (void)state;
    aotc_arena arena = {0};
    aotc_graph *graph = graph_from_text(
        &arena, "%x: float32[1, 4, 8] = input x %w: float32[6, 2, 3] = input w\n"
                "%c: float32[1, 6, 6] = conv(%x, %w) groups=2 { max(0.0, product) }\n"
                "%m: float32[1, 4, 4] = matmul(%x, %x) transpose_b\n"
                "%s: float32[4, 8] = compute { over r < 8; %x[0, i0, i1] / sum(r, %x[0, i0, r]) }");
    assert_int_equal(aotc_node_flops(graph, &graph->nodes.items[0]), 36 * (2 * 6 + 1));
    assert_int_equal(aotc_node_flops(graph, &graph->nodes.items[1]), 16 * 2 * 8);
    assert_int_equal(aotc_node_flops(graph, &graph->nodes.items[2]), 32 + 32);
    aotc_arena_release(&arena);
}

/* Sets of nodes, of which there are at most 64. */
typedef struct ancestry {
    uint64_t needed[64];    /* the steps whose results a node holds or reads */
    uint64_t by_stream[64]; /* the steps that have ended when its last one so far has */
    uint64_t by_event[64];
    uint64_t awaited;
} ancestry;

static uint64_t ended_before(const ancestry *a, const aotc_slot *slot, uint32_t skipped_wait)
{
    uint64_t ended = a->by_stream[slot->stream];
    for (uint32_t i = 0; i < slot->wait_count; i++)
        ended |= i == skipped_wait ? 0 : a->by_event[slot->waits[i]];
    return ended;
}

static void check_node(const aotc_graph *graph, const aotc_slot *slot, size_t n, ancestry *a)
{
    const aotc_node *node = &graph->nodes.items[n];
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t from = graph->values.items[node->inputs[i]].producer;
        if (from != AOTC_NONE)
            a->needed[n] |=
                aotc_is_step(&graph->nodes.items[from]) ? 1ULL << from : a->needed[from];
    }
    if (!aotc_is_step(node)) {
        assert_true(slot->wait_count == 0 && slot->signal == AOTC_NONE);
        return;
    }
    assert_int_equal(a->needed[n] & ~ended_before(a, slot, AOTC_NONE), 0);
    for (uint32_t i = 0; i < slot->wait_count; i++) {
        assert_int_not_equal(a->needed[n] & ~ended_before(a, slot, i), 0);
        a->awaited |= 1ULL << slot->waits[i];
    }
    a->by_stream[slot->stream] = ended_before(a, slot, AOTC_NONE) | 1ULL << n;
    if (slot->signal != AOTC_NONE)
        a->by_event[slot->signal] = a->by_stream[slot->stream];
}

static void events_are_enough_and_none_is_spare(void **state)
{
    (void)state;
    uint32_t events = 0;
    for (uint32_t seed = 0; seed < 300; seed++) {
        aotc_arena arena = {0};
        aotc_graph *graph = random_graph(&arena, seed, 45, 2 + seed % 11);
        assert_in_range(graph->nodes.count, 45, 64);
        uint32_t max_streams = 1 + seed % 6;
        aotc_schedule schedule = schedule_of(graph, max_streams);
        assert_in_range(schedule.stream_count, 1, max_streams);
        ancestry a = {0};
        for (size_t n = 0; n < graph->nodes.count; n++) {
            assert_in_range(schedule.slots[n].stream, 0, schedule.stream_count - 1);
            check_node(graph, &schedule.slots[n], n, &a);
        }
        assert_int_equal(a.awaited, (1ULL << schedule.event_count) - 1);
        events += schedule.event_count;
        aotc_arena_release(&arena);
    }
    assert_true(events > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_critical_path_keeps_its_stream),
        cmocka_unit_test(a_chain_with_a_shortcut_needs_one_stream),
        cmocka_unit_test(by_default_only_a_gain_earns_streams),
        cmocka_unit_test(a_gpu_overlaps_only_many_steps_that_do_not_fill_it),
        cmocka_unit_test(flops_are_counted),
        cmocka_unit_test(events_are_enough_and_none_is_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

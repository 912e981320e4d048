/* The pool and the engines, and the lifetimes of what they use. Run under ThreadSanitizer too. */
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/pool.h"
#include "tests/runtime/library_case.h"

enum {
    WIDTH = 97,
    WEB_STEPS = 60,
    WEB_STREAMS = 5,
    PATIENCE_SECONDS = 600 /* a hang ends by SIGALRM */
};

/* Each element depends on both sources, and on other tasks' parts of them. */
static void blend(void *const *operands, void (*const *math)(void), int64_t first, int64_t end,
                  void *scratch)
{
    (void)math;
    const uint32_t *a = operands[0], *b = operands[1];
    uint32_t *staged = scratch, *out = operands[2];
    for (int64_t i = first; i < end; i++)
        staged[i] = a[WIDTH - 1 - i] * 31 + (b[(i + 40) % WIDTH] >> 3) + 1;
    memcpy(out + first, staged + first, (size_t)(end - first) * sizeof *out);
}

static aotc_plan_step *add_blend(draft *d, aotc_plan_operand a, aotc_plan_operand b,
                                 aotc_plan_operand result)
{
    aotc_plan_step *step = DRAFT_STEP(d, AOTC_STEP_KERNEL, WIDTH, a, b, draft_written(result));
    step->kernel = draft_kernel(d, blend);
    step->scratch_bytes = WIDTH * sizeof(uint32_t);
    return step;
}

static uint32_t draw(uint32_t *seed, uint32_t limit)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 16) % limit;
}

/* Steps on random streams that read random earlier results. One in the middle fails if the input
 * "fault" is true. The output holds every result. */
static draft *draft_web(uint32_t seed)
{
    draft *d = draft_create();
    d->program.stream_count = WEB_STREAMS + 1; /* one stays empty */
    aotc_plan_operand x = draft_input(d, "x", AOTC_INT32, WIDTH), results[WEB_STEPS];
    aotc_plan_operand fault = draft_input(d, "fault", AOTC_BOOL, 1);
    aotc_plan_operand all = draft_output(d, "all", AOTC_INT32, WEB_STEPS * WIDTH);
    for (uint32_t i = 0; i < WEB_STEPS; i++) {
        results[i] = all;
        results[i].run_bytes = x.run_bytes;
        results[i].offset = i * x.run_bytes;
        uint32_t sources[] = {draw(&seed, i + 1), draw(&seed, i + 1)};
        aotc_plan_operand a = sources[0] < i ? results[sources[0]] : x;
        aotc_plan_operand b = sources[1] < i ? results[sources[1]] : x;
        aotc_plan_step *step = i == WEB_STEPS / 2 ? draft_guard(d, a, fault, results[i])
                                                  : add_blend(d, a, b, results[i]);
        step->stream = draw(&seed, WEB_STREAMS);
        for (size_t s = 0; s < AOTC_COUNT(sources); s++) {
            if (d->steps[sources[s]].stream != step->stream)
                draft_wait(d, step, &d->steps[sources[s]]);
        }
    }
    return d;
}

typedef struct web {
    draft *draft;
    aotc_plan *plan;
    uint32_t x[WIDTH], expected[WEB_STEPS * WIDTH], all[WEB_STEPS * WIDTH];
    bool fault;
} web;

static void web_open(web *w, uint32_t seed)
{
    *w = (web){.draft = draft_web(seed)};
    w->plan = draft_load(w->draft);
    for (size_t i = 0; i < WIDTH; i++)
        w->x[i] = draw(&seed, 1000);
    draft_run(w->plan, 1, AOTC_ENGINE_SERIAL, (void *[]){w->x, &w->fault, w->expected});
    assert_int_equal(w->expected[0], w->x[WIDTH - 1] * 31 + (w->x[40] >> 3) + 1);
}

static void web_close(web *w)
{
    aotc_plan_release(w->plan);
    draft_destroy(w->draft);
}

static aotc_instance *web_instance(web *w, uint32_t threads, aotc_engine engine)
{
    aotc_instance *instance = draft_instance(w->plan, threads, engine);
    draft_bind(w->plan, instance, (void *[]){w->x, &w->fault, w->all});
    return instance;
}

static bool web_holds(web *w, aotc_instance *instance)
{
    memset(w->all, 0, sizeof w->all);
    return aotc_instance_run(instance, NULL) == AOTC_OK &&
           memcmp(w->all, w->expected, sizeof w->all) == 0;
}

static void results_do_not_depend_on_threads_or_engine(void **state)
{
    (void)state;
    static const uint32_t thread_counts[] = {1, 2, 3, 7};
    for (uint32_t seed = 0; seed < 6; seed++) {
        web w;
        web_open(&w, seed);
        for (size_t i = 0; i < 2 * AOTC_COUNT(thread_counts); i++) {
            aotc_engine engine = i % 2 ? AOTC_ENGINE_STREAMS : AOTC_ENGINE_SERIAL;
            aotc_instance *instance = web_instance(&w, thread_counts[i / 2], engine);
            for (int run = 0; run < 40; run++)
                assert_true(web_holds(&w, instance));
            aotc_instance_destroy(instance);
        }
        web_close(&w);
    }
}

static void a_failing_step_ends_the_run_and_not_the_instance(void **state)
{
    (void)state;
    web w;
    web_open(&w, 1);
    for (uint32_t i = 0; i < 8; i++) {
        aotc_instance *instance =
            web_instance(&w, 1 + i / 2, i % 2 ? AOTC_ENGINE_STREAMS : AOTC_ENGINE_SERIAL);
        for (int run = 0; run < 10; run++) {
            w.fault = true;
            aotc_diag diag;
            assert_int_equal(aotc_instance_run(instance, &diag), AOTC_ERR_MODEL);
            assert_string_equal(diag.message, "layer 'check' (take): bad");
            w.fault = false;
            assert_true(web_holds(&w, instance));
        }
        aotc_instance_destroy(instance);
    }
    web_close(&w);
}

typedef struct meeting {
    atomic_int arrived, deaf_to_signals;
    int expected;
} meeting;

/* Returns only once all the expected tasks are running at the same time. */
static void meet(void *const *operands, void (*const *math)(void), int64_t first, int64_t end,
                 void *scratch)
{
    (void)math, (void)first, (void)end, (void)scratch;
    meeting *m = operands[0];
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    atomic_fetch_add(&m->deaf_to_signals, sigismember(&blocked, SIGINT));
    for (atomic_fetch_add(&m->arrived, 1); atomic_load(&m->arrived) < m->expected;)
        sched_yield();
}

static void hold_meeting(uint32_t streams, uint32_t tasks)
{
    draft *d = draft_create();
    d->program.stream_count = streams;
    aotc_plan_operand place = draft_output(d, "meeting", AOTC_UINT8, sizeof(meeting));
    for (uint32_t stream = 0; stream < streams; stream++) {
        aotc_plan_step *step = DRAFT_STEP(d, AOTC_STEP_KERNEL, tasks, place);
        step->kernel = draft_kernel(d, meet);
        step->stream = stream;
    }
    aotc_plan *plan = draft_load(d);
    aotc_instance *instance = draft_instance(plan, streams * tasks, AOTC_ENGINE_DEFAULT);
    for (int run = 0; run < 3; run++) {
        meeting m = {.expected = (int)(streams * tasks)};
        draft_bind(plan, instance, (void *[]){&m});
        assert_int_equal(aotc_instance_run(instance, NULL), AOTC_OK);
        assert_int_equal(m.deaf_to_signals, m.expected - 1);
        nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL); /* the workers fall asleep */
    }
    aotc_instance_destroy(instance);
    aotc_plan_release(plan);
    draft_destroy(d);
}

static void tasks_and_streams_really_run_side_by_side(void **state)
{
    (void)state;
    hold_meeting(1, 4);
    hold_meeting(3, 1);
    hold_meeting(2, 3); /* threads without a stream help */
}

static void *serve(void *argument)
{
    const library_case *c = argument;
    aotc_instance_options options = {sizeof options, 2};
    aotc_instance *instance;
    bool holds = aotc_instance_create(c->plan, &options, &instance, NULL) == AOTC_OK;
    for (int run = 0; holds && run < 10; run++)
        holds = library_case_holds(c, instance);
    return holds ? instance : NULL;
}

static void eight_threads_share_one_plan(void **state)
{
    (void)state;
    library_options options = {.slices = 4, .epilogue = true};
    library_case c = library_case_create(library_conv(1, 16, 24, 8), options);
    pthread_t threads[8];
    void *instances[8];
    for (size_t i = 0; i < AOTC_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, serve, &c), 0);
    for (size_t i = 0; i < AOTC_COUNT(threads); i++)
        pthread_join(threads[i], &instances[i]);
    /* The instances keep the plan, and may be used and ended by another thread. */
    aotc_plan_release(c.plan);
    for (size_t i = 0; i < AOTC_COUNT(threads); i++) {
        assert_non_null(instances[i]);
        assert_true(library_case_holds(&c, instances[i]));
        aotc_instance_destroy(instances[i]);
    }
    c.plan = NULL;
    library_case_destroy(&c);
}

static void set_up_slowly(void *finished)
{
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    atomic_fetch_add((atomic_int *)finished, 1);
}

/* Else a fork() could copy a lock that one of them holds. */
static void no_worker_of_a_new_pool_is_still_starting(void **state)
{
    (void)state;
    atomic_int finished = 0;
    aotc_pool *pool;
    assert_int_equal(aotc_pool_create(4, set_up_slowly, &finished, &pool, NULL), AOTC_OK);
    int at_return = atomic_load(&finished);
    aotc_pool_destroy(pool);
    assert_int_equal(at_return, 3);
}

static void a_forked_child_runs_and_destroys(void **state)
{
    (void)state;
    web w;
    web_open(&w, 2);
    library_case c =
        library_case_create(library_conv(1, 16, 16, 8), (library_options){.slices = 4});
    aotc_instance *streams = web_instance(&w, 3, AOTC_ENGINE_STREAMS);
    aotc_instance *calls = draft_instance(c.plan, 3, AOTC_ENGINE_SERIAL);
    for (int round = 0; round < 10; round++) {
        assert_true(web_holds(&w, streams) && library_case_holds(&c, calls));
        pid_t child = fork();
        if (child == 0) {
            alarm(PATIENCE_SECONDS);
            aotc_instance *fresh = draft_instance(c.plan, 1, AOTC_ENGINE_DEFAULT);
            bool holds = web_holds(&w, streams) && library_case_holds(&c, calls) &&
                         library_case_holds(&c, fresh);
            aotc_instance_destroy(streams);
            aotc_instance_destroy(calls);
            aotc_instance_destroy(fresh);
            _exit(holds ? 0 : 1);
        }
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    aotc_instance_destroy(streams);
    aotc_instance_destroy(calls);
    library_case_destroy(&c);
    web_close(&w);
}

static void load_run_and_release(library_case *c, int times)
{
    for (int i = 0; i < times; i++) {
        aotc_plan_release(c->plan);
        c->plan = draft_load(c->draft);
        aotc_instance *instance = draft_instance(c->plan, 2, AOTC_ENGINE_STREAMS);
        assert_true(library_case_holds(c, instance));
        aotc_instance_destroy(instance);
    }
}

static long mapped_kibibytes(void)
{
    return draft_process_status("VmData:") + draft_process_status("VmLib:");
}

static void loading_and_releasing_does_not_grow(void **state)
{
    (void)state;
    enum {
        TIMES = 1000
    };
    library_options options = {.slices = 2, .epilogue = true};
    library_case c = library_case_create(library_conv(1, 4, 4, 3), options);
    load_run_and_release(&c, 50);
    long mapped = mapped_kibibytes(), heap = (long)mallinfo2().uordblks;
    load_run_and_release(&c, TIMES);
    /* Sanitizers have heaps and leak checks of their own, and leave this one empty. */
    if (heap > 0) {
        assert_true(mapped_kibibytes() - mapped < TIMES * 2);        /* half a page */
        assert_true((long)mallinfo2().uordblks - heap < TIMES * 16); /* half a block */
    }
    library_case_destroy(&c);
}

int main(void)
{
    alarm(PATIENCE_SECONDS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_threads_or_engine),
        cmocka_unit_test(a_failing_step_ends_the_run_and_not_the_instance),
        cmocka_unit_test(tasks_and_streams_really_run_side_by_side),
        cmocka_unit_test(eight_threads_share_one_plan),
        cmocka_unit_test(no_worker_of_a_new_pool_is_still_starting),
        cmocka_unit_test(a_forked_child_runs_and_destroys),
        cmocka_unit_test(loading_and_releasing_does_not_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "serve/models/revision.h"

#include <inttypes.h>
#include <stdlib.h>

#include "aotc/state.h"
#include "base/checked.h"
#include "base/clock.h"
#include "base/concurrency.h"
#include "runtime/host/processors.h"
#include "runtime/plan/plan.h"
#include "serve/formats/ports.h"

#define DEFAULT_ARENA_LIMIT (1024 * AOTC_MEBIBYTE)
#define LEAST_KEPT_BYTES (128 * AOTC_MEBIBYTE)

enum {
    CUDA_RUNS = 2, /* one copies while the other computes */
    /* Threads spin between steps, which adds much to the processor time of a shorter run. */
    LONG_RUN_NANOSECONDS = 4000000
};

typedef struct aotc_runner {
    struct aotc_runner *next;
    aotc_instance *instance;
    bool is_wide;
} runner;

static void destroy_runner(runner *r)
{
    aotc_instance_destroy(r->instance);
    free(r);
}

static runner *take_idle_runner(aotc_revision *revision, bool is_wide)
{
    pthread_mutex_lock(&revision->lock);
    runner **link = &revision->idle_runners;
    while (*link && (*link)->is_wide != is_wide)
        link = &(*link)->next;
    runner *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&revision->lock);
    return found;
}

static aotc_status take_runner(aotc_revision *revision, bool is_wide, runner **out, aotc_diag *diag)
{
    *out = take_idle_runner(revision, is_wide);
    if (*out)
        return AOTC_OK;
    runner *made = calloc(1, sizeof *made);
    if (!made)
        return aotc_out_of_memory(diag);
    made->is_wide = is_wide;
    aotc_instance_options settings = revision->settings;
    settings.threads = is_wide ? revision->wide_threads : settings.threads;
    aotc_status status = aotc_instance_create(revision->plan, &settings, &made->instance, diag);
    if (status == AOTC_OK)
        *out = made;
    else
        destroy_runner(made);
    return status;
}

static void keep_runner(aotc_revision *revision, runner *r)
{
    if (aotc_instance_grown_bytes(r->instance) > revision->kept_bytes)
        aotc_instance_trim(r->instance);
    pthread_mutex_lock(&revision->lock);
    r->next = revision->idle_runners;
    revision->idle_runners = r;
    pthread_mutex_unlock(&revision->lock);
}

static aotc_status set_inputs(const aotc_plan *plan, aotc_instance *instance, const aotc_run *run,
                              aotc_diag *diag)
{
    for (size_t i = 0; i < aotc_plan_input_count(plan); i++) {
        const aotc_tensor *input = &run->inputs[i];
        AOTC_TRY(aotc_instance_set_input(instance, i, input->dtype, (size_t)input->shape.rank,
                                         input->shape.dims, input->data, diag));
    }
    aotc_status status = aotc_instance_bind(instance, diag);
    if (status == AOTC_ERR_LIMIT)
        aotc_diag_append(diag, " (--arena-limit)");
    return status;
}

static aotc_status set_outputs(const aotc_plan *plan, aotc_instance *instance, const aotc_run *run,
                               aotc_diag *diag)
{
    uint64_t room = run->most_output_bytes;
    for (size_t i = 0; i < aotc_plan_output_count(plan); i++) {
        const aotc_signature *signature = NULL;
        AOTC_TRY(aotc_instance_output(instance, i, &signature, diag));
        aotc_tensor *output = &run->outputs[i];
        *output = aotc_tensor_like(signature);
        if (!aotc_checked_sub(room, aotc_tensor_reach(output), &room))
            return aotc_fail(diag, AOTC_ERR_LIMIT,
                             "with '%s' as %s, the outputs would take over %" PRIu64
                             " bytes, the limit of --max-output",
                             aotc_signature_name(signature), AOTC_SHAPE_TEXT(&output->shape),
                             run->most_output_bytes);
        void *data = aotc_arena_zeroed(run->arena, aotc_tensor_bytes(output), 1);
        if (!data)
            return aotc_out_of_memory(diag);
        output->data = data;
        AOTC_TRY(aotc_instance_set_output(instance, i, data, aotc_tensor_bytes(output), diag));
    }
    return AOTC_OK;
}

static aotc_status run_on(aotc_revision *revision, const runner *r, const aotc_run *run,
                          aotc_diag *diag)
{
    AOTC_TRY(set_inputs(revision->plan, r->instance, run, diag));
    AOTC_TRY(set_outputs(revision->plan, r->instance, run, diag));
    int64_t began = aotc_clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    AOTC_TRY(aotc_instance_run(r->instance, diag));
    if (!r->is_wide)
        revision->is_long =
            aotc_clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began > LONG_RUN_NANOSECONDS;
    revision->is_failing = false;
    for (size_t i = 0; i < aotc_plan_output_count(revision->plan); i++) {
        const aotc_signature *result = NULL;
        AOTC_TRY(aotc_instance_result(r->instance, i, &result, diag));
        run->outputs[i].shape = aotc_tensor_like(result).shape;
    }
    return AOTC_OK;
}

aotc_status aotc_revision_run(aotc_revision *revision, const aotc_run *run, aotc_diag *diag)
{
    bool is_wide = run->has_machine && revision->wide_threads > 0 && revision->is_long;
    runner *r = NULL;
    aotc_status status = take_runner(revision, is_wide, &r, diag);
    if (status != AOTC_OK && is_wide)
        status = take_runner(revision, false, &r, diag);
    if (status == AOTC_OK) {
        status = run_on(revision, r, run, diag);
        keep_runner(revision, r);
    }
    if (status == AOTC_ERR_LIBRARY && revision->is_cuda)
        revision->is_failing = true;
    return status;
}

/* At an open program's typical size. */
static uint64_t largest_arena(const aotc_plan *plan)
{
    uint64_t largest = 0;
    for (uint32_t i = 0; i < plan->program_count; i++) {
        uint64_t bytes = plan->programs[i].record->arena_bytes;
        largest = bytes > largest ? bytes : largest;
    }
    return largest;
}

static void choose_settings(aotc_revision *revision, const aotc_serve_options *options)
{
    revision->is_cuda = revision->plan->programs->cuda;
    revision->most_runs = revision->is_cuda ? CUDA_RUNS : UINT32_MAX;
    revision->settings = options->instance;
    uint32_t processors = (uint32_t)aotc_min_i64(aotc_processor_count(), AOTC_MAX_THREADS);
    if (options->instance.threads == 0) {
        revision->settings.threads = 1;
        revision->wide_threads = processors > 1 && !revision->is_cuda ? processors : 0;
    }
    uint64_t roomy = 2 * largest_arena(revision->plan);
    revision->kept_bytes = roomy > LEAST_KEPT_BYTES ? roomy : LEAST_KEPT_BYTES;
    if (options->instance.arena_limit == 0)
        revision->settings.arena_limit = roomy > DEFAULT_ARENA_LIMIT ? roomy : DEFAULT_ARENA_LIMIT;
}

static aotc_status equip(aotc_revision *revision, const aotc_serve_options *options,
                         aotc_diag *diag)
{
    if (aotc_plan_state_count(revision->plan) > 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "it carries state from run to run, and the server keeps nothing between "
                         "requests. Compile it without --state, so that clients pass the state");
    if (aotc_plan_output_count(revision->plan) == 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED, "it has no outputs");
    choose_settings(revision, options);
    runner *first = NULL;
    AOTC_TRY(take_runner(revision, false, &first, diag));
    keep_runner(revision, first);
    return AOTC_OK;
}

aotc_status aotc_revision_load(const char *path, const aotc_serve_options *options,
                               aotc_revision **out, aotc_diag *diag)
{
    *out = NULL;
    aotc_revision *revision = malloc(sizeof *revision);
    if (!revision)
        return aotc_out_of_memory(diag);
    *revision = (aotc_revision){.most_batch = 1, .holders = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    /* Not mapped, as the file may be rewritten in place. */
    aotc_status status = aotc_plan_load(path, &revision->plan, diag);
    if (status == AOTC_OK) {
        status = equip(revision, options, diag);
        if (status != AOTC_OK)
            aotc_diag_prefix(diag, "%s", path);
    }
    if (status == AOTC_OK)
        *out = revision;
    else
        aotc_revision_release(revision);
    return status;
}

aotc_revision *aotc_revision_hold(aotc_revision *revision)
{
    atomic_fetch_add(&revision->holders, 1);
    return revision;
}

void aotc_revision_release(aotc_revision *revision)
{
    if (!revision || atomic_fetch_sub(&revision->holders, 1) > 1)
        return;
    while (revision->idle_runners) {
        runner *r = revision->idle_runners;
        revision->idle_runners = r->next;
        destroy_runner(r);
    }
    aotc_plan_release(revision->plan);
    pthread_mutex_destroy(&revision->lock);
    free(revision);
}

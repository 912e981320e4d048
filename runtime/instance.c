#include "runtime/instance.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/cpu.h"
#include "runtime/observer.h"

static aotc_status read_options(const aotc_instance_options *given, aotc_instance_options *options,
                                aotc_diag *diag)
{
    *options = (aotc_instance_options){0};
    if (given) {
        if (given->size <= sizeof given->size || given->size % sizeof given->size != 0)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "the options' size is %" PRIu32 "; set it to their sizeof",
                             given->size);
        /* A later release's options will do, as long as what it added is left at its default. */
        for (size_t i = sizeof *given; i < given->size; i++) {
            if (((const unsigned char *)given)[i] != 0)
                return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                                 "an option is set that this runtime (%s) does not know",
                                 aotc_version());
        }
        /* An earlier release's are shorter. */
        memcpy(options, given, given->size < sizeof *given ? given->size : sizeof *given);
    }
    if (options->engine > AOTC_ENGINE_STREAMS)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is no engine %" PRIu32, options->engine);
    if (options->flags > AOTC_INSTANCE_NO_GRAPH)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "the flags %#" PRIx32 " hold one that this runtime (%s) does not know",
                         options->flags, aotc_version());
    if (options->threads > AOTC_MAX_THREADS)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "%" PRIu32 " threads are too many; an instance has at most %d",
                         options->threads, AOTC_MAX_THREADS);
    if (options->threads == 0)
        options->threads = (uint32_t)aotc_min_i64(aotc_processor_count(), AOTC_MAX_THREADS);
    return AOTC_OK;
}

/* In whole cache lines. A size beyond any memory stays so, and sums of these cannot overflow. */
static uint64_t padded(uint64_t bytes)
{
    const uint64_t beyond_memory = UINT64_C(1) << 52;
    return bytes < beyond_memory ? (uint64_t)aotc_round_up((int64_t)bytes, AOTC_CACHE_LINE)
                                 : beyond_memory;
}

static aotc_status reserve_memory(aotc_instance *instance, aotc_diag *diag)
{
    const aotc_plan *plan = instance->plan;
    const aotc_calls *calls = plan->shared->calls;
    uint64_t arena = padded(plan->program->arena_bytes), scratch = padded(plan->scratch_bytes);
    uint64_t scratchpad = calls ? padded(aotc_calls_scratchpad_bytes(calls)) : 0;
    uint64_t per_thread = sizeof(aotc_workspace) + scratch + scratchpad;
    AOTC_TRY(aotc_pages_reserve(arena + instance->threads * per_thread, &instance->memory, diag));
    instance->workspaces = (void *)instance->memory.start;
    unsigned char *next = (unsigned char *)(instance->workspaces + instance->threads);
    for (uint32_t thread = 0; thread < instance->threads; thread++) {
        aotc_workspace *workspace = &instance->workspaces[thread];
        workspace->scratch = next;
        if (calls)
            AOTC_TRY(aotc_caller_create(calls, next + scratch, &workspace->caller, diag));
        next += scratch + scratchpad;
    }
    instance->arena = next;
    return AOTC_OK;
}

/* Returns the caller's floating-point mode, for fesetenv(). */
static fenv_t enter_default_mode(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    aotc_cpu_set_float_mode(false);
    return callers;
}

static void set_up_worker(void *context)
{
    const aotc_calls *calls = context;
    enter_default_mode();
    if (calls)
        aotc_library_confine(aotc_calls_library(calls));
}

static aotc_status start_engine(aotc_instance *instance, aotc_engine engine, aotc_diag *diag)
{
    const aotc_plan *plan = instance->plan;
    AOTC_TRY(aotc_pool_create(instance->threads, set_up_worker, plan->shared->calls,
                              &instance->pool, diag));
    bool gains = plan->program->stream_count > 1 && instance->threads > 1;
    if (engine == AOTC_ENGINE_SERIAL || (engine == AOTC_ENGINE_DEFAULT && !gains))
        return AOTC_OK;
    aotc_step_runner runner = {aotc_run_step, instance};
    return aotc_threaded_streams_create(plan, runner, instance->pool, &instance->engine, diag);
}

static aotc_status start_device(aotc_instance *instance, const aotc_instance_options *options,
                                aotc_diag *diag)
{
#ifdef AOTC_WITH_CUDA
    return aotc_cuda_device_create(instance, options, &instance->device, diag);
#else
    (void)instance, (void)options;
    return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                     "the plan is for CUDA, and this runtime was built without it; build it where "
                     "the CUDA toolkit and cuDNN are installed, or compile with --target cpu");
#endif
}

static aotc_status equip_instance(aotc_instance *instance, const aotc_plan *plan,
                                  const aotc_instance_options *options, aotc_diag *diag)
{
    AOTC_TRY(aotc_plan_hold_for_running(plan, diag));
    instance->plan = &plan->shared->plan;
    instance->ports = calloc(aotc_plan_port_count(plan) + 1, sizeof(void *));
    instance->addresses = calloc(plan->counts[AOTC_SECTION_OPERANDS] + 1, sizeof(void *));
    if (!instance->ports || !instance->addresses)
        return aotc_out_of_memory(diag);
    if (plan->cuda)
        return start_device(instance, options, diag);
    instance->threads = options->threads;
    AOTC_TRY(reserve_memory(instance, diag));
    return start_engine(instance, (aotc_engine)options->engine, diag);
}

aotc_status aotc_instance_create(const aotc_plan *plan, const aotc_instance_options *options,
                                 aotc_instance **out, aotc_diag *diag)
{
    if (out)
        *out = NULL;
    if (!plan || !out)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "an instance needs a plan and a place to be put");
    aotc_instance_options chosen;
    AOTC_TRY(read_options(options, &chosen, diag));
    aotc_instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return aotc_out_of_memory(diag);
    /* Libraries choose by floating-point estimates, which the caller's mode must not sway. */
    fenv_t mode = enter_default_mode();
    aotc_status status = equip_instance(instance, plan, &chosen, diag);
    fesetenv(&mode);
    if (status != AOTC_OK) {
        aotc_instance_destroy(instance);
        return status;
    }
    *out = instance;
    return AOTC_OK;
}

aotc_status aotc_instance_close(aotc_instance *instance, aotc_diag *diag)
{
    if (!instance)
        return AOTC_OK;
    aotc_status status =
        instance->device ? instance->device->close(instance->device, diag) : AOTC_OK;
    aotc_pool_destroy(instance->pool);
    if (instance->engine)
        instance->engine->destroy(instance->engine);
    for (uint32_t thread = 0; instance->workspaces && thread < instance->threads; thread++)
        aotc_caller_destroy(instance->workspaces[thread].caller);
    aotc_pages_release(&instance->memory);
    free(instance->addresses);
    free(instance->ports);
    aotc_plan_release(instance->plan);
    free(instance);
    return status;
}

void aotc_instance_destroy(aotc_instance *instance)
{
    aotc_instance_close(instance, NULL);
}

typedef struct observed_run {
    aotc_instance *instance;
    aotc_observer *observer;
    void *context;
} observed_run;

static aotc_status run_observed_step(void *context, uint32_t step, uint32_t thread, aotc_diag *diag)
{
    const observed_run *run = context;
    aotc_instance *instance = run->instance;
    AOTC_TRY(aotc_run_step(instance, step, thread, diag));
    aotc_workspace_set_mode(&instance->workspaces[thread], false);
    return run->observer(run->context, step,
                         instance->addresses + instance->plan->steps[step].operands.first);
}

static aotc_status run_on_cpu(aotc_instance *instance, aotc_observer *observer, void *context,
                              aotc_diag *diag)
{
    observed_run run = {instance, observer, context};
    aotc_step_runner plain = {aotc_run_step, instance}, observed = {run_observed_step, &run};
    aotc_streams serial = aotc_serial_streams(instance->plan, observer ? observed : plain);
    aotc_streams *engine = instance->engine && !observer ? instance->engine : &serial;
    instance->workspaces[0].flushing = false;
    const aotc_calls *calls = instance->plan->shared->calls;
    if (!calls)
        return engine->run(engine, diag);
    aotc_openmp_setting openmp = aotc_library_confine(aotc_calls_library(calls));
    aotc_status status = engine->run(engine, diag);
    aotc_library_restore(aotc_calls_library(calls), openmp);
    return status;
}

aotc_status aotc_instance_run_observed(aotc_instance *instance, aotc_observer *observer,
                                       void *context, aotc_diag *diag)
{
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    AOTC_TRY(aotc_instance_bind_ports(instance, diag));
    fenv_t mode = enter_default_mode();
    aotc_status status = instance->device
                             ? instance->device->run(instance->device, observer, context, diag)
                             : run_on_cpu(instance, observer, context, diag);
    fesetenv(&mode);
    return status;
}

aotc_status aotc_instance_run(aotc_instance *instance, aotc_diag *diag)
{
    return aotc_instance_run_observed(instance, NULL, NULL, diag);
}

aotc_status aotc_instance_enqueue(aotc_instance *instance, void *stream, aotc_diag *diag)
{
    if (!instance || !instance->device)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "only a CUDA plan's instance can be enqueued; call aotc_instance_run()");
    AOTC_TRY(aotc_instance_bind_ports(instance, diag));
    fenv_t mode = enter_default_mode();
    aotc_status status = instance->device->enqueue(instance->device, stream, diag);
    fesetenv(&mode);
    return status;
}

#include "runtime/instance.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/concurrency.h"
#include "base/sized.h"
#include "runtime/host/cpu.h"
#include "runtime/host/processors.h"
#include "runtime/observer.h"
#include "runtime/plan/prepare.h"
#include "runtime/tables/tables.h"

static aotc_status read_options(const aotc_instance_options *given, aotc_instance_options *options,
                                aotc_diag *diag)
{
    *options = (aotc_instance_options){0};
    if (given)
        AOTC_TRY(aotc_read_sized(AOTC_SIZED_TYPE(aotc_instance_options, registry), given, options,
                                 diag));
    if (options->reserved != 0)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "an option is set that this runtime (%s) does not know", aotc_version());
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
    if (options->arena_limit == 0)
        options->arena_limit = UINT64_MAX;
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

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* The most that any fixed shape set needs. Pages that no run touches cost nothing. */
typedef struct memory_needs {
    uint64_t arena, spare_rows, scratch, scratchpad;
} memory_needs;

static memory_needs measure_memory(const aotc_program *sets)
{
    memory_needs most = {0};
    for (const aotc_program *program = sets; program < sets + sets->plan->set_count; program++) {
        if (aotc_program_is_open(program))
            continue;
        uint64_t ports = 0;
        for (size_t i = 0; aotc_program_rows(program) > 1 && i < aotc_program_port_count(program);
             i++)
            ports = padded(ports + program->ports[i].bytes);
        most.spare_rows = larger(most.spare_rows, ports);
        most.arena = larger(most.arena, padded(program->record->arena_bytes));
        most.scratch = larger(most.scratch, padded(program->scratch_bytes));
        if (program->state->calls)
            most.scratchpad =
                larger(most.scratchpad, padded(aotc_calls_scratchpad_bytes(program->state->calls)));
    }
    return most;
}

static aotc_status reserve_memory(aotc_instance *instance, memory_needs needs, aotc_diag *diag)
{
    uint64_t per_thread = sizeof(aotc_workspace) + needs.scratch + needs.scratchpad;
    AOTC_TRY(aotc_pages_reserve(needs.arena + needs.spare_rows + instance->threads * per_thread,
                                &instance->memory, diag));
    instance->workspaces = (void *)instance->memory.start;
    aotc_room room = {.scratch = (unsigned char *)(instance->workspaces + instance->threads),
                      .scratch_stride = needs.scratch + needs.scratchpad};
    room.arena = room.scratch + instance->threads * room.scratch_stride;
    instance->spare_rows = room.arena + needs.arena;
    for (uint32_t set = 0; set < instance->plan->set_count; set++)
        instance->programs[set].room = room;
    return AOTC_OK;
}

/* Each thread's scratchpad for the library follows its scratch. */
static aotc_status create_callers(aotc_instance *instance, uint64_t scratch_bytes, aotc_diag *diag)
{
    const aotc_calls *calls = instance->program->state->calls;
    aotc_caller **callers = calloc(instance->threads, sizeof(aotc_caller *));
    if (!callers)
        return aotc_out_of_memory(diag);
    instance->current->callers = callers;
    for (uint32_t thread = 0; thread < instance->threads; thread++) {
        unsigned char *scratch = aotc_instance_scratch(instance, thread);
        AOTC_TRY(aotc_caller_create(calls, scratch + scratch_bytes, &callers[thread], diag));
    }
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

static aotc_status start_pool(aotc_instance *instance, const aotc_program *sets, aotc_diag *diag)
{
    aotc_calls *calls = NULL;
    for (uint32_t set = 0; !calls && set < sets->plan->set_count; set++)
        calls = sets[set].state->calls;
    return aotc_pool_create(instance->threads, set_up_worker, calls, &instance->pool, diag);
}

static aotc_status start_engine(aotc_instance *instance, aotc_engine engine, aotc_diag *diag)
{
    const aotc_program *program = instance->program;
    bool gains = program->record->stream_count > 1 && instance->threads > 1;
    if (engine == AOTC_ENGINE_SERIAL || (engine == AOTC_ENGINE_DEFAULT && !gains))
        return AOTC_OK;
    aotc_step_runner runner = {aotc_run_step, instance};
    return aotc_threaded_streams_create(program, runner, instance->pool, &instance->current->engine,
                                        diag);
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

static aotc_status equip_program(aotc_instance *instance, const aotc_instance_options *options,
                                 uint64_t scratch_bytes, aotc_diag *diag)
{
    const aotc_program *program = instance->program;
    instance->addresses = calloc(program->counts[AOTC_SECTION_OPERANDS] + 1, sizeof(void *));
    instance->current->addresses = instance->addresses;
    if (!instance->addresses)
        return aotc_out_of_memory(diag);
    aotc_custom_steps *customs = &instance->current->customs;
    AOTC_TRY(aotc_custom_steps_bind(customs, program, options->registry, diag));
    if (program->cuda)
        return AOTC_OK;
    AOTC_TRY(aotc_custom_steps_start(customs, diag));
    if (program->state->calls)
        AOTC_TRY(create_callers(instance, scratch_bytes, diag));
    return start_engine(instance, (aotc_engine)options->engine, diag);
}

static AOTC_COLD aotc_status equip_instance(aotc_instance *instance, aotc_plan *plan,
                                            const aotc_instance_options *options, aotc_diag *diag)
{
    const aotc_program *sets = NULL;
    AOTC_TRY(aotc_tables_open(plan->tables, diag));
    AOTC_TRY(aotc_plan_hold_for_running(plan, &sets, diag));
    instance->plan = plan;
    instance->sets = sets;
    instance->grown.arena_limit = options->arena_limit;
    instance->programs = calloc(plan->set_count, sizeof *instance->programs);
    instance->buffers = calloc(aotc_program_port_count(sets) + 1, sizeof *instance->buffers);
    instance->ports = calloc(aotc_program_port_count(sets) + 1, sizeof(void *));
    instance->port_order = calloc(aotc_program_port_count(sets) + 1, sizeof(size_t));
    if (!instance->programs || !instance->buffers || !instance->ports || !instance->port_order)
        return aotc_out_of_memory(diag);
    memory_needs needs = measure_memory(sets);
    if (needs.arena > options->arena_limit)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "the arena would take %" PRIu64 " bytes, and its limit is %" PRIu64,
                         needs.arena, options->arena_limit);
    if (!sets->cuda) {
        instance->threads = options->threads;
        AOTC_TRY(reserve_memory(instance, needs, diag));
        AOTC_TRY(start_pool(instance, sets, diag));
    }
    for (uint32_t set = 0; set < plan->set_count; set++) {
        aotc_instance_program *kept = &instance->programs[set];
        if (aotc_program_is_open(&sets[set]))
            AOTC_TRY(aotc_binding_create(&sets[set], &kept->binding, diag));
        kept->program = kept->binding ? &kept->binding->program : &sets[set];
        aotc_instance_select_set(instance, set);
        AOTC_TRY(equip_program(instance, options, needs.scratch, diag));
    }
    if (sets->cuda)
        AOTC_TRY(start_device(instance, options, diag));
    aotc_instance_select_set(instance, 0);
    if (aotc_plan_state_count(plan) > 0)
        AOTC_TRY(aotc_state_create(plan, &instance->own_state, diag));
    return aotc_instance_set_state(instance, NULL, diag);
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
    aotc_status status = equip_instance(instance, (aotc_plan *)plan, &chosen, diag);
    fesetenv(&mode);
    if (status != AOTC_OK) {
        aotc_instance_destroy(instance);
        return status;
    }
    *out = instance;
    return AOTC_OK;
}

static void close_program(const aotc_instance *instance, aotc_instance_program *kept)
{
    aotc_custom_steps_release(&kept->customs);
    if (kept->engine)
        kept->engine->destroy(kept->engine);
    for (uint32_t thread = 0; kept->callers && thread < instance->threads; thread++)
        aotc_caller_destroy(kept->callers[thread]);
    free(kept->callers);
    free(kept->addresses);
    aotc_binding_destroy(kept->binding);
}

aotc_status aotc_instance_close(aotc_instance *instance, aotc_diag *diag)
{
    if (!instance)
        return AOTC_OK;
    aotc_plan *plan = instance->plan;
    aotc_device *device = instance->device;
    aotc_status status = device ? device->close(device, diag) : AOTC_OK;
    aotc_pool_destroy(instance->pool);
    for (uint32_t set = 0; instance->programs && set < plan->set_count; set++)
        close_program(instance, &instance->programs[set]);
    aotc_pages_release(&instance->memory);
    aotc_pages_release(&instance->grown.pages);
    free(instance->programs);
    free(instance->buffers);
    free(instance->ports);
    free(instance->port_order);
    aotc_state_release(instance->state);
    aotc_state_release(instance->own_state);
    aotc_profiler_release(instance->profiler);
    aotc_plan_release(plan);
    free(instance);
    return status;
}

void aotc_instance_destroy(aotc_instance *instance)
{
    aotc_instance_close(instance, NULL);
}

void aotc_instance_set_seed(aotc_instance *instance, uint64_t seed)
{
    if (instance)
        instance->seeding = (aotc_seeding){.has_seed = true, .seed = seed};
}

size_t aotc_instance_grown_bytes(const aotc_instance *instance)
{
    if (instance && instance->device)
        return instance->device->grown_bytes(instance->device);
    return instance ? instance->grown.pages.size : 0;
}

void aotc_instance_trim(aotc_instance *instance)
{
    if (aotc_instance_grown_bytes(instance) == 0)
        return;
    if (instance->device)
        instance->device->trim(instance->device);
    aotc_pages_release(&instance->grown.pages);
    instance->checked = instance->resolved = false;
}

/* How a run was asked for. */
typedef struct run_request {
    aotc_instance *instance;
    aotc_observer *observer;
    void *context;
    bool enqueues;
    void *stream;
} run_request;

static aotc_status run_observed_step(void *context, uint32_t step, uint32_t thread, aotc_diag *diag)
{
    const run_request *run = context;
    aotc_instance *instance = run->instance;
    AOTC_TRY(aotc_run_step(instance, step, thread, diag));
    aotc_workspace_set_mode(&instance->workspaces[thread], false);
    return run->observer(run->context, step,
                         instance->addresses + instance->program->steps[step].operands.first);
}

static aotc_status run_steps(run_request *run, aotc_diag *diag)
{
    aotc_instance *instance = run->instance;
    aotc_step_runner plain = {aotc_run_step, instance}, observed = {run_observed_step, run};
    aotc_streams serial = aotc_serial_streams(instance->program, run->observer ? observed : plain);
    aotc_streams *engine = instance->current->engine;
    engine = engine && !run->observer ? engine : &serial;
    const aotc_calls *calls = instance->program->state->calls;
    if (!calls)
        return engine->run(engine, diag);
    aotc_openmp_setting openmp = aotc_library_confine(aotc_calls_library(calls));
    aotc_status status = engine->run(engine, diag);
    aotc_library_restore(aotc_calls_library(calls), openmp);
    return status;
}

static aotc_status run_part(run_request *run, aotc_diag *diag)
{
    aotc_device *device = run->instance->device;
    if (device && run->enqueues)
        return device->enqueue(device, run->stream, diag);
    if (device)
        return device->run(device, run->observer, run->context, diag);
    aotc_instance_bind_part(run->instance);
    AOTC_TRY(run_steps(run, diag));
    aotc_instance_return_part(run->instance);
    return aotc_count_outputs(run->instance->program, run->instance->addresses, NULL,
                              run->instance->buffers, diag);
}

/* A batch of a size that was not compiled runs as several of those that were. */
static aotc_status run_parts(run_request *run, aotc_diag *diag)
{
    aotc_instance *instance = run->instance;
    aotc_instance_select_set(instance, instance->first_set);
    /* Parts share the key. No batch is split whose rows have draws of their own. */
    if (instance->program->draws)
        aotc_seeding_advance(&instance->seeding);
    int64_t left = aotc_program_rows(instance->program) > 0 ? instance->buffers->tensor.dims[0] : 0;
    for (instance->first_row = 0;; instance->first_row += instance->row_count) {
        instance->row_count = aotc_min_i64(left, aotc_program_rows(instance->program));
        AOTC_TRY(run_part(run, diag));
        left -= instance->row_count;
        if (left == 0)
            return AOTC_OK;
        aotc_instance_select_set(instance,
                                 aotc_shapes_next_set(instance->sets, instance->buffers, left));
    }
}

/* A rehearsal leaves the next run to bind again, as a state that had grown would. */
static void carry_state(aotc_instance *instance)
{
    instance->last_state = instance->state;
    if (instance->state)
        instance->state->last_instance = instance;
    if (!instance->rehearses)
        aotc_state_advance(instance->state, instance->program, instance->buffers);
    else if (instance->state && aotc_program_is_open(instance->program))
        instance->checked = instance->resolved = false;
}

static aotc_status serve(run_request *run, aotc_diag *diag)
{
    aotc_instance *instance = run->instance;
    if (!instance)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance is NULL");
    instance->has_results = false;
    AOTC_TRY(aotc_instance_check_buffers(instance, diag));
    AOTC_TRY(aotc_state_lend(instance->state, instance->programs[instance->first_set].program,
                             instance->buffers, diag));
    AOTC_TRY(aotc_tables_hold(instance->plan->tables, diag));
    fenv_t mode = enter_default_mode();
    if (instance->workspaces)
        instance->workspaces[0].flushing = false;
    int64_t began = aotc_profiler_clock(instance->profiler);
    aotc_pool_begin_run(instance->pool);
    aotc_status status = run_parts(run, diag);
    aotc_pool_end_run(instance->pool);
    instance->has_results = status == AOTC_OK;
    if (status == AOTC_OK)
        carry_state(instance);
    if (began)
        instance->timer->record_run(instance->profiler, began);
    fesetenv(&mode);
    aotc_tables_let_go(instance->plan->tables);
    return status;
}

aotc_status aotc_instance_run_observed(aotc_instance *instance, aotc_observer *observer,
                                       void *context, aotc_diag *diag)
{
    return serve(&(run_request){.instance = instance, .observer = observer, .context = context},
                 diag);
}

aotc_status aotc_instance_run(aotc_instance *instance, aotc_diag *diag)
{
    return serve(&(run_request){instance}, diag);
}

aotc_status aotc_instance_enqueue(aotc_instance *instance, void *stream, aotc_diag *diag)
{
    if (!instance || !instance->program->cuda)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                         "only a CUDA plan's instance can be enqueued; call aotc_instance_run()");
    return serve(&(run_request){instance, .enqueues = true, .stream = stream}, diag);
}

aotc_status aotc_instance_graph_count(const aotc_instance *instance, size_t *out_count,
                                      aotc_diag *diag)
{
    if (!instance || !out_count)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "the instance or the count's place is NULL");
    const aotc_device *device = instance->device;
    *out_count = 0;
    return device ? device->count_graphs(device, out_count, diag) : AOTC_OK;
}

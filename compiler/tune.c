#include "compiler/tune.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/clock.h"
#include "compiler/custom_instance.h"
#include "compiler/ports.h"
#include "runtime/instance.h"
#include "runtime/observer.h"
#include "runtime/plan/plan.h"

enum {
    FEWEST_RUNS = 5,
    MOST_RUNS = 200
};

#define ROUND_NANOSECONDS 500000000

typedef struct trial {
    const char *machine, *product, *candidate;
    uint32_t step;
} trial;

typedef struct tuning_round {
    const aotc_tuning_job *job;
    size_t number;
    size_t rounds; /* that the products seen so far need */
    aotc_arena arena;
    AOTC_LIST(trial) trials;
    bool out_of_memory;
    int64_t *fastest; /* by step, in nanoseconds; 0 if it has not been timed */
    int64_t last_seen;
} tuning_round;

static size_t try_candidate(void *context, const aotc_product_question *question)
{
    tuning_round *r = context;
    for (size_t i = r->number; i < question->candidate_count; i++) {
        if (!aotc_recorded_time(r->job->records, question->machine, question->product,
                                question->candidates[i]))
            r->rounds = i + 1 > r->rounds ? i + 1 : r->rounds;
    }
    if (r->number >= question->candidate_count)
        return 0;
    const char *candidate = question->candidates[r->number];
    if (aotc_recorded_time(r->job->records, question->machine, question->product, candidate))
        return 0;
    trial t = {.machine = aotc_arena_string(&r->arena, question->machine), .step = question->step};
    t.product = aotc_arena_string(&r->arena, question->product);
    t.candidate = aotc_arena_string(&r->arena, candidate);
    r->out_of_memory |=
        !t.machine || !t.product || !t.candidate || !aotc_list_push(&r->arena, &r->trials, t);
    return r->number;
}

static aotc_status note_step(void *context, uint32_t step, void *const *operands)
{
    (void)operands;
    tuning_round *r = context;
    int64_t now = aotc_nanoseconds(), taken = aotc_max_i64(now - r->last_seen, 1);
    r->fastest[step] = r->fastest[step] ? aotc_min_i64(r->fastest[step], taken) : taken;
    r->last_seen = now;
    return AOTC_OK;
}

/* Ones are valid as almost any input: a length, an index, a divisor. */
static aotc_status set_ports(tuning_round *r, const aotc_graph *graph, const aotc_plan *plan,
                             aotc_instance *instance, aotc_diag *diag)
{
    for (size_t i = 0; i < aotc_program_input_count(plan->programs); i++) {
        aotc_tensor tensor = aotc_tensor_of(graph, graph->inputs.items[i].value);
        void *data = aotc_arena_zeroed(&r->arena, aotc_tensor_bytes(&tensor), 1);
        if (!data)
            return aotc_out_of_memory(diag);
        for (int64_t at = aotc_shape_size(&tensor.shape); at-- > 0;)
            aotc_element_set_int(tensor.dtype, data, at, 1);
        tensor.data = data;
        AOTC_TRY(aotc_feed_instance(instance, i, &tensor, diag));
    }
    for (size_t i = 0; i < aotc_plan_output_count(plan); i++) {
        size_t bytes = aotc_plan_output(plan, i)->bytes;
        void *data = aotc_arena_zeroed(&r->arena, bytes, 1);
        AOTC_TRY(data ? aotc_instance_set_output(instance, i, data, bytes, diag)
                      : aotc_out_of_memory(diag));
    }
    aotc_rehearse(instance);
    return AOTC_OK;
}

static aotc_status time_steps(tuning_round *r, aotc_instance *instance, aotc_diag *diag)
{
    int64_t end = aotc_nanoseconds() + ROUND_NANOSECONDS;
    for (int run = 0; run < MOST_RUNS && (run < FEWEST_RUNS || r->last_seen < end); run++) {
        r->last_seen = aotc_nanoseconds();
        AOTC_TRY(aotc_instance_run_observed(instance, note_step, r, diag));
    }
    return AOTC_OK;
}

static aotc_status time_trials_on_device(tuning_round *r, aotc_instance *instance, aotc_diag *diag)
{
    AOTC_TRY(aotc_instance_run(instance, diag));
    const aotc_plan_step *steps = instance->program->steps;
    uint32_t outermost = 0;
    for (const trial *t = r->trials.items; t < r->trials.items + r->trials.count; t++) {
        while (outermost < t->step)
            outermost += 1 + aotc_step_nested_count(&steps[outermost]);
        if (outermost == t->step)
            AOTC_TRY(
                instance->device->measure(instance->device, t->step, &r->fastest[t->step], diag));
    }
    return AOTC_OK;
}

/* Layers of one shape share a record, which is their mean. */
static aotc_status record_trials(const tuning_round *r, aotc_diag *diag)
{
    const trial *trials = r->trials.items;
    for (size_t i = 0; i < r->trials.count; i++) {
        const trial *t = &trials[i];
        if (aotc_recorded_time(r->job->records, t->machine, t->product, t->candidate))
            continue;
        int64_t total = 0, count = 0;
        for (size_t j = i; j < r->trials.count; j++) {
            if (r->fastest[trials[j].step] && strcmp(trials[j].product, t->product) == 0 &&
                strcmp(trials[j].candidate, t->candidate) == 0) {
                total += r->fastest[trials[j].step];
                count++;
            }
        }
        if (count > 0)
            AOTC_TRY(aotc_record_time(r->job->records, t->machine, t->product, t->candidate,
                                      total / count, diag));
    }
    return AOTC_OK;
}

static aotc_status measure(tuning_round *r, const aotc_graph *graph, const aotc_plan *plan,
                           aotc_diag *diag)
{
    r->job->progress(r->job->context, r->number + 1, r->rounds, r->trials.count);
    r->fastest =
        aotc_arena_zeroed(&r->arena, plan->programs->record->steps.count, sizeof *r->fastest);
    if (!r->fastest)
        return aotc_out_of_memory(diag);
    aotc_instance *instance;
    AOTC_TRY(aotc_instance_for_graph(plan, graph, &instance, diag));
    aotc_status status = set_ports(r, graph, plan, instance, diag);
    if (status == AOTC_OK)
        status = (instance->device ? time_trials_on_device : time_steps)(r, instance, diag);
    aotc_instance_destroy(instance);
    AOTC_TRY(status);
    AOTC_TRY(record_trials(r, diag));
    return r->job->keep(r->job->context, diag);
}

static aotc_status run_round(tuning_round *r, aotc_diag *diag)
{
    aotc_compile_options options = *r->job->compile;
    options.advisor = (aotc_product_advisor){try_candidate, r};
    options.dump_after = NULL;
    aotc_graph *graph;
    aotc_compiled compiled;
    AOTC_TRY(aotc_model_import(r->job->model, r->job->import, &r->arena, &graph, diag));
    AOTC_TRY(aotc_compile(graph, &options, &compiled, diag));
    aotc_plan *plan = NULL;
    aotc_status status = r->out_of_memory ? aotc_out_of_memory(diag) : AOTC_OK;
    if (status == AOTC_OK && r->trials.count > 0)
        status = aotc_plan_load_memory(compiled.bytes, compiled.size, &plan, diag);
    if (plan)
        status = measure(r, graph, plan, diag);
    aotc_plan_release(plan);
    free(compiled.bytes);
    return status;
}

aotc_status aotc_tune(const aotc_tuning_job *job, aotc_diag *diag)
{
    for (size_t number = 0, rounds = 1; number < rounds; number++) {
        tuning_round r = {.job = job, .number = number, .rounds = rounds};
        aotc_status status = run_round(&r, diag);
        rounds = r.rounds;
        aotc_arena_release(&r.arena);
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

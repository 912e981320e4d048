/* Measures the times that a plan's page shows. */
#include <math.h>

#include "base/clock.h"
#include "cli/inspect/plan_page.h"
#include "cli/run/bench_steps.h"
#include "cli/run/loaded_plan.h"
#include "cli/run/profile.h"
#include "compiler/ports.h"
#include "runtime/instance.h"

enum {
    USUAL_BUDGET_MS = 500,
    MOST_RUNS = 100
};

static void describe(aotc_plan_page *page, const aotc_loaded_plan *loaded, size_t runs)
{
    const aotc_instance *instance = loaded->instance;
    aotc_diag_set(&page->timing, "Each step's median of %zu run%s, ", runs, runs == 1 ? "" : "s");
    if (page->program->cuda)
        aotc_diag_append(&page->timing, "on the GPU");
    else
        aotc_diag_append(&page->timing, "on %u thread%s", (unsigned)instance->threads,
                         instance->threads == 1 ? "" : "s");
    for (size_t i = 0; i < loaded->feeds.count; i++) {
        const aotc_feed *feed = &loaded->feeds.items[i];
        aotc_diag_append(&page->timing, ", with %s as %s", feed->name,
                         AOTC_SHAPE_TEXT(&feed->array.shape));
    }
    if (loaded->feeds.count == 0)
        aotc_diag_append(&page->timing, ", with made-up inputs%s",
                         aotc_program_is_open(page->program) ? " of the typical size" : "");
}

static aotc_status measure(aotc_plan_page *page, const aotc_loaded_plan *loaded,
                           const aotc_arguments *arguments, aotc_arena *arena, aotc_diag *diag)
{
    aotc_instance *instance = loaded->instance;
    aotc_rehearse(instance);
    double start = aotc_milliseconds();
    AOTC_TRY(aotc_instance_run(instance, diag));
    double run_ms = aotc_milliseconds() - start;
    const aotc_program *ran = &instance->sets[instance->first_set];
    if (ran != page->program && arguments->program)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "this machine runs program %u for those inputs",
                         (unsigned)(ran - loaded->plan->programs) + 1);
    page->program = ran;
    /* The times of several programs could not be told apart. */
    if (aotc_program_rows(ran) > 0 &&
        instance->buffers[0].tensor.dims[0] % aotc_program_rows(ran) != 0 &&
        loaded->plan->set_count > 1)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "no one program has that batch size");
    double budget_ms = arguments->seconds > 0 ? 1e3 * arguments->seconds : USUAL_BUDGET_MS;
    size_t runs = (size_t)fmin(MOST_RUNS, 1 + budget_ms / run_ms);
    double *step_ms = aotc_arena_zeroed(arena, ran->record->steps.count, sizeof *step_ms);
    if (!step_ms)
        return aotc_out_of_memory(diag);
    aotc_profiler *profiler = NULL;
    aotc_status status = aotc_profile_runs(instance, runs, &profiler, diag);
    if (status == AOTC_OK)
        status = aotc_add_step_times(profiler, runs, step_ms, diag);
    aotc_profiler_release(profiler);
    AOTC_TRY(status);
    page->step_ms = step_ms;
    describe(page, loaded, runs);
    return AOTC_OK;
}

aotc_status aotc_time_page(aotc_plan_page *page, const aotc_arguments *arguments, aotc_arena *arena,
                           aotc_diag *diag)
{
    const aotc_program *program = page->program;
    aotc_loaded_plan loaded;
    aotc_diag reason;
    aotc_status status = aotc_loaded_plan_borrow(program->plan, program->record->shape_set,
                                                 page->title, arguments, arena, &loaded, &reason);
    if (status == AOTC_OK)
        status = measure(page, &loaded, arguments, arena, &reason);
    status = aotc_loaded_plan_close(&loaded, status, &reason);
    if (status == AOTC_OK)
        return AOTC_OK;
    if (arguments->options.inputs.count + arguments->options.shapes.count > 0)
        return aotc_fail(diag, status, "%s", reason.message);
    page->step_ms = NULL;
    aotc_diag_set(&page->timing, "The plan was not timed: %s", reason.message);
    arguments->options.notice(NULL, AOTC_NOTICE_WARNING, page->timing.message);
    return AOTC_OK;
}

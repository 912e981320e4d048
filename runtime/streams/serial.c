/* The plan's order already puts every signal before its waits, so events need no keeping. */
#include "runtime/streams/streams.h"

static aotc_status run_serially(aotc_streams *streams, aotc_diag *diag)
{
    const aotc_plan *plan = streams->plan;
    for (uint32_t step = 0; step < plan->program->steps.count;
         step += 1 + aotc_step_nested_count(&plan->steps[step]))
        AOTC_TRY(streams->runner.run(streams->runner.context, step, 0, diag));
    return AOTC_OK;
}

aotc_streams aotc_serial_streams(const aotc_plan *plan, aotc_step_runner runner)
{
    return (aotc_streams){.run = run_serially, .plan = plan, .runner = runner};
}

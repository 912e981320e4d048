#include "compiler/compile.h"

#include <stdlib.h>

#include "compiler/check_races.h"

aotc_status aotc_compile(aotc_graph *graph, const aotc_compile_options *options,
                         aotc_compiled *out_compiled, aotc_diag *diag)
{
    *out_compiled = (aotc_compiled){0};
    bool optimise = !options->unoptimised;
    aotc_target target;
    aotc_schedule schedule;
    aotc_placement placement;
    aotc_plan_source source = {graph,
                               &schedule,
                               &placement,
                               &target,
                               optimise ? options->products : AOTC_PRODUCTS_LIBRARY,
                               graph->values.count};
    uint32_t streams = optimise || options->streams ? options->streams : 1;

    AOTC_TRY(aotc_target_resolve(options->cpu, options->vector_lanes, &target, diag));
    AOTC_TRY(aotc_run_pipeline(graph, optimise, options->dump_after, options->dump, diag));
    AOTC_TRY(aotc_assign_streams(graph, streams, &schedule, diag));
    AOTC_TRY(aotc_place_memory(graph, &schedule, optimise, &placement, diag));
    AOTC_TRY(aotc_write_plan(&source, out_compiled, diag));
    aotc_status status = aotc_check_races(out_compiled->bytes, out_compiled->size, diag);
    if (status != AOTC_OK) {
        free(out_compiled->bytes);
        *out_compiled = (aotc_compiled){0};
    }
    return status;
}

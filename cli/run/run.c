/* aotc run */
#include "cli/command.h"
#include "cli/run/loaded_plan.h"
#include "cli/run/profile.h"
#include "cli/run/results.h"
#include "runtime/profiler/profiler.h"

static aotc_status run(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                       aotc_diag *diag)
{
    AOTC_TRY(aotc_profile_check_path(path, arguments, diag));
    aotc_profiler *profiler = NULL;
    aotc_loaded_plan loaded;
    aotc_status status =
        aotc_loaded_plan_open(path, arguments, AOTC_MISSING_INPUTS_FAIL, arena, &loaded, diag);
    if (status == AOTC_OK)
        status = aotc_check_result_count(arguments, loaded.output_count, diag);
    if (status == AOTC_OK)
        status = arguments->profile ? aotc_profile_runs(loaded.instance, 1, &profiler, diag)
                                    : aotc_instance_run(loaded.instance, diag);
    if (status == AOTC_OK)
        status = aotc_loaded_plan_take_results(&loaded, arena, diag);
    /* First, so that a failure to release leaves an existing output file as it was. */
    if (status == AOTC_OK) {
        status = aotc_instance_close(loaded.instance, diag);
        loaded.instance = NULL;
    }
    if (status == AOTC_OK && profiler)
        status = aotc_profiler_dump(profiler, arguments->profile, diag);
    if (status == AOTC_OK && profiler)
        status = aotc_profiler_write(profiler, AOTC_REPORT_TABLES, aotc_profile_console(arguments),
                                     diag);
    aotc_results results = {.count = loaded.output_count,
                            .names = loaded.output_names,
                            .tensors = loaded.outputs,
                            .plan = loaded.plan};
    if (status == AOTC_OK)
        status = aotc_deliver_results(arguments, &results, arena, diag);
    aotc_profiler_release(profiler);
    return aotc_loaded_plan_close(&loaded, status, diag);
}

const aotc_command aotc_run_command = {
    .name = "run",
    .operand = "PLAN",
    .usage = "--input NAME=FILE... [-o OUT.npz] [flags]",
    .summary = "run a plan on pictures or arrays",
    .details = "Runs a plan once, and prints each output's largest scores. With -o it writes\n"
               "the outputs instead: as .npz, or as .npy or .json if the name ends so. An input\n"
               "of another floating-point type is converted. A state starts as its --input or\n"
               "else blank, and is written too.",
    .flags = "-o --input --top --profile " AOTC_INSTANCE_FLAGS,
    .check_usage = aotc_check_results_usage,
    .run = run,
};

/* aotc run */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/loaded_plan.h"
#include "cli/profile.h"
#include "runtime/profiler.h"

static bool is_standard_output(const char *path)
{
    struct stat file, output;
    return stat(path, &file) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
           file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

/* The tables must not end up inside a file that is being piped on. */
static FILE *table_stream(const aotc_arguments *arguments)
{
    bool taken =
        is_standard_output(arguments->destination) || is_standard_output(arguments->profile);
    return taken ? stderr : stdout;
}

static aotc_status run(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                       aotc_diag *diag)
{
    AOTC_TRY(aotc_profile_check_path(path, arguments, diag));
    aotc_profiler *profiler = NULL;
    aotc_loaded_plan loaded;
    aotc_status status =
        aotc_loaded_plan_open(path, arguments, AOTC_MISSING_INPUTS_FAIL, arena, &loaded, diag);
    if (status == AOTC_OK)
        status = arguments->profile ? aotc_profile_runs(loaded.instance, 1, &profiler, diag)
                                    : aotc_instance_run(loaded.instance, diag);
    /* First, so that a failure to release leaves an existing output file as it was. */
    if (status == AOTC_OK) {
        status = aotc_instance_close(loaded.instance, diag);
        loaded.instance = NULL;
    }
    if (status == AOTC_OK && profiler)
        status = aotc_profile_save_trace(profiler, arguments->profile, arena, diag);
    if (status == AOTC_OK)
        status = aotc_command_write_outputs(arguments, loaded.output_names, loaded.outputs,
                                            aotc_plan_output_count(loaded.plan), arena, diag);
    if (status == AOTC_OK && profiler)
        status = aotc_profiler_write(profiler, AOTC_REPORT_TABLES, table_stream(arguments), diag);
    aotc_profiler_release(profiler);
    return aotc_loaded_plan_close(&loaded, status, diag);
}

const aotc_command aotc_run_command = {
    .name = "run",
    .operand = "PLAN",
    .usage = "--input NAME=FILE.npy... -o OUT.npz [flags]",
    .summary = "run a plan on .npy files",
    .details = "Runs a plan once. An input of another floating-point type is converted. OUT.npz\n"
               "gets one member for each output.",
    .flags = AOTC_FLAG_DESTINATION | AOTC_FLAG_INPUT | AOTC_INSTANCE_FLAGS,
    .run = run,
};

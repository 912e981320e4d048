#include "cli/profile.h"

#include <string.h>

#include "cli/output_file.h"
#include "runtime/profiler.h"

enum {
    PROFILER_BYTES = 64 << 20
};

aotc_status aotc_profile_check_path(const char *plan_path, const aotc_arguments *arguments,
                                    aotc_diag *diag)
{
    const char *path = arguments->profile, *output = arguments->destination;
    if (path && output &&
        (strcmp(path, output) == 0 || aotc_output_file_spare(path, output, NULL) != AOTC_OK))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "-o and --profile name the same file, %s", path);
    for (size_t i = 0; i < arguments->inputs.count; i++)
        AOTC_TRY(aotc_output_file_spare(path, arguments->inputs.items[i].path, diag));
    for (size_t i = 0; i < arguments->plugins.count; i++)
        AOTC_TRY(aotc_output_file_spare(path, arguments->plugins.items[i], diag));
    return aotc_output_file_spare(path, plan_path, diag);
}

aotc_status aotc_profile_runs(aotc_instance *instance, size_t runs, aotc_profiler **out_profiler,
                              aotc_diag *diag)
{
    AOTC_TRY(aotc_profiler_create(PROFILER_BYTES, out_profiler, diag));
    AOTC_TRY(aotc_instance_set_profiler(instance, *out_profiler, diag));
    AOTC_TRY(aotc_profiler_start(*out_profiler, diag));
    for (size_t run = 0; run < runs; run++)
        AOTC_TRY(aotc_instance_run(instance, diag));
    return aotc_profiler_stop(*out_profiler, diag);
}

aotc_status aotc_profile_save_trace(aotc_profiler *profiler, const char *path, aotc_arena *arena,
                                    aotc_diag *diag)
{
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    aotc_status status = aotc_profiler_write(profiler, AOTC_REPORT_TRACE, file.stream, diag);
    return aotc_output_file_finish(&file, status, diag);
}

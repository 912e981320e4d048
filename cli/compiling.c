#include "cli/compiling.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/output_file.h"
#include "cli/report.h"
#include "compiler/tune.h"

static void show_progress(size_t round, size_t rounds, size_t products)
{
    fprintf(stderr, "aotc: tuning round %zu of %zu: timing %zu layer%s\n", round, rounds, products,
            products == 1 ? "" : "s");
}

static aotc_status open_records(const char *path, bool may_be_new, aotc_arena *arena,
                                aotc_tuning_records **out_records, aotc_diag *diag)
{
    if (!path || (may_be_new && access(path, F_OK) != 0 && errno == ENOENT))
        return aotc_tuning_records_open(NULL, out_records, diag);
    aotc_bytes file;
    AOTC_TRY(aotc_read_file(path, arena, &file, diag));
    aotc_status status = aotc_tuning_records_open(&file, out_records, diag);
    return status == AOTC_OK ? status : aotc_annotate(diag, status, "%s", path);
}

static aotc_status tune_and_keep(const aotc_tuning_job *job, const char *path, aotc_arena *arena,
                                 aotc_diag *diag)
{
    if (!path)
        return aotc_tune(job, diag);
    /* Opened first, so that a place that cannot be written is found before the wait. */
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    aotc_status status = aotc_tune(job, diag);
    if (status == AOTC_OK)
        status = aotc_tuning_records_write(job->records, file.stream, diag);
    AOTC_TRY(aotc_output_file_finish(&file, status, diag));
    fputs("aotc: the measurements are in ", stderr);
    aotc_print_text(stderr, path, 0);
    fputs("; give that file to --tuning to use them again\n", stderr);
    return AOTC_OK;
}

aotc_status aotc_command_compile(const aotc_model *model, const aotc_import_options *import,
                                 const aotc_arguments *arguments, aotc_arena *arena,
                                 aotc_compiled *out_plan, aotc_diag *diag)
{
    bool tunes = arguments->given & AOTC_FLAG_TUNE;
    const char *path = arguments->tuning, *plan_path = arguments->destination;
    if (path && plan_path && strcmp(path, plan_path) == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "-o and --tuning name the same file, %s", path);
    AOTC_TRY(aotc_output_file_spare(plan_path, path, diag));
    if (tunes && !path && plan_path &&
        !(path = aotc_arena_format(arena, "%s.tuning.json", plan_path)))
        return aotc_out_of_memory(diag);

    aotc_compile_options options = arguments->compile;
    aotc_tuning_job job = {model, import, &options, .progress = show_progress};
    AOTC_TRY(open_records(path, tunes, arena, &job.records, diag));
    aotc_status status = tunes ? tune_and_keep(&job, path, arena, diag) : AOTC_OK;
    if (tunes || path)
        options.advisor = aotc_advisor_of(job.records);
    aotc_graph *graph = NULL;
    if (status == AOTC_OK)
        status = aotc_model_import(model, import, arena, &graph, diag);
    if (status == AOTC_OK)
        status = aotc_compile(graph, &options, out_plan, diag);
    aotc_tuning_records_close(job.records);
    return status;
}

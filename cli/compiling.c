#include "cli/compiling.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/output_file.h"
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
    if (!job->progress)
        return AOTC_OK;
    fputs("aotc: the measurements are in ", stderr);
    aotc_print_text(stderr, path, 0);
    fputs("; give that file to --tuning to use them again\n", stderr);
    return AOTC_OK;
}

typedef struct tuning {
    const char *path;
    aotc_tuning_records *records;
    aotc_arena *arena;
    bool quiet;
} tuning;

/* Later shape sets follow the first one's choices, and only what runs here can be measured. */
static aotc_status tune_program(void *context, const aotc_program_request *program, aotc_diag *diag)
{
    const tuning *t = context;
    if (program->shape_set > 0 || (!program->runs_here && program->count > 1))
        return AOTC_OK;
    aotc_tuning_job job = {program->model, program->import, program->compile, t->records,
                           t->quiet ? NULL : show_progress};
    return tune_and_keep(&job, t->path, t->arena, diag);
}

aotc_status aotc_command_compile(const aotc_model *model, const aotc_import_options *import,
                                 const aotc_arguments *arguments, aotc_program_hook review,
                                 aotc_arena *arena, aotc_compiled *out_plan, aotc_diag *diag)
{
    bool tunes = arguments->given & AOTC_FLAG_TUNE;
    const char *path = arguments->tuning, *plan_path = arguments->destination;
    if (path && plan_path && strcmp(path, plan_path) == 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "-o and --tuning name the same file, %s", path);
    AOTC_TRY(aotc_output_file_spare(plan_path, path, diag));
    if (tunes && !path && plan_path &&
        !(path = aotc_arena_format(arena, "%s.tuning.json", plan_path)))
        return aotc_out_of_memory(diag);

    tuning t = {path, .arena = arena, .quiet = arguments->quiet};
    AOTC_TRY(open_records(path, tunes, arena, &t.records, diag));
    aotc_build_request request = {model,
                                  *import,
                                  arguments->batches.items,
                                  arguments->batches.count,
                                  arguments->compile,
                                  {tunes ? tune_program : NULL, &t},
                                  review};
    if (tunes || path)
        request.compile.advisor = aotc_advisor_of(t.records);
    aotc_status status = aotc_build_plan(&request, out_plan, diag);
    aotc_tuning_records_close(t.records);
    return status;
}

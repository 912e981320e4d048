#include "cli/verify/plan.h"

#include "cli/report.h"
#include "cli/run/loaded_plan.h"
#include "compiler/check/closeness.h"
#include "compiler/check/expected.h"
#include "compiler/compile.h"
#include "runtime/plan/plan.h"

void aotc_print_all_nan(const char *output)
{
    fputs("Output '", stdout);
    aotc_print_text(stdout, output, 0);
    puts("' is all NaN on both sides, which shows little: check the weights and the inputs.");
}

static void print_summary(const aotc_expected_output *outputs, size_t count, const char *path)
{
    int name_width = aotc_widen_column(0, "output"), key_width = aotc_widen_column(0, "array");
    for (size_t i = 0; i < count; i++) {
        name_width = aotc_widen_column(name_width, outputs[i].name);
        key_width = aotc_widen_column(key_width, outputs[i].recorded->key);
    }
    printf("%-*s  %-*s  error    allowed\n", name_width, "output", key_width, "array");
    for (size_t i = 0; i < count; i++) {
        aotc_print_text(stdout, outputs[i].name, name_width);
        fputs("  ", stdout);
        aotc_print_text(stdout, outputs[i].recorded->key, key_width);
        printf("  %.1e  %.0e\n", outputs[i].error, outputs[i].tolerance);
    }
    fputs("\nThe plan agrees with ", stdout);
    aotc_print_text(stdout, path, 0);
    printf(" on %zu output%s.\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++) {
        if (aotc_is_all_nan(&outputs[i].found))
            aotc_print_all_nan(outputs[i].name);
    }
}

static aotc_status run_and_compare(aotc_loaded_plan *loaded, const char *path, aotc_arena *arena,
                                   aotc_diag *diag)
{
    aotc_params recorded;
    AOTC_TRY(aotc_params_read(path, arena, &recorded, diag));
    AOTC_TRY(aotc_instance_run(loaded->instance, diag));
    AOTC_TRY(aotc_loaded_plan_take_results(loaded, arena, diag));
    size_t count = loaded->output_count;
    aotc_expected_output *outputs = aotc_arena_zeroed(arena, count, sizeof *outputs);
    if (!outputs)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < count; i++)
        outputs[i] =
            (aotc_expected_output){.name = loaded->output_names[i],
                                   .found = loaded->outputs[i],
                                   .precision = aotc_precision_of(loaded->plan->programs->record)};
    AOTC_TRY(aotc_check_expected(&recorded, path, outputs, count, diag));
    print_summary(outputs, count, path);
    return AOTC_OK;
}

aotc_status aotc_verify_plan(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                             aotc_diag *diag)
{
    aotc_loaded_plan loaded;
    aotc_status status =
        aotc_loaded_plan_open(path, arguments, AOTC_MISSING_INPUTS_FAIL, arena, &loaded, diag);
    if (status == AOTC_OK)
        status = run_and_compare(&loaded, arguments->expected, arena, diag);
    return aotc_loaded_plan_close(&loaded, status, diag);
}

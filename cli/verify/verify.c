/* aotc verify */
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "cli/verify/plan.h"
#include "compiler/check/verify_model.h"
#include "compiler/shape_sets.h"

/* What each form of the command takes. */
#define MODEL_FLAGS "--input " AOTC_COMPILE_FLAGS
#define PLAN_FLAGS "--input --expect " AOTC_INSTANCE_FLAGS

static void print_summary(const aotc_verification *result)
{
    int name_width = aotc_widen_column(0, "layer");
    int operator_width = aotc_widen_column(0, "operator");
    for (size_t i = 0; i < result->layers.count; i++) {
        const aotc_layer *layer = result->layers.items[i].layer;
        name_width = aotc_widen_column(name_width, layer->name);
        operator_width = aotc_widen_column(operator_width, layer->operator_name);
    }
    printf("%-*s  %-*s  error\n", name_width, "layer", operator_width, "operator");
    for (size_t i = 0; i < result->layers.count; i++) {
        aotc_layer_error row = result->layers.items[i];
        aotc_print_text(stdout, row.layer->name, name_width);
        fputs("  ", stdout);
        aotc_print_text(stdout, row.layer->operator_name, operator_width);
        printf("  %.1e\n", row.error);
    }
    printf("\nThe plan agrees with the interpreter on %zu tensor%s.\n"
           "The largest error is %.1e of an element's scale in one step; %.0e is allowed.\n"
           "End to end it is %.1e; %.0e is allowed.\n",
           result->tensor_count, result->tensor_count == 1 ? "" : "s", result->error,
           result->tolerance, result->output_error, result->output_tolerance);
    if (result->narrowing_tolerance > 0)
        printf("Narrowing moves the outputs by %.2g%% of their size; %.2g%% is allowed.\n",
               100 * result->narrowing_error, 100 * result->narrowing_tolerance);
    for (size_t i = 0; i < result->ties.count; i++) {
        fputs("A near-tie in layer '", stdout);
        aotc_print_text(stdout, result->ties.items[i]->name, 0);
        puts("' fell the other way in the plan, so the interpreter followed it.");
    }
    for (size_t i = 0; i < result->nan_outputs.count; i++)
        aotc_print_all_nan(result->nan_outputs.items[i]);
}

static void print_heading(const aotc_program_request *program, size_t number)
{
    if (program->count == 1)
        return;
    const char *cpu = program->compile->cpu;
    aotc_diag heading;
    aotc_diag_set(&heading, "The program%s%s", cpu ? " for " : "", cpu ? cpu : "");
    aotc_append_shape_set(program->import, &heading);
    fputs(number == 0 ? "" : "\n", stdout);
    aotc_print_text(stdout, heading.message, 0);
    puts(program->runs_here ? "" : "\nNot verified: this processor cannot run it.");
}

static void print_size(const char *size, size_t number)
{
    fputs(number == 0 ? "With " : "\nWith ", stdout);
    aotc_print_text(stdout, size, 0);
    puts(":");
}

static bool is_plan(const char *path)
{
    aotc_plan *plan = NULL;
    aotc_status status = aotc_plan_load(path, &plan, NULL);
    aotc_plan_release(plan);
    return status == AOTC_OK;
}

static aotc_status verify(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                          aotc_diag *diag)
{
    if (arguments->expected)
        return aotc_verify_plan(path, arguments, arena, diag);
    aotc_model *model = NULL;
    aotc_status status =
        aotc_open_source((aotc_model_source){.path = path}, &arguments->options, &model, diag);
    if (status == AOTC_ERR_FORMAT && is_plan(path))
        aotc_diag_set(diag, "%s is a plan; add --expect OUT.npz, the outputs that it should give",
                      path);
    AOTC_TRY(status);
    aotc_verify_listener listener = {
        .begin = print_heading, .resize = print_size, .agree = print_summary};
    aotc_options options = arguments->options;
    aotc_progress progress;
    aotc_progress_begin(&progress, &options);
    aotc_model_listen(model, options.notice, options.notice_context);
    status = aotc_verify_model(model, &options, listener, diag);
    aotc_progress_end(&progress);
    aotc_model_close(model);
    return status;
}

static aotc_status check_usage(const aotc_arguments *arguments, aotc_diag *diag)
{
    for (size_t i = 0; i < arguments->line.flags.count; i++) {
        const aotc_flag *flag = arguments->line.flags.items[i];
        if (arguments->expected && !aotc_flag_is_in(flag, PLAN_FLAGS))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "%s is for compiling, and --expect takes a finished plan",
                             flag->spelling);
        if (!arguments->expected && !aotc_flag_is_in(flag, MODEL_FLAGS))
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s needs a plan and --expect",
                             flag->spelling);
    }
    return AOTC_OK;
}

const aotc_command aotc_verify_command = {
    .name = "verify",
    .operand = "MODEL",
    .usage = "[--input NAME=FILE]... [flags]\n"
             "       aotc verify PLAN --input NAME=FILE... --expect OUT.npz",
    .summary = "compare a plan with the interpreter, or with recorded results",
    .details = "Compiles a model, runs the plan, and compares it with the interpreter, step by\n"
               "step and end to end. Names the layer where a difference begins. Inputs without\n"
               "a file get seeded random values.\n"
               "\n"
               "With --expect, runs a finished plan and compares its outputs with the file's\n"
               "arrays: by name if the names are the plan's, and otherwise in order.",
    .flags = MODEL_FLAGS " " PLAN_FLAGS,
    .check_usage = check_usage,
    .run = verify,
};

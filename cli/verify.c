/* aotc verify */
#include "compiler/verify.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/compiling.h"
#include "cli/report.h"

/* An --input gives its shape to an input that no --shape names. */
static aotc_status choose_options(const aotc_arguments *arguments, const aotc_tensor *given,
                                  aotc_arena *arena, aotc_import_options *out_options,
                                  aotc_diag *diag)
{
    aotc_import_options options = aotc_command_import_options(arguments);
    size_t shape_count = options.input_count;
    aotc_input_spec *specs =
        aotc_arena_zeroed(arena, shape_count + arguments->inputs.count, sizeof *specs);
    if (!specs)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < shape_count; i++)
        specs[i] = options.inputs[i];
    for (size_t i = 0; i < arguments->inputs.count; i++) {
        const aotc_named_file *file = &arguments->inputs.items[i];
        size_t at = 0;
        while (at < shape_count && strcmp(specs[at].name, file->name) != 0)
            at++;
        if (at == shape_count) {
            specs[options.input_count++] =
                (aotc_input_spec){file->name, given[i].shape, given[i].dtype, AOTC_DTYPE_PREFERRED};
        } else if (!aotc_shape_equal(&specs[at].shape, &given[i].shape)) {
            return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                             "input '%s': %s has shape %s, but --shape says %s; leave --shape out",
                             file->name, file->path, AOTC_SHAPE_TEXT(&given[i].shape),
                             AOTC_SHAPE_TEXT(&specs[at].shape));
        }
    }
    options.inputs = specs;
    *out_options = options;
    return AOTC_OK;
}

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
           "The largest error is %.1e of a tensor's largest magnitude; %.0e is allowed.\n",
           result->tensor_count, result->tensor_count == 1 ? "" : "s", result->error,
           AOTC_VERIFY_TOLERANCE);
}

static aotc_status compare(const aotc_graph *reference, const aotc_compiled *plan,
                           const aotc_arguments *arguments, const aotc_tensor *given,
                           aotc_arena *arena, aotc_diag *diag)
{
    const void **inputs = aotc_arena_zeroed(arena, reference->inputs.count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(diag);
    const char *random_input = NULL;
    for (size_t i = reference->inputs.count; i-- > 0;) {
        aotc_port port = reference->inputs.items[i];
        aotc_tensor input = aotc_tensor_of(reference, port.value);
        if (aotc_find_input(arguments, port.name))
            AOTC_TRY(
                aotc_command_input(arguments, given, port.name, input.dtype, arena, &input, diag));
        else
            random_input = port.name;
        inputs[i] = input.data;
    }
    aotc_verification result;
    aotc_status status = aotc_verify(reference, plan, inputs, arena, &result, diag);
    if (status == AOTC_OK)
        print_summary(&result);
    if (random_input && (status == AOTC_ERR_ARGUMENT || status == AOTC_ERR_MODEL)) {
        aotc_diag_append(diag,
                         "; random values may not suit this model, so try --input %s=FILE.npy",
                         random_input);
    }
    return status;
}

static aotc_status verify_model(const aotc_model *model, const aotc_arguments *arguments,
                                aotc_arena *arena, aotc_diag *diag)
{
    aotc_tensor *given = NULL;
    aotc_import_options options;
    aotc_graph *reference = NULL;
    AOTC_TRY(aotc_command_read_inputs(arguments, arena, &given, diag));
    AOTC_TRY(choose_options(arguments, given, arena, &options, diag));
    AOTC_TRY(aotc_model_import(model, &options, arena, &reference, diag));
    aotc_compiled plan = {0};
    aotc_status status = aotc_command_compile(model, &options, arguments, arena, &plan, diag);
    if (status == AOTC_OK)
        status = compare(reference, &plan, arguments, given, arena, diag);
    free(plan.bytes);
    return status;
}

static aotc_status verify(const char *path, const aotc_arguments *arguments, aotc_arena *arena,
                          aotc_diag *diag)
{
    aotc_model *model = NULL;
    AOTC_TRY(aotc_command_open_model(path, arguments, &model, diag));
    aotc_status status = verify_model(model, arguments, arena, diag);
    aotc_model_close(model);
    return status;
}

const aotc_command aotc_verify_command = {
    .name = "verify",
    .operand = "MODEL.json",
    .usage = "[--input NAME=FILE.npy]... [flags]",
    .summary = "compare the compiled model with the interpreter",
    .details = "Compiles a model, runs the plan, and compares each step's result with the\n"
               "interpreter's from the same inputs. Inputs without a file get seeded random\n"
               "values. Names the first layer that is off by over 1e-4 of its largest\n"
               "magnitude.",
    .flags = AOTC_FLAG_INPUT | AOTC_COMPILE_FLAGS,
    .run = verify,
};

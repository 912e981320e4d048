/* Written against the first release's headers, and never to be changed.
 *
 *     program PLAN|MODEL.json SET <INPUTS >OUTPUTS
 *
 * If there are tables, it then sets row 1 of each to (7, 8), and runs again. Last, it prints the
 * profiler's report to standard error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aotc/compiler.h"
#include "aotc/custom.h"
#include "aotc/profiler.h"
#include "aotc/runtime.h"
#include "aotc/table.h"

/* What sizeof gave then. Whatever later releases add past these is filled with rubbish. */
enum {
    OPTIONS_BYTES = 32,
    REQUEST_BYTES = 64,
    OPERATOR_BYTES = 80,
    MOST_PORTS = 32
};

static void check(aotc_status status, const aotc_diag *diag)
{
    if (status == AOTC_OK)
        return;
    fprintf(stderr, "aotc %s: %s\n", aotc_version(), diag->message);
    exit(1);
}

static void start_struct(void *start, size_t size_now, uint32_t size_then)
{
    memset(start, 0xA5, size_now);
    memset(start, 0, size_then);
    memcpy(start, &size_then, sizeof size_then);
}

static aotc_status scale(void *state, aotc_custom_call *call, aotc_diag *diag)
{
    (void)state, (void)diag;
    const aotc_custom_tensor *input = &call->node->inputs[0];
    float factor = strtof(call->node->attributes[0].value, NULL);
    call->begin_span(call, "scaling");
    for (int64_t i = 0; i < input->shape[0] * input->shape[1]; i++)
        ((float *)call->outputs[0])[i] = ((const float *)call->inputs[0])[i] * factor;
    return call->end_span(call);
}

static aotc_registry *make_registry(aotc_diag *diag)
{
    aotc_custom_operator op;
    start_struct(&op, sizeof op, OPERATOR_BYTES);
    op.version = 1;
    op.name = "scale";
    op.forward = scale;
    aotc_registry *registry;
    check(aotc_registry_create(&registry, diag), diag);
    check(aotc_registry_add(registry, &op, diag), diag);
    return registry;
}

static aotc_plan *load(const char *path, const aotc_registry *registry, void **out_bytes,
                       aotc_diag *diag)
{
    aotc_plan *plan;
    if (strcmp(strrchr(path, '.'), ".plan") == 0) {
        check(aotc_plan_load(path, &plan, diag), diag);
        return plan;
    }
    static const char *const flags[] = {"--shape", "rows=3,2", "--shape", "count=1", NULL};
    aotc_compile_request request;
    start_struct(&request, sizeof request, REQUEST_BYTES);
    request.flags = flags;
    request.model_path = path;
    request.registry = registry;
    size_t size;
    check(aotc_compile_to_memory(&request, out_bytes, &size, diag), diag);
    check(aotc_plan_load_memory(*out_bytes, size, &plan, diag), diag);
    return plan;
}

static void read_inputs(const aotc_plan *plan, size_t set, aotc_instance *instance, void **buffers,
                        aotc_diag *diag)
{
    for (size_t i = 0; i < aotc_plan_input_count(plan); i++) {
        const aotc_signature *input = aotc_plan_shape_set_input(plan, set, i);
        buffers[i] = malloc(aotc_signature_bytes(input));
        if (fread(buffers[i], aotc_signature_bytes(input), 1, stdin) != 1)
            exit(1);
        check(aotc_instance_set_input(instance, i, aotc_signature_dtype(input),
                                      aotc_signature_rank(input), aotc_signature_shape(input),
                                      buffers[i], diag),
              diag);
    }
}

static void run(const aotc_plan *plan, aotc_instance *instance, aotc_diag *diag)
{
    void *buffers[MOST_PORTS];
    size_t sizes[MOST_PORTS], count = aotc_plan_output_count(plan);
    for (size_t i = 0; i < count; i++) {
        const aotc_signature *output;
        check(aotc_instance_output(instance, i, &output, diag), diag);
        sizes[i] = aotc_signature_bytes(output);
        buffers[i] = memset(malloc(sizes[i]), 0xFF, sizes[i]);
        check(aotc_instance_set_output(instance, i, buffers[i], sizes[i], diag), diag);
    }
    check(aotc_instance_run(instance, diag), diag);
    for (size_t i = 0; i < count; i++) {
        fwrite(buffers[i], 1, sizes[i], stdout);
        free(buffers[i]);
    }
}

static void serve(const aotc_plan *plan, aotc_instance *instance, aotc_diag *diag)
{
    aotc_profiler *profiler;
    check(aotc_profiler_create(0, &profiler, diag), diag);
    check(aotc_instance_set_profiler(instance, profiler, diag), diag);
    check(aotc_profiler_start(profiler, diag), diag);
    run(plan, instance, diag);
    const int64_t id = 1;
    const float row[] = {7, 8};
    for (size_t i = 0; i < aotc_plan_table_count(plan); i++)
        check(aotc_table_push(aotc_plan_table(plan, i), 1, &id, row, sizeof row, diag), diag);
    if (aotc_plan_table_count(plan) > 0)
        run(plan, instance, diag);
    char *report;
    check(aotc_profiler_stop(profiler, diag), diag);
    check(aotc_profiler_report(profiler, AOTC_REPORT_JSON, &report, diag), diag);
    fputs(report, stderr);
    aotc_profiler_free_report(report);
    aotc_profiler_release(profiler);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    aotc_diag diag;
    void *bytes = NULL, *inputs[MOST_PORTS] = {0};
    aotc_registry *registry = make_registry(&diag);
    aotc_plan *plan = load(argv[1], registry, &bytes, &diag);
    aotc_instance_options options;
    start_struct(&options, sizeof options, OPTIONS_BYTES);
    options.threads = 2;
    options.registry = registry;
    aotc_instance *instance;
    check(aotc_instance_create(plan, &options, &instance, &diag), &diag);
    aotc_registry_destroy(registry);
    read_inputs(plan, strtoul(argv[2], NULL, 10), instance, inputs, &diag);
    serve(plan, instance, &diag);
    aotc_instance_destroy(instance);
    aotc_plan_release(plan);
    for (size_t i = 0; i < MOST_PORTS; i++)
        free(inputs[i]);
    free(bytes);
    return 0;
}

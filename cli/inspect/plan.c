#include "cli/inspect/plan.h"

#include <inttypes.h>
#include <string.h>

#include "aotc/table.h"
#include "cli/inspect/plan_parts.h"
#include "cli/report.h"
#include "compiler/compile.h"
#include "runtime/host/cpu.h"
#include "runtime/plan/plan.h"
#include "runtime/plan/prepare.h"

const aotc_program *aotc_program_for_here(const aotc_plan *plan)
{
    const aotc_program *chosen = NULL;
    bool runs = !plan->programs->cuda && aotc_plan_choose_processor(plan, &chosen, NULL) == AOTC_OK;
    return runs ? chosen : plan->programs;
}

static void print_ports(FILE *out, const aotc_program *program, bool outputs)
{
    const aotc_plan *plan = program->plan;
    const aotc_signature *ports = program->ports + (outputs ? program->record->inputs.count : 0);
    size_t count = outputs ? aotc_plan_output_count(plan) : aotc_plan_input_count(plan);
    int width = 0;
    for (size_t i = 0; i < count; i++)
        width = aotc_widen_column(width, ports[i].name);
    fputs(outputs ? "\nOutputs\n" : "\nInputs\n", out);
    for (size_t i = 0; i < count; i++) {
        fputs("  ", out);
        aotc_print_text(out, ports[i].name, width);
        fputs("  ", out);
        aotc_write_type(out, &ports[i], aotc_write_plain);
        if (outputs && aotc_plan_label_count(plan, i) > 0) {
            fputs("  ", out);
            aotc_write_labels(out, plan, i, aotc_write_plain);
        } else if (!outputs && aotc_plan_pixel_order(plan, i)) {
            fputs("  pixels, as ", out);
            aotc_write_plain(out, aotc_plan_pixel_order(plan, i));
        }
        fputc('\n', out);
    }
}

static void print_note(FILE *out, const char *heading, const char *text)
{
    if (!text)
        return;
    fputs(heading, out);
    aotc_write_plain(out, text);
    fputc('\n', out);
}

/* Whether a GPU will do is known only by trying. */
static aotc_status check_processor(const aotc_program *program, aotc_diag *diag)
{
    if (program->cuda)
        return AOTC_OK;
    return aotc_cpu_check(aotc_program_string(program, program->record->triple),
                          aotc_program_string(program, program->record->features), diag);
}

static void print_states(FILE *out, const aotc_program *program)
{
    for (size_t i = 0; i < aotc_program_state_count(program); i++) {
        const aotc_signature *input = &program->ports[aotc_state_input_port(program, i)];
        const aotc_signature *output = &program->ports[aotc_state_output_port(program, i)];
        fputs(i == 0 ? "\nState\n  " : "  ", out);
        aotc_write_plain(out, input->name);
        fputs("  ", out);
        aotc_write_type(out, input, aotc_write_plain);
        fputs(program->states[i].axis == AOTC_PLAN_NONE ? "  is replaced by  "
                                                        : "  grows in place to  ",
              out);
        aotc_write_plain(out, output->name);
        fputs("  ", out);
        aotc_write_type(out, output, aotc_write_plain);
        fputc('\n', out);
    }
}

static void print_extents(FILE *out, const aotc_program *program)
{
    int width = 0;
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++)
        width = aotc_widen_column(width, aotc_program_string(program, program->symbols[i].name));
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++) {
        const aotc_plan_symbol *symbol = &program->symbols[i];
        if (symbol->source != AOTC_SYMBOL_FROM_INPUT)
            continue;
        fputs(i == 0 ? "\nOpen extents (work and memory are for the typical size)\n  " : "  ", out);
        aotc_print_text(out, aotc_program_string(program, symbol->name), width);
        fprintf(out, "  %" PRId64 " to %" PRId64 ", typically %" PRId64 "\n", symbol->least,
                symbol->most, symbol->typical);
    }
    if (program->counts[AOTC_SECTION_GUARDS] > 0)
        fputs("\nRules for sizes\n", out);
    for (size_t i = 0; i < program->counts[AOTC_SECTION_GUARDS]; i++) {
        const aotc_plan_guard *guard = &program->guards[i];
        aotc_diag rule;
        aotc_diag_set(&rule, "%s", aotc_program_string(program, guard->rule));
        if (guard->layer != AOTC_PLAN_NONE)
            aotc_blame_layer(program, guard->layer, &rule);
        fputs("  ", out);
        aotc_write_plain(out, rule.message);
        fputc('\n', out);
    }
}

static void print_tables(FILE *out, const aotc_program *program)
{
    for (size_t i = 0; i < aotc_plan_table_count(program->plan); i++) {
        const aotc_table *table = aotc_plan_table(program->plan, i);
        fputs(i == 0 ? "\nMutable tables\n  " : "  ", out);
        aotc_write_plain(out, aotc_table_signature(table)->name);
        fputs("  ", out);
        aotc_write_type(out, aotc_table_signature(table), aotc_write_plain);
        fprintf(out, "  %zu rows stored, room for %zu\n", aotc_table_stored_rows(table),
                aotc_table_capacity(table));
    }
}

static const char *types_of(const aotc_program *program, const aotc_plan_step *step)
{
    return step->types ? aotc_program_string(program, step->types) : "";
}

static void print_steps(FILE *out, const aotc_program *program)
{
    int width = aotc_widen_column(0, "work"), types_width = aotc_widen_column(0, "types");
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        width = aotc_widen_column(width, aotc_program_string(program, program->steps[i].label));
        types_width = aotc_widen_column(types_width, types_of(program, &program->steps[i]));
    }
    fprintf(out, "\n  step  stream  kind       %-*s  %-*s     MFLOP  layers\n", width, "work",
            types_width, "types");
    uint32_t outer_end = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        fprintf(out, "%6" PRIu32 "  %6" PRIu32 " %c%-9s  ", i, step->stream,
                i < outer_end ? '|' : ' ', aotc_step_kind_words(program, step));
        aotc_print_text(out, aotc_program_string(program, step->label), width);
        fputs("  ", out);
        aotc_print_text(out, types_of(program, step), types_width);
        fprintf(out, "  %8.2f%s", (double)step->flops / 1e6, step->layers.count ? "  " : "");
        aotc_write_layers(out, program, step, UINT32_MAX, aotc_write_plain);
        fputc('\n', out);
        if (i >= outer_end)
            outer_end = i + 1 + aotc_step_nested_count(step);
    }
}

static void print_size(FILE *out, const char *name, uint64_t bytes)
{
    fprintf(out, "  %-10s %" PRIu64 " bytes", name, bytes);
    if (bytes >= 1024) {
        fputs(" (", out);
        aotc_write_bytes(out, bytes);
        fputc(')', out);
    }
    fputc('\n', out);
}

static size_t distinct_kernels(const aotc_program *program)
{
    return program->counts[program->cuda ? AOTC_SECTION_LAUNCHES : AOTC_SECTION_KERNELS];
}

static void print_programs(FILE *out, const aotc_program *shown)
{
    const aotc_plan *plan = shown->plan;
    fputs("\nPrograms (the rest is about the one marked; --program chooses)\n", out);
    for (uint32_t i = 0; i < plan->program_count; i++) {
        const aotc_program *program = &plan->programs[i];
        fprintf(out, "%c %3" PRIu32 "  ", program == shown ? '*' : ' ', i + 1);
        aotc_write_plain(out, aotc_program_string(program, program->record->cpu));
        for (size_t input = 0; input < aotc_program_input_count(program); input++) {
            fputs("  ", out);
            aotc_write_type(out, &program->ports[input], aotc_write_plain);
        }
        fputc('\n', out);
    }
}

static void print_text(const aotc_program *program, const char *title, FILE *out)
{
    const aotc_plan_program *record = program->record;
    aotc_write_plain(out, title);
    fputs(": a plan from aotc ", out);
    aotc_write_plain(out, aotc_program_string(program, record->compiler));
    fputs(" for ", out);
    aotc_write_plain(out, aotc_program_string(program, record->cpu));
    fputs(" (", out);
    aotc_write_plain(out, aotc_program_string(program, record->triple));
    fputs(")\n", out);
    print_note(out, "Version  ", aotc_plan_model_version(program->plan));
    print_note(out, "Source   ", aotc_plan_source_digest(program->plan));
    aotc_diag lack;
    if (check_processor(program, &lack) != AOTC_OK)
        print_note(out,
                   check_processor(aotc_program_for_here(program->plan), NULL) == AOTC_OK
                       ? "The plan runs here, but not with this program: "
                       : "It cannot run here: ",
                   lack.message);
    if (program->plan->program_count > 1)
        print_programs(out, program);
    print_ports(out, program, false);
    if (aotc_program_rows(program) > 0)
        fputs("  Rows are independent, so any batch size is taken.\n", out);
    else if (aotc_program_has_independent_rows(program))
        fputs("  Rows are independent.\n", out);
    print_ports(out, program, true);
    print_states(out, program);
    print_extents(out, program);
    print_tables(out, program);
    fprintf(out, "\nWork\n  %-10s %" PRIu32 ": ", "steps", record->steps.count);
    aotc_write_step_counts(out, program);
    fprintf(out, "\n  %-10s %zu distinct\n", "kernels", distinct_kernels(program));
    if (program->cuda || aotc_precision_of(record) != AOTC_PRECISION_FLOAT32)
        fprintf(out, "  %-10s %s\n", "precision", aotc_precision_name(aotc_precision_of(record)));
    fprintf(out, "  %-10s %" PRIu32 "\n", "streams", record->stream_count);
    fprintf(out, "  %-10s %" PRIu32 "\n", "events", record->event_count);
    fprintf(out, "  %-10s %.2f\n\nMemory\n", "MFLOP", aotc_program_flops(program) / 1e6);
    print_size(out, "arena", record->arena_bytes);
    print_size(out, "peak live", record->peak_live_bytes);
    print_size(out, "scratch", program->scratch_bytes);
    if (program->cuda)
        print_size(out, "on host", record->host_bytes);
    print_size(out, "weights", program->counts[AOTC_SECTION_WEIGHTS]);
    if (program->table_bytes > 0)
        print_size(out, "tables", program->table_bytes);
    print_size(out, "code", program->counts[AOTC_SECTION_CODE]);
    print_steps(out, program);
}

static json_t *string_json(const aotc_program *program, uint32_t string)
{
    return aotc_json_text(aotc_program_string(program, string));
}

/* Only a port whose axes vary has names for them: null for a fixed one. */
static json_t *port_json(const aotc_signature *port)
{
    json_t *shape = json_array(), *names = json_array();
    bool varies = false;
    for (size_t axis = 0; axis < aotc_signature_rank(port); axis++) {
        const char *name = aotc_signature_axis_name(port, axis);
        shape = aotc_json_append(shape, json_integer(aotc_signature_shape(port)[axis]));
        names = aotc_json_append(names, name ? aotc_json_text(name) : json_null());
        varies |= name != NULL;
    }
    json_t *facts =
        json_pack("{so ss so so}", "name", aotc_json_text(port->name), "dtype",
                  aotc_dtype_name(aotc_signature_dtype(port)), "shape", shape, "axis_names", names);
    if (!varies)
        json_object_del(facts, "axis_names");
    return facts;
}

static json_t *ports_json(const aotc_signature *ports, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        list = aotc_json_append(list, port_json(&ports[i]));
    return list;
}

static json_t *labels_json(const aotc_plan *plan)
{
    json_t *all = json_array();
    for (size_t output = 0; output < aotc_plan_output_count(plan); output++) {
        if (aotc_plan_label_count(plan, output) == 0)
            continue;
        json_t *labels = json_array();
        for (size_t i = 0; i < aotc_plan_label_count(plan, output); i++)
            labels = aotc_json_append(labels, aotc_json_text(aotc_plan_label(plan, output, i)));
        all = aotc_json_append(all, json_pack("{so so}", "output",
                                              aotc_json_text(aotc_plan_output(plan, output)->name),
                                              "labels", labels));
    }
    return all;
}

static json_t *pixels_json(const aotc_plan *plan)
{
    json_t *all = json_array();
    for (size_t input = 0; input < aotc_plan_input_count(plan); input++) {
        const char *order = aotc_plan_pixel_order(plan, input);
        if (order)
            all =
                aotc_json_append(all, json_pack("{so so}", "input",
                                                aotc_json_text(aotc_plan_input(plan, input)->name),
                                                "order", aotc_json_text(order)));
    }
    return all;
}

static json_t *extents_json(const aotc_program *program)
{
    json_t *list = json_array();
    for (size_t i = 0; i < program->counts[AOTC_SECTION_SYMBOLS]; i++) {
        const aotc_plan_symbol *symbol = &program->symbols[i];
        if (symbol->source != AOTC_SYMBOL_FROM_INPUT)
            continue;
        list = aotc_json_append(
            list, json_pack("{so sI sI sI}", "name", string_json(program, symbol->name), "least",
                            (json_int_t)symbol->least, "most", (json_int_t)symbol->most, "typical",
                            (json_int_t)symbol->typical));
    }
    return list;
}

static json_t *states_json(const aotc_program *program)
{
    json_t *list = json_array();
    for (size_t i = 0; i < aotc_program_state_count(program); i++)
        list = aotc_json_append(
            list, json_pack("{so so sb}", "input",
                            port_json(&program->ports[aotc_state_input_port(program, i)]), "output",
                            port_json(&program->ports[aotc_state_output_port(program, i)]),
                            "grows_in_place", program->states[i].axis != AOTC_PLAN_NONE));
    return list;
}

static json_t *needs_json(const aotc_program *program)
{
    json_t *list = json_array();
    for (size_t i = 0; i < program->counts[AOTC_SECTION_FEATURES]; i++)
        list = aotc_json_append(list, string_json(program, program->features[i]));
    return list;
}

static json_t *tables_json(const aotc_program *program)
{
    json_t *list = json_array();
    for (size_t i = 0; i < aotc_plan_table_count(program->plan); i++) {
        const aotc_table *table = aotc_plan_table(program->plan, i);
        list = aotc_json_append(
            list, json_pack("{so sI sI}", "name", aotc_json_text(aotc_table_signature(table)->name),
                            "stored_rows", (json_int_t)aotc_table_stored_rows(table), "capacity",
                            (json_int_t)aotc_table_capacity(table)));
    }
    return list;
}

static json_t *step_json(const aotc_program *program, const aotc_plan_step *step)
{
    json_t *layers = json_array(), *waits = json_array();
    for (uint32_t i = 0; i < step->layers.count; i++) {
        const aotc_plan_layer *layer = aotc_step_layer(program, step, i);
        layers = aotc_json_append(layers, json_pack("{so so}", "name",
                                                    string_json(program, layer->name), "operator",
                                                    string_json(program, layer->operator_name)));
    }
    for (uint32_t i = 0; i < step->waits.count; i++)
        waits = aotc_json_append(waits, json_integer(program->numbers[step->waits.first + i]));
    json_t *signal = step->signal == AOTC_PLAN_NONE ? json_null() : json_integer(step->signal);
    return json_pack("{ss sb so so so sI so so sI sI}", "kind", aotc_step_kind_name(step->kind),
                     "uses_host_memory", aotc_step_uses_host(program, step), "label",
                     string_json(program, step->label), "types",
                     step->types ? string_json(program, step->types) : json_null(), "layers",
                     layers, "stream", (json_int_t)step->stream, "waits", waits, "signal", signal,
                     "inner_steps", (json_int_t)aotc_step_nested_count(step), "flops",
                     (json_int_t)step->flops);
}

static json_t *features_json(const char *features)
{
    json_t *list = json_array();
    for (size_t length; *features; features += length + (features[length] == ',')) {
        length = strcspn(features, ",");
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)length, features);
        list = aotc_json_append(list, aotc_json_text(name));
    }
    return list;
}

static json_t *programs_json(const aotc_plan *plan)
{
    json_t *list = json_array();
    for (const aotc_program *program = plan->programs;
         program < plan->programs + plan->program_count; program++)
        list = aotc_json_append(
            list, json_pack("{so so}", "cpu", string_json(program, program->record->cpu), "inputs",
                            ports_json(program->ports, aotc_plan_input_count(plan))));
    return list;
}

static json_t *plan_json(const aotc_program *program)
{
    const aotc_plan_program *record = program->record;
    json_t *steps = json_array();
    for (uint32_t i = 0; i < record->steps.count; i++)
        steps = aotc_json_append(steps, step_json(program, &program->steps[i]));
    json_t *counts = json_object();
    int failed = 0;
    for (uint32_t kind = 0; kind < AOTC_STEP_KIND_COUNT; kind++)
        failed |= json_object_set_new(counts, aotc_step_kind_name(kind),
                                      json_integer((json_int_t)aotc_count_steps(program, kind)));
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"kind", json_string("plan")},
        {"compiler", string_json(program, record->compiler)},
        {"version", aotc_json_text(aotc_plan_model_version(program->plan))},
        {"source_digest", aotc_json_text(aotc_plan_source_digest(program->plan))},
        {"program", json_integer(program - program->plan->programs + 1)},
        {"triple", string_json(program, record->triple)},
        {"cpu", string_json(program, record->cpu)},
        {"features", features_json(aotc_program_string(program, record->features))},
        {"precision", json_string(aotc_precision_name(aotc_precision_of(record)))},
        {"inputs", ports_json(program->ports, aotc_plan_input_count(program->plan))},
        {"outputs",
         ports_json(program->ports + record->inputs.count, aotc_plan_output_count(program->plan))},
        {"labels", labels_json(program->plan)},
        {"pixels", pixels_json(program->plan)},
        {"states", states_json(program)},
        {"extents", extents_json(program)},
        {"runtime_features", needs_json(program)},
        {"tables", tables_json(program)},
        {"any_batch", json_boolean(aotc_program_rows(program) > 0)},
        {"programs", programs_json(program->plan)},
        {"step_counts", counts},
        {"distinct_kernels", json_integer((json_int_t)distinct_kernels(program))},
        {"streams", json_integer(record->stream_count)},
        {"events", json_integer(record->event_count)},
        {"arena_bytes", json_integer((json_int_t)record->arena_bytes)},
        {"peak_live_bytes", json_integer((json_int_t)record->peak_live_bytes)},
        {"scratch_bytes", json_integer((json_int_t)program->scratch_bytes)},
        {"host_bytes", json_integer((json_int_t)record->host_bytes)},
        {"weight_bytes", json_integer((json_int_t)program->counts[AOTC_SECTION_WEIGHTS])},
        {"table_bytes", json_integer((json_int_t)program->table_bytes)},
        {"code_bytes", json_integer((json_int_t)program->counts[AOTC_SECTION_CODE])},
        {"steps", steps},
    };
    json_t *document = json_object();
    for (size_t i = 0; i < AOTC_COUNT(members); i++)
        failed |= json_object_set_new(document, members[i].key, members[i].value);
    if (!failed)
        return document;
    json_decref(document);
    return NULL;
}

aotc_status aotc_inspect_plan(const aotc_program *program, aotc_plan_view view, const char *title,
                              FILE *out, aotc_diag *diag)
{
    if (view == AOTC_VIEW_JSON)
        return aotc_print_json(out, plan_json(program), diag);
    if (view == AOTC_VIEW_TEXT) {
        print_text(program, title, out);
        return AOTC_OK;
    }
    aotc_plan_links links;
    AOTC_TRY(aotc_find_links(program, &links, diag));
    aotc_write_plan_dot(program, &links, title, out);
    aotc_release_links(&links);
    return AOTC_OK;
}

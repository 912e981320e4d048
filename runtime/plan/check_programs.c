/* Checks that the programs of one plan go together. */
#include <string.h>

#include "runtime/plan/check.h"
#include "runtime/plan/plan.h"

static aotc_status check_rows(const aotc_program *program, aotc_diag *diag)
{
    REQUIRE(program->record->flags <= (AOTC_PROGRAM_INDEPENDENT_ROWS | AOTC_PROGRAM_PRECISION),
            "a program has unknown flags");
    if (!aotc_program_has_independent_rows(program))
        return AOTC_OK;
    size_t inputs = aotc_program_input_count(program);
    int64_t rows = inputs > 0 ? program->ports[0].tensor->dims[0] : 0;
    REQUIRE(rows > 0, "a program of rows has no batch");
    for (size_t port = 0; port < aotc_program_port_count(program); port++) {
        const aotc_plan_tensor *tensor = program->ports[port].tensor;
        REQUIRE(tensor->rank > 0 && tensor->dims[0] % rows == 0 &&
                    (port >= inputs || tensor->dims[0] == rows),
                "an input or output does not divide into rows");
    }
    return AOTC_OK;
}

static aotc_status check_ports(const aotc_program *program, const aotc_program *model,
                               bool same_set, aotc_diag *diag)
{
    uint32_t differences = program->record->flags ^ model->record->flags;
    REQUIRE(program->cuda == model->cuda &&
                aotc_program_input_count(program) == aotc_program_input_count(model) &&
                aotc_program_output_count(program) == aotc_program_output_count(model) &&
                aotc_program_state_count(program) == aotc_program_state_count(model) &&
                (!same_set || (differences & AOTC_PROGRAM_INDEPENDENT_ROWS) == 0),
            "its programs are not of one model");
    for (size_t port = 0; port < aotc_program_port_count(program); port++) {
        const aotc_plan_tensor *a = program->ports[port].tensor, *b = model->ports[port].tensor;
        REQUIRE(strcmp(program->ports[port].name, model->ports[port].name) == 0 &&
                    a->dtype == b->dtype &&
                    (!same_set ||
                     (a->rank == b->rank && memcmp(a->dims, b->dims, sizeof a->dims) == 0)),
                "its programs differ in an input or output");
    }
    return AOTC_OK;
}

static bool have_one_processor(const aotc_program *a, const aotc_program *b)
{
    return strcmp(aotc_program_string(a, a->record->triple),
                  aotc_program_string(b, b->record->triple)) == 0 &&
           strcmp(aotc_program_string(a, a->record->features),
                  aotc_program_string(b, b->record->features)) == 0;
}

static bool have_same_tables(const aotc_program *a, const aotc_program *b)
{
    size_t count = a->counts[AOTC_SECTION_TABLES];
    bool same = b->counts[AOTC_SECTION_TABLES] == count && a->table_bytes == b->table_bytes;
    for (size_t i = 0; same && i < count; i++)
        same = a->tables[i].capacity == b->tables[i].capacity &&
               a->tables[i].bucket_count == b->tables[i].bucket_count;
    return same;
}

aotc_status aotc_plan_check_programs(aotc_plan *plan, aotc_diag *diag)
{
    const aotc_program *programs = plan->programs;
    uint32_t sets = 1;
    while (sets < plan->program_count && programs[sets].record->shape_set == sets)
        sets++;
    REQUIRE(plan->program_count % sets == 0, "a processor lacks a shape set");
    for (uint32_t i = 0; i < plan->program_count; i++) {
        const aotc_program *program = &programs[i];
        REQUIRE(program->record->shape_set == i % sets &&
                    have_one_processor(program, &programs[i - i % sets]),
                "its programs are out of order");
        AOTC_TRY(check_rows(program, diag));
        AOTC_TRY(check_ports(program, &programs[i < sets ? 0 : i % sets], i >= sets, diag));
        REQUIRE(have_same_tables(program, programs), "its programs differ in their tables");
    }
    plan->set_count = sets;
    return AOTC_OK;
}

#include "runtime/plan/load.h"

#include <stdlib.h>

#include "format/checksum.h"
#include "runtime/binding/records.h"
#include "runtime/onednn/calls.h"
#include "runtime/plan/check.h"
#include "runtime/state/state.h"
#include "runtime/tables/tables.h"

static aotc_status describe_ports(aotc_program *program, aotc_diag *diag)
{
    aotc_plan_range inputs = program->record->inputs, outputs = program->record->outputs;
    size_t count = (size_t)inputs.count + outputs.count;
    program->ports = calloc(count + 1, sizeof *program->ports);
    if (!program->ports)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < count; i++) {
        size_t index = i < inputs.count ? inputs.first + i : outputs.first + (i - inputs.count);
        program->ports[i] = aotc_signature_of(program, &program->tensors[index]);
    }
    return AOTC_OK;
}

static AOTC_COLD aotc_status read_programs(aotc_plan *plan, aotc_diag *diag)
{
    plan->states = calloc(plan->program_count, sizeof *plan->states);
    if (!plan->states)
        return aotc_out_of_memory(diag);
    for (uint32_t i = 0; i < plan->program_count; i++) {
        aotc_program *program = &plan->programs[i];
        program->state = &plan->states[i];
        program->plan = plan;
        program->origin = program;
        bool all_known = aotc_program_find_sections(plan->bytes, i, program);
        AOTC_TRY(aotc_program_check_records(program, diag));
        REQUIRE(all_known, "it has a section that none of its features explains");
        AOTC_TRY(aotc_program_check_notes(program, diag));
        AOTC_TRY(describe_ports(program, diag));
        AOTC_TRY(aotc_program_read_extents(program, diag));
        AOTC_TRY(aotc_program_check_states(program, diag));
    }
    AOTC_TRY(aotc_plan_check_programs(plan, diag));
    return aotc_tables_create(plan, diag);
}

aotc_status aotc_plan_load_summed(const void *bytes, size_t size, uint64_t checksum,
                                  aotc_plan **out, aotc_diag *diag)
{
    uint32_t count = 0;
    AOTC_TRY(aotc_plan_check_envelope(bytes, size, checksum, &count, diag));
    aotc_plan *plan = calloc(1, sizeof *plan + count * sizeof(aotc_program));
    if (!plan)
        return aotc_out_of_memory(diag);
    atomic_init(&plan->holders, 1);
    plan->program_count = count;
    plan->bytes = bytes;
    plan->size = size;
    aotc_status status = read_programs(plan, diag);
    if (status != AOTC_OK) {
        if (status == AOTC_ERR_FORMAT)
            aotc_diag_prefix(diag, "the plan is malformed");
        aotc_plan_release(plan);
        return status;
    }
    *out = plan;
    return AOTC_OK;
}

aotc_status aotc_plan_load_memory(const void *bytes, size_t size, aotc_plan **out, aotc_diag *diag)
{
    if (!out)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "there is nowhere to put the plan");
    *out = NULL;
    if ((!bytes && size > 0) || (uintptr_t)bytes % AOTC_PLAN_ALIGNMENT != 0)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "a plan's bytes must be there and aligned to %d",
                         AOTC_PLAN_ALIGNMENT);
    const aotc_plan_header *header = bytes;
    AOTC_TRY(aotc_plan_check_header(header, size, diag));
    uint64_t checksum = header ? aotc_plan_checksum(header, size) : 0;
    return aotc_plan_load_summed(bytes, size, checksum, out, diag);
}

void aotc_plan_release(aotc_plan *plan)
{
    if (!plan || atomic_fetch_sub(&plan->holders, 1) > 1)
        return;
    for (uint32_t i = 0; plan->states && i < plan->program_count; i++) {
        aotc_calls_destroy(plan->states[i].calls);
        aotc_pages_release(&plan->states[i].code);
        free(plan->programs[i].ports);
    }
    aotc_tables_destroy(plan->tables);
    aotc_pages_release(&plan->file);
    free(plan->states);
    free(plan);
}

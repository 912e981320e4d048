#include "runtime/plan/prepare.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/executable/pages.h"
#include "runtime/host/cpu.h"
#include "runtime/onednn/calls.h"

enum {
    /* Freeing less would break up a huge page. */
    SHED_BYTES = 2 << 20
};

/* `needed` has an entry for every SHED_BYTES of the file. */
static void mark_needed(const aotc_program *program, uint32_t index, bool *needed)
{
    const aotc_plan_operand *operand = &program->operands[index];
    if (operand->space != AOTC_SPACE_WEIGHTS)
        return;
    size_t start = (size_t)(program->weights - program->plan->file.start) + operand->offset;
    size_t end = start + aotc_operand_extent(operand);
    for (size_t block = start / SHED_BYTES; block * SHED_BYTES < end; block++)
        needed[block] = true;
}

/* Frees a copied plan's weights that only other processors' programs read. */
static aotc_status shed_weights(const aotc_program *sets, aotc_diag *diag)
{
    aotc_plan *plan = sets->plan;
    if (!plan->may_shed_weights || plan->program_count == plan->set_count)
        return AOTC_OK;
    bool *needed = calloc(plan->size / SHED_BYTES + 1, sizeof *needed);
    if (!needed)
        return aotc_out_of_memory(diag);
    for (const aotc_program *program = sets; program < sets + plan->set_count; program++) {
        for (uint32_t i = 0; i < program->counts[AOTC_SECTION_OPERANDS]; i++)
            mark_needed(program, i, needed);
    }
    /* Tables are filled from the first program, whichever runs. */
    const aotc_program *first = plan->programs;
    for (size_t i = 0; i < first->counts[AOTC_SECTION_TABLES]; i++) {
        mark_needed(first, first->tables[i].rows, needed);
        mark_needed(first, first->tables[i].ids, needed);
    }
    size_t start = (size_t)(sets->weights - plan->file.start);
    size_t end = start + sets->counts[AOTC_SECTION_WEIGHTS];
    for (size_t block = (start + SHED_BYTES - 1) / SHED_BYTES; block < end / SHED_BYTES; block++) {
        if (!needed[block])
            madvise(plan->file.start + block * SHED_BYTES, SHED_BYTES, MADV_DONTNEED);
    }
    free(needed);
    plan->may_shed_weights = false;
    return AOTC_OK;
}

static aotc_status prepare_program(const aotc_program *program, aotc_diag *diag)
{
    struct aotc_program_state *state = program->state;
    size_t code_bytes = program->counts[AOTC_SECTION_CODE];
    if (!state->code.start && code_bytes > 0)
        AOTC_TRY(aotc_pages_for_code(program->code, code_bytes, &state->code, diag));
    if (!state->calls && program->counts[AOTC_SECTION_SLICES] > 0)
        AOTC_TRY(aotc_calls_create(program, &state->calls, diag));
    return AOTC_OK;
}

aotc_status aotc_plan_choose_processor(const aotc_plan *plan, const aotc_program **out_sets,
                                       aotc_diag *diag)
{
    for (uint32_t i = 0;; i += plan->set_count) {
        const aotc_program *program = *out_sets = &plan->programs[i];
        bool is_last = i + plan->set_count == plan->program_count;
        aotc_status status = aotc_cpu_check(aotc_program_string(program, program->record->triple),
                                            aotc_program_string(program, program->record->features),
                                            is_last ? diag : NULL);
        if (status == AOTC_OK)
            return AOTC_OK;
        if (is_last) {
            aotc_diag_append(diag,
                             "; compile the model on this machine, or with " AOTC_PORTABLE_FLAGS);
            return aotc_annotate(diag, status, "the plan was built for %s",
                                 aotc_program_string(program, program->record->cpu));
        }
    }
}

static aotc_status prepare_for_cpu(aotc_plan *plan, const aotc_program **out_sets, aotc_diag *diag)
{
    AOTC_TRY(aotc_plan_choose_processor(plan, out_sets, diag));
    aotc_plan_lock(plan);
    aotc_status status = shed_weights(*out_sets, diag);
    for (uint32_t set = 0; status == AOTC_OK && set < plan->set_count; set++)
        status = prepare_program(*out_sets + set, diag);
    aotc_plan_unlock(plan);
    return status;
}

aotc_status aotc_plan_hold_for_running(aotc_plan *plan, const aotc_program **out_sets,
                                       aotc_diag *diag)
{
    *out_sets = plan->programs;
    if (!plan->programs->cuda)
        AOTC_TRY(prepare_for_cpu(plan, out_sets, diag));
    atomic_fetch_add(&plan->holders, 1);
    return AOTC_OK;
}

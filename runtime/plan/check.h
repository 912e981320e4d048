/* The loader's checks. Each fails with AOTC_ERR_FORMAT, or AOTC_ERR_UNSUPPORTED for a newer plan.
 */
#ifndef AOTC_RUNTIME_PLAN_CHECK_H
#define AOTC_RUNTIME_PLAN_CHECK_H

#include "runtime/plan/program.h"

/* Fails with the rule that a record breaks. Needs `diag` in scope. */
#define REQUIRE(condition, rule)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return aotc_fail(diag, AOTC_ERR_FORMAT, rule);                                         \
    } while (0)

static inline bool aotc_fits(uint64_t first, uint64_t count, uint64_t limit)
{
    return first <= limit && count <= limit - first;
}

static inline bool aotc_is_string(const aotc_program *program, uint32_t string)
{
    return string < program->counts[AOTC_SECTION_STRINGS];
}

/* Checks each record of a section, and names the one that fails. */
typedef struct aotc_record_check {
    aotc_section_tag tag;
    const char *noun;
    aotc_status (*check)(const aotc_program *program, uint32_t index, aotc_diag *diag);
} aotc_record_check;

AOTC_INTERNAL aotc_status aotc_check_each(const aotc_program *program,
                                          const aotc_record_check *checks, size_t count,
                                          aotc_diag *diag);

/* Checks the header of a file of `size` bytes, which may be too few to hold one. */
AOTC_INTERNAL aotc_status aotc_plan_check_header(const aotc_plan_header *header, size_t size,
                                                 aotc_diag *diag);
/* Then checks its table of sections, and that its checksum is `checksum`. */
AOTC_INTERNAL aotc_status aotc_plan_check_envelope(const aotc_plan_header *header, size_t size,
                                                   uint64_t checksum, uint32_t *out_program_count,
                                                   aotc_diag *diag);
/* Points `program` at one program's sections, in a file whose envelope has been checked. False if
 * there are others, which this release does not know. */
AOTC_INTERNAL bool aotc_program_find_sections(const aotc_plan_header *header, uint32_t number,
                                              aotc_program *program);

/* Checks every record, so that nothing leads out of bounds and every wait ends. Sets the program's
 * `scratch_bytes`. */
AOTC_INTERNAL aotc_status aotc_program_check_records(aotc_program *program, aotc_diag *diag);

/* Those of the checks that a new size may change, again. It allocates nothing. */
AOTC_INTERNAL aotc_status aotc_program_check_sizes(aotc_program *program, aotc_diag *diag);

/* The first of those checks. Sets the program's `table_bytes`. */
AOTC_INTERNAL aotc_status aotc_program_check_tables(aotc_program *program, aotc_diag *diag);

/* Checks the notes and the outline, after those. */
AOTC_INTERNAL aotc_status aotc_program_check_notes(const aotc_program *program, aotc_diag *diag);

/* Checks that a file's programs go together, and counts their shape sets. */
AOTC_INTERNAL aotc_status aotc_plan_check_programs(aotc_plan *plan, aotc_diag *diag);

/* What a CUDA plan must keep to besides, once all the rest has been checked. */
AOTC_INTERNAL aotc_status aotc_program_check_cuda(const aotc_program *program, aotc_diag *diag);

#endif

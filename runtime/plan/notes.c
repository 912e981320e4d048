/* What a plan says of its model: labels, a version, a digest and the graph's outline. */
#include "runtime/plan/check.h"
#include "runtime/plan/plan.h"

static bool lists_below(const aotc_program *program, aotc_plan_range numbers, size_t limit)
{
    bool fits = aotc_fits(numbers.first, numbers.count, program->counts[AOTC_SECTION_NUMBERS]);
    for (uint32_t i = 0; fits && i < numbers.count; i++)
        fits = program->numbers[numbers.first + i] < limit;
    return fits;
}

static aotc_status check_note(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_note *note = &program->notes[index];
    REQUIRE(note->kind < AOTC_NOTE_KIND_COUNT &&
                lists_below(program, note->texts, program->counts[AOTC_SECTION_STRINGS]),
            "its kind or a text is wrong");
    return AOTC_OK;
}

static aotc_status check_vertex(const aotc_program *program, uint32_t index, aotc_diag *diag)
{
    const aotc_plan_vertex *vertex = &program->outline[index];
    size_t count = program->counts[AOTC_SECTION_OUTLINE];
    bool is_port = index < aotc_program_input_count(program) ||
                   count - index <= aotc_program_output_count(program);
    REQUIRE(count >= aotc_program_port_count(program) &&
                (is_port ? vertex->layer == AOTC_PLAN_NONE
                         : vertex->layer < program->counts[AOTC_SECTION_LAYERS]) &&
                aotc_is_string(program, vertex->type) &&
                lists_below(program, vertex->sources, index),
            "it refers to nothing");
    return AOTC_OK;
}

aotc_status aotc_program_check_notes(const aotc_program *program, aotc_diag *diag)
{
    static const aotc_record_check checks[] = {
        {AOTC_SECTION_NOTES, "note", check_note},
        {AOTC_SECTION_OUTLINE, "vertex", check_vertex},
    };
    return aotc_check_each(program, checks, AOTC_COUNT(checks), diag);
}

static aotc_plan_range noted_texts(const aotc_plan *plan, aotc_note_kind kind, size_t port)
{
    const aotc_program *first = plan->programs;
    for (size_t i = 0; i < first->counts[AOTC_SECTION_NOTES]; i++) {
        if (first->notes[i].kind == kind && first->notes[i].port == port)
            return first->notes[i].texts;
    }
    return (aotc_plan_range){0};
}

static const char *noted_text(const aotc_plan *plan, aotc_note_kind kind, size_t port, size_t index)
{
    aotc_plan_range texts = noted_texts(plan, kind, port);
    if (index >= texts.count)
        return NULL;
    return aotc_program_string(plan->programs, plan->programs->numbers[texts.first + index]);
}

const char *aotc_plan_model_version(const aotc_plan *plan)
{
    return noted_text(plan, AOTC_NOTE_VERSION, 0, 0);
}

const char *aotc_plan_source_digest(const aotc_plan *plan)
{
    return noted_text(plan, AOTC_NOTE_DIGEST, 0, 0);
}

size_t aotc_plan_label_count(const aotc_plan *plan, size_t output)
{
    return noted_texts(plan, AOTC_NOTE_LABELS, output).count;
}

const char *aotc_plan_label(const aotc_plan *plan, size_t output, size_t index)
{
    return noted_text(plan, AOTC_NOTE_LABELS, output, index);
}

const char *aotc_plan_pixel_order(const aotc_plan *plan, size_t input)
{
    return noted_text(plan, AOTC_NOTE_PIXELS, input, 0);
}

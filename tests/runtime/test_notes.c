/* What a plan says of its model, and that a note or a vertex which leads astray is refused. */
#include "tests/runtime/draft.h"

enum {
    FIRST_LABEL,
    SECOND_LABEL,
    FIRST_VERTEX,
    NUMBER_COUNT
};

static draft *draft_with_notes(void)
{
    draft *d = draft_create();
    aotc_plan_operand x = draft_input(d, "x", AOTC_FLOAT32, 2);
    DRAFT_STEP(d, AOTC_STEP_COPY, 1, x, draft_output(d, "y", AOTC_FLOAT32, 2));
    d->numbers[FIRST_LABEL] = draft_string(d, "cat");
    d->numbers[SECOND_LABEL] = draft_string(d, "dog");
    d->counts[AOTC_SECTION_NUMBERS] = NUMBER_COUNT;
    d->notes[0] = (aotc_plan_note){.kind = AOTC_NOTE_LABELS, .texts = {FIRST_LABEL, 2}};
    d->notes[1] = (aotc_plan_note){.kind = AOTC_NOTE_VERSION, .texts = {SECOND_LABEL, 1}};
    d->counts[AOTC_SECTION_NOTES] = 2;
    d->outline[0] = (aotc_plan_vertex){.layer = AOTC_PLAN_NONE};
    d->outline[1] = (aotc_plan_vertex){.layer = AOTC_PLAN_NONE, .sources = {FIRST_VERTEX, 1}};
    d->counts[AOTC_SECTION_OUTLINE] = 2;
    return d;
}

static void what_a_plan_lacks_is_null(void **state)
{
    (void)state;
    draft *d = draft_with_notes();
    aotc_plan *plan = draft_load(d);
    assert_int_equal(aotc_plan_label_count(plan, 0), 2);
    assert_string_equal(aotc_plan_label(plan, 0, 0), "cat");
    assert_string_equal(aotc_plan_model_version(plan), "dog");
    assert_int_equal(aotc_plan_label_count(plan, 1), 0);
    assert_null(aotc_plan_label(plan, 0, 2));
    assert_null(aotc_plan_source_digest(plan));
    assert_null(aotc_plan_pixel_order(plan, 0));
    aotc_plan_release(plan);
    draft_destroy(d);
}

static void assert_refused_with(draft *d, uint32_t *field, uint32_t value, const char *record)
{
    uint32_t sound = *field;
    *field = value;
    draft_seal(d);
    aotc_plan *plan;
    aotc_diag diag;
    assert_int_equal(aotc_plan_load_memory(d->bytes, d->size, &plan, &diag), AOTC_ERR_FORMAT);
    draft_assert_says(&diag, record);
    *field = sound;
}

static void malformed_ones_are_refused(void **state)
{
    (void)state;
    draft *d = draft_with_notes();
    assert_refused_with(d, &d->notes[1].kind, AOTC_NOTE_KIND_COUNT, "note 1");
    assert_refused_with(d, &d->notes[0].texts.count, NUMBER_COUNT + 1, "note 0");
    assert_refused_with(d, &d->numbers[FIRST_LABEL], UINT32_MAX, "note 0");
    assert_refused_with(d, &d->numbers[FIRST_VERTEX], 1, "vertex 1");
    assert_refused_with(d, &d->outline[0].type, UINT32_MAX, "vertex 0");
    assert_refused_with(d, &d->outline[1].layer, 0, "vertex 1");
    assert_refused_with(d, &d->counts[AOTC_SECTION_OUTLINE], 1, "vertex 0");
    assert_refused_with(d, &d->counts[AOTC_SECTION_OUTLINE], 3, "vertex 1");
    draft_destroy(d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_plan_lacks_is_null),
        cmocka_unit_test(malformed_ones_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Replays kept/TARGET/ through each fuzz target. A file's name starts with the right verdict. */
#include "base/words.h"
#include "io/bundle.h"
#include "tests/fuzz/targets.h"
#include "tests/ir/graph_text.h"

static void replay(const char *target, const aotc_member *file)
{
    aotc_diag diag;
    bool accepted = fuzz_run(target, file->bytes, &diag) == AOTC_OK;
    if (!aotc_starts_with(file->name, accepted ? "accepted-" : "refused-"))
        fail_msg("%s: %s", file->path, accepted ? "it was accepted" : diag.message);
}

static void kept_inputs_get_their_verdicts(void **state)
{
    const char *target = *state;
    aotc_arena arena = {0};
    aotc_bundle folder;
    aotc_diag diag;
    const char *path = aotc_arena_format(&arena, "%s/tests/fuzz/kept/%s/", AOTC_SOURCE_DIR, target);
    assert_succeeds(aotc_bundle_open_folder(path, &arena, &folder, &diag), &diag);
    assert_true(folder.members.count > 0);
    for (size_t i = 0; i < folder.members.count; i++) {
        assert_succeeds(aotc_bundle_read(&folder, &folder.members.items[i], &diag), &diag);
        replay(target, &folder.members.items[i]);
    }
    aotc_arena_release(&arena);
}

/* clang-format off */
#define TARGET(name) {name, kept_inputs_get_their_verdicts, .initial_state = (name)}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        TARGET("graph"),   TARGET("attributes"), TARGET("params"), TARGET("numpy"),
        TARGET("ir"),      TARGET("plan"),       TARGET("onnx"),   TARGET("request"),
        TARGET("picture"), TARGET("labels"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

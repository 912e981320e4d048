#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "emit/amalgam.h"

static const aotc_embedded_file files[] = {
    {"base/unused.c", "#include \"base/unused.h\"\nint aotc_unused(void) { return 0; }\n"},
    {"base/unused.h", "int aotc_unused(void);\n"},
    {"include/aotc/api.h", "#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
                           "typedef struct aotc_plan aotc_plan;\n"
                           "AOTC_API int aotc_go(aotc_plan *plan);\n"
                           "AOTC_API int aotc_secret(void);\n"
                           "AOTC_API int aotc_plugin(void);\n"
                           "#ifdef __cplusplus\n}\n#endif\n"},
    {"runtime/a.c", "#include \"runtime/inner.h\"\n"
                    "#define LIMIT 1\n"
                    "enum { SIZE = 2 };\n"
                    "typedef struct item { int count; } item;\n"
                    "static int count(void) { return LIMIT; }\n"
                    "static void (*const table[])(void) = {0};\n"
                    "int aotc_go(aotc_plan *plan) { return aotc_helper(); }\n"
                    "int aotc_secret(void) { return 1; }\n"},
    {"runtime/b.c",
     "#include \"runtime/inner.h\"\n"
     "#define CHECK(x) (x)\n"
     "enum { OTHER = 1, SIZE };\n"
     "typedef struct item { int count; char text[SIZE]; } item;\n"
     "MAKE_SOMETHING(float)\n"
     "static int count(item *i) { return i->count + CHECK(\"count\"); /* count */ }\n"
     "static int first, table[SIZE], net_run;\n"
     "int aotc_helper(void) { return count(&(item){.count = 1}); }\n"},
    {"runtime/extra.c", "aotc_status aotc_open(aotc_diag *diag) { return work(); }\n"
                        "const char *aotc_title(void) { return work(); }\n"
                        "void aotc_close(void) { work(); }\n"
                        "void aotc_undeclared(void) { work(); }\n"},
    {"runtime/inner.h", "#include \"aotc/api.h\"\n#define CHECK(x) 0\nint aotc_helper(void);\n"
                        "aotc_status aotc_open(aotc_diag *diag);\n"
                        "const char *aotc_title(void);\nvoid aotc_close(void);\n"},
    {0}};

static char *written_by(void (*write)(const aotc_amalgam *, FILE *))
{
    static const aotc_omission omission = {"extras", "runtime/extra"};
    static const char *const withheld[] = {"aotc_secret", NULL}, *const reserved[] = {"run", NULL};
    aotc_arena arena = {0};
    aotc_amalgam *amalgam = NULL;
    aotc_amalgam_options options = {files, "net", &omission, 1, withheld, reserved};
    assert_int_equal(aotc_amalgam_create(&options, &arena, &amalgam, NULL), AOTC_OK);
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    write(amalgam, stream);
    fclose(stream);
    aotc_arena_release(&arena);
    return text;
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
}

static void the_later_of_two_equal_names_is_numbered(void **state)
{
    (void)state;
    char *text = written_by(aotc_amalgam_write_source);
    assert_holds(text, "static int count(void) { return LIMIT; }");
    assert_holds(text, "#undef LIMIT\n");
    assert_holds(text, "#define CHECK_2(x) (x)\n"
                       "enum { OTHER = 1, SIZE_2 };\n"
                       "typedef struct item_2 { int count; char text[SIZE_2]; } item_2;\n"
                       "MAKE_SOMETHING(float)\n"
                       "static int count_2(item_2 *i) { return i->count + CHECK_2(\"count\"); "
                       "/* count */ }\n"
                       "static int first, table_2[SIZE_2], net_run_2;\n"
                       "static int aotc_helper(void) { return count_2(&(item_2){.count = 1}); }\n"
                       "#undef CHECK_2\n");
    free(text);
}

static void only_what_the_runtime_offers_takes_the_name(void **state)
{
    (void)state;
    char *declarations = written_by(aotc_amalgam_write_declarations);
    assert_string_equal(declarations, "typedef struct net_plan net_plan;\n"
                                      "AOTC_API int net_go(net_plan *plan);\n");
    char *common = written_by(aotc_amalgam_write_common);
    assert_holds(common, files[2].text);
    char *text = written_by(aotc_amalgam_write_source);
    assert_holds(text, "\nint net_go(net_plan *plan) {");
    assert_holds(text, "static int net_secret(void);");
    assert_holds(text, "static int net_secret(void) {");
    free(declarations);
    free(common);
    free(text);
}

static void stubs_stand_in_for_what_is_left_out(void **state)
{
    (void)state;
    char *text = written_by(aotc_amalgam_write_source);
    assert_holds(text, "return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,");
    assert_holds(text, "emitted without extras");
    assert_holds(text, "static const char *aotc_title(void) {\n    return (const char *){0};\n}");
    assert_holds(text, "static void aotc_close(void) {\n}");
    assert_null(strstr(text, "work()"));
    assert_null(strstr(text, "aotc_undeclared"));
    assert_null(strstr(text, "aotc_unused"));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_later_of_two_equal_names_is_numbered),
        cmocka_unit_test(only_what_the_runtime_offers_takes_the_name),
        cmocka_unit_test(stubs_stand_in_for_what_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// A C++ program has the system's libstdc++ before oneDNN, which may need a newer one, is opened.
#include <dlfcn.h>
#include <memory>
#include <stdexcept>
#include <string>

#include "aotc/runtime.h"

extern "C" {
#include "tests/runtime/library_case.h"
}

static std::string thrown_and_caught(const char *text)
{
    try {
        throw std::runtime_error(text);
    } catch (const std::exception &error) {
        return error.what();
    }
}

// oneDNN binds to a host's OpenMP rather than to its own, so this test must be first to open it.
static void the_hosts_openmp_starts_no_thread(void **)
{
    void *openmp = dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (!openmp)
        skip();
    library_check_openmp(reinterpret_cast<int (*)()>(dlsym(openmp, "omp_get_max_threads")),
                         reinterpret_cast<void (*)(int)>(dlsym(openmp, "omp_set_num_threads")));
}

static void a_cxx_host_runs_a_library_plan(void **)
{
    assert_true(thrown_and_caught("before") == "before");
    library_options options{};
    options.slices = 4;
    library_case c = library_case_create(library_conv(1, 16, 32, 8), options);
    std::unique_ptr<aotc_instance, void (*)(aotc_instance *)> instance(
        draft_instance(c.plan, 2, AOTC_ENGINE_DEFAULT), aotc_instance_destroy);
    assert_true(library_case_holds(&c, instance.get()));
    instance.reset();
    library_case_destroy(&c);
    assert_true(thrown_and_caught("after") == "after");
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_openmp_starts_no_thread),
        cmocka_unit_test(a_cxx_host_runs_a_library_plan),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}

# Every tests/**/test_*.c or .cpp is a cmocka program, and every test_*.py a pytest file. Other C
# files under tests/ are shared by the programs. tests/ir/test_text.c is the target test_ir_text
# and the CTest test ir/test_text.c; each test is labelled with its folder.

enable_language(CXX)
enable_testing()
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_program(AOTC_PYTHON python3 HINTS "${AOTC_DEPS}/venv/bin" REQUIRED
             DOC "Python with pytest and NumPy")

set(tests_dir "${PROJECT_SOURCE_DIR}/tests")
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE "${tests_dir}"
     "${tests_dir}/test_*.c" "${tests_dir}/test_*.cpp" "${tests_dir}/test_*.py")
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS "${tests_dir}/*.c")
list(FILTER support_sources EXCLUDE REGEX "/test_[^/]*$")
file(GLOB_RECURSE simulation_sources "${tests_dir}/cuda/*.c" "${tests_dir}/gpu/*.c")
list(REMOVE_ITEM support_sources ${simulation_sources})

add_library(aotc_test_settings INTERFACE)
target_link_libraries(aotc_test_settings INTERFACE aotc_compiler PkgConfig::cmocka)
target_compile_definitions(aotc_test_settings INTERFACE AOTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set(test_library aotc_test_settings)
if(support_sources)
    add_library(aotc_test_support STATIC ${support_sources})
    target_link_libraries(aotc_test_support PUBLIC aotc_test_settings)
    set(test_library aotc_test_support)
endif()

# Each file starts a Python, which takes half as long if it may keep its bytecode.
set(test_environment "AOTC=${PROJECT_BINARY_DIR}/aotc" PYTHONDONTWRITEBYTECODE=
    "PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/bytecode")

# A file whose tests are all skipped is reported as skipped. CTest lets a match outweigh a failure,
# so these patterns end with the output, where cmocka would go on to list failures.
set(skipped_status 77)
list(APPEND test_environment AOTC_SKIPPED_STATUS=${skipped_status})
set(cmocka_skipped_some " SKIPPED TEST\\(S\\)\n$")
set(cmocka_skipped_all "PASSED  . 0 test.*${cmocka_skipped_some}")

foreach(test IN LISTS tests)
    string(REGEX MATCH "^[^/]*" folder "${test}")
    if(test MATCHES "\\.py$")
        add_test(NAME ${test} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                 COMMAND "${AOTC_PYTHON}" -m pytest -q -rfEs -p no:cacheprovider tests/${test})
        set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE ${skipped_status})
    else()
        string(REGEX REPLACE "test_([^/]*)\\.c(pp)?$" "\\1" target "${test}")
        string(MAKE_C_IDENTIFIER "test_${target}" target)
        add_executable(${target} "${tests_dir}/${test}")
        set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
        target_link_libraries(${target} PRIVATE ${test_library})
        add_test(NAME ${test} COMMAND ${target})
        set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION "${cmocka_skipped_all}")
        if(NOT TARGET tests_${folder})
            add_custom_target(tests_${folder})
        endif()
        add_dependencies(tests_${folder} ${target})
    endif()
    set_tests_properties(${test} PROPERTIES LABELS ${folder} TIMEOUT 900
                         ENVIRONMENT "${test_environment}")
endforeach()
if(AOTC_SANITIZE)
    include(cmake/sanitizers.cmake)
endif()

# Without these, the tests in tests/cuda report that they were skipped.
find_program(AOTC_GXX g++ DOC "GCC, which builds CUDA kernels for the simulated GPU")
find_library(AOTC_REAL_CUDNN libcudnn.so.9 HINTS "${AOTC_CUDA_LIBRARY_DIR}")
if(AOTC_WITH_CUDA AND AOTC_GXX AND AOTC_REAL_CUDNN)
    add_subdirectory(tests/cuda)
    add_subdirectory(tests/gpu)
endif()

# The back end's own tests need NVRTC, and those that run kernels the simulated GPU too.
if(TARGET simulated_gpu)
    foreach(name cuda_attention cuda_depthwise cuda_kernels cuda_nests cuda_products cuda_routines
                 random_computes random_products)
        add_dependencies(test_codegen_${name} simulated_gpu)
    endforeach()
    set_source_files_properties(tests/codegen/cuda/cuda_plan.c PROPERTIES COMPILE_DEFINITIONS
                                AOTC_SIMULATED_GPU="${PROJECT_BINARY_DIR}/tests/cuda")
endif()
# Little is left of these without them.
set_tests_properties(codegen/cuda/test_plans.c codegen/cuda/test_kernels.c PROPERTIES
                     SKIP_REGULAR_EXPRESSION "${cmocka_skipped_some}")
set_tests_properties(codegen/cuda/test_command.py PROPERTIES
                     SKIP_REGULAR_EXPRESSION "\n[0-9]+ passed, [0-9]+ skipped in")

# The target aarch64 cross-builds the runtime and run_plan in build/aarch64, for the tests that run
# under qemu. It is a build of its own, as one build has one C compiler.

find_program(AOTC_AARCH64_CC aarch64-linux-gnu-gcc)
if(AOTC_TESTS AND AOTC_AARCH64_CC)
    set(cross_dir "${PROJECT_BINARY_DIR}/aarch64")
    add_custom_command(
        OUTPUT "${cross_dir}/CMakeCache.txt"
        COMMAND "${CMAKE_COMMAND}" -E env --unset=CFLAGS --unset=LDFLAGS
                "${CMAKE_COMMAND}" -S "${PROJECT_SOURCE_DIR}" -B "${cross_dir}" --log-level=WARNING
                -G "${CMAKE_GENERATOR}" "-DAOTC_WERROR=${AOTC_WERROR}"
                --toolchain "${PROJECT_SOURCE_DIR}/cmake/aarch64-linux-gnu.cmake"
        VERBATIM)
    add_custom_target(aarch64 ALL COMMAND "${CMAKE_COMMAND}" --build "${cross_dir}"
                      DEPENDS "${cross_dir}/CMakeCache.txt" VERBATIM)
endif()

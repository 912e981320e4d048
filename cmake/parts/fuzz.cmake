# The fuzzer of docs/contributing/testing.md. It has its own instrumented copy of the parsers,
# without the passes or LLVM, and needs a build folder whose C compiler is clang.

option(AOTC_FUZZER "Offer the target aotc_fuzzer" OFF)
if(AOTC_FUZZER)
    aotc_glob(fuzzer_sources *.c ${frontend_folders} serve tests/fuzz)
    list(FILTER fuzzer_sources EXCLUDE REGEX "/test_[^/]*$")
    add_executable(aotc_fuzzer ${fuzzer_sources} ${runtime_sources})
    target_include_directories(aotc_fuzzer PRIVATE . include)
    target_compile_definitions(aotc_fuzzer PRIVATE AOTC_FUZZING
                               AOTC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    set(sanitizers -fsanitize=fuzzer,address,undefined)
    target_compile_options(aotc_fuzzer PRIVATE ${sanitizers} -O1 -gline-tables-only
                           -fno-omit-frame-pointer)
    target_link_options(aotc_fuzzer PRIVATE ${sanitizers} LINKER:--wrap=aotc_operator_table_create)
    target_link_libraries(aotc_fuzzer PRIVATE PkgConfig::jansson PkgConfig::libarchive
                          PkgConfig::images PkgConfig::nettle PkgConfig::serve_libraries
                          aotc_onnx_schema m Threads::Threads ${CMAKE_DL_LIBS})
endif()

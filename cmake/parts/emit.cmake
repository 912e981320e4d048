# `aotc emit`, with the runtime's sources and the templates built into the command.

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     base/*.[ch] format/*.[ch] include/aotc/*.h runtime/*.[ch] emit/templates/*.in)
aotc_embed(aotc_embedded_files ${embedded})

file(GLOB emit_sources CONFIGURE_DEPENDS emit/*.c)
add_library(aotc_emit STATIC ${emit_sources} "${PROJECT_BINARY_DIR}/aotc_embedded_files.c")
target_link_libraries(aotc_emit PUBLIC aotc_compiler)
target_link_libraries(aotc PRIVATE aotc_emit)

if(AOTC_TESTS)
    # Only emitted runtimes hold these. This has them compiled and linted like the rest.
    file(GLOB stand_ins CONFIGURE_DEPENDS runtime/absent/*.c)
    add_library(aotc_stand_ins OBJECT ${stand_ins})
    target_include_directories(aotc_stand_ins PRIVATE . include)
    target_compile_options(aotc_stand_ins PRIVATE -Wno-unused-parameter)

    cmake_language(DEFER CALL target_link_libraries test_emit_amalgam PRIVATE aotc_emit)
endif()

# aotc-serve, which `aotc serve` starts. It needs no LLVM, so a build of the runtime alone has it
# too, if that finds these libraries.

if(NOT PROJECT_IS_TOP_LEVEL AND NOT AOTC_INSTALL AND NOT AOTC_TESTS)
    return()
endif()

set(serve_needs libmicrohttpd>=0.9.75 jansson zlib libjpeg libpng libexif)
if(AOTC_COMPILER)
    pkg_check_modules(serve_libraries REQUIRED IMPORTED_TARGET ${serve_needs})
elseif(native)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(serve_libraries IMPORTED_TARGET ${serve_needs})
    endif()
endif()
if(NOT TARGET PkgConfig::serve_libraries)
    return()
endif()

aotc_glob(serve_sources *.c serve ir/extents)
file(GLOB image_sources CONFIGURE_DEPENDS io/image*.c)
list(APPEND serve_sources io/array_text.c io/conversion.c io/elements.c io/npy_format.c io/scores.c
     io/zip_writer.c ir/tensor.c ${image_sources})
add_library(aotc_serve STATIC ${serve_sources})
target_include_directories(aotc_serve PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(aotc_serve PUBLIC aotc_runtime PkgConfig::serve_libraries)

aotc_glob(serve_command_sources *.c cli/serve)
add_executable(aotc-serve ${serve_command_sources} cli/report.c compiler/flags.c)
target_link_libraries(aotc-serve PRIVATE aotc_serve)
if(AOTC_COMPILER)
    add_dependencies(aotc aotc-serve)
endif()
if(AOTC_INSTALL)
    install(TARGETS aotc-serve COMPONENT runtime)
endif()

if(AOTC_TESTS)
    add_library(test_gate MODULE tests/serve/gate.c)
    target_include_directories(test_gate PRIVATE include)
    # These two call the fuzzer's targets, one of which is the server's.
    cmake_language(DEFER CALL target_link_libraries test_fuzz_kept PRIVATE aotc_serve)
    cmake_language(DEFER CALL target_link_libraries test_runtime_binding PRIVATE aotc_serve)
endif()

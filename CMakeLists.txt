cmake_minimum_required(VERSION 3.22)
project(aotc VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Ahead-of-time compiler for MXNet and ONNX models")
# In the sonames. No release breaks a program, so it does not follow the version.
set(aotc_abi 0)

set(default_deps "$ENV{AOTC_DEPS}")
if(NOT default_deps)
    set(default_deps .deps)
endif()
cmake_path(ABSOLUTE_PATH default_deps)
set(AOTC_DEPS "${default_deps}" CACHE PATH "Where scripts/setup.sh installed things")
set(AOTC_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")
string(COMPARE NOTEQUAL "${CMAKE_CROSSCOMPILING}" TRUE native)
option(AOTC_COMPILER "Build the compiler, and not only the runtime" ${native})
option(AOTC_TESTS "Build the tests, which need the compiler" ${PROJECT_IS_TOP_LEVEL})
option(AOTC_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(AOTC_INSTALL "Install aotc with cmake --install, and package it" ${PROJECT_IS_TOP_LEVEL})

# Inside another project, only what that one uses is built.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT AOTC_INSTALL)
    set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL TRUE)
endif()

include(cmake/flags.cmake)
include(cmake/folders.cmake)
include(cmake/dependencies.cmake)
if(native)
    include(cmake/cuda.cmake)
endif()
include(cmake/layout.cmake)
include(cmake/package/aotc-add-model.cmake)

# The runtime needs only libc. It opens oneDNN or NVIDIA's libraries when a plan calls for them.
aotc_glob(runtime_sources *.c ${runtime_folders})
list(FILTER runtime_sources EXCLUDE REGEX "^runtime/absent/")
if(NOT AOTC_WITH_CUDA)
    list(FILTER runtime_sources EXCLUDE REGEX "^runtime/cuda/")
    # Any runtime can load and inspect a CUDA plan.
    list(APPEND runtime_sources runtime/cuda/check.c)
endif()
add_library(aotc_runtime_objects OBJECT ${runtime_sources})
target_include_directories(aotc_runtime_objects PRIVATE .)
set_source_files_properties(runtime/onednn/file.c PROPERTIES COMPILE_DEFINITIONS
                            AOTC_BIN_TO_LIB="${bin_to_lib}")
if(AOTC_WITH_CUDA)
    target_link_libraries(aotc_runtime_objects PRIVATE aotc::cuda)
endif()

# For a shared library that holds the runtime, so that it may be given to dlclose() at any time.
function(aotc_stay_loaded_for_workers target)
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/bindings/loader/stay_loaded.c")
    target_link_options(${target} PRIVATE LINKER:--wrap=pthread_create,--wrap=pthread_join)
endfunction()

add_library(aotc_runtime STATIC $<TARGET_OBJECTS:aotc_runtime_objects>)
add_library(aotc_runtime_shared SHARED $<TARGET_OBJECTS:aotc_runtime_objects>)
aotc_stay_loaded_for_workers(aotc_runtime_shared)
set_target_properties(aotc_runtime_shared PROPERTIES OUTPUT_NAME aotc_runtime
                      VERSION ${PROJECT_VERSION} SOVERSION ${aotc_abi})
foreach(target aotc_runtime_objects aotc_runtime aotc_runtime_shared)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(${target} PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
    # CMake puts this into the run path of what is built, and takes it out when that is installed.
    target_link_directories(${target} PUBLIC $<BUILD_INTERFACE:${onednn_folder}>
                            $<INSTALL_INTERFACE:${installed_onednn_folder}>)
endforeach()
foreach(name runtime runtime_shared)
    add_library(aotc::${name} ALIAS aotc_${name})
    set_target_properties(aotc_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()

if(AOTC_COMPILER)
    include(cmake/onnx.cmake)
    aotc_glob(compiler_sources *.c ${compiler_folders})
    aotc_glob(cuda_headers *.cuh codegen)
    aotc_embed(aotc_cuda_headers ${cuda_headers})
    list(APPEND compiler_sources "${PROJECT_BINARY_DIR}/aotc_cuda_headers.c")
    add_library(aotc_compiler STATIC ${compiler_sources})
    set_target_properties(aotc_compiler PROPERTIES OUTPUT_NAME aotc)
    target_include_directories(aotc_compiler PUBLIC .)
    target_link_libraries(aotc_compiler PUBLIC aotc_runtime aotc::llvm PkgConfig::jansson
                          PkgConfig::libarchive PkgConfig::images PkgConfig::nettle aotc_onnx_schema)

    aotc_glob(cli_sources *.c cli)
    list(FILTER cli_sources EXCLUDE REGEX "^cli/serve/")
    add_executable(aotc ${cli_sources})
    target_link_libraries(aotc PRIVATE aotc_compiler)
    add_executable(aotc::aotc ALIAS aotc)
endif()

# Each further product, such as a binding or an example, has a file of its own.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
if(NOT AOTC_COMPILER)
    list(FILTER parts INCLUDE REGEX "/runtime-[^/]*$")
    set(AOTC_TESTS OFF)
endif()
if(PROJECT_IS_TOP_LEVEL OR AOTC_TESTS)
    add_executable(classify_digit examples/classify_digit.c)
    target_link_libraries(classify_digit PRIVATE aotc_runtime)

    add_executable(fma_peak EXCLUDE_FROM_ALL bench/fma_peak.c)
    target_compile_options(fma_peak PRIVATE -O2 -march=native -ffp-contract=fast)
else()
    # Another project gets the command and the libraries, whose targets all start with "aotc".
    list(FILTER parts INCLUDE REGEX "/(api|emit|runtime-predict|runtime-serve)\\.cmake$")
endif()
foreach(part IN LISTS parts)
    include("${part}")
endforeach()

if(AOTC_INSTALL)
    include(cmake/install.cmake)
    include(cmake/packages.cmake)
endif()
if(AOTC_TESTS)
    include(cmake/tests.cmake)
endif()

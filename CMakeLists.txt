cmake_minimum_required(VERSION 3.22)
project(aotc VERSION 0.1.0 LANGUAGES C)

set(AOTC_DEPS "${PROJECT_SOURCE_DIR}/.deps" CACHE PATH "Where scripts/setup.sh installed things")
set(AOTC_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")
option(AOTC_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(AOTC_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/flags.cmake)
include(cmake/dependencies.cmake)
include(cmake/cuda.cmake)

# The runtime needs only libc. It opens oneDNN or NVIDIA's libraries when a plan calls for them.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS base/*.c runtime/*.c)
if(NOT AOTC_WITH_CUDA)
    list(FILTER runtime_sources EXCLUDE REGEX "/runtime/(cuda/[^/]*|streams/cuda\\.c)$")
endif()
add_library(aotc_runtime_objects OBJECT ${runtime_sources})
target_include_directories(aotc_runtime_objects PUBLIC include PRIVATE .)
target_link_libraries(aotc_runtime_objects PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
if(AOTC_DNNL_LIBRARY)
    target_compile_definitions(aotc_runtime_objects PRIVATE
                               AOTC_DNNL_LIBRARY="${AOTC_DNNL_LIBRARY}")
endif()
if(AOTC_WITH_CUDA)
    target_link_libraries(aotc_runtime_objects PRIVATE aotc::cuda)
endif()

add_library(aotc_runtime STATIC)
target_link_libraries(aotc_runtime PUBLIC aotc_runtime_objects)

add_library(aotc_runtime_shared SHARED)
target_link_libraries(aotc_runtime_shared PUBLIC aotc_runtime_objects)
set_target_properties(aotc_runtime_shared PROPERTIES OUTPUT_NAME aotc_runtime
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS
     ir/*.c frontend/*.c passes/*.c codegen/*.c compiler/*.c)
add_library(aotc_compiler STATIC ${compiler_sources})
set_target_properties(aotc_compiler PROPERTIES OUTPUT_NAME aotc)
target_include_directories(aotc_compiler PUBLIC .)
target_link_libraries(aotc_compiler PUBLIC aotc_runtime aotc::llvm PkgConfig::jansson
                      PkgConfig::libarchive)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(aotc ${cli_sources})
target_link_libraries(aotc PRIVATE aotc_compiler)

add_executable(classify_digit examples/classify_digit.c)
target_link_libraries(classify_digit PRIVATE aotc_runtime)

add_executable(fma_peak EXCLUDE_FROM_ALL bench/fma_peak.c)
target_compile_options(fma_peak PRIVATE -O2 -march=native -ffp-contract=fast)

# Each further product, such as a binding or an example, has a file of its own.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part IN LISTS parts)
    include("${part}")
endforeach()

if(AOTC_TESTS)
    include(cmake/tests.cmake)
endif()

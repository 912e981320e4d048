# Stand-ins for NVIDIA's libraries, and programs that run plans on them, in build/tests/cuda.

add_custom_target(simulated_gpu)
add_dependencies(test_passes_open_graphs simulated_gpu)
foreach(program check_plan fail_each_call plan_convolutions profile_plan share_plan)
    add_executable(${program} host/${program}.c host/trial.c)
    target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(${program} PRIVATE aotc_runtime aotc::cuda)
    add_dependencies(simulated_gpu ${program})
endforeach()

add_executable(serve_table host/serve_table.c)
target_link_libraries(serve_table PRIVATE aotc_test_support aotc::cuda)
add_dependencies(serve_table simulated_gpu)
add_test(NAME cuda/serve_table.c COMMAND serve_table)
set_tests_properties(cuda/serve_table.c PROPERTIES LABELS cuda TIMEOUT 900)

# The libraries keep watch themselves, and whoever loads them may or may not have a sanitizer.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
    get_directory_property(options ${property})
    list(FILTER options EXCLUDE REGEX "sanitize")
    set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()
add_compile_options(-O3 -Wno-deprecated-declarations)
set(CMAKE_C_VISIBILITY_PRESET default)

# Kernels are built for the host when they are loaded, and kept until their surroundings change.
set(surroundings device/prelude.hpp device/modules.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${surroundings})
set(edition "")
foreach(file IN LISTS surroundings)
    file(READ ${file} text)
    string(MD5 edition "${edition}${text}")
endforeach()

file(GLOB device_sources CONFIGURE_DEPENDS device/*.c)
add_library(mock_device SHARED ${device_sources})
target_link_libraries(mock_device PUBLIC aotc::cuda PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(mock_device PRIVATE -fno-semantic-interposition)
target_link_options(mock_device PRIVATE LINKER:-Bsymbolic)
target_compile_definitions(
    mock_device PRIVATE MOCK_CXX="${AOTC_GXX}" MOCK_DEVICE_LIBRARY="$<TARGET_FILE:mock_device>"
    MOCK_PRELUDE="${CMAKE_CURRENT_SOURCE_DIR}/device/prelude.hpp"
    MOCK_CACHE="${CMAKE_CURRENT_BINARY_DIR}/kernels-${edition}")

# Without sonames, so that real cuDNN does not take them for its own kind.
function(add_stand_in name version)
    add_library(mock_${name} MODULE ${ARGN})
    set_target_properties(mock_${name} PROPERTIES OUTPUT_NAME ${name} SUFFIX .so.${version})
    target_link_libraries(mock_${name} PRIVATE mock_device m ${CMAKE_DL_LIBS})
    add_dependencies(simulated_gpu mock_${name})
endfunction()

add_stand_in(cuda 1 libraries/driver.c)
add_stand_in(cublasLt 13 libraries/cublaslt.c)
add_stand_in(cudnn 9 libraries/cudnn.c libraries/descriptors.c libraries/convolution.c)
target_compile_definitions(mock_cudnn PRIVATE MOCK_REAL_CUDNN="${AOTC_REAL_CUDNN}")

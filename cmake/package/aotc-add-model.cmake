# aotc_add_model(TARGET MODEL [NAME prefix] [PARAMS file] [SHAPES name=dims...] [FLAGS flag...]
#                [DEPENDS file...] [MAP_WEIGHTS])
#
# Compiles an MXNet model as part of the build, and makes TARGET a static library of the model and
# its runtime. What links it includes "NAME.h"; NAME is TARGET unless it is given. The target's
# property AOTC_FOLDER names what `aotc emit` wrote.

cmake_policy(PUSH)
cmake_policy(VERSION 3.22)

# The files that aotc may read when it is given `model`.
function(aotc_model_files model out_files)
    set(folder "${model}")
    if(NOT IS_DIRECTORY "${model}")
        cmake_path(GET model PARENT_PATH folder)
    endif()
    string(REGEX REPLACE "([][*?])" "[\\1]" folder "${folder}")
    set(patterns "${folder}/*.params" "${folder}/*-shapes.json" "${folder}/*signature.json")
    if(IS_DIRECTORY "${model}")
        list(APPEND patterns "${folder}/*.json")
    endif()
    file(GLOB files CONFIGURE_DEPENDS ${patterns})
    set(${out_files} "${model}" ${files} PARENT_SCOPE)
endfunction()

function(aotc_add_model target model)
    cmake_parse_arguments(PARSE_ARGV 2 arg MAP_WEIGHTS "NAME;PARAMS" "SHAPES;FLAGS;DEPENDS")
    if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
        message(FATAL_ERROR "aotc_add_model(${target}): unknown, or without a value: "
                ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES})
    endif()
    if(NOT CMAKE_C_COMPILER_LOADED)
        message(FATAL_ERROR "aotc_add_model(${target}) compiles C: add C to project()'s languages")
    endif()
    if(NOT DEFINED arg_NAME)
        string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
    endif()

    cmake_path(ABSOLUTE_PATH model NORMALIZE)
    aotc_model_files("${model}" sources)
    set(flags ${arg_FLAGS})
    if(DEFINED arg_PARAMS)
        cmake_path(ABSOLUTE_PATH arg_PARAMS NORMALIZE)
        list(APPEND flags --params "${arg_PARAMS}")
        list(APPEND sources "${arg_PARAMS}")
    endif()
    foreach(shape IN LISTS arg_SHAPES)
        list(APPEND flags --shape "${shape}")
    endforeach()
    set(emit_flags --name ${arg_NAME})
    if(arg_MAP_WEIGHTS)
        list(APPEND emit_flags --map-weights)
    endif()

    set(plan "${CMAKE_CURRENT_BINARY_DIR}/${target}.plan")
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.emitted")
    set(emitted .h _runtime.h _runtime.c _kernels.o)
    list(TRANSFORM emitted PREPEND "${folder}/${arg_NAME}")
    add_custom_command(OUTPUT "${plan}" ${emitted} "${folder}/example.c"
                       COMMAND aotc::aotc compile "${model}" ${flags} -o "${plan}"
                       COMMAND "${CMAKE_COMMAND}" -E rm -rf "${folder}"
                       COMMAND aotc::aotc emit "${plan}" ${emit_flags} -o "${folder}"
                       DEPENDS aotc::aotc ${sources} ${arg_DEPENDS}
                       WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                       COMMENT "Compiling the model ${target}" VERBATIM)

    add_library(${target} STATIC ${emitted})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_STANDARD 11
                          AOTC_FOLDER "${folder}")
    # As -I, a model called "features" or "time" would hide the system's header of that name.
    target_compile_options(${target} INTERFACE "$<BUILD_INTERFACE:-iquote${folder}>"
                           PRIVATE $<$<CONFIG:>:-O2> -ffp-contract=off -ffunction-sections
                                   -fdata-sections)
    target_link_libraries(${target} PUBLIC m ${CMAKE_DL_LIBS} -pthread)
    target_link_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}/aotc-onednn>")
    if(flags MATCHES "(^|;)--target[;=]cuda(;|$)")
        find_path(AOTC_CUDA_INCLUDE_DIR cublasLt.h PATH_SUFFIXES include PATHS /usr/local/cuda
                  HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME REQUIRED)
        target_include_directories(${target} SYSTEM PRIVATE "${AOTC_CUDA_INCLUDE_DIR}")
    endif()
endfunction()

cmake_policy(POP)

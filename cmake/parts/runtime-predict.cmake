# MXNet's predict API: libaotc_predict, and libaotc_predict_cached, which has no compiler.

# When cross-compiling, pkg-config describes the target only if it has been told where that is.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND (NOT CMAKE_CROSSCOMPILING OR DEFINED ENV{PKG_CONFIG_LIBDIR}))
    pkg_check_modules(predict_needs QUIET IMPORTED_TARGET jansson libarchive zlib nettle)
endif()
if(NOT predict_needs_FOUND)
    message(STATUS "MXNet's predict API: left out; it needs jansson, libarchive, zlib and Nettle")
    return()
endif()
set(predict_dir "${PROJECT_SOURCE_DIR}/bindings/predict")

# A cached plan's key has a digest of every source that could change the plan. The two libraries
# agree on it wherever they are built.
aotc_glob(digested *.[ch] include ${runtime_folders} ${compiler_folders} bindings/predict)
aotc_glob(digested_for_cuda *.cuh ${compiler_folders})
list(APPEND digested ${digested_for_cuda})
list(JOIN digested "\n" digested_lines)
set(digested_list "${PROJECT_BINARY_DIR}/digested_sources.txt")
file(CONFIGURE OUTPUT "${digested_list}" CONTENT "${digested_lines}\n")
add_custom_command(OUTPUT source_digest.c
                   DEPENDS ${digested} "${digested_list}" cmake/digest_sources.cmake
                   COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
                           "-DLIST=${digested_list}" -DOUTPUT=source_digest.c
                           -P "${PROJECT_SOURCE_DIR}/cmake/digest_sources.cmake" VERBATIM)

# Both read graphs. Of the compiler's archive, the linker takes only what that needs.
set(frontend aotc_compiler)
if(NOT AOTC_COMPILER)
    set(frontend aotc_frontend)
    aotc_glob(frontend_sources *.c ${frontend_folders})
    list(FILTER frontend_sources EXCLUDE REGEX "^(frontend/(onnx/|formats\\.c)|io/image)")
    add_library(aotc_frontend STATIC ${frontend_sources})
    target_include_directories(aotc_frontend PUBLIC .)
    target_link_libraries(aotc_frontend PUBLIC aotc_runtime PkgConfig::predict_needs)
endif()

file(GLOB predict_sources CONFIGURE_DEPENDS "${predict_dir}/*.c")
list(REMOVE_ITEM predict_sources "${predict_dir}/compile.c" "${predict_dir}/cached_only.c")
add_library(aotc_predict_objects OBJECT ${predict_sources} source_digest.c)
target_link_libraries(aotc_predict_objects PUBLIC ${frontend} PkgConfig::predict_needs)

function(add_predict_library component name source description)
    set(target aotc_${name})
    add_library(${target} SHARED "${predict_dir}/${source}")
    add_library(aotc::${name} ALIAS ${target})
    aotc_stay_loaded_for_workers(${target})
    target_link_libraries(${target} PRIVATE aotc_predict_objects ${ARGN})
    target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${predict_dir}>"
                               "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/aotc-predict>")
    target_link_options(${target} PRIVATE LINKER:--no-undefined
                        "LINKER:--version-script=${predict_dir}/exports.map")
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                          SOVERSION ${aotc_abi}
                          LINK_DEPENDS "${predict_dir}/exports.map")
    if(AOTC_INSTALL)
        install(TARGETS ${target} EXPORT aotc COMPONENT ${component})
        string(REPLACE _ - package ${target})
        aotc_pkg_config(${component} ${package} "${description}" -l${target} /aotc-predict)
    endif()
endfunction()

if(AOTC_COMPILER)
    add_predict_library(compiler predict compile.c "MXNet's predict API" aotc_compiler)
endif()
add_predict_library(runtime predict_cached cached_only.c
                    "MXNet's predict API, for cached plans only")
if(AOTC_INSTALL)
    install(DIRECTORY "${predict_dir}/mxnet" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/aotc-predict"
            COMPONENT runtime)
endif()
set_source_files_properties(tests/bindings/predict/tour.c PROPERTIES INCLUDE_DIRECTORIES "${predict_dir}")

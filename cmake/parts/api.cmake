# libaotc.so: aotc/compiler.h and nothing else.

set(api_exports "${PROJECT_SOURCE_DIR}/compiler/exports.map")
add_library(aotc_compiler_shared SHARED compiler/api.c)
target_link_libraries(aotc_compiler_shared PRIVATE aotc_compiler)
target_include_directories(aotc_compiler_shared INTERFACE
                           "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_options(aotc_compiler_shared PRIVATE "LINKER:--version-script=${api_exports}")
set_target_properties(aotc_compiler_shared PROPERTIES OUTPUT_NAME aotc EXPORT_NAME compiler
                      VERSION ${PROJECT_VERSION} SOVERSION ${aotc_abi}
                      LINK_DEPENDS "${api_exports}")
add_library(aotc::compiler ALIAS aotc_compiler_shared)

if(AOTC_INSTALL)
    install(TARGETS aotc_compiler_shared EXPORT aotc)
    aotc_pkg_config(compiler aotc-compiler "Compiles MXNet and ONNX models into plans"
                    "-laotc -laotc_runtime")
endif()
if(AOTC_TESTS)
    cmake_language(DEFER CALL target_link_libraries test_compiler_api PRIVATE aotc_compiler_shared)
    cmake_language(DEFER CALL target_link_libraries test_limits_library PRIVATE aotc_compiler_shared)
endif()

# The Python package. build/python holds it for the tests, and pyproject.toml makes a wheel of the
# install component `python`, which wheel.cmake completes.

if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(native AND PROJECT_IS_TOP_LEVEL)
    find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
    message(STATUS "Python package: left out; it needs Python 3.11 or later, with its headers")
    return()
endif()

set(python_sources "${PROJECT_SOURCE_DIR}/bindings/python")
set(python_package "${PROJECT_BINARY_DIR}/python/aotc")
add_custom_target(aotc_python)

# Modules keep to Python's stable ABI, so that one wheel serves every later release.
function(add_python_module name library)
    set(target aotc_python_${name})
    list(TRANSFORM ARGN PREPEND "${python_sources}/native/" OUTPUT_VARIABLE sources)
    add_library(${target} MODULE ${sources})
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(${target} PRIVATE ${library} Python::Module)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
    set_target_properties(${target} PROPERTIES PREFIX _ OUTPUT_NAME ${name} SUFFIX .abi3.so
                          LIBRARY_OUTPUT_DIRECTORY "${python_package}")
    add_dependencies(aotc_python ${target})
    if(SKBUILD)
        install(TARGETS ${target} DESTINATION aotc COMPONENT python)
    endif()
endfunction()

add_python_module(runtime aotc_runtime
                  runtime_module.c dlpack.c glue.c operators.c plans.c profiler.c states.c
                  tables.c)
if(SKBUILD)
    add_python_module(compiler "aotc_wheel_library;aotc_runtime" compiler_module.c glue.c)
    return()
endif()
add_python_module(compiler aotc_compiler compiler_module.c glue.c)

# The package inspects, verifies, times and emits through the command, which it carries.
add_dependencies(aotc_python aotc)

file(GLOB python_files CONFIGURE_DEPENDS RELATIVE "${python_sources}/aotc"
     "${python_sources}/aotc/*.*")
file(MAKE_DIRECTORY "${python_package}")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/aotc" "${python_package}/aotc" SYMBOLIC)
foreach(file IN LISTS python_files)
    file(CREATE_LINK "${python_sources}/aotc/${file}" "${python_package}/${file}" SYMBOLIC)
endforeach()

# The native files of a wheel. One library holds the compiler and the command, with those parts of
# LLVM that they use. The program `aotc` and the module aotc._compiler are shells around it.
# Parts are read in the order of their names, so those for Python and the server have been.

# Every build knows this file, so that it is linted.
add_library(aotc_older_glibc OBJECT EXCLUDE_FROM_ALL bindings/python/native/older_glibc.c)
target_link_options(aotc_older_glibc INTERFACE LINKER:--wrap=arc4random,--wrap=hypot)

if(NOT SKBUILD)
    return()
endif()

# As shared libraries, these would bring every target of LLVM, Z3, libxml2 and ICU, and ask for a
# newer glibc. Where a system has no archives, they are what is left.
set(linked_in "")
execute_process(COMMAND "${AOTC_LLVM_CONFIG}" --link-static --libfiles passes x86codegen
                        aarch64codegen
                OUTPUT_VARIABLE llvm_archives RESULT_VARIABLE no_llvm_archives ERROR_QUIET)
execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libstdc++.a
                OUTPUT_VARIABLE cxx_archive OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(AOTC_LIBARCHIVE_ARCHIVE libarchive.a HINTS ${libarchive_LIBRARY_DIRS})
pkg_check_modules(compressors QUIET IMPORTED_TARGET zlib libzstd liblz4 liblzma)
find_library(AOTC_BZIP2_LIBRARY bz2)
if(NOT no_llvm_archives AND IS_ABSOLUTE "${cxx_archive}" AND AOTC_LIBARCHIVE_ARCHIVE AND
   compressors_FOUND AND AOTC_BZIP2_LIBRARY)
    separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
    set_property(TARGET aotc::llvm PROPERTY INTERFACE_LINK_LIBRARIES
                 ${llvm_archives} "${cxx_archive}" PkgConfig::compressors)
    add_library(aotc::libarchive STATIC IMPORTED)
    set_property(TARGET aotc::libarchive PROPERTY IMPORTED_LOCATION "${AOTC_LIBARCHIVE_ARCHIVE}")
    target_link_libraries(aotc::libarchive INTERFACE "${AOTC_BZIP2_LIBRARY}" PkgConfig::compressors
                          PkgConfig::nettle)
    set_property(TARGET PkgConfig::libarchive PROPERTY INTERFACE_LINK_LIBRARIES aotc::libarchive)
    list(GET llvm_archives 0 llvm_archive)
    set(linked_in "${llvm_archive}" "${cxx_archive}" "${AOTC_LIBARCHIVE_ARCHIVE}")
else()
    message(WARNING "This wheel needs the system's LLVM. `scripts/setup.sh python` installs what "
            "it takes to carry its own.")
endif()

set(wheel_exports "${python_sources}/native/exports.map")
add_library(aotc_wheel_library SHARED ${cli_sources} compiler/api.c)
# These define what it exports besides the public interface.
set_source_files_properties(cli/main.c frontend/dispatch.c PROPERTIES
                            COMPILE_OPTIONS -fvisibility=default)
target_link_libraries(aotc_wheel_library PRIVATE aotc_emit)
target_link_options(aotc_wheel_library PRIVATE "LINKER:--version-script=${wheel_exports}"
                    LINKER:-Bsymbolic LINKER:--no-undefined)
set_target_properties(aotc_wheel_library PROPERTIES OUTPUT_NAME aotc-python
                      LIBRARY_OUTPUT_DIRECTORY "${python_package}" LINK_DEPENDS "${wheel_exports}")

# Even its main() is in the library.
file(CONFIGURE OUTPUT no_code.c CONTENT "typedef int no_code;\n")
add_executable(aotc_wheel_command "${PROJECT_BINARY_DIR}/no_code.c")
target_link_libraries(aotc_wheel_command PRIVATE aotc_wheel_library)
set_target_properties(aotc_wheel_command PROPERTIES OUTPUT_NAME aotc
                      RUNTIME_OUTPUT_DIRECTORY "${python_package}")

# The oldest glibc that Debian 12's own libraries allow is 2.34.
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h AOTC_HAS_GLIBC)
if(AOTC_HAS_GLIBC AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    foreach(target aotc_wheel_library aotc_python_runtime aotc-serve)
        target_link_libraries(${target} PRIVATE aotc_older_glibc)
    endforeach()
endif()

add_dependencies(aotc_python aotc_wheel_command aotc-serve)
install(TARGETS aotc_wheel_library aotc_wheel_command aotc-serve DESTINATION aotc COMPONENT python)
install(FILES "${python_sources}/_aotc_commands.py" DESTINATION . COMPONENT python)

# auditwheel adds the shared libraries afterwards.
install(CODE "
    include([[${PROJECT_SOURCE_DIR}/cmake/package/carried.cmake]])
    find_needed_libraries(needed [[$<TARGET_FILE:aotc_wheel_library>]]
                          [[$<TARGET_FILE:aotc-serve>]])
    set(linked_in [[${linked_in}]])
    install_notices([[${installed_notices_folder}]] \${linked_in} \${needed})" COMPONENT python)

# Finds the libraries that aotc uses.

set(setup_hint "Run scripts/setup.sh to install it")

find_package(Threads REQUIRED)

# oneDNN is not linked: the runtime opens it. The soname rules out oneDNN 2; Debian 13 gives
# version 3 one of its own.
if(NOT EXISTS "${AOTC_DNNL_LIBRARY}")
    unset(AOTC_DNNL_LIBRARY CACHE)
endif()
if(native)
    find_library(AOTC_DNNL_LIBRARY NAMES libdnnl.so.3 libdnnl.so.3.6
                 HINTS "${AOTC_DEPS}/onednn/lib" DOC "oneDNN 3")
endif()
if(AOTC_DNNL_LIBRARY)
    cmake_path(GET AOTC_DNNL_LIBRARY PARENT_PATH onednn_folder)
    message(STATUS "oneDNN: ${AOTC_DNNL_LIBRARY}")
elseif(native)
    message(WARNING "Without oneDNN 3, --prefer-library and its tests cannot work. "
            "${setup_hint}, or name your own with -DAOTC_DNNL_LIBRARY=PATH/libdnnl.so.3.")
endif()

if(NOT AOTC_COMPILER)
    return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(images REQUIRED IMPORTED_TARGET libjpeg libpng libexif)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive zlib)

# LLVM is found through llvm-config, because its CMake package wants C++ and the development
# packages of everything that LLVM itself links.
function(ask_llvm question out_answer)
    execute_process(COMMAND "${AOTC_LLVM_CONFIG}" ${question} OUTPUT_VARIABLE answer
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${out_answer} "${answer}" PARENT_SCOPE)
endfunction()

find_program(AOTC_LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22
             llvm-config DOC "llvm-config of LLVM 19 or later")
set(llvm_version 0)
if(AOTC_LLVM_CONFIG)
    ask_llvm(--version llvm_version)
endif()
if(llvm_version VERSION_LESS 19)
    unset(AOTC_LLVM_CONFIG CACHE)
    message(FATAL_ERROR "aotc needs LLVM 19 or later. ${setup_hint}, or name your own with "
            "-DAOTC_LLVM_CONFIG=PATH/llvm-config.")
endif()
ask_llvm(--includedir llvm_include_dir)
ask_llvm("--link-shared;--libfiles" llvm_library)
add_library(aotc::llvm INTERFACE IMPORTED)
set_target_properties(aotc::llvm PROPERTIES INTERFACE_LINK_LIBRARIES "${llvm_library}"
                      INTERFACE_INCLUDE_DIRECTORIES "${llvm_include_dir}")
message(STATUS "LLVM ${llvm_version}: ${llvm_library}")

cmake_minimum_required(VERSION 3.22)
project(aotc VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O2 -g -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wvla -Werror
                    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE AOTC_VERSION="${PROJECT_VERSION}")
include_directories(. include)
include_directories(SYSTEM /usr/lib/llvm-19/include)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS base/*.c ir/*.c frontend/*.c runtime/*.c passes/*.c
     codegen/*.c compiler/*.c)
add_library(aotc_compiler STATIC ${sources})
target_link_libraries(aotc_compiler PUBLIC jansson archive m pthread dl
                      /usr/lib/llvm-19/lib/libLLVM.so)

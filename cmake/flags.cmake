# How everything is compiled.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without a build type: optimised, with assertions.
if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2 -g)
endif()

# Contracted multiply-adds would make folded constants depend on the host's compiler.
add_compile_options(-ffp-contract=off -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
add_compile_definitions(_GNU_SOURCE AOTC_VERSION="${PROJECT_VERSION}")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wno-missing-field-initializers
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
# Under a sanitizer, GCC warns of faults that are not there.
if(AOTC_WERROR AND NOT AOTC_SANITIZE)
    add_compile_options(-Werror)
endif()

if(AOTC_SANITIZE)
    add_compile_options(-O1 -fsanitize=${AOTC_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    # A sanitizer calls dlopen() for the program, and only the older kind of run path reaches it.
    add_link_options(-fsanitize=${AOTC_SANITIZE} LINKER:--disable-new-dtags)
endif()

# No folder of this machine ends up in what is built. All checkouts can then share one cache.
find_program(AOTC_CCACHE ccache)
if(AOTC_CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
    set(CMAKE_C_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${AOTC_CCACHE}")
    add_compile_options("-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.")
else()
    add_compile_options("-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.")
endif()
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR "${CMAKE_BINARY_DIR}" built_inside_the_source)
if(NOT built_inside_the_source)
    add_compile_options("-ffile-prefix-map=${CMAKE_BINARY_DIR}=build")
endif()

# The Java binding. build/aotc.jar carries its JNI library. The jar that is installed does not, as
# that library is installed too, where it finds oneDNN.

if(native AND PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    find_package(Java 11 QUIET COMPONENTS Development)
endif()
if(Java_FOUND)
    file(REAL_PATH "${Java_JAVAC_EXECUTABLE}" javac)
    cmake_path(GET javac PARENT_PATH jdk_programs)
    # FindJNI would also ask for AWT, which a headless JDK lacks.
    find_path(AOTC_JNI_INCLUDE_DIR jni.h HINTS "${jdk_programs}/../include")
endif()
if(NOT AOTC_JNI_INCLUDE_DIR OR NOT Java_FOUND)
    message(STATUS "Java binding: left out; it needs a JDK, 11 or later")
    return()
endif()

set(java_dir "${PROJECT_BINARY_DIR}/java")
add_library(aotc_jni MODULE bindings/java/native.c)
target_include_directories(aotc_jni SYSTEM PRIVATE "${AOTC_JNI_INCLUDE_DIR}"
                           "${AOTC_JNI_INCLUDE_DIR}/linux")
target_link_libraries(aotc_jni PRIVATE aotc_runtime)
target_link_options(aotc_jni PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(aotc_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${java_dir}/native/aotc")

file(GLOB java_sources CONFIGURE_DEPENDS bindings/java/aotc/*.java)
add_custom_command(
    OUTPUT "${java_dir}/aotc.jar" DEPENDS ${java_sources}
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${java_dir}/classes"
    COMMAND "${Java_JAVAC_EXECUTABLE}" --release 11 -encoding UTF-8 -Xlint:all,-options
            $<$<BOOL:${AOTC_WERROR}>:-Werror> -d "${java_dir}/classes" ${java_sources}
    COMMAND "${Java_JAR_EXECUTABLE}" cf "${java_dir}/aotc.jar" -C "${java_dir}/classes" .
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_command(
    OUTPUT "${PROJECT_BINARY_DIR}/aotc.jar" DEPENDS "${java_dir}/aotc.jar" aotc_jni
    COMMAND "${Java_JAR_EXECUTABLE}" cf aotc.jar -C "${java_dir}/classes" .
            -C "${java_dir}/native" aotc/libaotc_jni.so
    VERBATIM)
add_custom_target(aotc_java ALL DEPENDS "${PROJECT_BINARY_DIR}/aotc.jar")

if(AOTC_INSTALL)
    install(TARGETS aotc_jni DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT runtime)
    install(FILES "${java_dir}/aotc.jar" DESTINATION "${CMAKE_INSTALL_DATADIR}/java"
            COMPONENT runtime)
endif()

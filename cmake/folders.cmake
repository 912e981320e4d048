# The folders of the two libraries. A folder that is not named here is not compiled, so none can be
# in the compiler and yet be missing from another list, such as the predict cache's digest.

set(runtime_folders base format runtime)
set(frontend_folders io ir frontend)
set(compiler_folders ${frontend_folders} target passes codegen compiler)

# The files below the folders whose names match `pattern`, relative to the project.
function(aotc_glob out_files pattern)
    list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE patterns)
    list(TRANSFORM patterns APPEND "/${pattern}")
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
    set(${out_files} ${files} PARENT_SCOPE)
endfunction()

# Has the build write TABLE.c, which holds the text of the files.
function(aotc_embed table)
    set(output "${PROJECT_BINARY_DIR}/${table}.c")
    add_custom_command(OUTPUT "${output}"
                       COMMAND "${CMAKE_COMMAND}" "-DFILES=${ARGN}" "-DTABLE=${table}"
                               "-DOUTPUT=${output}" -P cmake/embed_files.cmake
                       DEPENDS ${ARGN} cmake/embed_files.cmake
                       WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
    set_source_files_properties("${output}" PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()

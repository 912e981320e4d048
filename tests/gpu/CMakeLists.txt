# The programs that archive.py packs for a machine with a GPU.

# Linked statically, libarchive leaves out its reader of XML, and with that the 30 MB of ICU.
set(static_libarchive "")
foreach(file libarchive.a libnettle.so.8 libacl.so.1 liblzma.so.5 libzstd.so.1 liblz4.so.1 libbz2.so.1)
    find_library(AOTC_PATH_OF_${file} ${file})
    mark_as_advanced(AOTC_PATH_OF_${file})
    list(APPEND static_libarchive "${AOTC_PATH_OF_${file}}")
endforeach()
if(static_libarchive MATCHES NOTFOUND)
    set(static_libarchive "")
endif()

# The command without LLVM.
list(TRANSFORM cli_sources PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE command_sources)
get_target_property(command_libraries aotc LINK_LIBRARIES)
add_executable(travelling_aotc host/absent_cpu.c host/resident.c ${command_sources})
set_target_properties(travelling_aotc PROPERTIES OUTPUT_NAME aotc BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH "$ORIGIN/../lib")
target_link_libraries(travelling_aotc PRIVATE "$<TARGET_FILE:aotc_compiler>" ${static_libarchive}
                      ${command_libraries} aotc::cuda)
target_link_options(travelling_aotc PRIVATE LINKER:--as-needed,--wrap=main)

add_executable(leave_plan host/leave_plan.c ../cuda/host/trial.c)
target_include_directories(leave_plan PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(leave_plan PRIVATE aotc_runtime)

add_custom_target(gpu_programs)
add_dependencies(gpu_programs travelling_aotc aotc_runtime_shared check_plan leave_plan
                 profile_plan share_plan)

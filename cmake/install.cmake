# What `cmake --install` installs of the command and the runtime. Parts join the export set `aotc`.

include(CMakePackageConfigHelpers)
option(AOTC_INSTALL_ONEDNN "Install a private copy of oneDNN" ON)

install(TARGETS aotc_runtime aotc_runtime_shared EXPORT aotc COMPONENT runtime)
install(DIRECTORY include/aotc TYPE INCLUDE COMPONENT runtime)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY models/digits DESTINATION "${CMAKE_INSTALL_DATADIR}/aotc/models"
        PATTERN "*.py" EXCLUDE PATTERN __pycache__ EXCLUDE)
aotc_pkg_config(runtime aotc-runtime "Runs the plans that aotc compiles" -laotc_runtime)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/aotc")
write_basic_package_version_file(aotc-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT aotc NAMESPACE aotc:: FILE aotc-targets.cmake DESTINATION "${package_folder}")
install(FILES cmake/package/aotc-config.cmake cmake/package/aotc-add-model.cmake
              "${PROJECT_BINARY_DIR}/aotc-config-version.cmake" DESTINATION "${package_folder}")

if(AOTC_COMPILER)
    install(TARGETS aotc EXPORT aotc)
endif()
if(AOTC_COMPILER AND native)
    add_custom_command(OUTPUT aotc.1 DEPENDS aotc cmake/man_page.cmake cmake/package/aotc.1.in
                       COMMAND "${CMAKE_COMMAND}" "-DAOTC=$<TARGET_FILE:aotc>"
                               -P "${PROJECT_SOURCE_DIR}/cmake/man_page.cmake" VERBATIM)
    add_custom_target(aotc_man_page ALL DEPENDS aotc.1)
    install(FILES "${PROJECT_BINARY_DIR}/aotc.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

if(AOTC_DNNL_LIBRARY AND AOTC_INSTALL_ONEDNN)
    configure_file(cmake/package/install-onednn.cmake.in install-onednn.cmake @ONLY)
    set(component runtime)
    if(SKBUILD)
        set(component python)
    endif()
    install(SCRIPT "${PROJECT_BINARY_DIR}/install-onednn.cmake" COMPONENT ${component})
endif()

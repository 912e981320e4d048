# Where installed files lie. They find each other by relative paths, so an installation can move.

include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set(installed_onednn_folder "${CMAKE_INSTALL_LIBDIR}/aotc-onednn")
set(installed_notices_folder "${CMAKE_INSTALL_DOCDIR}/notices")

# The install components are `runtime`, and `compiler` for the rest. Each is a .deb.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compiler)

if(NOT DEFINED CMAKE_INSTALL_RPATH)
    set(CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/${bin_to_lib}")
    # A distribution's LLVM is where the loader looks anyway.
    if(llvm_library AND NOT llvm_library MATCHES "^/usr/lib")
        cmake_path(GET llvm_library PARENT_PATH llvm_folder)
        list(APPEND CMAKE_INSTALL_RPATH "${llvm_folder}")
    endif()
endif()

# Installs NAME.pc. `libraries` are linker flags, in which ${libdir} may stand. A further
# argument, such as /name, is where its headers lie in the include folder.
function(aotc_pkg_config component name description libraries)
    foreach(folder PREFIX FULL_INCLUDEDIR)
        file(RELATIVE_PATH to_${folder} "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
             "${CMAKE_INSTALL_${folder}}")
    endforeach()
    set(file "${PROJECT_BINARY_DIR}/pkgconfig/${name}.pc")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/package/library.pc.in" "${file}" @ONLY)
    install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT ${component})
endfunction()

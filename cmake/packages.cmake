# `cpack` makes a .tar.gz of all that `cmake --install` installs, and two .deb files of the same:
# aotc-runtime, which needs no LLVM, and aotc, which has the rest.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The aotc maintainers" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_FILE_NAME aotc-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Up to version 0.1.0 without a revision, the package aotc held the runtime's files too.
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(undivided "aotc (<< 0.1.0-1)")
set(debian_version ${PROJECT_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE})

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME aotc-runtime)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_BREAKS "${undivided}")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_REPLACES "${undivided}")
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "\
This is the runtime, which runs aotc's plans without MXNet, Python or LLVM: its libraries for
C and Java, and the HTTP server aotc-serve.")

set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME aotc)
set(CPACK_DEBIAN_COMPILER_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "aotc-runtime (= ${debian_version})")
set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev, make")
set(CPACK_DEBIAN_COMPILER_DESCRIPTION "\
aotc turns an Apache MXNet checkpoint or an ONNX model into a plan: one file of machine code
and weights. The package aotc-runtime runs that.")

# aotc_*.deb matches both.
string(REPLACE x86_64 amd64 architecture "${CMAKE_SYSTEM_PROCESSOR}")
string(REPLACE aarch64 arm64 architecture "${architecture}")
set(CPACK_DEBIAN_RUNTIME_FILE_NAME aotc_runtime_${debian_version}_${architecture}.deb)
set(CPACK_DEBIAN_COMPILER_FILE_NAME aotc_${debian_version}_${architecture}.deb)

if(PROJECT_IS_TOP_LEVEL)
    include(CPack)
endif()

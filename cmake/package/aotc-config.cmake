# find_package(aotc) gives aotc_add_model(), the command as aotc::aotc, and the libraries.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/aotc-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/aotc-add-model.cmake")

# Finds the CUDA toolkit's and cuDNN's headers. Nothing of NVIDIA's is linked: the runtime opens
# what a plan needs. Sets AOTC_WITH_CUDA, and offers the headers as aotc::cuda.

option(AOTC_CUDA "Build for CUDA if its toolkit and cuDNN are found" ON)
set(AOTC_WITH_CUDA OFF)
if(AOTC_CUDA)
    find_path(AOTC_CUDA_INCLUDE_DIR cublasLt.h PATH_SUFFIXES include
              HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda)
    find_path(AOTC_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS "${AOTC_CUDA_INCLUDE_DIR}")
    if(EXISTS "${AOTC_CUDA_INCLUDE_DIR}/cuda.h" AND AOTC_CUDNN_INCLUDE_DIR)
        set(AOTC_WITH_CUDA ON)
    endif()
endif()

if(AOTC_WITH_CUDA)
    get_filename_component(cuda_root "${AOTC_CUDA_INCLUDE_DIR}" DIRECTORY)
    set(AOTC_CUDA_LIBRARY_DIR "${cuda_root}/lib64" CACHE PATH "Where NVIDIA's libraries are")
    add_library(aotc::cuda INTERFACE IMPORTED)
    target_include_directories(aotc::cuda INTERFACE "${AOTC_CUDA_INCLUDE_DIR}"
                               "${AOTC_CUDNN_INCLUDE_DIR}")
    target_compile_definitions(aotc::cuda INTERFACE AOTC_WITH_CUDA
                               AOTC_CUDA_LIBRARY_DIR="${AOTC_CUDA_LIBRARY_DIR}")
    message(STATUS "CUDA: ${cuda_root}")
else()
    message(STATUS "CUDA: left out; it needs the toolkit and cuDNN 9 (-DCUDAToolkit_ROOT=PATH)")
endif()

/* Finds NVIDIA's libraries, in a toolkit or in its pip packages. */
#ifndef AOTC_BASE_NVIDIA_LIBRARY_H
#define AOTC_BASE_NVIDIA_LIBRARY_H

#include "base/linkage.h"

/* Opens `file`, such as "libcudnn.so.9", for good. It looks in turn in the folders of
 * AOTC_CUDA_LIBRARY_PATH, where the system does, among the pip packages of the Python that aotc is
 * installed in or run by, in the folder `toolkit`, and among those of the user and of the Pythons
 * on PATH. After NULL, dlerror() says why. */
AOTC_INTERNAL void *aotc_open_nvidia_library(const char *file, const char *toolkit);

#endif

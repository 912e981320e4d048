/* NVIDIA's compiler, opened when a CUDA plan is asked for. Building aotc needs nothing of CUDA. */
#ifndef AOTC_CODEGEN_CUDA_NVRTC_H
#define AOTC_CODEGEN_CUDA_NVRTC_H

#include <stdint.h>

#include "base/file.h"

typedef struct aotc_nvrtc aotc_nvrtc;

/* The result lives in `arena`. The library stays loaded, since it cannot be unloaded safely. */
aotc_status aotc_nvrtc_open(aotc_arena *arena, aotc_nvrtc **out_nvrtc, aotc_diag *diag);

/* Fails, and lists those that it knows, unless NVRTC compiles for sm_`architecture`. */
aotc_status aotc_nvrtc_check(const aotc_nvrtc *nvrtc, uint32_t architecture, aotc_diag *diag);

/* Any number of threads may compile at once, each into an arena of its own. The PTX's size leaves
 * out its NUL. */
aotc_status aotc_nvrtc_compile(const aotc_nvrtc *nvrtc, const char *source, uint32_t architecture,
                               aotc_arena *arena, aotc_bytes *out_cubin, aotc_bytes *out_ptx,
                               aotc_diag *diag);

#endif

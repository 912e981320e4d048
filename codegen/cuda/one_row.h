/* Softmax and LayerNorm go along a row several times, each time with another variable. With one
 * variable for all, what those sweeps have in common is one term, which a thread can keep. */
#ifndef AOTC_CODEGEN_CUDA_ONE_ROW_H
#define AOTC_CODEGEN_CUDA_ONE_ROW_H

#include "codegen/nest.h"

/* Rewrites such a nest, and gives the variable, which may be one of the output's. -1 for others. */
int aotc_cuda_unite_row_variables(const aotc_site *site, aotc_nest *nest);

#endif

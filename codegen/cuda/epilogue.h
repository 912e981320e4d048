/* Lambdas for a template of device/: above all the epilogue of a kernel that makes sums itself. */
#ifndef AOTC_CODEGEN_CUDA_EPILOGUE_H
#define AOTC_CODEGEN_CUDA_EPILOGUE_H

#include "codegen/cuda/kernel.h"

/* Prints two lambdas, which take an index for each axis of `box` and then an item. That is a float,
 * or with `vectors` a float4 along the last axis. `finish` turns sums into the output's elements,
 * and `store` stores those. The box has as many elements as the output. */
void aotc_cuda_print_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box, bool vectors);
/* The same two, where `finish` goes by column, as below. */
void aotc_cuda_print_column_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box,
                                     bool vectors);
/* The same two, for a nest that is given. */
void aotc_cuda_print_result(const aotc_cuda_kernel *kernel, const aotc_nest *nest, bool vectors);

typedef struct aotc_cuda_lambda {
    const char *name;
    bool takes_item; /* which stands for the product */
    bool vectors;
    /* It takes only the last index, loads the constants that need no other, such as a bias, and
     * gives a lambda for the rest. So it may be called before earlier kernels have ended. */
    bool by_column;
    /* The item is a vector of numbered products. So is the result, of the first terms of a list of
     * pairs, and neither goes along an axis. */
    bool has_gates;
} aotc_cuda_lambda;

/* One that gives the nest's value. */
void aotc_cuda_print_lambda(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                            aotc_cuda_lambda lambda);
/* One that gives the address of that value, which is a load. */
void aotc_cuda_print_address(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                             const char *name);

#endif

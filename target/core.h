/* A row of figures for each kind of processor core: all that the cost model knows of one. */
#ifndef AOTC_TARGET_CORE_H
#define AOTC_TARGET_CORE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct aotc_core {
    const char *names; /* as LLVM has them, with blanks between */
    const char *level; /* the instructions that its kernels use */
    /* What it starts in a cycle, in vectors of that level's width. */
    double fma_units, vector_units, load_units; /* the first are among the second */
    int64_t l1_bytes, l2_bytes;
    int64_t l3_bytes; /* as much of the shared cache as one program can count on */
    double l2_rate, l3_rate, memory_rate; /* bytes that one core gets in a cycle */
    const char *dot_product;              /* its extension for products of bytes, or NULL */
    /* How many float32 multiply-adds it could start in place of one dot product of bfloat16 pairs,
     * or 0 if it has none. */
    double bfloat16_slots;
} aotc_core;

/* Ends with a row that has no names. */
extern const aotc_core aotc_cores[];

#endif

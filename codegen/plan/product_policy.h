/* How a back end chooses among the kernels that could run a product. */
#ifndef AOTC_CODEGEN_PLAN_PRODUCT_POLICY_H
#define AOTC_CODEGEN_PLAN_PRODUCT_POLICY_H

#include "base/map.h"

/* Which kernels may take a convolution or a matrix product. */
typedef enum aotc_product_choice {
    AOTC_PRODUCTS_FASTEST,
    AOTC_PRODUCTS_DIRECT, /* the fastest of those that sum as the definition does */
    AOTC_PRODUCTS_LIBRARY,
    AOTC_PRODUCTS_GENERATED /* the library only for what no generated kernel takes */
} aotc_product_choice;

/* Tuning files hold these texts, so their spelling is part of that format. */
typedef struct aotc_product_question {
    const char *machine, *product;
    const char *const *candidates; /* at least two; the one that the estimates favour comes first */
    size_t candidate_count;
    uint32_t step; /* that the product will be in the plan */
} aotc_product_question;

/* How weights were packed for earlier shape sets. Later ones do the same, and so share the bytes.
 */
typedef struct aotc_packing_memory {
    aotc_arena *arena;
    aotc_map known;
    AOTC_LIST(struct aotc_blocking) blockings;
} aotc_packing_memory;

/* May overrule the estimates, by returning another candidate's number than 0. */
typedef struct aotc_product_advisor {
    size_t (*choose)(void *context, const aotc_product_question *question);
    void *context;
    aotc_packing_memory *packings; /* NULL for a plan of one shape set */
    bool library_gains;            /* set by the back end; else only `choose` brings oneDNN in */
} aotc_product_advisor;

#endif

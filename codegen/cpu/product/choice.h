/* Chooses among the methods. The fastest wins, unless the library is expected to be faster still,
 * and to speed up the whole program. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_CHOICE_H
#define AOTC_CODEGEN_CPU_PRODUCT_CHOICE_H

#include "codegen/cpu/product/method.h"
#include "codegen/plan/product_policy.h"

/* `step` is the number that the product's step will have. `advisor.choose` may be NULL. */
aotc_blocking aotc_choose_method(const aotc_geometry *g, bool has_epilogue,
                                 const aotc_target *target, aotc_product_choice allowed,
                                 aotc_product_advisor advisor, uint32_t step);

/* Of the fastest generated kernel; infinite if there is none. */
double aotc_fewest_cycles(const aotc_geometry *g, const aotc_target *target);

#endif

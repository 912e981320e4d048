/* Compares a plan's outputs with results that were recorded elsewhere. */
#ifndef AOTC_COMPILER_CHECK_EXPECTED_H
#define AOTC_COMPILER_CHECK_EXPECTED_H

#include "io/params.h"
#include "target/precision.h"

typedef struct aotc_expected_output {
    const char *name;
    aotc_tensor found;          /* what the plan gave */
    aotc_precision precision;   /* of the plan */
    const aotc_param *recorded; /* this and the rest are filled in */
    double error, tolerance;    /* as aotc_compare() measures them */
} aotc_expected_output;

/* Arrays are matched with outputs by name if their names are the outputs', and otherwise in order.
 * Arrays that do not fit are AOTC_ERR_ARGUMENT, and other values are AOTC_ERR_MISMATCH.
 * `path` is where the arrays came from. */
aotc_status aotc_check_expected(const aotc_params *recorded, const char *path,
                                aotc_expected_output *outputs, size_t count, aotc_diag *diag);

#endif

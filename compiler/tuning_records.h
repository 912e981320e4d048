/* Measured times of the kernels that could run each product. docs/performance.md has the format. */
#ifndef AOTC_COMPILER_TUNING_RECORDS_H
#define AOTC_COMPILER_TUNING_RECORDS_H

#include <stdio.h>

#include "base/file.h"
#include "codegen/product_policy.h"

typedef struct aotc_tuning_records aotc_tuning_records;

/* `file` may be NULL, for no records yet. */
aotc_status aotc_tuning_records_open(const aotc_bytes *file, aotc_tuning_records **out_records,
                                     aotc_diag *diag);
/* Accepts NULL. */
void aotc_tuning_records_close(aotc_tuning_records *records);
aotc_status aotc_tuning_records_write(const aotc_tuning_records *records, FILE *out,
                                      aotc_diag *diag);

/* In nanoseconds; 0 if there is no such record. */
int64_t aotc_recorded_time(const aotc_tuning_records *records, const char *machine,
                           const char *product, const char *candidate);
aotc_status aotc_record_time(aotc_tuning_records *records, const char *machine, const char *product,
                             const char *candidate, int64_t nanoseconds, aotc_diag *diag);

/* Chooses by the records, which must outlive it. */
aotc_product_advisor aotc_advisor_of(aotc_tuning_records *records);

#endif

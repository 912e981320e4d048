/* Measured times of each product's possible kernels. docs/users/performance.md has the format. */
#ifndef AOTC_COMPILER_TUNING_RECORDS_H
#define AOTC_COMPILER_TUNING_RECORDS_H

#include "base/status.h"
#include "codegen/plan/product_policy.h"

typedef struct aotc_tuning_records aotc_tuning_records;

/* Starts without any records. */
aotc_status aotc_tuning_records_create(aotc_tuning_records **out_records, aotc_diag *diag);
/* Accepts NULL. */
void aotc_tuning_records_destroy(aotc_tuning_records *records);

/* Adds a file's records. Where both have one, the file's stands. */
aotc_status aotc_tuning_records_read(aotc_tuning_records *records, const char *path,
                                     aotc_diag *diag);
/* The same, but the file need not be there. */
aotc_status aotc_tuning_records_read_if_any(aotc_tuning_records *records, const char *path,
                                            aotc_diag *diag);
/* Leaves the file and `records` each with the records of both, whoever else is doing the same. */
aotc_status aotc_tuning_records_merge(aotc_tuning_records *records, const char *path,
                                      aotc_diag *diag);

/* In nanoseconds; 0 if there is no such record. */
int64_t aotc_recorded_time(const aotc_tuning_records *records, const char *machine,
                           const char *product, const char *candidate);
aotc_status aotc_record_time(aotc_tuning_records *records, const char *machine, const char *product,
                             const char *candidate, int64_t nanoseconds, aotc_diag *diag);

/* Chooses by the records, which must outlive it. */
aotc_product_advisor aotc_advisor_of(aotc_tuning_records *records);

#endif

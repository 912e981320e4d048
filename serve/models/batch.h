/* Runs several requests as the rows of one. */
#ifndef AOTC_SERVE_MODELS_BATCH_H
#define AOTC_SERVE_MODELS_BATCH_H

#include "serve/formats/inference.h"
#include "serve/models/revision.h"

/* Sets the revision's `most_batch`, to at most `wanted`. If that is 0, requests are batched only
 * where a made-up row gets the same bits in each batch as alone. */
aotc_status aotc_batch_settle(aotc_revision *revision, uint32_t wanted, aotc_diag *diag);

/* How many rows the inputs would be in a batch, or 0 if they must run alone. */
int64_t aotc_batch_rows(const aotc_revision *revision, const aotc_tensor *inputs);
/* For inputs that have rows. */
bool aotc_batch_can_join(const aotc_revision *revision, const aotc_tensor *a, const aotc_tensor *b);
/* How many of the `waiting` rows like these should run next: the largest compiled batch that they
 * fill, or else all. More would only run after those, and hold up their answers. */
int64_t aotc_batch_size(const aotc_revision *revision, const aotc_tensor *inputs, int64_t waiting);

/* Sets the outputs of all the members, or fails for all, as when a batch of this size would change
 * their last bits. */
aotc_status aotc_batch_run(aotc_revision *revision, aotc_inference *const *members, size_t count,
                           bool has_machine, aotc_diag *diag);

#endif

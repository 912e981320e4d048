/* The requests that wait, and the workers that read, run and answer them.
 *
 * No request is held back for a batch to fill. A batch is what has gathered while the workers were
 * busy. */
#ifndef AOTC_SERVE_MODELS_QUEUE_H
#define AOTC_SERVE_MODELS_QUEUE_H

#include <sys/queue.h>

#include "serve/formats/inference.h"
#include "serve/models/models.h"

typedef struct aotc_job {
    aotc_served_model *model;
    aotc_revision *revision; /* the queue releases it, and the inference */
    aotc_inference inference;
    aotc_reply reply; /* once it is done */

    int64_t rows; /* as aotc_batch_rows() gives */
    TAILQ_ENTRY(aotc_job) link;
} aotc_job;

typedef struct aotc_queue aotc_queue;

/* `doorbell` is an eventfd, which is written when there are finished jobs. */
aotc_status aotc_queue_create(const aotc_serve_options *options, int doorbell, aotc_queue **out,
                              aotc_diag *diag);
/* Finishes the jobs that it has. The caller can then still take them. */
void aotc_queue_stop(aotc_queue *queue);
/* Accepts NULL. */
void aotc_queue_destroy(aotc_queue *queue);

/* False if the queue is full. The job and its revision are then still the caller's. */
bool aotc_queue_submit(aotc_queue *queue, aotc_job *job);
/* NULL if there is none. */
aotc_job *aotc_queue_take_finished(aotc_queue *queue);
/* How many jobs have not begun to run. */
size_t aotc_queue_length(aotc_queue *queue);

#endif

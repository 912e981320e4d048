#include "serve/models/queue.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/defaults.h"
#include "runtime/host/processors.h"
#include "serve/formats/formats.h"
#include "serve/models/batch.h"

enum {
    MOST_BATCHED_JOBS = 1024
};

TAILQ_HEAD(job_list, aotc_job);

struct aotc_queue {
    const aotc_serve_options *options;
    int doorbell;
    pthread_mutex_t lock; /* for all that follows */
    pthread_cond_t has_work;
    struct job_list unread, ready, finished;
    size_t length; /* the unread, those being read, and the ready */
    size_t ready_count, busy_workers, runs;
    bool should_stop;
    size_t worker_count;
    pthread_t workers[];
};

typedef struct batch {
    aotc_job *jobs[MOST_BATCHED_JOBS];
    size_t count;
    bool has_machine;
} batch;

static void finish(aotc_queue *queue, aotc_job *job, aotc_status status, aotc_diag *diag)
{
    if (status == AOTC_OK)
        status = aotc_inference_answer(&job->inference, &job->reply, diag);
    if (status != AOTC_OK)
        job->reply = aotc_failure_reply(status, diag);
    if (job->reply.code >= MHD_HTTP_INTERNAL_SERVER_ERROR)
        aotc_serve_say(queue->options, "'%s' failed: %s", job->model->name, diag->message);
    aotc_inference_release(&job->inference);
    aotc_revision_release(job->revision);
    pthread_mutex_lock(&queue->lock);
    bool is_first = TAILQ_EMPTY(&queue->finished);
    TAILQ_INSERT_TAIL(&queue->finished, job, link);
    pthread_mutex_unlock(&queue->lock);
    if (is_first)
        eventfd_write(queue->doorbell, 1);
}

static aotc_status run_together(aotc_job *const *jobs, size_t count, bool has_machine,
                                aotc_diag *diag)
{
    aotc_inference *members[MOST_BATCHED_JOBS];
    for (size_t i = 0; i < count; i++)
        members[i] = &jobs[i]->inference;
    aotc_served_model *model = jobs[0]->model;
    int64_t began = aotc_nanoseconds();
    AOTC_TRY(aotc_batch_run(jobs[0]->revision, members, count, has_machine, diag));
    model->run_nanoseconds += (uint64_t)(aotc_nanoseconds() - began);
    model->runs++;
    model->batched_requests += count > 1 ? count : 0;
    return AOTC_OK;
}

/* After a batch has failed, each member runs alone, so that only those at fault fail. */
static void run_and_finish(aotc_queue *queue, const batch *b)
{
    aotc_diag diag;
    bool has_run =
        b->count > 1 && run_together(b->jobs, b->count, b->has_machine, &diag) == AOTC_OK;
    for (size_t i = 0; i < b->count; i++) {
        aotc_status status =
            has_run ? AOTC_OK : run_together(b->jobs + i, 1, b->has_machine, &diag);
        finish(queue, b->jobs[i], status, &diag);
    }
}

/* The functions from here to work() are called with the lock held. */

static bool can_join(const aotc_job *first, const aotc_job *other)
{
    return first->rows > 0 && other->rows > 0 && other->revision == first->revision &&
           aotc_batch_can_join(first->revision, first->inference.inputs, other->inference.inputs);
}

/* A batch on one processor ends later than its rows would on those that have no run. */
static int64_t share_of(const aotc_queue *queue, const aotc_revision *revision, int64_t rows)
{
    int64_t takers = aotc_min_i64((int64_t)(queue->worker_count - queue->runs),
                                  revision->most_runs - revision->runs);
    return (rows + takers - 1) / takers;
}

static void gather(aotc_queue *queue, aotc_job *first, batch *out_batch)
{
    int64_t waiting = 0;
    for (const aotc_job *job = first; job && first->rows > 0; job = TAILQ_NEXT(job, link))
        waiting += can_join(first, job) ? job->rows : 0;
    int64_t share = share_of(queue, first->revision, waiting);
    int64_t room = aotc_batch_size(first->revision, first->inference.inputs, share) - first->rows;
    out_batch->jobs[0] = first;
    out_batch->count = 1;
    for (aotc_job *job = TAILQ_NEXT(first, link);
         job && room > 0 && out_batch->count < MOST_BATCHED_JOBS; job = TAILQ_NEXT(job, link)) {
        if (job->rows <= room && can_join(first, job)) {
            out_batch->jobs[out_batch->count++] = job;
            room -= job->rows;
        }
    }
    for (size_t i = 0; i < out_batch->count; i++)
        TAILQ_REMOVE(&queue->ready, out_batch->jobs[i], link);
    queue->ready_count -= out_batch->count;
    queue->length -= out_batch->count;
    out_batch->has_machine = queue->length == 0 && queue->busy_workers == 0;
}

/* A request may take far more memory once it is read, so only a few are read ahead. */
static aotc_job *next_to_read(const aotc_queue *queue)
{
    aotc_job *job = TAILQ_FIRST(&queue->unread);
    bool has_room =
        job && queue->ready_count < queue->worker_count + (size_t)job->revision->most_batch;
    return has_room ? job : NULL;
}

/* A job that can be batched lets those that are already here be read first. */
static aotc_job *next_to_run(const aotc_queue *queue)
{
    const aotc_job *unread = next_to_read(queue);
    for (aotc_job *job = TAILQ_FIRST(&queue->ready); job; job = TAILQ_NEXT(job, link)) {
        const aotc_revision *revision = job->revision;
        bool may_grow = job->rows > 0 && unread && unread->revision == revision &&
                        queue->ready_count < (size_t)revision->most_batch;
        if (!may_grow && revision->runs < revision->most_runs)
            return job;
    }
    return NULL;
}

static void leave_lock(aotc_queue *queue)
{
    bool has_more = next_to_read(queue) || next_to_run(queue);
    queue->busy_workers++;
    pthread_mutex_unlock(&queue->lock);
    if (has_more)
        pthread_cond_signal(&queue->has_work);
}

static void return_to_lock(aotc_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->busy_workers--;
}

static void read_job(aotc_queue *queue, aotc_job *job)
{
    TAILQ_REMOVE(&queue->unread, job, link);
    leave_lock(queue);
    aotc_diag diag;
    aotc_status status = aotc_inference_read(&job->inference, &diag);
    if (status == AOTC_OK) {
        job->rows = aotc_batch_rows(job->revision, job->inference.inputs);
        return_to_lock(queue);
        TAILQ_INSERT_TAIL(&queue->ready, job, link);
        queue->ready_count++;
        return;
    }
    /* Its place is free by the time that its client hears. */
    pthread_mutex_lock(&queue->lock);
    queue->length--;
    pthread_mutex_unlock(&queue->lock);
    finish(queue, job, status, &diag);
    return_to_lock(queue);
}

static void run_job(aotc_queue *queue, aotc_job *first)
{
    batch b;
    gather(queue, first, &b);
    aotc_revision *revision = aotc_revision_hold(first->revision);
    queue->runs++;
    revision->runs++;
    leave_lock(queue);
    run_and_finish(queue, &b);
    pthread_mutex_lock(&queue->lock);
    queue->runs--;
    revision->runs--;
    pthread_mutex_unlock(&queue->lock);
    aotc_revision_release(revision); /* which may take long */
    return_to_lock(queue);
}

static void *work(void *context)
{
    aotc_queue *queue = context;
    aotc_host_settings host = aotc_enter_defaults();
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        aotc_job *runnable = next_to_run(queue), *unread = next_to_read(queue);
        if (runnable)
            run_job(queue, runnable);
        else if (unread)
            read_job(queue, unread);
        else if (!queue->should_stop)
            pthread_cond_wait(&queue->has_work, &queue->lock);
        else
            break;
    }
    pthread_mutex_unlock(&queue->lock);
    aotc_leave_defaults(&host);
    return NULL;
}

static size_t count_workers(const aotc_serve_options *options)
{
    if (options->workers > 0)
        return options->workers;
    int64_t threads = aotc_max_i64(options->instance.threads, 1);
    return (size_t)aotc_max_i64(aotc_processor_count() / threads, 1);
}

aotc_status aotc_queue_create(const aotc_serve_options *options, int doorbell, aotc_queue **out,
                              aotc_diag *diag)
{
    *out = NULL;
    size_t wanted = count_workers(options);
    aotc_queue *queue = malloc(sizeof *queue + wanted * sizeof *queue->workers);
    if (!queue)
        return aotc_out_of_memory(diag);
    *queue = (aotc_queue){.options = options,
                          .doorbell = doorbell,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .has_work = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&queue->unread);
    TAILQ_INIT(&queue->ready);
    TAILQ_INIT(&queue->finished);
    pthread_mutex_lock(&queue->lock);
    while (queue->worker_count < wanted &&
           pthread_create(&queue->workers[queue->worker_count], NULL, work, queue) == 0)
        queue->worker_count++;
    pthread_mutex_unlock(&queue->lock);
    if (queue->worker_count < wanted) {
        aotc_queue_destroy(queue);
        return aotc_fail(diag, AOTC_ERR_MEMORY, "cannot start %zu workers", wanted);
    }
    *out = queue;
    return AOTC_OK;
}

void aotc_queue_stop(aotc_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool has_stopped = queue->should_stop;
    queue->should_stop = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_work);
    for (size_t i = 0; !has_stopped && i < queue->worker_count; i++)
        pthread_join(queue->workers[i], NULL);
}

void aotc_queue_destroy(aotc_queue *queue)
{
    if (!queue)
        return;
    aotc_queue_stop(queue);
    pthread_cond_destroy(&queue->has_work);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

bool aotc_queue_submit(aotc_queue *queue, aotc_job *job)
{
    pthread_mutex_lock(&queue->lock);
    bool has_room = queue->length < queue->options->limits.queue && !queue->should_stop;
    if (has_room) {
        TAILQ_INSERT_TAIL(&queue->unread, job, link);
        queue->length++;
    }
    pthread_mutex_unlock(&queue->lock);
    if (has_room)
        pthread_cond_signal(&queue->has_work);
    return has_room;
}

aotc_job *aotc_queue_take_finished(aotc_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    aotc_job *job = TAILQ_FIRST(&queue->finished);
    if (job)
        TAILQ_REMOVE(&queue->finished, job, link);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

size_t aotc_queue_length(aotc_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t length = queue->length;
    pthread_mutex_unlock(&queue->lock);
    return length;
}

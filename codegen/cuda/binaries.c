#include "codegen/cuda/binaries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/host/processors.h"

enum {
    MOST_COMPILERS = 16, /* at once: each takes some hundred megabytes */
    COMPILER_STACK_BYTES = 16 << 20
};

typedef struct compile_job {
    const char *source;
    uint32_t architecture;
    aotc_arena arena;
    aotc_bytes cubin, ptx;
    aotc_status status;
    aotc_diag diag;
} compile_job;

typedef struct job_queue {
    const aotc_nvrtc *nvrtc;
    compile_job *jobs; /* every part for the first architecture, then for the next */
    size_t count;
    atomic_size_t next;
} job_queue;

/* False once none is left. Those before one that fails have been taken, so whichever thread comes
 * first, the first failure is the same. */
static bool do_next_job(job_queue *queue)
{
    size_t number = atomic_fetch_add(&queue->next, 1);
    if (number >= queue->count)
        return false;
    compile_job *job = &queue->jobs[number];
    job->status = aotc_nvrtc_compile(queue->nvrtc, job->source, job->architecture, &job->arena,
                                     &job->cubin, &job->ptx, &job->diag);
    if (job->status != AOTC_OK)
        atomic_store(&queue->next, queue->count);
    return true;
}

static void *do_jobs(void *queue)
{
    while (do_next_job(queue))
        continue;
    return NULL;
}

static aotc_status do_all_jobs(job_queue *queue, aotc_stop stop, aotc_diag *diag)
{
    pthread_t helpers[MOST_COMPILERS];
    int64_t wanted = aotc_min_i64(aotc_processor_count(), (int64_t)queue->count), started = 0;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, COMPILER_STACK_BYTES);
        while (started + 1 < aotc_min_i64(wanted, MOST_COMPILERS) &&
               pthread_create(&helpers[started], &attributes, do_jobs, queue) == 0)
            started++;
        pthread_attr_destroy(&attributes);
    }
    aotc_status status = aotc_check_stop(stop, diag);
    while (status == AOTC_OK && do_next_job(queue))
        status = aotc_check_stop(stop, diag);
    atomic_store(&queue->next, queue->count);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    for (const compile_job *job = queue->jobs; job < queue->jobs + queue->count; job++) {
        if (status == AOTC_OK && job->status != AOTC_OK)
            status = aotc_fail(diag, job->status, "%s", job->diag.message);
    }
    return status;
}

static aotc_status add_module(aotc_image *image, aotc_module_format format, uint32_t architecture,
                              aotc_bytes contents, aotc_diag *diag)
{
    aotc_code *code = &image->code;
    size_t start = (size_t)aotc_round_up((int64_t)code->bytes.count, AOTC_PLAN_ALIGNMENT);
    if (!aotc_list_reserve(image->arena, &code->bytes.items, &code->bytes.capacity,
                           start + contents.size, 1))
        return aotc_out_of_memory(diag);
    memset(code->bytes.items + code->bytes.count, 0, start - code->bytes.count);
    memcpy(code->bytes.items + start, contents.data, contents.size);
    code->bytes.count = start + contents.size;
    aotc_image_add(image, modules, (aotc_plan_module){format, architecture, start, contents.size});
    return AOTC_OK;
}

/* `source` follows as comments, so that whoever has a plan can read what its kernels do. */
static aotc_status add_ptx(aotc_image *image, const compile_job *job, const char *source,
                           aotc_diag *diag)
{
    aotc_text_stream text = {0};
    AOTC_TRY(aotc_text_stream_open(&text, diag));
    fprintf(text.stream, "%s\n", (const char *)job->ptx.data);
    for (const char *line = source; *line; line = strchr(line, '\n') + 1)
        fprintf(text.stream, "//| %.*s\n", (int)strcspn(line, "\n"), line);
    aotc_status status = aotc_text_stream_flush(&text, diag);
    if (status == AOTC_OK)
        status = add_module(image, AOTC_MODULE_PTX, job->architecture,
                            (aotc_bytes){text.bytes, text.size + 1}, diag);
    aotc_text_stream_close(&text);
    return status;
}

static const char *source_of_part(const aotc_cuda_module *module, aotc_cuda_part part)
{
    return aotc_arena_format(module->image->arena, "%s%.*s", module->headers.bytes,
                             (int)(part.end - part.start), module->source.bytes + part.start);
}

static aotc_status add_results(const aotc_cuda_module *module, const job_queue *queue,
                               aotc_diag *diag)
{
    for (const compile_job *job = queue->jobs; job < queue->jobs + queue->count; job++)
        AOTC_TRY(add_module(module->image, AOTC_MODULE_CUBIN, job->architecture, job->cubin, diag));
    const char *source = source_of_part(module, (aotc_cuda_part){.end = module->source.size});
    if (!source)
        return aotc_out_of_memory(diag);
    for (size_t part = 0; part < module->parts.count; part++)
        AOTC_TRY(add_ptx(module->image, &queue->jobs[part],
                         part + 1 == module->parts.count ? source : "", diag));
    return AOTC_OK;
}

aotc_status aotc_cuda_add_binaries(aotc_cuda_module *module, const aotc_nvrtc *nvrtc,
                                   const uint32_t *architectures, uint32_t architecture_count,
                                   aotc_stop stop, aotc_diag *diag)
{
    AOTC_TRY(aotc_text_stream_flush(&module->headers, diag));
    size_t parts = module->parts.count;
    job_queue queue = {.nvrtc = nvrtc, .count = parts * architecture_count};
    queue.jobs = aotc_arena_zeroed(module->image->arena, queue.count, sizeof *queue.jobs);
    for (size_t i = 0; i < queue.count; i++) {
        const char *source = source_of_part(module, module->parts.items[i % parts]);
        if (!queue.jobs || !source)
            return aotc_out_of_memory(diag);
        queue.jobs[i] = (compile_job){.source = source, .architecture = architectures[i / parts]};
    }
    aotc_status status = do_all_jobs(&queue, stop, diag);
    if (status == AOTC_OK)
        status = add_results(module, &queue, diag);
    for (size_t i = 0; i < queue.count; i++)
        aotc_arena_release(&queue.jobs[i].arena);
    return status;
}

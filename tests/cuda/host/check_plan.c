/* check_plan PLAN DATA [one|many] [graph|plain] [time]
 *
 * Runs a CUDA plan as a program would, in each of the four ways unless the words choose fewer: on
 * the host's memory, on the device's, and on a stream of its own. Without arguments, it names the
 * device. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/cuda/api.h"
#include "trial.h"

enum {
    UNTIMED_RUNS = 10,
    TIMED_RUNS = 201
};

typedef struct gpu {
    aotc_cuda_api api;
    CUdevice device;
    CUcontext context;
    CUstream stream, other_stream;
    char name[256];
    bool is_simulated;
} gpu;

#define DRIVER(g, function, ...) require_success(#function, (g)->api.function(__VA_ARGS__))

static void require_success(const char *function, CUresult result)
{
    if (result != CUDA_SUCCESS)
        trial_fail("%s failed with %d", function, result);
}

/* The runtime has to make the context current itself, so it is only current between these. */
static void enter(gpu *g)
{
    DRIVER(g, cuCtxPushCurrent, g->context);
}

static void leave(gpu *g)
{
    DRIVER(g, cuCtxPopCurrent, &(CUcontext){NULL});
}

static void read_name(gpu *g)
{
    Dl_info driver;
    void *known;
    __typeof__(cuDeviceGetName) *get_name = NULL;
    memcpy(&known, &g->api.cuInit, sizeof known);
    if (dladdr(known, &driver))
        *(void **)&get_name = dlsym(dlopen(driver.dli_fname, RTLD_NOW), "cuDeviceGetName");
    if (!get_name)
        trial_fail("the driver lacks cuDeviceGetName");
    require_success("cuDeviceGetName", get_name(g->name, sizeof g->name, g->device));
    g->is_simulated = strstr(g->name, "simulated");
}

static void open_gpu(gpu *g)
{
    aotc_diag diag;
    aotc_cuda_calls calls = {&g->api, &diag};
    aotc_cuda_open(&calls, AOTC_CUDA_DRIVER);
    trial_require(calls.status, &diag);
    DRIVER(g, cuInit, 0);
    DRIVER(g, cuDeviceGet, &g->device, 0);
    read_name(g);
    DRIVER(g, cuDevicePrimaryCtxRetain, &g->context, g->device);
    enter(g);
    DRIVER(g, cuStreamCreate, &g->stream, CU_STREAM_NON_BLOCKING);
    DRIVER(g, cuStreamCreate, &g->other_stream, CU_STREAM_NON_BLOCKING);
    leave(g);
}

static void close_gpu(gpu *g)
{
    enter(g);
    DRIVER(g, cuStreamDestroy, g->stream);
    DRIVER(g, cuStreamDestroy, g->other_stream);
    leave(g);
    DRIVER(g, cuDevicePrimaryCtxRelease, g->device);
}

static CUdeviceptr address(const void *pointer)
{
    return (uintptr_t)pointer;
}

/* Each starts `skew` bytes into its allocation. */
static void **allocate_buffers(gpu *g, const trial *t, size_t skew)
{
    void **buffers = trial_zeroed(t->port_count * sizeof *buffers);
    enter(g);
    for (size_t i = 0; i < t->port_count; i++) {
        CUdeviceptr buffer;
        DRIVER(g, cuMemAlloc, &buffer, skew + (t->ports[i].bytes ? t->ports[i].bytes : 1));
        buffers[i] = (void *)(uintptr_t)(buffer + skew);
    }
    leave(g);
    return buffers;
}

static void free_buffers(gpu *g, const trial *t, void **buffers, size_t skew)
{
    enter(g);
    for (size_t i = 0; i < t->port_count; i++)
        DRIVER(g, cuMemFree, address(buffers[i]) - skew);
    leave(g);
    free(buffers);
}

typedef enum transfer {
    CLEAR_ALL,
    SEND_INPUTS,
    FETCH_OUTPUTS
} transfer;

static void queue_transfer(gpu *g, const trial *t, void *const *buffers, transfer what)
{
    enter(g);
    for (size_t i = 0; i < t->port_count; i++) {
        const trial_port *port = &t->ports[i];
        CUdeviceptr buffer = address(buffers[i]);
        if (port->bytes && what == CLEAR_ALL)
            DRIVER(g, cuMemsetD8Async, buffer, 0, port->bytes, g->stream);
        else if (port->bytes && what == SEND_INPUTS && i < t->input_count)
            DRIVER(g, cuMemcpyAsync, buffer, address(port->given), port->bytes, g->stream);
        else if (port->bytes && what == FETCH_OUTPUTS && i >= t->input_count)
            DRIVER(g, cuMemcpyAsync, address(port->result), buffer, port->bytes, g->stream);
    }
    leave(g);
}

static void finish(gpu *g)
{
    enter(g);
    DRIVER(g, cuStreamSynchronize, g->stream);
    leave(g);
}

/* A run on zeros comes between the others, or a step that never ran would go unnoticed. */
static void check_on_device(gpu *g, const trial *t, aotc_instance *instance, void *const *buffers,
                            bool on_own_stream)
{
    aotc_diag diag;
    trial_require(trial_bind(t, instance, buffers, &diag), &diag);
    for (transfer what = CLEAR_ALL; what <= SEND_INPUTS; what++) {
        queue_transfer(g, t, buffers, what);
        if (!on_own_stream)
            finish(g);
        aotc_status status = on_own_stream ? aotc_instance_enqueue(instance, g->stream, &diag)
                                           : aotc_instance_run(instance, &diag);
        if (what != CLEAR_ALL || status != AOTC_ERR_MODEL)
            trial_require(status, &diag);
    }
    queue_transfer(g, t, buffers, FETCH_OUTPUTS);
    finish(g);
    trial_compare(t, on_own_stream ? "on the caller's stream" : "in device memory");
}

static double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(const gpu *g, aotc_instance *instance)
{
    double times[UNTIMED_RUNS + TIMED_RUNS] = {0};
    aotc_diag diag;
    for (int i = 0; i < (g->is_simulated ? 1 : UNTIMED_RUNS + TIMED_RUNS); i++) {
        double start = milliseconds_now();
        trial_require(aotc_instance_run(instance, &diag), &diag);
        times[i] = milliseconds_now() - start;
    }
    qsort(times + UNTIMED_RUNS, TIMED_RUNS, sizeof *times, by_value);
    if (g->is_simulated)
        printf("%13s", "not timed");
    else
        printf("%13.4f", times[UNTIMED_RUNS + TIMED_RUNS / 2]);
}

static void check_one_way(gpu *g, const trial *t, const aotc_instance_options *options, bool timed)
{
    aotc_instance *instance;
    aotc_diag diag;
    void **buffers = allocate_buffers(g, t, 0), **skewed = allocate_buffers(g, t, sizeof(int64_t));
    trial_require(aotc_instance_create(t->plan, options, &instance, &diag), &diag);
    trial_require(trial_bind(t, instance, NULL, &diag), &diag);
    trial_require(aotc_instance_run(instance, &diag), &diag);
    trial_compare(t, "in host memory");
    trial_require(trial_bind(t, instance, NULL, &diag), &diag);
    trial_require(aotc_instance_enqueue(instance, g->stream, &diag), &diag);
    finish(g);
    trial_compare(t, "in host memory, on the caller's stream");
    check_on_device(g, t, instance, skewed, true);
    /* An instance's runs take turns, whatever their streams. */
    trial_require(aotc_instance_enqueue(instance, g->other_stream, &diag), &diag);
    trial_require(aotc_instance_enqueue(instance, g->stream, &diag), &diag);
    finish(g);
    check_on_device(g, t, instance, buffers, false);
    check_on_device(g, t, instance, buffers, true);
    if (timed)
        print_median(g, instance);
    trial_require(aotc_instance_close(instance, &diag), &diag);
    free_buffers(g, t, buffers, 0);
    free_buffers(g, t, skewed, sizeof(int64_t));
}

static bool has_word(char **words, const char *word)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static void check_each_way(gpu *g, const char *plan, const char *data, char **words)
{
    trial t = trial_open(plan, data);
    for (int way = 0; way < 4; way++) {
        bool many = way % 2, graph = way / 2;
        aotc_instance_options options = {.size = sizeof options,
                                         .engine = many ? AOTC_ENGINE_STREAMS : AOTC_ENGINE_SERIAL,
                                         .flags = graph ? 0 : AOTC_INSTANCE_NO_GRAPH};
        if (!has_word(words, many ? "one" : "many") && !has_word(words, graph ? "plain" : "graph"))
            check_one_way(g, &t, &options, has_word(words, "time"));
    }
    trial_close(&t);
}

int main(int argc, char **argv)
{
    gpu g = {0};
    if (argc == 2)
        trial_fail("usage: check_plan PLAN DATA [one|many] [graph|plain] [time]");
    open_gpu(&g);
    if (argc > 2)
        check_each_way(&g, argv[1], argv[2], argv + 3);
    else
        printf("%s%s\n", g.name, g.is_simulated ? ": this is NOT a GPU, so nothing is timed" : "");
    close_gpu(&g);
    return 0;
}

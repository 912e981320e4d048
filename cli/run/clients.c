#include "cli/run/clients.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "compiler/ports.h"

enum {
    FEWEST_RUNS = 3,
    MOST_RUNS = 1000000, /* of all clients */
    WARMING_SHARE = 10,  /* of the time for measuring, one part in this many */
    KIBIBYTE = 1024
};

typedef struct client {
    aotc_loaded_plan loaded;
    pthread_t thread;
    size_t most_runs;
    double stop_ms, finish_ms;
    aotc_arena arena;
    AOTC_LIST(double) runs_ms;
    aotc_status status;
    aotc_diag diag;
} client;

typedef struct crowd {
    client *clients;
    size_t count;
    double budget_ms;
} crowd;

static aotc_status time_run(aotc_instance *instance, double *out_ms, aotc_diag *diag)
{
    double start = aotc_milliseconds();
    aotc_status status = aotc_instance_run(instance, diag);
    *out_ms = aotc_milliseconds() - start;
    return status;
}

static aotc_status warm_up(aotc_instance *instance, double budget_ms, double *out_first_ms,
                           aotc_diag *diag)
{
    double warm = aotc_milliseconds() + budget_ms;
    aotc_rehearse(instance);
    AOTC_TRY(time_run(instance, out_first_ms, diag));
    while (aotc_milliseconds() < warm)
        AOTC_TRY(aotc_instance_run(instance, diag));
    return AOTC_OK;
}

static void *keep_running(void *context)
{
    client *c = context;
    while (c->status == AOTC_OK &&
           c->runs_ms.count < (aotc_milliseconds() < c->stop_ms ? c->most_runs : FEWEST_RUNS)) {
        double ms = 0;
        c->status = time_run(c->loaded.instance, &ms, &c->diag);
        if (c->status == AOTC_OK && !aotc_list_push(&c->arena, &c->runs_ms, ms))
            c->status = aotc_out_of_memory(&c->diag);
    }
    c->finish_ms = aotc_milliseconds();
    return NULL;
}

/* Not getrusage(), whose peak may be that of the process that started this one. */
static uint64_t read_peak_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    char line[BUFSIZ];
    int64_t kibibytes = 0;
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, key, strlen(key)) == 0)
            aotc_parse_int(&(const char *){line + strcspn(line, "0123456789")}, &kibibytes);
    }
    fclose(status);
    return (uint64_t)kibibytes * KIBIBYTE;
}

/* The first client has this thread. */
static aotc_status race(const crowd *all, double start_ms, aotc_diag *diag)
{
    size_t started = 1;
    int error = 0;
    for (size_t i = 0; i < all->count; i++) {
        all->clients[i].stop_ms = start_ms + all->budget_ms;
        all->clients[i].most_runs = MOST_RUNS / all->count;
    }
    while (started < all->count && !(error = pthread_create(&all->clients[started].thread, NULL,
                                                            keep_running, &all->clients[started])))
        started++;
    keep_running(all->clients);
    for (size_t i = 1; i < started; i++)
        pthread_join(all->clients[i].thread, NULL);
    if (error)
        return aotc_fail(diag, AOTC_ERR_MEMORY, "client %zu gets no thread: %s", started + 1,
                         strerror(error));
    for (const client *c = all->clients; c < all->clients + all->count; c++) {
        if (c->status != AOTC_OK)
            return aotc_fail(diag, c->status, "%s", c->diag.message);
    }
    return AOTC_OK;
}

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static aotc_status measure(const crowd *all, aotc_arena *arena, aotc_timings *times,
                           aotc_diag *diag)
{
    for (size_t i = 0; i < all->count; i++)
        AOTC_TRY(warm_up(all->clients[i].loaded.instance,
                         all->budget_ms / WARMING_SHARE / (double)all->count,
                         i == 0 ? &times->first_run_ms : &(double){0}, diag));
    times->peak_bytes = read_peak_bytes();
    double start_ms = aotc_milliseconds(), finish_ms = start_ms;
    AOTC_TRY(race(all, start_ms, diag));
    for (const client *c = all->clients; c < all->clients + all->count; c++) {
        finish_ms = fmax(finish_ms, c->finish_ms);
        for (size_t i = 0; i < c->runs_ms.count; i++) {
            if (!aotc_list_push(arena, &times->runs_ms, c->runs_ms.items[i]))
                return aotc_out_of_memory(diag);
        }
    }
    qsort(times->runs_ms.items, times->runs_ms.count, sizeof(double), compare_doubles);
    times->runs_per_second = 1e3 * (double)times->runs_ms.count / (finish_ms - start_ms);
    return AOTC_OK;
}

aotc_status aotc_time_clients(const aotc_loaded_plan *loaded, const aotc_arguments *arguments,
                              double budget_ms, aotc_arena *arena, aotc_timings *out_timings,
                              aotc_diag *diag)
{
    *out_timings = (aotc_timings){0};
    crowd all = {.clients = aotc_arena_zeroed(arena, arguments->clients, sizeof(client)),
                 .count = arguments->clients,
                 .budget_ms = budget_ms};
    if (!all.clients)
        return aotc_out_of_memory(diag);
    all.clients[0].loaded = *loaded;
    aotc_status status = AOTC_OK;
    for (size_t i = 1; status == AOTC_OK && i < all.count; i++)
        status = aotc_loaded_plan_share(loaded, arguments, arena, &all.clients[i].loaded, diag);
    if (status == AOTC_OK)
        status = measure(&all, arena, out_timings, diag);
    for (size_t i = 0; i < all.count; i++) {
        aotc_arena_release(&all.clients[i].arena);
        if (i > 0)
            status = aotc_loaded_plan_close(&all.clients[i].loaded, status, diag);
    }
    return status;
}

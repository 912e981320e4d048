/* aotc-serve: reads the command line, and turns signals into calls on the server. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "aotc/custom.h"
#include "cli/report.h"
#include "cli/serve/arguments.h"
#include "serve/server.h"

/* Tells the thread that waits for signals that the server has ended. */
#define END_SIGNAL SIGUSR2

enum {
    EXIT_MISUSED = 2,
    EXIT_INTERRUPTED = 128 + SIGINT,
    LARGEST_KEPT_BLOCK = 8 << 20,
    MOST_KEPT_BYTES = 32 << 20
};

static void print_line(void *context, const char *text)
{
    (void)context;
    flockfile(stderr);
    fputs("aotc: ", stderr);
    aotc_print_text(stderr, text, 0);
    fputc('\n', stderr);
    funlockfile(stderr);
}

static sigset_t awaited_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, END_SIGNAL};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < AOTC_COUNT(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

/* A supervisor may send SIGTERM twice, to the process and to its group. */
static void *await_signals(void *server)
{
    sigset_t signals = awaited_signals();
    bool was_interrupted = false;
    for (;;) {
        siginfo_t signal = {0};
        int number = sigwaitinfo(&signals, &signal);
        if (number == END_SIGNAL && signal.si_pid == getpid())
            return NULL;
        if (number == SIGINT && was_interrupted)
            _exit(EXIT_INTERRUPTED);
        was_interrupted |= number == SIGINT;
        if (number == SIGHUP)
            aotc_server_reload(server);
        else if (number == SIGTERM || number == SIGINT)
            aotc_server_drain(server);
    }
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    sigset_t signals = awaited_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
#ifdef M_TRIM_THRESHOLD
    /* Otherwise the pages of each request's tensors go back to the system, to be faulted in anew.
     */
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_BYTES);
#endif
}

static aotc_status run_server(aotc_server *server, const aotc_serve_options *options,
                              aotc_diag *diag)
{
    pthread_t waiter;
    if (pthread_create(&waiter, NULL, await_signals, server) != 0)
        return aotc_fail(diag, AOTC_ERR_MEMORY, "cannot start a thread");
    aotc_serve_say(options, "listening on %s", aotc_server_url(server));
    aotc_status status = aotc_server_run(server, diag);
    pthread_kill(waiter, END_SIGNAL);
    pthread_join(waiter, NULL);
    return status;
}

static aotc_status serve(aotc_serve_arguments *arguments, aotc_diag *diag)
{
    prepare_process();
    aotc_registry *registry = NULL;
    aotc_status status = aotc_registry_create(&registry, diag);
    for (size_t i = 0; status == AOTC_OK && i < arguments->plugins.count; i++)
        status = aotc_registry_load(registry, arguments->plugins.items[i], diag);
    aotc_serve_options *options = &arguments->options;
    options->instance.registry = registry;
    options->log.write = print_line;
    aotc_server *server = NULL;
    if (status == AOTC_OK)
        status = aotc_server_create(options, &server, diag);
    if (status == AOTC_OK)
        status = run_server(server, options, diag);
    aotc_server_destroy(server);
    aotc_registry_destroy(registry);
    return status;
}

static int dispatch(const char *const *words, aotc_arena *arena)
{
    aotc_diag diag = {""};
    aotc_serve_arguments arguments;
    aotc_status status = aotc_serve_arguments_read(words, arena, &arguments, &diag);
    if (arguments.help) {
        aotc_serve_print_help(stdout);
    } else if (status == AOTC_ERR_ARGUMENT) {
        print_line(NULL, diag.message);
        fputs(AOTC_SERVE_USAGE "Add --help for more.\n", stderr);
        return EXIT_MISUSED;
    } else if (arguments.version) {
        puts("aotc-serve " AOTC_VERSION);
    } else if (status != AOTC_OK || serve(&arguments, &diag) != AOTC_OK) {
        print_line(NULL, diag.message);
        return EXIT_FAILURE;
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    aotc_arena arena = {0};
    int exit_status = dispatch((const char *const *)argv + (argc > 0), &arena);
    aotc_arena_release(&arena);
    return exit_status;
}

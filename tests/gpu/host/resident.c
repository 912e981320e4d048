/* aotc resident LOG
 *
 * Carries out one command after another in one process, since starting CUDA and loading its
 * libraries takes far longer than a small model does. Each line of the input has a command's
 * words, with tabs between them. Its exit status is printed, and LOG has all that it wrote. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cuda/api.h"

enum {
    MOST_WORDS = 4096
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Keeps the context alive between instances. If that fails, so will the command, and say why. */
static void hold_context(aotc_cuda_api *api, CUcontext *context)
{
    aotc_cuda_calls calls = {api};
    aotc_cuda_open(&calls, AOTC_CUDA_DRIVER);
    AOTC_CUDA(&calls, cuInit, 0);
    AOTC_CUDA(&calls, cuDevicePrimaryCtxRetain, context, 0);
}

static int serve(char *program, int log, int answers)
{
    aotc_cuda_api api = {0};
    CUcontext context = NULL;
    char *line = NULL, *words[MOST_WORDS + 1] = {program};
    for (size_t room = 0; getline(&line, &room, stdin) > 0 && ftruncate(log, 0) == 0;) {
        int count = 1;
        for (char *rest = line; count < MOST_WORDS && rest && *rest;)
            words[count++] = strsep(&rest, "\t\n");
        words[count] = NULL;
        if (!context && count > 1 && strcmp(words[1], "run") == 0)
            hold_context(&api, &context);
        int status = __real_main(count, words);
        fflush(NULL);
        dprintf(answers, "%d\n", status);
    }
    free(line);
    return context && api.cuDevicePrimaryCtxRelease(0) != CUDA_SUCCESS;
}

int __wrap_main(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], "resident") != 0)
        return __real_main(argc, argv);
    int log = open(argv[2], O_WRONLY | O_APPEND | O_CLOEXEC);
    int answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (log < 0 || answers < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0) {
        perror(argv[2]);
        return 1;
    }
    return serve(argv[0], log, answers);
}

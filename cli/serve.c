/* aotc serve, which is aotc-serve: a server then holds no LLVM, and no other command loads the
 * libraries for HTTP. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

#define PROGRAM "aotc-serve"

static aotc_status start_server(const char *const *words, aotc_arena *arena, aotc_diag *diag)
{
    char own[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : 0;
    const char *beside =
        slash ? aotc_arena_format(arena, "%.*s/" PROGRAM, (int)(slash - own), own) : NULL;
    size_t count = 0;
    while (words[count])
        count++;
    const char **line = aotc_arena_zeroed(arena, count + 2, sizeof *line);
    if (!line)
        return aotc_out_of_memory(diag);
    line[0] = beside && access(beside, F_OK) == 0 ? beside : PROGRAM;
    memcpy(line + 1, words, count * sizeof *words);
    execvp(line[0], (char *const *)line);
    return aotc_fail(diag, AOTC_ERR_IO,
                     "cannot start " PROGRAM ", which belongs beside aotc or on the PATH: %s",
                     strerror(errno));
}

const aotc_command aotc_serve_command = {
    .name = "serve",
    .summary = "answer HTTP requests with plans",
    .hand_over = start_server,
};

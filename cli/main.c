/* Picks the command, checks its usage, and turns its status into the exit status. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/output_file.h"
#include "base/words.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "cli/report.h"

enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_MISUSED = 2
};

/* The first needs no name on the command line. */
static const aotc_command *const commands[] = {
    &aotc_compile_command, &aotc_run_command,     &aotc_interpret_command,
    &aotc_verify_command,  &aotc_inspect_command, &aotc_bench_command,
    &aotc_emit_command,    &aotc_serve_command,   &aotc_ops_command,
};

static void print_usage(const aotc_command *command, FILE *out)
{
    fprintf(out, "usage: aotc %s%s%s %s\n", command == commands[0] ? "" : command->name,
            command == commands[0] || !command->operand ? "" : " ",
            command->operand ? command->operand : "", command->usage);
}

static void print_help(const aotc_command *command, FILE *out)
{
    print_usage(command, out);
    fprintf(out, "\n%s\n\nflags:\n", command->details);
    aotc_arguments_explain(command->flags, out);
    if (command != commands[0])
        return;
    fputs("\nother commands, each with its own --help:\n", out);
    for (size_t i = 1; i < AOTC_COUNT(commands); i++)
        fprintf(out, "  aotc %-12s%s\n", commands[i]->name, commands[i]->summary);
    fprintf(out, "  aotc %-12s%s\n", "--version", "print the release");
}

static const aotc_command *find_command(const char *name)
{
    for (size_t i = 0; i < AOTC_COUNT(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

/* A word that could be neither a path nor the only operand of a whole line was meant as a command.
 * The flags that follow it are then no mistake. */
static aotc_status check_for_command(const char *word, const aotc_arguments *arguments,
                                     aotc_diag *diag)
{
    struct stat file;
    if (!word || strpbrk(word, "./") || stat(word, &file) == 0 ||
        (arguments->line.operands.count == 1 && arguments->options.destination))
        return AOTC_OK;
    aotc_nearest nearest = {.wanted = word};
    for (size_t i = 0; i < AOTC_COUNT(commands); i++)
        aotc_nearest_offer(&nearest, commands[i]->name);
    aotc_nearest_offer(&nearest, "--help");
    aotc_nearest_offer(&nearest, "--version");
    aotc_nearest_keep_best(&nearest);
    aotc_diag_set(diag, "'%s' is neither a command nor a file", word);
    aotc_nearest_suggest(&nearest, diag);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status check_usage(const aotc_command *command, const aotc_arguments *arguments,
                               aotc_diag *diag)
{
    size_t wanted = command->operand ? 1 : 0;
    if (arguments->line.operands.count > wanted)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "unexpected argument '%s'",
                         arguments->line.operands.items[wanted]);
    if (arguments->line.operands.count < wanted)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "%s is missing", command->operand);
    if (command->needs_destination && !arguments->options.destination)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "-o is missing: say where to write the result");
    return command->check_usage ? command->check_usage(arguments, diag) : AOTC_OK;
}

static aotc_status protect_sources(const aotc_arguments *arguments, const char *operand,
                                   aotc_diag *diag)
{
    for (size_t i = 0; i < arguments->options.inputs.count; i++)
        AOTC_TRY(aotc_output_file_spare(arguments->options.destination,
                                        arguments->options.inputs.items[i].path, diag));
    return aotc_output_file_spare(arguments->options.destination, operand, diag);
}

static int complain(const aotc_diag *diag)
{
    fputs("aotc: ", stderr);
    aotc_print_lines(stderr, diag->message);
    fputc('\n', stderr);
    return EXIT_FAILED;
}

static int run_command(const aotc_command *command, const char *const *words, aotc_arena *arena)
{
    aotc_diag diag = {""};
    if (command->hand_over && command->hand_over(words, arena, &diag) != AOTC_OK)
        return complain(&diag);
    aotc_arguments arguments;
    aotc_status status = aotc_arguments_read(words, command->flags, arena, &arguments, &diag);
    arguments.options.notice = aotc_print_notice;
    if (arguments.help) {
        print_help(command, stdout);
        return EXIT_DONE;
    }
    const char *operand = arguments.line.operands.count ? arguments.line.operands.items[0] : NULL;
    if (command == commands[0] && check_for_command(operand, &arguments, &diag) != AOTC_OK)
        status = AOTC_ERR_ARGUMENT;
    if (status == AOTC_OK)
        status = check_usage(command, &arguments, &diag);
    if (status == AOTC_ERR_ARGUMENT) {
        complain(&diag);
        print_usage(command, stderr);
        fputs("Add --help for more.\n", stderr);
        return EXIT_MISUSED;
    }
    if (status == AOTC_OK)
        status = protect_sources(&arguments, operand, &diag);
    if (status == AOTC_OK)
        status = command->run(operand, &arguments, arena, &diag);
    return status == AOTC_OK ? EXIT_DONE : complain(&diag);
}

static int dispatch(const char *const *words)
{
    if (!words[0]) {
        print_help(commands[0], stderr);
        return EXIT_MISUSED;
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("aotc " AOTC_VERSION);
        return EXIT_DONE;
    }
    const aotc_command *named = find_command(words[0]);
    aotc_arena arena = {0};
    int exit_status = run_command(named ? named : commands[0], words + (named != NULL), &arena);
    aotc_arena_release(&arena);
    return exit_status;
}

int main(int argc, char **argv)
{
    /* A file past its size limit is then a failed write, which is cleaned up and reported. */
    signal(SIGXFSZ, SIG_IGN);
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    int exit_status = dispatch((const char *const *)argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "aotc: cannot write to standard output: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    return exit_status;
}

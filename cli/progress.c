#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/report.h"

#define ERASE_LINE "\r\033[K"

enum {
    USUAL_COLUMNS = 80
};

/* A line that wraps could not be erased. No stage holds a user's text. */
static void draw(const aotc_progress *progress)
{
    if (!progress->stage.message[0])
        return;
    struct winsize window = {0};
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    aotc_diag line;
    aotc_diag_set(&line, "aotc: %s (%d s)", progress->stage.message,
                  (int)((aotc_milliseconds() - progress->start_ms) / 1e3));
    fprintf(stderr, ERASE_LINE "%.*s", (is_known ? window.ws_col : USUAL_COLUMNS) - 1,
            line.message);
    fflush(stderr);
}

static void erase(const aotc_progress *progress)
{
    if (progress->stage.message[0]) {
        fputs(ERASE_LINE, stderr);
        fflush(stderr);
    }
}

static void *tick(void *context)
{
    aotc_progress *progress = context;
    pthread_mutex_lock(&progress->lock);
    while (!progress->has_ended) {
        draw(progress);
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec++;
        pthread_cond_timedwait(&progress->ended, &progress->lock, &next);
    }
    pthread_mutex_unlock(&progress->lock);
    return NULL;
}

static void show_stage(void *context, const char *stage)
{
    aotc_progress *progress = context;
    pthread_mutex_lock(&progress->lock);
    if (!*stage)
        erase(progress);
    aotc_diag_set(&progress->stage, "%s", stage);
    draw(progress);
    pthread_mutex_unlock(&progress->lock);
}

void aotc_print_notice(void *context, aotc_notice_kind kind, const char *text)
{
    aotc_progress *progress = context;
    if (progress) {
        pthread_mutex_lock(&progress->lock);
        erase(progress);
    }
    fputs(kind == AOTC_NOTICE_WARNING ? "aotc: warning: " : "aotc: ", stderr);
    aotc_print_text(stderr, text, 0);
    fputc('\n', stderr);
    if (progress) {
        draw(progress);
        pthread_mutex_unlock(&progress->lock);
    }
}

void aotc_progress_begin(aotc_progress *progress, aotc_options *options)
{
    *progress = (aotc_progress){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .ended = PTHREAD_COND_INITIALIZER,
                                .start_ms = aotc_milliseconds(),
                                .stage = {"reading the model"}};
    const char *kind = getenv("TERM");
    progress->is_shown = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0) &&
                         !options->compile.dump &&
                         pthread_create(&progress->ticker, NULL, tick, progress) == 0;
    if (!progress->is_shown)
        return;
    options->notice_context = progress;
    options->stages = (aotc_stage_listener){.hear = show_stage, .context = progress};
}

void aotc_progress_end(aotc_progress *progress)
{
    if (!progress->is_shown)
        return;
    show_stage(progress, "");
    pthread_mutex_lock(&progress->lock);
    progress->has_ended = true;
    pthread_cond_signal(&progress->ended);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->ticker, NULL);
}

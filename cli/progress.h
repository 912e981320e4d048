/* A line on standard error that says what a long command is doing, and for how long it has run. It
 * shows only on a terminal, and leaves nothing behind. */
#ifndef AOTC_CLI_PROGRESS_H
#define AOTC_CLI_PROGRESS_H

#include <pthread.h>

#include "compiler/options.h"

/* It must not move between the two calls. */
typedef struct aotc_progress {
    bool is_shown;
    pthread_t ticker;
    pthread_mutex_t lock; /* of the rest, and of standard error */
    pthread_cond_t ended;
    bool has_ended;
    double start_ms;
    aotc_diag stage;
} aotc_progress;

/* Has the options' notices and stages go through `progress`. */
void aotc_progress_begin(aotc_progress *progress, aotc_options *options);
void aotc_progress_end(aotc_progress *progress);

/* Prints a notice. Its context is an aotc_progress, or NULL. */
aotc_notice_function aotc_print_notice;

#endif

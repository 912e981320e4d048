/* How a caller hears what a long compilation is doing. */
#ifndef AOTC_COMPILER_STAGES_H
#define AOTC_COMPILER_STAGES_H

#include "base/status.h"

/* Zeroed, it hears nothing. Each stage lasts until the next, and an empty one is none. */
typedef struct aotc_stage_listener {
    void (*hear)(void *context, const char *stage);
    void *context;
    const char *prefix; /* goes before each stage; may be NULL */
} aotc_stage_listener;

void aotc_begin_stage(aotc_stage_listener listener, const char *format, ...) AOTC_PRINTF(2, 3);

#endif

/* Routines: work that is no loop nest. The IR and the plan describe one in the same way. */
#ifndef AOTC_RUNTIME_ROUTINE_FORMAT_H
#define AOTC_RUNTIME_ROUTINE_FORMAT_H

#include <stdint.h>

typedef struct aotc_routine {
    uint32_t kind;
    uint32_t flags;
    int64_t integers[4];
    double reals[2];
} aotc_routine;

#endif

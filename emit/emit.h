/* Turns a plan into a folder of C and object code, to link into a program. */
#ifndef AOTC_EMIT_EMIT_H
#define AOTC_EMIT_EMIT_H

#include "base/arena.h"

typedef struct aotc_emit_options {
    const char *plan_path, *folder;
    const char *name; /* NULL to make one from the plan's file name */
    bool map_weights;
} aotc_emit_options;

/* It replaces only what it has written for a model of this name. After a failure, the folder is as
 * it was. */
aotc_status aotc_emit(const aotc_emit_options *options, aotc_arena *arena, aotc_diag *diag);

#endif

/* `aotc inspect PLAN`: what a plan holds, for people and for programs. */
#ifndef AOTC_CLI_INSPECT_PLAN_H
#define AOTC_CLI_INSPECT_PLAN_H

#include <stdio.h>

#include "runtime/plan/program.h"

typedef enum aotc_plan_view {
    AOTC_VIEW_TEXT,
    AOTC_VIEW_JSON,
    AOTC_VIEW_DOT
} aotc_plan_view;

/* The first that this machine would pick, or else the first of all. */
const aotc_program *aotc_program_for_here(const aotc_plan *plan);
/* `title` names the plan in the output. */
aotc_status aotc_inspect_plan(const aotc_program *program, aotc_plan_view view, const char *title,
                              FILE *out, aotc_diag *diag);

#endif

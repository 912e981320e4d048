/* `aotc inspect PLAN --html`: one page, which needs no script and nothing from elsewhere. */
#ifndef AOTC_CLI_INSPECT_PLAN_PAGE_H
#define AOTC_CLI_INSPECT_PLAN_PAGE_H

#include "cli/arguments.h"
#include "cli/inspect/plan_parts.h"

/* Of the graph's boxes, in CSS pixels. */
enum {
    AOTC_BOX_WIDTH = 236,
    AOTC_BOX_HEIGHT = 56
};

typedef struct aotc_plan_page {
    const aotc_program *program;
    const char *title;
    const double *step_ms; /* by step: its part of one run. NULL if the plan was not timed. */
    aotc_diag timing;      /* how it was timed, or why not */
} aotc_plan_page;

static inline double aotc_page_step_ms(const aotc_plan_page *page, uint32_t step)
{
    return page->step_ms ? page->step_ms[step] : 0;
}

/* Runs the page's program for its times. If that cannot be done here, the page says why, and it is
 * a failure only where the arguments give inputs. */
aotc_status aotc_time_page(aotc_plan_page *page, const aotc_arguments *arguments, aotc_arena *arena,
                           aotc_diag *diag);

aotc_status aotc_write_page(const aotc_plan_page *page, FILE *out, aotc_diag *diag);
/* A part of that, for a program that has an outline. */
aotc_status aotc_write_page_graph(const aotc_plan_page *page, FILE *out, aotc_diag *diag);

#endif

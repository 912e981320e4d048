/* What a plan's instances share, and the only part of a plan that changes after loading. */
#ifndef AOTC_RUNTIME_SHARED_H
#define AOTC_RUNTIME_SHARED_H

#include "runtime/calls.h"
#include "runtime/plan.h"
#include "runtime/system.h"

struct aotc_plan_shared {
    aotc_plan plan;
    atomic_uint holders; /* the caller, and each instance */
    atomic_uint lock;    /* zero, or the process in which a thread holds it */
    aotc_pages file;
    aotc_pages code;
    aotc_calls *calls;               /* NULL without library steps */
    struct aotc_resident *residents; /* a CUDA plan's: one for each device in use */
};

/* Takes a hold for an instance; aotc_plan_release() gives it up. The first to succeed maps the
 * code and prepares the library's calls, so that a plan can be inspected where it cannot run. */
aotc_status aotc_plan_hold_for_running(const aotc_plan *plan, aotc_diag *diag);

void aotc_plan_lock(const aotc_plan *plan);
void aotc_plan_unlock(const aotc_plan *plan);

#endif

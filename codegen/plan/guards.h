/* Whether a device may go on past a guard that fails, so that the host looks only at the end. */
#ifndef AOTC_CODEGEN_PLAN_GUARDS_H
#define AOTC_CODEGEN_PLAN_GUARDS_H

#include "codegen/plan/back_end.h"

static inline bool aotc_is_guard(const aotc_node *node)
{
    return node->kind == AOTC_NODE_ROUTINE && node->routine.kind == AOTC_ROUTINE_GUARD;
}

/* No data can make a kernel stray. But work on the host could fail first, or never end, and of two
 * guards in one loop the host could not tell which had failed first. */
bool aotc_guards_can_wait(const aotc_back_end *device, const aotc_graph *graph);

#endif

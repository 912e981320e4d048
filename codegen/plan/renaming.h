/* What lets a loop on a device run without copies: see AOTC_STEP_RENAMES. */
#ifndef AOTC_CODEGEN_PLAN_RENAMING_H
#define AOTC_CODEGEN_PLAN_RENAMING_H

#include "codegen/plan/image.h"
#include "ir/graph.h"

/* Whether only kernels read the round's number in this body of a loop. */
bool aotc_can_pass_round(const aotc_graph *body);

/* Flags the copies of the loop that has just been written, whose own step is number `head`. */
void aotc_mark_renamings(aotc_image *image, uint32_t head, const aotc_graph *graph,
                         const aotc_node *loop);

#endif

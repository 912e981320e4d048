/* What the plan writer needs of a target: the steps that do arithmetic, and the code for them. */
#ifndef AOTC_CODEGEN_PLAN_BACK_END_H
#define AOTC_CODEGEN_PLAN_BACK_END_H

#include "base/stop.h"
#include "codegen/nest.h"
#include "codegen/plan/extent_records.h"

typedef struct aotc_step_draft {
    aotc_plan_step step;
    /* They start as the node's, and a back end may replace them, in the site's scratch. A product's
     * weights start zeroed, and are the node's if they stay so. */
    AOTC_LIST(aotc_plan_operand) inputs;
    aotc_plan_operand output;
    const aotc_open_operand *open_output; /* the same at any size */
    aotc_value_id passed_round; /* a value that the kernel gets itself, and not its address; or 0 */
    const char *weights_type;   /* of a product's packed weights, or NULL for the node's */
    /* A kernel step on the CPU has these in place of its record's `count` and `scratch_bytes`, and
     * any step on a device the second. It is not run at a size where its output is empty. */
    aotc_extent tasks, scratch_bytes;
    /* If there are any, the kernel gets their values as int64, in an operand after its output. */
    const aotc_extent *extents;
    size_t extent_count;
} aotc_step_draft;

typedef struct aotc_back_end aotc_back_end;

/* The first member of each back end. It lives in its image's arena. */
struct aotc_back_end {
    aotc_image image;
    /* Tensors are where the host cannot reach them: its routines and decisions need copies. */
    bool on_device;
    /* Says what the step of a compute, conv or matmul does, or that of a routine which the
     * device has. Not all outputs are empty. */
    aotc_status (*make_step)(aotc_back_end *self, const aotc_site *site, aotc_step_draft *draft,
                             aotc_diag *diag);
    /* Gives the image its code, and its program's triple, cpu and features. */
    aotc_status (*finish)(aotc_back_end *self, aotc_diag *diag);
    void (*close)(aotc_back_end *self);
    /* On a device: whether it runs a routine itself. It has every guard that can wait. */
    bool (*has_routine)(const aotc_graph *graph, const aotc_node *node);
    aotc_stop stop; /* is asked before each step that it makes */
};

#endif

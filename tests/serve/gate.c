/* A custom operator with which a test keeps a worker busy for exactly as long as it likes. */
#include <stdio.h>

#include "aotc/custom.h"

/* Its attribute names a FIFO. It waits until that has been opened and closed. */
static aotc_status wait_at_gate(void *state, aotc_custom_call *call, aotc_diag *diag)
{
    (void)state;
    FILE *gate = fopen(call->node->attributes[0].value, "r");
    if (!gate) {
        snprintf(diag->message, sizeof diag->message, "the gate is gone");
        return AOTC_ERR_IO;
    }
    *(float *)call->outputs[0] = *(const float *)call->inputs[0];
    fgetc(gate);
    fclose(gate);
    return AOTC_OK;
}

const aotc_custom_operator *aotc_plugin_operator(size_t index)
{
    static const aotc_custom_operator gate = {.size = sizeof gate,
                                              .version = AOTC_CUSTOM_VERSION,
                                              .name = "gate",
                                              .forward = wait_at_gate};
    return index == 0 ? &gate : NULL;
}

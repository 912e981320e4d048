/* What libaotc_predict_cached has in place of compile.c. */
#include "bindings/predict/plans.h"

const bool aotc_predict_compiles = false;

aotc_status aotc_predict_compile(const aotc_network *network, const aotc_recipe *recipe,
                                 void **out_bytes, size_t *out_size, aotc_diag *diag)
{
    *out_bytes = NULL;
    *out_size = 0;
    aotc_diag_prefix(diag, "this library has no compiler, and found no plan");
    aotc_diag_append(diag, ".\nMake the same calls once with libaotc_predict " AOTC_VERSION
                           ", and with the same AOTC_PREDICT_ settings, for");
    for (size_t i = 0; i < recipe->inputs.count; i++)
        aotc_diag_append(diag, " '%s' %s", recipe->inputs.items[i].name,
                         AOTC_SHAPE_TEXT(&recipe->inputs.items[i].shape));
    if (recipe->inputs.count == 0)
        aotc_diag_append(diag, " the graph's own shapes");
    if (!network->on_gpu && !network->settings.names_processor)
        aotc_diag_append(diag, ".\nFor a cache that moves between machines, name a processor on "
                               "both, as in AOTC_PREDICT_FLAGS='--cpu x86-64-v3'");
    return AOTC_ERR_UNSUPPORTED;
}

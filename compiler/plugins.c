#include "compiler/plugins.h"

#include "base/output_file.h"
#include "frontend/model.h"
#include "runtime/custom/registry.h"

static aotc_status gather(const aotc_options *options, aotc_registry *registry, aotc_diag *diag)
{
    if (options->registry)
        AOTC_TRY(aotc_registry_merge(registry, options->registry, diag));
    for (size_t i = 0; i < options->plugins.count; i++) {
        const char *path = options->plugins.items[i];
        AOTC_TRY(aotc_output_file_spare(options->destination, path, diag));
        AOTC_TRY(aotc_registry_load(registry, path, diag));
    }
    return AOTC_OK;
}

aotc_status aotc_plugins_supply(aotc_model *model, const aotc_options *options, aotc_diag *diag)
{
    aotc_registry registry = {0};
    aotc_status status = gather(options, &registry, diag);
    if (status == AOTC_OK)
        status = aotc_model_supply(model, &registry, diag);
    aotc_arena_release(&registry.arena);
    return status;
}

aotc_status aotc_plugins_create_instance(const aotc_plan *plan, aotc_instance_options settings,
                                         const aotc_options *options, aotc_instance **out,
                                         aotc_diag *diag)
{
    aotc_registry registry = {0};
    settings.registry = &registry;
    aotc_status status = gather(options, &registry, diag);
    if (status == AOTC_OK)
        status = aotc_instance_create(plan, &settings, out, diag);
    size_t graphs;
    aotc_diag capture;
    if (status == AOTC_OK && options->notice &&
        aotc_instance_graph_count(*out, &graphs, &capture) != AOTC_OK)
        options->notice(options->notice_context, AOTC_NOTICE_WARNING, capture.message);
    aotc_arena_release(&registry.arena);
    return status;
}

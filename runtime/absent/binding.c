#include "runtime/absent/absent.h"
#include "runtime/binding/instances.h"
#include "runtime/binding/records.h"

aotc_status aotc_program_read_extents(aotc_program *program, aotc_diag *diag)
{
    return aotc_program_varies(program) ? aotc_absent(diag, "open extents") : AOTC_OK;
}

aotc_status aotc_binding_create(const aotc_program *origin, aotc_binding **out, aotc_diag *diag)
{
    return aotc_absent(diag, "open extents");
}

aotc_status aotc_binding_take_inputs(aotc_binding *binding, const aotc_buffer *buffers,
                                     uint64_t arena_limit, aotc_diag *diag)
{
    return aotc_absent(diag, "open extents");
}

aotc_status aotc_binding_find_room(const aotc_binding *binding, uint32_t threads,
                                   aotc_growing_room *grown, aotc_room *out_room, aotc_diag *diag)
{
    return aotc_absent(diag, "open extents");
}

aotc_status aotc_count_outputs(const aotc_program *program, void *const *addresses,
                               const int64_t *fetched, aotc_buffer *buffers, aotc_diag *diag)
{
    return AOTC_OK;
}

void aotc_binding_destroy(aotc_binding *binding)
{
}

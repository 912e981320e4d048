/* A state lives on the host, where any instance or thread can take it up. Its caches are too large
 * to copy in each run, so the device keeps them for as long as one state stays with this instance,
 * and only their new rows come back. */
#include "runtime/cuda/state.h"

/* The old rows go to the device, and the new ones come from it. Both sides lay them out alike. */
static void copy_rows(aotc_cuda_calls *calls, const aotc_cuda_state *state, size_t index,
                      bool to_device, CUstream stream)
{
    const aotc_program *program = state->instance->program;
    const aotc_plan_state *record = &program->states[index];
    size_t port = aotc_state_output_port(program, index);
    const aotc_plan_tensor *grown = program->ports[port].tensor;
    int64_t kept = program->ports[aotc_state_input_port(program, index)].tensor->dims[record->axis];
    int64_t length = grown->dims[record->axis];
    size_t first = to_device ? 0 : (size_t)kept, end = (size_t)(to_device ? kept : length);
    if (first == end || program->ports[port].bytes == 0)
        return;
    size_t runs = 1;
    for (uint32_t axis = 0; axis < record->axis; axis++)
        runs *= (size_t)grown->dims[axis];
    size_t row_bytes = program->ports[port].bytes / runs / (size_t)length;
    size_t pitch = (size_t)(length + record->spare_rows) * row_bytes;
    char *on_host = (char *)state->instance->buffers[port].data + first * row_bytes;
    CUdeviceptr on_device = aotc_device_address(state->ports[port].stand_in) + first * row_bytes;
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = to_device ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstMemoryType = to_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
        .srcHost = on_host,
        .dstHost = on_host,
        .srcDevice = on_device,
        .dstDevice = on_device,
        .srcPitch = pitch,
        .dstPitch = pitch,
        .WidthInBytes = (end - first) * row_bytes,
        .Height = runs,
    };
    AOTC_CUDA(calls, cuMemcpy2DAsync, &copy, stream);
}

void aotc_cuda_send_caches(aotc_cuda_calls *calls, aotc_cuda_state *state, CUstream stream)
{
    aotc_instance *instance = state->instance;
    const aotc_program *program = instance->program;
    if (!instance->state)
        return;
    bool is_kept =
        instance->state == instance->last_state && instance->state->last_instance == instance;
    instance->last_state = NULL;
    for (size_t i = 0; i < aotc_program_state_count(program); i++) {
        aotc_cuda_port *port = &state->ports[aotc_state_input_port(program, i)];
        if (!aotc_port_is_cache(program, aotc_state_input_port(program, i)))
            continue;
        const aotc_store *store = &instance->state->stores[i];
        if (!is_kept || store->is_blank || port->cached_at != port->stand_in ||
            port->cached_capacity != store->capacity)
            copy_rows(calls, state, i, true, stream);
        port->cached_at = port->stand_in;
        port->cached_capacity = store->capacity;
    }
}

void aotc_cuda_fetch_caches(aotc_cuda_calls *calls, const aotc_cuda_state *state, CUstream stream)
{
    const aotc_program *program = state->instance->program;
    for (size_t i = 0; i < aotc_program_state_count(program); i++) {
        if (aotc_port_is_cache(program, aotc_state_input_port(program, i)))
            copy_rows(calls, state, i, false, stream);
    }
}

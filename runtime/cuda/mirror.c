/* Keeps a device's copy of a plan's tables. A push changes only the host's memory, and so cannot
 * fail half way. The next run on each device brings over the blocks that have changed. */
#include <stdlib.h>

#include "runtime/cuda/state.h"
#include "runtime/tables/tables.h"

aotc_mirror *aotc_mirror_create(aotc_cuda_calls *calls, const aotc_program *program)
{
    aotc_mirror *mirror =
        program->table_bytes > 0 ? aotc_cuda_calloc(calls, 1, sizeof *mirror) : NULL;
    if (!mirror)
        return NULL;
    AOTC_CUDA(calls, cuStreamCreate, &mirror->stream, CU_STREAM_NON_BLOCKING);
    AOTC_CUDA(calls, cuMemAlloc, &mirror->memory, program->table_bytes);
    AOTC_CUDA(calls, cuMemsetD8Async, mirror->memory, 0, program->table_bytes, mirror->stream);
    return mirror;
}

void aotc_mirror_destroy(aotc_cuda_calls *calls, aotc_mirror *mirror)
{
    if (!mirror)
        return;
    AOTC_CUDA_RELEASE(calls, cuStreamSynchronize, mirror->stream);
    AOTC_CUDA_RELEASE(calls, cuStreamDestroy, mirror->stream);
    AOTC_CUDA_RELEASE(calls, cuMemFree, mirror->memory);
    free(mirror);
}

static void copy_changes(aotc_cuda_calls *calls, const aotc_tables *tables, aotc_mirror *mirror)
{
    uint64_t bytes = tables->plan->programs->table_bytes, version = atomic_load(&mirror->version);
    for (uint64_t start = 0, end; start < bytes; start = end + AOTC_TABLE_BLOCK_BYTES) {
        end = start;
        while (end < bytes && tables->block_versions[end / AOTC_TABLE_BLOCK_BYTES] > version)
            end += AOTC_TABLE_BLOCK_BYTES;
        aotc_cuda_copy(calls, aotc_device_pointer(mirror->memory + start),
                       tables->memory.start + start, (end < bytes ? end : bytes) - start,
                       mirror->stream);
    }
    AOTC_CUDA(calls, cuStreamSynchronize, mirror->stream);
    if (calls->status == AOTC_OK)
        atomic_store(&mirror->version, tables->version);
    else /* the next push may change what the queued copies read */
        AOTC_CUDA_ALWAYS(calls, cuStreamSynchronize, mirror->stream);
}

void aotc_mirror_refresh(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_tables *tables = state->instance->plan->tables;
    aotc_mirror *mirror = state->sets->resident->mirror;
    if (!mirror || calls->status != AOTC_OK || atomic_load(&mirror->version) == tables->version)
        return;
    aotc_plan_lock(tables->plan);
    if (atomic_load(&mirror->version) != tables->version)
        copy_changes(calls, tables, mirror);
    aotc_plan_unlock(tables->plan);
}

size_t aotc_weight_bytes_for_steps(const aotc_program *program)
{
    const aotc_plan *plan = program->plan;
    if (!plan->tables)
        return program->counts[AOTC_SECTION_WEIGHTS];
    int64_t end = 0;
    for (program = plan->programs; program < plan->programs + plan->program_count; program++) {
        for (uint32_t step = 0; step < program->record->steps.count; step++) {
            aotc_plan_range operands = program->steps[step].operands;
            for (uint32_t i = 0; i < operands.count; i++) {
                const aotc_plan_operand *operand = &program->operands[operands.first + i];
                if (operand->space == AOTC_SPACE_WEIGHTS)
                    end = aotc_max_i64(end,
                                       (int64_t)(operand->offset + aotc_operand_extent(operand)));
            }
        }
    }
    return (size_t)end;
}

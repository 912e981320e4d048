/* Puts a plan's weights and kernels on a device for its first instance there, and takes them off
 * with its last. Releasing the plan itself then never calls the driver. */
#include <stdlib.h>
#include <string.h>

#include "format/features.h"
#include "runtime/cuda/state.h"

enum {
    FIRST_ARCHITECTURE_WITH_EARLY_LAUNCH = 90
};

/* A cubin runs on its own major version from its minor on, and PTX on anything from its own on.
 * Returns the first of its parts. */
static const aotc_plan_module *choose_module(const aotc_program *program, uint32_t architecture)
{
    const aotc_plan_module *cubin = NULL, *ptx = NULL;
    size_t parts = aotc_program_part_count(program);
    for (size_t i = 0; i < program->counts[AOTC_SECTION_MODULES]; i += parts) {
        const aotc_plan_module *module = &program->modules[i];
        if (module->architecture > architecture)
            continue;
        if (module->format == AOTC_MODULE_PTX)
            ptx = module;
        else if (module->architecture / 10 == architecture / 10)
            cubin = module;
    }
    return cubin ? cubin : ptx;
}

static bool kernels_await(const aotc_program *program)
{
    for (size_t i = 0; i < program->counts[AOTC_SECTION_FEATURES]; i++) {
        const char *feature = aotc_program_string(program, program->features[i]);
        if (strcmp(feature, AOTC_FEATURE_CUDA_LAUNCHES) == 0)
            return true;
    }
    return false;
}

static void load_kernels(aotc_cuda_calls *calls, const aotc_program *program,
                         aotc_resident *resident)
{
    int major = 0, minor = 0;
    AOTC_CUDA(calls, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
              resident->device);
    AOTC_CUDA(calls, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
              resident->device);
    const aotc_plan_module *module = choose_module(program, (uint32_t)(major * 10 + minor));
    if (!module) {
        AOTC_CUDA_FAIL(calls, AOTC_ERR_UNSUPPORTED,
                       "the plan was built for %s, and this GPU is sm_%d%d; compile with --arch "
                       "sm_%d%d",
                       aotc_program_string(program, program->record->cpu), major, minor, major,
                       minor);
        return;
    }
    /* It is the code that counts: PTX for an older GPU has no wait in it. */
    resident->launches_early =
        module->architecture >= FIRST_ARCHITECTURE_WITH_EARLY_LAUNCH && kernels_await(program);
    size_t parts = aotc_program_part_count(program);
    resident->modules = aotc_cuda_calloc(calls, parts, sizeof(CUmodule));
    if (!resident->modules)
        return;
    resident->module_count = parts;
    for (size_t part = 0; part < resident->module_count; part++)
        AOTC_CUDA(calls, cuModuleLoadData, &resident->modules[part],
                  program->code + module[part].offset);
    for (size_t i = 0; i < program->counts[AOTC_SECTION_LAUNCHES]; i++) {
        const aotc_plan_launch *launch = &program->launches[i];
        AOTC_CUDA(calls, cuModuleGetFunction, &resident->functions[i],
                  resident->modules[launch->part], aotc_program_string(program, launch->name));
        if (launch->shared_bytes > 0)
            AOTC_CUDA(calls, cuFuncSetAttribute, resident->functions[i],
                      CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)launch->shared_bytes);
    }
}

static void unload(aotc_cuda_calls *calls, aotc_resident *resident)
{
    for (size_t part = 0; part < resident->module_count; part++)
        AOTC_CUDA_RELEASE(calls, cuModuleUnload, resident->modules[part]);
    free(resident->modules);
    if (!resident->borrows_weights) {
        AOTC_CUDA_RELEASE(calls, cuMemFree, resident->weights);
        aotc_mirror_destroy(calls, resident->mirror);
    }
    free(resident);
}

static aotc_resident *load_resident(aotc_cuda_calls *calls, const aotc_cuda_state *state)
{
    const aotc_program *program = state->instance->program;
    size_t launches = program->counts[AOTC_SECTION_LAUNCHES];
    size_t bytes = aotc_weight_bytes_for_steps(program);
    aotc_resident *resident =
        aotc_cuda_calloc(calls, 1, sizeof *resident + launches * sizeof(CUfunction));
    if (!resident)
        return NULL;
    resident->device = state->device;
    if (launches > 0)
        load_kernels(calls, program, resident);
    const aotc_resident *lender = state->sets->resident;
    if (lender) {
        resident->weights = lender->weights;
        resident->mirror = lender->mirror;
        resident->borrows_weights = true;
    } else if (bytes > 0) {
        CUstream stream = state->lanes[0].stream;
        AOTC_CUDA(calls, cuMemAlloc, &resident->weights, bytes);
        aotc_cuda_copy(calls, aotc_device_pointer(resident->weights), program->weights, bytes,
                       stream);
        AOTC_CUDA(calls, cuStreamSynchronize, stream);
    }
    if (!resident->borrows_weights)
        resident->mirror = aotc_mirror_create(calls, program);
    if (calls->status == AOTC_OK)
        return resident;
    unload(calls, resident);
    return NULL;
}

static aotc_resident **place_in_list(const aotc_cuda_state *state)
{
    aotc_resident **place = &state->instance->program->state->residents;
    while (*place && (*place)->device != state->device)
        place = &(*place)->next;
    return place;
}

void aotc_resident_join(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    if (calls->status != AOTC_OK)
        return;
    aotc_plan_lock(state->instance->plan);
    aotc_resident **place = place_in_list(state);
    if (!*place)
        *place = load_resident(calls, state);
    aotc_cuda_set_of(state)->resident = *place;
    if (*place)
        (*place)->users++;
    aotc_plan_unlock(state->instance->plan);
}

void aotc_resident_leave(aotc_cuda_calls *calls, aotc_cuda_state *state)
{
    aotc_resident *resident = aotc_cuda_set_of(state)->resident;
    if (!resident)
        return;
    aotc_plan_lock(state->instance->plan);
    if (--resident->users == 0) {
        *place_in_list(state) = resident->next;
        unload(calls, resident);
    }
    aotc_plan_unlock(state->instance->plan);
}

/* A guard's kernel copies the data, and tells the host of a fault. */
#include "codegen/cuda/printer.h"
#include "codegen/cuda/routines/parts.h"

enum {
    THREADS = 256
};

static void print_guard(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    const aotc_site *site = kernel->site;
    aotc_extent data = aotc_cuda_axis_of(site->graph, site->node->inputs[0], 0);
    aotc_extent faults = aotc_cuda_axis_of(site->graph, site->node->inputs[1], 0);
    kernel->further_outputs = ", unsigned char *has_failed";
    kernel->threads = THREADS;
    kernel->blocks = aotc_extent_ceil_div(aotc_extent_max(data, faults), THREADS);
    fprintf(kernel->out,
            "    const long long at = (long long)blockIdx.x * %d + threadIdx.x;\n"
            "    await_earlier_kernels();\n"
            "    const bool is_fault = at < %s && p1[at];\n",
            THREADS, AOTC_CUDA_EXTENT(kernel, faults));
    fprintf(kernel->out,
            "    if (at < %s) output[at] = p0[at];\n"
            "    if (__ballot_sync(~0U, is_fault) && threadIdx.x %% %d == 0) *has_failed = 1;\n",
            AOTC_CUDA_EXTENT(kernel, data), AOTC_CUDA_WARP);
}

aotc_status aotc_cuda_add_guard(aotc_cuda_module *module, aotc_plan_step *step,
                                aotc_cuda_kernel kernel, aotc_diag *diag)
{
    aotc_tensor text = aotc_tensor_of(kernel.site->graph, kernel.site->node->inputs[2]);
    const char *message = aotc_arena_format(kernel.site->scratch, "%.*s", (int)text.shape.dims[0],
                                            (const char *)text.data);
    if (!message)
        return aotc_out_of_memory(diag);
    step->flags = AOTC_STEP_GUARD;
    step->detail = aotc_image_string(module->image, message);
    return aotc_cuda_add_launch(module, step, kernel, print_guard, NULL, diag);
}

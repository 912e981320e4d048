/* A guard's kernel copies the data. On a fault it tells the host and gives zeros instead, since the
 * run goes on, and data past a limit could keep later kernels busy for long. */
#include "codegen/cuda/routines/parts.h"

enum {
    THREADS = 256,
    MOST_BLOCKS = 1024,
    MOST_SHARED_FAULTS = 4096, /* that every block reads; more are first summed up in scratch */
    SUMMING_BLOCKS = THREADS
};

/* Prints the thread's `start` in the grid, and `fails`: whether its block found any fault. */
static void print_search(aotc_cuda_kernel *kernel, const char *faults, aotc_extent count,
                         bool is_shared_out)
{
    kernel->further_outputs = ", unsigned char *has_failed";
    kernel->threads = THREADS;
    fprintf(kernel->out,
            "    const long long start = blockIdx.x * %d + threadIdx.x;\n"
            "    await_earlier_kernels();\n"
            "    bool found = false;\n"
            "    for (long long at = %s; at < %s; at += %d) found |= %s[at];\n"
            "    const bool fails = __syncthreads_or(found);\n",
            THREADS, is_shared_out ? "start" : "threadIdx.x", AOTC_CUDA_EXTENT(kernel, count),
            is_shared_out ? SUMMING_BLOCKS * THREADS : THREADS, faults);
}

static aotc_extent length_of(const aotc_site *site, int input)
{
    return aotc_cuda_axis_of(site->graph, site->node->inputs[input], 0);
}

static void print_summing(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    kernel->blocks = aotc_fixed(SUMMING_BLOCKS);
    print_search(kernel, "p1", length_of(kernel->site, 1), true);
    fputs("    if (threadIdx.x == 0) ((bool *)scratch)[blockIdx.x] = fails;\n", kernel->out);
}

static void print_guard(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    aotc_extent data = length_of(kernel->site, 0);
    kernel->blocks =
        aotc_extent_min(aotc_extent_max(aotc_extent_ceil_div(data, THREADS), 1), MOST_BLOCKS);
    if (aotc_extent_is(kernel->scratch_bytes, 0))
        print_search(kernel, "p1", length_of(kernel->site, 1), false);
    else
        print_search(kernel, "((const bool *)scratch)", aotc_fixed(SUMMING_BLOCKS), false);
    fprintf(kernel->out,
            "    if (fails && start == 0) *has_failed = true;\n"
            "    for (long long at = start; at < %s; at += %d)\n"
            "        if (fails) output[at] = {}; else output[at] = p0[at];\n",
            AOTC_CUDA_EXTENT(kernel, data), MOST_BLOCKS * THREADS);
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
    if (length_of(kernel.site, 1).example > MOST_SHARED_FAULTS) {
        kernel.scratch_bytes = aotc_fixed(SUMMING_BLOCKS);
        AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_summing, NULL, diag));
    }
    return aotc_cuda_add_launch(module, step, kernel, print_guard, NULL, diag);
}

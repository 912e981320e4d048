#include "codegen/cuda/nest_kernel.h"

#include <inttypes.h>

#include "base/checked.h"
#include "codegen/cuda/printer.h"

enum {
    /* Each of a scatter's threads looks at every row number, so more would only repeat that. */
    SCATTER_THREADS = 1 << 13
};

static const aotc_cuda_group alone = {1, 1};

/* Gives each of `rows` a group of threads, and prints the thread's `row`. */
static void lay_out_grid(aotc_cuda_kernel *kernel, int64_t rows, aotc_cuda_group group)
{
    FILE *out = kernel->out;
    fputs("    await_earlier_kernels();\n", out);
    int span = group.size * group.spacing;
    int64_t wanted = aotc_min_i64(aotc_round_up(rows * span, AOTC_CUDA_WARP), AOTC_CUDA_BLOCK);
    kernel->threads = span > AOTC_CUDA_WARP ? span : (int)wanted;
    int rows_in_block = kernel->threads / group.size;
    kernel->blocks = aotc_extent_ceil_div(rows, rows_in_block);
    const char *type = aotc_cuda_counter_type(rows);
    bool spaced = group.spacing > 1;
    int divisor = spaced ? group.spacing : group.size;
    fprintf(out, "    const %s row = (%s)blockIdx.x * %d + threadIdx.x %c %d;\n", type, type,
            rows_in_block, spaced ? '%' : '/', divisor);
    if (group.size > 1)
        fprintf(out, "    const int member = threadIdx.x %c %d;\n", spaced ? '/' : '%', divisor);
}

void aotc_cuda_print_nest(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    const aotc_site *site = kernel->site;
    /* To a GPU, testing for a border costs less than a second grid. */
    aotc_nest nest;
    if (!aotc_choose_nest(site, &nest))
        return;
    aotc_cuda_mapping mapping = aotc_cuda_choose_mapping(site, &nest);
    aotc_cuda_printer p;
    if (!aotc_cuda_printer_start(&p, kernel, &nest, mapping.group))
        return;
    int64_t rows = mapping.rows.rounds;
    lay_out_grid(kernel, rows, mapping.group);
    /* No thread may leave before a shuffle, so those past the end repeat the last row till then. */
    const char *type = aotc_cuda_counter_type(rows);
    if (mapping.group.size == 1) {
        aotc_cuda_line(&p, "if (row >= %" PRId64 ") return;", rows);
        p.product_position = aotc_cuda_define(&p, type, "row");
        aotc_cuda_bind(&p, &mapping.rows, p.product_position);
    } else {
        aotc_cuda_bind(
            &p, &mapping.rows,
            aotc_cuda_define(&p, type, "row < %" PRId64 " ? row : %" PRId64, rows, rows - 1));
        aotc_cuda_hoist(&p, nest.value, 0);
        aotc_cuda_line(&p, "if (row >= %" PRId64 "%s) return;", rows,
                       mapping.within.count > 0 ? "" : " || member > 0");
        p.group = alone;
    }
    if (mapping.within.count == 0) {
        aotc_cuda_store(&p);
        return;
    }
    aotc_cuda_scope outside =
        aotc_cuda_begin_loop(&p, &mapping.within, mapping.group.size, 0, nest.value);
    aotc_cuda_store(&p);
    aotc_cuda_end_loop(&p, &outside);
}

/* A thread owns one column of every so many rows, and applies their updates in order. The result
 * is then the same in every run, which atomic operations would not give. */
void aotc_cuda_print_scatter(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    const aotc_site *site = kernel->site;
    aotc_tensor base = aotc_tensor_of(site->graph, site->node->inputs[0]);
    int64_t height = base.shape.dims[0], width = base.shape.dims[1];
    int64_t updates = aotc_tensor_of(site->graph, site->node->inputs[1]).shape.dims[0];
    int64_t owners = 1;
    while (owners < height && owners * width < SCATTER_THREADS)
        owners *= 2;
    const char *store = "=";
    if (site->node->routine.flags & AOTC_SCATTER_ADD)
        store = base.dtype == AOTC_INT64 ? "+= (unsigned long long)" : "+=";
    lay_out_grid(kernel, owners * width, alone);
    fprintf(kernel->out,
            "    const long long height = %" PRId64 ", width = %" PRId64 ", owners = %" PRId64 ";\n"
            "    const long long owner = row / width, column = row %% width;\n"
            "    if (owner >= owners) return;\n"
            "    for (long long at = owner; at < height; at += owners)\n"
            "        output[at * width + column] = p0[at * width + column];\n"
            "    for (long long i = 0; i < %" PRId64 "; i++) {\n"
            "        const long long at = p1[i];\n"
            "        if (at >= 0 && at < height && at %% owners == owner)\n"
            "            output[at * width + column] %s p2[i * width + column];\n"
            "    }\n",
            height, width, owners, updates, store);
}

/* Chooses the launches of a suppression, from device/suppress.cuh: two for each strip of boxes. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "codegen/cuda/printer.h"
#include "codegen/cuda/routines/parts.h"

enum {
    /* As the header has them. */
    WORD = AOTC_CUDA_WARP,
    PROGRESS_WORDS = 2,
    BOX_REALS = 8,

    MOST_WORDS = 32, /* in a strip, for which a block has a thread a box */
    MOST_SHARES = WORD,
    COMPARING_THREADS = 256,
    ENOUGH_BLOCKS = 1024 /* to fill a GPU; more would only slow the launches that find no work */
};

typedef struct suppression {
    aotc_dtype dtype;
    aotc_extent problems, boxes, most_kept;
    int64_t words, shares;
    int64_t start; /* of the next strip */
} suppression;

static void start_kernel(aotc_cuda_kernel *kernel, const suppression *s, int64_t blocks_each)
{
    int64_t words_each = PROGRESS_WORDS + (s->words * (s->words + 1) * WORD);
    kernel->header = "suppress.cuh";
    kernel->further_outputs = ", unsigned char *is_kept";
    kernel->blocks =
        aotc_cuda_blocks_beyond(aotc_extent_mul(s->problems, blocks_each), s->boxes, s->start);
    kernel->scratch_bytes = aotc_extent_mul(s->problems, words_each * (int64_t)sizeof(uint32_t));
    fprintf(kernel->out,
            "    const suppression::problem<%s, %" PRId64 ", %" PRId64 "> p(blockIdx.x / %" PRId64
            ", %s, ",
            aotc_cuda_storage_type(s->dtype), s->words, s->shares, blocks_each,
            AOTC_CUDA_EXTENT(kernel, s->boxes));
    fprintf(kernel->out, "%s, p0, p1, p2, output, is_kept, scratch);\n",
            AOTC_CUDA_EXTENT(kernel, s->most_kept));
}

static void print_real(FILE *out, aotc_dtype dtype, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    fprintf(out, "(%s)__longlong_as_double(0x%" PRIx64 ")", aotc_cuda_storage_type(dtype), bits);
}

static void print_comparison(aotc_cuda_kernel *kernel, const void *context)
{
    const suppression *s = context;
    const double *reals = kernel->site->node->routine.reals;
    int64_t slabs = aotc_ceil_div(s->words * WORD, COMPARING_THREADS);
    int64_t tasks = slabs * (s->words + (s->start == 0 ? 0 : s->shares));
    /* An odd number of blocks takes turns at the slabs, whose work differs. */
    int64_t blocks =
        aotc_min_i64((ENOUGH_BLOCKS / aotc_max_i64(s->problems.example, 1)) | 1, tasks);
    kernel->threads = (int)aotc_ceil_div(s->words, slabs) * WORD;
    kernel->shared_bytes = (uint32_t)(aotc_dtype_size(s->dtype) * BOX_REALS * WORD);
    start_kernel(kernel, s, blocks);
    fprintf(kernel->out, "    p.compare<%d, %" PRId64 ", %d>({", s->start == 0, blocks,
            kernel->threads);
    print_real(kernel->out, s->dtype, reals[0]);
    fputs(", ", kernel->out);
    print_real(kernel->out, s->dtype, reals[1]);
    fputs("});\n", kernel->out);
}

static void print_settling(aotc_cuda_kernel *kernel, const void *context)
{
    const suppression *s = context;
    kernel->threads = (int)s->words * WORD;
    kernel->resident_blocks = 1;
    kernel->shared_bytes = (uint32_t)(s->words * sizeof(uint32_t));
    start_kernel(kernel, s, 1);
    fprintf(kernel->out, "    p.settle<%d>();\n", s->start == 0);
}

aotc_status aotc_cuda_add_suppress(aotc_cuda_module *module, aotc_plan_step *step,
                                   aotc_cuda_kernel kernel, aotc_diag *diag)
{
    const aotc_graph *graph = kernel.site->graph;
    const aotc_node *node = kernel.site->node;
    suppression s = {.dtype = aotc_tensor_of(graph, node->inputs[0]).dtype,
                     .problems = aotc_cuda_axis_of(graph, node->inputs[0], 0),
                     .boxes = aotc_cuda_axis_of(graph, node->inputs[0], 1),
                     .most_kept = aotc_cuda_axis_of(graph, node->outputs[0], 1)};
    int64_t most_boxes = aotc_extent_high(s.boxes), words = aotc_ceil_div(most_boxes, WORD);
    s.words = aotc_ceil_div(words, aotc_ceil_div(words, MOST_WORDS));
    s.shares = aotc_clamp_i64(aotc_extent_high(s.most_kept) / WORD, 0, MOST_SHARES - 1) + 1;
    for (; s.start < most_boxes; s.start += s.words * WORD) {
        AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_comparison, &s, diag));
        AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_settling, &s, diag));
    }
    return AOTC_OK;
}

/* Chooses the launches of an argsort, from device/sort.cuh and device/select.cuh. Open extents'
 * examples decide the method, and it is right up to their bounds. */
#include <inttypes.h>

#include "base/checked.h"
#include "codegen/cuda/printer.h"
#include "codegen/cuda/routines/parts.h"

enum {
    /* As the headers have them. */
    ITEMS = 4,
    GROUP_TEAM = 8,
    OWN_BINS = 2,
    SELECTION_TALLIES = AOTC_CUDA_WARP + 4,

    MOST_THREADS = 1024,
    LEAST_THREADS = 128,
    FLAT_THREADS = 256, /* in a block whose threads share no memory */
    LEAST_CAPACITY = ITEMS * AOTC_CUDA_WARP,
    MOST_CAPACITY = 2048,
    SELECTION_SHRINKS = 4, /* a row by this much at least, or a sort is as fast */
    KEYS_PER_THREAD = 8,   /* in a selection, where the block can have that many threads */
    GROUPS_SHRINK = 2,     /* what a block reads by this much at least, to be worth a launch */
    SHORTEST_GROUPED = 8192,
    /* Fewer keys than this leave most of a GPU idle. Runs are then short, so that more blocks sort
     * them, and merges are wide, so that there are few. */
    BUSY_KEYS = 1 << 18,
    IDLE_RUN = 1024,
    BUSY_RUN = ITEMS * MOST_THREADS,
    IDLE_WAYS = 8,
    BUSY_WAYS = 4
};

typedef struct argsort {
    aotc_extent rows, length, wanted;
    aotc_dtype dtype;
    int64_t entry_bytes;
    int64_t group, capacity;        /* of a selection */
    int64_t run, ways, source_half; /* of the next launch of a sort */
} argsort;

static int bits_to_number(int64_t count)
{
    int bits = 0;
    while ((int64_t)1 << bits < count)
        bits++;
    return bits;
}

static int64_t power_of_two_from(int64_t least)
{
    return (int64_t)1 << bits_to_number(least);
}

static void start_kernel(aotc_cuda_kernel *kernel, const argsort *a, const char *header,
                         int64_t threads, aotc_extent blocks)
{
    uint32_t flags = kernel->site->node->routine.flags;
    kernel->header = header;
    kernel->threads = (int)threads;
    kernel->blocks = aotc_cuda_blocks_beyond(blocks, a->wanted, 0);
    fprintf(kernel->out, "    const sorting::problem<%s, %d, %d> p = {p0, output, ",
            aotc_cuda_storage_type(a->dtype), (flags & AOTC_ARGSORT_DESCENDING) != 0,
            (flags & AOTC_ARGSORT_DROP_NAN) != 0);
    fprintf(kernel->out, "%s, ", AOTC_CUDA_EXTENT(kernel, a->rows));
    fprintf(kernel->out, "(int)%s, ", AOTC_CUDA_EXTENT(kernel, a->length));
    fprintf(kernel->out, "(int)%s};\n", AOTC_CUDA_EXTENT(kernel, a->wanted));
}

static aotc_extent flat_blocks(const argsort *a, aotc_extent threads_in_row)
{
    return aotc_extent_mul(a->rows, aotc_extent_ceil_div(threads_in_row, FLAT_THREADS));
}

static const char *scratch_of(const aotc_cuda_kernel *kernel)
{
    return aotc_extent_is(kernel->scratch_bytes, 0) ? "nullptr" : "scratch";
}

static void print_leaders(aotc_cuda_kernel *kernel, const void *context)
{
    const argsort *a = context;
    aotc_extent groups = aotc_extent_ceil_div(a->length, a->group);
    start_kernel(kernel, a, "select.cuh", FLAT_THREADS,
                 flat_blocks(a, aotc_extent_mul(groups, GROUP_TEAM)));
    fprintf(kernel->out, "    sorting::find_leaders<%" PRId64 ", %d>(p, scratch);\n", a->group,
            kernel->threads);
}

static void print_selection(aotc_cuda_kernel *kernel, const void *context)
{
    const argsort *a = context;
    int64_t keys = aotc_max_i64(a->length.example / a->group, a->capacity * a->group);
    int64_t least = aotc_max_i64(LEAST_THREADS, a->capacity / ITEMS);
    int64_t threads =
        aotc_clamp_i64(power_of_two_from(keys / KEYS_PER_THREAD), least, MOST_THREADS);
    start_kernel(kernel, a, "select.cuh", threads, a->rows);
    int64_t bins = OWN_BINS * threads, integers = a->capacity + bins + SELECTION_TALLIES;
    kernel->shared_bytes =
        (uint32_t)((a->capacity * a->entry_bytes) + (integers * sizeof(int32_t)));
    fprintf(kernel->out, "    sorting::select<%" PRId64 ", %" PRId64 ", %d, %d>(p, %s);\n",
            a->group, a->capacity, bits_to_number(bins),
            bits_to_number(aotc_extent_high(a->length)), scratch_of(kernel));
}

static void print_runs(aotc_cuda_kernel *kernel, const void *context)
{
    const argsort *a = context;
    int64_t team = a->run / ITEMS, threads = aotc_max_i64(team, LEAST_THREADS);
    aotc_extent teams = aotc_extent_mul(a->rows, aotc_extent_ceil_div(a->length, a->run));
    start_kernel(kernel, a, "sort.cuh", threads, aotc_extent_ceil_div(teams, threads / team));
    if (team > AOTC_CUDA_WARP)
        kernel->shared_bytes = (uint32_t)(a->entry_bytes * ITEMS * threads);
    fprintf(kernel->out, "    sorting::sort_runs<%" PRId64 ", %d>(p, %s);\n", a->run,
            kernel->threads, scratch_of(kernel));
}

static void print_merge(aotc_cuda_kernel *kernel, const void *context)
{
    const argsort *a = context;
    aotc_extent stored = aotc_extent_mul(aotc_extent_ceil_div(a->length, a->run),
                                         aotc_extent_min(a->wanted, a->run));
    start_kernel(kernel, a, "sort.cuh", FLAT_THREADS,
                 aotc_cuda_blocks_beyond(flat_blocks(a, stored), a->length, a->run));
    fprintf(kernel->out,
            "    sorting::merge_runs<%" PRId64 ", %" PRId64 ", %d>(p, scratch, %" PRId64 ");\n",
            a->run, a->ways, kernel->threads, a->source_half);
}

static aotc_extent bytes_of_entries(const argsort *a, aotc_extent entries_in_row)
{
    return aotc_extent_mul(aotc_extent_mul(a->rows, entries_in_row), a->entry_bytes);
}

/* A block reads each group's leader, and then the keys of about as many groups as are wanted. */
static int64_t choose_group(int64_t length, int64_t capacity)
{
    int64_t group = GROUP_TEAM;
    while (2 * group * group * capacity < length)
        group *= 2;
    int64_t read = (length / group) + (capacity * group);
    return length >= SHORTEST_GROUPED && read * GROUPS_SHRINK <= length ? group : 1;
}

static aotc_status add_selection(aotc_cuda_module *module, aotc_plan_step *step,
                                 aotc_cuda_kernel kernel, argsort *a, aotc_diag *diag)
{
    a->group = choose_group(a->length.example, a->capacity);
    if (a->group > 1) {
        kernel.scratch_bytes = bytes_of_entries(a, aotc_extent_ceil_div(a->length, a->group));
        AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_leaders, a, diag));
    }
    return aotc_cuda_add_launch(module, step, kernel, print_selection, a, diag);
}

static aotc_status add_sort(aotc_cuda_module *module, aotc_plan_step *step, aotc_cuda_kernel kernel,
                            argsort *a, aotc_diag *diag)
{
    bool is_busy = a->rows.example * a->length.example >= BUSY_KEYS;
    int64_t ways = is_busy ? BUSY_WAYS : IDLE_WAYS, longest = aotc_extent_high(a->length);
    a->run =
        aotc_clamp_i64(power_of_two_from(a->length.example), ITEMS, is_busy ? BUSY_RUN : IDLE_RUN);
    int halves = (longest > a->run) + (longest > a->run * ways);
    kernel.scratch_bytes = bytes_of_entries(a, aotc_extent_mul(a->length, halves));
    AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_runs, a, diag));
    for (; a->run < longest; a->run *= ways, a->source_half = 1 - a->source_half) {
        a->ways = aotc_min_i64(ways, aotc_ceil_div(longest, a->run));
        AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_merge, a, diag));
    }
    return AOTC_OK;
}

aotc_status aotc_cuda_add_argsort(aotc_cuda_module *module, aotc_plan_step *step,
                                  aotc_cuda_kernel kernel, aotc_diag *diag)
{
    const aotc_graph *graph = kernel.site->graph;
    const aotc_node *node = kernel.site->node;
    argsort a = {.rows = aotc_cuda_axis_of(graph, node->inputs[0], 0),
                 .length = aotc_cuda_axis_of(graph, node->inputs[0], 1),
                 .wanted = aotc_cuda_axis_of(graph, node->outputs[0], 1),
                 .dtype = aotc_tensor_of(graph, node->inputs[0]).dtype};
    a.entry_bytes = 2 * (int64_t)aotc_dtype_size(a.dtype);
    int64_t most_wanted = aotc_min_i64(aotc_extent_high(a.wanted), aotc_extent_high(a.length));
    a.capacity = aotc_max_i64(power_of_two_from(most_wanted), LEAST_CAPACITY);
    if (a.capacity <= MOST_CAPACITY && a.capacity * SELECTION_SHRINKS <= a.length.example)
        return add_selection(module, step, kernel, &a, diag);
    return add_sort(module, step, kernel, &a, diag);
}

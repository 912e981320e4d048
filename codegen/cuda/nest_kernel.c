#include "codegen/cuda/nest_kernel.h"

#include <assert.h>
#include <inttypes.h>

#include "base/checked.h"
#include "codegen/cuda/reduction.h"
#include "codegen/cuda/transposition.h"
#include "ir/access.h"

enum {
    /* With this many elements, a thread has to ask for 16 bytes at once to keep the memory busy. */
    MANY_ELEMENTS = 1 << 19,
    /* Of a row's elements, a thread stores this many rounds at once. */
    STORED_TURNS = 4,
    /* The constants for more elements than this would hold too many registers. */
    MAX_EARLY_ELEMENTS = 8,
    /* Each of a scatter's threads looks at every row number, so more would only repeat that. */
    SCATTER_THREADS = 1 << 13
};

static void await(const aotc_cuda_printer *p)
{
    aotc_cuda_line(p, "await_earlier_kernels();");
}

/* The context is a nest that does not reduce. */
static void print_elements(aotc_cuda_kernel *kernel, const void *context)
{
    const aotc_nest *nest = context;
    aotc_cuda_printer p;
    if (!aotc_cuda_printer_start(&p, kernel, nest))
        return;
    aotc_cuda_loop all = aotc_cuda_loop_over(nest, ((uint64_t)1 << nest->box.rank) - 1);
    bool is_large = all.rounds.example >= MANY_ELEMENTS;
    all = aotc_cuda_vectorise(kernel->site, nest, all,
                              is_large ? AOTC_CUDA_MAX_LANES : AOTC_CUDA_LANES);
    int count = 1;
    if (is_large && all.lanes == 1)
        count = (int)aotc_min_i64(AOTC_CUDA_LANES, aotc_cuda_most_turns(nest, 1));
    kernel->threads = aotc_cuda_block_size(all.rounds.example / count);
    int in_block = kernel->threads * count;
    kernel->blocks = aotc_extent_ceil_div(all.rounds, in_block);

    const char *type = aotc_cuda_counter_type(all.rounds);
    aotc_cuda_share share = {
        .first = aotc_cuda_define(&p, type, "(%s)blockIdx.x * %d + threadIdx.x", type, in_block),
        .first_end = aotc_extent_sub(all.rounds, in_block - kernel->threads),
        .step = aotc_fixed(kernel->threads),
        .count = count};
    if (!aotc_extent_divides(in_block, all.rounds, NULL)) {
        aotc_cuda_line(&p, "if (t%u >= %s) return;", share.first,
                       AOTC_CUDA_EXTENT(kernel, all.rounds));
        share.first_end = all.rounds;
    }
    aotc_cuda_turns turns;
    aotc_cuda_take_turns(&p, &all, share, &turns);
    aotc_cuda_load_turns_early(&p, &turns);
    await(&p);
    aotc_cuda_store_turns(&p, &turns);
}

/* One launch of a nest that reduces. */
typedef struct stage {
    aotc_nest nest;
    aotc_cuda_mapping mapping;
    uint32_t split; /* the reduction whose parts it works out, or AOTC_NONE in the last */
} stage;

/* Gives each row its groups, and names the thread's place. No thread may leave before a shuffle, so
 * those past the end repeat the last row. Returns the name of a flag that is false for those. */
static unsigned lay_out_grid(aotc_cuda_kernel *kernel, aotc_cuda_printer *p, aotc_extent parts,
                             aotc_cuda_sharing *s)
{
    const aotc_cuda_mapping *m = s->mapping;
    int rows_in_block = m->threads / m->group.size;
    aotc_extent wanted = aotc_extent_mul(aotc_extent_min(m->within.rounds, 1), parts);
    kernel->threads = m->threads;
    kernel->blocks = aotc_extent_mul(aotc_extent_ceil_div(m->rows.rounds, rows_in_block), wanted);
    const char *type = aotc_cuda_counter_type(m->rows.rounds);
    int spacing = m->group.spacing, span = m->group.size * spacing;
    unsigned block = aotc_cuda_define(p, "int", "blockIdx.x");
    s->part = aotc_cuda_take_digit(p, &block, parts, parts);
    s->member = aotc_cuda_define(p, "int", "threadIdx.x %% %d / %d", span, spacing);
    unsigned row =
        aotc_cuda_define(p, type, "(%s)t%u * %d + threadIdx.x / %d * %d + threadIdx.x %% %d", type,
                         block, rows_in_block, span, spacing, spacing);
    aotc_extent_text rows = aotc_cuda_name_extent(kernel, m->rows.rounds);
    unsigned exists = aotc_extent_divides(rows_in_block, m->rows.rounds, NULL)
                          ? aotc_cuda_define(p, "bool", "true")
                          : aotc_cuda_define(p, "bool", "t%u < %s", row, rows.text);
    s->row = aotc_cuda_define(p, type, "t%u ? t%u : %s - 1", exists, row, rows.text);
    aotc_cuda_bind(p, &m->rows, s->row);
    return exists;
}

static void store_row(aotc_cuda_printer *p, const aotc_cuda_sharing *s)
{
    const aotc_cuda_mapping *m = s->mapping;
    aotc_extent rounds = m->within.rounds;
    aotc_cuda_share share = {.first_end = rounds,
                             .step = aotc_extent_mul(aotc_cuda_parts(m), m->group.size)};
    int most = aotc_cuda_most_turns(p->nest, m->rows.lanes * m->within.lanes);
    share.count = (int)aotc_clamp_i64(aotc_ceil_div(rounds.example, share.step.example), 1,
                                      aotc_min_i64(most, STORED_TURNS));
    unsigned first =
        aotc_cuda_define(p, "int", "t%u * %d + t%u", s->part, m->group.size, s->member);
    aotc_cuda_scope outside;
    share.first = aotc_cuda_begin_loop(p, first, rounds, aotc_extent_mul(share.step, share.count),
                                       0, &outside);
    aotc_cuda_turns turns;
    aotc_cuda_take_turns(p, &m->within, share, &turns);
    aotc_cuda_store_turns(p, &turns);
    aotc_cuda_end_loop(p, &outside);
}

static void keep_row(aotc_cuda_printer *p, const aotc_cuda_sharing *s)
{
    const aotc_cuda_mapping *m = s->mapping;
    aotc_cuda_share share = {.first = s->member,
                             .first_end = aotc_fixed(m->group.size),
                             .step = aotc_fixed(m->group.size),
                             .count = (int)aotc_ceil_div(m->kept.rounds.example, m->group.size)};
    aotc_cuda_take_turns(p, &m->kept, share, s->kept);
    if (share.count * m->kept.lanes * m->rows.lanes <= MAX_EARLY_ELEMENTS)
        aotc_cuda_load_turns_early(p, s->kept);
}

static void print_stage(aotc_cuda_kernel *kernel, const void *context)
{
    const stage *own = context;
    const aotc_cuda_mapping *m = &own->mapping;
    aotc_cuda_printer p;
    if (!aotc_cuda_printer_start(&p, kernel, &own->nest))
        return;
    aotc_cuda_turns kept;
    aotc_cuda_sharing s = {.mapping = m, .kept = m->kept.count > 0 ? &kept : NULL};
    bool is_last = own->split == AOTC_NONE;
    unsigned exists = lay_out_grid(
        kernel, &p, is_last && m->within.count == 0 ? aotc_fixed(1) : aotc_cuda_parts(m), &s);
    kernel->scratch_bytes = aotc_cuda_bytes_of_parts(&own->nest, m);
    aotc_cuda_load_early(&p);
    if (s.kept)
        keep_row(&p, &s);
    await(&p);
    p.scope.sharing = &s;
    unsigned leads = aotc_cuda_define(&p, "bool", "t%u && t%u == 0", exists, s.member);
    if (!is_last) {
        aotc_cuda_reduce_part(&p, own->split, leads);
        return;
    }
    aotc_cuda_hoist(&p, own->nest.value, 0);
    aotc_cuda_line(&p, "if (!t%u) return;", m->within.count > 0 ? exists : leads);
    p.scope.sharing = NULL;
    if (m->within.count == 0)
        aotc_cuda_store(&p);
    else if (s.kept)
        aotc_cuda_store_turns(&p, s.kept);
    else
        store_row(&p, &s);
}

aotc_status aotc_cuda_add_nest(aotc_cuda_module *module, aotc_plan_step *step,
                               aotc_cuda_kernel kernel, aotc_diag *diag)
{
    const aotc_site *site = kernel.site;
    kernel.resident_blocks = AOTC_CUDA_ANY_REGISTERS;
    /* To a GPU, testing for a border costs less than a second grid. */
    stage s = {0};
    if (!aotc_choose_nest(site, &s.nest))
        return aotc_graph_status(site->graph, diag);
    if (!aotc_body_reduces(&s.nest.flat.body)) {
        aotc_cuda_transposition t;
        if (aotc_cuda_find_transposition(&kernel, &s.nest, &t))
            return aotc_cuda_add_launch(module, step, kernel, aotc_cuda_print_transposition, &t,
                                        diag);
        return aotc_cuda_add_launch(module, step, kernel, print_elements, &s.nest, diag);
    }
    assert(!kernel.follows_library);
    s.mapping = aotc_cuda_choose_mapping(site, &s.nest);
    for (s.split = 0; s.split < s.nest.flat.body.term_count; s.split++) {
        if (aotc_cuda_is_split(&s.nest, &s.mapping, &s.nest.flat.body.terms[s.split]))
            AOTC_TRY(aotc_cuda_add_launch(module, step, kernel, print_stage, &s, diag));
    }
    s.split = AOTC_NONE;
    return aotc_cuda_add_launch(module, step, kernel, print_stage, &s, diag);
}

/* A thread owns one column of every so many rows, and applies their updates in order. The result
 * is then the same in every run, which atomic operations would not give. No 16-bit numbers are
 * added: the routine's signature allows none. */
void aotc_cuda_print_scatter(aotc_cuda_kernel *kernel, const void *context)
{
    (void)context;
    const aotc_site *site = kernel->site;
    aotc_tensor base = aotc_tensor_of(site->graph, site->node->inputs[0]);
    aotc_extent height = aotc_axis(&base.shape, 0), width = aotc_axis(&base.shape, 1);
    int64_t owners = 1;
    while (owners < height.example && owners * aotc_max_i64(width.example, 1) < SCATTER_THREADS)
        owners *= 2;
    const char *store = "=";
    if (site->node->routine.flags & AOTC_SCATTER_ADD)
        store = base.dtype == AOTC_INT64 ? "+= (unsigned long long)" : "+=";
    kernel->threads = aotc_cuda_block_size(owners * width.example);
    kernel->blocks = aotc_extent_ceil_div(aotc_extent_mul(width, owners), kernel->threads);
    fprintf(kernel->out, "    const long long height = %s", AOTC_CUDA_EXTENT(kernel, height));
    fprintf(kernel->out, ", width = %s", AOTC_CUDA_EXTENT(kernel, width));
    fprintf(
        kernel->out,
        ", updates = %s, owners = %" PRId64 ";\n"
        "    const long long thread = (long long)blockIdx.x * %d + threadIdx.x;\n"
        "    const long long owner = thread / width, column = thread %% width;\n"
        "    if (owner >= owners) return;\n"
        "    await_earlier_kernels();\n"
        "    for (long long at = owner; at < height; at += owners)\n"
        "        output[at * width + column] = p0[at * width + column];\n"
        "    for (long long i = 0; i < updates; i++) {\n"
        "        const long long at = p1[i];\n"
        "        if (at >= 0 && at < height && at %% owners == owner)\n"
        "            output[at * width + column] %s p2[i * width + column];\n"
        "    }\n",
        AOTC_CUDA_EXTENT(kernel, aotc_axis(aotc_shape_of(site->graph, site->node->inputs[1]), 0)),
        owners, kernel->threads, store);
}

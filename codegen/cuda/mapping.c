#include "codegen/cuda/mapping.h"

#include <math.h>

#include "base/checked.h"
#include "codegen/cuda/one_row.h"

/* An H100's, by its data sheet. */
enum {
    MULTIPROCESSORS = 132,
    RESIDENT_THREADS = 1536, /* of one, with a usual kernel's registers */
    RESIDENT_BLOCKS = 32,
    LINE_BYTES = 128
};

/* Costs in cycles, reasoned and not measured. These keep a multiprocessor busy, for each warp. */
enum {
    START_CYCLES = 8,
    ACCESS_CYCLES = 2,
    DIVISION_CYCLES = 3, /* where a group shares a loop of several variables */
    LANE_CYCLES = 1,     /* for the arithmetic on an element */
    LINE_CYCLES = 2,     /* for each line of the cache that an access touches */
    EXCHANGE_CYCLES = 2
};

/* These make one thread wait. */
enum {
    MEMORY_LATENCY = 500,
    ARITHMETIC_LATENCY = 8, /* for each of the above cycles, but for those of lines */
    SHUFFLE_LATENCY = 25,
    BARRIER_LATENCY = 80,
    LAUNCH_LATENCY = 2500
};

enum {
    LOADS_IN_FLIGHT = 8,
    /* A reduction that stops early, as over a sparse row, is taken to go no further than this. */
    LIKELY_BOUNDED_ROUNDS = 32,
    /* Terms times the elements that a thread takes side by side. More are slow to compile. */
    MAX_UNROLLED_TERMS = 2048,
    /* Of a row, in a block's registers. */
    MAX_KEPT_ELEMENTS = 8192,
    MAX_PARTS = 1024,
    SMALL_BLOCK = 64
};

static const aotc_cuda_group groups[] = {{1, 1},  {2, 1},  {4, 1},   {8, 1},   {16, 1},  {32, 1},
                                         {64, 1}, {96, 1}, {128, 1}, {192, 1}, {256, 1}, {512, 1},
                                         {4, 8},  {8, 8},  {16, 8},  {32, 8},  {64, 8},  {8, 32}};

int aotc_cuda_most_turns(const aotc_nest *nest, int lanes)
{
    int64_t elements = MAX_UNROLLED_TERMS / nest->flat.body.term_count;
    return (int)aotc_max_i64(aotc_min_i64(elements, AOTC_CUDA_MAX_TURNS) / lanes, 1);
}

int aotc_cuda_block_size(int64_t threads)
{
    int size = AOTC_CUDA_BLOCK;
    while (size > SMALL_BLOCK && threads < (int64_t)size * MULTIPROCESSORS)
        size /= 2;
    return size;
}

aotc_extent aotc_cuda_parts(const aotc_cuda_mapping *mapping)
{
    aotc_extent rows = mapping->rows.rounds;
    if (mapping->parts == 1)
        return aotc_fixed(1);
    aotc_extent fair =
        aotc_extent_div(aotc_max_i64(rows.example, 1) * mapping->parts, aotc_extent_max(rows, 1));
    return aotc_extent_max(aotc_extent_min(fair, mapping->parts), 1);
}

bool aotc_cuda_is_split(const aotc_nest *nest, const aotc_cuda_mapping *mapping,
                        const aotc_term *term)
{
    uint32_t item;
    return mapping->parts > 1 && aotc_op_is_reduction(term->op) &&
           !(term->vars & ~aotc_cuda_loop_variables(&mapping->rows)) &&
           aotc_reduction_is_whole(nest->flat.body.terms, term) &&
           aotc_cuda_shared_loop(nest, term, &item).rounds.example >=
               (int64_t)mapping->group.size * mapping->parts;
}

/* Whether most of the loads that move with `var` move from one element to the next. */
static bool reads_along(const aotc_body *body, int var)
{
    int majority = 0;
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        if (term->op != AOTC_OP_LOAD || !aotc_term_uses(term, var))
            continue;
        uint32_t offset = aotc_flat_offset(body->terms, term);
        majority += aotc_term_steps_by(body->terms, offset, var, 1) ? 1 : -1;
    }
    return majority > 0;
}

/* A thread's way through a loop. */
typedef struct sweep {
    int64_t elements; /* that a group can share */
    double weight;    /* rounds of inner reductions for each, or 1 */
    int lanes;        /* the most that it can take */
    bool along_memory, divides;
} sweep;

/* A reduction that lies in no other's loop. */
typedef struct outer_reduction {
    uint64_t vars;
    bool is_whole;
    sweep sweep;
} outer_reduction;

typedef struct chooser {
    const aotc_site *site;
    const aotc_nest *nest;
    AOTC_LIST(outer_reduction) reductions;
    int row_var; /* that all loops along a row have, or -1 */
    aotc_cuda_mapping best;
    double least;
} chooser;

static sweep sweep_of(const chooser *c, const aotc_term *reduction, double work)
{
    const aotc_body *body = &c->nest->flat.body;
    uint32_t item;
    aotc_cuda_loop loop = aotc_cuda_shared_loop(c->nest, reduction, &item);
    sweep s = {.elements = aotc_max_i64(loop.rounds.example, 1),
               .lanes = 1,
               .along_memory = reads_along(body, loop.vars[loop.count - 1]),
               .divides = loop.count > 1};
    if (aotc_reduction_is_whole(body->terms, reduction))
        s.lanes = aotc_cuda_vectorise(c->site, c->nest, loop, AOTC_CUDA_MAX_LANES).lanes;
    else
        s.elements = aotc_min_i64(s.elements, LIKELY_BOUNDED_ROUNDS);
    s.weight = work / (double)s.elements;
    return s;
}

static void list_reductions(chooser *c)
{
    const aotc_body *body = &c->nest->flat.body;
    int rank = c->nest->box.rank;
    double inside[AOTC_MAX_VARS] = {0}; /* work in one round of each variable's loop */
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        if (!aotc_op_is_reduction(term->op))
            continue;
        int var = aotc_reduction_variable(body->terms, term);
        bool whole = aotc_reduction_is_whole(body->terms, term);
        int64_t rounds =
            aotc_clamp_i64(body->extents[var], 1, whole ? INT64_MAX : LIKELY_BOUNDED_ROUNDS);
        double work = (double)rounds * fmax(inside[var], 1);
        for (int outer = rank; outer < AOTC_MAX_VARS; outer++)
            inside[outer] += aotc_term_uses(term, outer) ? work : 0;
        if (term->vars >> rank)
            continue;
        outer_reduction found = {term->vars, whole, sweep_of(c, term, work)};
        if (!aotc_list_push(c->site->scratch, &c->reductions, found))
            aotc_graph_fail(c->site->graph, AOTC_ERR_MEMORY, "out of memory");
    }
}

/* Of one warp: how long it keeps its multiprocessor busy, and how long it waits. */
typedef struct cost {
    double busy, waiting;
} cost;

/* A run through memory suits neighbours that are in one group, and a stride suits neighbours that
 * each have their own row. A vector has 16 bytes however many lanes. */
static double lines_touched(const aotc_cuda_mapping *m, sweep s, int lanes)
{
    int members = (int)aotc_min_i64(m->group.size, AOTC_CUDA_WARP / m->group.spacing);
    int rows = AOTC_CUDA_WARP / members;
    double bytes = (double)sizeof(float) * fmin(lanes, AOTC_CUDA_LANES);
    if (!s.along_memory)
        return members * ceil(rows * bytes / LINE_BYTES);
    return fmin(rows * ceil(members * bytes / LINE_BYTES),
                ceil(rows * (double)s.elements * bytes / lanes / LINE_BYTES));
}

static void add_sweep(cost *total, const aotc_cuda_mapping *m, sweep s, int sharers, bool loads)
{
    int own_lanes = (int)aotc_min_i64(s.lanes, m->lanes), lanes = own_lanes * m->rows.lanes;
    double accesses = (double)aotc_ceil_div(s.elements, (int64_t)own_lanes * sharers) * s.weight;
    int division = s.divides && sharers > 1 ? DIVISION_CYCLES : 0;
    double arithmetic = accesses * (lanes * LANE_CYCLES + (loads ? ACCESS_CYCLES + division : 0));
    total->busy += arithmetic;
    total->waiting += arithmetic * ARITHMETIC_LATENCY;
    if (!loads)
        return;
    total->busy += accesses * lines_touched(m, s, lanes) * LINE_CYCLES;
    total->waiting +=
        MEMORY_LATENCY * (m->kept.count > 0 ? 1 : fmax(accesses / LOADS_IN_FLIGHT, 1));
}

static void add_join(cost *total, const aotc_cuda_mapping *m)
{
    int span = m->group.size * m->group.spacing, warps = span / AOTC_CUDA_WARP;
    double shuffles = log2(fmin(span, AOTC_CUDA_WARP) / m->group.spacing);
    total->busy += (shuffles + (warps > 1 ? warps : 0)) * m->rows.lanes * EXCHANGE_CYCLES;
    total->waiting += shuffles * SHUFFLE_LATENCY + (warps > 1 ? BARRIER_LATENCY : 0);
}

/* In cycles. */
static double estimate(const chooser *c, const aotc_cuda_mapping *m)
{
    uint64_t row_vars = aotc_cuda_loop_variables(&m->rows);
    int sharers = m->group.size * m->parts, launches = 0;
    cost total = {START_CYCLES};
    sweep stores = {m->within.rounds.example * m->within.lanes, 1, m->within.lanes,
                    !(row_vars >> aotc_max_i64(c->nest->box.rank - 1, 0) & 1)};
    for (size_t i = 0; i < c->reductions.count; i++) {
        const outer_reduction *r = &c->reductions.items[i];
        if (r->vars & ~row_vars) {
            stores.weight += (double)r->sweep.elements * r->sweep.weight;
            continue;
        }
        bool is_split = m->parts > 1 && r->is_whole && r->sweep.elements >= sharers;
        add_sweep(&total, m, r->sweep, is_split ? sharers : m->group.size,
                  m->kept.count == 0 || i == 0);
        add_join(&total, m);
        launches += is_split;
    }
    if (m->within.count > 0)
        add_sweep(&total, m, stores, sharers, true);
    double rows = fmax((double)m->rows.rounds.example, 1);
    double blocks = ceil(rows * m->group.size / m->threads) * m->parts;
    double blocks_each = ceil(blocks / MULTIPROCESSORS);
    double waves =
        fmax(blocks_each / fmin(RESIDENT_BLOCKS, (double)RESIDENT_THREADS / m->threads), 1);
    return total.busy * blocks_each * m->threads / AOTC_CUDA_WARP + total.waiting * waves +
           launches * LAUNCH_LATENCY;
}

static void keep_row_if_it_fits(const chooser *c, aotc_cuda_mapping *m)
{
    if (c->row_var < 0)
        return;
    aotc_cuda_loop row = aotc_cuda_loop_over(c->nest, (uint64_t)1 << c->row_var);
    row = aotc_cuda_vectorise(c->site, c->nest, row, m->lanes);
    int lanes = row.lanes * m->rows.lanes;
    int64_t turns = aotc_ceil_div(aotc_extent_high(row.rounds), m->group.size);
    if (!aotc_extent_is_open(row.rounds) && turns <= aotc_cuda_most_turns(c->nest, lanes) &&
        turns * lanes * m->threads <= MAX_KEPT_ELEMENTS)
        m->kept = row;
}

static void try_groups(chooser *c, aotc_cuda_mapping plain)
{
    for (size_t g = 0; g < AOTC_COUNT(groups); g++) {
        aotc_cuda_mapping m = plain;
        m.group = groups[g];
        int span = m.group.size * m.group.spacing;
        int warps = span / AOTC_CUDA_WARP;
        size_t totals = c->reductions.count * (size_t)(warps * m.group.spacing * m.rows.lanes);
        if (warps > 1 && totals * sizeof(double) > AOTC_CUDA_MAX_STATIC_SHARED_BYTES)
            continue;
        m.threads = span > AOTC_CUDA_WARP
                        ? span
                        : aotc_cuda_block_size(m.rows.rounds.example * m.group.size);
        keep_row_if_it_fits(c, &m);
        int most_parts = span >= AOTC_CUDA_BLOCK && m.kept.count == 0 ? MAX_PARTS : 1;
        for (m.parts = 1; m.parts <= most_parts; m.parts *= 2) {
            double cycles = estimate(c, &m);
            if (cycles < c->least) {
                c->least = cycles;
                c->best = m;
            }
        }
    }
}

/* Either the rows have lanes or the loops along them, never both. */
static void try_rows(chooser *c, uint64_t row_vars)
{
    uint64_t all_vars = ((uint64_t)1 << c->nest->box.rank) - 1;
    aotc_cuda_mapping plain = {.rows = aotc_cuda_loop_over(c->nest, all_vars & row_vars),
                               .within = aotc_cuda_loop_over(c->nest, all_vars & ~row_vars),
                               .lanes = 1};
    bool ends_in_rows = (all_vars & row_vars) > (all_vars & ~row_vars);
    try_groups(c, plain);
    for (int lanes = AOTC_CUDA_LANES; lanes <= AOTC_CUDA_MAX_LANES; lanes *= 2) {
        aotc_cuda_mapping along = plain, across = plain;
        along.lanes = lanes;
        if (!ends_in_rows)
            along.within = aotc_cuda_vectorise(c->site, c->nest, plain.within, lanes);
        try_groups(c, along);
        across.rows = aotc_cuda_vectorise(c->site, c->nest, plain.rows, lanes);
        if (ends_in_rows && across.rows.lanes == lanes)
            try_groups(c, across);
    }
}

aotc_cuda_mapping aotc_cuda_choose_mapping(const aotc_site *site, aotc_nest *nest)
{
    chooser c = {.site = site,
                 .nest = nest,
                 .row_var = aotc_cuda_unite_row_variables(site, nest),
                 .least = INFINITY};
    list_reductions(&c);
    try_rows(&c, c.row_var < 0 ? UINT64_MAX : ~((uint64_t)1 << c.row_var));
    for (size_t i = 0; c.row_var < 0 && i < c.reductions.count; i++) {
        size_t first = 0;
        while (c.reductions.items[first].vars != c.reductions.items[i].vars)
            first++;
        if (first == i)
            try_rows(&c, c.reductions.items[i].vars);
    }
    return c.best;
}

/* A thread keeps a total for each lane. Where a group shares the loop, its totals are joined by
 * shuffles within each warp and through shared memory between warps, always in the same order. */
#include "codegen/cuda/reduction.h"

#include "base/checked.h"

enum {
    /* A float32 total of more numbers than this would lose digits that MXNet keeps. */
    MAX_FLOAT_ROUNDS = 1024,
    /* Of a loop that a group shares. */
    MAX_TURNS = 8
};

typedef struct reducer {
    aotc_cuda_printer *p;
    const aotc_term *term;
    const aotc_cuda_sharing *sharing; /* or NULL */
    aotc_cuda_loop loop;
    uint32_t item;
    aotc_extent sharers;
    bool widened; /* float32 items go into a double */
    const char *total_type;
    int lanes;
    unsigned totals[AOTC_CUDA_MAX_LANES];
} reducer;

static const char *identity(const aotc_term *term)
{
    bool real = aotc_type_is_float(term->type);
    switch (term->op) {
    case AOTC_OP_SUM: return "0";
    case AOTC_OP_PROD: return "1";
    case AOTC_OP_LEAST:
        if (real)
            return "__int_as_float(0x7f800000)";
        return aotc_fits_int32(term) ? "2147483647" : "9223372036854775807";
    default:
        if (real)
            return "-__int_as_float(0x7f800000)";
        return aotc_fits_int32(term) ? "-2147483647 - 1" : "-9223372036854775807 - 1";
    }
}

static unsigned start_total(const reducer *r)
{
    unsigned total = ++r->p->name_count;
    aotc_cuda_line(r->p, "%s t%u = %s;", r->total_type, total, identity(r->term));
    return total;
}

static void join(const reducer *r, unsigned total, unsigned item)
{
    aotc_op op = r->term->op;
    if (op == AOTC_OP_SUM || op == AOTC_OP_PROD)
        aotc_cuda_line(r->p, "t%u %c= %st%u;", total, op == AOTC_OP_SUM ? '+' : '*',
                       r->term->type == AOTC_TYPE_INT ? "(unsigned long long)" : "", item);
    else
        aotc_cuda_line(r->p, "t%u = t%u %c t%u ? t%u : t%u;", total, item,
                       op == AOTC_OP_LEAST ? '<' : '>', total, item, total);
}

static bool multiplies_and_adds(const reducer *r)
{
    const aotc_term *item = &r->p->terms[r->item];
    return r->term->op == AOTC_OP_SUM && item->op == AOTC_OP_MUL && item->type != AOTC_TYPE_INT &&
           !r->widened;
}

static void evaluate_item(const reducer *r)
{
    for (int i = 0; i < 2; i++)
        aotc_cuda_evaluate_lanes(r->p,
                                 multiplies_and_adds(r) ? r->p->terms[r->item].args[i] : r->item);
}

/* Either the totals or the loop has lanes, never both. */
static void take_item(const reducer *r)
{
    const aotc_term *item = &r->p->terms[r->item];
    for (int lane = 0; lane < r->lanes * r->loop.lanes; lane++) {
        unsigned total = r->totals[lane % r->lanes];
        if (!multiplies_and_adds(r)) {
            join(r, total, aotc_cuda_evaluate(r->p, r->item, lane));
            continue;
        }
        unsigned a = aotc_cuda_evaluate(r->p, item->args[0], lane);
        unsigned b = aotc_cuda_evaluate(r->p, item->args[1], lane);
        aotc_cuda_line(r->p, "t%u = fma%s(t%u, t%u, t%u);", total,
                       item->type == AOTC_TYPE_F32 ? "f" : "", a, b, total);
    }
}

/* Each reduction has an array of its own, so one barrier is enough. */
static void join_warps(reducer *r, int warps, int spacing)
{
    aotc_cuda_printer *p = r->p;
    unsigned shared = ++p->name_count;
    unsigned column = aotc_cuda_define(p, "int", "threadIdx.x %% %d", spacing);
    unsigned leads = aotc_cuda_define(p, "bool", "threadIdx.x %% %d < %d", AOTC_CUDA_WARP, spacing);
    aotc_cuda_line(p, "__shared__ %s t%u[%d][%d][%d];", r->total_type, shared, r->lanes, warps,
                   spacing);
    for (int lane = 0; lane < r->lanes; lane++)
        aotc_cuda_line(p, "if (t%u) t%u[%d][threadIdx.x / %d][t%u] = t%u;", leads, shared, lane,
                       AOTC_CUDA_WARP, column, r->totals[lane]);
    aotc_cuda_line(p, "__syncthreads();");
    for (int lane = 0; lane < r->lanes; lane++) {
        r->totals[lane] = start_total(r);
        for (int warp = 0; warp < warps; warp++)
            join(
                r, r->totals[lane],
                aotc_cuda_define(p, r->total_type, "t%u[%d][%d][t%u]", shared, lane, warp, column));
    }
}

/* Leaves the whole group's totals in each of its threads. */
static void join_group(reducer *r, aotc_cuda_group group)
{
    int span = group.size * group.spacing;
    for (int mask = group.spacing; mask < span && mask < AOTC_CUDA_WARP; mask *= 2) {
        for (int lane = 0; lane < r->lanes; lane++)
            join(r, r->totals[lane],
                 aotc_cuda_define(r->p, r->total_type, "__shfl_xor_sync(0xffffffff, t%u, %d)",
                                  r->totals[lane], mask));
    }
    if (span > AOTC_CUDA_WARP)
        join_warps(r, span / AOTC_CUDA_WARP, group.spacing);
}

static reducer begin(aotc_cuda_printer *p, uint32_t id)
{
    const aotc_term *term = &p->terms[id];
    reducer r = {.p = p,
                 .term = term,
                 .sharing = p->scope.sharing,
                 .loop = aotc_cuda_loop_over(p->nest, p->terms[term->args[1]].vars),
                 .item = term->args[0],
                 .sharers = aotc_fixed(1),
                 .lanes = aotc_cuda_lanes_of(p, term)};
    if (r.sharing) {
        const aotc_cuda_mapping *m = r.sharing->mapping;
        r.sharers = aotc_fixed(m->group.size);
        if (aotc_cuda_is_split(p->nest, m, term))
            r.sharers = aotc_extent_mul(r.sharers, aotc_cuda_parts(m));
        if (m->group.size > 1)
            r.loop = aotc_cuda_shared_loop(p->nest, term, &r.item);
        if (aotc_reduction_is_whole(p->terms, term))
            r.loop = aotc_cuda_vectorise(p->site, p->nest, r.loop, m->lanes);
    }
    /* A product could overflow in one order and not in another, so it is always wide. */
    int64_t rounds = aotc_extent_high(r.loop.rounds) / aotc_extent_low(r.sharers);
    bool long_sum = term->op == AOTC_OP_SUM && rounds > MAX_FLOAT_ROUNDS / r.loop.lanes;
    r.widened = term->type == AOTC_TYPE_F32 && (term->op == AOTC_OP_PROD || long_sum);
    r.total_type = r.widened ? "double" : aotc_cuda_term_type(term);
    for (int lane = 0; lane < r.lanes; lane++)
        r.totals[lane] = start_total(&r);
    return r;
}

static void take_turns(const reducer *r, aotc_cuda_turns *turns)
{
    aotc_cuda_printer *p = r->p;
    for (int turn = 0; turn < turns->count; turn++) {
        aotc_cuda_scope outside = aotc_cuda_enter_turn(p, turns, turn);
        evaluate_item(r);
        aotc_cuda_begin_if(p, turns->exists[turn]);
        take_item(r);
        aotc_cuda_end_if(p, turns->exists[turn]);
        p->scope = outside;
    }
}

/* Takes this thread's share of the items, which starts at the round that `first` names. */
static void sweep(const reducer *r, unsigned first)
{
    aotc_cuda_printer *p = r->p;
    aotc_cuda_hoist(p, r->item, aotc_cuda_loop_variables(&r->loop));
    if (r->sharing && r->sharing->kept) {
        take_turns(r, r->sharing->kept);
        return;
    }
    bool is_whole = aotc_reduction_is_whole(p->terms, r->term);
    aotc_extent rounds = r->loop.rounds;
    int64_t most = aotc_min_i64(MAX_TURNS, aotc_cuda_most_turns(p->nest, r->lanes * r->loop.lanes));
    int64_t needed = aotc_max_i64(aotc_ceil_div(rounds.example, r->sharers.example), 1);
    aotc_cuda_share share = {
        .first = first, .first_end = r->sharers, .step = r->sharers, .count = 1};
    /* NVRTC unrolls a thread's own loops well, since it knows where they start. */
    if (r->sharers.example > 1 && is_whole)
        share.count = (int)aotc_ceil_div(needed, aotc_ceil_div(needed, most));
    aotc_extent stride = aotc_extent_mul(share.step, share.count);
    bool loops =
        !is_whole || !aotc_extent_at_most(1, rounds) || !aotc_extent_at_most(rounds, stride);
    aotc_cuda_scope outside = p->scope;
    if (loops) {
        unsigned limit = is_whole ? 0 : aotc_cuda_evaluate(p, r->term->args[2], 0);
        share.first = aotc_cuda_begin_loop(p, first, rounds, stride, limit, &outside);
        share.first_end = rounds;
        if (aotc_extent_divides(stride, rounds, NULL))
            share.first_end = aotc_extent_sub(rounds, aotc_extent_sub(stride, share.step));
    }
    aotc_cuda_turns turns;
    aotc_cuda_take_turns(p, &r->loop, share, &turns);
    take_turns(r, &turns);
    if (loops)
        aotc_cuda_end_loop(p, &outside);
}

static int count_split(const aotc_nest *nest, const aotc_cuda_mapping *mapping, uint32_t end)
{
    int count = 0;
    for (uint32_t id = 0; id < end; id++)
        count += aotc_cuda_is_split(nest, mapping, &nest->flat.body.terms[id]);
    return count;
}

/* Each part's total has the room of a double. */
aotc_extent aotc_cuda_bytes_of_parts(const aotc_nest *nest, const aotc_cuda_mapping *mapping)
{
    int64_t in_row =
        (int64_t)count_split(nest, mapping, nest->flat.body.term_count) * mapping->rows.lanes;
    return aotc_extent_mul(aotc_extent_mul(mapping->rows.rounds, aotc_cuda_parts(mapping)),
                           in_row * (int64_t)sizeof(double));
}

/* Names the address of the total of a lane and a part. */
static unsigned locate_part(const reducer *r, int lane, unsigned part)
{
    aotc_cuda_printer *p = r->p;
    const aotc_cuda_mapping *m = r->sharing->mapping;
    int all = count_split(p->nest, m, p->nest->flat.body.term_count) * m->rows.lanes;
    int own = count_split(p->nest, m, (uint32_t)(r->term - p->terms)) * m->rows.lanes + lane;
    return aotc_cuda_define(p, "auto", "(%s *)((double *)scratch + (t%u * %dLL + %d) * %s + t%u)",
                            r->total_type, r->sharing->row, all, own,
                            AOTC_CUDA_EXTENT(p->kernel, aotc_cuda_parts(m)), part);
}

void aotc_cuda_reduce_part(aotc_cuda_printer *p, uint32_t id, unsigned writes)
{
    reducer r = begin(p, id);
    const aotc_cuda_sharing *s = p->scope.sharing;
    sweep(&r,
          aotc_cuda_define(p, "int", "t%u * %d + t%u", s->part, s->mapping->group.size, s->member));
    join_group(&r, s->mapping->group);
    for (int lane = 0; lane < r.lanes; lane++)
        aotc_cuda_line(p, "if (t%u) *t%u = t%u;", writes, locate_part(&r, lane, s->part),
                       r.totals[lane]);
}

static void take_parts(const reducer *r)
{
    const aotc_cuda_mapping *m = r->sharing->mapping;
    aotc_cuda_scope outside;
    unsigned part = aotc_cuda_begin_loop(r->p, r->sharing->member, aotc_cuda_parts(m),
                                         aotc_fixed(m->group.size), 0, &outside);
    for (int lane = 0; lane < r->lanes; lane++)
        join(r, r->totals[lane],
             aotc_cuda_define(r->p, r->total_type, "*t%u", locate_part(r, lane, part)));
    aotc_cuda_end_loop(r->p, &outside);
}

void aotc_cuda_reduce(aotc_cuda_printer *p, uint32_t id)
{
    reducer r = begin(p, id);
    if (!r.sharing)
        sweep(&r, aotc_cuda_define(p, "int", "0"));
    else if (aotc_cuda_is_split(p->nest, r.sharing->mapping, r.term))
        take_parts(&r);
    else
        sweep(&r, r.sharing->member);
    if (r.sharing)
        join_group(&r, r.sharing->mapping->group);
    for (int lane = 0; lane < r.lanes; lane++) {
        unsigned total = r.totals[lane];
        p->scope.names[id][lane] = r.widened ? aotc_cuda_define(p, "float", "t%u", total) : total;
    }
}

#include "codegen/cuda/mapping.h"

#include <math.h>

#include "base/checked.h"
#include "ir/access.h"
#include "ir/linear.h"

/* Orders of magnitude, reasoned and not measured. Costs count the rounds of a thread's loops. */
enum {
    RESIDENT_THREADS = 1 << 16,
    SCATTERED_COST = 4, /* of a round in which a warp's threads do not touch neighbours */
    SHUFFLE_COST = 2,
    /* A thread that walks fewer elements than this stays within a cache line. */
    SHORT_RUN = 16,
    /* A reduction that stops early, as over a sparse row, is taken to go no further than this. */
    LIKELY_BOUNDED_ROUNDS = 32,
    /* A vector repeats each term four times, which would cost registers and time to compile. */
    MAX_VECTOR_TERMS = 128
};

/* Eight floats are the least that a GPU fetches at once. */
static const aotc_cuda_group groups[] = {{1, 1},   {8, 1},  {32, 1}, {256, 1},
                                         {512, 1}, {32, 8}, {64, 8}};

bool aotc_cuda_is_aligned_run(const aotc_term *terms, uint32_t offset, int var, int64_t length)
{
    aotc_linear sum = {0};
    int64_t slope;
    if (!aotc_term_slope(terms, offset, var, &slope) || slope != 1 ||
        !aotc_linear_add(&sum, terms, offset, 1))
        return false;
    for (int i = 0; i < sum.count; i++) {
        if (!aotc_term_uses(&terms[sum.parts[i].atom], var) &&
            !aotc_extent_divides(length, sum.parts[i].factor, NULL))
            return false;
    }
    return aotc_extent_divides(length, sum.constant, NULL);
}

bool aotc_cuda_is_vector(const aotc_term *terms, uint32_t offset, aotc_dtype dtype, int var)
{
    return aotc_type_of(dtype) == AOTC_TYPE_F32 &&
           aotc_cuda_is_aligned_run(terms, offset, var, AOTC_CUDA_LANES);
}

static void vectorise_if_useful(const aotc_site *site, const aotc_nest *nest, aotc_cuda_loop *loop)
{
    const aotc_body *body = &nest->flat.body;
    if (loop->count == 0 || body->term_count > MAX_VECTOR_TERMS)
        return;
    int var = loop->vars[loop->count - 1];
    bool useful = false;
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        /* The lanes go through a reduction's loop together. */
        if (aotc_op_is_reduction(term->op) && aotc_term_uses(&body->terms[term->args[2]], var))
            return;
        useful |= term->op == AOTC_OP_PRODUCT;
        if (term->op == AOTC_OP_LOAD) {
            aotc_dtype dtype = aotc_tensor_of(site->graph, nest->flat.inputs[term->integer]).dtype;
            useful |=
                aotc_cuda_is_vector(body->terms, aotc_flat_offset(body->terms, term), dtype, var);
        }
    }
    loop->vectorised = useful && body->extents[var] % AOTC_CUDA_LANES == 0;
    loop->rounds /= loop->vectorised ? AOTC_CUDA_LANES : 1;
}

static void extend(aotc_cuda_loop *loop, const aotc_body *body, int var)
{
    loop->vars[loop->count++] = var;
    loop->rounds *= body->extents[var];
}

/* Not if another reduction, which the outer loop alone decides, would then be repeated. */
static bool can_join(const aotc_body *body, const aotc_cuda_loop *loop, const aotc_term *outer)
{
    const aotc_term *terms = body->terms, *inner = &terms[outer->args[0]];
    if (inner->op != outer->op || !aotc_reduction_is_whole(terms, outer) ||
        !aotc_reduction_is_whole(terms, inner))
        return false;
    int var = aotc_reduction_variable(terms, inner);
    uint64_t joined = 0;
    for (int i = 0; i < loop->count; i++)
        joined |= (uint64_t)1 << loop->vars[i];
    for (const aotc_term *other = terms; other < inner; other++) {
        if (aotc_op_is_reduction(other->op) && other->vars & joined && !aotc_term_uses(other, var))
            return false;
    }
    return !(joined >> var & 1) && loop->rounds <= AOTC_MAX_ELEMENTS / body->extents[var];
}

aotc_cuda_loop aotc_cuda_shared_loop(const aotc_site *site, const aotc_nest *nest,
                                     const aotc_term *reduction, uint32_t *out_item)
{
    const aotc_body *body = &nest->flat.body;
    aotc_cuda_loop loop = {.rounds = 1};
    extend(&loop, body, aotc_reduction_variable(body->terms, reduction));
    while (can_join(body, &loop, reduction)) {
        reduction = &body->terms[reduction->args[0]];
        extend(&loop, body, aotc_reduction_variable(body->terms, reduction));
    }
    *out_item = reduction->args[0];
    if (aotc_reduction_is_whole(body->terms, reduction))
        vectorise_if_useful(site, nest, &loop);
    return loop;
}

/* Whether most of the loads that move with `var` move from one element to the next. */
static bool reads_along(const aotc_body *body, int var)
{
    int majority = 0;
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        int64_t slope;
        if (term->op != AOTC_OP_LOAD || !aotc_term_uses(term, var))
            continue;
        bool linear =
            aotc_term_slope(body->terms, aotc_flat_offset(body->terms, term), var, &slope);
        majority += linear && slope == 1 ? 1 : -1;
    }
    return majority > 0;
}

/* A reduction that lies in no other's loop. */
typedef struct outer_reduction {
    uint64_t vars;
    double work;    /* rounds, with those of the reductions inside it */
    int64_t shared; /* rounds that a group can share */
    bool along_memory;
} outer_reduction;

typedef AOTC_LIST(outer_reduction) reduction_list;

static bool list_reductions(const aotc_site *site, const aotc_nest *nest, reduction_list *list)
{
    const aotc_body *body = &nest->flat.body;
    double inside[AOTC_MAX_VARS] = {0}; /* work in one round of each variable's loop */
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        if (!aotc_op_is_reduction(term->op))
            continue;
        int var = aotc_reduction_variable(body->terms, term);
        bool whole = aotc_reduction_is_whole(body->terms, term);
        int64_t rounds =
            whole ? body->extents[var] : aotc_min_i64(body->extents[var], LIKELY_BOUNDED_ROUNDS);
        double work = (double)rounds * fmax(inside[var], 1);
        for (int outer = nest->box.rank; outer < AOTC_MAX_VARS; outer++)
            inside[outer] += aotc_term_uses(term, outer) ? work : 0;
        if (term->vars >> nest->box.rank)
            continue;
        uint32_t item;
        aotc_cuda_loop loop = aotc_cuda_shared_loop(site, nest, term, &item);
        outer_reduction found = {term->vars, work,
                                 whole ? loop.rounds * (loop.vectorised ? AOTC_CUDA_LANES : 1)
                                       : rounds,
                                 reads_along(body, loop.vars[loop.count - 1])};
        if (!aotc_list_push(site->scratch, list, found))
            return false;
    }
    return true;
}

static aotc_cuda_mapping map_rows(const aotc_nest *nest, uint64_t row_vars, aotc_cuda_group group)
{
    aotc_cuda_mapping mapping = {.rows.rounds = 1, .within.rounds = 1, .group = group};
    for (int var = 0; var < nest->box.rank; var++)
        extend(row_vars >> var & 1 ? &mapping.rows : &mapping.within, &nest->flat.body, var);
    return mapping;
}

/* For one thread of a group that shares a loop. A run through memory suits neighbours that are in
 * one group, and a stride suits neighbours that each have their own row. */
static double shared_rounds(int64_t rounds, aotc_cuda_group group, bool along_memory)
{
    bool side_by_side = group.size > 1 && group.spacing == 1;
    bool scattered =
        side_by_side ? !along_memory && rounds > 1 : along_memory && rounds >= SHORT_RUN;
    return (double)aotc_ceil_div(rounds, group.size) * (scattered ? SCATTERED_COST : 1);
}

static double estimate(const aotc_nest *nest, const reduction_list *list, uint64_t row_vars,
                       aotc_cuda_group group)
{
    aotc_cuda_mapping mapping = map_rows(nest, row_vars, group);
    double per_row = 0, per_element = 1;
    for (const outer_reduction *r = list->items; r < list->items + list->count; r++) {
        if (r->vars & ~row_vars) {
            per_element += r->work;
        } else {
            per_row +=
                shared_rounds(r->shared, group, r->along_memory) * r->work / (double)r->shared;
            per_row += SHUFFLE_COST * log2(group.size) +
                       (double)group.size * group.spacing / AOTC_CUDA_WARP;
        }
    }
    bool row_is_run = nest->box.rank > 0 && !(row_vars >> (nest->box.rank - 1) & 1);
    per_row += per_element * shared_rounds(mapping.within.rounds, group, row_is_run);
    return per_row * fmax((double)mapping.rows.rounds * group.size / RESIDENT_THREADS, 1);
}

aotc_cuda_mapping aotc_cuda_choose_mapping(const aotc_site *site, const aotc_nest *nest)
{
    reduction_list list = {0};
    if (!list_reductions(site, nest, &list))
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
    uint64_t all_vars = ((uint64_t)1 << nest->box.rank) - 1;
    aotc_cuda_mapping best = map_rows(nest, all_vars, groups[0]);
    double least = INFINITY;
    for (size_t i = 0; list.count > 0 && i <= list.count; i++) {
        uint64_t row_vars = i == 0 ? all_vars : list.items[i - 1].vars;
        for (size_t g = 0; g < AOTC_COUNT(groups); g++) {
            double cost = estimate(nest, &list, row_vars, groups[g]);
            if (cost < least) {
                least = cost;
                best = map_rows(nest, row_vars, groups[g]);
            }
        }
    }
    if (best.within.count > 0 && best.within.vars[best.within.count - 1] == nest->box.rank - 1)
        vectorise_if_useful(site, nest, &best.within);
    else if (best.group.size == 1 && (list.count == 0 || best.rows.rounds >= RESIDENT_THREADS))
        vectorise_if_useful(site, nest, &best.rows);
    return best;
}

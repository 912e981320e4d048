#include "codegen/cuda/transposition.h"

#include "base/checked.h"
#include "codegen/cuda/turns.h"

enum {
    THREADS = AOTC_CUDA_BLOCK,
    /* Fewer elements than this take no longer without tiles. */
    MIN_ELEMENTS = 1 << 14,
    /* From this many on, large tiles still give each multiprocessor a few. */
    MANY_ELEMENTS = 1 << 21,
    SMALL_SIDE = 32,
    LARGE_SIDE = 64
};

static bool reads_in_order(const aotc_term *terms, const aotc_term *load, int var)
{
    return aotc_term_steps_by(terms, aotc_flat_offset(terms, load), var, 1);
}

/* The loop along which a load reads in order, if it does not along the last. Otherwise -1. */
static int turned_along(const aotc_nest *nest, const aotc_term *term)
{
    const aotc_term *terms = nest->flat.body.terms;
    int var = nest->box.rank - 1;
    if (term->op != AOTC_OP_LOAD || !aotc_term_uses(term, var) || reads_in_order(terms, term, var))
        return -1;
    while (--var >= 0 && !reads_in_order(terms, term, var))
        continue;
    return var;
}

/* A short axis lies in a tile whole, and leaves more room to the other. */
static int fit_side(const aotc_nest *nest, int var, int wanted)
{
    aotc_extent extent = aotc_axis(&nest->box, var);
    return aotc_extent_at_most(extent, wanted + wanted / 2) ? (int)aotc_extent_high(extent)
                                                            : wanted;
}

static void choose_sides(aotc_cuda_transposition *t, int side)
{
    aotc_cuda_tile_side *shorter = &t->read, *longer = &t->written;
    if (t->nest->box.dims[shorter->var] > t->nest->box.dims[longer->var]) {
        shorter = &t->written;
        longer = &t->read;
    }
    shorter->length = fit_side(t->nest, shorter->var, side);
    int wanted = side;
    while (2 * wanted * shorter->length <= side * side)
        wanted *= 2;
    longer->length = fit_side(t->nest, longer->var, wanted);
}

static bool fills_lanes(const aotc_nest *nest, const aotc_cuda_tile_side *side)
{
    return side->length % AOTC_CUDA_LANES == 0 &&
           aotc_extent_divides(AOTC_CUDA_LANES, aotc_axis(&nest->box, side->var), NULL);
}

static void choose_lanes(const aotc_cuda_kernel *kernel, aotc_cuda_transposition *t)
{
    const aotc_nest *nest = t->nest;
    bool reads_vectors = fills_lanes(nest, &t->read);
    for (int i = 0; i < t->turned_count; i++)
        reads_vectors &= aotc_cuda_loads_vector(
            kernel->site, nest, &nest->flat.body.terms[t->turned[i]], t->read.var, AOTC_CUDA_LANES);
    bool writes_vectors =
        fills_lanes(nest, &t->written) && kernel->output_is_aligned &&
        aotc_cuda_stores_vector(kernel->site, nest, t->written.var, AOTC_CUDA_LANES);
    t->read.lanes = reads_vectors ? AOTC_CUDA_LANES : 1;
    t->written.lanes = writes_vectors ? AOTC_CUDA_LANES : 1;
}

/* It has work for all threads, and fits their registers and shared memory. */
static bool tile_suits(const aotc_cuda_transposition *t)
{
    int64_t size = (int64_t)t->read.length * t->written.length, bytes = 0;
    for (int i = 0; i < t->turned_count; i++) {
        const aotc_term *load = &t->nest->flat.body.terms[t->turned[i]];
        bool is_wide = load->type != AOTC_TYPE_F32 && !aotc_fits_int32(load);
        bytes += (size + t->read.length) * (int64_t)(is_wide ? sizeof(double) : sizeof(float));
    }
    return size >= THREADS && size <= (int64_t)aotc_cuda_most_turns(t->nest, 1) * THREADS &&
           bytes <= AOTC_CUDA_MAX_STATIC_SHARED_BYTES;
}

bool aotc_cuda_find_transposition(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                                  aotc_cuda_transposition *out)
{
    *out = (aotc_cuda_transposition){nest, .read.var = -1, .written.var = nest->box.rank - 1};
    const aotc_body *body = &nest->flat.body;
    for (uint32_t id = 0; id < body->term_count; id++) {
        int var = turned_along(nest, &body->terms[id]);
        if (var < 0 || (out->turned_count > 0 && var != out->read.var) ||
            out->turned_count == AOTC_CUDA_MAX_TURNED_LOADS)
            continue;
        out->read.var = var;
        out->turned[out->turned_count++] = id;
    }
    int64_t elements = aotc_shape_size(&nest->box);
    if (out->turned_count == 0 || elements < MIN_ELEMENTS)
        return false;
    for (int side = elements >= MANY_ELEMENTS ? LARGE_SIDE : SMALL_SIDE; side >= SMALL_SIDE;
         side /= 2) {
        choose_sides(out, side);
        if (tile_suits(out)) {
            choose_lanes(kernel, out);
            return true;
        }
    }
    return false;
}

/* Where a block's tile starts, and its arrays in shared memory, by name. */
typedef struct tile {
    const aotc_cuda_transposition *t;
    unsigned starts[AOTC_MAX_RANK];
    unsigned arrays[AOTC_CUDA_MAX_TURNED_LOADS];
} tile;

static int length_along(const aotc_cuda_transposition *t, int var)
{
    if (var == t->read.var)
        return t->read.length;
    return var == t->written.var ? t->written.length : 1;
}

static aotc_extent count_tiles(const aotc_cuda_transposition *t, int var)
{
    return aotc_extent_ceil_div(aotc_axis(&t->nest->box, var), length_along(t, var));
}

static tile begin_tile(aotc_cuda_kernel *kernel, aotc_cuda_printer *p,
                       const aotc_cuda_transposition *t)
{
    tile own = {t};
    kernel->threads = THREADS;
    kernel->blocks = aotc_fixed(1);
    unsigned number = aotc_cuda_define(p, "int", "blockIdx.x");
    for (int var = t->nest->box.rank; var-- > 0;) {
        aotc_extent count = count_tiles(t, var);
        kernel->blocks = aotc_extent_mul(kernel->blocks, count);
        /* A grid has fewer than 2^31 blocks, so their numbers can be divided in 32 bits. */
        unsigned digit = var > 0 ? aotc_cuda_take_digit(p, &number, count, aotc_fixed(1)) : number;
        const char *type = aotc_cuda_counter_type(aotc_axis(&t->nest->box, var));
        own.starts[var] =
            aotc_cuda_define(p, type, "(%s)t%u * %d", type, digit, length_along(t, var));
        if (var != t->read.var && var != t->written.var) {
            aotc_cuda_loop loop = aotc_cuda_loop_over(t->nest, (uint64_t)1 << var);
            aotc_cuda_bind(p, &loop, own.starts[var]);
        }
    }
    /* With an odd pitch, a column lies in all banks. */
    for (int i = 0; i < t->turned_count; i++) {
        own.arrays[i] = ++p->name_count;
        aotc_cuda_line(p, "__shared__ %s t%u[%d][%d];",
                       aotc_cuda_term_type(&p->terms[t->turned[i]]), own.arrays[i], t->read.length,
                       t->written.length | 1);
    }
    return own;
}

static unsigned both(aotc_cuda_printer *p, unsigned flag, unsigned other)
{
    return flag ? aotc_cuda_define(p, "bool", "t%u && t%u", flag, other) : other;
}

/* Binds a side's variable to the place in the tile that `place` names, or to the last that exists.
 */
static void bind_side(aotc_cuda_printer *p, const tile *own, const aotc_cuda_tile_side *side,
                      int lanes, unsigned place, unsigned *exists)
{
    aotc_cuda_loop loop = aotc_cuda_loop_over(p->nest, (uint64_t)1 << side->var);
    const char *type = aotc_cuda_counter_type(loop.rounds);
    unsigned at = aotc_cuda_define(p, type, "t%u + t%u", own->starts[side->var], place);
    if (!aotc_extent_divides(side->length, loop.rounds, NULL)) {
        aotc_extent_text end = aotc_cuda_name_extent(p->kernel, loop.rounds);
        unsigned inside = aotc_cuda_define(p, "bool", "t%u < %s", at, end.text);
        at = aotc_cuda_define(p, type, "t%u ? t%u : %s - %d", inside, at, end.text, lanes);
        *exists = both(p, *exists, inside);
    }
    aotc_cuda_bind(p, &loop, at);
    if (lanes > 1) {
        p->scope.vector_var = side->var;
        p->scope.lanes = lanes;
    }
}

/* A thread's turns when neighbours go along one side, with the names of their places in the tile.
 */
typedef struct way {
    aotc_cuda_turns turns;
    unsigned along[AOTC_CUDA_MAX_TURNS], across[AOTC_CUDA_MAX_TURNS];
} way;

static void go_along(aotc_cuda_printer *p, const tile *own, const aotc_cuda_tile_side *side,
                     const aotc_cuda_tile_side *other, way *w)
{
    int in_line = side->length / side->lanes, all = in_line * other->length;
    w->turns = (aotc_cuda_turns){(int)aotc_ceil_div(all, THREADS),
                                 (uint64_t)1 << side->var | (uint64_t)1 << other->var};
    for (int turn = 0; turn < w->turns.count; turn++) {
        unsigned *exists = &w->turns.exists[turn];
        unsigned number = aotc_cuda_define(p, "unsigned", "threadIdx.x + %d", turn * THREADS);
        if ((turn + 1) * THREADS > all) {
            *exists = aotc_cuda_define(p, "bool", "t%u < %d", number, all);
            number = aotc_cuda_define(p, "unsigned", "t%u ? t%u : 0", *exists, number);
        }
        w->along[turn] = aotc_cuda_define(p, "int", "t%u %% %d * %d", number, in_line, side->lanes);
        w->across[turn] = aotc_cuda_define(p, "int", "t%u / %d", number, in_line);
        aotc_cuda_scope outside = aotc_cuda_fork_scope(p);
        bind_side(p, own, other, 1, w->across[turn], exists);
        bind_side(p, own, side, side->lanes, w->along[turn], exists);
        w->turns.scopes[turn] = p->scope;
        p->scope = outside;
    }
}

/* All loads come before the first store, so that they are under way together. */
static void read_tile(aotc_cuda_printer *p, const tile *own)
{
    const aotc_cuda_transposition *t = own->t;
    way w;
    go_along(p, own, &t->read, &t->written, &w);
    aotc_cuda_line(p, "await_earlier_kernels();");
    for (int turn = 0; turn < w.turns.count; turn++) {
        aotc_cuda_scope outside = aotc_cuda_enter_turn(p, &w.turns, turn);
        for (int i = 0; i < t->turned_count; i++)
            aotc_cuda_evaluate_lanes(p, t->turned[i]);
        p->scope = outside;
    }
    for (int turn = 0; turn < w.turns.count; turn++) {
        aotc_cuda_begin_if(p, w.turns.exists[turn]);
        for (int i = 0; i < t->turned_count; i++) {
            for (int lane = 0; lane < t->read.lanes; lane++)
                aotc_cuda_line(p, "t%u[t%u + %d][t%u] = t%u;", own->arrays[i], w.along[turn], lane,
                               w.across[turn], w.turns.scopes[turn].names[t->turned[i]][lane]);
        }
        aotc_cuda_end_if(p, w.turns.exists[turn]);
    }
}

static void write_tile(aotc_cuda_printer *p, const tile *own)
{
    const aotc_cuda_transposition *t = own->t;
    way w;
    go_along(p, own, &t->written, &t->read, &w);
    for (int turn = 0; turn < w.turns.count; turn++) {
        unsigned exists =
            w.turns.exists[turn] ? w.turns.exists[turn] : aotc_cuda_define(p, "bool", "true");
        for (int i = 0; i < t->turned_count; i++) {
            for (int lane = 0; lane < t->written.lanes; lane++)
                w.turns.scopes[turn].names[t->turned[i]][lane] = aotc_cuda_define(
                    p, aotc_cuda_term_type(&p->terms[t->turned[i]]), "t%u ? t%u[t%u][t%u + %d] : 0",
                    exists, own->arrays[i], w.across[turn], w.along[turn], lane);
        }
    }
    aotc_cuda_store_turns(p, &w.turns);
}

void aotc_cuda_print_transposition(aotc_cuda_kernel *kernel, const void *context)
{
    const aotc_cuda_transposition *t = context;
    aotc_cuda_printer p;
    if (!aotc_cuda_printer_start(&p, kernel, t->nest))
        return;
    tile own = begin_tile(kernel, &p, t);
    read_tile(&p, &own);
    aotc_cuda_line(&p, "__syncthreads();");
    write_tile(&p, &own);
}

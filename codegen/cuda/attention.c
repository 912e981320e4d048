#include "codegen/cuda/attention.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/number.h"
#include "codegen/cuda/epilogue.h"
#include "codegen/cuda/printer.h"
#include "codegen/cuda/product/layer.h"
#include "ir/attention.h"

/* As device/attention.cuh has them. */
enum {
    DEPTH_UNIT = 16,
    WIDTH_UNIT = 32,
    SUM_PADDING = 8,
    TALLY_BYTES = 16
};

enum {
    COLUMN_VAR = 2,
    MAX_SCALE_DEPTH = 4, /* operations that are looked through for a logit's scale */
    /* A warp's scores and sums then leave a thread registers for all else. */
    MOST_WARP_NUMBERS = 144 * AOTC_CUDA_WARP
};

/* The last parameters of device/attention.cuh's `tiling`, and the work that it takes to pay. */
typedef struct tiling {
    int warp_rows, down, warp_keys, across;
    int least_blocks, least_keys;
} tiling;

/* From those that read shared memory least to those that make the most blocks. An H100 has 132
 * multiprocessors. The first two leave room for few warps on each, so that a block has to go on for
 * long to make up for its start. */
static const tiling tilings[] = {
    {32, 4, 64, 1, 528, 256}, {32, 4, 32, 1, 528, 256}, {16, 4, 64, 1, 160, 33},
    {16, 4, 32, 1, 160, 17},  {16, 2, 32, 2, 160, 33},  {16, 2, 16, 2, 160, 17},
    {16, 4, 16, 1, 160, 0},   {16, 1, 32, 4, 0, 65},    {16, 1, 16, 4, 0, 33},
    {16, 1, 16, 2, 0, 17},    {16, 1, 16, 1, 0, 0}};

typedef struct attention {
    aotc_attention nodes;
    aotc_precision factors;
    aotc_dtype stored; /* their type in shared memory */
    const tiling *tiling;
} attention;

static int rows_of(const tiling *t)
{
    return t->warp_rows * t->down;
}

static int64_t shared_bytes(const attention *a, const tiling *t)
{
    int64_t size = (int64_t)aotc_dtype_size(a->stored), keys = t->warp_keys * t->across;
    int64_t width = aotc_round_up(a->nodes.width.example, WIDTH_UNIT);
    int64_t key_pitch = aotc_round_up(a->nodes.depth.example, DEPTH_UNIT) * size + AOTC_CUDA_CHUNK;
    int64_t factors = (rows_of(t) + keys) * key_pitch + keys * (width * size + AOTC_CUDA_CHUNK);
    int64_t parts = rows_of(t) * t->across;
    return parts * TALLY_BYTES +
           aotc_max_i64(factors, parts * (width + SUM_PADDING) * (int64_t)sizeof(float));
}

static bool fits(const attention *a, const tiling *t)
{
    int64_t columns = t->warp_keys + aotc_round_up(a->nodes.width.example, WIDTH_UNIT);
    return shared_bytes(a, t) <= AOTC_CUDA_MAX_SHARED_BYTES &&
           t->warp_rows * columns <= MOST_WARP_NUMBERS;
}

static aotc_extent count_blocks(const attention *a, const tiling *t)
{
    return aotc_extent_mul(a->nodes.matrices, aotc_extent_ceil_div(a->nodes.queries, rows_of(t)));
}

/* The last one always fits. */
static const tiling *choose_tiling(const attention *a)
{
    const tiling *t = tilings;
    for (; t < tilings + AOTC_COUNT(tilings) - 1; t++) {
        bool has_queries = t->down == 1 || 2 * a->nodes.queries.example > rows_of(t);
        if (fits(a, t) && has_queries && a->nodes.keys.example >= t->least_keys &&
            count_blocks(a, t).example >= t->least_blocks)
            break;
    }
    return t;
}

/* Factors of different types are all widened. */
static aotc_precision choose_factors(const aotc_attention *nodes, aotc_precision wanted)
{
    aotc_dtype dtype = aotc_tensor_of(nodes->graph, nodes->first->inputs[0]).dtype;
    bool is_uniform = aotc_tensor_of(nodes->graph, nodes->first->inputs[1]).dtype == dtype &&
                      aotc_tensor_of(nodes->graph, nodes->last->inputs[1]).dtype == dtype;
    return aotc_cuda_factor_precision(is_uniform ? dtype : AOTC_FLOAT32, wanted);
}

/* A function of a matrix, a row and a column. */
typedef struct draft {
    const aotc_site *site;
    aotc_shape box;
    aotc_builder *b;
    aotc_cell cell;
} draft;

static draft begin_draft(const aotc_site *site, const attention *a, aotc_extent rows,
                         aotc_extent columns)
{
    draft d = {.site = site, .box = AOTC_SHAPE_OF(a->nodes.matrices, rows, columns)};
    d.b = aotc_builder_create(site->graph, site->scratch, &d.box);
    aotc_index own = aotc_output_index(d.b);
    d.cell = aotc_cell_at(&own);
    return d;
}

static bool nest_of_value(const draft *d, aotc_expr value, aotc_nest *out_nest)
{
    return aotc_nest_of_terms(d->site, &d->box, value, aotc_int(d->b, 0), out_nest);
}

/* Whether rows lie in memory just as shared memory wants them. */
static bool is_made_of_chunks(const aotc_site *site, const aotc_nest *nest, aotc_dtype stored)
{
    const aotc_term *terms = nest->flat.body.terms, *load = &terms[nest->value];
    int64_t lanes = AOTC_CUDA_CHUNK / (int64_t)aotc_dtype_size(stored);
    return load->op == AOTC_OP_LOAD && nest->box.dims[COLUMN_VAR] % lanes == 0 &&
           aotc_tensor_of(site->graph, nest->flat.inputs[load->integer]).dtype == stored &&
           aotc_cuda_is_aligned_run(terms, aotc_flat_offset(terms, load), COLUMN_VAR, lanes);
}

static void print_factor(const aotc_cuda_kernel *kernel, const attention *a,
                         aotc_attention_factor factor, const char *name)
{
    const aotc_attention *nodes = &a->nodes;
    aotc_extent length = factor == AOTC_VALUES ? nodes->width : nodes->depth;
    draft d =
        begin_draft(kernel->site, a, factor == AOTC_QUERIES ? nodes->queries : nodes->keys, length);
    aotc_nest nest;
    if (!d.b || !nest_of_value(&d, aotc_attention_element(nodes, factor, d.cell), &nest))
        return;
    if (is_made_of_chunks(kernel->site, &nest, a->stored))
        aotc_cuda_print_address(kernel, &nest, name);
    else
        aotc_cuda_print_lambda(
            kernel, &nest,
            (aotc_cuda_lambda){.name = name, .vectors = length.example % AOTC_CUDA_LANES == 0});
}

/* A division would cost as much as all else that is done to a score. */
static aotc_expr without_divisions(aotc_expr logit, int depth)
{
    aotc_term term = *aotc_expr_term(logit);
    aotc_expr args[3];
    for (int i = 0; i < 3; i++)
        args[i] = (aotc_expr){logit.builder, term.args[i]};
    if (depth == MAX_SCALE_DEPTH)
        return logit;
    if (term.op == AOTC_OP_SELECT)
        return aotc_select(args[0], without_divisions(args[1], depth + 1),
                           without_divisions(args[2], depth + 1));
    if (term.op == AOTC_OP_ADD || term.op == AOTC_OP_SUB || term.op == AOTC_OP_MUL)
        return aotc_binary(term.op, without_divisions(args[0], depth + 1),
                           without_divisions(args[1], depth + 1));
    if (term.op != AOTC_OP_DIV || aotc_expr_term(args[1])->op != AOTC_OP_CONST)
        return logit;
    double reciprocal = 1 / aotc_expr_term(args[1])->real;
    return isnormal((float)reciprocal) ? aotc_mul_k(args[0], reciprocal) : logit;
}

/* Returns the temperature. */
static double print_softmax(const aotc_cuda_kernel *kernel, const attention *a)
{
    draft d = begin_draft(kernel->site, a, a->nodes.queries, a->nodes.keys);
    aotc_softmax_form form;
    if (!d.b || !aotc_find_softmax(&a->nodes, d.cell, &form)) {
        aotc_graph_fail(kernel->site->graph, AOTC_ERR_UNSUPPORTED,
                        "a GPU takes no fused node but attention with a softmax");
        return 1;
    }
    aotc_nest logit, weight;
    if (!nest_of_value(&d, without_divisions(form.logit, 0), &logit) ||
        !nest_of_value(&d, form.weight, &weight))
        return 1;
    aotc_cuda_print_lambda(kernel, &logit, (aotc_cuda_lambda){.name = "logit", .takes_item = true});
    aotc_cuda_print_lambda(kernel, &weight,
                           (aotc_cuda_lambda){.name = "weigh", .takes_item = true});
    return form.temperature;
}

static void print_result(const aotc_cuda_kernel *kernel, const attention *a, bool vectors)
{
    draft d = begin_draft(kernel->site, a, a->nodes.queries, a->nodes.width);
    if (!d.b)
        return;
    aotc_index at;
    aotc_expr element = aotc_cast(aotc_attention_result(&a->nodes, d.cell, &at), AOTC_TYPE_F32);
    aotc_nest nest;
    if (aotc_nest_of_terms(d.site, &d.box, element, aotc_output_offset(d.site, d.b, &at), &nest))
        aotc_cuda_print_result(kernel, &nest, vectors);
}

static void print_attention(aotc_cuda_kernel *kernel, const void *context)
{
    const attention *a = context;
    const aotc_attention *nodes = &a->nodes;
    const tiling *t = a->tiling;
    kernel->header = "attention.cuh";
    kernel->blocks = count_blocks(a, t);
    kernel->threads = t->down * t->across * AOTC_CUDA_WARP;
    kernel->shared_bytes = (uint32_t)shared_bytes(a, t);

    bool vectors = nodes->width.example % AOTC_CUDA_LANES == 0;
    print_factor(kernel, a, AOTC_QUERIES, "query");
    print_factor(kernel, a, AOTC_KEYS, "key");
    print_factor(kernel, a, AOTC_VALUES, "value");
    double temperature = print_softmax(kernel, a);
    print_result(kernel, a, vectors);
    FILE *out = kernel->out;
    fprintf(out, "    const attention::problem problem = {(int)%s, ",
            AOTC_CUDA_EXTENT(kernel, nodes->queries));
    fprintf(out, "(int)%s, (float)%s};\n", AOTC_CUDA_EXTENT(kernel, nodes->keys),
            aotc_format_double(log2(exp(1)) / temperature).text);
    fprintf(out,
            "    attention::run<%s, attention::tiling<%" PRId64 ", %" PRId64
            ", %d, %d, %d, %d>, %s>(\n"
            "        problem, query, key, value, logit, weigh, finish, store);\n",
            aotc_cuda_factor_type(a->factors), nodes->depth.example, nodes->width.example,
            t->warp_rows, t->down, t->warp_keys, t->across, vectors ? "float4" : "float");
}

aotc_status aotc_cuda_make_attention(aotc_cuda_module *module, aotc_step_draft *step_draft,
                                     aotc_cuda_kernel kernel, aotc_precision precision,
                                     aotc_diag *diag)
{
    attention a = {.nodes = aotc_attention_of(kernel.site->node)};
    a.factors = choose_factors(&a.nodes, precision);
    a.stored = aotc_precision_dtype(a.factors);
    a.tiling = choose_tiling(&a);
    step_draft->step.kind = AOTC_STEP_KERNEL;
    step_draft->step.label = aotc_image_string(module->image, "matmul attention");
    return aotc_cuda_add_launch(module, &step_draft->step, kernel, print_attention, &a, diag);
}

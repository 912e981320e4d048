#include "codegen/cuda/loops.h"

enum {
    /* A vector repeats each term for each lane, which costs registers and time to compile. */
    MAX_VECTOR_TERMS = 128
};

static void extend(aotc_cuda_loop *loop, const aotc_body *body, int var)
{
    loop->vars[loop->count++] = var;
    loop->rounds = aotc_extent_mul(loop->rounds, aotc_var_extent(body, var));
}

aotc_cuda_loop aotc_cuda_loop_over(const aotc_nest *nest, uint64_t vars)
{
    aotc_cuda_loop loop = {.rounds = aotc_fixed(1), .lanes = 1};
    for (; vars != 0; vars &= vars - 1)
        extend(&loop, &nest->flat.body, __builtin_ctzll(vars));
    return loop;
}

uint64_t aotc_cuda_loop_variables(const aotc_cuda_loop *loop)
{
    uint64_t vars = 0;
    for (int i = 0; i < loop->count; i++)
        vars |= (uint64_t)1 << loop->vars[i];
    return vars;
}

bool aotc_cuda_is_aligned_run(const aotc_term *terms, uint32_t offset, int var, int lanes)
{
    aotc_linear sum = {0};
    if (!aotc_term_steps_by(terms, offset, var, 1) || !aotc_linear_add(&sum, terms, offset, 1))
        return false;
    for (int i = 0; i < sum.count; i++) {
        if (!aotc_term_uses(&terms[sum.parts[i].atom], var) &&
            !aotc_extent_divides(lanes, sum.parts[i].factor, NULL))
            return false;
    }
    return aotc_extent_divides(lanes, sum.constant, NULL);
}

/* Eight float32 are two vectors. */
static bool is_vector(const aotc_nest *nest, uint32_t offset, aotc_dtype dtype, int var, int lanes)
{
    return lanes > 1 && aotc_type_of(dtype) == AOTC_TYPE_F32 &&
           aotc_cuda_is_aligned_run(nest->flat.body.terms, offset, var,
                                    dtype == AOTC_FLOAT32 ? AOTC_CUDA_LANES : lanes);
}

bool aotc_cuda_loads_vector(const aotc_site *site, const aotc_nest *nest, const aotc_term *load,
                            int var, int lanes)
{
    return is_vector(nest, aotc_flat_offset(nest->flat.body.terms, load),
                     aotc_loaded_tensor(site, nest, load).dtype, var, lanes);
}

bool aotc_cuda_stores_vector(const aotc_site *site, const aotc_nest *nest, int var, int lanes)
{
    aotc_dtype dtype = aotc_tensor_of(site->graph, site->node->outputs[0]).dtype;
    return is_vector(nest, nest->offset, dtype, var, lanes);
}

/* More than a float4's lanes are only for 16-bit numbers, though constants may be wider. */
static bool gains_from_lanes(const aotc_site *site, const aotc_nest *nest, int var, int lanes)
{
    const aotc_body *body = &nest->flat.body;
    bool any = false,
         any_float32 = aotc_term_uses(&body->terms[nest->offset], var) &&
                       aotc_tensor_of(site->graph, site->node->outputs[0]).dtype == AOTC_FLOAT32;
    for (const aotc_term *term = body->terms; term < body->terms + body->term_count; term++) {
        /* The lanes go through a reduction's loop together. */
        if (aotc_op_is_reduction(term->op) && aotc_term_uses(&body->terms[term->args[2]], var))
            return false;
        any |= term->op == AOTC_OP_PRODUCT;
        if (term->op == AOTC_OP_LOAD && aotc_cuda_loads_vector(site, nest, term, var, lanes)) {
            aotc_tensor input = aotc_loaded_tensor(site, nest, term);
            any = true;
            any_float32 |= input.dtype == AOTC_FLOAT32 && !input.data;
        }
    }
    return any && (lanes == AOTC_CUDA_LANES || !any_float32);
}

aotc_cuda_loop aotc_cuda_vectorise(const aotc_site *site, const aotc_nest *nest,
                                   aotc_cuda_loop loop, int lanes)
{
    if (loop.count == 0 || nest->flat.body.term_count > MAX_VECTOR_TERMS)
        return loop;
    int var = loop.vars[loop.count - 1];
    for (; lanes >= AOTC_CUDA_LANES; lanes /= 2) {
        if (aotc_extent_divides(lanes, aotc_var_extent(&nest->flat.body, var), NULL) &&
            gains_from_lanes(site, nest, var, lanes)) {
            loop.lanes = lanes;
            loop.rounds = aotc_extent_div(loop.rounds, lanes);
            break;
        }
    }
    return loop;
}

/* Not if another reduction, which the outer loop alone decides, would then be repeated. */
static bool can_join(const aotc_body *body, const aotc_cuda_loop *loop, const aotc_term *outer)
{
    const aotc_term *terms = body->terms, *inner = &terms[outer->args[0]];
    if (inner->op != outer->op || !aotc_reduction_is_whole(terms, outer) ||
        !aotc_reduction_is_whole(terms, inner))
        return false;
    int var = aotc_reduction_variable(terms, inner);
    uint64_t joined = aotc_cuda_loop_variables(loop);
    for (const aotc_term *other = terms; other < inner; other++) {
        if (aotc_op_is_reduction(other->op) && other->vars & joined && !aotc_term_uses(other, var))
            return false;
    }
    return !(joined >> var & 1) &&
           aotc_extent_mul(loop->rounds, body->extents[var]).example <= AOTC_MAX_ELEMENTS;
}

aotc_cuda_loop aotc_cuda_shared_loop(const aotc_nest *nest, const aotc_term *reduction,
                                     uint32_t *out_item)
{
    const aotc_body *body = &nest->flat.body;
    aotc_cuda_loop loop = aotc_cuda_loop_over(nest, body->terms[reduction->args[1]].vars);
    while (can_join(body, &loop, reduction)) {
        reduction = &body->terms[reduction->args[0]];
        extend(&loop, body, aotc_reduction_variable(body->terms, reduction));
    }
    *out_item = reduction->args[0];
    return loop;
}

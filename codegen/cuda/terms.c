/* Each term in CUDA, with exactly the meaning that ir/expr.h gives it. An INT is 32 bits wide
 * wherever its bounds allow, since a GPU has no 64-bit integer arithmetic of its own. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "codegen/cuda/reduction.h"
#include "format/random.h"
#include "ir/empty_reads.h"

/* The last two are called on an element that is loaded, and on one about to be stored. */
static const struct {
    const char *type, *widen, *narrow;
} storage[AOTC_VALUE_DTYPE_COUNT] = {
    [AOTC_FLOAT32] = {"float", "", ""},
    [AOTC_FLOAT64] = {"double", "", ""},
    [AOTC_FLOAT16] = {"float16", "widen", "narrow<float16>"},
    [AOTC_BFLOAT16] = {"bfloat16", "widen", "narrow<bfloat16>"},
    [AOTC_UINT8] = {"unsigned char", "", "(unsigned char)"},
    [AOTC_INT8] = {"signed char", "", "(signed char)"},
    [AOTC_INT32] = {"int", "", "(int)"},
    [AOTC_INT64] = {"long long", "", ""},
    [AOTC_BOOL] = {"unsigned char", "(bool)", "(bool)"},
};

const char *aotc_cuda_storage_type(aotc_dtype dtype)
{
    return storage[dtype].type;
}

const char *aotc_cuda_term_type(const aotc_term *term)
{
    switch (term->type) {
    case AOTC_TYPE_FLAG: return "bool";
    case AOTC_TYPE_INT: return aotc_fits_int32(term) ? "int" : "long long";
    case AOTC_TYPE_F32: return "float";
    default: return "double";
    }
}

static unsigned constant(aotc_cuda_printer *p, const aotc_term *term)
{
    const char *type = aotc_cuda_term_type(term);
    if (!aotc_type_is_float(term->type) && term->integer != INT64_MIN)
        return aotc_cuda_define(p, type, "%" PRId64, term->integer);
    if (!aotc_type_is_float(term->type))
        return aotc_cuda_define(p, type, "%" PRId64 " - 1", term->integer + 1);
    /* The digits are those of a double, which holds every float. */
    aotc_number_text digits = aotc_format_double(term->real);
    if (isnormal(term->real) || term->integer == 0)
        return aotc_cuda_define(p, type, "%s%s", digits.text,
                                strpbrk(digits.text, ".e") ? "" : ".0");
    return aotc_cuda_define(p, type, "__longlong_as_double(0x%" PRIx64 "ULL) /* %s */",
                            (uint64_t)term->integer, digits.text);
}

/* These two read nothing, and give 0, where `wanted` names a flag that is false. */
static unsigned load_element(aotc_cuda_printer *p, const char *type, const char *widen,
                             const char *array, unsigned at, unsigned wanted)
{
    if (wanted)
        return aotc_cuda_define(p, type, "t%u ? %s(%s[t%u]) : 0", wanted, widen, array, at);
    return aotc_cuda_define(p, type, "%s(%s[t%u])", widen, array, at);
}

static void load_lanes(aotc_cuda_printer *p, uint32_t id, const char *array, unsigned at,
                       unsigned wanted)
{
    bool is_wide = p->scope.lanes > AOTC_CUDA_LANES;
    const char *type = is_wide ? "float8" : "float4";
    const char *call = is_wide ? "load_wide_vector" : "load_vector";
    unsigned vector = wanted ? aotc_cuda_define(p, type, "t%u ? %s(%s + t%u) : %s{}", wanted, call,
                                                array, at, type)
                             : aotc_cuda_define(p, type, "%s(%s + t%u)", call, array, at);
    for (int i = 0; i < p->scope.lanes; i++) {
        const char *half = i < AOTC_CUDA_LANES ? ".low" : ".high";
        p->scope.names[id][i] = aotc_cuda_define(p, "float", "t%u%s.%c", vector,
                                                 is_wide ? half : "", "xyzw"[i % AOTC_CUDA_LANES]);
    }
}

/* The name of a flag that is false where a load's tensor is empty, or 0 if that cannot be. */
static unsigned test_filled(aotc_cuda_printer *p, const aotc_term *load)
{
    const aotc_graph *graph = p->site->graph;
    aotc_value_id value = p->nest->flat.inputs[load->integer];
    if (!aotc_may_read_empty(graph, &p->nest->flat, value, p->site->node->outputs[0]))
        return 0;
    return aotc_cuda_define(
        p, "bool", "%s > 0",
        AOTC_CUDA_EXTENT(p->kernel, aotc_shape_count(aotc_shape_of(graph, value))));
}

static unsigned load(aotc_cuda_printer *p, uint32_t id, int lane)
{
    const aotc_term *term = &p->terms[id];
    char array[sizeof "p4294967295"];
    snprintf(array, sizeof array, "p%u", p->parameters[term->integer]);
    unsigned filled = test_filled(p, term);
    uint32_t offset = aotc_flat_offset(p->terms, term);
    if (!aotc_cuda_loads_vector(p->site, p->nest, term, p->scope.vector_var,
                                aotc_cuda_lanes_of(p, term))) {
        const char *widen = storage[aotc_loaded_tensor(p->site, p->nest, term).dtype].widen;
        return load_element(p, aotc_cuda_term_type(term), widen, array,
                            aotc_cuda_evaluate(p, offset, lane), filled);
    }
    load_lanes(p, id, array, aotc_cuda_evaluate(p, offset, 0), filled);
    return p->scope.names[id][lane];
}

/* A library has left its result in `products`, in the order of the nest's loops. That may be the
 * output itself, so a thread reads only its own elements. */
static unsigned product(aotc_cuda_printer *p, uint32_t id, int lane)
{
    const aotc_shape *box = &p->nest->box;
    const char *type = aotc_cuda_counter_type(aotc_shape_count(box));
    unsigned at = aotc_cuda_define(p, type, "0");
    for (int var = 0; var < box->rank; var++)
        at = aotc_cuda_define(p, type, "t%u * %s + t%u", at,
                              AOTC_CUDA_EXTENT(p->kernel, aotc_axis(box, var)),
                              p->scope.var_names[var]);
    if (aotc_cuda_lanes_of(p, &p->terms[id]) == 1)
        return load_element(p, "float", "widen", "products", at, p->scope.exists);
    load_lanes(p, id, "products", at, p->scope.exists);
    return p->scope.names[id][lane];
}

static int stored_lanes(const aotc_cuda_printer *p)
{
    return p->scope.vector_var < 0 ? 1 : p->scope.lanes;
}

void aotc_cuda_store(aotc_cuda_printer *p)
{
    unsigned values[AOTC_CUDA_MAX_LANES] = {0};
    for (int lane = 0; lane < stored_lanes(p); lane++)
        values[lane] = aotc_cuda_evaluate(p, p->nest->value, lane);
    aotc_cuda_store_values(p, values);
}

void aotc_cuda_store_values(aotc_cuda_printer *p, const unsigned *values)
{
    const aotc_nest *nest = p->nest;
    int lanes = stored_lanes(p);
    if (p->kernel->output_is_aligned &&
        aotc_cuda_stores_vector(p->site, nest, p->scope.vector_var, lanes)) {
        aotc_diag vectors = {""};
        for (const unsigned *v = values; v < values + lanes; v += AOTC_CUDA_LANES)
            aotc_diag_append(&vectors, ", {t%u, t%u, t%u, t%u}", v[0], v[1], v[2], v[3]);
        aotc_cuda_line(p, "store_vector(output + t%u%s);", aotc_cuda_evaluate(p, nest->offset, 0),
                       vectors.message);
        return;
    }
    aotc_dtype dtype = aotc_tensor_of(p->site->graph, p->site->node->outputs[0]).dtype;
    for (int lane = 0; lane < lanes; lane++) {
        unsigned at = aotc_cuda_evaluate(p, nest->offset, lane);
        aotc_cuda_line(p, "output[t%u] = %s(t%u);", at, storage[dtype].narrow, values[lane]);
    }
}

/* CUDA's float versions of these are off by several units, even where the result is whole. */
static bool needs_double(const aotc_term *terms, const aotc_term *term)
{
    if (term->op != AOTC_OP_POW)
        return term->op == AOTC_OP_CBRT || term->op == AOTC_OP_TGAMMA || term->op == AOTC_OP_LGAMMA;
    const aotc_term *exponent = &terms[term->args[1]];
    return exponent->op != AOTC_OP_CONST || exponent->real == floor(exponent->real);
}

static unsigned call_math(aotc_cuda_printer *p, const aotc_term *term, const unsigned *args)
{
    const char *type = aotc_cuda_term_type(term), *name = aotc_op_name(term->op);
    bool single = term->type == AOTC_TYPE_F32 && !needs_double(p->terms, term);
    /* A whole power has to be exact, since it may be cut to an integer. */
    if (term->op == AOTC_OP_POW && !single)
        name = "power";
    const char *suffix = single ? "f" : "", *cast = single ? "" : "(double)";
    if (term->args[1] == AOTC_NONE)
        return aotc_cuda_define(p, type, "%s%s(%st%u)", name, suffix, cast, args[0]);
    return aotc_cuda_define(p, type, "%s%s(%st%u, %st%u)", name, suffix, cast, args[0], cast,
                            args[1]);
}

static const char *const symbols[AOTC_OP_COUNT] = {
    [AOTC_OP_ADD] = "+", [AOTC_OP_SUB] = "-", [AOTC_OP_MUL] = "*",  [AOTC_OP_DIV] = "/",
    [AOTC_OP_MOD] = "%", [AOTC_OP_MIN] = "<", [AOTC_OP_MAX] = ">",  [AOTC_OP_LT] = "<",
    [AOTC_OP_LE] = "<=", [AOTC_OP_EQ] = "==", [AOTC_OP_AND] = "&&", [AOTC_OP_OR] = "||"};

/* What could overflow is done without a sign, where wrapping is defined. */
static unsigned integer_arithmetic(aotc_cuda_printer *p, const aotc_term *term,
                                   const unsigned *args)
{
    const aotc_term *a = &p->terms[term->args[0]], *b = &p->terms[term->args[1]];
    const char *type = aotc_cuda_term_type(term), *symbol = symbols[term->op];
    bool narrow = aotc_fits_int32(term) && aotc_fits_int32(a) && aotc_fits_int32(b);
    bool divides = term->op == AOTC_OP_DIV || term->op == AOTC_OP_MOD;
    const char *width = narrow ? "int" : "long long";
    if (divides && (a->low < 0 || b->low <= 0))
        return aotc_cuda_define(p, type, "floor_%s<%s>(t%u, t%u)", aotc_op_name(term->op), width,
                                args[0], args[1]);
    if (narrow && !divides)
        return aotc_cuda_define(p, type, "t%u %s t%u", args[0], symbol, args[1]);
    return aotc_cuda_define(p, type, "(unsigned %s)t%u %s (unsigned %s)t%u", width, args[0], symbol,
                            width, args[1]);
}

static unsigned random_bits(aotc_cuda_printer *p, unsigned key, unsigned counter)
{
    const char *type = "unsigned long long";
    unsigned bits = aotc_cuda_define(p, type, "t%u + (t%u + 1ULL) * %" PRIu64 "ULL", key, counter,
                                     AOTC_RANDOM_STEP);
    bits = aotc_cuda_define(p, type, "(t%u ^ t%u >> %d) * %" PRIu64 "ULL", bits, bits,
                            AOTC_RANDOM_FIRST_SHIFT, AOTC_RANDOM_FIRST_FACTOR);
    bits = aotc_cuda_define(p, type, "(t%u ^ t%u >> %d) * %" PRIu64 "ULL", bits, bits,
                            AOTC_RANDOM_SECOND_SHIFT, AOTC_RANDOM_SECOND_FACTOR);
    return aotc_cuda_define(p, "long long", "(t%u ^ t%u >> %d) >> 1", bits, bits,
                            AOTC_RANDOM_THIRD_SHIFT);
}

static unsigned primitive(aotc_cuda_printer *p, const aotc_term *term, const unsigned *args)
{
    const char *type = aotc_cuda_term_type(term);
    unsigned a = args[0], b = args[1];
    bool from_float = aotc_type_is_float(p->terms[term->args[0]].type);
    switch (term->op) {
    case AOTC_OP_RANDOM: return random_bits(p, a, b);
    case AOTC_OP_NOT: return aotc_cuda_define(p, type, "!t%u", a);
    case AOTC_OP_SELECT: return aotc_cuda_define(p, type, "t%u ? t%u : t%u", a, b, args[2]);
    case AOTC_OP_MIN:
    case AOTC_OP_MAX:
        return aotc_cuda_define(p, type, "t%u %s t%u ? t%u : t%u", a, symbols[term->op], b, a, b);
    case AOTC_OP_ABS:
        if (!from_float)
            return aotc_cuda_define(p, type, "t%u < 0 ? 0ULL - t%u : t%u", a, a, a);
        return aotc_cuda_define(p, type, "fabs%s(t%u)", term->type == AOTC_TYPE_F32 ? "f" : "", a);
    case AOTC_OP_CAST:
        if (from_float && term->type == AOTC_TYPE_INT)
            return aotc_cuda_define(p, type, "to_integer(t%u)", a);
        return aotc_cuda_define(p, type, "(%s)t%u", type, a);
    case AOTC_OP_NARROW:
        return aotc_cuda_define(p, type, "%s(%s(t%u))", storage[term->integer].widen,
                                storage[term->integer].narrow, a);
    default: break;
    }
    if (aotc_op_is_math(term->op))
        return call_math(p, term, args);
    if (term->type == AOTC_TYPE_INT)
        return integer_arithmetic(p, term, args);
    return aotc_cuda_define(p, type, "t%u %s t%u", a, symbols[term->op], b);
}

static unsigned print_term(aotc_cuda_printer *p, uint32_t id, int lane)
{
    const aotc_term *term = &p->terms[id];
    switch (term->op) {
    case AOTC_OP_CONST: return constant(p, term);
    case AOTC_OP_EXTENT:
        return aotc_cuda_define(p, aotc_cuda_term_type(term), "%s",
                                AOTC_CUDA_EXTENT(p->kernel, aotc_formula_extent(term->formula)));
    case AOTC_OP_VAR:
        return aotc_cuda_define(p, aotc_cuda_term_type(term), lane ? "t%u + %d" : "t%u",
                                p->scope.var_names[term->integer], lane);
    case AOTC_OP_PRODUCT: return product(p, id, lane);
    case AOTC_OP_LOAD: return load(p, id, lane);
    default: break;
    }
    if (aotc_op_is_reduction(term->op)) {
        aotc_cuda_reduce(p, id);
        return p->scope.names[id][lane];
    }
    unsigned args[3] = {0};
    for (int i = 0; i < 3 && term->args[i] != AOTC_NONE; i++)
        args[i] = aotc_cuda_evaluate(p, term->args[i], lane);
    return primitive(p, term, args);
}

unsigned aotc_cuda_evaluate(aotc_cuda_printer *p, uint32_t id, int lane)
{
    lane %= aotc_cuda_lanes_of(p, &p->terms[id]);
    if (!p->scope.names[id][lane]) {
        unsigned name = print_term(p, id, lane);
        p->scope.names[id][lane] = name;
    }
    return p->scope.names[id][lane];
}

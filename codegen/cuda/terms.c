/* Each term in CUDA, with exactly the meaning that ir/expr.h gives it. An INT is 32 bits wide
 * wherever its bounds allow, since a GPU has no 64-bit integer arithmetic of its own. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "codegen/cuda/printer.h"
#include "format/random.h"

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

static void name_lanes(aotc_cuda_printer *p, uint32_t id, unsigned vector)
{
    for (int lane = 0; lane < AOTC_CUDA_LANES; lane++)
        p->scope.names[id][lane] = aotc_cuda_define(p, "float", "t%u.%c", vector, "xyzw"[lane]);
}

static unsigned load(aotc_cuda_printer *p, uint32_t id, int lane)
{
    const aotc_term *term = &p->terms[id];
    aotc_dtype dtype = aotc_tensor_of(p->site->graph, p->nest->flat.inputs[term->integer]).dtype;
    unsigned pointer = p->parameters[term->integer];
    uint32_t offset = aotc_flat_offset(p->terms, term);
    if (aotc_cuda_lanes_of(p, term) > 1 &&
        aotc_cuda_is_vector(p->terms, offset, dtype, p->scope.vector_var)) {
        unsigned first = aotc_cuda_evaluate(p, offset, 0);
        name_lanes(p, id, aotc_cuda_define(p, "float4", "load_vector(p%u + t%u)", pointer, first));
        return p->scope.names[id][lane];
    }
    unsigned at = aotc_cuda_evaluate(p, offset, lane);
    return aotc_cuda_define(p, aotc_cuda_term_type(term), "%s(p%u[t%u])", storage[dtype].widen,
                            pointer, at);
}

static unsigned product(aotc_cuda_printer *p, uint32_t id, int lane)
{
    if (aotc_cuda_lanes_of(p, &p->terms[id]) == 1)
        return aotc_cuda_define(p, "float", "widen(products[t%u])", p->product_position);
    name_lanes(
        p, id,
        aotc_cuda_define(p, "float4", "load_vector(products + 4ULL * t%u)", p->product_position));
    return p->scope.names[id][lane];
}

void aotc_cuda_store(aotc_cuda_printer *p)
{
    unsigned values[AOTC_CUDA_LANES];
    for (int lane = 0; lane < AOTC_CUDA_LANES; lane++)
        values[lane] = aotc_cuda_evaluate(p, p->nest->value, lane);
    aotc_cuda_store_values(p, values);
}

void aotc_cuda_store_values(aotc_cuda_printer *p, const unsigned *values)
{
    const aotc_nest *nest = p->nest;
    aotc_dtype dtype = aotc_tensor_of(p->site->graph, p->site->node->outputs[0]).dtype;
    int lanes = p->scope.vector_var < 0 ? 1 : AOTC_CUDA_LANES;
    if (lanes > 1 && p->output_is_aligned &&
        aotc_cuda_is_vector(p->terms, nest->offset, dtype, p->scope.vector_var)) {
        unsigned first = aotc_cuda_evaluate(p, nest->offset, 0);
        aotc_cuda_line(p, "store_vector(output + t%u, {t%u, t%u, t%u, t%u});", first, values[0],
                       values[1], values[2], values[3]);
        return;
    }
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

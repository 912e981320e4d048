#include "ir/expr.h"

#include "base/map.h"

aotc_type aotc_type_of(aotc_dtype dtype)
{
    if (dtype == AOTC_FLOAT64)
        return AOTC_TYPE_F64;
    return aotc_dtype_is_float(dtype) ? AOTC_TYPE_F32 : AOTC_TYPE_INT;
}

const char *aotc_op_name(aotc_op op)
{
#define NAME_OP(NAME, name, arity) [AOTC_OP_##NAME] = #name,
    static const char *const names[AOTC_OP_COUNT] = {
        [AOTC_OP_CONST] = "const", [AOTC_OP_VAR] = "var",
        [AOTC_OP_LOAD] = "load",   [AOTC_OP_PRODUCT] = "product",
        [AOTC_OP_AXIS] = "axis",   [AOTC_OP_ADD] = "add",
        [AOTC_OP_SUB] = "sub",     [AOTC_OP_MUL] = "mul",
        [AOTC_OP_DIV] = "div",     [AOTC_OP_MOD] = "mod",
        [AOTC_OP_MIN] = "min",     [AOTC_OP_MAX] = "max",
        [AOTC_OP_ABS] = "abs",     [AOTC_OP_LT] = "lt",
        [AOTC_OP_LE] = "le",       [AOTC_OP_EQ] = "eq",
        [AOTC_OP_AND] = "and",     [AOTC_OP_OR] = "or",
        [AOTC_OP_NOT] = "not",     [AOTC_OP_SELECT] = "select",
        [AOTC_OP_CAST] = "cast",   [AOTC_OP_NARROW] = "narrow",
        [AOTC_OP_SUM] = "sum",     [AOTC_OP_PROD] = "prod",
        [AOTC_OP_LEAST] = "least", [AOTC_OP_GREATEST] = "greatest",
        AOTC_MATH_OPS(NAME_OP)};
#undef NAME_OP
    return names[op];
}

int aotc_load_axes(const aotc_term *terms, const aotc_term *load, uint32_t out_axes[AOTC_MAX_RANK])
{
    int rank = 0;
    for (uint32_t list = load->args[0]; list != AOTC_NONE; list = terms[list].args[1])
        out_axes[rank++] = terms[list].args[0];
    return rank;
}

#include "codegen/cpu/llvm/primitives.h"

#include "format/random.h"

enum {
    MOST_STEPS_TO_WORDS = 6,
    SSE_LANES = 4,
    AVX_LANES = 8
};

LLVMTypeRef aotc_llvm_type(const aotc_emitter *e, aotc_type type)
{
    switch (type) {
    case AOTC_TYPE_FLAG: return LLVMInt1TypeInContext(e->context);
    case AOTC_TYPE_INT: return e->i64;
    case AOTC_TYPE_F32: return e->f32;
    default: return LLVMDoubleTypeInContext(e->context);
    }
}

LLVMTypeRef aotc_storage_type(const aotc_emitter *e, aotc_dtype dtype)
{
    if (dtype == AOTC_FLOAT32 || dtype == AOTC_FLOAT64)
        return aotc_llvm_type(e, aotc_type_of(dtype));
    return LLVMIntTypeInContext(e->context, 8 * (unsigned)aotc_dtype_size(dtype));
}

static LLVMTypeRef like(LLVMValueRef model, LLVMTypeRef scalar)
{
    return aotc_wide_type(scalar, aotc_width_of(model));
}

static LLVMValueRef with_constant(const aotc_emitter *e, LLVMOpcode op, LLVMValueRef a, int64_t k)
{
    return LLVMBuildBinOp(e->ir, op, a, aotc_llvm_int(LLVMTypeOf(a), k), "");
}

static LLVMValueRef test(const aotc_emitter *e, LLVMIntPredicate relation, LLVMValueRef a,
                         int64_t k)
{
    return LLVMBuildICmp(e->ir, relation, a, aotc_llvm_int(LLVMTypeOf(a), k), "");
}

static LLVMTypeRef words_like(const aotc_emitter *e, LLVMValueRef model)
{
    return like(model, LLVMInt32TypeInContext(e->context));
}

static LLVMOpcode opcode_of(LLVMValueRef value)
{
    return LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : LLVMFreeze;
}

/* The low 32 bits of a sum, a product or a choice follow from those of its operands. NULL unless
 * some of those, within `depth` steps, were widened from so few. */
static LLVMValueRef find_words(const aotc_emitter *e, LLVMValueRef value, int depth)
{
    LLVMOpcode op = opcode_of(value);
    if (op == LLVMSExt || op == LLVMZExt)
        return LLVMBuildIntCast2(e->ir, LLVMGetOperand(value, 0), words_like(e, value),
                                 op == LLVMSExt, "");
    if (depth == 0 || (op != LLVMAdd && op != LLVMSub && op != LLVMMul && op != LLVMSelect))
        return NULL;
    unsigned first = op == LLVMSelect;
    LLVMValueRef words[2];
    for (unsigned i = 0; i < 2; i++)
        words[i] = find_words(e, LLVMGetOperand(value, first + i), depth - 1);
    if (!words[0] && !words[1])
        return NULL;
    for (unsigned i = 0; i < 2; i++) {
        if (!words[i])
            words[i] =
                LLVMBuildTrunc(e->ir, LLVMGetOperand(value, first + i), words_like(e, value), "");
    }
    return op == LLVMSelect
               ? LLVMBuildSelect(e->ir, LLVMGetOperand(value, 0), words[0], words[1], "")
               : LLVMBuildBinOp(e->ir, op, words[0], words[1], "");
}

LLVMValueRef aotc_emit_low_words(const aotc_emitter *e, LLVMValueRef value)
{
    LLVMValueRef words = aotc_width_of(value) ? find_words(e, value, MOST_STEPS_TO_WORDS) : NULL;
    return words ? words : LLVMBuildTrunc(e->ir, value, words_like(e, value), "");
}

static LLVMValueRef widened(const aotc_emitter *e, LLVMValueRef words)
{
    return LLVMBuildSExt(e->ir, words, like(words, e->i64), "");
}

/* Adds a float to the float whose bits these are. */
static LLVMValueRef add_as_float(const aotc_emitter *e, LLVMValueRef bits, double addend)
{
    LLVMValueRef real = LLVMBuildBitCast(e->ir, bits, like(bits, e->f32), "");
    real = LLVMBuildFAdd(e->ir, real, aotc_llvm_real(LLVMTypeOf(real), addend), "");
    return LLVMBuildBitCast(e->ir, real, LLVMTypeOf(bits), "");
}

enum {
    FRACTION_SHIFT = 23 - 10,
    BIAS_DIFFERENCE = (127 - 15) << 23,
    SMALLEST_NORMAL_HALF = BIAS_DIFFERENCE + (1 << 23),
    HALF_INFINITY = 0x7C00
};

static LLVMTypeRef halves_like(const aotc_emitter *e, LLVMValueRef model)
{
    return like(model, LLVMHalfTypeInContext(e->context));
}

/* Otherwise it is done in integers. LLVM would call a library where the processor does not convert
 * float16, and LLVM 19 crashes on AArch64 with a vector of one. */
static bool converts_itself(const aotc_emitter *e, LLVMValueRef value)
{
    return e->target->converts_float16 && aotc_width_of(value) % SSE_LANES == 0;
}

static LLVMValueRef half_to_float(const aotc_emitter *e, LLVMValueRef half)
{
    if (converts_itself(e, half))
        return LLVMBuildFPExt(e->ir, LLVMBuildBitCast(e->ir, half, halves_like(e, half), ""),
                              like(half, e->f32), "");
    LLVMValueRef bits = LLVMBuildZExt(e->ir, half, words_like(e, half), "");
    LLVMValueRef sign = with_constant(e, LLVMShl, with_constant(e, LLVMAnd, bits, 0x8000), 16);
    LLVMValueRef size = with_constant(e, LLVMAnd, bits, 0x7FFF);
    LLVMValueRef moved = with_constant(e, LLVMShl, size, FRACTION_SHIFT);
    LLVMValueRef normal = with_constant(e, LLVMAdd, moved, BIAS_DIFFERENCE);
    LLVMValueRef special = with_constant(e, LLVMAdd, normal, BIAS_DIFFERENCE);
    LLVMValueRef tiny =
        add_as_float(e, with_constant(e, LLVMAdd, moved, SMALLEST_NORMAL_HALF), -0x1p-14);
    bits = LLVMBuildSelect(e->ir, test(e, LLVMIntSLT, size, HALF_INFINITY), normal, special, "");
    bits = LLVMBuildSelect(e->ir, test(e, LLVMIntSLT, size, 0x400), tiny, bits, "");
    return LLVMBuildBitCast(e->ir, LLVMBuildOr(e->ir, bits, sign, ""), like(half, e->f32), "");
}

static LLVMValueRef float_to_half(const aotc_emitter *e, LLVMValueRef value)
{
    LLVMTypeRef words = words_like(e, value),
                stored = like(value, LLVMInt16TypeInContext(e->context));
    if (converts_itself(e, value))
        return LLVMBuildBitCast(e->ir, LLVMBuildFPTrunc(e->ir, value, halves_like(e, value), ""),
                                stored, "");
    LLVMValueRef bits = LLVMBuildBitCast(e->ir, value, words, "");
    LLVMValueRef sign = with_constant(e, LLVMAnd, with_constant(e, LLVMLShr, bits, 16), 0x8000);
    LLVMValueRef size = with_constant(e, LLVMAnd, bits, 0x7FFFFFFF);
    /* Adding one half pushes a tiny number's digits to the end, rounded. */
    LLVMValueRef tiny = with_constant(e, LLVMSub, add_as_float(e, size, 0.5), 0x3F000000);
    LLVMValueRef odd =
        with_constant(e, LLVMAnd, with_constant(e, LLVMLShr, size, FRACTION_SHIFT), 1);
    LLVMValueRef rounded =
        with_constant(e, LLVMAdd, LLVMBuildAdd(e->ir, size, odd, ""), 0xFFF - BIAS_DIFFERENCE);
    bits = with_constant(e, LLVMLShr, rounded, FRACTION_SHIFT);
    bits = LLVMBuildSelect(e->ir, test(e, LLVMIntSLT, size, SMALLEST_NORMAL_HALF), tiny, bits, "");
    bits = LLVMBuildSelect(e->ir, test(e, LLVMIntSGE, size, (127 + 16) << 23),
                           aotc_llvm_int(words, HALF_INFINITY), bits, "");
    bits = LLVMBuildSelect(e->ir, test(e, LLVMIntSGT, size, 0x7F800000),
                           aotc_llvm_int(words, 0x7E00), bits, "");
    return LLVMBuildTrunc(e->ir, LLVMBuildOr(e->ir, bits, sign, ""), stored, "");
}

LLVMValueRef aotc_emit_from_storage(const aotc_emitter *e, LLVMValueRef stored, aotc_dtype dtype)
{
    if (aotc_dtype_is_float(dtype))
        return dtype == AOTC_FLOAT16 ? half_to_float(e, stored) : stored;
    if (dtype == AOTC_BOOL)
        stored = test(e, LLVMIntNE, stored, 0);
    bool is_signed = dtype != AOTC_BOOL && dtype != AOTC_UINT8;
    return LLVMBuildIntCast2(e->ir, stored, like(stored, e->i64), is_signed, "");
}

/* The same integers in `type`, if they are constants, were widened from it, or are a choice between
 * such, as in a padded copy. Otherwise NULL. */
static LLVMValueRef unwidened(const aotc_emitter *e, LLVMValueRef value, LLVMTypeRef type,
                              int depth)
{
    if (LLVMIsConstant(value))
        return LLVMBuildTrunc(e->ir, value, type, "");
    if (LLVMIsAZExtInst(value) || LLVMIsASExtInst(value))
        return LLVMTypeOf(LLVMGetOperand(value, 0)) == type ? LLVMGetOperand(value, 0) : NULL;
    if (depth == 0 || !LLVMIsASelectInst(value))
        return NULL;
    LLVMValueRef first = unwidened(e, LLVMGetOperand(value, 1), type, depth - 1);
    LLVMValueRef second = first ? unwidened(e, LLVMGetOperand(value, 2), type, depth - 1) : NULL;
    return second ? LLVMBuildSelect(e->ir, LLVMGetOperand(value, 0), first, second, "") : NULL;
}

LLVMValueRef aotc_emit_to_storage(const aotc_emitter *e, LLVMValueRef value, aotc_dtype dtype)
{
    if (aotc_dtype_is_float(dtype))
        return dtype == AOTC_FLOAT16 ? float_to_half(e, value) : value;
    LLVMTypeRef type = like(value, aotc_storage_type(e, dtype));
    if (dtype == AOTC_BOOL) {
        value = test(e, LLVMIntNE, value, 0);
    } else if (aotc_dtype_size(dtype) <= sizeof(int32_t)) {
        LLVMValueRef stored = unwidened(e, value, type, MOST_STEPS_TO_WORDS);
        value = stored ? stored : aotc_emit_low_words(e, value);
    }
    return LLVMBuildIntCast2(e->ir, value, type, false, "");
}

/* Rounds down, and never traps: neither on 0 nor on INT64_MIN / -1. */
static LLVMValueRef divide_any(const aotc_emitter *e, aotc_op op, LLVMValueRef a, LLVMValueRef b)
{
    LLVMTypeRef type = LLVMTypeOf(a);
    LLVMValueRef unsafe = test(e, LLVMIntULE, with_constant(e, LLVMAdd, b, 1), 1);
    LLVMValueRef by = LLVMBuildSelect(e->ir, unsafe, aotc_llvm_int(type, 1), b, "");
    LLVMValueRef quotient = LLVMBuildSDiv(e->ir, a, by, "");
    LLVMValueRef rest = LLVMBuildSub(e->ir, a, LLVMBuildMul(e->ir, quotient, by, ""), "");
    LLVMValueRef inexact = test(e, LLVMIntNE, rest, 0);
    LLVMValueRef went_up =
        LLVMBuildAnd(e->ir, inexact, test(e, LLVMIntSLT, LLVMBuildXor(e->ir, rest, by, ""), 0), "");
    if (op == AOTC_OP_MOD)
        return LLVMBuildSelect(e->ir, went_up, LLVMBuildAdd(e->ir, rest, by, ""), rest, "");
    quotient = LLVMBuildSub(e->ir, quotient, LLVMBuildZExt(e->ir, went_up, type, ""), "");
    return LLVMBuildSelect(e->ir, unsafe, LLVMBuildMul(e->ir, a, b, ""), quotient, "");
}

static LLVMValueRef fold_down(const aotc_emitter *e, LLVMValueRef bits, int shift)
{
    return LLVMBuildXor(e->ir, bits, with_constant(e, LLVMLShr, bits, shift), "");
}

static LLVMValueRef random_bits(const aotc_emitter *e, LLVMValueRef key, LLVMValueRef counter)
{
    LLVMValueRef bits = with_constant(e, LLVMAdd, counter, 1);
    bits = LLVMBuildAdd(e->ir, key, with_constant(e, LLVMMul, bits, (int64_t)AOTC_RANDOM_STEP), "");
    bits = fold_down(e, bits, AOTC_RANDOM_FIRST_SHIFT);
    bits = with_constant(e, LLVMMul, bits, (int64_t)AOTC_RANDOM_FIRST_FACTOR);
    bits = fold_down(e, bits, AOTC_RANDOM_SECOND_SHIFT);
    bits = with_constant(e, LLVMMul, bits, (int64_t)AOTC_RANDOM_SECOND_FACTOR);
    return with_constant(e, LLVMLShr, fold_down(e, bits, AOTC_RANDOM_THIRD_SHIFT), 1);
}

/* The same for a scalar, by an extent that is not negative. Below zero, a / d is ~(~a / d). */
static LLVMValueRef divide_lane(const aotc_emitter *e, aotc_op op, LLVMValueRef a, bool is_signed,
                                aotc_extent divisor)
{
    LLVMValueRef sign = is_signed ? with_constant(e, LLVMAShr, a, 63) : aotc_emit_index(e, 0);
    LLVMValueRef result = LLVMBuildXor(e->ir, a, sign, ""), by = aotc_emit_extent(e, divisor);
    aotc_emit_digit(e, &result, divisor);
    result = LLVMBuildXor(e->ir, result, sign, "");
    if (op == AOTC_OP_MOD)
        result = LLVMBuildSub(e->ir, a, LLVMBuildMul(e->ir, result, by, ""), "");
    if (aotc_extent_low(divisor) > 0)
        return result;
    return LLVMBuildSelect(e->ir, test(e, LLVMIntEQ, by, 0), by, result, "");
}

static LLVMValueRef divide_by_extent(const aotc_emitter *e, aotc_op op, LLVMValueRef a,
                                     bool is_signed, aotc_extent divisor)
{
    if (aotc_width_of(a) == 0)
        return divide_lane(e, op, a, is_signed, divisor);
    LLVMValueRef lanes = LLVMGetPoison(LLVMTypeOf(a));
    for (int lane = 0; lane < aotc_width_of(a); lane++) {
        LLVMValueRef one = divide_lane(e, op, aotc_emit_lane(e, a, lane), is_signed, divisor);
        lanes = LLVMBuildInsertElement(e->ir, lanes, one, aotc_emit_index(e, lane), "");
    }
    return lanes;
}

LLVMValueRef aotc_emit_binary(const aotc_emitter *e, aotc_op op, LLVMValueRef a, LLVMValueRef b)
{
    LLVMBuilderRef ir = e->ir;
    bool real = LLVMGetTypeKind(aotc_scalar_type(LLVMTypeOf(a))) != LLVMIntegerTypeKind;
    switch (op) {
    case AOTC_OP_ADD: return LLVMBuildBinOp(ir, real ? LLVMFAdd : LLVMAdd, a, b, "");
    case AOTC_OP_SUB: return LLVMBuildBinOp(ir, real ? LLVMFSub : LLVMSub, a, b, "");
    case AOTC_OP_MUL: return LLVMBuildBinOp(ir, real ? LLVMFMul : LLVMMul, a, b, "");
    case AOTC_OP_DIV:
    case AOTC_OP_MOD: return real ? LLVMBuildFDiv(ir, a, b, "") : divide_any(e, op, a, b);
    case AOTC_OP_MIN: return LLVMBuildSelect(ir, aotc_emit_binary(e, AOTC_OP_LT, a, b), a, b, "");
    case AOTC_OP_MAX: return LLVMBuildSelect(ir, aotc_emit_binary(e, AOTC_OP_LT, b, a), a, b, "");
    case AOTC_OP_RANDOM: return random_bits(e, a, b);
    case AOTC_OP_AND: return LLVMBuildAnd(ir, a, b, "");
    case AOTC_OP_OR: return LLVMBuildOr(ir, a, b, "");
    case AOTC_OP_LT:
        return real ? LLVMBuildFCmp(ir, LLVMRealOLT, a, b, "")
                    : LLVMBuildICmp(ir, LLVMIntSLT, a, b, "");
    case AOTC_OP_LE:
        return real ? LLVMBuildFCmp(ir, LLVMRealOLE, a, b, "")
                    : LLVMBuildICmp(ir, LLVMIntSLE, a, b, "");
    default:
        return real ? LLVMBuildFCmp(ir, LLVMRealOEQ, a, b, "")
                    : LLVMBuildICmp(ir, LLVMIntEQ, a, b, "");
    }
}

static LLVMValueRef cast(const aotc_emitter *e, LLVMValueRef a, const aotc_term *from, aotc_type to)
{
    LLVMTypeRef type = like(a, aotc_llvm_type(e, to));
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(a));
    if (to == AOTC_TYPE_FLAG)
        return LLVMBuildNot(e->ir, aotc_emit_binary(e, AOTC_OP_EQ, a, zero), "");
    if (from->type == AOTC_TYPE_FLAG) {
        return to == AOTC_TYPE_INT
                   ? LLVMBuildZExt(e->ir, a, type, "")
                   : LLVMBuildSelect(e->ir, a, aotc_llvm_real(type, 1), LLVMConstNull(type), "");
    }
    if (from->type == AOTC_TYPE_INT) {
        /* Before AVX-512, only 32-bit integers convert a vector at a time. */
        return LLVMBuildSIToFP(e->ir, aotc_fits_int32(from) ? aotc_emit_low_words(e, a) : a, type,
                               "");
    }
    if (to != AOTC_TYPE_INT)
        return LLVMBuildFPCast(e->ir, a, type, "");
    LLVMValueRef size = aotc_emit_intrinsic(e, "llvm.fabs", &a, 1);
    LLVMValueRef fits =
        aotc_emit_binary(e, AOTC_OP_LT, size, aotc_llvm_real(LLVMTypeOf(a), 0x1p63));
    a = LLVMBuildSelect(e->ir, fits, a, aotc_llvm_real(LLVMTypeOf(a), -0x1p63), "");
    return LLVMBuildFPToSI(e->ir, a, type, "");
}

static LLVMValueRef round_register(const aotc_emitter *e, LLVMValueRef reals)
{
    const char *name =
        aotc_width_of(reals) == SSE_LANES ? "llvm.x86.sse2.cvtps2dq" : "llvm.x86.avx.cvt.ps2dq.256";
    return aotc_emit_call(e, name, NULL, 0, &reals, 1);
}

/* x86 rounds as it converts. Kernels often work on two registers at once. */
static LLVMValueRef cast_to_words(const aotc_emitter *e, LLVMValueRef a, const aotc_term *from)
{
    int width = aotc_width_of(a), part = width > e->target->integer_lanes ? width / 2 : width;
    bool is_register = (part == SSE_LANES || part == AVX_LANES) &&
                       part <= e->target->integer_lanes && width % part == 0;
    if (from->op != AOTC_OP_RINT || from->type != AOTC_TYPE_F32 || e->target->is_aarch64 ||
        !is_register || !LLVMIsACallInst(a))
        return LLVMBuildFPToSI(e->ir, a, words_like(e, a), "");
    LLVMValueRef reals = LLVMGetOperand(a, 0);
    LLVMValueRef low = round_register(e, aotc_emit_lanes(e, reals, 0, part));
    if (part == width)
        return low;
    int picks[2 * AVX_LANES];
    for (int lane = 0; lane < width; lane++)
        picks[lane] = lane;
    return aotc_emit_shuffle(e, low, round_register(e, aotc_emit_lanes(e, reals, part, part)),
                             picks, width);
}

/* Vectors of data are compared in 32 bits where they fit. Returns NULL for other terms. */
static LLVMValueRef compare_words(const aotc_emitter *e, const aotc_term *terms,
                                  const aotc_term *term, const LLVMValueRef *args)
{
    bool chooses = term->op == AOTC_OP_MIN || term->op == AOTC_OP_MAX;
    if (!(chooses || aotc_op_has(term->op, AOTC_OP_IS_COMPARISON)) || !aotc_width_of(args[0]) ||
        !aotc_fits_int32(&terms[term->args[0]]) || !aotc_fits_int32(&terms[term->args[1]]) ||
        !(find_words(e, args[0], MOST_STEPS_TO_WORDS) ||
          find_words(e, args[1], MOST_STEPS_TO_WORDS)))
        return NULL;
    LLVMValueRef a = aotc_emit_low_words(e, args[0]);
    LLVMValueRef result = aotc_emit_binary(e, term->op, a, aotc_emit_low_words(e, args[1]));
    return chooses ? widened(e, result) : result;
}

LLVMValueRef aotc_emit_primitive(const aotc_emitter *e, const aotc_term *terms,
                                 const aotc_term *term, const LLVMValueRef *args)
{
    const aotc_term *first = &terms[term->args[0]];
    LLVMValueRef a = args[0], compared = compare_words(e, terms, term, args);
    if (compared)
        return compared;
    switch (term->op) {
    case AOTC_OP_NOT: return LLVMBuildNot(e->ir, a, "");
    case AOTC_OP_SELECT: return LLVMBuildSelect(e->ir, a, args[1], args[2], "");
    case AOTC_OP_CAST:
        return aotc_fits_int32(term) && aotc_type_is_float(first->type)
                   ? widened(e, cast_to_words(e, a, first))
                   : cast(e, a, first, term->type);
    case AOTC_OP_NARROW:
        a = aotc_emit_to_storage(e, a, (aotc_dtype)term->integer);
        return aotc_emit_from_storage(e, a, (aotc_dtype)term->integer);
    case AOTC_OP_ABS:
        return term->type == AOTC_TYPE_INT
                   ? aotc_emit_binary(e, AOTC_OP_MAX, a, LLVMBuildNeg(e->ir, a, ""))
                   : aotc_emit_intrinsic(e, "llvm.fabs", &a, 1);
    case AOTC_OP_DIV:
    case AOTC_OP_MOD:
        if (terms[term->args[1]].op == AOTC_OP_EXTENT && terms[term->args[1]].low >= 0) {
            return divide_by_extent(e, term->op, a, first->low < 0,
                                    aotc_formula_extent(terms[term->args[1]].formula));
        }
        if (term->type == AOTC_TYPE_INT && first->low >= 0 && terms[term->args[1]].low > 0)
            return LLVMBuildBinOp(e->ir, term->op == AOTC_OP_DIV ? LLVMUDiv : LLVMURem, a, args[1],
                                  "");
        break;
    default: break;
    }
    return aotc_op_is_math(term->op) ? aotc_emit_math(e, term->op, a, args[1])
                                     : aotc_emit_binary(e, term->op, a, args[1]);
}

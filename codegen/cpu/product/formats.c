#include "codegen/cpu/product/formats.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"

enum {
    BFLOAT16_SHIFT = 16
};

static LLVMTypeRef integers(const aotc_emitter *e, unsigned bits, int in_each_lane)
{
    return aotc_wide_type(LLVMIntTypeInContext(e->context, bits), in_each_lane * e->target->lanes);
}

static LLVMTypeRef floats(const aotc_emitter *e)
{
    return aotc_wide_type(e->f32, e->target->lanes);
}

static LLVMValueRef seen_as(const aotc_emitter *e, LLVMValueRef vector, LLVMTypeRef type)
{
    return LLVMBuildBitCast(e->ir, vector, type, "");
}

static void put_float32(float weight, void *to)
{
    memcpy(to, &weight, sizeof weight);
}

static void put_float16(float weight, void *to)
{
    memcpy(to, &(uint16_t){aotc_float_to_half(weight)}, sizeof(uint16_t));
}

static void put_bfloat16(float weight, void *to)
{
    memcpy(to, &(uint16_t){aotc_float_to_bfloat16(weight)}, sizeof(uint16_t));
}

static void put_int8(float weight, void *to)
{
    *(int8_t *)to = (int8_t)weight;
}

static LLVMValueRef load_float32(const aotc_emitter *e, LLVMValueRef address)
{
    return aotc_emit_load(e, floats(e), address);
}

static LLVMValueRef load_float16(const aotc_emitter *e, LLVMValueRef address)
{
    LLVMTypeRef halves = aotc_wide_type(LLVMHalfTypeInContext(e->context), e->target->lanes);
    return LLVMBuildFPExt(e->ir, aotc_emit_load(e, halves, address), floats(e), "");
}

static LLVMValueRef load_bfloat16(const aotc_emitter *e, LLVMValueRef address)
{
    LLVMTypeRef words = integers(e, 32, 1);
    LLVMValueRef low =
        LLVMBuildZExt(e->ir, aotc_emit_load(e, integers(e, 16, 1), address), words, "");
    return seen_as(e, LLVMBuildShl(e->ir, low, aotc_llvm_int(words, BFLOAT16_SHIFT), ""),
                   floats(e));
}

static LLVMValueRef load_int8(const aotc_emitter *e, LLVMValueRef address)
{
    return LLVMBuildSIToFP(e->ir, aotc_emit_load(e, integers(e, 8, 1), address), floats(e), "");
}

static LLVMValueRef add_floats(const aotc_emitter *e, const LLVMValueRef *words,
                               const LLVMValueRef *weights, LLVMValueRef sums)
{
    return aotc_emit_fma(e, *words, *weights, sums);
}

#define FLOAT_STEP .depth = 1, .slots = 1, .multiply_add = add_floats

const aotc_tile_format aotc_plain_format = {
    FLOAT_STEP, .weight_bytes = 4, .put_weight = put_float32, .load_weights = load_float32};
const aotc_tile_format aotc_deep_format = {FLOAT_STEP, .weight_bytes = 4, .goes_deep = true,
                                           .put_weight = put_float32, .load_weights = load_float32};
static const aotc_tile_format float16_format = {.name = "float16",
                                                FLOAT_STEP,
                                                .weight_bytes = 2,
                                                .weight_extras = 1,
                                                .weight_slots = 0.5,
                                                .put_weight = put_float16,
                                                .load_weights = load_float16};
static const aotc_tile_format bfloat16_format = {.name = "bfloat16",
                                                 FLOAT_STEP,
                                                 .weight_bytes = 2,
                                                 .weight_extras = 2,
                                                 .weight_slots = 1,
                                                 .put_weight = put_bfloat16,
                                                 .load_weights = load_bfloat16};
static const aotc_tile_format int8_format = {.name = "int8",
                                             FLOAT_STEP,
                                             .weight_bytes = 1,
                                             .weight_extras = 2,
                                             .weight_slots = 1,
                                             .put_weight = put_int8,
                                             .load_weights = load_int8};

const aotc_tile_format *aotc_narrow_format(aotc_weight_form form)
{
    static const aotc_tile_format *const formats[] = {[AOTC_FORM_INT8] = &int8_format,
                                                      [AOTC_FORM_BFLOAT16] = &bfloat16_format,
                                                      [AOTC_FORM_FLOAT16] = &float16_format,
                                                      [AOTC_FORM_FLOAT32] = NULL};
    return formats[form];
}

bool aotc_target_takes(const aotc_target *target, const aotc_tile_format *format)
{
    return format != &float16_format || target->converts_float16;
}

static LLVMValueRef load_pairs(const aotc_emitter *e, LLVMValueRef address)
{
    return LLVMBuildSExt(e->ir, aotc_emit_load(e, integers(e, 8, 2), address), integers(e, 16, 2),
                         "");
}

static bool has_pair_instructions(const aotc_target *target)
{
    return !target->is_aarch64 && target->lanes <= target->integer_lanes;
}

/* LLVM would see that the weights are bytes, and miss the one instruction that x86 has for this. */
static LLVMValueRef sum_pairs(const aotc_emitter *e, LLVMValueRef pairs[2])
{
    const aotc_target *target = e->target;
    if (has_pair_instructions(target)) {
        const char *name = target->lanes == 16  ? "llvm.x86.avx512.pmaddw.d.512"
                           : target->lanes == 8 ? "llvm.x86.avx2.pmadd.wd"
                                                : "llvm.x86.sse2.pmadd.wd";
        return aotc_emit_call(e, name, NULL, 0, pairs, 2);
    }
    LLVMValueRef left = LLVMBuildSExt(e->ir, pairs[0], integers(e, 32, 2), "");
    LLVMValueRef products =
        LLVMBuildMul(e->ir, left, LLVMBuildSExt(e->ir, pairs[1], integers(e, 32, 2), ""), "");
    LLVMValueRef halves[2];
    for (int half = 0; half < 2; half++) {
        int picks[AOTC_MAX_WIDTH];
        for (int lane = 0; lane < target->lanes; lane++)
            picks[lane] = 2 * lane + half;
        halves[half] = aotc_emit_shuffle(e, products, products, picks, target->lanes);
    }
    return LLVMBuildAdd(e->ir, halves[0], halves[1], "");
}

/* LLVM would put the additions of several steps in another order, and run out of registers. */
static LLVMValueRef add_words(const aotc_emitter *e, LLVMValueRef sums, LLVMValueRef words)
{
    sums =
        seen_as(e, LLVMBuildAdd(e->ir, seen_as(e, sums, LLVMTypeOf(words)), words, ""), floats(e));
    return aotc_emit_intrinsic(e, "llvm.arithmetic.fence", &sums, 1);
}

static LLVMValueRef add_pairs(const aotc_emitter *e, const LLVMValueRef *words,
                              const LLVMValueRef *weights, LLVMValueRef sums)
{
    return add_words(
        e, sums, sum_pairs(e, (LLVMValueRef[]){seen_as(e, *words, integers(e, 16, 2)), *weights}));
}

/* The weights must be such that this cannot saturate. */
static LLVMValueRef short_sums(const aotc_emitter *e, LLVMValueRef words, LLVMValueRef weights)
{
    const char *name = e->target->lanes == 16  ? "llvm.x86.avx512.pmaddubs.w.512"
                       : e->target->lanes == 8 ? "llvm.x86.avx2.pmadd.ub.sw"
                                               : "llvm.x86.ssse3.pmadd.ub.sw.128";
    LLVMValueRef bytes[] = {seen_as(e, words, integers(e, 8, 4)),
                            seen_as(e, weights, integers(e, 8, 4))};
    return aotc_emit_call(e, name, NULL, 0, bytes, AOTC_COUNT(bytes));
}

static LLVMValueRef add_shorts(const aotc_emitter *e, LLVMValueRef sums, LLVMValueRef shorts)
{
    return add_words(e, sums,
                     sum_pairs(e, (LLVMValueRef[]){shorts, aotc_llvm_int(LLVMTypeOf(shorts), 1)}));
}

static LLVMValueRef add_one_word(const aotc_emitter *e, const LLVMValueRef *words,
                                 const LLVMValueRef *weights, LLVMValueRef sums)
{
    return add_shorts(e, sums, short_sums(e, *words, *weights));
}

static LLVMValueRef add_two_words(const aotc_emitter *e, const LLVMValueRef *words,
                                  const LLVMValueRef *weights, LLVMValueRef sums)
{
    LLVMValueRef first = short_sums(e, words[0], weights[0]);
    return add_shorts(e, sums, LLVMBuildAdd(e->ir, first, short_sums(e, words[1], weights[1]), ""));
}

/* The types of its arguments depend on LLVM's version. */
static LLVMValueRef add_by_x86(const aotc_emitter *e, const char *name, LLVMValueRef sums,
                               LLVMValueRef words, LLVMValueRef weights)
{
    LLVMTypeRef types[3];
    LLVMGetParamTypes(
        LLVMIntrinsicGetType(e->context, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0),
        types);
    LLVMValueRef args[] = {sums, words, weights};
    for (size_t i = 0; i < AOTC_COUNT(args); i++)
        args[i] = seen_as(e, args[i], types[i]);
    return seen_as(e, aotc_emit_call(e, name, NULL, 0, args, AOTC_COUNT(args)), floats(e));
}

static LLVMValueRef add_by_vnni(const aotc_emitter *e, const LLVMValueRef *words,
                                const LLVMValueRef *weights, LLVMValueRef sums)
{
    const char *name =
        e->target->lanes == 16 ? "llvm.x86.avx512.vpdpbusd.512" : "llvm.x86.avx512.vpdpbusd.256";
    return add_by_x86(e, name, sums, *words, *weights);
}

/* `types` are those of the sums and of the factors. */
static LLVMValueRef add_by_arm(const aotc_emitter *e, const char *name, LLVMTypeRef types[2],
                               LLVMValueRef sums, LLVMValueRef words, LLVMValueRef weights)
{
    LLVMValueRef args[] = {sums, weights, words};
    for (size_t i = 0; i < AOTC_COUNT(args); i++)
        args[i] = seen_as(e, args[i], types[i > 0]);
    return seen_as(e, aotc_emit_call(e, name, types, 2, args, AOTC_COUNT(args)), floats(e));
}

static LLVMValueRef add_by_sdot(const aotc_emitter *e, const LLVMValueRef *words,
                                const LLVMValueRef *weights, LLVMValueRef sums)
{
    LLVMTypeRef types[] = {integers(e, 32, 1), integers(e, 8, 4)};
    return add_by_arm(e, "llvm.aarch64.neon.sdot", types, sums, *words, *weights);
}

#define FOUR_BYTES                                                                                 \
    .name = "int8", .depth = 4, .weight_bytes = 4, .put_weight = put_int8,                         \
    .load_weights = load_float32

/* Without a dot product, bytes are widened to 16 bits, unless the weights are so small that the
 * instruction which multiplies them as they are cannot saturate. */
const aotc_tile_format *aotc_integer_format(const aotc_target *target, int64_t short_words)
{
    static const aotc_tile_format dot_products[] = {
        {FOUR_BYTES, .slots = 1, .feature = "avx512vnni", .multiply_add = add_by_vnni},
        {FOUR_BYTES, .slots = 1, .feature = "avxvnni", .multiply_add = add_by_vnni},
        {FOUR_BYTES, .slots = 1, .feature = "dotprod", .takes_signed = true,
         .multiply_add = add_by_sdot}};
    static const aotc_tile_format short_formats[AOTC_MOST_JOINED_WORDS] = {
        {FOUR_BYTES, .spare = 2, .slots = 2, .sum_extras = 1, .may_saturate = true,
         .multiply_add = add_one_word},
        {FOUR_BYTES, .joined = 1, .spare = 4, .slots = 1.7, .sum_extras = 1, .may_saturate = true,
         .multiply_add = add_two_words}};
    static const aotc_tile_format pairs = {.name = "int8",
                                           .depth = 2,
                                           .weight_bytes = 2,
                                           .spare = 1,
                                           .slots = 1.25,
                                           .sum_extras = 1,
                                           .weight_extras = 1,
                                           .put_weight = put_int8,
                                           .load_weights = load_pairs,
                                           .multiply_add = add_pairs};
    for (size_t i = 0; target->core.dot_product && i < AOTC_COUNT(dot_products); i++) {
        if (strcmp(target->core.dot_product, dot_products[i].feature) == 0)
            return &dot_products[i];
    }
    return short_words > 0 && has_pair_instructions(target) ? &short_formats[short_words - 1]
                                                            : &pairs;
}

static LLVMTypeRef bfloats(const aotc_emitter *e, int in_each_lane)
{
    return aotc_wide_type(LLVMBFloatTypeInContext(e->context), in_each_lane * e->target->lanes);
}

static LLVMValueRef add_by_vdpbf16ps(const aotc_emitter *e, const LLVMValueRef *words,
                                     const LLVMValueRef *weights, LLVMValueRef sums)
{
    return add_by_x86(e, "llvm.x86.avx512bf16.dpbf16ps.512", sums, *words, *weights);
}

static LLVMValueRef add_by_bfdot(const aotc_emitter *e, const LLVMValueRef *words,
                                 const LLVMValueRef *weights, LLVMValueRef sums)
{
    LLVMTypeRef types[] = {floats(e), bfloats(e, 2)};
    return add_by_arm(e, "llvm.aarch64.neon.bfdot", types, sums, *words, *weights);
}

static LLVMValueRef word_of(const aotc_emitter *e, int64_t value)
{
    return aotc_llvm_int(integers(e, 32, 1), value);
}

static LLVMValueRef half_of(const aotc_emitter *e, LLVMValueRef pairs, bool is_upper)
{
    pairs = seen_as(e, pairs, integers(e, 32, 1));
    return seen_as(e,
                   is_upper ? LLVMBuildAnd(e->ir, pairs, word_of(e, -(1 << BFLOAT16_SHIFT)), "")
                            : LLVMBuildShl(e->ir, pairs, word_of(e, BFLOAT16_SHIFT), ""),
                   floats(e));
}

/* In the order of x86's instruction. The products are exact, so it rounds as that does. */
static LLVMValueRef add_by_imitation(const aotc_emitter *e, const LLVMValueRef *words,
                                     const LLVMValueRef *weights, LLVMValueRef sums)
{
    sums = aotc_emit_fma(e, half_of(e, *words, true), half_of(e, *weights, true), sums);
    return aotc_emit_fma(e, half_of(e, *words, false), half_of(e, *weights, false), sums);
}

#define TWO_BFLOAT16                                                                               \
    .name = "bfloat16", .depth = 2, .weight_bytes = 4, .rounds = true, .put_weight = put_bfloat16, \
    .load_weights = load_float32

const aotc_tile_format *aotc_pairs_format(const aotc_target *target)
{
    static const aotc_tile_format x86 = {TWO_BFLOAT16, .multiply_add = add_by_vdpbf16ps},
                                  arm = {TWO_BFLOAT16, .multiply_add = add_by_bfdot},
                                  imitated = {TWO_BFLOAT16, .multiply_add = add_by_imitation};
    return !target->bfloat16_feature ? &imitated : target->is_aarch64 ? &arm : &x86;
}

/* Ties go to even, and a NaN stays one. */
static LLVMValueRef round_by_imitation(const aotc_emitter *e, LLVMValueRef reals)
{
    LLVMValueRef bits = seen_as(e, reals, integers(e, 32, 1)), shift = word_of(e, BFLOAT16_SHIFT);
    LLVMValueRef odd =
        LLVMBuildAnd(e->ir, LLVMBuildLShr(e->ir, bits, shift, ""), word_of(e, 1), "");
    LLVMValueRef nudge = LLVMBuildAdd(e->ir, odd, word_of(e, (1 << (BFLOAT16_SHIFT - 1)) - 1), "");
    bits = LLVMBuildSelect(e->ir, LLVMBuildFCmp(e->ir, LLVMRealUNO, reals, reals, ""),
                           word_of(e, -1), LLVMBuildAdd(e->ir, bits, nudge, ""), "");
    return LLVMBuildTrunc(e->ir, LLVMBuildLShr(e->ir, bits, shift, ""), integers(e, 16, 1), "");
}

/* For some narrower vectors LLVM would call a library. */
LLVMValueRef aotc_emit_bfloat16(const aotc_emitter *e, LLVMValueRef reals)
{
    LLVMValueRef whole = aotc_emit_widen(e, reals, e->target->lanes);
    LLVMValueRef rounded =
        e->target->bfloat16_feature
            ? seen_as(e, LLVMBuildFPTrunc(e->ir, whole, bfloats(e, 1), ""), integers(e, 16, 1))
            : round_by_imitation(e, whole);
    return aotc_emit_lanes(e, rounded, 0, aotc_width_of(reals));
}

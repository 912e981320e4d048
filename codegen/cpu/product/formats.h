/* What one step of a tile's loop over depth does. A step takes one 32-bit word of each row: a
 * float, several integers, or two bfloat16. Words and sums are typed as floats, whatever their bits
 * mean. */
#ifndef AOTC_CODEGEN_CPU_PRODUCT_FORMATS_H
#define AOTC_CODEGEN_CPU_PRODUCT_FORMATS_H

#include "codegen/cpu/llvm/emitter.h"
#include "ir/weights.h"

typedef struct aotc_tile_format {
    const char *name;    /* of the weights' type, unless that is float32 */
    const char *feature; /* that the processor needs beyond its level, or NULL */
    int depth;           /* the elements in a word */
    int weight_bytes;    /* of one column in one step */
    int joined;          /* more steps that go with each; a tile takes whole sets */
    int spare;           /* registers that it needs besides the sums, the weights and a source */
    /* How long it keeps a multiply-add unit for each sum, and how many other instructions it has
     * for each sum and for each vector of weights. */
    double slots, sum_extras, weight_extras;
    double weight_slots; /* that those take from the multiply-add units, measured on Zen 3 */
    bool goes_deep;      /* each vector is one column, and its lanes are steps of depth */
    bool takes_signed;   /* for four integers in a word: they are int8, and not uint8 */
    bool may_saturate;   /* it sums in 16 bits first */
    bool rounds;         /* its words are pairs of bfloat16, and its slots are the core's */
    void (*put_weight)(float weight, void *to); /* one of a step's `depth` */
    LLVMValueRef (*load_weights)(const aotc_emitter *e, LLVMValueRef address);
    /* Takes the words and the weights of 1 + `joined` steps. */
    LLVMValueRef (*multiply_add)(const aotc_emitter *e, const LLVMValueRef *words,
                                 const LLVMValueRef *weights, LLVMValueRef sums);
} aotc_tile_format;

extern const aotc_tile_format aotc_plain_format, aotc_deep_format;

/* Float32 arithmetic on weights that are stored in this form; NULL for float32 itself. */
const aotc_tile_format *aotc_narrow_format(aotc_weight_form form);
bool aotc_target_takes(const aotc_target *target, const aotc_tile_format *format);

/* Exact sums of bytes times int8 weights, in int32. `short_words` is the geometry's. */
const aotc_tile_format *aotc_integer_format(const aotc_target *target, int64_t short_words);

/* Float32 sums of bfloat16 pairs, for a target of that precision. */
const aotc_tile_format *aotc_pairs_format(const aotc_target *target);
/* A vector of up to the target's lanes, rounded to bfloat16 and typed as integers. */
LLVMValueRef aotc_emit_bfloat16(const aotc_emitter *e, LLVMValueRef reals);

#endif

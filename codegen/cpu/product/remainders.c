/* A list begins with the number of each run's first entry, and that of all. An entry is one step's
 * weights, and then its place in the run. */
#include "codegen/cpu/product/remainders.h"

#include <string.h>

#include "base/checked.h"

enum {
    IN_WORD = 4,
    MOST_IN_SET = IN_WORD * AOTC_MOST_JOINED_WORDS,
    NOMINAL_WIDTH = 16,
    WIDEST_PANEL = AOTC_MAX_TILE_VECTORS * 16
};

/* For each sum, measured on Zen 3: an extra step, and a word by the number that are joined. With
 * none, bytes are widened. */
#define REMAINDER_SLOTS 2.6
static const double word_slots[1 + AOTC_MOST_JOINED_WORDS] = {2.5, 2, 1.7};

/* Of one filter, the words that are summed together. */
typedef struct set {
    int8_t weights[MOST_IN_SET];
} set;

static set read_set(const aotc_geometry *g, int64_t filter, int64_t first_word, int words)
{
    set s = {0};
    int64_t first = first_word * IN_WORD, tap = first / g->channels, channel = first % g->channels;
    int64_t count = aotc_min_i64((int64_t)words * IN_WORD, aotc_depth(g) - first);
    const int8_t *weights = (const int8_t *)g->weights + filter * g->weight_strides.filter;
    for (int64_t i = 0; i < count; i++) {
        s.weights[i] = weights[channel * g->weight_strides.channel + tap];
        channel = channel + 1 < g->channels ? channel + 1 : 0;
        tap += channel == 0;
    }
    return s;
}

/* Moves to `kept` as much of the words as cannot saturate. Earlier ones go first, so that the
 * filters of a panel tend to be left with the same word. Returns a bit for each that is left. */
static unsigned take_what_fits(int8_t *weights, int words, int8_t *kept)
{
    unsigned left = 0;
    int room[2][2] = {{AOTC_MOST_SHORT_TOTAL, AOTC_MOST_SHORT_TOTAL},
                      {AOTC_MOST_SHORT_TOTAL, AOTC_MOST_SHORT_TOTAL}};
    for (int i = 0; i < words * IN_WORD; i++) {
        int is_negative = weights[i] < 0, sign = 1 - 2 * is_negative, size = sign * weights[i];
        int *own = &room[i / 2 % 2][is_negative], taken = size < *own ? size : *own;
        *own -= taken;
        kept[i] = (int8_t)(sign * taken);
        weights[i] = (int8_t)(weights[i] - kept[i]);
        left |= (unsigned)(weights[i] != 0) << i / IN_WORD;
    }
    return left;
}

static double share_of_remainders(const aotc_geometry *g, int words)
{
    int64_t depth = aotc_ceil_div(aotc_depth(g), IN_WORD), count = 0;
    for (int64_t first = 0; first < g->filters; first += NOMINAL_WIDTH) {
        for (int64_t word = 0; word < depth; word += words) {
            unsigned left = 0;
            for (int64_t f = first; f < aotc_min_i64(first + NOMINAL_WIDTH, g->filters); f++) {
                set s = read_set(g, f, word, words), kept;
                left |= take_what_fits(s.weights, words, kept.weights);
            }
            count += __builtin_popcount(left);
        }
    }
    return count ? (double)count / (double)(depth * aotc_ceil_div(g->filters, NOMINAL_WIDTH)) : 0;
}

void aotc_choose_short_words(aotc_geometry *g, const aotc_target *target)
{
    if (!g->weights || !aotc_is_integer(g) || g->groups > 1 ||
        !aotc_integer_format(target, 1)->may_saturate)
        return;
    double least = word_slots[0];
    for (int words = AOTC_MOST_JOINED_WORDS; words > 0 && word_slots[words] < least; words--) {
        double share = share_of_remainders(g, words);
        if (word_slots[words] + REMAINDER_SLOTS * share < least) {
            least = word_slots[words] + REMAINDER_SLOTS * share;
            g->short_words = words;
            g->remainder_share = share;
        }
    }
}

double aotc_remainder_slots(const aotc_geometry *g, int64_t width)
{
    double share = 1 - pow(1 - g->remainder_share, (double)width / NOMINAL_WIDTH);
    return REMAINDER_SLOTS * share * (double)aotc_depth(g) / IN_WORD;
}

static int64_t index_words(const aotc_panels *p)
{
    return p->count * p->runs + 1;
}

/* Without a list it only counts. */
typedef struct packer {
    const aotc_geometry *g;
    const aotc_panels *p;
    float *steps, *list;
    int32_t entries;
} packer;

static void put_number(float *to, int32_t number)
{
    memcpy(to, &number, sizeof number);
}

/* One entry may not hold all that is left of a word. */
static void list_word(packer *k, set *rests, int word_in_set, int64_t place)
{
    const aotc_panels *p = k->p;
    for (unsigned left = 1; left; k->entries++) {
        int8_t entry[WIDEST_PANEL][IN_WORD];
        left = 0;
        for (int64_t c = 0; c < p->width; c++)
            left |= take_what_fits(&rests[c].weights[(size_t)word_in_set * IN_WORD], 1, entry[c]);
        if (k->list) {
            float *to = k->list + index_words(p) + k->entries * (p->width + 1);
            memcpy(to, entry, (size_t)p->width * IN_WORD);
            put_number(to + p->width, (int32_t)place);
        }
    }
}

static void split_set(packer *k, int64_t panel, int64_t first_word)
{
    const aotc_panels *p = k->p;
    int words = (int)k->g->short_words;
    set rests[WIDEST_PANEL];
    memset(rests, 0, (size_t)p->width * sizeof *rests);
    unsigned left = 0;
    for (int64_t c = 0; c < aotc_min_i64(p->width, k->g->filters - panel * p->width); c++) {
        set kept;
        rests[c] = read_set(k->g, panel * p->width + c, first_word, words);
        left |= take_what_fits(rests[c].weights, words, kept.weights);
        for (int64_t word = 0; k->list && word < words; word++)
            memcpy(k->steps + panel * p->pitch + (first_word + word) * p->width + c,
                   &kept.weights[word * IN_WORD], IN_WORD);
    }
    for (int word = 0; word < words; word++) {
        if (left >> word & 1)
            list_word(k, rests, word, first_word % p->run_steps + word);
    }
}

static void split_all(packer *k)
{
    const aotc_panels *p = k->p;
    for (int64_t run = 0; run < p->count * p->runs; run++) {
        for (int64_t step = 0; step < p->run_steps; step += k->g->short_words)
            split_set(k, run / p->runs, run % p->runs * p->run_steps + step);
        if (k->list)
            put_number(k->list + run + 1, k->entries);
    }
}

int64_t aotc_remainder_words(const aotc_geometry *g, const aotc_panels *panels)
{
    packer k = {.g = g, .p = panels};
    split_all(&k);
    return index_words(panels) + k.entries * (panels->width + 1);
}

void aotc_pack_remainders(const aotc_geometry *g, const aotc_panels *panels, float *steps,
                          float *list)
{
    split_all(&(packer){.g = g, .p = panels, .steps = steps, .list = list});
}

static LLVMValueRef load_number(const aotc_emitter *e, LLVMValueRef words, LLVMValueRef at)
{
    LLVMTypeRef type = LLVMInt32TypeInContext(e->context);
    return LLVMBuildZExt(e->ir, aotc_emit_load(e, type, aotc_emit_advance(e, words, at)), e->i64,
                         "");
}

void aotc_add_remainders(const aotc_tile *tile, const LLVMValueRef *sources,
                         const aotc_panels *panels, LLVMValueRef list, LLVMValueRef run)
{
    const aotc_emitter *e = tile->e;
    aotc_tile single = *tile;
    single.format = aotc_integer_format(e->target, 1);
    single.ahead = NULL;
    aotc_for entries = aotc_begin_for(e, load_number(e, list, run),
                                      load_number(e, list, aotc_emit_plus(e, run, 1)), 1);
    LLVMValueRef entry =
        aotc_emit_advance(e, list,
                          aotc_emit_stride(e, aotc_emit_index(e, index_words(panels)),
                                           entries.counter, panels->width + 1));
    LLVMValueRef place = load_number(e, entry, aotc_emit_index(e, panels->width));
    LLVMValueRef words[AOTC_MAX_TILE_ROWS];
    for (int r = 0; r < tile->rows; r++)
        words[r] = aotc_emit_advance(e, sources[r], place);
    aotc_tile_accumulate(&single, words, entry, 1);
    aotc_end_for(e, entries);
}

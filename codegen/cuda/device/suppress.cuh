/* Greedy suppression, a strip of boxes at a time. The whole GPU compares the strip's boxes with one
 * another and with those kept so far, and a block then goes through the bits that this leaves. */
#include "primitives.cuh"

namespace suppression
{

enum {
    WORD = 32 /* boxes that share a warp, and a word of bits */
};

constexpr unsigned ALL_LANES = ~0U;

template <class Real> struct alignas(16) corners {
    Real left, top, right, bottom;
};

template <class Real> struct box {
    corners<Real> at;
    Real area, kind;
};

template <class Real> struct rule {
    Real threshold, margin;

    DEVICE Real shared_side(Real low, Real high, Real own_low, Real own_high) const
    {
        const Real side =
            (own_high < high ? own_high : high) - (own_low > low ? own_low : low) + margin;
        return side > 0 ? side : 0;
    }

    /* Rounds each step as the host does. Boxes that are apart need no division. */
    DEVICE bool suppresses(const box<Real> &kept, const box<Real> &own) const
    {
        const corners<Real> at = kept.at;
        const Real shared = shared_side(at.left, at.right, own.at.left, own.at.right) *
                            shared_side(at.top, at.bottom, own.at.top, own.at.bottom);
        return (kept.kind == own.kind) & (shared != 0 || threshold < 0) &&
               shared / (kept.area + own.area - shared) > threshold;
    }
};

/* One problem of AOTC_ROUTINE_SUPPRESS. A strip has WORDS * WORD boxes, and those kept before it
 * are dealt into SHARES. */
template <class Real, int WORDS, int SHARES> struct problem {
    static constexpr int STRIP = WORDS * WORD;

    struct progress {
        int start, kept_count;
    };

    /* Each problem's part of the scratch. */
    struct findings {
        progress done;
        /* Which boxes of each word would suppress each box of the strip, if they were kept. */
        unsigned rivals[WORDS][STRIP];
        /* Which boxes of each word each share suppresses. */
        unsigned losers[WORDS][WORD];
    };

    int boxes, most_kept;
    const corners<Real> *all_corners;
    const Real *areas, *kinds;
    long long *kept;
    unsigned char *is_kept;
    findings *found;

    DEVICE problem(long long number, int boxes, int most_kept, const Real *all_corners,
                   const Real *areas, const Real *kinds, long long *kept, unsigned char *is_kept,
                   void *scratch)
        : boxes(boxes), most_kept(most_kept),
          all_corners((const corners<Real> *)all_corners + number * boxes),
          areas(areas + number * boxes), kinds(kinds + number * boxes),
          kept(kept + number * most_kept), is_kept(is_kept + number * boxes),
          found((findings *)scratch + number)
    {
    }

    /* Outside the problem it has the class NaN, which is dropped and suppresses nothing. */
    DEVICE box<Real> box_at(int position) const
    {
        if (position >= boxes)
            return {{}, 0, __int_as_float(-1)};
        return {all_corners[position], areas[position], kinds[position]};
    }

    /* For a whole block: which of a word of boxes suppress each thread's own. */
    template <class Position>
    DEVICE unsigned find_rivals(rule<Real> by, const box<Real> &own, bool matters,
                                Position position) const
    {
        box<Real> *word = (box<Real> *)dynamic_shared();
        if (threadIdx.x < WORD)
            word[threadIdx.x] = box_at(position(threadIdx.x));
        __syncthreads();
        unsigned rivals = 0;
        if (matters) {
#pragma unroll 8
            for (int i = 0; i < WORD; i++)
                rivals |= (unsigned)by.suppresses(word[i], own) << i;
        }
        __syncthreads();
        return rivals;
    }

    /* A task sets THREADS boxes of the strip against a word of it, or against a share. */
    template <int THREADS> DEVICE void do_task(rule<Real> by, progress done, int task) const
    {
        constexpr int SLABS = (STRIP + THREADS - 1) / THREADS;
        const int first = task % SLABS * THREADS, at = first + threadIdx.x;
        const int word = task / SLABS, share = word - WORDS;
        if (share < 0 ? word * WORD >= first + THREADS : share * WORD >= done.kept_count)
            return;
        const box<Real> own = box_at(at < STRIP ? done.start + at : boxes);
        const bool is_candidate = own.kind == own.kind;
        if (!__syncthreads_or(is_candidate))
            return;
        if (share < 0) {
            const bool matters = is_candidate && at / WORD >= word;
            const unsigned rivals =
                find_rivals(by, own, matters, [&](int i) { return done.start + word * WORD + i; });
            if (matters)
                found->rivals[word][at] = rivals;
            return;
        }
        bool loses = false;
        for (int next = share * WORD; next < done.kept_count; next += SHARES * WORD)
            loses |= find_rivals(by, own, is_candidate && !loses, [&](int i) {
                         return next + i < done.kept_count ? (int)kept[next + i] : boxes;
                     }) != 0;
        const unsigned losers = __ballot_sync(ALL_LANES, loses);
        if (at % WORD == 0 && at < STRIP)
            found->losers[at / WORD][share] = losers;
    }

    /* For each of the problem's BLOCKS. With the first strip they also clear the results. */
    template <bool IS_FIRST, int BLOCKS, int THREADS> DEVICE void compare(rule<Real> by) const
    {
        constexpr int SLABS = (STRIP + THREADS - 1) / THREADS;
        const int block = blockIdx.x % BLOCKS;
        await_earlier_kernels();
        const progress done = IS_FIRST ? progress{} : found->done;
        if (!IS_FIRST && done.kept_count >= most_kept)
            return;
#pragma unroll 1
        for (int task = block; task < (WORDS + (IS_FIRST ? 0 : SHARES)) * SLABS; task += BLOCKS)
            do_task<THREADS>(by, done, task);
        for (int i = block * THREADS + threadIdx.x; IS_FIRST && i < boxes; i += BLOCKS * THREADS) {
            is_kept[i] = false;
            if (i < most_kept)
                kept[i] = -1;
        }
    }

    /* Which of a warp's boxes are kept. Each round settles one more at least, and most often all.
     */
    static DEVICE unsigned settle_word(bool stands, unsigned rivals)
    {
        unsigned winners = __ballot_sync(ALL_LANES, stands);
        for (unsigned earlier = 0; winners != earlier;) {
            earlier = winners;
            winners = __ballot_sync(ALL_LANES, stands && !(rivals & earlier));
        }
        return winners;
    }

    DEVICE bool loses_to_earlier_strips(bool is_candidate, int kept_count) const
    {
        const int word = threadIdx.x / WORD, share = threadIdx.x % WORD;
        const bool was_compared = __ballot_sync(ALL_LANES, is_candidate) != 0 && share < SHARES &&
                                  share * WORD < kept_count;
        unsigned losers = was_compared ? found->losers[word][share] : 0;
#pragma unroll
        for (int flip = 1; flip < WORD; flip *= 2)
            losers |= __shfl_xor_sync(ALL_LANES, losers, flip);
        return losers >> share & 1;
    }

    /* For a block with a thread for each box of the strip. Counts those kept up to its own. */
    DEVICE int keep_winners(progress done, bool stands) const
    {
        const int at = threadIdx.x, own_word = at / WORD;
        const unsigned lower_lanes = (1U << at % WORD) - 1;
        unsigned rivals[WORDS], *winners = (unsigned *)dynamic_shared();
#pragma unroll
        for (int word = 0; word < WORDS; word++)
            rivals[word] = stands && word <= own_word ? found->rivals[word][at] : 0;
        if (done.kept_count > 0 && loses_to_earlier_strips(stands, done.kept_count))
            stands = false;
        int place = done.kept_count;
#pragma unroll
        for (int word = 0; word < WORDS; word++) {
            if (word == own_word) {
                const unsigned settled = settle_word(stands, rivals[word] & lower_lanes);
                if (at % WORD == 0)
                    winners[word] = settled;
            }
            __syncthreads();
            if (word < own_word) {
                stands &= !(rivals[word] & winners[word]);
                place += __popc(winners[word]);
            }
        }
        place += __popc(winners[own_word] & lower_lanes);
        const bool wins = winners[own_word] >> at % WORD & 1;
        if (wins && place < most_kept) {
            kept[place] = done.start + at;
            is_kept[done.start + at] = true;
        }
        return place + wins;
    }

    template <bool IS_FIRST> DEVICE void settle() const
    {
        await_earlier_kernels();
        progress done = IS_FIRST ? progress{} : found->done;
        if (!IS_FIRST && done.kept_count >= most_kept)
            return;
        const Real kind = box_at(done.start + threadIdx.x).kind;
        if (__syncthreads_or(kind == kind))
            done.kept_count = keep_winners(done, kind == kind);
        if (threadIdx.x == STRIP - 1)
            found->done = {done.start + STRIP, done.kept_count};
    }
};

} // namespace suppression

/* The first few of a long row. A block narrows the row down, digit by digit, to as many entries as
 * it can sort. A very long row is first cut into groups: its first K entries all lie in the K
 * groups whose own first entries come first, and the block looks only at those. */
#include "sort.cuh"

namespace sorting
{

enum {
    GROUP_TEAM = 8,  /* threads that read a group, a sector of memory at a time */
    OWN_BINS = 2,    /* of a histogram, that a thread looks after */
    BYTES_AHEAD = 64 /* of entries that a thread is loading */
};

/* Stores the first entry of each GROUP neighbouring keys. */
template <int GROUP, int THREADS, class Problem>
DEVICE void find_leaders(const Problem &p, void *leaders)
{
    using Entry = typename Problem::Entry;
    const int groups = pieces_of(p.length, GROUP), member = threadIdx.x % GROUP_TEAM;
    const unsigned row_blocks = pieces_of(groups, THREADS / GROUP_TEAM);
    const long long row = blockIdx.x / row_blocks;
    const int group = blockIdx.x % row_blocks * (THREADS / GROUP_TEAM) + threadIdx.x / GROUP_TEAM;
    await_earlier_kernels();
    Entry leader = Entry::none();
#pragma unroll 8
    for (int i = 0; i < GROUP; i += GROUP_TEAM)
        leader = least(leader, p.entry_at(row, group * GROUP + member + i));
#pragma unroll
    for (int flip = 1; flip < GROUP_TEAM; flip *= 2)
        leader = least(leader, from_lane(leader, flip));
    if (group < groups && member == 0)
        ((Entry *)leaders)[row * groups + group] = leader;
}

struct partial_sum {
    int before, total;
};

DEVICE partial_sum sum_over_warp(int own)
{
    partial_sum sum = {0, own};
#pragma unroll
    for (int flip = 1; flip < WARP; flip *= 2) {
        const int other = __shfl_xor_sync(ALL_LANES, sum.total, flip);
        sum.before += threadIdx.x & flip ? other : 0;
        sum.total += other;
    }
    return sum;
}

/* A block's shared memory. A `source` is a function that gives entry i. */
template <class Rank, int CAPACITY, int DIGIT_BITS, int POSITION_BITS> struct selection {
    using Entry = entry<Rank>;
    static constexpr int THREADS = (1 << DIGIT_BITS) / OWN_BINS;
    static constexpr int LOADS_AHEAD = BYTES_AHEAD / sizeof(Entry);

    struct bin {
        int digit, before, count;
    };

    Entry gathered[CAPACITY];
    int groups[CAPACITY];
    int bins[OWN_BINS * THREADS];
    int warp_totals[WARP];
    bin found;
    int gathered_count;

    template <class Source, class Visit>
    static DEVICE void for_each(int count, Source source, Visit visit)
    {
#pragma unroll 1
        for (int first = threadIdx.x; first < count; first += LOADS_AHEAD * THREADS) {
            Entry loaded[LOADS_AHEAD];
#pragma unroll
            for (int i = 0; i < LOADS_AHEAD; i++) {
                const int at = first + i * THREADS;
                loaded[i] = source(at < count ? at : first);
            }
#pragma unroll
            for (int i = 0; i < LOADS_AHEAD; i++) {
                if (first + i * THREADS < count)
                    visit(loaded[i]);
            }
        }
    }

    /* The bin that holds the `wanted`th entry, or the last if there are fewer. Empties the bins. */
    DEVICE bin find_bin(int wanted, int last_digit)
    {
        const int thread = threadIdx.x, warp = thread / WARP, lane = thread % WARP;
        int counts[OWN_BINS], own = 0;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < OWN_BINS; i++) {
            own += counts[i] = bins[thread * OWN_BINS + i];
            bins[thread * OWN_BINS + i] = 0;
        }
        const partial_sum sum = sum_over_warp(own);
        if (lane == 0)
            warp_totals[warp] = sum.total;
        __syncthreads();
        int before = sum.before + sum_over_warp(lane < warp ? warp_totals[lane] : 0).total;
#pragma unroll
        for (int i = 0; i < OWN_BINS; before += counts[i++]) {
            const int digit = thread * OWN_BINS + i;
            if (before < wanted && digit <= last_digit &&
                (wanted <= before + counts[i] || digit == last_digit))
                found = {digit, before, counts[i]};
        }
        __syncthreads();
        return found;
    }

    /* An entry that no wanted one comes after, and that at most CAPACITY reach. */
    template <class Source> DEVICE Entry find_bar(int wanted, int count, Source source)
    {
        /* The last wanted entry is among the `within` from `low` to `high`. */
        Entry low = {}, high = {(1U << POSITION_BITS) - 1, ~(Rank)0};
        int unsettled_bits = 8 * sizeof(Rank) + POSITION_BITS, passed = 0;
        for (int within = count; passed + within > CAPACITY;) {
            const bool in_rank = unsettled_bits > POSITION_BITS;
            const int bits = unsettled_bits - (in_rank ? POSITION_BITS : 0);
            const int width = bits < DIGIT_BITS ? bits : DIGIT_BITS, shift = bits - width;
            const int last_digit = (1 << width) - 1;
            for_each(count, source, [&](Entry e) {
                if (!(e < low) & !(high < e))
                    atomicAdd(&bins[(in_rank ? e.rank : e.position) >> shift & last_digit], 1);
            });
            const bin next = find_bin(wanted - passed, last_digit);
            const Rank raised = (Rank)next.digit << shift;
            const Rank lowered = (Rank)(last_digit - next.digit) << shift;
            if (in_rank) {
                low.rank += raised;
                high.rank -= lowered;
            } else {
                low.position += raised;
                high.position -= lowered;
            }
            unsettled_bits -= width;
            passed += next.before;
            within = next.count;
        }
        return high;
    }

    /* Gives `keep` the wanted entries and perhaps more, each with a slot, and returns how many.
     * The slots go by the order of threads, which a sort then undoes. */
    template <class Source, class Keep>
    DEVICE int gather(int wanted, int count, Source source, Keep keep)
    {
        __syncthreads();
        for (int i = 0; i < OWN_BINS; i++)
            bins[i * THREADS + threadIdx.x] = 0;
        if (threadIdx.x == 0)
            gathered_count = 0;
        __syncthreads();
        const Entry bar = find_bar(wanted, count, source);
        for_each(count, source, [&](Entry e) {
            if (!(bar < e))
                keep(atomicAdd(&gathered_count, 1), e);
        });
        __syncthreads();
        return gathered_count;
    }
};

/* A block for each row. A GROUP of 1 stands for no groups, and needs no `leaders`. */
template <int GROUP, int CAPACITY, int DIGIT_BITS, int POSITION_BITS, class Problem>
DEVICE void select(const Problem &p, const void *leaders)
{
    using Entry = typename Problem::Entry;
    using Selection = selection<typename Problem::Rank, CAPACITY, DIGIT_BITS, POSITION_BITS>;
    constexpr int TEAM = CAPACITY / ITEMS;
    Selection &shared = *(Selection *)dynamic_shared();
    const long long row = blockIdx.x;
    int groups = pieces_of(p.length, GROUP);
    await_earlier_kernels();
    if (GROUP > 1) {
        const Entry *own_leaders = (const Entry *)leaders + row * groups;
        groups = shared.gather(
            p.wanted, groups, [&](int i) { return own_leaders[i]; },
            [&](int slot, Entry leader) { shared.groups[slot] = leader.position / GROUP; });
    }
    const int count = shared.gather(
        p.wanted, groups * GROUP,
        [&](unsigned i) {
            return p.entry_at(row, GROUP > 1 ? shared.groups[i / GROUP] * GROUP + i % GROUP : i);
        },
        [&](int slot, Entry e) { shared.gathered[slot] = e; });
    const int member = threadIdx.x;
    Entry own[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int slot = i * TEAM + member;
        own[i] = member < TEAM && slot < count ? shared.gathered[slot] : Entry::none();
    }
    sort_in_teams<TEAM>(own, shared.gathered, TEAM);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        p.give(row, member * ITEMS + i, own[i]);
}

} // namespace sorting

/* Sorts runs of entries by a bitonic network, and merges runs by searching them. */
#include "ranks.cuh"

namespace sorting
{

enum {
    ITEMS = 4 /* neighbours in the sorted order, which one thread holds */
};

/* Puts in order each two of a thread's entries whose numbers differ by the bits of FLIP. */
template <int FLIP, class Entry> DEVICE void order_own(Entry (&own)[ITEMS])
{
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        if (i > (i ^ FLIP))
            continue;
        const Entry a = own[i], b = own[i ^ FLIP];
        own[i] = b < a ? b : a;
        own[i ^ FLIP] = b < a ? a : b;
    }
}

/* The same for two threads. The first `threads` have entries, and the rest only meet barriers. */
template <bool MIRRORED, class Entry>
DEVICE void order_across(Entry (&own)[ITEMS], int flip, Entry *room, int threads)
{
    const int thread = threadIdx.x;
    const bool takes_part = thread < threads;
    if (flip >= WARP) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            if (takes_part)
                room[i * threads + thread] = own[i];
        }
        __syncthreads();
    }
    if (!takes_part)
        return;
    Entry others[ITEMS];
    if (flip >= WARP) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            others[i] = room[i * threads + (thread ^ flip)];
    } else {
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            others[i] = from_lane(own[i], flip);
    }
    const bool is_lower = thread < (thread ^ flip);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const Entry other = others[MIRRORED ? ITEMS - 1 - i : i];
        own[i] = (other < own[i]) == is_lower ? other : own[i];
    }
}

/* For a whole block. Each TEAM of the first `threads`, which are whole warps, sorts its entries.
 * A team of more than a warp needs `room` for them all. */
template <int TEAM, class Entry>
DEVICE void sort_in_teams(Entry (&own)[ITEMS], Entry *room, int threads)
{
    order_own<1>(own);
    order_own<3>(own);
    order_own<1>(own);
#pragma unroll
    for (int size = 2; size <= TEAM; size *= 2) {
        order_across<true>(own, size - 1, room, threads);
#pragma unroll 1
        for (int flip = size / 4; flip > 0; flip /= 2)
            order_across<false>(own, flip, room, threads);
        if (threadIdx.x < threads) {
            order_own<2>(own);
            order_own<1>(own);
        }
    }
}

/* Sorts each RUN keys of each row, into the same place of `runs` unless they are the whole row. No
 * more of a run than is wanted is stored. */
template <int RUN, int THREADS, class Problem> DEVICE void sort_runs(const Problem &p, void *runs)
{
    using Entry = typename Problem::Entry;
    constexpr int TEAM = RUN / ITEMS;
    const int run_count = pieces_of(p.length, RUN), member = threadIdx.x % TEAM;
    const long long team = (long long)blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM;
    const bool exists = team < p.rows * run_count;
    const long long row = exists ? team / run_count : 0;
    const int start = exists ? (team - row * run_count) * RUN : 0;
    await_earlier_kernels();
    Entry own[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        own[i] = p.entry_at(row, start + i * TEAM + member);
    sort_in_teams<TEAM>(own, (Entry *)dynamic_shared(), THREADS);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const int place = member * ITEMS + i;
        if (exists && run_count == 1)
            p.give(row, place, own[i]);
        else if (exists && place < p.wanted && start + place < p.length)
            ((Entry *)runs)[row * p.length + start + place] = own[i];
    }
}

/* Merges each WAYS sorted runs from one half of `runs` into the other, unless they are the whole
 * row. A thread counts the entries that come before its own. */
template <int RUN, int WAYS, int THREADS, class Problem>
DEVICE void merge_runs(const Problem &p, void *runs, int source_half)
{
    using Entry = typename Problem::Entry;
    const int run_count = pieces_of(p.length, RUN), stored = RUN < p.wanted ? RUN : p.wanted;
    const unsigned row_blocks = pieces_of(run_count * stored, THREADS);
    const long long row = blockIdx.x / row_blocks;
    const unsigned thread = blockIdx.x % row_blocks * THREADS + threadIdx.x;
    const int run = thread / stored, own_way = run % WAYS;
    int place = thread % stored;
    await_earlier_kernels();
    if (run >= run_count || run * RUN + place >= p.length)
        return;
    const int first = (run - own_way) * RUN;
    const Entry *source = (Entry *)runs + (source_half * p.rows + row) * p.length + first;
    const Entry own = source[own_way * RUN + place];
    int before[WAYS] = {}, lengths[WAYS], longest_step = RUN;
#pragma unroll
    for (int way = 0; way < WAYS; way++) {
        const long long left = way == own_way ? 0 : p.length - first - (long long)way * RUN;
        lengths[way] = left < 0 ? 0 : left < stored ? left : stored;
    }
    while (longest_step > stored)
        longest_step /= 2;
#pragma unroll 1
    for (int step = longest_step; step > 0; step /= 2) {
#pragma unroll
        for (int way = 0; way < WAYS; way++) {
            const int at = before[way] + step - 1;
            const bool exists = at < lengths[way];
            const Entry other = source[exists ? way * (unsigned)RUN + at : 0];
            /* Dropped keys are equal, and so go by their runs. */
            before[way] += exists & (way < own_way ? !(own < other) : other < own) ? step : 0;
        }
    }
#pragma unroll
    for (int way = 0; way < WAYS; way++)
        place += before[way];
    if (run_count <= WAYS)
        p.give(row, place, own);
    else if (place < p.wanted)
        ((Entry *)runs)[((1 - source_half) * p.rows + row) * p.length + first + place] = own;
}

} // namespace sorting

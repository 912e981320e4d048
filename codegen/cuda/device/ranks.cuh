/* Keys as a sort sees them: unsigned ranks that ascend, with positions that settle their ties. */
#include "primitives.cuh"

namespace sorting
{

enum {
    WARP = 32
};

constexpr unsigned ALL_LANES = ~0U;

template <class Rank> struct alignas(2 * sizeof(Rank)) entry {
    Rank position; /* of which only 32 bits count */
    Rank rank;

    /* It comes after all others, and its position is -1 as an int. */
    static DEVICE entry none()
    {
        return {~0U, ~(Rank)0};
    }
};

DEVICE bool operator<(entry<unsigned> a, entry<unsigned> b)
{
    return ((unsigned long long)a.rank << 32 | a.position) <
           ((unsigned long long)b.rank << 32 | b.position);
}

DEVICE bool operator<(entry<unsigned long long> a, entry<unsigned long long> b)
{
    return (a.rank < b.rank) | ((a.rank == b.rank) & ((unsigned)a.position < (unsigned)b.position));
}

template <class Entry> DEVICE Entry least(Entry a, Entry b)
{
    return b < a ? b : a;
}

template <class Entry> DEVICE Entry from_lane(Entry own, int flip)
{
    return {__shfl_xor_sync(ALL_LANES, (unsigned)own.position, flip),
            __shfl_xor_sync(ALL_LANES, own.rank, flip)};
}

/* Both zeros get one rank. */
template <class Bits> DEVICE Bits rank_of_real(Bits bits)
{
    const Bits sign = (Bits)1 << (8 * sizeof(Bits) - 1);
    return bits & sign ? 0 - bits : bits | sign;
}

DEVICE unsigned rank_of(float key)
{
    return rank_of_real(__float_as_uint(key));
}

DEVICE unsigned long long rank_of(double key)
{
    return rank_of_real((unsigned long long)__double_as_longlong(key));
}

DEVICE unsigned long long rank_of(long long key)
{
    return (unsigned long long)key ^ 1ULL << 63;
}

DEVICE int pieces_of(int count, int piece)
{
    return (count + piece - 1) / piece;
}

/* AOTC_ROUTINE_ARGSORT. What of this is constant is folded into the kernel. */
template <class Key, bool DESCENDS, bool DROPS_NAN> struct problem {
    using Rank = decltype(rank_of(Key{}));
    using Entry = entry<Rank>;

    const Key *keys;
    long long *order;
    long long rows;
    int length, wanted;

    DEVICE Entry entry_at(long long row, int position) const
    {
        const bool exists = position < length;
        const Key key = exists ? (keys + row * length)[position] : 0;
        const bool is_nan = key != key;
        const Rank rank = DESCENDS ? ~rank_of(key) : rank_of(key);
        return {!exists || (DROPS_NAN && is_nan) ? ~0U : position,
                !exists || is_nan ? ~(Rank)0 : rank};
    }

    DEVICE void give(long long row, int place, Entry chosen) const
    {
        if (place < wanted)
            order[row * wanted + place] = (int)chosen.position;
    }
};

} // namespace sorting

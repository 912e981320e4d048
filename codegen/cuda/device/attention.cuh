/* Attention with a softmax. A block takes some queries of one matrix through all keys, a tile at a
 * time, and scales what it has summed whenever a row's greatest logit grows. */
#include "attention_warps.cuh"

namespace attention
{

/* What of this is constant is folded into the kernel. */
struct problem {
    int queries, keys;
    float rate; /* a share doubles when its logit grows by the reciprocal of this */
};

/* A block has DOWN warps with queries of their own, times ACROSS that share out a tile's keys.
 * codegen/cuda/attention.c counts the shared memory that this needs. */
template <int DEPTH_, int WIDTH_, int WARP_ROWS_, int DOWN_, int WARP_KEYS_, int ACROSS_>
struct tiling {
    enum {
        DEPTH = DEPTH_,
        WIDTH = WIDTH_,
        WARP_ROWS = WARP_ROWS_,
        DOWN = DOWN_,
        WARP_KEYS = WARP_KEYS_,
        ACROSS = ACROSS_,
        FULL_DEPTH = (DEPTH + 15) / 16 * 16,
        FULL_WIDTH = (WIDTH + 31) / 32 * 32,
        ROWS = DOWN * WARP_ROWS,
        KEYS = ACROSS * WARP_KEYS,
        THREADS = DOWN * ACROSS * WARP,
        SUM_PITCH = FULL_WIDTH + 8
    };
};

DEVICE float infinity()
{
    return __uint_as_float(0x7f800000);
}

/* Whether `at` is below `end`, which needs no test where whole tiles reach that. */
DEVICE bool exists(int at, int end, int tile)
{
    return end % tile == 0 || at < end;
}

DEVICE int clamped(int at, int end, int tile)
{
    return exists(at, end, tile) ? at : end - 1;
}

template <class Stored> DEVICE void put(Stored *to, float item)
{
    *to = narrow<Stored>(item);
}

template <class Stored> DEVICE void put(Stored *to, float4 item)
{
    store_vector(to, item);
}

template <class Item> constexpr bool is_address = false;
template <class Stored> constexpr bool is_address<const Stored *> = true;

/* Brings ROWS rows of a factor to shared memory, with zeros past its LENGTH and its `end`.
 * `read(row, column)` gives a float, a float4, or the address of a chunk. */
template <class Stored, int ROWS, int LENGTH, int FULL_LENGTH, int PITCH, int THREADS, class Read>
DEVICE void bring(char *tile, int top, int end, Read read)
{
    using Item = decltype(read(0, 0));
    enum {
        LANES = is_address<Item> ? CHUNK / sizeof(Stored) : sizeof(Item) / sizeof(float),
        IN_ROW = FULL_LENGTH / LANES,
        ROUNDS = (ROWS * IN_ROW + THREADS - 1) / THREADS
    };
#pragma unroll(is_address <Item> ? ROUNDS : 8)
    for (int round = 0; round < ROUNDS; round++) {
        const unsigned item = threadIdx.x + (THREADS % IN_ROW ? round * THREADS : 0);
        const int row = item / IN_ROW + (THREADS % IN_ROW ? 0 : round * (THREADS / IN_ROW));
        const int column = item % IN_ROW * LANES;
        if (ROWS * IN_ROW % THREADS != 0 && row >= ROWS)
            break;
        const bool wanted = exists(top + row, end, ROWS) & exists(column, LENGTH, FULL_LENGTH);
        const Item found = read(wanted ? top + row : 0, wanted ? column : 0);
        Stored *to = (Stored *)(tile + row * PITCH) + column;
        if constexpr (is_address<Item>)
            start_copy(to, found, wanted);
        else
            put(to, wanted ? found : Item{});
    }
}

/* What is known of a row from some of its keys. */
struct alignas(16) tally {
    float greatest, total;
    int counts; /* whether any weight depends on its share */

    /* Without a finite logit so far, all shares are 0. */
    DEVICE float base() const
    {
        return greatest == -infinity() ? 0 : greatest;
    }
};

template <class T> DEVICE float share_of(float excess, float rate)
{
    return has_tensor_cores<T> ? quick_exp2(excess * rate) : exp2f(excess * rate);
}

/* What takes sums from one greatest logit to another. */
template <class T> DEVICE float rescaling(float from, float to, float rate)
{
    return from == to ? 1 : share_of<T>(from - to, rate);
}

template <class T, class Tiling> struct block {
    using Warp =
        warp<T, Tiling::WARP_ROWS, Tiling::WARP_KEYS, Tiling::FULL_DEPTH, Tiling::FULL_WIDTH>;
    using Stored = typename storage<T>::type;
    const problem &p;
    int matrix, top;
    Warp own;
    tally rows[Warp::OWN_ROWS];

    static DEVICE int warp_top()
    {
        return threadIdx.x / WARP % Tiling::DOWN * Tiling::WARP_ROWS;
    }

    static DEVICE int part()
    {
        return threadIdx.x / (WARP * Tiling::DOWN) % Tiling::ACROSS;
    }

    static DEVICE tally &shared_tally(int part, int row)
    {
        return ((tally *)dynamic_shared())[part * Tiling::ROWS + row];
    }

    /* The factors' tiles, and in the end the sums. */
    static DEVICE char *tiles()
    {
        return (char *)&shared_tally(Tiling::ACROSS, 0);
    }

    static DEVICE float *shared_sums(int part, int row)
    {
        return (float *)tiles() + (part * Tiling::ROWS + row) * Tiling::SUM_PITCH;
    }

    template <int ROWS, int LENGTH, int FULL_LENGTH, int PITCH, class Read>
    DEVICE void bring_tile(char *tile, int first, int end, Read read) const
    {
        if (first < end)
            bring<Stored, ROWS, LENGTH, FULL_LENGTH, PITCH, Tiling::THREADS>(
                tile, first, end,
                [=, matrix = matrix](int row, int column) { return read(matrix, row, column); });
        end_group_of_copies();
    }

    DEVICE void scale_sums(int i, float factor)
    {
#pragma unroll
        for (int n = 0; n < Warp::OWN_SUMS; n++)
            own.sums[i][n] *= factor;
    }

    /* Turns a row's scores into weights, which are not yet divided by the total. */
    template <class Logit, class Weigh>
    DEVICE void weigh_row(int i, int first, Logit logit, Weigh weigh)
    {
        const int row = clamped(top + warp_top() + Warp::row(i), p.queries, Tiling::ROWS);
        tally &t = rows[i];
        const float before = t.greatest;
#pragma unroll
        for (int j = 0; j < Warp::OWN_KEYS; j++) {
            const int key = first + Warp::key(j);
            float &x = own.scores[i][j];
            x = logit(matrix, row, clamped(key, p.keys, Tiling::KEYS), x);
            x = exists(key, p.keys, Tiling::KEYS) ? x : -infinity();
            t.greatest = fmaxf(t.greatest, x);
        }
#pragma unroll
        for (int flip = 1; flip < Warp::SHARERS; flip *= 2)
            t.greatest = fmaxf(t.greatest, Warp::exchange(t.greatest, flip));
        if (p.keys > Tiling::KEYS) {
            const float factor = rescaling<T>(before, t.greatest, p.rate);
            t.total *= factor;
            scale_sums(i, factor);
        }
#pragma unroll
        for (int j = 0; j < Warp::OWN_KEYS; j++) {
            const int key = clamped(first + Warp::key(j), p.keys, Tiling::KEYS);
            const float share = share_of<T>(own.scores[i][j] - t.base(), p.rate);
            const float weight = weigh(matrix, row, key, share);
            t.total += share;
            t.counts |= weigh(matrix, row, key, __uint_as_float(0x7fc00000)) != 0;
            own.scores[i][j] = exists(first + Warp::key(j), p.keys, Tiling::KEYS) ? weight : 0;
        }
    }

    /* The next keys arrive while values are mixed, and the next values while keys are scored. */
    template <class Queries, class Keys, class Values, class Logit, class Weigh>
    DEVICE void sweep(Queries read_query, Keys read_key, Values read_value, Logit logit,
                      Weigh weigh)
    {
        enum {
            KEYS = Tiling::KEYS,
            DEPTH = Tiling::DEPTH,
            FULL_DEPTH = Tiling::FULL_DEPTH,
            PITCH = Warp::KEY_PITCH
        };
        char *const queries = tiles(), *const keys = queries + Tiling::ROWS * PITCH;
        char *const values = keys + KEYS * PITCH;
        const auto bring_keys = [&](int first) {
            bring_tile<KEYS, DEPTH, FULL_DEPTH, PITCH>(keys, first, p.keys, read_key);
        };
        const auto bring_values = [&](int first) {
            bring_tile<KEYS, Tiling::WIDTH, Tiling::FULL_WIDTH, Warp::VALUE_PITCH>(
                values, first, p.keys, read_value);
        };
#pragma unroll
        for (int i = 0; i < Warp::OWN_ROWS; i++)
            rows[i] = {-infinity(), 0, 0};
        await_earlier_kernels();
        bring_keys(0);
        bring_tile<Tiling::ROWS, DEPTH, FULL_DEPTH, PITCH>(queries, top, p.queries, read_query);
        bring_values(0);
        await_copies<1>();
        __syncthreads();
        const int side = part() * Tiling::WARP_KEYS;
#pragma unroll 1
        for (int first = 0; first < p.keys; first += KEYS) {
            own.score(queries + warp_top() * PITCH, keys + side * PITCH);
#pragma unroll
            for (int i = 0; i < Warp::OWN_ROWS; i++)
                weigh_row(i, first + side, logit, weigh);
            await_copies<0>();
            __syncthreads();
            bring_keys(first + KEYS);
            own.mix(values + side * Warp::VALUE_PITCH);
            if (first + KEYS >= p.keys)
                break;
            await_copies<0>();
            __syncthreads();
            bring_values(first + KEYS);
        }
    }

    DEVICE tally joined_tally(int row) const
    {
        tally whole = {-infinity(), 0, 0};
#pragma unroll
        for (int other = 0; other < Tiling::ACROSS; other++)
            whole.greatest = fmaxf(whole.greatest, shared_tally(other, row).greatest);
#pragma unroll
        for (int other = 0; other < Tiling::ACROSS; other++) {
            const tally some = shared_tally(other, row);
            whole.total += some.total * rescaling<T>(some.greatest, whole.greatest, p.rate);
            whole.counts |= some.counts;
        }
        return whole;
    }

    /* Leaves each warp's part of the result in shared memory. A total that is NaN or 0 makes a row
     * NaN, unless none of its weights depends on that. */
    DEVICE void divide_by_totals()
    {
#pragma unroll
        for (int i = 0; i < Warp::OWN_ROWS; i++) {
#pragma unroll
            for (int flip = 1; flip < Warp::SHARERS; flip *= 2) {
                rows[i].total += Warp::exchange(rows[i].total, flip);
                rows[i].counts |= Warp::exchange(rows[i].counts, flip);
            }
            if (Tiling::ACROSS > 1 && Warp::sharer() == 0)
                shared_tally(part(), warp_top() + Warp::row(i)) = rows[i];
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Warp::OWN_ROWS; i++) {
            const int row = warp_top() + Warp::row(i);
            const tally whole = Tiling::ACROSS > 1 ? joined_tally(row) : rows[i];
            const float factor =
                Tiling::ACROSS > 1 ? rescaling<T>(rows[i].greatest, whole.greatest, p.rate) : 1;
            scale_sums(i, whole.total > 0 || whole.counts ? factor * (1 / whole.total) : 0);
            own.put_row(i, shared_sums(part(), row));
        }
        __syncthreads();
    }

    template <class Item, class Finish, class Store> DEVICE void write(Finish finish, Store store)
    {
        enum {
            LANES = sizeof(Item) / sizeof(float),
            IN_ROW = Tiling::WIDTH / LANES
        };
#pragma unroll 8
        for (int passed = 0; passed < Tiling::ROWS * IN_ROW; passed += Tiling::THREADS) {
            const unsigned item = passed + threadIdx.x;
            const int row = item / IN_ROW, column = item % IN_ROW * LANES;
            if (!exists(item, Tiling::ROWS * IN_ROW, Tiling::THREADS) ||
                !exists(top + row, p.queries, Tiling::ROWS))
                break;
            Item sum = *(const Item *)(shared_sums(0, row) + column);
#pragma unroll
            for (int other = 1; other < Tiling::ACROSS; other++)
                sum = sum_of(sum, *(const Item *)(shared_sums(other, row) + column));
            store(matrix, top + row, column, finish(matrix, top + row, column, sum));
        }
    }
};

/* The factors are of type T. Each function takes a matrix, a row and a column, and the last four
 * an item as well. ir/attention.h says what `logit` and `weigh` are. */
template <class T, class Tiling, class Item, class Queries, class Keys, class Values, class Logit,
          class Weigh, class Finish, class Store>
DEVICE void run(const problem &p, Queries query, Keys key, Values value, Logit logit, Weigh weigh,
                Finish finish, Store store)
{
    const unsigned in_matrix = (p.queries + Tiling::ROWS - 1) / Tiling::ROWS;
    block<T, Tiling> b = {p, (int)(blockIdx.x / in_matrix),
                          (int)(blockIdx.x % in_matrix * Tiling::ROWS)};
    b.sweep(query, key, value, logit, weigh);
    b.divide_by_totals();
    b.template write<Item>(finish, store);
}

} // namespace attention

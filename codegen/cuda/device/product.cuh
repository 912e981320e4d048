/* A convolution as a product of matrices: a row for each window of the image, whose channels are
 * last, and a column for each filter. A dense layer has windows of one pixel. */
#include "tiles.cuh"

namespace product
{

using namespace tiles;

enum {
    AXES = 3,
    LINE = 128 /* bytes in a line of the cache */
};

struct axis {
    int size, outputs, taps, stride, dilation, pad;
};

/* What of this is constant is folded into the kernel. */
struct layer {
    int rows, columns, channels;
    axis axes[AXES];
    int splits;      /* blocks that share the depth of each tile */
    bool prefetches; /* its weights, while earlier kernels run */

    DEVICE int taps() const
    {
        return axes[0].taps * axes[1].taps * axes[2].taps;
    }
};

/* A block works out ROWS by COLUMNS sums. It keeps STAGES slices of the depth in shared memory, of
 * SLICE bytes in each row. Its warps share out the rows, the columns and the steps of a slice. */
template <int ROWS_, int COLUMNS_, int SLICE_, int STAGES_, int DOWN_, int ACROSS_, int DEEP_>
struct tiling {
    enum {
        ROWS = ROWS_,
        COLUMNS = COLUMNS_,
        SLICE = SLICE_,
        STAGES = STAGES_,
        DOWN = DOWN_,
        ACROSS = ACROSS_,
        DEEP = DEEP_,
        THREADS = DOWN * ACROSS * DEEP * WARP,
        CHUNKS = SLICE / CHUNK,
        ROWS_IN_PASS = THREADS / CHUNKS,
        STAGE_BYTES = (ROWS + COLUMNS) * SLICE
    };
};

DEVICE int rounded_up_quotient(int a, int b)
{
    return (a + b - 1) / b;
}

DEVICE int least(int a, int b)
{
    return a < b ? a : b;
}

/* Whether `at` is below `end`, which needs no test where whole tiles reach that. */
DEVICE bool is_before(int at, int end, int tile)
{
    return end % tile == 0 || at < end;
}

/* A thread's share in copying a tile's windows: one chunk of every so many rows. Where channels
 * do not fill WHOLE chunks, it gathers their elements one by one. */
template <class T, class Tiling, bool WHOLE, class Offset> struct window_copier {
    enum {
        PASSES = (Tiling::ROWS + Tiling::ROWS_IN_PASS - 1) / Tiling::ROWS_IN_PASS,
        IN_CHUNK = CHUNK / sizeof(T)
    };
    /* In the image, or from one place there to another. */
    struct position {
        Offset offset;
        int along[AXES];
    };
    const layer &l;
    const char *image;
    position corners[PASSES];
    bool exists[PASSES];

    static DEVICE int row_in(int pass)
    {
        return threadIdx.x / Tiling::CHUNKS + pass * Tiling::ROWS_IN_PASS;
    }

    DEVICE window_copier(const layer &l, const void *image, int top)
        : l(l), image((const char *)image)
    {
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            unsigned rest = top + row_in(pass);
            exists[pass] = is_before(rest, l.rows, Tiling::ROWS);
            Offset pitch = l.channels, offset = 0;
#pragma unroll
            for (int a = AXES - 1; a >= 0; a--) {
                const axis &x = l.axes[a];
                corners[pass].along[a] = (int)(rest % x.outputs) * x.stride - x.pad;
                offset += corners[pass].along[a] * pitch;
                rest /= x.outputs;
                pitch *= x.size;
            }
            corners[pass].offset = offset + (int)rest * pitch;
        }
    }

    DEVICE position within_window(unsigned depth) const
    {
        position tap = {(int)(l.taps() == 1 ? depth : depth % l.channels)};
        unsigned rest = depth / l.channels;
        Offset pitch = l.channels;
#pragma unroll
        for (int a = AXES - 1; a >= 0; a--) {
            tap.along[a] = rest % l.axes[a].taps * l.axes[a].dilation;
            tap.offset += tap.along[a] * pitch;
            rest /= l.axes[a].taps;
            pitch *= l.axes[a].size;
        }
        return tap;
    }

    DEVICE bool is_inside(int pass, int depth, const position &tap) const
    {
        bool inside =
            exists[pass] & is_before(depth, l.channels * l.taps(), Tiling::SLICE / sizeof(T));
#pragma unroll
        for (int a = 0; a < AXES; a++) {
            const axis &x = l.axes[a];
            if (x.pad > 0 || (x.outputs - 1) * x.stride + (x.taps - 1) * x.dilation >= x.size)
                inside &= (unsigned)(corners[pass].along[a] + tap.along[a]) < (unsigned)x.size;
        }
        return inside;
    }

    DEVICE const char *address(int pass, const position &tap) const
    {
        return image + (corners[pass].offset + tap.offset) * (long long)sizeof(T);
    }

    DEVICE uint4 gather(int pass, int depth) const
    {
        unsigned words[4] = {};
#pragma unroll
        for (int i = 0; i < IN_CHUNK; i++) {
            const position tap = within_window(depth + i);
            const bool inside = is_inside(pass, depth + i, tap);
            if (sizeof(T) == sizeof(unsigned))
                words[i % 4] = inside ? *(const unsigned *)address(pass, tap) : 0;
            else
                words[i / 2] |= (inside ? *(const unsigned short *)address(pass, tap) : 0U)
                                << i % 2 * 16;
        }
        return {words[0], words[1], words[2], words[3]};
    }

    DEVICE void copy(int slice, char *tile) const
    {
        const int chunk = threadIdx.x % Tiling::CHUNKS;
        const int depth = (slice * Tiling::CHUNKS + chunk) * IN_CHUNK;
        const position tap = within_window(depth);
#pragma unroll
        for (int pass = 0; pass < PASSES; pass++) {
            char *to = tile + place_of<Tiling::SLICE>(row_in(pass), chunk);
            if (!is_before(row_in(pass), Tiling::ROWS, Tiling::ROWS_IN_PASS))
                break;
            if (!WHOLE)
                *(uint4 *)to = gather(pass, depth);
            else if (l.taps() > 1)
                start_copy<true>(to, address(pass, tap), is_inside(pass, depth, tap));
            else
                start_copy(to, address(pass, tap), is_inside(pass, depth, tap));
        }
    }
};

/* Each filter is a row of `pitch` bytes, which zeros fill up to whole chunks. */
template <class Tiling> struct filter_copier {
    const char *first;
    int pitch, side, columns;

    DEVICE void copy(int slice, char *tile) const
    {
        const int chunk = threadIdx.x % Tiling::CHUNKS, at = slice * Tiling::SLICE + chunk * CHUNK;
#pragma unroll
        for (int passed = 0; passed < Tiling::COLUMNS; passed += Tiling::ROWS_IN_PASS) {
            const int row = passed + threadIdx.x / Tiling::CHUNKS;
            if (is_before(row, Tiling::COLUMNS, Tiling::ROWS_IN_PASS))
                start_copy(tile + place_of<Tiling::SLICE>(row, chunk),
                           first + ((side + row) * (long long)pitch + at),
                           is_before(at, pitch, Tiling::SLICE) &
                               is_before(side + row, columns, Tiling::COLUMNS));
        }
    }

    DEVICE void prefetch_slices(int slice, int end) const
    {
        const int row = side + threadIdx.x % Tiling::COLUMNS;
        const int stop = row < columns ? least(end * Tiling::SLICE, pitch) : 0;
#pragma unroll 1
        for (int at = slice * Tiling::SLICE + threadIdx.x / Tiling::COLUMNS * LINE; at < stop;
             at += rounded_up_quotient(Tiling::THREADS, Tiling::COLUMNS) * LINE)
            prefetch(first + (row * (long long)pitch + at));
    }
};

/* Where a block's sums wait in shared memory. The rows that a warp writes go to different banks. */
template <class Tiling> DEVICE float *staged_sum(int part, int row, int column)
{
    return (float *)dynamic_shared() + (part * Tiling::ROWS + row) * Tiling::COLUMNS +
           (column ^ row % 4 * 8 % Tiling::COLUMNS);
}

/* Leaves the sums over one share of the depth in shared memory, in a part for each deep warp. */
template <class T, class Tiling, bool WHOLE, class Offset>
DEVICE void multiply(const layer &l, const void *image, const void *weights, int top, int side,
                     int split)
{
    enum {
        STAGES = Tiling::STAGES,
        WARP_ROWS = Tiling::ROWS / Tiling::DOWN,
        WARP_COLUMNS = Tiling::COLUMNS / Tiling::ACROSS
    };
    const int pitch = rounded_up_quotient(l.channels * l.taps() * sizeof(T), CHUNK) * CHUNK;
    const int slices = rounded_up_quotient(pitch, Tiling::SLICE);
    const int share = rounded_up_quotient(slices, l.splits), first = split * share;
    const int count = slices % share == 0 ? share : least(share, slices - first);
    char *const lefts = dynamic_shared(), *const rights = lefts + Tiling::ROWS * Tiling::SLICE;
    const filter_copier<Tiling> filters = {(const char *)weights, pitch, side, l.columns};
    const window_copier<T, Tiling, WHOLE, Offset> windows(l, image, top);
#pragma unroll
    for (int i = 0; i < STAGES - 1; i++) {
        if (i < count)
            filters.copy(first + i, rights + i * Tiling::STAGE_BYTES);
    }
    if (l.prefetches && top == 0)
        filters.prefetch_slices(first + STAGES - 1, first + count);
    await_earlier_kernels();
#pragma unroll(WHOLE ? STAGES : 1)
    for (int i = 0; i < STAGES - 1; i++) {
        if (i < count)
            windows.copy(first + i, lefts + i * Tiling::STAGE_BYTES);
        end_group_of_copies();
    }

    const unsigned warp = threadIdx.x / WARP;
    const int warp_side = warp % Tiling::ACROSS * WARP_COLUMNS;
    const int warp_top = warp / Tiling::ACROSS % Tiling::DOWN * WARP_ROWS;
    const int part = warp / (Tiling::ACROSS * Tiling::DOWN) % Tiling::DEEP;
    warp_sums<T, WARP_ROWS, WARP_COLUMNS, Tiling::SLICE> sums;
    int ready = 0, free = (STAGES - 1) * Tiling::STAGE_BYTES;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        await_copies<STAGES - 2>();
        __syncthreads();
        if (i + STAGES - 1 < count) {
            windows.copy(first + i + STAGES - 1, lefts + free);
            filters.copy(first + i + STAGES - 1, rights + free);
        }
        end_group_of_copies();
#pragma unroll(has_tensor_cores <T> ? Tiling::SLICE / STEP : 1)
        for (int step = 0; step < Tiling::SLICE / STEP; step += Tiling::DEEP)
            sums.add(lefts + ready, warp_top, rights + ready, warp_side, step + part);
        free = ready;
        ready = ready == (STAGES - 1) * Tiling::STAGE_BYTES ? 0 : ready + Tiling::STAGE_BYTES;
    }
    __syncthreads();
    sums.each([&](int row, int column, auto sum) {
        *(decltype(sum) *)staged_sum<Tiling>(part, warp_top + row, warp_side + column) = sum;
    });
    __syncthreads();
}

/* A tile's sums in items, which are floats or vectors. Each thread has one in every round. */
template <class Tiling, class Item> struct tile_items {
    enum {
        LANES = sizeof(Item) / sizeof(float),
        IN_ROW = Tiling::COLUMNS / LANES,
        COUNT = Tiling::ROWS * IN_ROW,
        ROUNDS = (COUNT + Tiling::THREADS - 1) / Tiling::THREADS,
        /* So many are finished before any is stored, which lets their loads overlap. */
        AT_ONCE = ROUNDS % 4 == 0 ? 4 : ROUNDS % 2 == 0 ? 2 : 1
    };
    const layer &l;
    int top, side;

    /* Past the result's edge, they repeat the last that exists. */
    DEVICE int row_of(unsigned item) const
    {
        const int row = COUNT % Tiling::THREADS ? item / IN_ROW % Tiling::ROWS : item / IN_ROW;
        return l.rows % Tiling::ROWS == 0 ? row : least(row, l.rows - 1 - top);
    }

    DEVICE int column_of(unsigned item) const
    {
        const int column = item % IN_ROW * LANES;
        return l.columns % Tiling::COLUMNS == 0 ? column : least(column, l.columns - LANES - side);
    }

    DEVICE bool exists(unsigned item) const
    {
        return is_before(item, COUNT, Tiling::THREADS) &&
               is_before(top + item / IN_ROW, l.rows, Tiling::ROWS) &&
               is_before(side + item % IN_ROW * LANES, l.columns, Tiling::COLUMNS);
    }

    DEVICE Item staged(int row, int column) const
    {
        Item total = *(const Item *)staged_sum<Tiling>(0, row, column);
#pragma unroll
        for (int part = 1; part < Tiling::DEEP; part++)
            total = sum_of(total, *(const Item *)staged_sum<Tiling>(part, row, column));
        return total;
    }

    DEVICE void hand_over(Item *share) const
    {
#pragma unroll AT_ONCE
        for (int round = 0; round < ROUNDS; round++) {
            const unsigned item = round * Tiling::THREADS + threadIdx.x;
            if (exists(item))
                share[item] = staged(row_of(item), column_of(item));
        }
    }

    /* In one order, whichever block comes last. */
    DEVICE Item joined(const Item *shares, int row, int column) const
    {
        shares += row * IN_ROW + column / LANES;
        Item total = load_from_other_block(shares);
#pragma unroll 8
        for (int split = 1; split < l.splits; split++)
            total = sum_of(total, load_from_other_block(shares + split * COUNT));
        return total;
    }

    template <class Finish, class Store>
    DEVICE void write(const Item *shares, Finish finish, Store store) const
    {
#pragma unroll 1
        for (int round = 0; round < ROUNDS; round += AT_ONCE) {
            Item results[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const unsigned item = (round + i) * Tiling::THREADS + threadIdx.x;
                const int row = row_of(item), column = column_of(item);
                results[i] = l.splits > 1 ? joined(shares, row, column) : staged(row, column);
                results[i] = finish(top + row, side + column, results[i]);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const unsigned item = (round + i) * Tiling::THREADS + threadIdx.x;
                if (exists(item))
                    store(top + row_of(item), side + column_of(item), results[i]);
            }
        }
    }
};

/* The factors are of type T, and an Offset reaches all of the image. `finish(row, column, sums)`
 * gives what `store` then gets in place of the sums. The scratch and the tickets are used only with
 * several splits. */
template <class T, class Tiling, bool WHOLE, class Offset, class Item, class Finish, class Store>
DEVICE void run(const layer &l, const void *image, const void *weights, void *scratch,
                unsigned *tickets, Finish finish, Store store)
{
    const unsigned tile = blockIdx.x / l.splits, split = blockIdx.x % l.splits;
    const unsigned tiles_across = rounded_up_quotient(l.columns, Tiling::COLUMNS);
    const int top = tile / tiles_across * Tiling::ROWS;
    const int side = tile % tiles_across * Tiling::COLUMNS;
    multiply<T, Tiling, WHOLE, Offset>(l, image, weights, top, side, split);

    const tile_items<Tiling, Item> items = {l, top, side};
    Item *shares = nullptr;
    if (l.splits > 1) {
        shares = (Item *)scratch + tile * l.splits * items.COUNT;
        items.hand_over(shares + split * items.COUNT);
        if (!is_last_block(tickets + tile, l.splits))
            return;
    }
    items.write(shares, finish, store);
}

} // namespace product

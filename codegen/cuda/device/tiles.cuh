/* Matrices in shared memory, and a warp's product of two of them. */
#include "numbers.cuh"

namespace tiles
{

enum {
    WARP = 32,
    CHUNK = 16,      /* bytes that a thread moves at once */
    STEP = 2 * CHUNK /* bytes of depth that a warp multiplies at once */
};

/* Chunks change places within their row, so that the same one of eight rows lies in eight banks. */
template <int ROW_BYTES> DEVICE int place_of(int row, int chunk)
{
    return row * ROW_BYTES + (chunk ^ (ROW_BYTES == 64 ? row >> 1 & 3 : row & 7)) * CHUNK;
}

DEVICE unsigned word_of(uint4 chunk, int word)
{
    return word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w;
}

template <class T> DEVICE float element_of(uint4 chunk, int at)
{
    if constexpr (sizeof(T) == sizeof(float))
        return __uint_as_float(word_of(chunk, at));
    else
        return widen_half_of<T>(word_of(chunk, at / 2), at % 2);
}

DEVICE float sum_of(float a, float b)
{
    return a + b;
}

DEVICE float4 sum_of(float4 a, float4 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

/* The sums of ROWS rows of one tile times COLUMNS rows of another, in a warp's registers. The two
 * kinds have the same functions. `add` takes one step of the depth, for rows from `top` and from
 * `side` on. `each` calls `take(row, column, sum)`. */
template <class T, int ROWS, int COLUMNS, int ROW_BYTES> struct plain_sums {
    enum {
        DOWN = 4,
        ACROSS = WARP / DOWN
    };
    float sums[ROWS / DOWN][COLUMNS / ACROSS] = {};

    /* Shared memory serves twice as many lanes at once where those 1 or 2 apart read the same. */
    static DEVICE int own_row()
    {
        return (threadIdx.x >> 1 & 1) | (threadIdx.x >> 3 & 2);
    }

    static DEVICE int own_column()
    {
        return (threadIdx.x & 1) | (threadIdx.x >> 1 & 6);
    }

    DEVICE void add_chunk(const char *left, int top, const char *right, int side, int chunk)
    {
        uint4 columns[COLUMNS / ACROSS];
#pragma unroll
        for (int j = 0; j < COLUMNS / ACROSS; j++)
            columns[j] = *(const uint4 *)(right + (side + j * ACROSS) * ROW_BYTES +
                                          place_of<ROW_BYTES>(own_column(), chunk));
#pragma unroll
        for (int i = 0; i < ROWS / DOWN; i++) {
            const uint4 row =
                *(const uint4 *)(left + place_of<ROW_BYTES>(top + i * DOWN + own_row(), chunk));
#pragma unroll
            for (int k = 0; k < CHUNK / sizeof(T); k++) {
#pragma unroll
                for (int j = 0; j < COLUMNS / ACROSS; j++)
                    sums[i][j] =
                        fmaf(element_of<T>(row, k), element_of<T>(columns[j], k), sums[i][j]);
            }
        }
    }

    DEVICE void add(const char *left, int top, const char *right, int side, int step)
    {
        add_chunk(left, top, right, side, 2 * step);
        add_chunk(left, top, right, side, 2 * step + 1);
    }

    template <class Take> DEVICE void each(Take take) const
    {
#pragma unroll
        for (int i = 0; i < ROWS / DOWN; i++) {
#pragma unroll
            for (int j = 0; j < COLUMNS / ACROSS; j++)
                take(i * DOWN + own_row(), j * ACROSS + own_column(), sums[i][j]);
        }
    }
};

/* The right factor has been rounded already. */
template <class T, int ROWS, int COLUMNS, int ROW_BYTES> struct tensor_core_sums {
    float4 sums[ROWS / 16][COLUMNS / 8] = {};

    static DEVICE uint4 rounded(uint4 words)
    {
#if SINCE_AMPERE
        if (sizeof(T) == sizeof(float))
            return {round_to_tensor_float32(words.x), round_to_tensor_float32(words.y),
                    round_to_tensor_float32(words.z), round_to_tensor_float32(words.w)};
#endif
        return words;
    }

    DEVICE void add(const char *left, int top, const char *right, int side, int step)
    {
        const int lane = threadIdx.x % WARP;
        left += top * ROW_BYTES + place_of<ROW_BYTES>(lane % 16, 2 * step + lane / 16);
        right += side * ROW_BYTES +
                 place_of<ROW_BYTES>(lane % 8 + lane / 16 * 8, 2 * step + lane / 8 % 2);
        uint4 columns[COLUMNS / 16];
#pragma unroll
        for (int j = 0; j < COLUMNS / 16; j++)
            columns[j] = load_matrices(right + j * 16 * ROW_BYTES);
#pragma unroll
        for (int i = 0; i < ROWS / 16; i++) {
            const uint4 rows = rounded(load_matrices(left + i * 16 * ROW_BYTES));
#pragma unroll
            for (int j = 0; j < COLUMNS / 16; j++) {
                multiply_add(T{}, sums[i][2 * j], rows, columns[j].x, columns[j].y);
                multiply_add(T{}, sums[i][2 * j + 1], rows, columns[j].z, columns[j].w);
            }
        }
    }

    template <class Take> DEVICE void each(Take take) const
    {
        const int row = threadIdx.x % WARP / 4, column = threadIdx.x % 4 * 2;
#pragma unroll
        for (int i = 0; i < ROWS / 16; i++) {
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++) {
                take(i * 16 + row, j * 8 + column, float2{sums[i][j].x, sums[i][j].y});
                take(i * 16 + row + 8, j * 8 + column, float2{sums[i][j].z, sums[i][j].w});
            }
        }
    }
};

template <class T> constexpr bool has_tensor_cores = SINCE_AMPERE;
template <> constexpr bool has_tensor_cores<float16> = true;
template <> constexpr bool has_tensor_cores<float> = false;

template <class T, int ROWS, int COLUMNS, int ROW_BYTES, bool = has_tensor_cores<T>>
struct warp_sums : plain_sums<T, ROWS, COLUMNS, ROW_BYTES> {
};

template <class T, int ROWS, int COLUMNS, int ROW_BYTES>
struct warp_sums<T, ROWS, COLUMNS, ROW_BYTES, true>
    : tensor_core_sums<T, ROWS, COLUMNS, ROW_BYTES> {
};

} // namespace tiles

/* A warp's part in attention: the scores of ROWS queries for KEYS keys, and the sums of their
 * values. Both stay in registers, where a thread has some columns of some rows. */
#include "tiles.cuh"

namespace attention
{

using namespace tiles;

/* Rows in shared memory. Their pitch puts the same chunk of eight of them into eight banks. */
DEVICE constexpr int pitch_of(int row_bytes)
{
    return row_bytes + CHUNK;
}

template <class T> struct storage {
    using type = T;
};

template <> struct storage<tensor_float32> {
    using type = float;
};

/* The two kinds have the same members. `score` and `mix` take the warp's first rows. */
template <class T, int ROWS, int KEYS, int DEPTH, int WIDTH> struct plain_warp {
    using Stored = typename storage<T>::type;
    enum {
        DOWN = 4,
        SHARERS = WARP / DOWN, /* of a row */
        OWN_ROWS = ROWS / DOWN,
        OWN_KEYS = KEYS / SHARERS,
        OWN_SUMS = WIDTH / SHARERS,
        KEY_PITCH = pitch_of(DEPTH * sizeof(Stored)),
        VALUE_PITCH = WIDTH * sizeof(Stored)
    };
    using layout = plain_sums<T, ROWS, KEYS, 0>;
    float scores[OWN_ROWS][OWN_KEYS], sums[OWN_ROWS][OWN_SUMS] = {};

    static DEVICE int row(int i)
    {
        return i * DOWN + layout::own_row();
    }

    static DEVICE int sharer()
    {
        return layout::own_column();
    }

    static DEVICE int key(int j)
    {
        return j * SHARERS + sharer();
    }

    /* What the sharer offers whose number is this one's with some bits flipped. */
    template <class Number> static DEVICE Number exchange(Number offered, int flip)
    {
        return __shfl_xor_sync(0xffffffff, offered, (flip & 1) | (flip & 6) << 1);
    }

    static DEVICE float4 vector_at(const char *row, int column)
    {
        return load_vector((const Stored *)row + column);
    }

    DEVICE void score(const char *queries, const char *keys)
    {
#pragma unroll
        for (int at = 0; at < OWN_ROWS * OWN_KEYS; at++)
            scores[at / OWN_KEYS][at % OWN_KEYS] = 0;
#pragma unroll 2
        for (int step = 0; step < DEPTH; step += 4) {
            float4 left[OWN_ROWS];
#pragma unroll
            for (int i = 0; i < OWN_ROWS; i++)
                left[i] = vector_at(queries + row(i) * KEY_PITCH, step);
#pragma unroll
            for (int j = 0; j < OWN_KEYS; j++) {
                const float4 b = vector_at(keys + key(j) * KEY_PITCH, step);
#pragma unroll
                for (int i = 0; i < OWN_ROWS; i++) {
                    const float4 a = left[i];
                    const float half = fmaf(a.y, b.y, fmaf(a.x, b.x, scores[i][j]));
                    scores[i][j] = fmaf(a.w, b.w, fmaf(a.z, b.z, half));
                }
            }
        }
    }

    /* A row's sharers each have other weights, and go through them in different orders. */
    DEVICE void mix(const char *values)
    {
#pragma unroll 1
        for (int flip = 0; flip < SHARERS; flip++) {
#pragma unroll
            for (int j = 0; j < OWN_KEYS; j++) {
                const char *value = values + (j * SHARERS + (sharer() ^ flip)) * VALUE_PITCH;
                float weights[OWN_ROWS];
#pragma unroll
                for (int i = 0; i < OWN_ROWS; i++)
                    weights[i] = exchange(scores[i][j], flip);
#pragma unroll
                for (int n = 0; n < OWN_SUMS; n += 4) {
                    const float4 b = vector_at(value, n * SHARERS + 4 * sharer());
#pragma unroll
                    for (int i = 0; i < OWN_ROWS; i++) {
                        sums[i][n] = fmaf(weights[i], b.x, sums[i][n]);
                        sums[i][n + 1] = fmaf(weights[i], b.y, sums[i][n + 1]);
                        sums[i][n + 2] = fmaf(weights[i], b.z, sums[i][n + 2]);
                        sums[i][n + 3] = fmaf(weights[i], b.w, sums[i][n + 3]);
                    }
                }
            }
        }
    }

    DEVICE void put_row(int i, float *to) const
    {
#pragma unroll
        for (int n = 0; n < OWN_SUMS; n += 4)
            store_vector(to + n * SHARERS + 4 * sharer(),
                         {sums[i][n], sums[i][n + 1], sums[i][n + 2], sums[i][n + 3]});
    }
};

template <class T, int ROWS, int KEYS, int DEPTH, int WIDTH> struct tensor_core_warp {
    using Stored = typename storage<T>::type;
    enum {
        SHARERS = 4,
        OWN_ROWS = ROWS / 8,
        OWN_KEYS = KEYS / SHARERS,
        OWN_SUMS = WIDTH / SHARERS,
        KEY_PITCH = pitch_of(DEPTH * sizeof(Stored)),
        VALUE_PITCH = pitch_of(WIDTH * sizeof(Stored))
    };
    float scores[OWN_ROWS][OWN_KEYS], sums[OWN_ROWS][OWN_SUMS] = {};

    static DEVICE int lane()
    {
        return threadIdx.x % WARP;
    }

    static DEVICE int row(int i)
    {
        return i * 8 + lane() / SHARERS;
    }

    static DEVICE int sharer()
    {
        return threadIdx.x % SHARERS;
    }

    static DEVICE int key(int j)
    {
        return j / 2 * 8 + 2 * sharer() + j % 2;
    }

    template <class Number> static DEVICE Number exchange(Number offered, int flip)
    {
        return __shfl_xor_sync(0xffffffff, offered, flip);
    }

    static DEVICE uint4 rounded(uint4 words)
    {
        return tensor_core_sums<T, ROWS, KEYS, 0>::rounded(words);
    }

    /* Adds to a thread's columns `j` to `j + 3` of all its rows. */
    template <int COLUMNS>
    static DEVICE void add(float (&to)[OWN_ROWS][COLUMNS], int j, const uint4 *left, uint4 right)
    {
#pragma unroll
        for (int at = 0; at < OWN_ROWS; at++) {
            const int i = at / 2 * 2, n = j + at % 2 * 2;
            float4 four = {to[i][n], to[i][n + 1], to[i + 1][n], to[i + 1][n + 1]};
            multiply_add(T{}, four, left[i / 2], at % 2 ? right.z : right.x,
                         at % 2 ? right.w : right.y);
            to[i][n] = four.x;
            to[i][n + 1] = four.y;
            to[i + 1][n] = four.z;
            to[i + 1][n + 1] = four.w;
        }
    }

    DEVICE void score(const char *queries, const char *keys)
    {
#pragma unroll
        for (int at = 0; at < OWN_ROWS * OWN_KEYS; at++)
            scores[at / OWN_KEYS][at % OWN_KEYS] = 0;
        queries += lane() % 16 * KEY_PITCH + lane() / 16 * CHUNK;
        keys += (lane() % 8 + lane() / 16 * 8) * KEY_PITCH + lane() / 8 % 2 * CHUNK;
#pragma unroll
        for (int at = 0; at < DEPTH * sizeof(Stored); at += STEP) {
            uint4 left[ROWS / 16];
#pragma unroll
            for (int i = 0; i < ROWS / 16; i++)
                left[i] = rounded(load_matrices(queries + i * 16 * KEY_PITCH + at));
#pragma unroll
            for (int j = 0; j < KEYS / 16; j++)
                add(scores, 4 * j, left, rounded(load_matrices(keys + j * 16 * KEY_PITCH + at)));
        }
    }

    /* Scores lie in the registers just as a left factor does. With words for numbers they do so
     * once the even keys of eight are taken before the odd ones. */
    DEVICE uint4 weights(int i, int j) const
    {
        const float *upper = scores[2 * i] + j, *lower = scores[2 * i + 1] + j;
        if constexpr (sizeof(Stored) == sizeof(float))
            return rounded({__float_as_uint(upper[0]), __float_as_uint(lower[0]),
                            __float_as_uint(upper[1]), __float_as_uint(lower[1])});
        else
            return {round_pair(T{}, upper[0], upper[1]), round_pair(T{}, lower[0], lower[1]),
                    round_pair(T{}, upper[2], upper[3]), round_pair(T{}, lower[2], lower[3])};
    }

    /* Sixteen columns of the values of one step. */
    static DEVICE uint4 values_from(const char *corner)
    {
        if constexpr (sizeof(Stored) == sizeof(float)) {
            const unsigned *even = (const unsigned *)(corner + key(0) * VALUE_PITCH) + row(0);
            const unsigned *odd = even + VALUE_PITCH / sizeof(unsigned);
            return rounded({even[0], odd[0], even[8], odd[8]});
        } else {
            return load_transposed_matrices(corner + lane() % 16 * VALUE_PITCH +
                                            lane() / 16 * CHUNK);
        }
    }

    DEVICE void mix(const char *values)
    {
#pragma unroll
        for (int first = 0; first < KEYS; first += STEP / sizeof(Stored)) {
            uint4 left[ROWS / 16];
#pragma unroll
            for (int i = 0; i < ROWS / 16; i++)
                left[i] = weights(i, first / SHARERS);
#pragma unroll
            for (int column = 0; column < WIDTH; column += 16)
                add(sums, column / SHARERS, left,
                    values_from(values + first * VALUE_PITCH + column * sizeof(Stored)));
        }
    }

    DEVICE void put_row(int i, float *to) const
    {
#pragma unroll
        for (int n = 0; n < OWN_SUMS; n += 2)
            *(float2 *)(to + key(n)) = {sums[i][n], sums[i][n + 1]};
    }
};

template <class T, int ROWS, int KEYS, int DEPTH, int WIDTH, bool = has_tensor_cores<T>>
struct warp : plain_warp<T, ROWS, KEYS, DEPTH, WIDTH> {
};

template <class T, int ROWS, int KEYS, int DEPTH, int WIDTH>
struct warp<T, ROWS, KEYS, DEPTH, WIDTH, true> : tensor_core_warp<T, ROWS, KEYS, DEPTH, WIDTH> {
};

} // namespace attention

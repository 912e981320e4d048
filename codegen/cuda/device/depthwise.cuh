/* A convolution whose groups have one channel, or a few. Channels are last. A thread works out a
 * tile of neighbouring pixels for a few neighbouring filters, and keeps their weights in registers.
 */
#include "numbers.cuh"

namespace depthwise
{

/* Along it a tile has TILE outputs, and a thread holds the weights of HELD taps at a time. Only an
 * axis without dilation may have a longer tile than 1. */
template <int TAPS_, int STRIDE_, int DILATION_, int PAD_, int TILE_ = 1, int HELD_ = 1>
struct axis {
    static constexpr int TAPS = TAPS_, STRIDE = STRIDE_, DILATION = DILATION_, PAD = PAD_;
    static constexpr int TILE = TILE_, HELD = HELD_;
    static constexpr int ROUNDS = TAPS / HELD;
    static constexpr int PIXELS = (TILE - 1) * STRIDE + HELD; /* that a round reads */
    long long size, outputs;
};

/* A thread takes LANES filters. */
template <int GROUPS_, int GROUP_CHANNELS_, int GROUP_FILTERS_, int LANES_> struct grouping {
    static constexpr int GROUP_CHANNELS = GROUP_CHANNELS_, GROUP_FILTERS = GROUP_FILTERS_;
    static constexpr int CHANNELS = GROUPS_ * GROUP_CHANNELS, FILTERS = GROUPS_ * GROUP_FILTERS;
    static constexpr int LANES = LANES_;
};

template <int LANES> struct lanes {
    float of[LANES];
};

template <int LANES, class T> DEVICE lanes<LANES> load_lanes(const T *from)
{
    if constexpr (LANES == 1) {
        return {widen(*from)};
    } else {
        const float4 all = load_vector(from);
        return {all.x, all.y, all.z, all.w};
    }
}

DEVICE float item_of(lanes<1> sums)
{
    return sums.of[0];
}

DEVICE float4 item_of(lanes<4> sums)
{
    return {sums.of[0], sums.of[1], sums.of[2], sums.of[3]};
}

/* What the filters from `filter` on read of a pixel, in one channel of their groups. It is widened
 * only when it is used, since that waits for the load. */
template <class G, class T,
          bool = G::CHANNELS == G::FILTERS &&G::GROUP_CHANNELS == 1 && G::LANES == 4>
struct pixel {
    T of[G::LANES];

    DEVICE void load(const T *channels, int filter)
    {
#pragma unroll
        for (int lane = 0; lane < G::LANES; lane++) {
            const unsigned own = G::GROUP_FILTERS % G::LANES == 0 ? filter : filter + lane;
            of[lane] = channels[own / G::GROUP_FILTERS * G::GROUP_CHANNELS];
        }
    }

    DEVICE float operator[](int lane) const
    {
        return widen(of[lane]);
    }
};

/* Where the lanes are a vector. */
template <class G, class T> struct alignas(4 * sizeof(T)) pixel<G, T, true> {
    unsigned words[sizeof(T)];

    DEVICE void load(const T *channels, int filter)
    {
        *this = *(const pixel *)(channels + filter);
    }

    DEVICE float operator[](int lane) const
    {
        if constexpr (sizeof(T) == sizeof(float))
            return __uint_as_float(words[lane]);
        else
            return widen_half_of<T>(words[lane / 2], lane % 2);
    }
};

DEVICE unsigned without_sign(int number)
{
    return number;
}

DEVICE unsigned long long without_sign(long long number)
{
    return number;
}

/* Takes the lowest digit off a number. */
template <class Index> DEVICE Index take_digit(Index &number, Index base)
{
    const Index rest = without_sign(number) / without_sign(base), digit = number - rest * base;
    number = rest;
    return digit;
}

template <class Index, class Axis> DEVICE Index take_tile(Index &number, Axis axis)
{
    return take_digit(number, (Index)((axis.outputs + Axis::TILE - 1) / Axis::TILE)) * Axis::TILE;
}

template <class Index, class Axis> DEVICE bool is_inside(Index at, Axis axis)
{
    return at >= 0 && at < (Index)axis.size;
}

template <class Index, class G, class Z, class Y, class X> struct tile {
    Z deep;
    Y down;
    X across;
    int filter;
    Index sample, z, y, x; /* of its first output */
    lanes<G::LANES> weights[Y::HELD][X::HELD];
    lanes<G::LANES> sums[Y::TILE][X::TILE] = {};

    /* A round takes the held taps from these on, in one channel of each group. */
    struct round {
        int channel, x, y, z;

        DEVICE round(int number)
        {
            channel = take_digit(number, G::GROUP_CHANNELS);
            x = take_digit(number, X::ROUNDS) * X::HELD;
            y = take_digit(number, Y::ROUNDS) * Y::HELD;
            z = number;
        }
    };

    DEVICE tile(Index number, Z deep, Y down, X across) : deep(deep), down(down), across(across)
    {
        filter = (int)take_digit<Index>(number, G::FILTERS / G::LANES) * G::LANES;
        x = take_tile(number, across);
        y = take_tile(number, down);
        z = take_tile(number, deep);
        sample = number;
    }

    /* They lie as (channel of the group, taps, filter). */
    template <class T> DEVICE void load_weights(const T *all, round r)
    {
        const Index first = (((Index)r.channel * Z::TAPS + r.z) * Y::TAPS + r.y) * X::TAPS + r.x;
        all += first * G::FILTERS + filter;
#pragma unroll
        for (int i = 0; i < Y::HELD; i++) {
#pragma unroll
            for (int j = 0; j < X::HELD; j++)
                weights[i][j] = load_lanes<G::LANES>(all + (Index)(i * X::TAPS + j) * G::FILTERS);
        }
    }

    /* Adds a pixel to each output whose window has it. */
    template <class Pixel> DEVICE void spread(const Pixel &pixel, int row, int column)
    {
#pragma unroll
        for (int output = 0; output < Y::TILE * X::TILE; output++) {
            const int i = output / X::TILE, j = output % X::TILE;
            const int tap_y = row - i * Y::STRIDE, tap_x = column - j * X::STRIDE;
            if (tap_y < 0 || tap_y >= Y::HELD || tap_x < 0 || tap_x >= X::HELD)
                continue;
#pragma unroll
            for (int lane = 0; lane < G::LANES; lane++)
                sums[i][j].of[lane] =
                    fmaf(pixel[lane], weights[tap_y][tap_x].of[lane], sums[i][j].of[lane]);
        }
    }

    template <class T> DEVICE void add(const T *image, round r)
    {
        const Index plane = z * Z::STRIDE - Z::PAD + r.z * Z::DILATION;
        const Index top = y * Y::STRIDE - Y::PAD + r.y * Y::DILATION;
        const Index left = x * X::STRIDE - X::PAD + r.x * X::DILATION;
        const Index height = down.size, width = across.size;
        const Index corner = ((sample * (Index)deep.size + plane) * height + top) * width + left;
        image += corner * G::CHANNELS + r.channel;
        pixel<G, T> pixels[Y::PIXELS * X::PIXELS] = {};
#pragma unroll
        for (int i = 0; i < Y::PIXELS * X::PIXELS; i++) {
            const Index below = i / X::PIXELS * Y::DILATION, beside = i % X::PIXELS * X::DILATION;
            if (is_inside(plane, deep) & is_inside(top + below, down) &
                is_inside(left + beside, across))
                pixels[i].load(image + (below * width + beside) * G::CHANNELS, filter);
        }
#pragma unroll
        for (int i = 0; i < Y::PIXELS * X::PIXELS; i++)
            spread(pixels[i], i / X::PIXELS, i % X::PIXELS);
    }

    /* Calls `take(pixel, i, j)` for each of its outputs. */
    template <class Take> DEVICE void each_output(Take take) const
    {
        const Index height = down.outputs, width = across.outputs;
        const Index corner = ((sample * (Index)deep.outputs + z) * height + y) * width + x;
#pragma unroll
        for (int i = 0; i < Y::TILE; i++) {
#pragma unroll
            for (int j = 0; j < X::TILE; j++) {
                if ((i == 0 || height % Y::TILE == 0 || y + i < height) &&
                    (j == 0 || width % X::TILE == 0 || x + j < width))
                    take(corner + i * width + j, i, j);
            }
        }
    }
};

/* `store` takes an output's pixel, its filter and an item, and `finish` the filter first. */
template <class Index, int THREADS, class G, class T, class Z, class Y, class X, class Finish,
          class Store>
DEVICE void convolve(const T *image, const T *weights, Index tiles, Z deep, Y down, X across,
                     Finish finish, Store store)
{
    constexpr int ROUNDS = G::GROUP_CHANNELS * Z::TAPS * Y::ROUNDS * X::ROUNDS;
    const Index number = (Index)blockIdx.x * THREADS + threadIdx.x;
    if (number >= tiles)
        return;
    tile<Index, G, Z, Y, X> own(number, deep, down, across);
    own.load_weights(weights, 0);
    const auto finish_filter = finish(own.filter);
    await_earlier_kernels();
    own.add(image, 0);
#pragma unroll 1
    for (int round = 1; round < ROUNDS; round++) {
        own.load_weights(weights, round);
        own.add(image, round);
    }
    /* An epilogue's loads could not pass a store. */
    decltype(item_of(own.sums[0][0])) items[Y::TILE][X::TILE] = {};
    own.each_output([&](Index pixel, int i, int j) {
        items[i][j] = finish_filter(pixel, item_of(own.sums[i][j]));
    });
    own.each_output([&](Index pixel, int i, int j) { store(pixel, own.filter, items[i][j]); });
}

} // namespace depthwise

/* How numbers are stored, and the IR's arithmetic where C++ has another. */
#include "turing.cuh"

DEVICE float widen(float value)
{
    return value;
}

DEVICE float widen(float16 value)
{
    return half_to_float(value.bits);
}

DEVICE float widen(bfloat16 value)
{
    return __uint_as_float((unsigned)value.bits << 16);
}

template <class T> DEVICE T narrow(float value)
{
    return {(unsigned short)round_pair(T{}, value, 0)};
}

template <> DEVICE float narrow<float>(float value)
{
    return value;
}

template <class T> DEVICE float widen_half_of(unsigned pair, int which)
{
    return widen(T{(unsigned short)(pair >> 16 * which)});
}

template <class T> DEVICE float4 widen_pairs(unsigned first, unsigned second)
{
    return {widen_half_of<T>(first, 0), widen_half_of<T>(first, 1), widen_half_of<T>(second, 0),
            widen_half_of<T>(second, 1)};
}

/* Four neighbours, which are aligned as one. */
DEVICE float4 load_vector(const float *from)
{
    return *(const float4 *)from;
}

template <class T> DEVICE float4 load_vector(const T *from)
{
    const uint2 pairs = *(const uint2 *)from;
    return widen_pairs<T>(pairs.x, pairs.y);
}

DEVICE void store_vector(float *to, float4 values)
{
    *(float4 *)to = values;
}

template <class T> DEVICE void store_vector(T *to, float4 values)
{
    *(uint2 *)to = {round_pair(T{}, values.x, values.y), round_pair(T{}, values.z, values.w)};
}

/* Eight neighbours. Those of 16 bits are aligned as one, and others as two vectors. */
struct float8 {
    float4 low, high;
};

DEVICE float8 load_wide_vector(const float *from)
{
    return {load_vector(from), load_vector(from + 4)};
}

template <class T> DEVICE float8 load_wide_vector(const T *from)
{
    const uint4 pairs = *(const uint4 *)from;
    return {widen_pairs<T>(pairs.x, pairs.y), widen_pairs<T>(pairs.z, pairs.w)};
}

DEVICE void store_vector(float *to, float4 low, float4 high)
{
    store_vector(to, low);
    store_vector(to + 4, high);
}

template <class T> DEVICE void store_vector(T *to, float4 low, float4 high)
{
    *(uint4 *)to = {round_pair(T{}, low.x, low.y), round_pair(T{}, low.z, low.w),
                    round_pair(T{}, high.x, high.y), round_pair(T{}, high.z, high.w)};
}

template <class T> DEVICE long long to_integer(T a)
{
    const T limit = 9223372036854775808.0f;
    return a > -limit && a < limit ? (long long)a : -9223372036854775807 - 1;
}

DEVICE double power(double a, double b)
{
    const double near = pow(a, b);
    return a == floor(a) && b == floor(b) && b >= 0 ? rint(near) : near;
}

template <class T> DEVICE T floor_div(T a, T b)
{
    if (b == 0 || b == -1)
        return (T)((unsigned long long)a * b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

template <class T> DEVICE T floor_mod(T a, T b)
{
    const T rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (a < 0) != (b < 0) ? rest + b : rest;
}

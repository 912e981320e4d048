/* The primitives that sm_75 has no instruction for. It never gets bfloat16. */
#include "primitives.cuh"

#if !SINCE_AMPERE

template <bool KEPT = false> DEVICE void start_copy(void *shared, const void *from, bool wanted)
{
    *(uint4 *)shared = wanted ? *(const uint4 *)from : uint4{};
}

DEVICE void end_group_of_copies()
{
}

template <int PENDING> DEVICE void await_copies()
{
}

DEVICE void multiply_add(float16, float4 &sums, uint4 left, unsigned near, unsigned far)
{
    multiply_add_half_depth(sums, left.x, left.y, near);
    multiply_add_half_depth(sums, left.z, left.w, far);
}

DEVICE unsigned round_pair(float16, float first, float second)
{
    return float_to_half(first) | (unsigned)float_to_half(second) << 16;
}

#endif

/* aotc kernels */
/* All that is written in PTX. The simulated GPU has its own functions of these names. */

#define DEVICE __device__ __forceinline__

#ifdef __CUDA_ARCH__

/* Whether tensor cores take TensorFloat-32 and bfloat16, and copies can run in the background. */
#define SINCE_AMPERE (__CUDA_ARCH__ >= 800)

struct float16 {
    unsigned short bits;
};
struct bfloat16 {
    unsigned short bits;
};
struct tensor_float32 {
    unsigned bits;
};

DEVICE float half_to_float(unsigned short half)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
}

DEVICE unsigned short float_to_half(float value)
{
    unsigned short half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
}

/* One instruction, which gives 0 for a denormal result. */
DEVICE float quick_exp2(float power)
{
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    return power;
}

/* A kernel may start before those that it follows have ended. Until this returns, it may touch only
 * constants. It then lets the next kernel start in the same way. */
DEVICE void await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

/* It is no instruction. Without it, the compiler moves each load down to its first use. */
DEVICE void keep_loads_above()
{
    asm volatile("" ::: "memory");
}

/* As many bytes as the launch has asked for. */
DEVICE char *dynamic_shared()
{
    extern __shared__ __align__(128) char bytes[];
    return bytes;
}

DEVICE void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

DEVICE unsigned shared_address(const void *shared)
{
    return (unsigned)__cvta_generic_to_shared(shared);
}

/* A warp reads four matrices of 8 rows of 16 bytes. Lane 8m + r names row r of matrix m, and lane
 * 4r + w gets word w of row r of each. */
DEVICE uint4 load_matrices(const void *shared_row)
{
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(shared_row))
                 : "memory");
    return words;
}

/* The same for 16-bit numbers, with each matrix transposed. */
DEVICE uint4 load_transposed_matrices(const void *shared_row)
{
    uint4 words;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(shared_address(shared_row))
                 : "memory");
    return words;
}

#if SINCE_AMPERE
/* Starts to copy 16 bytes to shared memory, or zeros unless `wanted`. Those that this
 * multiprocessor will soon want again are `KEPT` in its cache. */
template <bool KEPT = false> DEVICE void start_copy(void *shared, const void *from, bool wanted)
{
    const unsigned to = shared_address(shared), bytes = wanted ? 16 : 0;
    if (KEPT)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                     "r"(bytes));
    else
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                     "r"(bytes));
}

DEVICE void end_group_of_copies()
{
    asm volatile("cp.async.commit_group;");
}

/* Waits for all of this thread's groups but the latest `PENDING`. */
template <int PENDING> DEVICE void await_copies()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

/* A warp adds a product to 16 by 8 sums. `left` is 16 rows of 32 bytes: the upper and lower half of
 * their first 16 bytes, then of the rest. The right factor is 8 columns of 32 bytes, in two such
 * matrices. Lane 4r + c has columns 2c and 2c + 1 of rows r and r + 8. It is volatile so that no
 * compiler moves it into a branch that only some lanes take. */
#define MULTIPLY_ADD(shape_and_types)                                                              \
    asm volatile("mma.sync.aligned." shape_and_types                                               \
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                                 \
                 "{%0, %1, %2, %3};"                                                               \
                 : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)                          \
                 : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(near), "r"(far))

DEVICE void multiply_add(float16, float4 &sums, uint4 left, unsigned near, unsigned far)
{
    MULTIPLY_ADD("m16n8k16.row.col.f32.f16.f16.f32");
}

DEVICE void multiply_add(bfloat16, float4 &sums, uint4 left, unsigned near, unsigned far)
{
    MULTIPLY_ADD("m16n8k16.row.col.f32.bf16.bf16.f32");
}

/* It cuts off the bits that it has no room for. */
DEVICE void multiply_add(tensor_float32, float4 &sums, uint4 left, unsigned near, unsigned far)
{
    MULTIPLY_ADD("m16n8k8.row.col.f32.tf32.tf32.f32");
}

DEVICE unsigned round_to_tensor_float32(unsigned bits)
{
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
    return bits;
}

/* Two numbers in one word, the first in its lower half. */
DEVICE unsigned round_pair(float16, float first, float second)
{
    unsigned pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

DEVICE unsigned round_pair(bfloat16, float first, float second)
{
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}
#else
/* It takes rows and columns of 16 bytes. */
DEVICE void multiply_add_half_depth(float4 &sums, unsigned upper, unsigned lower, unsigned right)
{
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(upper), "r"(lower), "r"(right));
}
#endif

/* For all threads of each of `blocks` blocks. It is true in the one that comes last, which may then
 * read what the others have written, through load_from_other_block(). The ticket is then 0 again.
 */
DEVICE bool is_last_block(unsigned *ticket, unsigned blocks)
{
    __syncthreads();
    unsigned earlier = 0;
    if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier)
                     : "l"(ticket), "r"(blocks - 1)
                     : "memory");
    return __syncthreads_or(earlier == blocks - 1);
}

template <class T> DEVICE T load_from_other_block(const T *address)
{
    return __ldcg(address);
}

#endif

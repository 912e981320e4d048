/* CUDA's built-ins, for kernels that are built for the host. They are compiled with GCC's thread
 * and alignment instrumentation, whose calls go to the simulated device instead of a sanitizer.
 * modules.c first defines SINCE_AMPERE, by the architecture of the module that is loaded. */

#define MOCK_HOOK(from, to) asm(".set " #from ", " #to);
#define MOCK_HOOKS(bytes)                                                                          \
    MOCK_HOOK(__tsan_read##bytes, mock_read##bytes)                                                \
    MOCK_HOOK(__tsan_write##bytes, mock_write##bytes)
/* clang-format off */
MOCK_HOOKS(1) MOCK_HOOKS(2) MOCK_HOOKS(4) MOCK_HOOKS(8) MOCK_HOOKS(16) MOCK_HOOKS(_range)
MOCK_HOOK(__tsan_init, mock_start_module)
MOCK_HOOK(__ubsan_handle_type_mismatch_v1, mock_misaligned)
/* clang-format on */

#define __global__ __attribute__((noinline))
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("mock_shared")))
#define __align__(bytes) __attribute__((aligned(bytes)))

#define MOCK_VECTORS(name, type)                                                                   \
    struct alignas(8) name##2 { type x, y; };                                                      \
    struct alignas(16) name##4 { type x, y, z, w; };
MOCK_VECTORS(float, float)
MOCK_VECTORS(int, int)
MOCK_VECTORS(uint, unsigned)

struct float16 {
    unsigned short bits;
};
struct bfloat16 {
    unsigned short bits;
};
struct tensor_float32 {
    unsigned bits;
};

struct mock_index {
    unsigned x;
};

#define MOCK_UNARY(name)                                                                           \
    double name(double);                                                                           \
    float name##f(float);
#define MOCK_BINARY(name)                                                                          \
    double name(double, double);                                                                   \
    float name##f(float, float);

extern "C" {
__attribute__((const)) unsigned mock_thread(void);
__attribute__((const)) unsigned mock_block(void);
void mock_barrier(int line);
unsigned long long mock_shuffle(int line, unsigned mask, unsigned long long bits, int flip);
bool mock_barrier_or(int line, bool holds);
unsigned mock_ballot(int line, unsigned mask, bool holds);
int atomicAdd(int *shared, int amount);
void mock_start_copy(void *shared, const void *from, bool wanted);
void mock_end_group_of_copies(void);
void mock_await_copies(int pending);
uint4 load_matrices(const void *shared_row);
uint4 load_transposed_matrices(const void *shared_row);
float4 mock_multiply_add(char type, float4 sums, uint4 left, unsigned near, unsigned far);
bool is_last_block(unsigned *ticket, unsigned blocks);
void mock_load_from_other_block(void *to, const void *from, unsigned long bytes);
void await_earlier_kernels(void);
__attribute__((const)) char *dynamic_shared(void);
__attribute__((const)) unsigned short float_to_bfloat16(float value);
__attribute__((const)) unsigned round_to_tensor_float32(unsigned bits);
__attribute__((const)) float half_to_float(unsigned short bits);
__attribute__((const)) unsigned short float_to_half(float value);

/* clang-format off */
MOCK_UNARY(exp) MOCK_UNARY(exp2) MOCK_UNARY(expm1) MOCK_UNARY(log) MOCK_UNARY(log2)
MOCK_UNARY(log10) MOCK_UNARY(log1p) MOCK_UNARY(sin) MOCK_UNARY(cos) MOCK_UNARY(tan)
MOCK_UNARY(asin) MOCK_UNARY(acos) MOCK_UNARY(atan) MOCK_UNARY(sinh) MOCK_UNARY(cosh)
MOCK_UNARY(tanh) MOCK_UNARY(asinh) MOCK_UNARY(acosh) MOCK_UNARY(atanh) MOCK_UNARY(erf)
MOCK_UNARY(erfc) MOCK_UNARY(sqrt) MOCK_UNARY(cbrt) MOCK_UNARY(tgamma) MOCK_UNARY(lgamma)
MOCK_UNARY(fabs) MOCK_UNARY(floor) MOCK_UNARY(ceil) MOCK_UNARY(trunc) MOCK_UNARY(round)
MOCK_UNARY(rint) MOCK_UNARY(nearbyint) MOCK_BINARY(pow) MOCK_BINARY(fmod) MOCK_BINARY(fmin)
MOCK_BINARY(fmax) MOCK_BINARY(atan2) MOCK_BINARY(hypot) MOCK_BINARY(copysign)
    /* clang-format on */
    double fma(double, double, double);
float fmaf(float, float, float);

__attribute__((used, section("mock_shared"))) static char mock_section_exists;
extern char __start_mock_shared[], __stop_mock_shared[];
char *mock_shared_bounds[] = {__start_mock_shared, __stop_mock_shared};
}

#define threadIdx (mock_index{mock_thread()})
#define blockIdx (mock_index{mock_block()})
#define __syncthreads() mock_barrier(__LINE__)
#define __shfl_xor_sync(mask, value, flip) mock_shuffle_any(__LINE__, mask, value, flip)
#define __syncthreads_or(holds) mock_barrier_or(__LINE__, holds)
#define __ballot_sync(mask, holds) mock_ballot(__LINE__, mask, holds)
#define __popc __builtin_popcount
#define __double_as_longlong(value) __builtin_bit_cast(long long, (double)(value))
#define __int_as_float(bits) __builtin_bit_cast(float, (int)(bits))
#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(value) __builtin_bit_cast(unsigned, (float)(value))
#define __longlong_as_double(bits) __builtin_bit_cast(double, (long long)(bits))

template <class T> static inline T mock_shuffle_any(int line, unsigned mask, T value, int flip)
{
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = mock_shuffle(line, mask, bits, flip);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* The rest of codegen/cuda/device/primitives.cuh. */

static inline float quick_exp2(float power)
{
    return power < -126 ? 0 : exp2f(power);
}

static inline void keep_loads_above()
{
}

static inline void prefetch(const void *)
{
}

#if SINCE_AMPERE
template <bool KEPT = false> static inline void start_copy(void *to, const void *from, bool wanted)
{
    mock_start_copy(to, from, wanted);
}

static inline void end_group_of_copies()
{
    mock_end_group_of_copies();
}

template <int PENDING> static inline void await_copies()
{
    mock_await_copies(PENDING);
}

#define MOCK_MULTIPLY_ADD(type, letter)                                                            \
    static inline void multiply_add(type, float4 &sums, uint4 left, unsigned near, unsigned far)   \
    {                                                                                              \
        sums = mock_multiply_add(letter, sums, left, near, far);                                   \
    }
MOCK_MULTIPLY_ADD(float16, 'h')
MOCK_MULTIPLY_ADD(bfloat16, 'b')
MOCK_MULTIPLY_ADD(tensor_float32, 't')

static inline unsigned round_pair(float16, float first, float second)
{
    return float_to_half(first) | (unsigned)float_to_half(second) << 16;
}

static inline unsigned round_pair(bfloat16, float first, float second)
{
    return float_to_bfloat16(first) | (unsigned)float_to_bfloat16(second) << 16;
}
#else
static inline void multiply_add_half_depth(float4 &sums, unsigned upper, unsigned lower,
                                           unsigned right)
{
    sums = mock_multiply_add('h', sums, {upper, lower, 0, 0}, right, 0);
}
#endif

template <class T> static inline T load_from_other_block(const T *address)
{
    T value;
    mock_load_from_other_block(&value, address, sizeof value);
    return value;
}

/* CUDA's built-ins, for kernels that are built for the host. They are compiled with GCC's thread
 * and alignment instrumentation, whose calls go to the simulated device instead of a sanitizer. */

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
#define __launch_bounds__(threads)
#define __shared__ static __attribute__((section("mock_shared")))
#define __align__(bytes) __attribute__((aligned(bytes)))

            struct alignas(16) float4 {
    float x, y, z, w;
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
#define __int_as_float(bits) __builtin_bit_cast(float, (int)(bits))
#define __longlong_as_double(bits) __builtin_bit_cast(double, (long long)(bits))

template <class T> static inline T mock_shuffle_any(int line, unsigned mask, T value, int flip)
{
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = mock_shuffle(line, mask, bits, flip);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

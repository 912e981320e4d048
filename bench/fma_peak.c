/* Prints the float32 GFLOP/s that one thread reaches with nothing but multiply-adds in registers.
 * Copies that run side by side measure what they reach together. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

enum {
    CHAINS = 12, /* independent sums: enough to hide the latency, few enough for 16 registers */
    STEPS = 1000000
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static float multiply_and_add(float seed)
{
    vector sums[CHAINS], factor = (vector){0} + seed, total = {0};
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = factor + (float)chain;
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 0; chain < CHAINS; chain++)
        total += sums[chain];
    float result = 0;
    for (int lane = 0; lane < LANES; lane++)
        result += total[lane];
    return result;
}

int main(void)
{
    /* Volatile, so that the compiler can neither fold the sums nor drop them. */
    volatile float seed = 0.5F, result = 0;
    double start = now(), operations = 0;
    while (now() - start < 0.3) {
        result += multiply_and_add(seed);
        operations += 2.0 * LANES * CHAINS * STEPS;
    }
    printf("%.1f\n", operations / (now() - start) / 1e9);
    return 0;
}
